//! Tells the hits that stood at base from those that the change brought in.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::scan::{Scan, Scanner};
use super::search::{Occurrence, occurrences};
use crate::base::{RepoPath, Result};
use crate::source::{self, TestModules};

/// The content of each file at base, or `None` where there was none.
pub type ReadAtBase<'a> = &'a dyn Fn(&[&RepoPath]) -> Result<Vec<Option<Vec<u8>>>>;

pub struct FilesAtBase<'a> {
    /// The paths that were added, edited or deleted since base.
    pub changed: HashSet<&'a RepoPath>,
    pub read: ReadAtBase<'a>,
}

impl FilesAtBase<'_> {
    fn texts<'p>(&self, paths: Vec<&'p RepoPath>) -> Result<HashMap<&'p RepoPath, String>> {
        let contents = (self.read)(&paths)?;
        Ok(paths
            .into_iter()
            .zip(contents)
            .filter_map(|(path, content)| Some((path, source::text_of_file(&content?)?)))
            .collect())
    }
}

/// The scans, with their old hits marked, and with a second look at the changed files that were left out.
pub fn compare<'s, 'a>(scans: &'s [Scan<'a>], scanner: &Scanner, base: &FilesAtBase) -> Result<Vec<Cow<'s, Scan<'a>>>> {
    let mut scans: Vec<_> = scans.iter().map(Cow::Borrowed).collect();
    look_at_left_out_files(&mut scans, scanner, base)?;
    let mut with_hits: Vec<_> = scans.iter_mut().filter(|scan| !scan.occurrences.is_empty()).map(Cow::to_mut).collect();
    // Code may have moved here from any changed file.
    let has_changed_hit = with_hits.iter().any(|scan| base.changed.contains(scan.path));
    let is_own_source = |path: &&RepoPath| source::is_source_file(path) && !source::is_foreign_path(path);
    let sources = base.changed.iter().copied().filter(|_| has_changed_hit).filter(is_own_source);
    let paths: HashSet<_> = sources.chain(with_hits.iter().map(|scan| scan.path)).collect();
    let texts = base.texts(paths.into_iter().collect())?;
    let changed = || texts.iter().filter(|(path, _)| base.changed.contains(*path));
    let test_modules = TestModules::declared_in(changed().map(|(path, text)| (*path, text.as_str())));
    let mut old: Vec<(&RepoPath, Occurrence)> = vec![];
    for (path, text) in changed().filter(|(path, text)| !source::is_foreign_text(path, text)) {
        let was_test_module = || test_modules.contains(path) || scanner.is_test_module(path);
        let found = occurrences(path, text, &scanner.searches, &scanner.applying_to(path), was_test_module);
        old.extend(found.into_iter().map(|occurrence| (*path, occurrence)));
    }
    for scan in with_hits.iter_mut().filter(|scan| !base.changed.contains(scan.path) && texts.contains_key(scan.path)) {
        for occurrence in &mut scan.occurrences {
            occurrence.was_at_base = true;
        }
    }
    // A hit that stays in its file comes first, so that its copy elsewhere is the new one.
    inherit(&mut with_hits, &mut old, |path, hit| (path.clone(), hit.line_key, hit.context_key));
    inherit(&mut with_hits, &mut old, |path, hit| (path.clone(), hit.line_key));
    inherit(&mut with_hits, &mut old, |_, hit| hit.line_key);
    inherit(&mut with_hits, &mut old, |_, hit| hit.context_key);
    Ok(scans)
}

/// Marks each new hit that has the key of an old one. An old hit stands for only one.
fn inherit<K: Hash + Eq>(
    scans: &mut [&mut Scan],
    old: &mut Vec<(&RepoPath, Occurrence)>,
    key: impl Fn(&RepoPath, &Occurrence) -> K,
) {
    let mut unused: HashMap<_, Vec<_>> = HashMap::new();
    for (path, hit) in old.drain(..) {
        unused.entry((hit.search, key(path, &hit))).or_default().push((path, hit));
    }
    for scan in scans {
        for hit in scan.occurrences.iter_mut().filter(|hit| !hit.was_at_base) {
            hit.was_at_base = unused.get_mut(&(hit.search, key(scan.path, hit))).and_then(Vec::pop).is_some();
        }
    }
    old.extend(unused.into_values().flatten());
}

/// A file that was the project's own at base stays so, whatever comment it has gained. For the other files that the
/// change wrote, it is noted which patterns they hold, so that no code hides there unseen.
fn look_at_left_out_files(scans: &mut [Cow<Scan>], scanner: &Scanner, base: &FilesAtBase) -> Result<()> {
    let is_suspect = |scan: &&mut Cow<Scan>| !scan.left_out.is_empty() && base.changed.contains(scan.path);
    let suspects: Vec<_> = scans.iter_mut().filter(is_suspect).map(Cow::to_mut).collect();
    let texts =
        base.texts(suspects.iter().map(|scan| scan.path).filter(|path| !source::is_foreign_path(path)).collect())?;
    for scan in suspects {
        let Some(text) = scanner.tree.text(scan.path) else {
            scan.failed.append(&mut scan.left_out);
            continue;
        };
        if texts.get(scan.path).is_some_and(|before| !source::is_foreign_text(scan.path, before)) {
            scan.occurrences.extend(scanner.find(scan.path, &text, &scan.left_out));
            scan.searched.append(&mut scan.left_out);
        }
        scan.mentioned =
            scan.left_out.iter().copied().filter(|index| scanner.searches[*index].is_mentioned_in(&text)).collect();
    }
    Ok(())
}
