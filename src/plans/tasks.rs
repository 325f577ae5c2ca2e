//! Reads the tasks of a plan. Their status is what the plan claims, and never a verdict.

use std::sync::LazyLock;

use regex::Regex;

use super::inline::plain;
use super::markdown::{self, MarkdownBlock, MarkdownSection, checkbox};
use crate::base::text::regex;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskStatus {
    Pending,
    InProgress,
    Done,
    Blocked { reason: Option<String> },
}

impl TaskStatus {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in progress",
            Self::Done => "ticked",
            Self::Blocked { .. } => "blocked",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanTask {
    pub title: String,
    pub status: TaskStatus,
    /// The paths in its `files` field.
    pub(super) files: Vec<String>,
    /// The lines that may name further paths.
    pub(super) text: String,
}

impl PlanTask {
    /// The title, with the reason if the task is blocked.
    pub fn line(&self) -> String {
        match &self.status {
            TaskStatus::Blocked { reason: Some(reason) } if !self.title.contains(reason) => {
                format!("{} — {reason}", self.title)
            }
            _ => self.title.clone(),
        }
    }
}

pub fn parse(text: &str) -> Vec<PlanTask> {
    let mut tasks = Vec::new();
    for section in markdown::sections(text) {
        match with_fields(&section) {
            Some(task) => tasks.push(task),
            None => add_checkboxes(&section.blocks, &mut tasks),
        }
    }
    tasks
}

/// Coderrr writes a heading for each task, above fields such as `- **status**: done`.
fn with_fields(section: &MarkdownSection) -> Option<PlanTask> {
    let field = |name: &str| {
        section.blocks.iter().filter_map(MarkdownBlock::item).find_map(|item| {
            let (key, value) = item.text.split_once([':', '：'])?;
            let nested = item.children.iter().filter_map(MarkdownBlock::item).map(|item| item.text);
            let values = [value.strip_prefix("**").unwrap_or(value).trim()].into_iter().chain(nested);
            let values: Vec<_> = values.filter(|value| !value.is_empty()).collect();
            key.trim_matches(['*', ' ']).eq_ignore_ascii_case(name).then(|| values.join(", "))
        })
    };
    let status = match field("status")?.to_lowercase().replace([' ', '-'], "_").trim_matches('`') {
        "done" => TaskStatus::Done,
        "in_progress" => TaskStatus::InProgress,
        "blocked" => {
            let reason = ["reason", "notes", "note"].into_iter().find_map(field).filter(|reason| !reason.is_empty());
            TaskStatus::Blocked { reason: reason.map(|reason| plain(&reason)) }
        }
        _ => TaskStatus::Pending,
    };
    let files = field("files").unwrap_or_default();
    let files =
        files.split([',', '，', '、']).map(|file| file.split(" (").next().unwrap_or(file).trim().trim_matches('`'));
    let files = files.filter(|file| !["", "-", "none", "(none)", "n/a"].contains(&file.to_lowercase().as_str()));
    Some(PlanTask {
        title: plain(section.title()),
        status,
        files: files.map(str::to_owned).collect(),
        text: String::new(),
    })
}

fn add_checkboxes(blocks: &[MarkdownBlock], tasks: &mut Vec<PlanTask>) {
    static BLOCKED: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?m)(?:\bBLOCKED\b|[(\[*_](?i:blocked)\b|(?i:\bblocked):|^\W*Blocked\b)[*_\]:： —-]*([^)\n]*)")
    });
    for item in blocks.iter().filter_map(MarkdownBlock::item) {
        if let Some((mark, title)) = checkbox(item.text) {
            let is_subtask = |block: &&MarkdownBlock| block.item().is_some_and(|item| checkbox(item.text).is_some());
            let details = item.children.iter().filter(|block| !is_subtask(block)).map(|block| block.source);
            let text = [title].into_iter().chain(details).collect::<Vec<_>>().join("\n");
            let blocked = BLOCKED.captures(&text).map(|found| plain(found[1].trim_end_matches([']', '*', '_'])));
            let status = match mark {
                'x' | 'X' | '✓' | '✔' => TaskStatus::Done,
                _ if mark == '!' || blocked.is_some() => {
                    TaskStatus::Blocked { reason: blocked.filter(|reason| !reason.is_empty()) }
                }
                ' ' => TaskStatus::Pending,
                _ => TaskStatus::InProgress,
            };
            tasks.push(PlanTask { title: plain(title), status, files: Vec::new(), text });
        }
        add_checkboxes(&item.children, tasks);
    }
}
