//! The `key: value` lines that open a contract.

use std::collections::HashMap;

use crate::contract::document::{Meta, MetaEntry};
use crate::contract::markup::{after, bullet, heading, indent, is_divider, is_one_of, join, list, unquoted};
use crate::contract::model::Level;
use crate::contract::problem::LineProblem;

pub const KEYS: &str = "spec|name|inherits|lang|tags|depends|estimate|capability|satisfies|risk|runner";
const EXAMPLE: &str = "open the file with the three lines `spec: task`, `name: \"…\"` and `---`";

#[derive(Default)]
pub struct FrontMatter {
    entries: Vec<MetaEntry>,
    /// Indices of the lines that were read; a title or a comment among them is left to the body.
    pub taken: Vec<usize>,
    /// The index of the line after the closing `---`.
    pub end: Option<usize>,
}

impl FrontMatter {
    pub fn scan(text: &str) -> Self {
        let mut front = Self::default();
        let (mut margin, mut in_comment, mut opened) = (0, false, false);
        for (at, line) in text.lines().enumerate() {
            let trimmed = line.trim();
            let started = !front.entries.is_empty();
            if in_comment || trimmed.starts_with("<!--") {
                in_comment = !trimmed.contains("-->");
            } else if trimmed.starts_with("---") && is_divider(line) || started && trimmed == "..." {
                front.taken.push(at);
                opened = true;
                if started {
                    front.end = Some(at + 1);
                    break;
                }
            } else if started && heading(line).is_some_and(|(level, _)| level > 1) {
                break;
            } else if trimmed.is_empty() || trimmed.starts_with("# ") || line.starts_with('#') {
                // A title or a remark, which is shown as it is.
            } else if let Some(last) = front.entries.last_mut().filter(|_| indent(line) > margin || is_item(line)) {
                last.add(line);
                front.taken.push(at);
            } else if let Some(entry) =
                MetaEntry::read(trimmed, at + 1).filter(|entry| started || opened || entry.is_plain())
            {
                margin = indent(line);
                front.entries.push(entry);
                front.taken.push(at);
            } else if !started && (at > 8 || trimmed.starts_with("```") || trimmed.starts_with("~~~")) {
                break;
            }
        }
        front
    }

    pub(in crate::contract) fn entry(&self, key: &str) -> Option<&MetaEntry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub fn has_spec_key(&self) -> bool {
        self.entry("spec").is_some()
    }

    pub fn level(&self) -> Option<Level> {
        self.entry("spec")?.text().parse().ok()
    }

    pub fn meta(&self) -> Result<Meta, LineProblem> {
        let Some(spec) = self.entry("spec") else {
            return Err(match self.entries.iter().find(|entry| is_one_of(&entry.key, KEYS) && self.end.is_some()) {
                Some(entry) => LineProblem::new(entry.line, "the front matter has no `spec:` key", "add `spec: task`"),
                None => LineProblem::new(1, "the file has no front matter", EXAMPLE),
            });
        };
        let level = self.level().ok_or_else(|| {
            let cause = format!("`{}` is not a level of contract", spec.text());
            LineProblem::new(spec.line, cause, "write `spec: task`, or org, project or capability")
        })?;
        if self.end.is_none() {
            return Err(LineProblem::new(
                spec.line,
                "the front matter has no end",
                "put a line `---` after its last key",
            ));
        }
        self.refuse_repeats()?;
        let text = |key| self.entry(key).map(MetaEntry::text).filter(|text| !text.is_empty());
        let items = |key| text(key).map(|text| list(&text)).unwrap_or_default();
        let lang = text("lang").filter(|lang| !lang.eq_ignore_ascii_case("both"));
        Ok(Meta {
            level,
            name: text("name").unwrap_or_else(|| "unnamed".into()),
            inherits: self.parent()?,
            lang: list(&lang.map_or("zh, en".into(), |lang| lang.to_lowercase())),
            tags: items("tags"),
            depends: items("depends"),
            estimate: text("estimate"),
            capability: text("capability"),
            satisfies: items("satisfies").iter().map(|id| id.to_uppercase()).collect(),
            risk: text("risk").map(|risk| risk.to_uppercase()),
            runner: text("runner"),
            entries: self.entries.clone(),
        })
    }

    fn parent(&self) -> Result<Option<String>, LineProblem> {
        let Some(entry) = self.entry("inherits") else { return Ok(None) };
        let mut names = list(&entry.text());
        if names.len() > 1 {
            let fix = "name the nearest one, and let that inherit the other";
            return Err(LineProblem::new(entry.line, "a contract has one parent, and this names several", fix));
        }
        Ok(names.pop().filter(|name| !is_one_of(name, "none|null|~")))
    }

    fn refuse_repeats(&self) -> Result<(), LineProblem> {
        let mut seen = HashMap::new();
        for entry in self.entries.iter().filter(|entry| is_one_of(&entry.key, KEYS)) {
            if let Some(first) = seen.insert(&entry.key, entry).filter(|first| first.text() != entry.text()) {
                let cause = format!("`{}:` has another value on line {}", entry.key, first.line);
                return Err(LineProblem::new(entry.line, cause, "keep one of the two"));
            }
        }
        Ok(())
    }
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ")
}

impl MetaEntry {
    fn read(line: &str, number: usize) -> Option<Self> {
        let (key, value) = line.split_once([':', '：'])?;
        let key = key.trim_end();
        let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
        is_key.then(|| Self { key: key.to_lowercase(), value: value.trim().to_owned(), line: number })
    }

    /// Whether this entry can start a front matter that has no opening `---`. A line such as `https://…` cannot.
    fn is_plain(&self) -> bool {
        after(&self.value, "//").is_none()
    }

    /// Adds an item of a YAML block list, or one more line of a long value.
    fn add(&mut self, line: &str) {
        if is_one_of(&self.value, ">|>-") || matches!(self.value.as_str(), "|" | "|-") {
            self.value.clear();
        }
        let item = bullet(line).filter(|_| is_item(line));
        if item.is_some() && !self.value.is_empty() {
            self.value.push(',');
        }
        join(&mut self.value, item.unwrap_or(line));
    }

    /// The value without its quotes or a remark after it. A name may hold a `#`, as in `Fix issue #12`.
    pub fn text(&self) -> String {
        let value = self.value.as_str();
        let remark = value.rfind(" # ").or_else(|| value.rfind(" #").filter(|_| self.key != "name"));
        let bare = remark.map(|at| value[..at].trim_end());
        let double = |text: &str| Some(text.strip_prefix('"')?.strip_suffix('"')?.replace("\\\"", "\""));
        let is_list = is_one_of(&self.key, "tags|depends|satisfies|lang") && value.matches('"').count() > 2;
        let quoted = double(value).or_else(|| double(bare?)).filter(|_| !is_list);
        quoted.unwrap_or_else(|| unquoted(bare.unwrap_or(value)).to_owned())
    }
}
