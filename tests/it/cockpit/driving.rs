//! From a contract to a merged stamp, with an agent that the cockpit starts.

use super::{Cockpit, ENTER};
use crate::driving::{CONFIG, MEND, WORKTREE, failing, rounds, with_agent};
use crate::sandbox::*;

const DELETE: &str = "\x1b[3~";

/// The agent's passing work, approved and stamped in its worktree.
fn stamped(repo: Sandbox) -> Sandbox {
    let repo = with_agent(repo.sealed(), MEND);
    repo.ok(&["loop", SPEC, "--worktree"]);
    repo.at(WORKTREE).approve_and_stamp(SPEC);
    repo
}

fn offered_to_merge(repo: &Sandbox) -> Cockpit {
    let cockpit = Cockpit::open(repo);
    cockpit.press("/Answer stamped\r").shows("s merge").press("s").shows("Merge into");
    cockpit
}

fn from_an_unsealed_contract_to_a_merged_stamp(repo: Sandbox) -> Sandbox {
    let answer_note = "grep -q 'Say why' $SANDBOX/prompts && echo '// Because.' >> src/lib.rs; true";
    let repo = with_agent(repo.spec(task()), &format!("{MEND}; {answer_note}"));
    let cockpit = Cockpit::open(&repo);
    cockpit
        .shows("B begin")
        .press("B")
        .shows("the new worktree ../repo-task")
        .shows("seal and begin")
        .press(ENTER)
        .shows("✓ passing");
    cockpit.shows("The agent goes on if you quit").shows("a accept").press("a").shows("Did it all pass?");
    cockpit.press("x").shows("the agent starts again").press("Say why\r").shows("resumed the agent").shows("Lanes 1");
    until("the agent has answered", || repo.at(WORKTREE).read(LIB).contains("Because"));
    cockpit.shows("attempt 3").shows("✓ passing");
    cockpit.press("aa").shows("Approve Answer task").press(ENTER).shows("Press s to stamp");
    cockpit.press("s").shows("Spec-Approved-By").press(ENTER).shows("merge and remove");
    cockpit.shows(if repo.has(".jj") { "to undo it: jj op restore" } else { "to undo it: git -C " }).press(ENTER);
    cockpit.shows("Its worktree is removed").press("3").shows("attempt 3 approved");
    assert!(repo.read(LIB).contains("Because") && !repo.has(WORKTREE));
    assert_eq!(repo.standing(), "stamped");
    repo
}

fn without_a_contract() -> Sandbox {
    let repo = failing();
    repo.remove(SPEC);
    repo
}

#[test]
fn one_task_goes_from_an_unsealed_contract_to_a_merged_stamp() {
    let repo = from_an_unsealed_contract_to_a_merged_stamp(without_a_contract().git());
    assert_eq!(repo.sh("git status --porcelain; git branch --format='%(refname:short)'"), "main");
    assert_holds(&repo.message(), "Spec-Passing: true");
}

#[test]
#[ignore = "needs jj"]
fn a_task_is_driven_in_a_jj_workspace() {
    let repo = without_a_contract().jj(Jj::Colocated);
    repo.sh("jj bookmark create main -r @-");
    let repo = from_an_unsealed_contract_to_a_merged_stamp(repo);
    assert_holds(&repo.sh("jj log --no-graph -r main -T description"), "Spec-Passing: true");
    assert_eq!(repo.sh("jj diff --summary; jj workspace list -T name"), "default");
}

#[test]
fn loops_outlive_the_cockpit_and_are_found_and_stopped() {
    let repo = failing().with("specs/other.spec.md", &Task::named("Other task").text()).git().sealed();
    repo.ok(&["seal", "specs/other.spec.md", "--yes"]);
    let repo = with_agent(repo, "echo $$ > $SANDBOX/${PWD##*/}.pid; exec sleep 600");
    let mut cockpit = Cockpit::open(&repo);
    cockpit.press("/Other\rB").shows("Begin Other task").press(ENTER).shows("Began in ../repo-other");
    cockpit.press(&format!("1/{}Answer\rB", "\x7f".repeat(5))).shows("Begin Answer task").press(ENTER);
    cockpit.shows("Began in ../repo-task").press("q");
    assert_eq!(cockpit.ends(), 0);
    until("both agents work", || ["other", "task"].iter().all(|name| repo.has(&format!("../repo-{name}.pid"))));
    let cockpit = Cockpit::open(&repo);
    cockpit.press("2").shows("Lanes 2").shows("▶ coding");
    for (name, title) in [("other", "Other task"), ("task", "Answer task")] {
        let pid = repo.read(&format!("../repo-{name}.pid"));
        assert!(is_alive(&pid));
        cockpit
            .shows("B stop agent")
            .press("B")
            .shows(&format!("Stop the agent of {title}"))
            .press(ENTER)
            .shows("has stopped")
            .press("j");
        until("the agent is gone", || !is_alive(&pid));
    }
}

#[test]
fn live_shows_the_agents_last_line_however_many_checks_pass() {
    let contract = (0..60).fold(task(), |task, number| task.and(&format!("It answers {number} times"), "answers"));
    let repo = with_agent(failing().spec(contract).git().sealed(), &format!("seq 9; echo The last word; {MEND}"));
    repo.ok(&["loop", SPEC]);
    Cockpit::open(&repo).press("2").shows("✓ passing").shows("The last word");
}

