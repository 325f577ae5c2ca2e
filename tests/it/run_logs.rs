//! The run logs of agent-spec: written for its tools, and read as summaries.

use serde_json::{Value, json};

use crate::sandbox::*;

fn log(passed: u32) -> String {
    let summary = format!("{passed}/1 passed, {} failed, 0 skipped, 0 uncertain", 1 - passed);
    let timestamp = chrono::Utc::now().timestamp();
    json!({"spec_name": "Answer task", "passing": passed == 1, "summary": summary, "timestamp": timestamp}).to_string()
}

#[test]
fn a_written_log_has_the_expected_keys_and_is_not_read_back() {
    let repo = Sandbox::new().git();
    repo.green(&["--run-log-dir", "."]);
    let log: Value = serde_json::from_str(&repo.sh("cat .agent-spec/runs/*-Answer_task.json")).unwrap();
    assert_eq!((&log["passing"], &log["vcs"]["vcs_type"]), (&true.into(), &"git".into()));
    assert_holds(&repo.read(".agent-spec/checkpoint.json"), "It answers");
    assert_eq!((repo.runs().len(), repo.is_stale()), (1, false));
}

#[test]
fn a_log_is_imported_once_from_each_usual_place() {
    for folder in [".agent-spec/runs", "specs/.agent-spec/runs", ".agent-spec/runs/.agent-spec/runs"] {
        let repo = Sandbox::new().git().with(&format!("{folder}/1-Answer_task.json"), &log(0));
        repo.write(&format!("{folder}/2-half.json"), "{\"spec_na");
        assert_eq!(repo.standing(), "failing", "{folder}");
        assert_eq!(repo.runs().iter().map(|run| &run["imported"]).collect::<Vec<_>>(), [true]);
    }
}

#[test]
fn a_passing_log_does_not_outvote_a_full_run_of_the_same_code() {
    let repo = Sandbox::new().with(LIB, &library(41)).git();
    repo.red(&[], "got-41");
    repo.write(".agent-spec/runs/1-Answer_task.json", &log(1));
    assert_eq!((repo.standing().as_str(), repo.runs().len()), ("failing", 2));
}

#[test]
fn a_log_from_before_a_deletion_is_stale() {
    let repo = Sandbox::new().with("src/more.rs", "").git().with(".agent-spec/runs/1-Answer_task.json", &log(1));
    repo.sh("rm src/more.rs && touch -t 203701010000 src");
    assert!(repo.is_stale());
}

#[test]
fn a_passing_log_approves_nothing() {
    let repo = Sandbox::new().with(LIB, &library(41)).git().with(".agent-spec/runs/1-Answer_task.json", &log(1));
    assert_eq!(repo.standing(), "passing");
    repo.refused(&["approve", SPEC, "--yes"], "It answers");
}
