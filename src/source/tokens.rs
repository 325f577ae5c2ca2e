//! Reads code as tokens, so that layout and comments do not count.

use std::ops::Range;

use tree_sitter::Node;

use super::construct::Construct;
use super::syntax::{Grammar, Next, parts, text_of, walk};

pub const OPENING: &[&str] = &["(", "[", "{"];
pub const CLOSING: &[&str] = &[")", "]", "}"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TokenKind {
    /// A name, keyword, number or punctuation mark.
    Plain,
    String,
    /// Where a node of the syntax tree starts and ends. The text is the node's kind.
    Open,
    Close,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.kind == TokenKind::Plain && self.text == text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        self.kind == TokenKind::Plain && texts.contains(&self.text.as_str())
    }

    pub fn is_name(&self) -> bool {
        self.kind == TokenKind::Plain && self.text.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c))
    }

    /// A string or a number.
    pub fn is_literal(&self) -> bool {
        self.kind == TokenKind::String || self.text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn as_number(&self) -> Option<f64> {
        self.text.parse().ok().filter(|_| self.kind == TokenKind::Plain && self.is_literal())
    }
}

pub fn plain(text: &str) -> Token {
    Token { kind: TokenKind::Plain, text: text.to_owned() }
}

/// The words, marks and strings of a syntax tree, and the start and the end of each node that has a meaning.
/// The code inside a string follows that string.
pub fn tokenise<'t>(grammar: &Grammar, root: Node<'t>, text: &str) -> Vec<(TokenKind, Node<'t>)> {
    let (mut tokens, mut open) = (vec![], Vec::<(usize, Node)>::new());
    walk(root, |node, ancestors| {
        while let Some((_, ended)) = open.pop_if(|(depth, _)| *depth >= ancestors.len()) {
            tokens.push((TokenKind::Close, ended));
        }
        if grammar.is_comment(node) || grammar.is(node, Construct::LineContinuation) {
            return Next::Skip;
        }
        if grammar.is(node, Construct::Text) {
            tokens.push((TokenKind::String, node));
            return if grammar.interpolates(node) { Next::Descend } else { Next::Skip };
        }
        if node.child_count() == 0 {
            let is_part_of_string = ancestors.last().is_some_and(|parent| grammar.is(*parent, Construct::Text));
            if !text_of(node, text).trim().is_empty() && !is_part_of_string {
                tokens.push((TokenKind::Plain, node));
            }
        } else if node != root && !grammar.is(node, Construct::OptionalGroup) {
            open.push((ancestors.len(), node));
            tokens.push((TokenKind::Open, node));
        }
        Next::Descend
    });
    tokens.extend(open.into_iter().rev().map(|(_, node)| (TokenKind::Close, node)));
    tokens
}

/// The words, marks and literals of a syntax tree. A literal is reduced to its value, so `1_000` equals `1000u32` and
/// `'a'` equals `"a"`.
pub struct TokenList {
    pub tokens: Vec<Token>,
    pub bytes: Vec<Range<usize>>,
}

impl TokenList {
    pub fn new(grammar: &Grammar, root: Node, text: &str) -> Self {
        let mut list = Self { tokens: vec![], bytes: vec![] };
        for (kind, node) in tokenise(grammar, root, text) {
            let is_inside_a_string = list.bytes.last().is_some_and(|last| node.start_byte() < last.end);
            match kind {
                _ if is_inside_a_string => {}
                TokenKind::Plain => {
                    let written = text_of(node, text);
                    let token = list.number(written).unwrap_or_else(|| plain(written));
                    list.push(token, node);
                }
                TokenKind::String => list.push_strings(grammar, vec![node], node, text),
                // A formatter may join such strings in the source.
                TokenKind::Open if grammar.is(node, Construct::JoinedText) => {
                    list.push_strings(grammar, parts(node), node, text);
                }
                TokenKind::Open | TokenKind::Close => {}
            }
        }
        list
    }

