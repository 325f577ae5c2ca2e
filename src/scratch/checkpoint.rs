//! A scratch copy as it was at one moment, and the way back to that.

use std::fs;
use std::sync::Mutex;

use super::checkout::Checkout;
use super::update;
use super::watch::FolderWatch;
use crate::base::{Context, Result, locked};
use crate::vcs::Repo;

pub struct Checkpoint<'a> {
    copy: &'a Checkout,
    repo: &'a Repo,
    watch: Mutex<FolderWatch>,
}

impl<'a> Checkpoint<'a> {
    pub fn new(copy: &'a Checkout, repo: &'a Repo) -> Result<Self> {
        let (top, store) = (copy.slot.files(), copy.slot.saved_files());
        update::remove(&store)?;
        let saved = fs::create_dir(&store).and_then(|()| update::adopt(&mut locked(&copy.plan), &top, &store));
        saved.cannot("save the state of the scratch copy")?;
        Ok(Self { copy, repo, watch: FolderWatch::new(top).into() })
    }

    /// Whether anything has written to the copy since it was last as at the checkpoint, even if that was undone.
    pub fn is_disturbed(&self) -> bool {
        locked(&self.watch).has_seen_a_write()
    }

    /// Nothing may write to the copy meanwhile. Gives whether a folder had to be made again, in which case a process
    /// that is still running may stand in one that is gone.
    pub fn restore(&self) -> Result<bool> {
        let made_a_folder = update::apply(&locked(&self.copy.plan), &self.copy.slot.files(), Some(self.repo))?;
        locked(&self.watch).start_again();
        Ok(made_a_folder)
    }
}
