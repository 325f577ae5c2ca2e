//! Dialogs and prompts. While one is open, it gets all key presses.

use tui_input::Input;

use super::Picker;
use crate::ledger::RunId;
use crate::review::inbox::merge::MergePlan;
use crate::review::stamps::stamp::StampPlan;
use crate::tui::message::{ContractPlace, Decision, DriveJob, Query};
use crate::vcs::Placement;

#[derive(Debug)]
pub enum Overlay {
    Help {
        filter: Input,
        is_typing: bool,
        top: usize,
    },
    Journal {
        commands: Vec<String>,
        top: usize,
    },
    /// The contracts' filter is being typed.
    Filter(Input),
    Search(Input),
    /// A dialog waits for the answer to this query.
    Planning(Query),
    Dialog(Box<Dialog>),
    Picker(Picker),
}

/// Shows exactly what will be recorded.
#[derive(Debug)]
pub struct Dialog {
    pub title: String,
    pub place: ContractPlace,
    /// Pairs of a label and its text.
    pub facts: Vec<(&'static str, String)>,
    pub warnings: Vec<String>,
    /// A label, and what has been typed.
    pub field: Option<(&'static str, Input)>,
    /// What `Enter` does.
    pub verb: &'static str,
    pub intent: Intent,
    pub top: usize,
}

/// The typed text is filled in when the dialog is confirmed.
#[derive(Debug)]
pub enum Intent {
    Decide(Decision),
    /// Approves once the gates that this run left out have passed.
    ApproveOnceComplete(RunId),
    Stamp(Box<StampPlan>, Placement),
    Drive(DriveJob),
    Merge(Box<MergePlan>),
    New {
        from_diff: bool,
    },
}

impl Overlay {
    pub fn input_mut(&mut self) -> Option<&mut Input> {
        match self {
            Self::Help { filter, is_typing: true, .. } | Self::Filter(filter) | Self::Search(filter) => Some(filter),
            Self::Picker(picker) => Some(&mut picker.input),
            Self::Dialog(dialog) => dialog.field.as_mut().map(|(_, input)| input),
            _ => None,
        }
    }

    pub fn top_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Help { top, .. } | Self::Journal { top, .. } => Some(top),
            Self::Dialog(dialog) => Some(&mut dialog.top),
            _ => None,
        }
    }
}
