//! The Record screen, and claims on screen.

use insta::assert_snapshot;

use super::Rig;
use super::world::{NOW, World, tree};
use crate::ledger::{Defect, EventId, Gap, How, RuleTally, Signer, Time};
use crate::review::queries::record::{Accepted, Counts, Record, RuleRecord};
use crate::review::stamps::accepted::Acceptance;
use crate::rules::claims;
use crate::rules::escapes::Escape;
use crate::tui::message::{Decision, Effect, RunJob};
use crate::vcs::trailers::Stamp;
use crate::verdict::challenge::{Argument, Challenge, Claim, ClaimTest, TestOutcome};

pub fn sample() -> Record {
    let (day, who) = ("2026-03-02".parse().unwrap(), "Reviewer <reviewer@example.com>");
    let stamp = Stamp { name: "Halve the price".into(), approved_by: Some(who.into()), ..Stamp::default() };
    let contract = "specs/halve.spec.md";
    let acceptance = Acceptance { contract: contract.into(), stamp, commit: tree('1'), committed: NOW, start: None };
    let (note, files) = ("Odd prices round down".into(), vec!["src/price.rs".into()]);
    let defect = Defect { note, stamped: tree('1'), at: None, files, seen_in: tree('1'), gap: Some(Gap::NotAsked) };
    let signer = Signer { who: who.into(), how: How::Flag };
    let tally = RuleTally { rule: "Boundaries".into(), runs: 40, failures: 9, searches_no_file: false };
    let totals = Counts { accepted: 1, send_backs: 2, waivers: 3, escapes: 1 };
    Record {
        accepted: vec![Accepted { acceptance, at: Time::of_date(day), attempts: Some(3), took_ms: Some(7_200_000) }],
        escapes: vec![Escape { id: EventId::of(""), contract: contract.into(), at: NOW, signer, defect, answer: None }],
        rules: vec![RuleRecord { tally, waivers: 3 }],
        totals,
        weeks: vec![(day, totals), ("2026-03-09".parse().unwrap(), Counts::default())],
        lacks: Vec::new(),
    }
}

#[test]
fn the_record_shows_acceptances_escapes_and_rules() {
    let mut rig = Rig::new(World::new()).sized(80, 26);
    assert_snapshot!(rig.press("4").screen());
    rig.press("a").shows("no contract is selected").press("esc").lacks("Odd prices");
}

#[test]
fn a_claim_shows_both_sides_at_its_line_and_one_key_sends_it_back() {
    let argument = |why: &str| Some(Argument { is_for_the_claim: true, why: why.into() });
    let claim = Claim {
        at_base: None,
        path: "src/api.rs".into(),
        is_known_file: true,
        line: 2,
        title: "Rounds down".into(),
        why: "It truncates".into(),
        test: Some(ClaimTest { path: "tests/odd.rs".into(), content: "fn odd() {}".into(), selector: "odd".into() }),
        outcome: Some(TestOutcome::Fails("1 is not 2".into())),
        skeptic: argument("So it does"),
        referee: argument("The test shows it"),
    };
    let refuted = Claim { title: "Overflows".into(), outcome: Some(TestOutcome::Passes), ..claim.clone() };
    let (mut world, challenge) = (World::new(), Challenge { claims: vec![claim, refuted], ..Challenge::default() });
    for run in &mut world.runs {
        claims::annotate(&mut run.annotations, &challenge);
    }
    let mut rig = Rig::new(world).sized(120, 40);
    rig.press("G a").shows("reproduced: Rounds down").shows("fn odd() {}").lacks("Overflows");
    rig.press("d").shows("The skeptic agrees: So it does").press("esc X").shows("tests/odd.rs");
    let sent = |effect: &Effect| matches!(effect, Effect::Decide(_, Decision::SendClaim { .. }));
    assert!(rig.press("enter").effects.iter().any(sent));
    let mut rig = Rig::new(World::new());
    assert!(rig.press("G C").effects.iter().any(|effect| matches!(effect, Effect::Run(RunJob::Challenge(_)))));
}
