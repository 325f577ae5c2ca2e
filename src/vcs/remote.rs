//! Carries files to and from a remote, on a ref that is no branch. Nothing else in specdeck uses the network.

use std::io::Write;

use super::git::{Call, one_a_line, unreadable};
use super::{ChangeKind, ObjectId, Prompts, Renames, Repo, Vcs};
use crate::base::{Context, Error, RepoPath, Result, text};

const SHARED_REFS: &str = "refs/specdeck/shared";
const LAST_SEEN_REFS: &str = "refs/specdeck/remotes";
const REF_NAME: &str = "decisions";

/// One of git's remotes, or an address.
pub struct Remote<'a> {
    repo: &'a Repo,
    name: String,
    prompts: Prompts<'a>,
}

/// A file on the shared ref, not yet read.
#[derive(Debug, Clone)]
pub struct SharedFile {
    pub path: RepoPath,
    pub size: usize,
    id: ObjectId,
}

impl Repo {
    pub fn remote_names(&self) -> Result<Vec<String>> {
        if self.vcs == Vcs::None {
            return Ok(Vec::new());
        }
        Ok(self.git(&["remote"]).text()?.lines().map(String::from).collect())
    }

    /// Without a name, this is `origin`, or else the only remote.
    pub fn remote<'a>(&'a self, name: Option<&str>, prompts: Prompts<'a>) -> Result<Remote<'a>> {
        if self.vcs == Vcs::None {
            return Err(Error::input(
                "decisions are shared through a git remote, and this folder has no version control",
            )
            .hint("run it in a git or jj checkout"));
        }
        let name = match name {
            Some(name) => name.to_owned(),
            None => default_remote(&self.remote_names()?)?.to_owned(),
        };
        Ok(Remote { repo: self, name, prompts })
    }

    /// For CI, whose checkout may be one commit: fetches `branch` of `remote` with all history, and makes it the trunk.
    pub fn fetch_as_trunk(&self, remote: &str, branch: &str) -> Result<()> {
        let branch = branch.strip_prefix("refs/heads/").unwrap_or(branch);
        let (theirs, ours) = (format!("refs/heads/{branch}"), format!("refs/remotes/origin/{branch}"));
        if self.git(&["check-ref-format", &theirs]).answer()?.is_none() {
            return Err(Error::input(format!("\"{branch}\" is no branch's name")).hint("give one such as `main`"));
        }
        let mut flags = vec!["fetch", "--quiet", "--no-tags", "--recurse-submodules=no"];
        if self.is_shallow() {
            flags.push("--unshallow");
        }
        let fetched = self.remote(Some(remote), Prompts::Allowed)?.connect(&flags, &format!("+{theirs}:{ours}"));
        fetched.map_err(|error| error.hint("check that the remote has that branch, and that this job may read it"))?;
        self.git(&["symbolic-ref", "refs/remotes/origin/HEAD", &ours]).bytes().map(drop)
    }

    /// Another clone's decisions may name code that never came here.
    pub fn has_object(&self, id: &ObjectId) -> Result<bool> {
        Ok(self.sizes(&[id])? != [None])
    }

    fn sizes(&self, ids: &[&ObjectId]) -> Result<Vec<Option<usize>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.git(&["cat-file", "--batch-check=%(objectsize)", "--buffer"]).env("GIT_NO_LAZY_FETCH", "1");
        let output = call.input(one_a_line(ids.iter().copied())).text()?;
        let sizes: Vec<_> = output.lines().map(|size| size.parse().ok()).collect();
        if sizes.len() == ids.len() { Ok(sizes) } else { Err(unreadable("git cat-file", output)) }
    }
}

fn default_remote(names: &[String]) -> Result<&str> {
    match names {
        _ if names.iter().any(|name| name == "origin") => Ok("origin"),
        [only] => Ok(only),
        [] => {
            Err(Error::input("this repository has no remote").hint("add one, or give an address: `specdeck sync URL`"))
        }
        _ => Err(Error::input(format!("there are several remotes and no origin: {}", text::listed(names)))
            .hint("name one: `specdeck sync REMOTE`")),
    }
}

