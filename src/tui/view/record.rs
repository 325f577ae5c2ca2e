//! The Record screen: what was accepted, what escaped, and what each rule caught.

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::text_layout::TextLayout;
use crate::base::text::{count, duration};
use crate::review::queries::record::{Accepted, Counts, Record};
use crate::tui::message::{Answer, Pane, Query};
use crate::tui::setup::StyleName;

/// `specdeck report` lists the rest.
const MOST_ROWS: usize = 100;
const TWO_COLUMNS: usize = 140;

pub fn draw(cx: &mut RenderContext, area: Rect) {
    let state = cx.state;
    let inside = cx.pane(area, Pane::Reader, "Record", Vec::new());
    let record = match state.cache.answer(&Query::Record).map(AsRef::as_ref) {
        Some(Answer::Record(record)) => record,
        Some(Answer::Failed(why)) => return cx.hint(inside, why),
        _ => return cx.hint(inside, "Reading the stamps…"),
    };
    let mut page = cx.text_layout(inside);
    write_summary(&mut page, record);
    if page.width < TWO_COLUMNS {
        for write in &[write_escapes, write_accepted, write_rules] {
            write(&mut page, record);
        }
    } else {
        let [mut left, mut right] = [(); 2].map(|()| TextLayout::new(page.theme, (page.width - 3) / 2));
        write_accepted(&mut left, record);
        write_escapes(&mut right, record);
        write_rules(&mut right, record);
        page.gap();
        page.beside(left, right);
    }
    page.gap();
    for lack in &record.lacks {
        page.text(lack, StyleName::Muted);
    }
    cx.text(inside, Pane::Reader, state.record.at, page);
}

fn write_summary(page: &mut TextLayout, record: &Record) {
    page.text(record.summary(), StyleName::Title);
    if let Some(effort) = record.effort() {
        page.text(effort, StyleName::Muted);
    }
    let Some((first, _)) = record.weeks.first() else { return };
    page.heading(format!("By week, from {first}"));
    let styles = [StyleName::Accepted, StyleName::Undecided, StyleName::Warning, StyleName::Fail];
    for ((title, (bars, highest)), style) in Counts::TITLES.iter().zip(record.chart()).zip(styles) {
        let bars: String = bars.chars().flat_map(|bar| [bar, ' ']).collect();
        let scale = if highest > 0 { format!(" at most {highest}") } else { String::new() };
        let title = page.span(format!("{title:<10}"), StyleName::Plain);
        page.line(vec![title, page.span(bars, style), page.span(scale, StyleName::Muted)]);
    }
}

fn write_accepted(page: &mut TextLayout, record: &Record) {
    page.heading("Accepted");
    for Accepted { acceptance, at, attempts, took_ms } in record.accepted.iter().take(MOST_ROWS) {
        let effort = attempts.map(|attempts| count(attempts, "attempt")).into_iter().chain(took_ms.map(duration));
        let facts = [acceptance.commit.short().into(), acceptance.approver().into()].into_iter().chain(effort);
        page.item(
            page.span(format!("● {} ", at.date()), StyleName::Accepted),
            &acceptance.stamp.name,
            StyleName::Plain,
        );
        page.item("  ".into(), facts.collect::<Vec<String>>().join(" · "), StyleName::Muted);
    }
    write_rest(page, record.accepted.len(), "Nothing is stamped in this history yet.");
}

fn write_escapes(page: &mut TextLayout, record: &Record) {
    page.heading("Escapes");
    for escape in record.escapes.iter().take(MOST_ROWS) {
        let (symbol, style) = if escape.is_open() { ("✗", StyleName::Fail) } else { ("✓", StyleName::Pass) };
        page.item(page.span(format!("{symbol} {} ", escape.short_id()), style), &escape.defect.note, StyleName::Plain);
        page.item(
            "  ".into(),
            format!("{} · {} · {}", escape.place(), escape.contract, escape.state()),
            StyleName::Muted,
        );
    }
    write_rest(page, record.escapes.len(), "None. `specdeck escape add` records a defect that got past every gate.");
}

fn write_rules(page: &mut TextLayout, record: &Record) {
    page.heading("Rules and checks");
    if !record.rules.is_empty() {
        page.text("   ran failed waived", StyleName::Muted);
    }
    for rule in record.rules.iter().take(MOST_ROWS) {
        let counts = format!("{:>6} {:>6} {:>6}  ", rule.tally.runs, rule.tally.failures, rule.waivers);
        page.item(page.span(&counts, StyleName::Plain), &rule.tally.rule, StyleName::Plain);
        if let Some(warning) = rule.warning() {
            page.item(" ".repeat(counts.len()).into(), format!("▲ It {warning}."), StyleName::Warning);
        }
    }
    write_rest(page, record.rules.len(), "No rule has run in this clone yet.");
}

fn write_rest(page: &mut TextLayout, rows: usize, if_none: &str) {
    match rows {
        0 => page.text(if_none, StyleName::Muted),
        1..=MOST_ROWS => {}
        _ => page.text(format!("`specdeck report` lists {} more.", rows - MOST_ROWS), StyleName::Muted),
    }
}
