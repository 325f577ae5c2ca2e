// Reads vitest's tasks: which tests a file has, and how each ended.
const { places } = require('./events.cjs');

function* testsIn(suite, suites = [suite]) {
  for (const task of suite.tasks) {
    if (task.type === 'suite') yield* testsIn(task, [...suites, task]);
    else yield { task, suites, test: { file: suites[0].filepath, parts: [...suites.slice(1), task].map((t) => t.name) } };
  }
}

const headline = (error) => `${error.name ?? 'Error'}: ${error.message}`;
const described = (error) => [error.stack?.includes(error.message) ? error.stack : headline(error), error.diff];
const text = (errors) => errors.flatMap(described).filter(Boolean).join('\n');

// vitest 4 fails a file for this once it may write no snapshots. It says nothing of the tests.
const isAboutOldSnapshots = (error) => error.message?.startsWith('Obsolete snapshots found');

function outcome({ task, suites }) {
  const state = task.result?.state ?? task.mode;
  const isOff = task.mode === 'skip' || task.mode === 'todo';
  // A suite's errors are those of its `beforeAll` and `afterAll` hooks.
  const ofHooks = suites.flatMap((suite) => suite.result?.errors ?? []).filter((error) => !isAboutOldSnapshots(error));
  const errors = state === 'fail' ? (task.result.errors ?? []) : isOff && !task.result ? [] : ofHooks;
  if (state === 'fail' || errors.length) {
    const [first = { message: 'failed' }] = errors;
    const frames = first.stacks?.map((frame) => `${frame.file}:${frame.line}`) ?? places(first.stack);
    return { verdict: 'fail', message: headline(first), places: frames, output: text(errors) };
  }
  if (task.fails) return { verdict: 'skip', message: 'marked as expected to fail' };
  if (state === 'pass') return { verdict: 'pass', was_retried: task.result.retryCount > 0 };
  if (state === 'skip' || state === 'todo') return { verdict: 'skip', message: state === 'todo' ? 'marked as todo' : 'skipped' };
  return { verdict: 'uncertain', message: 'vitest did not finish the test' };
}

module.exports = { isAboutOldSnapshots, outcome, testsIn, text };
