//! Gives confined code a Go build cache of its own, which starts with all that the user's holds.
//!
//! Go has to write to its cache, and what confined code wrote to the user's would end up in their next build. An empty
//! one would mean building the standard library first. So it gets a link to each of the user's entries.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use super::slots::children;
use crate::base::process::{self, Cancel, Job};
use crate::base::{cores, parallel_map};

const LONGEST_ANSWER: Duration = Duration::from_secs(60);

/// Fills the folder, and gives the variables for Go. Without Go there are none, and its runner says so.
pub(super) fn prepare(own: &Path) -> Vec<(String, Option<OsString>)> {
    let mut ask = process::command("go");
    // No file of the project may choose the toolchain that answers.
    ask.args(["env", "GOCACHE", "GOMODCACHE", "GOENV"]).current_dir("/").env("GOTOOLCHAIN", "local");
    let answer = Job { limit: Some(LONGEST_ANSWER), ..Job::new(ask) }.output(&Cancel::at_exit());
    let answer = answer.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let [users, modules, settings] = answer.lines().collect::<Vec<_>>()[..] else { return Vec::new() };
    let mut folders = children(Path::new(users)).unwrap_or_default();
    folders.retain(|folder| folder.file_name().is_some_and(|name| name.len() == 2));
    // An entry that cannot be linked is built again.
    parallel_map(&folders, cores(), |from| link_entries(from, &own.join(from.file_name().unwrap_or_default())).ok());
    let variables = [
        ("GOCACHE", own.into()),
        ("GOMODCACHE", modules.into()),
        ("GOENV", settings.into()),
        ("GOPROXY", "off".into()),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), Some(value))).collect()
}

fn link_entries(from: &Path, to: &Path) -> io::Result<()> {
    // Confined code may have put it there, to lead our writes elsewhere.
    if to.is_symlink() {
        fs::remove_file(to)?;
    }
    fs::create_dir_all(to)?;
    let mut unlinked: HashSet<_> = fs::read_dir(from)?.flatten().map(|entry| entry.file_name()).collect();
    for entry in fs::read_dir(to)?.flatten() {
        // Go has since removed this entry from the user's cache, and could not write it anew through the link.
        if !unlinked.remove(&entry.file_name()) && entry.file_type()?.is_symlink() {
            fs::remove_file(entry.path())?;
        }
    }
    unlinked.iter().try_for_each(|name| symlink(from.join(name), to.join(name)))
}
