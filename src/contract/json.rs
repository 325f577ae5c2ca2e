//! The JSON of `parse` and `contract`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::document::{Block, Document, Section, SectionKind};
use super::model::{Clause, ClauseKind, Level, Rule, Scenario, Span, Step};
use super::resolved::Contract;

impl Document {
    pub fn to_json(&self) -> Value {
        let members = members(self);
        let sections: Vec<_> = self.sections.iter().flat_map(|section| section_json(section, self, &members)).collect();
        with_filled(json!({ "meta": self.meta, "sections": sections }), json!({ "lint_acks": self.lint_acks }))
    }
}

impl Contract {
    pub fn to_json(&self) -> Value {
        let texts = |kind| -> Vec<_> {
            self.clauses().iter().filter(|clause| clause.kind == kind).map(|clause| &clause.text).collect()
        };
        let members = members(self.own());
        let others = self.own().sections.iter().filter(|section| section.kind != SectionKind::Intent);
        let others = others.filter(|section| !section.prose().is_empty());
        let always = json!({
            "name": self.name,
            "intent": self.intent(),
            "must": texts(ClauseKind::Must),
            "must_not": texts(ClauseKind::MustNot),
            "decisions": texts(ClauseKind::Decision),
            "allowed_changes": texts(ClauseKind::Allowed),
            "forbidden": texts(ClauseKind::Forbidden),
            "out_of_scope": texts(ClauseKind::OutOfScope),
            "completion_criteria": Value::from_iter(self.scenarios().iter().map(scenario_json)),
        });
        let optional = json!({
            "rules": Value::from_iter(self.own().rules().filter_map(|rule| rule_json(rule, self.own(), &members))),
            "symbols": texts(ClauseKind::Symbol),
            "questions": texts(ClauseKind::Question),
            "other_text": Value::from_iter(others.map(|section| json!({ "title": section.title, "content": section.prose() }))),
        });
        with_filled(always, optional)
    }
}

/// `object` with those keys of `optional` that are neither null nor empty.
fn with_filled(mut object: Value, optional: Value) -> Value {
    if let (Some(object), Value::Object(optional)) = (object.as_object_mut(), optional) {
        let is_empty = |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
        object.extend(optional.into_iter().filter(|(_, value)| !is_empty(value)));
    }
    object
}

/// The names of the scenarios under each rule, by the rule's line.
type Members<'a> = HashMap<usize, Vec<&'a str>>;

fn members(document: &Document) -> Members<'_> {
    let mut members = Members::new();
    let mut line = 0;
    for block in document.blocks() {
        match block {
            Block::Rule(rule) => line = rule.line,
            Block::Scenario(scenario) if scenario.rule.is_some() => {
                members.entry(line).or_default().push(&scenario.name);
            }
            _ => {}
        }
    }
    members
}

/// Scenarios that stand in another section follow it, as criteria of their own.
fn section_json(section: &Section, document: &Document, members: &Members) -> Vec<Value> {
    let Section { kind, title, span, blocks } = section;
    let clauses = || blocks.iter().filter_map(Block::clause);
    let rules = || blocks.iter().filter_map(Block::rule);
    let criteria = || {
        let scenarios = Value::from_iter(blocks.iter().filter_map(Block::scenario).map(scenario_json));
        let malformed = rules().filter(|rule| rule.id.is_none());
        let malformed = malformed.map(|rule| json!({ "raw": rule.name, "span": Span::lines(rule.line, rule.line) }));
        let optional = json!({
            "rules": Value::from_iter(rules().filter_map(|rule| rule_json(rule, document, members))),
            "malformed_rules": Value::from_iter(malformed),
        });
        with_filled(json!({ "kind": SectionKind::Criteria, "scenarios": scenarios, "span": span }), optional)
    };
    let object = match kind {
        SectionKind::Criteria => criteria(),
        SectionKind::Intent => json!({ "kind": kind, "content": "", "span": span }),
        SectionKind::Other => json!({ "kind": kind, "title": title, "content": "", "span": span }),
        SectionKind::Constraints | SectionKind::Boundaries => {
            json!({ "kind": kind, "items": Value::from_iter(clauses().map(item_json)), "span": span })
        }
        SectionKind::Decisions | SectionKind::OutOfScope | SectionKind::Questions => {
            json!({ "kind": kind, "items": Value::from_iter(clauses().map(|clause| clause.text.as_str())), "span": span })
        }
    };
    let has_strays = *kind != SectionKind::Criteria && blocks.iter().any(|block| block.scenario().is_some());
    let own = with_filled(object, json!({ "content": section.prose() }));
    if has_strays { vec![own, criteria()] } else { vec![own] }
}

fn item_json(clause: &Clause) -> Value {
    let category = match clause.kind {
        _ if clause.unlabelled => "general",
        ClauseKind::Must => "must",
        ClauseKind::MustNot => "must_not",
        ClauseKind::Decision => "decided",
        ClauseKind::Allowed => "allow",
        ClauseKind::Forbidden => "deny",
        ClauseKind::Symbol => "symbols",
        ClauseKind::OutOfScope | ClauseKind::Question => "general",
    };
    json!({ "text": clause.text, "category": category, "span": Span::lines(clause.line, clause.end_line) })
}

fn rule_json(rule: &Rule, document: &Document, members: &Members) -> Option<Value> {
    let id = rule.id.as_deref()?;
    let stem = document.path.file_name().trim_end_matches(".md").trim_end_matches(".spec");
    let scope = match document.meta.level {
        Level::Capability => json!({ "capability": document.meta.name }),
        _ => json!({ "task": stem }),
    };
    let always = json!({ "key": { "scope": scope, "id": id }, "name": rule.name });
    Some(with_filled(
        always,
        json!({ "scenario_names": members.get(&rule.line), "span": Span::lines(rule.line, rule.line) }),
    ))
}

fn scenario_json(scenario: &Scenario) -> Value {
    let steps = Value::from_iter(scenario.steps.iter().map(step_json));
    let selectors = &scenario.selectors;
    let bound =
        json!({ "test_selector": selectors.first(), "test_selectors": (selectors.len() > 1).then_some(selectors) });
    let mut object = with_filled(json!({ "name": scenario.name, "steps": steps }), bound);
    object["tags"] = json!(scenario.tags);
    let optional = json!({
        "review": scenario.needs_review.then_some("human"),
        "mode": scenario.optimise.then_some("optimize"),
        "depends_on": scenario.depends_on,
        "rule": scenario.rule,
        "notes": scenario.notes,
        "span": Span::lines(scenario.line, scenario.end_line),
    });
    with_filled(object, optional)
}

fn step_json(step: &Step) -> Value {
    let span = Span::lines(step.line, step.end_line);
    let optional = json!({ "table": step.table, "block": step.block.join("\n"), "span": span });
    with_filled(json!({ "kind": step.kind, "text": step.text, "params": step.params }), optional)
}
