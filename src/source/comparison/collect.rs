//! Reads the tests of the changed files, at base and now, and keeps those that differ.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::base::RepoPath;
use crate::source::assertions::{BodyReader, TestBody};
use crate::source::definitions::definitions;
use crate::source::file_kinds::is_test_file;
use crate::source::find_tests::{outline_of, shares_helpers};
use crate::source::lang::{self, DeclaredModule};
use crate::source::origin::is_foreign_path;
use crate::source::skips;
use crate::source::test_outline::TestItem;
use crate::source::tree::{FileVersions, Tree};
use crate::verdict::{Location, TestSource};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
pub enum TestForm {
    #[strum(to_string = "test")]
    Test,
    #[strum(to_string = "doc example of")]
    DocExample,
    /// A function that the tests of other files call. It is not counted as a test.
    #[strum(to_string = "test helper")]
    Helper,
    /// What makes the tests of a class run again in its subclass. It is not counted either.
    #[strum(to_string = "set of inherited tests of")]
    Inheritance,
}

/// A test with what it does.
pub struct ComparedTest {
    pub item: TestItem,
    pub form: TestForm,
    pub body: TestBody,
}

/// What one version of a file holds.
#[derive(Default)]
struct FileTests {
    tests: Vec<(TestForm, TestItem)>,
    helpers: Vec<TestItem>,
}

impl FileTests {
    fn read(path: &RepoPath, text: &str, is_set: &dyn Fn(&str) -> bool) -> Self {
        let mut found = Self::default();
        let Some(language) = lang::of(path) else { return found };
        let examples = language.doc_examples(path, text, is_set);
        found.tests.extend(examples.into_iter().map(|item| (TestForm::DocExample, item)));
        if !is_test_file(path) && !lang::may_hold_inline_tests(path, text) {
            return found;
        }
        let Some(outline) = outline_of(path, text) else { return found };
        found.helpers = if is_test_file(path) { outline.helper_items(path) } else { vec![] };
        if outline.tests.is_empty() {
            found.tests.extend(found.helpers.iter().map(|helper| (TestForm::Helper, helper.clone())));
        }
        for &(class, line) in &outline.heirs {
            let at = Location { path: path.clone(), line };
            let source = TestSource { at, text: format!("class {class}(...): ..."), helpers: vec![] };
            found.tests.push((TestForm::Inheritance, TestItem::plain(class, source)));
        }
        let mut names = HashSet::new();
        for test in outline.tests.iter().rev() {
            let mut item = outline.item(path, test);
            if language.is_passed_over(path) && !language.is_inherited(&item) {
                item.skips.push("its file's name".into());
            }
            if language.test_style().replaces_namesakes && !names.insert((item.scope.clone(), item.name.clone())) {
                item.skips.push("a later test of the same name".into());
            }
            found.tests.push((TestForm::Test, item));
        }
        found.tests.sort_by_key(|(_, item)| item.source.at.line);
        found
    }
}

/// The tests at base and now, without those that stand unchanged in their place.
pub fn differing_tests(files: &[FileVersions], tree: Tree) -> (Vec<ComparedTest>, Vec<ComparedTest>) {
    let changed: HashSet<_> = files.iter().map(|file| &file.path).collect();
    let unchanged = || tree.files.iter().filter(|path| !changed.contains(path));
    let disabled = disabled_modules(files);
    let is_disabled = |path: &&RepoPath| disabled.iter().any(|(module, _)| path.is_within(module));
    let as_versions = |path: &RepoPath| {
        tree.text(path).map(|text| FileVersions { path: path.clone(), before: text.clone(), after: text })
    };
    let beneath: Vec<_> = unchanged().filter(is_disabled).filter_map(as_versions).collect();
    let all: Vec<_> = files.iter().chain(&beneath).filter(|file| !is_foreign_path(&file.path)).collect();
    let settings = LazyLock::new(|| {
        let paths = tree.files.iter().filter(|path| matches!(path.extension(), "toml" | "ini" | "cfg"));
        paths.filter_map(|path| tree.text(path)).collect::<Vec<_>>()
    });
    let is_set = |option: &str| settings.iter().any(|text| text.contains(option));
    let read = |file: &&FileVersions| {
        let [mut before, mut after] =
            [&file.before, &file.after].map(|text| FileTests::read(&file.path, text, &is_set));
        for (_, mark) in disabled.iter().filter(|(module, _)| file.path.is_within(module)) {
            for (_, item) in &mut after.tests {
                item.skips.push(mark.clone());
            }
        }
        drop_equal_tests(&mut before, &mut after);
        (before, after)
    };
    let (before, after): (Vec<_>, Vec<_>) = all.par_iter().map(read).unzip();
    // Only a test of base can have lost something to a helper or a new name, so new tests alone need no other file.
    let places: HashSet<_> = before.iter().flat_map(|file| &file.tests).map(|(_, item)| &item.source.at.path).collect();
    let shared = unchanged_helpers(unchanged(), &places, tree);
    let renamed = if places.is_empty() { HashSet::new() } else { renamed_items(files) };
    let reader = BodyReader::default();
    let with_bodies = |version: &[FileTests]| {
        let mut helpers: HashMap<&str, Vec<&TestItem>> = HashMap::new();
        for helper in version.iter().flat_map(|file| &file.helpers).chain(&shared) {
            helpers.entry(&helper.name).or_default().push(helper);
        }
        let with_body = |(form, item): &(TestForm, TestItem)| {
            let nearest = |name: &str| nearest_helper(helpers.get(name)?, &item.source.at.path);
            let mut body = reader.read(&item.source, &nearest);
            body.skips.extend(item.skips.iter().cloned());
            body.blank_out(&renamed);
            ComparedTest { item: item.clone(), form: *form, body }
        };
        version.iter().flat_map(|file| &file.tests).map(with_body).collect()
    };
    (with_bodies(&before), with_bodies(&after))
}

