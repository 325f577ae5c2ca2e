//! Which required checks apply, and when the suite runs. A change cannot loosen either by editing the settings.

use super::proofs::{self, RequiredProof};
use super::seals::TrackedContract;
use crate::base::{RepoPath, text};
use crate::settings::{CheckSettings, Settings, SuiteMode};
use crate::verdict::{Check, Verdict};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    pub suite: SuiteMode,
    pub checks: Vec<RequiredCheck>,
    pub proof: Option<RequiredProof>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RequiredCheck {
    pub settings: CheckSettings,
    pub source: CheckSource,
}

impl RequiredCheck {
    /// A check that the change itself adds or edits runs whatever its `paths` say.
    pub fn is_needed_for<'a>(&self, changed: impl Iterator<Item = &'a RepoPath>) -> bool {
        self.source == CheckSource::Change || self.settings.is_needed_for(changed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CheckSource {
    /// Base has the same check.
    Unchanged,
    /// The change adds or edits it.
    Change,
    /// The change drops or edits it, and no person has accepted that.
    Base,
}

/// Whether a person has accepted today's settings in place of those at base, by a seal or by a stamp since base.
pub fn accepts_settings(tracked: &TrackedContract, at_base: &Settings, is_stamped_since_base: bool) -> bool {
    let by_seal = tracked.seal.as_ref().is_some_and(|seal| seal.base_settings == at_base.fingerprint());
    let stamped_digest = tracked.credible_stamp().and_then(|stamp| stamp.trailers.digest.as_deref());
    by_seal && tracked.is_as_sealed() || is_stamped_since_base && stamped_digest == Some(tracked.digest.as_str())
}

/// The settings by which code is run. No change can open the sandbox. Another person's revision does not choose the
/// models, which run outside it, and chooses the runners and checks only once a person has accepted its settings.
pub fn in_force(now: &Settings, at_base: &Settings, is_revision: bool, is_accepted: bool) -> Settings {
    let mut settings = Settings { sandbox: at_base.sandbox.clone(), ..now.clone() };
    if is_revision {
        settings.ai_command = at_base.ai_command.clone();
        settings.challenge = at_base.challenge.clone();
    }
    if is_revision && !is_accepted {
        settings.runners = at_base.runners.clone();
        settings.checks = at_base.checks.clone();
    }
    settings
}

pub fn policy(now: &Settings, at_base: &Settings, is_accepted: bool) -> Policy {
    let current = now.checks.iter().map(|check| RequiredCheck {
        settings: check.clone(),
        source: if at_base.checks.contains(check) { CheckSource::Unchanged } else { CheckSource::Change },
    });
    let dropped = at_base.checks.iter().filter(|check| !is_accepted && !now.checks.contains(check));
    let dropped = dropped.map(|check| RequiredCheck { settings: check.clone(), source: CheckSource::Base });
    let suite = if is_accepted { now.suite } else { now.suite.max(at_base.suite) };
    let proof = proofs::required(&now.proof, &at_base.proof, is_accepted);
    Policy { suite, checks: current.chain(dropped).collect(), proof }
}

/// A check that rewrites files has judged other code than the snapshot, and a formatter that does so always exits 0.
pub fn count_rewritten_files(check: Check, rewritten: &[&RepoPath]) -> Check {
    if rewritten.is_empty() {
        return check;
    }
    let reason = format!(
        "{} changed files while it ran: {}. Use its mode that only checks, or ignore what it writes",
        check.subject,
        text::listed(rewritten)
    );
    let (found, reason) = match check.found {
        Verdict::Pass => (Verdict::Uncertain, reason),
        other => (other, format!("{}\n{reason}", check.reason)),
    };
    Check { found, verdict: found, reason, has_unlisted_failures: true, ..check }
}
