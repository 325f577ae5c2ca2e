//! Finds the commands that start unittest or Django's runner.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use super::Unittest;
use crate::base::RepoPath;
use crate::runners::pytest::pattern_of;
use crate::runners::scripts::python::{DJANGO_SCRIPTS, declared, starts_django};
use crate::runners::scripts::{Step, quoted};
use crate::runners::{RunnerRequest, ToolError};

pub fn steps(tool: Unittest, request: &RunnerRequest) -> Result<Vec<Step>, ToolError> {
    let (tree, dir) = (request.env.tree, &request.runner.dir);
    let declared = declared(request.runner.kind, tree, dir);
    if !declared.is_empty() {
        return Ok(declared);
    }
    if tool == Unittest::Plain {
        return Ok(discoveries(request));
    }
    match DJANGO_SCRIPTS.into_iter().find(|script| starts_django(tree, &dir.join(script))) {
        Some("manage.py") => Ok(vec![Step::of(&["python", "manage.py", "test"])]),
        Some(script) => Ok(vec![Step::of(&["python", script])]),
        None => {
            Err(ToolError::new("there is no manage.py or runtests.py; set the runner's `command` in specdeck.toml"))
        }
    }
}

/// `python -m unittest` looks only into packages, so each other folder with tests gets a search of its own.
fn discoveries(request: &RunnerRequest) -> Vec<Step> {
    let (tree, dir) = (request.env.tree, &request.runner.dir);
    let is_top = |folder: &RepoPath| folder == dir || tree.files.binary_search(&folder.join("__init__.py")).is_err();
    let mut searches = BTreeSet::new();
    for file in
        request.all_runners.own_files().filter(|file| file.is_within(dir) && !request.belongs_to_inner_runner(file))
    {
        let top = file.ancestors().skip(1).find(is_top);
        searches.extend(top.zip(pattern_of(file)));
    }
    let step = |(top, pattern): (RepoPath, &str)| {
        let start = Path::new(".").join(top.as_ref().strip_prefix(dir).unwrap_or(top.as_ref()));
        Step::of(&["python", "-m", "unittest", "discover", "-s", &start.to_string_lossy(), "-p", pattern])
    };
    searches.into_iter().map(step).collect()
}

/// `python` is the environment's interpreter, if there is an environment.
pub fn with_python(step: &Step, python: Option<&Path>) -> Command {
    let mut step = step.clone();
    if let Some(first) = step.words.first_mut() {
        *first = python.map_or("python3".into(), |python| quoted(&python.to_string_lossy()));
    }
    // The script may set the variable too, and would take the plug-in off the path.
    if step.prelude.iter().any(|command| command.contains("PYTHONPATH=")) {
        step.prelude.insert(0, r#"SPECDECK_PATH="$PYTHONPATH""#.into());
        step.prelude.push(r#"export PYTHONPATH="$SPECDECK_PATH:$PYTHONPATH""#.into());
    }
    step.command()
}
