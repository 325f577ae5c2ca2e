//! Moves through the reading list: by line, hunk, file, or thing to read.

use super::{ReadingNotice, ReadingOutcome, ReadingScreen};
use crate::tui::message::Pane;
use crate::tui::state::Cursor;
use crate::tui::state::reading::{Spot, Stop, TreeLine};
use crate::tui::update::ActionResult;
use crate::tui::update::motion::Direction;

/// How many items stay in sight above the cursor when it moves up.
const SCROLL_MARGIN: usize = 2;

impl ReadingScreen<'_> {
    pub(super) fn step(&mut self, pane: Pane, distance: isize) {
        let reading = &mut self.page.reading;
        let moved = |from: usize, length: usize| from.saturating_add_signed(distance).min(length.saturating_sub(1));
        if pane == Pane::Reader {
            reading.cursor.at = moved(reading.cursor.at, reading.outline.len());
            if distance < 0 {
                reading.cursor.top = reading.cursor.top.min(reading.cursor.at.saturating_sub(SCROLL_MARGIN));
            }
        } else {
            let part = moved(reading.spot().map_or(0, |spot| spot.part), reading.outline.parts.len());
            reading.go_to(Spot { part, ..Spot::default() });
        }
    }

    /// A second click opens or folds.
    pub(super) fn click(&mut self, pane: Pane, under: Option<usize>) {
        let had_focus = std::mem::replace(&mut self.page.focus, pane) == pane;
        let reading = &mut self.page.reading;
        let before = reading.cursor.at;
        match (pane, under) {
            (Pane::Reader, Some(at)) if at < reading.outline.len() => reading.cursor.at = at,
            (Pane::List, Some(at)) => match reading.outline.tree.get(at) {
                Some(&(TreeLine::Section(part) | TreeLine::Folder(part) | TreeLine::File(part))) => {
                    reading.go_to(Spot { part, ..Spot::default() });
                }
                None => return,
            },
            _ => return,
        }
        if had_focus && reading.cursor.at == before {
            self.open();
        }
    }

    pub(super) fn jump_to(&mut self, spot: Spot) {
        self.page.reading.go_to(spot);
        self.page.focus = Pane::Reader;
        self.page.shift = 0;
    }

    /// A file that is folded, or has no hunks, counts as one hunk.
    pub(super) fn hunk(&mut self, direction: Direction) -> ActionResult<ReadingOutcome> {
        let reading = &self.page.reading;
        let (here, parts) = (reading.spot(), &reading.outline.parts);
        let headings = parts.iter().enumerate().flat_map(|(part, one)| {
            let hunks = if one.is_open { &one.hunks[..] } else { &[] };
            let hunks = if hunks.is_empty() { vec![None] } else { hunks.iter().copied().map(Some).collect() };
            hunks.into_iter().map(move |hunk| Spot { part, hunk, row: None })
        });
        let next = match direction {
            Direction::Forward => headings.filter(|spot| Some(*spot) > here).min(),
            Direction::Back => headings.filter(|spot| Some(*spot) < here).max(),
        };
        self.jump_to(next.ok_or("there is no further hunk")?);
        Ok(ReadingOutcome::default())
    }

    pub(super) fn file(&mut self, direction: Direction) -> ActionResult<ReadingOutcome> {
        let reading = &mut self.page.reading;
        let part = match (direction, reading.spot()) {
            (Direction::Forward, here) => Some(here.map_or(0, |spot| spot.part + 1)),
            (Direction::Back, Some(Spot { part, hunk: Some(_), .. })) => Some(part),
            (Direction::Back, here) => here.and_then(|spot| spot.part.checked_sub(1)),
        };
        let part = part.filter(|part| *part < reading.outline.parts.len()).ok_or("there is no further file")?;
        reading.go_to(Spot { part, ..Spot::default() });
        Ok(ReadingOutcome::default())
    }

    /// The cursor's place in the order of reading.
    pub(super) fn place_in_order(&self) -> Option<Stop> {
        let reading = &self.page.reading;
        let (spot, outline) = (reading.spot()?, &reading.outline);
        let part = &outline.parts[spot.part];
        let own = outline.stops.iter().find(|stop| stop.spot == spot).map(|stop| stop.rank);
        let resumed = reading.last_stop.filter(|(file, _)| *file == part.file && spot.hunk.is_some());
        Some(Stop { rank: own.or(resumed.map(|(_, rank)| rank)).unwrap_or(outline.rank(part.attention)), spot })
    }

    /// The last item in sight, if the changes of the cursor's hunk go on beneath it.
    pub(super) fn end_of_page(&self) -> Option<usize> {
        let reading = &self.page.reading;
        let shown = self.frame.viewport(Pane::Reader).filter(|shown| shown.items.contains(&reading.cursor.at))?;
        let (here, last) = (reading.spot()?, *shown.items.last()?);
        let is_same_hunk = reading.outline.spot(last).is_some_and(|end| (end.part, end.hunk) == (here.part, here.hunk));
        Some(last).filter(|_| self.page.focus == Pane::Reader && is_same_hunk && reading.has_changes_after(last))
    }

    /// Within a hunk that is left to read, it turns the page, so that it skips no line.
    pub(super) fn next_to_read(&mut self, direction: Direction) -> ReadingOutcome {
        let (here, end) = (self.place_in_order(), self.end_of_page().filter(|_| direction == Direction::Forward));
        let reading = &mut self.page.reading;
        if let Some((here, end)) = here.zip(end) {
            let outline = &reading.outline;
            let is_in_hunk = |stop: &&Stop| (stop.spot.part, stop.spot.hunk) == (here.spot.part, here.spot.hunk);
            let stops: Vec<_> =
                outline.stops.iter().filter(is_in_hunk).map(|stop| outline.index_of(stop.spot)).collect();
            if !stops.is_empty() && !stops.iter().any(|at| (reading.cursor.at + 1..=end).contains(at)) {
                reading.last_stop = Some((outline.parts[here.spot.part].file, here.rank));
                let at = end.max(reading.cursor.at + 1);
                reading.cursor = Cursor { at, top: at };
                return ReadingOutcome::default();
            }
        }
        self.next_to_read_from(here, direction)
    }

    pub(super) fn next_to_read_from(&mut self, here: Option<Stop>, direction: Direction) -> ReadingOutcome {
        let reading = &mut self.page.reading;
        let stops = &reading.outline.stops;
        let (next, around) = match direction {
            Direction::Forward => (stops.iter().find(|stop| Some(**stop) > here), stops.first()),
            Direction::Back => (stops.iter().rfind(|stop| Some(**stop) < here), stops.last()),
        };
        let has_wrapped = next.is_none();
        let Some(&stop) = next.or(around) else {
            return ReadingOutcome { effect: None, notice: Some(ReadingNotice::NothingLeft) };
        };
        reading.last_stop = Some((reading.outline.parts[stop.spot.part].file, stop.rank));
        self.jump_to(stop.spot);
        match direction {
            _ if !has_wrapped => ReadingOutcome::default(),
            Direction::Forward => ReadingOutcome::saying("Back at the first thing that is not marked as viewed."),
            Direction::Back => ReadingOutcome::saying("On from the last thing that is not marked as viewed."),
        }
    }
}
