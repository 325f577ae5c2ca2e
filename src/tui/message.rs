//! What passes between `update` and the runtime.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Rect;

use super::contract_index::ContractIndex;
use super::highlight::{Highlighted, Snippet};
use crate::base::{RepoPath, Result};
use crate::ledger::{Digest, Note, Run, RunHead, RunId, Time, ViewMark};
use crate::review::agents::background::BeginPlan;
use crate::review::agents::lanes::{Lane, LaneFiles};
use crate::review::decide::drop_hunk::{DroppedHunk, SeenHunk};
use crate::review::inbox::merge::MergePlan;
use crate::review::queries::compare::Comparison;
use crate::review::queries::detail::ContractDetail;
use crate::review::queries::record::Record;
use crate::review::queries::standing::StandingRow;
use crate::review::queries::timeline::Timeline;
use crate::review::reading::ChangeDiff;
use crate::review::reading::diff::{FileDiff, WhiteSpace};
use crate::review::run::Reuse;
use crate::review::stamps::stamp::StampPlan;
use crate::rules::Selection;
use crate::settings::personal::AgentKind;
use crate::start::plans::PlanRow;
use crate::vcs::{Change, ObjectId, Placement, Vcs};
use crate::verdict::{CheckId, Verdict};

#[derive(Debug, Clone)]
pub enum Msg {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Resized,
    /// Another program has had the terminal. All that was typed before has arrived.
    TerminalLent,
    /// The time, sent before each frame.
    Clock(Time),
    Drawn(FrameInfo),
    Overview(Result<Overview>),
    Lanes(Vec<Lane>),
    Answered(Query, Arc<Answer>),
    Highlighted(u64, Arc<Highlighted>),
    Progress(String),
    /// Carries a sentence for the user, which may be empty.
    RunEnded(Result<String>),
    Decided(Result<String>),
    /// Carries the contract to select, and a sentence for the user.
    Started(Result<(Option<RepoPath>, String)>),
    Driven(ContractPlace, Result<Driven>),
    Edited(Result<()>),
    /// These marks could not be set or cleared in the ledger.
    MarksNotSaved(Vec<(ViewMark, bool)>, String),
    Journal(Vec<String>),
    Quit,
}

#[derive(Debug, Clone, strum::IntoStaticStr)]
pub enum Effect {
    /// Replaces the earlier queries. Each is answered now, and again whenever its answer may have changed.
    Subscribe(Vec<Query>),
    Highlight(Vec<Snippet>),
    Run(RunJob),
    CancelRun,
    Decide(ContractPlace, Decision),
    Stamp {
        place: ContractPlace,
        plan: Box<StampPlan>,
        placement: Placement,
        message: String,
    },
    Start(StartJob),
    Drive(ContractPlace, DriveJob),
    /// Hands the terminal to `specdeck setup`.
    SetUp,
    Edit {
        file: PathBuf,
        line: usize,
    },
    /// Sets or clears each viewed mark.
    SaveMarks(Vec<(ViewMark, bool)>),
    Copy(String),
    ReadJournal,
    Bell,
    Suspend,
    Quit,
}

/// Writes a contract, or a line of one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StartJob {
    New { name: String, from_diff: bool },
    Import(RepoPath),
    Bind { place: ContractPlace, scenario: String, test: String },
}

/// Acts on an agent, or on what it wrote.
#[derive(Debug, Clone)]
pub enum DriveJob {
    Begin {
        /// Seals the contract that has this digest first.
        seal: Option<Digest>,
        /// Makes this the person's agent first.
        chosen: Option<AgentKind>,
    },
    Stop,
    Drop(Box<SeenHunk>),
    BringBack(Box<DroppedHunk>),
}

#[derive(Debug, Clone)]
pub enum Driven {
    /// Carries where the agent works.
    Begun(ContractPlace),
    Stopped,
    Dropped(Box<DroppedHunk>),
    /// Carries the hunk's file and line.
    BroughtBack(String),
}

/// One contract in the worktree at `folder`, or in a revision that is seen from there.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ContractPlace {
    pub folder: PathBuf,
    pub revision: Option<String>,
    pub contract: RepoPath,
}

impl ContractPlace {
    pub fn of(run: &RunHead) -> Self {
        Self {
            folder: run.facts.folder.clone(),
            revision: run.subject.worktree.revision().map(String::from),
            contract: run.subject.contract.clone(),
        }
    }
}

/// The state of the worktree in which the cockpit was opened.
#[derive(Debug, Clone)]
pub struct Overview {
    pub root: PathBuf,
    pub vcs: Vcs,
    pub base: String,
    pub snapshot: ObjectId,
    /// What `--at` named.
    pub revision: Option<String>,
    /// How many decisions wait for a sync.
    pub unshared: usize,
    /// There are branches to review, and a remote to fetch them from.
    pub may_fetch: bool,
    /// The settings name the models of a challenge.
    pub has_models: bool,
    /// The person has set an agent, or has one to choose.
    pub has_agent: bool,
    pub rows: Vec<StandingRow>,
    pub plans: Vec<PlanRow>,
    pub index: Arc<ContractIndex>,
    pub warnings: Vec<String>,
}

