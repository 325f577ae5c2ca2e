//! The steps that start unittest or Django's runner.

use super::{Step, make, program_name, tox};
use crate::base::RepoPath;
use crate::settings::RunnerKind;
use crate::source::Tree;

/// The scripts with which a Django project or a reusable app starts its tests.
pub const DJANGO_SCRIPTS: [&str; 4] = ["runtests.py", "run_tests.py", "manage.py", "tests/runtests.py"];

/// What the Makefile's `test` target or else tox starts. Each step begins with `python`.
pub fn declared(tool: RunnerKind, tree: Tree, dir: &RepoPath) -> Vec<Step> {
    let text = |name| tree.text(&dir.join(name)).unwrap_or_default();
    let (makefile, ini) = (text("Makefile"), text("tox.ini"));
    let sources = [make::steps(&makefile, "test"), make::steps(&makefile, "tests"), tox::steps(&ini, "testenv")];
    let starts_it = |step: &Step| {
        let is_script = |word: &String| match program_name(word) {
            "manage.py" | "django" => step.has("test"),
            name => name.ends_with("tests.py") && starts_django(tree, &dir.join(word.trim_start_matches("./"))),
        };
        if tool == RunnerKind::Django { step.words.iter().any(is_script) } else { step.has("unittest") }
    };
    let own = |steps: Vec<Step>| steps.into_iter().filter_map(through_python).filter(starts_it).collect::<Vec<_>>();
    sources.into_iter().map(own).find(|steps| !steps.is_empty()).unwrap_or_default()
}

pub fn starts_django(tree: Tree, script: &RepoPath) -> bool {
    tree.text(script).is_some_and(|text| text.contains("django"))
}

/// Coverage is off, as for the other tools.
fn through_python(mut step: Step) -> Option<Step> {
    if let Some(run) = step.words.windows(2).position(|pair| program_name(&pair[0]) == "coverage" && pair[1] == "run") {
        let is_start = |word: &String| word == "-m" || word.ends_with(".py") && !word.starts_with('-');
        let start = run + step.words[run..].iter().position(is_start)?;
        step.words.splice(..start, ["python".to_owned()]);
    }
    match step.program() {
        "django-admin" => drop(step.words.splice(..1, ["python", "-m", "django"].map(String::from))),
        name if name.starts_with("python") => step.words[0] = "python".into(),
        name if name.ends_with(".py") => step.words.insert(0, "python".into()),
        _ => return None,
    }
    Some(step)
}
