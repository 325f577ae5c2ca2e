//! Reads an English or Chinese rule as a sequence of words, each classified by its part in a prohibition.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::spans;
use super::vocabulary::{RuleWord, VOCABULARY, is_verb};

/// The most words, or Chinese characters, in one entry.
const LONGEST_PHRASE: usize = 5;

static PHRASES: LazyLock<HashMap<&str, &RuleWord>> = LazyLock::new(|| {
    let entries = VOCABULARY.iter().flat_map(|(word, phrases)| phrases.split('|').map(move |phrase| (phrase, word)));
    entries.collect()
});

/// Names that count as code even without backticks.
const UNTICKED: &[&str] = &[".unwrap()", "unwrap()", ".expect()", ".expect(", "panic!", "todo!", "f32", "f64"];
pub const FLOATS: [&str; 2] = ["f32", "f64"];

pub fn may_name_code(text: &str) -> bool {
    text.contains('`') || text.contains("浮点") || UNTICKED.iter().any(|name| text.contains(name))
}

pub fn read(text: &str) -> Vec<RuleWord> {
    let (mut words, mut rest) = (vec![], text);
    while let Some(start) = rest.find('`') {
        let fence = &rest[start..rest.len() - rest[start..].trim_start_matches('`').len()];
        let Some((span, after)) = rest[start + fence.len()..].split_once(fence) else { break };
        read_prose(&rest[..start], &mut words);
        let span = spans::words(span.trim());
        // "…as `a.rs` does" points at a case, and narrows nothing.
        if rest[..start].ends_with(" as ") && matches!(span[..], [RuleWord::Path(_)]) {
            words.push(RuleWord::Advice);
        }
        words.extend(span);
        rest = after;
    }
    read_prose(rest, &mut words);
    resolve_ambiguous_words(with_insertions_moved(without_brackets(words)))
}

/// Reads "do not use, in this crate, `a`" as "do not use `a` in this crate".
fn with_insertions_moved(words: Vec<RuleWord>) -> Vec<RuleWord> {
    use RuleWord::{
        And, Code, Codebase, Comma, Condition, End, Except, Filler, In, Including, Never, Not, Or, Path, Preposition,
    };
    let reordered = |sentence: &[RuleWord]| {
        let opens = |three: &[RuleWord]| {
            (is_verb(&three[0]) || matches!(three[0], Not | Never))
                && three[1] == Comma
                && matches!(three[2], In | Codebase | Except | Including | Filler | Preposition | Condition)
        };
        let moved = sentence.windows(3).position(opens).and_then(|at| {
            let (before, rest) = (&sentence[..=at], &sentence[at + 2..]);
            // The insertion may list paths itself.
            let end = rest.windows(2).position(|pair| pair[0] == Comma && !matches!(pair[1], Path(_) | Or | And))?;
            let (insertion, rest) = (&rest[..end], &rest[end + 1..]);
            let first = rest.iter().position(|word| matches!(word, Code(_)))?;
            let list = rest[first..].iter().take_while(|word| matches!(word, Code(_) | Comma | Or | And | Filler));
            let last = rest[..first + list.count()].iter().rposition(|word| matches!(word, Code(_)))?;
            let insertion: Vec<_> = insertion.iter().filter(|word| **word != Comma).cloned().collect();
            Some([before, &rest[..=last], &insertion, &rest[last + 1..]].concat())
        });
        moved.unwrap_or_else(|| sentence.to_vec())
    };
    words.split_inclusive(|word| *word == End).flat_map(reordered).collect()
}

/// Decides the meaning of the words that depend on those before them.
fn resolve_ambiguous_words(words: Vec<RuleWord>) -> Vec<RuleWord> {
    use RuleWord::{
        Advice, Banned, Colon, Comma, End, Filler, Is, Needless, Never, Nor, Not, Or, Other, Permitted, Same,
    };
    let mut kept: Vec<RuleWord> = vec![];
    for word in words {
        let last = kept.iter().rposition(|word| !matches!(word, Filler | Is));
        match (word, last.map(|at| (at, &kept[at]))) {
            // "is not forbidden"
            (Never | Banned, Some((at, Not | Needless))) => {
                kept.truncate(at);
                kept.push(Permitted);
            }
            (Nor, Some((_, End))) => kept.push(Same),
            // "…because it is noisy, nor `b`"
            (Nor, Some((_, Comma))) => {
                let mut since = kept.iter().rev().take_while(|word| !matches!(word, End | Not | Never));
                let follows_a_reason = since.any(|word| matches!(word, Advice | Colon));
                kept.push(if follows_a_reason { Same } else { Or });
            }
            (Nor, _) => kept.push(Or),
            (word, _) => kept.push(word),
        }
    }
    kept.into_iter().map(|word| if word == Needless { Other } else { word }).collect()
}

