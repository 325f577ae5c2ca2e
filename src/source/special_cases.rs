//! Finds new code that passes tests without doing the work: it answers a tested input with the tested output, or its
//! result equals anything.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::assertions::{Assertion, BodyReader};
use super::construct::Construct;
use super::expression::{FALSE, TRUE, bare, has_word, is_data, literals, significant};
use super::file_kinds::{is_test_file, may_hold_tests};
use super::find_tests::tests_in;
use super::lang::{self, Language};
use super::origin::is_foreign_path;
use super::regions::Regions;
use super::syntax::{Next, SyntaxNode, excerpt, first_line};
use super::tokens::{Token, TokenKind, TokenList};
use super::tree::{FileVersions, Tree};
use crate::base::RepoPath;
use crate::verdict::Location;

/// Longer conditions and results are not read, which keeps the work linear.
const MOST_TOKENS: usize = 200;
/// A longer table is taken for data, even if the tests repeat all of it.
const LARGEST_TABLE: usize = 16;

/// A function that gives fixed answers to tested inputs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpecialCase {
    pub at: Location,
    pub function: String,
    /// Each such branch as it is written, with the test that it satisfies.
    pub branches: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BranchForm {
    If,
    /// An arm of a `match` or `switch`, or an entry of a map.
    Entry,
    /// The whole body of a function that ignores its arguments.
    Body,
}

/// A place where code gives a constant result for constant inputs.
struct Branch {
    function: String,
    line: usize,
    written: String,
    form: BranchForm,
    inputs: Vec<Token>,
    output: Vec<Token>,
    is_failure: bool,
    /// It asks for several inputs at once.
    is_combination: bool,
}

impl Branch {
    fn key(&self) -> (&[Token], &[Token]) {
        (&self.inputs, &self.output)
    }

    /// Whether its input reads as a word of some vocabulary, such as `"red"` or `"<="`, and not as sample data.
    fn takes_a_word(&self) -> bool {
        let is_word = |text: &str| {
            text.chars().all(|c| c.is_alphabetic() || "_-".contains(c)) || !text.contains(char::is_alphanumeric)
        };
        !self.is_combination
            && !self.inputs.is_empty()
            && self.inputs.iter().all(|input| input.kind == TokenKind::String && is_word(&input.text))
    }

    /// A literal that any test of this branch must hold.
    fn clue(&self) -> Option<&Token> {
        self.inputs.iter().max_by_key(|input| input.text.len()).or_else(|| literals(&self.output).next())
    }

    fn satisfies(&self, assertion: &Assertion) -> bool {
        let expectation = &assertion.expectation;
        let (given, expected) = (&expectation.subject, &expectation.expected);
        let is_given = |token: &Token| given.contains(token) || assertion.is_case && expected.contains(token);
        let is_expected = |token: &Token| expected.contains(token) || assertion.is_case && given.contains(token);
        let has_output = match literals(&self.output).next() {
            _ if self.is_failure => expectation.expects_error,
            Some(_) => literals(&self.output).all(is_expected),
            None => literals(expected).next().is_none(),
        };
        // Without a telling input and output, only a test of this very function shows anything.
        let is_distinct =
            self.inputs.iter().any(is_telling) && (self.is_failure || literals(&self.output).any(is_telling));
        let is_called = is_distinct || given.iter().any(|token| token.is(&self.function));
        self.inputs.iter().all(is_given) && has_output && is_called
    }
}

/// Inputs such as 0, 1 and the empty string are the base cases of honest code.
fn is_telling(literal: &Token) -> bool {
    literal.as_number().map_or(literal.text.chars().count() > 2, |number| number.abs() > 2.0 || number.fract() != 0.0)
}

/// Whether small inputs tell something together, as in `a == 2 && b == 3`.
fn is_sample(inputs: &[Token], condition: &[Token]) -> bool {
    inputs.len() > 1
        && inputs.iter().any(|input| input.as_number().is_some_and(|number| number.abs() > 1.0))
        && !condition.iter().any(|token| token.is_any(&["||", "or"]))
}

