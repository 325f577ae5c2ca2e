//! After the stamp: blame, escapes and the report.

use serde_json::{Value, json};

use crate::sandbox::{Jj, LIB, SETTINGS, SPEC, Sandbox, Task, assert_holds, items, library, task};

const FIX: &str = "specs/fix.spec.md";
const HALF: &str = "\npub fn half(n: u32) -> u32 {\n    n / 2\n}\n";
const LINE: &str = "src/lib.rs:14";

fn shipped(repo: Sandbox) -> Sandbox {
    repo.write(LIB, &(library(42) + HALF));
    repo.approve_and_stamp(SPEC);
    repo
}

fn escaped(repo: &Sandbox, place: &str) -> String {
    repo.ok(&["escape", "add", place, "--note", "Odd numbers round down", "--yes"]);
    repo.json(&["escape", "list"])["escapes"][0]["id"].as_str().unwrap().into()
}

fn rule<'a>(report: &'a Value, part: &str) -> &'a Value {
    items(&report["rules"]).find(|rule| rule["rule"].as_str().unwrap().contains(part)).unwrap()
}

#[test]
fn a_line_leads_to_its_stamp_through_a_squash_and_a_rename() {
    let repo = Sandbox::new().git();
    repo.sh("git checkout -q -b work");
    repo.write(LIB, &(library(42) + HALF));
    repo.commit("First step");
    repo.write("NOTES.md", "More\n");
    repo.approve_and_stamp(SPEC);
    assert_holds(&repo.ok(&["blame", LINE]), "the change was not proved\n  - the line has no viewed mark");

    repo.sh("git checkout -q main && echo x > other && git add . && git commit -qm Other");
    repo.sh(
        "git merge -q --squash work && git commit -q --no-edit && git mv src/lib.rs src/new.rs && git commit -qm Move",
    );
    repo.sh("git clone -q . ../fresh");
    let fresh = repo.at("../fresh");
    fresh.write("src/new.rs", &format!("// Unsaved.\n{}", fresh.read("src/new.rs")));
    let origins = fresh.json(&["blame", "src/new.rs"])["origins"].clone();
    let shown: Vec<_> =
        items(&origins).map(|it| (&it["lines"][0], it["commit"].is_null(), &it["stamps"][0]["path"])).collect();
    assert_eq!(
        shown,
        [(&json!(1), true, &Value::Null), (&json!(2), false, &Value::Null), (&json!(13), false, &json!(SPEC))]
    );
    assert_holds(&fresh.ok(&["blame", "other:1"]), "under no stamp");
    fresh.refused(&["blame", "other:2"], "lines 1 to 1");
    let report = fresh.json(&["report"]);
    assert_eq!((&report["accepted"][0]["path"], &report["accepted"][0]["attempts"]), (&json!(SPEC), &Value::Null));
    assert_holds(&report["lacks"].to_string(), "specdeck sync");
}

#[test]
fn a_stamp_on_other_code_accepts_nothing() {
    let repo = shipped(Sandbox::new().git());
    repo.write(LIB, &(library(42) + &HALF.replace("/ 2", "/ 3")));
    repo.sh("git commit -qa --amend --no-edit");
    assert_holds(&repo.ok(&["blame", LINE]), "under no stamp");
    let report = repo.json(&["report"]);
    assert_eq!(report["accepted"], json!([]));
    assert_holds(&report["lacks"].to_string(), "1 stamp that cannot be verified");
    repo.refused(&["escape", "add", LINE, "--note", "Wrong", "--yes"], "no stamp");
}

#[test]
#[ignore = "needs jj"]
fn blame_works_in_jj() {
    let repo = shipped(Sandbox::new().jj(Jj::Alone));
    repo.sh("jj new");
    assert_holds(&repo.ok(&["blame", LINE]), SPEC);
    repo.write("new.txt", "x\n");
    repo.sh("jj status");
    assert_holds(&repo.ok(&["blame", "new.txt:1"]), "not committed yet");
}

#[test]
fn only_a_test_that_fails_on_the_stamped_code_answers_an_escape() {
    let repo = shipped(Sandbox::new().cargo().git());
    let id = escaped(&repo, LINE);
    let test = |name: &str, body: &str| {
        repo.write(&format!("tests/{name}.rs"), &format!("#[test]\nfn {name}() {{ {body} }}\n"));
    };
    test("even", "assert_eq!(demo::half(4), 2);");
    test("odd", "assert_eq!(demo::half(3), 2);");
    repo.write(FIX, &Task::named("Fix").only("Even", "even").and("Odd", "odd").and("New", "new").text());
    let answer = |scenario| ["escape", "answer", &id, "--spec", FIX, "--scenario", scenario, "--yes"];
    repo.refused(&answer("Odd"), "does not pass now");
    repo.write(LIB, &(library(42) + &HALF.replace("n / 2", "n.div_ceil(2)") + "pub const NEW: u8 = 1;\n"));
    test("new", "assert_eq!(demo::NEW, 1);");
    repo.refused(&answer("Even"), "also passes on the stamped code");
    repo.refused(&answer("New"), "does not build");
    repo.ok(&[&answer("Odd")[..], &["--gap", "not-asked"]].concat());
    let escape = &repo.json(&["report"])["escapes"][0];
    assert_eq!((&escape["open"], &escape["gap"]), (&json!(false), &json!("not-asked")));
    repo.refused(&answer("Odd"), "closed already");
}

