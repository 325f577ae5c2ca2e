//! Names a change by a hash, and recognises it on another base.
//!
//! The hash covers each changed file's path, mode and exact content, before and after. So white space and place count,
//! and no diff algorithm does. On another base, the files that both sides changed are first merged back to the old one.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde::{Deserialize, Serialize};

use super::git::{fields, unreadable};
use super::{ChangeKind, ObjectId, Renames, Repo, temp_folder};
use crate::base::{Context, RepoPath, Result};

pub(super) const DIFF: [&str; 6] = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", "--no-renames"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    pub hash: String,
    /// The commit from which the change was made.
    pub base: ObjectId,
    /// If `base` is an earlier stamp of the same branch, that stamp's `Spec-Tree`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<ObjectId>,
}

impl Patch {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (hash, base, after) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [hash, "from", base] => (hash, base, None),
            [hash, "from", base, "after", tree] => (hash, base, Some(ObjectId::parse(tree)?)),
            _ => return None,
        };
        Some(Self { hash: hash.into(), base: ObjectId::parse(base)?, after })
    }

    /// The hash starts with the sum of [`path_key`] over the changed paths, so that a search can pass over other changes.
    pub fn paths_key(&self) -> Option<u32> {
        u32::from_str_radix(self.hash.get(..8)?, 16).ok()
    }
}

impl std::fmt::Display for Patch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} from {}", self.hash, self.base.as_str())?;
        if let Some(tree) = &self.after {
            write!(f, " after {}", tree.as_str())?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct PatchedFile {
    mode: String,
    pub id: ObjectId,
}

/// `None` stands for no file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Edit {
    pub before: Option<PatchedFile>,
    pub after: Option<PatchedFile>,
}

impl Edit {
    /// Reads the part of git's raw diff format that comes before the path.
    pub fn parse(raw: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(raw);
        let [old_mode, new_mode, before, after, _] = text.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        else {
            return Err(unreadable("git diff-tree", raw));
        };
        let file = |mode: &str, id| Some(PatchedFile { mode: mode.into(), id: ObjectId::parse(id)? });
        Ok(Self { before: file(old_mode, before), after: file(new_mode, after) })
    }
}

pub(super) type Edits = BTreeMap<RepoPath, Edit>;

pub(super) fn path_key(path: &RepoPath) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(path.as_bytes()).as_bytes();
    u32::from_be_bytes([a, b, c, d])
}

/// Stamps carry this value, so the recipe is fixed.
pub(super) fn hash(edits: &Edits) -> String {
    let mut in_order: Vec<_> = edits.iter().collect();
    in_order.sort_by_key(|(path, _)| path.as_bytes());
    let mut hasher = blake3::Hasher::new();
    for (path, Edit { before, after }) in in_order {
        hasher.update(path.as_bytes()).update(b"\0");
        for file in [before, after] {
            let text = file.as_ref().map(|file| format!("{} {}", file.mode, file.id.as_str()));
            hasher.update(text.unwrap_or_default().as_bytes()).update(b"\0");
        }
    }
    format!("{:08x}{}", edits.keys().map(path_key).fold(0, u32::wrapping_add), &hasher.finalize().to_hex()[..56])
}

impl Repo {
    /// The change from the commit `base` to `tree`. An empty change has no patch, since every commit would hold it.
    pub fn patch(&self, base: &ObjectId, tree: &ObjectId) -> Result<Option<Patch>> {
        let edits = self.edits(base, tree)?;
        Ok((!edits.is_empty()).then(|| Patch { hash: hash(&edits), base: base.clone(), after: None }))
    }

    /// Whether the change from `start` to `end` is `patch`, as a rebase without conflicts would leave it.
    pub fn holds_patch(&self, patch: &Patch, start: &ObjectId, end: &ObjectId) -> Result<bool> {
        let own = self.edits(start, end)?;
        Ok(hash(&own) == patch.hash || self.hash_on(&patch.base, start, end, own)?.as_ref() == Some(&patch.hash))
    }

    /// The hash that `own`, the change from `start` to `end`, would have on another base. `None` if it does not fit there.
    pub(super) fn hash_on(
        &self,
        base: &ObjectId,
        start: &ObjectId,
        end: &ObjectId,
        own: Edits,
    ) -> Result<Option<String>> {
        if own.is_empty() || start == base || !self.has_commit(base)? {
            return Ok(None);
        }
        Ok(self.moved_to(base, start, end, own)?.into_values().collect::<Option<Edits>>().as_ref().map(hash))
    }

    /// The paths in which a merge commit differs from what merging its two parents gives by itself.
    pub fn edited_in_merge(&self, merge: &ObjectId, [own, other]: [&ObjectId; 2]) -> Result<Vec<RepoPath>> {
        let base = self.merge_base(own, other)?.map_or_else(|| self.empty_tree(), Ok)?;
        let mut expected = self.edits(&base, own)?;
        let mut edited = Vec::new();
        for (path, moved) in self.moved_to(&base, other, merge, self.edits(other, merge)?)? {
            if moved.is_none_or(|(at, edit)| expected.remove(&at) != Some(edit)) {
                edited.push(path);
            }
        }
        // What both sides did alike is no change from `other`. Anything else that is left was dropped.
        let differing = self.edits(own, other)?;
        edited.extend(expected.into_keys().filter(|path| differing.contains_key(path)));
        edited.sort();
        edited.dedup();
        Ok(edited)
    }

