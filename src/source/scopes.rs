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
pub enum RegionKind {
    Code,
    Comment,
    String,
}

pub fn knows(path: &RepoPath) -> bool {
    let own = path.extension();
    EXTENSIONS.iter().any(|extension| extension.eq_ignore_ascii_case(own))
}

/// The byte at which each stretch starts. What the highlighter cannot read is code.
pub fn stretches(path: &RepoPath, text: &str) -> Vec<(usize, RegionKind)> {
    let Some(syntax) = SYNTAXES.find_syntax_by_extension(path.extension()) else { return vec![] };
    let (mut state, mut stack, mut stretches, mut start) = (ParseState::new(syntax), ScopeStack::new(), vec![], 0);
    let meanings = meanings();
    for line in text.split_inclusive('\n') {
        match (line.len() <= LONGEST_LINE).then(|| state.parse_line(line, &SYNTAXES)) {
            Some(Ok(steps)) => {
                stretches.push((start, kind_of(stack.as_slice(), &meanings)));
                for (offset, step) in steps {
                    let kind = stack.apply(&step).map_or(RegionKind::Code, |()| kind_of(stack.as_slice(), &meanings));
                    if stretches.last().is_none_or(|(_, last)| *last != kind) {
                        stretches.push((start + offset, kind));
                    }
                }
            }
            _ => stretches.push((start, RegionKind::Code)),
        }
        start += line.len();
    }
    stretches
}

fn meanings() -> Vec<(Scope, RegionKind)> {
    let meanings = [
        ("comment", RegionKind::Comment),
        ("string.quoted.other.lt-gt.include", RegionKind::Code),
        ("string.quoted.double.include", RegionKind::Code),
        // A shell's bare words are commands and their arguments.
        ("string.unquoted.heredoc", RegionKind::String),
        ("string.unquoted", RegionKind::Code),
        ("string", RegionKind::String),
        ("meta.interpolation", RegionKind::Code),
        ("meta.embedded", RegionKind::Code),
        ("meta.template.expression", RegionKind::Code),
        ("meta.group.expansion", RegionKind::Code),
        ("meta.tag", RegionKind::Code),
        ("source", RegionKind::Code),
        ("text", RegionKind::String),
    ];
    meanings.into_iter().filter_map(|(name, kind)| Some((Scope::new(name).ok()?, kind))).collect()
}

/// The innermost scope that means something decides.
fn kind_of(stack: &[Scope], meanings: &[(Scope, RegionKind)]) -> RegionKind {
    let meaning = |scope: &Scope| meanings.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    stack.iter().rev().find_map(meaning).map_or(RegionKind::Code, |(_, kind)| *kind)
}
