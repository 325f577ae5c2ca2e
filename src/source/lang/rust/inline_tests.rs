//! Moves the inline tests of one version of a Rust file into another.

use tree_sitter::Node;

use super::attributes::{AttributedItem, items};
use super::grammar::GRAMMAR;
use crate::source::syntax::field;

const DEEPEST_MODULE: usize = 16;

/// The product code of `code`, with the test code of `tests` in place of its own.
pub fn with_tests_of(code: &str, tests: &str) -> String {
    match (GRAMMAR.parse(code), GRAMMAR.parse(tests)) {
        (Some(old), Some(new)) => merged((old.root_node(), code), (new.root_node(), tests), 0),
        _ => code.to_owned(),
    }
}

/// Both nodes are whole files, or the bodies of an inline module of one name.
fn merged((body, code): (Node, &str), (new_body, tests): (Node, &str), depth: usize) -> String {
    let new_items = items(new_body, tests);
    let (mut text, mut at) = (String::new(), body.start_byte());
    // A macro is known only beneath its definition, so those of the tests go before the first item.
    let is_macro =
        |item: &AttributedItem| item.node.kind() == "macro_definition" || tests[item.range()].contains("#[macro_use]");
    let (macros, others): (Vec<_>, Vec<_>) =
        new_items.iter().filter(|item| item.is_test_code()).partition(|item| is_macro(item));
    let mut macros = macros.into_iter();
    for item in items(body, code) {
        if macros.len() > 0 && !["inner_attribute_item", "line_comment", "block_comment"].contains(&item.node.kind()) {
            text.push_str(&code[at..item.range().start]);
            text.extend(macros.by_ref().flat_map(|it| [&tests[it.range()], "\n"]));
            at = item.range().start;
        }
        let is_same = |new: &&AttributedItem| field(new.node, "name", tests) == field(item.node, "name", code);
        let new_inner =
            new_items.iter().filter(|new| !new.is_test_code()).filter(is_same).find_map(AttributedItem::body);
        let (range, replacement) = match item.body().zip(new_inner).filter(|_| depth < DEEPEST_MODULE) {
            _ if item.is_test_code() => (item.range(), String::new()),
            Some((inner, new_inner)) => (inner.byte_range(), merged((inner, code), (new_inner, tests), depth + 1)),
            None => continue,
        };
        text.extend([&code[at..range.start], &replacement]);
        at = range.end;
    }
    let rest = &code[at..body.end_byte()];
    let (rest, closing) = rest.strip_suffix('}').filter(|_| depth > 0).map_or((rest, ""), |rest| (rest, "}"));
    text.push_str(rest);
    for item in macros.chain(others) {
        text.extend(["\n", &tests[item.range()], "\n"]);
    }
    text + closing
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_new_tests_replace_the_old_ones_in_every_module() {
        let old = "fn f() -> u8 { 1 }\nmod a { fn g() {} #[test] fn old() {} }\n#[cfg(test)] mod tests { fn old() {} }";
        let new = "fn f() -> u8 { 2 }\nmod a { fn h() {} #[test] fn new() {} }\n#[cfg(test)] mod tests;";
        let merged = super::with_tests_of(old, new).split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(merged, "fn f() -> u8 { 1 } mod a { fn g() {} #[test] fn new() {} } #[cfg(test)] mod tests;");
    }
}
