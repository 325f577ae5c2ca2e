//! A line of commits, and the stretches of it that hold given patches.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::ancestry::{MOST_COMMITS, MOST_SEARCHED};
use super::git::{fields, unreadable};
use super::patch::{DIFF, Edit, Edits, hash, path_key};
use super::{ObjectId, Patch, Repo};
use crate::base::{RepoPath, Result};

/// To recognise a patch whose files the base has changed too takes a merge. So only this many are tried on one stretch.
const MOST_MERGED: usize = 8;

/// One commit against its first parent, or the working copy against its commit.
struct LineStep {
    start: ObjectId,
    end: ObjectId,
    merged: Option<ObjectId>,
    edits: Edits,
}

/// Oldest first. A stretch of it is a range of its steps.
pub struct CommitLine {
    steps: Vec<LineStep>,
    /// The stretches by the key of the paths that they change.
    by_paths: HashMap<u32, Vec<Range<usize>>>,
}

/// What differs between two commits.
#[derive(Debug, Default)]
pub struct Difference(Edits);

impl Difference {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.keys()
    }

    /// Each path with its content before and after.
    pub fn files(&self) -> impl Iterator<Item = (&RepoPath, [Option<&ObjectId>; 2])> {
        self.0.iter().map(|(path, edit)| (path, [&edit.before, &edit.after].map(|file| Some(&file.as_ref()?.id))))
    }

    pub fn as_patch(&self, base: &ObjectId) -> Patch {
        Patch { hash: hash(&self.0), base: base.clone(), after: None }
    }
}

impl CommitLine {
    fn new(steps: Vec<LineStep>) -> Self {
        let mut by_paths = HashMap::<_, Vec<_>>::new();
        let keys: HashMap<_, _> =
            steps.iter().flat_map(|step| step.edits.keys()).map(|it| (it, path_key(it))).collect();
        for first in 0..steps.len() {
            let (mut origins, mut key) = (HashMap::new(), 0_u32);
            for (last, step) in steps.iter().enumerate().skip(first).take(MOST_COMMITS) {
                for (path, Edit { before, after }) in &step.edits {
                    let origin = *origins.entry(path).or_insert(before);
                    if before != origin {
                        key = key.wrapping_sub(keys[path]);
                    }
                    if after != origin {
                        key = key.wrapping_add(keys[path]);
                    }
                }
                by_paths.entry(key).or_default().push(first..last + 1);
            }
        }
        Self { steps, by_paths }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn has(&self, commit: &ObjectId) -> bool {
        self.steps.iter().any(|step| step.end == *commit)
    }

    pub(super) fn spans_with_paths_of(&self, patch: &Patch) -> &[Range<usize>] {
        patch.paths_key().and_then(|key| self.by_paths.get(&key)).map_or(&[], Vec::as_slice)
    }

    pub fn ends_of(&self, span: &Range<usize>) -> (&ObjectId, &ObjectId) {
        (&self.steps[span.start].start, &self.steps[span.end - 1].end)
    }
}

impl Repo {
    /// The first-parent line from `base` to `tip`, and on to `tree`. `None` if it is too long to search.
    pub fn line(&self, base: &ObjectId, tip: &ObjectId, tree: &ObjectId) -> Result<Option<CommitLine>> {
        let commits = self.walk(&["--first-parent"], &[tip], &[base])?;
        if commits.len() > MOST_SEARCHED {
            return Ok(None);
        }
        let mut steps = self.steps(commits.into_iter().rev())?;
        if self.tree_of(tip)? != *tree {
            steps.push(LineStep { start: tip.clone(), end: tree.clone(), merged: None, edits: self.edits(tip, tree)? });
        }
        Ok(Some(CommitLine::new(steps)))
    }

    pub(super) fn line_of(&self, commits: impl Iterator<Item = (ObjectId, Vec<ObjectId>)>) -> Result<CommitLine> {
        self.steps(commits).map(CommitLine::new)
    }

