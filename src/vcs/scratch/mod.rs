//! The scratch copy: any tree as real files, for running tests on code that is not the working copy.
//!
//! Each use first plans every file that the copy should hold, and then changes only those that differ. Nothing in a
//! plan links to the user's files, so whatever runs in the copy writes only to the copy.

mod borrowed;
mod layout;
mod outside;
mod plan;
mod python;
mod slots;
#[cfg(test)]
mod tests;
mod tracked;
mod update;
mod variables;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use layout::Layout;
pub use layout::other_checkouts;
use plan::Plan;
pub use python::python_stand_in;
pub use slots::Freed;
use slots::Slot;

use super::{ObjectId, Repo};
use crate::base::Result;
use crate::settings::Settings;

/// A scratch copy. Nobody else gets this one until the value is dropped or the process ends.
#[derive(Debug)]
pub struct Checkout {
    /// The root of the tree. The holder may change anything in it; the next use undoes that.
    pub dir: PathBuf,
    /// Where cargo builds. It outlasts the use, so that only what differs is built again.
    pub target_dir: PathBuf,
    /// If the holder sets this, cargo compiles the workspace's own crates through it, and builds only their tests.
    pub rustc_wrapper: Option<PathBuf>,
    layout: Layout,
    variables: Vec<(&'static str, OsString)>,
    slot: Slot,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Secrets {
    Lent,
    Withheld,
}

impl Repo {
    /// A copy of a tree or a commit. Git in the copy sees that commit as `HEAD`, or for a tree the user's `HEAD`.
    pub fn check_out(&self, tree: &ObjectId) -> Result<Checkout> {
        self.check_out_in(Slot::take(self, slots::homes())?, tree, Secrets::Lent)
    }

    /// As [`Self::check_out`], but no file of a secret kind is copied from the disk.
    pub fn check_out_without_secrets(&self, tree: &ObjectId) -> Result<Checkout> {
        self.check_out_in(Slot::take(self, slots::homes())?, tree, Secrets::Withheld)
    }

    fn check_out_in(&self, slot: Slot, tree: &ObjectId, secrets: Secrets) -> Result<Checkout> {
        let included = Settings::load(&self.root)?.scratch_include;
        let layout = Layout::new(&self.root, slot.files());
        let dir = layout.dir.clone();
        let mut plan = Plan::new(layout);
        let submodules = tracked::add(&mut plan, self, tree)?;
        borrowed::add(&mut plan, self, &included)?;
        outside::add(&mut plan)?;
        if secrets == Secrets::Withheld {
            borrowed::withhold_secrets(&mut plan);
        }
        let target_dir = slot.cargo_target();
        variables::add_cargo_settings(&mut plan, &target_dir);
        let repos: Vec<_> = [self].into_iter().chain(&submodules).collect();
        update::apply(&plan, &slot.files(), &repos)?;
        // Cargo offers this folder to tests for their own files.
        update::remove(&target_dir.join("tmp"))?;
        let mut checkout =
            Checkout { dir, target_dir, rustc_wrapper: None, layout: plan.layout, variables: Vec::new(), slot };
        checkout.variables = variables::of(&checkout)?;
        Ok(checkout)
    }

    /// Removes the copies that are not in use: this repository's, and those of checkouts that no longer exist.
    pub fn remove_scratch_copies(&self) -> Result<Freed> {
        slots::remove_unused(self)
    }
}

impl Checkout {
    /// Points a command's variables, such as `PATH` and `VIRTUAL_ENV`, at the copy. Every command run in it needs this.
    pub fn apply_to(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
    }

    /// The copy's stand-in for one of the user's virtual environments. It is made now if the copy has none yet.
    pub fn python_environment(&self, original: &Path) -> Result<PathBuf> {
        python::stand_in_for(original, &self.layout, &self.slot)
    }
}
