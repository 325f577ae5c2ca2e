//! The exact content of the working copy as a git tree, made without touching the user's index.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::{Call, fields};
use super::index::ScratchIndex;
use super::{Access, Head, JjPosition, OUTBOX, ObjectId, Repo, Vcs, versions};
use crate::base::secrets::is_secret_file;
use crate::base::{RepoPath, Result, join, locked};

/// A larger untracked file would be copied into the repository by every run.
const LARGEST_UNTRACKED: u64 = 32 * 1024 * 1024;
/// Without version control there is often no `.gitignore` either.
const BUILD_FOLDERS: [&str; 5] = ["target/", "node_modules/", "__pycache__/", ".venv/", ".specdeck/"];
/// An index of this many bytes has about a thousand files. From there on, two processes list them faster than one.
const LARGE_INDEX: u64 = 100_000;
const OWN_REPOSITORY: &str = "it is a repository of its own";

/// Adds settings to the git commands that read files from the disk.
type Adapter<'a> = &'a (dyn Fn(Call) -> Call + Sync);

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub tree: ObjectId,
    /// The files in sorted order.
    pub files: Vec<RepoPath>,
    pub left_out: Vec<LeftOut>,
    /// The linked worktrees inside this one that are not ignored.
    pub worktrees: Vec<RepoPath>,
    pub head: Head,
    pub jj: Option<JjPosition>,
}

impl Snapshot {
    /// The commit from which history is read.
    pub fn tip(&self) -> Option<&ObjectId> {
        self.jj.as_ref().map(|jj| &jj.commit).or(self.head.commit.as_ref())
    }

    /// The secret files that were added, edited or deleted since `earlier`.
    pub fn secrets_changed_since(&self, earlier: &Self) -> Vec<RepoPath> {
        let both = self.left_out.iter().chain(&earlier.left_out).filter(|left| left.has_fingerprint());
        let changed = both.filter(|left| !self.left_out.contains(left) || !earlier.left_out.contains(left));
        BTreeSet::from_iter(changed.map(|left| left.path.clone())).into_iter().collect()
    }
}

/// A changed path whose content the tree does not hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: RepoPath,
    pub why: String,
    /// Only a secret file has one. It changes with the file's content, and stays in this clone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

impl LeftOut {
    fn new(path: RepoPath, why: &str) -> Self {
        Self { path, why: why.into(), fingerprint: None }
    }

    /// Whether it is an untracked folder with a repository of its own.
    pub fn is_repository(&self) -> bool {
        self.why == OWN_REPOSITORY
    }

    /// Whether a change to the file would be noticed.
    pub fn has_fingerprint(&self) -> bool {
        self.fingerprint.is_some()
    }
}

/// How the disk differs from an index.
#[derive(Default)]
struct FileListing {
    files: Vec<RepoPath>,
    modified: Vec<PathBuf>,
    untracked: Vec<PathBuf>,
    /// Marked `assume-unchanged` or `skip-worktree`, so git would not notice a change to them.
    assumed_unchanged: Vec<PathBuf>,
    worktrees: Vec<RepoPath>,
}

fn is_large(index: &Path) -> bool {
    index.metadata().is_ok_and(|file| file.len() > LARGE_INDEX)
}

fn repo_path(path: &Path) -> RepoPath {
    let bytes = path.as_os_str().as_bytes();
    RepoPath::from_bytes(bytes.strip_suffix(b"/").unwrap_or(bytes))
}

fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

impl Repo {
    /// `declined` names the files that jj refused to track in earlier runs. It is used when jj may not take a snapshot.
    pub fn snapshot(&self, declined: &[RepoPath]) -> Result<Snapshot> {
        if let Some(revision) = &self.revision {
            return self.snapshot_of_revision(revision);
        }
        if self.vcs == Vcs::Jj {
            return self.jj_snapshot(declined);
        }
        let (content, head) = join(|| self.content(), || versions::check_git().and_then(|()| self.git_head()));
        Ok(Snapshot { head: head?, ..content? })
    }

    /// The tracked files of a large repository, for work that can start before the snapshot is ready. It is only a hint,
    /// and it is empty for a small repository.
    pub fn many_tracked_files(&self) -> Vec<RepoPath> {
        let is_worthwhile = self.vcs == Vcs::Git && is_large(&self.index_file());
        // If git fails here, the snapshot fails too and reports it.
        is_worthwhile.then(|| self.git(&["ls-files", "-z"]).paths().ok()).flatten().unwrap_or_default()
    }

    /// A second snapshot, to see whether files have changed. In git, it keeps the head of `earlier`.
    pub fn snapshot_again(&self, earlier: &Snapshot) -> Result<Snapshot> {
        match self.vcs {
            Vcs::Jj => self.jj_snapshot(&earlier.left_out.iter().map(|left| left.path.clone()).collect::<Vec<_>>()),
            Vcs::Git | Vcs::None => Ok(Snapshot { head: earlier.head.clone(), ..self.content()? }),
        }
    }

