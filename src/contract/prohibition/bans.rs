//! Reads the code that a clause bans, and where the ban holds.

use super::rule::{Ban, BanForm, BanScope, CodeRule, TestCode};
use super::vocabulary::{RuleWord, is_verb};
use super::{shared_negation, spans, words};
use crate::contract::model::{Clause, ClauseKind};

pub fn may_prohibit(clause: &Clause) -> bool {
    matches!(clause.kind, ClauseKind::Must | ClauseKind::MustNot | ClauseKind::Forbidden)
}

/// Under a heading that forbids, an item need not say "do not" again.
pub fn negation_is_implied(clause: &Clause) -> bool {
    clause.kind != ClauseKind::Must && !clause.unlabelled
}

pub fn code_rule(clause: &Clause) -> Option<CodeRule> {
    if !may_prohibit(clause) || !words::may_name_code(&clause.text) {
        return None;
    }
    let own = words::read(&clause.text);
    let words = in_context(clause, own.clone());
    let (mut bans, mut is_about_tests) = (Vec::<Ban>::new(), false);
    let mut previous: Option<Ban> = None;
    for sentence in words.split(|word| *word == RuleWord::End) {
        let mut found = vec![];
        for half in shared_negation::of(sentence) {
            found.extend((0..half.len()).filter_map(|at| Statement::at(&half, at)?.bans()).flatten());
        }
        if let Some(earlier) = found.last().cloned().or(previous) {
            found.extend(repeated_bans(sentence, &earlier));
        }
        previous = found.last().cloned();
        // "Tests use the fake; no `network`"
        if is_about_tests && sentence.first() == Some(&RuleWord::No) {
            for ban in &mut found {
                ban.scope.tests = TestCode::Only;
            }
        }
        is_about_tests = sentence.windows(2).any(|pair| pair == [RuleWord::Tests, RuleWord::Use]);
        // "…; it is fine in `src/main.rs`"
        if found.is_empty() && sentence.contains(&RuleWord::Permitted) {
            for ban in &mut bans {
                let is_about_it = |word: &RuleWord| !matches!(word, RuleWord::Code(code) if *code != ban.pattern);
                if sentence.iter().all(is_about_it) {
                    ban.scope.except.extend(paths(sentence));
                }
            }
        }
        for ban in found {
            // What the parent item names is the parent's rule.
            let is_own = own
                .iter()
                .any(|word| matches!(word, RuleWord::Code(span) | RuleWord::Path(span) if *span == ban.pattern));
            if is_own && !bans.contains(&ban) {
                bans.push(ban);
            }
        }
    }
    if clause.text.to_lowercase().starts_with("no new ") {
        for ban in &mut bans {
            ban.is_for_new_code = true;
        }
    }
    // Only Rust calls its floating-point types so.
    if clause.text.contains("浮点") {
        let floats =
            bans.iter_mut().filter(|ban| words::FLOATS.contains(&ban.pattern.as_str()) && ban.scope.within.is_empty());
        for ban in floats {
            ban.scope.within.push("*.rs".into());
        }
    }
    (!bans.is_empty()).then(|| CodeRule {
        text: clause.text.clone(),
        bans,
        is_inherited: clause.inherited_from.is_some(),
    })
}

/// The bans of "The same goes for `b`". They hold where the earlier one does, unless they name a place.
fn repeated_bans(sentence: &[RuleWord], earlier: &Ban) -> Vec<Ban> {
    let Some(at) = sentence.iter().position(|word| *word == RuleWord::Same) else { return vec![] };
    let restated = [&[RuleWord::Never], &sentence[at + 1..]].concat();
    let mut bans = Statement::at(&restated, 0).and_then(|statement| statement.bans()).unwrap_or_default();
    for ban in bans.iter_mut().filter(|ban| ban.scope == BanScope::default()) {
        ban.scope = earlier.scope.clone();
    }
    bans
}

