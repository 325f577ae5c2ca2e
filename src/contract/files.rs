//! Where the text of contracts comes from.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::problem::{LineProblem, Problem};
use crate::base::RepoPath;
use crate::base::text::normalised;

const SIZE_LIMIT: usize = 1 << 20;

pub trait ContractFiles: Sync {
    /// Returns `None` if there is no such file.
    fn read(&self, path: &RepoPath) -> io::Result<Option<Vec<u8>>>;
}

/// The files beneath a root folder.
pub struct Disk<'a>(pub &'a Path);

impl ContractFiles for Disk<'_> {
    fn read(&self, path: &RepoPath) -> io::Result<Option<Vec<u8>>> {
        head(&self.0.join(path), SIZE_LIMIT + 1)
    }
}

/// The first `limit` bytes of a file.
pub(super) fn head(path: &Path, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let file = match File::open(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        opened => opened?,
    };
    let mut bytes = Vec::with_capacity(limit.min(8192));
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// One file of a contract, without a byte-order mark and with `\n` ending each line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: RepoPath,
    pub text: String,
}

impl SourceFile {
    pub(super) fn find(path: &RepoPath, files: &dyn ContractFiles) -> Result<Option<Self>, Problem> {
        let refuse = |cause: String, fix: &str| LineProblem::new(1, cause, fix).within(path, "");
        let read = files.read(path).map_err(|error| refuse(format!("cannot read it: {error}"), "name a readable file"));
        let Some(bytes) = read? else { return Ok(None) };
        if bytes.len() > SIZE_LIMIT {
            return Err(refuse("the file is over the limit of 1 MB".into(), "split it into several contracts"));
        }
        match str::from_utf8(&bytes) {
            Ok(text) => Ok(Some(Self { path: path.clone(), text: normalised(text) })),
            Err(error) => {
                let line = 1 + bytes.iter().take(error.valid_up_to()).filter(|&&byte| byte == b'\n').count();
                let fault = LineProblem::new(line, "the text is not UTF-8", "save the file as UTF-8");
                Err(fault.within(path, &String::from_utf8_lossy(&bytes)))
            }
        }
    }

    pub(super) fn open(path: &RepoPath, files: &dyn ContractFiles) -> Result<Self, Problem> {
        Self::find(path, files)?.ok_or_else(|| {
            LineProblem::new(1, "there is no such file", "check the path; `specdeck status` lists the contracts")
                .within(path, "")
        })
    }
}