    fn content(&self) -> Result<Snapshot> {
        let index = ScratchIndex::copy_of(&self.index_file())?;
        let mut listing = self.list(&index, &|call| call)?;
        let mut left_out = self.leave_out_untracked(&mut listing, Vec::new());
        left_out.extend(self.dirty_submodules()?);
        if self.vcs == Vcs::None && self.access == Access::Look && !self.state_dir.exists() {
            // There is no run to compare with, and this could be a huge folder that is no project at all.
            listing.untracked.clear();
        }
        let is_clean =
            [&listing.modified, &listing.untracked, &listing.assumed_unchanged].iter().all(|paths| paths.is_empty());
        let tree =
            if is_clean { self.tree_of_index(&index)? } else { self.write_tree(&index, &listing, &|call| call)? };
        Ok(Snapshot {
            tree,
            files: listing.files,
            worktrees: listing.worktrees,
            left_out,
            head: Head::default(),
            jj: None,
        })
    }

    fn jj_snapshot(&self, declined: &[RepoPath]) -> Result<Snapshot> {
        versions::check_git()?;
        let (head, position) = self.jj_head()?;
        let (index, jj_took_it) = (self.index_of(&position.commit)?, self.jj_may_snapshot());
        // Git has to store files as jj would. jj ignores git's attributes, and has its own setting for line endings.
        let line_endings = if !jj_took_it && self.jj_converts_line_endings()? { "input" } else { "false" };
        let no_attributes = self.empty_tree()?;
        let as_jj = |call: Call| {
            let call = call.env("GIT_ATTR_SOURCE", no_attributes.as_str()).config("core.attributesFile", "/dev/null");
            call.config("core.autocrlf", line_endings)
        };
        let mut listing = self.list(&index, &as_jj)?;
        // Any jj command of the user's records each new file.
        let tracked = self.git(&["ls-files", "-z"]).index(&index.path());
        let has_secrets = listing.files.iter().any(is_secret_file);
        let recorded = if has_secrets { self.new_secrets(&position.commit, &tracked.paths()?)? } else { Vec::new() };
        let has_recorded_secrets = !recorded.is_empty();
        if has_recorded_secrets {
            let paths: Vec<_> = recorded.iter().map(|path| path.as_ref().to_path_buf()).collect();
            let remove = self.git(&["update-index", "--force-remove", "-z", "--stdin"]).index(&index.path());
            remove.input(nul_separated(&paths)).bytes()?;
            listing.modified.retain(|path| !paths.contains(path));
        }
        let mut left_out = self.leave_out_untracked(&mut listing, recorded);
        let not_tracked = listing.untracked.extract_if(.., |path| jj_took_it || declined.contains(&repo_path(path)));
        left_out.extend(not_tracked.map(|path| LeftOut::new(repo_path(&path), "jj does not track it")));
        let submodules = self.changed_jj_submodules(&index)?;
        listing.modified.retain(|path| submodules.iter().all(|submodule| submodule.path.as_ref() != path));
        left_out.extend(submodules);
        let tree = if !jj_took_it {
            self.write_tree(&index, &listing, &as_jj)?
        } else if has_recorded_secrets {
            self.tree_of_index(&index)?
        } else {
            self.tree_of(&position.commit)?
        };
        Ok(Snapshot { tree, files: listing.files, worktrees: listing.worktrees, left_out, head, jj: Some(position) })
    }

    /// What `git ls-files -v` says of the tracked and the untracked files.
    fn ls_files(&self, index: &ScratchIndex, adapt: Adapter) -> Result<Vec<u8>> {
        let ask = |kinds: &[&str]| {
            let flags =
                ["ls-files", "-z", "-v", "--exclude-standard", "--exclude=/.jj/", &format!("--exclude=/{OUTBOX}/")];
            let mut call = self.git(&[&flags, kinds].concat()).index(&index.path());
            for folder in BUILD_FOLDERS.iter().filter(|_| self.vcs == Vcs::None) {
                call = call.arg(format!("--exclude={folder}"));
            }
            adapt(call).bytes()
        };
        let (untracked, tracked) = (&["--others"][..], &["--cached", "--modified"][..]);
        if !is_large(&index.path()) {
            return ask(&[untracked, tracked].concat());
        }
        let (untracked, tracked) = join(|| ask(untracked), || ask(tracked));
        Ok([untracked?, tracked?].concat())
    }

