//! What a reviewer should read first. An honest change raises none of these.

mod all_tests;
mod bound_tests;
mod changed_files;
mod changed_sources;
mod contracts;
mod escapes;
mod excuses;
mod flaky;
mod hidden;
mod plans;
mod shared_helpers;
mod shortcuts;
mod support;

use std::collections::HashSet;

pub use contracts::removed_contracts;
pub use escapes::files_of_escape;

use super::state::base_diff::BaseDiff;
use super::state::memo::Memo;
use super::state::{ChangeSetScope, RepoState, change_set};
use crate::base::{RepoPath, Result, text};
use crate::ledger::{Among, EventKind, Exhibit, Finding, FindingKind, Ledger, Role, Run, RunHead, Subject};
use crate::rules::TrackedContract;
use crate::vcs::ObjectId;

/// How many earlier runs are looked at, and how many failing ones among them are read whole.
const REACH: u32 = 200;
const FAILING_RUNS: usize = 30;
/// More findings than this of one kind about whole files are folded into one.
const MOST_ALIKE: usize = 2;

/// What does not depend on the contract, or only on its base tree.
#[derive(Default)]
struct Shared {
    removed_contracts: Memo<ObjectId, Vec<Finding>>,
    changed_files: Memo<(ObjectId, Vec<RepoPath>), Vec<Finding>>,
    changed_sources: Memo<ObjectId, changed_sources::ChangedSources>,
    test_files: Memo<(), Vec<(RepoPath, String)>>,
    helper_files: Memo<(), Vec<shared_helpers::HelperFile>>,
    modules_named: Memo<RepoPath, HashSet<String>>,
    ignored_files: Memo<(), Vec<RepoPath>>,
    hidden_files: Memo<(ObjectId, Vec<RepoPath>), Option<Finding>>,
    contracts_with_runs: Memo<(), HashSet<RepoPath>>,
}

/// Finds the findings of all the runs of one snapshot.
pub struct Finder<'a> {
    ledger: &'a Ledger,
    state: &'a RepoState,
    shared: Shared,
}

/// The contract under review, with what is known of its repository.
#[derive(Clone, Copy)]
struct Case<'a> {
    ledger: &'a Ledger,
    state: &'a RepoState,
    tracked: &'a TrackedContract,
    shared: &'a Shared,
}

/// The ended runs of a task, so those since its last stamp.
#[derive(Default)]
pub struct EarlierRuns {
    /// Newest first.
    heads: Vec<RunHead>,
    /// Oldest first, and one for each snapshot.
    failing: Vec<Run>,
}

fn file(path: &RepoPath) -> Option<Exhibit> {
    Some(Exhibit::File { path: path.clone() })
}

impl<'a> Finder<'a> {
    pub fn new(ledger: &'a Ledger, state: &'a RepoState) -> Self {
        Self { ledger, state, shared: Shared::default() }
    }

    pub fn earlier_runs(&self, subject: &Subject) -> Result<EarlierRuns> {
        let stamped = self.state.decisions.stamps(&subject.contract).next().map(|(event, _)| event.at);
        let mut heads = self.ledger.latest(subject, Among::All, REACH)?;
        heads.retain(|head| head.has_ended() && Some(head.started) > stamped);
        let mut failing: Vec<_> = heads.iter().filter(|head| head.facts.summary.failed > 0).collect();
        failing.dedup_by(|a, b| a.facts.version.snapshot == b.facts.version.snapshot);
        // The oldest show the test before any weakening, and the newest the latest tests.
        let surplus = failing.len().saturating_sub(FAILING_RUNS);
        failing.drain((FAILING_RUNS / 2).min(failing.len())..(FAILING_RUNS / 2 + surplus).min(failing.len()));
        let failing =
            failing.iter().rev().filter_map(|head| self.ledger.run(head.id).transpose()).collect::<Result<_>>()?;
        Ok(EarlierRuns { heads, failing })
    }

