//! Finds what a change does to get past a linter or a type checker without fixing the code.

mod formats;
mod loosening;
mod suppressions;
#[cfg(test)]
mod tests;

pub use loosening::{LoosenedSettings, is_settings_file, loosened_settings};
pub use suppressions::{Suppression, new_suppressions};
