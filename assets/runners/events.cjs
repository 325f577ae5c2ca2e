// Appends events to the file that specdeck follows, which lies beside this one.
const { appendFileSync } = require('node:fs');
const { join } = require('node:path');

const KEPT = 24 * 1024;

function clean(_key, value) {
  if (typeof value !== 'string') return value;
  const text = value.length <= 2 * KEPT ? value : `${value.slice(0, KEPT)}\n[…]\n${value.slice(-KEPT)}`;
  // Half a surrogate pair is not valid in UTF-8.
  return Buffer.from(text).toString();
}

exports.emit = (event, fields) =>
  appendFileSync(join(__dirname, 'events'), `${JSON.stringify({ event, ...fields }, clean)}\n`);

// `file:line` for each frame of a stack, innermost first.
exports.places = (stack) =>
  [...String(stack).matchAll(/^\s+at (?:.*? \()?(?:file:\/\/)?(.+?:\d+):\d+\)?$/gm)].map((frame) => frame[1]);
