//! Lets the parser see the arguments of Rust's standard macros, which it otherwise takes as bare tokens.

use tree_sitter::Tree;

use super::grammar::GRAMMAR;
use crate::source::syntax::{Next, field, walk};

/// Their arguments are plain expressions.
const FUNCTION_LIKE: [&str; 7] = ["vec", "format", "format_args", "write", "writeln", "print", "println"];
const DEEPEST_NESTING: usize = 3;

/// Parses the text as if those macros were functions. Every node keeps its bytes, so a callee's text still ends in `!`.
pub fn parse_with_arguments(text: &str, more_macros: &[&str]) -> Option<Tree> {
    let (mut tree, mut rewritten) = (GRAMMAR.parse(text)?, text.to_owned());
    for _ in 0..DEEPEST_NESTING {
        let mut edits = vec![];
        walk(tree.root_node(), |node, _| {
            if node.kind() == "macro_invocation"
                && FUNCTION_LIKE.iter().chain(more_macros).any(|it| *it == field(node, "macro", text))
            {
                let mut cursor = node.walk();
                let parts: Vec<_> = node.children(&mut cursor).collect();
                if let [name, bang, arguments] = parts[..]
                    && name.end_byte() == bang.start_byte()
                    && !text[arguments.byte_range()].starts_with('{')
                {
                    edits.extend([(bang.start_byte(), "_"), (arguments.start_byte(), "(")]);
                    edits.push((arguments.end_byte() - 1, ")"));
                    let semicolons = arguments.children(&mut cursor).filter(|token| token.kind() == ";");
                    edits.extend(semicolons.map(|token| (token.start_byte(), ",")));
                }
            }
            Next::Descend
        });
        if edits.is_empty() {
            break;
        }
        for (byte, character) in edits.into_iter().filter(|(byte, _)| text.as_bytes()[*byte].is_ascii()) {
            rewritten.replace_range(byte..=byte, character);
        }
        match GRAMMAR.parse(&rewritten) {
            Some(better) if !better.root_node().has_error() || tree.root_node().has_error() => tree = better,
            _ => break,
        }
    }
    Some(tree)
}