    pub(super) fn edits(&self, from: &ObjectId, to: &ObjectId) -> Result<Edits> {
        let output = self.git(&DIFF).arg(from.as_str()).arg(to.as_str()).bytes()?;
        let (mut fields, mut edits) = (fields(&output), Edits::new());
        while let (Some(raw), Some(path)) = (fields.next(), fields.next()) {
            edits.insert(RepoPath::from_bytes(path), Edit::parse(raw)?);
        }
        Ok(edits)
    }

    /// The old and the new path of each file that was renamed.
    fn renames(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<(RepoPath, RepoPath)>> {
        let changes = self.changes(from, to, Renames::Detected)?.into_iter();
        Ok(changes
            .filter_map(|change| match change.kind {
                ChangeKind::Renamed { from } => Some((from, change.path)),
                _ => None,
            })
            .collect())
    }

    /// Each of `own`, the edits from `start` to `end`, with the path and the edit that it would be on `base`. It is `None`
    /// where no clean merge leads from there to here.
    fn moved_to(
        &self,
        base: &ObjectId,
        start: &ObjectId,
        end: &ObjectId,
        own: Edits,
    ) -> Result<BTreeMap<RepoPath, Option<(RepoPath, Edit)>>> {
        let back = self.edits(start, base)?;
        let (mut name_at_base, mut origins) = (HashMap::new(), HashMap::new());
        if own.keys().any(|path| back.contains_key(path)) {
            name_at_base.extend(self.renames(start, base)?);
            origins.extend(self.renames(start, end)?.into_iter().map(|(from, to)| (to, from)));
        }
        let at_base = |path: &RepoPath| back.get(name_at_base.get(path).unwrap_or(path))?.after.clone();
        let mut moved = BTreeMap::new();
        for (path, edit) in &own {
            let origin = origins.get(path).unwrap_or(path);
            let before = if back.contains_key(path) { at_base(path) } else { edit.before.clone() };
            let at_start = own.get(origin).and_then(|edit| edit.before.as_ref());
            let found = match (at_start, at_base(origin), &edit.after) {
                _ if !back.contains_key(path) && !back.contains_key(origin) => Some(edit.clone()),
                (Some(at_start), Some(at_base), Some(after)) => {
                    self.merged_back(at_start, after, &at_base)?.map(|after| Edit { before, after: Some(after) })
                }
                (.., None) if origins.values().any(|origin| origin == path) => Some(Edit { before, after: None }),
                _ => None,
            };
            moved.insert(path.clone(), found.map(|edit| (name_at_base.get(path).unwrap_or(path).clone(), edit)));
        }
        Ok(moved)
    }

    /// What was made of `at_base`, if merging that with `at_start` gave `after`. Merging back alone is not enough, since
    /// it would also accept a file that undoes what came between the two bases.
    fn merged_back(
        &self,
        at_start: &PatchedFile,
        after: &PatchedFile,
        at_base: &PatchedFile,
    ) -> Result<Option<PatchedFile>> {
        let mode = if after.mode == at_start.mode { &at_base.mode } else { &after.mode };
        let files = [at_start, after, at_base];
        if files.iter().any(|file| !file.mode.starts_with("100"))
            || after.mode != at_start.mode && after.mode == at_base.mode
        {
            return Ok(None);
        }
        if after.id == at_start.id || at_start.id == at_base.id {
            let id = if after.id == at_start.id { &at_base.id } else { &after.id };
            return Ok(Some(PatchedFile { mode: mode.clone(), id: id.clone() }));
        }
        let content = |file: &PatchedFile| self.git(&["cat-file", "blob", file.id.as_str()]).bytes();
        let (at_start, after, at_base) = (content(at_start)?, content(after)?, content(at_base)?);
        let Some(original) = self.merged_texts([&after, &at_start, &at_base])? else { return Ok(None) };
        if self.merged_texts([&original, &at_base, &at_start])? != Some(after) {
            return Ok(None);
        }
        let id = self.git(&["hash-object", "--no-filters", "--stdin"]).input(original).id()?;
        Ok(Some(PatchedFile { mode: mode.clone(), id }))
    }

    /// Merges the first and the last text, whose ancestor is the second. A conflict or a binary file gives `None`.
    fn merged_texts(&self, texts: [&[u8]; 3]) -> Result<Option<Vec<u8>>> {
        let (folder, mut call) = (temp_folder()?, self.git(&["merge-file", "--stdout", "--quiet"]));
        for (name, text) in ["ours", "ancestor", "theirs"].into_iter().zip(texts) {
            let file = folder.path().join(name);
            fs::write(&file, text).cannot("write a temporary file")?;
            call = call.arg(file);
        }
        call.bytes_if_it_succeeds()
    }

    /// A commit that a stamp or another clone names may never have been fetched, or may have been dropped.
    pub fn has_commit(&self, id: &ObjectId) -> Result<bool> {
        let asked = self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        Ok(asked.arg(format!("{}^{{commit}}", id.as_str())).answer()?.is_some())
    }
}
