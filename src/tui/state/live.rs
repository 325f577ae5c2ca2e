//! The lanes of the Live screen.

use std::collections::HashMap;

use super::Cursor;
use crate::review::agents::lanes::{Lane, LaneStatus};
use crate::tui::message::{ContractPlace, Pane};

#[derive(Debug, Default)]
pub struct Live {
    pub lanes: Vec<Lane>,
    pub focus: Pane,
    pub list: Cursor,
    pub reader: Cursor,
    /// The lane to select as soon as it appears.
    awaited: Option<ContractPlace>,
    /// The status that each lane had when it last stopped working. `None` until the lanes have been read.
    last_statuses: Option<HashMap<ContractPlace, LaneStatus>>,
}

impl Live {
    pub fn selected(&self) -> Option<&Lane> {
        self.lanes.get(self.list.at)
    }

    /// The lane of an agent that has only just begun may be read later.
    pub fn select(&mut self, place: &ContractPlace) {
        let at = self.lanes.iter().position(|lane| ContractPlace::of(&lane.run) == *place);
        self.list.at = at.unwrap_or(self.list.at);
        self.awaited = at.is_none().then(|| place.clone());
    }

    /// Returns whether a lane needs a person that did not before.
    pub fn take(&mut self, lanes: Vec<Lane>) -> bool {
        let selected = self.selected().map(|lane| lane.subject());
        self.list.at = lanes.iter().position(|lane| Some(lane.subject()) == selected).unwrap_or(0);
        let was_read = self.last_statuses.is_some();
        let last_statuses = self.last_statuses.get_or_insert_default();
        let mut calls = false;
        for lane in lanes.iter().filter(|lane| lane.status() != LaneStatus::Working) {
            let is_new = last_statuses.insert(ContractPlace::of(&lane.run), lane.status()) != Some(lane.status());
            calls |= is_new && lane.status().needs_human();
        }
        self.lanes = lanes;
        if let Some(place) = self.awaited.take() {
            self.select(&place);
        }
        was_read && calls
    }
}
