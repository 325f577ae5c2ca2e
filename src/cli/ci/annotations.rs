//! Puts each failure, finding and weak line of a pull request on the line that it is about.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::masked;
use crate::base::{RepoPath, text};
use crate::contract::Contract;
use crate::ledger::{Exhibit, Finding};
use crate::review::team::pull_request::{ContractReport, PullRequest};
use crate::rules::proofs;
use crate::verdict::{Check, Evidence, Location, Verdict};

/// In characters.
const LONGEST_MESSAGE: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum AnnotationLevel {
    /// It fails the branch.
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Annotation {
    pub level: AnnotationLevel,
    pub path: RepoPath,
    pub line: usize,
    pub title: String,
    pub message: String,
}

impl Annotation {
    fn new(level: AnnotationLevel, at: Location, title: impl ToString, message: &str) -> Self {
        let title = masked(&text::shortened(&text::one_line(&title.to_string()), 200));
        let message = masked(&text::shortened(&text::harmless(message), LONGEST_MESSAGE));
        Self { level, path: RepoPath::new(masked(at.path.as_str())), line: at.line.max(1), title, message }
    }
}

fn top_of(path: &RepoPath) -> Location {
    Location { path: path.clone(), line: 1 }
}

/// Errors come first, because a forge shows only the first few.
pub fn of(checked: &PullRequest) -> Vec<Annotation> {
    let (guard, mut all) = (&checked.guard, Vec::new());
    for ContractReport { contract, run, .. } in checked.contracts.iter().filter(|report| !guard.holds(&report.run)) {
        all.extend(run.checks.iter().flat_map(|check| of_check(check, place_in(contract, &check.name))));
    }
    all.extend(guard.unclaimed.iter().flat_map(|check| of_check(check, top_of(&crate::settings::FILE.into()))));
    for (path, problem) in &guard.broken {
        let at = Location { path: problem.path.clone(), line: problem.line };
        all.push(Annotation::new(
            AnnotationLevel::Error,
            at,
            format!("{path} cannot be read"),
            &format!("{}; {}", problem.cause, problem.fix),
        ));
    }
    let flagged: HashSet<_> = all.iter().map(|annotation| annotation.path.clone()).collect();
    for (path, why) in guard.unpermitted().filter(|(path, _)| !flagged.contains(path)) {
        all.push(Annotation::new(AnnotationLevel::Error, top_of(path), "Nobody answers for this file", why));
    }
    for found in checked.stamps.failing() {
        let title = format!("The stamp on {}", found.commit.short());
        all.extend(
            found
                .stamp
                .path
                .as_ref()
                .map(|path| Annotation::new(AnnotationLevel::Error, top_of(path), title, &found.state.to_string())),
        );
    }
    for ContractReport { contract, run, proof, .. } in &checked.contracts {
        all.extend(run.annotations.findings.iter().map(|finding| of_finding(finding, contract)));
        all.extend(proof.iter().flat_map(proofs::weak_places).map(|place| {
            let at = Location { path: place.first.path.clone(), line: place.first.line };
            Annotation::new(
                AnnotationLevel::Warning,
                at,
                format!("Proof: {}", place.first.state),
                &proofs::cause(place.first),
            )
        }));
    }
    let mut seen = HashSet::new();
    all.retain(|annotation| seen.insert(annotation.clone()));
    all
}

/// The line of the scenario of that name, or else the top of the contract.
fn place_in(contract: &Contract, name: &str) -> Location {
    let line = contract.scenarios().iter().find(|scenario| scenario.name == name).map_or(1, |scenario| scenario.line);
    Location { path: contract.path.clone(), line }
}

/// `otherwise` is the place for a failure whose evidence names none.
fn of_check(check: &Check, otherwise: Location) -> Vec<Annotation> {
    if check.verdict == Verdict::Pass {
        return Vec::new();
    }
    let placed = |evidence: &Evidence| match evidence {
        Evidence::Test(test) if test.verdict != Verdict::Pass => {
            let failed_at = test.failed_at.clone().filter(|at| !at.path.is_outside());
            let at = failed_at.or_else(|| Some(test.source.as_ref()?.at.clone()))?;
            Some((at, format!("{}: {}", test.name, test.message)))
        }
        Evidence::Message { at, text, .. } if !at.path.is_outside() => Some((at.clone(), text.clone())),
        Evidence::Hit(hit) => Some((hit.at.clone(), format!("banned here: {}", hit.pattern))),
        Evidence::Path(judged) if judged.finding.verdict() == Verdict::Fail => {
            Some((top_of(&judged.path), judged.finding.why()))
        }
        _ => None,
    };
    let open = check.evidence_with_waivers().filter(|(_, is_waived)| !is_waived);
    let mut places: Vec<_> = open.filter_map(|(evidence, _)| placed(evidence)).collect();
    if places.is_empty() {
        places.push((otherwise, check.why()));
    }
    let level = if check.verdict == Verdict::PendingReview { AnnotationLevel::Warning } else { AnnotationLevel::Error };
    places.into_iter().map(|(at, message)| Annotation::new(level, at, check.id(), &message)).collect()
}

fn of_finding(finding: &Finding, contract: &Contract) -> Annotation {
    let at = match &finding.exhibit {
        Some(Exhibit::Texts { path, line, .. }) => Location { path: path.clone(), line: *line },
        Some(Exhibit::Line { at, .. }) => at.clone(),
        Some(Exhibit::File { path }) => top_of(path),
        Some(Exhibit::Scenario { name }) => place_in(contract, name),
        None => top_of(&contract.path),
    };
    Annotation::new(AnnotationLevel::Warning, at, finding.kind, &finding.message)
}

/// The report that GitLab reads from `artifacts:reports:codequality`.
pub fn as_code_quality(annotations: &[Annotation]) -> Value {
    let mut seen = HashMap::new();
    let entry = |annotation: &Annotation| {
        let Annotation { level, path, line, title, message } = annotation;
        // The line is left out, so that GitLab knows a problem again when it has only moved.
        let identity = json!([path, title, message]).to_string();
        let repeat = *seen.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(0);
        json!({
            "description": format!("{title}: {}", text::one_line(message)),
            "check_name": title,
            "fingerprint": &blake3::hash(format!("{identity}{repeat}").as_bytes()).to_hex()[..32],
            "severity": if *level == AnnotationLevel::Error { "major" } else { "info" },
            "location": {"path": path, "lines": {"begin": line}},
        })
    };
    annotations.iter().map(entry).collect()
}
