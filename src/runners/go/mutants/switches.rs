//! Writes the switches into a Go file.
//!
//! Go has no conditional expression, and the type of an expression is seldom written. So a switch chooses between
//! copies of the nearest thing that needs no type: a condition, a statement, or for a declaration its whole block.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::base::text::regex;
use crate::runners::mutants::baseline::Baseline;
use crate::runners::mutants::mutant::{Mutant, MutantId, Operator, Site, SiteKind, SourceFile};
use crate::runners::mutants::reach::NO_SWITCH;
use crate::source::Construct;
use crate::source::lang::go::GRAMMAR;
use crate::source::syntax::{Next, field, parts, text_of, walk};

/// The most bytes that the copies at one switch may have together. The compiler takes seconds for more.
const LARGEST_SWITCH: usize = 1 << 20;
const TOO_LONG: &str = "the code around this line is too long to be copied for each of its mutations";

static MARK: LazyLock<Regex> = LazyLock::new(|| regex(r"/\*specdeck (copy|switch|end)([\d, ]*)\*/"));

/// How a switch chooses between its copies.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Form {
    Condition,
    Statements,
    /// A function's body. Its top level shares a scope with the parameters, so the original is not put in a block.
    Body(Results),
    /// An expression of this type, outside any function.
    Value(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Results {
    None,
    Unnamed,
    /// The list as it is written.
    Named(String),
}

struct Placement {
    site: Range<usize>,
    form: Form,
    /// The statement before which the mutant counts as reached, unless the switch itself tells.
    reached_at: Option<Range<usize>>,
}

pub struct Rewritten {
    pub text: String,
    pub package: String,
}

/// The file with a switch for each mutant that the baseline has not yet left out. It may leave out more.
pub fn rewritten(file: &SourceFile, baseline: &mut Baseline) -> Option<Rewritten> {
    let (text, tree) = (&file.text, GRAMMAR.parse(&file.text)?);
    let root = tree.root_node();
    let clause = parts(root).into_iter().find(|node| node.kind() == "package_clause")?;
    let (mut mutants, mut forms, mut sizes) = (vec![], HashMap::new(), HashMap::<_, usize>::new());
    for mutant in &file.mutants {
        if baseline.dropped.contains(&mutant.id) || baseline.unjudged.contains_key(&mutant.id) {
            continue;
        }
        let node = root.named_descendant_for_byte_range(mutant.site.start, mutant.site.end)?;
        if mutant.kind == SiteKind::Entry {
            // A variable of the package is set whenever the package loads, which `init` reports.
            let is_in_function = outward(node).any(is_function);
            mutants.push(Mutant { site: if is_in_function { mutant.site.clone() } else { 0..0 }, ..mutant.clone() });
        } else if mutant.operator == Operator::Removal && mutant.kind == SiteKind::Statement && must_terminate(node) {
            baseline.dropped.insert(mutant.id);
        } else if let Some(Placement { site, form, reached_at }) = placement(node, text) {
            let size = sizes.entry(site.clone()).or_default();
            *size += site.len();
            if *size > LARGEST_SWITCH {
                baseline.unjudged.insert(mutant.id, TOO_LONG.into());
                continue;
            }
            mutants.extend(reached_at.map(|site| Mutant { site, kind: SiteKind::Entry, ..mutant.clone() }));
            forms.insert(site.clone(), form);
            mutants.push(Mutant { site, kind: SiteKind::Statement, ..mutant.clone() });
        } else {
            baseline.unjudged.insert(mutant.id, NO_SWITCH.into());
        }
    }
    let (at_load, mutants): (Vec<_>, Vec<_>) = mutants.into_iter().partition(|mutant| mutant.site.is_empty());
    let labels = labels(root, text);
    let placed = SourceFile { mutants, ..file.clone() };
    let switched = placed.with_switches(|_| true, |site| switch(text, &labels, forms.get(&site.range), site));
    Some(Rewritten {
        text: format!("{switched}\nfunc init() {{ specdeckReach({}) }}\n", ids(at_load.iter())),
        package: text_of(*parts(clause).first()?, text).to_owned(),
    })
}

fn outward(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), Node::parent)
}

fn is_field(node: Node, name: &str) -> bool {
    node.parent().and_then(|parent| parent.child_by_field_name(name)) == Some(node)
}

fn is_statement(node: Node) -> bool {
    node.parent().is_some_and(|parent| parent.kind() == "statement_list")
}

