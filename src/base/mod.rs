//! What every layer needs: errors, paths, text and supervised processes.

mod error;
mod parallel;
mod path;
pub mod process;
pub mod text;

pub use error::{Context, Error, ErrorKind, Result};
pub use parallel::{cores, parallel_map};
pub use path::RepoPath;
