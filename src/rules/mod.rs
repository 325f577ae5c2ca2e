//! The one place that decides. Each rule takes plain facts, gives a decision with its reason, and does no I/O.
//!
//! | Question | Rule |
//! |---|---|
//! | What may be sealed, and is the seal open? | [`seals::check_sealable`], [`seals::state`] |
//! | Which contracts are in play? | [`roles::in_play`], [`roles::role`] |
//! | Who answers for a changed path? | [`answers::answer`] |
//! | Does the change keep to the boundaries, and add no banned dependency? | [`boundaries`], [`dependencies::judge`] |
//! | What is each check's verdict? | [`verdicts::settle`] |
//! | Which checks apply, and which failing tests did this change break? | [`policy::policy`], [`suite::blame`] |
//! | Which failed tests are flaky? | [`flakiness::sort_out`] |
//! | Do the tests hold enough of the change? | [`proofs::judge`] |
//! | Which failures has a person accepted? | [`waivers::apply`] |
//! | Did the run pass? | [`RunResult`] |
//! | Does `guard` let the change through? | [`guard::passes`] |
//! | Has the agent's loop stalled, or ended? | [`loops`] |
//! | Is this still what the reviewer saw? | [`seen`] |
//! | May it be approved, and does the approval still stand? | [`approvals`] |
//! | What does a stamp say, and does it hold? | [`stamps`] |
//! | What does the list show? | [`standings::standing`] |
//! | Whose turn is it, and does a send-back hold? | [`changes`] |
//! | May an agent write this file, or run this command? | [`writes::objection`], [`commands::objection`] |
//! | Is an escape open, and may this close it? | [`escapes`] |
//! | What may `gc` drop? | [`retention::plan`] |

pub mod answers;
pub mod approvals;
pub mod boundaries;
pub mod changes;
pub mod claims;
pub mod commands;
mod decision_log;
pub mod dependencies;
pub mod escapes;
pub mod flakiness;
pub mod guard;
pub mod loops;
pub mod policy;
mod printed;
pub mod probes;
pub mod proofs;
mod results;
pub mod retention;
pub mod roles;
pub mod sandbox;
pub mod seals;
pub mod seen;
pub mod stamps;
pub mod stand_ins;
pub mod standings;
pub mod suite;
#[cfg(test)]
mod tests;
pub mod verdicts;
pub mod waivers;
pub mod writes;

pub use decision_log::{Approval, DecisionLog, Seal};
pub use results::{RunResult, only_a_person_can_settle};
pub use roles::Selection;
pub use seals::TrackedContract;
pub use stand_ins::is_stand_in;
