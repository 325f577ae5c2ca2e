//! Dialogs, the help and the log of commands.

use ratatui::layout::Rect;
use tui_input::Input;

use super::chrome::{draw_input, hint};
use super::layout;
use super::pen::Pen;
use super::sheet::Sheet;
use super::text::Spans;
use crate::tui::setup::{Action, BINDINGS, Ink};
use crate::tui::state::{Dialog, Overlay};

const WIDTH: u16 = 96;
/// Border and padding on both sides.
const FRAME: u16 = 4;
const SYMBOLS: &str = "✓ pass   ✗ fail   ○ skip   ? uncertain   ◇ pending review   ▲ read first\n\
                       § sealed   ◆ approved   ● stamped   ■ halted or stalled   ↩ your comment";

struct Popup<'a> {
    title: &'a str,
    sheet: Sheet<'a>,
    top: usize,
    field: Option<(String, &'a Input)>,
    keys: Spans,
}

pub fn draw(pen: &mut Pen, area: Rect) {
    let width = area.width.saturating_sub(2).min(WIDTH);
    let mut sheet = Sheet::new(pen.theme, usize::from(width.saturating_sub(FRAME)));
    let close = hint(pen, "Esc", "close");
    let popup = match &pen.state.overlay {
        None | Some(Overlay::Filter(_) | Overlay::Search(_)) => return,
        Some(Overlay::Planning(_)) => {
            sheet.text("Looking for the commit to stamp…", Ink::Muted);
            Popup { title: "Stamp", sheet, top: 0, field: None, keys: close }
        }
        Some(Overlay::Journal { commands, top }) => {
            commands.iter().for_each(|command| sheet.item(sheet.span("$ ", Ink::Muted), command, Ink::Plain));
            Popup { title: "Commands that specdeck ran, newest first", sheet, top: *top, field: None, keys: close }
        }
        Some(Overlay::Help { filter, is_typing, top }) => {
            write_help(pen, &mut sheet, &filter.value().to_lowercase());
            let keys = [hint(pen, &pen.key(Action::Search), "search"), close].concat();
            Popup { title: "Keys", sheet, top: *top, field: is_typing.then(|| ("Search ".into(), filter)), keys }
        }
        Some(Overlay::Dialog(dialog)) => {
            write_dialog(&mut sheet, dialog);
            let field = dialog.field.as_ref().map(|(label, input)| (format!("{label:<10}"), input));
            let keys = [hint(pen, "Enter", dialog.verb), hint(pen, "Esc", "cancel")].concat();
            Popup { title: &dialog.title, sheet, top: dialog.top, field, keys }
        }
    };
    draw_popup(pen, area, width, popup);
}

fn draw_popup(pen: &mut Pen, area: Rect, width: u16, Popup { title, sheet, top, field, keys }: Popup) {
    // The screen behind steps back.
    pen.buffer.set_style(area, pen.theme[Ink::Muted]);
    let (length, below) = (sheet.lines.len(), if field.is_some() { 4 } else { 2 });
    let place = layout::centred(area, width, length + usize::from(below));
    // A wide character that starts just outside would cover the border.
    for row in place.rows() {
        let cell = pen.buffer.cell_mut((row.x.saturating_sub(1), row.y));
        cell.filter(|cell| ratatui::text::Span::raw(cell.symbol()).width() > 1).map(|cell| cell.set_symbol(" "));
    }
    pen.clear(place);
    let inside = pen.frame(place, Ink::Accent, vec![pen.span(title, Ink::Title)], Vec::new());
    let [body, foot] = layout::rows(inside, inside.height.saturating_sub(below));
    let window = pen.lines(body, top, sheet);
    pen.scrollbar(&window, length, body.height.into());
    let more = (window.top < window.last_top)
        .then(|| pen.span(format!("↓ {} more lines", window.last_top - window.top), Ink::Warning));
    pen.put(foot, usize::from(foot.height.saturating_sub(1)), keys.into_iter().chain(more).collect());
    if let Some(((label, input), row)) = field.zip(foot.rows().nth(1)) {
        draw_input(pen, row, &label, input);
    }
    pen.seen.overlay = Some(window);
}

fn write_dialog(sheet: &mut Sheet, dialog: &Dialog) {
    dialog.warnings.iter().for_each(|warning| sheet.item(sheet.span("▲ ", Ink::Warning), warning, Ink::Warning));
    sheet.gap();
    dialog.facts.iter().for_each(|(label, fact)| sheet.labelled(label, fact, Ink::Plain));
}

fn write_help(pen: &Pen, sheet: &mut Sheet, filter: &str) {
    let mut group = "";
    for binding in BINDINGS {
        let keys = pen.state.keys.names(binding.action).join(" ");
        if !format!("{keys} {} {} {}", binding.help, binding.label, binding.group).to_lowercase().contains(filter) {
            continue;
        }
        if std::mem::replace(&mut group, binding.group) != binding.group {
            sheet.heading(binding.group);
        }
        sheet.item(sheet.span(format!("{keys:<16} "), Ink::Accent), binding.help.replace('`', ""), Ink::Plain);
    }
    if filter.is_empty() {
        sheet.heading("Symbols");
        sheet.text(SYMBOLS, Ink::Plain);
    } else if group.is_empty() {
        sheet.text("No key does that.", Ink::Muted);
    }
}
