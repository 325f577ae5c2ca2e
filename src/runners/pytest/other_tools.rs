//! Tells whether a Python project is tested with unittest or Django's runner. Any sign of pytest leaves it to pytest.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::RepoPath;
use crate::base::text::regex;
use crate::runners::Runners;
use crate::runners::scripts::python::{DJANGO_SCRIPTS, declared, starts_django};
use crate::settings::RunnerKind;

static PYTEST: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^[^#\n]*\b(pytest|py\.test)\b"));
static IMPORTS_PYTEST: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s*(import|from) pytest\b"));
/// unittest would pass over a test that is no method of a `TestCase`.
static BARE_TEST: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^(async )?def test|^class Test\w*(\((object)?\))?:"));
const PROJECT_FILES: [&str; 8] =
    ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py", "Pipfile", "Makefile", "justfile"];
const PYTEST_FILES: [&str; 4] = ["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml"];

/// The pattern by which a search finds the file, if it is named as a test.
pub fn pattern_of(file: &RepoPath) -> Option<&'static str> {
    let name = file.file_name().strip_suffix(".py")?;
    if name.starts_with("test") { Some("test*.py") } else { name.ends_with("_test").then_some("*_test.py") }
}

pub fn kind_in(project: &Runners, dir: &RepoPath) -> Option<RunnerKind> {
    let tree = project.tree;
    if project.own_files().any(|file| shows_pytest(project, file, dir)) {
        return None;
    }
    let tests = project.own_files().filter(|file| file.is_within(dir) && pattern_of(file).is_some());
    let tests: Vec<_> = tests.filter_map(|file| tree.text(file)).collect();
    let any_has = |pattern: &Regex| tests.iter().any(|text| pattern.is_match(text));
    let is_declared = |tool| !declared(tool, tree, dir).is_empty();
    if any_has(&IMPORTS_PYTEST) {
        None
    } else if is_declared(RunnerKind::Django) || DJANGO_SCRIPTS.iter().any(|it| starts_django(tree, &dir.join(it))) {
        Some(RunnerKind::Django)
    } else {
        let has_cases = tests.iter().any(|text| text.contains("TestCase")) || is_declared(RunnerKind::Unittest);
        (has_cases && !any_has(&BARE_TEST)).then_some(RunnerKind::Unittest)
    }
}

/// Whether the file sets pytest up, installs it or starts it, for the project in `dir`.
fn shows_pytest(project: &Runners, file: &RepoPath, dir: &RepoPath) -> bool {
    let (name, path) = (file.file_name(), file.as_str());
    let is_requirements = path.contains("requirements") && ["txt", "in"].contains(&file.extension());
    let is_workflow = path.starts_with(".github/workflows/") || path == ".gitlab-ci.yml";
    if !(PYTEST_FILES.contains(&name) || PROJECT_FILES.contains(&name) || is_requirements || is_workflow) {
        return false;
    }
    let folder = file.parent().unwrap_or_default();
    let folder = if folder.file_name() == "requirements" { folder.parent().unwrap_or_default() } else { folder };
    let applies = dir.is_within(&folder) || folder.is_within(dir) || is_workflow;
    applies && (PYTEST_FILES.contains(&name) || project.tree.text(file).is_some_and(|text| PYTEST.is_match(&text)))
}
