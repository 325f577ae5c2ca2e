//! What a challenge means for a run: its claims are findings, and never verdicts.

use crate::base::{RepoPath, text};
use crate::ledger::{Annotations, Exhibit, Finding, FindingKind};
use crate::verdict::Location;
use crate::verdict::challenge::{Argument, Challenge, Claim, ClaimState};
use crate::verdict::proof::AtBase;

/// Replaces the findings of any earlier challenge. A dismissed claim goes with the dismissed findings.
pub fn annotate(annotations: &mut Annotations, challenge: &Challenge) {
    for findings in [&mut annotations.findings, &mut annotations.dismissed] {
        findings.retain(|finding| finding.kind != FindingKind::Claim);
    }
    for claim in &challenge.claims {
        if claim.state() == ClaimState::Dismissed {
            annotations.dismissed.push(finding(claim));
        } else {
            annotations.findings.push(finding(claim));
        }
    }
    annotations.findings.sort_by_key(|finding| finding.kind);
    annotations.challenge = Some(summary(challenge));
}

pub fn summary(challenge: &Challenge) -> String {
    let states = [ClaimState::Reproduced, ClaimState::Upheld, ClaimState::Dismissed].into_iter().filter_map(|state| {
        let count = challenge.claims.iter().filter(|claim| claim.state() == state).count();
        (count > 0).then(|| format!("{count} {state}"))
    });
    let claims = match challenge.claims.len() {
        0 => "no claims".into(),
        count => format!("{}: {}", text::count(count, "claim"), text::listed(states)),
    };
    match &challenge.left_out[..] {
        [] => claims,
        left_out => format!("{claims}; not shown to the models: {}", text::listed(left_out)),
    }
}

pub fn finding(claim: &Claim) -> Finding {
    let title = text::shortened(&text::one_line(&claim.title), 200);
    let place = text::shortened(&text::one_line(&claim.path), 200);
    let unknown = if claim.is_known_file { "" } else { ", which is no file here" };
    let regression = if claim.is_regression() { ", a regression" } else { "" };
    let message = format!("{}{regression}: {title} ({place}:{}{unknown})", claim.state(), claim.line);
    let at_base = claim.at_base.map(|at_base| match at_base {
        AtBase::Passes => "It passes on the old code.",
        AtBase::Fails => "It fails on the old code too.",
        AtBase::Unknown => "It could not run on the old code.",
    });
    let said = |who: &str, [agrees, differs]: [&str; 2], argument: &Option<Argument>| {
        let Argument { is_for_the_claim, why } = argument.as_ref()?;
        Some(format!("The {who} {}: {why}", if *is_for_the_claim { agrees } else { differs }))
    };
    let details = [
        Some(format!("The finder: {}", claim.why)).filter(|_| !claim.why.is_empty()),
        Some(claim.outcome.as_ref().map_or("It came with no test.".into(), |outcome| format!("Its test {outcome}"))),
        at_base.map(String::from),
        said("skeptic", ["agrees", "objects"], &claim.skeptic),
        said("referee", ["upholds it", "rejects it"], &claim.referee),
    ];
    let exhibit = claim.is_known_file.then(|| Exhibit::Line {
        at: Location { path: claim.path.as_str().into(), line: claim.line },
        test: claim.test.as_ref().map(|test| (RepoPath::new(text::one_line(&test.path)), test.content.clone())),
    });
    let cause = blake3::hash(format!("{message}\0{}", claim.why).as_bytes()).to_hex()[..32].to_owned();
    Finding { kind: FindingKind::Claim, message, details: details.into_iter().flatten().collect(), exhibit, cause }
}
