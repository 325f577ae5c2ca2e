//! Contracts: their model, parser, inheritance and lint.

mod allowing;
mod binding;
mod changes;
mod coverage;
mod diagnostic;
mod discover;
mod document;
mod files;
mod json;
mod lint;
mod markup;
mod model;
mod outline;
mod parser;
mod paths;
mod placeholders;
mod problem;
pub mod prohibition;
mod resolved;
mod template;
#[cfg(test)]
mod tests;
mod titles;

pub use allowing::Insertion;
pub use diagnostic::{Diagnostic, Severity};
pub use discover::discover;
pub use discover::is_contract_file;
pub use files::{ContractFiles, Disk, SourceFile};
pub use lint::{LintReport, cross_check};
pub use model::{Clause, ClauseKind, Level, Marker, Passage, Scenario, Selector};
pub use outline::{IMPORT_RECORD, IMPORTED_FROM};
pub use parser::read;
pub use problem::Problem;
pub use resolved::{Contract, load, restore};
pub use template::{NaturalLanguage, Template, for_a_fix, template};
