//! `prove` as a command and as a gate. What is mutated in each language is tested elsewhere.

use serde_json::json;

use crate::sandbox::*;

const CODE: &str = "pub fn quote(total: u32, express: bool) -> (u32, u32) {
    if express {
        return (total * 3, 1);
    }
    let price = total * 2 + 5;
    let days = total / 7 + 3;
    (price, days)
}
";
const WEAK_TEST: &str = "#[test]\nfn quotes() {\n    assert_eq!(demo::quote(20, false).0, 45);\n}\n";
const TIGHT_TEST: &str = "#[test]\nfn quotes() {\n    assert_eq!(demo::quote(70, false), (145, 13));\n    \
                          assert_eq!(demo::quote(20, true), (60, 1));\n}\n";

/// Line 3 is unrun, and line 6 is loose.
pub fn weakly_tested(settings: &str) -> Sandbox {
    let base = Sandbox::new().cargo().with("specdeck.toml", settings).with(LIB, "");
    base.spec(task().only("It quotes", "quotes")).git().with(LIB, CODE).with("tests/quote.rs", WEAK_TEST)
}

/// The stand-in runner cannot mutate, so every changed line is untried.
fn untried(settings: &str) -> Sandbox {
    let repo = Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}{settings}")).git();
    repo.with("src/more.rs", "pub fn more() -> u32 {\n    1 + 2\n}\n")
}

#[test]
fn a_proof_is_reused_and_shown_until_the_code_changes_and_is_no_attempt() {
    let repo = weakly_tested("");
    let proof = repo.json(&["prove", SPEC]);
    let state_of = |line: u32| &items(&proof["lines"]).find(|own| own["line"] == line).unwrap()["state"];
    assert_eq!([3, 5, 6].map(state_of), ["unrun", "held", "loose"]);
    assert_eq!(proof["scenarios"], json!([{"name": "It quotes", "at_base": "fails"}]));
    assert_eq!((repo.standing().as_str(), repo.is_stale()), ("passing", false));

    repo.ok(&["gc"]);
    assert_eq!(repo.json(&["prove", SPEC]), proof);
    assert!(!repo.ok(&["gc"]).contains("scratch copies"), "a reused proof needs no scratch copy");
    assert_holds(&repo.ok(&["explain", SPEC]), "loose    src/lib.rs:6: all tests still pass");
    assert_holds(&repo.ok(&["stamp", SPEC, "--dry-run"]), " 1 unrun\n");

    repo.write("tests/quote.rs", TIGHT_TEST);
    assert_eq!(repo.green(&[])["loop"]["attempt"], 1);
    assert_holds(&repo.ok(&["explain", SPEC]), "not proved");
    repo.ok(&["gc", "--keep", "1"]);
    repo.write("tests/quote.rs", WEAK_TEST);
    assert_holds(&repo.ok(&["explain", SPEC]), "not proved");
}

#[test]
fn a_proof_needs_a_passing_run() {
    let repo = untried("").with(LIB, &library(41));
    repo.refused(&["prove", SPEC], "It answers");
    Sandbox::new().refused(&["prove", SPEC], "needs git or jj");
}

#[test]
fn a_scenario_that_awaits_a_ruling_does_not_stand_in_the_way() {
    let repo = untried("").spec(task().manual());
    assert_eq!(repo.json(&["prove", SPEC])["summary"], json!({"held": 0, "loose": 0, "unrun": 0, "untried": 1}));
}

#[test]
fn the_stamp_says_what_the_reviewer_saw_of_the_proof() {
    let (plain, proved) = (untried(""), untried(""));
    proved.ok(&["prove", SPEC]);
    for (repo, totals) in [(plain, "not proved"), (proved, "0 of 1 changed line held, 1 untried")] {
        repo.approve_and_stamp(SPEC);
        assert_holds(&repo.message(), &format!("\nSpec-Proof: {totals}\n"));
        repo.ok(&["verify-stamps"]);
    }
}

