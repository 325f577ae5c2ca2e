//! Heads, trunks, merge bases and commit messages.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;

use serde::{Deserialize, Serialize};

use super::git::{fields, one_a_line, unreadable};
use super::{ObjectId, Repo, Vcs};
use crate::base::{Context, Error, RepoPath, Result, locked};

/// The first few of [`TRUNKS`] are the remote's.
pub(super) const REMOTE_TRUNKS: usize = 3;
pub(super) const TRUNKS: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];
/// Reads commits from its input.
const CHANGED_PATHS: [&str; 7] = ["diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--no-renames", "--name-only"];
const COMMIT_FORMAT: &str = "--format=%x00%x00%x00%H %T%n%B";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    /// `HEAD`, or `@-` in jj. It is `None` before the first commit.
    pub commit: Option<ObjectId>,
    /// The commit that a merge in progress brings in. In jj, it is the second parent of `@`.
    pub merging: Option<ObjectId>,
    pub is_detached: bool,
    /// The current branch. jj has none.
    pub branch: Option<String>,
    /// The trunk's name and commit, unless it is the current branch.
    pub trunk: Option<(String, ObjectId)>,
}

impl Head {
    /// The current branch, without `refs/heads/`.
    pub fn branch_name(&self) -> Option<&str> {
        Some(self.branch.as_deref()?.trim_start_matches("refs/heads/"))
    }

