//! The code that is not mutated: where no switch can stand, and where a survivor would say nothing.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::statements::is_statement;
use crate::base::text::regex;
use crate::source::Construct;
use crate::source::lang::{Language, NotMutated};
use crate::source::syntax::{SyntaxNode, parts};
use crate::verdict::proof::{ASSERTION, LOGGING, RESOURCES};

static LOGS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:(?:log|tracing)::)?(?:trace|debug|info|warn|error|log|event|dbg|eprintln|eprint)!$|(?:^|[._])(?i-u:log|logger|logging|slog|klog|console|warnings)\.(?i-u:trace|debug|info|warn|warning|error|exception|critical|log|print)(?:f|ln|w|Context)?$",
    )
});
static ASSERTS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:(?:debug_)?assert(?:_\w+)?!|unreachable!|(?:console\.)?assert)$"));
static MANAGES_RESOURCES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^drop$|(?:^|[.:])(?:with_capacity|reserve|reserve_exact|shrink_to_fit|Grow|[sS]leep|[cC]lose)$")
});
/// The texts in such a call are for a person to read, and tests seldom pin their wording.
static TAKES_A_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:^|[.:])(?:Err|expect|expect_err|panic|context|with_context|ok_or|ok_or_else|map_err|Errorf|Wrapf?|Fatalf?)$|^errors\.New$|(?:Error|Exception|Warning)(?:::\w+)?$",
    )
});
static SHORTENS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i-u)(?:truncate|shorten|_char_boundary)\w*$"));

/// Why nothing in this node is mutated.
pub fn reason(language: &dyn Language, at: SyntaxNode) -> Option<&'static str> {
    match language.left_out(at) {
        _ if at.node.is_error() => Some("this code could not be parsed"),
        Some(NotMutated::Declaration) => None,
        Some(NotMutated::CompileTime) => Some("this code can run at compile time, where no test sees a change"),
        Some(NotMutated::Macro) => Some("macros are not mutated"),
        None => side_concern(at),
    }
}

/// Logging, an assertion or a call that only manages resources, or a statement or an `if` with nothing else in it.
fn side_concern(mut at: SyntaxNode) -> Option<&'static str> {
    loop {
        if at.is(Construct::If) && at.child("alternative").is_none() {
            // A call in the condition may be the real work, of which only the failure is logged.
            let body = at.child("consequence")?;
            let heading = &at.text[at.node.start_byte()..body.start_byte()];
            if heading.trim_start_matches(['i', 'f', ' ', '(']).contains('(') {
                return None;
            }
            at.node = only_part(body)?;
        } else if at.is(Construct::Wrapper) {
            at.node = only_part(at.node)?;
        } else {
            break;
        }
    }
    if at.is(Construct::Assert) {
        return Some(ASSERTION);
    }
    let name = at.callee()?;
    let kinds = [(&LOGS, LOGGING), (&ASSERTS, ASSERTION), (&MANAGES_RESOURCES, RESOURCES)];
    kinds.into_iter().find(|(pattern, _)| pattern.is_match(name)).map(|(_, reason)| reason)
}

fn only_part(node: Node) -> Option<Node> {
    match parts(node)[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// Whether the node is a type, a pattern, a key or the like, which cannot be replaced by any expression.
pub fn is_fixed(language: &dyn Language, at: SyntaxNode) -> bool {
    let is_fixed_field = || ["pattern", "type", "return_type", "name"].into_iter().any(|field| at.is_field(field));
    language.is_fixed(at).unwrap_or_else(is_fixed_field)
}

/// Whether the node is in a function's signature, and is no part of a default value.
pub fn only_declares(at: SyntaxNode) -> bool {
    let has_a_default = |kind: &str| kind.ends_with("parameter") || kind.ends_with("assignment_pattern");
    let runs = |it: &SyntaxNode| {
        it.is_field("body") || has_a_default(it.parent_kind()) && (it.is_field("value") || it.is_field("right"))
    };
    at.kind() == "export" || at.outward().take_while(|it| !runs(it)).any(|it| it.parent_is(Construct::Function))
}

/// Whether a number is the length at which a long text is cut, so that one more or less is as right as it is.
pub fn is_arbitrary_limit(number: SyntaxNode) -> bool {
    number.code().len() > 1
        && number.grandparent().and_then(SyntaxNode::callee).is_some_and(|name| SHORTENS.is_match(name))
}

/// Whether a text is part of an error's message.
pub fn is_message(at: SyntaxNode) -> bool {
    let mut around = at.outward().take_while(|it| !it.is(Construct::Block));
    around.any(|it| {
        it.is(Construct::Throw) && is_statement(it)
            || it.callee().is_some_and(|name| TAKES_A_MESSAGE.is_match(name))
                && it.child("arguments").is_some_and(|list| list.start_byte() <= at.node.start_byte())
    })
}

#[cfg(test)]
mod tests {
    use crate::runners::mutants::mutant::Operator;
    use crate::source::lang::rust::Rust;

    #[test]
    fn a_number_that_only_caps_something_is_not_mutated() {
        let text = "fn f() { for _ in 0..MOST { shortened(a, 100); } for _ in 0..n { b.truncate(2); charge(100); } }";
        let (file, _) = super::super::plan(&"a.rs".into(), &Rust, text, &[1].into(), "", 1).unwrap();
        let numbers = file.mutants.iter().filter(|mutant| mutant.operator == Operator::Number);
        assert_eq!(numbers.map(|mutant| mutant.replacement.as_str()).collect::<Vec<_>>(), ["1", "3", "101"]);
    }
}
