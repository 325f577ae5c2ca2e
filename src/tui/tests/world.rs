//! A shop with four contracts: one failing, one undecided, one passing and one that cannot be read.

use std::sync::Arc;

use crate::base::RepoPath;
use crate::contract::{self, Problem, SourceFile};
use crate::ledger::{
    Annotations, Base, CheckSummary, Completeness, Exhibit, Finding, FindingKind, Note, Run, RunFacts, RunHead, RunId,
    RunState, Subject, Time, Version,
};
use crate::review::agents::lanes::Lane;
use crate::review::queries::compare::{Comparison, VerdictChange};
use crate::review::queries::detail::ContractDetail;
use crate::review::queries::second_look::{FirstLook, SecondLook};
use crate::review::queries::standing::{self, StandingRow};
use crate::review::queries::timeline::{Mark, Timeline};
use crate::review::reading::ChangeDiff;
use crate::review::reading::diff::{Contents, FileDiff};
use crate::review::reading::tests::change_of;
use crate::review::run::attempts::AttemptHistory;
use crate::rules::RunResult;
use crate::rules::loops::Stall;
use crate::rules::standings::Standing;
use crate::tui::contract_index::ContractIndex;
use crate::tui::message::{Answer, Overview, Query};
use crate::vcs::{Change, ObjectId, Vcs};
use crate::verdict::proof::Proof;
use crate::verdict::{
    Check, CheckId, CheckKind, Evidence, Location, PathFinding, PathJudgment, TestResult, TestSource, Unchecked,
    Verdict,
};

pub const NOW: Time = Time(1_800_000_000_000);
pub const FAILING: &str = "specs/sign-up.spec.md";
pub const UNDECIDED: &str = "specs/receipt.spec.md";
pub const PASSING: &str = "specs/money/refund.spec.md";
const BROKEN: &str = "specs/torn.spec.md";
const ROOT: &str = "/shop";

pub struct World {
    /// Oldest first.
    pub runs: Vec<Run>,
    pub lanes: Vec<Lane>,
    pub snapshot: ObjectId,
    pub is_empty: bool,
    /// Each changed file's path, old text and new text.
    pub files: Vec<(&'static str, String, String)>,
    /// The same, from the code that was sent back.
    pub since_sent_back: Vec<(&'static str, String, String)>,
    pub proof: Option<Arc<Proof>>,
    pub sent_notes: Vec<Note>,
    pub drafts: Vec<Note>,
}

pub fn tree(digit: char) -> ObjectId {
    ObjectId::parse(&digit.to_string().repeat(40)).unwrap()
}

fn name_of(path: &str) -> &'static str {
    match path {
        FAILING => "Sign-up",
        UNDECIDED => "Printed receipt",
        _ => "退款接口",
    }
}

fn contract_text(path: &str) -> String {
    format!(
        "spec: task\nname: \"{}\"\n---\n## Intent\nOne mailbox gets one account.\n## Decisions\n- The status is 409\n\
         ## Boundaries\n### Allowed Changes\n- src/**\n## Completion Criteria\n\
         Scenario: A duplicate is rejected\n  Test: rejects\n  Given an account\n  When it registers again\n  Then the status is \"409\"\n",
        name_of(path)
    )
}

pub fn scenario(verdict: Verdict, output: &str) -> Check {
    let at = |line| Location { path: "tests/api.rs".into(), line };
    let text = "#[test]\nfn rejects() {\n    assert_eq!(register(), 409);\n}".into();
    let test = TestResult {
        id: "rejects".into(),
        name: "rejects".into(),
        verdict,
        message: String::new(),
        failed_at: (verdict == Verdict::Fail).then(|| at(9)),
        output: output.into(),
        duration_ms: 12,
        source: Some(TestSource { at: at(7), text, helpers: Vec::new() }),
    };
    let reason = if verdict == Verdict::Fail { "left: 201, right: 409" } else { "rejects passed" };
    Check {
        duration_ms: 12,
        ..Check::new(CheckKind::Scenario, "A duplicate is rejected", verdict, reason).with([Evidence::Test(test)])
    }
}

fn violation() -> Check {
    let judged =
        [("deploy/prod.toml", PathFinding::Outside), ("src/api.rs", PathFinding::Allowed { rule: "src/**".into() })];
    Check::new(CheckKind::Boundaries, "", Verdict::Fail, "1 of 2 files outside")
        .with(judged.map(|(path, finding)| Evidence::Path(PathJudgment { path: path.into(), finding })))
}

fn stored(files: &[(&str, String, String)]) -> (Vec<Change>, Contents) {
    change_of(&files.iter().map(|(path, before, after)| (*path, before.as_str(), after.as_str())).collect::<Vec<_>>())
}

fn changed_files() -> Vec<(&'static str, String, String)> {
    let file =
        |first: &str, last: &str| format!("replicas = {first}\n{}\t名前 = \"{last}\"\n", "kept = true\n".repeat(20));
    ["deploy/prod.toml", "src/api.rs"].map(|path| (path, file("2", "old"), file("9000", "new\x1b[2J"))).into()
}

fn outcomes(run: &Run) -> Vec<CheckSummary> {
    CheckSummary::of_all(&run.checks)
}

impl World {
    pub fn new() -> Self {
        let mut world = Self {
            runs: Vec::new(),
            lanes: Vec::new(),
            snapshot: tree('a'),
            is_empty: false,
            files: changed_files(),
            since_sent_back: Vec::new(),
            proof: None,
            sent_notes: Vec::new(),
            drafts: Vec::new(),
        };
        let output = "\x1b[31mfailed\x1b[0m \x1b]2;title\x07here\n0 passed; 1 failed";
        world.add_run(FAILING, vec![scenario(Verdict::Pass, "")]);
        world.add_run(FAILING, vec![scenario(Verdict::Fail, output), violation()]);
        world.add_run(
            UNDECIDED,
            vec![scenario(Verdict::Pass, ""), Check::new(CheckKind::Manual, "Looks right", Verdict::Skip, "no test")],
        );
        let exhibit = Exhibit::Texts {
            path: "tests/api.rs".into(),
            line: 8,
            before: "assert!(ok());".into(),
            after: "assert!(true);".into(),
        };
        world.add_run(PASSING, vec![scenario(Verdict::Pass, "1 passed; 0 failed")]).annotations = Annotations {
            unchecked: vec![Unchecked::new("Never log a card", "prose")],
            findings: vec![Finding::new(FindingKind::TestChanged, "rejects was edited".into(), Some(exhibit))],
            ..Annotations::default()
        };
        world.lanes = vec![world.lane(1, Some(Stall::NoProgress)), world.lane(2, None)];
        world
    }

