//! The vitest and jest runners. `SPECDECK_TEST_NODE_MODULES` names a `node_modules` folder that has both.

use std::os::unix::fs::symlink;
use std::time::Duration;

use super::Project;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const TESTS: &str = r#"describe('cart', () => {
  test('adds (1 + 1) * [2]?', () => {});
  test('refuses', () => {
    expect(41).toBe(42);
  });
  test('refuses nothing', () => {});
  test.skip('later', () => {});
  test.todo('some day');
  test.fails('known bug', () => { throw new Error(); });
  test.each([1, 2])('counts to %i', (n) => expect(n).toBe(1));
  test('-x', () => {});
  test('looks the same', () => expect(1).toMatchSnapshot());
});
describe('set up', () => {
  beforeAll(() => { throw new Error('no database'); });
  test('reads', () => {});
});
"#;

const HANGS: &str = "test('before', () => {}); test('spins', () => { for (;;); }); test('after', () => {});";

pub(super) fn modules() -> std::ffi::OsString {
    std::env::var_os("SPECDECK_TEST_NODE_MODULES").expect("SPECDECK_TEST_NODE_MODULES is not set")
}

fn project(tool: &str) -> Project {
    let project = Project::new(&[
        ("package.json", &format!(r#"{{"scripts": {{"test": "{tool}"}}}}"#)),
        ("vitest.config.mjs", "export default { test: { globals: true } }"),
        ("src/cart.test.js", &TESTS.replace("test.fails", if tool == "jest" { "test.failing" } else { "test.fails" })),
        ("src/broken.test.js", "test('unloadable', () => {}); no_such_function();"),
        ("src/hangs.test.js", HANGS),
        ("src/teardown.test.js", "afterAll(() => { throw new Error('leak'); }); test('leaks', () => {});"),
    ]);
    symlink(modules(), project.dir.path().join("node_modules")).unwrap();
    project
}

fn load(tool: &str, file: &str) -> String {
    if tool == "jest" { format!("require('{file}')") } else { format!("import '{file}'") }
}

fn is_judged_by_its_reports(tool: &str) {
    let mut project = project(tool);
    let checks = project.expect(&[
        ("adds (1 + 1) * [2]?", Pass),
        ("cart > refuses nothing", Pass),
        ("cart refuses nothing", Pass),
        ("src/cart.test.js > cart > refuses nothing", Pass),
        ("refuses", Fail),
        ("later", Skip),
        ("some day", Skip),
        ("known bug", Skip),
        ("counts to 1", Pass),
        ("counts to *", Fail),
        ("counts to %i", Fail),
        ("refuses %s", Skip),
        ("-x", Pass),
        ("looks the same", Fail),
        ("reads", Fail),
        ("leaks", if tool == "jest" { Uncertain } else { Fail }),
        ("unloadable", Uncertain),
        ("refuses nothin", Uncertain),
        ("refuses a thing", Skip),
    ]);
    checks.says("refuses", &["src/cart.test.js:4", "42"]);
    checks.says("reads", &["no database"]);
    checks.says("unloadable", &["no_such_function"]);
    checks.has_source("refuses", "src/cart.test.js:3");

    // A missing test does not have every file loaded.
    project.write("src/other.test.js", "require('fs').writeFileSync('loaded', ''); test('far away', () => {});");
    project.write("src/shared.js", "globalThis.suite = () => test('is shared', () => {}); // far awya");
    project.write("src/user.test.js", &format!("{}; suite(); test('own', () => {{}});", load(tool, "./shared.js")));
    project.expect(&[("far awya", Skip), ("counts to 2", Fail)]).says("far awya", &["`far away`"]);
    assert!(!project.dir.path().join("loaded").exists());
    project.expect(&[("is shared", Pass)]);

    project.timeout = Duration::from_secs(3);
    let checks = project.expect(&[("before", Pass), ("spins", Fail), ("after", Pass), ("-x", Pass)]);
    checks.says("spins", &["timed out"]);
}

#[test]
#[ignore = "needs vitest"]
fn vitest_is_judged_by_its_reports() {
    is_judged_by_its_reports("vitest");
}

#[test]
#[ignore = "needs jest"]
fn jest_is_judged_by_its_reports() {
    is_judged_by_its_reports("jest");
}

fn a_folder_selects_its_tests_and_the_test_script_is_honoured(tool: &str) {
    let script =
        format!("lint && cross-env TZ=Asia/Tokyo NODE_OPTIONS=--title=shop {tool} --config own.cjs --coverage");
    let zone =
        "test('zone', () => expect([new Date(0).getHours(), process.env.NODE_OPTIONS]).toEqual([9, '--title=shop']))";
    let config = if tool == "jest" {
        "{ setupFiles: ['./set-up.js'] }"
    } else {
        "{ test: { globals: true, setupFiles: ['./set-up.js'] } }"
    };
    let project = Project::new(&[
        ("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string()),
        ("own.cjs", &format!("module.exports = {config}")),
        ("set-up.js", "globalThis.isSetUp = true"),
        ("test/good/a.test.js", zone),
        ("test/good/deep/b.test.js", "test.each([1])('set up %i', () => expect(isSetUp).toBe(true))"),
        ("test/bad/c.test.js", "test('/', () => {}); test('fails', () => expect(1).toBe(2))"),
    ]);
    symlink(modules(), project.dir.path().join("node_modules")).unwrap();
    let checks = project.expect(&[("test/good", Pass), ("test/bad/", Fail), ("test/none", Skip), ("/", Pass)]);
    assert_eq!(checks.of("test/good").tests().count(), 2);
}

#[test]
#[ignore = "needs vitest"]
fn vitest_takes_a_folder_and_the_test_script() {
    a_folder_selects_its_tests_and_the_test_script_is_honoured("vitest");
}

#[test]
#[ignore = "needs jest"]
fn jest_takes_a_folder_and_the_test_script() {
    a_folder_selects_its_tests_and_the_test_script_is_honoured("jest");
}

#[test]
#[ignore = "needs vitest"]
fn an_old_snapshot_fails_no_test() {
    let mut project = project("vitest");
    project.write("src/own.test.js", "test('own', () => {})");
    project.write("src/__snapshots__/own.test.js.snap", "// Vitest Snapshot v1\n\nexports[`own 1`] = `1`;\n");
    project.expect(&[("own", Pass)]);
}

#[test]
#[ignore = "needs jest"]
fn a_failure_after_the_last_test_is_no_pass_and_an_old_snapshot_is_none() {
    let mut project = project("jest");
    project.write("src/own.test.js", "test('own', () => {})");
    project.write(
        "src/__snapshots__/own.test.js.snap",
        "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`own 1`] = `1`;\n",
    );
    project.expect(&[("own", Pass)]);
    project.write("down.js", "module.exports = () => { throw new Error('no teardown') }");
    project.write("jest.config.js", "module.exports = { globalTeardown: './down.js' }");
    project.expect(&[("own", Uncertain)]).says("own", &["outside any test"]);
}
