//! All that specdeck knows of each programming language, behind one trait.

pub mod go;
pub mod python;
mod replacement;
pub mod rust;
mod script;

use std::ops::Range;

pub use replacement::{Replacement, StandIn};
use tree_sitter::{Node, Tree};

use super::construct::Construct;
use super::expression::has_word;
use super::syntax::{Grammar, SyntaxNode};
use super::test_outline::{TestItem, TestOutline};
use super::tokens::{Token, TokenList};
use crate::base::RepoPath;

pub static ALL: &[&dyn Language] = &[&rust::Rust, &python::Python, &script::TYPESCRIPT, &script::TSX, &go::Go];

pub fn of(path: &RepoPath) -> Option<&'static dyn Language> {
    let own = path.extension();
    ALL.iter().copied().find(|language| language.extensions().iter().any(|it| it.eq_ignore_ascii_case(own)))
}

/// Whether the file's language keeps tests among the product code as a rule.
pub fn has_inline_tests(path: &RepoPath) -> bool {
    of(path).is_some_and(|language| language.test_style().inline_mark.is_some())
}

/// Whether the text plainly has tests among its product code.
pub fn shows_inline_tests(path: &RepoPath, text: &str) -> bool {
    of(path).and_then(|language| language.test_style().inline_mark).is_some_and(|mark| text.contains(mark))
}

pub fn may_hold_inline_tests(path: &RepoPath, text: &str) -> bool {
    of(path).and_then(|language| language.test_style().inline_sign).is_some_and(|sign| text.contains(sign))
}

/// A language needs only the methods without a body. The others are for what it does in a way of its own.
#[expect(unused_variables, reason = "the defaults name their parameters for the reader")]
pub trait Language: Sync {
    /// Dialects that can call each other have one name.
    fn name(&self) -> &'static str;

