//! Decisions: each asks the rules whether it may be made, and records itself.

pub mod allow;
pub mod drop_hunk;
pub mod send_back;
pub mod signing;

use super::run::{self, Purpose, RunRequest, opinions};
use super::state::base_diff::Anchor;
use super::state::{Project, RepoState, carry, loop_lock};
use crate::base::{Error, RepoPath, Result, text};
use crate::gates::ai::AiDecision;
use crate::ledger::{ApprovedResult, Completeness, EventKind, Finding, How, Note, Run, RunId, Signer};
use crate::review::state::HeldSendBack;
use crate::review::state::signers::address;
use crate::rules::{Selection, TrackedContract, approvals, seals, seen, stamps, verdicts, waivers};
use crate::rules::{changes, is_stand_in};
use crate::verdict::{Check, Verdict};

pub const INTENT_NEEDED: &str = "a change without a contract needs a note that says what it is for";

pub fn signer(project: &Project, how: How) -> Signer {
    Signer { who: project.repo.user(), how }
}

pub fn record(project: &Project, path: &RepoPath, how: How, kind: EventKind) -> Result<()> {
    // A decision among events that cannot be read back would count for nothing.
    project.ledger.events()?;
    signing::record(project, &project.subject(path), &signer(project, how), &kind)
}

pub fn unseal(project: &Project, path: &RepoPath, how: How) -> Result<()> {
    let decisions = project.decisions();
    decisions.check_readable()?;
    if decisions.ever_sealed().all(|sealed| sealed != path) {
        return Err(Error::refused(format!("{path} is not sealed")).hint("`specdeck status` shows which contracts are"));
    }
    record(project, path, how, EventKind::Unseal)
}

/// A second comment on the same place replaces the first, and an empty one removes it.
pub fn comment(project: &Project, path: &RepoPath, note: Note) -> Result<()> {
    let subject = project.subject(path);
    let mut notes = project.ledger.drafts(&subject)?;
    notes.retain(|old| !old.is_on_same_place(&note));
    if !note.text.trim().is_empty() {
        notes.push(note);
    }
    project.ledger.set_drafts(&subject, &notes)
}

pub struct Judgment<'a> {
    pub scenario: &'a str,
    pub verdict: Verdict,
    pub note: &'a str,
}

/// One contract, as it is now, on which a person is deciding.
#[derive(Clone, Copy)]
pub struct Review<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
    pub tracked: &'a TrackedContract,
    pub how: How,
}

