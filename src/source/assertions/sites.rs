//! Finds the assertions, calls and tables of cases in the text of one test or helper.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::expectation::{UNKNOWN, always_holds, is_reflexive};
use super::matchers;
use super::reach::{Exit, Flaw, Reach, field_holds, is_if};
use crate::source::expression::{TokenList, bare, build, chain_start, first_group, has_word, plain, split, substitute};
use crate::source::syntax::{Grammar, Next, excerpt, field, function_name, parameter_names, parts, walk};
use crate::source::tokens::Token;

/// Code that is nested deeper is not read, which keeps the work linear.
const DEEPEST: usize = 120;
/// An expression does not grow past this when values replace its variables.
pub const MOST_TOKENS: usize = 400;
const MOST_EXITS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// A call that matters only if it leads to a helper.
    Call,
    /// It can fail the test, but is not what the test is about, as with `unwrap` in the set-up.
    MayFail,
    /// It asserts this condition.
    Asserts(Vec<Token>),
    /// A list of cases, which the code in the site's range is run with.
    Table(Vec<Token>),
}

/// A place that may fail a test. Local variables in it are replaced by their values.
#[derive(Debug)]
pub struct Site {
    pub role: Role,
    pub callee: String,
    pub arguments: Vec<Vec<Token>>,
    pub written: String,
    pub range: Range<usize>,
    pub reach: Reach,
    /// What is wrong with the condition itself.
    pub flaw: Option<Flaw>,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Range<usize>,
    pub sites: Vec<Site>,
}

/// One test or helper, as it is written.
#[derive(Debug, Default)]
pub struct Definition {
    pub tokens: Vec<Token>,
    /// The first stands for a test itself, or for what lies outside a helper's functions.
    pub functions: Vec<Function>,
    /// The values that it gives to names outside any function.
    pub constants: HashMap<String, Vec<Token>>,
    /// Its calls that skip a test, as they are written.
    pub skips: Vec<String>,
}

impl Definition {
    pub fn of_test(grammar: Grammar, code: &str) -> Self {
        Self::read(grammar, code, true)
    }

    pub fn of_helper(grammar: Grammar, code: &str) -> Self {
        Self::read(grammar, code, false)
    }

    fn read(grammar: Grammar, code: &str, is_test: bool) -> Self {
        let text = &grammar.standalone(code);
        let Some(tree) = grammar.parse(text) else { return Self::default() };
        let list = TokenList::new(grammar, tree.root_node(), text);
        let mut definition = Self::default();
        definition.functions.push(Function { body: 0..list.tokens.len(), ..Function::default() });
        let mut reader = DefinitionReader {
            grammar,
            text,
            list: &list,
            definition,
            open: vec![],
            awaits_test: is_test && !grammar.is_script(),
            values: HashMap::new(),
            exits: vec![],
            asserted: 0..0,
        };
        walk(tree.root_node(), |node, ancestors| reader.visit(node, ancestors));
        Self { tokens: list.tokens.clone(), ..reader.definition }
    }
}

struct DefinitionReader<'a> {
    grammar: Grammar,
    text: &'a str,
    list: &'a TokenList,
    definition: Definition,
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
        (name, rest) = (format!("{name}.{}", member.text), after);
    }
    let group = match rest {
        [bang, after @ ..] if bang.is("!") => first_group(after),
        [open, ..] if open.is("(") => first_group(rest),
        _ => None,
    };
    Chain { name, arguments: group.map(|(inside, _)| split(inside, &[","])), rest: group.map_or(rest, |group| group.1) }
}

impl<'a> DefinitionReader<'a> {
    fn visit(&mut self, node: Node, ancestors: &[Node]) -> Next {
        while self.open.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
        if ancestors.len() > DEEPEST {
            return Next::Skip;
        }
        if node.child_count() > 0 {
            self.define(node, ancestors);
            self.bind(node);
            self.bind_content(node, ancestors);
            self.read_statement(node, ancestors);
        } else if let Some(at) = self.list.range(node).next() {
            self.read_token(at, ancestors);
        }
        Next::Descend
    }

