//! What a page lists, with what needs the reviewer first.

use std::collections::HashMap;
use std::sync::Arc;

use super::reading::folder_of;
use super::{PageKind, ViewOptions, verdict_style};
use crate::base::{RepoPath, text};
use crate::contract::{Diagnostic, Severity};
use crate::ledger::Time;
use crate::ledger::{Exhibit, Finding, Origin, Run};
use crate::review::queries::compare::{Comparison, VerdictChange};
use crate::review::queries::detail::ContractDetail;
use crate::review::queries::second_look::SecondLook;
use crate::review::reading::ReadingList;
use crate::review::reading::diff::FileDiff;
use crate::rules::is_stand_in;
use crate::tui::message::Answer;
use crate::tui::setup::StyleName;
use crate::vcs::AuthoredCommit;
use crate::vcs::{Change, ChangeKind};
use crate::verdict::proof::ProofTotals;
use crate::verdict::{Check, CheckKind, Evidence, Location, PathFinding, TestSource, Unchecked, Verdict};

/// The check's output has the rest.
const MOST_MESSAGES: usize = 20;

#[derive(Debug, Clone)]
pub enum Entry {
    Heading(String),
    Remark(RemarkEntry),
    Finding {
        finding: Finding,
        change: Option<Change>,
        texts: Option<(RepoPath, Arc<FileDiff>)>,
    },
    /// An index into the run's checks.
    Check {
        index: usize,
        name: String,
    },
    /// A scenario with no verdict yet.
    Scenario(String),
    /// A file beneath the check that it fails.
    Violation(Change, PathFinding),
    /// A line of the project, beneath the required check that objects to it.
    Message {
        at: Location,
        text: String,
        source: Option<TestSource>,
    },
    File(Change, Option<PathFinding>),
    Lint(Diagnostic),
    Contract,
    /// The totals of the proof, or that there is none.
    Proof,
}

/// A title in the list, with the lines that the reader shows for it.
#[derive(Debug, Clone)]
pub struct RemarkEntry {
    pub symbol: &'static str,
    pub style: StyleName,
    pub title: String,
    pub lines: Vec<String>,
}

impl Entry {
    pub fn is_selectable(&self) -> bool {
        !matches!(self, Self::Heading(_))
    }

    pub fn title(&self) -> &str {
        match self {
            Self::Heading(title) | Self::Remark(RemarkEntry { title, .. }) => title,
            Self::Finding { finding, .. } => &finding.message,
            Self::Check { name, .. } | Self::Scenario(name) => name,
            Self::Violation(change, _) | Self::File(change, _) => change.path.as_str(),
            Self::Message { text, .. } => text,
            Self::Lint(diagnostic) => &diagnostic.message,
            Self::Contract => "The contract",
            Self::Proof => "Proof",
        }
    }

    /// A key that stays the same from run to run. For a scenario it is the name.
    pub fn identity(&self) -> String {
        match self {
            Self::Violation(change, _) => format!("violation {}", change.path),
            Self::Lint(diagnostic) => format!("{} {}", diagnostic.line(), diagnostic.message),
            Self::Message { at, text, .. } => format!("{at} {text}"),
            // A required proof is listed as its check instead, and the selection stays on it.
            Self::Proof => CheckKind::Proof.report_name(""),
            other => other.title().into(),
        }
    }

    pub fn change(&self) -> Option<&Change> {
        match self {
            Self::Violation(change, _) | Self::File(change, _) => Some(change),
            Self::Finding { change, .. } => change.as_ref(),
            _ => None,
        }
    }
}

/// The first entry or, if that is about files outside the boundaries, the first of those.
pub fn first_to_read(entries: &[Entry]) -> usize {
    let first = entries.iter().position(Entry::is_selectable).unwrap_or(0);
    first + usize::from(matches!(entries.get(first + 1), Some(Entry::Violation(..))))
}

