// A vitest reporter that keeps vitest running for specdeck's orders. For each order that the last test process does
// not take itself, it starts a new one.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const require = createRequire(import.meta.url);
const orders = require('./orders.cjs');
const { emit } = require('./events.cjs');

const RUNNER = fileURLToPath(new URL('vitest-runner.mjs', import.meta.url));

// Files with the same setting can run in one test process.
function unitOf(specification) {
  const [project, file] = specification.moduleId ? [specification.project, specification.moduleId] : specification;
  const { name, environmentMatchGlobs, poolMatchGlobs } = project.config;
  const comments = readFileSync(file, 'utf8').match(/@(?:vitest|jest)-environment.*/g);
  const setting = JSON.stringify([name, comments, environmentMatchGlobs?.length || poolMatchGlobs?.length ? file : '']);
  return JSON.stringify({ file, setting });
}

export default class {
  async onInit(vitest) {
    // A snapshot that the run itself writes proves nothing.
    vitest.config.snapshotOptions.updateSnapshot = 'none';
    const ownRunners = {};
    for (const { config, vite, server } of vitest.projects) {
      (vite ?? server).config.server.fs.allow.push(RUNNER);
      ownRunners[config.name ?? ''] = config.runner;
      config.runner = RUNNER;
    }
    process.env.SPECDECK_VITEST = JSON.stringify({ ownRunners, orders: require.resolve('./orders.cjs') });
    const found = await (vitest.globTestSpecifications ?? vitest.globTestFiles).call(vitest);
    // Type tests and browser tests do not run in a process that has the switches.
    const canRun = (each) => !['typescript', 'browser'].includes(each.pool);
    const units = new Map(found.filter(canRun).map((each) => [unitOf(each), each]));
    emit('ready', { units: [...units.keys()] });
    for (let order = orders.next(); !order.stop; order = orders.next()) {
      orders.take();
      await (vitest.runTestSpecifications ?? vitest.runFiles).call(vitest, [units.get(order.unit)], false);
      if (orders.running()) orders.finish(true);
    }
    await vitest.close();
    process.exit(0);
  }
}
