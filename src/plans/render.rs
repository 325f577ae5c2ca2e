//! Writes a plan as a contract. The plan's words stay words: none of them can open a section or bind a test.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::model::{Criterion, PlanStep, Requirements};
use crate::base::text::{harmless, one_line, regex, shortened};
use crate::base::{RepoPath, markdown};
use crate::contract::{Contract, IMPORTED_FROM};

const DIGEST_KEY: &str = "imported_digest";
const LONGEST_TITLE: usize = 90;

/// What a contract remembers of its plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanOrigin {
    pub path: RepoPath,
    pub digest: String,
}

impl PlanOrigin {
    pub fn of(contract: &Contract) -> Option<Self> {
        let path = contract.front_matter(IMPORTED_FROM)?.trim_end_matches('/').into();
        Some(Self { path, digest: contract.front_matter(DIGEST_KEY).unwrap_or_default() })
    }
}

pub struct ContractDraft<'a> {
    pub name: &'a str,
    pub parent: Option<&'a str>,
    pub origin: &'a PlanOrigin,
    pub requirements: &'a Requirements,
    pub allowed: &'a [String],
    /// The plan's files that are not copied.
    pub other_files: &'a [RepoPath],
}

fn line(text: &str) -> String {
    one_line(text).replace("<!--", "&lt;!--")
}

/// A line that the contract's parser might take for more than prose is put in quotation marks.
fn prose(text: &str) -> String {
    static MEANINGFUL: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?i)^(?:[#|=]|--|```|~~~|"""|[\W\dx_]*(?:given\b|假设|假如|给定|(?:scenario|example|rule|tests?\b|场景|示例|例子|规则|测试)[^:：]{0,20}[:：]))"#,
        )
    });
    let text = line(text);
    if MEANINGFUL.is_match(&text) { format!("“{text}”") } else { text }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", line(text).replace('"', "\\\""))
}

fn list(heading: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<_> = items.map(|item| format!("- {item}")).collect();
    (!items.is_empty()).then(|| format!("{heading}\n\n{}", items.join("\n")))
}

impl Requirements {
    /// The name of each criterion's scenario. It opens with the id, and no two are the same.
    pub fn scenario_names(&self) -> Vec<String> {
        let mut taken = HashSet::new();
        let name = |criterion: &Criterion| {
            let title = shortened(criterion.title.trim_end_matches(['.', '。', ':']), LONGEST_TITLE);
            let name = line(&format!("{} {title}", criterion.id.as_deref().unwrap_or_default()));
            let name = if name.is_empty() { "Unnamed".to_owned() } else { name };
            let mut variants =
                (1..).map(|number| if number == 1 { name.clone() } else { format!("{name} ({number})") });
            variants.find(|variant| taken.insert(variant.to_lowercase())).unwrap_or_default()
        };
        self.criteria.iter().map(name).collect()
    }
}

impl ContractDraft<'_> {
    pub fn text(&self) -> String {
        let plan = self.requirements;
        let inherits = self.parent.map(|parent| format!("inherits: {parent}\n")).unwrap_or_default();
        let (name, path, digest) = (quoted(self.name), quoted(self.origin.path.as_str()), &self.origin.digest);
        let mut parts =
            vec![format!("spec: task\nname: {name}\n{inherits}{IMPORTED_FROM}: {path}\n{DIGEST_KEY}: {digest}\n---")];
        parts.push(format!("## Intent\n\n{}", self.intent()));
        parts.extend(list("## Boundaries\n\n### Allowed Changes", self.allowed.iter().map(|rule| format!("`{rule}`"))));
        parts.push("## Completion Criteria".into());
        let (mut group, mut rule_ids) = (None, Vec::new());
        for (criterion, name) in plan.criteria.iter().zip(plan.scenario_names()) {
            if std::mem::replace(&mut group, criterion.group.as_ref()) != group {
                parts.extend(group.map(|title| rule(title, &mut rule_ids)));
            }
            let tags = (!criterion.tags.is_empty()).then(|| format!("  Tags: {}", line(&criterion.tags.join(", "))));
            let lines =
                [format!("Scenario: {name}")].into_iter().chain(tags).chain(criterion.steps.iter().flat_map(step));
            parts.push(lines.collect::<Vec<_>>().join("\n"));
        }
        parts.extend(list("## Out of Scope", plan.out_of_scope.iter().map(|item| prose(item))));
        parts.extend(list("## Questions", plan.questions.iter().map(|item| prose(item))));
        if !plan.rest.is_empty() || !self.other_files.is_empty() {
            parts.push("## From the plan".into());
        }
        if !self.other_files.is_empty() {
            let names: Vec<_> = self.other_files.iter().map(|file| markdown::code(file.file_name())).collect();
            parts.push(format!(
                "Read these in the plan's folder, since they are not copied here: {}.",
                names.join(", ")
            ));
        }
        if !plan.rest.is_empty() {
            let rest = harmless(&plan.rest.join("\n\n"));
            parts.push(
                rest.lines().map(|text| format!("> {text}").trim_end().to_owned()).collect::<Vec<_>>().join("\n"),
            );
        }
        parts.join("\n\n") + "\n"
    }

    fn intent(&self) -> String {
        let mut text = String::new();
        let mut was_item = false;
        for paragraph in &self.requirements.intent {
            let item = paragraph.strip_prefix("- ");
            text += if was_item && item.is_some() { "\n" } else { "\n\n" };
            text += &item.map_or_else(|| prose(paragraph), |item| format!("- {}", prose(item)));
            was_item = item.is_some();
        }
        if text.is_empty() { prose(self.name) } else { text.trim_start().to_owned() }
    }
}

/// Its id gets a number if an earlier rule's title begins alike.
fn rule(title: &str, earlier_ids: &mut Vec<String>) -> String {
    let lower = title.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let id = words.take(3).collect::<Vec<_>>().join("-");
    let id = if id.starts_with(char::is_alphabetic) { id } else { format!("group-{id}") };
    let id = id.trim_end_matches('-');
    let repeats = earlier_ids.iter().filter(|earlier| *earlier == id).count();
    earlier_ids.push(id.to_owned());
    let number = if repeats == 0 { String::new() } else { format!("-{}", repeats + 1) };
    format!("Rule: {id}{number} — {}", line(title))
}

fn step(step: &PlanStep) -> Vec<String> {
    let text = line(&step.text);
    let mut lines = vec![format!("  {} {}", step.keyword, if text.is_empty() { "…" } else { &text })];
    for row in &step.table {
        let cells: Vec<_> = row.iter().map(|cell| line(cell).replace('|', "\\|")).collect();
        lines.push(format!("    | {} |", cells.join(" | ")));
    }
    if !step.details.is_empty() {
        let fence = markdown::fenced(&step.details.join("\n"));
        lines.extend(fence.lines().map(|text| format!("    {text}").trim_end().to_owned()));
    }
    lines
}