    fn steps(&self, commits: impl Iterator<Item = (ObjectId, Vec<ObjectId>)>) -> Result<Vec<LineStep>> {
        let step = |(end, parents): (_, Vec<ObjectId>)| {
            Some(LineStep {
                start: parents.first()?.clone(),
                end,
                merged: parents.get(1).cloned(),
                edits: Edits::new(),
            })
        };
        let mut steps: Vec<_> = commits.filter_map(step).collect();
        let differences = self.differences(&steps.iter().map(|step| (&step.start, &step.end)).collect::<Vec<_>>())?;
        for (step, difference) in steps.iter_mut().zip(differences) {
            step.edits = difference.0;
        }
        Ok(steps)
    }

    /// From the first commit of each pair to the second, with one process for all.
    pub fn differences(&self, pairs: &[(&ObjectId, &ObjectId)]) -> Result<Vec<Difference>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = pairs.iter().map(|(from, to)| format!("{} {}\n", to.as_str(), from.as_str())).collect();
        let output = self.git(&DIFF).arg("--stdin").arg("--always").input(input).bytes()?;
        let (mut fields, mut all) = (fields(&output), Vec::<Difference>::new());
        while let Some(field) = fields.next() {
            if ObjectId::parse(&String::from_utf8_lossy(field)).is_some() {
                all.push(Difference::default());
                continue;
            }
            let (path, own) = fields.next().zip(all.last_mut()).ok_or_else(|| unreadable("git diff-tree", field))?;
            own.0.insert(RepoPath::from_bytes(path), Edit::parse(field)?);
        }
        if all.len() == pairs.len() { Ok(all) } else { Err(unreadable("git diff-tree", &output)) }
    }

    /// Between two commits or trees.
    pub fn difference(&self, from: &ObjectId, to: &ObjectId) -> Result<Difference> {
        self.edits(from, to).map(Difference)
    }

    /// Which of `patches`, the likeliest first, the change from `start` to `end` is. `own` is that change.
    pub fn which_patches(&self, patches: &[&Patch], own: &Patch, end: &ObjectId) -> Result<Vec<usize>> {
        let alike = (0..patches.len()).filter(|&at| patches[at].paths_key() == own.paths_key());
        let (mut found, others): (Vec<_>, Vec<_>) = alike.partition(|&at| patches[at].hash == own.hash);
        let others: Vec<_> = others.into_iter().filter(|&at| patches[at].base != own.base).take(MOST_MERGED).collect();
        // The decisions about one branch mostly have one base, so git is asked once for all of them.
        let mut hashes = HashMap::new();
        for base in others.iter().map(|&at| &patches[at].base).collect::<HashSet<_>>() {
            hashes.insert(base, self.hash_on(base, &own.base, end, self.edits(&own.base, end)?)?);
        }
        found.extend(others.into_iter().filter(|&at| hashes[&patches[at].base].as_ref() == Some(&patches[at].hash)));
        Ok(found)
    }

    /// For each patch, the last stretch of the line that holds it.
    pub fn find_patches(&self, patches: &[&Patch], line: &CommitLine) -> Result<Vec<Option<Range<usize>>>> {
        let spans = patches.iter().flat_map(|patch| line.spans_with_paths_of(patch));
        let mut found = vec![None; patches.len()];
        for (end, start) in spans.map(|span| (span.end, span.start)).collect::<BTreeSet<_>>() {
            let (from, to) = line.ends_of(&(start..end));
            for at in self.which_patches(patches, &self.difference(from, to)?.as_patch(from), to)? {
                found[at] = Some(start..end);
            }
        }
        Ok(found)
    }

    /// The paths that one step changes by itself. What a merge brings from `base` is not among them.
    pub fn paths_of_step(&self, line: &CommitLine, at: usize, base: &ObjectId) -> Result<Vec<RepoPath>> {
        let LineStep { start, end, merged, edits } = &line.steps[at];
        match merged {
            Some(other) if self.is_ancestor(other, base)? => self.edited_in_merge(end, [start, other]),
            _ => Ok(edits.keys().cloned().collect()),
        }
    }
}
