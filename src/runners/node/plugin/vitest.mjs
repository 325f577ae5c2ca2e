// A vitest reporter that tells specdeck of each test. It has the hooks of vitest 1 to 4.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { emit } = require('./events.cjs');
const { isAboutOldSnapshots, outcome, testsIn, text } = require('./vitest-tasks.cjs');

class Reporter {
  listed = new Set();
  closed = new Set();
  printed = new Map();

  onInit(vitest) {
    this.vitest = vitest;
    // A snapshot that the run itself writes proves nothing.
    vitest.config.snapshotOptions.updateSnapshot = 'none';
  }

  group(path, project) {
    return this.vitest.projects.length > 1 ? `${path}\n${project ?? ''}` : path;
  }

  groupOf(file) {
    return this.group(file.filepath, file.projectName);
  }

  onUserConsoleLog({ taskId, content }) {
    this.printed.set(taskId, ((this.printed.get(taskId) ?? '') + content).slice(-24 * 1024));
  }

  onTestModuleQueued(module) {
    emit('alive', { group: this.group(module.moduleId, module.project.name) });
  }

  onTestModuleCollected(module) {
    this.onCollected([module.task]);
  }

  // For type tests, vitest 1 and 2 name no files.
  onCollected(files = []) {
    for (const file of files.filter((file) => file.tasks.length && !this.listed.has(file.id))) {
      this.listed.add(file.id);
      const tests = [...testsIn(file)].filter(({ task }) => task.mode === 'run').map(({ test }) => test);
      emit('planned', { group: this.groupOf(file), tests });
    }
  }

  onTaskUpdate(packs) {
    const files = new Set(packs.map(([id]) => this.vitest.state.idMap.get(id)).map((task) => task?.file ?? task));
    for (const file of files) {
      if (['pass', 'fail', 'skip'].includes(file?.result?.state)) this.close(file);
      else if (file) emit('alive', { group: this.groupOf(file) });
    }
  }

  close(file) {
    if (this.closed.has(file.id)) return;
    this.closed.add(file.id);
    const tests = [...testsIn(file)];
    for (const each of tests) {
      const fields = outcome(each);
      const output = [fields.output, this.printed.get(each.task.id)].filter(Boolean).join('\n');
      emit('ended', { test: each.test, millis: Math.round(each.task.result?.duration ?? 0), ...fields, output });
    }
    if (file.result?.errors?.some(isAboutOldSnapshots)) emit('failure_explained');
    if (!tests.length && file.result?.errors?.length) {
      emit('broken', { file: file.filepath, output: text(file.result.errors) });
    }
    emit('closed', { group: this.groupOf(file) });
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    files.forEach((file) => this.close(file));
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      const output = `an error was not handled: ${text([error])}`;
      emit('broken', { file: error.VITEST_TEST_PATH ?? this.vitest.config.root, output });
    }
    emit('finished');
  }
}

// In a proof, vitest stays running and takes orders.
export default process.env.SPECDECK_WORKER ? (await import('./vitest-orders.mjs')).default : Reporter;