/// The clause's words, with those that its parent item or its heading implies in front.
fn in_context(clause: &Clause, own: Vec<RuleWord>) -> Vec<RuleWord> {
    use RuleWord::{
        Add, Advice, Code, Colon, Comma, End, Except, Filler, Import, In, Never, Or, Other, Preposition, Use,
    };
    let start = own.iter().position(|word| *word != Filler).unwrap_or(0);
    let is_listed = |word: &&RuleWord| {
        matches!(
            word,
            Code(_)
                | RuleWord::Unsearchable
                | Or
                | RuleWord::And
                | Comma
                | Filler
                | RuleWord::Codebase
                | RuleWord::Comment
        )
    };
    let after_list = own.iter().find(|word| !is_listed(word));
    let is_bare = matches!(own.get(start), Some(Code(_)))
        && matches!(after_list, None | Some(End | Colon | In | Except | Preposition));
    let mut lead = clause.lead.as_deref().map(words::read).unwrap_or_default();
    let is_label =
        lead.len() <= 3 && lead.iter().all(|word| matches!(word, Other | Filler | Colon | RuleWord::Codebase));
    if !is_label && (is_bare || lead.last() == Some(&Colon)) {
        if negation_is_implied(clause)
            && is_bare
            && matches!(lead.first(), Some(Use | Import))
            && !lead.contains(&Advice)
        {
            lead.insert(0, Never);
        }
        return [lead, own].concat();
    }
    // Under Forbidden, `vendor` is a folder.
    let is_folder = |word: &RuleWord| matches!(word, Code(name) if spans::is_plain_name(name) && !name.contains(char::is_uppercase));
    let first_sentence = own.split(|word| *word == End).next().unwrap_or_default();
    let is_implied = match own.get(start) {
        Some(Code(_)) => is_bare && !(clause.kind == ClauseKind::Forbidden && is_folder(&own[start])),
        Some(Use | Import | Add) => {
            is_label
                && !first_sentence.iter().any(|word| matches!(word, Advice | Never | RuleWord::Not | RuleWord::Only))
        }
        _ => false,
    };
    if is_implied && negation_is_implied(clause) { [vec![Never], own].concat() } else { own }
}

fn paths(words: &[RuleWord]) -> impl Iterator<Item = String> {
    words.iter().filter_map(|word| if let RuleWord::Path(path) = word { Some(path.clone()) } else { None })
}

/// One prohibition in a sentence, taken apart.
struct Statement<'w> {
    verb: &'w RuleWord,
    /// It forbids adding, and nothing else.
    is_for_new_code: bool,
    /// What is banned.
    objects: &'w [RuleWord],
    /// What stands before the negation, between it and the verb, and after the objects.
    subject: &'w [RuleWord],
    between: &'w [RuleWord],
    tail: &'w [RuleWord],
}

impl<'w> Statement<'w> {
    fn at(sentence: &'w [RuleWord], at: usize) -> Option<Self> {
        use RuleWord::{Banned, Colon, Contain, Except, Filler, In, Is, Never, No, Not, Or, Preposition, Use};
        let (before, marker, after) = (&sentence[..at], &sentence[at], &sentence[at + 1..]);
        if !matches!(marker, Not | Never | No | Banned) {
            return None;
        }
        // Chinese puts the place before the verb.
        let skipped = match after.iter().find(|word| **word != Filler) {
            Some(In | Except) if *marker != Banned => after.iter().position(is_verb)?,
            Some(Preposition) if *marker == Never => after.iter().position(is_verb)?,
            _ => after.iter().take_while(|word| matches!(word, Filler | Is | Colon)).count(),
        };
        let (between, after) = after.split_at(skipped);
        let verbs = after.iter().take_while(|word| is_verb(word) || **word == Or).count();
        let (verb, rest) = (after.first().filter(|word| is_verb(word)), &after[verbs..]);
        // "Do not add calls to `a`" is about new code, and "do not add or use `a`" is not.
        let is_for_new_code = after[..verbs].split(|word| *word == Or).all(|verb| verb.first() == Some(&RuleWord::Add));
        // "Must not `panic!`", but not "…, not `b()`".
        let is_call = matches!(rest.first(), Some(RuleWord::Code(code)) if code.ends_with(['!', ')']))
            && !matches!(before.last(), Some(RuleWord::Comma | Is));
        if between.iter().any(|word| matches!(word, RuleWord::Comma | RuleWord::EditOrRun))
            || (*marker == Not && verb.is_none() && !is_call && rest.first() != Some(&RuleWord::Literal))
        {
            return None;
        }
        let leads_to_objects = *marker != Banned
            || (between.contains(&Colon) && before.iter().all(|word| !matches!(word, RuleWord::Code(_))));
        if leads_to_objects {
            let prose = match (marker, verb) {
                (_, Some(Use | RuleWord::Import)) => Prose::Adjectives,
                (_, None) if rest.first() == Some(&RuleWord::Literal) => Prose::BeforeExamples,
                (No, _) | (_, Some(_)) => Prose::BeforeExamples,
                _ => Prose::None,
            };
            let (objects, tail) = rest.split_at(list_length(rest, prose));
            if !objects.is_empty() {
                let verb = verb.unwrap_or(if *marker == No { &Contain } else { &Use });
                return Some(Self {
                    verb,
                    is_for_new_code,
                    objects,
                    subject: before,
                    between,
                    tail: up_to_advice(tail),
                });
            }
        }
        // "`x` is banned", "`x` must not be used"
        let is_passive = *marker != No
            && matches!(
                rest.first(),
                None | Some(
                    In | Except
                        | Preposition
                        | RuleWord::Comma
                        | Colon
                        | RuleWord::Codebase
                        | RuleWord::Advice
                        | RuleWord::Condition
                )
            );
        let start = before.iter().rposition(|word| matches!(word, Colon | RuleWord::Advice)).map_or(0, |at| at + 1);
        let start =
            start + before[start..].iter().take_while(|word| matches!(word, Use | RuleWord::Import | Filler)).count();
        let (objects, subject) = before[start..].split_at(list_length(&before[start..], Prose::None));
        let ends_the_phrase = *marker == Banned || verb.is_some() || rest.is_empty();
        (is_passive && ends_the_phrase && !subject.contains(&RuleWord::Comma)).then(|| Self {
            verb: verb.unwrap_or(&Use),
            is_for_new_code,
            objects,
            subject,
            between,
            tail: up_to_advice(rest),
        })
    }

