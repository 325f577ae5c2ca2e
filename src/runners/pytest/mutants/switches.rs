//! Writes the switches into a Python file.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::regex;
use crate::runners::mutants::mutant::{Mutant, MutantId, Site, SiteKind, SourceFile};
use crate::source::lang::python::{GRAMMAR, header_that_runs, start_of_code};

static SWITCH: LazyLock<Regex> = LazyLock::new(|| regex(r"_specdeck_on\[(\d+)\]"));

/// The text with a switch for each mutant that is not left out. A mutant that can have no switch is added to those.
pub fn rewritten(file: &SourceFile, runtime: &Path, left_out: &mut BTreeSet<MutantId>) -> String {
    let text = &file.text;
    // Such a statement cannot become an `if`, which would take in its neighbours.
    let shares_its_line = |mutant: &&Mutant| {
        let (before, after) = (line_before(text, mutant.site.start), text[mutant.site.end..].trim_start_matches(' '));
        mutant.kind == SiteKind::Statement && (before.trim_end().ends_with(';') || after.starts_with(';'))
    };
    let has_no_room = |mutant: &&Mutant| is_match(&text[mutant.site.clone()]) && !has_room(text, mutant);
    left_out.extend(file.mutants.iter().filter(|it| shares_its_line(it) || has_no_room(it)).map(|mutant| mutant.id));
    let mut switched = file.with_switches(|mutant| !left_out.contains(&mutant.id), |site| switch(text, site));
    // No switch comes before this place, so it is the same in both texts.
    let start = GRAMMAR.parse(text).map_or(0, |tree| start_of_code(tree.root_node()));
    switched.insert_str(start, &header_that_runs(runtime, "_specdeck_on"));
    switched
}

/// The switches on that line of a rewritten text, counted from 1.
pub fn on_line(rewritten: &str, line: usize) -> Vec<MutantId> {
    let line = rewritten.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    SWITCH.captures_iter(line).filter_map(|found| found[1].parse().ok()).collect()
}

fn is_match(statement: &str) -> bool {
    statement.starts_with("match") && statement.lines().any(|line| line.trim_start().starts_with("case"))
}

/// Whether the cases of a `match` are indented by two spaces or more.
fn has_room(text: &str, mutant: &Mutant) -> bool {
    let deeper = format!("{}  ", line_before(text, mutant.site.start));
    let mut lines = text[mutant.site.clone()].lines();
    lines.find(|line| line.trim_start().starts_with("case")).is_some_and(|case| case.starts_with(&deeper))
}

fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

fn switch(text: &str, site: Site) -> String {
    let Site { range, kind, mutants, original } = site;
    let before = line_before(text, range.start);
    let indent = &before[..before.len() - before.trim_start().len()];
    // After `if ready:` on the same line, the statement moves to a block of its own.
    let (opening, indent) = if before.trim_end().ends_with(':') {
        (format!("\n{indent} "), format!("{indent} "))
    } else {
        (String::new(), indent.to_owned())
    };
    let each = |write: &dyn Fn(MutantId, String) -> String| -> String {
        mutants.iter().map(|mutant| write(mutant.id, mutant.code(text))).collect()
    };
    let or_pass = |code: String| if code.is_empty() { "pass".into() } else { code };
    match kind {
        SiteKind::Entry if before.trim().is_empty() => {
            each(&|id, _| format!("_specdeck_on[{id}]\n{indent}")) + &original
        }
        SiteKind::Entry => each(&|id, _| format!("_specdeck_on[{id}]; ")) + &original,
        // A `match` cannot follow a colon. One space deeper, it still stands to the left of its cases.
        SiteKind::Statement if is_match(&original) => {
            let branches = each(&|id, code| format!("if _specdeck_on[{id}]:\n{indent} {}\n{indent}el", or_pass(code)));
            format!("{opening}{branches}se:\n{indent} {original}")
        }
        SiteKind::Statement => {
            let branches = each(&|id, code| format!("if _specdeck_on[{id}]: {}\n{indent}el", or_pass(code)));
            format!("{opening}{branches}se: {original}")
        }
        SiteKind::Condition | SiteKind::Value => {
            format!("({}({original}))", each(&|id, code| format!("({code}) if _specdeck_on[{id}] else ")))
        }
    }
}
