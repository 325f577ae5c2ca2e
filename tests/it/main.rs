//! Tests that drive the binary from outside, with a file for each capability.
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod sandbox;
