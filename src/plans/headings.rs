//! What the headings of a plan mean. In a language that is not listed here, criteria are found by their form.

use std::sync::LazyLock;

use regex::Regex;

use super::inline::plain;
use crate::base::text::regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Intent,
    Criteria,
    OutOfScope,
    Questions,
    /// Holds lists that look like criteria and are none.
    Background,
}

const TOPICS: [(Topic, &str); 5] = [
    (Topic::Background, r"^(?:removed|renamed) requirements|checklist$|^execution |^clarifications$|^glossary"),
    (
        Topic::OutOfScope,
        r"^(?:out[ -]of[ -]scope|non[ -]?goals?|not in scope)|\(out of scope\)|^(?:非目标|范围外|不在范围|排除范围|明确不做|対象外|スコープ外|범위 외|fuera del? alcance|fora do escopo|hors périmètre|nicht-ziele)",
    ),
    (
        Topic::Questions,
        r"^(?:(?:open|unresolved|outstanding) (?:questions?|issues|clarifications)|questions$|待澄清|待确认|开放问题|未决问题|未解決|preguntas abiertas|questions ouvertes|offene fragen)",
    ),
    (
        Topic::Criteria,
        r"^(?:acceptance|success criteria|验收|驗收|受け?入れ?(?:基準|条件)|(?:수락|인수|승인|수용) (?:기준|조건)|crit[eé]rios de ace|critères d.accept|akzeptanzkriterien|критерии при)",
    ),
    (
        Topic::Intent,
        r"^(?:why|what changes|goals?|objectives?|introduction|overview|purpose|summary|problem(?: statement)?|motivation|primary user story|简介|介绍|引言|概述|(?:背景与)?目标|为什么做?|概要|はじめに|目的|소개|개요|introducción|introdução|einleitung|введение)$",
    ),
];

/// The topic of a heading, or of a label such as `**Acceptance Scenarios**:`.
pub fn topic(title: &str) -> Option<Topic> {
    static PATTERNS: LazyLock<[(Topic, Regex); 5]> =
        LazyLock::new(|| TOPICS.map(|(topic, names)| (topic, regex(names))));
    let title = plain(title).to_lowercase();
    let title = title.split("*(").next().unwrap_or_default();
    let title = title.trim_start_matches(|c: char| !c.is_alphabetic()).trim_end_matches([':', '：', '*', ' ']);
    PATTERNS.iter().find(|(_, names)| names.is_match(title)).map(|(topic, _)| *topic)
}

/// The number of a heading such as `Requirement 4`, `要件4`, `US-4: …` or `User Story 4 - …`.
pub fn number(title: &str) -> Option<&str> {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^[^0-9:：]{0,30}?([0-9]{1,3}(?:\.[0-9]{1,3})*[a-z]?)(?:$|[^0-9])"));
    Some(NUMBERED.captures(title)?.get(1)?.as_str())
}

/// Whether the heading opens with this word, which is given in lower case.
pub fn opens_with(title: &str, word: &str) -> bool {
    plain(title)
        .to_lowercase()
        .strip_prefix(word)
        .is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphabetic))
}

/// What follows a label such as `Scenario:` or `Feature Specification:`.
pub fn after_label(title: &str) -> &str {
    let is_label = |(label, rest): &(&str, &str)| label.split_whitespace().count() <= 2 && !rest.trim().is_empty();
    title.split_once([':', '：']).filter(is_label).map_or(title, |(_, rest)| rest.trim())
}
