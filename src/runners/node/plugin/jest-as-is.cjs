// A jest transformer that changes nothing, so that the project's own is not given a file of ours.
module.exports = { process: (code) => ({ code }) };
