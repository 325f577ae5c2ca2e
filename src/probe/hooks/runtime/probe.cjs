// The hooks of a probe. A rewritten test file calls `start` each time that it is loaded, which is once for each order.
const { appendFileSync, existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { inspect, types } = require('node:util');

const [CALLS_OF_A_SITE, LONGEST_TEXT, MOST_ITEMS, DEEPEST] = [40, 2000, 50, 5];
// The engine throws these. Any other error was made by someone's `new`.
const UNCHOSEN = ['TypeError', 'RangeError', 'ReferenceError', 'SyntaxError', 'URIError'];
const STYLE = { depth: 4, breakLength: Infinity, compact: true, sorted: true, maxStringLength: LONGEST_TEXT };

const isObject = (value) => typeof value === 'object' && value !== null;
// A test tool may have globals of its own, so `Object.prototype` is not the same everywhere.
const isPlain = (value) => isObject(value) && !types.isProxy(value) && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? {});
const isInstance = (value) => isObject(value) && !isPlain(value) && Object.prototype.toString.call(value) === '[object Object]';
const wellFormed = (text) => Buffer.from(text.slice(0, LONGEST_TEXT * 2)).toString();

function shown(value) {
  try {
    // An error's stack tells where it was made, not what it means.
    const text = types.isNativeError(value) ? `${value.name}: ${value.message}` : inspect(value, STYLE);
    return wellFormed(text.replace(/\n\s+at .*/g, ''));
  } catch {
    return typeof value;
  }
}

function encode(value, others, depth = 0) {
  const inner = (item) => encode(item, others, depth + 1);
  if (value === null) return 'null';
  if (typeof value === 'boolean') return { bool: value };
  if (Number.isFinite(value)) return Number.isInteger(value) ? { int: String(value) } : { float: String(value) };
  if (typeof value === 'string' && wellFormed(value) === value) return { text: value };
  if (Array.isArray(value) && value.length <= MOST_ITEMS && depth < DEEPEST) return { list: Array.from(value, inner) };
  const entries = isPlain(value) && depth < DEEPEST ? Object.entries(Object.getOwnPropertyDescriptors(value)) : undefined;
  if (entries?.length <= MOST_ITEMS && entries.every(([, it]) => 'value' in it)) {
    return { map: entries.map(([key, it]) => [{ text: key }, inner(it.value)]) };
  }
  return { other: others.push(value) - 1 };
}

function described(value) {
  if (!isInstance(value)) return { value: shown(value) };
  const all = Object.entries(Object.getOwnPropertyDescriptors(value));
  const fields = all.filter(([name, it]) => /^[a-z]/i.test(name) && 'value' in it && Object(it.value) !== it.value);
  return { value: value.constructor?.name ?? 'object', fields: Object.fromEntries(fields.map(([name, it]) => [name, shown(it.value)])) };
}

function failure(error) {
  const name = String(error?.name ?? 'thrown');
  const places = UNCHOSEN.includes(name) ? String(error.stack).matchAll(/^\s+at (?:.*?\()?(.+?):(\d+):\d+\)?$/gm) : [];
  const frames = Array.from(places, ([, file, line]) => [decodeURI(file.replace(/%(?![0-9A-F]{2})/g, '%25')), Number(line)]);
  return { error: { name, message: wellFormed(String(error?.message ?? shown(error))), frames } };
}

exports.start = (ArrayOfTests, ObjectOfTests) => {
  const orderFile = join(__dirname, 'order');
  const order = existsSync(orderFile) ? JSON.parse(readFileSync(orderFile, 'utf8')) : undefined;
  const counts = new Map();

  const decode = (value, others) => {
    if (value === 'null') return null;
    const [[kind, content]] = Object.entries(value);
    if (kind === 'list') return ArrayOfTests.from(content, (item) => decode(item, others));
    if (kind === 'map') return ObjectOfTests.fromEntries(content.map((entry) => entry.map((it) => decode(it, others))));
    if (kind === 'other') return others[content];
    return kind === 'int' || kind === 'float' ? Number(content) : content;
  };

  // Counts a use of the site, and gives its log, unless it is to be left alone.
  const begin = (site) => {
    const nth = counts.get(site) ?? 0;
    counts.set(site, nth + 1);
    const log = (event, details) => appendFileSync(join(__dirname, 'log'), `${JSON.stringify({ event, site, nth, ...details })}\n`);
    const isChosen = order?.variation?.site === site && order.variation.nth === nth;
    return order && nth < CALLS_OF_A_SITE ? { log, isChosen } : {};
  };

  const observe = (log, value) => {
    if (types.isPromise(value)) {
      value.then((it) => log('result', described(it)), (error) => log('result', failure(error)));
    } else {
      log('result', described(value));
    }
    return value;
  };

  return {
    call(site, invoke) {
      const { log, isChosen } = begin(site);
      if (!log) return invoke((given) => given);
      const vary = (tested) => {
        const others = [];
        for (const value of tested) encode(value, others);
        const given = isChosen ? order.variation.positional.map((it) => decode(it, others)) : tested;
        const kept = [];
        log('call', { positional: given.map((it) => encode(it, kept)), written: given.map(shown) });
        return given;
      };
      let result;
      try {
        result = invoke(vary);
      } catch (error) {
        log('result', failure(error));
        throw error;
      }
      return observe(log, result);
    },

    see(site, value) {
      const { log } = begin(site);
      return log ? observe(log, value) : value;
    },

    failed(error) {
      if (!order) throw error;
    },
  };
};
