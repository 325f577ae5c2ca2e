//! The thread that reads for the screen, and reads again when the world changes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::MsgSender;
use super::watch::Watch;
use super::worktree::{Changed, WorktreeCache};
use crate::base::{Error, ErrorKind, Result};
use crate::ledger::{Ledger, Run, RunHead, Time, ViewMark};
use crate::review::agents::background;
use crate::review::agents::lanes::{self, LandedRuns, Lane};
use crate::review::inbox::merge;
use crate::review::queries::compare;
use crate::review::queries::detail::ContractDetail;
use crate::review::queries::record::Record;
use crate::review::queries::timeline::Timeline;
use crate::review::reading::ChangeDiff;
use crate::review::reading::diff::FileDiff;
use crate::review::stamps::stamp;
use crate::review::state::Project;
use crate::start::bind;
use crate::tui::message::{Answer, ContractPlace, Msg, Query, RunPair};
use crate::vcs::{Access, Placement};
use crate::verdict::proof::{Proof, ProofLine};

/// Lets a burst of changes end before it is read.
const DEBOUNCE: Duration = Duration::from_millis(15);
/// A killed run sends no event, so running ones are checked this often.
const CHECK_ON_RUNS: Duration = Duration::from_secs(1);
const RUNS_IN_HISTORY: u32 = 500;

pub enum ReaderMsg {
    Subscribe(Vec<Query>),
    Invalidate(Changed),
    RereadThen(Msg),
    /// The proof of this run, which is still going, has judged another line.
    Proved(Box<(RunHead, ProofLine)>),
    /// Marks go through this thread so that they are saved in the order of the keys, and before it closes.
    SaveMarks(Vec<(ViewMark, bool)>),
    Close,
}

pub struct ReaderThread {
    home: WorktreeCache,
    /// The other worktrees whose lanes were looked at.
    others: HashMap<PathBuf, WorktreeCache>,
    /// The branch that was looked at last. Each has a scratch copy, so only one is kept.
    branch: Option<WorktreeCache>,
    to_loop: MsgSender,
    watch: Watch,
    queries: Vec<Query>,
    lanes: Vec<Lane>,
    landed: LandedRuns,
    /// The lines that the proof of this run has judged so far.
    proving: Option<(RunHead, Proof)>,
    reviewer: Option<String>,
}

impl ReaderThread {
    pub(super) fn new(project: Project, to_loop: MsgSender, requests: Sender<ReaderMsg>) -> Self {
        let watch = Watch::start(project.repo.state_dir.clone(), move |changed| {
            requests.send(ReaderMsg::Invalidate(changed)).is_ok()
        });
        Self {
            home: WorktreeCache::new(project),
            others: HashMap::new(),
            branch: None,
            to_loop,
            watch,
            queries: Vec::new(),
            lanes: Vec::new(),
            landed: LandedRuns::default(),
            proving: None,
            reviewer: None,
        }
    }

    pub fn serve(mut self, inbox: &Receiver<ReaderMsg>) {
        self.read(Changed::Files);
        let (mut due, mut rested_at): (Option<(Instant, Changed)>, _) = (None, Instant::now());
        loop {
            let busy = self.lanes.iter().any(Lane::is_busy).then_some((rested_at + CHECK_ON_RUNS, Changed::Ledger));
            let next = due.or(busy);
            let first = match next.map(|(at, _)| inbox.recv_timeout(at.saturating_duration_since(Instant::now()))) {
                Some(Err(RecvTimeoutError::Timeout)) => None,
                Some(received) => Some(received.unwrap_or(ReaderMsg::Close)),
                None => Some(inbox.recv().unwrap_or(ReaderMsg::Close)),
            };
            let (mut wanted, mut afterwards) = (None, Vec::new());
            for request in first.into_iter().chain(inbox.try_iter()) {
                let mut invalidate = |changed: Changed| {
                    let (at, earlier) = due.unwrap_or((rested_at.max(Instant::now() + DEBOUNCE), changed));
                    due = Some((at, earlier.max(changed)));
                };
                match request {
                    ReaderMsg::Close => return,
                    ReaderMsg::SaveMarks(marks) => self.save_marks(marks),
                    ReaderMsg::Subscribe(queries) => {
                        // The screen has dropped the other answers, even if its next request asks for one again.
                        self.queries.retain(|known| queries.contains(known));
                        wanted = Some(queries);
                    }
                    ReaderMsg::RereadThen(msg) => {
                        self.proving.take_if(|_| matches!(msg, Msg::RunEnded(_)));
                        afterwards.push(msg);
                    }
                    ReaderMsg::Invalidate(changed) => invalidate(changed),
                    ReaderMsg::Proved(proved) => {
                        let (run, line) = *proved;
                        let lines = &mut self.proving.get_or_insert((run, Proof::default())).1.lines;
                        // A line comes again if its state is corrected.
                        lines.retain(|own| (&own.path, own.line) != (&line.path, line.line));
                        lines
                            .insert(lines.partition_point(|own| (&own.path, own.line) < (&line.path, line.line)), line);
                        invalidate(Changed::Ledger);
                    }
                }
            }
            if let Some(queries) = wanted {
                let known = std::mem::replace(&mut self.queries, queries);
                self.answer_all(|query| !known.contains(query));
            }
            let overdue = due.or(busy).filter(|(at, _)| *at <= Instant::now()).map(|(_, changed)| changed);
            if let Some(changed) = if afterwards.is_empty() { overdue } else { Some(Changed::Files) } {
                let started = Instant::now();
                self.invalidate(changed);
                self.read(changed);
                // Pausing as long as the read took leaves most of the CPU to the agents, however often they write.
                due = None;
                rested_at = Instant::now() + started.elapsed();
            }
            for msg in afterwards {
                self.to_loop.send(msg);
            }
        }
    }

