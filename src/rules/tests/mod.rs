//! Tables of facts, each with the decision that the rules must give.

mod deciding;
mod gates;

use std::collections::HashSet;
use std::sync::Arc;

use super::answers::{self, AnswerFacts, PathAnswer};
use super::approvals::{self, ApprovalFacts, NoApproval, PastRun};
use super::seals::{self, CommitPlace, SealState, StampedCommit};
use super::stamps::{self, StampFacts, StampState};
use super::standings::{self, Standing, StandingFacts};
use super::writes::{self, WriteFacts};
use super::*;
use crate::contract::{self, Contract, SourceFile};
use crate::ledger::*;
use crate::settings::Uncontracted;
use crate::vcs::trailers::Stamp;
use crate::vcs::{ChangeKind, ObjectId, Patch};
use crate::verdict::Verdict::{Fail, Pass, PendingReview, Skip, Uncertain};
use crate::verdict::{Check, CheckKind, Summary, Verdict};

const PATH: &str = "a.spec";

fn tree(digit: char) -> ObjectId {
    ObjectId::parse(&digit.to_string().repeat(40)).unwrap()
}

fn version(text: &str, code: char) -> Version {
    Version { digest: Digest::of(&[], text), snapshot: tree(code) }
}

fn now() -> Version {
    version("now", 'a')
}

fn subject() -> Subject {
    Subject { contract: PATH.into(), ..Subject::default() }
}

fn events(kinds: &[EventKind]) -> Vec<Event> {
    let event = |(clock, kind): (i64, &EventKind)| Event {
        id: EventId::of(&clock.to_string()),
        clock,
        subject: subject(),
        at: Time(clock),
        signer: Signer { who: "R".into(), how: How::Flag },
        kind: kind.clone(),
        received: None,
    };
    // Newest first, since the order in which a log gets them must not matter.
    (1..).zip(kinds).map(event).collect::<Vec<_>>().into_iter().rev().collect()
}

fn log(kinds: &[EventKind]) -> DecisionLog {
    DecisionLog::new(events(kinds))
}

fn seal(text: &str) -> EventKind {
    EventKind::Seal { digest: Digest::of(&[], text), began_at: None, base_settings: String::new() }
}

fn approval(version: Version) -> EventKind {
    let result = Box::new(ApprovedResult { summary: Summary::of([Pass]), ..ApprovedResult::default() });
    EventKind::Approval { run: RunId::Recorded(5), version, base: Base::default(), note: String::new(), result }
}

fn rejection(code: char) -> EventKind {
    EventKind::Rejection { notes: Vec::new(), snapshot: Some(tree(code)), patches: Vec::new() }
}

fn stamp() -> EventKind {
    EventKind::Stamp { run: RunId::Recorded(5), version: now(), commit: tree('c') }
}

fn halt() -> EventKind {
    EventKind::Halt { digest: now().digest, reason: "stuck".into() }
}

fn run(id: i64, checks: &[(CheckKind, Verdict)]) -> Run {
    let checks: Vec<_> = checks
        .iter()
        .enumerate()
        .map(|(at, (kind, verdict))| Check::new(*kind, at.to_string(), *verdict, "why"))
        .collect();
    let summary = Summary::of(checks.iter().map(|check| check.verdict));
    let facts = RunFacts { version: now(), summary, completeness: Completeness::Complete, ..RunFacts::default() };
    let head = RunHead {
        id: RunId::Recorded(id),
        subject: subject(),
        started: Time(id),
        state: RunState::Ended(Time(id)),
        facts,
    };
    Run { head, checks, annotations: Annotations::default() }
}

fn past(id: i64, kind: CheckKind, verdict: Verdict) -> PastRun {
    let run = run(id, &[(kind, verdict)]);
    PastRun { checks: CheckSummary::of_all(&run.checks), head: run.head }
}

fn contract(path: &str, front: &str, body: &str) -> Contract {
    contract::restore(&[SourceFile { path: path.into(), text: format!("spec: task\nname: A\n{front}---\n{body}") }])
        .unwrap()
}

fn tracked(front: &str) -> TrackedContract {
    TrackedContract { contract: Arc::new(contract(PATH, front, "")), digest: now().digest, seal: None, stamp: None }
}