pub fn of(kind: PageKind, answer: &Answer, options: &ViewOptions) -> Vec<Entry> {
    match (answer, kind) {
        _ if kind.is_reading_list() => Vec::new(),
        (Answer::ContractDetail(detail), _) => of_detail(detail, kind, options),
        (Answer::Comparison { comparison, runs }, _) => of_comparison(comparison, runs),
        (Answer::Operations(diff), _) => {
            remark("±", StyleName::Accent, "jj op diff", diff.lines()).into_iter().collect()
        }
        (Answer::Failed(why), _) => remark("!", StyleName::Fail, "This cannot be shown", [why]).into_iter().collect(),
        _ => Vec::new(),
    }
}

/// Puts each run of changed files in the order of the reading list.
pub fn sort_files(entries: &mut [Entry], list: &ReadingList) {
    let files = list.change.files.iter().zip(&list.files);
    let ranks: HashMap<_, _> = files.map(|(file, listed)| (file.path(), (listed.attention, folder_of(file)))).collect();
    for files in entries.chunk_by_mut(|a, b| matches!((a, b), (Entry::File(..), Entry::File(..)))) {
        files.sort_by_cached_key(|file| file.change().and_then(|change| ranks.get(&change.path)));
    }
}

/// `None` if there is nothing to say.
fn remark(
    symbol: &'static str,
    style: StyleName,
    title: &str,
    lines: impl IntoIterator<Item: ToString>,
) -> Option<Entry> {
    let lines: Vec<_> = lines.into_iter().map(|line| line.to_string()).collect();
    (!lines.is_empty()).then(|| Entry::Remark(RemarkEntry { symbol, style, title: title.into(), lines }))
}

const MOST_COMMITS: usize = 50;

fn section(title: &str, entries: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
    let mut entries = entries.into_iter().peekable();
    entries.peek().map(|_| Entry::Heading(title.into())).into_iter().chain(entries).collect()
}

fn of_detail(detail: &ContractDetail, kind: PageKind, options: &ViewOptions) -> Vec<Entry> {
    let run = detail.run.as_ref();
    let unchecked = run.map_or(&[][..], |run| &run.annotations.unchecked);
    let unchecked_title = format!("{} unchecked", text::count(unchecked.len(), "clause"));
    let explained = |one: &Unchecked| format!("{}\n{}", one.text, one.why);
    let verdicts = checks(detail, options);
    let findings: Vec<_> =
        run.iter().flat_map(|run| &run.annotations.findings).map(|found| finding(detail, found)).collect();
    let notes = [("Comments not sent yet", &detail.drafts), ("Notes sent to the agent", &detail.sent_notes)];
    let notes = notes.into_iter().filter_map(|(title, notes)| remark("↩", StyleName::Accent, title, notes));
    let lint = detail.diagnostics.iter().filter(|found| !options.attention_only || found.severity > Severity::Info);
    let lint = lint.cloned().map(Entry::Lint);
    let mut entries = blockers(detail);
    if kind == PageKind::Acceptance {
        let all_files = if detail.second_look.is_some() { Vec::new() } else { files(detail) };
        let second_look = detail.second_look.iter().flat_map(since_first_look);
        let to_read: Vec<_> =
            second_look.chain(section("Read first", findings)).chain(section("Notes", notes)).collect();
        let mut sections = [to_read, section("Verdicts", verdicts)];
        // What stands in the way of an approval comes before all else.
        let is_in_the_way = |check: &Check| check.verdict != Verdict::Pass && check.kind != CheckKind::SentBack;
        if run.is_some_and(|run| run.checks.iter().any(is_in_the_way)) {
            sections.reverse();
        }
        entries.extend(sections.into_iter().flatten());
        let each_unchecked =
            unchecked.iter().filter_map(|one| remark("–", StyleName::Muted, &one.text, [explained(one)]));
        entries.extend(section(&unchecked_title, each_unchecked));
        entries.extend(section("Changed files", all_files));
        let dismissed = run.iter().flat_map(|run| &run.annotations.dismissed).map(|finding| &finding.message);
        entries.extend(section("Dismissed", remark("–", StyleName::Muted, "Findings that were dismissed", dismissed)));
    } else {
        let is_uncontracted = is_stand_in(&detail.row.path);
        let contract = detail.contract.as_ref().filter(|_| !is_uncontracted).map(|_| Entry::Contract);
        if run.is_none() {
            entries.extend(contract.into_iter().chain(lint));
            let title = if detail.stamped_commit.is_some() { "Not run here" } else { "Not run yet" };
            entries.extend(section(title, verdicts));
        } else {
            let unchecked = remark("–", StyleName::Muted, &unchecked_title, unchecked.iter().map(explained));
            entries.extend(verdicts.into_iter().chain(unchecked).chain(contract));
            entries.extend(section("Read first", findings));
            entries.extend(section("Lint", lint));
        }
        entries.extend(section("Notes", notes));
        entries.extend(section("Changed files", if is_uncontracted { files(detail) } else { Vec::new() }));
    }
    let commit = |it: &AuthoredCommit| {
        let about = format!("{} <{}>, {}, {}", it.author, it.address, Time(it.at.saturating_mul(1000)), it.id.short());
        remark("•", StyleName::Muted, &format!("{} ({})", it.subject(), it.author), [&about, &it.message])
    };
    entries.extend(section("Commits", detail.commits.iter().take(MOST_COMMITS).rev().filter_map(commit)));
    entries
}

