//! The diagnostic log, and the causes of a system error.

use crate::sandbox::*;

#[test]
fn the_log_names_each_process_and_holds_no_secret() {
    let check = "[checks.ask]\ncommand = ['true', '--token', 'of-the-settings', 'of-the-job-1']\n";
    let repo = Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}{check}")).git().with("new.txt", "");
    repo.sh(&format!("API_KEY=of-the-job-1 SPECDECK_LOG=../log specdeck lifecycle {SPEC}"));
    let log = repo.read("../log");
    for event in ["specdeck lifecycle", "starts git ls-files", "starts sh check.sh", "starts true --token *** ***"] {
        assert_holds(&log, event);
    }
    assert_holds(&repo.try_sh("SPECDECK_LOG=debug specdeck status").stderr, "starts git");
    assert_eq!((repo.run(&["status"]).stderr.as_str(), repo.has("debug")), ("", false));
}

#[test]
fn a_system_error_lists_its_causes_and_a_refusal_is_one_line() {
    let repo = Sandbox::new().git();
    let said = repo.refused(&["-C", "nowhere", "status"], "0: cannot enter nowhere\n   1: No such file").stderr;
    assert!(!said.contains('\x1b') && said.ends_with("directory (os error 2)\n"), "{said}");
    assert_eq!(repo.refused(&["stamp", SPEC], "approve").stderr.lines().count(), 1);
}
