//! Puts hooks into a test file. They log what each call gets and gives, and let specdeck choose other arguments.
//!
//! Until an order is waiting in the runtime's folder they do nothing, and the assertions hold as they were written.

mod go;
mod python;
mod rust;
mod script;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::value::{SiteId, Variation};
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::source::syntax::SyntaxNode;
use crate::source::{Construct, Tree, lang};

/// The sites of each file are numbered from a multiple of this.
const SITES_IN_A_FILE: SiteId = 100_000;
static HOOK: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)specdeck_?probe[\w:.()]*\((\d+)"));

/// What the probe needs to know of a language.
pub trait Dialect: Sync {
    /// Finds the sites of one file, and says how to rewrite it.
    fn add_hooks(&self, hooks: &mut Hooks) -> Option<()>;

    /// The name and the code of the runtime, if it lies in the folder of the orders.
    fn runtime(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// Where types are checked, only calls of the project's own functions get hooks. This finds their names.
    fn definition(&self) -> Option<&'static Regex> {
        None
    }

    fn order(&self, variation: Option<&Variation>) -> String {
        serde_json::json!({ "variation": variation }).to_string()
    }

    /// A statement that checks what `code` gives, or only runs it.
    fn assertion(&self, code: &str, expected: Option<&str>) -> String;

    /// The start of a test, with the brackets closed that it leaves open.
    fn closed(&self, mut test: String) -> String {
        let mut open = vec![];
        for letter in test.chars() {
            match letter {
                '(' => open.push(")"),
                '{' => open.push("\n}"),
                ')' | '}' => _ = open.pop(),
                _ => {}
            }
        }
        test.extend(open.into_iter().rev());
        test
    }
}

pub fn dialect_of(path: &RepoPath) -> Option<&'static dyn Dialect> {
    let all: [(&str, &'static dyn Dialect); 4] =
        [("Python", &python::Python), ("JavaScript", &script::Script), ("Rust", &rust::Rust), ("Go", &go::Go)];
    let name = lang::of(path)?.name();
    all.into_iter().find(|(language, _)| *language == name).map(|(_, dialect)| dialect)
}

/// A place in a test whose arguments can be varied, whose result is observed, or both. Ranges are bytes of the file.
#[derive(Debug, Clone, Default)]
pub struct Site {
    pub code: Range<usize>,
    /// The part of the code that other arguments replace.
    pub hole: Option<Range<usize>>,
    /// Calls with the same name can lend each other arguments.
    pub callee: String,
    /// The arguments as they are written, unless one is spread.
    pub arguments: Vec<Range<usize>>,
    pub is_observed: bool,
    /// The statement that holds it, and the function around that.
    pub statement: Range<usize>,
    pub function: Range<usize>,
}

impl Site {
    fn at(at: SyntaxNode) -> Self {
        let statement = at.outward().find(|it| it.parent_is(Construct::Block)).unwrap_or(at);
        let function = statement.function().unwrap_or(statement);
        let (code, statement, function) =
            (at.node.byte_range(), statement.node.byte_range(), function.node.byte_range());
        Self { code, statement, function, ..Self::default() }
    }

    fn observed(at: SyntaxNode) -> Self {
        Self { is_observed: true, ..Self::at(at) }
    }

    /// A call whose arguments stand between the brackets of `list`.
    fn call(at: SyntaxNode, list: Node, arguments: Vec<Range<usize>>) -> Self {
        let hole = Some(list.start_byte() + 1..list.end_byte().saturating_sub(1));
        Self { hole, callee: last_name(at.callee().unwrap_or_default()).into(), arguments, ..Self::observed(at) }
    }
}

fn last_name(callee: &str) -> &str {
    callee.rsplit(['.', ':']).next().unwrap_or_default()
}

/// What is known beyond one file.
pub struct Surroundings<'a> {
    pub tree: Tree<'a>,
    /// The orders and the log lie here.
    pub folder: &'a Path,
    /// What [`Dialect::definition`] found in the project.
    pub functions: &'a HashSet<String>,
    /// The sites that did not compile. They keep their numbers.
    pub left_out: &'a BTreeSet<SiteId>,
    /// Whether all of the file is test code.
    pub is_all_tests: bool,
}

/// One test file as it gets its hooks.
pub struct Hooks<'a> {
    path: &'a RepoPath,
    text: &'a str,
    around: &'a Surroundings<'a>,
    first_id: SiteId,
    sites: Vec<Site>,
    assertions: Vec<Range<usize>>,
    /// At one byte, what closes comes before what opens, and the inner closes first.
    edits: Vec<(Range<usize>, isize, String)>,
    /// The code that is left out.
    gone: Vec<Range<usize>>,
    /// Further files that the hooks need.
    files: Vec<(RepoPath, String)>,
}

