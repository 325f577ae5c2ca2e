//! Removes cached bytecode that Python would run in place of a file's newer text.
//!
//! Python compares only a file's size and the second of its modification time, and so do older versions of pytest.
//! Our import check is stricter, but a child with `-I` or a cleared environment lacks it, and pytest loads tests itself.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::runners::ToolError;
use crate::source::Tree;

/// The flags in a bytecode file's header that say how it is compared with its source, as in PEP 552.
const BY_TIME_AND_SIZE: u32 = 0;
const NOT_AT_ALL: u32 = 1;

pub fn remove_outdated(tree: Tree) -> Result<(), ToolError> {
    let modules = tree.files.iter().filter(|file| file.as_str().ends_with(".py"));
    let folders: BTreeSet<_> = modules.map(|file| file.parent().unwrap_or_default()).collect();
    let prefix = std::env::var_os("PYTHONPYCACHEPREFIX");
    for folder in folders.iter().map(|folder| tree.root.join(folder)) {
        let under_prefix = prefix.as_ref().map(|it| Path::new(it).join(folder.strip_prefix("/").unwrap_or(&folder)));
        let caches = under_prefix.into_iter().chain([folder.join("__pycache__")]);
        for bytecode in caches.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path()) {
            let source = folder.join(bytecode.file_prefix().unwrap_or_default()).with_extension("py");
            if bytecode.extension().is_some_and(|it| it == "pyc") && may_mislead(&bytecode, &source).unwrap_or(false) {
                remove(&bytecode)?;
            }
        }
    }
    Ok(())
}

/// Whether the source was written after the bytecode, and Python would not notice.
fn may_mislead(bytecode: &Path, source: &Path) -> io::Result<bool> {
    let (cached, source) = (fs::metadata(bytecode)?, fs::metadata(source)?);
    // An editor or a copy can set the modification time back, but not the change time.
    if (cached.mtime(), cached.mtime_nsec()) > (source.ctime(), source.ctime_nsec()) {
        return Ok(false);
    }
    let mut header = [[0; 4]; 4];
    File::open(bytecode)?.read_exact(header.as_flattened_mut())?;
    Ok(match header.map(u32::from_le_bytes) {
        [_, BY_TIME_AND_SIZE, second, size] => (second, size) == (source.mtime() as u32, source.size() as u32),
        [_, flags, ..] => flags == NOT_AT_ALL,
    })
}

fn remove(bytecode: &Path) -> Result<(), ToolError> {
    match fs::remove_file(bytecode) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(ToolError::new(format!(
            "{} is older than its source, and Python would run it. It cannot be removed ({error}): delete it yourself",
            bytecode.display()
        ))),
        _ => Ok(()),
    }
}
