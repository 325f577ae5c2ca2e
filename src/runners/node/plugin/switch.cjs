// The switches of a proof. A rewritten module loads this file, unless the test tool has put `isOn` in its globals.
const { emit } = require('./events.cjs');

// Bound now, because tests replace it.
const { env } = process;
let mutant = Number(env.SPECDECK_MUTANT ?? 0);
let scope = Number(env.SPECDECK_SCOPE ?? 0);
let seen = [];

exports.isOn = (id) => {
  if (!seen[id]) {
    seen[id] = true;
    if (id === mutant || !mutant) emit('reached', { switch: id, scope });
  }
  return id === mutant;
};

// Child processes inherit both.
exports.enter = (newScope, newMutant = mutant) => {
  [scope, mutant, seen] = [newScope, newMutant, []];
  Object.assign(process.env, { SPECDECK_SCOPE: String(scope), SPECDECK_MUTANT: String(mutant) });
};