impl Overview {
    pub fn here(&self, contract: RepoPath) -> ContractPlace {
        ContractPlace { folder: self.root.clone(), revision: self.revision.clone(), contract }
    }

    pub fn place_of(&self, row: &StandingRow) -> ContractPlace {
        match row.change.as_deref() {
            Some(it) => {
                ContractPlace { folder: it.folder.clone(), revision: it.revision.clone(), contract: row.path.clone() }
            }
            None => self.here(row.path.clone()),
        }
    }
}

/// Something that the screen asks the reader thread for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Query {
    /// Without a run's number, it is about the latest run.
    ContractDetail(ContractPlace, Option<RunId>),
    Timeline(ContractPlace),
    LaneFiles,
    Record,
    Comparison(RunPair),
    Operations(RunPair),
    Diff(PathBuf, Change),
    ChangeDiff(DiffRequest),
    StampPlan(ContractPlace),
    BeginPlan(ContractPlace),
    MergePlan(ContractPlace),
    /// The tests in the worktree at this folder.
    Tests(PathBuf),
}

/// Asks for the diffs of many files. It is hashed once, because queries are looked up at every key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffRequest {
    hash: u64,
    pub folder: PathBuf,
    pub changes: Arc<Vec<Change>>,
    pub white_space: WhiteSpace,
}

impl DiffRequest {
    pub fn new(folder: &Path, changes: Vec<Change>, white_space: WhiteSpace) -> Self {
        let mut hasher = DefaultHasher::new();
        (folder, &changes, white_space).hash(&mut hasher);
        Self { hash: hasher.finish(), folder: folder.into(), changes: changes.into(), white_space }
    }
}

impl Hash for DiffRequest {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hash.hash(hasher);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RunPair {
    pub older: RunId,
    pub newer: RunId,
}

#[derive(Debug)]
pub enum Answer {
    ContractDetail(Box<ContractDetail>),
    Timeline(Timeline),
    Record(Box<Record>),
    LaneFiles(Vec<(ContractPlace, LaneFiles)>),
    Comparison {
        comparison: Box<Comparison>,
        runs: Box<[Run; 2]>,
    },
    Operations(String),
    Diff(Arc<FileDiff>),
    ChangeDiff(Arc<ChangeDiff>),
    StampPlan(Box<StampPlan>, Placement),
    BeginPlan(Box<BeginPlan>),
    MergePlan(Box<MergePlan>),
    /// The selector and the file of each.
    Tests(Vec<(String, RepoPath)>),
    Failed(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunJob {
    One(ContractPlace, Selection),
    /// The gates that an approval needs and the latest run left out.
    Complete(ContractPlace),
    Prove(ContractPlace, Reuse),
    Challenge(ContractPlace),
    All,
    /// The contracts in play whose runs a change has outdated.
    Outdated,
    /// The approved changes, merged into trunk.
    Together,
    /// Merges this worktree into the cockpit's own, as the reviewer saw it planned.
    Merge(ContractPlace, Box<MergePlan>),
    Sync,
}

/// Each carries what the reviewer saw, and is refused if that is no longer so.
#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Seal(Digest),
    Approve {
        run: RunId,
        note: String,
    },
    Rule {
        run: RunId,
        scenario: String,
        verdict: Verdict,
        note: String,
    },
    Waive {
        run: RunId,
        check: CheckId,
        note: String,
    },
    /// Hides the finding that has this cause.
    Dismiss {
        run: RunId,
        cause: String,
    },
    Comment(Note),
    SendBack(String),
    /// Sends the work back with a note on each weak place in the proof of this run.
    SendWeakLines {
        run: RunId,
        note: String,
    },
    /// Sends the work back with the claim of this run that has this cause.
    SendClaim {
        run: RunId,
        cause: String,
        note: String,
    },
    /// Adds paths to the allow-list of the contract that has this digest.
    Allow {
        digest: Digest,
        paths: Vec<RepoPath>,
    },
    /// Hides a lane until it has a later run than this.
    DismissLane(RunId),
}

/// Every screen has up to three panes, from the general to the particular.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    /// The contracts or, in Acceptance, the contract's text.
    Side,
    /// Checks, files, lanes or runs.
    #[default]
    List,
    /// The details of what is selected in the list.
    Reader,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Screen {
    #[default]
    Contracts,
    Live,
    History,
    Record,
}

/// Where the last frame put things, and which code it could not highlight yet.
#[derive(Debug, Clone, Default)]
pub struct FrameInfo {
    pub panes: Vec<(Pane, Viewport)>,
    pub overlay: Option<Viewport>,
    pub tabs: Vec<(Rect, Screen)>,
    pub is_too_small: bool,
    pub unhighlighted: Vec<Snippet>,
    /// Milliseconds until a time on screen reads differently.
    pub expires_in: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Viewport {
    pub area: Rect,
    pub top: usize,
    /// The item on each screen row.
    pub items: Vec<usize>,
    /// For text that scrolls without a selection: the last possible `top`.
    pub last_top: usize,
    /// The lines of that text which hold the search term.
    pub matches: Vec<usize>,
}

impl FrameInfo {
    pub fn viewport(&self, pane: Pane) -> Option<&Viewport> {
        self.panes.iter().find(|(shown, _)| *shown == pane).map(|(_, viewport)| viewport)
    }
}