    pub fn add_run(&mut self, path: &str, checks: Vec<Check>) -> &mut Run {
        let id = self.runs.len() as i64 + 1;
        let started = Time(NOW.0 - 600_000 + id * 60_000);
        let mut facts = RunFacts {
            name: name_of(path).into(),
            folder: ROOT.into(),
            version: Version { snapshot: self.snapshot.clone(), ..Version::default() },
            base: Base { commit: Some(tree('b')), tree: tree('c'), why: "fork from main".into() },
            attempt: self.runs_of(&path.into()).count() as u32 + 1,
            completeness: Completeness::Complete,
            ..RunFacts::default()
        };
        facts.count(&checks);
        let subject = Subject { contract: path.into(), ..Subject::default() };
        let head = RunHead { id: RunId::Recorded(id), subject, started, state: RunState::Ended(started), facts };
        self.runs.push_mut(Run { head, checks, annotations: Annotations::default() })
    }

    pub fn lane(&self, index: usize, stall: Option<Stall>) -> Lane {
        let run = &self.runs[index];
        let attempts = self.runs_of(&run.head.subject.contract).map(|run| run.head.clone()).collect();
        Lane {
            run: run.head.clone(),
            outcomes: outcomes(run),
            findings: run.annotations.findings.len(),
            proof: run.annotations.proof,
            history: AttemptHistory { attempts, stall, ..AttemptHistory::default() },
            halt: None,
            is_approved: false,
            agent: None,
            last_activity: run.head.started,
        }
    }

