//! Plays seeded random sequences of commands, and holds each stamp against a model of what was approved.

use std::collections::HashSet;

use crate::sandbox::*;

#[derive(Debug, Clone, Copy)]
enum Step {
    EditCode,
    EditContract,
    /// The test starts or stops failing, with no change to the code.
    ToggleFlake,
    Run,
    Seal,
    RulePass,
    RuleFail,
    Approve,
    Reject,
    Stamp,
    Undo,
    Gc,
}
use Step::*;

/// Each move is a few steps, so that approvals are frequent enough to be put at risk.
const MOVES: [&[Step]; 16] = [
    &[EditCode],
    &[EditContract],
    &[Run],
    &[Seal],
    &[RuleFail],
    &[Reject],
    &[Gc],
    &[Undo],
    &[Stamp],
    &[Stamp, Undo],
    &[Approve],
    &[RulePass, Approve],
    &[Seal, RulePass, Approve],
    &[ToggleFlake, Run, ToggleFlake, Stamp],
    &[EditCode, Run, Gc, EditCode, Stamp],
    &[EditContract, Seal, EditContract, Stamp],
];

/// Which of the two texts the code and the contract have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Version {
    code: bool,
    contract: bool,
}

#[derive(Default)]
struct Model {
    now: Version,
    is_flaking: bool,
    approved: HashSet<Version>,
    /// Their latest run failed.
    withdrawn: HashSet<Version>,
    before_stamps: Vec<String>,
    stamps: usize,
    refused_though_once_approved: usize,
    ever_approved: HashSet<Version>,
}

impl Model {
    fn write(&self, repo: &Sandbox) {
        repo.write("src/work.rs", &format!("// {}\n", self.now.code));
        repo.write(SPEC, &task().manual().front(&format!("tags: [is-{}]", self.now.contract)).text());
        repo.during_tests(if self.is_flaking { "failure='<failure/>'" } else { "" });
    }

    fn play(&mut self, repo: &Sandbox, step: Step) -> Result<(), String> {
        let succeeds = |args: &[&str]| repo.run(args).code == Some(0);
        let rule = |verdict| succeeds(&["rule", SPEC, "--scenario", "Looks right", verdict, "--note", "Seen", "--yes"]);
        let (now, starts) = (self.now, repo.runner_starts());
        match step {
            EditCode => self.now.code ^= true,
            EditContract => self.now.contract ^= true,
            ToggleFlake => self.is_flaking ^= true,
            Run => drop(repo.lifecycle(&[])),
            Seal if succeeds(&["seal", SPEC, "--yes"]) => {
                self.approved.retain(|version| version.contract == now.contract);
            }
            RulePass => drop(rule("--pass")),
            RuleFail if rule("--fail") => drop(self.approved.remove(&now)),
            Approve if succeeds(&["approve", SPEC, "--yes"]) => {
                self.approved.insert(now);
                self.ever_approved.insert(now);
            }
            Reject if succeeds(&["reject", SPEC, "--note", "Again"]) => self.approved.clear(),
            Stamp => self.stamp(repo)?,
            Undo => {
                self.before_stamps
                    .pop()
                    .into_iter()
                    .for_each(|commit| drop(repo.sh(&format!("git reset -q {commit}"))));
            }
            Gc => drop(repo.ok(&["gc", "--keep", "0"])),
            Seal | RuleFail | Approve | Reject => {}
        }
        if repo.runner_starts() > starts {
            let _ = if self.is_flaking { self.withdrawn.insert(now) } else { self.withdrawn.remove(&now) };
        }
        self.write(repo);
        Ok(())
    }

    fn stamp(&mut self, repo: &Sandbox) -> Result<(), String> {
        let stands = self.approved.contains(&self.now) && !self.withdrawn.contains(&self.now);
        let (before, is_listed_as_approved) = (repo.sh("git rev-parse HEAD"), repo.standing() == "approved");
        let is_stamped = repo.run(&["stamp", SPEC]).code == Some(0);
        if is_stamped && !stands || is_listed_as_approved && !is_stamped {
            return Err(format!(
                "stands: {stands}, listed as approved: {is_listed_as_approved}, stamped: {is_stamped}"
            ));
        }
        if is_stamped {
            assert_holds(&repo.message(), &format!("Spec-Tree: {}", repo.sh("git rev-parse HEAD^{tree}")));
            self.before_stamps.push(before);
            self.stamps += 1;
        } else {
            assert_eq!(repo.sh("git rev-parse HEAD"), before);
            self.refused_though_once_approved += usize::from(self.ever_approved.contains(&self.now));
        }
        Ok(())
    }
}

#[test]
fn nothing_is_stamped_without_a_standing_approval() {
    let (mut stamps, mut refusals) = (0, 0);
    for seed in 0..4 {
        let (repo, mut model, mut played) = (Sandbox::new().git(), Model::default(), Vec::new());
        model.write(&repo);
        let mut choices = [0_u8; 40];
        blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut choices);
        for &step in choices.iter().flat_map(|choice| MOVES[usize::from(*choice) % MOVES.len()]) {
            played.push(step);
            model.play(&repo, step).unwrap_or_else(|wrong| panic!("seed {seed}: {wrong}, after {played:?}"));
        }
        (stamps, refusals) = (stamps + model.stamps, refusals + model.refused_though_once_approved);
    }
    assert!(stamps >= 4 && refusals >= 4, "only {stamps} stamps and {refusals} refusals were put to the test");
}
