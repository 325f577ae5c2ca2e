// Reads jest's result of one test.
const { places } = require('./events.cjs');

const testOf = (file, result) => ({ file: file.path, parts: [...result.ancestorTitles, result.title].map(String) });

function outcome(result) {
  const output = result.failureMessages.join('\n');
  if (result.status === 'failed') {
    return { verdict: 'fail', message: output.split(/\n\s+at /)[0], places: places(output), output };
  }
  if (result.failing) return { verdict: 'skip', message: 'marked as expected to fail' };
  if (result.status === 'passed') return { verdict: 'pass', was_retried: result.invocations > 1 };
  return { verdict: 'skip', message: result.status === 'todo' ? 'marked as todo' : 'skipped' };
}

module.exports = { outcome, testOf };
