//! The changed product code of one runner, with a marker at each statement of the changed functions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use similar::{DiffOp, DiffTag};

use super::observations::Failure;
use super::variations::Hints;
use crate::base::text::regex;
use crate::base::{RepoPath, diff};
use crate::proof;
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::source::syntax::{Next, first_line, last_line};
use crate::source::{Construct, FileVersions, Regions, Tree, is_test_file, lang};
use crate::verdict::Location;

/// How a line reads that fails on purpose.
static CHOSEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\b(raise|throw|panic|(debug_)?assert\w*|unreachable|todo|unimplemented|new \w*Error)\b|\.expect\(")
});
const MOST_HINTS: usize = 4;

pub struct ChangedFile {
    pub path: RepoPath,
    pub text: String,
    /// The changed lines of product code. Where code was only removed, the line before it.
    pub lines: BTreeSet<usize>,
}

impl ChangedFile {
    pub fn new(FileVersions { path, before, after }: FileVersions) -> Self {
        let steps = diff::of_lines(&before, &after);
        // A line that was only indented counts, since the condition around it may have gone.
        let written = steps.iter().filter(|step| step.tag() != DiffTag::Equal).flat_map(DiffOp::new_range);
        let mut lines: BTreeSet<_> = written.map(|at| at + 1).collect();
        let (had_code, has_code) = (proof::lines_with_code(&path, &before), proof::lines_with_code(&path, &after));
        lines.retain(|line| has_code.binary_search(line).is_ok());
        for step in steps.iter().filter(|step| step.tag() == DiffTag::Delete) {
            if step.old_range().any(|at| had_code.binary_search(&(at + 1)).is_ok()) {
                lines.extend(has_code.iter().rfind(|line| **line <= step.new_range().start));
            }
        }
        Self { path, text: after, lines }
    }
}

pub struct Marker {
    /// The changed line that it stands for, or else the nearest.
    pub at: Location,
    pub is_changed: bool,
    /// If not, it is reached when the file loads, whatever the test does.
    pub is_in_a_function: bool,
}

pub struct ChangedCode<'a> {
    pub files: Vec<&'a ChangedFile>,
    pub markers: BTreeMap<MutantId, Marker>,
    pub hints: Hints,
}

impl<'a> ChangedCode<'a> {
    pub fn new(files: Vec<&'a ChangedFile>) -> Self {
        let (mut markers, mut hints) = (BTreeMap::new(), Hints::default());
        for (file, _, found) in marked(&files, |file| Some(file.text.clone())) {
            add_hints(file, &mut hints);
            // A signature, or the head of a block in Python, has no marker of its own. The next statement speaks for it.
            let owner = |line: usize| {
                let around = found.iter().rfind(|it| it.lines.contains(&line));
                around.or_else(|| found.iter().find(|it| *it.lines.start() > line)).map(|it| it.id)
            };
            let owned: BTreeMap<_, _> =
                file.lines.iter().rev().filter_map(|line| Some((owner(*line)?, *line))).collect();
            for marker in &found {
                let nearest = file.lines.iter().min_by_key(|line| line.abs_diff(*marker.lines.start()));
                let Some(&line) = owned.get(&marker.id).or(nearest) else { continue };
                let (at, is_changed) = (Location { path: file.path.clone(), line }, owned.contains_key(&marker.id));
                markers.insert(marker.id, Marker { at, is_changed, is_in_a_function: marker.is_in_a_function });
            }
        }
        hints.numbers = hints.numbers.into_iter().filter(|it| *it > 1).take(MOST_HINTS).collect();
        hints.texts = hints.texts.into_iter().take(MOST_HINTS).collect();
        Self { files, markers, hints }
    }

    /// The files as they are in a copy, where Rust's have hooks in their tests, with the markers.
    pub fn sources_in(&self, tree: Tree) -> Vec<SourceFile> {
        marked(&self.files, |file| tree.text(&file.path)).into_iter().map(|(_, source, _)| source).collect()
    }

    /// The markers that stand for a changed line in a function.
    pub fn changed_among<'s>(&'s self, reached: &'s BTreeSet<MutantId>) -> impl Iterator<Item = &'s MutantId> {
        reached.iter().filter(|id| self.markers.get(id).is_some_and(|it| it.is_changed && it.is_in_a_function))
    }

    /// The changed line that assigns to a field of this name, if only one does.
    pub fn line_that_sets(&self, field: &str) -> Option<Location> {
        let assignment = Regex::new(&format!(r"\.{}\b[^=(]*=[^=]", regex::escape(field))).ok()?;
        let lines = self.files.iter().flat_map(|file| (1..).zip(file.text.lines()).map(move |it| (file, it)));
        let mut found = lines.filter(|(file, (line, code))| file.lines.contains(line) && assignment.is_match(code));
        let (file, (line, _)) = found.next().filter(|_| found.next().is_none())?;
        Some(Location { path: file.path.clone(), line })
    }

