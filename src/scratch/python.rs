//! A stand-in for a virtual environment: it imports the original's packages, and takes all installs itself.

use std::borrow::Cow;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regex::bytes::{Captures, Regex};

use super::layout::Layout;
use super::plan::{CopyPlan, Entry};
use super::slots::{Slot, children};
use super::update;
use crate::base::{Context, Result};

const MARKER: &str = "pyvenv.cfg";
/// Names the packages that a stand-in borrows. Python reads such files by name, so this one is first.
const BORROWED: &str = "0-specdeck.pth";
/// A larger file in `bin/` is a compiled program, which has no path to replace.
const LARGEST_SCRIPT: u64 = 256 * 1024;

pub(super) fn is_environment(folder: &Path) -> bool {
    folder.join(MARKER).is_file()
}

/// Anything but a virtual environment, such as one of conda, is used as it is.
pub(super) fn stand_in_for(original: &Path, layout: &Layout, slot: &Slot) -> Result<PathBuf> {
    let Some(real) = original.canonicalize().ok().filter(|real| is_environment(real)) else {
        return Ok(original.into());
    };
    if let Some((_, known)) = layout.environments.iter().find(|(from, _)| *from == real) {
        return Ok(known.clone());
    }
    make(original, Layout { top: slot.python_environment(&real), ..layout.clone() })
}

/// Makes a stand-in in the folder `at`, whose editable installs lead to the working copy at `root`.
pub fn python_stand_in(original: &Path, root: &Path, at: &Path) -> Result<PathBuf> {
    if !is_environment(original) {
        return Ok(original.into());
    }
    make(original, Layout { dir: root.into(), ..Layout::new(root, at.into()) })
}

fn make(original: &Path, layout: Layout) -> Result<PathBuf> {
    let at = layout.top.clone();
    let mut plan = CopyPlan::new(layout);
    add(&mut plan, original, &at)?;
    update::apply(&plan, &at, None)?;
    Ok(at)
}

pub(super) fn add(plan: &mut CopyPlan, original: &Path, at: &Path) -> Result<()> {
    let what = format!("read the virtual environment {}", original.display());
    let real = original.canonicalize().cannot(&what)?;
    plan.add_copy(&real.join(MARKER), &at.join(MARKER), &|_| false)?;
    for program in children(&real.join("bin")).cannot(&what)? {
        let (Some(name), Ok(file)) = (program.file_name(), program.metadata()) else { continue };
        let copy = at.join("bin").join(name);
        if program.is_symlink() && name.as_bytes().starts_with(b"py") {
            // The interpreter finds its standard library through this link.
            plan.add(&copy, Entry::Link(fs::read_link(&program).cannot(&what)?));
        } else if file.is_file() && file.len() <= LARGEST_SCRIPT {
            let script = fs::read(&program).cannot(&what)?;
            let folders = [(original, at), (&real, at)];
            let bytes = if script.contains(&0) { script } else { replaced(&script, &folders)?.into_owned() };
            plan.add(&copy, Entry::Written { bytes, mode: file.mode() & 0o777 });
        } else if file.is_file() {
            plan.add_copy(&program, &copy, &|_| false)?;
        }
    }
    if real.join("lib64").is_symlink() {
        plan.add(&at.join("lib64"), Entry::Link("lib".into()));
    }
    let versions = children(&real.join("lib")).cannot(&what)?;
    for packages in versions.iter().map(|version| version.join("site-packages")).filter(|folder| folder.is_dir()) {
        let copy = at.join(packages.strip_prefix(&real).cannot(&what)?);
        add_site_packages(plan, &real, &packages, &copy)?;
    }
    plan.layout.environments.push((real, at.into()));
    Ok(())
}

/// An editable install is a `.pth` file, at times with a small module. These are copied, with the copy's path in them.
fn add_site_packages(plan: &mut CopyPlan, environment: &Path, original: &Path, at: &Path) -> Result<()> {
    let what = format!("read {}", original.display());
    // Python reads no `.pth` file in a folder that one adds, and the original may be a stand-in too, as in a worktree.
    let borrowed_there = fs::read(original.join(BORROWED)).unwrap_or_default();
    let mut shared = [original.as_os_str().as_bytes(), b"\n", &borrowed_there].concat();
    if plan.layout.dir != plan.layout.root {
        // From a scratch copy, not even bytecode is written to the user's environment.
        shared.extend(b"import sys; sys.dont_write_bytecode = True\n");
    }
    plan.add(&at.join(BORROWED), Entry::text(shared));
    let Layout { dir, .. } = &plan.layout;
    let folders = plan.layout.checkouts().map(|checkout| (checkout.as_path(), dir.as_path()));
    let folders: Vec<_> = folders.chain([(environment, environment)]).collect();
    let mut files = Vec::new();
    for file in children(original).cannot(&what)?.iter().filter(|file| file.is_file() && !file.ends_with(BORROWED)) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_path_file = name.ends_with(".pth");
        if is_path_file || name.starts_with('_') && name.ends_with(".py") {
            match replaced(&fs::read(file).cannot(&what)?, &folders)? {
                Cow::Borrowed(_) if !is_path_file => {}
                text => files.push((at.join(&*name), Entry::text(text))),
            }
        }
    }
    for (path, entry) in files {
        plan.add(&path, entry);
    }
    Ok(())
}

/// The text with the first folder of each pair replaced by the second. Of nested folders, the innermost counts.
fn replaced<'a>(text: &'a [u8], folders: &[(&Path, &Path)]) -> Result<Cow<'a, [u8]>> {
    let mut names: Vec<_> = folders.iter().map(|(from, _)| regex::escape(&from.to_string_lossy())).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let pattern = Regex::new(&format!(r#"({})([/"'\r\n]|$)"#, names.join("|"))).cannot("search for a path")?;
    Ok(pattern.replace_all(text, |found: &Captures| {
        let to = folders.iter().find(|(from, _)| from.as_os_str().as_bytes() == &found[1]);
        [to.map_or(&found[1], |(_, to)| to.as_os_str().as_bytes()), &found[2]].concat()
    }))
}
