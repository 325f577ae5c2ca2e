//! Git and jj behind one interface, through their command lines.
//!
//! Every snapshot is a git tree: jj's store is a git repository, and a folder without version control gets a private
//! one. So the three differ only in how the head and the trunk are found, and in how a stamp is written.

mod ancestry;
mod blame;
mod branches;
mod changes;
mod commit;
mod export;
mod git;
mod history;
mod identity;
mod ignored;
mod index;
mod jj;
mod landed;
mod lifetime;
mod line;
mod merge;
mod patch;
mod prompts;
mod rebase;
mod remote;
mod revision;
mod secrets;
mod snapshot;
mod ssh;
mod stamped;
mod store;
pub mod trailers;
mod tree_entries;
mod versions;
mod worktrees;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub use ancestry::Landing;
pub use blame::LineOrigin;
pub use branches::{AuthoredCommit, Branch, BranchGraph, RESTING_SECONDS};
pub use changes::{Change, ChangeKind, Renames};
pub use commit::{Placement, StampTarget};
pub use export::{EntryKind, IndexEntry, TreeExport};
pub use git::HooksFolder;
pub use history::{Commit, Head};
pub use identity::pass_on_author;
pub use jj::JjPosition;
pub use lifetime::{add_worktree, branch_in};
pub use line::{CommitLine, Difference};
pub use patch::Patch;
pub use prompts::Prompts;
pub use remote::{Remote, SharedFile};
use serde::{Deserialize, Serialize};
pub use snapshot::{LeftOut, Snapshot};
pub use ssh::{Signed, SigningKey};
pub use tree_entries::TreeEntry;
pub use worktrees::{other_checkouts, superproject_of};

use crate::base::process::Cancel;
use crate::base::{Context, Error, RepoPath, Result, TempFolder};

const PRIVATE_FOLDER: &str = ".specdeck";
/// Where agent-spec keeps its run logs.
pub const RUN_LOG_FOLDER: &str = ".agent-spec";
/// The key of a real worktree is empty or starts with a slash.
const REVISION_KEY: &str = "--at ";
const OUTBOX: &str = ".specdeck/outbox";

/// The id of a commit, a tree or a blob.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ObjectId(String);

impl ObjectId {
    /// `None` for anything but a real id: git and jj both write zeros for "nothing".
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_id = text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_id && text.bytes().any(|byte| byte != b'0')).then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vcs {
    Git,
    Jj,
    None,
}

impl Vcs {
    pub fn word(self) -> &'static str {
        match self {
            Self::Git => "git",
            Self::Jj => "jj",
            Self::None => "no version control",
        }
    }
}

/// Identifies one checkout of a repository by its path. The main one has an empty key, so it can be moved and keep its
/// history.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Worktree(String);

impl Worktree {
    pub fn new(key: String) -> Self {
        Self(key)
    }

    /// Stands for a revision that is judged with `--at`, so that its runs set no standing in the working copy.
    pub fn of_revision(revision: &str) -> Self {
        Self(format!("{REVISION_KEY}{revision}"))
    }

    /// What `--at` named.
    pub fn revision(&self) -> Option<&str> {
        self.0.strip_prefix(REVISION_KEY)
    }

