//! Tells comments and strings in the languages that have no tree-sitter grammar here, by their highlighting scopes.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::base::RepoPath;

const EXTENSIONS: &[&str] = &[
    "bash", "c", "cc", "clj", "cpp", "cs", "css", "cxx", "dart", "erl", "ex", "exs", "fs", "groovy", "h", "hpp", "hs",
    "java", "jl", "kt", "kts", "less", "lua", "m", "ml", "mm", "nim", "php", "pl", "r", "rb", "scala", "scss", "sh",
    "sol", "sql", "svelte", "swift", "vue", "zig", "zsh",
];

/// The highlighter's time grows faster than a line's length.
const LONGEST_LINE: usize = 4000;

pub static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Code,
    Comment,
    String,
}

pub fn knows(path: &RepoPath) -> bool {
    let own = path.extension();
    EXTENSIONS.iter().any(|extension| extension.eq_ignore_ascii_case(own))
}

/// The byte at which each stretch starts. What the highlighter cannot read is code.
pub fn places(path: &RepoPath, text: &str) -> Vec<(usize, Place)> {
    let Some(syntax) = SYNTAXES.find_syntax_by_extension(path.extension()) else { return vec![] };
    let (mut state, mut stack, mut places, mut start) = (ParseState::new(syntax), ScopeStack::new(), vec![], 0);
    let meanings = meanings();
    for line in text.split_inclusive('\n') {
        match (line.len() <= LONGEST_LINE).then(|| state.parse_line(line, &SYNTAXES)) {
            Some(Ok(steps)) => {
                places.push((start, place(stack.as_slice(), &meanings)));
                for (offset, step) in steps {
                    let place = stack.apply(&step).map_or(Place::Code, |()| place(stack.as_slice(), &meanings));
                    if places.last().is_none_or(|(_, last)| *last != place) {
                        places.push((start + offset, place));
                    }
                }
            }
            _ => places.push((start, Place::Code)),
        }
        start += line.len();
    }
    places
}

fn meanings() -> Vec<(Scope, Place)> {
    let meanings = [
        ("comment", Place::Comment),
        ("string.quoted.other.lt-gt.include", Place::Code),
        ("string.quoted.double.include", Place::Code),
        // A shell's bare words are commands and their arguments.
        ("string.unquoted.heredoc", Place::String),
        ("string.unquoted", Place::Code),
        ("string", Place::String),
        ("meta.interpolation", Place::Code),
        ("meta.embedded", Place::Code),
        ("meta.template.expression", Place::Code),
        ("meta.group.expansion", Place::Code),
        ("meta.tag", Place::Code),
        ("source", Place::Code),
        ("text", Place::String),
    ];
    meanings.into_iter().filter_map(|(name, place)| Some((Scope::new(name).ok()?, place))).collect()
}

/// The innermost scope that means something decides.
fn place(stack: &[Scope], meanings: &[(Scope, Place)]) -> Place {
    let meaning = |scope: &Scope| meanings.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    stack.iter().rev().find_map(meaning).map_or(Place::Code, |(_, place)| *place)
}