fn is_condition(node: Node) -> bool {
    let around: Vec<_> = outward(node).skip(1).take(3).collect();
    match around.iter().map(Node::kind).collect::<Vec<_>>()[..] {
        ["for_statement", ..] => !is_field(node, "body") && !node.kind().ends_with("_clause"),
        ["expression_list", "expression_case", _] => around[2].child_by_field_name("value").is_none(),
        _ => is_field(node, "condition"),
    }
}

fn placement(node: Node, text: &str) -> Option<Placement> {
    // A list of one statement has that statement's bytes.
    let node = if node.kind() == "statement_list" { *parts(node).first()? } else { node };
    let Some(holder) = outward(node).find(|it| is_condition(*it) || is_statement(*it)) else {
        let (value, its_type) = outward(node).find_map(|it| Some((it, written_type(it, text)?))).or_else(|| {
            let first_literal = std::iter::successors(Some(node), |it| it.named_child(0)).find_map(type_of_literal);
            Some((node, first_literal?.to_owned()))
        })?;
        return Some(Placement { site: value.byte_range(), form: Form::Value(its_type), reached_at: None });
    };
    if !is_statement(holder) {
        return Some(Placement { site: holder.byte_range(), form: Form::Condition, reached_at: None });
    }
    let (list, reached_at) = (holder.parent()?, Some(holder.byte_range()));
    // The names and labels that it declares would not be seen outside a branch.
    if !holder.kind().ends_with("_declaration") && holder.kind() != "labeled_statement" {
        return Some(Placement { site: holder.byte_range(), form: Form::Statements, reached_at });
    }
    let block = list.parent()?;
    if let Some(function) = block.parent().filter(|outer| is_function(*outer)) {
        let results = match function.child_by_field_name("result") {
            Some(list) if list.kind() != "parameter_list" => Results::Unnamed,
            Some(list) if parts(list).iter().any(|it| !field(*it, "name", text).is_empty()) => {
                Results::Named(text_of(list, text).to_owned())
            }
            Some(list) if !parts(list).is_empty() => Results::Unnamed,
            _ => Results::None,
        };
        return Some(Placement { site: block.byte_range(), form: Form::Body(results), reached_at });
    }
    let statements: Vec<_> = parts(list).into_iter().filter(|it| it.kind() != "fallthrough_statement").collect();
    let site = statements.first()?.start_byte()..statements.last()?.end_byte();
    Some(Placement { site, form: Form::Statements, reached_at })
}

fn written_type(value: Node, text: &str) -> Option<String> {
    let of_variable = value.parent().and_then(|list| list.parent()).filter(|spec| spec.kind() == "var_spec");
    let written = match of_variable.and_then(|spec| spec.child_by_field_name("type")) {
        Some(declared) => declared,
        // A function's value cannot have its address taken.
        None if value.parent()?.kind() == "unary_expression" => return None,
        None if field(value, "operator", text) == "&" => {
            return Some(format!("*{}", text_of(type_of_composite(value.child_by_field_name("operand")?)?, text)));
        }
        None => type_of_composite(value)?,
    };
    Some(text_of(written, text).to_owned())
}

fn type_of_composite(value: Node) -> Option<Node> {
    let written = value.child_by_field_name("type").filter(|_| value.kind() == "composite_literal");
    written.filter(|written| written.kind() != "implicit_length_array_type")
}

/// Where the place needs another type, the switch does not compile.
fn type_of_literal(node: Node) -> Option<&'static str> {
    Some(match node.kind() {
        "interpreted_string_literal" | "raw_string_literal" => "string",
        "int_literal" => "int",
        "float_literal" => "float64",
        "true" | "false" => "bool",
        _ => return None,
    })
}

/// Whether a function that has results would end without a `return` if this statement were gone.
fn must_terminate(statement: Node) -> bool {
    let is_last = |node: &Node| node.parent().is_some_and(|list| parts(list).last() == Some(node));
    let mut around = outward(statement);
    let end = around.find(|it| is_function(*it) || it.kind() == "for_statement" || is_statement(*it) && !is_last(it));
    end.is_some_and(|function| is_function(function) && function.child_by_field_name("result").is_some())
}

struct Label<'a> {
    name: &'a str,
    end: usize,
    is_definition: bool,
}

