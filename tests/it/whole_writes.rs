//! A write to a user's file is whole or not at all. A limit on the size of files stands in for a full disk.

use crate::sandbox::*;

const FEATURE: &str = "Feature: Postage\n  Scenario: Small\n    Given a\n    When b\n    Then c\n";
const IMPORTED: &str = "specs/postage.spec.md";

/// No file may grow beyond `blocks` of 512 bytes.
fn fails_on_a_full_disk(repo: &Sandbox, blocks: usize, command: &str) {
    let done = repo.try_sh(&format!("ulimit -f {blocks} && specdeck {command}"));
    assert_eq!(done.code, Some(1), "{done:#?}");
    assert_holds(&done.stderr, "cannot write");
}

#[test]
fn an_import_that_fails_leaves_the_contract_as_it_was() {
    for link in ["true", "ln specs/postage.spec.md ../second-name"] {
        let repo = Sandbox::new().with("postage.feature", FEATURE).git();
        repo.ok(&["import", "postage.feature"]);
        let before = format!("{}\n## Decisions\n\n{}", repo.read(IMPORTED), "- Whole cents only\n".repeat(5000));
        repo.write(IMPORTED, &before);
        repo.sh(&format!("{link} && touch -t 200101010000 {IMPORTED}"));
        repo.commit("Import");
        repo.write("postage.feature", &format!("{FEATURE}  Scenario: Large\n    Given d\n    Then f\n"));
        fails_on_a_full_disk(&repo, 64, "import postage.feature");
        assert_eq!(repo.sh("git status --short"), "M postage.feature");
        assert!(repo.read(IMPORTED) == before);
        repo.ok(&["import", "postage.feature"]);
        assert_holds(&repo.read(IMPORTED), "Scenario: Large");
    }
}

#[test]
fn setup_again_repairs_what_a_full_disk_left() {
    let files = ["specdeck.toml", "specs/project.spec.md", "AGENTS.md", ".claude/skills/specdeck/SKILL.md"];
    let repo = Sandbox::empty().with("README.md", "A shop\n").git();
    fails_on_a_full_disk(&repo, 1, "setup --yes");
    repo.ok(&["setup", "--yes"]);
    let whole = files.map(|file| repo.read(file));
    for emptied in [&files[..], &files[3..]] {
        for file in emptied {
            repo.write(file, "");
        }
        repo.ok(&["setup", "--yes"]);
        assert_eq!(files.map(|file| repo.read(file)), whole);
    }
}

#[test]
fn a_hook_keeps_its_mode() {
    let repo = Sandbox::new().git();
    repo.script(".git/hooks/pre-commit", "true");
    repo.sh("chmod 700 .git/hooks/pre-commit");
    repo.ok(&["install-hooks"]);
    assert_holds(&repo.sh("ls -l .git/hooks/pre-commit"), "-rwx------");
}

#[test]
fn four_imports_at_once_write_one_contract() {
    let repo = Sandbox::new().with("postage.feature", FEATURE).git();
    for mut import in [(); 4].map(|()| repo.spawn(&["import", "postage.feature"])) {
        assert!(import.wait().unwrap().success());
    }
    assert_eq!(repo.sh("git status --short"), format!("?? {IMPORTED}"));
}