impl Review<'_> {
    fn record(self, kind: EventKind) -> Result<()> {
        record(self.project, self.tracked.path(), self.how, kind)
    }

    fn count_again(self, run: Run) -> Result<Run> {
        run::count_again(self.project, self.state, self.tracked, run)
    }

    /// Sealing again keeps the commit where the work began, unless a base was given.
    pub fn seal(self) -> Result<()> {
        let Self { project, state, tracked, .. } = self;
        seals::check_sealable(&tracked.contract)?;
        let began_at = match (&state.options.base, &tracked.seal) {
            (Some(revision), _) => Some(project.repo.resolve(revision)?),
            (None, Some(earlier)) => earlier.began_at.clone(),
            // A revision holds work that is done already.
            (None, None) if state.repo.revision.is_some() => state.base_diff(None)?.base.commit.clone(),
            (None, None) => state.snapshot.head.commit.clone(),
        };
        let base_settings = state.settings_at_base(Anchor::Sealed(began_at.clone()))?.fingerprint();
        project.ledger.keep_terms(&[(&tracked.digest, state.terms(tracked))])?;
        project.repo.keep(&began_at.iter().collect::<Vec<_>>())?;
        self.record(EventKind::Seal { digest: tracked.digest.clone(), began_at, base_settings })
    }

    /// The run on which a ruling or a waiver would rest. Its boundaries are judged, whatever the contract's role.
    pub fn current_run(self, request: &RunRequest) -> Result<Run> {
        self.project.ledger.check_writable()?;
        self.state.decisions.check_readable()?;
        approvals::check_unmoved(run::fresh(self.project, self.state, self.tracked, Selection::Forced, request)?)
    }

    /// As [`Self::current_run`], with the gates that are left for the approval. Tests that just passed do not run again.
    pub fn complete_run(self, request: &RunRequest) -> Result<Run> {
        let Self { project, state, tracked, .. } = self;
        project.ledger.check_writable()?;
        state.decisions.check_readable()?;
        match run::reusable(project, state, tracked, Selection::Forced)? {
            Some(run) if !approvals::needs_completing(&run) => Ok(run),
            _ => {
                let request = RunRequest { purpose: Purpose::Approve, ..request.clone() };
                approvals::check_unmoved(run::execute_one(project, state, tracked, Selection::Forced, &request)?)
            }
        }
    }

    /// The current run or, if `has_it` misses something in that, the complete one.
    pub fn run_with(self, request: &RunRequest, has_it: impl Fn(&Run) -> bool) -> Result<Run> {
        let run = self.current_run(request)?;
        if has_it(&run) || run.head.facts.completeness == Completeness::Complete {
            Ok(run)
        } else {
            self.complete_run(request)
        }
    }

    /// The run for a decision of a reviewer who has read the run `read`.
    pub fn run_as_seen(self, read: RunId, request: &RunRequest) -> Result<Run> {
        let read = self.project.run(read)?;
        seen::check_version(&read, &self.state.version(self.tracked))?;
        let run = self.current_run(request)?;
        seen::check_results(&read, &run)?;
        Ok(run)
    }

    /// What stands in the way of an approval whatever a run says.
    pub fn check_open_to_approval(self) -> Result<()> {
        let Self { project, state, tracked, .. } = self;
        loop_lock::check_is_a_person(&project.repo)?;
        seals::check_written(&tracked.contract, "approve")?;
        if is_stand_in(tracked.path()) && state.base_diff(None)?.changes.is_empty() {
            return Err(
                Error::refused("cannot approve: nothing has changed since base").hint("name a branch with --at")
            );
        }
        let own = state.parts.sent_back.iter().filter(|held| held.event.subject.contract == *tracked.path());
        for HeldSendBack { event, authors, .. } in own {
            if !changes::may_lift(address(&project.repo.user()), address(&event.signer.who), authors) {
                let cause =
                    format!("cannot approve: {} sent this back, and you are one of its authors", event.signer.who);
                return Err(Error::refused(cause).hint("act on the notes, or ask them to approve it"));
            }
        }
        Ok(())
    }

    pub fn check_approvable(self, run: &Run) -> Result<()> {
        self.check_open_to_approval()?;
        approvals::check_approvable(run, self.state.decisions.halt(self.tracked.path(), &run.head.facts.version.digest))
    }

    /// Gives the run that was approved.
    pub fn approve(self, mut run: Run, note: &str) -> Result<Run> {
        self.check_approvable(&run)?;
        if run.head.id == RunId::Unrecorded {
            return Err(Error::system("the ledger could not record the run").hint("see the warning, and try again"));
        }
        if verdicts::withdraw_sending_back(&mut run) {
            run = run::record_again(self.project, run)?;
        }
        let facts = &run.head.facts;
        let (partners, patches) = (run::partners(self.state, self.tracked)?, carry::patches(self.state, self.tracked)?);
        let (version, base, result) = (facts.version.clone(), facts.base.clone(), stamps::result_of(&run, partners));
        let name =
            if is_stand_in(self.tracked.path()) { text::one_line(&needed(note, INTENT_NEEDED)?) } else { result.name };
        let result = Box::new(ApprovedResult { name, patches, ..result });
        self.record(EventKind::Approval { run: run.head.id, version, base, note: note.into(), result })?;
        let (ledger, subject) = (&self.project.ledger, &run.head.subject);
        let mut drafts = ledger.drafts(subject)?;
        if drafts.extract_if(.., |draft| draft.is_of_dropped_hunk).count() > 0 {
            self.project.tolerate(ledger.set_drafts(subject, &drafts));
        }
        Ok(run)
    }

    /// Gives the run in which the ruling counts.
    pub fn rule(self, run: Run, judgment: &Judgment) -> Result<Run> {
        let scenario = verdicts::check_rulable(&run, judgment.scenario)?.name.clone();
        let note = needed(judgment.note, "a ruling needs a note that says what you saw")?;
        let version = run.head.facts.version.clone();
        self.record(EventKind::Ruling { run: run.head.id, version, scenario, verdict: judgment.verdict, note })?;
        self.count_again(run)
    }

    /// Accepts the failures that `check` shows in `run`. Gives the run in which the waiver counts.
    pub fn waive(self, run: &Run, check: &Check, note: &str) -> Result<Run> {
        let failures = waivers::open_failures(run, check)?;
        let note = needed(note, "a waiver needs a note that says why these failures are acceptable")?;
        self.record(EventKind::Waiver {
            digest: self.tracked.digest.clone(),
            check: check.id().to_string(),
            failures,
            note,
        })?;
        self.count_again(run.clone())
    }

    /// Gives the run without these findings.
    pub fn dismiss(self, run: &Run, findings: &[&Finding]) -> Result<Run> {
        for Finding { cause, message, .. } in findings {
            if cause.is_empty() {
                return Err(
                    Error::refused("this run is from an older specdeck").hint("rerun, then dismiss the finding")
                );
            }
            self.record(EventKind::Dismissal { cause: cause.clone(), message: message.clone() })?;
        }
        self.count_again(run.clone())
    }

    /// Sends the present code back, with the drafted comments and `note`. Gives the number of notes.
    pub fn reject(self, note: &str) -> Result<usize> {
        let Self { project, state, tracked, .. } = self;
        let subject = project.subject(tracked.path());
        let mut notes = project.ledger.drafts(&subject)?;
        if notes.is_empty() || !note.trim().is_empty() {
            let text = needed(note, "sending back needs a note that says what to change")?;
            notes.push(Note { text, ..Note::default() });
        }
        let (count, snapshot) = (notes.len(), &state.snapshot.tree);
        let reviewed = run::reusable(project, state, tracked, Selection::ByName)?;
        project.repo.keep(&[snapshot])?;
        self.record(EventKind::Rejection {
            notes,
            snapshot: Some(snapshot.clone()),
            patches: carry::patches(state, tracked)?,
        })?;
        project.ledger.set_drafts(&subject, &[])?;
        if let Some(run) = reviewed {
            self.count_again(run)?;
        }
        Ok(count)
    }

    pub fn halt(self, reason: &str) -> Result<()> {
        let reason = needed(reason, "a halt needs a reason that a person can act on")?;
        self.record(EventKind::Halt { digest: self.tracked.digest.clone(), reason })
    }

    /// Records a caller's model decisions, all or none, and gives the run in which they show.
    pub fn add_opinions(self, run: Run, decisions: Vec<AiDecision>) -> Result<Run> {
        let names: Vec<_> = self.tracked.contract.scenarios().iter().map(|scenario| &scenario.name).collect();
        let checked = |decision: AiDecision| match decision.scenario_name.clone() {
            Some(name) if names.contains(&&name) => Ok((decision.about(&name).map_err(Error::input)?, name)),
            Some(name) => Err(Error::input(format!("the contract has no scenario \"{name}\""))
                .hint(format!("it has {}", text::listed(&names)))),
            None => Err(Error::input("a decision lacks `scenario_name`")),
        };
        for (opinion, name) in decisions.into_iter().map(checked).collect::<Result<Vec<_>>>()? {
            opinions::keep(&self.project.ledger, &run, &name, opinion)?;
        }
        self.count_again(run)
    }
}

pub fn needed(text: &str, complaint: &str) -> Result<String> {
    if text.trim().is_empty() { Err(Error::input(complaint)) } else { Ok(text.trim().to_owned()) }
}
