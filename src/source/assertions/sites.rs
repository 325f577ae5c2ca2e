//! Finds the assertions, calls and tables of cases in the text of one test or helper.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::expectation::{UNKNOWN, always_holds, is_reflexive};
use super::matchers;
use super::reach::{Exit, Flaw, Reach, is_if};
use crate::source::construct::Construct;
use crate::source::expression::{bare, build, chain_start, first_group, has_word, split, substitute};
use crate::source::lang::Language;
use crate::source::syntax::{Next, SyntaxNode, excerpt, parts};
use crate::source::tokens::{Token, TokenList, plain};

/// Code that is nested deeper is not read, which keeps the work linear.
const DEEPEST: usize = 120;
/// An expression does not grow past this when values replace its variables.
pub const MOST_TOKENS: usize = 400;
const MOST_EXITS: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SiteRole {
    /// A call that matters only if it leads to a helper.
    #[default]
    Call,
    /// It can fail the test, but is not what the test is about, as with `unwrap` in the set-up.
    MayFail,
    /// It asserts this condition.
    Asserts(Vec<Token>),
    /// A list of cases, which the code in the site's range is run with.
    Table(Vec<Token>),
}

/// A place that may fail a test. Local variables in it are replaced by their values.
#[derive(Debug, Default)]
pub struct CheckSite {
    pub role: SiteRole,
    pub callee: String,
    pub arguments: Vec<Vec<Token>>,
    pub written: String,
    pub range: Range<usize>,
    pub reach: Reach,
    /// What is wrong with the condition itself.
    pub flaw: Option<Flaw>,
}

#[derive(Debug, Default)]
pub struct FunctionSites {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Range<usize>,
    pub sites: Vec<CheckSite>,
}

/// One test or helper, as it is written.
#[derive(Debug, Default)]
pub struct ParsedCode {
    pub tokens: Vec<Token>,
    /// The first stands for a test itself, or for what lies outside a helper's functions.
    pub functions: Vec<FunctionSites>,
    /// The values that it gives to names outside any function.
    pub constants: HashMap<String, Vec<Token>>,
    /// Its calls that skip a test, as they are written.
    pub skips: Vec<String>,
}

impl ParsedCode {
    pub fn of_test(language: &dyn Language, code: &str) -> Self {
        Self::read(language, code, true)
    }

    pub fn of_helper(language: &dyn Language, code: &str) -> Self {
        Self::read(language, code, false)
    }

    fn read(language: &dyn Language, code: &str, is_test: bool) -> Self {
        let (grammar, text) = (language.grammar(), &language.standalone(code));
        let Some(tree) = grammar.parse(text) else { return Self::default() };
        let list = TokenList::new(grammar, tree.root_node(), text);
        let mut parsed = Self::default();
        parsed.functions.push(FunctionSites { body: 0..list.tokens.len(), ..FunctionSites::default() });
        let mut reader = SiteReader {
            language,
            text,
            list: &list,
            parsed,
            open: vec![],
            awaits_test: is_test && !language.test_style().has_titles,
            values: HashMap::new(),
            exits: vec![],
            asserted: 0..0,
        };
        grammar.walk(tree.root_node(), text, |at| reader.visit(at));
        Self { tokens: list.tokens.clone(), ..reader.parsed }
    }
}

struct SiteReader<'a> {
    language: &'a dyn Language,
    text: &'a str,
    list: &'a TokenList,
    parsed: ParsedCode,
    /// The named functions around the current node: the byte at which each ends, and its index.
    open: Vec<(usize, usize)>,
    /// The next function is the test itself.
    awaits_test: bool,
    values: HashMap<String, Vec<Token>>,
    exits: Vec<Exit>,
    /// The tokens of the latest assertion.
    asserted: Range<usize>,
}

/// A name with the members and the arguments that follow it, as in `assert.equal(a, b)`.
struct Chain<'t> {
    /// Joined by dots.
    name: String,
    /// `None` if nothing is called.
    arguments: Option<Vec<&'t [Token]>>,
    rest: &'t [Token],
}

fn chain<'t>(name: &str, mut rest: &'t [Token]) -> Chain<'t> {
    let mut name = name.to_owned();
    while let [dot, member, after @ ..] = rest
        && dot.is(".")
        && name.len() < 100
    {
        name = format!("{name}.{}", member.text);
        rest = after;
    }
    let group = match rest {
        [bang, after @ ..] if bang.is("!") => first_group(after),
        [open, ..] if open.is("(") => first_group(rest),
        _ => None,
    };
    Chain { name, arguments: group.map(|(inside, _)| split(inside, &[","])), rest: group.map_or(rest, |group| group.1) }
}

