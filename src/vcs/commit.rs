//! Puts a message on the commit whose tree is a given snapshot, and on no other.

use super::git::{Call, unreadable};
use super::index::ScratchIndex;
use super::{Commit, ObjectId, Repo, Snapshot, Vcs, pass_on_author, temp_folder, trailers};
use crate::base::{Context, Error, ErrorKind, Result};

/// The files that git keeps in its directory during an operation. The first match names it.
const OPERATION_FILES: [(&str, &str); 6] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply/applying", "`git am`"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("sequencer", "a series of cherry-picks or reverts"),
    ("BISECT_START", "a bisection"),
];
/// Git is asked for these, because they are not files in a repository that keeps its refs in a reftable.
const OPERATION_REFS: [(&str, &str); 2] = [("CHERRY_PICK_HEAD", "a cherry-pick"), ("REVERT_HEAD", "a revert")];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// The stamp goes on the commit that has the snapshot's tree, if there is one.
    InPlace,
    NewCommit,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StampTarget {
    /// Rewrites the commit's message. In jj, `change` is its change id.
    Reword { commit: Commit, change: Option<String> },
    /// Makes a commit on top of the head, with whatever is uncommitted.
    Create,
}

impl Repo {
    pub fn stamp_target(&self, snapshot: &Snapshot, placement: Placement) -> Result<StampTarget> {
        // This covers a jj repository that shares its folder with git, too.
        if self.root.join(".git").exists()
            && let Some(operation) = self.git_operation_in_progress()?
        {
            return Err(Error::refused(format!("{operation} is in progress")).hint("finish or abort it, then stamp"));
        }
        match self.vcs {
            Vcs::Git => self.git_target(snapshot, placement),
            Vcs::Jj => self.jj_target(snapshot, placement),
            Vcs::None => Err(Error::refused("a stamp goes on a commit, and this folder has no version control")
                .hint("run `git init`")),
        }
    }

