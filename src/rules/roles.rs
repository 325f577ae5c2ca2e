//! Which contracts are in play, and so answer for the change.

use globset::GlobSet;

use super::seals::TrackedContract;
use crate::base::RepoPath;
use crate::ledger::Role;
use crate::settings::{self, Settings, Uncontracted};
use crate::vcs::ChangeKind;

/// How a contract came to be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// Along with all the others.
    WithAll,
    ByName,
    /// By name, and in play even if it is finished.
    Forced,
}

/// Why a contract is in play.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InPlayReason {
    /// `guard --for` names it.
    Told,
    AddsTest,
    Named,
    ChangesFile,
    Sealed,
    OnlyOpen,
}

impl InPlayReason {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Told => "--for names it",
            Self::AddsTest => "the change adds one of its tests",
            Self::Named => "this worktree ran or read it",
            Self::ChangesFile => "the change adds or edits it",
            Self::Sealed => "it is sealed, and no worktree took it up",
            Self::OnlyOpen => "it is the only open contract",
        }
    }

    /// Whether the worktree took the contract up. Otherwise it fell to the contract for want of another.
    pub fn is_taken_up(self) -> bool {
        !matches!(self, Self::Sealed | Self::OnlyOpen)
    }
}

/// What is known of one task that is not finished.
#[derive(Debug, Clone, Copy, Default)]
pub struct OpenTask {
    /// A seal that nobody took up counts only in the clone that made it, and only for its working copies.
    pub is_sealed_here: bool,
    pub is_named_here: bool,
    pub is_named_elsewhere: bool,
    pub changes_file: bool,
    pub adds_test: bool,
}

/// For each task, why it is in play. `needs_contract` says that the change has paths that need one to answer for them.
pub fn in_play(tasks: &[OpenTask], needs_contract: bool) -> Vec<Option<InPlayReason>> {
    let taken_up = |task: &OpenTask| match task {
        OpenTask { adds_test: true, .. } => Some(InPlayReason::AddsTest),
        OpenTask { is_named_here: true, .. } => Some(InPlayReason::Named),
        OpenTask { changes_file: true, .. } => Some(InPlayReason::ChangesFile),
        _ => None,
    };
    let left_over = |task: &OpenTask| match task {
        OpenTask { is_named_elsewhere: true, .. } => None,
        OpenTask { is_sealed_here: true, .. } => Some(InPlayReason::Sealed),
        _ => (tasks.len() == 1 && needs_contract).then_some(InPlayReason::OnlyOpen),
    };
    if tasks.iter().any(|task| taken_up(task).is_some()) {
        tasks.iter().map(taken_up).collect()
    } else {
        tasks.iter().map(left_over).collect()
    }
}

/// `file_change` is what the change set does to the contract's own file. A tag cannot finish a contract that is new.
pub fn is_finished(tracked: &TrackedContract, file_change: Option<&ChangeKind>) -> bool {
    let is_tagged = tracked.seal.is_none() && tracked.contract.is_done() && file_change != Some(&ChangeKind::Added);
    tracked.stamp.is_some() || is_tagged
}

pub fn role(selection: Selection, is_finished: bool, reason: Option<InPlayReason>) -> Role {
    match (selection, reason) {
        (Selection::Forced, _) | (_, Some(InPlayReason::Told)) => Role::InPlay,
        _ if is_finished => Role::Finished,
        (Selection::ByName, _) | (_, Some(_)) => Role::InPlay,
        (Selection::WithAll, None) => Role::Waiting,
    }
}

/// Whether `tracked` has to accept the claims of `other`, which is in play. An agent could have written an unsealed one.
pub fn yields_to(tracked: &TrackedContract, other: &TrackedContract) -> bool {
    other.path() != tracked.path() && (tracked.seal.is_none() || other.is_as_sealed())
}

/// The settings that let a change through without a contract. A change can tighten them for itself, but not loosen them.
#[derive(Debug, Clone)]
pub struct Exemptions {
    chores: [GlobSet; 2],
    pub uncontracted: Uncontracted,
}

impl Exemptions {
    pub fn new(now: &Settings, at_base: &Settings) -> Self {
        // The globs were checked when the settings were read.
        let chores = [now, at_base].map(|settings| settings::chore_globs(&settings.chores).unwrap_or_default());
        let uncontracted = if now.uncontracted == at_base.uncontracted { now.uncontracted } else { Uncontracted::Fail };
        Self { chores, uncontracted }
    }

    pub fn is_chore(&self, path: &RepoPath) -> bool {
        self.chores.iter().all(|globs| globs.is_match(path))
    }
}

#[cfg(test)]
mod tests {
    use super::InPlayReason::*;
    use super::*;

    fn task(facts: &str) -> OpenTask {
        let has = |word| facts.contains(word);
        OpenTask {
            is_sealed_here: has("sealed"),
            is_named_here: facts.split(' ').any(|word| word == "here"),
            is_named_elsewhere: has("elsewhere"),
            changes_file: has("edited"),
            adds_test: has("test"),
        }
    }

    #[test]
    fn a_worktree_answers_for_what_it_took_up_or_else_for_what_is_left() {
        for (tasks, needs_contract, expected) in [
            (&["", ""][..], true, &[None, None][..]),
            (&[""], true, &[Some(OnlyOpen)]),
            (&[""], false, &[None]),
            (&["elsewhere"], true, &[None]),
            (&["sealed", ""], false, &[Some(Sealed), None]),
            (&["sealed", "sealed elsewhere"], true, &[Some(Sealed), None]),
            (&["sealed", "sealed here elsewhere"], true, &[None, Some(Named)]),
            (&["sealed", "sealed test"], true, &[None, Some(AddsTest)]),
            (&["sealed", "edited"], true, &[None, Some(ChangesFile)]),
            (&["here", "test", ""], true, &[Some(Named), Some(AddsTest), None]),
        ] {
            let found = in_play(&tasks.iter().map(|facts| task(facts)).collect::<Vec<_>>(), needs_contract);
            assert_eq!(found, expected, "{tasks:?}");
        }
    }

    #[test]
    fn only_force_puts_a_finished_contract_in_play() {
        for (selection, is_finished, reason, expected) in [
            (Selection::WithAll, false, None, Role::Waiting),
            (Selection::WithAll, false, Some(Sealed), Role::InPlay),
            (Selection::ByName, false, None, Role::InPlay),
            (Selection::ByName, true, None, Role::Finished),
            (Selection::Forced, true, None, Role::InPlay),
            (Selection::WithAll, true, Some(Told), Role::InPlay),
        ] {
            assert_eq!(role(selection, is_finished, reason), expected, "{selection:?} {is_finished} {reason:?}");
        }
    }

    #[test]
    fn an_exemption_needs_both_base_and_the_change() {
        let loose = "chores = ['README.md', 'docs/']\nuncontracted = 'warn'";
        for (now, at_base, is_loose) in [(loose, loose, true), (loose, "", false), ("", loose, false)] {
            let found = Exemptions::new(&Settings::parse(now).unwrap(), &Settings::parse(at_base).unwrap());
            let chores = ["README.md", "docs/a/b.md", "src/README.md"].map(|path| found.is_chore(&path.into()));
            assert_eq!((chores, found.uncontracted == Uncontracted::Warn), ([is_loose, is_loose, false], is_loose));
        }
    }
}
