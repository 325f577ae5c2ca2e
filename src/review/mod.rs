//! The use cases that the command line and the cockpit both call.
//!
//! [`run::execute`] is the one function that turns contracts into runs, and [`standing::row`] the one that turns the
//! ledger into a standing.

pub mod agent_loop;
mod book;
pub mod briefing;
mod catalogue;
pub mod compare;
pub mod decide;
pub mod diff;
pub mod dossier;
mod findings;
pub mod gc;
pub mod guard;
pub mod hooks;
pub mod lanes;
pub mod opinions;
mod play;
mod project;
pub mod reruns;
pub mod run;
pub mod run_logs;
pub mod stamp;
pub mod standing;
mod survey;
pub mod timeline;
pub mod trail;
pub mod verify_stamps;

pub use book::{Approval, Book, Seal};
pub use play::Ask;
pub use project::Project;
pub use survey::{Item, Survey, SurveyOptions};