    fn save_marks(&self, marks: Vec<(ViewMark, bool)>) {
        let ledger = Ledger::open(&self.home.project.repo.state_dir, Access::Record);
        if let Err(error) = ledger.and_then(|ledger| ledger.set_viewed(&marks)) {
            self.to_loop.send(Msg::MarksNotSaved(marks, error.to_string()));
        }
    }

    fn invalidate(&mut self, changed: Changed) {
        self.others.retain(|folder, _| folder.is_dir());
        for worktree in self.others.values_mut().chain(&mut self.branch).chain([&mut self.home]) {
            worktree.invalidate(changed);
        }
    }

    fn read(&mut self, changed: Changed) {
        let lanes = self.home.state().ok().map(|(project, state)| {
            lanes::read(&project.ledger, state, &mut self.landed).inspect_err(|error| project.warn(error))
        });
        self.lanes = lanes.and_then(Result::ok).unwrap_or_default();
        let mut overview = self.home.overview();
        if let Ok(overview) = &mut overview {
            overview.warnings.extend(self.watch.trouble());
        }
        self.to_loop.send(Msg::Overview(overview));
        self.to_loop.send(Msg::Lanes(self.lanes.clone()));
        self.answer_all(|query| {
            matches!(query, Query::ContractDetail(..) | Query::Timeline(_) | Query::LaneFiles | Query::Record)
        });
        if changed == Changed::Files {
            self.watch.cover(&self.home.project.repo.root, self.home.watch_list());
        }
    }

    fn answer_all(&mut self, is_due: impl Fn(&Query) -> bool) {
        for query in self.queries.clone().into_iter().filter(is_due) {
            let answer = self.answer(&query).unwrap_or_else(|error| Answer::Failed(error.to_string()));
            self.to_loop.send(Msg::Answered(query, Arc::new(answer)));
        }
    }

    fn place(&mut self, place: &ContractPlace) -> Result<&mut WorktreeCache> {
        let is_it =
            |it: &WorktreeCache| (&it.project.repo.root, &it.project.repo.revision) == (&place.folder, &place.revision);
        if is_it(&self.home) || place.revision.is_none() && place.folder != self.home.project.repo.root {
            return self.worktree(&place.folder);
        }
        let known = self.branch.take().filter(is_it);
        Ok(self.branch.insert(known.map_or_else(|| WorktreeCache::open(&place.folder, place.revision.as_deref()), Ok)?))
    }

