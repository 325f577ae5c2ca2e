//! Puts a message on the commit whose tree is a given snapshot, and on no other.

use std::io::{Read, Write};
use std::process::Stdio;

use super::git::Call;
use super::jj::jj;
use super::{Commit, ObjectId, Repo, Snapshot, Vcs, trailers};
use crate::base::process::Bounded;
use crate::base::{Context, Error, ErrorKind, Result, journal};

const UNFINISHED: [(&str, &str); 4] = [
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("rebase-apply", "a rebase"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// On the commit that has the snapshot's tree, if there is one.
    InPlace,
    NewCommit,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    /// In jj, `change` is its change id.
    Reword { commit: Commit, change: Option<String> },
    /// A commit on top of the head, with whatever is uncommitted.
    Create,
}

impl Repo {
    pub fn stamp_target(&self, snapshot: &Snapshot, placement: Placement) -> Result<Target> {
        match self.vcs {
            Vcs::Git => self.git_target(snapshot, placement),
            Vcs::Jj => self.jj_target(snapshot, placement),
            Vcs::None => Err(Error::refused("a stamp goes on a commit, and this folder has no version control")
                .hint("run `git init`")),
        }
    }

    fn git_target(&self, snapshot: &Snapshot, placement: Placement) -> Result<Target> {
        if let Some((_, what)) = UNFINISHED.iter().find(|(marker, _)| self.git_dir.join(marker).exists()) {
            return Err(Error::refused(format!("{what} is in progress")).hint("finish or abort it, then stamp"));
        }
        let lock = self.git_dir.join("index.lock");
        if lock.exists() {
            return Err(Error::refused(format!("another git command holds {}", lock.display()))
                .hint("wait for it, or remove the file if none is running"));
        }
        let head = snapshot.head.commit.as_ref().map(|head| self.commit(head)).transpose()?;
        let Some(commit) = head.filter(|head| head.tree == snapshot.tree && placement == Placement::InPlace) else {
            return Ok(Target::Create);
        };
        let holders = ["for-each-ref", "--count=1", "--format=%(refname:short)", "--contains", commit.id.as_str()];
        match self.git(&holders).arg("refs/remotes").text()?.as_str() {
            "" => Ok(Target::Reword { commit, change: None }),
            remote => Err(published(&commit, &format!("is pushed to {remote}"))),
        }
    }

    fn jj_target(&self, snapshot: &Snapshot, placement: Placement) -> Result<Target> {
        let facts = r#"separate(" ", commit_id, change_id.short(12), immutable,
            self.contained_in("::remote_bookmarks()"))"#;
        let newest = self.jj_lines("heads(::@ ~ empty())", facts)?;
        for line in newest.lines().filter(|_| placement == Placement::InPlace) {
            let [id, change, immutable, pushed] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            let Some(commit) = ObjectId::parse(id).map(|id| self.commit(&id)).transpose()? else { continue };
            match (commit.tree == snapshot.tree, immutable, pushed) {
                (false, ..) => {}
                (true, _, "true") => return Err(published(&commit, "is pushed")),
                (true, "true", _) => return Err(published(&commit, "is immutable")),
                (true, ..) => return Ok(Target::Reword { commit, change: Some(change.into()) }),
            }
        }
        Ok(Target::Create)
    }

    /// Writes the message, which `message_for` makes from the jj change id. Hooks and signing may use the terminal.
    pub fn write_stamp(
        &self,
        snapshot: &Snapshot,
        target: &Target,
        message_for: &dyn Fn(Option<&str>) -> String,
    ) -> Result<Commit> {
        match self.vcs {
            Vcs::Jj => self.describe(snapshot, target, message_for),
            Vcs::Git | Vcs::None => self.commit_exactly(snapshot, target, &message_for(None)),
        }
    }

    fn commit_exactly(&self, snapshot: &Snapshot, target: &Target, message: &str) -> Result<Commit> {
        let index = self.index_of(&snapshot.tree)?;
        let message_file = index.path().with_file_name("message");
        std::fs::write(&message_file, message).cannot("write the commit message")?;
        let flags = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file"];
        let mut call = Call::in_folder(&self.root, &flags).arg(&message_file).index(&index.path());
        if matches!(target, Target::Reword { .. }) {
            call = call.arg("--amend");
        }
        at_the_terminal(call)?;
        let made = self.commit(&self.resolve("HEAD")?)?;
        if made.tree != snapshot.tree || trailers::stamps_in(&made.message) != trailers::stamps_in(message) {
            let undo = self.git(&["update-ref", "-m", "specdeck: take back an altered stamp"]);
            match &snapshot.head.commit {
                Some(before) => undo.arg("HEAD").arg(before.as_str()),
                None => undo.arg("-d").arg("HEAD"),
            }
            .arg(made.id.as_str())
            .bytes()?;
            let what = if made.tree == snapshot.tree { "the stamp's trailers" } else { "the approved content" };
            return Err(Error::refused(format!("a hook altered {what}, so commit {} was taken back", made.id.short()))
                .hint("review what the hook changed, approve again, then stamp"));
        }
        // As after `git commit --all`, the index follows the commit. A rewording leaves what is staged alone.
        if *target == Target::Create {
            self.git(&["reset", "--quiet"]).bytes().map_err(|error| {
                error.hint(format!("the stamp is on {}; run `git reset` to bring the index up to it", made.id.short()))
            })?;
        }
        Ok(made)
    }

    fn describe(
        &self,
        snapshot: &Snapshot,
        target: &Target,
        message_for: &dyn Fn(Option<&str>) -> String,
    ) -> Result<Commit> {
        let change_of = |revset| self.jj_lines(revset, "change_id.short(12)");
        let change = match target {
            Target::Reword { change: Some(change), .. } => change.clone(),
            _ => {
                if change_of(r#"@ & empty() & description(exact:"")"#)?.is_empty() {
                    at_the_terminal(jj(&self.root, &["new", "--quiet"]))?;
                }
                change_of("@")?
            }
        };
        // Moving on comes first, so that no edit can slide in between the check and the description.
        if change == change_of("@")? {
            at_the_terminal(jj(&self.root, &["new", "--quiet"]))?;
        }
        if self.tree_of(&self.resolve(&change)?)? != snapshot.tree {
            return Err(Error::refused("the code changed while it was being stamped").hint("approve it again"));
        }
        let message = format!("--message={}", message_for(Some(&change)));
        at_the_terminal(jj(&self.root, &["describe", "--quiet", &change, &message]))?;
        self.commit(&self.resolve(&change)?)
    }
}

fn published(commit: &Commit, why: &str) -> Error {
    Error::new(ErrorKind::Published, format!("commit {} {why}, so it is not rewritten", commit.id.short()))
        .hint("pass --new-commit to put the stamp on an empty commit above it")
}

/// Runs a command that may ask for a passphrase. What it says is shown as it comes, and kept for the error.
fn at_the_terminal(mut call: Call) -> Result<()> {
    journal::note(&call.command);
    let mut child = call.command.stdout(std::io::stderr()).stderr(Stdio::piped()).spawn().cannot("start the commit")?;
    let (mut said, mut buffer) = (Bounded::default(), [0; 4096]);
    while let Some(Ok(read @ 1..)) = child.stderr.as_mut().map(|pipe| pipe.read(&mut buffer)) {
        said.push(&buffer[..read]);
        std::io::stderr().write_all(&buffer[..read]).ok();
    }
    if child.wait().cannot("wait for the commit")?.success() {
        return Ok(());
    }
    Err(call.failure(said.into_text().as_bytes()).hint("nothing was stamped, and the approval still holds"))
}
