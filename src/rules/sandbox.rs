//! What the results of a run in the sandbox are worth.

use crate::ledger::RunHead;
use crate::settings::SANDBOX_ADVICE;
use crate::verdict::{Check, CheckKind, Evidence, Excuse, Verdict};

/// A test that fails only in the sandbox also fails at base there, so that excuses nothing. Each failure says where it ran.
pub fn qualify(checks: &mut [Check]) {
    for check in checks {
        let is_excused_by_base = check.excused_tests().any(|(_, excuse)| excuse == Excuse::FailsAtBase)
            || check.evidence.iter().any(|evidence| matches!(evidence, Evidence::Remark { .. }));
        if check.kind == CheckKind::Suite && check.found == Verdict::Pass && is_excused_by_base {
            check.found = Verdict::Uncertain;
            check.verdict = Verdict::Uncertain;
            check.reason += "\nTests that fail at base too may fail only because of the sandbox, and so guard nothing.";
        }
        if may_be_the_sandboxs_doing(check) {
            check.reason += &format!("\nThis ran in the sandbox: {SANDBOX_ADVICE}.");
        }
    }
}

pub fn may_be_the_sandboxs_doing(check: &Check) -> bool {
    matches!(check.kind, CheckKind::Scenario | CheckKind::Suite | CheckKind::Required)
        && matches!(check.found, Verdict::Fail | Verdict::Uncertain)
}

/// Whether a run that a person asks for might end otherwise. Under `--at` that would be confined too.
pub fn may_pass_unconfined(run: &RunHead) -> bool {
    run.facts.is_confined && !run.subject.worktree.is_revision() && !run.is_passing()
}