    fn git_operation_in_progress(&self) -> Result<Option<&'static str>> {
        for (file, operation) in OPERATION_FILES {
            if self.git_dir.join(file).try_exists().cannot(format_args!("look for git's {file}"))? {
                return Ok(Some(operation));
            }
        }
        for (name, operation) in OPERATION_REFS {
            if self.git(&["rev-parse", "--quiet", "--verify", name]).answer()?.is_some() {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    fn git_target(&self, snapshot: &Snapshot, placement: Placement) -> Result<StampTarget> {
        let lock = self.git_dir.join("index.lock");
        if lock.exists() {
            return Err(Error::refused(format!("another git command holds {}", lock.display()))
                .hint("wait for it, or remove the file if none is running"));
        }
        if let Some((revision, commit)) = self.revision.as_ref().zip(snapshot.tip()) {
            self.branch_to_stamp(revision, commit)?;
        }
        let head = snapshot.head.commit.as_ref().map(|head| self.commit(head)).transpose()?;
        let Some(commit) = head.filter(|head| head.tree == snapshot.tree && placement == Placement::InPlace) else {
            return Ok(StampTarget::Create);
        };
        let holders = ["for-each-ref", "--count=1", "--format=%(refname:short)", "--contains", commit.id.as_str()];
        match self.git(&holders).arg("refs/remotes").text()?.as_str() {
            "" => Ok(StampTarget::Reword { commit, change: None }),
            remote => Err(published(&commit, &format!("is pushed to {remote}"))),
        }
    }

    fn jj_target(&self, snapshot: &Snapshot, placement: Placement) -> Result<StampTarget> {
        let facts = r#"separate(" ", commit_id, change_id.short(12), immutable,
            self.contained_in("::remote_bookmarks()"))"#;
        let tip = snapshot.tip().filter(|_| self.revision.is_some()).map_or("@", ObjectId::as_str);
        // The secret files that jj has recorded are taken out before the stamp, which may leave `@` empty.
        let has_secrets = self.revision.is_none() && !self.untracked_secrets().is_empty();
        let has_only_secrets = has_secrets
            && snapshot.head.commit.as_ref().map(|parent| self.tree_of(parent)).transpose()?.as_ref()
                == Some(&snapshot.tree);
        let newest =
            self.jj_lines(&format!("heads(::{tip} ~ empty(){})", if has_only_secrets { " ~ @" } else { "" }), facts)?;
        for line in newest.lines().filter(|_| placement == Placement::InPlace) {
            let [id, change, immutable, pushed] = line.split(' ').collect::<Vec<_>>()[..] else {
                return Err(unreadable("jj log", line));
            };
            let Some(commit) = ObjectId::parse(id).map(|id| self.commit(&id)).transpose()? else { continue };
            let will_match = has_secrets && snapshot.tip() == Some(&commit.id);
            match (will_match || commit.tree == snapshot.tree, immutable, pushed) {
                (false, ..) => {}
                (true, _, "true") => return Err(published(&commit, "is pushed")),
                (true, "true", _) => return Err(published(&commit, "is immutable")),
                (true, ..) => return Ok(StampTarget::Reword { commit, change: Some(change.into()) }),
            }
        }
        Ok(StampTarget::Create)
    }

    /// Writes the message, which `message_for` makes from the jj change id. Hooks and signing may use the terminal.
    pub fn write_stamp(
        &self,
        snapshot: &Snapshot,
        target: &StampTarget,
        message_for: &dyn Fn(Option<&str>) -> String,
    ) -> Result<Commit> {
        match (self.vcs, self.revision.as_ref().zip(snapshot.tip())) {
            (Vcs::Jj, Some((_, tip))) if *target == StampTarget::Create => self.stamp_child(tip, &message_for(None)),
            (Vcs::Jj, _) => self.describe(snapshot, target, message_for),
            (_, Some((revision, tip))) => self.stamp_branch(revision, tip, target, &message_for(None)),
            (_, None) => self.commit_exactly(snapshot, target, &message_for(None)),
        }
    }

    /// The work is staged before it is committed. However this process is killed, the index then never lags behind the
    /// commit, which would make the user's next commit undo the work.
    fn commit_exactly(&self, snapshot: &Snapshot, target: &StampTarget, message: &str) -> Result<Commit> {
        let before = &snapshot.head.commit;
        if self.git_head()?.commit != *before {
            return Err(Error::refused("HEAD moved while the work was being stamped").hint("stamp again"));
        }
        if matches!(target, StampTarget::Reword { .. }) {
            // A rewording uses an index of its own, and so leaves what is staged alone.
            return self.commit_and_check(snapshot, message, Some(&self.index_of(&snapshot.tree)?));
        }
        let saved = ScratchIndex::copy_of(&self.index_file())?;
        self.git(&["restore", "--staged", "--source", snapshot.tree.as_str(), "--", "."]).bytes()?;
        let made = self.commit_and_check(snapshot, message, None);
        if let Err(error) = &made
            && self.git_head()?.commit == *before
        {
            saved.restore_to(&self.index_file()).map_err(|unrestored| {
                error.clone().hint(format!("nothing was stamped, and the work is still staged ({unrestored})"))
            })?;
        }
        made
    }

    /// Commits the real index, or amends the head with `amend_with`. A commit that a hook has altered is taken back.
    fn commit_and_check(
        &self,
        snapshot: &Snapshot,
        message: &str,
        amend_with: Option<&ScratchIndex>,
    ) -> Result<Commit> {
        let folder = temp_folder()?;
        let message_file = folder.path().join("message");
        std::fs::write(&message_file, message).cannot("write the commit message")?;
        let flags = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file"];
        let mut call = Call::in_folder(&self.root, &flags).arg(&message_file);
        if let Some(index) = amend_with {
            call = call.arg("--amend").index(&index.path());
        }
        pass_on_author(&mut call.job.command);
        let committed = at_terminal(call);
        let (before, now) = (&snapshot.head.commit, self.git_head()?.commit);
        let Some(id) = now.filter(|id| committed.is_ok() || Some(id) != before.as_ref()) else {
            return committed.and(Err(Error::system("git made no commit")));
        };
        let made = self.commit(&id)?;
        // Ctrl-C in a post-commit hook makes git fail, although the commit is complete.
        if made.tree == snapshot.tree && trailers::stamps_in(&made.message) == trailers::stamps_in(message) {
            return Ok(made);
        }
        // If git failed, this commit may be someone else's.
        committed?;
        let undo = self.git(&["update-ref", "-m", "specdeck: take back an altered stamp"]);
        match before {
            Some(before) => undo.arg("HEAD").arg(before.as_str()),
            None => undo.arg("-d").arg("HEAD"),
        }
        .arg(made.id.as_str())
        .bytes()?;
        let what = if made.tree == snapshot.tree { "the stamp's trailers" } else { "the approved content" };
        Err(Error::refused(format!("a hook altered {what}, so commit {} was taken back", made.id.short()))
            .hint("review what the hook changed, approve again, then stamp"))
    }

    fn describe(
        &self,
        snapshot: &Snapshot,
        target: &StampTarget,
        message_for: &dyn Fn(Option<&str>) -> String,
    ) -> Result<Commit> {
        self.jj_untrack_secrets()?;
        let change_of = |revset| self.jj_lines(revset, "change_id.short(12)");
        let change = match target {
            StampTarget::Reword { change: Some(change), .. } => change.clone(),
            _ => {
                if change_of(r#"@ & empty() & description(exact:"")"#)?.is_empty() {
                    at_terminal(self.jj_recording(&["new", "--quiet"])?)?;
                }
                change_of("@")?
            }
        };
        // A new change is started first, so that later edits cannot land in the stamped one after it has been checked.
        if change == change_of("@")? {
            at_terminal(self.jj_recording(&["new", "--quiet"])?)?;
        }
        if self.tree_of(&self.resolve(&change)?)? != snapshot.tree {
            return Err(Error::refused("the code changed while it was being stamped").hint("approve it again"));
        }
        let message = format!("--message={}", message_for(Some(&change)));
        at_terminal(self.jj_recording(&["describe", "--quiet", &change, &message])?)?;
        self.commit(&self.resolve(&change)?)
    }
}

fn published(commit: &Commit, why: &str) -> Error {
    Error::new(ErrorKind::Published, format!("commit {} {why}, so it is not rewritten", commit.id.short()))
        .hint("pass --new-commit to put the stamp on an empty commit above it")
}

fn at_terminal(call: Call) -> Result<()> {
    call.at_terminal().map_err(|error| error.hint("nothing was stamped, and the approval still holds"))
}
