//! Turns the calls of assertion libraries into the plain conditions that they check.

use super::expectation::UNKNOWN;
use crate::source::expression::{build, words};
use crate::source::tokens::{Token, plain};

/// Words that a matcher's name may have, and that do not change what it checks.
const FILLERS: &[&str] = &[
    "assert", "debug", "prop", "require", "expect", "to", "be", "been", "have", "has", "is", "are", "deep", "strict",
    "than", "or", "resolves", "values", "dict", "list", "tuple", "set", "sequence", "multi", "line", "string", "that",
    "f",
];

/// What a matcher's name says without its fillers, and the condition that it checks. The first `$` is the tested
/// value, and the second is the expected one.
const CONDITIONS: &[(&str, &str)] = &[
    ("true|truthy|ok", "$"),
    ("false|falsy", "! ( $ )"),
    ("eq|equal|equals|equalf|eql|same|exactly|count equal|elements match|equal error|error equal", "( $ ) == ( $ )"),
    ("ne", "( $ ) != ( $ )"),
    ("none|null|nil|undefined|empty", "( $ ) == None"),
    ("defined|exist|exists", "( $ ) != None"),
    ("greater|above", "( $ ) > ( $ )"),
    ("greater equal|gt", "( $ ) >= ( $ )"),
    ("less|below", "( $ ) < ( $ )"),
    ("less equal|lt", "( $ ) <= ( $ )"),
    ("in", "( $ ) in ( $ )"),
    ("length|len", "len ( $ ) == ( $ )"),
    (
        "contain|contains|contain equal|include|match|matches|regex|regexp|match object|property|error contains",
        "( $ ) . contains ( $ )",
    ),
    ("instance|instance of|type|type of", "isinstance ( $ , $ )"),
    ("throw|throws|throw error|rejects|rejects throw|rejects throw error|panics|error", "( $ ) . raises ( $ )"),
    ("called|awaited|called once", "( $ ) . called"),
    ("called with|called once with|awaited with|awaited once with|last called with", "( $ ) . called == ( $ )"),
    ("called times", "len ( ( $ ) . called ) == ( $ )"),
];

/// The condition that a matcher checks. `name` joins all its parts, as `expect.not.toBe` does, and the tested value is
/// the first of `values`. `None` if the name is not known.
pub fn condition(name: &str, values: &[&[Token]]) -> Option<Vec<Token>> {
    let mut words = words(name);
    let is_negated = words.iter().any(|word| word == "not" || word == "no");
    let takes_two = words.last().is_some_and(|last| ["be", "is", "not"].contains(&last.as_str())) && values.len() > 1;
    words.retain(|word| word != "not" && word != "no" && !FILLERS.contains(&word.as_str()));
    let (tested, rest) = values.split_first()?;
    let expected = rest.first().copied().unwrap_or_default();
    let tolerance = rest.get(1).copied().unwrap_or_default();
    let condition = match words.join(" ").as_str() {
        "" if takes_two => build("( $ ) == ( $ )", &[tested, expected]),
        "" => tested.to_vec(),
        "almost equal" | "close" if !tolerance.iter().any(|token| token.is("delta")) => {
            let usual = if words.len() == 1 { 2.0 } else { 7.0 };
            let digits = tolerance.iter().find_map(Token::as_number).unwrap_or(usual);
            build("( $ ) == approx ( $ , $ )", &[tested, expected, &[plain(&0.1_f64.powf(digits).to_string())]])
        }
        "almost equal" | "in delta" | "in epsilon" | "abs diff eq" | "relative eq" | "allclose" => {
            build("( $ ) == approx ( $ , $ )", &[tested, expected, tolerance])
        }
        said => {
            let (_, pattern) = CONDITIONS.iter().find(|(names, _)| names.split('|').any(|name| name == said))?;
            let all = rest.concat();
            build(pattern, &[tested, if said.contains("with") { &all } else { expected }])
        }
    };
    Some(if is_negated { build("! ( $ )", &[&condition]) } else { condition })
}

/// The condition of a checker that we do not know. Its last argument is taken for the expected value.
pub fn unknown(name: &str, values: &[&[Token]]) -> Vec<Token> {
    let (expected, tested) = match values {
        [tested @ .., expected] if !tested.is_empty() => (*expected, tested),
        _ => (&[][..], values),
    };
    build(&format!("$ ( $ ) {UNKNOWN} ( $ )"), &[&[plain(name)], &tested.concat(), expected])
}
