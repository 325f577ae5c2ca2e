//! Running all tests, or tests chosen by id, with each runner.

use std::os::unix::fs::symlink;
use std::sync::Mutex;
use std::time::Duration;

use super::Project;
use crate::base::ErrorKind;
use crate::gates::test_runs::suite::{self, SuiteSelection};
use crate::settings::Settings;
use crate::verdict::TestId;
use crate::verdict::Verdict::Pass;
use crate::verdict::suite::{SuiteRun, TestState};

fn id(text: &str) -> TestId {
    serde_json::from_value(text.into()).unwrap()
}

impl Project {
    fn suite(&self, selection: SuiteSelection) -> SuiteRun {
        self.with_env(|env| suite::run(env, &selection, &|_, _| {}).unwrap())
    }

    pub(super) fn whole_suite(&self) -> SuiteRun {
        self.suite(SuiteSelection::All)
    }

    /// Runs only these ids. A row is an id, a space, and what must become of it.
    #[track_caller]
    fn expect_states(&self, rows: &[&str]) {
        let ids: Vec<_> = rows.iter().map(|row| id(row.rsplit_once(' ').unwrap().0)).collect();
        let run = self.suite(SuiteSelection::Only(ids.iter().cloned().collect()));
        let state = |id| match run.state_of(id) {
            TestState::Ran(test) => format!("{id} {}", test.result.verdict.word()),
            TestState::Blocked(_) => format!("{id} blocked"),
            TestState::Absent => format!("{id} absent"),
        };
        assert_eq!(ids.iter().map(state).collect::<Vec<_>>(), rows, "{:#?}", run.errors);
        assert!(run.tests.iter().all(|test| ids.contains(&test.id)));
    }
}

/// Each row is a test's id and its verdict, or an error's key.
#[track_caller]
pub(super) fn assert_shows(run: &SuiteRun, rows: &[&str]) {
    let tests = run
        .tests
        .iter()
        .map(|test| format!("{} {}", test.id, if test.is_flaky { "flaky" } else { test.result.verdict.word() }));
    let shown: Vec<_> = tests.chain(run.errors.iter().map(|error| error.key.to_string())).collect();
    assert_eq!(shown, rows, "{:#?}", run.errors);
}

fn failure(run: &SuiteRun, test: &str) -> String {
    let TestState::Ran(test) = run.state_of(&id(test)) else { panic!("{test} did not run") };
    format!("{}: {}", test.result.failed_at.as_ref().unwrap(), test.result.message)
}

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}")
}

const LIBRARY: &str = r#"/// ```
/// assert_eq!(demo::old(), 1);
/// ```
/// ```should_panic
/// assert_eq!(demo::old(), 2);
/// ```
pub fn old() -> u32 { 2 }
#[test] fn bound() {}
#[test] fn breaks() { assert_eq!(old(), 1, "got-2") }
#[test] #[ignore = "later"] fn later() {}
#[test] #[should_panic] fn panics() { panic!() }
"#;

#[test]
fn cargo_runs_every_member_target_and_doctest() {
    let root = manifest("demo", "[workspace]\nmembers = [\"part\"]\n[[test]]\nname = \"own\"\nharness = false\n");
    let mut project = Project::new(&[
        ("Cargo.toml", &root),
        ("src/lib.rs", LIBRARY),
        ("tests/own.rs", "fn main() { assert_eq!(std::env::args().count(), 1) }"),
        ("part/Cargo.toml", &manifest("part", "[lib]\ndoctest = false")),
        (
            "part/src/lib.rs",
            "//! ```\n//! not Rust\n//! ```\n#[test] fn in_its_folder() { assert!(!std::path::Path::new(\"part\").exists()) }",
        ),
        ("fuzz/Cargo.toml", "[workspace]\nmembers = [\"needs-nightly\"]"),
    ]);
    let run = project.whole_suite();
    assert_shows(
        &run,
        &[
            "part/src/lib.rs::in_its_folder pass",
            "src/lib.rs::bound pass",
            "src/lib.rs::breaks fail",
            "src/lib.rs::later skip",
            "src/lib.rs::old (doctest 2) fail",
            "src/lib.rs::old (doctest) fail",
            "src/lib.rs::panics pass",
            "tests/own.rs::own pass",
        ],
    );
    assert!(failure(&run, "src/lib.rs::breaks").starts_with("src/lib.rs:9: assertion `left == right` failed: got-2"));
    assert!(failure(&run, "src/lib.rs::old (doctest)").starts_with("src/lib.rs:1: assertion"));

    project.write("src/lib.rs", &format!("\n\n{}", LIBRARY.replace("{ 2 }", "{ 1 }")));
    project.write("part/src/lib.rs", "does not build");
    project.write("examples/broken.rs", "does not build");
    project.expect_states(&[
        "src/lib.rs::breaks pass",
        "src/lib.rs::old (doctest) pass",
        "src/new.rs::new absent",
        "part/src/lib.rs::in_its_folder blocked",
        "part::(cargo error) blocked",
        "examples/broken.rs::(cargo error) blocked",
        "src/lib.rs::new absent",
    ]);
}

