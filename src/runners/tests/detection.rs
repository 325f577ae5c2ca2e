//! Which runners a project's files show.

use super::Project;
use crate::runners::{Runners, set_up};

const CASE: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass";
const MANAGE: &str = "from django.core.management import execute_from_command_line";

fn detected(files: &[(&str, &str)]) -> String {
    Project::new(files).with_env(|env| {
        let runners = Runners::of(env.tree, env.settings).all;
        runners.iter().map(|runner| format!("{}:{}", runner.kind.word(), runner.dir)).collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn any_sign_of_pytest_keeps_a_project_with_pytest() {
    let with = |file| detected(&[("pyproject.toml", ""), ("tests/test_a.py", CASE), file]);
    assert_eq!(with(("README.md", "")), "unittest:");
    assert_eq!(with(("manage.py", MANAGE)), "django:");
    for sign in [
        ("conftest.py", ""),
        ("requirements/dev.txt", "pytest-django"),
        (".github/workflows/ci.yml", "run: pytest"),
        ("tests/test_b.py", "def test_b(): pass"),
        ("tests/test_b.py", "import pytest"),
    ] {
        assert_eq!(with(sign), "pytest:", "{sign:?}");
    }
    let site = [("site/manage.py", MANAGE), ("site/shop/tests.py", CASE)];
    assert_eq!(detected(&[site[0], site[1], ("pyproject.toml", "")]), "django:site");
    assert_eq!(detected(&[site[0], site[1], ("pyproject.toml", "[tool.pytest]")]), "pytest:");
}

#[test]
fn the_test_script_names_the_node_tool() {
    let with = |manifest| detected(&[("package.json", manifest), ("test/a.js", "require('node:test')")]);
    assert_eq!(with(r#"{"scripts": {"test": "npm run unit", "unit": "c8 node --test"}}"#), "node:");
    assert_eq!(with(r#"{"scripts": {"test": "nyc mocha"}, "devDependencies": {"jest": "*"}}"#), "mocha:");
    assert_eq!(with(r#"{"scripts": {"test": "node --test"}, "devDependencies": {"mocha": "*"}}"#), "node:");
    assert_eq!(with(r#"{"scripts": {"test": "borp"}}"#), "");
    assert_eq!(with("{}"), "node:");
}

#[test]
fn settings_in_the_folder_of_all_tests_make_no_second_project() {
    let files = [("pyproject.toml", ""), ("tests/pytest.ini", ""), ("tests/test_a.py", ""), ("unit/test_b.py", "")];
    assert_eq!(detected(&files[..3]), "pytest:");
    assert_eq!(detected(&files), "pytest: pytest:tests");
}

#[test]
fn only_an_example_that_is_not_installed_is_no_project() {
    let with = |dir: &str, root: &str, more: &str| {
        let manifest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"absent": "1"}}"#;
        let root = format!(r#"{{"scripts": {{"test": "jest"}}{root}}}"#);
        let (package, test) = (format!("{dir}/package.json"), format!("{dir}/a.test.js"));
        detected(&[("package.json", &root), (&package, manifest), (&test, ""), (more, "")])
    };
    assert_eq!(with("examples/x", "", "a"), "jest:");
    assert_eq!(with("examples/x", "", "examples/x/node_modules/a"), "jest:examples/x jest:");
    assert_eq!(with("libs/demo", r#", "workspaces": ["libs/*"]"#, "a"), "jest:libs/demo jest:");
    assert_eq!(with("libs/x", "", "a"), "jest:libs/x jest:");
}

#[test]
fn only_a_declared_package_that_is_missing_is_a_fault_of_the_set_up() {
    let project = Project::new(&[
        ("pyproject.toml", "[project]\nname = \"shop\"\ndependencies = [\"PyYAML>=6\"]"),
        ("package.json", r#"{"devDependencies": {"@a/b": "1"}}"#),
    ]);
    for (output, is_fault) in [
        ("E   ModuleNotFoundError: No module named 'yaml'", true),
        ("/x/bin/python: No module named pytest", true),
        ("Error: Cannot find module '@a/b/c'", true),
        ("sh: 1: eslint: not found", true),
        ("ModuleNotFoundError: No module named 'shop'", false),
        ("ModuleNotFoundError: No module named 'yaml.typo'", false),
        ("Error: Cannot find module './cart'", false),
    ] {
        assert_eq!(project.with_env(|env| set_up::fault_in(env.tree, output)).is_some(), is_fault, "{output}");
    }
}