    pub fn is_main(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_revision(&self) -> bool {
        self.0.starts_with(REVISION_KEY)
    }

    /// Whether the checkout is still on disk. The main one always is.
    pub fn exists(&self) -> Result<bool> {
        let root = RepoPath::new(&self.0);
        let has = |marker| root.as_ref().join(marker).try_exists().cannot(format_args!("look for the worktree {root}"));
        Ok(self.0.is_empty() || root.as_ref().is_dir() && (has(".git")? || has(".jj")?))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Adds no object to the repository and no operation to jj.
    Look,
    /// May write snapshots to the repository, and records to the ledger.
    Record,
}

#[derive(Debug)]
pub struct Repo {
    pub root: PathBuf,
    pub vcs: Vcs,
    pub worktree: Worktree,
    /// Where the ledger lives. It may not exist yet.
    pub state_dir: PathBuf,
    pub access: Access,
    /// What `--at` named. It stands in for the working copy.
    pub revision: Option<String>,
    /// What the cockpit's `--base` named. It is the base of full runs too.
    pub base: Option<String>,
    /// It ends a git that hangs.
    pub cancel: Cancel,
    git_dir: PathBuf,
    common_dir: PathBuf,
    /// A temporary store for new objects, used if the repository must not take them, or cannot.
    overlay: Option<TempFolder>,
    /// Caches the tree of each commit.
    trees: Mutex<HashMap<ObjectId, ObjectId>>,
    /// The hash of the index that was last written as a tree, and that tree.
    index_tree: Mutex<Option<(blake3::Hash, ObjectId)>>,
    stamp_search: Mutex<Option<stamped::StampedCommits>>,
    /// The secret files that the latest snapshot left out.
    secrets: Mutex<Vec<RepoPath>>,
}

/// The root of the repository or project that holds `dir`. This looks only at folders, and starts no process.
pub fn root_of(dir: &Path) -> Result<PathBuf> {
    let dir = dir.canonicalize().map_err(|cause| Error::input(format!("cannot open {}: {cause}", dir.display())))?;
    let holding = |names: &[&str]| dir.ancestors().find(|dir| names.iter().any(|name| dir.join(name).exists()));
    let root = holding(&[".jj", ".git"]).or_else(|| holding(&[PRIVATE_FOLDER, "specdeck.toml"]));
    Ok(root.or_else(|| holding(&["specs"]).filter(|root| dir.starts_with(root.join("specs")))).unwrap_or(&dir).into())
}

/// Where a process in the worktree at `root` leaves its records when a sandbox keeps the ledger read-only.
pub fn outbox_dir(root: &Path) -> PathBuf {
    root.join(OUTBOX)
}

impl Repo {
    pub fn open(dir: &Path, access: Access) -> Result<Self> {
        let root = root_of(dir)?;
        let has_git = root.join(".git").exists();
        let jj_store = if root.join(".jj").is_dir() { jj::store(&root, has_git)? } else { None };
        let (vcs, git_dir, common_dir, is_main) = match jj_store {
            Some(store) => (Vcs::Jj, store.clone(), store, root.join(".jj/repo").is_dir()),
            None if has_git => {
                let (git_dir, common_dir) = worktrees::directories(&root)?;
                (Vcs::Git, git_dir.clone(), common_dir.clone(), git_dir == common_dir)
            }
            None => (Vcs::None, root.join(PRIVATE_FOLDER).join("git"), root.join(PRIVATE_FOLDER).join("git"), true),
        };
        let state_dir = if vcs == Vcs::None { root.join(PRIVATE_FOLDER) } else { common_dir.join("specdeck") };
        let worktree = Worktree(if is_main {
            String::new()
        } else {
            RepoPath::from_bytes(root.as_os_str().as_encoded_bytes()).into()
        });
        let (trees, index_tree, stamp_search) = Default::default();
        let mut repo = Self {
            root,
            vcs,
            worktree,
            state_dir,
            access,
            revision: None,
            base: None,
            cancel: Cancel::at_exit(),
            git_dir,
            common_dir,
            overlay: None,
            trees,
            index_tree,
            stamp_search,
            secrets: Mutex::default(),
        };
        repo.prepare_store()?;
        Ok(repo)
    }

    /// Makes a path that the user typed relative to the root.
    pub fn path_of(&self, typed: &Path) -> Result<RepoPath> {
        path_in(&self.root, typed)
    }

    /// The folders whose files change when a commit is made, a branch moves, an exclude rule is edited or a
    /// worktree is added.
    pub fn metadata_folders(&self) -> Vec<PathBuf> {
        match self.vcs {
            Vcs::Git => {
                let own = ["logs", "reftable"].map(|name| self.git_dir.join(name));
                let shared = ["info", "worktrees"].map(|name| self.common_dir.join(name));
                [self.git_dir.clone()].into_iter().chain(own).chain(shared).collect()
            }
            Vcs::Jj => vec![self.root.join(".jj/working_copy"), self.root.join(".jj/repo/op_heads/heads")],
            Vcs::None => vec![],
        }
    }

    /// Where git looks for this worktree's hooks.
    pub fn hooks_folder(&self) -> Result<HooksFolder> {
        if !self.root.join(".git").exists() {
            let cause = match self.vcs {
                Vcs::Jj => "jj runs no git hooks, so no commit hook can run here",
                Vcs::Git | Vcs::None => "there is no git repository here, so no commit hook can run",
            };
            return Err(Error::input(cause).hint("run `specdeck guard` yourself, or in CI"));
        }
        git::hooks_folder(&self.root)
    }
}

/// `typed` relative to `root`. Links among its folders are followed, and the file itself need not exist.
pub fn path_in(root: &Path, typed: &Path) -> Result<RepoPath> {
    let absolute = std::path::absolute(typed).cannot(format_args!("resolve {}", typed.display()))?;
    let resolved = absolute
        .ancestors()
        .skip(usize::from(!absolute.is_dir()))
        .find_map(|folder| Some(folder.canonicalize().ok()?.join(absolute.strip_prefix(folder).ok()?)));
    Ok(RepoPath::relative(root, &resolved.unwrap_or(absolute)))
}

/// Makes `dir` a git repository with one commit, whatever the user's own git settings are.
pub fn create_sample_repository(dir: &Path, message: &str) -> Result<()> {
    let git = |args: &[&str]| git::Call::in_folder(dir, args).text();
    git(&["init", "--quiet", "--initial-branch=main"])?;
    for (key, value) in [("user.name", "Demo reviewer"), ("user.email", "demo@example.com")] {
        if git(&["config", key]).is_err() {
            git(&["config", key, value])?;
        }
    }
    git(&["config", "commit.gpgSign", "false"])?;
    git(&["config", "core.hooksPath", ".git/hooks"])?;
    git(&["add", "--all", "--force"])?;
    git(&["commit", "--quiet", "--message", message]).map(drop)
}

fn temp_folder() -> Result<TempFolder> {
    TempFolder::new().cannot("create a temporary folder")
}
