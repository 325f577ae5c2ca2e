// A jest reporter that tells specdeck of each test.
const { emit } = require('./events.cjs');
const { outcome, testOf } = require('./jest-results.cjs');

const Reporter = class {
  constructor(globalConfig) {
    this.hasProjects = globalConfig.projects?.length > 1;
  }

  groupOf(file) {
    return this.hasProjects ? `${file.path}\n${file.context.config.id}` : file.path;
  }

  // Old and new releases alike call this and `onTestResult`.
  onTestStart(file) {
    emit('alive', { group: this.groupOf(file) });
  }

  onTestCaseStart(file, start) {
    if (start.mode !== 'skip' && start.mode !== 'todo') emit('started', { group: this.groupOf(file), test: testOf(file, start) });
  }

  onTestCaseResult(file, result) {
    emit('left', { group: this.groupOf(file), test: testOf(file, result) });
  }

  // Results wait for the end of the file, since a later hook may still spoil them.
  onTestResult(file, report) {
    const printed = (report.console ?? []).map((entry) => entry.message).join('\n');
    for (const result of report.testResults) {
      const fields = outcome(result);
      if (fields.verdict === 'fail' && printed) fields.output += `\n--- printed by this file ---\n${printed}`;
      emit('ended', { test: testOf(file, result), millis: Math.round(result.duration ?? 0), ...fields });
    }
    if (report.testExecError) {
      emit('broken', { file: file.path, output: report.failureMessage ?? report.testExecError.message });
    }
    emit('closed', { group: this.groupOf(file) });
  }

  onRunComplete(_contexts, results) {
    // Or jest would exit with a failure for a snapshot that no test asks for any more. One that differs fails its test.
    results.snapshot.failure = false;
    if (!results.runExecError && !results.wasInterrupted) emit('finished');
  }
};

// In a proof, jest stays running and takes orders.
module.exports = process.env.SPECDECK_WORKER ? require('./jest-orders.cjs') : Reporter;