#[test]
fn a_crash_or_a_hang_fails_only_its_own_test() {
    let tests = "#[test] fn aborts() { std::process::abort() }\n#[test] fn fine() {}\n#[test] fn zed() {}";
    let mut project =
        Project::new(&[("Cargo.toml", &manifest("demo", "")), ("src/main.rs", &format!("fn main() {{}}\n{tests}"))]);
    project.write("tests/a.rs", "#[test] fn exits() { std::process::exit(0) }\n#[test] fn fails() { panic!() }");
    project.write("tests/b.rs", "#[test] fn hangs() { loop { std::thread::park() } }\n#[test] fn ok() {}");
    project.timeout = Duration::from_secs(2);
    assert_shows(
        &project.whole_suite(),
        &[
            "src/main.rs::aborts fail",
            "src/main.rs::fine pass",
            "src/main.rs::zed pass",
            "tests/a.rs::exits uncertain",
            "tests/a.rs::fails fail",
            "tests/b.rs::hangs fail",
            "tests/b.rs::ok pass",
        ],
    );
    project.write("src/main.rs", "does not build");
    let run = project.whole_suite();
    assert_shows(&run, &["::(cargo error)"]);
    assert!(run.errors[0].stopped_the_runner);
}

#[test]
fn tests_share_a_process_unless_the_project_uses_nextest() {
    let tests = r#"static TAKEN: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        fn take() { assert!(!TAKEN.swap(true, std::sync::atomic::Ordering::SeqCst)) }
        #[test] fn first() { take() }
        #[test] fn second() { take() }"#;
    let mut project = Project::new(&[
        ("Cargo.toml", &manifest("demo", "[lib]\ndoctest = false")),
        (".cargo/config.toml", "[env]\nRUST_TEST_THREADS = \"1\""),
        ("src/lib.rs", tests),
    ]);
    assert_shows(&project.whole_suite(), &["src/lib.rs::first pass", "src/lib.rs::second fail"]);
    project.expect_states(&["src/lib.rs::second fail"]);
    project.write(".config/nextest.toml", "");
    assert_shows(&project.whole_suite(), &["src/lib.rs::first pass", "src/lib.rs::second pass"]);

    project.write("src/bin/my-tool.rs", "fn main() {}");
    let reads = r#"#[test] fn reads() {
        let value = |name| std::env::var(name).unwrap();
        assert_eq!(value("NEXTEST_BIN_EXE_my_tool"), env!("CARGO_BIN_EXE_my-tool"));
        assert_eq!(["NEXTEST", "NEXTEST_BINARY_ID", "NEXTEST_TEST_NAME"].map(value), ["1", "demo::it", "reads"]);
    }"#;
    project.write("tests/it.rs", reads);
    project.expect(&[("reads", Pass)]);
}