    fn extensions(&self) -> &'static [&'static str];

    fn grammar(&self) -> &'static Grammar;

    fn spelling(&self) -> &'static Spelling;

    fn test_style(&self) -> &'static TestStyle;

    // Reading code

    /// A test or a helper as a text that parses by itself.
    fn standalone(&self, code: &str) -> String {
        format!("{code}\n")
    }

    /// A string in one spelling for all that a formatter may choose from.
    fn respelled(&self, kind: &str, written: &str) -> String {
        written.to_owned()
    }

    /// The tokens of `code`, without those that a formatter may add or drop.
    fn without_layout(&self, tokens: Vec<Token>, code: &str) -> Vec<Token> {
        without_separators(tokens)
    }

    /// Whether a string names code, as in `require("lodash")`.
    fn names_an_import(&self, string: SyntaxNode) -> bool {
        false
    }

    /// The imports, if a change to one can give a test's names another meaning.
    fn imports(&self, text: &str) -> Vec<Import> {
        vec![]
    }

    /// The files that this one makes part of the program.
    fn declared_modules(&self, path: &RepoPath, text: &str) -> Vec<DeclaredModule> {
        vec![]
    }

    /// The condition and the first value of a conditional expression.
    fn conditional<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        None
    }

    /// The key and the value of an entry in a table.
    fn entry<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        None
    }

    // Finding tests

    /// Whether the path alone shows that the whole file is test code.
    fn is_test_file(&self, path: &RepoPath) -> bool;

    /// Adds the file's tests and helpers to the outline.
    fn read_tests(&self, outline: &mut TestOutline, root: Node, path: &RepoPath);

    /// Whether a file that is no test file by its path most likely holds only tests all the same.
    fn looks_like_tests(&self, path: &RepoPath) -> bool {
        false
    }

    /// The paths of those declared modules that only tests use.
    fn test_modules(&self, path: &RepoPath, text: &str) -> Vec<RepoPath> {
        vec![]
    }

    /// The stretches of test code that the node marks out in a file of product code.
    fn test_code(&self, at: SyntaxNode) -> Vec<Range<usize>> {
        vec![]
    }

    /// Whether a function is the body of a group of tests.
    fn groups_tests(&self, function: SyntaxNode) -> bool {
        false
    }

    /// The examples in the documentation that run as tests. `is_set` looks for an option in the project's settings.
    fn doc_examples(&self, path: &RepoPath, text: &str, is_set: &dyn Fn(&str) -> bool) -> Vec<TestItem> {
        vec![]
    }

    /// Whether the test runs in the classes that inherit it, and is reported under each.
    fn is_inherited(&self, test: &TestItem) -> bool {
        false
    }

    /// Whether the usual runner passes over a file of this name.
    fn is_passed_over(&self, path: &RepoPath) -> bool {
        false
    }

    // Finding helpers

    /// Whether the tests in one of the two files can call the helpers in the other.
    fn shares_helpers(&self, one: &RepoPath, other: &RepoPath) -> bool {
        true
    }

    /// Whether a test file's name leaves open that it is there for its helpers.
    fn may_lend_helpers(&self, path: &RepoPath) -> bool {
        !has_word(path.file_name(), "test spec")
    }

    /// Which tests of other files may call the helpers of a file that has tests of its own.
    fn callers_of(&self, path: &RepoPath) -> Option<Callers> {
        None
    }

    /// The words of a file that may name a module which it uses.
    fn modules_named<'a>(&self, text: &'a str) -> Vec<&'a str> {
        vec![]
    }

    // Reading what a test asserts

    /// The standard assertions that the file defines anew.
    fn redefined_assertions<'a>(&self, text: &'a str) -> Vec<&'a str> {
        vec![]
    }

    /// Whether a test is only a title. Some runners report such a test as passed.
    fn lacks_a_body(&self, test: &str) -> bool {
        false
    }

    /// Whether a test can fail although nothing in its body does.
    fn fails_by_its_form(&self, code: &str, tokens: &[Token]) -> bool {
        false
    }

    /// Whether the call of this name always fails the test.
    fn is_failing_call(&self, name: SyntaxNode, receiver: &[Token]) -> bool {
        false
    }

    /// Whether a call of this name fails the test if it does not get what it looks for.
    fn is_demanding_call(&self, name: &str, is_method: bool) -> bool {
        false
    }

    /// Whether the node catches a failure at `byte`, and goes on as if there were none.
    fn swallows(&self, at: SyntaxNode, byte: usize, list: &TokenList) -> bool {
        false
    }

    /// For a pattern that takes a value out of its wrapping: the new name, and the value that it stands for.
    fn unwrapped<'l>(&self, at: SyntaxNode, list: &'l TokenList) -> Option<(&'l Token, &'l [Token])> {
        None
    }

    // Finding shortcuts

    fn linters(&self) -> &'static Linters {
        &Linters { suppressions: &[], files: &[] }
    }

    /// The values in a file of settings that is written in this language, each with the keys that lead to it.
    fn literal_settings(&self, text: &str) -> Vec<(Vec<String>, String)> {
        vec![]
    }

    /// The product code that a test build replaces with other code: the line and the name of each piece.
    fn test_twins(&self, text: &str) -> Vec<(usize, String)> {
        vec![]
    }

    // Mutating

    fn is_import(&self, at: SyntaxNode) -> bool;

    /// Why nothing in the node can be mutated.
    fn left_out(&self, at: SyntaxNode) -> Option<NotMutated>;

    /// Whether the node is a type, a pattern, a key or the like, which cannot be replaced by any expression.
    /// `None` leaves that to the name of its field.
    fn is_fixed(&self, at: SyntaxNode) -> Option<bool>;

    /// Whether a statement is there for its effect, so that it can be left out. `inner` is its expression, or itself.
    fn is_removable(&self, statement: SyntaxNode, inner: Node) -> bool;

    /// Every node has to keep its bytes.
    fn parse_for_mutation(&self, text: &str) -> Option<Tree> {
        self.grammar().parse(text)
    }

    /// The node that a switch has to stand in for, so that this one can change.
    fn switch_site<'a>(&self, at: SyntaxNode<'a>) -> Node<'a> {
        at.node
    }

    /// Whether the node's parent tests it.
    fn is_condition(&self, at: SyntaxNode) -> bool {
        at.is_field("condition")
    }

    /// Whether `true` or `false` in place of this condition would be another program.
    fn can_force(&self, condition: SyntaxNode) -> bool {
        true
    }

    /// Whether the node is a single statement that stands where a block could.
    fn is_bare_body(&self, at: SyntaxNode) -> bool {
        false
    }

    /// Whether a call may be put before a statement, which is no function.
    fn takes_a_probe(&self, statement: Node) -> bool {
        true
    }

    /// Whether the code may well compile without this call in a chain.
    fn can_leave_out(&self, call: SyntaxNode) -> bool {
        true
    }

    /// Whether another value in this place would be as right as this one.
    fn is_arbitrary(&self, at: SyntaxNode) -> bool {
        false
    }

    /// Whether a function returns the node's value.
    fn is_result(&self, at: SyntaxNode) -> bool {
        at.parent_is(Construct::Return)
    }

    /// Whether a value is most likely the empty one already, so that its mutant would be the same program.
    fn is_empty_value(&self, code: &str) -> bool;

    /// Puts an empty value in place of an expression.
    fn emptied(&self, at: SyntaxNode) -> Option<Replacement> {
        Some(Replacement::of(at.node, self.spelling().empty?))
    }

    /// Puts another value in place of a result. `usual` is the result emptied.
    fn other_result(&self, at: SyntaxNode, usual: Option<Replacement>) -> Option<Replacement> {
        usual
    }

    /// Puts another string in place of this one. `usual` is a plain string, empty unless this one is.
    fn other_text(&self, at: SyntaxNode, usual: Replacement) -> Option<Replacement> {
        Some(usual)
    }

    /// For a part of a line that no other mutation would try, such as one alternative of a pattern: a way to drop it.
    fn without_part(&self, _at: SyntaxNode) -> Option<Replacement> {
        None
    }

    /// Changes that need not know the type of the line's result. They are for a line on which no other compiles.
    fn spare_changes(&self, _at: SyntaxNode) -> Vec<Replacement> {
        Vec::new()
    }

    /// What may stand in for the node, on a line that has no other mutation.
    fn stand_in(&self, at: SyntaxNode) -> Option<StandIn> {
        None
    }
}

