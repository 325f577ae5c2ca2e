//! The kinds of page that open over a screen.

use crate::tui::message::RunPair;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PageKind {
    #[default]
    Checks,
    Acceptance,
    /// The reading list.
    Changes,
    /// The reading list of what changed from one run to another.
    ChangesBetween(RunPair),
    Comparison(RunPair),
    Operations(RunPair),
}

impl PageKind {
    pub fn is_reading_list(self) -> bool {
        matches!(self, Self::Changes | Self::ChangesBetween(_))
    }
}