    fn push_strings(&mut self, grammar: &Grammar, mut strings: Vec<Node>, whole: Node, text: &str) {
        strings.retain(|string| grammar.is(*string, Construct::Text));
        let value = strings.iter().map(|string| string_value(text_of(*string, text))).collect();
        self.push(Token { kind: TokenKind::String, text: value }, whole);
        if strings.iter().any(|string| grammar.interpolates(*string)) {
            // A name keeps it from counting as a constant.
            self.push(plain("interpolated"), whole);
        }
    }

    fn push(&mut self, token: Token, node: Node) {
        self.tokens.push(token);
        self.bytes.push(node.byte_range());
    }

    /// Takes the sign back from the list, so that it is part of the number.
    fn number(&mut self, written: &str) -> Option<Token> {
        let digits = written.starts_with(|c: char| c.is_ascii_digit()).then(|| written.replace('_', ""))?;
        let digits = digits.split(['u', 'i', 'f']).next().filter(|_| !digits.starts_with("0x")).unwrap_or(&digits);
        let digits = match digits.split_once('.') {
            Some((_, decimals)) if decimals.bytes().all(|byte| byte.is_ascii_digit()) => {
                digits.trim_end_matches('0').trim_end_matches('.')
            }
            _ => digits,
        };
        let is_negative = matches!(&self.tokens[..], [.., before, minus] if minus.is("-")
            && (before.is("return") || !(before.is_name() || before.is_literal() || before.is_any(CLOSING))));
        if is_negative {
            self.tokens.pop();
            self.bytes.pop();
        }
        Some(plain(&format!("{}{digits}", if is_negative { "-" } else { "" })))
    }

    /// The index of the first token at or after a byte.
    pub fn index(&self, byte: usize) -> usize {
        self.bytes.partition_point(|bytes| bytes.start < byte)
    }

    pub fn range(&self, node: Node) -> Range<usize> {
        self.index(node.start_byte())..self.index(node.end_byte())
    }

    pub fn of(&self, node: Node) -> &[Token] {
        &self.tokens[self.range(node)]
    }

    /// The tokens of the first of these fields that the node has.
    pub fn field(&self, node: Node, names: &[&str]) -> &[Token] {
        names.iter().find_map(|name| node.child_by_field_name(name)).map_or(&[], |child| self.of(child))
    }
}

/// The text between a string's quotes. The usual escapes are read, so that a raw string of the same value is equal.
fn string_value(written: &str) -> String {
    let quoted = written.trim_start_matches(char::is_alphabetic).trim_matches('#');
    let quotes = quoted.chars().next().map_or(0, |quote| quoted.chars().take_while(|c| *c == quote).count());
    let width = if quotes >= 3 && quoted.len() >= 6 { 3 } else { 1 };
    let inside = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or(quoted);
    if written.chars().take_while(|c| c.is_alphabetic()).any(|c| c.eq_ignore_ascii_case(&'r')) {
        return inside.to_owned();
    }
    let (mut value, mut characters) = (String::new(), inside.chars());
    while let Some(character) = characters.next() {
        if character != '\\' {
            value.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => value.push('\n'),
            Some('r') => value.push('\r'),
            Some('t') => value.push('\t'),
            Some(plain @ ('\\' | '"' | '\'' | '`')) => value.push(plain),
            Some('\n') | None => {}
            Some(other) => value.extend(['\\', other]),
        }
    }
    value
}

/// The text of a string's token as code would have it.
pub fn string_literal(value: &str) -> String {
    let mut literal = String::from('"');
    for (at, character) in value.char_indices() {
        match (character, &value.as_bytes()[at + character.len_utf8()..]) {
            // These escapes were left as they are written.
            ('\\', [b'0'..=b'7', ..] | [b'x' | b'u', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F' | b'{', ..]) => {
                literal.push('\\');
            }
            ('\\' | '"' | '\n' | '\r' | '\t', _) => literal.extend(character.escape_default()),
            _ => literal.push(character),
        }
    }
    literal + "\""
}
