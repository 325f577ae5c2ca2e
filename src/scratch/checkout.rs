//! One use of a scratch copy.
//!
//! Each use first plans every file that the copy should hold, and then changes only those that differ. Nothing in a
//! plan links to the user's files.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use super::layout::Layout;
use super::plan::{CopyPlan, Entry};
use super::slots::{self, Slot, Trust};
use super::{borrowed, outside, python, tracked, update, variables};
use crate::base::{Context, Result};
use crate::settings::Settings;
use crate::vcs::{ObjectId, Repo};

/// A scratch copy. Nobody else gets this one until the value is dropped or the process ends.
pub struct Checkout {
    /// The root of the tree. The holder may change anything in it; the next use undoes that.
    pub dir: PathBuf,
    /// Where cargo builds. It outlasts the use, so that only what differs is built again.
    pub target_dir: PathBuf,
    /// If the holder sets this, cargo compiles the workspace's own crates through it, and builds only their tests.
    pub rustc_wrapper: Option<PathBuf>,
    pub(super) layout: Layout,
    pub(super) plan: Mutex<CopyPlan>,
    pub(super) slot: Slot,
    variables: Vec<(&'static str, OsString)>,
}

impl Checkout {
    /// A copy of a tree or a commit. Git in the copy sees that commit as `HEAD`, or for a tree the user's `HEAD`.
    pub fn new(repo: &Repo, tree: &ObjectId, trust: Trust) -> Result<Self> {
        Self::including(repo, tree, trust, Vec::new())
    }

    /// As [`Self::new`], with these ignored files and folders too.
    pub fn including(repo: &Repo, tree: &ObjectId, trust: Trust, lent: Vec<PathBuf>) -> Result<Self> {
        Self::in_slot(Slot::take(repo, slots::homes(), trust)?, repo, tree, trust, lent)
    }

    pub(super) fn in_slot(slot: Slot, repo: &Repo, tree: &ObjectId, trust: Trust, lent: Vec<PathBuf>) -> Result<Self> {
        let included = [Settings::load(&repo.root)?.scratch_include, lent].concat();
        let (top, target_dir) = (slot.files(), slot.cargo_target());
        let mut plan = CopyPlan::new(Layout::new(&repo.root, top.clone()));
        tracked::add(&mut plan, repo, tree)?;
        borrowed::add(&mut plan, repo, &included)?;
        outside::add(&mut plan)?;
        if trust == Trust::Model {
            borrowed::withhold_secrets(&mut plan);
        }
        variables::add_cargo_settings(&mut plan, &target_dir);
        // Cargo offers `tmp` to tests for their own files. Within the copy, it is cleared with the copy.
        let (for_tests, link) = (top.join(".cargo/tmp"), target_dir.join("tmp"));
        plan.add(&for_tests, Entry::Folder);
        update::apply(&plan, &top, Some(repo))?;
        update::remove(&link)?;
        let linked = std::fs::create_dir_all(&target_dir).and_then(|()| std::os::unix::fs::symlink(for_tests, &link));
        linked.cannot(format_args!("make {}", link.display()))?;
        let layout = plan.layout.clone();
        let variables = variables::of(&layout, &slot)?;
        Ok(Self {
            dir: layout.dir.clone(),
            target_dir,
            rustc_wrapper: None,
            layout,
            plan: plan.into(),
            slot,
            variables,
        })
    }

    /// The root of the user's checkout.
    pub fn original(&self) -> &Path {
        &self.layout.root
    }

    /// Points a command's variables, such as `PATH` and `VIRTUAL_ENV`, at the copy. Every command run in it needs this.
    pub fn apply_to(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
    }

    /// Sets one more for every command.
    pub fn set_variable(&mut self, name: &'static str, value: &str) {
        self.variables.push((name, value.into()));
    }

    /// The copy's stand-in for one of the user's virtual environments. It is made now if the copy has none yet.
    pub fn python_environment(&self, original: &Path) -> Result<PathBuf> {
        python::stand_in_for(original, &self.layout, &self.slot)
    }

    /// An empty place for a virtual environment that confined code may read and not write.
    pub fn place_for_python_environment(&self) -> Result<PathBuf> {
        let place = self.slot.python_environments().join("locked");
        update::remove(&place)?;
        Ok(place)
    }

    pub fn owns_python_environment(&self, environment: &Path) -> bool {
        environment.starts_with(self.slot.python_environments())
    }
}

impl fmt::Debug for Checkout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Checkout({})", self.dir.display())
    }
}
