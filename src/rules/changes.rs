//! A change as a whole: whose turn it is, and when a send-back ends.

use super::standings::Standing;
use super::{RunResult, boundaries};
use crate::base::RepoPath;
use crate::contract::Contract;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Turn {
    Reviewer,
    Author,
    Merge,
}

/// What is known of one contract of a change, or of its stand-in.
#[derive(Debug, Clone, Copy, Default)]
pub struct WorkFacts {
    pub is_halted: bool,
    pub is_sent_back: bool,
    pub is_approved: bool,
    pub is_stamped: bool,
    pub has_agent_at_work: bool,
    /// That of the latest run, if it saw the code as it is now.
    pub result: Option<RunResult>,
}

/// `latest` is the result of the latest run, even if that is stale.
pub fn standing(facts: WorkFacts, latest: Option<RunResult>) -> Standing {
    if facts.is_halted {
        Standing::Halted
    } else if facts.is_sent_back || facts.result == Some(RunResult::Failed) {
        Standing::Failing
    } else if facts.is_stamped {
        Standing::Stamped
    } else if facts.is_approved {
        Standing::Approved
    } else {
        latest.map_or(Standing::New, Standing::of)
    }
}

pub fn turn(work: &[WorkFacts]) -> Turn {
    let is_unfinished =
        |it: &WorkFacts| it.is_sent_back || it.has_agent_at_work || it.result == Some(RunResult::Failed);
    if work.iter().any(|it| it.is_halted) {
        Turn::Reviewer
    } else if work.iter().any(is_unfinished) {
        Turn::Author
    } else if work.iter().all(|it| it.is_approved || it.is_stamped) {
        Turn::Merge
    } else {
        Turn::Reviewer
    }
}

/// Whether a later change to a path answers a send-back, and is not just other work on top of it. `sent_back` is `None`
/// for a change without a contract, and `others` are the other open tasks.
pub fn answers_send_back(path: &RepoPath, was_part: bool, sent_back: Option<&Contract>, others: &[&Contract]) -> bool {
    let is_of_another = || others.iter().any(|other| boundaries::claims(other, path));
    was_part || sent_back.is_some_and(|own| boundaries::claims(own, path)) || !is_of_another()
}

/// Where signatures say who is who, an author of a change cannot lift another person's send-back. All are addresses.
pub fn may_lift(approver: &str, sender: &str, authors: &[String]) -> bool {
    approver.eq_ignore_ascii_case(sender) || !authors.iter().any(|author| author.eq_ignore_ascii_case(approver))
}
