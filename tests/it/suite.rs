//! The suite: before an approval every test runs, and what this change broke blocks it.

use crate::sandbox::*;

const APPROVE: [&str; 3] = ["approve", SPEC, "--yes"];
const OLD_TEST: &str = "#[test]\nfn old_works() {\n    assert!(demo::old() == 1, \"it is no longer one\");\n}\n";

/// Each file in `t/` is a test, and what it prints is its message.
const SCRIPTS: &str = r#"
{ echo '<testsuite>'; for test in t/*; do
  if said=$(sh "$test" 2>&1); then failure=; else failure="<failure message=\"$said\"/>"; fi
  echo "<testcase name=\"${test#t/}\">$failure</testcase>"
done; echo '</testsuite>'; } > "$1"
"#;

fn scripts(old_test: &str) -> Sandbox {
    Sandbox::new().with("check.sh", SCRIPTS).with("t/answers", "true").with("t/old", old_test).with("value", "1")
}

fn settings(first_line: &str) -> String {
    format!("{first_line}\n{SETTINGS}")
}

const NEEDS_ONE: &str = "grep -qx 1 value || { echo \"the value is no longer the old one\"; false; }";

fn with_old(value: u32) -> String {
    format!("{}\n/// ```\n/// assert!(demo::old() < 3);\n/// ```\npub fn old() -> u32 {{ {value} }}\n", library(42))
}

#[test]
fn a_broken_test_and_doctest_stop_the_approval_and_one_that_failed_at_base_does_not() {
    let repo =
        Sandbox::new().cargo().with(LIB, &with_old(2)).with("tests/old.rs", OLD_TEST).git().with(LIB, &with_old(3));
    assert_holds(&repo.green(&[])["unchecked"].to_string(), "The suite");
    let refusal = repo.refused(&APPROVE, "1 test failed").stderr;
    assert!(refusal.contains("demo::old() < 3") && refusal.contains("old_works also fails at base"), "{refusal}");
    assert_eq!(repo.standing(), "failing");
    repo.write(LIB, &(with_old(2) + "pub fn added() {}\n"));
    assert_holds(&repo.ok(&APPROVE), "old_works also fails at base");
}

#[test]
fn a_run_that_has_every_test_lists_no_suite() {
    let repo = Sandbox::new().cargo().git();
    assert_eq!(repo.green(&[])["unchecked"], serde_json::json!([]));
    assert_holds(&repo.ok(&APPROVE), "1 test passed");
}

#[test]
fn once_the_suite_has_failed_the_agent_hears_of_it_until_it_passes() {
    let repo = scripts(NEEDS_ONE).git().with("value", "2");
    repo.green(&[]);
    repo.refused(&APPROVE, "no longer the old one");
    repo.red(&[], "no longer the old one");
    repo.write("t/answers", "false");
    assert_holds(&repo.red(&[], "It answers")["unchecked"].to_string(), "once the bound tests pass");
    repo.write("t/answers", "true");
    repo.red(&[], "no longer the old one");
    repo.write("value", "1");
    assert_holds(&repo.green(&[]).to_string(), "[suite]");
    assert!(!repo.green(&[]).to_string().contains("[suite]"));
}

#[test]
fn a_new_failing_test_blocks() {
    let repo = scripts("true").git().with("t/new", "false");
    repo.refused(&APPROVE, "1 test failed: new");
}

#[test]
fn a_test_that_fails_at_base_only_for_want_of_an_ignored_file_is_not_excused() {
    let needs_data =
        format!("test -e target/data || {{ echo 'the data file is nowhere to be found'; exit 1; }}; {NEEDS_ONE}");
    let repo = scripts(&needs_data).git().with("target/data", "").with("value", "2");
    repo.refused(&APPROVE, "could not be compared with base");
}

#[test]
fn a_failure_is_old_only_if_all_that_is_steady_in_it_is_the_same_at_base() {
    let repo = scripts("echo \"process $$ in $PWD found that $(cat value) == 0\"; false").git();
    assert_holds(&repo.at(".").with("other", "").ok(&APPROVE), "old also fails at base");
    repo.with("value", "2").refused(&APPROVE, "it fails in another way there");
}

#[test]
fn a_change_that_fails_just_as_a_missing_ignored_file_does_is_not_excused() {
    let counts = "test $(ls $(cat value) 2>/dev/null | wc -l) = 1 || { echo 'there is no data, none at all'; false; }";
    let repo = scripts(counts).with(".gitignore", "data/\n").with("value", "data").git().with("data/a.csv", "");
    repo.with("value", "date").refused(&APPROVE, "1 test failed: old");
}

#[test]
fn many_old_failures_are_a_finding() {
    let repo = (0..10).fold(scripts("true"), |repo, at| repo.with(&format!("t/old{at}"), "false"));
    assert_holds(&repo.git().with("value", "2").ok(&APPROVE), "suite-broken: at least 10 tests fail");
}

#[test]
fn a_bound_test_runs_beside_the_old_ones() {
    let old = "static RATE: std::sync::Mutex<u32> = std::sync::Mutex::new(5);\n\
        #[test]\nfn z_old() { assert_eq!(*RATE.lock().unwrap(), 5); }\n";
    let repo = Sandbox::new().cargo().with("specdeck.toml", "jobs = 1\n").with("tests/pair.rs", old);
    let new = format!("{old}#[test]\nfn a_bound() {{ *RATE.lock().unwrap() = 0; }}\n");
    repo.spec(task().only("Bound", "a_bound")).git().with("tests/pair.rs", &new).refused(&APPROVE, "failed: z_old");
}

#[test]
fn a_sparse_checkout_is_judged_by_the_tests_that_it_lacks_too() {
    let repo = scripts(NEEDS_ONE).git();
    repo.sh("git sparse-checkout set --no-cone '/*' '!/t/old'");
    repo.at(".").with("value", "2").refused(&APPROVE, "no longer the old one");
    repo.with("value", "1").with("other", "").ok(&APPROVE);
}

#[test]
fn an_edit_that_is_undone_during_the_run_gives_no_pass() {
    let once =
        format!("if mkdir $SANDBOX/edited; then echo 1 > value; {NEEDS_ONE}; echo 2 > value; else {NEEDS_ONE}; fi");
    let repo = scripts(&once).with("specdeck.toml", &settings("suite = 'always'")).git().with("value", "2\n");
    repo.refused(&APPROVE, "1 test failed: old");
}

#[test]
fn a_test_may_write_a_file_as_it_was() {
    let repo = scripts("printf 1 > value").git().with("other", "");
    repo.ok(&APPROVE);
}

#[test]
fn a_test_that_fails_and_then_passes_is_named_as_flaky() {
    let repo = scripts("echo >> $SANDBOX/tries; test $(wc -l < $SANDBOX/tries) != 2").git().with("value", "2");
    assert_holds(&repo.ok(&APPROVE), "flaky-test: the test old is flaky");
}

#[test]
fn a_bound_test_that_failed_on_the_same_code_is_named_as_flaky() {
    let repo = Sandbox::new().git();
    repo.during_tests("failure='<failure/>'");
    repo.red(&[], "It answers");
    repo.during_tests("");
    assert_eq!(repo.findings(), ["flaky-test"]);
}

#[test]
fn a_test_that_fails_only_beside_the_others_is_no_flake() {
    let repo = Sandbox::new()
        .cargo()
        .with("tests/z.rs", "#[test]\nfn clean() { assert!(std::fs::remove_file(\"target/dirt\").is_err()); }\n");
    let repo = repo.with("specdeck.toml", "jobs = 1\n").git();
    repo.write("tests/a.rs", "#[test]\nfn soils() { std::fs::write(\"target/dirt\", \"\").unwrap(); }\n");
    repo.refused(&APPROVE, "1 test failed: clean");
}

#[test]
fn with_always_it_runs_in_lifecycle_and_guard_even_with_no_contract_in_play() {
    let repo = scripts(NEEDS_ONE).with("specdeck.toml", &settings("suite = 'always'")).git().with("value", "2");
    repo.red(&[], "no longer the old one");
    repo.refused(&["guard"], "no longer the old one");
    let repo = scripts(NEEDS_ONE)
        .with("specdeck.toml", &settings("suite = 'always'"))
        .spec(task().front("tags: [done]"))
        .git();
    repo.with("value", "2").refused(&["guard"], "the change as a whole");
}

#[test]
fn a_change_cannot_turn_the_suite_off_until_a_person_seals_that() {
    let repo = scripts(NEEDS_ONE).git().with("value", "2").with("specdeck.toml", &settings("suite = 'off'"));
    repo.refused(&APPROVE, "no longer the old one");
    repo.sealed().ok(&APPROVE);
}

#[test]
fn a_suite_that_cannot_run_says_why_and_can_be_waived_for_this_code() {
    let other = format!("{SETTINGS}[runners.other]\nkind = 'junit'\ncommand = ['no-such-tool', '{{report}}']\n");
    let repo =
        Sandbox::new().with("specdeck.toml", &other).spec(task().front("runner: script")).git().with("src/new.rs", "");
    let refusal = repo.refused(&APPROVE, "no-such-tool").stderr;
    assert!(refusal.contains("waive") && refusal.contains("suite = \"off\""), "{refusal}");
    repo.ok(&["waive", SPEC, "--check", "suite", "--note", "Not on this machine", "--yes"]);
    repo.ok(&APPROVE);
    repo.with("src/new.rs", "// more\n").refused(&APPROVE, "no-such-tool");
}

#[test]
fn the_scenarios_of_an_ancestor_gate_the_approval() {
    let scenarios = scenario("Old stays", "old") + &scenario("Reads well", "manual");
    let project = format!("spec: project\nname: Rules\n---\n## Completion Criteria\n\n{scenarios}");
    let repo = scripts(NEEDS_ONE).with("specs/project.spec", &project).spec(task().front("inherits: project"));
    let repo = repo.with("specdeck.toml", &settings("suite = 'off'")).git().with("value", "2");
    assert_holds(&repo.green(&[])["unchecked"].to_string(), "The scenarios of specs/project.spec");
    repo.refused(&APPROVE, "[project.spec] Old stays");
    repo.write("value", "1");
    repo.refused(&APPROVE, "Reads well");
    repo.ok(&["rule", SPEC, "--scenario", "Reads well", "--pass", "--note", "Read", "--yes"]);
    repo.ok(&APPROVE);
}

#[test]
fn a_test_that_needs_a_bound_one_to_have_run_is_a_plain_pass() {
    let tests = "static SET_UP: std::sync::Once = std::sync::Once::new();\n\
        #[test]\nfn a_bound() { SET_UP.call_once(|| assert_eq!(demo::answer(), 42)); }\n\
        #[test]\nfn b_follows() { assert!(SET_UP.is_completed()); }\n";
    let repo = Sandbox::new().cargo().with("specdeck.toml", "jobs = 1\n").spec(task().only("Bound", "a_bound")).git();
    let approval = repo.with("tests/pair.rs", tests).ok(&APPROVE);
    assert!(approval.contains("3 tests passed") && !approval.contains("flaky"), "{approval}");
}
