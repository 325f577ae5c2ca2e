//! Unusual repositories work, or say plainly why not.

use crate::sandbox::*;

fn only_src() -> Sandbox {
    Sandbox::new().spec(task().allow("src/**"))
}

#[test]
fn the_first_commit_can_be_a_stamp() {
    let repo = Sandbox::new();
    repo.sh("git init -q -b main");
    let repo = repo.sealed();
    repo.ok(&["guard"]);
    repo.approve_and_stamp(SPEC);
    assert_eq!(repo.standing(), "stamped");
}

#[test]
fn without_version_control_runs_are_kept_and_nothing_is_stamped() {
    let repo = Sandbox::new();
    repo.ok(&["approve", SPEC, "--yes"]);
    assert_eq!(repo.standing(), "approved");
    repo.refused(&["stamp", SPEC], "no version control");
    assert!(repo.with(LIB, &library(41)).is_stale());
}

#[test]
fn without_version_control_path_rules_are_uncertain() {
    let repo = only_src();
    assert_eq!(repo.red(&[], "no version control")["verification"]["summary"]["uncertain"], 1);
    repo.green(&["--change", LIB]);
}

#[test]
fn a_shallow_clone_that_lacks_the_fork_asks_for_more() {
    let repo = only_src().git();
    repo.sh("git switch -qc task && touch stray.txt");
    repo.commit("Work");
    repo.sh("git switch -q main && git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../clone");
    let clone = repo.at("../clone");
    clone.green(&[]);
    clone.sh("git switch -q task");
    clone.refused(&["guard"], "--unshallow");
}

#[test]
fn a_merge_in_progress_brings_no_blame_and_takes_no_stamp() {
    let repo = only_src().git();
    repo.sh("git branch task && touch theirs.txt");
    repo.commit("Theirs");
    repo.sh("git switch -q task && touch src/ours.rs");
    repo.commit("Ours");
    repo.sh("git merge -q --no-commit main");
    repo.ok(&["guard"]);
    repo.ok(&["approve", SPEC, "--yes"]);
    repo.refused(&["stamp", SPEC], "merge is in progress");
}

#[test]
fn a_submodule_is_judged_by_its_path() {
    let repo = only_src();
    repo.sh("git init -q -b main ../part && cd ../part && touch a && git add a && git commit -qm A");
    repo.sh("git init -q -b main && git -c protocol.file.allow=always submodule -q add \"$SANDBOX/part\" vendor/part");
    repo.commit("Start");
    repo.green(&[]);
    repo.write("vendor/part/a", "edited");
    assert_holds(&repo.red(&[], "vendor/part")["unchecked"].to_string(), "uncommitted changes");
    repo.sh("git -C vendor/part commit -qam Moved");
    repo.red(&[], "vendor/part");
}

#[test]
fn a_huge_file_and_a_nested_repository_are_judged_by_path_and_named() {
    let repo = only_src().git();
    repo.sh("git init -q src/nested");
    std::fs::File::create(repo.root.join("src/huge.bin")).unwrap().set_len(1 << 30).unwrap();
    let unchecked = repo.green(&[])["unchecked"].to_string();
    assert_holds(&unchecked, "src/huge.bin");
    assert_holds(&unchecked, "src/nested");
    repo.sh("mv src/huge.bin huge.bin");
    repo.red(&[], "huge.bin");
}

#[test]
fn opening_a_repository_runs_none_of_its_code() {
    let repo = Sandbox::new().git().with("src/new.rs", "");
    repo.script(".git/hooks/post-index-change", "touch \"$SANDBOX/ran\"");
    repo.sh("git config core.fsmonitor .git/hooks/post-index-change");
    assert_eq!(repo.standing(), "new");
    assert!(!repo.has("../ran"));
}

#[test]
fn a_remembered_search_for_stamps_follows_the_history() {
    let repo = Sandbox::new().git().with("src/new.rs", "");
    repo.approve_and_stamp(SPEC);
    let is_stamped_after = |script: &str| {
        repo.sh(script);
        let before_a_run = repo.standing();
        repo.ok(&["guard"]);
        assert_eq!(before_a_run == "stamped", repo.standing() == "stamped", "{script}");
        before_a_run == "stamped"
    };
    assert!(is_stamped_after("git commit -q --allow-empty -m Later"));
    assert!(!is_stamped_after("git switch -qc other main~2"));
    assert!(!is_stamped_after("git commit -q --allow-empty -m Elsewhere"));
    assert!(is_stamped_after("git merge -q main -m Merge"));
    assert!(is_stamped_after(
        "git switch -q main && git branch -qD other && git reflog expire --expire=now --all && git gc -q --prune=now"
    ));
    assert!(is_stamped_after("echo '{\"tip\":' > .git/specdeck/stamp-search.json"));
}

#[test]
fn a_large_repository_lists_the_contracts_that_are_there_now() {
    let repo =
        Sandbox::new().with("specs/deleted.spec.md", &task().text()).with("specs/broken.spec.md", &task().text());
    repo.sh("mkdir data && cd data && touch $(seq 2000)");
    let repo = repo.git().with("specs/untracked.spec.md", &task().text());
    repo.sh("rm specs/deleted.spec.md && echo '<!--' >> specs/broken.spec.md");
    let status = repo.json(&["status"]);
    let listed = status["contracts"].as_array().unwrap().iter();
    let listed: Vec<_> = listed.map(|row| (row["path"].as_str().unwrap(), row["standing"].as_str().unwrap())).collect();
    assert_eq!(listed, [("specs/broken.spec.md", "broken"), (SPEC, "new"), ("specs/untracked.spec.md", "new")]);
}
