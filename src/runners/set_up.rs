//! Tells a fault of the set-up, such as a package that is not installed, from a fault of the code.

use std::sync::LazyLock;

use regex::Regex;

use super::ToolError;
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::source::Tree;
use crate::verdict::SET_UP_FAULT;

static MISSING_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?m)No module named '?(\w+)'?\s*$|(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)['"/]"#,
    )
});
/// What shells and launchers say of a program that they cannot find.
static MISSING_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?m)^(?:\S*sh: (?:(?:line )?\d+: )?(?:exec: )?([\w.-]+): (?:command )?not found|\S*env: \W?([\w.-]+)\W?: No such file|Command not found: ([\w.-]+)|make(?:\[\d+\])?: ([\w.-]+): No such file|\S*python[\d.]*: No module named (\w+)$|error: no such command: .(\w+).|error: '([\w-]+)' is not installed for)",
    )
});
/// What runs tests may be missing although no manifest lists it.
const TOOLS: [&str; 2] = ["pytest", "django"];

pub fn fault(cause: &str) -> ToolError {
    ToolError::new(format!("{SET_UP_FAULT}: {cause}"))
}

/// Leads the error with the fault of the set-up that its output shows, if any.
pub fn explained(tree: Tree, error: ToolError) -> ToolError {
    match fault_in(tree, &error.output) {
        Some(fault) if !error.cause.contains(SET_UP_FAULT) => {
            ToolError { cause: format!("{fault}. {}", error.cause), ..error }
        }
        _ => error,
    }
}

/// A module counts only if the project declares it and does not hold it. Any other may be one that is yet to be written.
pub fn fault_in(tree: Tree, output: &str) -> Option<String> {
    let name = |found: regex::Captures| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned());
    let program = MISSING_PROGRAM.captures(output).and_then(name).filter(|name| !is_own_module(tree, name));
    let module = || MISSING_MODULE.captures_iter(output).filter_map(name).find(|name| is_dependency(tree, name));
    let missing = program.or_else(module)?;
    Some(format!("{SET_UP_FAULT}: {missing} is not installed; install the project's tools and packages"))
}

fn is_own_module(tree: Tree, module: &str) -> bool {
    let paths = tree.files.iter().filter_map(|file| file.as_str().strip_suffix(".py"));
    paths.flat_map(|path| path.split('/')).any(|part| part == module)
}

fn is_dependency(tree: Tree, module: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace('_', "-");
    // A distribution is often named for its module, as PyYAML and python-dateutil are.
    let as_python = |word: &str| {
        let names = [Some(word), word.strip_prefix("py"), word.strip_prefix("python-"), word.strip_prefix("django-")];
        names.contains(&Some(&plain(module)))
    };
    let declares = |file: &RepoPath| match file.file_name() {
        "package.json" => tree.text(file).is_some_and(|text| {
            let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
            let version = |key| manifest[key][module].as_str();
            ["dependencies", "devDependencies"].into_iter().filter_map(version).any(|it| !it.starts_with("workspace:"))
        }),
        name if ["pyproject.toml", "setup.cfg", "setup.py", "Pipfile"].contains(&name)
            || file.as_str().contains("requirements") && name.ends_with(".txt") =>
        {
            let text = plain(&tree.text(file).unwrap_or_default());
            // The project's own name stands there before its module is written.
            let lines = text.lines().filter(|line| !line.trim_start().starts_with("name"));
            lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '-')).any(as_python)
        }
        _ => false,
    };
    TOOLS.contains(&module) || !is_own_module(tree, module) && tree.files.iter().any(declares)
}
