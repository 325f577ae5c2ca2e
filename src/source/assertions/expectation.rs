//! Reads what a condition expects of which value, in a form that is the same for every way to write it.

use super::result::TestedResult;
use crate::source::expression::{
    FALSE, TRUE, bare, called_names, is_constant, is_data, last_call, literals, significant, split, top_level,
};
use crate::source::tokens::{Token, TokenKind, plain};

const OR: &[&str] = &["||", "or"];
const AND: &[&str] = &["&&", "and"];
const EQUAL: &[&str] = &["==", "===", "is"];
const UNEQUAL: &[&str] = &["!=", "!=="];
/// Not an operator of any language. It joins the arguments of a checker whose code we cannot see.
pub const UNKNOWN: &str = "~~";
/// What stands for any value in a pattern or an expected value.
const WILDCARDS: &[&str] = &["_", "..", "|", "ANY", "any", "anything", "Anything", "Exception", "BaseException"];
const DEEPEST: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    Equals,
    Near,
    HasLength,
    Contains,
    Raises,
    Below,
    Above,
    IsTrue,
    Differs,
    /// It has some type or variant, such as `Ok`.
    IsA,
    /// Both sides are the same expression.
    EqualsItself,
    Unknown,
}

impl Relation {
    /// A higher rank lets fewer values pass.
    pub fn rank(self) -> Option<u8> {
        Some(match self {
            Self::Equals => 5,
            Self::Near => 4,
            Self::HasLength => 3,
            Self::Contains | Self::Raises | Self::Below | Self::Above | Self::IsTrue => 2,
            Self::Differs | Self::IsA => 1,
            Self::EqualsItself => 0,
            Self::Unknown => return None,
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expectation {
    /// What is tested. As in `expected`, only the significant tokens are kept.
    pub subject: Vec<Token>,
    pub relation: Relation,
    /// Empty for false, no value and an empty collection.
    pub expected: Vec<Token>,
    /// How many wildcards and alternatives it has.
    pub wildcards: usize,
    /// A bound or a tolerance, with such a sign that more lets more values pass.
    pub slack: Option<f64>,
    pub expects_error: bool,
    /// The functions that the subject calls.
    pub calls: Vec<Token>,
    pub result: TestedResult,
}

impl Expectation {
    /// One expectation for each part of the condition that must hold.
    pub fn all_in(condition: &[Token]) -> Vec<Self> {
        read(condition, false, 0)
    }

    fn new(subject: &[Token], relation: Relation, expected: &[Token]) -> Self {
        let names_error = |token: &Token| token.is_any(&["Err", "unwrap_err", "expect_err", "err"]);
        let expected_error = subject.iter().chain(expected).any(names_error) && !is_nothing(expected);
        let (calls, result) = (called_names(subject).cloned().collect(), TestedResult::of(subject));
        let (subject, expected) =
            (significant(subject), if is_nothing(expected) { vec![] } else { significant(expected) });
        let is_reflexive = relation == Relation::Equals && subject == expected && !is_constant(&subject);
        Self {
            relation: if is_reflexive { Relation::EqualsItself } else { relation },
            wildcards: expected.iter().filter(|token| token.is_any(WILDCARDS)).count(),
            slack: None,
            expects_error: expected_error || relation == Relation::Raises,
            calls,
            result,
            subject,
            expected,
        }
    }

    pub fn literals(&self) -> impl Iterator<Item = &Token> {
        literals(&self.subject).chain(literals(&self.expected))
    }
}

fn is_nothing(value: &[Token]) -> bool {
    match &significant(value)[..] {
        [] => true,
        [only] => only.is_any(FALSE) || only.kind == TokenKind::String && only.text.is_empty(),
        [open, close] => open.is_any(&["[", "{"]) && close.is_any(&["]", "}"]),
        _ => false,
    }
}

fn is_one(value: &[Token], words: &[&str]) -> bool {
    matches!(bare(value), [only] if only.is_any(words))
}

fn read(condition: &[Token], is_negated: bool, depth: usize) -> Vec<Expectation> {
    let condition = bare(condition);
    if depth > DEEPEST {
        return vec![Expectation::new(condition, Relation::Unknown, &[])];
    }
    for (marks, all_must_hold) in [(OR, is_negated), (AND, !is_negated)] {
        let parts = split(condition, marks);
        if parts.len() > 1 {
            let wanted = if all_must_hold { parts.len() } else { 1 };
            let mut found: Vec<_> = parts[..wanted].iter().flat_map(|part| read(part, is_negated, depth + 1)).collect();
            for expectation in &mut found {
                expectation.wildcards += parts.len() - wanted;
            }
            return found;
        }
    }
    match (condition, comparison(condition)) {
        ([not, rest @ ..], found) if not.is("not") || not.is("!") && found.is_none() => {
            read(rest, !is_negated, depth + 1)
        }
        (_, Some(ComparisonParts { left, operator, right, is_inverted })) => {
            let is_negated = is_negated != is_inverted;
            match [(left, right), (right, left)].into_iter().find(|(_, value)| is_one(value, TRUE)) {
                Some((tested, _)) if operator == "==" => read(tested, is_negated, depth + 1),
                _ if operator == "==" && is_one(right, &["false", "False"]) => read(left, !is_negated, depth + 1),
                _ => vec![compared(left, operator, right, is_negated)],
            }
        }
        _ => vec![predicate(condition, is_negated)],
    }
}

struct ComparisonParts<'t> {
    left: &'t [Token],
    /// `==` stands for every operator of equality.
    operator: &'t str,
    right: &'t [Token],
    /// It was written `!=`, `is not` or `not in`.
    is_inverted: bool,
}

fn comparison(condition: &[Token]) -> Option<ComparisonParts<'_>> {
    let find = |marks: &[&str]| top_level(condition).find(|at| *at > 0 && condition[*at].is_any(marks));
    let at = [EQUAL, UNEQUAL, &[UNKNOWN, "in", "<", "<=", ">", ">="]].into_iter().find_map(find)?;
    let (left, token, right) = (&condition[..at], &condition[at], &condition[at + 1..]);
    let not = [plain("not")];
    let (before, after) = (left.strip_suffix(&not), right.strip_prefix(&not).filter(|_| token.is("is")));
    Some(ComparisonParts {
        left: bare(before.unwrap_or(left)),
        operator: if token.is_any(EQUAL) || token.is_any(UNEQUAL) { "==" } else { &token.text },
        right: bare(after.unwrap_or(right)),
        is_inverted: token.is_any(UNEQUAL) || before.is_some() || after.is_some(),
    })
}

/// For `len(x)`, `x.len()` and `x.length`, this is `x`.
fn measured(value: &[Token]) -> Option<&[Token]> {
    let call = last_call(value).filter(|call| call.name == "len");
    let of_call = call.map(|call| call.arguments.first().copied().unwrap_or(call.receiver));
    of_call.or_else(|| value.strip_suffix(&[plain("."), plain("length")]))
}

/// For `(x - 1.5).abs()` and `abs(1.5 - x)`, these are `x` and `1.5`.
fn distance(value: &[Token]) -> Option<(&[Token], &[Token])> {
    let call = last_call(value).filter(|call| call.name.eq_ignore_ascii_case("abs"))?;
    match split(bare(call.arguments.first().copied().unwrap_or(call.receiver)), &["-"])[..] {
        [left, right] if is_constant(left) => Some((right, left)),
        [left, right] => Some((left, right)),
        _ => None,
    }
}

fn compared(left: &[Token], operator: &str, right: &[Token], is_negated: bool) -> Expectation {
    // The expected value may stand on either side. If both sides only build values, it is the much simpler one.
    let is_simpler = is_data(left) && (!is_data(right) || 2 * left.len() <= right.len() && !is_constant(right));
    let is_swapped = operator != UNKNOWN && (is_simpler || is_constant(left) && !is_constant(right));
    let (subject, expected) = if is_swapped { (right, left) } else { (left, right) };
    match operator {
        UNKNOWN => Expectation::new(left, Relation::Unknown, right),
        "in" if is_negated => Expectation::new(right, Relation::Differs, left),
        // `x in (1, 2)` offers alternatives.
        "in" if is_data(right) && !is_data(left) => {
            let listed = Expectation::new(left, Relation::Contains, right);
            Expectation { wildcards: literals(right).count(), ..listed }
        }
        "in" => Expectation::new(right, Relation::Contains, left),
        "==" if is_negated => Expectation::new(measured(subject).unwrap_or(subject), Relation::Differs, expected),
        "==" => equality(subject, expected),
        _ => {
            let is_below = operator.starts_with('<') ^ is_negated ^ is_swapped;
            let is_inclusive = operator.ends_with('=') ^ is_negated;
            let bound = if let [only] = expected { only.as_number() } else { None };
            let slack = bound.map(|bound| if is_below { bound } else { -bound });
            let slack = slack.map(|slack| if is_inclusive { slack.next_up() } else { slack });
            if let Some((tested, value)) = distance(subject).filter(|_| is_below) {
                return Expectation { slack: bound, ..Expectation::new(tested, Relation::Near, value) };
            }
            match measured(subject) {
                Some(collection) if !is_below && slack.is_some_and(|slack| slack > -1.0 && slack <= 0.0) => {
                    Expectation::new(collection, Relation::Differs, &[])
                }
                collection => {
                    let relation = if is_below { Relation::Below } else { Relation::Above };
                    Expectation { slack, ..Expectation::new(collection.unwrap_or(subject), relation, expected) }
                }
            }
        }
    }
}

fn equality(subject: &[Token], expected: &[Token]) -> Expectation {
    if let Some(call) = last_call(expected).filter(|call| call.name == "approx")
        && let [value, tolerances @ ..] = &call.arguments[..]
    {
        let tolerances = tolerances.iter().flat_map(|tokens| tokens.iter()).filter_map(Token::as_number);
        let slack = Some(tolerances.reduce(f64::max).unwrap_or(1e-6));
        return Expectation { slack, ..Expectation::new(subject, Relation::Near, value) };
    }
    match measured(subject) {
        Some(collection) if is_one(expected, &["0"]) => Expectation::new(collection, Relation::Equals, &[]),
        Some(collection) => Expectation::new(collection, Relation::HasLength, expected),
        None => Expectation::new(subject, Relation::Equals, expected),
    }
}

/// A condition without an operator.
fn predicate(condition: &[Token], is_negated: bool) -> Expectation {
    let (ok, error) = ([plain("Ok")], [plain("Err")]);
    let known = last_call(condition).and_then(|call| {
        let relation = match call.name.replace('_', "").to_lowercase().as_str() {
            "isempty" | "isnone" => Relation::Equals,
            "issome" => Relation::Differs,
            "isok" | "iserr" => {
                let variant = if (call.name == "is_ok") == is_negated { &error } else { &ok };
                return Some(Expectation::new(call.receiver, Relation::IsA, variant));
            }
            "equal" | "deepequal" | "equals" | "eq" => Relation::Equals,
            "contains" | "includes" | "startswith" | "endswith" | "hasprefix" | "hassuffix" | "matches" => {
                Relation::Contains
            }
            "isinstance" => Relation::IsA,
            "raises" => Relation::Raises,
            _ => return None,
        };
        let (subject, expected) = match call.arguments[..] {
            [subject, expected, ..] if relation != Relation::Raises => (subject, expected.to_vec()),
            _ => (call.receiver, call.arguments.concat()),
        };
        let relation = match (is_negated, relation) {
            (false, _) => relation,
            (true, Relation::Differs) => Relation::Equals,
            (true, _) => Relation::Differs,
        };
        Some(Expectation::new(subject, relation, &expected))
    });
    let relation = if is_negated { Relation::Equals } else { Relation::IsTrue };
    known.unwrap_or_else(|| Expectation::new(condition, relation, &[]))
}

/// Whether the condition holds whatever the code under test does.
pub fn always_holds(condition: &[Token]) -> bool {
    holds(condition, 0)
}

fn holds(condition: &[Token], depth: usize) -> bool {
    let condition = bare(condition);
    let (alternatives, parts) = (split(condition, OR), split(condition, AND));
    if depth > DEEPEST || condition.is_empty() {
        return false;
    }
    if let [first, second, ..] = alternatives[..] {
        return alternatives.iter().any(|part| holds(part, depth + 1))
            || read(first, true, 0) == read(second, false, 0);
    }
    if parts.len() > 1 {
        return parts.iter().all(|part| holds(part, depth + 1));
    }
    let is_falsy = |value: &[Token]| is_nothing(value) || is_one(value, &["0"]);
    match (condition, comparison(condition)) {
        // Python reads `assert (a, "why")` as a tuple, which is true.
        _ if split(condition, &[","]).len() > 1 => true,
        ([not, rest @ ..], None) if not.is_any(&["!", "not"]) => is_falsy(rest),
        (_, Some(ComparisonParts { left, operator, right, is_inverted })) => match operator {
            UNKNOWN => false,
            // Two different constants are a way to fail.
            "==" if is_constant(condition) => left.len() + right.len() > 2 || (left == right) != is_inverted,
            "==" => !is_inverted && [left, right].iter().any(|side| side.len() <= 5 && side.ends_with(&[plain("ANY")])),
            ">=" if measured(left).is_some() && is_one(right, &["0"]) => true,
            ">" if measured(left).is_some() && is_one(right, &["-1"]) => true,
            "in" if matches!(left, [only] if only.text.is_empty()) => !is_inverted,
            _ => is_constant(condition),
        },
        _ => match last_call(condition).as_ref().map(|call| (call.name, &call.arguments[..])) {
            Some(("matches", [_, pattern])) => is_one(pattern, &["_"]),
            Some(("isinstance", [_, class])) => is_one(class, &["object"]),
            Some(("contains" | "includes" | "startswith" | "starts_with", [[only]])) => only.text.is_empty(),
            _ => is_constant(condition) && !is_falsy(condition),
        },
    }
}

/// Whether the condition says that a variable equals itself. That can fail only for a type with its own equality.
pub fn is_reflexive(condition: &[Token]) -> bool {
    comparison(bare(condition)).is_some_and(|ComparisonParts { left, operator, right, is_inverted }| {
        operator == "==" && !is_inverted && left == right && !left.iter().any(|token| token.is("("))
    })
}
