//! Tells which source files a `tsconfig.json` names.

use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::base::RepoPath;
use crate::source::{Tree, is_test_file};

/// Files may extend or refer to each other in a circle.
const DEEPEST: usize = 6;

/// Whether the file is the product's own code, and no test, setting or helper script.
pub fn is_source(file: &RepoPath) -> bool {
    ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "vue", "svelte"].contains(&file.extension())
        && !is_test_file(file)
        && !file.file_name().contains(".config.")
        && !file.as_str().split('/').any(|folder| folder == "scripts" || folder.starts_with('.'))
}

pub struct TypeScriptProject {
    included: globset::GlobSet,
    excluded: globset::GlobSet,
    referred: Vec<TypeScriptProject>,
}

impl TypeScriptProject {
    /// `config` is a file of settings, or a folder with a `tsconfig.json`. Only `tsc --build` follows references.
    pub fn read(tree: Tree, config: &RepoPath, follows_references: bool) -> Self {
        Self::read_to_depth(tree, config, if follows_references { DEEPEST } else { 0 })
    }

    fn read_to_depth(tree: Tree, config: &RepoPath, depth: usize) -> Self {
        let config = if config.extension() == "json" { config.clone() } else { config.join("tsconfig.json") };
        let list = |key| inherited(tree, &config, key, DEEPEST);
        let included = match (list("include"), list("files")) {
            (None, None) => vec![config.parent().unwrap_or_default()],
            (folders, files) => folders.into_iter().chain(files).flatten().collect(),
        };
        let json = parsed(tree, &config);
        let referred = json["references"].as_array().into_iter().flatten().filter_map(|it| it["path"].as_str());
        let referred = referred
            .filter(|_| depth > 0)
            .map(|path| Self::read_to_depth(tree, &beside(tree, &config, path), depth - 1));
        Self {
            included: globs(&included),
            excluded: globs(&list("exclude").unwrap_or_default()),
            referred: referred.collect(),
        }
    }

    pub fn covers(&self, file: &RepoPath) -> bool {
        self.included.is_match(file) && !self.excluded.is_match(file) || self.referred.iter().any(|it| it.covers(file))
    }
}

fn parsed(tree: Tree, config: &RepoPath) -> Value {
    let text = tree.text(config).unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&text, &ParseOptions::default()).unwrap_or_default()
}

fn beside(tree: Tree, config: &RepoPath, path: &str) -> RepoPath {
    RepoPath::relative(tree.root, &tree.root.join(config.parent().unwrap_or_default()).join(path))
}

/// A list of paths, from this file or from the one that it extends.
fn inherited(tree: Tree, config: &RepoPath, key: &str, depth: usize) -> Option<Vec<RepoPath>> {
    let json = parsed(tree, config);
    if let Some(paths) = json[key].as_array() {
        return Some(paths.iter().filter_map(Value::as_str).map(|path| beside(tree, config, path)).collect());
    }
    let base = json["extends"].as_str().filter(|base| base.starts_with('.') && depth > 0)?;
    inherited(tree, &beside(tree, config, &format!("{}.json", base.trim_end_matches(".json"))), key, depth - 1)
}

/// Each path stands for all beneath it too.
fn globs(paths: &[RepoPath]) -> globset::GlobSet {
    let patterns = paths.iter().flat_map(|path| [path.clone(), path.join("**")]);
    let globs = patterns.filter_map(|it| globset::GlobBuilder::new(it.as_str()).literal_separator(true).build().ok());
    globset::GlobSet::new(globs).unwrap_or_default()
}
