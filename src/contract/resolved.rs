//! A contract with all that it inherits.

use std::path::Path;
use std::sync::OnceLock;

use super::document::{Document, SectionKind};
use super::files::{ContractFiles, SourceFile};
use super::markup::is_one_of;
use super::model::{Clause, Level, Scenario};
use super::parser::{FrontMatter, parse};
use super::paths::PathRules;
use super::problem::{LineProblem, Problem};
use crate::base::RepoPath;

#[derive(Debug, Clone)]
pub struct Contract {
    pub path: RepoPath,
    pub name: String,
    pub level: Level,
    pub tags: Vec<String>,
    pub runner: Option<String>,
    /// The contract's own file, followed by those of its ancestors.
    pub sources: Vec<SourceFile>,
    body: OnceLock<Box<Body>>,
}

/// The parsed contract. It takes many times the memory of its text, so it is built only when needed.
#[derive(Debug, Clone)]
struct Body {
    intent: String,
    clauses: Vec<Clause>,
    scenarios: Vec<Scenario>,
    own: Document,
    ancestors: Vec<Document>,
    path_rules: OnceLock<PathRules>,
}

impl Body {
    fn new(own: Document, mut ancestors: Vec<Document>) -> Box<Self> {
        ancestors.reverse();
        let inherited = ancestors.iter().flat_map(|ancestor| {
            let clauses = ancestor.clauses().filter(|clause| clause.kind.is_inherited());
            clauses.map(|clause| clause.inherited(ancestor))
        });
        Box::new(Self {
            intent: own
                .sections_of(SectionKind::Intent)
                .map(|section| section.prose())
                .collect::<Vec<_>>()
                .join("\n\n"),
            clauses: inherited.chain(own.clauses().cloned()).collect(),
            scenarios: own.scenarios().cloned().collect(),
            own,
            ancestors,
            path_rules: OnceLock::new(),
        })
    }
}

impl Contract {
    /// Keeps only the front matter and the text, which is all that a list of contracts needs. The rest is parsed again
    /// on demand.
    fn new(sources: Vec<SourceFile>, own: &Document) -> Self {
        Self {
            path: own.path.clone(),
            name: own.meta.name.clone(),
            level: own.meta.level,
            tags: own.meta.tags.clone(),
            runner: own.meta.runner.clone(),
            sources,
            body: OnceLock::new(),
        }
    }

    #[expect(clippy::expect_used, reason = "the same text was parsed when the contract was made")]
    fn body(&self) -> &Body {
        let again = || restore(&self.sources).ok()?.body.into_inner();
        self.body.get_or_init(|| again().expect("parsing is repeatable"))
    }

    pub fn intent(&self) -> &str {
        &self.body().intent
    }

    /// The inherited clauses, followed by the contract's own.
    pub fn clauses(&self) -> &[Clause] {
        &self.body().clauses
    }

    pub fn scenarios(&self) -> &[Scenario] {
        &self.body().scenarios
    }

    pub(super) fn own(&self) -> &Document {
        &self.body().own
    }

    /// The ancestors, starting with the most distant.
    pub(super) fn ancestors(&self) -> &[Document] {
        &self.body().ancestors
    }

    /// The value of a key in the contract's own front matter. The rest of the file is not parsed for this.
    pub fn front_matter(&self, key: &str) -> Option<String> {
        let own = self.sources.first().filter(|own| own.text.contains(key))?;
        Some(FrontMatter::scan(&own.text).entry(key)?.text())
    }

    pub fn is_done(&self) -> bool {
        self.tags.iter().any(|tag| is_one_of(tag, "done|completed"))
    }

    pub fn path_rules(&self) -> &PathRules {
        self.body().path_rules.get_or_init(|| PathRules::new(self.clauses().iter()))
    }
}

impl Clause {
    pub(super) fn inherited(&self, ancestor: &Document) -> Self {
        Self { inherited_from: Some(ancestor.path.clone()), ..self.clone() }
    }
}

pub fn load(path: &RepoPath, files: &dyn ContractFiles) -> Result<Contract, Problem> {
    let mut sources = vec![SourceFile::open(path, files)?];
    let own = parse(&sources[0])?;
    let mut ancestors: Vec<Document> = vec![];
    loop {
        let child = ancestors.last().unwrap_or(&own);
        let Some(name) = &child.meta.inherits else { break };
        let line = child.meta.entry("inherits").map_or(1, |entry| entry.line);
        let refuse = |cause: String, fix: String| {
            LineProblem::new(line, cause, fix).within(&child.path, &sources[ancestors.len()].text)
        };
        let Some(parent) = find_parent(name, &child.path, files)? else {
            let fix = format!("fix the name, or create {name}.spec.md in this folder or one above it");
            return Err(refuse(format!("there is no contract `{name}` to inherit"), fix));
        };
        if sources.iter().any(|source| source.path == parent.path) {
            let chain: Vec<_> = sources.iter().chain([&parent]).map(|source| source.path.as_str()).collect();
            let cause = format!("inheritance forms a cycle: {}", chain.join(" → "));
            return Err(refuse(cause, "remove one of these `inherits:` lines".into()));
        }
        ancestors.push(parse(&parent)?);
        sources.push(parent);
    }
    Ok(Contract::new(sources, &own))
}

/// Rebuilds a contract from its recorded `sources`.
pub fn restore(sources: &[SourceFile]) -> Result<Contract, Problem> {
    let [own, ancestors @ ..] = sources else {
        let fault = LineProblem::new(1, "the record holds no text of the contract", "run or seal it again");
        return Err(fault.within(&RepoPath::default(), ""));
    };
    let (own, ancestors) = (parse(own)?, ancestors.iter().map(parse).collect::<Result<_, _>>()?);
    let folded = Contract::new(sources.to_vec(), &own);
    Ok(Contract { body: Body::new(own, ancestors).into(), ..folded })
}

/// Finds the nearest file of that name, or else the nearest project or org contract whose `name:` matches. The child
/// itself is returned only if nothing else matches, so that the cycle is reported.
fn find_parent(name: &str, child: &RepoPath, files: &dyn ContractFiles) -> Result<Option<SourceFile>, Problem> {
    let folders = || {
        let upwards = child.ancestors().skip(1);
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
    for path in candidates {
        // One that cannot be parsed has no name, so it is not the one that was meant.
        let is_meant =
            |source: &SourceFile| parse(source).is_ok_and(|found| found.meta.name.eq_ignore_ascii_case(name));
        if let Some(source) = SourceFile::find(&path, files)?.filter(is_meant) {
            return Ok(Some(source));
        }
    }
    Ok(itself)
}