fn commit(has_tree: char, place: CommitPlace) -> StampedCommit {
    let (digest, stamped) = (Some(now().digest.as_str().into()), Some(tree('a').as_str().into()));
    let trailers = Stamp { digest, tree: stamped, approved_by: Some("R".into()), ..Stamp::default() };
    StampedCommit { id: tree('c'), tree: tree(has_tree), trailers, place, is_carried: false }
}

#[test]
fn a_run_passes_only_if_something_was_checked_and_all_of_it_passed() {
    for (verdicts, result, agent_may_stop, commit_may_pass) in [
        (&[][..], RunResult::NothingChecked, false, true),
        (&[Pass, Pass], RunResult::Passed, true, true),
        (&[Pass, PendingReview], RunResult::AwaitsReview, true, true),
        (&[Pass, Skip], RunResult::Undecided, false, false),
        (&[PendingReview, Uncertain], RunResult::Undecided, false, false),
        (&[Skip, Fail], RunResult::Failed, false, false),
    ] {
        let found = RunResult::of(Summary::of(verdicts.iter().copied()));
        assert_eq!(
            (found, found.lets_the_agent_stop(), found.lets_a_commit_through()),
            (result, agent_may_stop, commit_may_pass)
        );
    }
    let mut head = run(1, &[(CheckKind::Scenario, Pass)]).head;
    head.facts.completeness = Completeness::HeldBack;
    assert_eq!(head.result(), RunResult::Undecided);
    head.state = RunState::Interrupted;
    assert_eq!(head.result(), RunResult::Unfinished);
}

#[test]
fn only_a_recorded_or_shipped_stamp_in_reach_closes_a_seal() {
    for (kinds, commits, expected) in [
        (vec![], vec![], "unsealed"),
        (vec![seal("now")], vec![], "open"),
        (vec![seal("now"), EventKind::Unseal], vec![], "unsealed"),
        (vec![seal("now"), stamp()], vec![commit('a', CommitPlace::Branch)], "recorded"),
        (vec![seal("now"), stamp()], vec![], "open"),
        (vec![seal("now")], vec![commit('a', CommitPlace::Branch)], "open"),
        (vec![stamp(), seal("now")], vec![commit('a', CommitPlace::Branch)], "open"),
        (vec![seal("now"), stamp()], vec![commit('b', CommitPlace::Branch)], "open"),
        (vec![seal("now"), stamp()], vec![commit('b', CommitPlace::Trunk)], "recorded"),
        (
            vec![seal("now"), stamp()],
            vec![StampedCommit { is_carried: true, ..commit('b', CommitPlace::Branch) }],
            "recorded",
        ),
        (vec![seal("now")], vec![commit('b', CommitPlace::Trunk)], "open"),
        (vec![seal("now")], vec![commit('b', CommitPlace::Shipped)], "only trailers"),
        (vec![stamp(), seal("now")], vec![commit('b', CommitPlace::Shipped)], "open"),
        (vec![], vec![commit('a', CommitPlace::Branch)], "only trailers"),
    ] {
        let found = match seals::state(&log(&kinds), &PATH.into(), &commits) {
            SealState::Unsealed => "unsealed",
            SealState::Open(_) => "open",
            SealState::Stamped(stamp) => stamp.recorded.map_or("only trailers", |_| "recorded"),
        };
        assert_eq!(found, expected, "{kinds:?} {commits:?}");
    }
}

