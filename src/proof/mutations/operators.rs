//! Mutations of conditions, operators and literals.

use tree_sitter::Node;

use super::Mutation;
use super::left_out::{is_arbitrary_limit, is_message};
use super::statements::is_statement;
use crate::runners::mutants::mutant::{Operator, SiteKind};
use crate::source::Construct;
use crate::source::lang::{Language, Replacement};
use crate::source::syntax::{Grammar, SyntaxNode, parts, text_of};

pub fn mutations(language: &dyn Language, at: SyntaxNode) -> Vec<Mutation> {
    if language.is_arbitrary(at) {
        return vec![];
    }
    let mut mutations = forced(language, at);
    if at.is(Construct::Binary) {
        mutations.extend(binary(language, at));
    } else if at.is(Construct::CompoundAssignment) {
        mutations.extend(compound_assignment(language, at));
    } else if at.is(Construct::Unary) {
        mutations.extend(unary(language, at));
    } else if at.is(Construct::Number) && !is_arbitrary_limit(at) && !is_bound_of_a_clamp(language, at) {
        mutations.extend(next_number(at.code()).map(|next| Mutation::replacing(language, at, Operator::Number, next)));
    } else if at.is(Construct::Boolean) && tested_by(language, at).is_none() {
        let other = truth(language, at.code() == truth(language, false));
        mutations.push(Mutation::replacing(language, at, Operator::Boolean, other));
    } else if is_text(at.grammar, at.node) && !is_message(at) {
        mutations.extend(other_text(language, at).map(|other| Mutation::new(language, at, Operator::Text, other)));
    }
    mutations
}

fn truth(language: &dyn Language, value: bool) -> &'static str {
    if value { language.spelling().true_value } else { language.spelling().false_value }
}

fn is_text(grammar: &Grammar, node: Node) -> bool {
    grammar.is(node, Construct::Text) && !grammar.is(node, Construct::UnquotedText)
        || grammar.is(node, Construct::JoinedText)
}

/// The statement or expression that tests this node, if it is a condition.
fn tested_by<'a>(language: &dyn Language, at: SyntaxNode<'a>) -> Option<SyntaxNode<'a>> {
    let parent = at.parent().filter(|_| !at.is(Construct::Parentheses))?;
    if parent.is(Construct::Parentheses) {
        return parent.parent().filter(|_| parent.is_field("condition"));
    }
    language.is_condition(at).then_some(parent)
}

fn forced(language: &dyn Language, at: SyntaxNode) -> Vec<Mutation> {
    let Some(tester) = tested_by(language, at) else { return vec![] };
    if at.is(Construct::Boolean) || !language.can_force(at) {
        return vec![];
    }
    // A loop that never ends fails every test, and only costs time.
    let values: &[bool] = if tester.is(Construct::Loop) { &[false] } else { &[false, true] };
    values.iter().map(|value| Mutation { kind: SiteKind::Condition, ..always(language, at, *value) }).collect()
}

fn always(language: &dyn Language, at: SyntaxNode, value: bool) -> Mutation {
    Mutation::replacing(language, at, Operator::Forced, truth(language, value))
}

