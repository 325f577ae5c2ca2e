//! Reads which dependencies a manifest names, to tell which of them are new.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::base::{RepoPath, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Manifest {
    Cargo,
    Node,
    Python,
    Setuptools,
    Requirements,
    Go,
    /// It may name dependencies, in a form that we do not read.
    Unread,
}

/// The manifests that no gate can read, in lower case.
const UNREAD_NAMES: &[&str] = &[
    "pom.xml",
    "ivy.xml",
    "build.sbt",
    "build.mill",
    "project.clj",
    "deps.edn",
    "setup.py",
    "pipfile",
    "environment.yml",
    "environment.yaml",
    "pixi.toml",
    "gemfile",
    "gems.rb",
    "composer.json",
    "packages.config",
    "paket.dependencies",
    "directory.packages.props",
    "directory.build.props",
    "package.swift",
    "podfile",
    "cartfile",
    "pubspec.yaml",
    "mix.exs",
    "rebar.config",
    "package.yaml",
    "stack.yaml",
    "cpanfile",
    "project.toml",
    "build.zig.zon",
    "deno.json",
    "deno.jsonc",
    "bower.json",
    "import_map.json",
    "conanfile.txt",
    "conanfile.py",
    "vcpkg.json",
    "cmakelists.txt",
    "meson.build",
    "module.bazel",
    "workspace.bazel",
    ".gitmodules",
];
const UNREAD_ENDINGS: &[&str] = &[
    ".gradle",
    ".gradle.kts",
    ".versions.toml",
    ".csproj",
    ".fsproj",
    ".vbproj",
    ".gemspec",
    ".podspec",
    ".cabal",
    ".opam",
    ".nimble",
    ".rockspec",
];

impl Manifest {
    fn of(path: &RepoPath) -> Option<Self> {
        let name = path.file_name().to_ascii_lowercase();
        let is_in_requirements = path.parent().is_some_and(|folder| folder.file_name() == "requirements");
        let is_named_so = |stem: &str| stem.starts_with("requirements") || stem.ends_with("requirements");
        Some(match name.as_str() {
            "cargo.toml" => Self::Cargo,
            "package.json" => Self::Node,
            "pyproject.toml" => Self::Python,
            "setup.cfg" => Self::Setuptools,
            "go.mod" => Self::Go,
            _ if UNREAD_NAMES.contains(&name.as_str()) => Self::Unread,
            _ if UNREAD_ENDINGS.iter().any(|ending| name.ends_with(ending)) => Self::Unread,
            _ => match name.rsplit_once('.')? {
                (stem, "txt" | "in") if is_named_so(stem) || is_in_requirements => Self::Requirements,
                _ => return None,
            },
        })
    }

    fn dependencies(self, content: &str) -> Result<BTreeSet<String>, String> {
        let content = &text::normalised(content);
        Ok(match self {
            Self::Cargo => cargo(&read_toml(content)?),
            Self::Node => node(&read_json(content)?),
            Self::Python => python(&read_toml(content)?),
            Self::Requirements => content.replace("\\\n", " ").lines().filter_map(requirement).collect(),
            Self::Setuptools => setuptools(content),
            Self::Go => go(content),
            Self::Unread => return Err("no gate knows this kind of manifest; look for new dependencies in it".into()),
        })
    }
}

pub fn is_manifest(path: &RepoPath) -> bool {
    Manifest::of(path).is_some()
}

pub fn are_of_one_kind(one: &RepoPath, other: &RepoPath) -> bool {
    Manifest::of(one) == Manifest::of(other)
}

/// The names that `after` depends on and `before` does not, sorted. An empty text stands for no file.
pub fn added(path: &RepoPath, before: &str, after: &str) -> Result<Vec<String>, String> {
    let Some(manifest) = Manifest::of(path) else { return Ok(vec![]) };
    let now = manifest.dependencies(after).map_err(|cause| format!("{path} cannot be read: {cause}"))?;
    let then =
        manifest.dependencies(before).map_err(|cause| format!("{path} cannot be read as it was at base: {cause}"))?;
    Ok(now.difference(&then).cloned().collect())
}

/// TOML as a JSON value, so that one set of accessors serves every manifest.
pub(super) fn read_toml(content: &str) -> Result<Value, String> {
    toml::from_str(content).map_err(|error| {
        let line =
            content.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default().matches('\n').count() + 1;
        format!("{} at line {line}", error.message())
    })
}

pub(super) fn read_json(content: &str) -> Result<Value, String> {
    if content.trim().is_empty() {
        Ok(Value::Null)
    } else {
        serde_json::from_str(content).map_err(|error| error.to_string())
    }
}

