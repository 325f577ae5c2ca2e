//! When a change may be proved, and what its proof means for a run.

use crate::base::{Error, Result, text};
use crate::ledger::{Exhibit, Finding, FindingKind, Run};
use crate::settings::ProofSettings;
use crate::verdict::proof::{LineState, Proof, ProofLine, ProofTotals, ScenarioProof};
use crate::verdict::{Check, CheckKind, Evidence, Location, Unchecked, Verdict};

/// A proof that a run must pass.
#[derive(Debug, Clone, PartialEq)]
pub struct RequiredProof {
    /// Of the changed lines, this share must be held. Those that are untried by choice do not count.
    pub share: f64,
    /// The globs that the change itself adds to `exclude`, and that no person has accepted.
    pub new_exclusions: Vec<String>,
}

impl std::fmt::Display for RequiredProof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the tests must hold {}% of the changed lines", (self.share * 1e4).round() / 1e2)
    }
}

/// A change cannot lower the share by editing the settings, unless a person has accepted that.
pub fn required(now: &ProofSettings, at_base: &ProofSettings, is_accepted: bool) -> Option<RequiredProof> {
    let Some(earlier) = at_base.require.filter(|_| !is_accepted) else {
        return now.require.map(|share| RequiredProof { share, new_exclusions: Vec::new() });
    };
    let new_exclusions = now.exclude.iter().filter(|glob| !at_base.exclude.contains(glob)).cloned().collect();
    Some(RequiredProof { share: earlier.max(now.require.unwrap_or_default()), new_exclusions })
}

/// What only a person can settle does not stand in the way, since the proof may help them to settle it.
pub fn check_provable(run: &Run) -> Result<()> {
    let stands_in_the_way = |check: &&Check| match check.kind {
        CheckKind::Proof | CheckKind::SentBack => false,
        CheckKind::Scenario if check.ruling.is_none() && !check.is_waived() => {
            !matches!(check.found, Verdict::Pass | Verdict::PendingReview)
        }
        _ => check.verdict == Verdict::Fail,
    };
    let open: Vec<_> = run.checks.iter().filter(stands_in_the_way).map(Check::id).collect();
    if open.is_empty() {
        return Ok(());
    }
    Err(Error::refused(format!("cannot prove: the run does not pass ({})", text::listed(open))).hint("fix that first"))
}

/// A proof that judged nothing may have lacked a tool that has been installed since.
pub fn is_reusable(proof: &Proof) -> bool {
    let totals = ProofTotals::of(proof);
    totals.complete && (totals.judged() > 0 || totals.untried == 0)
}

/// The unrun and the loose lines, by path and line.
fn weak_lines(proof: &Proof) -> impl Iterator<Item = &ProofLine> {
    proof.lines.iter().filter(|line| matches!(line.state, LineState::Loose | LineState::Unrun))
}

/// Lines that follow each other, and have the same state for the same cause.
pub struct LineGroup<'a> {
    pub first: &'a ProofLine,
    pub last: &'a ProofLine,
}

impl std::fmt::Display for LineGroup<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.first.path, self.first.line)?;
        if self.last.line > self.first.line { write!(f, "-{}", self.last.line) } else { Ok(()) }
    }
}

/// All that is not held: the unrun and loose lines, and then the untried ones.
pub fn places_to_read(proof: &Proof) -> Vec<LineGroup<'_>> {
    // A line or two without a state, such as a bracket and a blank line, do not part a place.
    let belong_together = |a: &ProofLine, b: &ProofLine| {
        a.path == b.path && a.state == b.state && a.state != LineState::Loose && a.why == b.why && b.line <= a.line + 3
    };
    let places = proof.lines.chunk_by(belong_together);
    let places = places.filter_map(|lines| Some(LineGroup { first: lines.first()?, last: lines.last()? }));
    let mut places: Vec<_> = places.filter(|place| place.first.state != LineState::Held).collect();
    places.sort_by_key(|place| place.first.state == LineState::Untried);
    places
}

/// The unrun and the loose places.
pub fn weak_places(proof: &Proof) -> Vec<LineGroup<'_>> {
    places_to_read(proof).into_iter().filter(|place| place.first.state != LineState::Untried).collect()
}

pub fn removed_code(proof: &Proof) -> Option<Unchecked> {
    let what = format!("The removal of code from {}", text::listed(&proof.with_removed_code));
    (!proof.with_removed_code.is_empty()).then(|| Unchecked::new(what, "a proof tries only code that is there"))
}

/// Why the line has its state.
pub fn cause(line: &ProofLine) -> String {
    match (line.state, &line.survivor, &line.why) {
        (LineState::Held, ..) => format!("held by {}", text::listed(&line.tests)),
        (LineState::Unrun, ..) => "no test runs it".into(),
        (_, Some(survivor), _) => survivor.description.clone(),
        (_, _, why) => why.clone().unwrap_or_default(),
    }
}