fn drop_equal_tests(before: &mut FileTests, after: &mut FileTests) {
    let key = |item: &TestItem| {
        (item.scope.clone(), item.source.text.clone(), item.source.helpers.clone(), item.skips.clone())
    };
    let mut surplus: HashMap<_, isize> = HashMap::new();
    for (file, sign) in [(&*before, 1), (&*after, -1)] {
        for (_, item) in &file.tests {
            *surplus.entry(key(item)).or_default() += sign;
        }
    }
    for (file, sign) in [(before, 1), (after, -1)] {
        file.tests.retain(|(_, item)| {
            let Some(left) = surplus.get_mut(&key(item)).filter(|left| left.signum() == sign) else { return false };
            *left -= sign;
            true
        });
    }
}

fn declared_modules(path: &RepoPath, text: &str) -> Vec<DeclaredModule> {
    lang::of(path).map(|language| language.declared_modules(path, text)).unwrap_or_default()
}

/// The modules whose declaration is gone or has a new condition, each with the mark that its tests get.
fn disabled_modules(files: &[FileVersions]) -> Vec<(RepoPath, String)> {
    let mut marks_now: HashMap<_, Vec<_>> = HashMap::new();
    for module in files.iter().flat_map(|file| declared_modules(&file.path, &file.after)) {
        marks_now.entry(module.path).or_default().push(module.skips);
    }
    let mut disabled = vec![];
    for file in files {
        for module in declared_modules(&file.path, &file.before) {
            // The line may have moved into a macro, where the parser does not see it.
            let line = &module.line;
            let is_written = || file.after.lines().any(|code| code.split("//").next().unwrap_or(code).contains(line));
            let mark = match marks_now.get(&module.path) {
                Some(all) => all.iter().map(|marks| skips::first_new(&module.skips, marks).cloned()).min().flatten(),
                None => (!is_written()).then(|| format!("the loss of `{line}` in {}", file.path)),
            };
            disabled.extend(mark.map(|mark| (module.path, mark)));
        }
    }
    disabled
}

/// The helpers in unchanged files that the tests at `places` may call.
fn unchanged_helpers<'a>(
    files: impl Iterator<Item = &'a RepoPath>,
    places: &HashSet<&RepoPath>,
    tree: Tree,
) -> Vec<TestItem> {
    let may_be_shared = |path: &&RepoPath| {
        is_test_file(path)
            && !is_foreign_path(path)
            && lang::of(path).is_some_and(|language| language.may_lend_helpers(path))
            && places.iter().any(|place| shares_helpers(path, place))
    };
    let read = |path: &&RepoPath| {
        let text = tree.text(path).filter(|text| !lang::shows_inline_tests(path, text))?;
        Some(outline_of(path, &text)?.helper_items(path))
    };
    let shared: Vec<_> = files.filter(may_be_shared).collect();
    shared.par_iter().filter_map(read).flatten_iter().collect()
}

fn nearest_helper<'a>(namesakes: &[&'a TestItem], test: &RepoPath) -> Option<&'a str> {
    let nearness = |helper: &&&TestItem| {
        helper.source.at.path.as_str().split('/').zip(test.as_str().split('/')).take_while(|(a, b)| a == b).count()
    };
    let in_reach = namesakes.iter().filter(|helper| shares_helpers(&helper.source.at.path, test));
    in_reach.max_by_key(nearness).map(|helper| helper.source.text.as_str())
}

/// The functions and types that the product code no longer defines, and the new ones that may have replaced them.
fn renamed_items(files: &[FileVersions]) -> HashSet<String> {
    let product: Vec<_> = files.iter().filter(|file| !is_test_file(&file.path)).collect();
    let defined = |text_of: fn(&FileVersions) -> &str| -> HashSet<_> {
        let all = product.par_iter().flat_map_iter(|file| definitions(&file.path, text_of(file)));
        all.filter_map(|definition| definition.name).collect()
    };
    let (before, after) = (defined(|file| &file.before), defined(|file| &file.after));
    if before.is_subset(&after) { HashSet::new() } else { &before ^ &after }
}
