//! Dialogs, the help and the log of commands.

use ratatui::layout::Rect;
use tui_input::Input;

use super::chrome::{draw_input, hint, useful_actions};
use super::context::RenderContext;
use super::text::Spans;
use super::text_layout::TextLayout;
use super::{layout, plans};
use crate::tui::message::Query;
use crate::tui::setup::{Action, BINDINGS, StyleName};
use crate::tui::state::{Dialog, Overlay, PickerSubject};

const WIDTH: u16 = 96;
const PICKER_LINES: usize = 20;
/// Border and padding on both sides.
const FRAME: u16 = 4;
const SYMBOLS: &str = "✓ pass   ✗ fail   ○ skip   ? uncertain   ◇ pending review   ▲ read first\n\
                       § sealed   ◆ approved   ● stamped   ■ halted or stalled   ↩ your comment\n\
                       In a proof: ● held   ~ loose   ○ unrun   ? untried      In a diff: < > moved";

struct Popup<'a> {
    title: &'a str,
    text_layout: TextLayout<'a>,
    top: usize,
    field: Option<(String, &'a Input)>,
    keys: Spans,
}

pub fn draw(cx: &mut RenderContext, area: Rect) {
    let width = area.width.saturating_sub(2).min(WIDTH);
    let mut text_layout = TextLayout::new(cx.theme, usize::from(width.saturating_sub(FRAME)));
    let close = hint(cx, "Esc", "close");
    let popup = match &cx.state.overlay {
        None | Some(Overlay::Filter(_) | Overlay::Search(_)) => return,
        Some(Overlay::Planning(query)) => {
            let (title, doing) = match query {
                Query::BeginPlan(_) => ("Begin", "Looking for the contract's worktree…"),
                Query::MergePlan(_) => ("Merge", "Looking at both worktrees…"),
                _ => ("Stamp", "Looking for the commit to stamp…"),
            };
            text_layout.text(doing, StyleName::Muted);
            Popup { title, text_layout, top: 0, field: None, keys: close }
        }
        Some(Overlay::Journal { commands, top }) => {
            for command in commands {
                text_layout.item(text_layout.span("$ ", StyleName::Muted), command, StyleName::Plain);
            }
            Popup {
                title: "Commands that specdeck ran, newest first",
                text_layout,
                top: *top,
                field: None,
                keys: close,
            }
        }
        Some(Overlay::Help { filter, is_typing, top }) => {
            write_help(cx, &mut text_layout, &filter.value().to_lowercase());
            let keys = [hint(cx, &cx.key(Action::Search), "search"), close].concat();
            Popup { title: "Keys", text_layout, top: *top, field: is_typing.then(|| ("Search ".into(), filter)), keys }
        }
        Some(Overlay::Picker(picker)) => {
            let (title, verb, lines) = match &picker.subject {
                PickerSubject::Plan => ("Plans", "import", PICKER_LINES),
                PickerSubject::Agent { plan, .. } => ("Which agent?", "choose it", plan.agents.len()),
                PickerSubject::Test { scenario, .. } => (scenario.as_str(), "bind", PICKER_LINES),
            };
            plans::write_picker(cx, &mut text_layout, picker, usize::from(area.height.saturating_sub(6)).min(lines));
            let keys = [hint(cx, "Enter", verb), hint(cx, "↑↓", "choose"), close].concat();
            Popup { title, text_layout, top: 0, field: Some(("Find ".into(), &picker.input)), keys }
        }
        Some(Overlay::Dialog(dialog)) => {
            write_dialog(&mut text_layout, dialog);
            let field = dialog.field.as_ref().map(|(label, input)| (format!("{label:<10}"), input));
            let keys = [hint(cx, "Enter", dialog.verb), hint(cx, "Esc", "cancel")].concat();
            Popup { title: &dialog.title, text_layout, top: dialog.top, field, keys }
        }
    };
    draw_popup(cx, area, width, popup);
}

fn draw_popup(cx: &mut RenderContext, area: Rect, width: u16, Popup { title, text_layout, top, field, keys }: Popup) {
    // Dim the screen behind the popup.
    cx.buffer.set_style(area, cx.theme[StyleName::Muted]);
    let (length, below) = (text_layout.lines.len(), if field.is_some() { 4 } else { 2 });
    let place = layout::centred(area, width, length + usize::from(below));
    // A wide character that starts just outside would cover the border.
    for row in place.rows() {
        let cell = cx.buffer.cell_mut((row.x.saturating_sub(1), row.y));
        cell.filter(|cell| ratatui::text::Span::raw(cell.symbol()).width() > 1).map(|cell| cell.set_symbol(" "));
    }
    cx.clear(place);
    let inside = cx.frame(place, StyleName::Accent, vec![cx.span(title, StyleName::Title)], Vec::new());
    let [body, foot] = layout::rows(inside, inside.height.saturating_sub(below));
    let viewport = cx.lines(body, top, text_layout);
    cx.scrollbar(&viewport, length, body.height.into());
    let more = (viewport.top < viewport.last_top)
        .then(|| cx.span(format!("↓ {} more lines", viewport.last_top - viewport.top), StyleName::Warning));
    cx.put(foot, usize::from(foot.height.saturating_sub(1)), keys.into_iter().chain(more).collect());
    if let Some(((label, input), row)) = field.zip(foot.rows().nth(1)) {
        draw_input(cx, row, &label, input);
    }
    cx.frame_info.overlay = Some(viewport);
}

fn write_dialog(text_layout: &mut TextLayout, dialog: &Dialog) {
    for warning in &dialog.warnings {
        text_layout.item(text_layout.span("▲ ", StyleName::Warning), warning, StyleName::Warning);
    }
    text_layout.gap();
    for (label, fact) in &dialog.facts {
        text_layout.labelled(label, fact, StyleName::Plain);
    }
}

fn write_help(cx: &RenderContext, text_layout: &mut TextLayout, filter: &str) {
    let useful = if filter.is_empty() { useful_actions(cx.state) } else { Vec::new() };
    let here = useful.into_iter().map(|action| ("Here and now", &BINDINGS[action as usize]));
    let mut group = "";
    for (heading, binding) in here.chain(BINDINGS.iter().map(|binding| (binding.group, binding))) {
        let keys = cx.state.keys.names(binding.action).join(" ");
        if !format!("{keys} {} {} {}", binding.help, binding.label, binding.group).to_lowercase().contains(filter) {
            continue;
        }
        if std::mem::replace(&mut group, heading) != heading {
            text_layout.heading(heading);
        }
        text_layout.item(
            text_layout.span(format!("{keys:<16} "), StyleName::Accent),
            binding.help.replace('`', ""),
            StyleName::Plain,
        );
    }
    if filter.is_empty() {
        text_layout.heading("Symbols");
        text_layout.text(SYMBOLS, StyleName::Plain);
    } else if group.is_empty() {
        text_layout.text("No key does that.", StyleName::Muted);
    }
}
