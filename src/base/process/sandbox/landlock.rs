//! Confines this process with Landlock, where the system allows no namespaces.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};

use super::messages::{Confinement, HARMLESS_DEVICES};

/// An older kernel enforces what it can of this. The self-test decides whether that is enough.
const NEWEST: ABI = ABI::V6;

pub fn restrict(confinement: &Confinement) -> io::Result<()> {
    // The other devices include disks, and the user's terminals.
    let unreadable = [&confinement.hidden[..], &["/dev".into()]].concat();
    let unwritable = [&confinement.hidden[..], &confinement.read_only].concat();
    let writable = confinement.writable.iter().flat_map(|path| all_but(path, &unwritable));
    let shared = HARMLESS_DEVICES.into_iter().chain(["/dev/shm"]).map(PathBuf::from);
    let restricted = || {
        Ruleset::default()
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::from_all(NEWEST))?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(all_but(Path::new("/"), &unreadable), AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(writable.chain(shared), AccessFs::from_all(NEWEST)))?
            .restrict_self()
    };
    if restricted().map_err(io::Error::other)?.ruleset == RulesetStatus::NotEnforced {
        return Err(io::Error::other("this kernel does not have it switched on"));
    }
    Ok(())
}

/// Landlock can only allow. So a folder that holds an exception is replaced by its other entries.
fn all_but(path: &Path, exceptions: &[PathBuf]) -> Vec<PathBuf> {
    if exceptions.iter().any(|exception| exception == path) {
        return Vec::new();
    }
    if !exceptions.iter().any(|exception| exception.starts_with(path)) {
        return vec![path.into()];
    }
    // A rule for a link would allow whatever it leads to.
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| all_but(&entry, exceptions)).collect()
}
