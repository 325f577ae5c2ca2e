//! Finds the functions and types of a file.

mod by_keywords;

pub use by_keywords::definitions_by_keywords;

use super::construct::Construct;
use super::lang::{self, Language};
use super::syntax::{Next, SyntaxNode, first_line, last_line};
use crate::base::RepoPath;

/// A larger file would keep a reader waiting for its syntax tree.
const LARGEST_PARSED: usize = 256 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub name: Option<String>,
    /// The line that names it.
    pub head: usize,
    pub last_line: usize,
    /// How many definitions are around it.
    pub depth: usize,
    /// If not, it is a type, a module or a group of tests.
    pub is_function: bool,
}

/// In order. What is defined inside a function counts as a part of that function.
pub fn definitions(path: &RepoPath, text: &str) -> Vec<Definition> {
    let language = lang::of(path).filter(|_| text.len() <= LARGEST_PARSED);
    language.and_then(|language| by_grammar(language, text)).unwrap_or_else(|| definitions_by_keywords(text))
}

fn by_grammar(language: &dyn Language, text: &str) -> Option<Vec<Definition>> {
    let tree = language.grammar().parse(text)?;
    // The byte at which each definition around the current node ends.
    let (mut all, mut open) = (vec![], vec![]);
    language.grammar().walk(tree.root_node(), text, |at| {
        while open.pop_if(|end| *end <= at.node.start_byte()).is_some() {}
        // In a macro the grammar sees only brackets.
        if at.is(Construct::TokenTree) {
            let lines_before = first_line(at.node) - 1;
            all.extend(definitions_by_keywords(at.code()).into_iter().map(|found| Definition {
                head: lines_before + found.head,
                last_line: lines_before + found.last_line,
                depth: open.len() + found.depth,
                ..found
            }));
            return Next::Skip;
        }
        let Some(is_function) = defines_function(language, at) else { return Next::Descend };
        let name = at.child("name").map(|_| at.code_of("name")).or_else(|| at.function_name()).map(String::from);
        let head = first_line(at.child("name").unwrap_or(at.node));
        all.push(Definition { name, head, last_line: last_line(at.node), depth: open.len(), is_function });
        open.push(at.node.end_byte());
        if is_function { Next::Skip } else { Next::Descend }
    });
    Some(all)
}

/// `None` if the node defines nothing, and `false` for a type or a module.
fn defines_function(language: &dyn Language, at: SyntaxNode) -> Option<bool> {
    if at.is(Construct::Container) {
        // A line such as `mod cart;` has no body to stand for.
        let is_bare = first_line(at.node) == last_line(at.node) && at.code().ends_with(';');
        return (!is_bare).then_some(false);
    }
    if !at.is(Construct::Function) && !at.is(Construct::FunctionDeclaration) {
        return None;
    }
    // A short closure is a part of its line, and one in parentheses mostly wraps a whole script.
    let is_notable =
        at.child("name").is_some() || first_line(at.node) < last_line(at.node) && !at.parent_is(Construct::Parentheses);
    is_notable.then(|| !language.groups_tests(at))
}