    fn runs_of(&self, path: &RepoPath) -> impl DoubleEndedIterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.head.subject.contract == *path)
    }

    fn row(&self, path: &RepoPath) -> StandingRow {
        let problem = Problem {
            path: path.clone(),
            line: 3,
            text: "inherits: projcet".into(),
            cause: "no such parent".into(),
            fix: "check its spelling".into(),
        };
        let broken = standing::broken(path, &problem);
        let Some(RunHead { id, facts, .. }) = self.runs_of(path).next_back().map(|run| &run.head) else {
            return broken;
        };
        let score = |run: &Run| (run.head.facts.summary.passed as u32, run.head.facts.summary.total as u32);
        StandingRow {
            name: facts.name.clone(),
            standing: Standing::of(RunResult::of(facts.summary)),
            at_rest: Standing::of(RunResult::of(facts.summary)),
            stale: facts.version.snapshot != self.snapshot,
            summary: Some(facts.summary),
            score: Some(facts.score()),
            run: Some(*id),
            trend: self.runs_of(path).map(score).collect(),
            problem: None,
            ..broken
        }
    }

    pub fn overview(&self) -> Overview {
        let rows = [PASSING, UNDECIDED, FAILING, BROKEN]
            .iter()
            .filter(|_| !self.is_empty)
            .map(|path| self.row(&(*path).into()));
        let contracts = rows.clone().filter_map(|row| Some((row.path.clone(), self.detail(&row.path, None).contract?)));
        Overview {
            revision: None,
            unshared: 0,
            may_fetch: false,
            has_models: false,
            has_agent: false,
            root: ROOT.into(),
            vcs: Vcs::Git,
            base: "bbbbbbb (fork from main)".into(),
            snapshot: self.snapshot.clone(),
            rows: rows.collect(),
            plans: Vec::new(),
            index: Arc::new(ContractIndex {
                contracts: contracts.collect(),
                files: vec!["deploy/prod.toml".into(), "src/api.rs".into()],
            }),
            warnings: Vec::new(),
        }
    }

    fn run(&self, id: RunId) -> Run {
        self.runs[id.number().unwrap() as usize - 1].clone()
    }

    fn detail(&self, path: &RepoPath, run: Option<RunId>) -> ContractDetail {
        let row = self.row(path);
        let source = SourceFile { path: path.clone(), text: contract_text(path.as_str()) };
        let contract = row.problem.is_none().then(|| Arc::new(contract::restore(&[source]).unwrap()));
        let run = run.or(row.run).map(|id| self.run(id));
        ContractDetail {
            proof: self.proof.clone(),
            contract_of_run: contract.clone(),
            contract,
            diagnostics: Vec::new(),
            base: self.runs[0].head.facts.base.clone(),
            version: Version { snapshot: self.snapshot.clone(), ..Version::default() },
            is_stale: run.as_ref().is_some_and(|run| run.head.facts.version.snapshot != self.snapshot),
            run,
            row,
            changes: stored(&self.files).0,
            seal: None,
            changes_since_seal: Vec::new(),
            stamped_commit: None,
            before_amendment: None,
            settings_changes: Vec::new(),
            second_look: (!self.since_sent_back.is_empty()).then(|| SecondLook {
                after: FirstLook::SentBack,
                contract: Vec::new(),
                files: stored(&self.since_sent_back).0,
                from_trunk: 30,
            }),
            halt: None,
            halted_by: None,
            resumable: None,
            has_agent_at_work: false,
            commits: Vec::new(),
            stop_report: Vec::new(),
            sent_notes: self.sent_notes.clone(),
            drafts: self.drafts.clone(),
            reviewer: "Reviewer <reviewer@example.com>".into(),
        }
    }

    fn contents(&self) -> Contents {
        stored(&[&self.files[..], &self.since_sent_back].concat()).1
    }

    pub fn answer(&self, query: &Query) -> Answer {
        match query {
            Query::ContractDetail(place, run) => Answer::ContractDetail(Box::new(self.detail(&place.contract, *run))),
            Query::Timeline(place) => Answer::Timeline(Timeline {
                runs: self.runs_of(&place.contract).map(|run| (run.head.clone(), outcomes(run))).collect(),
                marks: vec![Mark { at: Time(NOW.0 - 510_000), symbol: "§", text: "sealed by Reviewer".into() }],
            }),
            Query::Record => Answer::Record(Box::new(super::record::sample())),
            Query::Tests(_) => Answer::Tests(Vec::new()),
            Query::LaneFiles => Answer::LaneFiles(Vec::new()),
            Query::Comparison(pair) => {
                let runs = [self.run(pair.older), self.run(pair.newer)];
                let turn = VerdictChange {
                    check: CheckId::Scenario("A duplicate is rejected".into()),
                    before: Some(Verdict::Pass),
                    after: Some(Verdict::Fail),
                };
                let (older, newer) = (runs[0].head.clone(), runs[1].head.clone());
                let comparison = Comparison {
                    older,
                    newer,
                    verdicts: vec![turn],
                    contract: vec!["boundary widened".into()],
                    files: stored(&self.files).0,
                };
                Answer::Comparison { comparison: Box::new(comparison), runs: Box::new(runs) }
            }
            Query::Diff(_, change) => {
                let contents = self.contents();
                let [before, after] =
                    [&change.before, &change.after].map(|id| id.as_ref().and_then(|id| contents.text(id)));
                Answer::Diff(Arc::new(FileDiff::between(&before.unwrap_or_default(), &after.unwrap_or_default(), 1)))
            }
            Query::ChangeDiff(request) => {
                Answer::ChangeDiff(Arc::new(ChangeDiff::of(&request.changes, &self.contents(), request.white_space)))
            }
            Query::BeginPlan(_) | Query::MergePlan(_) => Answer::Failed("there is no worktree".into()),
            Query::Operations(_) | Query::StampPlan(_) => Answer::Failed("cannot stamp: there is no approval".into()),
        }
    }
}
