//! The file tree of the reading list.

use ratatui::layout::Rect;

use super::{section_title, sizes};
use crate::review::reading::{Attention, ReadingList};
use crate::tui::message::Pane;
use crate::tui::setup::StyleName;
use crate::tui::state::reading::{TreeLine, folder_of};
use crate::tui::state::{Cursor, Page};
use crate::tui::view::context::RenderContext;
use crate::tui::view::text::{self, Spans};
use crate::tui::view::text_layout::rule;

pub fn draw(cx: &mut RenderContext, area: Rect, page: &Page, list: &ReadingList) {
    let outline = &page.reading.outline;
    let inside = cx.pane(area, Pane::List, "Files", Vec::new());
    let part = page.reading.spot().map_or(0, |spot| spot.part);
    let cursor = Cursor { at: outline.parts.get(part).map_or(0, |part| part.tree_line), top: page.list.top };
    cx.list(inside, Pane::List, cursor, (outline.tree.len(), 1), |cx, at| {
        vec![line(cx, page, list, outline.tree[at], inside.width.into())]
    });
}

fn line(cx: &RenderContext, page: &Page, list: &ReadingList, line: TreeLine, width: usize) -> Spans {
    let (TreeLine::Section(part) | TreeLine::Folder(part) | TreeLine::File(part)) = line;
    let part = &page.reading.outline.parts[part];
    let (file, listed) = list.file(part.file);
    match line {
        TreeLine::Section(_) => rule(cx.theme, cx.span(section_title(&part.section), StyleName::Title), width),
        TreeLine::Folder(_) => {
            // The end of a long path says more than its start.
            let folder = folder_of(file);
            let surplus = (folder.chars().count() + 2).saturating_sub(width);
            let kept: String = folder.chars().skip(surplus).collect();
            text::cut(vec![cx.span(format!("{}{kept}/", if surplus > 0 { "…" } else { "" }), StyleName::Muted)], width)
        }
        TreeLine::File(_) => {
            let letter = file.change.kind.letter().to_string();
            let (symbol, style) = match part.attention {
                _ if listed.is_violation() => ("✗", StyleName::Fail),
                _ if part.is_viewed => ("✓", StyleName::Muted),
                Attention::Noted => ("↩", StyleName::Accent),
                Attention::Finding => ("▲", StyleName::Warning),
                Attention::Report => ("≠", StyleName::Warning),
                _ => (letter.as_str(), StyleName::Accent),
            };
            let indent = if folder_of(file).is_empty() { "" } else { " " };
            let is_left = !part.is_viewed && part.attention.needs_person();
            let name = cx.span(file.path().file_name(), if is_left { StyleName::Plain } else { StyleName::Muted });
            let left = vec![cx.span(format!("{indent}{symbol} "), style), name];
            text::spread(left, sizes(cx, listed, part.hunks.iter().copied()), width)
        }
    }
}
