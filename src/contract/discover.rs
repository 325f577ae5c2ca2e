//! Finds the contracts among a repository's files, by their content.

use std::path::Path;

use rayon::prelude::*;

use super::files::head;
use super::markup::is_one_of;
use super::parser::{FrontMatter, is_contract_heading};
use crate::base::RepoPath;
use crate::base::text::normalised;

const SKIPPED_FOLDERS: &str = "archive|archives|archived|fixture|fixtures|testdata|test-data|test_data|template|templates|\
                         node_modules|vendor|.agent-spec";
const HEAD_BYTES: usize = 8192;

/// The contracts among `files`, broken ones included, each as `load` gives it. With no `spec_dirs`, every folder is
/// searched.
pub fn discover<T: Send, E: Send>(
    root: &Path,
    files: &[RepoPath],
    spec_dirs: &[RepoPath],
    load: impl Fn(&RepoPath) -> Result<T, E> + Sync,
) -> Vec<(RepoPath, Result<T, E>)> {
    let everywhere = [RepoPath::default()];
    let folders = if spec_dirs.is_empty() { &everywhere[..] } else { spec_dirs };
    let is_candidate = |path: &&RepoPath| {
        is_one_of(path.extension(), "spec|md") && folders.iter().any(|folder| is_searched(path, folder))
    };
    let candidates: Vec<_> = files.iter().filter(is_candidate).collect();
    let read = candidates.par_iter().filter_map(|&path| {
        // A file of such a name nearly always loads, and then needs no second look.
        let loaded = is_contract_file(path).then(|| load(path));
        let is_one = matches!(loaded, Some(Ok(_))) || holds_contract(root, path);
        is_one.then(|| (path.clone(), loaded.unwrap_or_else(|| load(path))))
    });
    read.collect()
}

/// Whether the path is named as a contract: `*.spec` or `*.spec.md`, in any letter case. A Markdown file of another name
/// is a contract only if its front matter says so.
pub fn is_contract_file(path: &RepoPath) -> bool {
    let name = path.file_name().to_ascii_lowercase();
    name.ends_with(".spec") || name.ends_with(".spec.md")
}

/// Only the folders beneath `folder` can exclude a file, so a user can point the search into an archive.
fn is_searched(path: &RepoPath, folder: &RepoPath) -> bool {
    let beneath = Path::new(path.as_str()).strip_prefix(folder).map(|rest| rest.parent().unwrap_or(rest));
    beneath.is_ok_and(|folders| {
        !folders.iter().any(|name| is_one_of(name.to_string_lossy().trim_matches('_'), SKIPPED_FOLDERS))
    })
}

fn holds_contract(root: &Path, path: &RepoPath) -> bool {
    let is_named_so = is_contract_file(path);
    let bytes = match head(&root.join(path), HEAD_BYTES) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return false,
        // It is listed as broken, with the reason. A link to a folder is no file at all.
        Err(error) => return is_named_so && error.kind() != std::io::ErrorKind::IsADirectory,
    };
    // Dropping these two characters lets a contract saved as UTF-16 be recognised, and then reported.
    let text = normalised(&String::from_utf8_lossy(&bytes).replace(['\0', '\u{fffd}'], ""));
    let front = FrontMatter::scan(&text);
    if is_named_so {
        front.has_spec_key() || text.lines().any(is_contract_heading)
    } else {
        front.level().is_some() && front.end.is_some()
    }
}
