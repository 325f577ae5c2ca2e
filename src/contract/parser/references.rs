//! What refers to something else by name: `Depends:` lines and `lint-ack` comments.

use std::collections::HashMap;

use super::lines::{ContractLine, ContractLineKind};
use crate::contract::document::{Block, LintAck, Section};
use crate::contract::markup::{after, join, list, unquoted};
use crate::contract::problem::LineProblem;

/// Refuses two scenarios with one name, and splits each `Depends:` value into names.
pub fn resolve(sections: &mut [Section]) -> Result<(), LineProblem> {
    let mut lines = HashMap::new();
    for scenario in sections.iter().flat_map(|section| &section.blocks).filter_map(Block::scenario) {
        if let Some(first) = lines.insert(scenario.name.clone(), scenario.line) {
            let cause = format!("the scenario on line {first} is also named \"{}\"", scenario.name);
            return Err(LineProblem::new(scenario.line, cause, "give each scenario a name of its own"));
        }
    }
    for block in sections.iter_mut().flat_map(|section| &mut section.blocks) {
        if let Block::Scenario(scenario) = block {
            scenario.depends_on = scenario.depends_on.iter().flat_map(|value| names(value, &lines)).collect();
        }
    }
    Ok(())
}

/// A scenario's name may hold commas itself, so the longest run of pieces that names one is taken first.
fn names(value: &str, known: &HashMap<String, usize>) -> Vec<String> {
    const MOST_COMMAS: usize = 8;
    let commas = [',', '，', '、'];
    let mut rest = value.trim();
    if !known.contains_key(rest) {
        rest = rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(rest);
    }
    let mut names = vec![];
    while !rest.is_empty() {
        let ends = || rest.match_indices(commas).map(|(at, _)| at).chain([rest.len()]).take(MOST_COMMAS);
        let named = |end: usize| {
            [rest[..end].trim(), unquoted(&rest[..end])].into_iter().find(|name| known.contains_key(*name))
        };
        let end = ends().filter(|&end| named(end).is_some()).last().or_else(|| ends().next()).unwrap_or(rest.len());
        names.push(named(end).unwrap_or(unquoted(&rest[..end])).to_owned());
        rest = rest[end..].trim_start_matches(commas);
    }
    names.retain(|name| !name.is_empty());
    names
}

pub fn lint_acks(lines: &[ContractLine]) -> Vec<LintAck> {
    let mut lint_acks = vec![];
    let mut comment = String::new();
    for line in lines.iter().filter(|line| line.kind == ContractLineKind::Comment) {
        join(&mut comment, line.text);
        if let Some(inside) = comment.strip_suffix("-->") {
            lint_acks.extend(ack(inside.trim_start_matches("<!--").trim()).unwrap_or_default());
            comment.clear();
        }
    }
    lint_acks
}

fn ack(comment: &str) -> Option<Vec<LintAck>> {
    let text = after(comment, "lint-ack")?.trim_start_matches([':', '：', ' ']);
    let separators = ["—", "–", ":", "：", " - ", " -- "];
    let (rules, reason) =
        text.split_at(separators.iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len()));
    let reason = Some(reason.trim_start_matches(['—', '–', ':', '：', '-', ' '])).filter(|reason| !reason.is_empty());
    let code = |rule: &String| rule.split_whitespace().next().unwrap_or_default().to_lowercase();
    Some(
        list(rules)
            .iter()
            .take(32)
            .map(|rule| LintAck { code: code(rule), reason: reason.map(str::to_owned) })
            .collect(),
    )
}
