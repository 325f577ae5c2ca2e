//! Leads from a line to the stamp under which it came in, and to what was known about it then.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use similar::DiffOp;

use super::accepted::{self, Acceptance};
use crate::base::{Error, RepoPath, Result, diff};
use crate::ledger::{Event, EventKind, Exhibit, Finding};
use crate::review::reading::ChangeDiff;
use crate::review::reading::diff::WhiteSpace;
use crate::review::state::{Project, RepoState};
use crate::rules::proofs;
use crate::vcs::{Commit, LineOrigin, ObjectId, Renames};
use crate::verdict::Location;

/// Lines that came in together.
pub struct BlamedLines {
    /// Their numbers in the file as it is now, in order.
    pub lines: Vec<usize>,
    pub source: LineSource,
    first: Option<LineOrigin>,
}

#[derive(Clone, PartialEq)]
pub enum LineSource {
    Uncommitted,
    /// A shallow clone does not reach the commit that brought the lines.
    OutOfReach,
    Unstamped(Commit),
    /// Several contracts can be stamped on one commit.
    Stamped(Vec<Acceptance>),
}

pub struct StampBlame<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
}

impl StampBlame<'_> {
    /// Of one line, or of all.
    pub fn of(&self, path: &RepoPath, line: Option<usize>) -> Result<Vec<BlamedLines>> {
        let (repo, snapshot) = (&self.state.repo, &self.state.snapshot);
        let no_file = || Error::input(format!("there is no file {path}")).hint("name a file that git or jj tracks");
        let tip = accepted::tip(self.state)?;
        let now = repo.text_at(&snapshot.tree, path)?.ok_or_else(no_file)?;
        let count = now.lines().count();
        if line.is_some_and(|line| !(1..=count).contains(&line)) {
            return Err(Error::input(format!("{path} has the lines 1 to {count}")));
        }
        let old_path = self.name_in(tip, path)?;
        let committed = repo.text_at(tip, &old_path)?;
        let origins = committed.as_ref().map(|_| repo.blame(tip, &old_path)).transpose()?.unwrap_or_default();
        let lines_in_tip = same_lines(&now, &committed.unwrap_or_default());

        let (history, graph) = (accepted::in_history(self.project, self.state)?, repo.commit_graph(tip)?);
        let source_of = |commit: &ObjectId| -> Result<LineSource> {
            let later = graph.descendants(commit);
            let covering =
                history.accepted.iter().filter(|it| it.start.as_ref().is_none_or(|at| !later.contains_key(at)));
            let covering: Vec<_> = covering.filter_map(|it| Some((later.get(&it.commit)?, it))).collect();
            let first = covering.iter().map(|(position, _)| *position).min();
            let stamped: Vec<_> = covering.iter().filter(|(at, _)| Some(*at) == first).map(|it| it.1.clone()).collect();
            Ok(if repo.is_shallow() && graph.roots().contains(commit) {
                LineSource::OutOfReach
            } else if !stamped.is_empty() {
                LineSource::Stamped(self.narrowed(stamped, path))
            } else if snapshot.jj.as_ref().is_some_and(|jj| jj.commit == *commit) {
                LineSource::Uncommitted
            } else {
                LineSource::Unstamped(repo.commit(commit)?)
            })
        };
        let (mut groups, mut group_of) = (Vec::<BlamedLines>::new(), HashMap::new());
        for number in line.map_or(1..=count, |line| line..=line) {
            let origin = lines_in_tip.get(&number).and_then(|line| origins.get(line - 1));
            let commit = origin.map(|origin| &origin.commit);
            if let Entry::Vacant(unknown) = group_of.entry(commit) {
                let source = commit.map_or(Ok(LineSource::Uncommitted), source_of)?;
                let known = groups.iter().position(|group| group.source == source);
                unknown.insert(known.unwrap_or(groups.len()));
                if known.is_none() {
                    groups.push(BlamedLines { lines: vec![], source, first: origin.cloned() });
                }
            }
            groups[group_of[&commit]].lines.push(number);
        }
        Ok(groups)
    }

    /// The name that a file had before a rename that is not committed yet.
    fn name_in(&self, tip: &ObjectId, path: &RepoPath) -> Result<RepoPath> {
        let mut changes = self.state.repo.changes(tip, &self.state.snapshot.tree, Renames::Detected)?.into_iter();
        Ok(changes.find(|change| change.path == *path).map_or_else(|| path.clone(), |change| change.old_path().clone()))
    }

    /// Of the contracts of one commit, those whose allow-lists have the path, if any has.
    fn narrowed(&self, mut stamped: Vec<Acceptance>, path: &RepoPath) -> Vec<Acceptance> {
        let allows = |accepted: &Acceptance| {
            let tracked = self.state.tracked(&accepted.contract);
            tracked.is_ok_and(|tracked| tracked.contract.path_rules().allowing(path).is_some())
        };
        if stamped.iter().any(allows) {
            stamped.retain(allows);
        }
        stamped
    }

    /// What the stamp and the ledger say about the group's first line, in sentences.
    pub fn known_then(&self, group: &BlamedLines, accepted: &Acceptance) -> Result<Vec<String>> {
        let Some(origin) = &group.first else { return Ok(Vec::new()) };
        let waived = accepted.stamp.waived.iter().filter(|waiver| waiver.contains(origin.path.as_str()));
        let mut known: Vec<_> = waived.map(|waiver| format!("waived: {}", accepted::waiver_in_words(waiver))).collect();
        let approval = accepted.approval(&self.state.decisions).filter(|event| event.received.is_none());
        let Some(Event { kind: EventKind::Approval { run, version, base, .. }, .. }) = approval else {
            known.push("the approval was made in another clone, so its proof and viewed marks are not here".into());
            return Ok(known);
        };
        let (repo, ledger, path) = (&self.state.repo, &self.project.ledger, &origin.path);
        let text_in = |tree| repo.text_at(tree, path).map(Option::unwrap_or_default);
        let Some(&line) = same_lines(&text_in(&origin.commit)?, &text_in(&version.snapshot)?).get(&origin.line) else {
            return Ok(known);
        };
        let proof = ledger.proof(version, &base.tree)?;
        known.push(match proof.iter().flat_map(|it| &it.lines).find(|it| it.path == *path && it.line == line) {
            Some(judged) => format!("the line was {}: {}", judged.state, proofs::cause(judged)),
            None if proof.is_some() => "the proof gave the line no state".into(),
            None => "the change was not proved".into(),
        });
        let changes = repo.changes(&base.tree, &version.snapshot, Renames::Detected)?;
        let changes: Vec<_> = changes.into_iter().filter(|change| change.path == *path).collect();
        let diff = ChangeDiff::read(self.project, &changes, WhiteSpace::Shown)?;
        known.extend(diff.files.first().map(|file| {
            let row = file.diff.row_of_line(line);
            let hunk = file.hunks.iter().find(|hunk| row.is_some_and(|row| hunk.rows.contains(&row)));
            let is_viewed =
                hunk.map(|hunk| &hunk.mark).into_iter().chain([&file.mark]).any(|it| diff.viewed.contains(it));
            if is_viewed { "the line was marked as viewed" } else { "the line has no viewed mark" }.into()
        }));
        let is_about_it = |finding: &&Finding| match &finding.exhibit {
            Some(Exhibit::File { path: about } | Exhibit::Texts { path: about, .. }) => about == path,
            Some(Exhibit::Line { at, .. }) => *at == Location { path: path.clone(), line },
            Some(Exhibit::Scenario { .. }) | None => false,
        };
        let annotations = ledger.run(*run)?.map(|run| run.annotations).unwrap_or_default();
        let findings = annotations.findings.iter().chain(&annotations.dismissed).filter(is_about_it);
        known.extend(findings.map(|finding| format!("a finding said: {}", finding.message)));
        Ok(known)
    }
}

/// For each line of `text` that `other` has too, its number there. Line ends do not count.
fn same_lines(text: &str, other: &str) -> HashMap<usize, usize> {
    let equal = diff::of_lines(text, other).into_iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
    equal.flat_map(|step| step.old_range().zip(step.new_range())).map(|(own, other)| (own + 1, other + 1)).collect()
}
