//! Tells whether two versions of some code differ only in layout and comments.

use super::lang;
use super::syntax::text_of;
use super::tokens::{Token, TokenKind, plain, tokenise};
use crate::base::RepoPath;
use crate::verdict::TestSource;

/// Compares a test and its helpers.
pub fn same_code(a: &TestSource, b: &TestSource) -> bool {
    let canonical = |source: &TestSource| {
        let path = &source.at.path;
        let mut helpers: Vec<_> = source.helpers.iter().map(|helper| comparable_tokens(path, helper)).collect();
        helpers.sort();
        (comparable_tokens(path, &source.text), helpers)
    };
    (a.text == b.text && a.helpers == b.helpers) || canonical(a) == canonical(b)
}

/// Compares a whole file.
pub fn same_text(path: &RepoPath, a: &str, b: &str) -> bool {
    comparable_tokens(path, a) == comparable_tokens(path, b)
}

fn comparable_tokens(path: &RepoPath, code: &str) -> Vec<Token> {
    let Some(language) = lang::of(path) else { return code.split_whitespace().map(plain).collect() };
    let (grammar, text) = (language.grammar(), &language.standalone(code));
    let Some(tree) = grammar.parse(text) else { return vec![plain(code)] };
    let mut tokens = vec![];
    for (kind, node) in tokenise(grammar, tree.root_node(), text) {
        let text = match kind {
            TokenKind::Plain => text_of(node, text).to_owned(),
            TokenKind::String => language.respelled(node.kind(), text_of(node, text)),
            TokenKind::Open | TokenKind::Close => node.kind().to_owned(),
        };
        if !text.is_empty() {
            tokens.push(Token { kind, text });
        }
    }
    language.without_layout(tokens, code)
}