#[test]
fn programs_that_cannot_run_side_by_side_pass_but_a_flaky_test_is_named() {
    let holds = r#"#[test] fn holds() {
        std::fs::create_dir("port").unwrap();
        std::thread::sleep(std::time::Duration::from_secs(1));
        std::fs::remove_dir("port").unwrap();
    }"#;
    let mut project =
        Project::new(&[("Cargo.toml", &manifest("demo", "")), ("tests/a.rs", holds), ("tests/b.rs", holds)]);
    assert_shows(&project.whole_suite(), &["tests/a.rs::holds pass", "tests/b.rs::holds pass"]);
    project.write("tests/b.rs", r#"#[test] fn once() { assert!(std::fs::create_dir("tried").is_err()) }"#);
    assert_shows(&project.whole_suite(), &["tests/a.rs::holds pass", "tests/b.rs::once flaky"]);
}

const PYTHON: &str = r#"import os, pytest
def test_bound(): os.mkdir("ran-once")
def test_breaks(): assert 41 == 42
@pytest.mark.skip
def test_later(): pass
def test_dies(): os._exit(3)
@pytest.mark.parametrize("n", [1])
def test_each(n): pass
"#;

#[test]
#[ignore = "needs pytest"]
fn pytest_runs_each_folder_once() {
    let project = Project::new(&[
        ("pytest.ini", ""),
        ("test_a.py", PYTHON),
        ("test_broken.py", "import no_such_module"),
        ("api/pyproject.toml", ""),
        ("api/test_b.py", "import os\ndef test_bound(): assert os.path.exists('pyproject.toml')"),
    ]);
    let run = project.whole_suite();
    assert_shows(
        &run,
        &[
            "api/test_b.py::test_bound pass",
            "test_a.py::test_bound pass",
            "test_a.py::test_breaks fail",
            "test_a.py::test_dies fail",
            "test_a.py::test_each[1] pass",
            "test_a.py::test_later skip",
            "test_broken.py::(pytest error)",
        ],
    );
    assert!(failure(&run, "test_a.py::test_breaks").starts_with("test_a.py:3: assert 41 == 42"));
    project.expect_states(&[
        "test_a.py::test_each[1] pass",
        "test_a.py::test_new absent",
        "test_new.py::test_new absent",
        "test_broken.py::test_any blocked",
        "test_broken.py::(pytest error) blocked",
        "test_a.py::(pytest error) absent",
    ]);
}