    fn list(&self, index: &ScratchIndex, adapt: Adapter) -> Result<FileListing> {
        let mut listing = FileListing::default();
        for field in fields(&self.ls_files(index, adapt)?) {
            let [tag, _, path @ ..] = field else { continue };
            let path = PathBuf::from(OsStr::from_bytes(path));
            if *tag == b'?' && path.components().any(|part| part.as_os_str() == ".agent-spec") && self.vcs != Vcs::Jj {
                continue;
            }
            listing.files.push(repo_path(&path));
            match tag {
                b'H' => {}
                b'?' => listing.untracked.push(path),
                b'C' | b'M' => listing.modified.push(path),
                // A sparse checkout leaves the file out on purpose.
                b'S' | b's' if self.root.join(&path).symlink_metadata().is_err() => drop(listing.files.pop()),
                _ => listing.assumed_unchanged.push(path),
            }
        }
        let changed = listing.modified.iter().chain(&listing.assumed_unchanged);
        let gone = changed.filter(|path| self.root.join(path).symlink_metadata().is_err());
        let gone: HashSet<_> = gone.map(|path| repo_path(path)).collect();
        listing.files.retain(|path| !gone.contains(path));
        listing.files.sort();
        listing.files.dedup();
        Ok(listing)
    }

    /// Removes from the listing the untracked paths that a tree cannot or should not hold. `secrets` are those that
    /// jj has recorded.
    fn leave_out_untracked(&self, listing: &mut FileListing, mut secrets: Vec<RepoPath>) -> Vec<LeftOut> {
        let (mut left_out, worktrees) = (Vec::new(), LazyCell::new(|| self.nested_worktrees()));
        listing.untracked.retain(|path| {
            let on_disk = self.root.join(path);
            let why = match on_disk.symlink_metadata() {
                // A linked worktree inside this one is judged on its own.
                Ok(found) if found.is_dir() && worktrees.contains(&repo_path(path)) => {
                    listing.worktrees.push(repo_path(path));
                    return false;
                }
                Ok(found) if found.is_dir() => OWN_REPOSITORY,
                Ok(found) if found.len() > LARGEST_UNTRACKED => "it is untracked and over the limit of 32 MB",
                _ if is_secret_file(path) => {
                    secrets.push(repo_path(path));
                    return false;
                }
                _ => return true,
            };
            left_out.push(LeftOut::new(repo_path(path), why));
            false
        });
        secrets.retain(|path| listing.files.binary_search(path).is_ok());
        secrets.sort();
        // No gate reads them, or it could quote them.
        listing.files.retain(|path| secrets.binary_search(path).is_err());
        left_out.extend(secrets.iter().map(|path| self.left_out_secret(path.clone())));
        *locked(&self.secrets) = secrets;
        left_out
    }

    fn has_submodules(&self) -> bool {
        self.vcs != Vcs::None && self.root.join(".gitmodules").exists()
    }

    fn dirty_submodules(&self) -> Result<Vec<LeftOut>> {
        if !self.has_submodules() {
            return Ok(Vec::new());
        }
        let status =
            self.git(&["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none"]).bytes()?;
        let dirty = fields(&status).filter_map(|entry| {
            let parts: Vec<_> = entry.splitn(9, |byte| *byte == b' ').collect();
            let [b"1", _, state, .., path] = parts[..] else { return None };
            let why = "the submodule has uncommitted changes";
            let is_dirty = state.starts_with(b"S") && !state.ends_with(b"..");
            is_dirty.then(|| LeftOut::new(RepoPath::from_bytes(path), why))
        });
        Ok(dirty.collect())
    }

    /// jj records nothing that happens in a submodule, not even a new commit.
    fn changed_jj_submodules(&self, index: &ScratchIndex) -> Result<Vec<LeftOut>> {
        if !self.has_submodules() {
            return Ok(Vec::new());
        }
        let diff = self.git(&["diff-files", "-z", "--raw", "--ignore-submodules=none"]).index(&index.path()).bytes()?;
        let fields: Vec<_> = fields(&diff).collect();
        let submodules = fields.as_chunks().0.iter().filter(|[modes, _]| modes.starts_with(b":160000 160000 "));
        let why = "the submodule has changes, which jj does not record";
        Ok(submodules.map(|[_, path]| LeftOut::new(RepoPath::from_bytes(path), why)).collect())
    }

    fn write_tree(&self, index: &ScratchIndex, listing: &FileListing, adapt: Adapter) -> Result<ObjectId> {
        let update = |flags: &[&str], paths: Vec<u8>| {
            if paths.is_empty() {
                return Ok(());
            }
            let call = self.git(&[&["update-index"], flags, &["-z", "--stdin"]].concat());
            adapt(call).index(&index.path()).input(paths).bytes().map(drop)
        };
        update(&["--no-assume-unchanged"], nul_separated(&listing.assumed_unchanged))?;
        update(&["--no-skip-worktree"], nul_separated(&listing.assumed_unchanged))?;
        let changed = listing.modified.iter().chain(&listing.assumed_unchanged);
        // Git refuses to look at a path whose folder has become a link, so such a path is removed outright.
        let (beyond_link, changed): (Vec<_>, Vec<_>) =
            changed.partition(|path| path.ancestors().skip(1).any(|folder| self.root.join(folder).is_symlink()));
        update(&["--force-remove"], nul_separated(beyond_link))?;
        update(&["--add", "--remove", "--replace"], nul_separated(changed.into_iter().chain(&listing.untracked)))?;
        self.git(&["write-tree"]).index(&index.path()).id()
    }
}