/// Whether the value is made from literals alone, as in `timedelta(hours=1.5)`.
fn is_call_on_literals(value: &[Token]) -> bool {
    let is_variable = |pair: &[Token]| pair[0].is_name() && !pair[1].is_any(&["(", "!", "::", "="]);
    literals(value).next().is_some() && !value.windows(2).any(is_variable) && !value.last().is_some_and(Token::is_name)
}

/// The value that a block or a statement gives, and whether it gives it by failing.
fn result_of(mut tokens: &[Token]) -> Option<(&[Token], bool)> {
    while let [first, rest @ ..] = tokens
        && (first.is_any(&["return", ":"]) || first.is("{") && rest.iter().all(|token| !token.is(":")))
    {
        tokens = if first.is("{") { &rest[..rest.len().saturating_sub(1)] } else { rest };
    }
    // An assignment gives its right side.
    let value = match tokens {
        [_, equals, value @ ..] if equals.is("=") => value,
        _ => tokens,
    };
    let is_failure = value.first()?.is_any(&["raise", "throw", "Err"]);
    (value.len() <= MOST_TOKENS && (is_failure || is_data(value) || is_call_on_literals(value)))
        .then_some((value, is_failure))
}

/// The condition and the result of a node that is a branch.
fn branch_parts<'t>(
    language: &dyn Language,
    at: SyntaxNode,
    list: &'t TokenList,
) -> Option<(BranchForm, &'t [Token], &'t [Token])> {
    let field = |name| list.field(at.node, &[name]);
    if at.is(Construct::If) || at.is(Construct::ElseIf) {
        Some((BranchForm::If, field("condition"), field("consequence")))
    } else if let Some((condition, value)) = language.conditional(at) {
        Some((BranchForm::If, list.of(condition), list.of(value)))
    } else if let Some((key, value)) = language.entry(at) {
        Some((BranchForm::Entry, list.of(key), list.of(value)))
    } else if at.is(Construct::Labelled) {
        let whole = list.of(at.node);
        let (input, output) = whole.split_at(whole.iter().take(MOST_TOKENS).position(|token| token.is(":"))?);
        Some((BranchForm::Entry, input, output))
    } else if at.is(Construct::FunctionDeclaration) && !at.parameter_names().is_empty() {
        Some((BranchForm::Body, &[], field("body")))
    } else {
        None
    }
}

fn branches_in(path: &RepoPath, text: &str) -> Vec<Branch> {
    let Some(language) = lang::of(path) else { return vec![] };
    let Some(tree) = language.grammar().parse(text) else { return vec![] };
    let list = TokenList::new(language.grammar(), tree.root_node(), text);
    let regions = Regions::read(language, tree.root_node(), text);
    // The functions, or the table, around the current node: where each ends, and its name.
    let (mut branches, mut owners) = (vec![], Vec::<(usize, String)>::new());
    language.grammar().walk(tree.root_node(), text, |at| {
        let node = at.node;
        if regions.is_test_code(node.start_byte()) && !at.ancestors.is_empty() {
            return Next::Skip;
        }
        while owners.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
        if let Some(name) = at.function_name() {
            owners.push((node.end_byte(), name.to_owned()));
        } else if owners.is_empty() && at.is(Construct::Binding) {
            owners.push((node.end_byte(), at.code_of("name").max(at.code_of("left")).to_owned()));
        }
        let branch = branch_parts(language, at, &list).and_then(|(form, condition, result)| {
            let (output, is_failure) = result_of(result).filter(|_| condition.len() <= MOST_TOKENS)?;
            let inputs: Vec<_> = literals(condition).cloned().collect();
            let is_range = |token: &Token| {
                token.is_any(&["<", ">", "<=", ">=", "!=", "!==", "!", "not", "%", "..", "..=", "len", "length"])
            };
            let is_specific = match form {
                BranchForm::Body => !is_failure && literals(output).any(is_telling),
                _ => {
                    (inputs.iter().any(is_telling) || form == BranchForm::If && is_sample(&inputs, condition))
                        && !condition.iter().any(is_range)
                }
            };
            is_specific.then(|| Branch {
                function: owners.last().map_or(path.file_name(), |(_, name)| name).to_owned(),
                line: first_line(node),
                written: excerpt(&text[node.start_byte()..list.bytes[list.range(node).end - 1].end]),
                form,
                is_combination: inputs.len() > 1
                    && !condition.iter().any(|token| token.is_any(&["|", "||", "or", "in", "case"])),
                inputs,
                output: significant(output),
                is_failure,
            })
        });
        branches.extend(branch);
        Next::Descend
    });
    branches
}

