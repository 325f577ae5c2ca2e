// What the vitest and jest workers share: they take specdeck's orders, and report on the tests of one file at a time.
const { existsSync, openSync, readFileSync, readSync, renameSync, rmSync, writeSync } = require('node:fs');
const { join } = require('node:path');
const { emit } = require('./events.cjs');
const { enter } = require('./switch.cjs');

const own = (name) => join(process.env.SPECDECK_WORKER, name);
const [waiting, running] = [own('order.json'), own('running.json')];
// Named pipes: specdeck writes a byte to the first when an order is waiting, and waits for one from the second.
const [orderBell, idleBell] = [openSync(own('order-bell'), 'r'), openSync(own('idle-bell'), 'w')];
const read = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined);
// What runs outside any test counts for the whole file. specdeck knows this scope by its number.
const LOADING = 1;
const nameOf = (test) => test.parts.join(' > ');

// Waits for the next order without using timers, which a test may have faked.
exports.next = () => {
  writeSync(idleBell, '.');
  while (!existsSync(waiting)) {
    if (!readSync(orderBell, Buffer.alloc(256))) return { stop: true };
  }
  return read(waiting);
};

exports.take = () => renameSync(waiting, running);

exports.running = () => read(running);

exports.finish = (crashed) => {
  rmSync(running);
  emit('done', { crashed });
  writeSync(idleBell, '.');
};

// One order's run of one file.
exports.Run = class {
  scopes = new Map();
  lastScope = LOADING + 1;

  constructor(order) {
    this.file = JSON.parse(order.unit).file;
    this.names = order.tests.length ? new Set(order.tests.map(nameOf)) : undefined;
    enter(LOADING, order.mutant);
  }

  wants(test) {
    return this.names?.has(nameOf(test)) ?? true;
  }

  // Tests that overlap cannot be told apart.
  start(test, isAlone) {
    const name = nameOf(test);
    emit('started', { group: this.file, test: { ...test, file: this.file } });
    if (!this.scopes.has(name)) this.scopes.set(name, ++this.lastScope);
    enter(isAlone ? this.scopes.get(name) : LOADING);
  }

  leave() {
    enter(LOADING);
  }

  end(test, { verdict, message = '' }, millis) {
    const scopes = [LOADING, this.scopes.get(nameOf(test)) ?? LOADING];
    if (this.wants(test)) emit('ended', { test: { ...test, file: this.file }, verdict, message, millis, scopes });
  }

  fail(output) {
    emit('broken', { file: this.file, output });
  }
};
