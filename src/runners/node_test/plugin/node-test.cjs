// Tells specdeck of each test under `node --test`. It is loaded into the runner and into the process of each test file.
//
// A reporter would not do. It hears of a file only when the earlier ones have ended, never of a test that blocks its
// thread, and not which file called a shared suite. So this listens to the stream of test events where they arise.
const { existsSync, readFileSync, realpathSync } = require('node:fs');
const { join, resolve, sep } = require('node:path');
const { Readable } = require('node:stream');
const { isMainThread } = require('node:worker_threads');
// @ts-expect-error specdeck puts this file beside the script.
const { emit, places } = require('./events.cjs');

function listen(handlers) {
  const original = Readable.prototype.emit;
  let first;
  Readable.prototype.emit = function emitAndTell(type, ...rest) {
    if (typeof type === 'string' && type.startsWith('test:')) {
      // A later stream is that of a test which calls `run()`.
      first ??= this;
      if (first === this) handlers[type]?.(rest[0]);
    }
    return original.call(this, type, ...rest);
  };
}

function failure(error) {
  const cause = error?.cause ?? error;
  const message = cause?.message ?? String(cause);
  return { verdict: 'fail', message, places: places(cause?.stack), output: cause?.stack ?? '' };
}

function outcome({ skip, todo, expectFailure, details }) {
  if (expectFailure && !details.error) return { verdict: 'skip', message: 'marked as expected to fail' };
  const [word, reason] = todo ? ['todo', todo] : ['skipped', skip];
  if (reason) return { verdict: 'skip', message: reason === true ? word : `${word}: ${reason}` };
  return details.error ? failure(details.error) : { verdict: 'pass' };
}

function inTestFile(file) {
  const group = file;
  // Tests begin in any order, and are reported in the order of their definition.
  const [begun, reported, running] = [[], [], new Set()];
  let [isOver, hasTests] = [false, false];
  const leave = (entry) => running.delete(entry) && emit('left', { group, test: entry.test });
  const enter = (entry) => running.add(entry) && emit('started', { group, test: entry.test });
  const over = ({ name, nesting }) => {
    const entry = [...running].find(({ test }) => test.parts.length === nesting + 1 && test.parts.at(-1) === name);
    if (entry) leave(entry);
  };
  const end = (data) => {
    over(data);
    const { name, nesting, details } = data;
    const { members } = reported[nesting] ?? { members: [] };
    const test = { file, parts: [...reported.slice(0, nesting).map((outer) => outer.name), name] };
    const fields = outcome(data);
    const failsByItself = details.error && details.error.failureType !== 'subtestsFailed';
    if (details.type !== 'suite' || fields.verdict === 'skip' || (failsByItself && members.length === 0)) {
      emit('ended', { group, test, millis: details.duration_ms, ...fields });
    }
    // What fails around a test, such as an `after` hook, fails the test too.
    if (failsByItself || fields.verdict === 'skip') {
      for (const member of members) emit('ended', { group, test: member, ...fields });
    }
    reported[nesting - 1]?.members.push(...members, ...(details.type === 'suite' ? [] : [test]));
  };
  emit('alive', { group });
  listen({
    'test:enqueue': () => (hasTests = true),
    'test:dequeue': ({ name, nesting }) => {
      if (begun[nesting - 1]) leave(begun[nesting - 1]);
      begun[nesting] = { test: { file, parts: [...(begun[nesting - 1]?.test.parts ?? []), name] } };
      enter(begun[nesting]);
    },
    'test:complete': over,
    'test:start': ({ name, nesting }) => (reported[nesting] = { name, members: [] }),
    'test:pass': end,
    'test:fail': end,
    'test:plan': ({ nesting }) => (isOver ||= nesting === 0),
  });
  process.on('exit', (code) => {
    if (isOver || !hasTests) return emit('closed', { group });
    const fields = code === 0
      ? { verdict: 'uncertain', message: 'the process exited during the test; does it call `exit`?' }
      : { verdict: 'fail', message: `the process ended with exit status ${code}` };
    for (const { test } of running) emit('ended', { group, test, ...fields });
  });
}

function inRunner() {
  const printed = new Map();
  let isOver = false;
  listen({
    'test:stderr': ({ file, message }) => printed.set(resolve(file), (printed.get(resolve(file)) ?? '') + message),
    'test:diagnostic': ({ message }) => /^(Error|Warning): /.test(message) && printed.set('', message),
    // The runner has a test of its own for each file, and names it by the file.
    'test:fail': ({ name, file, details: { error } }) => {
      if (resolve(name) !== resolve(file ?? name) || !existsSync(name)) return;
      const status = error.signal ?? (error.exitCode && `exit status ${error.exitCode}`);
      const said = printed.get(resolve(name)) ?? printed.get('') ?? '';
      const output = said.replace(/^node:internal[^]*?\n\s*\^+\s*\n/, '').trim();
      const ending = status ? `its process ended with ${status}` : error.message;
      emit('broken', { file: realpathSync(name), output: `${output}\n${ending}`.trim() });
    },
    'test:plan': ({ nesting }) => (isOver ||= nesting === 0),
  });
  process.on('exit', () => isOver && emit('finished'));
}

if (isMainThread && process.env.SPECDECK_NODE_TEST) {
  if (process.env.NODE_TEST_CONTEXT) {
    // The processes that a test starts are not test files.
    delete process.env.SPECDECK_NODE_TEST;
    const file = realpathSync(process.argv[1]);
    const { only, leftOut } = JSON.parse(readFileSync(join(__dirname, 'orders.json'), 'utf8'));
    if ((only && !only.includes(file)) || leftOut.some((path) => (file + sep).startsWith(path + sep))) {
      emit('closed', { group: file });
      process.exit(0);
    }
    inTestFile(file);
  } else if (process.execArgv.includes('--test')) {
    inRunner();
  }
}
