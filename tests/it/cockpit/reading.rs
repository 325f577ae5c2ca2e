//! Reading a change: viewed marks in the ledger, and the second look after a rebase.

use super::{Cockpit, ENTER};
use crate::sandbox::{SPEC, Sandbox};

fn lines(edits: &[(usize, &str)]) -> String {
    let line =
        |at| edits.iter().find(|(own, _)| *own == at).map_or(format!("// {at}"), |(_, text)| format!("// {text}"));
    (1..=40).map(|at| line(at) + "\n").collect()
}

/// A branch that edits the end of a file.
fn on_a_branch() -> Sandbox {
    let repo = Sandbox::new().with("src/shared.rs", &lines(&[])).git();
    repo.sh("git switch -qc work");
    repo.write("src/shared.rs", &lines(&[(30, "our edit")]));
    repo.write("src/own.rs", "// our file\n");
    repo.sh("git add -A && git commit -qm Work");
    repo.green(&[]);
    repo
}

/// Trunk edits the start of the same file, and adds another.
fn rebase(repo: &Sandbox) {
    repo.sh("git switch -q main");
    repo.write("src/shared.rs", &lines(&[(2, "their edit\n// and more")]));
    repo.write("billing/rate.txt", "7\n");
    repo.sh("git add -A && git commit -qm Trunk && git rebase -q main work");
}

#[test]
fn viewed_marks_survive_quitting_and_a_rebase_but_no_edit() {
    let repo = on_a_branch();
    let mut first = Cockpit::open(&repo);
    first.press("dmm").shows("2/2 viewed").press("q");
    first.ends();
    rebase(&repo);
    repo.green(&[]);
    Cockpit::open(&repo).press("d").shows("2/2 viewed");
    repo.write("src/own.rs", "// our file, edited\n");
    repo.green(&[]);
    Cockpit::open(&repo).press("d").shows("1/2 viewed").shows("our file, edited");
}

#[test]
fn a_second_look_leaves_out_what_trunk_brought_even_in_the_same_file() {
    let repo = on_a_branch();
    repo.ok(&["reject", SPEC, "--note", "Say more"]);
    rebase(&repo);
    repo.write("src/shared.rs", &repo.read("src/shared.rs").replace("// 20\n", "// our fix\n"));
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    cockpit.press("a").shows("Changed since you sent it back").shows("Trunk brought changes to 2 files");
    cockpit.press(ENTER).shows("Reading list").shows("our fix").shows("You wrote: Say more").shows("0/1 new viewed");
    let screen = cockpit.screen().contents();
    assert!(["their edit", "our edit", "rate.txt", "own.rs"].iter().all(|text| !screen.contains(text)), "{screen}");
    cockpit.press("d").shows("our edit").shows("0/2 viewed");
}

#[test]
fn a_second_look_shows_work_that_undoes_what_trunk_brought() {
    let repo = on_a_branch();
    repo.ok(&["approve", SPEC, "--yes"]);
    rebase(&repo);
    repo.write("src/shared.rs", &lines(&[(30, "our edit")]));
    repo.green(&[]);
    Cockpit::open(&repo).press("d").shows("Changed since the approval").shows("- // their edit");
}

#[test]
fn a_rename_counts_once() {
    let repo = Sandbox::new().with("src/old.rs", &lines(&[])).git();
    repo.sh("git mv src/old.rs src/new.rs");
    repo.write("src/new.rs", &lines(&[(5, "five")]));
    Cockpit::open(&repo).press("d").shows("renamed from src/old.rs").shows("0/1 viewed · 2 lines left");
}
