//! Rewrites a file so that each mutant is an arm of a `match`. Every line keeps its number.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::runtime::Runtime;
use crate::runners::mutants::mutant::{Mutant, MutantId, Operator, Site, SiteKind, SourceFile};
use crate::source::lang::rust::GRAMMAR;
use crate::source::syntax::{Next, text_of, walk};

/// Sets off the tags that say where a switch or an arm starts and ends. A [`SourceFile`] never holds it.
const TAG: char = '\r';

pub struct SwitchedFile {
    pub text: String,
    pub switches: Vec<Switch>,
}

#[derive(Default)]
pub struct Switch {
    /// Its bytes in the rewritten text, with the original code and the switches inside that.
    pub range: Range<usize>,
    /// All its mutants, probes included.
    pub mutants: Vec<MutantId>,
    /// The arms from number 1 on: the mutant, and its bytes in the rewritten text.
    pub arms: Vec<(MutantId, Range<usize>)>,
}

impl SwitchedFile {
    /// `number` is the file's position among the changed ones.
    pub fn new(
        source: &SourceFile,
        tree: &Tree,
        number: usize,
        runtime: &Runtime,
        keep: impl Fn(&Mutant) -> bool,
    ) -> Self {
        let mut switches = vec![];
        let tagged = source.with_switches(keep, |site| {
            let changes: Vec<_> = site.mutants.iter().filter(|mutant| mutant.operator != Operator::Probe).collect();
            let codes: Vec<_> = changes.iter().map(|mutant| on_one_line(&mutant.code(&source.text))).collect();
            let code = switch(&site, &codes, tree, number, switches.len());
            let arms = changes.iter().map(|mutant| (mutant.id, 0..0)).collect();
            switches.push(Switch { range: 0..0, mutants: site.mutants.iter().map(|mutant| mutant.id).collect(), arms });
            code
        });
        let mut text = without_tags(&tagged, &mut switches);
        if !switches.is_empty() {
            text += &runtime.module(number, switches.len());
        }
        Self { text, switches }
    }
}

/// The original comes first, so that it decides the type and the compiler blames the mutant for a mismatch.
fn switch(site: &Site, codes: &[String], tree: &Tree, file: usize, index: usize) -> String {
    let node = tree.root_node().descendant_for_byte_range(site.range.start, site.range.end);
    let modules = std::iter::successors(node, Node::parent).filter(|node| node.kind() == "mod_item").count();
    let call = format!("{}{}::arm({index})", "super::".repeat(modules), Runtime::module_name(file));
    let tagged = |arm: usize, code: &str| format!("{TAG}{index} {arm}{TAG}{code}{TAG}{index} {arm}{TAG}");
    if site.kind == SiteKind::Entry {
        return tagged(0, &format!("{call};")) + &site.original;
    }
    let is_statement = site.kind == SiteKind::Statement;
    let arms = std::iter::once(&site.original).chain(codes).enumerate().map(|(arm, code)| {
        let pattern = if arm == codes.len() { "_".into() } else { arm.to_string() };
        let body = if is_statement { format!("{{ {code} }}") } else { code.clone() };
        format!("{pattern} => {},", if arm == 0 { body } else { tagged(arm, &body) })
    });
    let code = format!("match {call} {{ {} }}", arms.collect::<String>());
    // An arm that ends in a brace may have no comma after it.
    let is_arm = node.is_some_and(|node| {
        node.byte_range() == site.range && node.parent().is_some_and(|it| it.kind() == "match_arm")
    });
    tagged(0, &if is_statement || is_arm { code } else { format!("({code})") })
}

/// Takes the tags out, and notes where each pair of them stood.
fn without_tags(tagged: &str, switches: &mut [Switch]) -> String {
    let (mut text, mut open) = (String::new(), Vec::<(&str, usize)>::new());
    let mut pieces = tagged.split(TAG);
    while let Some(code) = pieces.next() {
        text += code;
        let Some(tag) = pieces.next() else { break };
        let Some((_, start)) = open.pop_if(|(opening, _)| *opening == tag) else {
            open.push((tag, text.len()));
            continue;
        };
        match tag.split(' ').filter_map(|number| number.parse().ok()).collect::<Vec<usize>>()[..] {
            [index, 0] => switches[index].range = start..text.len(),
            [index, arm] => switches[index].arms[arm - 1].1 = start..text.len(),
            _ => {}
        }
    }
    text
}

/// The same code without line breaks, and so without comments.
fn on_one_line(code: &str) -> String {
    let function = format!("fn f() {{{code}\n}}");
    let Some(tree) = code.contains('\n').then(|| GRAMMAR.parse(&function)).flatten() else { return code.into() };
    let (mut line, mut at) = (String::new(), "fn f() {".len());
    walk(tree.root_node(), |node, _| {
        let text = text_of(node, &function);
        let replacement = match node.kind() {
            "line_comment" | "block_comment" => " ".into(),
            "string_literal" => escape_line_breaks(text),
            "raw_string_literal" if text.contains('\n') => {
                let (prefix, quoted) = text.split_once('r').unwrap_or_default();
                let quoted = quoted.trim_matches('#');
                format!("{prefix}{:?}", quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default())
            }
            _ => return Next::Descend,
        };
        line.extend([&function[at..node.start_byte()], &replacement]);
        at = node.end_byte();
        Next::Skip
    });
    (line + function.get(at..function.len() - 1).unwrap_or_default()).replace('\n', " ")
}

fn escape_line_breaks(literal: &str) -> String {
    let (mut escaped, mut rest) = (String::new(), literal);
    while let Some((line, next)) = rest.split_once('\n') {
        // A backslash at the end of a line removes the break and the white space after it.
        if (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            escaped += &line[..line.len() - 1];
            rest = next.trim_start_matches([' ', '\t', '\n']);
        } else {
            escaped.extend([line, "\\n"]);
            rest = next;
        }
    }
    escaped + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_on_one_line_keeps_its_strings_and_loses_its_comments() {
        let code = "f(\"a\nb\\\n   c\\\\\n\", // one\n br#\"x\"\n\\\"#, \"// two\")";
        assert_eq!(on_one_line(code).trim_end(), r#"f("a\nbc\\\n",    b"x\"\n\\", "// two")"#);
    }
}