#[test]
fn an_approval_stands_until_something_speaks_against_it() {
    use NoApproval::*;
    let given = || approval(now());
    let ruling = EventKind::Ruling {
        run: RunId::Unrecorded,
        version: now(),
        scenario: "S".into(),
        verdict: Fail,
        note: String::new(),
    };
    let from_another_base = |kind| {
        let mut run = past(6, kind, Fail);
        run.head.facts.base.tree = tree('f');
        Some(run)
    };
    let withdrawn = || Some(LaterRunDidNotPass(RunId::Recorded(6)));
    for (kinds, latest, expected) in [
        (vec![], None, Some(NotGiven)),
        (vec![given()], None, None),
        (vec![given(), approval(version("now", 'b'))], None, None),
        (vec![approval(version("now", 'b'))], None, Some(CodeChanged(tree('b')))),
        (vec![approval(version("old", 'a'))], None, Some(ContractChanged)),
        (vec![given(), rejection('b')], None, Some(NotGiven)),
        (vec![rejection('a'), given()], None, None),
        (vec![given(), seal("now")], None, None),
        (vec![given(), seal("other"), seal("now")], None, Some(SealedOtherwise)),
        (vec![given(), halt()], None, Some(Halted("stuck".into()))),
        (vec![given(), ruling], None, Some(RuledToFail("S".into()))),
        (vec![given()], Some(past(6, CheckKind::Scenario, Pass)), None),
        (vec![given()], Some(past(4, CheckKind::Scenario, Fail)), None),
        (vec![given()], Some(past(6, CheckKind::Scenario, Uncertain)), withdrawn()),
        (vec![given()], Some(past(6, CheckKind::Suite, Fail)), withdrawn()),
        (vec![given()], from_another_base(CheckKind::Boundaries), None),
        (vec![given()], from_another_base(CheckKind::Required), withdrawn()),
    ] {
        let facts = ApprovalFacts {
            decisions: &log(&kinds),
            subject: &subject(),
            now: &now(),
            open_seal: None,
            latest_run: latest.as_ref(),
        };
        assert_eq!(approvals::standing(&facts).err(), expected, "{kinds:?} {latest:?}");
    }
}

#[test]
fn only_a_complete_run_in_which_all_passes_may_be_approved() {
    use CheckKind::{Manual, Scenario, SentBack, Suite};
    let changed = |change: fn(&mut RunHead)| {
        let mut run = run(1, &[(Scenario, Pass)]);
        change(&mut run.head);
        run
    };
    for (run, refusal) in [
        (run(1, &[(Scenario, Pass), (Suite, Pass)]), ""),
        (run(1, &[(SentBack, Fail), (Scenario, Pass)]), ""),
        (run(1, &[(Scenario, Pass), (Suite, Fail)]), "1 check fails (Suite"),
        (run(1, &[(Scenario, Pass), (Suite, Uncertain)]), "waive"),
        (run(1, &[(Scenario, PendingReview), (Manual, Skip)]), "2 checks undecided"),
        (run(1, &[(Suite, Pass)]), "nothing was checked"),
        (changed(|head| head.facts.completeness = Completeness::Deferred), "has not run yet"),
        (changed(|head| head.facts.skipped_boundaries = true), "boundaries"),
        (changed(|head| head.facts.moved = vec!["x".into()]), "files changed"),
        (changed(|head| head.facts.origin = Origin::Imported), "only a summary"),
        (changed(|head| head.state = RunState::Interrupted), "has not ended"),
    ] {
        let said = approvals::check_approvable(&run, None).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(said.contains(refusal) && said.is_empty() == refusal.is_empty(), "{refusal}: {said}");
    }
}

#[test]
fn a_tag_finishes_a_contract_that_is_neither_sealed_nor_new() {
    let done = || tracked("tags: [done]\n");
    let sealed = TrackedContract { seal: log(&[seal("now")]).latest_seal(&PATH.into()), ..done() };
    for (tracked, change, expected) in [
        (tracked(""), None, false),
        (done(), Some(&ChangeKind::Modified), true),
        (done(), Some(&ChangeKind::Added), false),
        (sealed, None, false),
    ] {
        assert_eq!(roles::is_finished(&tracked, change), expected, "{change:?}");
    }
}

