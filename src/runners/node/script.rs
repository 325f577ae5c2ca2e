//! Reads what the `test` script of a `package.json` sets for vitest or jest.
//!
//! The script itself is not run, since it may also lint, build or watch.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::base::shell::simple_commands;
use crate::base::text::regex;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)^([A-Za-z_]\w*)=(.*)$"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})"));

/// These words only lead to the next one.
const LAUNCHERS: [&str; 14] = [
    "cross-env",
    "cross-env-shell",
    "env",
    "export",
    "exec",
    "npx",
    "npm",
    "pnpm",
    "yarn",
    "bunx",
    "run",
    "run-script",
    "c8",
    "nyc",
];
/// These load a file of variables and then start the tool.
const ENV_LOADERS: [&str; 3] = ["dotenv", "dotenvx", "env-cmd"];
/// The flags that say how tests run. Those that choose tests, watch, or shape the report are specdeck's to set.
const FLAGS_WITH_VALUE: [&str; 25] = [
    "-c",
    "--config",
    "-r",
    "--root",
    "--rootDir",
    "--dir",
    "--env",
    "--environment",
    "--testEnvironment",
    "--mode",
    "--pool",
    "--workspace",
    "--project",
    "--preset",
    "--testTimeout",
    "--test-timeout",
    "--hookTimeout",
    "--retry",
    "-w",
    "--maxWorkers",
    "--exclude",
    "--execArgv",
    "--configLoader",
    "--globalSetup",
    "--globalTeardown",
];
/// jest takes every word up to the next flag as a value of these.
const FLAGS_WITH_LIST: [&str; 7] = [
    "--projects",
    "--selectProjects",
    "--roots",
    "--setupFiles",
    "--setupFilesAfterEnv",
    "--testMatch",
    "--testPathIgnorePatterns",
];
const SWITCHES: [&str; 9] = [
    "-i",
    "--runInBand",
    "--forceExit",
    "--globals",
    "--dom",
    "--isolate",
    "--no-isolate",
    "--fileParallelism",
    "--no-file-parallelism",
];
/// Scripts may call each other in a circle.
const DEEPEST_CALL: usize = 8;

/// How the script starts the tool.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct TestScript {
    pub variables: BTreeMap<String, String>,
    /// The words that go before the tool's path, such as `dotenv -e .env.test --`.
    pub wrapper: Vec<String>,
    /// The flags of `node FLAGS path/to/tool`.
    pub node_flags: Vec<String>,
    pub flags: Vec<String>,
}

/// Gives the value of a variable outside the script.
type Inherited<'a> = &'a dyn Fn(&str) -> Option<String>;

impl TestScript {
    /// `None` if the script does not start the tool, or does so in a way that is not understood.
    pub fn parse(manifest: &str, tool: &str, inherited: Inherited) -> Option<Self> {
        let manifest: Value = serde_json::from_str(manifest.trim_start_matches('\u{feff}')).ok()?;
        let scripts = &manifest["scripts"];
        ScriptReader { scripts, tool, inherited }.script(scripts["test"].as_str()?, Self::default(), &[], DEEPEST_CALL)
    }
}

struct ScriptReader<'a> {
    scripts: &'a Value,
    tool: &'a str,
    inherited: Inherited<'a>,
}