fn since_first_look(look: &SecondLook) -> Vec<Entry> {
    let contract = remark("§", StyleName::Warning, "The contract changed", &look.contract);
    let files = look.files.iter().map(|change| Entry::File(change.clone(), None));
    let explanation = (look.from_trunk > 0).then_some("Base has moved. What it brought is no part of this change.");
    let trunk = remark("–", StyleName::Muted, &look.trunk_phrase(), explanation);
    section(&format!("Changed {}", look.after.since()), contract.into_iter().chain(files).chain(trunk))
}

/// The problems that have to be solved before anything else matters.
fn blockers(detail: &ContractDetail) -> Vec<Entry> {
    let problem = detail.row.problem.iter().flat_map(|problem| {
        let line = (!problem.text.is_empty()).then(|| format!("The line reads: {}", problem.text));
        let cause = format!("{}:{}: {}", problem.path, problem.line, problem.cause);
        [Some(cause), line, Some(format!("Next: {}", problem.fix))].into_iter().flatten()
    });
    let stopped = if detail.halt.is_some() { "The agent halted" } else { "The loop has stalled" };
    let imported = detail.run.as_ref().filter(|run| run.head.facts.origin == Origin::Imported);
    let imported = imported
        .map(|run| format!("{}\nIts log has no evidence, so an approval needs a new run.", run.head.facts.summary));
    let amendments =
        detail.contract.as_ref().zip(detail.before_amendment.as_ref()).map(|(now, then)| now.changes_since(then));
    let halted = detail.halted_by.iter().map(|(who, at)| format!("By {who}, {at}"));
    let stop_report = detail.stop_report.iter().cloned().chain(halted);
    [
        remark("!", StyleName::Fail, "The contract cannot be read", problem),
        remark("■", StyleName::Fail, stopped, stop_report),
        remark("§", StyleName::Fail, "Changed since the seal", &detail.changes_since_seal),
        remark("+", StyleName::Accent, "Amended since its stamp", amendments.into_iter().flatten()),
        remark("≈", StyleName::Warning, "Only a summary from agent-spec", imported),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn finding(detail: &ContractDetail, finding: &Finding) -> Entry {
    let (change, texts) = match &finding.exhibit {
        Some(Exhibit::File { path }) => {
            (detail.changes.iter().find(|change| paths(change).any(|own| own == path)).cloned(), None)
        }
        Some(Exhibit::Texts { path, line, before, after }) => {
            let whole = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
            (None, Some((path.clone(), Arc::new(FileDiff::between(&whole(before), &whole(after), *line)))))
        }
        Some(Exhibit::Scenario { .. } | Exhibit::Line { .. }) | None => (None, None),
    };
    Entry::Finding { finding: finding.clone(), change, texts }
}

fn paths(change: &Change) -> impl Iterator<Item = &RepoPath> {
    let earlier = if let ChangeKind::Renamed { from } = &change.kind { Some(from) } else { None };
    [&change.path].into_iter().chain(earlier)
}

/// A rename is judged as both its paths.
fn worst<'a>(judged: &HashMap<&RepoPath, &'a PathFinding>, change: &Change) -> Option<&'a PathFinding> {
    paths(change).filter_map(|path| judged.get(path).copied()).min_by_key(|finding| finding.verdict().rank())
}

