//! The runner for `node --test`.

use std::time::Duration;

use super::Project;
use super::suite::assert_shows;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const TESTS: &str = r#"import { describe, it, test, after } from 'node:test';
import assert from 'node:assert';
describe('cart', () => {
  it('refuses', () => {
    assert.equal(41, 42);
  });
  it('adds', () => {});
  it.skip('later', () => {});
  it.todo('some day', () => {});
});
describe('torn down', () => { after(() => { throw new Error('leak'); }); it('leaks', () => {}); });
test('outer', async (t) => { await t.test('inner', () => {}); });
"#;

fn project(script: &str, files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(&[("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string())]);
    for (name, text) in files {
        project.write(name, &format!("const test = require('node:test');\n{text}"));
    }
    project
}

#[test]
#[ignore = "needs node"]
fn node_tests_are_judged_by_their_events() {
    let mut project = project(
        "node --test",
        &[
            ("a.test.js", "test('spins', () => { for (;;); }); test('follows', () => {});"),
            ("b.test.js", "test('unloadable', () => {}); no_such_function();"),
            ("c.test.js", "test('exits', () => process.exit(0));"),
            ("d.test.js", "test('is killed', () => process.kill(process.pid, 'SIGKILL'));"),
            ("unbound.test.js", "require('fs').writeFileSync('unbound', ''); test('other', () => {});"),
        ],
    );
    project.write("cart.test.mjs", TESTS);
    project.timeout = Duration::from_secs(3);
    let checks = project.expect(&[
        ("cart > adds", Pass),
        ("refuses", Fail),
        ("later", Skip),
        ("some day", Skip),
        ("leaks", Fail),
        ("cart.test.mjs > outer > inner", Pass),
        ("spins", Fail),
        ("follows", Uncertain),
        ("unloadable", Uncertain),
        ("exits", Uncertain),
        ("is killed", Fail),
    ]);
    checks.says("refuses", &["cart.test.mjs:5", "41 == 42"]);
    checks.says("spins", &["timed out"]);
    checks.says("unloadable", &["no_such_function"]);
    assert!(!project.dir.path().join("unbound").exists());
}

#[test]
#[ignore = "needs node"]
fn the_suite_is_each_start_of_node_with_its_flags() {
    let project = project(
        "false && node --expose-gc --test --test-reporter=dot a/*.js && NODE_OPTIONS=--no-warnings node --test b/*.js",
        &[
            ("a/x.test.js", "test('collects', () => gc()); require('../shared')(test);"),
            ("shared.js", "module.exports = () => test('is shared', () => {});"),
            ("b/x.test.js", "test('collects', () => gc());"),
            ("b/y.test.js", "no_such_function();"),
            ("c/x.test.js", "test('is left out', () => {});"),
        ],
    );
    let rows = [
        "a/x.test.js::collects pass",
        "a/x.test.js::is shared pass",
        "b/x.test.js::collects fail",
        "package.json::false fail",
        "b/y.test.js::(node error)",
    ];
    assert_shows(&project.whole_suite(), &rows);
}