/// A test file as it is written, and its sites.
#[derive(Debug, Clone)]
pub struct HookedFile {
    pub path: RepoPath,
    pub text: String,
    pub sites: Vec<Site>,
    /// The statements that only assert.
    pub assertions: Vec<Range<usize>>,
}

/// Also gives the files to write. `number` is the file's position among those that get hooks.
pub fn add(path: &RepoPath, number: usize, around: &Surroundings) -> Option<(HookedFile, Vec<(RepoPath, String)>)> {
    let (text, first_id) = (around.tree.text(path)?, SiteId::try_from(number).ok()?.checked_mul(SITES_IN_A_FILE)?);
    let mut hooks = Hooks {
        path,
        text: &text,
        around,
        first_id,
        sites: vec![],
        assertions: vec![],
        edits: vec![],
        gone: vec![],
        files: vec![],
    };
    dialect_of(path)?.add_hooks(&mut hooks)?;
    let Hooks { sites, assertions, mut edits, mut files, .. } = hooks;
    edits.sort_by_key(|(range, order, _)| (range.start, *order));
    let (mut rewritten, mut at) = (String::new(), 0);
    for (range, _, new) in edits {
        rewritten.extend([text.get(at..range.start)?, &new]);
        at = range.end;
    }
    files.push((path.clone(), rewritten + &text[at..]));
    (!sites.is_empty()).then(|| (HookedFile { path: path.clone(), text, sites, assertions }, files))
}

/// The file and the site that a number stands for.
pub fn site_in(files: &[Option<HookedFile>], id: SiteId) -> Option<(&HookedFile, &Site)> {
    let file = files.get((id / SITES_IN_A_FILE) as usize)?.as_ref()?;
    Some((file, file.sites.get((id % SITES_IN_A_FILE) as usize)?))
}

/// The sites whose hooks stand in this rewritten code.
pub fn sites_on(code: &str) -> impl Iterator<Item = SiteId> {
    HOOK.captures_iter(code).filter_map(|found| found[1].parse().ok())
}

impl Hooks<'_> {
    /// `None` if the site is to get no hook.
    fn site(&mut self, site: Site) -> Option<SiteId> {
        if self.gone.iter().any(|range| range.contains(&site.code.start)) {
            return None;
        }
        let number = SiteId::try_from(self.sites.len()).ok().filter(|it| *it < SITES_IN_A_FILE)?;
        self.sites.push(site);
        Some(self.first_id + number).filter(|id| !self.around.left_out.contains(id))
    }

    /// What is wrapped later lies inside.
    fn wrap(&mut self, range: Range<usize>, before: impl Into<String>, after: impl Into<String>) {
        if range.is_empty() {
            return self.replace(range, before.into() + &after.into());
        }
        self.replace(range.start..range.start, before);
        self.edits.push((range.end..range.end, -self.edits.len().cast_signed(), after.into()));
    }

    fn replace(&mut self, range: Range<usize>, new: impl Into<String>) {
        self.edits.push((range, self.edits.len().cast_signed(), new.into()));
    }

    /// Replaces code in which no hook may stand.
    fn leave_out(&mut self, range: Range<usize>, new: impl Into<String>) {
        self.gone.push(range.clone());
        self.replace(range, new);
    }

    fn append(&mut self, code: String) {
        self.replace(self.text.len()..self.text.len(), code);
    }

    /// The path of a file in the runtime's folder, as a string that all four languages read.
    fn quoted(&self, name: &str) -> String {
        serde_json::json!(self.around.folder.join(name).to_string_lossy()).to_string()
    }
}

fn is_literal(at: SyntaxNode, node: Node) -> bool {
    let is_one = [Construct::Text, Construct::Number, Construct::Boolean].iter().any(|it| at.grammar.is(node, *it));
    is_one && !at.grammar.interpolates(node)
}

/// The node, which is a child of `parent`, with its surroundings.
fn with_child<T>(parent: SyntaxNode, node: Node, work: impl FnOnce(SyntaxNode) -> T) -> T {
    let ancestors = [parent.ancestors, &[parent.node]].concat();
    work(SyntaxNode { grammar: parent.grammar, text: parent.text, node, ancestors: &ancestors })
}
