//! The plans of other tools, and the picker. A ticked task is a claim, so it never gets the colour of a pass.

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::layout;
use super::text::{self, Spans};
use super::text_layout::TextLayout;
use crate::plans::{PlanTask, TaskStatus};
use crate::start::plans::PlanRow;
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Picker, PickerSubject};

fn is_open(task: &&PlanTask) -> bool {
    matches!(task.status, TaskStatus::InProgress | TaskStatus::Blocked { .. })
}

fn task_line(cx: &RenderContext, task: &PlanTask) -> Spans {
    let style = match task.status {
        TaskStatus::Blocked { .. } => StyleName::Warning,
        TaskStatus::InProgress => StyleName::Running,
        TaskStatus::Pending | TaskStatus::Done => StyleName::Muted,
    };
    vec![cx.span(format!("  {:<12}", task.status.word()), style), cx.span(task.line(), StyleName::Plain)]
}

fn plan_line(cx: &RenderContext, row: &PlanRow, width: usize) -> Spans {
    let (state, style) = match row.contract {
        _ if row.problem.is_some() => ("unreadable", StyleName::Fail),
        Some(_) if row.is_edited => ("edited since", StyleName::Warning),
        Some(_) => ("imported", StyleName::Muted),
        None => ("no contract", StyleName::Plain),
    };
    let facts = if width < 70 { String::new() } else { format!("{} · {} · ", row.plan.format, row.progress()) };
    text::spread(
        vec![cx.span(&row.title, StyleName::Plain)],
        vec![cx.span(facts, StyleName::Muted), cx.span(state, style)],
        width,
    )
}

/// Draws the plans at the foot of `area`, in at most `share` percent of it, and gives the rest.
pub fn draw_strip(cx: &mut RenderContext, area: Rect, share: usize) -> Rect {
    let state = cx.state;
    let room = (usize::from(area.height) * share / 100).saturating_sub(2);
    if state.plans().is_empty() || room == 0 {
        return area;
    }
    // Those with work going on come first, and those that are all ticked last.
    let mut plans: Vec<_> = state.plans().iter().collect();
    plans.sort_by_key(|row| {
        (!row.is_edited && !row.tasks.iter().any(|task| is_open(&task)), row.done() == row.tasks.len())
    });
    let mut spare = room.saturating_sub(plans.len());
    let mut lines = Vec::new();
    for row in plans.iter().take(room) {
        lines.push(plan_line(cx, row, usize::from(area.width.saturating_sub(4))));
        let tasks: Vec<_> = row.tasks.iter().filter(is_open).take(spare).map(|task| task_line(cx, task)).collect();
        spare -= tasks.len();
        lines.extend(tasks);
    }
    let [rest, strip] = layout::rows(area, area.height - lines.len() as u16 - 2);
    let title = vec![cx.span(format!("Plans {}", plans.len()), StyleName::Plain)];
    let aside = vec![cx.span(format!("{} shows the tasks, and imports", cx.key(Action::Plans)), StyleName::Muted)];
    let inside = cx.frame(strip, StyleName::Border, title, aside);
    for (row, line) in lines.into_iter().enumerate() {
        cx.put(inside, row, line);
    }
    rest
}

/// Writes the matches around the selected one and, for a plan, its tasks. There are always `height` lines, so that the
/// field does not move while the user types.
pub fn write_picker(cx: &RenderContext, text_layout: &mut TextLayout, picker: &Picker, height: usize) {
    let (width, is_of_plans) = (text_layout.width, matches!(picker.subject, PickerSubject::Plan));
    let choices = picker.choices(cx.state);
    let matches = picker.matches(choices.as_deref().unwrap_or_default());
    let at = picker.at.min(matches.len().saturating_sub(1));
    let room = if is_of_plans { height.div_ceil(3) } else { height }.max(1);
    let mut lines: Vec<Spans> = Vec::new();
    for (position, &index) in matches.iter().enumerate().skip((at + 1).saturating_sub(room)).take(room) {
        let inner = width.saturating_sub(2);
        let line = match choices.as_ref().ok().and_then(|choices| choices.get(index)).filter(|_| !is_of_plans) {
            Some([name, file]) if name.starts_with(file) => vec![cx.span(name, StyleName::Plain)],
            Some([name, file]) => {
                text::spread(vec![cx.span(name, StyleName::Plain)], vec![cx.span(file, StyleName::Muted)], inner)
            }
            None => plan_line(cx, &cx.state.plans()[index], inner),
        };
        lines.push([vec![cx.span(if position == at { "▸ " } else { "  " }, StyleName::Accent)], line].concat());
    }
    match (&choices, matches.get(at)) {
        (Err(why), _) => lines.push(vec![cx.span(why, StyleName::Muted)]),
        (Ok(all), None) if all.is_empty() => {
            lines.push(vec![cx.span("No test was found in the source files.", StyleName::Muted)]);
        }
        (_, None) => lines.push(vec![cx.span("Nothing matches.", StyleName::Muted)]),
        (_, Some(&index)) if is_of_plans => {
            let row = &cx.state.plans()[index];
            let heading = format!("{} · a ticked task is a claim, not a verdict", row.plan.path);
            lines.extend([Vec::new(), vec![cx.span(heading, StyleName::Muted)]]);
            lines.extend(row.problem.iter().map(|problem| vec![cx.span(problem, StyleName::Fail)]));
            let mut tasks: Vec<_> = row.tasks.iter().collect();
            tasks.sort_by_key(|task| (!is_open(task), task.status == TaskStatus::Done));
            let left = height.saturating_sub(lines.len());
            let shown = if tasks.len() > left { left.saturating_sub(1) } else { tasks.len() };
            lines.extend(tasks.iter().take(shown).map(|task| task_line(cx, task)));
            let more = tasks.len() - shown;
            if more > 0 {
                lines.push(vec![cx.span(format!("  and {more} more"), StyleName::Muted)]);
            }
        }
        _ => {}
    }
    lines.resize(height, Vec::new());
    for line in lines {
        text_layout.line(text::cut(line, width));
    }
}
