// Notes each source file that a Node process loads from another checkout or from an installed copy of the project.
// It watches the reading of files, because Node, vite and jest each resolve imports in their own way.
const fs = require('node:fs');
const modules = require('node:module');
const { isAbsolute, join, sep } = require('node:path');
const { fileURLToPath } = require('node:url');

// Bound now, because tests replace these.
const { appendFileSync, existsSync } = fs;
const [root, ...suspects] = fs.readFileSync(join(__dirname, 'checkouts'), 'utf8').split('\0');
const innermostFirst = [root, ...suspects].sort((a, b) => b.length - a.length);
const SOURCE = /\.(?:[cm]?[jt]sx?|json|vue|svelte|node|wasm)$/;
// Tools read these in the folders above a project too.
const SETTINGS = /\/(?:package|[jt]sconfig[^/]*|deno|lerna)\.json$/;
const noted = new Set();

function note(file) {
  const path = /^file:/.test(file?.href ?? (typeof file === 'string' ? file : '')) ? fileURLToPath(file) : file;
  if (typeof path !== 'string' || !isAbsolute(path) || !SOURCE.test(path) || SETTINGS.test(path)) return;
  const folder = innermostFirst.find((each) => path.startsWith(each + sep));
  if (!folder || folder === root || path.includes(`${sep}node_modules${sep}`, folder.length) || noted.has(path)) return;
  noted.add(path);
  // A process may outlive the run, and this folder with it.
  if (existsSync(path) && existsSync(__dirname)) appendFileSync(join(__dirname, 'foreign'), `${path}\0`);
}

/** @type {[object, string][]} */
const readers = [[fs, 'readFileSync'], [fs, 'readFile'], [fs.promises, 'readFile']];
for (const [owner, name] of readers) {
  owner[name] = new Proxy(owner[name], {
    apply(read, self, args) {
      note(args[0]);
      return Reflect.apply(read, self, args);
    },
  });
}
modules.syncBuiltinESMExports();

// From version 22 on, Node reads some modules without those functions.
modules.registerHooks?.({
  resolve(specifier, context, next) {
    const resolved = next(specifier, context);
    note(resolved.url);
    return resolved;
  },
});
