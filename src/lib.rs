//! A terminal cockpit for verifying and accepting code that an agent wrote against a contract.

mod base;
mod contract;
mod gates;
mod settings;
mod source;
mod verdict;