    fn define(&mut self, node: Node, ancestors: &[Node]) {
        let Some(name) = function_name(node, ancestors, self.text) else { return };
        if std::mem::take(&mut self.awaits_test) {
            return;
        }
        let parameters = parameter_names(node, self.text);
        self.values.retain(|name, _| !parameters.contains(name));
        let body = self
            .list
            .range(node.child_by_field_name("body").or_else(|| node.child_by_field_name("right")).unwrap_or(node));
        self.open.push((node.end_byte(), self.definition.functions.len()));
        self.definition.functions.push(Function { name: name.to_owned(), parameters, body, sites: vec![] });
    }

    fn resolved(&self, tokens: &[Token], limit: usize) -> Vec<Token> {
        substitute(tokens, limit, |name| self.values.get(name).map(Vec::as_slice))
    }

    /// Remembers the value of a variable, so that naming a value changes no assertion.
    fn bind(&mut self, node: Node) {
        let kinds = ["let_declaration", "const_item", "static_item", "assignment", "variable_declarator"];
        let go_kinds = ["short_var_declaration", "var_spec", "const_spec", "assignment_statement"];
        let is_binding = kinds.contains(&node.kind()) || go_kinds.contains(&node.kind());
        let value = if is_binding { self.list.field(node, &["value", "right"]) } else { &[] };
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
                self.definition.constants.insert(name.text.clone(), value.clone());
            }
            self.values.insert(name.text.clone(), value);
        }
    }

    /// In Rust's `match result { Ok(value) => … }` and `let Ok(value) = result`, `value` stands for `result`.
    fn bind_content(&mut self, node: Node, ancestors: &[Node]) {
        let holds_value =
            |outer: &&Node| matches!(outer.kind(), "match_expression" | "let_condition" | "let_declaration");
        if node.kind() == "tuple_struct_pattern"
            && let [_, _, name, _] = self.list.of(node)
            && let Some(holder) = ancestors.iter().rfind(holds_value)
            && !name.is("_")
        {
            self.values.insert(name.text.clone(), self.resolved(self.list.field(*holder, &["value"]), MOST_TOKENS));
        }
    }

    fn read_statement(&mut self, node: Node, ancestors: &[Node]) {
        let list = self.list;
        match node.kind() {
            "assert_statement" => {
                let condition = parts(node).first().map_or(&[][..], |condition| list.of(*condition));
                self.assert(condition.to_vec(), list.range(node), ancestors, None);
            }
            "for_expression" | "for_statement" | "for_in_statement" => {
                let clause = node.named_child(0).filter(|clause| clause.kind() == "range_clause").unwrap_or(node);
                self.table(list.field(clause, &["value", "right"]), list.range(node));
            }
            // A macro that stands where a test would is one that writes tests.
            "macro_invocation" if self.awaits_test && ancestors.len() <= 2 => {
                let inside = parts(node).pop().and_then(|tree| first_group(list.of(tree))).map_or(&[][..], |it| it.0);
                let rows = split(inside, &[",", ";"]);
                let is_row = |row: &&[Token]| row.len() > 3 && row[0].is_name() && !row[1].is_any(&["::", "!", "."]);
                let rows = if rows.iter().all(is_row) { rows } else { vec![inside] };
                for row in rows {
                    let values =
                        row.iter().skip_while(|token| token.is_name()).skip_while(|token| token.is_any(&[":", ","]));
                    self.table(&build("[ ( $ ) ]", &[&values.cloned().collect::<Vec<_>>()]), 0..usize::MAX);
                }
            }
            "use_as_clause" | "ERROR" if list.of(node).iter().any(|token| token.is("as")) => {
                let name = list.of(node).last().map(|name| name.text.clone()).unwrap_or_default();
                self.definition.functions.push(Function { name, ..Function::default() });
            }
            _ => {
                let Some(exit) = Exit::read(node, ancestors, list, self.text) else { return };
                // Leaving after a check, as in `t.Error(…); continue`, skips nothing that had to run.
                let block = ancestors.iter().rfind(|outer| outer.kind().ends_with("block"));
                let follows_a_check = block.is_some_and(|block| list.range(*block).start < self.asserted.end);
                if self.exits.len() < MOST_EXITS && !(follows_a_check && exit.is_conditional()) {
                    self.exits.push(exit);
                }
            }
        }
    }

    fn table(&mut self, list: &[Token], range: Range<usize>) {
        let role = Role::Table(self.resolved(list, usize::MAX));
        let (callee, arguments, written, reach, flaw) = Default::default();
        self.push(Site { role, callee, arguments, written, range, reach, flaw });
    }

    fn push(&mut self, site: Site) {
        let function = self.open.last().map_or(0, |(_, index)| *index);
        self.definition.functions[function].sites.push(site);
    }

    fn written(&self, range: &Range<usize>) -> String {
        let bytes = self.list.bytes.get(range.start).zip(self.list.bytes.get(range.end.saturating_sub(1)));
        bytes.and_then(|(first, last)| self.text.get(first.start..last.end)).map(excerpt).unwrap_or_default()
    }

    fn site(&self, role: Role, range: Range<usize>, ancestors: &[Node], own_if: Option<Node>) -> Site {
        let byte = ancestors.last().map_or(0, Node::start_byte).max(self.list.bytes[range.start].start);
        let reach = Reach::of(byte, ancestors, own_if, &self.exits, self.list, self.text);
        Site { role, callee: String::new(), arguments: vec![], written: self.written(&range), range, reach, flaw: None }
    }

    /// `call` is what was called. A helper of that name, if there is one, decides what is really asserted.
    fn assert(&mut self, condition: Vec<Token>, range: Range<usize>, ancestors: &[Node], call: Option<&Chain>) {
        if matches!(bare(&condition), [only] if only.is_any(&["false", "False", "0"])) {
            return self.fail(range, ancestors);
        }
        let reflexive = || is_reflexive(&condition).then_some(Flaw::Reflexive);
        let arguments = call.iter().flat_map(|call| call.arguments.iter().flatten());
        let site = Site {
            callee: call.map(|call| call.name.clone()).unwrap_or_default(),
            arguments: arguments.map(|argument| self.resolved(argument, MOST_TOKENS)).collect(),
            flaw: always_holds(&condition).then_some(Flaw::AlwaysTrue).or_else(reflexive),
            ..self.site(Role::Asserts(self.resolved(&condition, MOST_TOKENS)), range.clone(), ancestors, None)
        };
        self.asserted = range;
        self.push(site);
    }

    /// A call that always fails asserts that it is not reached.
    fn fail(&mut self, range: Range<usize>, ancestors: &[Node]) {
        let (list, byte) = (self.list, self.list.bytes[range.start].start);
        let is_branch = |outer: &&Node| {
            is_if(**outer)
                || matches!(outer.kind(), "match_expression" | "try_statement")
                || outer.kind() == "let_declaration" && field_holds(**outer, "alternative", byte)
        };
        let branch = ancestors.iter().rfind(is_branch).copied();
        let in_macro = self.condition_in_macro(ancestors).filter(|_| branch.is_none());
        let role = match branch.map(|branch| (branch, list.field(branch, &["condition", "value", "body"]))) {
            None => match in_macro.clone().and_then(|condition| list.tokens.get(condition)) {
                Some(condition) => Role::Asserts(self.resolved(&build("! ( $ )", &[condition]), MOST_TOKENS)),
                None => Role::MayFail,
            },
            Some((_, [err, not, _])) if err.is("err") && not.is("!=") => Role::MayFail,
            Some((branch, condition)) if is_if(branch) && !condition.starts_with(&[plain("let")]) => {
                let pattern = if field_holds(branch, "consequence", byte) { "! ( $ )" } else { "$" };
                Role::Asserts(self.resolved(&build(pattern, &[condition]), MOST_TOKENS))
            }
            Some((_, tested)) => {
                Role::Asserts(self.resolved(&build(&format!("( $ ) {UNKNOWN} ( )"), &[tested]), MOST_TOKENS))
            }
        };
        let mut site = self.site(role, range.clone(), ancestors, branch);
        if let Some(branch) = branch.filter(|branch| is_if(*branch)) {
            site.written = excerpt(&format!("if {} …", field(branch, "condition", self.text)));
        } else if let Some(condition) = in_macro {
            site.written = excerpt(&format!("if {} …", self.written(&condition)));
        }
        self.asserted = range;
        self.push(site);
    }

    /// The condition of the `if` around a place in a Rust macro, where the grammar sees only brackets.
    fn condition_in_macro(&self, ancestors: &[Node]) -> Option<Range<usize>> {
        let [.., outer, block] = ancestors else { return None };
        let end = self.list.range(*block).start;
        let before = self.list.tokens.get(self.list.range(*outer).start..end)?;
        let statement = before.rsplit(|token| token.is_any(&["{", "}", ";"])).next()?;
        let condition = statement.strip_prefix(&[plain("if")]).filter(|_| block.kind() == "token_tree")?;
        Some(end - condition.len()..end)
    }

    fn read_token(&mut self, at: usize, ancestors: &[Node]) {
        let tokens = &self.list.tokens;
        let token = &tokens[at];
        let keywords: &[&str] = if self.grammar == Grammar::Rust { &["?"] } else { &["raise", "throw", "should"] };
        if token.is_any(keywords) {
            return match tokens.get(at + 1) {
                Some(error) if error.is("AssertionError") => self.fail(at..at + 2, ancestors),
                _ => self.push(self.site(Role::MayFail, at..at + 1, ancestors, None)),
            };
        }
        let is_declared = at > 0 && tokens[at - 1].is_any(&["fn", "def", "func", "function"]);
        if !token.is_name() || is_declared || self.grammar == Grammar::Python && token.is("assert") {
            return;
        }
        let called = chain(&token.text, &tokens[at + 1..]);
        let is_library = token.is_any(&["assert", "require", "expect"]) && !(at > 0 && tokens[at - 1].is("."));
        let is_own_call = called.arguments.is_some() && called.name == token.text;
        if !(is_own_call || is_library && called.arguments.is_some() || token.is("should_panic")) {
            return;
        }
        let range = chain_start(tokens, at)..tokens.len() - called.rest.len();
        let receiver = tokens.get(range.start..at.saturating_sub(1)).unwrap_or_default();
        let arguments = called.arguments.clone().unwrap_or_default();
        if self.read_runner_call(token, receiver, &arguments, &range, ancestors) {
            return;
        }
        let is_asserted = self.asserted.contains(&at);
        if !is_asserted && self.read_assertion(&called, receiver, range.clone(), ancestors) {
            return;
        }
        let role = if is_asserted { Role::Call } else { self.role_of_call(at, &arguments, &range, ancestors) };
        let arguments = arguments.iter().map(|argument| self.resolved(argument, MOST_TOKENS)).collect();
        self.push(Site { callee: token.text.clone(), arguments, ..self.site(role, range, ancestors, None) });
    }

    /// Reads a call that skips the test or lists its cases, and says whether it was one.
    fn read_runner_call(
        &mut self,
        name: &Token,
        receiver: &[Token],
        arguments: &[&[Token]],
        range: &Range<usize>,
        ancestors: &[Node],
    ) -> bool {
        let is_within = |kind| ancestors.iter().any(|outer| outer.kind() == kind);
        let owners = ["pytest", "mark", "unittest", "self", "t", "tb", "this", "ctx", "context"];
        let is_of_runner = receiver.last().is_none_or(|owner| owner.is_any(&owners)) && self.grammar != Grammar::Rust;
        match (name.text.as_str(), arguments) {
            ("parametrize", [_, list, ..]) | ("each" | "for" | "expand", [list]) => self.table(list, 0..usize::MAX),
            ("forEach", _) => self.table(receiver, range.clone()),
            ("case" | "test_case", _) if is_within("attribute_item") => {
                self.table(&build("[ ( $ ) ]", &[&arguments.join(&plain(","))]), 0..usize::MAX);
            }
            (
                "skip" | "skipif" | "xfail" | "importorskip" | "skipTest" | "SkipTest" | "Skip" | "Skipf" | "SkipNow",
                _,
            ) if is_of_runner && !is_within("keyword_argument") && !is_within("decorator") => {
                self.definition.skips.push(self.written(range));
            }
            _ => return false,
        }
        true
    }

    /// Reads a call of a known assertion library, and says whether it was one.
    fn read_assertion(
        &mut self,
        called: &Chain,
        receiver: &[Token],
        mut range: Range<usize>,
        ancestors: &[Node],
    ) -> bool {
        let (list, name) = (self.list, called.name.as_str());
        let mut values = called.arguments.clone().unwrap_or_default();
        let is_go = self.grammar == Grammar::Go;
        let condition = match name {
            "panic" | "fail" if receiver.len() <= 1 => None,
            "assert.fail" | "assert.Fail" | "require.Fail" => None,
            "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow"
                if is_go
                    && matches!(receiver, [owner] if !owner.is_any(&["fmt", "err", "log", "http"]))
                    && ancestors.iter().rev().nth(2).is_some_and(|outer| outer.kind() == "expression_statement") =>
            {
                None
            }
            "unwrap_err" | "expect_err" => Some(build("( $ ) . is_err ( )", &[receiver])),
            "should_panic" => {
                let body = called.rest.iter().position(|token| token.is("{")).map(|at| &called.rest[at..]);
                Some(build("( $ ) . raises ( $ )", &[body.unwrap_or_default(), &values.concat()]))
            }
            "raises" | "warns" | "assertRaises" | "assertRaisesRegex" | "assertWarns" | "assertWarnsRegex" => {
                let byte = list.bytes[range.start].start;
                let is_own = |outer: &&Node| outer.kind() == "with_statement" && !field_holds(**outer, "body", byte);
                let tested = match ancestors.iter().rfind(is_own) {
                    Some(with) => list.field(*with, &["body"]).to_vec(),
                    None => values.split_off(values.len().min(1)).concat(),
                };
                Some(build("( $ ) . raises ( $ )", &[&tested, &values.concat()]))
            }
            "expect" | "expect.soft" if self.grammar.is_script() && receiver.is_empty() => {
                let matcher = chain("expect", called.rest);
                range.end = list.tokens.len() - matcher.rest.len();
                values.truncate(1);
                values.extend(matcher.arguments.unwrap_or_default());
                let known = matchers::condition(&matcher.name, &values);
                // Without a matcher, `expect` checks nothing.
                let idle = (matcher.name == "expect").then(|| vec![plain("true")]);
                Some(idle.or(known).unwrap_or_else(|| matchers::unknown(&matcher.name, &values)))
            }
            _ if has_word(name, "assert") || is_go && name.starts_with("require.") => {
                if is_go && values.first().is_some_and(|first| matches!(first, [t] if t.is("t"))) {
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
            Some(condition) => self.assert(condition, range, ancestors, Some(called)),
            None => self.fail(range, ancestors),
        }
        true
    }

    /// What a call means to the test if it leads to no helper that we can read.
    fn role_of_call(&self, at: usize, arguments: &[&[Token]], range: &Range<usize>, ancestors: &[Node]) -> Role {
        let tokens = &self.list.tokens;
        let (name, before) = (tokens[at].text.as_str(), range.start.checked_sub(1).map(|before| &tokens[before]));
        let takes_t = self.grammar == Grammar::Go && matches!(arguments.first(), Some([t]) if t.is("t"));
        // If its result is kept, it is the code under test.
        let is_checker = has_word(name, "check verify ensure expect must should")
            && !before.is_some_and(|before| before.is_any(&["=", ":="]));
        let is_method = self.grammar == Grammar::Rust && at > 0 && tokens[at - 1].is(".");
        let is_statement = || {
            let statement = ancestors.iter().rfind(|outer| outer.kind() == "expression_statement");
            statement.is_some_and(|statement| {
                let whole = self.list.range(*statement);
                whole.start == range.start && whole.end <= range.end + 1
            })
        };
        let checks_a_value = arguments.len() > usize::from(takes_t) && !name.ends_with("NoError") && name != "require";
        let is_assertion = has_word(name, "assert snapshot") && name != "assert" && (!is_method || is_statement());
        if checks_a_value && (is_assertion || (is_checker && !is_method || takes_t) && is_statement()) {
            return Role::Asserts(self.resolved(&matchers::unknown(name, arguments), MOST_TOKENS));
        }
        let is_query = self.grammar.is_script() && (name.starts_with("getBy") || name.starts_with("findBy"));
        let may_fail = has_word(name, "assert snapshot panic unreachable fail bail raises warns")
            || is_method && matches!(name, "unwrap" | "expect");
        if may_fail || is_checker || takes_t || is_query { Role::MayFail } else { Role::Call }
    }
}