#[test]
fn each_changed_path_has_one_answer() {
    use Uncontracted::{Fail, Warn};
    let rules = "## Boundaries\n### Allowed Changes\n- src/**\n### Forbidden\n- db/**\n";
    let task = TrackedContract { contract: Arc::new(contract(PATH, "", rules)), ..tracked("") };
    let (none, passing, failing) = (&[][..], &[(&task, None)][..], &[(&task, Some("it fails".into()))][..]);
    let (nothing, it) = (&[][..], &[&task][..]);
    for (path, is_chore, in_play, waiting, uncontracted, expected) in [
        ("src/a", false, it, none, Fail, "a.spec"),
        ("src/a", true, it, none, Fail, "a.spec"),
        ("x", true, it, none, Fail, "a chore"),
        ("db/x", true, it, none, Fail, "nobody: a.spec forbids it"),
        ("x", false, it, none, Warn, "nobody: no contract in play permits it"),
        ("src/a", false, nothing, passing, Fail, "a.spec, which is open and passes"),
        ("src/a", false, nothing, failing, Fail, "nobody: a.spec permits it, but it fails"),
        ("x", false, nothing, passing, Fail, "nobody: no open contract permits it, and nobody has approved it"),
        ("db/x", true, nothing, passing, Fail, "a chore"),
        ("x", false, nothing, passing, Warn, "unchecked: `uncontracted` is \"warn\""),
        ("x", false, nothing, none, Fail, "unchecked: no task is open"),
    ] {
        let facts = AnswerFacts { in_play, waiting, ancestors: &[], grants: &[], uncontracted };
        let found: PathAnswer = answers::answer(&path.into(), is_chore, &facts);
        assert_eq!(found.to_string(), expected);
    }
}

#[test]
fn a_stamp_holds_on_its_tree_or_on_its_change() {
    let patches = vec![Patch { hash: "0".into(), base: tree('d'), after: None }];
    let stamp = Stamp { path: Some(PATH.into()), passing: true, patches, ..commit('a', CommitPlace::Branch).trailers };
    for (code, holds_patch, text, signature_fault, expected) in [
        ('a', false, "now", None, "exact"),
        ('b', true, "now", None, "carried"),
        ('b', false, "now", None, "not the one that was approved"),
        ('b', true, "other", None, "digest"),
        ('a', true, "now", Some("unsigned"), "unsigned"),
        ('b', true, "now", Some("unsigned"), "unsigned"),
    ] {
        let digest = Digest::of(&[], text);
        let facts = StampFacts { stamp: &stamp, tree: &tree(code), holds_patch, digest: Ok(&digest), signature_fault };
        let found = stamps::state(&facts);
        assert!(found.to_string().contains(expected), "{expected}: {found}");
        assert_eq!(found.passes(true), found == StampState::Exact);
    }
}

#[test]
fn an_approval_is_carried_only_by_a_complete_run_that_passes() {
    let changed = |change: fn(&mut RunFacts)| {
        let mut run = past(6, CheckKind::Scenario, Pass);
        change(&mut run.head.facts);
        Some(run)
    };
    let mut decisions = log(&[approval(version("now", 'b'))]);
    decisions.carry(PATH.into(), version("now", 'b'), now());
    for (run, expected) in [
        (None, Err(NoApproval::AwaitsRun)),
        (changed(|_| {}), Ok((RunId::Recorded(6), now()))),
        (changed(|facts| facts.completeness = Completeness::Deferred), Err(NoApproval::AwaitsRun)),
        (changed(|facts| facts.skipped_boundaries = true), Err(NoApproval::AwaitsRun)),
        (changed(|facts| facts.origin = Origin::Sandboxed), Err(NoApproval::AwaitsRun)),
        (Some(past(6, CheckKind::Scenario, Fail)), Err(NoApproval::LaterRunDidNotPass(RunId::Recorded(6)))),
    ] {
        let (subject, now) = (&subject(), &now());
        let facts = ApprovalFacts { decisions: &decisions, subject, now, open_seal: None, latest_run: run.as_ref() };
        assert_eq!(approvals::standing(&facts).map(|approval| (approval.run, approval.version)), expected);
    }
}

