//! Paths as contracts and git write them.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

/// Followed by two hex digits, this stands for a byte that is not UTF-8.
const ESCAPE: char = '\u{fffd}';

/// A path relative to the repository's root, with `/` between its parts. The root itself is the empty path.
/// Only a contract that lives outside the repository has an absolute one.
///
/// A name that is not UTF-8 is escaped in the text, as in `caf�E9.py`. To reach the file, use it as a [`Path`].
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct RepoPath {
    /// It is shared, because each contract gets its own list of the same changed paths.
    text: Arc<str>,
    /// The real name, if the text has escapes.
    unescaped: Option<Box<Path>>,
}

impl RepoPath {
    pub fn new(path: impl Into<String>) -> Self {
        let text = path.into();
        Self { unescaped: text.contains(ESCAPE).then(|| unescape(&text).into()), text: text.into() }
    }

    /// A path as git or the file system gives it.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let escape = |bytes: &[u8]| bytes.iter().map(|byte| format!("{ESCAPE}{byte:02X}")).collect::<String>();
        match str::from_utf8(bytes) {
            Ok(text) if !text.contains(ESCAPE) => Self::new(text),
            _ => {
                let own_escape = escape(ESCAPE.to_string().as_bytes());
                let parts = bytes.utf8_chunks().map(|c| c.valid().replace(ESCAPE, &own_escape) + &escape(c.invalid()));
                Self::new(parts.collect::<String>())
            }
        }
    }

    /// `path` as seen from `root`, with `.` and `..` folded away. It stays absolute if it lies outside.
    pub fn relative(root: &Path, path: &Path) -> Self {
        let mut folded = PathBuf::new();
        for part in root.join(path).components() {
            match part {
                Component::ParentDir => drop(folded.pop()),
                part => folded.push(part),
            }
        }
        Self::from_bytes(folded.strip_prefix(root).unwrap_or(&folded).as_os_str().as_bytes())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The path as git and the file system know it.
    pub fn as_bytes(&self) -> &[u8] {
        self.as_ref().as_os_str().as_bytes()
    }

    pub fn is_root(&self) -> bool {
        self.text.is_empty()
    }

    pub fn is_outside(&self) -> bool {
        self.text.starts_with('/')
    }

    pub fn file_name(&self) -> &str {
        self.text.rsplit_once('/').map_or(&self.text, |(_, name)| name)
    }

    pub fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// The folder that holds this path. The root has none.
    pub fn parent(&self) -> Option<Self> {
        Path::new(self.as_str()).parent().map(|parent| Self::new(parent.to_string_lossy()))
    }

    /// This path, and then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn join(&self, tail: &str) -> Self {
        Self::new(Path::new(self.as_str()).join(tail).to_string_lossy())
    }

    /// Whether this is `folder` or lies beneath it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.as_ref().starts_with(folder)
    }
}

fn unescape(text: &str) -> PathBuf {
    let mut pieces = text.split(ESCAPE);
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte @ 0x80.., rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            _ => bytes.extend(format!("{ESCAPE}{piece}").bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

impl AsRef<Path> for RepoPath {
    fn as_ref(&self) -> &Path {
        self.unescaped.as_deref().unwrap_or(Path::new(self.as_str()))
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RepoPath").field(&self.text).finish()
    }
}

impl From<String> for RepoPath {
    fn from(path: String) -> Self {
        Self::new(path)
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.as_str().into()
    }
}

/// Each glob stands for itself and what lies beneath it. As in `.gitignore`, one without a slash matches at any depth.
pub fn path_globs(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let depth = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let glob = glob.trim_start_matches("./").trim_matches('/');
        for glob in [format!("{depth}{glob}"), format!("{depth}{glob}/**")] {
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

/// Every file, link and folder beneath this one, each folder before what it holds. No link is followed.
pub fn paths_beneath(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        paths.push(entry.path());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            paths.extend(paths_beneath(&entry.path()));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_that_is_not_utf8_keeps_its_folder_and_extension() {
        let path = RepoPath::from_bytes(b"d\xff/caf\xe9.py");
        assert_eq!((path.as_str(), path.extension()), ("d\u{fffd}FF/caf\u{fffd}E9.py", "py"));
        assert_eq!(path.parent().unwrap().join("x").as_bytes(), b"d\xff/x");
    }

    proptest! {
        #[test]
        fn every_name_survives_json(
            parts in prop::collection::vec(prop::sample::select(vec![
                &b"a"[..], b"/", b"E9", b"\xe9", b"\xc3", b"\xa9", "\u{fffd}".as_bytes(),
            ]), 0..8)
        ) {
            let name = parts.concat();
            let json = serde_json::to_string(&RepoPath::from_bytes(&name)).unwrap();
            let read: RepoPath = serde_json::from_str(&json).unwrap();
            prop_assert_eq!(read.as_bytes(), name);
        }
    }
}