    fn bans(&self) -> Option<Vec<Ban>> {
        let mut reader = ScopeReader::default();
        reader.read_subject(self.subject)?;
        reader.read(self.between)?;
        reader.read(self.tail)?;
        let mentions =
            |word: RuleWord| [self.objects, self.between, self.tail].iter().any(|words| words.contains(&word));
        // A dependency is added to a manifest, and may stand in no source file.
        if *self.verb == RuleWord::Add && mentions(RuleWord::Dependency) {
            return None;
        }
        let ban = |pattern: &String| {
            let form = if spans::is_comment(pattern) || mentions(RuleWord::Comment) {
                BanForm::Comment
            } else if spans::is_literal(pattern) || mentions(RuleWord::Literal) {
                BanForm::Literal
            } else {
                BanForm::Code
            };
            let mut scope = reader.scope.clone();
            if scope.tests == TestCode::Exempt && spans::belongs_to_tests(pattern) && !reader.exempts_tests {
                scope.tests = TestCode::Included;
            }
            Ban { pattern: pattern.clone(), form, scope, is_for_new_code: self.is_for_new_code }
        };
        // "The response must not contain `password`" is about data.
        let may_be_data = matches!(self.verb, RuleWord::Add | RuleWord::Contain) && reader.has_prose;
        let patterns = self.objects.iter().filter_map(|word| match word {
            RuleWord::Code(code) if !(may_be_data && (spans::is_plain_name(code) || spans::is_literal(code))) => {
                Some(code)
            }
            RuleWord::Path(path) if *self.verb == RuleWord::Import && spans::may_be_a_package(path) => Some(path),
            _ => None,
        });
        Some(patterns.map(ban).collect())
    }
}

/// Which unknown words may stand before a banned span.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prose {
    /// None may, because without a known verb the first of them could be any verb.
    None,
    /// "debug macros such as `dbg!`", but not "a second `Runtime`".
    BeforeExamples,
    Adjectives,
}

/// How many words the list of spans at the start takes up.
fn list_length(words: &[RuleWord], allowed: Prose) -> usize {
    use RuleWord::{And, Code, Colon, Comma, Example, Is, Or, Path, Permitted, Unsearchable};
    let (mut length, mut prose, mut is_joined) = (0, 0, true);
    for (at, word) in words.iter().enumerate() {
        let previous = at.checked_sub(1).map(|previous| &words[previous]);
        let opens_a_phrase = length > 0 && matches!(previous, Some(Comma | And));
        match word {
            Code(_) | Path(_) | Unsearchable => {
                // "…, `b` is fine"
                let is_subject = length > 0
                    && previous == Some(&Comma)
                    && matches!(words.get(at + 1), Some(Is | Permitted | RuleWord::Advice));
                if !is_joined || is_subject || prose > if allowed == Prose::Adjectives { 4 } else { 0 } {
                    break;
                }
                length = at + 1;
                prose = 0;
                is_joined = false;
            }
            Example | Colon if length == 0 && allowed != Prose::None => prose = 0,
            Example if allowed != Prose::None => (prose, is_joined) = (0, true),
            RuleWord::Including if matches!(words.get(at + 1), Some(Code(_))) && allowed != Prose::None => {
                prose = 0;
                is_joined = true;
            }
            Comma if length == 0 && prose > 0 && words.get(at + 1) != Some(&Example) => break,
            Or | And | Comma => (prose, is_joined) = (0, true),
            RuleWord::Filler
            | RuleWord::New
            | RuleWord::Codebase
            | RuleWord::Library
            | RuleWord::Dependency
            | RuleWord::Comment
            | RuleWord::Literal => {}
            RuleWord::Use | RuleWord::Import | RuleWord::Add
                if !opens_a_phrase && previous != Some(&RuleWord::Other) || length == 0 => {}
            RuleWord::Other if length > 0 && previous == Some(&Or) && allowed == Prose::None => {}
            RuleWord::Other if !opens_a_phrase && allowed != Prose::None => prose += 1,
            _ => break,
        }
    }
    length
}