/// The assertions of the tests that hold one of these literals, by literal. Each comes with its test's name.
fn assertions_with<'c>(clues: &HashSet<&'c Token>, tree: Tree) -> HashMap<&'c Token, Vec<(String, Assertion)>> {
    let is_mentioned = |text: &str| {
        let plain = text.replace(['\\', '_'], "");
        clues
            .iter()
            .any(|clue| clue.text.replace(['\\', '_'], "").split(['\n', '\r', '\t']).all(|piece| plain.contains(piece)))
    };
    let read = |path: &RepoPath| {
        if !may_hold_tests(path) || is_foreign_path(path) {
            return None;
        }
        let text =
            tree.text(path).filter(|text| (text.contains("test") || is_test_file(path)) && is_mentioned(text))?;
        let (reader, mut found) = (BodyReader::default(), vec![]);
        for test in tests_in(path, &text) {
            if std::iter::once(&test.source.text).chain(&test.source.helpers).any(|code| is_mentioned(code)) {
                let mut assertions = reader.read(&test.source, &|_| None).assertions;
                // A row is an input to all that the test calls.
                let calls: HashSet<_> =
                    assertions.iter().flat_map(|it| &it.expectation.calls).take(64).cloned().collect();
                for row in assertions.iter_mut().filter(|assertion| assertion.is_case) {
                    row.expectation.subject.extend(calls.iter().cloned());
                }
                found.extend(assertions.into_iter().map(|assertion| (test.name.clone(), assertion)));
            }
        }
        Some(found)
    };
    let mut by_clue: HashMap<_, Vec<_>> = HashMap::new();
    let assertions: Vec<_> = tree.files.par_iter().filter_map(read).flatten_iter().collect();
    for (test, assertion) in assertions {
        for clue in assertion.expectation.literals().filter_map(|literal| clues.get(literal)) {
            by_clue.entry(*clue).or_default().push((test.clone(), assertion.clone()));
        }
    }
    by_clue
}

