//! What source files hold: their tests, and which parts are code, comments, strings or test code.

mod assertions;
mod comparison;
mod doc_examples;
mod expression;
mod file_kinds;
mod imports;
mod inline_tests;
mod lexer;
mod origin;
mod outline;
mod regions;
mod rust;
mod scopes;
mod skips;
mod special_cases;
pub mod syntax;
mod test_detection;
mod test_outline;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;

pub use assertions::asserts_nothing;
pub use comparison::{TestChange, TestCounts, TestForm, TestStatus, Weakness, compare_tests, only_checks_more};
pub use file_kinds::{has_tests_of_known_form, is_lock_file, is_named_as_tests, is_source_file, is_test_file};
pub use imports::{redefined_assertions, test_imports};
pub use inline_tests::with_rust_tests_of;
pub use origin::{is_foreign_path, is_foreign_text, is_vendor_folder};
pub use outline::{helpers_for, tests_in};
pub use regions::Regions;
pub use rust::TestModules;
pub use scopes::{Place, SYNTAXES};
pub use skips::is_mixin;
pub use special_cases::{SpecialCase, equal_to_anything, special_cases};
pub use test_detection::asks_if_tested;
pub use test_outline::TestItem;
pub use tokens::{same_code, same_text};
pub use tree::{FileVersions, Tree, text_of_file};
