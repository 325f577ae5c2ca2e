//! Writes a task's contract that fits this repository.

use std::collections::{BTreeSet, HashSet};

use super::bind;
use crate::base::{Error, RepoPath, Result, text};
use crate::contract::{self, Level, NaturalLanguage, SourceFile, Template};
use crate::review::state::{RepoState, own_files};
use crate::source;

/// The allow-list of the template.
const SAMPLE_PATHS: &str = "- src/**\n- tests/**\n";

pub struct NewOptions<'a> {
    pub name: &'a str,
    pub from_diff: bool,
    pub language: Option<NaturalLanguage>,
}

pub fn create(state: &RepoState, options: &NewOptions) -> Result<RepoPath> {
    let name = options.name.trim().trim_end_matches(".md").trim_end_matches(".spec");
    if name.is_empty() || name.starts_with('.') || name.contains(|c: char| "/\\".contains(c) || c.is_control()) {
        return Err(Error::input(format!("\"{}\" cannot be a contract's name", text::literal(options.name)))
            .hint("give a name such as sign-up, with no folder"));
    }
    let folder = super::contracts_folder(state);
    let stem = name.split_whitespace().collect::<Vec<_>>().join("-");
    let path = folder.join(&format!("{stem}.spec.md"));
    if let Some(taken) =
        [&path, &folder.join(&format!("{stem}.spec"))].into_iter().find(|path| state.dir.join(path).exists())
    {
        return Err(Error::refused(format!("{taken} exists already")).hint("choose another name"));
    }
    let language = options.language.unwrap_or_else(|| usual_language(state));
    let parent = super::parent_for(state, &folder);
    let mut text = contract::template(Level::Task, Template::Standard, language, name, parent.as_deref());
    let changed = if options.from_diff { changed_paths(state)? } else { BTreeSet::new() };
    let rules = if changed.is_empty() { source_folders(state) } else { changed };
    let item = |rule: &String| {
        let is_plain = rule.chars().all(|c| c.is_ascii_alphanumeric() || "/*._-".contains(c));
        if is_plain && rule.contains(['/', '.']) { format!("- {rule}\n") } else { format!("- `{rule}`\n") }
    };
    text = text.replacen(SAMPLE_PATHS, &rules.iter().map(item).collect::<String>(), 1);
    if options.from_diff {
        text = with_new_tests(state, &path, text, language)?;
    }
    super::create(state, &path, &text).map(|()| path)
}

fn usual_language(state: &RepoState) -> NaturalLanguage {
    let is_chinese = |text: &str| {
        text.lines().any(|line| line.starts_with("## ") && line[3..].starts_with(|c| ('一'..='鿿').contains(&c)))
    };
    let own = state.contracts.iter().filter_map(|tracked| tracked.contract.sources.first());
    let chinese = own.filter(|source| is_chinese(&source.text)).count();
    if chinese * 2 > state.contracts.len() { NaturalLanguage::Chinese } else { NaturalLanguage::English }
}

/// The folders at the root that hold source files, and the kinds of source file at the root itself.
fn source_folders(state: &RepoState) -> BTreeSet<String> {
    let is_own = |file: &&RepoPath| {
        source::is_source_file(file) && !source::is_foreign_path(file) && !file.as_str().starts_with('.')
    };
    let rule = |file: &RepoPath| match file.as_str().split_once('/') {
        Some((folder, _)) => format!("{folder}/**"),
        None => format!("*.{}", file.extension()),
    };
    state.snapshot.files.iter().filter(is_own).map(rule).collect()
}

/// Empty if all that has changed is what specdeck set up, which is no part of a task.
fn changed_paths(state: &RepoState) -> Result<BTreeSet<String>> {
    let base_diff = state.base_diff(None)?;
    let paths = base_diff.changes.iter().map(|change| &change.path).filter(|path| !contract::is_contract_file(path));
    let paths: Vec<_> = paths.cloned().collect();
    if paths.is_empty() {
        return Err(Error::refused("nothing has changed since base").hint("leave out --from-diff"));
    }
    let set_up = own_files::among(&state.repo, [&base_diff.base.tree, &state.snapshot.tree], &paths)?;
    let work = paths.iter().filter(|path| !set_up.contains(path));
    Ok(work.map(|path| path.as_str().replace(['*', '{', '}', '`', '\n'], "?")).collect())
}

/// Puts a scenario for each new test in place of the template's.
fn with_new_tests(state: &RepoState, path: &RepoPath, template: String, language: NaturalLanguage) -> Result<String> {
    let base_diff = state.base_diff(None)?;
    let mut old = HashSet::new();
    for change in base_diff.changes.iter().filter(|change| source::has_tests_of_known_form(&change.path)) {
        let before = state.repo.text_at(&base_diff.base.tree, &change.path)?.unwrap_or_default();
        // A test that only moved to another file is not new.
        let is_gone = |name: &String| !state.tree().text(&change.path).is_some_and(|now| now.contains(name));
        for test in source::tests_in(&change.path, &before) {
            old.insert(((!is_gone(&test.name)).then(|| change.path.clone()), test.scope, test.name));
        }
    }
    let mut tests = bind::tests(state);
    tests.retain(|bind::NamedTest { item, .. }| {
        let file = &item.source.at.path;
        let was = |file: Option<RepoPath>| old.contains(&(file, item.scope.clone(), item.name.clone()));
        base_diff.change(file).is_some() && !was(Some(file.clone())) && !was(None)
    });
    let keyword = if language == NaturalLanguage::Chinese { "场景" } else { "Scenario" };
    let span = template.find(&format!("\n{keyword}:")).zip(template.rfind("\n## "));
    let Some((start, end)) = span.filter(|_| !tests.is_empty()) else { return Ok(template) };
    let mut taken = HashSet::new();
    let name = |test: &bind::NamedTest| {
        let words = text::one_line(&test.item.name.trim_start_matches("test_").replace('_', " ").replace("<!--", ""));
        let mut letters = words.chars();
        let words: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        let mut variants = (1..).map(|number| if number == 1 { words.clone() } else { format!("{words} ({number})") });
        variants.find(|variant| !variant.is_empty() && taken.insert(variant.clone())).unwrap_or_default()
    };
    let names: Vec<_> = tests.iter().map(name).collect();
    let scenarios: String = names.iter().map(|name| format!("\n{keyword}: {name}\n")).collect();
    let text = format!("{}{scenarios}{}", &template[..start], &template[end..]);
    let contract = contract::restore(&[SourceFile { path: path.clone(), text: text.clone() }])?;
    let bindings = names.iter().zip(&tests).map(|(name, test)| (name.as_str(), test.selector.as_str()));
    // A title that cannot be a selector leaves its scenario unbound, which lint reports.
    Ok(contract.bound_all(&text, bindings).map_or(text, |(bound, _)| bound))
}
