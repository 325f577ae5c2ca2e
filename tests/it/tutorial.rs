//! Plays `docs/tutorial.md`: each `sh` block is run, and each block beneath a file's name is written to that file.

use crate::sandbox::*;

#[test]
fn the_tutorial_leads_from_a_repository_to_a_stamp() {
    let repo = Sandbox::empty()
        .with(".gitignore", "target/\n")
        .with("Cargo.toml", "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
        .with(LIB, "//! A shop.\n");
    repo.sh("cargo generate-lockfile --offline");
    let repo = repo.git();
    let pieces: Vec<_> = include_str!("../../docs/tutorial.md").split("```").collect();
    for [prose, block] in pieces.as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap();
        if language != "sh" {
            repo.write(prose.trim_end().lines().last().unwrap().trim_matches(['`', ':']), body);
            continue;
        }
        for command in body.lines() {
            let done = repo.try_sh(command);
            assert_eq!(done.code, Some(command.ends_with("# fails").into()), "{command}: {done:#?}");
        }
    }
    assert!(repo.read("specdeck.toml").contains("\n[checks.clippy]"));
    assert_holds(&repo.message(), "Spec-Path: specs/postage.spec.md");
    assert_eq!(repo.status_of("specs/postage.spec.md")["standing"], "stamped");
}