fn read_prose(prose: &str, words: &mut Vec<RuleWord>) {
    let lower = prose.to_lowercase().replace('’', "'").replace('\u{a0}', " ");
    let mut rest = lower.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if let Some(name) = UNTICKED.iter().find(|name| starts_with_word(rest, name)) {
            words.push(RuleWord::Code((*name).to_owned()));
            name.len()
        } else if let Some(name) = ["浮点数", "浮点"].into_iter().find(|name| rest.starts_with(name)) {
            words.extend([RuleWord::Code(FLOATS[0].into()), RuleWord::Or, RuleWord::Code(FLOATS[1].into())]);
            name.len()
        } else if first.is_alphanumeric() {
            let (length, word) = phrase(rest);
            // Paths keep their letter case.
            let as_written =
                || prose.split_whitespace().find(|piece| piece.to_lowercase().starts_with(&rest[..length]));
            match word {
                RuleWord::Path(path) => {
                    words.push(RuleWord::Path(
                        as_written().and_then(|piece| piece.get(..length)).map_or(path, str::to_owned),
                    ));
                }
                RuleWord::Excepted => except_what_precedes(words),
                word => words.push(word),
            }
            length
        } else {
            words.extend(match first {
                ',' | '，' => Some(RuleWord::Comma),
                '、' | '/' | '&' => Some(RuleWord::Or),
                ':' | '：' => Some(RuleWord::Colon),
                '(' | '（' => Some(RuleWord::Open),
                ')' | '）' => Some(RuleWord::Close),
                '.' | ';' | '；' | '。' | '!' | '！' | '—' | '–' | '→' => Some(RuleWord::End),
                '-' if rest[1..].starts_with([' ', '-', '>']) => Some(RuleWord::End),
                _ => None,
            });
            first.len_utf8()
        };
        rest = rest[length..].trim_start();
    }
}

fn starts_with_word(text: &str, word: &str) -> bool {
    let is_letter = |character: char| character.is_ascii_alphanumeric() || character == '_';
    text.strip_prefix(word).is_some_and(|after| !(word.ends_with(is_letter) && after.starts_with(is_letter)))
}

/// The longest known phrase at the start of `text`, or else one unknown word, with its length.
fn phrase(text: &str) -> (usize, RuleWord) {
    let word_end = |from: usize| {
        let rest = text[from..].trim_start();
        let in_word = |character: char| character.is_ascii_alphanumeric() || "_-'./*".contains(character);
        let length = match rest.chars().next()? {
            first if first.is_ascii() => rest[..rest.find(|c| !in_word(c)).unwrap_or(rest.len())].len(),
            first => first.len_utf8(),
        };
        (length > 0).then_some(text.len() - rest.len() + length)
    };
    let ends: Vec<_> = std::iter::successors(word_end(0), |end| word_end(*end)).take(LONGEST_PHRASE).collect();
    // A full stop may belong to the word, as in "e.g.", or end the sentence.
    let candidates =
        ends.iter().rev().flat_map(|end| [&text[..*end], text[..*end].trim_end_matches(['.', '*', '_', '-'])]);
    if let Some(known) = candidates.into_iter().find_map(|phrase| Some((phrase.len(), (*PHRASES.get(phrase)?).clone())))
    {
        return known;
    }
    let word = text[..ends.first().copied().unwrap_or(text.len())].trim_end_matches('.');
    let first_part = word.split('/').next().unwrap_or(word);
    match UNTICKED
        .iter()
        .find_map(|name| word.find(name.trim_end_matches(['(', ')'])).filter(|at| *at > 0 && name.starts_with('.')))
    {
        Some(at) => (at, RuleWord::Filler),
        // Without backticks, "input/output" is no path.
        None if spans::is_path(word) && (word.ends_with('/') || word.contains(['.', '*']) || first_part == "src") => {
            (word.len(), RuleWord::Path(word.to_owned()))
        }
        None => (word.len(), RuleWord::Other),
    }
}

fn except_what_precedes(words: &mut Vec<RuleWord>) {
    use RuleWord::{Codebase, Filler, In, Or, Other, Path, Tests};
    let is_part = |word: &&RuleWord| matches!(word, Path(_) | Tests | Codebase | Or | Filler | Other | In);
    words.insert(words.len() - words.iter().rev().take_while(is_part).count(), RuleWord::Except);
}

/// Drops what stands in brackets, unless it narrows the rule or lists examples.
fn without_brackets(words: Vec<RuleWord>) -> Vec<RuleWord> {
    use RuleWord::{
        Close, Code, Comma, Condition, Example, Except, Filler, In, Including, Open, Or, Permitted, Unsearchable,
    };
    let (mut kept, mut words) = (vec![], words.into_iter());
    while let Some(word) = words.next() {
        if word != Open {
            if word != Close {
                kept.push(word);
            }
            continue;
        }
        let mut depth = 1;
        let is_inside = |word: &RuleWord| {
            depth += i32::from(*word == Open) - i32::from(*word == Close);
            depth > 0
        };
        let inside: Vec<_> = words.by_ref().take_while(is_inside).collect();
        let is_list = inside.iter().all(|word| matches!(word, Code(_) | Unsearchable | Comma | Or | Filler));
        match inside.first() {
            Some(Except | In | Including | Condition | Example) => kept.extend(inside),
            // A second ban counts, even in brackets.
            Some(Or | RuleWord::Nor | RuleWord::And) => kept.extend(inside),
            Some(RuleWord::Never | RuleWord::Same) => kept.extend([Comma].into_iter().chain(inside)),
            Some(Code(_)) if is_list && !matches!(kept.last(), Some(Code(_))) => {
                kept.push(Example);
                kept.extend(inside);
            }
            _ if inside.contains(&Permitted) => {
                let places = inside.into_iter().filter(|word| matches!(word, RuleWord::Path(_)));
                kept.extend(places.flat_map(|path| [Except, path]));
            }
            _ => {}
        }
    }
    kept
}
