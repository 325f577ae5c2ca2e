//! A contract with all that it inherits.

use std::ops::Deref;
use std::path::Path;
use std::sync::OnceLock;

use super::document::{Document, SectionKind};
use super::files::{Files, SourceFile};
use super::lint::{LintReport, lint};
use super::markup::is_one_of;
use super::model::{Clause, Level, Scenario};
use super::parser::parse;
use super::paths::PathRules;
use super::problem::{Fault, Problem};
use crate::base::RepoPath;

#[derive(Debug, Clone)]
pub struct Contract {
    pub path: RepoPath,
    pub name: String,
    pub level: Level,
    pub tags: Vec<String>,
    pub runner: Option<String>,
    /// Its own file first, then its ancestors.
    pub sources: Vec<SourceFile>,
    pub intent: String,
    /// The ancestors' come first.
    pub clauses: Vec<Clause>,
    pub scenarios: Scenarios,
    /// Its own file and its ancestors, parsed again on demand as the scenarios are.
    documents: OnceLock<(Document, Vec<Document>)>,
    path_rules: OnceLock<PathRules>,
}

/// A list of a thousand contracts shows the scenarios of few, so they are kept as text until they are asked for.
#[derive(Debug, Clone)]
pub struct Scenarios {
    source: SourceFile,
    parsed: OnceLock<Vec<Scenario>>,
}

impl Deref for Scenarios {
    type Target = [Scenario];

    fn deref(&self) -> &[Scenario] {
        self.parsed.get_or_init(|| parse_again(&self.source).scenarios().cloned().collect())
    }
}

impl<'a> IntoIterator for &'a Scenarios {
    type Item = &'a Scenario;
    type IntoIter = std::slice::Iter<'a, Scenario>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// For text that has parsed before, and so cannot fail.
fn parse_again(source: &SourceFile) -> Document {
    parse(source).unwrap_or_default()
}

impl Contract {
    /// `sources` begin with that of `own`.
    fn new(sources: Vec<SourceFile>, own: Document, mut ancestors: Vec<Document>) -> Self {
        ancestors.reverse();
        let inherited = ancestors.iter().flat_map(|ancestor| {
            let clauses = ancestor.clauses().filter(|clause| clause.kind.is_inherited());
            clauses.map(|clause| clause.inherited(ancestor))
        });
        Self {
            path: own.path.clone(),
            name: own.meta.name.clone(),
            level: own.meta.level,
            tags: own.meta.tags.clone(),
            runner: own.meta.runner.clone(),
            intent: own
                .sections_of(SectionKind::Intent)
                .map(|section| section.prose())
                .collect::<Vec<_>>()
                .join("\n\n"),
            clauses: inherited.chain(own.clauses().cloned()).collect(),
            scenarios: Scenarios { source: sources[0].clone(), parsed: OnceLock::new() },
            sources,
            documents: OnceLock::new(),
            path_rules: OnceLock::new(),
        }
    }

    fn documents(&self) -> &(Document, Vec<Document>) {
        self.documents
            .get_or_init(|| (parse_again(&self.sources[0]), self.sources[1..].iter().rev().map(parse_again).collect()))
    }

    pub(super) fn own(&self) -> &Document {
        &self.documents().0
    }

    /// The farthest first.
    pub(super) fn ancestors(&self) -> &[Document] {
        &self.documents().1
    }

    pub fn is_done(&self) -> bool {
        self.tags.iter().any(|tag| is_one_of(tag, "done|completed"))
    }

    pub fn path_rules(&self) -> &PathRules {
        self.path_rules.get_or_init(|| PathRules::new(self.clauses.iter()))
    }

    /// Lints its own file only.
    pub fn lint(&self) -> LintReport {
        lint(self.own())
    }
}

impl Clause {
    pub(super) fn inherited(&self, ancestor: &Document) -> Self {
        Self { inherited_from: Some(ancestor.path.clone()), ..self.clone() }
    }
}

pub fn load(path: &RepoPath, files: &dyn Files) -> Result<Contract, Problem> {
    let mut sources = vec![SourceFile::open(path, files)?];
    let own = parse(&sources[0])?;
    let mut ancestors: Vec<Document> = vec![];
    loop {
        let child = ancestors.last().unwrap_or(&own);
        let Some(name) = &child.meta.inherits else { break };
        let line = child.meta.entry("inherits").map_or(1, |entry| entry.line);
        let refuse = |cause: String, mend: String| {
            Fault::new(line, cause, mend).within(&child.path, &sources[ancestors.len()].text)
        };
        let Some(parent) = find_parent(name, &child.path, files)? else {
            let mend = format!("mend the name, or create {name}.spec.md in this folder or one above it");
            return Err(refuse(format!("there is no contract `{name}` to inherit"), mend));
        };
        if sources.iter().any(|source| source.path == parent.path) {
            let chain: Vec<_> = sources.iter().chain([&parent]).map(|source| source.path.as_str()).collect();
            let cause = format!("inheritance runs in a cycle: {}", chain.join(" → "));
            return Err(refuse(cause, "remove one of these `inherits:` lines".into()));
        }
        ancestors.push(parse(&parent)?);
        sources.push(parent);
    }
    Ok(Contract::new(sources, own, ancestors))
}

/// The contract whose `sources` these are.
pub fn restore(sources: &[SourceFile]) -> Result<Contract, Problem> {
    let [own, ancestors @ ..] = sources else {
        let fault = Fault::new(1, "the record holds no text of the contract", "run or seal it again");
        return Err(fault.within(&RepoPath::default(), ""));
    };
    Ok(Contract::new(sources.to_vec(), parse(own)?, ancestors.iter().map(parse).collect::<Result<_, _>>()?))
}

/// The nearest file of that name, or else the nearest project or org contract that calls itself so. A contract is
/// its own parent only where nothing else is.
fn find_parent(name: &str, child: &RepoPath, files: &dyn Files) -> Result<Option<SourceFile>, Problem> {
    let folders = || {
        let upwards = std::iter::successors(child.parent(), RepoPath::parent);
        upwards.flat_map(|folder| [folder.clone(), folder.join("specs")])
    };
    let is_file_name = name.ends_with(".spec") || name.ends_with(".md");
    let suffixes: &[&str] = if is_file_name { &[""] } else { &[".spec.md", ".spec", "-spec.spec.md", "-spec.spec"] };
    let mut spellings = vec![name.to_owned(), name.to_lowercase()];
    spellings.dedup();
    let mut itself = None;
    for folder in folders() {
        for file in spellings.iter().flat_map(|name| suffixes.iter().map(move |suffix| format!("{name}{suffix}"))) {
            let path = RepoPath::relative(Path::new(""), folder.join(&file).as_ref());
            match SourceFile::find(&path, files)? {
                Some(source) if path == *child => itself = Some(source),
                Some(source) => return Ok(Some(source)),
                None => {}
            }
        }
    }
    let general = ["project.spec.md", "project.spec", "org.spec.md", "org.spec"];
    let candidates = folders().flat_map(|folder| general.map(|file| folder.join(file))).filter(|path| path != child);
    // One that cannot be read has no name, so it is not the one that was meant.
    let mut readable = candidates.filter_map(|path| SourceFile::find(&path, files).ok()?);
    Ok(readable.find(|source| parse(source).is_ok_and(|found| found.meta.name.eq_ignore_ascii_case(name))).or(itself))
}
