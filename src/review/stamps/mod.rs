//! Writes approvals onto commits, checks them there, and leads from a line or a defect back to its stamp.

pub mod accepted;
pub mod blame;
pub mod escapes;
pub mod stamp;
pub mod verify_stamps;