#[test]
fn a_new_check_answers_an_escape_only_by_failing_on_the_stamped_code() {
    let repo = shipped(Sandbox::new().git());
    let id = escaped(&repo, SPEC);
    repo.write("idle.sh", "true\n");
    repo.write("strict.sh", "! grep -q 'n / 2' src/lib.rs\n");
    let checks = "[checks.idle]\ncommand = ['sh', 'idle.sh']\n[checks.strict]\ncommand = ['sh', 'strict.sh']\n";
    repo.write("specdeck.toml", &format!("{SETTINGS}{checks}"));
    let answer = |check| ["escape", "answer", &id, "--check", check, "--yes"];
    repo.refused(&answer("strict"), "does not pass now");
    repo.write(LIB, &(library(42) + &HALF.replace("n / 2", "n.div_ceil(2)")));
    repo.refused(&answer("idle"), "also passes on the stamped code");
    repo.ok(&answer("strict"));
}

#[test]
fn an_open_escape_meets_the_next_change_to_its_file() {
    let repo = Sandbox::new().git();
    repo.write("src/half.rs", HALF);
    repo.approve_and_stamp(SPEC);
    repo.refused(&["escape", "add", "src/half.rs:3", "--note", "Wrong"], "a person's decision");
    let id = escaped(&repo, "src/half.rs:3:5");
    repo.sh("git mv src/half.rs src/halve.rs && git commit -qm Rename");
    let fix = format!("specs/fix-{id}.spec.md");
    repo.ok(&["escape", "contract", &id]);
    assert_holds(&repo.ok(&["contract", &fix]), "## Open Escapes");
    repo.remove(&fix);
    repo.write(FIX, &Task::named("Next").text());
    let findings = || repo.json(&["lifecycle", FIX])["findings"].to_string();
    assert_eq!(findings(), "[]");
    repo.write("src/halve.rs", &format!("{HALF}pub fn more() {{}}\n"));
    assert_holds(&findings(), "src/halve.rs has an open escape: Odd numbers round down");
    repo.ok(&["escape", "answer", &id[..4], "--accept", "--note", "Nobody relies on it", "--yes"]);
    assert_eq!(findings(), "[]");
}

#[test]
fn the_report_keeps_its_counts_through_gc() {
    let rules = task().allow("src/**").forbid("Do not use `dbg!`").forbid("Do not use `todo!` in `web/`");
    let repo = Sandbox::new().spec(rules).git();
    repo.write(LIB, &(library(42) + "fn noisy() { dbg!(1); }\n"));
    repo.red(&[], "dbg!");
    repo.ok(&["reject", SPEC, "--note", "Too noisy"]);
    repo.write(LIB, &(library(42) + HALF));
    repo.write("NOTES.md", "Outside\n");
    repo.ok(&["waive", SPEC, "--check", "boundaries", "--note", "Only notes", "--yes"]);
    repo.approve_and_stamp(SPEC);
    let before = repo.json(&["report"]);
    repo.ok(&["gc", "--keep", "1"]);
    let report = repo.json(&["report"]);
    assert_eq!(report, before);
    assert_eq!(report["totals"], json!({"accepted": 1, "send_backs": 1, "waivers": 1, "escapes": 0}));
    assert_eq!(report["accepted"][0]["attempts"], 2);
    assert_eq!((&rule(&report, "dbg!")["failures"], &rule(&report, "Boundaries")["waivers"]), (&json!(1), &json!(1)));
    assert_holds(rule(&report, "todo!")["warning"].as_str().unwrap(), "searches no file");
    assert_holds(&repo.ok(&["blame", "NOTES.md:1"]), "waived: Boundaries: NOTES.md");
    assert_holds(&repo.ok(&["report", "--format", "markdown"]), "| Date | Contract |");
    assert_eq!(repo.json(&["report", "--since", "2999-01-01"])["totals"]["accepted"], 0);

    repo.sh("git clone -q . ../fresh");
    assert_eq!(rule(&repo.at("../fresh").json(&["report"]), "Boundaries")["waivers"], 1);
}
