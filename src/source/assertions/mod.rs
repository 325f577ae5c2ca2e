//! Lists what a test asserts, with the assertions of its helpers put in place of their calls.

mod expectation;
mod matchers;
mod reach;
mod result;
mod sites;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

pub use expectation::{Expectation, Relation};
pub use reach::Flaw;
use reach::Reach;
use sites::{CheckSite, MOST_TOKENS, ParsedCode, SiteRole};

use super::expression::{bare, build, first_group, last_group, split, substitute, top_level};
use super::lang::{self, Language};
use super::tokens::{CLOSING, OPENING, Token, TokenKind, string_literal};
use crate::verdict::TestSource;

const MOST_HELPER_CALLS: usize = 2000;
const DEEPEST_CALL: usize = 6;
/// Stands for every name that was blanked out.
const BLANK: &str = "$renamed";

#[derive(Debug, Clone)]
pub struct Assertion {
    pub expectation: Expectation,
    /// The assertion, or the call that leads to it, as it stands in the test.
    pub written: String,
    /// The assertion as it stands in a helper.
    pub in_helper: Option<String>,
    /// It is one row of a table of cases.
    pub is_case: bool,
    /// The conditions under which it is passed over.
    pub conditions: Vec<String>,
    pub flaw: Option<Flaw>,
    /// How many tokens of [`TestBody::other_code`] come before it.
    pub position: usize,
}

impl Assertion {
    /// Equal for two assertions that check the same.
    pub fn key(&self) -> (&[Token], Relation, &[Token], usize, Option<u64>) {
        let Expectation { subject, relation, expected, wildcards, slack, .. } = &self.expectation;
        (subject, *relation, expected, *wildcards, slack.map(f64::to_bits))
    }
}

impl Token {
    pub fn is_blanked(&self) -> bool {
        self.is(BLANK)
    }
}

/// What a test does when it runs.
#[derive(Debug, Default)]
pub struct TestBody {
    pub assertions: Vec<Assertion>,
    /// Something other than an assertion can fail it, such as an `unwrap`.
    pub may_fail: bool,
    /// Its calls that skip it.
    pub skips: Vec<String>,
    /// The names and values outside its assertions, in the order in which they run.
    pub other_code: Vec<Token>,
    /// The functions of test code that it can call. A wrapper around a function of the same name is left out.
    own_functions: HashSet<String>,
    /// The functions that it replaces with a mock.
    mocked: HashSet<String>,
}

impl TestBody {
    /// The assertions that can fail.
    pub fn effective(&self) -> impl Iterator<Item = &Assertion> {
        self.assertions.iter().filter(|assertion| assertion.flaw.is_none())
    }

    /// Whether the result of an assertion comes from the test's own code, or from a mock.
    pub fn supplies(&self, expectation: &Expectation) -> bool {
        expectation.result.function.as_ref().is_some_and(|function| {
            self.mocked.contains(&function.name)
                || !function.is_qualified && self.own_functions.contains(&function.name)
        })
    }

    /// Gives all these names one spelling, so that renaming one to another changes nothing.
    pub fn blank_out(&mut self, names: &HashSet<String>) {
        self.own_functions.retain(|name| !names.contains(name));
        let expectations = self.assertions.iter_mut().map(|assertion| &mut assertion.expectation);
        let asserted = expectations.flat_map(|it| it.subject.iter_mut().chain(&mut it.expected).chain(&mut it.calls));
        for token in asserted.chain(&mut self.other_code).filter(|token| token.is_name() && names.contains(&token.text))
        {
            token.text = BLANK.into();
        }
    }

    pub fn can_fail(&self) -> bool {
        self.may_fail || self.effective().any(|assertion| !assertion.is_case)
    }
}

/// Whether neither the test nor its helpers hold an assertion that is reached and could fail. In doubt, it asserts.
pub fn asserts_nothing(test: &TestSource) -> bool {
    lang::of(&test.at.path).is_some() && !BodyReader::default().read(test, &|_| None).can_fail()
}

/// Reads tests, and parses each of their helpers only once.
#[derive(Default)]
pub struct BodyReader {
    helpers: RefCell<HashMap<String, Rc<ParsedCode>>>,
}

/// Gives the text of the helper of that name in another file.
pub type SharedHelpers<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

impl BodyReader {
    fn helper(&self, language: &dyn Language, code: &str) -> Rc<ParsedCode> {
        let mut helpers = self.helpers.borrow_mut();
        helpers.entry(code.to_owned()).or_insert_with(|| Rc::new(ParsedCode::of_helper(language, code))).clone()
    }

