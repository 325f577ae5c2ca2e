//! The mocha runner.

use std::os::unix::fs::symlink;
use std::time::Duration;

use super::Project;
use super::suite::assert_shows;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const TESTS: &str = r#"describe('cart', () => {
  it('refuses', () => {
    require('assert').equal(41, 42);
  });
  it('adds', () => {});
  it('is unbound', () => require('fs').writeFileSync('unbound', ''));
  it('has no body');
  it('is slow', () => {});
  it('exits', () => process.exit(0));
  it('is killed', () => process.kill(process.pid, 'SIGKILL'));
  it('spins', () => { for (;;); });
  it('comes last', () => {});
});
describe('set up', () => { before(() => { throw new Error('no database'); }); it('reads', () => {}); });
describe('torn down', () => { after(() => { throw new Error('leak'); }); it('leaks', () => {}); });
"#;

fn project(script: &str, tests: &str) -> Project {
    let manifest = serde_json::json!({"scripts": {"test": script, "build": "cp source built"}}).to_string();
    let project = Project::new(&[("package.json", &manifest), ("test/deep/cart.js", tests), ("source", "new")]);
    symlink(super::node::modules(), project.dir.path().join("node_modules")).unwrap();
    project
}

#[test]
#[ignore = "needs mocha"]
fn mocha_tests_are_judged_by_their_reports() {
    let mut project = project("nyc --check-coverage mocha --recursive --bail -R dot -g slow --invert", TESTS);
    project.timeout = Duration::from_secs(3);
    let checks = project.expect(&[
        ("cart > adds", Pass),
        ("refuses", Fail),
        ("has no body", Skip),
        ("is slow", Skip),
        ("exits", Uncertain),
        ("is killed", Fail),
        ("spins", Fail),
        ("test/deep/cart.js > comes last", Pass),
        ("reads", Fail),
        ("leaks", Fail),
    ]);
    checks.says("refuses", &["test/deep/cart.js:3", "41 == 42"]);
    checks.says("spins", &["timed out"]);
    checks.says("reads", &["no database"]);
    assert!(!project.dir.path().join("unbound").exists());

    project.write("test/broken.js", "no_such_function();");
    project.expect(&[("adds", Uncertain)]).says("adds", &["no_such_function"]);
}

#[test]
#[ignore = "needs mocha"]
fn the_suite_runs_the_build_and_each_start_of_mocha() {
    let tests = "const { equal } = require('assert');\n\
                 it('is built', () => equal(require('fs').readFileSync('built', 'utf8'), 'new'));\n\
                 it('ignores the mode', () => equal(process.env.MODE, undefined));";
    let project = project("false; npm run build && mocha 'test/**/*.js' && MODE=b mocha test/*/*.js", tests);
    assert_shows(
        &project.whole_suite(),
        &["test/deep/cart.js::ignores the mode fail", "test/deep/cart.js::is built pass"],
    );
}
