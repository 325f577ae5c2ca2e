//! Tells a test that can fail from one that only runs.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{Grammar, field, parts};
use super::tokens::{Kind, Token, tokens};
use crate::verdict::TestSource;

type Arguments<'t> = Vec<&'t [Token]>;

const TRUE: &[&str] = &["true", "True"];
const FALSE: &[&str] = &["false", "False", "0"];

/// Whether neither the test nor its helpers hold an assertion that is reached and could fail. In doubt, it asserts.
pub fn asserts_nothing(test: &TestSource) -> bool {
    let Some(grammar) = Grammar::of(&test.at.path) else { return false };
    let read = |code: &String| {
        let mut tokens = tokens(grammar, code, unreachable);
        tokens.retain(|token| match token.kind {
            Kind::Open | Kind::Close => token.kind == Kind::Close && token.text == "assert_statement",
            Kind::Plain | Kind::String => true,
        });
        tokens
    };
    let pieces: Vec<_> = std::iter::once(&test.text).chain(&test.helpers).map(read).collect();
    let reader = Reader { grammar, defined: pieces.iter().flat_map(|piece| defined_in(piece)).collect() };
    let by_its_shape = match grammar {
        Grammar::Rust => returns_a_result(&pieces[0]),
        Grammar::Go => test.text.to_lowercase().contains("output:") && test.text.starts_with("func Example"),
        _ => false,
    };
    !by_its_shape && !pieces.iter().any(|piece| (0..piece.len()).any(|at| reader.asserts(piece, at)))
}

/// What follows a `return` in a block, or the body of `if false`.
fn unreachable(node: Node, text: &str) -> Option<Range<usize>> {
    let body_if = |node: Node<'_>, values: &[&str]| {
        matches!(node.kind(), "if_statement" | "if_expression")
            && values.contains(&field(node, "condition", text).trim_matches(['(', ')', ' ']))
    };
    if body_if(node, FALSE) {
        return node.child_by_field_name("consequence").map(|body| body.byte_range());
    }
    if !matches!(node.kind(), "block" | "statement_block" | "statement_list") {
        return None;
    }
    let is_return = |node: &Node| inner(*node).kind().starts_with("return");
    let leaves = |statement: &Node| {
        let body = inner(*statement).child_by_field_name("consequence").filter(|_| body_if(inner(*statement), TRUE));
        is_return(statement) || body.is_some_and(|body| is_return(&body) || parts(body).iter().any(is_return))
    };
    // The closing brace stays.
    let statements = parts(node);
    Some(statements.iter().find(|statement| leaves(statement))?.end_byte()..statements.last()?.end_byte())
}

fn inner(statement: Node) -> Node {
    let wraps = matches!(statement.kind(), "expression_statement" | "statement_list");
    statement.child(0).filter(|_| wraps).unwrap_or(statement)
}

/// `fn t() -> Result<()> { run() }` fails when `run` does.
fn returns_a_result(test: &[Token]) -> bool {
    let returns = test.iter().take_while(|token| !token.is("{")).any(|token| token.is("->"));
    returns && !test.iter().rev().take(7).any(|token| token.is("Ok"))
}

/// The functions and macros that a piece defines. Their bodies say whether they assert, not their names.
fn defined_in(tokens: &[Token]) -> impl Iterator<Item = &str> {
    (0..tokens.len()).filter_map(|at| match &tokens[at..] {
        [keyword, name, ..] if keyword.is_any(&["fn", "def", "func", "function", "as"]) => Some(name.text.as_str()),
        [keyword, name, ..] if keyword.is("macro_rules!") => Some(name.text.as_str()),
        [keyword, _, name, ..] if keyword.is("macro_rules") => Some(name.text.as_str()),
        [name, equals, value, ..] if equals.is("=") && value.is_any(&["(", "async", "function", "lambda"]) => {
            Some(name.text.as_str())
        }
        _ => None,
    })
}

struct Reader<'a> {
    grammar: Grammar,
    defined: HashSet<&'a str>,
}

