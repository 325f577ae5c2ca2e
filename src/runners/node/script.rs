//! Reads what a step of the `test` script sets for vitest or jest, and which of its flags are passed on.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::text::regex;
use crate::runners::scripts::Step;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})"));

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
    /// `None` if the step does not start the tool in this folder, or starts it in a way that is not understood.
    pub fn of(step: &Step, tool: &str, inherited: Inherited) -> Option<Self> {
        let mut script = Self { wrapper: shlex::split(&step.wrapper.join(" "))?, ..Self::default() };
        for line in &step.prelude {
            for word in shlex::split(line.strip_prefix("export ")?)? {
                if let Some((name, value)) = word.split_once('=') {
                    script.variables.insert(name.into(), script.expanded(value, inherited));
                }
            }
        }
        let words = shlex::split(&step.words.join(" "))?;
        let (before, after) = words.split_at(words.iter().position(|word| is_tool(word, tool))?);
        match before {
            [node, flags @ ..] if node == "node" => script.node_flags = flags.to_vec(),
            _ if before.iter().all(|word| ["pnpm", "yarn", "run"].contains(&word.as_str())) => {}
            _ => return None,
        }
        let arguments: Vec<_> = after[1..].iter().map(|word| script.expanded(word, inherited)).collect();
        script.add_arguments(tool, &arguments);
        Some(script)
    }

    /// The words that narrow the run to some files.
    pub fn filters(&self) -> impl Iterator<Item = &str> {
        self.suite_words.iter().map(String::as_str).take_while(|word| !word.starts_with('-'))
    }

    /// vitest looks for a filter in the path, and jest takes it for a pattern.
    pub fn takes(&self, path: &str) -> bool {
        let lets_in = |filter: &str| {
            path.contains(filter.trim_start_matches("./")) || Regex::new(filter).ok().is_none_or(|it| it.is_match(path))
        };
        self.filters().next().is_none() || self.filters().any(lets_in)
    }

    fn expanded(&self, text: &str, inherited: Inherited) -> String {
        let value = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let value = self.variables.get(name).cloned().or_else(|| inherited(name));
            value
                .filter(|value| !value.is_empty())
                .or(found.get(3).map(|usual| usual.as_str().into()))
                .unwrap_or_default()
        };
        VARIABLE.replace_all(text, value).into_owned()
    }

    fn add_arguments(&mut self, tool: &str, words: &[String]) {
        let is_vitest = tool == "vitest";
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
                self.suite_words.splice(..0, values[count..].iter().cloned());
            } else if !first.starts_with('-') {
                self.suite_words.splice(..0, group.iter().cloned());
            } else if SUITE_FLAGS.contains(&name) || SUITE_SWITCHES.contains(&name) {
                self.suite_words.extend_from_slice(group);
            } else {
                self.flags.extend_from_slice(group);
            }
        }
    }
}

/// The tool's name, or a path to it such as `node_modules/jest/bin/jest.js` or `$(yarn bin jest)`.
fn is_tool(word: &str, tool: &str) -> bool {
    let name = word.rsplit(['/', ' ']).next().unwrap_or(word);
    [".js", ".mjs", ")", ""].iter().any(|ending| name.strip_suffix(ending) == Some(tool))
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
        let steps = crate::runners::scripts::npm::steps(&scripts, "test");
        let found =
            steps.iter().filter_map(|step| TestScript::of(step, tool, &|name| (name == "OLD").then(|| "old".into())));
        found.map(line).collect::<Vec<_>>().join("; ")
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
            ("vitest", "env-cmd -f a.env npm run unit > log", "B=2 env-cmd -f a.env vitest -c u.js"),
            ("vitest", "pnpm unit", "B=2 vitest -c u.js"),
            ("vitest", "TZ=UTC pnpm exec vitest", "TZ=UTC vitest"),
        ] {
            assert_eq!(read(tool, script), expected, "{script}");
        }
    }

    #[test]
    fn a_script_that_starts_the_tool_elsewhere_or_never_sets_nothing() {
        for script in ["docker compose run app jest -c x", "cd web && jest -c x", "yarn loop", "echo jest"] {
            assert_eq!(read("jest", script), "", "{script}");
        }
    }
}