#[test]
fn a_standing_is_the_most_pressing_thing_that_holds() {
    let scenario = |verdict| Some(past(9, CheckKind::Scenario, verdict));
    for (kinds, run, is_approved, expected) in [
        (vec![], None, false, Standing::New),
        (vec![], scenario(Pass), false, Standing::Passing),
        (vec![], scenario(Skip), false, Standing::Undecided),
        (vec![], scenario(Pass), true, Standing::Approved),
        (vec![halt()], scenario(Pass), false, Standing::Halted),
        (vec![rejection('a')], scenario(Pass), false, Standing::Failing),
        (vec![rejection('b')], scenario(Pass), false, Standing::Passing),
        (vec![stamp()], scenario(Pass), true, Standing::Stamped),
        (vec![stamp()], Some(past(9, CheckKind::Manual, Skip)), false, Standing::Stamped),
        (vec![stamp()], scenario(Skip), false, Standing::Undecided),
        (vec![stamp()], scenario(Fail), false, Standing::Failing),
    ] {
        let decisions = log(&kinds);
        let commits = if kinds.contains(&stamp()) { vec![commit('a', CommitPlace::Branch)] } else { vec![] };
        let mut tracked = tracked("");
        if let SealState::Stamped(stamp) = seals::state(&decisions, &PATH.into(), &commits) {
            tracked.stamp = Some(stamp);
        }
        let facts = StandingFacts {
            decisions: &decisions,
            subject: &subject(),
            tracked: &tracked,
            snapshot: &tree('a'),
            run: run.as_ref(),
            is_approved,
        };
        assert_eq!(standings::standing(&facts).0, expected, "{kinds:?} {run:?}");
    }
}

#[test]
fn a_write_is_denied_where_a_sealed_task_would_fail_for_it() {
    let rules =
        |allowed, forbidden| format!("## Boundaries\n### Allowed Changes\n- {allowed}\n### Forbidden\n- {forbidden}\n");
    let both = [contract(PATH, "", &rules("src/**", "db/old/**")), contract("b.spec", "", &rules("db/**", "none/**"))];
    for (sealed, require_seal, path, is_denied) in [
        (&both[..], false, "src/a.rs", false),
        (&both, false, "db/new.sql", false),
        (&both, false, "db/old/1.sql", true),
        (&both, false, "stray", true),
        (&both, false, "b.spec", true),
        (&both, false, "specdeck.toml", true),
        (&[], false, "stray", false),
        (&[], true, "docs/openspec.md", true),
        (&[], true, "specs/New.Spec.md", false),
    ] {
        let in_play: Vec<_> = sealed.iter().map(|contract| &contract.path).collect();
        let facts =
            WriteFacts { sealed, in_play: &in_play, is_chore: false, grants: &[], require_seal, is_ignored: false };
        assert_eq!(writes::objection(&path.into(), &facts).is_some(), is_denied, "{path}");
    }
}

#[test]
fn gc_keeps_the_run_that_withdrew_an_approval() {
    let of_code = |(id, code)| {
        let mut head = run(id, &[(CheckKind::Scenario, Fail)]).head;
        head.facts.version = version("now", code);
        head
    };
    let runs = || [(4, 'a'), (5, 'a'), (6, 'a'), (7, 'a'), (8, 'b'), (9, 'b')].map(of_code).into();
    let dropped = |removed_worktrees: &HashSet<_>| {
        let limits = retention::RetentionLimits {
            newest: 0,
            since: Time(100),
            removed_worktrees,
            with_secrets: &HashSet::new(),
        };
        retention::plan(events(&[approval(now())]), runs(), &limits).old_runs
    };
    assert_eq!(dropped(&HashSet::new()), [8, 6, 4].map(RunId::Recorded));
    assert_eq!(dropped(&HashSet::from([subject().worktree])), [9, 8, 6, 4].map(RunId::Recorded));
}

#[test]
fn a_long_chain_of_dependent_scenarios_waits_for_its_first() {
    let scenario = |at: usize| {
        format!(
            "Scenario: {at}\n  Test: t\n{}  Then it works\n",
            at.checked_sub(1).map(|before| format!("  Depends: {before}\n")).unwrap_or_default()
        )
    };
    let contract =
        contract(PATH, "", &format!("## Completion Criteria\n{}", (0..300).map(scenario).collect::<String>()));
    let mut checks = vec![(CheckKind::Scenario, Pass); 300];
    checks[0] = (CheckKind::Manual, Skip);
    let mut run = run(1, &checks);
    verdicts::settle(&mut run, &contract, &log(&[]), &[]);
    assert_eq!((run.head.facts.summary.skipped, run.checks[299].waits_for.as_deref()), (300, Some("298")));
    assert!(only_a_person_can_settle(&CheckSummary::of_all(&run.checks)));
}