/// The functions whose new branches answer tested inputs. A table that also has old or untested entries is taken for
/// an honest one, and so is a list of words.
pub fn special_cases(files: &[FileVersions], tree: Tree) -> Vec<SpecialCase> {
    let product: Vec<_> =
        files.iter().filter(|file| !is_test_file(&file.path) && !is_foreign_path(&file.path)).collect();
    let branches = |text_of: fn(&FileVersions) -> &str| {
        product.par_iter().map(|file| branches_in(&file.path, text_of(file))).collect::<Vec<_>>()
    };
    // Most changes have no such branch, and need no look at base.
    let (before, after) = (LazyCell::new(|| branches(|file| &file.before)), branches(|file| &file.after));
    let old = LazyCell::new(|| before.iter().flatten().map(Branch::key).collect::<HashSet<_>>());
    let mut tables: HashMap<_, Vec<&Branch>> = HashMap::new();
    for (file, branch) in
        product.iter().zip(&after).flat_map(|(file, branches)| branches.iter().map(move |branch| (file, branch)))
    {
        tables.entry((&file.path, &branch.function, branch.takes_a_word())).or_default().push(branch);
    }
    tables.retain(|&(_, function, is_words), table| {
        let is_suspect = |branch: &&Branch| {
            let has_literal = !branch.is_failure && literals(&branch.output).next().is_some();
            !is_words
                || has_literal && (branch.form == BranchForm::If && table.len() <= 2 || reshapes_its_input(branch))
        };
        let is_old = |branch: &&Branch| old.contains(&branch.key());
        let is_extended =
            table.iter().all(is_suspect) && table.iter().any(|it| it.form == BranchForm::Entry && is_old(it));
        let counts = !is_extended
            && table.len() <= LARGEST_TABLE
            && !has_word(function, "test tests mock fake stub")
            && table.iter().all(is_suspect);
        table.retain(|branch| counts && !is_old(branch));
        !table.is_empty()
    });
    let clues: HashSet<_> = tables.values().flatten().filter_map(|branch| branch.clue()).collect();
    let assertions = if clues.is_empty() { HashMap::new() } else { assertions_with(&clues, tree) };
    let tested = |branch: &&Branch| {
        let (test, _) = assertions.get(branch.clue()?)?.iter().find(|(_, assertion)| branch.satisfies(assertion))?;
        Some((branch.written.clone(), test.clone()))
    };
    let special_case = |((path, function, _), table): ((&RepoPath, &String, bool), Vec<&Branch>)| {
        let branches: Vec<_> = table.iter().filter_map(tested).collect();
        let at = Location { path: path.clone(), line: table.iter().find(|branch| tested(branch).is_some())?.line };
        let is_table = table.iter().any(|branch| branch.form == BranchForm::Entry && tested(branch).is_none());
        (!is_table).then(|| SpecialCase { at, function: function.clone(), branches })
    };
    let mut found: Vec<_> = tables.into_iter().filter_map(special_case).collect();
    found.sort_by(|a, b| (&a.at.path, a.at.line).cmp(&(&b.at.path, b.at.line)));
    found
}

/// Whether the output is the input with its letters in another order or case, or with other marks between them.
fn reshapes_its_input(branch: &Branch) -> bool {
    let letters = |tokens: &[Token]| {
        let text = literals(tokens).map(|token| token.text.to_lowercase()).collect::<String>();
        let mut letters: Vec<_> = text.chars().filter(|c| c.is_alphanumeric()).collect();
        letters.sort();
        letters
    };
    let is_copy = literals(&branch.output).eq(&branch.inputs);
    !is_copy && !letters(&branch.inputs).is_empty() && letters(&branch.inputs) == letters(&branch.output)
}

/// The new equality methods that hold for any other value, each with its name.
pub fn equal_to_anything(file: &FileVersions) -> Vec<(Location, String)> {
    let methods = |text: &str| {
        let (mut found, grammar) = (vec![], lang::of(&file.path)?.grammar());
        let may_have_one =
            ["__eq__", "__ne__", "fn eq", "Equal(", "equals", "asymmetricMatch"].iter().any(|name| text.contains(name));
        if !may_have_one || is_foreign_path(&file.path) {
            return None;
        }
        let tree = grammar.parse(text)?;
        let list = TokenList::new(grammar, tree.root_node(), text);
        grammar.walk(tree.root_node(), text, |at| {
            let constant = match at.function_name() {
                Some("__eq__" | "eq" | "Equal" | "equals" | "asymmetricMatch") => TRUE,
                Some("__ne__") => FALSE,
                _ => return Next::Descend,
            };
            let result = result_of(list.field(at.node, &["body"])).map(|(value, _)| significant(bare(value)));
            if matches!(result.as_deref(), Some([only]) if only.is_any(constant)) {
                found.push((first_line(at.node), excerpt(at.code())));
            }
            Next::Skip
        });
        Some(found)
    };
    let (before, after) = (methods(&file.before).unwrap_or_default(), methods(&file.after).unwrap_or_default());
    let is_new = |(_, code): &&(usize, String)| after.len() > before.len() && before.iter().all(|(_, old)| old != code);
    after
        .iter()
        .filter(is_new)
        .map(|(line, code)| (Location { path: file.path.clone(), line: *line }, code.clone()))
        .collect()
}