fn labels<'a>(root: Node, text: &'a str) -> Vec<Label<'a>> {
    let mut labels = vec![];
    walk(root, |node, around| {
        if node.kind() == "label_name" {
            let is_definition = around.last().is_some_and(|outer| outer.kind() == "labeled_statement");
            labels.push(Label { name: text_of(node, text), end: node.end_byte(), is_definition });
        }
        Next::Descend
    });
    labels
}

/// The site with the mutation. A label is unique in its function, so those that the site defines get other names.
fn copy(text: &str, labels: &[Label], mutant: &Mutant) -> String {
    let Mutant { id, site, edit, replacement, .. } = mutant;
    let inside = || labels.iter().filter(|label| site.start < label.end && label.end <= site.end);
    let defined: BTreeSet<_> = inside().filter(|label| label.is_definition).map(|label| label.name).collect();
    let renamed = |part: Range<usize>| {
        let (mut code, mut at) = (String::new(), part.start);
        for label in inside().filter(|it| defined.contains(it.name) && part.start < it.end && it.end <= part.end) {
            code.extend([&text[at..label.end], "_specdeck", &id.to_string()]);
            at = label.end;
        }
        code + &text[at..part.end]
    };
    let code = [renamed(site.start..edit.start), replacement.clone(), renamed(edit.end..site.end)].concat();
    format!("/*specdeck copy {id}*/{code}/*specdeck end*/")
}

fn ids<'a>(mutants: impl Iterator<Item = &'a Mutant>) -> String {
    mutants.map(|mutant| mutant.id.to_string()).collect::<Vec<_>>().join(", ")
}

fn switch(text: &str, labels: &[Label], form: Option<&Form>, site: Site) -> String {
    let Site { kind, mutants, original, .. } = site;
    let ids = ids(mutants.iter().copied());
    let each = |write: &dyn Fn(MutantId, String) -> String| -> String {
        mutants.iter().map(|mutant| write(mutant.id, copy(text, labels, mutant))).collect()
    };
    let code = match form.filter(|_| kind != SiteKind::Entry) {
        None => return format!("specdeckReach({ids}); {original}"),
        Some(Form::Condition) => {
            let (on, off) = (
                each(&|id, code| format!("specdeckOn({id}) && ({code}) || ")),
                each(&|id, _| format!("!specdeckOn({id}) && ")),
            );
            format!("(specdeckReach({ids}) && ({on}{off}({original})))")
        }
        Some(Form::Statements) => {
            format!("{}{{ {original} }}", each(&|id, code| format!("if specdeckOn({id}) {{ {code} }} else ")))
        }
        Some(Form::Body(results)) => {
            let branches = each(&|id, code| match results {
                Results::None => format!("if specdeckOn({id}) {{ {code}; return }}; "),
                Results::Unnamed => format!("if specdeckOn({id}) {{ {code} }}; "),
                Results::Named(list) => format!("if specdeckOn({id}) {{ return func() {list} {code}() }}; "),
            });
            format!("{{ {branches}{}", original.strip_prefix('{').unwrap_or(&original))
        }
        Some(Form::Value(its_type)) => {
            let branches = each(&|id, code| format!("if specdeckOn({id}) {{ return {code} }}; "));
            format!("func() {its_type} {{ specdeckReach({ids}); {branches}return {original} }}()")
        }
    };
    format!("/*specdeck switch {ids}*/{code}/*specdeck end*/")
}

/// Whose fault an error of the compiler is.
#[derive(Debug, PartialEq, Eq)]
pub enum Blame {
    Mutant(MutantId),
    /// The switch of these mutants, or the original code inside it.
    Switch(Vec<MutantId>),
}

/// The line and the column count from 1, and the column is in bytes. `None` for a place outside every switch.
pub fn blame(rewritten: &str, line: usize, column: usize) -> Option<Blame> {
    let start: usize = rewritten.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    let mut open = vec![];
    for mark in MARK.captures_iter(rewritten).take_while(|mark| mark.get_match().start() < start + column - 1) {
        let ids: Vec<_> = mark[2].split(',').filter_map(|id| id.trim().parse().ok()).collect();
        match (&mark[1], &ids[..]) {
            ("end", _) => _ = open.pop(),
            ("copy", [id]) => open.push(Blame::Mutant(*id)),
            _ => open.push(Blame::Switch(ids)),
        }
    }
    open.pop()
}

fn is_function(node: Node) -> bool {
    GRAMMAR.is(node, Construct::Function)
}
