// A filter for jest that drops the test files of worktrees inside this one. Its flags could only replace the
// project's own exclusions.
const folders = JSON.parse(process.env.SPECDECK_NESTED_CHECKOUTS);

module.exports = (paths) => {
  const kept = paths.filter((path) => !folders.some((folder) => path.startsWith(`${folder}/`)));
  // jest 30 reads the strings, and older versions read the objects.
  return { filtered: kept.flatMap((test) => [test, { test }]) };
};