#[test]
fn with_no_agent_set_those_on_the_path_are_offered() {
    let repo = failing().git().sealed();
    for name in ["claude", "codex", "gemini"] {
        repo.script(&format!("../bin/{name}"), "echo \"${0##*/} is not logged in\" >&2; exit 1");
    }
    let path = format!("{}:{}", repo.outside("bin").display(), std::env::var("PATH").unwrap());
    let cockpit = Cockpit::start(&repo, &[BINARY], &[("PATH", &path)]);
    cockpit.shows("Answer task").press("B").shows("Which agent?").shows("Gemini CLI").press("codex\r");
    cockpit.shows("codex exec").press(ENTER).shows("■ stopped").shows("codex is not logged in");
    assert_eq!(repo.read(CONFIG), "[agent]\npreset = \"codex\"\n");
    assert_eq!(rounds(&repo), 0);
}

#[test]
fn a_merge_loses_nothing_uncommitted_on_either_side() {
    let repo = stamped(failing().git()).with(LIB, "// mine\n").with("draft.txt", "mine");
    let made = repo.at(WORKTREE).with(".env", "KEY=1");
    let cockpit = offered_to_merge(&repo);
    cockpit.shows("no commit has .env").press(ENTER).shows("uncommitted edits to src/lib.rs");
    assert_eq!((repo.read(LIB), repo.message()), ("// mine\n".into(), "Start".into()));
    repo.sh("git restore src");
    cockpit.press("s").shows("Merge into main").press(ENTER).shows("Merged task into main. The worktree");
    assert_eq!(
        (repo.read(LIB), repo.read("draft.txt"), made.read(".env")),
        (library(42), "mine".into(), "KEY=1".into())
    );
}

#[test]
fn a_merge_with_a_branch_that_has_moved_is_tested_first() {
    let repo = stamped(failing().git());
    let runner = repo.read("check.sh");
    repo.write("check.sh", &runner.replace("= 42", "= 41"));
    repo.commit("Expect 41");
    let cockpit = offered_to_merge(&repo);
    cockpit.shows("has moved on").press(ENTER).shows("the merge does not pass");
    assert_eq!(repo.message(), "Expect 41");
    repo.write("check.sh", &format!("{runner}# Again.\n"));
    repo.commit("Expect 42");
    cockpit.press("s").shows("has moved on").press(ENTER).shows("Its worktree is removed");
    assert_eq!((repo.message(), repo.read(LIB)), ("Merge task".into(), library(42)));
}

#[test]
fn a_commit_after_the_stamp_is_not_merged() {
    let repo = stamped(failing().git());
    let cockpit = offered_to_merge(&repo);
    repo.at(WORKTREE).with("unread.txt", "").commit("More");
    cockpit.press(ENTER).shows("commits after its stamp");
    assert_eq!(repo.message(), "Start");
}

#[test]
fn a_hunk_is_dropped_told_to_the_agent_and_brought_back() {
    let lines: String = (0..40).map(|number| format!("line {number}\r\n")).collect();
    let edited = lines.replace("line 3\r", "line three\r").replace("line 35\r", "line thirty-five\r");
    let repo = Sandbox::new().with(".gitattributes", "*.txt text eol=crlf\n").with("notes.txt", &lines).git();
    repo.write("notes.txt", &edited);
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    cockpit
        .press("an")
        .shows("Delete drop hunk")
        .press(DELETE)
        .shows("+line three")
        .press(ENTER)
        .shows("Dropped the hunk at notes.txt:4");
    assert_eq!(repo.read("notes.txt"), edited.replace("three", "3"));
    assert_holds(&repo.ok(&["contract", SPEC]), "+line three");
    cockpit.press("Z").shows("is back");
    assert_eq!(repo.read("notes.txt"), edited);
    assert!(!repo.ok(&["contract", SPEC]).contains("three"));
}

#[test]
fn a_file_that_has_changed_is_neither_dropped_from_nor_restored() {
    let repo = Sandbox::new().git().with("new.txt", "agent's\n");
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    // An edit during a run would have that run's complaint replace the one that is looked for.
    cockpit.press("a").shows("Press a to approve").press(&format!("n{DELETE}")).shows("Drop the hunk");
    repo.write("new.txt", "agent's\nmine\n");
    cockpit.press(ENTER).shows("has changed since you read it");
    repo.write("new.txt", "agent's\n");
    let runs_before = repo.runs().len();
    cockpit.press(DELETE).shows("Drop the hunk").press(ENTER).shows("Dropped the hunk");
    assert!(!repo.has("new.txt"));
    until("the run after the drop has ended", || repo.runs().len() > runs_before && repo.standing() != "running");
    repo.write("new.txt", "mine\n");
    cockpit.press("Z").shows("not brought back");
    assert_eq!(repo.read("new.txt"), "mine\n");
    repo.remove("new.txt");
    cockpit.press("Z").shows("is back");
    assert_eq!(repo.read("new.txt"), "agent's\n");
}
