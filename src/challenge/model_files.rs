//! The code as a model gets it: without secret files, and with the instructions and settings of base.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::secrets::is_secret_file;
use crate::base::text::regex;
use crate::base::{RepoPath, Result};
use crate::vcs::{ObjectId, Repo, TreeEntry};

/// What agents load by themselves, at any depth. A folder stands for all beneath it.
const LOADED_BY_AGENTS: [&str; 25] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "AGENT.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "QWEN.md",
    "copilot-instructions.md",
    ".agents",
    ".claude",
    ".claude-plugin",
    ".codex",
    ".cursor",
    ".cursorrules",
    ".gemini",
    ".geminiignore",
    ".qwen",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".aider.conf.yml",
    ".clinerules",
    ".windsurfrules",
    ".goosehints",
    ".mcp.json",
];
/// A version manager or a runtime reads these before the agent starts, and they can name code to run.
const LOADED_BY_LAUNCHERS: [&str; 6] =
    [".tool-versions", "mise.toml", ".mise.toml", "mise.local.toml", ".mise", "bunfig.toml"];

/// `@docs/style.md` in an instruction file takes that file in.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[\s(\[*_])@([^\s`)\]*]+)"));

/// Case is ignored, as macOS ignores it.
fn is_loaded(path: &RepoPath) -> bool {
    let names = LOADED_BY_AGENTS.iter().chain(&LOADED_BY_LAUNCHERS);
    path.as_str().split('/').any(|part| names.clone().any(|name| name.eq_ignore_ascii_case(part)))
}

fn is_within_any(path: &RepoPath, places: &BTreeSet<String>) -> bool {
    let path = path.as_str().to_lowercase();
    Path::new(&path).ancestors().any(|place| place.to_str().is_some_and(|place| places.contains(place)))
}

/// The tree for a model's copy of `tree`.
pub fn tree_for_models(repo: &Repo, base: &ObjectId, tree: &ObjectId) -> Result<ObjectId> {
    let (old, new) = (repo.entries_in(base)?, repo.entries_in(tree)?);
    let referenced = referenced_by_instructions(repo, base, &old)?;
    let is_from_base = |entry: &TreeEntry| is_loaded(&entry.path) || is_within_any(&entry.path, &referenced);
    let mut entries = Vec::new();
    for entry in &new {
        // Either could bring in files that are in neither tree.
        let is_new_way_out = (entry.is_link() || entry.is_submodule()) && !old.contains(entry);
        if !is_from_base(entry) && !is_new_way_out {
            entries.push(entry);
        }
    }
    entries.extend(old.iter().filter(|entry| is_from_base(entry)));
    entries.retain(|entry| !is_secret_file(&entry.path));
    repo.tree_with(&entries)
}

/// The places that base's instructions import or link to, however indirectly, in lower case.
fn referenced_by_instructions(repo: &Repo, base: &ObjectId, entries: &[TreeEntry]) -> Result<BTreeSet<String>> {
    let mut places = BTreeSet::new();
    let folders: HashSet<_> = entries.iter().flat_map(|entry| entry.path.as_ref().ancestors().skip(1)).collect();
    let mut unread: Vec<_> = entries.iter().filter(|entry| !entry.is_submodule()).collect();
    loop {
        let is_instruction = |entry: &mut &TreeEntry| is_loaded(&entry.path) || is_within_any(&entry.path, &places);
        let next: Vec<_> = unread.extract_if(.., is_instruction).collect();
        if next.is_empty() {
            return Ok(places);
        }
        let contents = repo.files_at(&next.iter().map(|entry| (base, &entry.path)).collect::<Vec<_>>())?;
        for (entry, content) in next.into_iter().zip(contents) {
            let content = String::from_utf8_lossy(&content.unwrap_or_default()).into_owned();
            let folder = entry.path.parent().unwrap_or_default();
            let place_of = |written: &str| RepoPath::relative(&repo.root, &folder.as_ref().join(written));
            let mut targets = Vec::new();
            if entry.is_link() {
                targets.push(place_of(&content));
            } else if entry.path.extension().eq_ignore_ascii_case("md") {
                let written = IMPORT.captures_iter(&content).filter_map(|found| found.get(1));
                targets
                    .extend(written.map(|written| place_of(written.as_str().trim_end_matches(['.', ',', ':', ';']))));
                // Only a file can be imported. A folder that is mentioned is code like any other.
                targets.retain(|target| !folders.contains(target.as_ref()));
            }
            places.extend(targets.iter().filter(|it| !it.is_root()).map(|it| it.as_str().to_lowercase()));
        }
    }
}
