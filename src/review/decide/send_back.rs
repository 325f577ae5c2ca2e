//! Sends work back to the agent that is doing it.

use std::path::PathBuf;

use super::Review;
use crate::base::{Error, Result, markdown, text};
use crate::ledger::{EventKind, Exhibit, Finding, FindingKind, Note, Run};
use crate::review::state::{Project, approval, load};
use crate::rules::proofs::{self, LineGroup};
use crate::vcs::Access;
use crate::verdict::Location;
use crate::verdict::proof::LineState;

/// More notes than this would bury the reviewer's own.
const MOST_WEAK_PLACES: usize = 40;

pub struct SentBack {
    pub notes: usize,
    /// The other worktree that got them.
    pub elsewhere: Option<PathBuf>,
}

impl std::fmt::Display for SentBack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "with {}", text::count(self.notes, "note"))?;
        if let Some(root) = &self.elsewhere {
            write!(f, " to {}, where the agent halted", root.display())?;
        }
        Ok(())
    }
}

/// A halt shows in every worktree, so the answer to one also goes to the worktree that it came from.
pub fn send(review: Review, note: &str) -> Result<SentBack> {
    let Some(other) = halted_elsewhere(review)? else {
        return Ok(SentBack { notes: review.reject(note)?, elsewhere: None });
    };
    let (path, ledger) = (review.tracked.path(), &review.project.ledger);
    let (here, there) = (review.project.subject(path), other.subject(path));
    let state = load::around(&other, path, None)?;
    let tracked = state.tracked(path)?;
    ledger.set_drafts(&there, &[ledger.drafts(&there)?, ledger.drafts(&here)?].concat())?;
    let notes = Review { project: &other, state: &state, tracked, how: review.how }.reject(note)?;
    match approval::latest_full(ledger, &here)?.filter(|run| run.facts.attempt > 0) {
        Some(_) => review.reject(note).map(drop)?,
        None => ledger.set_drafts(&here, &[])?,
    }
    Ok(SentBack { notes, elsewhere: Some(other.repo.root.clone()) })
}

fn halted_elsewhere(Review { project, state, tracked, .. }: Review) -> Result<Option<Project>> {
    let is_halted = state.decisions.halt(tracked.path(), &tracked.digest).is_some();
    let halt = state.decisions.events(tracked.path()).find(|event| matches!(event.kind, EventKind::Halt { .. }));
    let Some(halt) = halt.filter(|halt| is_halted && !halt.holds_in(&project.repo.worktree)) else { return Ok(None) };
    for root in project.repo.other_worktrees()? {
        let other = Project::open(&root, Access::Record)?;
        if other.repo.worktree == halt.subject.worktree {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

/// As [`send`], with a note on each loose or unrun place in the proof of `run`.
pub fn send_weak_lines(review: Review, run: &Run, note: &str) -> Result<SentBack> {
    let Review { project, state, tracked, .. } = review;
    let proof = project.ledger.proof_of(&run.head)?;
    let Some(proof) = proof.filter(|_| run.head.facts.version == state.version(tracked)) else {
        return Err(Error::refused("not sent: the code or the contract changed since the proof").hint("prove it again"));
    };
    let (places, subject) = (proofs::weak_places(&proof), project.subject(tracked.path()));
    let mut notes = project.ledger.drafts(&subject)?;
    for in_file in places[..places.len().min(MOST_WEAK_PLACES)].chunk_by(|a, b| a.first.path == b.first.path) {
        let code = state.repo.text_at(&state.snapshot.tree, &in_file[0].first.path)?.unwrap_or_default();
        notes.extend(in_file.iter().map(|place| note_on(place, &code)));
    }
    if let more @ 1.. = places.len().saturating_sub(MOST_WEAK_PLACES) {
        let text = format!("`specdeck prove {}` lists {more} more places like these.", tracked.path());
        notes.push(Note { text, ..Note::default() });
    }
    project.ledger.set_drafts(&subject, &notes)?;
    send(review, note)
}

/// As [`send`], with a note that has the claim, or the probe's report, and its test.
pub fn send_claim(review: Review, run: &Run, cause: &str, note: &str) -> Result<SentBack> {
    let claim = run.annotations.findings.iter().find(|finding| finding.cause == cause);
    let Some(claim) = claim.filter(|_| run.head.facts.version == review.state.version(review.tracked)) else {
        return Err(
            Error::refused("not sent: the code or the contract changed since this was found").hint("look for it again")
        );
    };
    let (ledger, subject) = (&review.project.ledger, review.project.subject(review.tracked.path()));
    ledger.set_drafts(&subject, &[ledger.drafts(&subject)?, vec![note_on_claim(claim)]].concat())?;
    send(review, note)
}

pub fn note_on_claim(claim: &Finding) -> Note {
    let (at, test) = match &claim.exhibit {
        Some(Exhibit::Line { at, test }) => (Some(at.clone()), test.as_ref()),
        _ => (None, None),
    };
    let [lead, place] = match claim.kind {
        FindingKind::Probe => {
            ["The probe found this, and it is not wanted:", "A test that shows it, to add under a new name to"]
        }
        _ => ["A model's claim,", "The test, as"],
    };
    let test = test.map(|(path, content)| format!("{place} {path}:\n{}", markdown::fenced(content)));
    let lines = [format!("{lead} {}", claim.message)].into_iter().chain(claim.details.iter().cloned()).chain(test);
    Note { text: lines.collect::<Vec<_>>().join("\n"), at, ..Note::default() }
}

fn note_on(LineGroup { first, last }: &LineGroup, code: &str) -> Note {
    let text = match first.state {
        LineState::Unrun if last.line > first.line => {
            format!("No test runs the code from here to line {}. Test it, or delete it.", last.line)
        }
        LineState::Unrun => "No test runs this line. Test it, or delete it.".into(),
        _ => format!("The tests are too weak here: {}. Add an assertion that would fail.", proofs::cause(first)),
    };
    let at = Location { path: first.path.clone(), line: first.line };
    Note { text, at: Some(at), code: code.lines().nth(first.line - 1).map(Note::quote), ..Note::default() }
}