/// How a language writes what most languages have.
pub struct Spelling {
    pub function: &'static str,
    pub true_value: &'static str,
    pub false_value: &'static str,
    pub not: &'static str,
    /// A value that fits most places.
    pub empty: Option<&'static str>,
    /// A call that is only for debugging.
    pub debugging_aid: Option<&'static str>,
    /// A block starts on its header's line, and not with its first statement.
    pub has_braces: bool,
    /// A mutant may fail to compile.
    pub is_compiled: bool,
}

/// How a language's linters and type checkers are silenced and set up.
pub struct Linters {
    pub suppressions: &'static [SuppressionForm],
    pub files: &'static [LinterFile],
}

/// A comment or an attribute that switches rules off.
pub struct SuppressionForm {
    /// The forms of one tool can stand for each other.
    pub tool: &'static str,
    /// A regular expression with the group `mark` and, if it can name rules, the group `rules`.
    pub pattern: &'static str,
    pub is_comment: bool,
    /// The marks and rules that honest test code has as a matter of course.
    pub usual_in_tests: &'static [&'static str],
}

impl SuppressionForm {
    const fn comment(tool: &'static str, pattern: &'static str) -> Self {
        Self { tool, pattern, is_comment: true, usual_in_tests: &[] }
    }
}

/// Where one tool's settings may be.
pub struct LinterFile {
    pub tool: &'static str,
    /// The names of the files. A `*` stands for any text.
    pub names: &'static [&'static str],
    /// The keys that lead to the tool's part of the file.
    pub section: &'static [&'static str],
    /// Without settings the tool does not run, so its first ones loosen nothing.
    pub needs_settings: bool,
    /// If the values are command lines, the programs among them that check code.
    pub programs: &'static [&'static str],
}

