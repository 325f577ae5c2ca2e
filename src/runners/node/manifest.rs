//! What a `package.json` says about its tests.

use serde_json::Value;

use crate::base::RepoPath;
use crate::runners::scripts::{Step, npm, program_name};
use crate::source::Tree;

/// A few tests need not cover the whole project, so these are left out.
const COVERAGE_TOOLS: [&str; 3] = ["c8", "nyc", "istanbul"];

const COMPILERS: [&str; 9] = ["tsc", "babel", "swc", "rollup", "esbuild", "tsup", "tshy", "webpack", "coffee"];
const BUILD_SCRIPTS: [&str; 5] = ["build", "compile", "bundle", "transpile", "generate"];

/// `None` for any other file.
pub fn read(tree: Tree, file: &RepoPath) -> Option<Value> {
    let text = tree.text(Some(file).filter(|file| file.file_name() == "package.json")?)?;
    Some(serde_json::from_str(&text).unwrap_or_default())
}

/// The `test` script counts most, then a file of settings, and then a dependency.
pub fn tool_named_by(tree: Tree, file: &RepoPath) -> Option<&'static str> {
    let json = read(tree, file)?;
    let script = json["scripts"]["test"].as_str().unwrap_or_default();
    let steps = test_steps(tree, file);
    let words: Vec<_> = steps.iter().flat_map(|step| &step.words).map(String::as_str).chain([script]).collect();
    let is_run = |tool: &str| words.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric())).any(|it| it == tool);
    if !is_run("vitest") && !is_run("jest") && (is_run("mocha") || words.contains(&"--test")) {
        return None;
    }
    let is_set_up = |tool: &str| {
        let config = file.parent().unwrap_or_default().join(&format!("{tool}.config."));
        json.get(tool).is_some() || tree.files.iter().any(|file| file.as_str().starts_with(config.as_str()))
    };
    let is_needed = |tool: &str| ["devDependencies", "dependencies"].iter().any(|key| json[key].get(tool).is_some());
    // In a workspace, the root may have the dependency, and call a script such as `test:unit` in each member.
    let others = json["scripts"].as_object().into_iter().flatten().filter(|(name, _)| name.starts_with("test:"));
    let others: Vec<_> = others.flat_map(|(name, _)| npm::steps(&json, name)).collect();
    let is_run_by_another = |tool: &str| script.is_empty() && others.iter().any(|step| step.program() == tool);
    let signs: [&dyn Fn(&str) -> bool; 4] = [&is_run, &is_set_up, &is_needed, &is_run_by_another];
    signs.iter().find_map(|sign| ["vitest", "jest"].into_iter().find(|tool| sign(tool)))
}

/// Whether the package has all that it depends on, has an install of its own, or is a member of a workspace.
pub fn is_installed_in(tree: Tree, dir: &RepoPath) -> bool {
    let manifest = read(tree, &dir.join("package.json")).unwrap_or_default();
    let folder = tree.root.join(dir);
    let is_found = |name: &String| folder.ancestors().any(|above| above.join("node_modules").join(name).exists());
    let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest[key].as_object());
    lists.flat_map(|list| list.keys()).all(is_found)
        || folder.join("node_modules").is_dir()
        || dir.ancestors().skip(1).any(|root| is_member(tree, &root, dir))
}

fn is_member(tree: Tree, root: &RepoPath, dir: &RepoPath) -> bool {
    let manifest = read(tree, &root.join("package.json")).unwrap_or_default();
    let listed = manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array());
    let pnpm = tree.text(&root.join("pnpm-workspace.yaml")).unwrap_or_default();
    let of_pnpm = pnpm.lines().filter_map(|line| Some(line.trim().strip_prefix("- ")?.trim_matches(['"', '\'', ' '])));
    let patterns: Vec<_> = listed.into_iter().flatten().filter_map(Value::as_str).chain(of_pnpm).collect();
    let names_it = |pattern: &str| {
        let whole = root.join(pattern.trim_start_matches("./").trim_end_matches('/'));
        let glob = globset::GlobBuilder::new(whole.as_str()).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(dir))
    };
    patterns.iter().any(|it| names_it(it)) && !patterns.iter().filter_map(|it| it.strip_prefix('!')).any(names_it)
}

/// What `npm test` starts, for the `package.json` at this path.
pub fn test_steps(tree: Tree, file: &RepoPath) -> Vec<Step> {
    let manifest = read(tree, file).unwrap_or_default();
    let mut steps = npm::steps(&manifest, "test");
    for step in steps.iter_mut().filter(|step| COVERAGE_TOOLS.contains(&step.program())) {
        let starts_tests =
            |word: &String| ["node", "tsx", "mocha", "_mocha", "jest", "vitest"].contains(&program_name(word));
        if let Some(at) = step.words.iter().position(starts_tests) {
            step.words.drain(..at);
        }
    }
    steps
}

pub fn is_build(step: &Step) -> bool {
    let is_build_script = |name: &String| name.split([':', '-', '_']).any(|word| BUILD_SCRIPTS.contains(&word));
    let compiles = COMPILERS.contains(&step.program()) || step.words.get(1).is_some_and(|word| word == "build");
    // Another test tool may stand in a script such as `test:build`.
    let is_in_build = step.callers.iter().any(|name| is_build_script(name) && !name.starts_with("test"));
    (compiles || is_in_build) && !step.has("--noEmit")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_has_a_runner_if_its_scripts_come_to_the_tool_by_way_of_others() {
        let (folder, files) = (tempfile::tempdir().unwrap(), [RepoPath::from("package.json")]);
        let tool = |last: &str| {
            let scripts = serde_json::json!({"scripts": {"test:lib": "pnpm run test:lib:3", "test:lib:3": last}});
            std::fs::write(folder.path().join(&files[0]), scripts.to_string()).unwrap();
            tool_named_by(Tree { root: folder.path(), files: &files }, &files[0])
        };
        assert_eq!(tool("vue-demi-switch 3 && vitest"), Some("vitest"));
        assert_eq!(tool("vue-demi-switch 3"), None);
    }
}
