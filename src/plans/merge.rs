//! Merges a fresh import into a contract that a person has edited since the last one.
//!
//! The contract ends with a comment that holds a short hash of each line that the last import wrote. That tells the
//! plan's lines from the person's, and is the base of a three-way merge.

use std::collections::HashSet;

use similar::DiffTag;

use super::citations::normal_id;
use crate::base::{Result, diff};
use crate::contract::{self, IMPORT_RECORD, SourceFile};

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

type Hash = [u8; 4];

fn hash(line: &str) -> Hash {
    let bytes = blake3::hash(line.trim().as_bytes());
    std::array::from_fn(|at| DIGITS[usize::from(bytes.as_bytes()[at] % 64)])
}

/// What is remembered of a part.
#[derive(Debug, Clone, Default)]
struct Print {
    /// Of a scenario's id, or else of the heading.
    id: Hash,
    heading: Hash,
    body: Vec<Hash>,
}

/// The front matter, or a heading, rule or scenario with the lines beneath it.
#[derive(Debug, Clone)]
struct ContractPart {
    heading: String,
    body: Vec<String>,
    scenario: Option<String>,
    print: Print,
}

/// The contract's new text, and the names of the scenarios that something happened to.
#[derive(Debug, Default)]
pub struct Merged {
    pub text: String,
    pub added: Vec<String>,
    pub reworded: Vec<String>,
    pub removed: Vec<String>,
    /// The plan no longer has them, but a person has bound or edited them.
    pub kept: Vec<String>,
    /// The plan has them, but a person has deleted them from the contract.
    pub left_out: Vec<String>,
}

fn parts(source: &SourceFile) -> Result<Vec<ContractPart>> {
    let contract = contract::restore(std::slice::from_ref(source))?;
    let mut scenarios = contract.scenarios().iter().peekable();
    let mut parts: Vec<ContractPart> = Vec::new();
    for (line, number) in source.text.lines().zip(1..).filter(|(line, _)| !line.starts_with(IMPORT_RECORD)) {
        let scenario = scenarios.next_if(|scenario| scenario.line == number).map(|scenario| scenario.name.clone());
        let opens = scenario.is_some() || ["## ", "### ", "Rule: "].iter().any(|mark| line.starts_with(mark));
        match parts.last_mut().filter(|_| !opens) {
            Some(part) => part.body.push(line.to_owned()),
            None => {
                let id = scenario.as_ref().and_then(|name| normal_id(name.split(' ').next()?));
                let id = hash(if parts.is_empty() { "" } else { id.as_deref().unwrap_or(line) });
                let print = Print { id, heading: hash(line), body: Vec::new() };
                parts.push(ContractPart { heading: line.to_owned(), body: Vec::new(), scenario, print });
            }
        }
    }
    for part in &mut parts {
        while part.body.pop_if(|line| line.trim().is_empty()).is_some() {}
        part.print.body = part.body.iter().map(|line| hash(line)).collect();
    }
    Ok(parts)
}

fn recorded(text: &str) -> Vec<Print> {
    let record = text.lines().find_map(|line| line.strip_prefix(IMPORT_RECORD)).unwrap_or_default();
    let print = |word: &str| match word.as_bytes().as_chunks() {
        ([id, heading, body @ ..], []) => Some(Print { id: *id, heading: *heading, body: body.to_vec() }),
        _ => None,
    };
    record.split_whitespace().filter_map(print).collect()
}

fn record(parts: &[ContractPart]) -> String {
    let word = |ContractPart { print, .. }: &ContractPart| -> String {
        [print.id, print.heading].iter().chain(&print.body).flatten().map(|&byte| char::from(byte)).collect()
    };
    format!("{IMPORT_RECORD} {} -->\n", parts.iter().map(word).collect::<Vec<_>>().join(" "))
}

/// For each part, the print that it stems from. Steps count before ids, so a binding follows a criterion that was
/// numbered anew, and does not stay with its number.
fn pair(parts: &[ContractPart], prints: &[Print]) -> Vec<Option<usize>> {
    let same_steps = |part: &ContractPart, print: &Print| {
        part.scenario.is_some()
            && !print.body.is_empty()
            && print.body.iter().all(|line| part.print.body.contains(line))
    };
    type Test<'a> = &'a dyn Fn(&ContractPart, &Print) -> bool;
    let tests: [Test; 4] = [
        &|part, print| part.print.heading == print.heading && same_steps(part, print),
        &same_steps,
        &|part, print| part.print.heading == print.heading,
        &|part, print| part.print.id == print.id,
    ];
    let (mut pairs, mut taken) = (vec![None; parts.len()], HashSet::new());
    for test in tests {
        for (part, pair) in parts.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            *pair = (0..prints.len()).find(|at| test(part, &prints[*at]) && taken.insert(*at));
        }
    }
    pairs
}

