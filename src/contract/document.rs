//! One contract file as it was read, without what it inherits.

use serde::Serialize;

use super::diagnostic::{Diagnostic, Severity};
use super::model::{Clause, Level, Rule, Scenario, Span};
use crate::base::RepoPath;

#[derive(Debug, Clone)]
pub struct Document {
    pub meta: Meta,
    pub(super) path: RepoPath,
    pub(super) sections: Vec<Section>,
    /// The criteria that are list items, and so bind no test.
    pub(super) checklist: Vec<String>,
    pub(super) lint_acks: Vec<LintAck>,
    /// The places that the parser could read in more than one way. Lint reports them.
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Document {
    pub(super) fn is_task(&self) -> bool {
        self.meta.level == Level::Task
    }

    /// Whether a `lint-ack` comment silences the diagnostic. None silences an error.
    pub(super) fn acknowledges(&self, found: &Diagnostic) -> bool {
        found.severity != Severity::Error && self.lint_acks.iter().any(|ack| ack.code == found.rule)
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.sections.iter().flat_map(|section| &section.blocks)
    }

    pub(super) fn clauses(&self) -> impl Iterator<Item = &Clause> {
        self.blocks().filter_map(Block::clause)
    }

    pub(super) fn scenarios(&self) -> impl Iterator<Item = &Scenario> {
        self.blocks().filter_map(Block::scenario)
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.blocks().filter_map(Block::rule)
    }

    pub(super) fn sections_of(&self, kind: SectionKind) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.kind == kind)
    }
}

/// The front matter.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Meta {
    pub level: Level,
    pub name: String,
    pub inherits: Option<String>,
    pub lang: Vec<String>,
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub satisfies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// Every key as it was written, known or not.
    #[serde(skip)]
    pub(super) entries: Vec<MetaEntry>,
}

impl Meta {
    pub(super) fn entry(&self, key: &str) -> Option<&MetaEntry> {
        self.entries.iter().find(|entry| entry.key == key)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct MetaEntry {
    /// The key in lower case.
    pub key: String,
    pub value: String,
    pub line: usize,
}

/// A `lint-ack` comment.
#[derive(Debug, Clone, Serialize)]
pub(super) struct LintAck {
    pub code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SectionKind {
    Intent,
    Constraints,
    Decisions,
    Boundaries,
    #[serde(rename = "acceptance_criteria")]
    Criteria,
    OutOfScope,
    Questions,
    /// A section of the author's own, or the text before the first heading.
    Other,
}

#[derive(Debug, Clone)]
pub(super) struct Section {
    pub kind: SectionKind,
    /// The title is empty for the text before the first heading.
    pub title: String,
    pub span: Span,
    pub blocks: Vec<Block>,
}

impl Section {
    /// The text that is neither clause nor scenario, with the sub-headings that stand directly above it.
    pub fn prose(&self) -> String {
        let mut parts = vec![];
        for (at, block) in self.blocks.iter().enumerate() {
            match (block, self.blocks.get(at + 1)) {
                (Block::Text { text, .. }, _) => parts.push(text.clone()),
                (Block::Subheading(title), None | Some(Block::Text { .. })) => parts.push(format!("### {title}")),
                _ => {}
            }
        }
        parts.join("\n\n")
    }
}

#[derive(Debug, Clone)]
pub(super) enum Block {
    Subheading(String),
    Text {
        text: String,
        line: usize,
    },
    Comment(String),
    Clause(Clause),
    /// A clause that was read from the table or fence before it. That block is shown instead of the clause.
    Embedded(Clause),
    Rule(Rule),
    Scenario(Scenario),
}

impl Block {
    pub fn clause(&self) -> Option<&Clause> {
        if let Self::Clause(clause) | Self::Embedded(clause) = self { Some(clause) } else { None }
    }

    pub fn scenario(&self) -> Option<&Scenario> {
        if let Self::Scenario(scenario) = self { Some(scenario) } else { None }
    }

    pub fn rule(&self) -> Option<&Rule> {
        if let Self::Rule(rule) = self { Some(rule) } else { None }
    }
}
