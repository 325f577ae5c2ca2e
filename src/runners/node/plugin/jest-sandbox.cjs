// Runs first in each of jest's sandboxes, and shows its globals to the worker.
globalThis['__specdeck_show'](globalThis);
