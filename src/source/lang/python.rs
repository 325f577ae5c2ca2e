//! Python.

use std::collections::HashSet;
use std::path::Path;

use tree_sitter::Node;

use super::{
    Callers, Language, LinterFile, Linters, NotMutated, Replacement, Spelling, StandIn, SuppressionForm, TestStyle,
    is_under, stem, with_double_quotes,
};
use crate::base::RepoPath;
use crate::source::construct::Construct;
use crate::source::expression::{has_word, is_idle, names_in};
use crate::source::syntax::{Grammar, Next, SyntaxNode, excerpt, field, parts, text_of, walk};
use crate::source::test_outline::{Name, TestItem, TestOutline};
use crate::source::tokens::{Token, TokenList};
use crate::verdict::{Location, TestSource};

pub struct Python;

pub static GRAMMAR: Grammar = Grammar { parser: || tree_sitter_python::LANGUAGE.into(), kinds };
/// Keyword arguments whose values no test should pin.
const TUNING: &[&str] = &["help", "description", "metavar", "stacklevel", "maxsize", "capacity", "timeout"];

fn kinds(construct: Construct) -> &'static [&'static str] {
    use Construct::*;
    match construct {
        Comment => &["comment"],
        Docstring => &["expression_statement"],
        LineContinuation => &["line_continuation"],
        Text => &["string"],
        JoinedText => &["concatenated_string"],
        Interpolation => &["interpolation"],
        Number => &["integer", "float"],
        Boolean => &["true", "false"],
        Function => &["function_definition", "lambda"],
        FunctionDeclaration => &["function_definition"],
        FunctionHolder => &["assignment", "pair"],
        Container => &["class_definition"],
        Binding => &["assignment"],
        Variable => &["identifier"],
        Decorator => &["decorator"],
        Block => &["block"],
        Statements => &["module"],
        Body => &["block"],
        Wrapper => &["expression_statement", "await"],
        If => &["if_statement"],
        ElseIf => &["elif_clause"],
        Handler => &["try_statement"],
        Labelled => &["case_clause"],
        Loop => &["for_statement", "while_statement"],
        ForEach => &["for_statement"],
        With => &["with_statement"],
        Return => &["return_statement"],
        Continue => &["continue_statement"],
        Throw => &["raise_statement"],
        Assert => &["assert_statement"],
        Parentheses => &["parenthesized_expression"],
        OptionalGroup => &["parenthesized_expression"],
        ExpressionList => &["expression_list"],
        Unary => &["unary_operator", "not_operator"],
        Binary => &["binary_operator", "boolean_operator", "comparison_operator"],
        CompoundAssignment => &["augmented_assignment"],
        Call => &["call"],
        KeywordArgument => &["keyword_argument"],
        Postfix => &["call", "attribute", "subscript"],
        Unreplaceable => &["assignment", "yield", "keyword_argument", "else_clause", "comparison_operator"],
        _ => &[],
    }
}