    /// The changed line in which the code failed without meaning to. `tree` is the copy, whose files have the markers.
    pub fn crash_site(&self, failure: &Failure, tree: Tree) -> Option<Location> {
        let in_project = |(file, line): &(String, usize)| {
            let file = RepoPath::relative(tree.root, &tree.root.join(file.trim_start_matches("file://")));
            // rustc writes a path from the workspace's root, which may be a folder of the repository.
            let is_it = |it: &&&ChangedFile| it.path.as_str().ends_with(&format!("/{file}"));
            let changed = || self.files.iter().find(is_it).map(|it| it.path.clone());
            Some((if tree.files.binary_search(&file).is_ok() { file.clone() } else { changed()? }, *line))
        };
        let (path, line) = failure.frames.iter().filter_map(in_project).find(|(path, _)| !is_test_file(path))?;
        let file = self.files.iter().find(|file| file.path == path)?;
        let (line, code) = original_line(&file.text, &tree.text(&path)?, line)?;
        (file.lines.contains(&line) && !CHOSEN.is_match(code)).then_some(Location { path, line })
    }
}

fn marked<'a>(
    files: &[&'a ChangedFile],
    text_of: impl Fn(&ChangedFile) -> Option<String>,
) -> Vec<(&'a ChangedFile, SourceFile, Vec<proof::Marker>)> {
    let mut next_id = 1;
    let mark = |file: &&'a ChangedFile| {
        let (source, markers) = proof::markers(&file.path, &text_of(file)?, &file.lines, next_id)?;
        next_id = markers.iter().map(|it| it.id + 1).max().unwrap_or(next_id);
        Some((*file, source, markers))
    };
    files.iter().filter_map(mark).collect()
}

/// Markers only add text, so each line of the original is found, letter by letter, in a later line of the marked file.
fn original_line<'t>(original: &'t str, marked: &str, line: usize) -> Option<(usize, &'t str)> {
    let mut rest = (1..).zip(marked.lines());
    (1..).zip(original.lines()).find(|(_, code)| {
        let holds_it = |(_, other): &(usize, &str)| {
            let mut letters = other.chars();
            code.chars().all(|letter| letters.any(|it| it == letter))
        };
        rest.find(holds_it).is_some_and(|(number, _)| number >= line)
    })
}

fn add_hints(file: &ChangedFile, hints: &mut Hints) {
    let Some(grammar) = lang::of(&file.path).map(lang::Language::grammar) else { return };
    let Some(tree) = grammar.parse(&file.text) else { return };
    let regions = Regions::of_inline_tests(&file.path, &file.text);
    grammar.walk(tree.root_node(), &file.text, |at| {
        let is_changed = file.lines.range(first_line(at.node)..=last_line(at.node)).next().is_some();
        if !is_changed || grammar.is_comment(at.node) || at.is(Construct::Throw) {
            return Next::Skip;
        }
        let code = at.code();
        if at.is(Construct::Number) && !regions.is_test_code(at.node.start_byte()) {
            hints.numbers.extend(code.replace('_', "").parse::<i128>());
        } else if at.is(Construct::Text) {
            let inner = code.strip_prefix(['"', '\'']).and_then(|it| it.strip_suffix(['"', '\'']));
            hints
                .texts
                .extend(inner.filter(|it| (1..20).contains(&it.len()) && !it.contains([' ', '\\'])).map(String::from));
        } else if at.kind().ends_with("identifier") {
            hints.names.insert(code.to_owned());
        }
        Next::Descend
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_the_marked_file_is_found_in_the_original() {
        let original = "def mean(prices):\n\n    total = sum(prices)\n    return total // len(prices)\n";
        let marked =
            "header\ndef mean(prices):\n\n    on[1]\n    total = sum(prices)\n    on[2]; return total // len(prices)\n";
        assert_eq!(original_line(original, marked, 5), Some((3, "    total = sum(prices)")));
        assert_eq!(original_line(original, marked, 6).unwrap().0, 4);
        assert_eq!(original_line(original, marked, 7), None);
    }

    #[test]
    fn removed_code_counts_at_the_line_before_it() {
        let before = "def fee(total):\n    total = abs(total)\n    if total > 50:\n        return 0\n    return 5\n";
        let after = "def fee(total):\n    total = abs(total)\n    return 5\n";
        let file =
            ChangedFile::new(FileVersions { path: "shop.py".into(), before: before.into(), after: after.into() });
        assert_eq!(file.lines, [2].into());
        let code = ChangedCode::new(vec![&file]);
        assert_eq!(
            code.markers.values().map(|it| (it.at.line, it.is_changed)).collect::<Vec<_>>(),
            [(2, true), (2, false)]
        );
    }
}