impl ScriptReader<'_> {
    fn script(&self, text: &str, mut outer: TestScript, arguments: &[String], depth: usize) -> Option<TestScript> {
        for command in simple_commands(text).iter().filter(|command| !command.is_nested) {
            let words = command.words()?;
            let mut own = outer.clone();
            if let Some(found) = self.command(&[&words, arguments].concat(), &mut own, depth) {
                return Some(found);
            }
            match words.first().map(String::as_str) {
                Some("export") => outer = own,
                // What follows is meant for another folder.
                Some("cd") => return None,
                _ => {}
            }
        }
        None
    }

    fn command(&self, words: &[String], script: &mut TestScript, depth: usize) -> Option<TestScript> {
        let mut after_package_manager = false;
        for (at, word) in words.iter().enumerate() {
            let rest = &words[at + 1..];
            let called = self.scripts[word].as_str().filter(|_| after_package_manager && depth > 0);
            if let Some(found) = ASSIGNMENT.captures(word) {
                let value = self.expanded(&found[2], script);
                script.variables.insert(found[1].into(), value);
            } else if let Some(text) = called {
                return self.script(text, script.clone(), rest, depth - 1);
            } else if self.is_tool(word) {
                let rest: Vec<_> = rest.iter().map(|word| self.expanded(word, script)).collect();
                return Some(TestScript { flags: self.kept_flags(&rest), ..script.clone() });
            } else if word == "node" {
                let tool = rest.iter().position(|word| self.is_tool(word))?;
                script.node_flags = rest[..tool].to_vec();
                return self.command(&rest[tool..], script, depth);
            } else if ENV_LOADERS.contains(&word.as_str()) {
                let is_next = |word: &String| {
                    self.is_tool(word) || word == "node" || word != "run" && LAUNCHERS.contains(&&**word)
                };
                let end = rest.iter().position(is_next)?;
                script.wrapper.extend_from_slice(&words[at..=at + end]);
                return self.command(&rest[end..], script, depth);
            } else if LAUNCHERS.contains(&word.as_str()) || word.starts_with('-') {
                after_package_manager = ["pnpm", "yarn", "run", "run-script"].contains(&word.as_str())
                    || after_package_manager && word.starts_with('-');
            } else {
                return None;
            }
        }
        None
    }

    /// The tool's name, or a path to it such as `node_modules/jest/bin/jest.js` or `$(yarn bin jest)`.
    fn is_tool(&self, word: &str) -> bool {
        let name = word.rsplit(['/', ' ']).next().unwrap_or(word);
        [".js", ".mjs", ")", ""].iter().any(|ending| name.strip_suffix(ending) == Some(self.tool))
    }

    fn expanded(&self, text: &str, script: &TestScript) -> String {
        let value = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let value = script.variables.get(name).cloned().or_else(|| (self.inherited)(name));
            value
                .filter(|value| !value.is_empty())
                .or(found.get(3).map(|usual| usual.as_str().into()))
                .unwrap_or_default()
        };
        VARIABLE.replace_all(text, value).into_owned()
    }

    fn kept_flags(&self, words: &[String]) -> Vec<String> {
        let mut kept = Vec::new();
        for (at, word) in words.iter().enumerate() {
            let name = word.split('=').next().unwrap_or(word);
            let values = words[at + 1..].iter().take_while(|word| !word.starts_with('-'));
            let count = match name {
                // For vitest this is `--watch`.
                "-w" if self.tool == "vitest" => continue,
                _ if FLAGS_WITH_LIST.contains(&name) => usize::MAX,
                _ if FLAGS_WITH_VALUE.contains(&name) => usize::from(name == word),
                _ if SWITCHES.contains(&name) || name.starts_with("--poolOptions.") => 0,
                _ => continue,
            };
            kept.extend([word].into_iter().chain(values.take(count)).cloned());
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The script as one line: variables, wrapper, node's flags, the tool and its flags.
    fn read(tool: &str, test: &str) -> Option<String> {
        let scripts =
            serde_json::json!({"scripts": {"test": test, "unit": format!("B=2 {tool} -c u.js"), "loop": "yarn loop"}});
        let script = TestScript::parse(&scripts.to_string(), tool, &|name| (name == "OLD").then(|| "old".into()))?;
        let variables = script.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Some([variables, script.wrapper, script.node_flags, vec![tool.into()], script.flags].concat().join(" "))
    }

    #[test]
    fn what_says_how_tests_run_is_kept() {
        for (tool, script, expected) in [
            ("jest", "TZ=UTC jest --coverage --watch src", "TZ=UTC jest"),
            ("jest", "cross-env NODE_OPTIONS=\"$OLD --a\" X=${NONE:-y} jest -i", "NODE_OPTIONS=old --a X=y jest -i"),
            ("jest", "node --experimental-vm-modules node_modules/jest/bin/jest.js", "--experimental-vm-modules jest"),
            ("jest", "A=1 eslint . && export C='a;b' && npx jest --config=j.js -u 2>&1", "C=a;b jest --config=j.js"),
            ("jest", "jest --projects a b --bail -w 2", "jest --projects a b -w 2"),
            ("jest", "npm run lint && A=1 npm run unit -- --env jsdom", "A=1 B=2 jest -c u.js --env jsdom"),
            ("vitest", "vitest run -w --config test/v.ts --reporter dot", "vitest --config test/v.ts"),
            ("vitest", "dotenv -e .env.test -- vitest --mode ci", "dotenv -e .env.test -- vitest --mode ci"),
            ("jest", "(cd lib && tsc) && node --inspect $(yarn bin jest) -i", "--inspect jest -i"),
            ("vitest", "pnpm unit", "B=2 vitest -c u.js"),
            ("vitest", "TZ=UTC pnpm exec vitest", "TZ=UTC vitest"),
        ] {
            assert_eq!(read(tool, script).as_deref(), Some(expected), "{script}");
        }
    }

    #[test]
    fn a_script_that_starts_the_tool_elsewhere_or_never_sets_nothing() {
        for script in ["docker compose run app jest -c x", "cd web && jest -c x", "yarn loop", "echo jest", "jest '"] {
            assert_eq!(read("jest", script), None, "{script}");
        }
    }
}
