//! The paths that stand in for the contract of a change that has none.

use super::results::RunResult;
use crate::base::RepoPath;

/// No contract file can lie in this folder.
const STAND_INS: &str = "(no contract)";

/// The path under which a change without a contract is run and decided on.
pub fn stand_in_for(branch: &str) -> RepoPath {
    let parts = branch.split('/').filter(|part| !["", ".", ".."].contains(part));
    [STAND_INS].into_iter().chain(parts).collect::<Vec<_>>().join("/").as_str().into()
}

pub fn is_stand_in(path: &RepoPath) -> bool {
    path.as_str().split('/').next() == Some(STAND_INS)
}

/// What follows a command's name to have it act on this contract.
pub fn as_argument(path: &RepoPath) -> String {
    if is_stand_in(path) { String::new() } else { format!(" {path}") }
}

/// Whether an approval may rest on a run with this result. A project without tests or checks can still review a change,
/// and the stamp then says that nothing was checked.
pub fn bears_an_approval(result: RunResult, path: &RepoPath) -> bool {
    result == RunResult::Passed || result == RunResult::NothingChecked && is_stand_in(path)
}
