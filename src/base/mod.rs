//! What every layer needs: errors, paths, text and supervised processes.

pub mod diagnostics;
pub mod diff;
mod error;
pub mod files;
#[cfg(test)]
pub mod generated;
pub mod journal;
pub mod markdown;
mod parallel;
mod path;
pub mod process;
pub mod secrets;
pub mod shell;
pub mod stack_trace;
mod temp_folder;
pub mod text;

pub use error::{Context, Error, ErrorKind, Result};
pub use parallel::{cores, join, locked, parallel_map};
pub use path::{RepoPath, path_globs, paths_beneath};
pub use temp_folder::TempFolder;
