// Appends events to the file that specdeck follows.
const { appendFileSync, existsSync } = require('node:fs');
const { join } = require('node:path');

const KEPT = 24 * 1024;
// A worker has a folder of its own. Any other process reports to the file beside this one.
const events = join(process.env.SPECDECK_WORKER ?? __dirname, 'events');

function clean(_key, value) {
  if (typeof value !== 'string') return value;
  const text = value.length <= 2 * KEPT ? value : `${value.slice(0, KEPT)}\n[…]\n${value.slice(-KEPT)}`;
  // Half a surrogate pair is not valid in UTF-8.
  return Buffer.from(text).toString();
}

exports.emit = (event, fields) => {
  // A process may outlive its run, and the file with it.
  if (existsSync(events)) appendFileSync(events, `${JSON.stringify({ event, ...fields }, clean)}\n`);
};

// `file:line` for each frame of a stack, innermost first.
exports.places = (stack) =>
  [...String(stack).matchAll(/^\s+at (?:.*? \()?(?:file:\/\/)?(.+?:\d+):\d+\)?$/gm)].map((frame) => frame[1]);
