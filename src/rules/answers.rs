//! Who answers for one changed path, as `guard` tells it.

use super::boundaries;
use super::seals::TrackedContract;
use super::waivers::Grant;
use crate::base::RepoPath;
use crate::contract::Contract;
use crate::settings::Uncontracted;

#[derive(Debug, Clone, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PathAnswer {
    /// This contract is in play, and permits the path.
    InPlay(RepoPath),
    /// None is in play. This open contract permits the path, and passes on this change.
    Passing(RepoPath),
    /// It is as it was when this contract was stamped.
    Stamped(RepoPath),
    /// A test of this finished contract was renamed, and its selector with it.
    RenamedTest(RepoPath),
    /// A person approved it without a contract.
    Approved,
    /// It is a contract itself.
    Contract,
    Chore,
    /// `setup`, `init --agents` or `install-hooks` made this very edit.
    SetUp,
    /// A person committed it on the local trunk.
    Trunk,
    /// Nobody answers for it, and the reason lets it through all the same.
    Unchecked(&'static str),
    /// Nobody answers for it, for this reason.
    Nobody(String),
}

impl PathAnswer {
    pub fn contract(&self) -> Option<&RepoPath> {
        match self {
            Self::InPlay(path) | Self::Passing(path) | Self::Stamped(path) | Self::RenamedTest(path) => Some(path),
            Self::Approved
            | Self::Contract
            | Self::Chore
            | Self::SetUp
            | Self::Trunk
            | Self::Unchecked(_)
            | Self::Nobody(_) => None,
        }
    }
}

impl std::fmt::Display for PathAnswer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::InPlay(contract) => write!(f, "{contract}"),
            Self::Passing(contract) => write!(f, "{contract}, which is open and passes"),
            Self::Stamped(contract) => write!(f, "{contract}, which is stamped"),
            Self::RenamedTest(contract) => write!(f, "{contract}, which is finished; one of its tests was renamed"),
            Self::Contract => f.write_str("itself, as a contract"),
            Self::Approved => f.write_str("a person, who approved it without a contract"),
            Self::Chore => f.write_str("a chore"),
            Self::SetUp => f.write_str("specdeck, which wrote it"),
            Self::Trunk => f.write_str("the local trunk, which has it already"),
            Self::Unchecked(why) => write!(f, "unchecked: {why}"),
            Self::Nobody(why) => write!(f, "nobody: {why}"),
        }
    }
}

pub struct AnswerFacts<'a> {
    pub in_play: &'a [&'a TrackedContract],
    /// The other open tasks, each with why it does not pass on this change, if it does not.
    pub waiting: &'a [(&'a TrackedContract, Option<String>)],
    /// The project's and the organisation's contracts, as they are now and as base has them.
    pub ancestors: &'a [&'a Contract],
    pub grants: &'a [Grant],
    pub uncontracted: Uncontracted,
}

/// For a path that is no contract, and that no finished contract accounts for.
pub fn answer(path: &RepoPath, is_chore: bool, facts: &AnswerFacts) -> PathAnswer {
    let AnswerFacts { in_play, waiting, ancestors, grants, uncontracted } = *facts;
    let claims = |tracked: &TrackedContract| boundaries::claims(&tracked.contract, path);
    let permits = |tracked: &TrackedContract| {
        boundaries::permits(&tracked.contract, path)
            || grants.iter().any(|grant| grant.covers_path(tracked.path(), path))
    };
    let mut in_force = in_play.iter().map(|tracked| &*tracked.contract).chain(ancestors.iter().copied());
    let forbidding = in_force.find(|contract| contract.path_rules().forbidding(path).is_some());
    let claimant = in_play.iter().find(|tracked| claims(tracked));
    if is_chore && forbidding.is_none() && claimant.is_none() {
        return PathAnswer::Chore;
    }
    if let Some(tracked) = claimant.or_else(|| in_play.iter().find(|tracked| permits(tracked))) {
        return PathAnswer::InPlay(tracked.path().clone());
    }
    if let Some(contract) = forbidding {
        return PathAnswer::Nobody(format!("{} forbids it", contract.path));
    }
    if !in_play.is_empty() {
        return PathAnswer::Nobody("no contract in play permits it".into());
    }
    let fitting = waiting.iter().filter(|(tracked, _)| permits(tracked));
    match (fitting.min_by_key(|(tracked, fault)| (fault.is_some(), !claims(tracked))), uncontracted) {
        (Some((tracked, None)), _) => PathAnswer::Passing(tracked.path().clone()),
        _ if waiting.is_empty() => PathAnswer::Unchecked("no task is open"),
        (_, Uncontracted::Warn) => PathAnswer::Unchecked("`uncontracted` is \"warn\""),
        (Some((tracked, Some(fault))), _) => PathAnswer::Nobody(format!("{} permits it, but {fault}", tracked.path())),
        (None, Uncontracted::Fail) => {
            PathAnswer::Nobody("no open contract permits it, and nobody has approved it".into())
        }
    }
}
