//! The pytest runner.

use std::time::Duration;

use super::Project;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const TESTS: &str = r#"import os, time, pytest

def test_good(): open("count", "a").write("x")
def test_good_but_longer(): open("unbound", "w")
def test_bad():
    assert 41 == 42, "got-" + "41"
@pytest.mark.skip(reason="not yet")
def test_later(): pass
@pytest.mark.xfail
def test_expected(): pass
@pytest.mark.parametrize("n", ["a::b c", "d"])
def test_each(n): assert n != "d"
class TestA:
    def test_b(self): pass
@pytest.fixture
def leaky():
    yield
    raise OSError("leak")
def test_leaks(leaky): pass
@pytest.mark.slow
def test_slow(): pass
def test_leaves(): os._exit(0)
def test_hangs(): time.sleep(600)
def test_last(): pass
"#;

fn project() -> Project {
    Project::new(&[
        ("pytest.ini", "[pytest]\naddopts = -x -m 'not slow'\ntestpaths = tests\nmarkers = slow"),
        ("tests/test_it.py", TESTS),
        ("tests/test_broken.py", "import no_such_module\ndef test_unloadable(): pass"),
        ("tests/test_optional.py", "import pytest\npytest.importorskip('no_such_module')\ndef test_optional(): pass"),
        ("extra/test_far.py", "def test_far(): pass"),
    ])
}

#[test]
#[ignore = "needs pytest"]
fn pytest_tests_are_judged_by_their_reports() {
    let project = project();
    let checks = project.expect(&[
        ("test_good", Pass),
        ("tests/test_it.py::test_good", Pass),
        ("test_good @ tests/test_it.py", Pass),
        ("test_bad", Fail),
        ("test_later", Skip),
        ("test_expected", Skip),
        ("test_each", Fail),
        ("test_each[a::b c]", Pass),
        ("TestA", Pass),
        ("test_it.py::TestA::test_b", Pass),
        ("test_leaks", Fail),
        ("test_slow", Skip),
        ("test_optional", Skip),
        ("test_leaves", Uncertain),
        ("test_last", Pass),
        ("extra/test_far.py::test_far", Pass),
        ("test_unloadable", Uncertain),
        ("tests/test_it.py::test_godo", Skip),
        ("tests/test_gone.py::test_good", Skip),
        ("test_goo", Uncertain),
        ("--version", Skip),
    ]);
    assert_eq!(project.read("count"), "x");
    assert!(!project.dir.path().join("unbound").exists());
    assert!(checks.test("test_good").output.contains("1 passed; 0 failed"));
    checks.says("test_bad", &["tests/test_it.py:6", "got-41"]);
    checks.says("test_later", &["not yet"]);
    checks.says("test_optional", &["no_such_module"]);
    checks.says("test_unloadable", &["no_such_module"]);
    checks.says("tests/test_it.py::test_godo", &["`test_good`"]);
    checks.has_source("test_each[a::b c]", "tests/test_it.py:11");
}

#[test]
#[ignore = "needs pytest"]
fn a_hang_or_a_bad_conftest_is_no_pass() {
    let mut project = project();
    project.timeout = Duration::from_secs(2);
    project
        .expect(&[("test_good", Pass), ("test_hangs", Fail), ("test_last", Pass)])
        .says("test_hangs", &["timed out"]);
    project.write("conftest.py", "raise OSError('bad conftest')");
    project.expect(&[("test_good", Uncertain)]).says("test_good", &["bad conftest"]);
}

#[test]
#[ignore = "needs pytest"]
fn one_contract_binds_several_runners() {
    let project = Project::new(&[
        ("api/pyproject.toml", "[project]\nname = \"shop-api\""),
        ("api/test_api.py", "def test_twin(): pass\ndef test_api(): pass"),
        ("jobs/pyproject.toml", ""),
        ("jobs/test_jobs.py", "def test_twin(): assert False"),
        ("web/package.json", r#"{"devDependencies": {"vitest": "*"}}"#),
        ("web/a.test.js", "test('shows the cart', () => {})"),
    ]);
    let checks = project.expect(&[
        ("test_api", Pass),
        ("test_twin", Fail),
        ("test_twin @ shop-api", Pass),
        ("test_twin @ jobs", Fail),
        ("shows the cart", Uncertain),
    ]);
    checks.says("shows the cart", &["vitest is not in the project's node_modules"]);
}

#[test]
#[ignore = "needs pytest"]
fn what_goes_wrong_around_a_test_is_no_pass() {
    let tests = r#"import pytest
@pytest.fixture(scope="module")
def shared():
    yield
    raise OSError("leak")
def test_user(shared): pass
def test_bystander(): pass
class TestGroup:
    def test_kept(self): pass
    def test_dropped(self): assert False
def test_last(shared): pass
"#;
    let drops = "def pytest_collection_modifyitems(items): items[:] = [i for i in items if 'dropped' not in i.name]";
    let mut project =
        Project::new(&[("pytest.ini", "[pytest]\naddopts = --sw"), ("test_a.py", tests), ("conftest.py", drops)]);
    let checks =
        project.expect(&[("test_user", Fail), ("test_bystander", Pass), ("TestGroup", Skip), ("test_last", Fail)]);
    checks.says("test_user", &["teardown of shared", "leak"]);

    project.write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1");
    project.expect(&[("test_bystander", Uncertain)]).says("test_bystander", &["outside any test"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_file_outside_the_rootdir_is_found() {
    let settings = "[runners.py]\nkind = \"pytest\"\ncommand = [\"pytest\", \"-c\", \"config/pytest.ini\"]";
    let project = Project::new(&[
        ("specdeck.toml", settings),
        ("config/pytest.ini", "[pytest]"),
        ("tests/test_a.py", "def test_a(): pass"),
    ]);
    project.expect(&[("tests/test_a.py::test_a", Pass)]);
}

#[test]
#[ignore = "needs pytest"]
fn settings_in_the_folder_of_tests_apply() {
    let project = Project::new(&[
        ("pyproject.toml", ""),
        ("tests/pytest.ini", "[pytest]\npython_functions = check_*"),
        ("tests/test_a.py", "def check_a(): pass"),
    ]);
    super::suite::assert_shows(&project.whole_suite(), &["tests/test_a.py::check_a pass"]);
}
