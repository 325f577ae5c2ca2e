// Keeps jest running for specdeck's orders. jest loads this class twice: as the sequencer, which is shown the test
// files, and as the reporter, which starts after the global set-up. Each order gets a new sandbox, as any file does.
const { join } = require('node:path');
const orders = require('./orders.cjs');
const { emit } = require('./events.cjs');
const { outcome, testOf } = require('./jest-results.cjs');
const { isOn } = require('./switch.cjs');

let files = [];
let sandbox;
const configs = new Map();

const unitOf = (file) => JSON.stringify({ file: file.path, project: file.context.config.id });

// A mutant need not have the types of the code that it replaces.
const withoutTypeChecks = ([pattern, path, options]) =>
  [pattern, path, path.includes('ts-jest') ? { ...options, diagnostics: false } : options];

// jest's caches go by the identity of a config.
function withSwitches(config) {
  if (!configs.has(config)) {
    configs.set(config, {
      ...config,
      globals: { ...config.globals, __specdeck: isOn, __specdeck_show: (globals) => (sandbox = globals) },
      setupFiles: [join(__dirname, 'jest-sandbox.cjs'), ...config.setupFiles],
      transform: [[String.raw`/jest-sandbox\.cjs$`, join(__dirname, 'jest-as-is.cjs'), {}], ...config.transform.map(withoutTypeChecks)],
    });
  }
  return configs.get(config);
}

// jest-circus checks the pattern before each test. Under another test runner, the file runs to its end.
function skipTheRest() {
  const key = Object.getOwnPropertySymbols(sandbox).find((symbol) => symbol.description === 'JEST_STATE_SYMBOL');
  if (key) sandbox[key].testNamePattern = /(?!)/;
}

function patternFor(names) {
  const escaped = (name) => name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(' > ', '(?: > | )');
  return `^ ?(?:${[...names].map(escaped).join('|')})$`;
}

async function runOrder(order, globalConfig) {
  const file = files.find((each) => unitOf(each) === order.unit);
  const [run, config] = [new orders.Run(order), withSwitches(file.context.config)];
  const loaded = require(config.runner);
  const chosen = run.names ? { ...globalConfig, testNamePattern: patternFor(run.names) } : globalConfig;
  const runner = new (loaded.default ?? loaded)(chosen, {});
  let active = 0;
  runner.on('test-case-start', ([, test]) => run.start(testOf(file, test), ++active === 1));
  runner.on('test-case-result', ([, test]) => {
    if (test.status !== 'todo') active -= 1;
    run.leave();
    if (test.status === 'failed' && run.names && run.wants(testOf(file, test))) skipTheRest();
  });
  runner.on('test-file-failure', ([, error]) => run.fail(String(error?.message)));
  runner.on('test-file-success', ([, result]) => {
    for (const test of result.testResults) {
      run.end(testOf(file, test), outcome(test), test.duration ?? 0);
    }
    if (result.testExecError) run.fail(result.failureMessage ?? result.testExecError.message);
  });
  const watcher = { isInterrupted: () => false, on() {} };
  await runner.runTests([{ ...file, context: { ...file.context, config } }], watcher, { serial: true });
}

module.exports = class {
  constructor(globalConfig) {
    this.globalConfig = globalConfig;
  }

  sort(tests) {
    if (!tests.length) emit('ready', { units: [] });
    return (files = tests);
  }

  cacheResults() {}

  async onRunStart() {
    emit('ready', { units: files.map(unitOf) });
    for (let order = orders.next(); !order.stop; order = orders.next()) {
      orders.take();
      await runOrder(order, this.globalConfig);
      orders.finish(false);
    }
    // jest now finds nothing to run, and goes on to the global teardown.
    files.length = 0;
  }
};
