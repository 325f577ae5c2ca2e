//! What every command that specdeck starts has in common.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// What git sets for a hook. A test that saw these would work on the user's repository instead of its own.
const GIT_HOOK_VARIABLES: [&str; 17] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_CONFIG_PARAMETERS",
    "GIT_REFLOG_ACTION",
    "GIT_EXEC_PATH",
    "GIT_EDITOR",
    "GIT_AUTHOR_DATE",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_NAMESPACE",
];

/// The token with which `ci` comments. A test that printed its environment would put it into that comment.
pub const FORGE_TOKEN: &str = "SPECDECK_GITHUB_TOKEN";

pub fn folders_on_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

/// A command that does not inherit what git sets for a hook, nor the forge's token.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in GIT_HOOK_VARIABLES.into_iter().chain([FORGE_TOKEN]) {
        command.env_remove(name);
    }
    command
}

/// The path of the running executable.
pub fn own_binary() -> io::Result<&'static Path> {
    static PATH: LazyLock<io::Result<PathBuf>> = LazyLock::new(std::env::current_exe);
    PATH.as_deref().map_err(|error| io::Error::new(error.kind(), format!("cannot find specdeck's own binary: {error}")))
}