    fn worktree(&mut self, folder: &Path) -> Result<&mut WorktreeCache> {
        if folder == self.home.project.repo.root {
            return Ok(&mut self.home);
        }
        if !folder.is_dir() {
            return Err(Error::input(format!("the worktree {} has been removed", folder.display())));
        }
        Ok(match self.others.entry(folder.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let worktree = unknown.insert(WorktreeCache::open(folder, None)?);
                self.watch.cover(folder, worktree.watch_list());
                worktree
            }
        })
    }

    fn answer(&mut self, query: &Query) -> Result<Answer> {
        let home = &self.home.project;
        Ok(match query {
            Query::ContractDetail(place, run) => {
                let reviewer = self.reviewer.get_or_insert_with(|| home.repo.user()).clone();
                let (project, state) = self.place(place)?.state()?;
                let mut detail = ContractDetail::read(&project.ledger, state, &place.contract, *run, reviewer)?;
                let is_shown = |proved: &RunHead| {
                    detail.run.as_ref().is_some_and(|Run { head, .. }| {
                        (&head.subject, &head.facts.version, &head.facts.base)
                            == (&proved.subject, &proved.facts.version, &proved.facts.base)
                    })
                };
                if let Some((_, so_far)) = self.proving.as_ref().filter(|(proved, _)| is_shown(proved)) {
                    detail.proof = Some(Arc::new(so_far.clone()));
                }
                Answer::ContractDetail(Box::new(detail))
            }
            Query::Timeline(place) => {
                let (project, state) = self.place(place)?.state()?;
                Answer::Timeline(Timeline::read(
                    &project.ledger,
                    &state.decisions,
                    &project.subject(&place.contract),
                    RUNS_IN_HISTORY,
                    RunHead::title,
                )?)
            }
            Query::Record => {
                let (project, state) = self.home.state()?;
                Answer::Record(Box::new(Record::read(project, state, Time::default())?))
            }
            Query::LaneFiles => {
                let lanes = self.lanes.clone();
                let of_lane = |lane: Lane| {
                    let (project, state) = self.worktree(&lane.run.facts.folder).and_then(WorktreeCache::state).ok()?;
                    Some((ContractPlace::of(&lane.run), lane.files(&project.repo, &state.snapshot.tree).ok()?))
                };
                Answer::LaneFiles(lanes.into_iter().filter_map(of_lane).collect())
            }
            Query::Comparison(RunPair { older, newer }) => Answer::Comparison {
                comparison: Box::new(compare::compare(home, *older, *newer)?),
                runs: Box::new([home.run(*older)?, home.run(*newer)?]),
            },
            Query::Operations(RunPair { older, newer }) => {
                Answer::Operations(compare::compare(home, *older, *newer)?.operations(home)?)
            }
            Query::Diff(folder, change) => {
                Answer::Diff(Arc::new(FileDiff::of(&self.worktree(folder)?.project.repo, change)?))
            }
            Query::ChangeDiff(request) => {
                let project = &self.worktree(&request.folder)?.project;
                Answer::ChangeDiff(Arc::new(ChangeDiff::read(project, &request.changes, request.white_space)?))
            }
            Query::Tests(folder) => {
                let tests = bind::tests(self.worktree(folder)?.state()?.1).into_iter();
                Answer::Tests(tests.map(|test| (test.selector, test.item.source.at.path)).collect())
            }
            Query::BeginPlan(place) => {
                let worktree = self.place(place)?;
                worktree.invalidate(Changed::Files);
                let (project, state) = worktree.state()?;
                Answer::BeginPlan(Box::new(background::plan(project, state, &place.contract)?))
            }
            Query::MergePlan(place) => {
                let other = Project::open(&place.folder, Access::Look)?;
                Answer::MergePlan(Box::new(merge::plan(home, &other, &place.contract)?))
            }
            Query::StampPlan(place) => {
                let worktree = self.place(place)?;
                worktree.invalidate(Changed::Files);
                let (project, state) = worktree.state()?;
                let plan = |placement| {
                    Ok(Answer::StampPlan(
                        Box::new(stamp::plan(&project.ledger, state, state.tracked(&place.contract)?, placement)?),
                        placement,
                    ))
                };
                plan(Placement::InPlace).or_else(|error: Error| {
                    if error.kind == ErrorKind::Published { plan(Placement::NewCommit) } else { Err(error) }
                })?
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_query_that_is_dropped_and_asked_again_during_one_read_is_answered_again() {
        let folder = tempfile::tempdir().unwrap();
        assert!(
            crate::base::process::command("git").args(["init", "-q"]).current_dir(&folder).status().unwrap().success()
        );
        let ((to_loop, messages), (requests, inbox)) = (channel(), channel());
        let project = Project::open(folder.path(), Access::Look).unwrap();
        let mut reader = ReaderThread::new(project, MsgSender(to_loop), channel().0);
        let query = Query::Tests(folder.path().into());
        reader.queries = vec![query.clone()];
        for queries in [vec![], vec![query.clone()]] {
            requests.send(ReaderMsg::Subscribe(queries)).ok();
        }
        drop(requests);
        reader.serve(&inbox);
        assert!(messages.try_iter().any(|msg| matches!(msg, Msg::Answered(answered, _) if answered == query)));
    }
}
