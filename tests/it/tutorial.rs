//! Plays `docs/tutorial.md`. Each `sh` block is run, and must print what its comments say. Each other block is written
//! to the file that is named above it.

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
            let label = prose.trim_end().lines().last().unwrap();
            let path = label.split('`').nth(1).unwrap();
            let kept = if label.ends_with("at its top:") { format!("\n{}", repo.read(path)) } else { String::new() };
            repo.write(path, &format!("{body}{kept}"));
            continue;
        }
        for command in body.lines() {
            let comment = command.split_once(" # ").map_or("", |(_, comment)| comment);
            let failure = comment.strip_prefix("fails: ");
            let done = repo.try_sh(command);
            assert_eq!(done.code, Some(failure.is_some().into()), "{command}: {done:#?}");
            assert_holds(&done.stdout, failure.unwrap_or(comment));
        }
    }
    assert_holds(&repo.sh("git log --format=%B"), "Spec-Name: Give a discount from 50 on");
    assert!(repo.read("specdeck.toml").contains("\n[checks.clippy]"));
    assert_holds(&repo.message(), "Spec-Path: specs/postage.spec.md");
    assert_eq!(repo.status_of("specs/postage.spec.md")["standing"], "stamped");
}
