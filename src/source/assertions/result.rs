//! Finds the result that an assertion is about, beneath the calls that repackage it or throw part of it away.

use crate::source::expression::{CONVERSIONS, bare, is_constant, last_call, last_group, significant, split};
use crate::source::tokens::Token;

/// Calls that hold the same values in another form, besides the usual conversions.
const REPACKAGING: &[&str] = &["list", "tuple", "str", "join", "iter", "into_iter", "collect"];
/// Calls that give one result for different values. Each is in lower case, and without underscores.
const LOSSY: &[&str] = &[
    "sorted",
    "sort",
    "tosorted",
    "set",
    "frozenset",
    "keys",
    "slice",
    "lower",
    "upper",
    "casefold",
    "tolower",
    "toupper",
    "tolowercase",
    "touppercase",
    "strip",
    "trim",
    "trimspace",
    "round",
    "floor",
    "ceil",
    "trunc",
    "tofixed",
    "abs",
    "int",
    "min",
    "max",
    "clamp",
    "sum",
    "bool",
    "boolean",
    "type",
    "unwrapor",
    "unwrapordefault",
    "unwraporelse",
];
/// Their functions take the value as an argument.
const MODULES: &[&str] = &["Math", "math", "strings", "slices", "Object", "np"];
const DEEPEST: usize = 12;

/// For `sorted(f(x))[:2]`, this is `f(x)` with two losses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TestedResult {
    /// Only the significant ones.
    pub tokens: Vec<Token>,
    /// How many steps throw part of it away before it is compared.
    pub losses: usize,
    pub function: Option<TestedFunction>,
}

/// The function that gives a result.
#[derive(Debug, Clone, PartialEq)]
pub struct TestedFunction {
    pub name: String,
    /// It is a method, or is called by a path.
    pub is_qualified: bool,
}

impl TestedResult {
    pub fn of(subject: &[Token]) -> Self {
        let (mut value, mut losses) = (bare(subject), 0);
        for _ in 0..DEEPEST {
            let Some((inner, is_lossy)) = beneath(value) else { break };
            value = bare(inner);
            losses += usize::from(is_lossy);
        }
        let function = last_call(value).map(|call| TestedFunction {
            name: call.name.to_owned(),
            is_qualified: last_group(value).is_some_and(|(before, _)| before.len() > 1),
        });
        Self { tokens: significant(value), losses, function }
    }
}

/// The value that the last step of an expression works on, and whether that step throws part of it away.
fn beneath(value: &[Token]) -> Option<(&[Token], bool)> {
    if let [dividend, divisor] = split(value, &["/", "//", "%"])[..] {
        return (is_constant(divisor) && !is_constant(dividend)).then_some((dividend, true));
    }
    if let Some((sliced, range)) = last_group(value).filter(|_| value.last().is_some_and(|last| last.is("]"))) {
        let is_part = range.len() > 1 && is_constant(range) && range.iter().any(|token| token.is_any(&[":", ".."]));
        return (is_part && !sliced.is_empty()).then_some((sliced, true));
    }
    let call = last_call(value)?;
    let name = call.name.replace('_', "").to_lowercase();
    let is_lossy = LOSSY.contains(&name.as_str());
    let takes_it = is_constant(call.receiver) || matches!(call.receiver, [module] if module.is_any(MODULES));
    let inner = if takes_it { *call.arguments.first()? } else { call.receiver };
    (is_lossy || REPACKAGING.contains(&call.name) || CONVERSIONS.contains(&call.name)).then_some((inner, is_lossy))
}
