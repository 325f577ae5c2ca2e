//! What the kinds of Rust's nodes mean.

use crate::source::construct::Construct;
use crate::source::syntax::Grammar;

pub static GRAMMAR: Grammar = Grammar { parser: || tree_sitter_rust::LANGUAGE.into(), kinds };

fn kinds(construct: Construct) -> &'static [&'static str] {
    use Construct::*;
    match construct {
        Comment => &["line_comment", "block_comment"],
        Text => &["string_literal", "raw_string_literal", "char_literal"],
        Character => &["char_literal"],
        Number => &["integer_literal", "float_literal"],
        Boolean => &["boolean_literal"],
        Function => &["function_item", "closure_expression", "macro_rule"],
        FunctionDeclaration => &["function_item", "macro_definition"],
        FunctionHolder => &["let_declaration", "macro_definition"],
        Container => &["struct_item", "enum_item", "union_item", "trait_item", "impl_item", "mod_item"],
        Members => &["declaration_list"],
        Binding => &["let_declaration", "const_item", "static_item"],
        Variable => &["identifier", "metavariable"],
        Alias => &["use_as_clause"],
        Attribute => &["attribute_item"],
        Block => &["block"],
        NotAStatement => &["label"],
        Body => &["block", "declaration_list", "match_block"],
        Wrapper => &["expression_statement", "await_expression"],
        If => &["if_expression"],
        Handler => &["match_expression"],
        Arm => &["match_arm"],
        Loop => &["for_expression", "while_expression", "loop_expression"],
        ForEach => &["for_expression"],
        Return => &["return_expression"],
        Continue => &["continue_expression"],
        Parentheses => &["parenthesized_expression"],
        OptionalGroup => &["parenthesized_expression"],
        Unary => &["unary_expression"],
        Binary => &["binary_expression"],
        CompoundAssignment => &["compound_assignment_expr"],
        Call => &["call_expression"],
        MacroCall => &["macro_invocation"],
        TokenTree => &["token_tree"],
        Postfix => &["call_expression", "field_expression", "try_expression", "await_expression"],
        Unreplaceable => &[
            "if_expression",
            "match_expression",
            "loop_expression",
            "while_expression",
            "for_expression",
            "return_expression",
            "break_expression",
            "continue_expression",
            "reference_expression",
            "match_arm",
            "else_clause",
            "label",
        ],
        _ => &[],
    }
}
