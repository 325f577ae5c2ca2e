//! Splits a boundary clause that holds several rules.

use crate::contract::document::{Block, Section, SectionKind};
use crate::contract::model::{Clause, ClauseKind};
use crate::contract::paths;
use crate::contract::titles;

/// Each place to split at costs a reading of the rest, so their number is limited.
const MOST_MARKS: usize = 64;

pub fn separate(section: &mut Section) {
    if section.kind != SectionKind::Boundaries {
        return;
    }
    // The kind of the list that an inserted heading has interrupted.
    let mut interrupted = None;
    for block in std::mem::take(&mut section.blocks) {
        let heading = |kind: ClauseKind| Block::Subheading(kind.to_string());
        match block {
            Block::Clause(mut clause) => {
                let kind = clause.kind;
                section.blocks.extend(interrupted.take().map(|_| heading(kind)));
                for _ in 0..MOST_MARKS {
                    let Some(next) = split_off(&mut clause) else { break };
                    let changed = (next.kind != clause.kind).then_some(next.kind);
                    section.blocks.push(Block::Clause(std::mem::replace(&mut clause, next)));
                    section.blocks.extend(changed.map(heading));
                }
                interrupted = (clause.kind != kind).then_some(kind);
                section.blocks.push(Block::Clause(clause));
            }
            other => {
                interrupted = interrupted.filter(|_| !matches!(other, Block::Subheading(_)));
                section.blocks.push(other);
            }
        }
    }
}

/// Cuts the clause where a label, or a path with a comment of its own, opens another rule.
fn split_off(clause: &mut Clause) -> Option<Clause> {
    let text = clause.text.as_str();
    marks(text).next()?;
    let comment_start = text.trim_end().len().saturating_sub(paths::read(text, clause.kind)?.comment.len());
    let (at, kind, rest) = marks(text).take(MOST_MARKS).find_map(|(at, mark)| {
        let rest = text[at + mark.len_utf8()..].trim_start();
        if let Some((label, listed)) = rest.split_once([':', '：']).filter(|(label, _)| !label.contains(['/', '.']))
            && let Some(kind) = titles::label(label, SectionKind::Boundaries)
        {
            let listed = listed.strip_prefix("** ").unwrap_or(listed).trim_start();
            return paths::read(listed, kind).map(|_| (at, kind, listed));
        }
        let is_rule = match clause.kind {
            ClauseKind::Allowed => false,
            _ if matches!(mark, ';' | '；') => paths::opens_with_path(rest),
            _ => paths::read(rest, clause.kind).is_some_and(|rule| rule.is_certain && rule.comment.len() > 3),
        };
        (is_rule && at > comment_start).then_some((at, clause.kind, rest))
    })?;
    let next =
        Clause { kind, text: rest.into(), unlabelled: clause.unlabelled && kind == clause.kind, ..clause.clone() };
    clause.text.truncate(at);
    Some(next)
}

/// The punctuation outside backticks and brackets.
fn marks(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut in_code) = (0, false);
    text.char_indices().filter(move |&(at, c)| {
        in_code ^= c == '`';
        if !in_code {
            depth += i32::from("(（[{".contains(c)) - i32::from(")）]}".contains(c));
        }
        !in_code && depth <= 0 && (";；,，。".contains(c) || text[at..].starts_with(". "))
    })
}
