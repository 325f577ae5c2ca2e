// Runs in vitest's test process. After a file it waits for the next order, and if that order can share this process,
// adds its file to those that vitest is going through.
import * as vitest from 'vitest';

// For a DOM environment, vite replaces the modules of Node that it can see with empty ones.
const load = (name) => import(/* @vite-ignore */ name);
const { createRequire } = await load('node:module');
const { dirname } = await load('node:path');
const settings = JSON.parse(process.env.SPECDECK_VITEST);
const require = createRequire(settings.orders);
const orders = require('./orders.cjs');
const { isOn } = require('./switch.cjs');
const { isAboutOldSnapshots, outcome, testsIn, text } = require('./vitest-tasks.cjs');
const worker = globalThis.__vitest_worker__;
const ownRunner = settings.ownRunners[worker.config.name ?? ''];
const Base = ownRunner ? (await load(ownRunner)).default : (vitest.TestRunner ?? (await load('vitest/runners')).VitestTestRunner);

globalThis.__specdeck = isOn;
let order = orders.running();
let run = new orders.Run(order);

// The other pools reset modules only by starting afresh, and so does vitest without its own module runner.
function canTake(next) {
  const canReset = ['forks', 'threads'].includes(worker.ctx.pool) && worker.config.experimental?.viteModuleRunner !== false;
  const settingOf = (each) => JSON.parse(each.unit).setting;
  return canReset && !next.stop && !next.fresh && next.tests.length > 0 && settingOf(next) === settingOf(order);
}

function reset() {
  const { vi } = vitest;
  [vi.useRealTimers, vi.unstubAllGlobals, vi.unstubAllEnvs, vi.resetModules].forEach((undo) => undo());
  const isKept = (file) => file.includes('/node_modules/') || file.endsWith('.node') || dirname(file) === dirname(settings.orders);
  Object.keys(require.cache).forEach((file) => isKept(file) || delete require.cache[file]);
}

export default class extends Base {
  // vitest 3 goes through a copy of the list of files. An order that is not taken here gets a new process.
  async onBeforeCollect(paths) {
    if (!orders.running()) orders.take();
    await super.onBeforeCollect?.(paths);
  }

  async onBeforeRunFiles(files) {
    await super.onBeforeRunFiles?.(files);
    const tests = [...testsIn(files[0])];
    const chosen = tests.filter(({ test }) => run.wants(test));
    const needed = new Set(chosen.flatMap(({ task, suites }) => [task, ...suites]));
    for (const task of tests.flatMap(({ task, suites }) => [task, ...suites])) {
      if (!needed.has(task)) task.mode = 'skip';
    }
    this.specdeck = { tests: new Map(chosen.map(({ task, test }) => [task, test])), hasFailed: false };
  }

  async onBeforeRunTask(task) {
    if (this.specdeck.hasFailed) task.mode = 'skip';
    await super.onBeforeRunTask?.(task);
    if (task.mode === 'run') run.start(this.specdeck.tests.get(task), !task.concurrent);
  }

  async onAfterRunTask(task) {
    run.leave();
    if (run.names && task.result?.state === 'fail') this.specdeck.hasFailed = true;
    await super.onAfterRunTask?.(task);
  }

  async onAfterRunFiles(files) {
    await super.onAfterRunFiles?.(files);
    const tests = [...testsIn(files[0])];
    for (const each of tests) run.end(each.test, outcome(each), each.task.result?.duration ?? 0);
    const errors = (files[0].result?.errors ?? []).filter((error) => !isAboutOldSnapshots(error));
    if (!tests.length && errors.length) run.fail(text(errors));
    orders.finish(false);
    const next = orders.next();
    if (!canTake(next)) return;
    reset();
    [order, run] = [next, new orders.Run(next)];
    const [first] = worker.ctx.files;
    worker.ctx.files.push(typeof first === 'string' ? run.file : { ...first, filepath: run.file });
  }
}
