//! Work with coding agents: what they are told, their hooks, the retry loop, and who is at work on what.

pub mod agent_loop;
pub mod background;
pub mod briefing;
pub mod hook_files;
pub mod hook_trust;
pub mod hooks;
pub mod lanes;
pub mod own_worktree;
pub mod presets;
