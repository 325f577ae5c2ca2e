//! Follows Rust's `mod` and `use` lines.

use tree_sitter::Node;

use super::attributes::{is_all_test_code, items};
use super::grammar::GRAMMAR;
use crate::base::RepoPath;
use crate::source::lang::{DeclaredModule, Import};
use crate::source::syntax::{Next, field, parts, text_of, walk};

pub fn for_tests(path: &RepoPath, text: &str) -> Vec<RepoPath> {
    if !may_declare_one(text) {
        return vec![];
    }
    let (for_tests, others): (Vec<_>, Vec<_>) =
        declared(path, text).into_iter().partition(|module| module.is_test_code);
    let paths = for_tests.into_iter().map(|module| module.path);
    paths.filter(|path| others.iter().all(|other| other.path != *path)).collect()
}

/// A quick test that spares most files from being parsed.
fn may_declare_one(text: &str) -> bool {
    let names_test = |(at, _): &(usize, &str)| text[*at..].split(']').next().is_some_and(|cfg| cfg.contains("test"));
    let Some((start, _)) = text.match_indices("cfg(").find(names_test) else { return false };
    has_mod_line(&text[start..])
}

fn has_mod_line(text: &str) -> bool {
    let after_name =
        |rest: &str| rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_# ".contains(c)).starts_with(';');
    text.split("mod ").skip(1).any(after_name)
}

pub fn declared(path: &RepoPath, text: &str) -> Vec<DeclaredModule> {
    let Some(tree) = has_mod_line(text).then(|| GRAMMAR.parse(text)).flatten() else { return vec![] };
    let root = tree.root_node();
    let beside = path.parent().unwrap_or_default();
    let owns_folder = matches!(path.file_name(), "mod.rs" | "lib.rs" | "main.rs") || beside.file_name() == "bin";
    let folder = if owns_folder { beside.clone() } else { beside.join(path.file_name().trim_end_matches(".rs")) };
    let mut modules = vec![];
    let mut bodies = vec![(root, folder, is_all_test_code(root, text))];
    while let Some((body, folder, in_tests)) = bodies.pop() {
        for item in items(body, text).iter().filter(|item| item.node.kind() == "mod_item") {
            let name = field(item.node, "name", text).trim_start_matches("r#");
            let in_tests = in_tests || item.is_test_code();
            let mut found = vec![];
            let moved = item.attributes.iter().find_map(|attribute| attribute.strip_prefix("path="));
            match (item.node.child_by_field_name("body"), moved) {
                (Some(inner), _) => bodies.push((inner, folder.join(name), in_tests)),
                (None, None) => found.extend([folder.join(name), folder.join(&format!("{name}.rs"))]),
                (None, Some(moved)) => {
                    let from = if body == root { &beside } else { &folder };
                    let file = RepoPath::relative("".as_ref(), from.join(moved.trim_matches('"')).as_ref());
                    found.extend(file.parent().filter(|folder| file.file_name() == "mod.rs" && *folder != beside));
                    found.push(file);
                }
            }
            let module = |path| DeclaredModule {
                line: format!("mod {name};"),
                path,
                is_test_code: in_tests,
                skips: item.skips(),
            };
            modules.extend(found.into_iter().map(module));
        }
    }
    modules
}

pub fn imports(text: &str) -> Vec<Import> {
    let mut imports = vec![];
    let Some(tree) = GRAMMAR.parse(text) else { return imports };
    walk(tree.root_node(), |node, _| {
        if node.kind() == "use_declaration"
            && let Some(clause) = node.child_by_field_name("argument")
        {
            imports.extend(leaves(clause, text).into_iter().map(|(name, path)| Import {
                byte: node.start_byte(),
                name,
                path,
            }));
        }
        Next::Descend
    });
    imports
}

fn leaves(clause: Node, text: &str) -> Vec<(String, String)> {
    let (mut leaves, mut open) = (Vec::new(), vec![(clause, String::new())]);
    while let Some((node, prefix)) = open.pop() {
        let whole = |tail: &str| format!("{prefix}{tail}").trim_end_matches("::self").replace("super::", "crate::");
        match node.kind() {
            "use_list" => open.extend(parts(node).into_iter().map(|part| (part, prefix.clone()))),
            "scoped_use_list" => {
                let prefix = format!("{prefix}{}::", field(node, "path", text));
                open.extend(node.child_by_field_name("list").map(|list| (list, prefix)));
            }
            "use_as_clause" => leaves.push((field(node, "alias", text).to_owned(), whole(field(node, "path", text)))),
            "use_wildcard" => {}
            _ => {
                let path = whole(text_of(node, text));
                leaves.push((path.rsplit("::").next().unwrap_or_default().to_owned(), path));
            }
        }
    }
    leaves.retain(|(name, _)| name != "_");
    leaves
}
