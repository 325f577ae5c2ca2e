//! Remembers each edit that `setup`, `init --agents` and `install-hooks` make, so that no task is blamed for it.
//!
//! An edit is known by the file's text before and after, so any other edit of the same file is judged as usual.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::base::files::{IfExists, write_whole};
use crate::base::{Context, RepoPath, Result, text};
use crate::vcs::{ObjectId, Repo, Vcs};

/// In the state folder. Each line has a hash and a path.
const RECORD: &str = "written";
/// The sandbox of Gemini CLI makes these, empty, where they are missing.
const LEFT_BY_SANDBOXES: [&str; 2] = [".geminiignore", ".gitignore"];

fn line(path: &RepoPath, before: &[u8], after: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    for content in [before, after] {
        // Git may convert line endings.
        hasher.update(blake3::hash(text::normalised(&String::from_utf8_lossy(content)).as_bytes()).as_bytes());
    }
    format!("{} {path}", hasher.finalize().to_hex())
}

fn read(repo: &Repo) -> Result<String> {
    let file = repo.state_dir.join(RECORD);
    match fs::read(&file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound || cause.kind() == ErrorKind::NotADirectory => {
            Ok(String::new())
        }
        content => Ok(String::from_utf8_lossy(&content.cannot(format_args!("read {}", file.display()))?).into_owned()),
    }
}

/// `file` has just been written.
pub fn record(repo: &Repo, file: &Path, before: &[u8], after: &[u8]) -> Result<()> {
    // A link is written through, so the change is where it leads.
    let file = file.canonicalize().cannot(format_args!("find {}", file.display()))?;
    if repo.vcs == Vcs::None || !file.starts_with(&repo.root) || file.starts_with(repo.root.join(".git")) {
        return Ok(());
    }
    let lines = format!("{}{}\n", read(repo)?, line(&RepoPath::relative(&repo.root, &file), before, after));
    write_whole(&repo.state_dir.join(RECORD), lines, IfExists::Replace)
}

/// Those of `paths` that differ between the two trees by nothing but such an edit, or by an empty file that a sandbox left.
pub fn among(repo: &Repo, [from, to]: [&ObjectId; 2], paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let record = read(repo)?;
    let written = record.lines().filter_map(|line| Some(line.split_once(' ')?.1));
    let written: HashSet<_> = written.chain(LEFT_BY_SANDBOXES).collect();
    let candidates: Vec<_> = paths.iter().filter(|path| written.contains(path.as_str())).collect();
    let contents =
        repo.files_at(&candidates.iter().flat_map(|path| [(from, *path), (to, *path)]).collect::<Vec<_>>())?;
    let mut found = Vec::new();
    for (path, [before, after]) in candidates.into_iter().zip(contents.as_chunks().0) {
        let edit = line(path, before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default());
        let is_placeholder =
            LEFT_BY_SANDBOXES.contains(&path.as_str()) && before.is_none() && after.as_deref() == Some(b"");
        if is_placeholder || record.lines().any(|known| known == edit) {
            found.push(path.clone());
        }
    }
    Ok(found)
}
