//! `gc` drops old runs and their snapshots, and none that a decision rests on.

use crate::sandbox::*;

#[test]
fn the_newest_and_the_approved_runs_stay() {
    let repo = Sandbox::new().git();
    for text in ["approved", "second", "third", "newest"] {
        repo.write("notes.txt", text);
        repo.ok(&if text == "approved" { ["approve", SPEC, "--yes"] } else { ["lifecycle", SPEC, "--code=."] });
    }
    assert_holds(&repo.ok(&["gc", "--keep", "0", "--days", "1"]), "dropped 0 runs");
    assert_holds(&repo.ok(&["gc", "--keep", "0"]), "dropped 2 runs and released 2 snapshots");
    repo.sh("git gc -q --prune=now");
    assert_holds(&repo.ok(&["diff", SPEC]), "-approved");
    repo.write("notes.txt", "approved");
    repo.ok(&["stamp", SPEC]);
}
