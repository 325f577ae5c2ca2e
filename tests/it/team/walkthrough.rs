//! Plays the commands of `docs/teams.md` in three clones, and compares what they print with the page.

use super::signers::settings;
use crate::sandbox::{LIB, SETTINGS, SPEC, Sandbox, library, task};

const PAGE: &str = include_str!("../../../docs/teams.md");
/// It adds a comment only if the reviewer's note is in its prompt.
const AGENT: &str = r#"grep -q "Say why" && echo "// It is the answer." >> src/lib.rs; sed -i.old 2s/41/42/ src/lib.rs; rm src/lib.rs.old"#;

struct Step {
    who: &'static str,
    command: &'static str,
    /// Lines that it prints, among others. One that ends in `…` may go on.
    prints: Vec<&'static str>,
}

fn steps() -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let blocks = PAGE.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    for line in blocks.flat_map(str::lines) {
        match line.split_once("$ ") {
            Some((who, command)) => steps.push(Step { who, command, prints: Vec::new() }),
            None => steps.last_mut().unwrap().prints.push(line),
        }
    }
    steps
}

fn play(settings: &str) -> Sandbox {
    let lead = Sandbox::new().with(LIB, &library(41)).with("specdeck.toml", settings);
    lead.remove(SPEC);
    let lead = lead.git();
    lead.sh("git config user.name lead && git config user.email lead@example.com");
    lead.write("signers", &lead.new_key("lead"));
    lead.commit("List the signers");
    let lead = lead.published().with("specs/answer.spec.md", &task().allow("src/**").text());
    let (developer, ci) = (lead.clone_for("developer"), lead.clone_for("ci"));
    lead.script("../bin/my-agent", AGENT);
    for Step { who, command, prints } in steps() {
        let (_, clone) = [("lead", &lead), ("developer", &developer), ("ci", &ci)]
            .into_iter()
            .find(|(name, _)| *name == who)
            .unwrap();
        let done = clone.try_sh(&format!(r#"PATH="$SANDBOX/bin:$PATH"; {command}"#));
        let fails = prints.iter().any(|line| line.starts_with("error: "));
        assert_eq!(done.code, Some(fails.into()), "{who}$ {command}: {done:#?}");
        for expected in prints {
            let fits =
                |line: &str| expected.strip_suffix('…').map_or(line == expected, |start| line.starts_with(start));
            assert!(
                done.stdout.lines().chain(done.stderr.lines()).any(fits),
                "{who}$ {command}: no {expected:?} in {done:#?}"
            );
        }
    }
    assert_eq!(developer.read(LIB), library(42) + "// It is the answer.\n");
    assert_eq!(lead.status_of("specs/answer.spec.md")["standing"], "stamped");
    ci.sh("git switch -q --detach origin/answer");
    ci
}

#[test]
fn the_page_on_teams_plays_as_written() {
    assert!(play(SETTINGS).ok(&["ci"]).contains("not signed, so anyone"));
}

#[test]
fn the_page_on_teams_plays_as_written_when_only_the_lead_has_a_key() {
    assert!(play(&settings()).message().contains("Spec-Signature: "));
}
