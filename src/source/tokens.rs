//! Reads a piece of code as tokens, so that layout and comments do not count.

use super::syntax::{Grammar, Next, is_comment, is_string, parts, text_of, walk};
use crate::base::RepoPath;
use crate::verdict::TestSource;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A name, keyword, number or punctuation mark.
    Plain,
    String,
    /// Where a node of the syntax tree starts and ends. The text is the node's kind.
    Open,
    Close,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub kind: Kind,
    pub text: String,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.kind == Kind::Plain && self.text == text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        self.kind == Kind::Plain && texts.contains(&self.text.as_str())
    }
}

/// The tokens of a test or a helper, with the start and the end of each node of its syntax tree.
fn tokens(grammar: Grammar, code: &str) -> Vec<Token> {
    let text = &grammar.standalone(code);
    let Some(tree) = grammar.parse(text) else { return vec![Token { kind: Kind::String, text: code.to_owned() }] };
    let (mut tokens, mut open) = (vec![], Vec::<(usize, String)>::new());
    walk(tree.root_node(), |node, ancestors| {
        while let Some((_, text)) = open.pop_if(|(depth, _)| *depth >= ancestors.len()) {
            tokens.push(Token { kind: Kind::Close, text });
        }
        if is_comment(node, grammar) || node.kind() == "line_continuation" {
            return Next::Skip;
        }
        let written = text_of(node, text);
        let interpolates =
            || parts(node).iter().any(|part| matches!(part.kind(), "interpolation" | "template_substitution"));
        if is_string(node) {
            let text = requoted(grammar, node.kind(), written);
            tokens.extend((!text.is_empty()).then_some(Token { kind: Kind::String, text }));
            return if interpolates() { Next::Descend } else { Next::Skip };
        }
        if node.child_count() == 0 {
            let is_part_of_string = ancestors.last().is_some_and(|parent| is_string(*parent));
            if !written.trim().is_empty() && !is_part_of_string {
                tokens.push(Token { kind: Kind::Plain, text: written.to_owned() });
            }
        } else if !matches!(node.kind(), "parenthesized_expression" | "formal_parameters" | "required_parameter") {
            open.push((ancestors.len(), node.kind().to_owned()));
            tokens.push(Token { kind: Kind::Open, text: node.kind().to_owned() });
        }
        Next::Descend
    });
    tokens.extend(open.into_iter().rev().map(|(_, text)| Token { kind: Kind::Close, text }));
    tokens
}

/// Formatters of Python and JavaScript choose the quotes, and wrap the text of JSX.
fn requoted(grammar: Grammar, kind: &str, written: &str) -> String {
    match kind {
        "jsx_text" => written.split_whitespace().collect::<Vec<_>>().join(" "),
        "string" if grammar != Grammar::Rust => written.replace('\'', "\"").replace("\\\"", "\""),
        _ => written.to_owned(),
    }
}

/// Whether two versions of a test and its helpers differ only in layout and comments.
pub fn same_code(a: &TestSource, b: &TestSource) -> bool {
    let canonical = |source: &TestSource| {
        let grammar = Grammar::of(&source.at.path);
        let mut helpers: Vec<_> = source.helpers.iter().map(|helper| comparable_tokens(grammar, helper)).collect();
        helpers.sort();
        (comparable_tokens(grammar, &source.text), helpers)
    };
    (a.text == b.text && a.helpers == b.helpers) || canonical(a) == canonical(b)
}

/// Whether two versions of a source file differ only in layout and comments.
pub fn same_text(path: &RepoPath, a: &str, b: &str) -> bool {
    let code = |text| {
        let mut tokens = comparable_tokens(Grammar::of(path), text);
        // A file without code has no root node to open and close.
        tokens.retain(|token| token.kind == Kind::Plain || !matches!(token.text.as_str(), "module" | "program"));
        tokens
    };
    code(a) == code(b)
}

fn comparable_tokens(grammar: Option<Grammar>, code: &str) -> Vec<Token> {
    let Some(grammar) = grammar else {
        return code.split_whitespace().map(|word| Token { kind: Kind::Plain, text: word.to_owned() }).collect();
    };
    let mut tokens = tokens(grammar, code);
    if grammar == Grammar::Rust {
        // Inside a macro there is no tree to compare, only tokens.
        tokens.retain(|token| matches!(token.kind, Kind::Plain | Kind::String));
        return without_rustfmt_choices(tokens);
    }
    // The shape of the tree makes these marks redundant.
    tokens.retain(|token| !token.is_any(&["(", ")", ",", ";"]));
    if grammar == Grammar::Go {
        // A Go example's expected output is a comment.
        let output = code.split_once("// Output:").map_or("", |(_, output)| output);
        tokens.extend(output.split_whitespace().map(|word| Token { kind: Kind::String, text: word.to_owned() }));
    }
    tokens
}

/// Drops trailing commas, and the braces around the lone expression of a closure or a match arm.
fn without_rustfmt_choices(mut tokens: Vec<Token>) -> Vec<Token> {
    let mut braces: Vec<Option<usize>> = vec![];
    for index in 0..tokens.len() {
        let before = index.checked_sub(1).map(|before| &tokens[before]);
        if tokens[index].is("{") {
            braces.push(before.is_some_and(|before| before.is_any(&["|", "||", "=>"])).then_some(index));
        } else if tokens[index].is(";") && !tokens.get(index + 1).is_some_and(|next| next.is("}")) {
            braces.last_mut().map(Option::take);
        } else if tokens[index].is("}")
            && let Some(Some(start)) = braces.pop()
        {
            if tokens[index - 1].is(";") {
                tokens[index - 1].text.clear();
            }
            tokens[start].text.clear();
            tokens[index].text = ",".into();
        }
    }
    let mut kept: Vec<Token> = vec![];
    for token in tokens.into_iter().filter(|token| !token.text.is_empty()) {
        if token.is_any(&[")", "]", "}", ">", "{", ";", ","]) {
            kept.pop_if(|last| last.is(",") || (last.is(";") && token.is("}")));
        }
        if !(token.is(",") && kept.last().is_some_and(|last| last.is("}"))) {
            kept.push(token);
        }
    }
    kept
}