impl Remote<'_> {
    /// The name without the password that an address may hold.
    pub fn label(&self) -> String {
        match self.name.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
            Some((scheme, place)) => format!("{scheme}://{place}"),
            None => self.name.clone(),
        }
    }

    /// An address cannot be part of a ref's name, so its hash is.
    fn last_seen_refs(&self) -> String {
        format!("{LAST_SEEN_REFS}/{}", &blake3::hash(self.label().as_bytes()).to_hex()[..12])
    }

    fn connect(&self, args: &[&str], refspec: &str) -> Result<()> {
        let call: Call = self.repo.git(args).arg("--").arg(&self.name).arg(refspec);
        // Git refuses a refspec for a mirror, and this must never push more than its own ref.
        self.prompts.run(call.config(&format!("remote.{}.mirror", self.name), "false"))
    }

    /// As `git fetch` does, so that colleagues' branches are as they pushed them.
    pub fn fetch_branches(&self) -> Result<()> {
        let call = self.repo.git(&["fetch", "--quiet", "--recurse-submodules=no", "--"]).arg(&self.name);
        self.prompts.run(call)
    }

    /// The commit that the remote's ref is at, or `None` if nobody has shared anything there.
    pub fn fetch(&self) -> Result<Option<ObjectId>> {
        let last_seen = self.last_seen_refs();
        let flags = [
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-prune-tags",
            "--no-filter",
            "--refmap=",
            "--no-write-fetch-head",
            "--no-write-commit-graph",
            "--recurse-submodules=no",
            "--no-auto-gc",
        ];
        // Unlike a ref's full name, a pattern that matches nothing is no error.
        self.connect(&flags, &format!("+{SHARED_REFS}/*:{last_seen}/*"))?;
        let format = "--format=%(objecttype) %(objectname)";
        let found = self.repo.git(&["for-each-ref", format, &format!("{last_seen}/{REF_NAME}")]).text()?;
        match found.strip_prefix("commit ").and_then(ObjectId::parse) {
            None if !found.is_empty() => {
                let (remote, name) = (self.label(), format!("{SHARED_REFS}/{REF_NAME}"));
                Err(Error::input(format!("{name} on {remote} is no commit, so specdeck did not write it"))
                    .hint(format!("delete it with `git push {remote} :{name}`, and sync again in each clone")))
            }
            tip => Ok(tip),
        }
    }

    pub fn files(&self, tip: &ObjectId) -> Result<Vec<SharedFile>> {
        Ok(self.files_added(&self.repo.empty_tree()?, tip)?.unwrap_or_default())
    }

    /// The result is `None` if files of `earlier` were also changed or deleted.
    pub fn files_added(&self, earlier: &ObjectId, tip: &ObjectId) -> Result<Option<Vec<SharedFile>>> {
        let changes = match self.repo.changes(earlier, tip, Renames::AsBothPaths) {
            Err(_) if !self.repo.has_object(earlier)? => return Ok(None),
            changes => changes?,
        };
        if changes.iter().any(|change| change.before.is_some()) {
            return Ok(None);
        }
        let added = changes.into_iter().filter(|change| change.kind == ChangeKind::Added);
        let added: Vec<_> = added.filter_map(|change| Some((change.path, change.after?))).collect();
        let sizes = self.repo.sizes(&added.iter().map(|(_, id)| id).collect::<Vec<_>>())?;
        let file = |((path, id), size): (_, Option<usize>)| match size {
            Some(size) => Ok(SharedFile { path, size, id }),
            None => Err(Error::system(format!("git did not fetch the shared file {path}")).hint("sync again")),
        };
        added.into_iter().zip(sizes).map(file).collect::<Result<_>>().map(Some)
    }

    pub fn read(&self, files: &[SharedFile]) -> Result<Vec<Vec<u8>>> {
        let ids = one_a_line(files.iter().map(|file| &file.id));
        let output = self.repo.git(&["cat-file", "--batch=", "--buffer"]).input(ids).bytes()?;
        let mut rest = output.as_slice();
        // An empty header line comes before each content, and a line break after it.
        let mut next = |file: &SharedFile| Some(rest.split_off(..file.size + 2)?[1..=file.size].to_vec());
        files.iter().map(|file| next(file).ok_or_else(|| unreadable("git cat-file", &output))).collect()
    }

    /// A commit on top of `parent` that adds these files. Their paths must need no quoting.
    pub fn commit(&self, parent: Option<&ObjectId>, files: &[(String, String)], message: &str) -> Result<ObjectId> {
        let user = text::one_line(&self.repo.user());
        let committer = if user.ends_with('>') { user } else { format!("{user} <>") };
        let mut stream = Vec::new();
        let mut write = || -> std::io::Result<()> {
            writeln!(stream, "commit {}/{REF_NAME}\nmark :1\ncommitter {committer} now", self.last_seen_refs())?;
            writeln!(stream, "data {}\n{message}", message.len())?;
            if let Some(parent) = &parent {
                writeln!(stream, "from {}", parent.as_str())?;
            }
            for (path, content) in files {
                writeln!(stream, "M 100644 inline {path}\ndata {}\n{content}", content.len())?;
            }
            writeln!(stream, "\nget-mark :1\ndone")
        };
        write().cannot("write the commit")?;
        self.repo.git(&["fast-import", "--quiet", "--force", "--done", "--date-format=now"]).input(stream).id()
    }

    /// This fails if someone else has pushed since the fetch.
    pub fn push(&self, commit: &ObjectId) -> Result<()> {
        let flags = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"];
        self.connect(&flags, &format!("{}:{SHARED_REFS}/{REF_NAME}", commit.as_str()))
    }
}
