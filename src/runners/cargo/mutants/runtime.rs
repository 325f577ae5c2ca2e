//! The code that the switches call, and how specdeck talks to it: a variable says which mutant is on, and the
//! switches that a process reaches add their names to a log.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::runners::TestEnv;

const BUILD_VARIABLE: &str = "SPECDECK_BUILT_FOR";
const CODE: &str = include_str!("runtime.rs.in");

/// A switch, by the position of its file among the changed ones and its own position in that file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SwitchId {
    pub file: usize,
    pub index: usize,
}

/// One way through a switch. Number 0 is the code as it is.
#[derive(Debug, Clone, Copy)]
pub struct Arm {
    pub switch: SwitchId,
    pub number: usize,
}

pub struct Runtime {
    /// Each scratch copy has a variable of its own, because the tests may run a proof themselves.
    variable: String,
    /// The log of the processes that find no variable, such as the compiler when it runs a procedural macro.
    stray_log: PathBuf,
}

impl Runtime {
    pub fn new(folder: &Path) -> Self {
        let hash = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
        Self { variable: format!("SPECDECK_SWITCH_{}", &hash[..8]), stray_log: folder.join("stray-log") }
    }

    /// Each file has its own, so it does not matter which crates the file is a part of.
    pub fn module_name(file: usize) -> String {
        format!("__specdeck_{file}")
    }

    pub fn module(&self, file: usize, switches: usize) -> String {
        CODE.replace("$MODULE", &Self::module_name(file))
            .replace("$FILE", &file.to_string())
            .replace("$SITES", &switches.to_string())
            .replace("$REBUILD", BUILD_VARIABLE)
            .replace("$VARIABLE", &self.variable)
            .replace("$FALLBACK", &format!("{:?}", setting(None, &self.stray_log)))
    }

    /// With a mutant on, only its own switch writes to the log.
    pub fn apply_to(&self, command: &mut Command, arm: Option<Arm>, log: &Path) -> io::Result<()> {
        command.env(&self.variable, setting(arm, log));
        fs::write(log, "")
    }

    /// The variables of a build in which that mutant is on.
    pub fn for_a_build(arm: Option<Arm>, log: &Path) -> Vec<(&'static str, String)> {
        arm.iter().map(|_| (BUILD_VARIABLE, setting(arm, log))).collect()
    }

    /// The switches that processes without the variable have reached since the last call.
    pub fn take_strays(&self, env: &TestEnv) -> io::Result<BTreeSet<SwitchId>> {
        let strays = if self.stray_log.exists() { read_log(&self.stray_log)? } else { BTreeSet::new() };
        env.write(&self.stray_log, "").map(|()| strays)
    }
}

fn setting(arm: Option<Arm>, log: &Path) -> String {
    match arm {
        Some(Arm { switch, number }) => format!("{}.{} {number} {}", switch.file, switch.index, log.display()),
        None => format!("none 0 {}", log.display()),
    }
}

pub fn read_log(log: &Path) -> io::Result<BTreeSet<SwitchId>> {
    let parse = |line: &str| {
        let (file, index) = line.split_once('.')?;
        Some(SwitchId { file: file.parse().ok()?, index: index.parse().ok()? })
    };
    Ok(fs::read_to_string(log)?.lines().filter_map(parse).collect())
}