fn node_runs_every_file(tool: &str, flaky: &str) {
    let bound = "test('bound', () => {}); test.skip('later', () => {});";
    let project = Project::new(&[
        ("package.json", &format!(r#"{{"scripts": {{"test": "{tool}"}}}}"#)),
        ("vitest.config.mjs", "export default { test: { globals: true } }"),
        ("a.test.js", bound),
        ("b.test.js", "test('bound', () => expect(41).toBe(42)); test('BOUND', () => {});"),
        ("broken.test.js", "no_such_function();"),
        ("flaky.test.js", &format!("let tries = 0; {flaky} () => expect(++tries).toBe(2));")),
    ]);
    symlink(std::env::var_os("SPECDECK_TEST_NODE_MODULES").unwrap(), project.dir.path().join("node_modules")).unwrap();
    assert_shows(
        &project.whole_suite(),
        &[
            "a.test.js::bound pass",
            "a.test.js::later skip",
            "b.test.js::BOUND pass",
            "b.test.js::bound fail",
            "flaky.test.js::once flaky",
            &format!("broken.test.js::({tool} error)"),
        ],
    );
    project.expect_states(&["b.test.js::bound fail", "b.test.js::new absent", "broken.test.js::any blocked"]);
}

#[test]
#[ignore = "needs vitest"]
fn vitest_runs_every_file() {
    node_runs_every_file("vitest", "test('once', { retry: 1 },");
}

#[test]
#[ignore = "needs jest"]
fn jest_runs_every_file() {
    node_runs_every_file("jest", "jest.retryTimes(1); test('once',");
}

const GO: &str = r#"package shop
import "testing"
func TestBound(t *testing.T) {}
func TestTable(t *testing.T) { t.Run("bad", func(t *testing.T) { t.Error("got-41") }) }
func TestPanics(t *testing.T) { panic("boom") }
func TestLater(t *testing.T) { t.Skip() }
"#;

#[test]
#[ignore = "needs go"]
fn go_runs_every_package() {
    let project = Project::new(&[
        ("go.mod", "module example.com/shop\ngo 1.21\n"),
        ("a_test.go", GO),
        ("broken/a.go", "package broken\nfunc f() { noSuchFunction() }"),
        ("broken/inner/a_test.go", "package inner\nimport \"testing\"\nfunc TestInner(t *testing.T) {}"),
        (
            "hidden/a_test.go",
            "//go:build never\n\npackage hidden\nimport \"testing\"\nfunc TestHidden(t *testing.T) {}",
        ),
    ]);
    let run = project.whole_suite();
    assert_shows(
        &run,
        &[
            "a_test.go::TestBound pass",
            "a_test.go::TestLater skip",
            "a_test.go::TestPanics fail",
            "a_test.go::TestTable fail",
            "a_test.go::TestTable/bad fail",
            "broken/inner/a_test.go::TestInner pass",
            "broken::(go error)",
        ],
    );
    assert!(failure(&run, "a_test.go::TestTable/bad").starts_with("a_test.go:4"));
    project.expect_states(&["a_test.go::TestTable/bad fail", "hidden/a_test.go::TestHidden absent"]);
    project.expect_states(&["broken::(go error) blocked", "broken/inner/a_test.go::TestNew absent"]);
}

fn reporting(commands: &[&str]) -> Project {
    let report = r#"<testsuite><testcase name="adds"/><testcase name="breaks"><failure/></testcase>
        <testcase name="once"><flakyFailure/></testcase></testsuite>"#;
    let runner = |(at, command)| format!("[runners.r{at}]\nkind = \"junit\"\ncommand = [{command}]\n");
    let settings: String = commands.iter().enumerate().map(runner).collect();
    Project::new(&[("specdeck.toml", &settings), ("canned.xml", report)])
}

const COPY: &str = r#""cp", "canned.xml", "--only={tests}", "{report}""#;

#[test]
fn a_junit_command_runs_without_selectors_and_each_runner_has_its_own_ids() {
    let project = reporting(&[COPY, r#""no-such-tool", "{report}""#]);
    let counts = Mutex::new(Vec::new());
    let all = SuiteSelection::All;
    let run = project.with_env(|env| suite::run(env, &all, &|ended, _| counts.lock().unwrap().push(ended)).unwrap());
    assert_shows(&run, &["[r0] r0::adds pass", "[r0] r0::breaks fail", "[r0] r0::once flaky", "[r1] ::(junit error)"]);
    assert!(run.errors[0].stopped_the_runner && run.errors[0].cause.contains("cannot start"));
    assert_eq!(counts.lock().unwrap().last(), Some(&3));
    project.expect_states(&["[r0] r0::adds pass", "[r0] r0::new absent", "[r1] r1::adds blocked"]);
}

#[test]
fn a_junit_command_that_needs_selectors_has_another_for_the_suite() {
    let mut project = reporting(&[r#""cp", "-S", "{tests}", "canned.xml", "{report}""#]);
    assert!(project.whole_suite().errors[0].cause.contains("`suite_command`"));
    let settings = project.read("specdeck.toml");
    project.write("specdeck.toml", &format!("{settings}suite_command = [{COPY}]"));
    assert_shows(&project.whole_suite(), &["r0::adds pass", "r0::breaks fail", "r0::once flaky"]);
    let without_report = Settings::parse(&format!("{settings}suite_command = ['true']"));
    assert!(without_report.unwrap_err().to_string().contains(":4: put \"{report}\" in both"));
}

#[test]
fn a_suite_can_hang_be_cancelled_or_have_no_runner() {
    let mut project = reporting(&[r#""sh", "-c", "sleep 600", "{report}""#]);
    project.timeout = Duration::from_millis(20);
    assert!(project.whole_suite().errors[0].cause.contains("timed out"));
    let cancelled = project.with_env(|env| {
        env.cancel.cancel();
        suite::run(env, &SuiteSelection::All, &|_, _| {})
    });
    assert_eq!(cancelled.unwrap_err().kind, ErrorKind::Interrupted);
    assert!(project.with_env(suite::has_runner) && !Project::new(&[]).with_env(suite::has_runner));
}