pub(super) fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

pub(super) fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn cargo(manifest: &Value) -> BTreeSet<String> {
    let kinds = ["dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies"];
    let owners =
        [manifest, &manifest["workspace"]].into_iter().chain(entries(&manifest["target"]).map(|(_, target)| target));
    let declared = owners.flat_map(|owner| kinds.into_iter().flat_map(|kind| entries(&owner[kind])));
    let package = |(name, detail): (&String, &Value)| {
        let detail = if detail["workspace"] == true { &manifest["workspace"]["dependencies"][name] } else { detail };
        detail["package"].as_str().unwrap_or(name).to_owned()
    };
    declared.map(package).collect()
}

fn node(manifest: &Value) -> BTreeSet<String> {
    let kinds = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
    let package = |(name, version): (&String, &Value)| {
        // "npm:@scope/real@1" installs another package under this name.
        let alias = version.as_str().and_then(|version| version.strip_prefix("npm:"));
        let real = alias.map(|alias| alias.rfind('@').filter(|at| *at > 0).map_or(alias, |at| &alias[..at]));
        real.filter(|real| real.starts_with(|c: char| c == '@' || c.is_alphabetic())).unwrap_or(name).to_owned()
    };
    kinds.into_iter().flat_map(|kind| entries(&manifest[kind])).map(package).collect()
}

fn python(manifest: &Value) -> BTreeSet<String> {
    let (project, tool, poetry) = (&manifest["project"], &manifest["tool"], &manifest["tool"]["poetry"]);
    let groups = [&project["optional-dependencies"], &manifest["dependency-groups"], &tool["pdm"]["dev-dependencies"]];
    let lists = [&project["dependencies"], &manifest["build-system"]["requires"], &tool["uv"]["dev-dependencies"]]
        .into_iter()
        .chain(groups.into_iter().flat_map(entries).map(|(_, list)| list))
        .chain(entries(&tool["hatch"]["envs"]).flat_map(|(_, env)| [&env["dependencies"], &env["extra-dependencies"]]));
    let tables = [&poetry["dependencies"], &poetry["dev-dependencies"]]
        .into_iter()
        .chain(entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]));
    let keys = tables.flat_map(entries).map(|(name, _)| name.as_str()).filter(|name| *name != "python");
    // An extra may name the project's own other extras.
    let own = project["name"].as_str().and_then(requirement);
    let names = lists.flat_map(elements).filter_map(Value::as_str).chain(keys).filter_map(requirement);
    names.filter(|name| Some(name) != own.as_ref()).collect()
}

/// A value goes on in the indented lines beneath its key. A semicolon may part two requirements or start a marker.
fn setuptools(content: &str) -> BTreeSet<String> {
    let (mut names, mut section, mut is_list) = (BTreeSet::new(), "", false);
    for line in content.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line;
        if line.starts_with('[') {
            section = line.trim();
            is_list = false;
        } else if !line.starts_with([' ', '\t']) {
            let (key, rest) = line.split_once(['=', ':']).unwrap_or_default();
            value = rest;
            is_list = section.contains("extras") || key.contains("require") && !key.starts_with("python");
        }
        let is_marker = |part: &&str| part.contains(['"', '\'']);
        let parts = value.split(';').enumerate().filter(|(at, part)| is_list && (*at == 0 || !is_marker(part)));
        names.extend(parts.filter_map(|(_, part)| requirement(&part.replace("file: ", "file:"))));
    }
    names
}

/// The name in a line such as `Flask_Login[x] >= 1`, normalised as PEP 503 says.
fn requirement(line: &str) -> Option<String> {
    let line = line.split(" #").next()?.trim();
    let line = line
        .strip_prefix("--editable")
        .or_else(|| line.strip_prefix("-e"))
        .unwrap_or(line)
        .trim_start_matches([' ', '=']);
    let line = line.split_once("#egg=").map_or(line, |(_, name)| name);
    let (name, rest) =
        line.split_at(line.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(line.len()));
    if rest.starts_with(['+', ':', '/']) {
        // An address or a folder is its own name, less the revision.
        let place = line.split_whitespace().next()?;
        return Some(
            place
                .rsplit_once('@')
                .filter(|(_, revision)| !revision.contains('/'))
                .map_or(place, |(place, _)| place)
                .to_owned(),
        );
    }
    let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    name.starts_with(char::is_alphanumeric).then(|| parts.join("-").to_lowercase())
}

