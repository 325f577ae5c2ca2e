//! Imports follow the layers of `docs/architecture.md`, and no two modules of one folder depend on each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

/// From the top down.
const LAYERS: [&[&str]; 10] = [
    &["cli", "tui", "demo", "helper_process"],
    &["start"],
    &["review"],
    &["rules"],
    &["ledger", "challenge", "probe", "proof", "gates"],
    &["runners"],
    &["scratch"],
    &["contract", "plans", "vcs"],
    &["source"],
    &["verdict", "settings", "base"],
];
/// The rules and the ledger take the results of these from `verdict`.
const MACHINERY: [&str; 6] = ["challenge", "probe", "proof", "gates", "runners", "scratch"];

/// A module or an item, from the crate's root.
type Name = Vec<String>;

/// Each module with the names that its product code imports or spells out.
fn read_imports(dir: &Path, module: &[String], imports: &mut BTreeMap<Name, Vec<Name>>) {
    let comment = Regex::new("(?m)^ *//.*").unwrap();
    let path = Regex::new(r"(?m)^(?:pub\S* )?use ([^;]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
    for file in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = file.file_stem().unwrap().to_str().unwrap();
        let own = if stem == "mod" { module.to_vec() } else { [module, &[stem.to_owned()]].concat() };
        if ["tests", "lib", "main"].contains(&stem) {
            continue;
        }
        if file.is_dir() {
            read_imports(&file, &own, imports);
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&file).unwrap();
            let code = comment.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "");
            let paths = path.captures_iter(&code).flat_map(|found| flattened(found.extract::<1>().1[0]));
            imports.insert(own.clone(), paths.map(|path| absolute(&path, &own)).collect());
        }
    }
}

/// `a::{b, c}` is `a::b` and `a::c`.
fn flattened(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).split_whitespace().next().unwrap_or_default();
        let path = format!("{}{name}", prefixes.last().unwrap());
        if piece.ends_with('{') {
            prefixes.push(path);
        } else if !name.is_empty() {
            paths.push(path);
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

fn absolute(path: &str, module: &[String]) -> Name {
    let mut name = module.to_vec();
    for part in path.split("::") {
        match part {
            "crate" => name.clear(),
            "super" => name.truncate(name.len().saturating_sub(1)),
            "self" => {}
            _ => name.push(part.into()),
        }
    }
    name
}

/// The module that defines `name`. A `mod.rs` that only passes it on would otherwise hide a circle.
fn home<'a>(name: &'a [String], imports: &'a BTreeMap<Name, Vec<Name>>) -> &'a [String] {
    let depth = (1..=name.len()).rfind(|&depth| imports.contains_key(&name[..depth])).unwrap_or(0);
    let (module, rest) = name.split_at(depth);
    let passes_it_on =
        |import: &&Name| import.last() == rest.first() && import.get(..depth + 1) != name.get(..depth + 1);
    match imports.get(module).into_iter().flatten().find(passes_it_on) {
        Some(import) => home(import, imports),
        None => module,
    }
}

/// Each dependency, as one between two modules that have the same parent.
fn dependencies() -> BTreeSet<(String, String)> {
    let (mut imports, mut found) = (BTreeMap::new(), BTreeSet::new());
    read_imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut imports);
    for (from, names) in &imports {
        for to in names.iter().map(|name| home(name, &imports)) {
            if let Some(depth) = from.iter().zip(to).position(|(a, b)| a != b) {
                found.insert((from[..=depth].join("::"), to[..=depth].join("::")));
            }
        }
    }
    found
}

#[test]
fn imports_point_downward_and_form_no_circle() {
    let mut all = dependencies();
    assert!(all.contains(&("rules::guard".into(), "rules::results".into())), "the imports were not read");
    let layer = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module)).expect(module);
    for (from, to) in all.iter().filter(|(from, _)| !from.contains("::")) {
        let needs_machinery = ["rules", "ledger"].contains(&from.as_str()) && MACHINERY.contains(&to.as_str());
        assert!(layer(from) <= layer(to) && !needs_machinery, "{from} must not import {to}");
    }
    // A test tool takes a request, and a request gives its tool.
    assert!(all.remove(&("runners::request".into(), "runners::tool".into())), "this exemption is no longer needed");
    // A module in a circle both imports and is imported. Taking away all others leaves the circles.
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = all.iter().cloned().unzip();
        let before = all.len();
        all.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if all.len() == before {
            break;
        }
    }
    assert!(all.is_empty(), "these imports form circles: {all:#?}");
}
