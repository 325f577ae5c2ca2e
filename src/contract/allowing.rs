//! Adds paths to a contract's allow-list, and leaves the rest of its file as it is.

use super::model::ClauseKind;
use super::paths;
use super::resolved::{Contract, restore};
use crate::base::{Error, RepoPath, Result};

/// New lines for the contract's own file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Insertion {
    /// They follow this line, counted from 1.
    pub after_line: usize,
    pub lines: Vec<String>,
}

impl Insertion {
    /// The new lines end as the line above them does, so a file with CRLF keeps it.
    pub fn applied_to(&self, text: &str) -> String {
        let end: usize = text.split_inclusive('\n').take(self.after_line).map(str::len).sum();
        let (head, tail) = text.split_at(end);
        let line_end = if head.rfind('\n').is_some_and(|at| head[..at].ends_with('\r')) { "\r\n" } else { "\n" };
        let lines = self.lines.join(line_end);
        if head.ends_with('\n') { [head, &lines, line_end, tail].concat() } else { [head, line_end, &lines].concat() }
    }
}

impl Contract {
    /// The edit after which the allow-list also names these paths, and nothing else means anything new.
    pub fn allowing(&self, paths: &[RepoPath]) -> Result<Insertion> {
        let refused = |why: String| Error::refused(why).hint("edit the contract, or waive the boundaries");
        if let Some((path, rule)) = paths.iter().find_map(|path| Some((path, self.path_rules().forbidding(path)?))) {
            return Err(refused(format!("{path} is forbidden by {rule}, and allowing it would not change that")));
        }
        if let Some(path) = paths.iter().find(|path| path.as_str().contains(['*', '?', '{', '`', '\n', '\r'])) {
            return Err(refused(format!("the name {path} would be read as a glob, or as other text")));
        }
        let rules = self.own().clauses().filter(|clause| clause.kind == ClauseKind::Allowed);
        let rules: Vec<_> = rules.filter(|clause| clause.depth == 0 && paths::of(clause).is_some()).collect();
        let (Some(last), Some(own)) = (rules.last(), self.sources.first()) else {
            return Err(refused("this contract has no allow-list to add to".into()));
        };
        let below = self.own().clauses().skip_while(|clause| clause.line <= last.line);
        let after_line = below.take_while(|clause| clause.depth > 0).last().unwrap_or(last).end_line;
        let model = own.text.lines().nth(last.line - 1).unwrap_or_default();
        let indent = &model[..model.len() - model.trim_start().len()];
        let bullet = model.trim_start().get(..2).filter(|start| ["* ", "+ "].contains(start)).unwrap_or("- ");
        let quotes = if last.text.starts_with('`') { &["`"][..] } else { &["", "`"] };
        let attempts = quotes.iter().flat_map(|quote| ["", "./"].map(|start| (quote, start))).map(|(quote, start)| {
            let line = |path| format!("{indent}{bullet}{quote}{start}{path}{quote}");
            Insertion { after_line, lines: paths.iter().map(line).collect() }
        });
        attempts
            .into_iter()
            .find(|insertion| self.is_only_widened_by(insertion, paths))
            .ok_or_else(|| refused("the allow-list is written in a way that cannot be added to".into()))
    }

    fn is_only_widened_by(&self, insertion: &Insertion, paths: &[RepoPath]) -> bool {
        let mut sources = self.sources.clone();
        if let Some(own) = sources.first_mut() {
            own.text = insertion.applied_to(&own.text);
        }
        restore(&sources).is_ok_and(|edited| {
            let is_named = |path: &RepoPath| {
                edited.path_rules().allowing(path).is_some_and(|rule| rule.trim_start_matches("./") == path.as_str())
            };
            let mut clauses = edited.clauses().iter();
            let keeps = |old: &super::Clause| clauses.any(|new| (new.kind, &new.text) == (old.kind, &old.text));
            paths.iter().all(is_named)
                && edited.clauses().len() == self.clauses().len() + paths.len()
                && self.clauses().iter().all(keeps)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::normalised;
    use crate::contract::SourceFile;

    const HEAD: &str = "spec: task\nname: A\n---\n## Boundaries\n### Allowed Changes\n";

    fn edited(text: &str, path: &str) -> Result<String> {
        let contract = restore(&[SourceFile { path: "a.spec.md".into(), text: normalised(text) }]).unwrap();
        Ok(contract.allowing(&[path.into()])?.applied_to(text))
    }

    #[test]
    fn the_new_line_is_written_like_the_others_and_all_else_stays() {
        for (list, path, expected) in [
            ("- src/**\n\n### Forbidden\n- db/**\n", "NOTES.md", "- src/**\n- NOTES.md\n\n### Forbidden\n- db/**\n"),
            ("* `src/**`\n", "a/b.txt", "* `src/**`\n* `a/b.txt`\n"),
            ("- src/**", "a/b.txt", "- src/**\n- a/b.txt"),
            ("- src/\n  - a.rs\n", "b/c.rs", "- src/\n  - a.rs\n- b/c.rs\n"),
            ("- src/**\n", "app/[id]/page.tsx", "- src/**\n- app/[id]/page.tsx\n"),
        ] {
            assert_eq!(edited(&format!("{HEAD}{list}"), path).unwrap(), format!("{HEAD}{expected}"));
        }
    }

    #[test]
    fn a_file_with_crlf_and_a_byte_order_mark_keeps_both() {
        let saved = |list: &str| format!("\u{feff}{HEAD}{list}").replace('\n', "\r\n");
        assert_eq!(edited(&saved("- src/**\n\n"), "b.md").unwrap(), saved("- src/**\n- b.md\n\n"));
    }

    #[test]
    fn a_forbidden_path_and_a_name_that_would_allow_more_are_refused() {
        let text = format!("{HEAD}- src/**\n### Forbidden\n- db/**\n");
        assert!(edited(&text, "db/a.sql").unwrap_err().cause.contains("forbidden by db/**"));
        assert!(edited(&text, "docs/*").unwrap_err().cause.contains("glob"));
    }
}