fn checks(detail: &ContractDetail, options: &ViewOptions) -> Vec<Entry> {
    let all = detail.run.as_ref().map_or(&[][..], |run| &run.checks);
    let mut sorted: Vec<_> =
        all.iter().enumerate().filter(|(_, check)| !options.attention_only || check.verdict != Verdict::Pass).collect();
    sorted.sort_by_key(|(_, check)| {
        (check.verdict.rank(), !check.is_waived(), check.verdict == Verdict::Pass && !check.kind.is_scenario())
    });
    let mut entries = Vec::new();
    for (index, check) in sorted {
        entries.push(Entry::Check { index, name: check.name.clone() });
        let mut failed: HashMap<_, _> = check.judged_paths().collect();
        failed.retain(|_, finding| finding.verdict() == Verdict::Fail);
        let violation = |change: &Change| Some(Entry::Violation(change.clone(), worst(&failed, change)?.clone()));
        entries.extend(detail.changes.iter().take_while(|_| !failed.is_empty()).filter_map(violation));
        let message = |(evidence, is_waived): (&Evidence, bool)| match evidence.clone() {
            Evidence::Message { at, text, source } if !is_waived => Some(Entry::Message { at, text, source }),
            _ => None,
        };
        entries.extend(
            check
                .evidence_with_waivers()
                .filter(|(one, _)| matches!(one, Evidence::Message { .. }))
                .filter_map(message)
                .take(MOST_MESSAGES),
        );
    }
    if detail.run.is_some() && all.iter().all(|check| check.kind != CheckKind::Proof) {
        let is_weak = detail.proof.as_deref().is_some_and(|proof| ProofTotals::of(proof).weak() > 0);
        let passes =
            |entry: &Entry| matches!(entry, Entry::Check { index, .. } if all[*index].verdict == Verdict::Pass);
        let first_pass = entries.iter().position(passes).filter(|_| is_weak);
        if is_weak || !options.attention_only {
            entries.insert(first_pass.unwrap_or(entries.len()), Entry::Proof);
        }
    }
    let scenarios = detail.contract_of_run.iter().flat_map(|contract| contract.scenarios());
    let unjudged = scenarios.filter(|scenario| all.iter().all(|check| check.name != scenario.name));
    entries.extend(unjudged.map(|scenario| Entry::Scenario(scenario.name.clone())));
    entries
}

fn files(detail: &ContractDetail) -> Vec<Entry> {
    let judged = detail.run.iter().flat_map(|run| &run.checks).flat_map(Check::judged_paths).collect();
    let mut files: Vec<_> = detail.changes.iter().map(|change| (change, worst(&judged, change))).collect();
    files.sort_by_key(|(_, finding)| finding.is_none_or(|finding| finding.verdict() == Verdict::Pass));
    files.into_iter().map(|(change, finding)| Entry::File(change.clone(), finding.cloned())).collect()
}

fn of_comparison(comparison: &Comparison, runs: &[Run; 2]) -> Vec<Entry> {
    let changed = |change: &VerdictChange| {
        let sides = ["Before", "After"].iter().zip(runs).map(|(side, run)| {
            match run.checks.iter().find(|check| check.id() == change.check) {
                Some(check) => format!("{side}: {}\n{}", check.verdict.word(), check.why()),
                None => format!("{side}: no such check"),
            }
        });
        let (symbol, style) =
            change.after.map_or(("–", StyleName::Warning), |verdict| (verdict.symbol(), verdict_style(verdict)));
        remark(symbol, style, &change.to_string(), sides)
    };
    let changed_files = comparison.files.iter().map(|change| Entry::File(change.clone(), None));
    [
        section("Verdicts", comparison.verdicts.iter().filter_map(changed)),
        section(
            "Contract",
            comparison.contract.iter().filter_map(|change| remark("§", StyleName::Warning, change, [change])),
        ),
        section("Code", changed_files),
    ]
    .concat()
}
