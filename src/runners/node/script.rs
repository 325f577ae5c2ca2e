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
/// specdeck sets these itself, or they would make the tool wait, write snapshots or leave tests out. Each takes a value.
const REPLACED_FLAGS: [&str; 8] =
    ["--reporter", "--reporters", "--outputFile", "--bail", "-b", "--shard", "--changed", "--changedSince"];
/// As [`REPLACED_FLAGS`], without a value.
const REPLACED_SWITCHES: [&str; 20] = [
    "--watch",
    "--no-watch",
    "--watchAll",
    "--run",
    "--ui",
    "--open",
    "--json",
    "--ci",
    "-u",
    "--update",
    "--updateSnapshot",
    "--passWithNoTests",
    "--pass-with-no-tests",
    "--clearScreen",
    "-o",
    "--onlyChanged",
    "--lastCommit",
    "--onlyFailures",
    "--forceExit",
    "--",
];
/// These belong to a run of the whole suite. Any other run chooses its own tests, and measures no coverage.
const SUITE_FLAGS: [&str; 4] = ["-t", "--testNamePattern", "--testPathPattern", "--testPathPatterns"];
const SUITE_SWITCHES: [&str; 4] = ["--coverage", "--no-coverage", "--collectCoverage", "--typecheck"];
const VITEST_COMMANDS: [&str; 3] = ["run", "watch", "dev"];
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
    /// The filters and flags that only the whole suite gets.
    pub suite_words: Vec<String>,
}

/// Gives the value of a variable outside the script.
type Inherited<'a> = &'a dyn Fn(&str) -> Option<String>;

impl TestScript {
    /// One for each time that the script starts the tool in a way that is understood.
    pub fn parse(manifest: &Value, tool: &str, inherited: Inherited) -> Vec<Self> {
        let scripts = &manifest["scripts"];
        let text = scripts["test"].as_str().unwrap_or_default();
        ScriptReader { scripts, tool, inherited }.script(text, Self::default(), &[], DEEPEST_CALL)
    }
}

struct ScriptReader<'a> {
    scripts: &'a Value,
    tool: &'a str,
    inherited: Inherited<'a>,
}