pub fn judge(proof: &Proof, required: &RequiredProof) -> Check {
    let totals = ProofTotals::of(proof);
    let falls_short_of = |lines: usize| lines > 0 && (totals.held as f64 / lines as f64) < required.share;
    let is_too_weak = falls_short_of(totals.judged());
    let untried: Vec<_> =
        proof.lines.iter().filter(|line| line.state == LineState::Untried && !line.is_untried_by_choice()).collect();
    let is_too_little_tried = falls_short_of(totals.judged() + untried.len());
    let (verdict, why) = match proof.lines.first() {
        _ if is_too_weak => (Verdict::Fail, required.to_string()),
        _ if !totals.complete => {
            (Verdict::Uncertain, "raise `budget` under [proof], or make the change smaller".into())
        }
        Some(line) if totals.judged() == 0 => (Verdict::Uncertain, format!("no line could be judged: {}", cause(line))),
        _ if let Some(line) = untried.first().filter(|_| is_too_little_tried) => (
            Verdict::Uncertain,
            format!(
                "{required}, and untried ones count, such as {}:{}: {}; `exclude` leaves a file out",
                line.path,
                line.line,
                cause(line)
            ),
        ),
        Some(_) if !required.new_exclusions.is_empty() => (
            Verdict::Uncertain,
            format!(
                "this change excludes {} from the proof, which a person has to seal",
                text::listed(&required.new_exclusions)
            ),
        ),
        _ => (Verdict::Pass, required.to_string()),
    };
    let message = |line: &ProofLine| Evidence::Message {
        at: Location { path: line.path.clone(), line: line.line },
        text: format!("{}: {}", line.state, cause(line)),
        source: None,
    };
    let check = Check::new(CheckKind::Proof, "", verdict, format!("{totals}; {why}"));
    // A waiver of the weak lines must not also cover what was never judged.
    let has_unlisted_failures =
        is_too_weak && (!totals.complete || !untried.is_empty() || !required.new_exclusions.is_empty());
    Check { has_unlisted_failures, ..check.with(weak_lines(proof).filter(|_| is_too_weak).map(message)) }
}

/// Notes the totals in the run, with a finding for each scenario whose new tests pass without the change.
pub fn annotate(run: &mut Run, proof: &Proof) {
    let proves_nothing = |scenario: &ScenarioProof| {
        let message = match &scenario.new_tests_passing_at_base[..] {
            [] => return None,
            [test] => format!("the new test {test} of \"{}\" also passes without this change", scenario.name),
            tests => {
                format!("the new tests {} of \"{}\" also pass without this change", text::listed(tests), scenario.name)
            }
        };
        let tests = run.checks.iter().filter(|check| check.name == scenario.name).flat_map(Check::tests);
        let sources: String = tests.filter_map(|test| Some(test.source.as_ref()?.text.as_str())).collect();
        let cause = blake3::hash(format!("{message}\0{sources}").as_bytes()).to_hex()[..32].to_owned();
        let exhibit = Exhibit::Scenario { name: scenario.name.clone() };
        Some(Finding { cause, ..Finding::new(FindingKind::ProvesNothing, message, Some(exhibit)) })
    };
    let found: Vec<_> = proof.scenarios.iter().filter_map(proves_nothing).collect();
    let annotations = &mut run.annotations;
    for findings in [&mut annotations.findings, &mut annotations.dismissed] {
        findings.retain(|finding| finding.kind != FindingKind::ProvesNothing);
    }
    annotations.findings.extend(found);
    annotations.findings.sort_by_key(|finding| finding.kind);
    annotations.proof = Some(ProofTotals::of(proof));
}

#[cfg(test)]
mod tests {
    use LineState::{Held, Loose, Unrun, Untried};

    use super::*;

    fn proof(states: &[LineState], complete: bool) -> Proof {
        let line = |(index, &state)| ProofLine {
            path: "src/a.rs".into(),
            line: index + 1,
            state,
            tests: vec![],
            scenarios: vec![],
            survivor: None,
            why: None,
        };
        Proof { complete, lines: states.iter().enumerate().map(line).collect(), ..Proof::default() }
    }

    fn settings(require: Option<f64>, exclude: &[&str]) -> ProofSettings {
        ProofSettings { require, budget: None, exclude: exclude.iter().map(|&glob| glob.into()).collect() }
    }

    #[test]
    fn a_required_proof_passes_only_if_it_is_complete_and_enough_is_held() {
        let required = RequiredProof { share: 0.75, new_exclusions: vec![] };
        for (states, complete, expected) in [
            (&[Held, Held, Held, Loose][..], true, Verdict::Pass),
            (&[Held, Held, Held, Untried], true, Verdict::Pass),
            (&[Held, Held, Held, Loose, Untried], true, Verdict::Uncertain),
            (&[], true, Verdict::Pass),
            (&[Held, Held, Unrun], true, Verdict::Fail),
            (&[Held, Loose, Untried], false, Verdict::Fail),
            (&[Held, Untried], false, Verdict::Uncertain),
            (&[], false, Verdict::Uncertain),
            (&[Untried], true, Verdict::Uncertain),
        ] {
            assert_eq!(judge(&proof(states, complete), &required).verdict, expected, "{states:?}, {complete}");
        }
    }

    #[test]
    fn a_change_cannot_loosen_the_proof_until_a_person_accepts_that() {
        let (at_base, now) = (settings(Some(0.9), &["gen/"]), settings(None, &["gen/", "src/weak.rs"]));
        let kept = required(&now, &at_base, false).unwrap();
        assert_eq!(kept, RequiredProof { share: 0.9, new_exclusions: vec!["src/weak.rs".into()] });
        assert_eq!(judge(&proof(&[Held, Untried], true), &kept).verdict, Verdict::Uncertain);
        assert_eq!(required(&now, &at_base, true), None);
    }

    #[test]
    fn a_proof_that_ran_out_or_judged_nothing_is_made_again() {
        assert!(is_reusable(&proof(&[Loose, Untried], true)) && is_reusable(&proof(&[], true)));
        assert!(!is_reusable(&proof(&[Held, Untried], false)) && !is_reusable(&proof(&[Untried], true)));
    }
}