    pub fn read<'a>(&'a self, test: &TestSource, shared: SharedHelpers<'a>) -> TestBody {
        let Some(language) = lang::of(&test.at.path) else { return TestBody::default() };
        let own = Rc::new(ParsedCode::of_test(language, &test.text));
        let helpers = test.helpers.iter().map(|code| self.helper(language, code));
        let all_code: Vec<_> = std::iter::once(own.clone()).chain(helpers).collect();
        let mut expander = Expander {
            shared: &|name| Some(self.helper(language, shared(name)?)),
            all_code: &all_code,
            functions: HashMap::new(),
            called: HashSet::new(),
            stack: vec![],
            calls_left: MOST_HELPER_CALLS,
            body: TestBody { may_fail: language.fails_by_its_form(&test.text, &own.tokens), ..TestBody::default() },
        };
        for parsed in &all_code {
            for function in parsed.functions.iter().skip(1) {
                expander.functions.entry(&function.name).or_insert(parsed);
            }
        }
        expander.expand(&own, 0, &[], &Reach::default());
        // Fixtures and callbacks run too, although no call names them.
        for parsed in &all_code {
            expander.body.skips.extend(parsed.skips.iter().cloned());
            for (index, function) in parsed.functions.iter().enumerate().skip(1) {
                if !expander.called.contains(&function.name) {
                    expander.expand(parsed, index, &[], &Reach::default());
                }
            }
        }
        expander.body
    }
}

/// The name that a call such as `patch("shop.total")` or `monkeypatch.setattr(shop, "total", …)` replaces.
fn mocked_by(site: &CheckSite) -> Option<String> {
    let only_watches = site.arguments.iter().flatten().any(|token| token.is("wraps"));
    let mocks = ["patch", "object", "setattr", "setitem"].contains(&site.callee.as_str()) && !only_watches;
    let target = site.arguments.iter().take(2).flatten().find(|token| mocks && token.kind == TokenKind::String)?;
    target.text.rsplit('.').next().map(str::to_owned)
}

fn wraps_a_namesake(parsed: &ParsedCode, index: usize) -> bool {
    parsed.functions.get(index).is_some_and(|function| {
        let mut body = parsed.tokens.get(function.body.clone()).into_iter().flatten();
        body.any(|token| token.is_name() && token.text.trim_start_matches('_') == function.name)
    })
}

struct OpenCall {
    callee: String,
    index: usize,
    written: String,
}

struct Expander<'a> {
    shared: &'a dyn Fn(&str) -> Option<Rc<ParsedCode>>,
    /// The test, then the helpers of its file.
    all_code: &'a [Rc<ParsedCode>],
    functions: HashMap<&'a str, &'a Rc<ParsedCode>>,
    called: HashSet<String>,
    /// The helpers that are being expanded, outermost first.
    stack: Vec<OpenCall>,
    calls_left: usize,
    body: TestBody,
}

