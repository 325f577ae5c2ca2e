//! Work across clones: the exchange of decisions, and what CI says about a pull request.

pub mod pull_request;
pub mod sync;
