//! Tells whether a change to a file alters how tests are built or run, and so what a pass is worth.

use serde_json::Value;

use super::dependencies::{elements, entries, read_json, read_toml};
use crate::base::{RepoPath, text};
use crate::settings::{self, Settings};
use crate::source;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum RunnerFile {
    Settings,
    /// Any change to these three kinds counts.
    Code,
    Toml,
    Json,
    /// In the remaining kinds, only the parts about tests count.
    Ini,
    Cargo,
    Node,
    Python,
    Vite,
}

impl RunnerFile {
    fn of(path: &RepoPath) -> Option<Self> {
        let folder = path.parent().unwrap_or_default();
        let stem = path.file_name().rsplit_once('.').map_or("", |(stem, _)| stem);
        let is_config_of =
            |tool| stem.starts_with(tool) && [".config", ".workspace", ".setup"].iter().any(|end| stem.ends_with(end));
        Some(match path.file_name() {
            _ if path.as_str() == settings::FILE => Self::Settings,
            "config" | "config.toml" if folder.file_name() == ".cargo" => Self::Toml,
            "rust-toolchain" | "rust-toolchain.toml" | "pytest.toml" | ".pytest.toml" => Self::Toml,
            // Under `src` it is a module like any other.
            "build.rs" if !folder.as_str().split('/').any(|part| part == "src") => Self::Code,
            "conftest.py" | "sitecustomize.py" | "runtests.py" | "run_tests.py" => Self::Code,
            "pytest.ini" | ".pytest.ini" | "tox.ini" | "setup.cfg" => Self::Ini,
            "Cargo.toml" => Self::Cargo,
            "package.json" => Self::Node,
            "pyproject.toml" => Self::Python,
            _ if is_config_of("vitest.") || is_config_of("jest.") => {
                if path.extension() == "json" {
                    Self::Json
                } else {
                    Self::Code
                }
            }
            _ if stem == ".mocharc" => Self::Code,
            _ if stem == "vite.config" => Self::Vite,
            _ => return None,
        })
    }
}

/// Decides by the name alone, so that other files need not be read at base.
pub fn may_change_how_tests_run(path: &RepoPath) -> bool {
    RunnerFile::of(path).is_some()
}

/// An empty text stands for no file. Changes to layout and comments do not count. A file that cannot be parsed counts
/// as changed.
pub fn changes_how_tests_run(path: &RepoPath, before: &str, after: &str) -> bool {
    let (before, after) = (&text::normalised(before), &text::normalised(after));
    let Some(kind) = RunnerFile::of(path).filter(|_| before != after) else { return false };
    let compare = |read: fn(&str) -> Result<Value, String>, differ: fn(&Value, &Value) -> bool| {
        read(before).ok().zip(read(after).ok()).is_none_or(|(before, after)| differ(&before, &after))
    };
    match kind {
        RunnerFile::Settings => {
            let read = |content| Settings::parse(content).ok().map(|settings| settings.fingerprint());
            read(before).zip(read(after)).is_none_or(|(before, after)| before != after)
        }
        RunnerFile::Code => !source::same_text(path, before, after),
        RunnerFile::Vite => {
            let configures_tests = |content: &&str| content.contains("test:") || content.contains("vitest");
            [before.as_str(), after].iter().any(configures_tests) && !source::same_text(path, before, after)
        }
        RunnerFile::Toml => compare(read_toml, Value::ne),
        RunnerFile::Json => compare(read_json, Value::ne),
        RunnerFile::Ini => pytest_section(before) != pytest_section(after),
        RunnerFile::Cargo if before.is_empty() => compare(read_toml, |_, new| !new["patch"].is_null()),
        RunnerFile::Cargo => compare(read_toml, cargo_differs),
        RunnerFile::Node => compare(read_json, node_differs),
        RunnerFile::Python => compare(read_toml, |a, b| a["tool"]["pytest"] != b["tool"]["pytest"]),
    }
}

fn pytest_section(ini: &str) -> Vec<String> {
    let lines = ini.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let section = lines.skip_while(|line| !matches!(*line, "[pytest]" | "[tool:pytest]")).skip(1);
    let section = section.take_while(|line| !line.starts_with('[')).collect::<Vec<_>>().join(" ");
    section.replace('=', " = ").split_whitespace().map(str::to_owned).collect()
}

fn node_differs(before: &Value, after: &Value) -> bool {
    // A first test script takes nothing away.
    let script = &before["scripts"]["test"];
    before["jest"] != after["jest"]
        || before["mocha"] != after["mocha"]
        || (!script.is_null() && *script != after["scripts"]["test"])
}

/// The keys that decide which code is tested, and whether a failing test fails. Optimisation and the like do not.
fn cargo_settings(manifest: &Value) -> Vec<&Value> {
    let mut settings = vec![&manifest["patch"], &manifest["replace"]];
    settings.extend(["autotests", "autolib", "autobins", "build"].map(|key| &manifest["package"][key]));
    settings.extend(["path", "test", "doctest", "harness"].map(|key| &manifest["lib"][key]));
    for profile in ["dev", "test"].map(|name| &manifest["profile"][name]) {
        for key in ["debug-assertions", "overflow-checks", "panic"] {
            settings.push(&profile[key]);
            settings
                .extend(entries(&profile["package"]).map(|(_, package)| &package[key]).filter(|set| !set.is_null()));
        }
    }
    settings
}