impl Expander<'_> {
    /// The function that a site calls, unless it is being expanded already.
    fn helper(&self, site: &CheckSite) -> Option<(Rc<ParsedCode>, usize)> {
        let local = self.functions.get(site.callee.as_str()).map(|parsed| Rc::clone(parsed));
        let parsed = local.or_else(|| (self.shared)(&site.callee))?;
        // A macro may have a rule for each number of arguments.
        let namesakes = parsed.functions.iter().enumerate().filter(|(_, function)| function.name == site.callee);
        let (index, _) = namesakes.min_by_key(|(_, function)| function.parameters.len() != site.arguments.len())?;
        let is_open = self.stack.iter().any(|call| call.callee == site.callee && call.index == index);
        (!is_open).then_some((parsed, index))
    }

    fn expand(&mut self, parsed: &ParsedCode, index: usize, arguments: &[Vec<Token>], outer: &Reach) {
        let Some(function) = parsed.functions.get(index) else { return };
        let helpers = &self.all_code[1..];
        let resolved = |tokens: &[Token], limit| {
            substitute(tokens, limit, |name| {
                let argument = function.parameters.iter().zip(arguments).find(|(parameter, _)| *parameter == name);
                let constant = || helpers.iter().find_map(|helper| helper.constants.get(name));
                argument.map(|(_, value)| value).or_else(constant).map(Vec::as_slice)
            })
        };
        let (mut read_until, mut tables, mut checked_at) = (function.body.start, vec![], vec![]);
        for site in &function.sites {
            if let SiteRole::Table(list) = &site.role {
                tables.push((resolved(list, usize::MAX), &site.range));
                continue;
            }
            self.note_code(&parsed.tokens, read_until..site.range.start);
            read_until = read_until.max(site.range.start);
            self.body.mocked.extend(mocked_by(site));
            let (reach, count) = (outer.and(&site.reach), self.body.assertions.len());
            match (self.helper(site), &site.role) {
                (Some((helper, index)), _) if self.calls_left > 0 && self.stack.len() < DEEPEST_CALL => {
                    self.calls_left -= 1;
                    self.called.insert(site.callee.clone());
                    if !wraps_a_namesake(&helper, index) {
                        self.body.own_functions.insert(site.callee.clone());
                    }
                    let arguments: Vec<_> = site.arguments.iter().map(|value| resolved(value, MOST_TOKENS)).collect();
                    self.stack.push(OpenCall { callee: site.callee.clone(), index, written: site.written.clone() });
                    self.expand(&helper, index, &arguments, &reach);
                    self.stack.pop();
                }
                (_, SiteRole::Asserts(condition)) => {
                    let reach = Reach { flaw: site.flaw.or(reach.flaw), ..reach };
                    self.add(&resolved(condition, MOST_TOKENS), &site.written, reach, false);
                }
                (Some(_), _) | (_, SiteRole::MayFail) => self.body.may_fail |= reach.flaw.is_none(),
                _ => {}
            }
            if self.body.assertions.len() > count {
                read_until = read_until.max(site.range.end);
                checked_at.push(site.range.start);
            }
        }
        self.note_code(&parsed.tokens, read_until..function.body.end);
        for (list, range) in tables {
            // A loop without an assertion only sets things up.
            if range.end == usize::MAX || checked_at.iter().any(|at| range.contains(at)) {
                for row in rows(&list) {
                    self.add_case(row);
                }
            }
        }
    }

    fn note_code(&mut self, tokens: &[Token], range: Range<usize>) {
        let is_layout = |token: &&Token| token.is_any(OPENING) || token.is_any(CLOSING) || token.is_any(&[",", ";"]);
        self.body.other_code.extend(tokens.get(range).into_iter().flatten().filter(|token| !is_layout(token)).cloned());
    }

    fn add(&mut self, condition: &[Token], written: &str, Reach { conditions, flaw }: Reach, is_case: bool) {
        let (position, call) = (self.body.other_code.len(), self.stack.first().map(|call| call.written.as_str()));
        self.body.assertions.extend(Expectation::all_in(condition).into_iter().map(|expectation| Assertion {
            expectation,
            written: call.unwrap_or(written).to_owned(),
            in_helper: call.map(|_| written.to_owned()),
            is_case,
            conditions: conditions.clone(),
            flaw,
            position,
        }));
    }

    /// The last value of a row is taken for the expected one.
    fn add_case(&mut self, row: &[Token]) {
        if row.windows(3).any(|mark| mark[0].is("mark") && mark[2].is_any(&["skip", "xfail"])) {
            return;
        }
        let values = split(last_group(row).filter(|(name, _)| name.len() <= 3).map_or(row, |it| it.1), &[",", "=>"]);
        let values: Vec<_> = values.into_iter().filter(|value| !value[0].is_any(&["id", "marks"])).collect();
        let (expected, inputs) = match values.split_last() {
            Some((expected, inputs)) if !inputs.is_empty() => (*expected, inputs.concat()),
            _ => (&[][..], values.concat()),
        };
        let condition = build(&format!("( $ ) {} ( $ )", expectation::UNKNOWN), &[&inputs, expected]);
        self.add(&condition, &super::syntax::excerpt(&spelled(row)), Reach::default(), true);
    }
}

/// The elements of the longest list in an expression such as `[a, b].iter()` or `[]struct{…}{a, b}`.
fn rows(list: &[Token]) -> Vec<&[Token]> {
    let mut list = list;
    // A variable's value stands in parentheses.
    for _ in 0..4 {
        match first_group(list) {
            Some((inside, _)) if list[0].is("(") && split(inside, &[","]).len() == 1 => list = bare(inside),
            _ => break,
        }
    }
    let is_list = |at: &usize| !list[*at].is("(") || *at == 0;
    let groups = top_level(list).filter(is_list).filter_map(|at| first_group(&list[at..]));
    groups.map(|(inside, _)| split(inside, &[","])).max_by_key(Vec::len).unwrap_or_default()
}

fn spelled(tokens: &[Token]) -> String {
    let spell = |token: &Token| match token.kind {
        TokenKind::String => string_literal(&token.text),
        _ if token.is_any(&[",", ":"]) => format!("{} ", token.text),
        _ if token.is("=>") => " => ".to_owned(),
        _ => token.text.clone(),
    };
    tokens.iter().take(100).map(spell).collect()
}
