//! Records a defect that got past every gate, and the gate that would catch it now.

use super::accepted::{self, Acceptance};
use super::blame::{LineSource, StampBlame};
use crate::base::{Error, RepoPath, Result, text};
use crate::contract;
use crate::gates::checks::{self, CheckEnv};
use crate::ledger::{Defect, EscapeAnswer, EventKind, Gap, How};
use crate::proof::{self, TestAtBase};
use crate::review::run::{self, RunRequest, proofs};
use crate::review::state::terms::FilesAt;
use crate::review::state::{Project, RepoState};
use crate::review::{decide, findings};
use crate::rules::escapes::{self, Escape, GateResult};
use crate::rules::{Selection, verdicts};
use crate::scratch::{Checkout, Trust};
use crate::settings::CheckSettings;
use crate::source::{self, Tree};
use crate::vcs::{ChangeKind, Renames};
use crate::verdict::{Check, Location, Verdict};

/// Where a person found the defect.
pub enum DefectPlace {
    Line(Location),
    /// Somewhere in the latest stamped change of this contract.
    Contract(RepoPath),
}

#[derive(Clone, Copy)]
pub struct Escapes<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
}

impl Escapes<'_> {
    /// The stamp that let the defect in, and the defect with no note yet.
    pub fn trace(self, place: &DefectPlace) -> Result<(Acceptance, Defect)> {
        let Self { project, state } = self;
        let (accepted, at, files) = match place {
            DefectPlace::Line(at) => {
                let source = StampBlame { project, state }.of(&at.path, Some(at.line))?.pop().map(|group| group.source);
                let stamped = if let Some(LineSource::Stamped(all)) = source { all.into_iter().next() } else { None };
                let cause = format!("{at} came in under no stamp, so no gate has missed it");
                let hint = "if a stamped contract is at fault, name that contract instead";
                (stamped.ok_or_else(|| Error::refused(cause).hint(hint))?, Some(at.clone()), vec![at.path.clone()])
            }
            DefectPlace::Contract(path) => {
                let mut history = accepted::in_history(project, state)?.accepted.into_iter();
                let cause = format!("{path} has no stamp in this history");
                let hint = "name a stamped contract, or a line as FILE:LINE";
                let accepted =
                    history.find(|it| it.contract == *path).ok_or_else(|| Error::refused(cause).hint(hint))?;
                let start = accepted.start.clone().map_or_else(|| state.repo.empty_tree(), Ok)?;
                let changes = state.repo.changes(&start, &accepted.commit, Renames::AsBothPaths)?.into_iter();
                let files = changes.filter(|change| change.kind != ChangeKind::Deleted).map(|change| change.path);
                (accepted, None, files.filter(is_product_code).collect())
            }
        };
        let seen_in = if at.is_some() { accepted::tip(state)? } else { &accepted.commit }.clone();
        let defect = Defect { note: String::new(), stamped: accepted.commit.clone(), at, files, seen_in, gap: None };
        Ok((accepted, defect))
    }

    pub fn add(self, contract: &RepoPath, defect: Defect, how: How) -> Result<Escape> {
        let note = decide::needed(&defect.note, "an escape needs a note that says what goes wrong")?;
        let defect = Defect { note, ..defect };
        // A rebase must not take away the code on which an answer is tried.
        self.project.repo.keep(&[&defect.stamped])?;
        decide::record(self.project, contract, how, EventKind::Escape { defect: Box::new(defect.clone()) })?;
        let mut recorded = escapes::all(&self.project.decisions()).into_iter();
        recorded.rfind(|escape| escape.defect == defect).ok_or_else(|| Error::system("the ledger lost the escape"))
    }

    /// Shows that the answer holds, and gives the gap as far as it is known.
    pub fn try_answer(
        self,
        escape: &Escape,
        answer: &EscapeAnswer,
        gap: Option<Gap>,
        request: &RunRequest,
    ) -> Result<Option<Gap>> {
        let (repo, stamped) = (&self.state.repo, &escape.defect.stamped);
        if !matches!(answer, EscapeAnswer::Ruling { .. }) && !repo.has_commit(stamped)? {
            let cause = format!("this clone lacks the stamped commit {}", stamped.short());
            return Err(Error::input(cause).hint("fetch it, and try again"));
        }
        let mut was_in_the_contract = false;
        match answer {
            EscapeAnswer::Ruling { note } => {
                decide::needed(note, "accepting needs a note that says why no gate is worth it")?;
            }
            EscapeAnswer::Check { check } => self.try_check(escape, check, request)?,
            EscapeAnswer::Scenario { contract, scenario } => {
                self.try_scenario(escape, contract, scenario, request)?;
                let then = contract::load(&escape.contract, &FilesAt(repo, stamped));
                was_in_the_contract = then.is_ok_and(|then| then.scenarios().iter().any(|old| old.name == *scenario));
            }
        }
        Ok(escapes::gap(gap, escape, was_in_the_contract))
    }

    pub fn close(self, escape: &Escape, answer: EscapeAnswer, gap: Option<Gap>, how: How) -> Result<()> {
        let kind = EventKind::EscapeAnswer { escape: escape.id.clone(), answer, gap };
        decide::record(self.project, &escape.contract, how, kind)
    }

    fn try_scenario(self, escape: &Escape, contract: &RepoPath, name: &str, request: &RunRequest) -> Result<()> {
        let Self { project, state } = self;
        let tracked = state.tracked(contract)?;
        let scenarios = tracked.contract.scenarios();
        if scenarios.iter().all(|scenario| scenario.name != name) {
            let names = text::listed(scenarios.iter().map(|scenario| &scenario.name));
            return Err(Error::input(format!("{contract} has no scenario \"{name}\"")).hint(format!("it has {names}")));
        }
        let run = run::fresh(project, state, tracked, Selection::ByName, request)?;
        let now = verdicts::scenario_named(&run, name).map_or(GateResult::Unknown("it did not run".into()), result_of);
        escapes::check_caught(&format!("the scenario \"{name}\""), now, || {
            let prover = proofs::Prover { project, state, tracked, request };
            let results = prover.try_on(&run, name, &escape.defect.stamped)?;
            let unknown = results.iter().find_map(|result| match result {
                TestAtBase::Broken => Some("its test does not build or load there".into()),
                TestAtBase::Unknown(why) => Some(why.clone()),
                TestAtBase::Passes | TestAtBase::Fails => None,
            });
            Ok(if results.contains(&TestAtBase::Fails) {
                GateResult::Fails
            } else {
                unknown.map_or(GateResult::Passes, GateResult::Unknown)
            })
        })
    }

    fn try_check(self, escape: &Escape, name: &str, request: &RunRequest) -> Result<()> {
        let (repo, snapshot, all) = (&self.state.repo, &self.state.snapshot, &self.state.settings.checks);
        let Some(check) = all.iter().find(|check| check.name == name) else {
            let names = text::listed(all.iter().map(|check| &check.name));
            let hint = if all.is_empty() { "add it under [checks]".into() } else { format!("it has {names}") };
            return Err(Error::input(format!("specdeck.toml has no check \"{name}\"")).hint(hint));
        };
        // Both runs are in a copy, so that a failure cannot come from the copy itself.
        let run_in = |copy: &Checkout, files: &[RepoPath]| {
            let env = CheckEnv {
                tree: Tree { root: &copy.dir, files },
                scratch: Some(copy),
                sandbox: None,
                jobs: 1,
                cancel: &request.cancel,
            };
            let result = checks::run_all(&[check], &env, request.progress).pop().map(|run| result_of(&run.check));
            result.filter(|_| !request.cancel.is_cancelled()).ok_or_else(Error::interrupted)
        };
        let now = run_in(&Checkout::new(repo, &snapshot.tree, Trust::Unconfined)?, &snapshot.files)?;
        escapes::check_caught(&format!("the check {name}"), now, || {
            let (stamped, own_files) = (&escape.defect.stamped, findings::files_of_escape(self.state, escape)?);
            let mut undone = repo.changes(stamped, &snapshot.tree, Renames::AsBothPaths)?;
            undone.retain(|change| {
                let path = &change.path;
                let is_gate = is_part_of(check, path) || source::is_test_file(path);
                own_files.contains(path)
                    || escape.defect.files.contains(path)
                    || source::is_source_file(path) && !is_gate
            });
            let copy = Checkout::new(repo, &snapshot.tree, Trust::Unconfined)?;
            let files = proof::put_back(repo, &copy, stamped, &undone.iter().collect::<Vec<_>>(), &snapshot.files)?;
            run_in(&copy, &files)
        })
    }

    /// The open escapes in files that a change under this contract may touch.
    pub fn in_reach_of(self, contract: &contract::Contract) -> Result<Vec<Escape>> {
        let (rules, mut in_reach) = (contract.path_rules(), Vec::new());
        let is_allowed = |path: &RepoPath| {
            rules.forbidding(path).is_none() && (!rules.has_allow_list() || rules.allowing(path).is_some())
        };
        for escape in escapes::open(&self.state.decisions) {
            if findings::files_of_escape(self.state, &escape)?.iter().any(is_allowed) {
                in_reach.push(escape);
            }
        }
        Ok(in_reach)
    }
}

fn is_product_code(path: &RepoPath) -> bool {
    !source::is_test_file(path) && !source::is_lock_file(path) && !contract::is_contract_file(path)
}

/// A script that the check's command names is the gate, and not the code under it.
fn is_part_of(check: &CheckSettings, path: &RepoPath) -> bool {
    let words = check.command.iter().flat_map(|word| word.split_whitespace());
    words.map(|word| check.dir.join(word.trim_start_matches("./"))).any(|named| named == *path && named != check.dir)
}

fn result_of(check: &Check) -> GateResult {
    match check.found {
        Verdict::Pass | Verdict::PendingReview => GateResult::Passes,
        Verdict::Fail => GateResult::Fails,
        Verdict::Skip | Verdict::Uncertain => GateResult::Unknown(text::one_line(&check.reason)),
    }
}
