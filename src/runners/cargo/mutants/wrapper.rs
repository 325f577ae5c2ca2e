//! The script through which cargo compiles the workspace's own crates for a proof.
//!
//! Unlike `RUSTFLAGS`, it leaves the dependencies as they were built. Cargo also keeps its output apart, so no other
//! use of the scratch copy takes that for a plain build.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use crate::base::{Context, Result};
use crate::scratch::Checkout;

/// Each switch calls a deprecated function. Code that a `cfg` leaves out raises no warning.
pub const COMPILED: &str = "deprecated";

/// Turns lints off, because `deny(warnings)` would turn them against the switches. Debug information only costs time.
pub fn use_rustc_wrapper(copy: &mut Checkout) -> Result<()> {
    let script =
        format!("#!/bin/sh\nexec \"$@\" --cap-lints=allow --force-warn={COMPILED} -Cdebuginfo=0 -Cstrip=debuginfo\n");
    let path = copy.target_dir.join("rustc-wrapper");
    // Cargo asks a wrapper with a new time for its version and targets again.
    if path.is_symlink() || !fs::read_to_string(&path).is_ok_and(|found| found == script) {
        // Confined code may have left a link here, which is replaced and not followed.
        fs::remove_file(&path).ok();
        File::create_new(&path)
            .and_then(|mut file| file.write_all(script.as_bytes()))
            .cannot(format_args!("write {}", path.display()))?;
    }
    fs::set_permissions(&path, Permissions::from_mode(0o755)).cannot(format_args!("write {}", path.display()))?;
    copy.rustc_wrapper = Some(path);
    Ok(())
}
