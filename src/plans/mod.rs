//! Plans that were written for other tools: where they are, their tasks, and the contract that each becomes.

mod citations;
mod criteria;
mod feature;
mod headings;
mod inline;
mod location;
mod markdown;
mod merge;
mod model;
mod prose;
mod render;
mod steps;
mod task_files;
mod tasks;
#[cfg(test)]
mod tests;

pub use citations::{cited_ids, normal_id};
pub use location::{Plan, discover};
pub use merge::{Merged, merge};
pub use model::{PlanFormat, Requirements};
pub use render::{ContractDraft, PlanOrigin};
pub use task_files::allow_list;
pub use tasks::{PlanTask, TaskStatus};