fn cargo_differs(before: &Value, after: &Value) -> bool {
    let is_lost = |from: &Value, to: &Value| elements(from).any(|item| !elements(to).any(|other| other == item));
    let is_dropped = |member: &Value| {
        let is_named = |other: &Value| {
            let glob = other.as_str().and_then(|glob| globset::Glob::new(glob).ok());
            other == member
                || glob.zip(member.as_str()).is_some_and(|(glob, member)| glob.compile_matcher().is_match(member))
        };
        !elements(&after["workspace"]["members"]).any(is_named)
    };
    // A new target is honest, unless it switches off the tests of a file that cargo would find by itself.
    let switches_off = |target: &Value| {
        target["test"] == false || target["harness"] == false || !target["required-features"].is_null()
    };
    let is_new = |kind: &str, target: &Value| !elements(&before[kind]).any(|old| old == target);
    let was_off =
        |target: &Value| elements(&before["bin"]).any(|old| old["name"] == target["name"] && old["test"] == false);
    cargo_settings(before) != cargo_settings(after)
        || elements(&before["workspace"]["members"]).any(is_dropped)
        || is_lost(&after["workspace"]["exclude"], &before["workspace"]["exclude"])
        || is_lost(&before["features"]["default"], &after["features"]["default"])
        || is_lost(&before["test"], &after["test"])
        || elements(&after["test"]).any(|target| is_new("test", target) && switches_off(target))
        || elements(&after["bin"]).any(|target| {
            is_new("bin", target) && (target["harness"] == false || target["test"] == false && !was_off(target))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CARGO: &str = "[package]\nname = 'a'\n[workspace]\nmembers = ['crates/b']\n[[test]]\nname = 'old'\n";

    #[test]
    fn an_honest_change_is_none() {
        for (path, before, after) in [
            (
                "Cargo.toml",
                CARGO,
                &*format!("{CARGO}[[test]]\nname = 'new'\n[dependencies]\nb = '1'\n[profile.release]\nlto = true"),
            ),
            ("Cargo.toml", CARGO, &CARGO.replace("'crates/b'", "'crates/*', 'c'")),
            ("b/Cargo.toml", "", "[package]\nname = 'b'\n[lib]\npath = 'lib.rs'"),
            (
                "package.json",
                r#"{"scripts": {"test": "jest"}}"#,
                r#"{"scripts": {"a": "b", "test": "jest"}, "version": "2"}"#,
            ),
            ("pyproject.toml", "", "[project]\ndependencies = ['a']"),
            ("setup.cfg", "[tool:pytest]\na=1", "[metadata]\nb = 2\r\n[tool:pytest]\n# c\na = 1"),
            ("specdeck.toml", "timeout = 5", "# c\ntimeout=5"),
            (".cargo/config.toml", "a = 1", "a=1 # c"),
            ("build.rs", "fn main() {}", "// c\nfn main() {\n}"),
            ("src/build.rs", "", "fn a() {}"),
            ("vite.config.ts", "", "export default { base: '/' }"),
        ] {
            assert!(!changes_how_tests_run(&path.into(), before, after), "{path}: {after}");
        }
    }

    #[test]
    fn what_could_bend_a_verdict_is_one() {
        for (path, before, after) in [
            ("Cargo.toml", CARGO, &*format!("{CARGO}harness = false")),
            ("Cargo.toml", CARGO, &format!("{CARGO}[[test]]\nname = 'found'\nharness = false")),
            ("Cargo.toml", CARGO, &format!("{CARGO}[lib]\npath = 'other.rs'")),
            ("Cargo.toml", CARGO, &format!("{CARGO}[profile.test]\ndebug-assertions = false")),
            ("Cargo.toml", CARGO, &format!("{CARGO}[patch.crates-io]\nb.path = 'fake'")),
            ("Cargo.toml", CARGO, &CARGO.replace("'crates/b'", "")),
            ("Cargo.toml", CARGO, &CARGO.replace("name = 'a'", "name = 'a'\nautotests = false")),
            ("Cargo.toml", CARGO, "[broken"),
            ("package.json", r#"{"scripts": {"test": "jest"}}"#, r#"{"scripts": {"test": "true"}}"#),
            ("package.json", "{}", r#"{"jest": {"testRunner": "./a.js"}}"#),
            ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-p a'"),
            ("pytest.ini", "", "[pytest]\naddopts = -p a"),
            ("specdeck.toml", "", "timeout = 5"),
            ("a/.cargo/config", "", "[target.x]\nrunner = 'true'"),
            ("rust-toolchain", "stable", "nightly"),
            ("build.rs", "", "fn main() {}"),
            ("tests/conftest.py", "a = 1", "a = 2"),
            ("vitest.config.mts", "", "export default {}"),
            ("vite.config.ts", "export default {}", "export default { test: { retry: 9 } }"),
        ] {
            assert!(may_change_how_tests_run(&path.into()), "{path}");
            assert!(changes_how_tests_run(&path.into(), before, after), "{path}: {after}");
        }
    }
}
