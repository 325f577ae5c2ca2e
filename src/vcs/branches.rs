//! The local and fetched branches that have commits which trunk lacks, and how they are stacked.

use std::collections::{HashMap, HashSet};

use super::git::unreadable;
use super::{ObjectId, Repo, Vcs};
use crate::base::{RepoPath, Result};

/// A branch that has had no commit for this long is at rest.
pub const RESTING_SECONDS: i64 = 30 * 24 * 60 * 60;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    /// Such as `fix`, or `origin/fix`.
    pub name: String,
    /// The name without the remote's.
    pub own_name: String,
    pub tip: ObjectId,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuthoredCommit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub author: String,
    pub address: String,
    /// When it was committed, in seconds since 1970.
    pub at: i64,
    pub message: String,
}

impl AuthoredCommit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub struct BranchGraph {
    /// Of a branch and its copy on a remote, one that the other contains is left out.
    pub branches: Vec<Branch>,
    /// Those that trunk lacks, newest first.
    commits: Vec<AuthoredCommit>,
    positions: HashMap<ObjectId, usize>,
    edits_settings: HashSet<ObjectId>,
}

impl BranchGraph {
    /// The commits up to `tip` that trunk lacks, newest first.
    pub fn commits_of(&self, tip: &ObjectId) -> Vec<&AuthoredCommit> {
        let (mut found, mut next) = (std::collections::BTreeSet::new(), vec![tip]);
        while let Some(id) = next.pop() {
            if let Some(&at) = self.positions.get(id).filter(|at| found.insert(**at)) {
                next.extend(&self.commits[at].parents);
            }
        }
        found.into_iter().map(|at| &self.commits[at]).collect()
    }

    /// The nearest other branch that this one is built on. A branch that edits the settings is none, since the settings
    /// of a base are trusted.
    pub fn parent_of(&self, own_name: &str, tip: &ObjectId) -> Option<&Branch> {
        let is_fit = |branch: &&Branch| {
            branch.own_name != own_name
                && self.commits_of(&branch.tip).iter().all(|commit| !self.edits_settings.contains(&commit.id))
        };
        // A branch that was merged into this one is part of it.
        let first_parent = |id: &&ObjectId| self.commits[*self.positions.get(*id)?].parents.first();
        let mut line = std::iter::successors(Some(tip), first_parent).skip(1);
        line.find_map(|id| self.branches.iter().filter(|branch| branch.tip == *id).find(is_fit))
    }
}