/// The words up to where advice, a reason or the next statement begins.
fn up_to_advice(words: &[RuleWord]) -> &[RuleWord] {
    use RuleWord::{Advice, And, Colon, Comma, Condition, Except, In, Including, Never, No, Not, Or, Path, Tests};
    let ends_here = |at: &usize| match words[*at] {
        Advice | Colon | Not | Never | No => true,
        // "…, like in `a.rs`" points at a case, and narrows nothing.
        RuleWord::Example => words.get(at + 1) == Some(&In) && !words[..*at].contains(&In),
        Or => words.get(at + 1) == Some(&RuleWord::EditOrRun),
        Comma | And => !matches!(words.get(at + 1), Some(Except | In | Including | Condition | Path(_) | Tests | Or)),
        _ => false,
    };
    &words[..(0..words.len()).find(ends_here).unwrap_or(words.len())]
}

/// What "library code" leaves out.
const PROGRAMS: [&str; 7] = ["main.rs", "build.rs", "main.go", "__main__.py", "bin/", "cmd/", "examples/"];

/// Collects where a ban holds. Its methods return `None` at a place or a condition that a search cannot follow.
#[derive(Default)]
struct ScopeReader {
    scope: BanScope,
    /// The rule itself makes an exception for tests.
    exempts_tests: bool,
    /// Its subject or place is named in words that we do not know.
    has_prose: bool,
}

impl ScopeReader {
    fn read_subject(&mut self, words: &[RuleWord]) -> Option<()> {
        use RuleWord::{Advice, And, Colon, Comma, Condition, Except, In, Preposition};
        let is_list = |at: usize| {
            at > 0 && matches!((&words[at - 1], words.get(at + 1)), (RuleWord::Path(_), Some(RuleWord::Path(_))))
        };
        let ends: Vec<_> =
            (0..words.len()).filter(|at| matches!(words[*at], Comma | And | Advice | Colon) && !is_list(*at)).collect();
        let mut start = 0;
        for end in ends {
            // An earlier phrase counts if it gives a place or a condition, or holds the subject.
            match &words[start..end] {
                phrase @ [In | Except | Condition | Preposition, ..] => self.read(&[&[In], phrase].concat())?,
                [RuleWord::Code(_), ..] if start == 0 => return None,
                [subject @ (RuleWord::Path(_) | RuleWord::Tests), ..] if start == 0 => {
                    self.read(&[In, subject.clone()])?;
                }
                _ => {}
            }
            start = end + 1;
        }
        self.read(&[&[In], &words[start..]].concat())
    }

    fn read(&mut self, words: &[RuleWord]) -> Option<()> {
        let mut opener: Option<&RuleWord> = None;
        for (at, word) in words.iter().enumerate() {
            match (word, opener) {
                (RuleWord::Code(_) | RuleWord::Unsearchable | RuleWord::Condition | RuleWord::EditOrRun, _) => {
                    return None;
                }
                (RuleWord::Except | RuleWord::Including, _) => opener = Some(word),
                (RuleWord::In | RuleWord::Preposition, Some(RuleWord::Except | RuleWord::Including)) => {}
                (RuleWord::In | RuleWord::Preposition, _) => opener = Some(word),
                (RuleWord::Path(path), Some(RuleWord::Except)) => self.scope.except.push(path.clone()),
                (RuleWord::Path(_), Some(RuleWord::Including)) => self.scope.tests = TestCode::Included,
                (RuleWord::Path(path), _) => self.scope.within.push(path.clone()),
                (RuleWord::Tests, Some(RuleWord::Except)) => self.exempts_tests = true,
                (RuleWord::Tests, Some(RuleWord::In)) => {
                    let beside = &words[at.saturating_sub(2)..words.len().min(at + 3)];
                    let is_one_of_several = beside.iter().any(|word| matches!(word, RuleWord::Or | RuleWord::And));
                    self.scope.tests = if is_one_of_several { TestCode::Included } else { TestCode::Only };
                }
                (RuleWord::Tests, _) => self.scope.tests = TestCode::Included,
                (RuleWord::Other | RuleWord::Comment, Some(RuleWord::Except)) => return None,
                (RuleWord::Library, Some(RuleWord::In)) if words.get(at + 1) == Some(&RuleWord::Codebase) => {
                    self.scope.except.extend(PROGRAMS.map(str::to_owned));
                }
                (RuleWord::Other, Some(_)) => self.has_prose = true,
                _ => {}
            }
        }
        Some(())
    }
}
