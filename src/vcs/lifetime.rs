//! The life of a worktree or a jj workspace: it is added, its work is taken in, and it is removed.

use std::fs;
use std::path::Path;

use super::git::{Call, unreadable};
use super::jj::jj;
use super::{Access, ObjectId, Repo, Snapshot, Vcs, pass_on_author};
use crate::base::process::Mode;
use crate::base::{Context, RepoPath, Result};

/// Runs git with the user's own settings and hooks, and without the terminal, which may be the cockpit's.
fn git_in(dir: &Path, args: &[&str]) -> Call {
    let mut call = Call::in_folder(dir, args);
    call.job.mode = Mode::Detached;
    call
}

/// The full name of the branch that is checked out at `root`. It is empty in jj, and on a detached `HEAD`.
pub fn branch_in(root: &Path) -> Result<String> {
    if root.join(".jj").is_dir() {
        return Ok(String::new());
    }
    Ok(Call::in_folder(root, &["symbolic-ref", "--quiet", "HEAD"]).answer()?.unwrap_or_default())
}

/// Adds a linked worktree on a new branch.
pub fn add_worktree(dir: &Path, branch: &str, at: &Path) -> Result<()> {
    git_in(dir, &["worktree", "add", "--quiet", "-b", branch]).arg(at).text().map(drop)
}

impl Repo {
    pub fn has_branch_or_workspace(&self, name: &str) -> Result<bool> {
        if self.vcs == Vcs::Jj {
            let listed = jj(&self.root, &["workspace", "list", "--ignore-working-copy", "-T", r#"name ++ "\n""#]);
            return Ok(listed.text()?.lines().any(|taken| taken == name));
        }
        // This also finds `name/more`, which would be in the way.
        Ok(!self.git(&["for-each-ref", "--count=1", &format!("refs/heads/{name}")]).text()?.is_empty())
    }

    /// It starts from the last commit. Its submodules are cloned from those of this checkout.
    pub fn add_worktree(&self, snapshot: &Snapshot, name: &str, at: &Path) -> Result<()> {
        if self.vcs == Vcs::Jj {
            return self.jj_recording(&["workspace", "add", "--quiet", "--name", name])?.arg(at).text().map(drop);
        }
        add_worktree(&self.root, name, at)?;
        if snapshot.files.binary_search(&".gitmodules".into()).is_ok() {
            clone_submodules(&self.root, at)?;
        }
        Ok(())
    }

    /// A merge commit in the user's name, which no branch has yet. In git it has exactly this tree.
    pub fn commit_merge(&self, tree: &ObjectId, parents: [&ObjectId; 2], message: &str) -> Result<ObjectId> {
        let [first, second] = parents.map(ObjectId::as_str);
        if self.vcs == Vcs::Jj {
            self.jj_recording(&["new", "--quiet", "--no-edit", first, second, &format!("--message={message}")])?
                .text()?;
            let made = self.jj_commits(&format!("latest({first}+ & {second}+)"))?.pop();
            return made.ok_or_else(|| unreadable("jj new", "no merge"));
        }
        let is_signed = self.git(&["config", "--type=bool", "commit.gpgSign"]).answer()?.as_deref() == Some("true");
        let sign = if is_signed { "--gpg-sign" } else { "--no-gpg-sign" };
        let mut call =
            git_in(&self.root, &["commit-tree", sign, "-p", first, "-p", second, "-m", message, tree.as_str()]);
        pass_on_author(&mut call.job.command);
        call.id()
    }

    /// Moves the working copy and its branch from `head` to a descendant, and keeps what is uncommitted. The uncommitted
    /// files in `same` are as that descendant has them.
    pub fn advance(&self, head: &ObjectId, to: &ObjectId, same: &[RepoPath]) -> Result<()> {
        if self.vcs == Vcs::Jj {
            self.jj_recording(&["rebase", "--quiet", "-s", "@", "-d", to.as_str()])?.text()?;
            if !self.jj_commits(&format!("bookmarks() & {}", head.as_str()))?.is_empty() {
                self.jj_recording(&["bookmark", "move", "--quiet", "--from", head.as_str(), "--to", to.as_str()])?
                    .text()?;
            }
            return Ok(());
        }
        // Git refuses to overwrite a file even with its own content, unless that is staged.
        if !same.is_empty() {
            let paths: Vec<_> = same.iter().flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
            self.git(&["update-index", "--add", "--remove", "-z", "--stdin"]).input(paths).bytes()?;
        }
        let flags = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to.as_str()];
        git_in(&self.root, &flags).text().map(drop)
    }

    /// Git itself refuses if the worktree has uncommitted files, and keeps a branch that is not merged.
    pub fn remove_worktree(&self, folder: &Path, branch: Option<&str>) -> Result<()> {
        if folder.join(".jj").is_dir() {
            // jj first records the files, so its operation log has even an edit of the last moment.
            Self::open(folder, Access::Record)?.jj_recording(&["workspace", "forget", "--quiet"])?.text()?;
            return fs::remove_dir_all(folder).cannot(format_args!("remove {}", folder.display()));
        }
        git_in(&self.root, &["worktree", "remove"]).arg(folder).text()?;
        branch.map_or(Ok(()), |branch| {
            git_in(&self.root, &["branch", "--delete", branch]).bytes_if_it_succeeds().map(drop)
        })
    }
}

/// Only those that are checked out in `original`, and from there, so that no network is needed.
fn clone_submodules(original: &Path, at: &Path) -> Result<()> {
    let listed =
        git_in(at, &["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"]).answer()?;
    for (key, path) in listed.unwrap_or_default().split('\0').filter_map(|entry| entry.split_once('\n')) {
        let source = original.join(path);
        if source.join(".git").exists() {
            git_in(at, &["submodule", "update", "--quiet", "--", path])
                .config(&format!("{}url", key.trim_end_matches("path")), &source.to_string_lossy())
                .config("protocol.file.allow", "always")
                .text()?;
            clone_submodules(&source, &at.join(path))?;
        }
    }
    Ok(())
}
