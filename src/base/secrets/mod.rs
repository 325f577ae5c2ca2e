//! Tells which files and which variables hold secrets.

mod files;
mod mask;
mod variables;

pub use files::is_secret_file;
pub use mask::Mask;
pub use variables::command_line;
