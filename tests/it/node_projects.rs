//! An approval agrees with `npm test`.

use crate::sandbox::*;

const APPROVE: [&str; 3] = ["approve", SPEC, "--yes"];

fn project(script: &str) -> Sandbox {
    let repo = Sandbox::empty()
        .with(".gitignore", "node_modules\ndist/\n")
        .with("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#))
        .with("vitest.config.mjs", "export default { test: { globals: true } }")
        .with("new.test.js", "test('adds', () => expect('a'.length).toBe(1));")
        .spec(task().only("Adds", "adds"));
    repo.sh(&format!("ln -s '{}' ../node_modules", std::env::var("SPECDECK_TEST_NODE_MODULES").unwrap()));
    repo
}

#[test]
#[ignore = "needs jest"]
fn the_suite_has_the_scripts_filters_its_coverage_and_each_start_of_the_tool() {
    let threshold = r#"module.exports = { coverageThreshold: { global: { functions: 100 } } };"#;
    let repo = project("jest new unit --coverage && jest other")
        .with("jest.config.js", threshold)
        .with("shop.js", "exports.fee = () => 1;")
        .with("unit.test.js", "test('charges', () => expect(require('./shop').fee()).toBe(1));")
        .with("other.test.js", "test('is on', () => expect(require('./flag.json')).toBe(true));")
        .with("flag.json", "true")
        .git()
        .with("live.test.js", "test('needs a server', () => { throw new Error('refused'); });");
    repo.ok(&APPROVE);
    repo.at(".").with("flag.json", "false").refused(&APPROVE, "is on");
    repo.with("flag.json", "true")
        .with("shop.js", "exports.fee = () => 1; exports.tax = () => 2;")
        .refused(&APPROVE, "threshold");
}

#[test]
#[ignore = "needs vitest"]
fn the_suite_has_the_scripts_other_commands_but_none_that_rewrites_files() {
    let repo = project("sh lint.sh && sh format.sh --write && vitest run")
        .with("lint.sh", "! grep -n var shop.js")
        .with("format.sh", "echo >> shop.js")
        .with("shop.js", "var old;\n")
        .git()
        .with("shop.js", "var old;\nvar fee;\n");
    repo.green(&[]);
    repo.refused(&APPROVE, "sh lint.sh");
    repo.write("shop.js", "var old;\nlet fee;\n");
    assert_holds(&repo.ok(&APPROVE), "sh lint.sh also fails at base");
    assert_eq!(repo.read("shop.js"), "var old;\nlet fee;\n");
}

#[test]
#[ignore = "needs vitest"]
fn a_package_that_is_imported_through_its_build_is_built_when_it_has_changed() {
    let build = r#""scripts": {"build": "mkdir -p dist && cp src/index.js dist/ && echo >> $SANDBOX/built"}"#;
    let repo = project("vitest run")
        .with("core/package.json", &format!(r#"{{"name": "core", "main": "dist/index.js", {build}}}"#))
        .with("core/src/index.js", "exports.sum = 2;")
        .with("new.test.js", "test('adds', () => expect(require('core').sum).toBe(2));")
        .git();
    repo.sh("mkdir node_modules && ln -s ../core node_modules/core && cd core && npm run build");
    repo.green(&[]);
    assert_eq!(repo.read("../built").len(), 1);
    repo.write("core/src/index.js", "exports.sum = 3;");
    repo.red(&[], "expected 3 to be 2");
    repo.sh("git add core");
    repo.write("core/src/index.js", "exports.sum = 2;");
    repo.green(&[]);
    repo.refused(&["guard"], "expected 3 to be 2");
    repo.with("core/package.json", r#"{"name": "core", "main": "dist/index.js"}"#).red(&[], "an old build of core");
}

#[test]
#[ignore = "needs vitest and jest"]
fn a_test_that_hangs_in_one_of_two_projects_fails() {
    let vitest = "export default { test: { projects: ['a', 'b'].map((P) => ({ test: { name: P, globals: true, env: { P } } })) } };";
    let jest = "module.exports = { projects: ['a', 'b'].map((P) => ({ displayName: P, globals: { P } })) };";
    for tool in ["vitest", "jest"] {
        let repo = project(tool)
            .with("vitest.config.mjs", vitest)
            .with("jest.config.js", jest)
            .with("specdeck.toml", "timeout = 5\njobs = 2\n")
            .with("new.test.js", "test('adds', () => { while ((globalThis.P ?? process.env.P) === 'b'); });");
        repo.git().red(&[], "timed out");
    }
}

#[test]
#[ignore = "needs node"]
fn a_file_that_does_not_load_is_named_first_and_without_the_frames_of_node() {
    let repo = project("node --test")
        .with("new.test.js", "require('node:test')('adds', () => require('node:assert').ok(1));")
        .git()
        .with("other.test.js", "require('./gone');");
    let done = repo.try_sh(&format!("specdeck approve {SPEC} --yes"));
    assert_holds(&done.stderr, "the tests in other.test.js cannot run; 1 test passed");
    assert_holds(&done.stderr, "Cannot find module './gone'");
    assert!(!done.stderr.contains("node:internal"), "{done:#?}");
}
