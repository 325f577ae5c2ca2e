//! Finds the changed lines of product code, and plans what is tried on them.

use std::collections::{BTreeSet, HashSet};

use super::ProofRequest;
use super::line_changes::LineChanges;
use super::mutations::{self, CodeLine};
use crate::base::{RepoPath, Result};
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::source::{self, FileVersions, RegionKind, Regions, TestModules, Tree, lang};
use crate::vcs::Renames;
use crate::verdict::proof::{EXCLUDED, INDENTED, ProofLine};

/// A syntax tree takes over a hundred times the memory of its text.
const LARGEST_FILE: usize = 1 << 20;
/// More switches than this would not build and run in any usual budget.
const MOST_MUTANTS: MutantId = 50_000;

/// These only describe types, and nothing in them runs.
const DECLARATION_FILES: [&str; 4] = [".pyi", ".d.ts", ".d.mts", ".d.cts"];

pub struct PlannedFile {
    pub source: SourceFile,
    pub lines: Vec<CodeLine>,
}

#[derive(Default)]
pub struct MutationPlan {
    pub files: Vec<PlannedFile>,
    /// The lines of the files that are not mutated.
    pub untried: Vec<ProofLine>,
    pub with_removed_code: Vec<RepoPath>,
}

/// `tree` is a copy of the snapshot.
pub fn plan(request: &ProofRequest, tree: Tree, test_modules: &TestModules) -> Result<MutationPlan> {
    let (mut plan, mut next_id) = (MutationPlan::default(), 1);
    let files = product_files(request, tree, test_modules)?;
    // A deleted test module is no longer declared, so only the old text of its parent tells what it was.
    let old_test_modules = TestModules::declared_in(files.iter().map(|file| (&file.path, file.before.as_str())));
    for FileVersions { path, before, after } in files {
        let LineChanges { changed, indented, deleted, replaced } = LineChanges::between(&before, &after);
        if !old_test_modules.contains(&path) && removes_code(&path, &before, &after, &deleted) {
            plan.with_removed_code.push(path.clone());
        }
        let is_excluded = (request.is_excluded)(&path);
        let is_foreign = source::is_foreign_path(&path) || source::is_foreign_text(&path, &after);
        if after.is_empty() || is_foreign && !is_excluded {
            continue;
        }
        let planned =
            if is_excluded { Err(EXCLUDED.into()) } else { plan_file(&path, &after, &changed, &replaced, next_id) };
        match planned {
            Ok((source, lines)) => {
                next_id = source.mutants.last().map_or(next_id, |last| last.id + 1);
                plan.files.push(PlannedFile { source, lines });
                plan.untried.extend(only_indented(&path, &after, &indented));
            }
            Err(why) => {
                let lines = lines_with_code(&path, &after)
                    .into_iter()
                    .filter(|line| changed.contains(line) || indented.contains(line));
                plan.untried.extend(lines.map(|line| ProofLine::untried(&path, line, &why)));
            }
        }
    }
    Ok(plan)
}

/// The error says why the file's lines are untried.
fn plan_file(
    path: &RepoPath,
    text: &str,
    changed: &BTreeSet<usize>,
    replaced: &str,
    first_id: MutantId,
) -> Result<(SourceFile, Vec<CodeLine>), String> {
    let language = lang::of(path).ok_or_else(|| format!("`.{}` files are not mutated", path.extension()))?;
    if text.len() > LARGEST_FILE {
        return Err("the file is larger than 1 MB".into());
    }
    if first_id > MOST_MUTANTS {
        return Err(format!("the change has more than {MOST_MUTANTS} mutants"));
    }
    mutations::plan(path, language, text, changed, replaced, first_id)
        .ok_or_else(|| "the file could not be parsed".into())
}

/// A survivor on such a line would be an old gap, and would drown the change's own.
fn only_indented(path: &RepoPath, text: &str, lines: &BTreeSet<usize>) -> Vec<ProofLine> {
    let planned = lines.first().and_then(|_| plan_file(path, text, lines, "", 1).ok());
    let with_code = planned.into_iter().flat_map(|(_, lines)| lines).filter(CodeLine::needs_a_state);
    with_code.map(|line| ProofLine::untried(path, line.number, INDENTED)).collect()
}

/// A renamed file is compared with its old self. A deleted file and a symbolic link have no lines.
pub fn product_files(request: &ProofRequest, tree: Tree, test_modules: &TestModules) -> Result<Vec<FileVersions>> {
    let mut changes = request.repo.changes(request.base, request.tree, Renames::Detected)?;
    changes.retain(|change| {
        let path = &change.path;
        let configures_a_tool =
            path.file_name().contains(".config.") && tree.root.join(path).with_file_name("package.json").is_file();
        source::is_source_file(path)
            && !configures_a_tool
            && !DECLARATION_FILES.iter().any(|ending| path.as_str().ends_with(ending))
            && !source::is_test_file(path)
            && !test_modules.contains(path)
            && (change.after.is_none() || tree.root.join(path).symlink_metadata().is_ok_and(|file| file.is_file()))
    });
    let wanted = changes.iter().flat_map(|change| [(request.base, change.old_path()), (request.tree, &change.path)]);
    let contents = request.repo.files_at(&wanted.collect::<Vec<_>>())?;
    let versions = changes.into_iter().zip(contents.as_chunks().0).filter_map(|(change, [before, after])| {
        let before = before.as_deref().and_then(source::text_of_file).unwrap_or_default();
        let after = source::text_of_file(after.as_deref().unwrap_or_default())?;
        Some(FileVersions { path: change.path, before, after })
    });
    Ok(versions.collect())
}

/// Whether a line of product code is gone with none in its place, and has not only moved within the file.
fn removes_code(path: &RepoPath, before: &str, after: &str, deleted: &BTreeSet<usize>) -> bool {
    let (old, kept): (Vec<_>, HashSet<_>) = (before.lines().collect(), after.lines().map(str::trim).collect());
    let gone: HashSet<_> = deleted.iter().copied().filter(|line| !kept.contains(old[line - 1].trim())).collect();
    !gone.is_empty()
        && !source::is_foreign_path(path)
        && !source::is_foreign_text(path, before)
        && (before.len() > LARGEST_FILE || lines_with_code(path, before).iter().any(|line| gone.contains(line)))
}

/// The lines that have a word outside comments and test code, and do not import.
pub fn lines_with_code(path: &RepoPath, text: &str) -> Vec<usize> {
    let (regions, mut start) = (Regions::of(path, text), 0);
    let mut has_code = |line: &str| {
        let at = start;
        start += line.len();
        let is_code = |byte| regions.kind(byte) != RegionKind::Comment && !regions.is_test_code(byte);
        !["import ", "package ", "using ", "use ", "from ", "#include"].iter().any(|word| line.starts_with(word))
            && line.char_indices().any(|(offset, c)| c.is_alphanumeric() && is_code(at + offset))
    };
    (1..).zip(text.split_inclusive('\n')).filter(|(_, line)| has_code(line)).map(|(number, _)| number).collect()
}