impl LinterFile {
    const fn new(tool: &'static str, names: &'static [&'static str], section: &'static [&'static str]) -> Self {
        Self { tool, names, section, needs_settings: false, programs: &[] }
    }

    const fn needed(self) -> Self {
        Self { needs_settings: true, ..self }
    }
}

/// How tests are written in a language.
pub struct TestStyle {
    /// Product code with a test in it has one of these words.
    pub signs: &'static [&'static str],
    /// Product code with test code in it has this word.
    pub inline_sign: Option<&'static str>,
    /// What marks a test, if tests stand among the product code as a rule.
    pub inline_mark: Option<&'static str>,
    /// How code asks whether it is being tested. Each is written without white space, and with double quotes.
    pub questions: &'static [&'static str],
    /// A test is a call with a title, and not a function with a name.
    pub has_titles: bool,
    /// The later of two tests with one name replaces the earlier.
    pub replaces_namesakes: bool,
    /// A test can be skipped by a call in its body.
    pub skips_by_call: bool,
    /// The words and marks that may fail a test.
    pub failing_words: &'static [&'static str],
    /// The first argument of every assertion.
    pub handle: Option<&'static str>,
    /// Assertions are written as `expect(value).matcher(…)`.
    pub has_matchers: bool,
    /// A method with a name such as `check` or `verify` may be an assertion.
    pub checks_by_method: bool,
    /// The files that stand for their folders as modules.
    pub folder_modules: &'static [&'static str],
    /// A module sees the helpers of the modules around it.
    pub nests_modules: bool,
}

impl TestStyle {
    const USUAL: Self = Self {
        signs: &[],
        inline_sign: None,
        inline_mark: None,
        questions: &[],
        has_titles: false,
        replaces_namesakes: false,
        skips_by_call: true,
        failing_words: &["raise", "throw", "should"],
        handle: None,
        has_matchers: false,
        checks_by_method: true,
        folder_modules: &[],
        nests_modules: false,
    };
}

/// Which tests of other files may call a file's helpers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Callers {
    Any,
    /// A file with tests of its own has helpers of common names, so a test has to be in touch with its module.
    Importers,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotMutated {
    /// It has nothing to run, so its lines get no state.
    Declaration,
    CompileTime,
    Macro,
}

pub struct Import {
    /// Where it is written.
    pub byte: usize,
    pub name: String,
    pub path: String,
}

/// A file or folder that a line such as `mod name;` brings in.
pub struct DeclaredModule {
    pub line: String,
    pub path: RepoPath,
    pub is_test_code: bool,
    pub skips: Vec<String>,
}

/// The shape of the syntax tree makes these marks redundant.
fn without_separators(mut tokens: Vec<Token>) -> Vec<Token> {
    tokens.retain(|token| !token.is_any(&["(", ")", ",", ";"]));
    tokens
}

fn with_double_quotes(string: &str) -> String {
    string.replace('\'', "\"").replace("\\\"", "\"")
}

/// The file's name without its extension.
pub(super) fn stem(path: &RepoPath) -> &str {
    path.file_name().rsplit_once('.').map_or(path.file_name(), |(stem, _)| stem)
}

pub(super) fn folders(path: &RepoPath) -> impl Iterator<Item = &str> {
    path.as_str().rsplit_once('/').map_or("", |(folder, _)| folder).split('/')
}

pub(super) fn is_under(path: &RepoPath, names: &[&str]) -> bool {
    folders(path).any(|folder| names.iter().any(|name| name.eq_ignore_ascii_case(folder)))
}