/// For each line of `base` and for its end: the lines that `part` puts before it, and the line itself if it is kept.
fn edits<'a>(base: &[Hash], part: &'a ContractPart) -> Vec<(&'a [String], Option<&'a String>)> {
    let mut edits = vec![(&[][..], None); base.len() + 1];
    let mut at = 0;
    let [before, after] =
        [base, &part.print.body].map(|hashes| hashes.iter().map(|it| str::from_utf8(it).unwrap_or_default()));
    let steps = diff::steps(&before.collect::<Vec<_>>(), &after.collect::<Vec<_>>());
    for (tag, old, new) in steps.iter().map(|step| step.as_tag_tuple()) {
        match tag {
            DiffTag::Equal => {
                for (old, new) in old.clone().zip(new) {
                    edits[old].1 = Some(&part.body[new]);
                }
            }
            DiffTag::Insert | DiffTag::Replace => edits[at].0 = &part.body[new],
            DiffTag::Delete => {}
        }
        at += old.len();
    }
    edits
}

fn merged_part(base: &Print, ours: &ContractPart, theirs: &ContractPart) -> ContractPart {
    let mut body = Vec::new();
    for ((our_lines, our_line), (their_lines, their_line)) in
        edits(&base.body, ours).into_iter().zip(edits(&base.body, theirs))
    {
        body.extend(our_lines.iter().chain(their_lines.iter().filter(|line| !our_lines.contains(line))).cloned());
        body.extend(their_line.and(our_line).cloned());
    }
    let named = if ours.print.heading == base.heading { theirs } else { ours };
    ContractPart { body, ..named.clone() }
}

/// `current` is the contract as it is now, if there is one, and `fresh` what a first import would write.
pub fn merge(current: Option<&SourceFile>, fresh: &SourceFile) -> Result<Merged> {
    let theirs = parts(fresh)?;
    let Some(current) = current else {
        return Ok(Merged { text: format!("{}\n{}", fresh.text, record(&theirs)), ..Merged::default() });
    };
    let (ours, mut base) = (parts(current)?, recorded(&current.text));
    let (mut our_base, mut their_base) = (pair(&ours, &base), pair(&theirs, &base));
    // What both sides have added is merged as if it had been there, and empty.
    for (part, pair) in theirs.iter().zip(&mut their_base).filter(|(_, pair)| pair.is_none()) {
        let is_same = |at: &usize| our_base[*at].is_none() && ours[*at].print.id == part.print.id;
        if let Some(at) = (0..ours.len()).find(is_same) {
            (*pair, our_base[at]) = (Some(base.len()), Some(base.len()));
            // Of a part's lines, only the digest is known to be the plan's.
            let is_digest = |line: &&String| line.starts_with("imported_");
            let common = ours[at].body.iter().filter(|line| part.body.contains(line) || is_digest(line));
            base.push(Print { body: common.map(|line| hash(line)).collect(), ..ours[at].print.clone() });
        }
    }
    let mut merged = Merged::default();
    // Each part, with its position in the fresh import.
    let mut result: Vec<(Option<usize>, ContractPart)> = Vec::new();
    for (part, pair) in ours.iter().zip(&our_base) {
        let Some(was) = pair.map(|at| &base[at]) else {
            result.push((None, part.clone()));
            continue;
        };
        let own: Vec<_> = edits(&was.body, part).into_iter().flat_map(|(added, _)| added).cloned().collect();
        match their_base.iter().position(|theirs| theirs == pair) {
            Some(at) => {
                let part = merged_part(was, part, &theirs[at]);
                merged.reworded.extend(part.scenario.clone().filter(|_| theirs[at].print.body != was.body));
                result.push((Some(at), part));
            }
            None if own.is_empty() && part.heading != "## Boundaries" => merged.removed.extend(part.scenario.clone()),
            None if part.scenario.is_some() => {
                merged.kept.extend(part.scenario.clone());
                result.push((None, part.clone()));
            }
            None => result.push((None, ContractPart { body: own, ..part.clone() })),
        }
    }
    let mut next = 0;
    for (at, (part, pair)) in theirs.iter().zip(&their_base).enumerate() {
        if let Some(position) = result.iter().position(|(fresh, _)| *fresh == Some(at)) {
            next = position + 1;
        } else if pair.is_some_and(|was| base[was].body == part.print.body) {
            merged.left_out.extend(part.scenario.clone());
        } else {
            // A new section must not come between another and what a person added to that.
            let is_section = |part: &ContractPart| part.heading.starts_with("## ");
            next += result[next..].iter().take_while(|(_, other)| is_section(part) && !is_section(other)).count();
            merged.added.extend(part.scenario.clone());
            result.insert(next, (Some(at), part.clone()));
            next += 1;
        }
    }
    for (_, part) in &result {
        merged.text.extend([&part.heading].into_iter().chain(&part.body).flat_map(|line| [line, "\n"]).chain(["\n"]));
    }
    merged.text += &record(&theirs);
    Ok(merged)
}