impl Reader<'_> {
    /// Whether an assertion that could fail starts at this token.
    fn asserts(&self, tokens: &[Token], at: usize) -> bool {
        let (token, rest) = (&tokens[at], &tokens[at + 1..]);
        let follows = |marks: &[&str]| at > 0 && tokens[at - 1].is_any(marks);
        let precedes = |marks: &[&str]| rest.first().is_some_and(|next| next.is_any(marks));
        if token.kind != Kind::Plain {
            return false;
        }
        match (self.grammar, token.text.as_str()) {
            (Grammar::Rust, "?" | "should_panic") | (Grammar::Python, "raise") => return true,
            (Grammar::Rust, "unwrap" | "unwrap_err" | "expect" | "expect_err") if follows(&["."]) => return true,
            (Grammar::TypeScript | Grammar::Tsx, "throw" | "should") => return true,
            (Grammar::Python, "assert") => return !is_foregone("assert", &arguments(rest).0),
            (Grammar::Go, "Error" | "Errorf" | "Fatal" | "Fatalf") if follows(&["."]) => {
                return at > 1 && !tokens[at - 2].is_any(&["fmt", "err"]);
            }
            (Grammar::Go, "(") if precedes(&["t"]) && rest.get(1).is_some_and(|next| next.is_any(&[",", ")"])) => {
                // Whoever is handed `t` can fail the test, unless we can see that it does not.
                let is_testify = at > 2 && tokens[at - 3].is_any(&["assert", "require"]);
                return at > 0 && !is_testify && !self.defined.contains(tokens[at - 1].text.as_str());
            }
            _ => {}
        }
        if !precedes(&["(", "!", ".", "::", "<"]) || self.defined.contains(token.text.as_str()) {
            return false;
        }
        let words = words(&token.text);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let is_library = (self.grammar == Grammar::Go && token.is("require")) || token.is("expect");
        if has(&["assert"]) || is_library {
            return self.call_can_fail(token, rest);
        }
        let is_query =
            self.grammar.is_script() && (token.text.starts_with("getBy") || token.text.starts_with("findBy"));
        // A checker in another file, unless its result is kept: then it is the code under test.
        let is_checker = has(&["check", "verify", "ensure", "expect", "must", "should"]) && !follows(&["=", ":="]);
        is_query || is_checker || has(&["panic", "unreachable", "fail", "bail", "raises", "warns", "snapshot"])
    }

    fn call_can_fail(&self, callee: &Token, rest: &[Token]) -> bool {
        let Some((name, mut values, rest)) = call(&callee.text, rest) else { return true };
        if self.grammar == Grammar::Go && values.first().is_some_and(|first| matches!(first, [t] if t.is("t"))) {
            values.remove(0);
        }
        if self.grammar.is_script() && name == "expect" {
            // Without a matcher, `expect` does nothing.
            if !rest.first().is_some_and(|next| next.is(".")) {
                return false;
            }
            let Some((_, expected, _)) = call("", rest) else { return true };
            values.truncate(1);
            values.extend(expected.first());
            return !is_foregone(if values.len() == 2 { "equal" } else { "assert" }, &values);
        }
        // `mock.assert_called_with(1)` is about the mock.
        let is_about_receiver = !callee.is_any(&["assert", "require"]) && !is_plain_assertion(&name);
        is_about_receiver || !is_foregone(&name, &values)
    }
}

fn is_plain_assertion(name: &str) -> bool {
    let known = ["assert", "debug", "prop", "eq", "ne", "not", "equal", "equals", "true", "is", "none"];
    words(name).iter().all(|word| known.contains(&word.as_str()))
}

/// `assertEqual` and `assert_eq` as lower-case words.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        spaced.extend(character.is_uppercase().then_some('_'));
        spaced.extend(character.to_lowercase());
    }
    spaced.split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Reads `.member(arguments)` or `!(arguments)`: the last name, the arguments, and what follows them.
fn call<'t>(name: &str, tokens: &'t [Token]) -> Option<(String, Arguments<'t>, &'t [Token])> {
    let (mut name, mut rest) = (name, tokens);
    loop {
        match rest {
            [dot, member, after @ ..] if dot.is(".") => (name, rest) = (&member.text, after),
            [bang, after @ ..] if bang.is("!") => rest = after,
            [open, after @ ..] if open.is("(") => {
                let (values, rest) = arguments(after);
                return Some((name.to_owned(), values, rest));
            }
            _ => return None,
        }
    }
}

/// Splits at commas up to the bracket or the end of statement that closes the list.
fn arguments(tokens: &[Token]) -> (Arguments<'_>, &[Token]) {
    let (mut values, mut start, mut depth) = (vec![], 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        depth += i32::from(token.is_any(&["(", "[", "{"])) - i32::from(token.is_any(&[")", "]", "}"]));
        let ends = depth < 0 || token.kind == Kind::Close;
        if ends || (depth == 0 && token.is(",")) {
            values.extend((start < at).then(|| &tokens[start..at]));
            start = at + 1;
        }
        if ends {
            break;
        }
    }
    (values, &tokens[start..])
}

/// Whether an assertion holds whatever the code under test does.
fn is_foregone(name: &str, values: &[&[Token]]) -> bool {
    let is_constant = |value: &[Token]| {
        let is_name = |token: &Token| {
            token.kind == Kind::Plain && token.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        };
        let literals = ["true", "True", "false", "False", "None", "null", "nil", "not", "is", "and", "or"];
        value.iter().all(|token| !is_name(token) || token.is_any(&literals))
    };
    let is_same = |left: &[Token], right: &[Token]| left == right && !left.iter().any(|token| token.is("("));
    let is_false = |value: &[Token]| matches!(value, [only] if only.is_any(FALSE));
    let compares = words(name).iter().any(|word| matches!(word.as_str(), "eq" | "ne" | "equal" | "equals"));
    match values {
        // `assert!(false)` and `expect(true).toBe(false)` are ways to fail.
        [left, right, ..] if compares => {
            is_same(left, right) || (is_constant(left) && is_constant(right) && is_false(left) == is_false(right))
        }
        [value, ..] if !name.eq_ignore_ascii_case("fail") => {
            let (left, right) = value.split_at(value.len() / 2);
            let is_reflexive =
                matches!(right, [equals, right @ ..] if equals.is_any(&["==", "==="]) && is_same(left, right));
            let is_excused =
                matches!(value, [.., or, last] | [last, or, ..] if or.is_any(&["||", "or"]) && last.is_any(TRUE));
            (is_constant(value) && !is_false(value)) || is_reflexive || is_excused
        }
        _ => false,
    }
}