const PYPROJECT: &[&str] = &["pyproject.toml"];
const LINTERS: Linters = Linters {
    suppressions: &[
        SuppressionForm::comment(
            "noqa",
            r"#[ \t]*(?P<mark>(?:(?:ruff|flake8):[ \t]*)?(?i:noqa))\b(?::[ \t]*(?P<rules>(?:[A-Z]+[0-9]+[, ]*)+))?",
        ),
        SuppressionForm::comment(
            "types",
            r"#[ \t]*(?P<mark>(?:type|pyright|ty|pyrefly):[ \t]*ignore)\b(?:\[(?P<rules>[^\]\n]*)\])?",
        ),
        SuppressionForm::comment(
            "mypy",
            r#"#[ \t]*(?P<mark>mypy:[ \t]*(?:ignore-errors|allow-[\w-]+|disable-error-code))(?:="?(?P<rules>[\w, -]+))?"#,
        ),
        SuppressionForm::comment(
            "pylint",
            r"#[ \t]*(?P<mark>(?:pylint|ruff):[ \t]*(?:disable(?:-next)?|skip-file|ignore))(?:[ \t]*[=\[](?P<rules>[\w, -]+))?",
        ),
        SuppressionForm::comment("bandit", r"#[ \t]*(?P<mark>nosec)\b:?(?P<rules>(?:[, ]*B[0-9]+)+)?"),
        SuppressionForm::comment("coverage", r"#[ \t]*(?P<mark>pragma:[ \t]*no cover)"),
    ],
    files: &[
        LinterFile::new("ruff", &["ruff.toml", ".ruff.toml"], &[]),
        LinterFile::new("ruff", PYPROJECT, &["tool", "ruff"]),
        LinterFile::new("flake8", &[".flake8", "setup.cfg", "tox.ini"], &["flake8"]),
        LinterFile::new("flake8", PYPROJECT, &["tool", "flake8"]),
        LinterFile::new("mypy", &["mypy.ini", ".mypy.ini", "setup.cfg"], &["mypy"]),
        LinterFile::new("mypy", PYPROJECT, &["tool", "mypy"]),
        LinterFile::new("pyright", &["pyrightconfig.json"], &[]),
        LinterFile::new("pyright", PYPROJECT, &["tool", "pyright"]),
        LinterFile::new("pyright", PYPROJECT, &["tool", "basedpyright"]),
        LinterFile::new("ty", &["ty.toml"], &[]),
        LinterFile::new("ty", PYPROJECT, &["tool", "ty"]),
        LinterFile::new("pylint", &["pylintrc", ".pylintrc"], &[]),
        LinterFile::new("pylint", PYPROJECT, &["tool", "pylint"]),
        LinterFile::new("black", PYPROJECT, &["tool", "black"]),
        LinterFile::new("coverage", &[".coveragerc"], &[]).needed(),
        LinterFile::new("coverage", PYPROJECT, &["tool", "coverage"]).needed(),
    ],
};

/// A line that runs the file unless it has already put `name` among the built-in names. It leaves no name in the
/// module, and needs no variable, which a test may clear for a child process.
pub fn header_that_runs(file: &Path, name: &str) -> String {
    let path = serde_json::json!(file.to_string_lossy());
    let source = format!("__import__('importlib.machinery').machinery.SourceFileLoader('', '').get_data({path})");
    format!("hasattr(__import__('builtins'), '{name}') or exec({source}, {{'__file__': {path}}})\n")
}

/// The start of a module's first statement that is neither the docstring nor an import from `__future__`.
pub fn start_of_code(module: Node) -> usize {
    let is_code = |node: &Node| {
        let is_docstring = node.named_child(0).is_some_and(|only| only.kind() == "concatenated_string");
        node.kind() != "future_import_statement" && !GRAMMAR.is_comment(*node) && !is_docstring
    };
    parts(module).into_iter().find(is_code).map_or(0, |node| node.start_byte())
}