impl Repo {
    /// Branches at rest are left out. The graph also has the commits up to each of `more_tips`.
    pub fn branch_graph(&self, more_tips: &[&ObjectId], settings: &RepoPath, now: i64) -> Result<BranchGraph> {
        if self.vcs == Vcs::None {
            return Ok(BranchGraph::default());
        }
        let format = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)";
        let listed = self.git(&["for-each-ref", format, "refs/heads", "refs/remotes"]).text()?;
        let branch = |line: &str| {
            let [full, tip, at] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
            let local = full.strip_prefix("refs/heads/").map(|name| (name, name));
            let (name, own_name) = local.or_else(|| {
                let name = full.strip_prefix("refs/remotes/")?;
                Some((name, name.split_once('/')?.1))
            })?;
            let is_open = now - at.parse::<i64>().ok()? < RESTING_SECONDS && !["main", "master"].contains(&own_name);
            is_open.then_some(Branch { name: name.into(), own_name: own_name.into(), tip: ObjectId::parse(tip)? })
        };
        let mut branches: Vec<_> = listed.lines().filter_map(branch).collect();
        let tips: Vec<_> = branches.iter().map(|branch| &branch.tip).chain(more_tips.iter().copied()).collect();
        let trunks = if tips.is_empty() { Vec::new() } else { self.trunks()? };
        if trunks.is_empty() {
            return Ok(BranchGraph::default());
        }
        let trunks: Vec<_> = trunks.iter().collect();
        let commits = self.authored(&tips, &trunks)?;
        let editing = self.git(&["rev-list", "--full-history", "--no-merges", "--stdin", "--"]).arg(settings.as_ref());
        let editing = editing.input(range(&tips, &trunks)).text()?;
        let positions: HashMap<_, _> = commits.iter().enumerate().map(|(at, commit)| (commit.id.clone(), at)).collect();
        branches.retain(|branch| positions.contains_key(&branch.tip));
        let edits_settings = editing.lines().filter_map(ObjectId::parse).collect();
        let mut graph = BranchGraph { branches: Vec::new(), commits, positions, edits_settings };
        let is_covered = |at: usize| {
            let own = &branches[at];
            let twins = branches.iter().enumerate().filter(|(other, it)| *other != at && it.own_name == own.own_name);
            twins.into_iter().any(|(other, twin)| {
                if twin.tip == own.tip {
                    other < at
                } else {
                    graph.commits_of(&twin.tip).iter().any(|it| it.id == own.tip)
                }
            })
        };
        graph.branches = (0..branches.len()).filter(|&at| !is_covered(at)).map(|at| branches[at].clone()).collect();
        Ok(graph)
    }

    /// The commits in the history of `tips` and not of `without`, newest first.
    pub fn authored(&self, tips: &[&ObjectId], without: &[&ObjectId]) -> Result<Vec<AuthoredCommit>> {
        if tips.iter().all(|tip| without.contains(tip)) {
            return Ok(Vec::new());
        }
        let format = "--format=%H%n%T%n%P%n%an%n%ae%n%ct%n%B";
        let call = self.git(&["log", "-z", "--topo-order", "--encoding=UTF-8", format, "--stdin"]);
        let commit = |entry: &str| {
            let mut lines = entry.splitn(7, '\n');
            Some(AuthoredCommit {
                id: ObjectId::parse(lines.next()?)?,
                tree: ObjectId::parse(lines.next()?)?,
                parents: lines.next()?.split(' ').filter_map(ObjectId::parse).collect(),
                author: lines.next()?.into(),
                address: lines.next()?.into(),
                at: lines.next()?.parse().unwrap_or(0),
                message: lines.next().unwrap_or_default().trim_end().into(),
            })
        };
        let output = call.input(range(tips, without)).text()?;
        let entries = output.split('\0').filter(|entry| !entry.is_empty());
        entries.map(|entry| commit(entry).ok_or_else(|| unreadable("git log", entry))).collect()
    }

    /// The name of a branch without its remote's, for what `--at` named.
    pub fn own_name<'a>(&self, revision: &'a str) -> Result<&'a str> {
        let of_remote = |remote: &String| {
            let in_git = revision.strip_prefix(remote.as_str()).and_then(|rest| rest.strip_prefix('/'));
            in_git.or_else(|| revision.strip_suffix(remote.as_str())?.strip_suffix('@'))
        };
        Ok(self.remote_names()?.iter().find_map(of_remote).unwrap_or(revision))
    }

    /// The commit before each of the latest edits of these files, with the time of that edit. The newest is first.
    pub fn before_edits_of(&self, paths: &[&RepoPath], tip: &ObjectId, most: usize) -> Result<Vec<(ObjectId, i64)>> {
        let call = self.git(&["log", "--format=%ct %H %P", "--first-parent", "--no-follow"]);
        let call = call.arg(format!("--max-count={most}")).arg(tip.as_str()).arg("--");
        let listed = paths.iter().fold(call, |call, path| call.arg(path.as_ref())).text()?;
        let edit = |line: &str| {
            let [at, _, before, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
            ObjectId::parse(before).zip(at.parse().ok())
        };
        Ok(listed.lines().filter_map(edit).collect())
    }
}

fn range(tips: &[&ObjectId], without: &[&ObjectId]) -> String {
    let tips = tips.iter().map(|id| format!("{}\n", id.as_str()));
    tips.chain(without.iter().map(|id| format!("^{}\n", id.as_str()))).collect()
}