fn binary(language: &dyn Language, at: SyntaxNode) -> Vec<Mutation> {
    let mut cursor = at.node.walk();
    let operators: Vec<_> = match at.child("operator") {
        Some(operator) => vec![operator],
        None => at.node.children_by_field_name("operators", &mut cursor).collect(),
    };
    let (operands, tester) = (parts(at.node), tested_by(language, at));
    let mut mutations = vec![];
    for operator in &operators {
        let with = |kind, symbol: &str| Mutation::new(language, at, kind, Replacement::of(*operator, symbol));
        let symbol = operator.kind();
        if let Some(opposite) = opposite(symbol) {
            if let Some(edge) = edge(symbol)
                && !picks_an_operand(at, tester, &operands)
            {
                mutations.push(with(Operator::Comparison, edge));
            }
            if operators.len() > 1 || is_operand_of_logic(at) {
                mutations.push(with(Operator::Comparison, opposite));
            } else if tester.is_none() {
                mutations.extend([false, true].map(|value| always(language, at, value)));
            }
        } else if let Some(other) = other_logic(symbol) {
            mutations.push(with(Operator::Logic, other));
        } else if let ("??", [left, _]) = (symbol, &operands[..]) {
            mutations.push(Mutation { edit: left.end_byte()..at.node.end_byte(), ..with(Operator::Logic, "") });
        } else if let Some(other) = other_arithmetic(symbol)
            && is_about_numbers(at, symbol, &operands)
        {
            mutations.push(with(Operator::Arithmetic, other));
        }
    }
    mutations
}

fn opposite(comparison: &str) -> Option<&'static str> {
    let pairs = [("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("is", "is not"), ("in", "not in")];
    pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == comparison).map(|pair| pair.1)
}

fn edge(comparison: &str) -> Option<&'static str> {
    Some(match comparison {
        "<" => "<=",
        "<=" => "<",
        ">" => ">=",
        ">=" => ">",
        _ => return None,
    })
}

fn other_logic(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "&&" => "||",
        "||" => "&&",
        "and" => "or",
        "or" => "and",
        _ => return None,
    })
}

fn other_arithmetic(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "+" => "-",
        "-" => "+",
        "*" | "%" => "/",
        "/" | "//" | "**" => "*",
        "<<" => ">>",
        ">>" | ">>>" => "<<",
        "&" => "|",
        "|" | "^" => "&",
        _ => return None,
    })
}

pub fn is_operand_of_logic(at: SyntaxNode) -> bool {
    let outer = at.around().find(|outer| !outer.is(Construct::Parentheses));
    outer.and_then(|outer| outer.child("operator")).is_some_and(|operator| other_logic(operator.kind()).is_some())
}

/// Another operator between texts only raises a type error, and one beside 0 or 1 may give the same number.
fn is_about_numbers(at: SyntaxNode, symbol: &str, operands: &[Node]) -> bool {
    let neutral = if matches!(symbol, "*" | "/" | "//" | "**") { "1" } else { "0" };
    let is_text = |node: Node| is_text(at.grammar, node);
    let has_text = |node: &Node| is_text(*node) || node.child_by_field_name("right").is_some_and(is_text);
    !operands.iter().any(has_text) && operands.last().is_some_and(|right| text_of(*right, at.text) != neutral)
}

/// Whether the comparison only chooses the larger or smaller operand, which at the edge are the same.
fn picks_an_operand(at: SyntaxNode, tester: Option<SyntaxNode>, operands: &[Node]) -> bool {
    let (Some(tester), [left, right]) = (tester, operands) else { return false };
    let [left, right] = [left, right].map(|operand| text_of(*operand, at.text));
    let (start, whole) = (tester.node.start_byte(), tester.code());
    let branches = [&whole[..at.node.start_byte() - start], &whole[at.node.end_byte() - start..]].join(" ");
    let statement = tester.parent().filter(|outer| outer.kind() == "expression_statement").unwrap_or(tester);
    let next = statement.node.next_named_sibling().map_or("", |next| text_of(next, at.text));
    let has_only_both = |code: &str| {
        let [long, short] = if left.len() > right.len() { [left, right] } else { [right, left] };
        let words = code.split(|c: char| c.is_whitespace() || ";:".contains(c));
        let code = words.filter(|word| !["if", "else", "return"].contains(word)).collect::<Vec<_>>().join(" ");
        let rest = code.replacen(long, "", 1);
        code.contains(long)
            && rest.contains(short)
            && rest.replacen(short, "", 1).chars().all(|c| " (){}?=".contains(c))
    };
    has_only_both(&branches) || branches.contains("return") && has_only_both(&[&branches, next].join(" "))
}