/// A module marked `// indirect` counts too: the mark is only a comment, and Go builds with it all the same.
fn go(content: &str) -> BTreeSet<String> {
    let (mut modules, mut block) = (BTreeSet::new(), None);
    for line in content.lines() {
        let line = line.split("//").next().unwrap_or_default().replace('(', " ( ");
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [.., ")" | "()"] => block = None,
            [directive, "("] => block = Some(directive == "require"),
            ["require", module, _] if block.is_none() => modules.extend([module_name(module)]),
            [module, _] if block == Some(true) => modules.extend([module_name(module)]),
            _ => {}
        }
    }
    modules
}

/// `/v2` is a version of the same module.
fn module_name(path: &str) -> String {
    let path = path.trim_matches('"');
    path.rsplit_once("/v").filter(|(_, major)| major.parse::<u32>().is_ok()).map_or(path, |(name, _)| name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new(path: &str, before: &str, after: &str) -> String {
        added(&path.into(), before, after).unwrap().join(" ")
    }

    #[test]
    fn cargo_names_dependencies_in_many_tables() {
        let after = "\u{feff}[dependencies]\r\nold = '2'\r\nsame = { package = 'a' }\r\nw.workspace = true\n[dev-dependencies.b]\nversion = '1'\n\
                     [target.'cfg(unix)'.build-dependencies]\nc = '1'\n[workspace.dependencies]\nw = { package = 'd' }";
        assert_eq!(new("x/Cargo.toml", "[dev-dependencies]\nold = '1'\nsame = '1'", after), "a b c d");
        assert_eq!(new("Cargo.toml", after, ""), "");
    }

    #[test]
    fn package_json_aliases_count_as_the_real_package() {
        let after = r#"{"dependencies": {"old": "2", "same": "npm:@s/a@1"}, "peerDependencies": {"b": "*"}, "scripts": {"c": ""}}"#;
        assert_eq!(new("package.json", r#"{"devDependencies": {"old": "1", "same": "1"}}"#, after), "@s/a b");
        assert_eq!(new("package.json", "", r#"{"dependencies": {"a": "1"}}"#), "a");
    }

    #[test]
    fn python_names_are_normalised() {
        let after = "[project]\nname = 'me'\ndependencies = ['old.one[x]>=2', 'A @ https://h/a.zip']\n\
                     optional-dependencies.all = ['me[x]', 'b; os_name == \"nt\"']\n\
                     [dependency-groups]\ndev = ['c', { include-group = 'x' }]\n\
                     [tool.poetry]\ndependencies.python = '3'\ngroup.x.dependencies.D = '1'";
        assert_eq!(new("pyproject.toml", "project.dependencies = ['Old_One==1']", after), "a b c d");
        let after = "# a\n-r base.txt\n-e .\nold==2 \\\n  --hash=sha256:1\nB>=1 # c\n-e git+https://h/x#egg=c\ngit+https://h/d@v2";
        assert_eq!(new("requirements-dev.txt", "OLD\ngit+https://h/d@v1", after), "b c");
    }

    #[test]
    fn setup_cfg_names_dependencies_in_its_options_and_extras() {
        let after = "[metadata]\nname = me\n[options]\npython_requires = 3.9\nsetup_requires = a; b\ninstall_requires =\n  old\n\n  \
                     C>=1; os_name == 'nt'\npackages = find:\n[options.extras_require]\ndev = d\n[flake8]\nignore = E1";
        assert_eq!(new("setup.cfg", "[options]\ninstall_requires = old", after), "a b c d");
    }

    #[test]
    fn go_modules_are_read_from_lines_and_blocks() {
        let after = "module m\ngo 1.22\nrequire h/a v1.0.0\nrequire (\n\th/old/v2 v2.0.0\n\th/b v1.0.0 // indirect\n// h/x v1\n)\nexclude (\n\th/y v1.0.0\n)";
        assert_eq!(new("go.mod", "require h/old v1.0.0", after), "h/a h/b");
    }

    #[test]
    fn a_manifest_of_another_kind_is_named_and_not_taken_for_an_empty_one() {
        for path in ["pom.xml", "a/build.gradle.kts", "setup.py", "Gemfile", "App.csproj", "composer.json", "pipfile"] {
            assert!(added(&path.into(), "", "a").unwrap_err().starts_with(path));
        }
    }

    #[test]
    fn a_broken_manifest_is_not_taken_for_an_empty_one() {
        assert!(added(&"Cargo.toml".into(), "", "\n[dependencies").unwrap_err().ends_with("at line 2"));
        assert!(added(&"package.json".into(), "{", "{}").unwrap_err().contains("at base"));
        assert!(is_manifest(&"requirements/dev.txt".into()) && !is_manifest(&"docs/requirements.md".into()));
    }
}
