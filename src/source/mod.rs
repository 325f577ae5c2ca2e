//! What source files hold: their tests, and which parts are code, comments, strings or test code.
//!
//! `lang` has all that is known of each language. It is built on `syntax`, `tokens`, `expression` and `test_outline`.

mod assertions;
mod comparison;
mod construct;
mod definitions;
mod expression;
mod file_kinds;
mod find_tests;
pub mod lang;
pub mod linters;
mod origin;
mod regions;
mod same_code;
mod scopes;
mod shape;
mod skips;
pub mod snapshots;
mod special_cases;
pub mod syntax;
mod test_detection;
mod test_modules;
mod test_outline;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;

pub use assertions::asserts_nothing;
pub use comparison::{
    Strength, TestChange, TestCounts, TestForm, TestStatus, Weakness, compare_tests, only_checks_more, strength,
};
pub use construct::Construct;
pub use definitions::{Definition, definitions, definitions_by_keywords};
pub use file_kinds::{has_tests_of_known_form, is_lock_file, is_source_file, is_test_file, may_hold_tests};
pub use find_tests::{callers_of, helpers_for, module_of, modules_named, tests_in};
pub use lang::Callers;
pub use origin::{is_foreign_path, is_foreign_text, is_vendor_folder};
pub use regions::{Regions, test_imports};
pub use same_code::{same_code, same_text};
pub use scopes::{RegionKind, SYNTAXES};
pub use shape::{PieceKind, Shape, TopItem};
pub use special_cases::{SpecialCase, equal_to_anything, special_cases};
pub use test_detection::{asks_if_tested, new_test_twins};
pub use test_modules::TestModules;
pub use test_outline::TestItem;
pub use tree::{FileVersions, Tree, text_of_file};