impl SiteReader<'_> {
    fn visit(&mut self, at: SyntaxNode) -> Next {
        while self.open.pop_if(|(end, _)| *end <= at.node.start_byte()).is_some() {}
        if at.ancestors.len() > DEEPEST {
            return Next::Skip;
        }
        if at.node.child_count() > 0 {
            self.define(at);
            if at.is(Construct::Binding) {
                self.bind(at.node);
            }
            if let Some((name, value)) = self.language.unwrapped(at, self.list) {
                self.values.insert(name.text.clone(), self.resolved(value, MOST_TOKENS));
            }
            self.read_statement(at);
        } else if let Some(index) = self.list.range(at.node).next() {
            self.read_token(index, at);
        }
        Next::Descend
    }

    fn define(&mut self, at: SyntaxNode) {
        let Some(name) = at.function_name() else { return };
        if std::mem::take(&mut self.awaits_test) {
            return;
        }
        let parameters = at.parameter_names();
        self.values.retain(|name, _| !parameters.contains(name));
        let body = self.list.range(at.child("body").or_else(|| at.child("right")).unwrap_or(at.node));
        self.open.push((at.node.end_byte(), self.parsed.functions.len()));
        self.parsed.functions.push(FunctionSites { name: name.to_owned(), parameters, body, sites: vec![] });
    }

    fn resolved(&self, tokens: &[Token], limit: usize) -> Vec<Token> {
        substitute(tokens, limit, |name| self.values.get(name).map(Vec::as_slice))
    }

    /// Remembers the value of a variable, so that naming a value changes no assertion.
    fn bind(&mut self, node: Node) {
        let value = self.list.field(node, &["value", "right"]);
        if value.is_empty() || value.len() > 50 * MOST_TOKENS {
            return;
        }
        let names = split(bare(self.list.field(node, &["pattern", "name", "left"])), &[","]);
        let (value, is_function) = (self.resolved(value, MOST_TOKENS), value.iter().any(|token| token.is("lambda")));
        for (place, name) in names.into_iter().enumerate() {
            let [name] = name else { continue };
            let is_function = is_function || value[0].is_any(&["|", "||", "move", "func", "function", "async"]);
            if is_function || split(&value, &["=>"]).len() > 1 {
                self.values.remove(&name.text);
                continue;
            }
            let value = if place == 0 { value.clone() } else { build("$ . $", &[&value, std::slice::from_ref(name)]) };
            if self.open.is_empty() {
                self.parsed.constants.insert(name.text.clone(), value.clone());
            }
            self.values.insert(name.text.clone(), value);
        }
    }

    fn read_statement(&mut self, at: SyntaxNode) {
        let (list, node) = (self.list, at.node);
        if at.is(Construct::Assert) {
            let condition = parts(node).first().map_or(&[][..], |condition| list.of(*condition));
            self.assert(condition.to_vec(), list.range(node), at, None);
        } else if at.is(Construct::Loop) {
            let mut clauses = [node].into_iter().chain(node.named_child(0));
            if let Some(clause) = clauses.find(|clause| at.grammar.is(*clause, Construct::ForEach)) {
                self.table(list.field(clause, &["value", "right"]), list.range(node));
            }
        } else if at.is(Construct::MacroCall) && self.awaits_test && at.ancestors.len() <= 2 {
            self.read_test_macro(node);
        } else if (at.is(Construct::Alias) || node.is_error()) && list.of(node).iter().any(|token| token.is("as")) {
            let name = list.of(node).last().map(|name| name.text.clone()).unwrap_or_default();
            self.parsed.functions.push(FunctionSites { name, ..FunctionSites::default() });
        } else if let Some(exit) = Exit::read(at, list) {
            // Leaving after a check, as in `t.Error(…); continue`, skips nothing that had to run.
            let block = at.around().find(|outer| outer.kind().ends_with("block"));
            let follows_a_check = block.is_some_and(|block| list.range(block.node).start < self.asserted.end);
            if self.exits.len() < MOST_EXITS && !(follows_a_check && exit.is_conditional()) {
                self.exits.push(exit);
            }
        }
    }

    /// A macro that stands where a test would is one that writes tests.
    fn read_test_macro(&mut self, node: Node) {
        let list = self.list;
        let inside = parts(node).pop().and_then(|tree| first_group(list.of(tree))).map_or(&[][..], |it| it.0);
        let rows = split(inside, &[",", ";"]);
        let is_row = |row: &&[Token]| row.len() > 3 && row[0].is_name() && !row[1].is_any(&["::", "!", "."]);
        let rows = if rows.iter().all(is_row) { rows } else { vec![inside] };
        for row in rows {
            let values = row.iter().skip_while(|token| token.is_name()).skip_while(|token| token.is_any(&[":", ","]));
            self.table(&build("[ ( $ ) ]", &[&values.cloned().collect::<Vec<_>>()]), 0..usize::MAX);
        }
    }

    fn table(&mut self, list: &[Token], range: Range<usize>) {
        let role = SiteRole::Table(self.resolved(list, usize::MAX));
        self.push(CheckSite { role, range, ..CheckSite::default() });
    }

    fn push(&mut self, site: CheckSite) {
        let function = self.open.last().map_or(0, |(_, index)| *index);
        self.parsed.functions[function].sites.push(site);
    }

    fn written(&self, range: &Range<usize>) -> String {
        let bytes = self.list.bytes.get(range.start).zip(self.list.bytes.get(range.end.saturating_sub(1)));
        bytes.and_then(|(first, last)| self.text.get(first.start..last.end)).map(excerpt).unwrap_or_default()
    }

    fn site(&self, role: SiteRole, range: Range<usize>, at: SyntaxNode, own_if: Option<Node>) -> CheckSite {
        let byte = at.ancestors.last().map_or(0, Node::start_byte).max(self.list.bytes[range.start].start);
        let reach = Reach::of(self.language, at, byte, own_if, &self.exits, self.list);
        CheckSite { role, written: self.written(&range), range, reach, ..CheckSite::default() }
    }

    /// `call` is what was called. A helper of that name, if there is one, decides what is really asserted.
    fn assert(&mut self, condition: Vec<Token>, range: Range<usize>, at: SyntaxNode, call: Option<&Chain>) {
        if matches!(bare(&condition), [only] if only.is_any(&["false", "False", "0"])) {
            return self.fail(range, at);
        }
        let reflexive = || is_reflexive(&condition).then_some(Flaw::Reflexive);
        let arguments = call.iter().flat_map(|call| call.arguments.iter().flatten());
        let site = CheckSite {
            callee: call.map(|call| call.name.clone()).unwrap_or_default(),
            arguments: arguments.map(|argument| self.resolved(argument, MOST_TOKENS)).collect(),
            flaw: always_holds(&condition).then_some(Flaw::AlwaysTrue).or_else(reflexive),
            ..self.site(SiteRole::Asserts(self.resolved(&condition, MOST_TOKENS)), range.clone(), at, None)
        };
        self.asserted = range;
        self.push(site);
    }

    /// A call that always fails asserts that it is not reached.
    fn fail(&mut self, range: Range<usize>, at: SyntaxNode) {
        let (list, byte) = (self.list, self.list.bytes[range.start].start);
        let is_branch = |outer: &SyntaxNode| {
            is_if(*outer)
                || outer.is(Construct::Handler)
                || outer.is(Construct::Binding) && outer.field_holds("alternative", byte)
        };
        let branch = at.around().find(is_branch);
        let in_macro = self.condition_in_macro(at).filter(|_| branch.is_none());
        let role = match branch.map(|branch| (branch, list.field(branch.node, &["condition", "value", "body"]))) {
            None => match in_macro.clone().and_then(|condition| list.tokens.get(condition)) {
                Some(condition) => SiteRole::Asserts(self.resolved(&build("! ( $ )", &[condition]), MOST_TOKENS)),
                None => SiteRole::MayFail,
            },
            Some((_, [err, not, _])) if err.is("err") && not.is("!=") => SiteRole::MayFail,
            Some((branch, condition)) if is_if(branch) && !condition.starts_with(&[plain("let")]) => {
                let pattern = if branch.field_holds("consequence", byte) { "! ( $ )" } else { "$" };
                SiteRole::Asserts(self.resolved(&build(pattern, &[condition]), MOST_TOKENS))
            }
            Some((_, tested)) => {
                SiteRole::Asserts(self.resolved(&build(&format!("( $ ) {UNKNOWN} ( )"), &[tested]), MOST_TOKENS))
            }
        };
        let mut site = self.site(role, range.clone(), at, branch.map(|branch| branch.node));
        if let Some(branch) = branch.filter(|branch| is_if(*branch)) {
            site.written = excerpt(&format!("if {} …", branch.code_of("condition")));
        } else if let Some(condition) = in_macro {
            site.written = excerpt(&format!("if {} …", self.written(&condition)));
        }
        self.asserted = range;
        self.push(site);
    }

    /// The condition of the `if` around a place in a macro, where the grammar sees only brackets.
    fn condition_in_macro(&self, at: SyntaxNode) -> Option<Range<usize>> {
        let [.., outer, block] = at.ancestors else { return None };
        let end = self.list.range(*block).start;
        let before = self.list.tokens.get(self.list.range(*outer).start..end)?;
        let statement = before.rsplit(|token| token.is_any(&["{", "}", ";"])).next()?;
        let condition = statement.strip_prefix(&[plain("if")]).filter(|_| at.parent_is(Construct::TokenTree))?;
        Some(end - condition.len()..end)
    }

    fn read_token(&mut self, index: usize, at: SyntaxNode) {
        let tokens = &self.list.tokens;
        let (token, follows) = (&tokens[index], |word| index > 0 && tokens[index - 1].is(word));
        if token.is_any(self.language.test_style().failing_words) {
            return match tokens.get(index + 1) {
                Some(error) if error.is("AssertionError") => self.fail(index..index + 2, at),
                _ => self.push(self.site(SiteRole::MayFail, index..index + 1, at, None)),
            };
        }
        let is_keyword = token.is("assert") && !at.node.is_named();
        if !token.is_name() || is_keyword || follows(self.language.spelling().function) {
            return;
        }
        let called = chain(&token.text, &tokens[index + 1..]);
        let is_library = token.is_any(&["assert", "require", "expect"]) && !follows(".");
        let is_own_call = called.arguments.is_some() && called.name == token.text;
        if !(is_own_call || is_library && called.arguments.is_some() || token.is("should_panic")) {
            return;
        }
        let range = chain_start(tokens, index)..tokens.len() - called.rest.len();
        let receiver = tokens.get(range.start..index.saturating_sub(1)).unwrap_or_default();
        let arguments = called.arguments.clone().unwrap_or_default();
        if self.read_runner_call(token, receiver, &arguments, &range, at) {
            return;
        }
        let is_asserted = self.asserted.contains(&index);
        if !is_asserted && self.read_assertion(&called, receiver, range.clone(), at) {
            return;
        }
        let role = if is_asserted { SiteRole::Call } else { self.role_of_call(index, &arguments, &range, at) };
        let arguments = arguments.iter().map(|argument| self.resolved(argument, MOST_TOKENS)).collect();
        self.push(CheckSite { callee: token.text.clone(), arguments, ..self.site(role, range, at, None) });
    }

    /// Reads a call that skips the test or lists its cases, and says whether it was one.
    fn read_runner_call(
        &mut self,
        name: &Token,
        receiver: &[Token],
        arguments: &[&[Token]],
        range: &Range<usize>,
        at: SyntaxNode,
    ) -> bool {
        let is_within = |construct| at.around().any(|outer| outer.is(construct));
        let owners = ["pytest", "mark", "unittest", "self", "t", "tb", "this", "ctx", "context"];
        let is_of_runner =
            receiver.last().is_none_or(|owner| owner.is_any(&owners)) && self.language.test_style().skips_by_call;
        match (name.text.as_str(), arguments) {
            ("parametrize", [_, list, ..]) | ("each" | "for" | "expand", [list]) => self.table(list, 0..usize::MAX),
            ("forEach", _) => self.table(receiver, range.clone()),
            ("case" | "test_case", _) if is_within(Construct::Attribute) => {
                self.table(&build("[ ( $ ) ]", &[&arguments.join(&plain(","))]), 0..usize::MAX);
            }
            (
                "skip" | "skipif" | "xfail" | "importorskip" | "skipTest" | "SkipTest" | "Skip" | "Skipf" | "SkipNow",
                _,
            ) if is_of_runner && !is_within(Construct::KeywordArgument) && !is_within(Construct::Decorator) => {
                self.parsed.skips.push(self.written(range));
            }
            _ => return false,
        }
        true
    }

    /// Reads a call of a known assertion library, and says whether it was one.
    fn read_assertion(&mut self, called: &Chain, receiver: &[Token], mut range: Range<usize>, at: SyntaxNode) -> bool {
        let (list, name) = (self.list, called.name.as_str());
        let mut values = called.arguments.clone().unwrap_or_default();
        let style = self.language.test_style();
        let condition = match name {
            "panic" | "fail" if receiver.len() <= 1 => None,
            "assert.fail" | "assert.Fail" | "require.Fail" => None,
            _ if self.language.is_failing_call(at, receiver) => None,
            "unwrap_err" | "expect_err" => Some(build("( $ ) . is_err ( )", &[receiver])),
            "should_panic" => {
                let body = called.rest.iter().position(|token| token.is("{")).map(|at| &called.rest[at..]);
                Some(build("( $ ) . raises ( $ )", &[body.unwrap_or_default(), &values.concat()]))
            }
            "raises" | "warns" | "assertRaises" | "assertRaisesRegex" | "assertWarns" | "assertWarnsRegex" => {
                let byte = list.bytes[range.start].start;
                let is_own = |outer: &SyntaxNode| outer.is(Construct::With) && !outer.field_holds("body", byte);
                let tested = match at.around().find(is_own) {
                    Some(with) => list.field(with.node, &["body"]).to_vec(),
                    None => values.split_off(values.len().min(1)).concat(),
                };
                Some(build("( $ ) . raises ( $ )", &[&tested, &values.concat()]))
            }
            "expect" | "expect.soft" if style.has_matchers && receiver.is_empty() => {
                let matcher = chain("expect", called.rest);
                range.end = list.tokens.len() - matcher.rest.len();
                values.truncate(1);
                values.extend(matcher.arguments.unwrap_or_default());
                let known = matchers::condition(&matcher.name, &values);
                // Without a matcher, `expect` checks nothing.
                let idle = (matcher.name == "expect").then(|| vec![plain("true")]);
                Some(idle.or(known).unwrap_or_else(|| matchers::unknown(&matcher.name, &values)))
            }
            _ if has_word(name, "assert") || style.handle.is_some() && name.starts_with("require.") => {
                if self.takes_the_handle(&values) {
                    values.remove(0);
                }
                if has_word(name, "called awaited") {
                    values.insert(0, receiver);
                }
                let known = matchers::condition(name, &values).filter(|_| !name.ends_with(".NoError"));
                let Some(condition) = known else { return false };
                Some(condition)
            }
            _ => return false,
        };
        match condition {
            Some(condition) => self.assert(condition, range, at, Some(called)),
            None => self.fail(range, at),
        }
        true
    }

    fn takes_the_handle(&self, arguments: &[&[Token]]) -> bool {
        matches!((arguments.first(), self.language.test_style().handle), (Some([first]), Some(handle)) if first.is(handle))
    }

    /// What a call means to the test if it leads to no helper that we can read.
    fn role_of_call(&self, index: usize, arguments: &[&[Token]], range: &Range<usize>, at: SyntaxNode) -> SiteRole {
        let tokens = &self.list.tokens;
        let (name, before) = (tokens[index].text.as_str(), range.start.checked_sub(1).map(|before| &tokens[before]));
        let takes_handle = self.takes_the_handle(arguments);
        // If its result is kept, it is the code under test.
        let is_checker = has_word(name, "check verify ensure expect must should")
            && !before.is_some_and(|before| before.is_any(&["=", ":="]));
        let is_method = index > 0 && tokens[index - 1].is(".");
        let is_plain_method = is_method && !self.language.test_style().checks_by_method;
        let is_statement = || {
            let statement = at.around().find(|outer| outer.kind() == "expression_statement");
            statement.is_some_and(|statement| {
                let whole = self.list.range(statement.node);
                whole.start == range.start && whole.end <= range.end + 1
            })
        };
        let checks_a_value =
            arguments.len() > usize::from(takes_handle) && !name.ends_with("NoError") && name != "require";
        let is_assertion =
            has_word(name, "assert snapshot") && name != "assert" && (!is_plain_method || is_statement());
        if checks_a_value && (is_assertion || (is_checker && !is_plain_method || takes_handle) && is_statement()) {
            return SiteRole::Asserts(self.resolved(&matchers::unknown(name, arguments), MOST_TOKENS));
        }
        let may_fail = has_word(name, "assert snapshot panic unreachable fail bail raises warns")
            || self.language.is_demanding_call(name, is_method);
        if may_fail || is_checker || takes_handle { SiteRole::MayFail } else { SiteRole::Call }
    }
}
