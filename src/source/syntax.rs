//! Parses with tree-sitter, and walks the result without recursion.

use tree_sitter::{Node, Parser, Tree};

use super::construct::Construct;
use crate::base::text;

/// A parser, and what the kinds of its nodes mean.
#[derive(Debug)]
pub struct Grammar {
    pub parser: fn() -> tree_sitter::Language,
    pub kinds: fn(Construct) -> &'static [&'static str],
}

impl Grammar {
    pub fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.parser)()).ok()?;
        parser.parse(text, None)
    }

    /// As [`walk`], for code that asks what each node means.
    pub fn walk(&self, root: Node, text: &str, mut visit: impl FnMut(SyntaxNode) -> Next) {
        walk(root, |node, ancestors| visit(SyntaxNode { grammar: self, text, node, ancestors }));
    }

    pub fn is(&self, node: Node, construct: Construct) -> bool {
        // A keyword may have the kind of a construct, as TypeScript's type `string` does.
        (self.kinds)(construct).iter().any(|kind| *kind == node.kind()) && node.is_named()
    }

    /// A comment or a docstring.
    pub fn is_comment(&self, node: Node) -> bool {
        let is_plain_text = |only| self.is(only, Construct::Text) && !self.interpolates(only);
        self.is(node, Construct::Comment)
            || node.child_count() == 1
                && self.is(node, Construct::Docstring)
                && node.child(0).is_some_and(is_plain_text)
    }

    pub fn interpolates(&self, string: Node) -> bool {
        parts(string).into_iter().any(|part| self.is(part, Construct::Interpolation))
    }
}

/// A node with its file's text and the nodes around it.
#[derive(Clone, Copy)]
pub struct SyntaxNode<'a> {
    pub grammar: &'a Grammar,
    pub text: &'a str,
    pub node: Node<'a>,
    /// Outermost first.
    pub ancestors: &'a [Node<'a>],
}

impl<'a> SyntaxNode<'a> {
    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn is(self, construct: Construct) -> bool {
        self.grammar.is(self.node, construct)
    }

    pub fn code(self) -> &'a str {
        text_of(self.node, self.text)
    }

    pub fn child(self, name: &str) -> Option<Node<'a>> {
        self.node.child_by_field_name(name)
    }

    pub fn code_of(self, name: &str) -> &'a str {
        field(self.node, name, self.text)
    }

    /// Whether the field of that name holds a byte.
    pub fn field_holds(self, name: &str, byte: usize) -> bool {
        self.child(name).is_some_and(|child| child.byte_range().contains(&byte))
    }

    pub fn parent(self) -> Option<Self> {
        let (node, ancestors) = self.ancestors.split_last()?;
        Some(Self { node: *node, ancestors, ..self })
    }

    pub fn grandparent(self) -> Option<Self> {
        self.parent()?.parent()
    }

    pub fn parent_kind(self) -> &'a str {
        self.ancestors.last().map_or("", Node::kind)
    }

    pub fn parent_is(self, construct: Construct) -> bool {
        self.parent().is_some_and(|parent| parent.is(construct))
    }

    /// Whether this node is its parent's field of that name.
    pub fn is_field(self, name: &str) -> bool {
        self.parent().is_some_and(|parent| parent.child(name) == Some(self.node))
    }

    /// This node, and then those around it.
    pub fn outward(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |it| it.parent())
    }

    /// The nodes around this one, innermost first.
    pub fn around(self) -> impl Iterator<Item = Self> {
        self.outward().skip(1)
    }

    /// The function whose body holds this node.
    pub fn function(self) -> Option<Self> {
        self.outward().filter(|it| it.is_field("body")).filter_map(Self::parent).find(|it| it.is(Construct::Function))
    }

    /// The name of a function, of the variable that a closure is assigned to, or of the macro that a rule belongs to.
    pub fn function_name(self) -> Option<&'a str> {
        if !self.is(Construct::Function) {
            return None;
        }
        let name = self.child("name").or_else(|| {
            let holder = self.around().find(|outer| !outer.is(Construct::ExpressionList))?;
            let name = ["pattern", "left", "name", "key"].into_iter().find_map(|name| holder.child(name));
            name.filter(|_| holder.is(Construct::FunctionHolder))
        })?;
        Some(text_of(name, self.text))
    }

    /// The names of a function's parameters, without `self`.
    pub fn parameter_names(self) -> Vec<String> {
        let mut names = vec![];
        if let Some(list) = ["parameters", "parameter", "left"].into_iter().find_map(|name| self.child(name)) {
            self.grammar.walk(list, self.text, |at| {
                if at.is_field("type") || at.is_field("value") {
                    return Next::Skip;
                }
                if at.is(Construct::Variable) && !matches!(at.code(), "self" | "cls") {
                    names.push(at.code().to_owned());
                }
                Next::Descend
            });
        }
        names
    }

    /// What a call or a macro names. A macro's name ends in `!`.
    pub fn callee(self) -> Option<&'a str> {
        if self.is(Construct::MacroCall) {
            return self.text.get(self.node.start_byte()..=self.child("macro")?.end_byte());
        }
        let name = if self.child("constructor").is_some() { "constructor" } else { "function" };
        self.is(Construct::Call).then(|| self.code_of(name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Descend,
    Skip,
}

/// Visits `root` and what is under it in source order, each node with its ancestors, outermost first.
pub fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>, &[Node<'t>]) -> Next) {
    let mut cursor = root.walk();
    let mut ancestors = vec![];
    loop {
        let node = cursor.node();
        if visit(node, &ancestors) == Next::Descend && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            ancestors.pop();
        }
    }
}

pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The text of a node's field, or nothing.
pub fn field<'a>(node: Node, name: &str, text: &'a str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| text_of(child, text))
}

/// The named children, comments aside.
pub fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.kind().ends_with("comment")).collect()
}

pub fn first_line(node: Node) -> usize {
    node.start_position().row + 1
}

pub fn last_line(node: Node) -> usize {
    let end = node.end_position();
    first_line(node).max(end.row + usize::from(end.column > 0))
}

/// Code on one line, short enough for a message.
pub fn excerpt(code: &str) -> String {
    text::shortened(&on_one_line(&code[..code.floor_char_boundary(2000)]), 100)
}

/// Code as it would be written without line breaks.
pub fn on_one_line(code: &str) -> String {
    text::one_line(&joined_lines(code))
}

/// The same, but the spaces within a line stay, as those of a string must.
pub fn joined_lines(code: &str) -> String {
    let mut joined = String::new();
    for line in code.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_at_bracket = joined.ends_with(['(', '[']) || line.starts_with([')', ']']);
        joined.extend([if is_at_bracket || joined.is_empty() { "" } else { " " }, line]);
    }
    text::harmless(&joined)
}