/// In `if n < 0 { n = 0 }`, a 1 in the comparison gives the same whole number.
fn is_bound_of_a_clamp(language: &dyn Language, number: SyntaxNode) -> bool {
    let comparison = number.parent().filter(|it| it.is(Construct::Binary));
    comparison.is_some_and(|it| picks_an_operand(it, tested_by(language, it), &parts(it.node)))
}

fn compound_assignment(language: &dyn Language, at: SyntaxNode) -> Option<Mutation> {
    let operator = at.child("operator")?;
    let symbol = operator.kind().strip_suffix('=')?;
    let right = at.child("right")?;
    let right = if at.grammar.is(right, Construct::ExpressionList) { right.named_child(0)? } else { right };
    let other = other_arithmetic(symbol).filter(|_| is_about_numbers(at, symbol, &[right]))?;
    let statement = at.outward().take(2).find(|it| is_statement(*it))?;
    let is_whole = statement.kind() == "expression_statement" || at.kind().ends_with("_statement");
    let mutation =
        Mutation::new(language, statement, Operator::Arithmetic, Replacement::of(operator, format!("{other}=")));
    is_whole.then_some(Mutation { kind: SiteKind::Statement, ..mutation })
}

fn unary(language: &dyn Language, at: SyntaxNode) -> Option<Mutation> {
    let (sign, operand) = (at.node.child(0)?, *parts(at.node).first()?);
    let operator = match sign.kind() {
        "!" | "not" if tested_by(language, at).is_none() => Operator::Logic,
        "-" if next_number(text_of(operand, at.text)).is_none() => Operator::Arithmetic,
        _ => return None,
    };
    Some(Mutation::replacing(language, at, operator, text_of(operand, at.text)))
}

/// The literal plus one, in the same base and with the same suffix.
fn next_number(literal: &str) -> Option<String> {
    let literal = literal.replace('_', "");
    let prefix = literal.get(..2).map(str::to_ascii_lowercase).unwrap_or_default();
    let (radix, rest) = match prefix.as_str() {
        "0x" => (16, &literal[2..]),
        "0o" => (8, &literal[2..]),
        "0b" => (2, &literal[2..]),
        _ => (10, literal.as_str()),
    };
    let (digits, suffix) = rest.split_at(rest.find(|c: char| !c.is_digit(radix)).unwrap_or(rest.len()));
    // A leading zero makes a number octal in Go, and `.5` has no digits before its point.
    if radix == 10 && digits.len() > 1 && digits.starts_with('0') || digits.is_empty() && !suffix.starts_with('.') {
        return None;
    }
    let number = if digits.is_empty() { 0 } else { u128::from_str_radix(digits, radix).ok()? };
    // One more than such a number may not fit its type.
    let is_largest = number >= 127 && (number & number.wrapping_add(1)) == 0;
    let next = if is_largest { number - 1 } else { number + 1 };
    Some(match radix {
        16 => format!("0x{next:x}{suffix}"),
        8 => format!("0o{next:o}{suffix}"),
        2 => format!("0b{next:b}{suffix}"),
        _ => format!("{next}{suffix}"),
    })
}

fn other_text(language: &dyn Language, at: SyntaxNode) -> Option<Replacement> {
    let code = at.code();
    let (prefix, quoted) = code.split_at(code.find(['"', '\'', '`'])?);
    if at.is(Construct::Character) {
        return Some(Replacement::of(at.node, format!("{prefix}'{}'", if quoted == "'~'" { '^' } else { '~' })));
    }
    let is_bytes = prefix.contains(['b', 'B']);
    let is_empty = quoted.trim_matches(['"', '\'', '`', '#']).is_empty() && quoted.len().is_multiple_of(2);
    let usual = format!("{}\"{}\"", if is_bytes { "b" } else { "" }, if is_empty { "x" } else { "" });
    language.other_text(at, Replacement::of(at.node, usual))
}