    pub fn add(&self, tracked: &TrackedContract, run: &mut Run, earlier: &EarlierRuns) -> Result<()> {
        let case = Case { ledger: self.ledger, state: self.state, tracked, shared: &self.shared };
        let failing = &earlier.failing;
        let mut found = bound_tests::find(case, run, failing)?;
        found.extend(support::find(case, run)?);
        found.extend(flaky::find(run, failing));
        found.extend(flaky::broken_suite(run));
        found.extend(contracts::find(case, &earlier.heads)?);
        found.extend(plans::find(case)?);
        found.extend(excuses::find(case, run, failing)?);
        if run.head.facts.role == Role::InPlay {
            let set = change_set::of(self.state, Some(tracked), &ChangeSetScope::WorkingCopy)?;
            let key = (set.from.clone(), set.paths.clone());
            found.extend(self.shared.changed_files.get(key, || changed_files::find(self.state, &set))?.iter().cloned());
            run.annotations.tests = all_tests::add(case, run, &set.paths, &mut found)?;
            found.extend(shortcuts::find(case, &set, &found)?);
            found.extend(hidden::find(case)?);
            found.extend(escapes::find(self.state, &set.paths)?);
        }
        let (mut seen, base_diff) = (HashSet::new(), self.state.base_diff(Some(tracked))?);
        found.retain(|finding| seen.insert(finding.message.clone()));
        found.sort_by_key(|finding| finding.kind);
        for finding in &mut found {
            finding.cause = cause_of(finding, run, &base_diff);
        }
        run.annotations.findings = found.chunk_by(|a, b| a.kind == b.kind).flat_map(folded).collect();
        Ok(())
    }
}

impl Case<'_> {
    /// Whether a person has sealed or approved the contract since that run, and so has seen what became of it.
    fn was_reviewed_since(self, run: &RunHead) -> bool {
        let mut since = self.state.decisions.events(self.tracked.path()).take_while(|event| event.at > run.started);
        since.any(|event| matches!(event.kind, EventKind::Seal { .. } | EventKind::Approval { .. }))
    }
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(&[0]);
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

/// Covers what the finding says, the code that it shows, and any cause that it came with.
fn cause_of(finding: &Finding, run: &Run, base_diff: &BaseDiff) -> String {
    let code: Vec<&str> = match &finding.exhibit {
        Some(Exhibit::Texts { before, after, .. }) => vec![before, after],
        // The commits that it lists are the cause, whatever this change does to the file.
        Some(Exhibit::File { .. }) if finding.kind == FindingKind::RecurringFix => Vec::new(),
        Some(Exhibit::File { path }) => {
            base_diff.change(path).and_then(|change| change.after.as_ref()).map(ObjectId::as_str).into_iter().collect()
        }
        Some(Exhibit::Scenario { name }) => {
            let tests = run.checks.iter().filter(|check| check.name == *name).flat_map(|check| check.tests());
            tests.filter_map(|test| Some(test.source.as_ref()?.text.as_str())).collect()
        }
        Some(Exhibit::Line { .. }) | None => Vec::new(),
    };
    let own = Some(finding.cause.as_str()).filter(|cause| !cause.is_empty());
    hash(std::iter::once(&finding.message).chain(&finding.details).map(String::as_str).chain(code).chain(own))
}

/// `alike` are of one kind. Findings about single tests or functions stay apart, since each has its own code to read.
fn folded(alike: &[Finding]) -> Vec<Finding> {
    let what = match alike.first().map(|finding| finding.kind) {
        _ if alike.len() <= MOST_ALIKE => return alike.to_vec(),
        Some(FindingKind::RunnerChanged) => "files change how tests and checks are built or run",
        Some(FindingKind::LinterLoosened) => "settings of linters were loosened",
        Some(FindingKind::DependencyAdded) => "manifests add dependencies",
        Some(FindingKind::RecurringFix) => "changed files have needed several fixes lately",
        Some(FindingKind::Overlap) => "contracts that were never sealed or run claim changed files",
        Some(FindingKind::StampUnverified) => "stamps were made for other code",
        _ => return alike.to_vec(),
    };
    let paths = text::listed(alike.iter().filter_map(|finding| match &finding.exhibit {
        Some(Exhibit::File { path }) => Some(path),
        _ => None,
    }));
    let message = format!("{} {what}{}{paths}", alike.len(), if paths.is_empty() { "" } else { ": " });
    let details = alike.iter().map(|finding| finding.message.clone()).collect();
    vec![Finding {
        details,
        cause: hash(alike.iter().map(|finding| finding.cause.as_str())),
        ..Finding::new(alike[0].kind, message, None)
    }]
}
