//! A file without its layout: every word, mark, string and comment, and where each node of its syntax tree starts and ends.

use std::ops::RangeInclusive;

use tree_sitter::Node;

use super::construct::Construct;
use super::lang;
use super::syntax::{Grammar, Next, SyntaxNode, field, first_line, last_line, parts};
use crate::base::RepoPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PieceKind {
    /// The name of a function or a type, where that is defined.
    DefinedName,
    Name,
    /// Any other text of the file.
    Text,
    /// These have the number of their node's kind, and no text.
    Start(u16),
    End(u16),
}

#[derive(Debug)]
pub struct Piece<'a> {
    pub kind: PieceKind,
    pub text: &'a str,
    lines: RangeInclusive<usize>,
}

/// A function or a type at the top of a file, with the comments and attributes before it.
#[derive(Debug)]
pub struct TopItem<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub lines: RangeInclusive<usize>,
}

#[derive(Debug, Default)]
pub struct Shape<'a> {
    pieces: Vec<Piece<'a>>,
    pub items: Vec<TopItem<'a>>,
}

impl<'a> Shape<'a> {
    /// `None` if the file's language has no grammar, or the text does not follow it.
    pub fn of(path: &RepoPath, text: &'a str) -> Option<Self> {
        let grammar = lang::of(path)?.grammar();
        let tree = grammar.parse(text).filter(|tree| !tree.root_node().has_error())?;
        let items = parts(tree.root_node()).into_iter().filter_map(|node| top_item(grammar, node, text)).collect();
        let (mut pieces, mut open, mut read_until) = (Vec::new(), Vec::<(usize, Piece)>::new(), 0);
        grammar.walk(tree.root_node(), text, |at| {
            while let Some((_, end)) = open.pop_if(|(depth, _)| *depth >= at.ancestors.len()) {
                pieces.push(end);
            }
            let (first, last, bytes) = (first_line(at.node), last_line(at.node), at.node.byte_range());
            if at.node.child_count() > 0 && !at.is(Construct::Text) && !at.is(Construct::Comment) {
                if !at.ancestors.is_empty() {
                    let (id, text) = (at.node.kind_id(), "");
                    pieces.push(Piece { kind: PieceKind::Start(id), text, lines: first..=first });
                    open.push((at.ancestors.len(), Piece { kind: PieceKind::End(id), text, lines: last..=last }));
                }
                return Next::Descend;
            }
            // A grammar may leave some text without a node. That counts as a part of the next piece.
            let before = text.get(read_until..bytes.start).unwrap_or_default().trim_start();
            let code = text.get(bytes.start - before.len()..bytes.end).unwrap_or_default();
            read_until = bytes.end;
            if !before.is_empty() || !is_layout(at) {
                let first = first.saturating_sub(before.matches('\n').count());
                pieces.push(Piece { kind: kind_of(at), text: code, lines: first..=last });
            }
            Next::Skip
        });
        pieces.extend(open.into_iter().rev().map(|(_, end)| end));
        Some(Self { pieces, items })
    }

    /// The pieces that lie on these lines, if only in part.
    pub fn on_lines(&self, lines: &RangeInclusive<usize>) -> &[Piece<'a>] {
        let start = self.pieces.partition_point(|piece| piece.lines.end() < lines.start());
        let end = self.pieces.partition_point(|piece| piece.lines.start() <= lines.end());
        self.pieces.get(start..end).unwrap_or_default()
    }
}

fn kind_of(at: SyntaxNode) -> PieceKind {
    if !at.kind().ends_with("identifier") {
        PieceKind::Text
    } else if at.is_field("name") && (at.parent_is(Construct::Function) || at.parent_is(Construct::Container)) {
        PieceKind::DefinedName
    } else {
        PieceKind::Name
    }
}

/// A line end that closes a statement, or a comma that ends a list and does not make it a tuple.
fn is_layout(at: SyntaxNode) -> bool {
    if at.kind() != "," {
        return !at.node.is_named() && at.code().trim().is_empty();
    }
    let list = at.parent_kind();
    at.node.next_sibling().is_some_and(|next| matches!(next.kind(), ")" | "]" | "}"))
        && at.node.prev_sibling().is_some_and(|before| before.is_named())
        && !["tuple", "subscript", "token_"].iter().any(|word| list.contains(word))
}

/// A decorated definition is none, since decorators often register things in the order of the file.
fn top_item<'a>(grammar: &Grammar, node: Node, text: &'a str) -> Option<TopItem<'a>> {
    let defined = node.child_by_field_name("declaration").unwrap_or(node);
    let is_definition = grammar.is(defined, Construct::Function) || grammar.is(defined, Construct::Container);
    if !is_definition || first_line(node) == last_line(node) || text.get(node.byte_range())?.starts_with('@') {
        return None;
    }
    let mut first = node;
    for before in std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling) {
        let is_comment = grammar.is(before, Construct::Comment);
        if before.kind() == "attribute_item" || is_comment && last_line(before) + 1 == first_line(first) {
            first = before;
        } else if !is_comment {
            break;
        }
    }
    // Code that shares a line with it would pass as a part of it.
    let (before, after) = (text.get(..first.start_byte())?, text.get(node.end_byte()..)?);
    let is_alone = (before.is_empty() || before.ends_with('\n')) && after.lines().next().is_none_or(str::is_empty);
    is_alone.then_some(TopItem {
        name: field(defined, "name", text),
        text: text.get(first.start_byte()..node.end_byte())?,
        lines: first_line(first)..=last_line(node),
    })
}
