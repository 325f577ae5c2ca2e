//! What a tree would be on another base.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::git::{fields, unreadable};
use super::{ObjectId, Repo, temp_folder};
use crate::base::{Context, Result};

const LARGEST_MERGED: u64 = 16 * 1024 * 1024;

#[derive(Clone)]
struct ModeAndBlob {
    mode: String,
    id: ObjectId,
}

/// A file that both sides changed: at the old base, in the tree, and at the new base.
type Stages = [Option<ModeAndBlob>; 3];

impl Repo {
    pub fn has_tree(&self, tree: &ObjectId) -> Result<bool> {
        Ok(self.git(&["cat-file", "-e", tree.as_str()]).answer()?.is_some())
    }

    /// The tree that `tree`, made on `from`, would be on `onto`. Where they conflict, the lines of both are kept, so
    /// that a diff from the result shows how the conflict was settled.
    pub fn rebased(&self, tree: &ObjectId, from: &ObjectId, onto: &ObjectId) -> Result<ObjectId> {
        if from == onto {
            return Ok(tree.clone());
        }
        let folder = temp_folder()?;
        let index = folder.path().join("index");
        let git = |args: &[&str]| self.git(args).index(&index);
        git(&["read-tree", "-i", "-m", "--aggressive", from.as_str(), tree.as_str(), onto.as_str()]).bytes()?;
        let listing = git(&["ls-files", "--unmerged", "-z"]).bytes()?;
        let mut unmerged = BTreeMap::<&[u8], Stages>::new();
        for line in fields(&listing) {
            let (path, stage, entry) = parse_entry(line).ok_or_else(|| unreadable("git ls-files", line))?;
            unmerged.entry(path).or_default()[stage] = Some(entry);
        }
        let mut updates = Vec::new();
        for (path, stages) in unmerged {
            if let Some(ModeAndBlob { mode, id }) = self.merged(stages, folder.path())? {
                updates.extend([format!("{mode} {}\t", id.as_str()).as_bytes(), path, b"\0"].concat());
            }
        }
        git(&["update-index", "-z", "--index-info"]).input(updates).bytes()?;
        git(&["write-tree"]).id()
    }

    /// What cannot be merged line by line stays as the tree has it.
    fn merged(&self, stages: Stages, folder: &Path) -> Result<Option<ModeAndBlob>> {
        let [base, Some(own), Some(other)] = &stages else { return Ok(stages.into_iter().skip(1).flatten().next()) };
        let sides = [Some(own), base.as_ref(), Some(other)];
        if !sides.iter().flatten().all(|entry| entry.mode.starts_with("100")) {
            return Ok(Some(own.clone()));
        }
        let blobs = self.blobs(sides.iter().flatten().map(|entry| &entry.id), LARGEST_MERGED, u64::MAX)?;
        let mut merge = self.git(&["merge-file", "--stdout", "--union"]);
        for (name, side) in ["own", "base", "other"].into_iter().zip(sides) {
            let content = side.map_or(Some(&[][..]), |entry| blobs.get(&entry.id).map(Vec::as_slice));
            let Some(text) = content.filter(|content| !content.contains(&0)) else { return Ok(Some(own.clone())) };
            fs::write(folder.join(name), text).cannot("write to the temporary folder")?;
            merge = merge.arg(folder.join(name));
        }
        let id = self.git(&["hash-object", "-w", "--no-filters", "--stdin"]).input(merge.bytes()?).id()?;
        let keeps_mode = base.as_ref().is_some_and(|base| base.mode == own.mode);
        Ok(Some(ModeAndBlob { mode: if keeps_mode { &other.mode } else { &own.mode }.clone(), id }))
    }
}

/// Reads `MODE ID STAGE<tab>PATH`. The stage is counted from 0.
fn parse_entry(line: &[u8]) -> Option<(&[u8], usize, ModeAndBlob)> {
    let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
    let mut words = str::from_utf8(facts).ok()?.split(' ');
    let entry = ModeAndBlob { mode: words.next()?.into(), id: ObjectId::parse(words.next()?)? };
    let stage = words.next().and_then(|stage| ["1", "2", "3"].iter().position(|known| *known == stage))?;
    Some((&path[1..], stage, entry))
}
