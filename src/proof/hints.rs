//! What earlier trials suggest about the order of work. A hint never decides a state.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::changed_lines::PlannedFile;
use super::mutations::CodeLine;
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::verdict::proof::Proof;

/// Tests are named by their ids.
#[derive(Debug, Default)]
pub struct Hints {
    /// From the proof before the latest edit.
    pub noticed_by: HashMap<MutantId, String>,
    pub survived: HashSet<MutantId>,
    /// From an earlier turn of this proof: the tests that have passed with a mutant, and need not run for it again.
    pub passed: HashMap<MutantId, HashSet<String>>,
}

impl Hints {
    pub fn new(earlier: Option<&Proof>, files: &[PlannedFile]) -> Self {
        let mut hints = Self::default();
        let Some(Proof { noticed_by, .. }) = earlier else { return hints };
        for PlannedFile { source, lines } in files {
            for (id, key) in lines.iter().flat_map(|line| keys(source, line)) {
                match noticed_by.get(&key) {
                    Some(Some(test)) => _ = hints.noticed_by.insert(id, test.clone()),
                    Some(None) => _ = hints.survived.insert(id),
                    None => {}
                }
            }
        }
        hints
    }
}

/// For the next proof: the test that noticed each mutant of a line, or `None` for a survivor.
pub fn to_keep(
    file: &SourceFile,
    line: &CodeLine,
    result_of: impl Fn(MutantId) -> Option<Option<String>>,
) -> BTreeMap<String, Option<String>> {
    keys(file, line).filter_map(|(id, key)| Some((key, result_of(id)?))).collect()
}

/// Names each mutant by its function, its line's text and its change, so that an edit elsewhere leaves the name alone.
fn keys<'a>(file: &'a SourceFile, line: &'a CodeLine) -> impl Iterator<Item = (MutantId, String)> + 'a {
    let first_line = |at: usize| file.text.get(at..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    line.mutants.iter().chain(&line.spares).filter_map(move |id| {
        let mutant = &file.mutants[file.mutants.binary_search_by_key(id, |mutant| mutant.id).ok()?];
        let before = file.text.get(..mutant.edit.start)?.rsplit('\n').next().unwrap_or_default().trim_start();
        let function = line.function.map_or("", first_line);
        let parts = [file.path.as_str(), function, before, first_line(mutant.edit.start), &mutant.replacement];
        Some((*id, blake3::hash(parts.join("\n").as_bytes()).to_hex()[..16].to_owned()))
    })
}