impl ScriptReader<'_> {
    fn script(&self, text: &str, mut outer: TestScript, arguments: &[String], depth: usize) -> Vec<TestScript> {
        let mut found = Vec::new();
        for command in simple_commands(text).iter().filter(|command| !command.is_nested) {
            let Some(words) = command.words() else { continue };
            let mut own = outer.clone();
            found.extend(self.command(&[&words, arguments].concat(), &mut own, depth).into_iter().flatten());
            match words.first().map(String::as_str) {
                Some("export") => outer = own,
                // What follows is meant for another folder.
                Some("cd") => break,
                _ => {}
            }
        }
        found
    }

    fn command(&self, words: &[String], script: &mut TestScript, depth: usize) -> Option<Vec<TestScript>> {
        let mut after_package_manager = false;
        for (at, word) in words.iter().enumerate() {
            let rest = &words[at + 1..];
            let called = self.scripts[word].as_str().filter(|_| after_package_manager && depth > 0);
            if let Some(found) = ASSIGNMENT.captures(word) {
                let value = self.expanded(&found[2], script);
                script.variables.insert(found[1].into(), value);
            } else if let Some(text) = called {
                return Some(self.script(text, script.clone(), rest, depth - 1));
            } else if self.is_tool(word) {
                let rest: Vec<_> = rest.iter().map(|word| self.expanded(word, script)).collect();
                return Some(vec![self.with_arguments(script.clone(), &rest)]);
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

    fn with_arguments(&self, mut script: TestScript, words: &[String]) -> TestScript {
        let is_vitest = self.tool == "vitest";
        let words = match words {
            [command, rest @ ..] if is_vitest && VITEST_COMMANDS.contains(&command.as_str()) => rest,
            _ => words,
        };
        for group in words.chunk_by(|_, next| !next.starts_with('-')) {
            let Some((first, values)) = group.split_first() else { continue };
            let name = first.split(['=', '.']).next().unwrap_or(first);
            let is_truth = |word: &String| word == "true" || word == "false";
            let own_values = if REPLACED_SWITCHES.contains(&name) || is_vitest && name == "-w" {
                Some(usize::from(values.first().is_some_and(is_truth)))
            } else if name == "--reporters" {
                Some(values.len())
            } else {
                let takes_next = |word: &String| !["--bail", "-b"].contains(&name) || word.parse::<u32>().is_ok();
                let has_value = !first.contains('=') && values.first().is_some_and(takes_next);
                REPLACED_FLAGS.contains(&name).then_some(usize::from(has_value))
            };
            if let Some(count) = own_values {
                // A filter goes first, where no flag can take it for a value.
                script.suite_words.splice(..0, values[count..].iter().cloned());
            } else if !first.starts_with('-') {
                script.suite_words.splice(..0, group.iter().cloned());
            } else if SUITE_FLAGS.contains(&name) || SUITE_SWITCHES.contains(&name) {
                script.suite_words.extend_from_slice(group);
            } else {
                script.flags.extend_from_slice(group);
            }
        }
        script
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each start of the tool: variables, wrapper, node's flags, the tool, its flags, and what only the suite gets.
    fn read(tool: &str, test: &str) -> String {
        let scripts =
            serde_json::json!({"scripts": {"test": test, "unit": format!("B=2 {tool} -c u.js"), "loop": "yarn loop"}});
        let line = |script: TestScript| {
            let variables = script.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let suite = script.suite_words.iter().map(|word| format!("[{word}]")).collect();
            [variables, script.wrapper, script.node_flags, vec![tool.into()], script.flags, suite].concat().join(" ")
        };
        let found = TestScript::parse(&scripts, tool, &|name| (name == "OLD").then(|| "old".into()));
        found.into_iter().map(line).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn all_is_kept_but_what_specdeck_must_set() {
        for (tool, script, expected) in [
            ("jest", "TZ=UTC jest --coverage --watch src", "TZ=UTC jest [src] [--coverage]"),
            ("jest", "cross-env NODE_OPTIONS=\"$OLD --a\" X=${NONE:-y} jest -i", "NODE_OPTIONS=old --a X=y jest -i"),
            ("jest", "node --experimental-vm-modules node_modules/jest/bin/jest.js", "--experimental-vm-modules jest"),
            ("jest", "A=1 eslint . && export C='a;b' && npx jest --config=j.js -u 2>&1", "C=a;b jest --config=j.js"),
            ("jest", "jest --projects a b --bail -w 2", "jest --projects a b -w 2"),
            ("jest", "jest --color=true --new-flag 3 --reporters a b --bail 2", "jest --color=true --new-flag 3"),
            ("jest", "npm run lint && A=1 npm run unit -- --env jsdom", "A=1 B=2 jest -c u.js --env jsdom"),
            ("jest", "jest ./unit && npm run unit", "jest [./unit]; B=2 jest -c u.js"),
            ("vitest", "vitest run -w --config test/v.ts --reporter dot", "vitest --config test/v.ts"),
            ("vitest", "vitest run --typecheck --outputFile.json=x --reporter=dot lib", "vitest [lib] [--typecheck]"),
            ("vitest", "dotenv -e .env.test -- vitest --mode ci", "dotenv -e .env.test -- vitest --mode ci"),
            ("jest", "(cd lib && tsc) && node --inspect $(yarn bin jest) -i", "--inspect jest -i"),
            ("vitest", "pnpm unit", "B=2 vitest -c u.js"),
            ("vitest", "TZ=UTC pnpm exec vitest", "TZ=UTC vitest"),
        ] {
            assert_eq!(read(tool, script), expected, "{script}");
        }
    }

    #[test]
    fn a_script_that_starts_the_tool_elsewhere_or_never_sets_nothing() {
        for script in ["docker compose run app jest -c x", "cd web && jest -c x", "yarn loop", "echo jest", "jest '"] {
            assert_eq!(read("jest", script), "", "{script}");
        }
    }
}
