// A mocha reporter: tells specdeck what was loaded, runs the tests that it picks, and reports on each.
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
// @ts-expect-error specdeck puts this file beside the reporter.
const { emit, places } = require('./events.cjs');

const testOf = (test) => ({ file: test.file ?? '.', parts: test.titlePath() });
const identity = ({ file, parts }) => JSON.stringify([file, ...parts]);
const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];

function choice(tests) {
  emit('collected', { tests: tests.map(testOf) });
  const file = join(__dirname, 'choice.json');
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let tries = 0; tries < 12000 && !existsSync(file); tries += 1) Atomics.wait(pause, 0, 0, 5);
  return new Set(JSON.parse(readFileSync(file, 'utf8')).map(identity));
}

function keepOnly(suite, chosen) {
  suite.tests = suite.tests.filter((test) => chosen.has(identity(testOf(test))));
  for (const inner of suite.suites) keepOnly(inner, chosen);
}

function failure(error, lead = '') {
  const message = lead + (error?.message ?? String(error));
  return { verdict: 'fail', message, places: places(error?.stack), output: error?.stack ?? '' };
}

module.exports = function Reporter(runner) {
  // By the time the run starts, mocha has dropped the tests beside an `only`.
  const loaded = testsIn(runner.suite);
  let unreported = new Map();
  const end = (test, fields) => {
    unreported.delete(identity(testOf(test)));
    const was_retried = test.currentRetry() > 0;
    emit('ended', { group: '', test: testOf(test), millis: test.duration ?? 0, was_retried, ...fields });
  };

  runner.on('start', () => {
    const all = [...new Set([...loaded, ...testsIn(runner.suite)])];
    const chosen = choice(all);
    keepOnly(runner.suite, chosen);
    unreported = new Map(all.map((test) => [identity(testOf(test)), test]));
    for (const key of [...unreported.keys()].filter((each) => !chosen.has(each))) unreported.delete(key);
    // This is for `--fail-zero`.
    if (chosen.size === 0) emit('failure_explained');
  });
  runner.on('hook', () => emit('alive', { group: '' }));
  runner.on('test', (test) => emit('started', { group: '', test: testOf(test) }));
  runner.on('pass', (test) => end(test, { verdict: 'pass' }));
  runner.on('pending', (test) => end(test, { verdict: 'skip', message: 'skipped' }));
  runner.on('fail', (failed, error) => {
    if (failed.type === 'test') return end(failed, failure(error));
    // A hook for each test fails the test that it ran for. Any other hook fails all that it serves.
    const current = /^"(before|after) each"/.test(failed.title) && failed.ctx?.currentTest;
    const served = failed.type !== 'hook' ? [] : testsIn(failed.parent);
    const tests = served.filter((test) => !current || test === current || unreported.has(identity(testOf(test))));
    for (const test of tests) end(test, failure(error, `in ${failed.originalTitle ?? failed.title}: `));
    if (tests.length === 0) emit('broken', { file: '.', output: error?.stack ?? String(error) });
  });
  runner.on('end', () => {
    const message = 'mocha did not run it, as with `only`, `--grep` or `bail`';
    for (const test of [...unreported.values()]) end(test, { verdict: 'skip', message });
    emit('closed', { group: '' });
    emit('finished');
  });
};
