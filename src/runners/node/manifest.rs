//! What a `package.json` says about its tests.

use serde_json::Value;

use crate::base::RepoPath;
use crate::source::Tree;

/// `None` for any other file.
pub fn read(tree: Tree, file: &RepoPath) -> Option<Value> {
    let text = tree.text(Some(file).filter(|file| file.file_name() == "package.json")?)?;
    Some(serde_json::from_str(&text).unwrap_or_default())
}

/// The `test` script counts most, then a file of settings, and then a dependency.
pub fn tool_named_by(tree: Tree, file: &RepoPath) -> Option<&'static str> {
    let json = read(tree, file)?;
    let script = json["scripts"]["test"].as_str().unwrap_or_default();
    let is_run = |tool: &str| script.split(|c: char| !c.is_alphanumeric()).any(|word| word == tool);
    let is_set_up = |tool: &str| {
        let config = file.parent().unwrap_or_default().join(&format!("{tool}.config."));
        json.get(tool).is_some() || tree.files.iter().any(|file| file.as_str().starts_with(config.as_str()))
    };
    let is_needed = |tool: &str| ["devDependencies", "dependencies"].iter().any(|key| json[key].get(tool).is_some());
    let signs: [&dyn Fn(&str) -> bool; 3] = [&is_run, &is_set_up, &is_needed];
    signs.iter().find_map(|sign| ["vitest", "jest"].into_iter().find(|tool| sign(tool)))
}