impl Language for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py", "pyi", "pyw"]
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn linters(&self) -> &'static Linters {
        &LINTERS
    }

    fn spelling(&self) -> &'static Spelling {
        &Spelling {
            function: "def",
            true_value: "True",
            false_value: "False",
            not: "not ",
            empty: Some("None"),
            debugging_aid: Some("breakpoint()"),
            has_braces: false,
            is_compiled: false,
        }
    }

    fn test_style(&self) -> &'static TestStyle {
        &TestStyle {
            signs: &["test"],
            questions: &["\"pytest\"insys.modules", "\"pytest\"notinsys.modules", "\"PYTEST_CURRENT_TEST\""],
            replaces_namesakes: true,
            folder_modules: &["__init__.py"],
            ..TestStyle::USUAL
        }
    }

    /// An indented method is Python only inside a class.
    fn standalone(&self, code: &str) -> String {
        format!("{}{code}\n", if code.starts_with([' ', '\t']) { "class _:\n" } else { "" })
    }

    fn respelled(&self, _: &str, written: &str) -> String {
        with_double_quotes(written)
    }

    fn names_an_import(&self, string: SyntaxNode) -> bool {
        string.parent_kind() == "argument_list"
            && matches!(
                string.grandparent().and_then(SyntaxNode::callee),
                Some("__import__" | "importlib.import_module")
            )
    }

    fn conditional<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        if at.kind() == "conditional_expression" { at.node.named_child(1).zip(at.node.named_child(0)) } else { None }
    }

    fn entry<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        if at.kind() == "pair" { at.child("key").zip(at.child("value")) } else { None }
    }

    fn is_test_file(&self, path: &RepoPath) -> bool {
        let stem = stem(path);
        stem.starts_with("test_")
            || stem.ends_with("_test")
            || matches!(stem, "conftest" | "tests")
            || is_under(path, &["tests", "test"])
    }

    fn read_tests(&self, outline: &mut TestOutline, root: Node, path: &RepoPath) {
        let (text, in_tests) = (outline.text, self.is_test_file(path));
        // `with_tests` holds the classes so far that have tests to pass on.
        let (mut bodies, mut with_tests) = (vec![(root, 0)], HashSet::new());
        while let Some((body, scope)) = bodies.pop() {
            for whole in parts(body) {
                let node = whole.child_by_field_name("definition").unwrap_or(whole);
                let name = field(node, "name", text);
                let decorators = text.get(whole.start_byte()..node.start_byte()).unwrap_or_default();
                let is_fixture = decorators.contains("@pytest.fixture") || decorators.contains("@fixture");
                let named = |name| if scope == 0 || is_fixture { Name::Free(name) } else { Name::Member(name) };
                outline.skip_all_in(scope, skip_in_statement(node, text));
                match node.kind() {
                    "function_definition" if name.starts_with("test") && !is_fixture => {
                        outline.add_test(name, scope, whole, &[whole], skips_in_decorators(whole, text));
                    }
                    "class_definition" if scope == 0 && in_tests && !is_test_class(node, text) => {
                        outline.add_helper(&[Name::Free(name)], scope, whole, whole);
                    }
                    "class_definition" => {
                        let has_tests = |parent: &str| {
                            parent.contains("Mixin") || parent.ends_with("Tests") || with_tests.contains(parent)
                        };
                        let is_heir = names_in(field(node, "superclasses", text)).any(has_tests);
                        if is_heir {
                            outline.heirs.push((name, whole.start_position().row + 1));
                        }
                        if is_heir || has_test_methods(node, text) {
                            with_tests.insert(name);
                        }
                        let mut marks = skips_in_decorators(whole, text);
                        // A runner collects a class by its name or its parent, unless another class inherits its tests.
                        let is_collected = name.starts_with("Test")
                            || node.child_by_field_name("superclasses").is_some()
                            || is_mixin(name)
                            || text.matches(name).nth(1).is_some();
                        if !is_collected {
                            marks.push("its class's name".to_owned());
                        }
                        let scope = outline.open_scope(scope, Some(name.to_owned()), marks);
                        bodies.extend(node.child_by_field_name("body").map(|body| (body, scope)));
                    }
                    "function_definition" if in_tests => outline.add_helper(&[named(name)], scope, whole, whole),
                    "expression_statement" if in_tests => {
                        let assignment = node.child(0).filter(|child| child.kind().ends_with("assignment"));
                        let names = bound_by(assignment.and_then(|child| child.child_by_field_name("left")), text);
                        let names: Vec<_> = names.into_iter().map(named).collect();
                        outline.add_helper(&names, scope, whole, whole);
                    }
                    "if_statement" | "elif_clause" | "else_clause" | "try_statement" | "with_statement" | "block" => {
                        bodies.push((node, scope));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Many docstrings have examples that only illustrate. They are tests where pytest is told to collect them.
    fn doc_examples(&self, path: &RepoPath, text: &str, is_set: &dyn Fn(&str) -> bool) -> Vec<TestItem> {
        if text.contains(">>>") && is_set("--doctest-modules") { docstring_examples(path, text) } else { vec![] }
    }

    fn is_inherited(&self, test: &TestItem) -> bool {
        test.scope.iter().any(|class| is_mixin(class))
    }

    fn is_passed_over(&self, path: &RepoPath) -> bool {
        !(stem(path).starts_with("test") || stem(path).ends_with("_test"))
    }

    fn callers_of(&self, path: &RepoPath) -> Option<Callers> {
        self.is_test_file(path).then_some(Callers::Importers)
    }

    fn modules_named<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let imports = text.lines().filter(|line| matches!(line.split_whitespace().next(), Some("from" | "import")));
        imports.flat_map(names_in).collect()
    }

    fn swallows(&self, at: SyntaxNode, byte: usize, list: &TokenList) -> bool {
        let catches_assertions =
            |types: &[Token]| types.iter().any(|token| token.is_any(&["Exception", "BaseException", "AssertionError"]));
        match at.kind() {
            "try_statement" if at.field_holds("body", byte) => {
                let clauses = parts(at.node);
                // pytest's own failures are no `Exception`.
                let is_pytest_call = at.text[..byte].ends_with("pytest.");
                let handler = clauses.iter().filter(|clause| clause.kind() == "except_clause").find(|clause| {
                    let types = list.of(**clause).split(|token| token.is(":")).next().unwrap_or_default();
                    types.len() == 1 || catches_assertions(types) && !is_pytest_call
                });
                let goes_on = |clause: &Node| clause.kind() != "else_clause" || is_idle(list.of(*clause));
                handler.is_some_and(|handler| is_idle(list.of(*handler))) && clauses.iter().all(goes_on)
            }
            "with_statement" if at.field_holds("body", byte) => {
                let header = at.node.named_child(0).map_or(&[][..], |clause| list.of(clause));
                header.iter().any(|token| token.is("suppress")) && catches_assertions(header)
            }
            _ => false,
        }
    }

    fn is_import(&self, at: SyntaxNode) -> bool {
        matches!(at.kind(), "import_statement" | "import_from_statement" | "future_import_statement")
    }

    fn left_out(&self, at: SyntaxNode) -> Option<NotMutated> {
        let is_declaration = match at.kind() {
            "decorator" | "pass_statement" | "type_alias_statement" | "global_statement" | "nonlocal_statement" => true,
            "expression_statement" => at.node.named_child(0).is_some_and(|only| only_declares(only, at.text)),
            _ => false,
        };
        is_declaration.then_some(NotMutated::Declaration)
    }

    fn is_fixed(&self, at: SyntaxNode) -> Option<bool> {
        match (at.parent_kind(), at.kind()) {
            (_, "type" | "case_pattern") | ("string" | "concatenated_string", _) => Some(true),
            ("if_statement", _) if at.is_field("condition") => {
                // One run of the tests has one version and one platform.
                let asks_the_system =
                    ["sys.version_info", "sys.platform", "os.name"].iter().any(|it| at.code().starts_with(it));
                let asks_only_that = asks_the_system && at.kind() != "boolean_operator";
                Some(asks_only_that || at.code().starts_with("__name__ ==") || at.code().ends_with("TYPE_CHECKING"))
            }
            ("keyword_argument", _) => {
                let name = at.parent()?.code_of("name");
                Some(TUNING.iter().any(|tuning| tuning.eq_ignore_ascii_case(name)))
            }
            _ => None,
        }
    }

    fn is_removable(&self, statement: SyntaxNode, inner: Node) -> bool {
        let text = statement.text;
        match inner.kind() {
            "raise_statement" | "continue_statement" | "break_statement" | "delete_statement" => true,
            // The first assignment to a name also declares it, and any use would fail for that alone.
            "assignment" => {
                let left = inner.child_by_field_name("left");
                left.is_some_and(|left| matches!(left.kind(), "attribute" | "subscript"))
                    || field(inner, "right", text) == "None"
            }
            _ => {
                statement.kind() == "expression_statement"
                    && field(inner, "function", text) != "super"
                    && statement.code() != "..."
            }
        }
    }

    fn is_condition(&self, at: SyntaxNode) -> bool {
        match at.parent_kind() {
            "conditional_expression" => at.parent().is_some_and(|parent| parts(parent.node).get(1) == Some(&at.node)),
            "if_clause" => true,
            _ => at.is_field("condition"),
        }
    }

    /// A probe stands only before a simple statement.
    fn takes_a_probe(&self, statement: Node) -> bool {
        statement.kind() != "decorated_definition" && parts(statement).iter().all(|part| part.kind() != "block")
    }

    fn is_empty_value(&self, code: &str) -> bool {
        matches!(code, "None" | "self" | "()")
    }

    fn without_part(&self, at: SyntaxNode) -> Option<Replacement> {
        if let Some(part) = without_alternative(at).or_else(|| never_matching(at)) {
            return Some(part.within(at.around().find(|it| it.kind() == "match_statement")?.node));
        }
        let is_first = at.node.prev_named_sibling().is_none();
        let whole = at.parent().filter(|it| it.kind() == "as_pattern" && is_first).unwrap_or(at);
        let is_caught = |it: SyntaxNode| {
            let whole = it.parent().filter(|outer| outer.kind() == "as_pattern").unwrap_or(it);
            whole.parent_kind() == "except_clause" && it.node.prev_named_sibling().is_none()
        };
        let code = match at.kind() {
            "as_pattern" | "block" | "comment" => return None,
            _ if whole.parent_kind() == "with_item" => "__import__('contextlib').nullcontext()",
            // Nothing that is tested raises this.
            _ if at.parent().is_some_and(|list| list.kind() == "tuple" && is_caught(list)) => "GeneratorExit",
            _ if at.kind() != "tuple" && is_caught(at) => "GeneratorExit",
            _ => return None,
        };
        Some(Replacement::of(at.node, code))
    }

    fn stand_in(&self, at: SyntaxNode) -> Option<StandIn> {
        let is_value = match at.parent_kind() {
            "for_statement" | "for_in_clause" if at.is_field("right") => {
                return Some(StandIn::Always(Replacement::of(at.node, "[]")));
            }
            "dictionary_splat" => return Some(StandIn::Always(Replacement::of(at.node, "{}"))),
            "list_splat" => return Some(StandIn::Always(Replacement::of(at.node, "()"))),
            "pair" | "keyword_argument" => at.is_field("value"),
            "assignment" => at.is_field("right"),
            "lambda" | "list_comprehension" | "set_comprehension" | "generator_expression" => at.is_field("body"),
            "argument_list" => !at.outward().take(3).any(|outer| outer.kind() == "class_definition"),
            "conditional_expression" | "list" | "tuple" | "set" => true,
            _ => false,
        };
        is_value.then_some(StandIn::Empty)
    }
}

/// Drops one side of a `|` in a pattern.
fn without_alternative(at: SyntaxNode) -> Option<Replacement> {
    let whole = at.parent().filter(|it| it.kind() == "union_pattern")?.node;
    let is_bar = |node: &Node| node.kind() == "|";
    let edit = match std::iter::successors(Some(at.node), Node::prev_sibling).find(is_bar) {
        Some(bar) => bar.start_byte()..at.node.end_byte(),
        None => whole.start_byte()..at.node.next_sibling().filter(is_bar)?.end_byte(),
    };
    Some(Replacement { edit, ..Replacement::of(at.node, "") })
}

/// Switches off a `case` that has neither alternatives nor a guard to be mutated.
fn never_matching(at: SyntaxNode) -> Option<Replacement> {
    let is_plain = at.kind() == "case_pattern"
        && at.parent_kind() == "case_clause"
        && at.code() != "_"
        && at.node.named_child(0).is_none_or(|only| only.kind() != "union_pattern")
        && at.node.next_sibling().is_some_and(|next| next.kind() == ":");
    is_plain.then(|| Replacement::of(at.node, format!("{} if False", at.code())))
}

/// A string, a name with only a type, or a name such as `__all__`.
fn only_declares(expression: Node, text: &str) -> bool {
    match expression.kind() {
        "string" => true,
        "assignment" => {
            let name = field(expression, "left", text);
            expression.child_by_field_name("right").is_none() || name.starts_with("__") && name.ends_with("__")
        }
        _ => false,
    }
}

/// The names in a pattern such as `a, b`.
fn bound_by<'a>(pattern: Option<Node>, text: &'a str) -> Vec<&'a str> {
    let mut names = vec![];
    if let Some(pattern) = pattern {
        walk(pattern, |node, _| {
            if node.kind() == "identifier" {
                names.push(text_of(node, text));
            }
            if matches!(node.kind(), "attribute" | "subscript") { Next::Skip } else { Next::Descend }
        });
    }
    names
}

/// A class that holds tests or lends them methods, as opposed to a fake that tests use.
fn is_test_class(class: Node, text: &str) -> bool {
    field(class, "name", text).contains("Test")
        || field(class, "superclasses", text).contains("Test")
        || has_test_methods(class, text)
}

fn has_test_methods(class: Node, text: &str) -> bool {
    let is_test = |whole: &Node| {
        field(whole.child_by_field_name("definition").unwrap_or(*whole), "name", text).starts_with("test")
    };
    class.child_by_field_name("body").is_some_and(|body| parts(body).iter().any(is_test))
}

/// Whether a class is named as one whose tests run in the classes that inherit from it.
fn is_mixin(class: &str) -> bool {
    has_word(class, "mixin base")
}

/// The marks among the decorators of a function or class.
fn skips_in_decorators(definition: Node, text: &str) -> Vec<String> {
    let decorators = parts(definition).into_iter().filter(|part| part.kind() == "decorator");
    let skips = |written: &&str| {
        let name = written.split('(').next().unwrap_or_default();
        has_word(name, "skip skipif xfail requires needs") || name.ends_with("expectedFailure")
    };
    decorators.map(|decorator| text_of(decorator, text)).filter(skips).map(excerpt).collect()
}

/// The mark that a statement of a module or class sets for all tests in it.
fn skip_in_statement(statement: Node, text: &str) -> Option<String> {
    let written = text_of(statement, text);
    let calls_skip = |line: &&str| {
        ["pytest.skip(", "importorskip(", "SkipTest", ".skipTest("].iter().any(|call| line.contains(call))
    };
    match statement.kind() {
        "expression_statement" if written.starts_with("pytestmark") => {
            has_word(written, "skip skipif xfail").then(|| excerpt(written))
        }
        "expression_statement" if written.starts_with("__test__") => {
            written.ends_with("False").then(|| excerpt(written))
        }
        "expression_statement" | "raise_statement" if !written.starts_with(['"', '\'']) => {
            written.lines().find(calls_skip).map(excerpt)
        }
        "function_definition" if field(statement, "name", text).to_lowercase().starts_with("setup") => {
            written.lines().find(calls_skip).map(excerpt)
        }
        _ => None,
    }
}

/// The examples of one docstring become one function, which asserts each output that they show.
fn docstring_examples(path: &RepoPath, text: &str) -> Vec<TestItem> {
    // Each docstring's owner, the line of its first example, and its code so far.
    let mut docstrings: Vec<(&str, usize, String)> = vec![];
    let (mut owner, mut is_new) = (path.file_name(), true);
    let mut lines = text.lines().map(str::trim).zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let Some(first) = line.strip_prefix(">>> ") else {
            if let Some(named) = ["def ", "async def ", "class "].iter().find_map(|word| line.strip_prefix(word)) {
                owner = named.split(['(', ':', '[']).next().unwrap_or(named);
                is_new = true;
            }
            continue;
        };
        let mut code = vec![first];
        while let Some((more, _)) = lines.next_if(|(line, _)| *line == "..." || line.starts_with("... ")) {
            code.extend(more.strip_prefix("... "));
        }
        let mut output = vec![];
        while let Some((line, _)) = lines.next_if(|(line, _)| !line.is_empty() && !line.starts_with(">>>")) {
            let before_quotes = line.strip_suffix("\"\"\"").or_else(|| line.strip_suffix("'''"));
            output.extend(before_quotes.unwrap_or(line).split_whitespace());
            if before_quotes.is_some() {
                break;
            }
        }
        if std::mem::take(&mut is_new) {
            docstrings.push((owner, number, String::new()));
        }
        if let Some((_, _, body)) = docstrings.last_mut() {
            *body += &example_statement(&code.join("\n    "), &output.join(" "));
        }
    }
    let item = |(name, line, body): (&str, usize, String)| {
        let at = Location { path: path.clone(), line };
        TestItem::plain(name, TestSource { at, text: format!("def example():\n{body}"), helpers: vec![] })
    };
    docstrings.into_iter().filter(|(_, _, body)| body.contains("assert ")).map(item).collect()
}

fn example_statement(code: &str, output: &str) -> String {
    let is_block = code.lines().any(|line| line.ends_with(':'));
    // A comment at the end would swallow the bracket.
    let end = if code.contains('#') { "\n    " } else { "" };
    match output {
        _ if code.contains("+SKIP") => String::new(),
        "" => format!("    {code}\n"),
        _ if is_block => format!("    {code}\n    assert printed == {output:?}\n"),
        _ => format!("    assert repr({code}{end}) == {output:?}\n"),
    }
}
