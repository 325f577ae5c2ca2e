//! Whether a change keeps a ban on new dependencies.

use crate::base::{RepoPath, text};
use crate::verdict::{Check, CheckKind, Evidence, Verdict};

/// The new dependencies of a manifest, or why it cannot be read.
pub type Added = Result<Vec<String>, String>;

/// `rule` is the text of the ban, and `manifests` are the changed ones.
pub fn judge(rule: &str, manifests: &[(&RepoPath, Added)]) -> Check {
    let (mut added, mut unreadable) = (Vec::new(), Vec::new());
    for (path, outcome) in manifests {
        match outcome {
            Ok(names) => added.extend(names.iter().map(|name| format!("{name} in {path}"))),
            Err(cause) => unreadable.push(cause.clone()),
        }
    }
    let (verdict, reason) = match (added.as_slice(), unreadable.first()) {
        ([], None) => {
            (Verdict::Pass, format!("{}, no new dependency", text::count(manifests.len(), "changed manifest")))
        }
        ([], Some(cause)) => (Verdict::Uncertain, cause.clone()),
        (added, _) => (Verdict::Fail, format!("new: {}", text::listed(added))),
    };
    let has_unlisted_failures = !unreadable.is_empty();
    let remarks = added.into_iter().chain(unreadable).map(|text| Evidence::Remark { text });
    Check { has_unlisted_failures, ..Check::new(CheckKind::Dependencies, rule, verdict, reason).with(remarks) }
}

/// A manifest that cannot be read may add one.
pub fn may_add_any(manifests: &[(&RepoPath, Added)]) -> bool {
    !manifests.iter().all(|(_, added)| added.as_ref().is_ok_and(Vec::is_empty))
}
