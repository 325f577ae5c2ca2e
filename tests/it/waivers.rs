//! What a person may accept: the failures that a check shows now, a finding, or code that they sent back.

use crate::sandbox::*;

fn waive(check: &str) -> [&str; 7] {
    ["waive", SPEC, "--check", check, "--note", "Agreed with the team", "--yes"]
}

fn with_rule(rule: &str) -> String {
    task().text().replace("## Completion", &format!("## Constraints\n\n### Must NOT\n- {rule}\n\n## Completion"))
}

#[test]
fn a_waiver_covers_the_paths_that_were_seen_and_shows_as_a_judgment() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("NOTES.md", "one");
    repo.refused(&waive("boundaries")[..6], "--yes");
    repo.ok(&waive("Boundaries"));
    assert_eq!(repo.standing(), "passing");
    repo.write("NOTES.md", "two");
    let boundaries = repo.green(&[])["verification"]["results"][0].clone();
    assert_eq!(boundaries["provenance"], "inferential");
    assert_holds(&boundaries.to_string(), "Agreed with the team");
    for command in ["explain", "lifecycle"] {
        let text = repo.ok(&[command, SPEC, "--format", "text"]);
        assert_holds(&text, "[WAIVED]");
        assert_holds(&text, "0 uncertain (1 passed by a person's judgment)");
    }
    assert_holds(&repo.ok(&["history"]), "waived for NOTES.md");
    repo.write("stray.txt", "");
    assert!(
        !repo.red(&[], "stray.txt: not covered")["failure_summary"].as_str().unwrap().contains("NOTES.md: not covered")
    );
    repo.remove("stray.txt");
    repo.spec(task().allow("src/**").forbid("docs/**")).red(&[], "NOTES.md");
}

#[test]
fn guard_honours_a_stamped_waiver_in_any_clone_and_for_no_later_task() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git();
    repo.sh("git switch -qc work && echo one > NOTES.md");
    repo.ok(&waive("boundaries"));
    repo.approve_and_stamp(SPEC);
    assert_holds(&repo.message(), "Spec-Waived: Boundaries: NOTES.md -- Agreed with the team [");
    repo.sh("git clone -q . ../clone");
    let clone = repo.at("../clone");
    assert_holds(&clone.run(&["guard", "--base", "origin/main"]).stderr, "waived NOTES.md");
    let clone = clone.with("specs/next.spec", &Task::named("Next").allow("src/**").text());
    clone.ok(&["guard", "--base", "origin/main"]);
    clone.with("NOTES.md", "two").refused(&["guard", "--base", "origin/main"], "NOTES.md");
}

#[test]
fn a_waived_hit_may_shift_but_not_multiply() {
    let repo =
        Sandbox::new().with(SPEC, &with_rule("Do not use `eval(` in the product")).git().with("a.py", "eval(x)\n");
    repo.ok(&waive("EVAL"));
    repo.write("a.py", "import x\n\neval(x)\n");
    repo.green(&[]);
    repo.approve_and_stamp(SPEC);
    repo.sh("git clone -q . ../clone");
    let clone = repo.at("../clone");
    clone.ok(&["guard"]);
    clone.with("a.py", "eval(x)\neval(x)\n").refused(&["guard"], "a.py:2");
}

#[test]
fn a_waived_check_fails_again_for_a_new_message_or_without_messages_for_new_code() {
    let with = |script: &str| {
        let settings = format!("{SETTINGS}[checks.tidy]\ncommand = ['sh', '-c', '{script}']");
        let repo = Sandbox::new().with("specdeck.toml", &settings).git().with("src/a.rs", "// UNTIDY\n");
        repo.ok(&waive("tidy"));
        repo.green(&[]);
        repo.with("src/a.rs", "\n// UNTIDY\n")
    };
    let repo = with("! grep -rn UNTIDY src");
    repo.green(&[]);
    repo.with("src/b.rs", "// UNTIDY\n").red(&[], "src/b.rs:1");
    with("false").red(&[], "tidy");
}

#[test]
fn a_scenario_the_seal_and_what_passes_cannot_be_waived() {
    let repo = Sandbox::new().git().sealed().spec(task().allow("src/**")).with(LIB, &library(41));
    repo.refused(&waive("It answers"), "own scenario cannot be waived");
    repo.refused(&waive("seal"), "cannot be waived");
    repo.refused(&waive("boundaries"), "it passes");
    repo.refused(&waive("nothing"), "these do not pass: Seal, It answers");
}

#[test]
fn a_dismissed_finding_returns_when_its_cause_changes() {
    let repo = Sandbox::new().git().with("web/package.json", r#"{"dependencies": {"left-pad": "1"}}"#);
    repo.refused(&["dismiss", SPEC, "--finding", "overlap", "--yes"], "adds left-pad");
    repo.ok(&["dismiss", SPEC, "--finding", "left-pad", "--yes"]);
    let report = repo.with("src/more.rs", "");
    assert_eq!((report.findings().len(), &report.green(&[])["dismissed"][0]["kind"]), (0, &"dependency-added".into()));
    assert_eq!(
        report.with("web/package.json", r#"{"dependencies": {"left-pad": "2"}}"#).findings(),
        ["dependency-added"]
    );
}

#[test]
fn many_findings_about_whole_files_are_folded_into_one() {
    let repo = Sandbox::new().git();
    for folder in ["a", "b", "c"] {
        repo.write(&format!("{folder}/package.json"), r#"{"dependencies": {"left-pad": "1"}}"#);
    }
    let findings = repo.green(&[])["findings"].clone();
    assert_eq!(items(&findings).count(), 1);
    assert_holds(&findings.to_string(), "3 manifests add dependencies: a/package.json, b/package.json");
}

#[test]
fn sending_back_holds_until_the_code_changes_or_the_reviewer_approves() {
    let repo = Sandbox::new().git().with("src/a.rs", "// one\n");
    repo.green(&[]);
    repo.ok(&["reject", SPEC, "--note", "Name the constant"]);
    assert_eq!(repo.standing(), "failing");
    assert!(
        repo.red(&[], "[sent back]")["failure_summary"]
            .as_str()
            .unwrap()
            .starts_with("## Reviewer's Notes\n\n- Name the")
    );
    let stop = repo.run_with_input(&["hook", "stop"], "{}");
    assert!(stop.code == Some(2) && stop.stderr.contains("Name the constant"), "{stop:?}");
    repo.write("src/a.rs", "// two\n");
    assert_eq!(repo.green(&[])["notes"][0], "Name the constant");
    repo.write("src/a.rs", "// one\n");
    assert_eq!(repo.standing(), "failing");
    repo.approve_and_stamp(SPEC);
    assert_holds(&repo.message(), "Spec-Summary: 2/2 passed, 0 failed");
    repo.green(&[]);
}