    pub fn is_on_local_trunk(&self) -> bool {
        self.branch.as_deref().is_some_and(|branch| TRUNKS[REMOTE_TRUNKS..].contains(&branch))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub message: String,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Repo {
    pub(super) fn git_head(&self) -> Result<Head> {
        if self.vcs == Vcs::None {
            return Ok(Head::default());
        }
        let format = "--format=%(refname) %(objectname) %(tree) %(HEAD)";
        let listed = self.git(&[&["for-each-ref", format, "refs/heads"], &TRUNKS[..]].concat()).text()?;
        let refs: Vec<Vec<_>> = listed.lines().map(|line| line.split(' ').collect()).collect();
        let (branch, commit) = match refs.iter().map(Vec::as_slice).find(|fields| fields.last() == Some(&"*")) {
            Some(&[name, commit, tree, _]) => {
                let commit = ObjectId::parse(commit);
                locked(&self.trees).extend(commit.clone().zip(ObjectId::parse(tree)));
                (Some(name), commit)
            }
            _ => match self.git(&["rev-parse", "--quiet", "--verify", "HEAD"]).answer()? {
                Some(detached) => (None, ObjectId::parse(&detached)),
                None => return Ok(Head::default()),
            },
        };
        let trunk = TRUNKS.iter().filter(|name| Some(**name) != branch).find_map(|name| {
            let id = ObjectId::parse(refs.iter().find(|fields| fields.first() == Some(name))?.get(1)?)?;
            Some((name.splitn(3, '/').last()?.to_owned(), id))
        });
        Ok(Head {
            commit,
            merging: self.merge_head()?,
            is_detached: branch.is_none(),
            branch: branch.map(String::from),
            trunk,
        })
    }

    /// The commit that a user's revision names.
    pub fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let in_git = || -> Result<_> {
            let asked = self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options"]);
            Ok(asked.arg(format!("{revision}^{{commit}}")).answer()?.as_deref().and_then(ObjectId::parse))
        };
        let found = match self.vcs {
            Vcs::Jj => match self.jj_commits(revision) {
                Ok(mut commits) => commits.pop().filter(|_| commits.is_empty()),
                // Scripts that were written for git say `origin/main` or `HEAD~1`.
                Err(error) => Some(in_git()?.ok_or(error)?),
            },
            Vcs::Git | Vcs::None => in_git()?,
        };
        found.ok_or_else(|| {
            Error::input(format!("\"{revision}\" does not name one commit")).hint("check its spelling, or fetch it")
        })
    }

    /// The result is `None` if the two have no commit in common.
    pub fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Result<Option<ObjectId>> {
        if one == other {
            return Ok(Some(one.clone()));
        }
        let found = self.git(&["merge-base", one.as_str(), other.as_str()]).answer()?;
        if found.is_none() && self.is_shallow() {
            return Err(Error::input("this shallow clone does not reach the commit where the work began")
                .hint("run `git fetch --unshallow`, or pass --base"));
        }
        Ok(found.as_deref().and_then(ObjectId::parse))
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// The commit that stands for `commit` in the history of `head`: itself, a reworded copy, or else their merge base.
    pub fn counterpart(&self, commit: &ObjectId, head: &ObjectId) -> Result<Option<ObjectId>> {
        let shared = self.merge_base(commit, head)?;
        if shared.as_ref() == Some(commit) {
            return Ok(shared);
        }
        let (tree, since) = (self.tree_of(commit)?, format!("^{}", commit.as_str()));
        let reworded = self.log(&[], &[head.as_str(), &since])?.into_iter().rfind(|other| other.tree == tree);
        Ok(reworded.map(|other| other.id).or(shared))
    }

    pub fn is_ancestor(&self, older: &ObjectId, newer: &ObjectId) -> Result<bool> {
        Ok(self.git(&["merge-base", "--is-ancestor", older.as_str(), newer.as_str()]).answer()?.is_some())
    }

    fn merge_head(&self) -> Result<Option<ObjectId>> {
        match std::fs::read_to_string(self.git_dir.join("MERGE_HEAD")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            heads => Ok(heads.cannot("read git's MERGE_HEAD")?.lines().next().and_then(ObjectId::parse)),
        }
    }

    pub(super) fn log(&self, flags: &[&str], revisions: &[&str]) -> Result<Vec<Commit>> {
        let args = [&["log", "--encoding=UTF-8", COMMIT_FORMAT], flags, &["--end-of-options"], revisions, &["--"]];
        let commit = |entry: &str| {
            let (ids, message) = entry.split_once('\n').unwrap_or((entry, ""));
            let (id, tree) = ids.split_once(' ')?;
            Some(Commit { id: ObjectId::parse(id)?, tree: ObjectId::parse(tree)?, message: message.trim_end().into() })
        };
        let output = self.git(&args.concat()).text()?;
        let entries = output.split("\0\0\0").skip(1);
        entries.map(|entry| commit(entry).ok_or_else(|| unreadable("git log", entry))).collect()
    }

    pub fn commit(&self, id: &ObjectId) -> Result<Commit> {
        let found = self.log(&["--max-count=1"], &[id.as_str()])?.pop();
        found.ok_or_else(|| Error::system(format!("git knows no commit {}", id.short())))
    }

    /// The commit's time, in seconds since 1970.
    pub fn committed_at(&self, commit: &ObjectId) -> Result<u64> {
        let seconds = self.git(&["log", "--max-count=1", "--format=%ct", commit.as_str(), "--"]).text()?;
        seconds.parse().map_err(|_| unreadable("git log", &seconds))
    }

    /// [`Self::committed_at`] for many commits at once.
    pub fn commit_times(&self, commits: &[&ObjectId]) -> Result<HashMap<ObjectId, i64>> {
        let input = one_a_line(commits.iter().copied());
        let listed = self.git(&["rev-list", "--no-walk", "--timestamp", "--stdin"]).input(input).text()?;
        let time = |line: &str| line.split_once(' ').and_then(|(time, id)| ObjectId::parse(id).zip(time.parse().ok()));
        listed.lines().map(|line| time(line).ok_or_else(|| unreadable("git rev-list", line))).collect()
    }

    /// The files changed by those commits in `from..to` that were made in this worktree, according to git's reflog.
    pub fn committed_here(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<RepoPath>> {
        if self.vcs != Vcs::Git {
            return Ok(Vec::new());
        }
        let reflog =
            self.git(&["log", "--walk-reflogs", "--grep-reflog=^commit[: ]", "--format=%H", "HEAD", "--"]).text()?;
        let reflog: HashSet<_> = reflog.lines().collect();
        let range = format!("{}..{}", from.as_str(), to.as_str());
        let commits = self.git(&["rev-list", "--no-merges", &range, "--"]).text()?;
        let own: String =
            commits.lines().filter(|commit| reflog.contains(commit)).flat_map(|commit| [commit, "\n"]).collect();
        self.git(&CHANGED_PATHS).input(own).paths()
    }

    /// The paths that changed in `from..to` only by commits that another worktree made on the local trunk while this
    /// one existed. Whoever works here cannot have made them.
    pub fn committed_on_trunk_elsewhere(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<RepoPath>> {
        if !self.is_linked_worktree() || self.revision.is_some() {
            return Ok(Vec::new());
        }
        let reflog = |names: &[&str]| {
            let flags = ["log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs"];
            self.git(&[&flags, names, &["--"]].concat()).text()
        };
        let commits_in = |reflog: &str| -> HashSet<ObjectId> {
            let entries = reflog.lines().filter_map(|line| line.split_once(' '));
            entries.filter(|(_, what)| what.starts_with("commit")).filter_map(|(id, _)| ObjectId::parse(id)).collect()
        };
        let here = reflog(&["HEAD"])?;
        let Some(created_at) = here.lines().next_back().and_then(|line| ObjectId::parse(line.split(' ').next()?))
        else {
            return Ok(Vec::new());
        };
        let (own, on_trunk) = (commits_in(&here), commits_in(&reflog(&TRUNKS[REMOTE_TRUNKS..])?));
        let later = self.commits_beyond(&[to], &[from, &created_at])?;
        let (theirs, others): (Vec<_>, Vec<_>) = self
            .commits_beyond(&[to], &[from])?
            .into_iter()
            .partition(|commit| later.contains(commit) && on_trunk.contains(commit) && !own.contains(commit));
        let paths_of = |commits: &[ObjectId]| {
            let input = one_a_line(commits);
            // With `-c`, a merge shows its own edits.
            self.git(&CHANGED_PATHS).arg("-c").input(input).paths()
        };
        let doubtful: HashSet<_> = paths_of(&others)?.into_iter().collect();
        Ok(paths_of(&theirs)?.into_iter().filter(|path| !doubtful.contains(path)).collect())
    }

    /// The commits of a git range or a jj revset. Without one, they are the commits since trunk, or else the tip.
    pub fn commits_in(&self, range: Option<&str>) -> Result<Vec<Commit>> {
        if self.vcs == Vcs::Jj {
            let ids = self.jj_range(range)?;
            let ids: Vec<_> = ids.iter().map(ObjectId::as_str).collect();
            return if ids.is_empty() { Ok(Vec::new()) } else { self.log(&["--no-walk=unsorted"], &ids) };
        }
        if let Some(range) = range {
            return self.log(&[], &[range]);
        }
        let Head { commit: Some(head), trunk, .. } = self.git_head()? else { return Ok(Vec::new()) };
        let since_trunk = match trunk {
            Some((_, trunk)) => self.log(&[], &[&format!("{}..{}", trunk.as_str(), head.as_str())])?,
            None => Vec::new(),
        };
        if since_trunk.is_empty() { Ok(vec![self.commit(&head)?]) } else { Ok(since_trunk) }
    }

    /// The commits of the last `days` days whose messages have one of `words`, as "id subject", with their files.
    pub fn recent_commits(&self, tip: &ObjectId, days: u32, words: &[&str]) -> Result<Vec<(String, Vec<RepoPath>)>> {
        let since = format!("--since={days}.days");
        let mut call = self.git(&["log", "-z", "-i", "--no-merges", "--no-renames", "--name-only", &since]);
        for word in words {
            call = call.arg(format!("--grep={word}"));
        }
        // No path starts with a slash, so one marks the start of each commit.
        let output = call.arg("--format=/%h %s").arg(tip.as_str()).arg("--").bytes()?;
        let mut commits: Vec<(String, Vec<_>)> = Vec::new();
        for field in fields(&output).map(|field| field.strip_prefix(b"\n").unwrap_or(field)) {
            match (field.strip_prefix(b"/"), commits.last_mut()) {
                (Some(title), _) => commits.push((String::from_utf8_lossy(title).trim().into(), Vec::new())),
                (None, Some((_, files))) => files.push(RepoPath::from_bytes(field)),
                (None, None) => return Err(unreadable("git log", field)),
            }
        }
        Ok(commits)
    }
}