#[test]
fn a_required_proof_lists_the_weak_lines_until_the_tests_hold_them() {
    let repo = weakly_tested("[proof]\nrequire = 0.9\n");
    assert_holds(&repo.ok(&["contract", SPEC]), "the tests must hold 90% of the changed lines");
    let summary = repo.red(&[], "[proof]")["failure_summary"].to_string();
    assert_holds(&summary, "src/lib.rs:3: unrun: no test runs it");
    assert_holds(&summary, "src/lib.rs:6: loose: all tests still pass");
    assert_eq!(repo.json(&["prove", SPEC])["summary"]["unrun"], 1);
    repo.refused(&["approve", SPEC, "--yes"], "Proof: ");
    repo.write("tests/quote.rs", TIGHT_TEST);
    repo.green(&[]);
}

#[test]
fn a_required_proof_that_judged_nothing_needs_a_waiver_and_cannot_be_switched_off() {
    let repo = untried("[proof]\nrequire = 0.5\n");
    repo.red(&[], "no line could be judged");
    repo.refused(&["guard"], "[proof]");
    repo.write("specdeck.toml", SETTINGS);
    repo.red(&[], "no line could be judged");
    repo.ok(&["waive", SPEC, "--check", "proof", "--note", "Read by hand", "--yes"]);
    repo.green(&[]);
}

#[test]
fn a_condition_that_is_taken_from_around_code_is_unchecked_and_that_code_untried_by_choice() {
    let guarded = "pub fn pay(total: u32) {\n    if total > 0 {\n        send(total);\n    }\n}\n";
    let repo = Sandbox::new().with("src/pay.rs", guarded).git();
    repo.write("src/pay.rs", "pub fn pay(total: u32) {\n    send(total);\n}\n");
    let proof = repo.ok(&["prove", SPEC, "--format", "text"]);
    assert_holds(&proof, "unchecked: The removal of code from src/pay.rs");
    assert_holds(&proof, "untried  src/pay.rs:2: only its indentation has changed");
}

#[test]
fn removed_code_is_listed_as_unchecked_but_not_a_removed_comment_or_test() {
    let (guard, remark, test) = (
        "    check(total);\n",
        "    // Doubles it.\n",
        "#[test]\nfn old() {\n    pay(1);\n}\n#[cfg(test)]\nmod support;\n",
    );
    let code = format!("pub fn pay(total: u32) -> u32 {{\n{guard}{remark}    total * 2\n}}\n{test}");
    let repo = Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}[proof]\nrequire = 0.5\n"));
    let repo = repo
        .with("src/pay.rs", &code)
        .with("src/old.rs", &code)
        .with("src/pay/support.rs", "pub fn one() -> u32 {\n    1\n}\n")
        .git();
    repo.remove("src/pay/support.rs");
    repo.write("src/pay.rs", &code.replace(remark, "").replace(test, ""));
    assert!(!repo.green(&[])["unchecked"].to_string().contains("removal"));

    repo.write("src/pay.rs", &code.replace(guard, ""));
    repo.remove("src/old.rs");
    let listed = "The removal of code from src/old.rs, src/pay.rs";
    assert_holds(&repo.green(&[])["unchecked"].to_string(), listed);
    assert_holds(&repo.ok(&["prove", SPEC, "--format", "text"]), listed);
}

#[test]
fn excluded_code_is_not_mutated() {
    let summary = &weakly_tested("[proof]\nexclude = ['src/']\n").json(&["prove", SPEC]);
    assert_eq!(summary["mutants"], 0);
    assert!(items(&summary["lines"]).all(|line| line["state"] == "untried"), "{summary}");
}

#[test]
fn a_new_test_that_passes_at_base_is_a_finding_until_it_is_dismissed() {
    let repo = Sandbox::new().cargo().spec(task().and("Vacuous", "vacuous")).with(LIB, &library(41)).git();
    let repo = repo.with(LIB, &library(42));
    repo.write("tests/more.rs", "#[test]\nfn vacuous() {\n    assert!(demo::answer() > 5);\n}\n");
    assert_holds(
        &repo.json(&["prove", SPEC])["findings"].to_string(),
        r#"\"Vacuous\" also passes without this change"#,
    );
    assert_holds(&repo.ok(&["status"]), "1 finding");
    assert_eq!(repo.findings(), ["proves-nothing"]);
    repo.ok(&["dismiss", SPEC, "--finding", "proves-nothing", "--yes"]);
    assert_eq!(repo.json(&["prove", SPEC])["findings"], json!([]));
}
