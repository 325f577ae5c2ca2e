//! What the commands and screens show. Nothing here runs code or records anything.

pub mod compare;
pub mod detail;
pub mod notes;
pub mod record;
pub mod reruns;
pub mod second_look;
pub mod standing;
pub mod timeline;
