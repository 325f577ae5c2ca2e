//! Reads the commands with which a project tests and lints itself, from `package.json`, a Makefile or `tox.ini`.
//! Nothing is run here.

pub mod make;
pub mod npm;
pub mod python;
pub mod tox;

use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::process;
use crate::base::shell::simple_commands;
use crate::base::text::regex;

/// Scripts may call each other in a circle.
const DEEPEST_CALL: usize = 8;
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?s)(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"#));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"^[A-Za-z_]\w*="));
static REDIRECTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d*[<>]+&?(.*)"));
/// These load a file of variables and then start the program that follows their flags.
const ENV_LOADERS: [&str; 3] = ["dotenv", "dotenvx", "env-cmd"];
const LOADER_FLAGS_WITH_A_VALUE: [&str; 7] = ["-e", "-f", "-c", "-v", "--file", "--env-file", "--environments"];
/// These only find the next program, or set its variables.
const LAUNCHERS: [&[&str]; 13] = [
    &["env"],
    &["cross-env"],
    &["cross-env-shell"],
    &["exec"],
    &["npx"],
    &["bunx"],
    &["npm", "exec"],
    &["pnpm", "exec"],
    &["yarn", "exec"],
    &["poetry", "run"],
    &["uv", "run"],
    &["pdm", "run"],
    &["pipenv", "run"],
];

/// One program that a script starts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Step {
    /// The `export` and `cd` commands that apply to it.
    pub prelude: Vec<String>,
    /// The words that load its variables and then start it, such as `dotenv -e .env.test --`.
    pub wrapper: Vec<String>,
    /// The program and its arguments as they are written, so that a shell expands the same globs and variables.
    pub words: Vec<String>,
    /// The scripts or targets that lead to it, outermost first.
    pub callers: Vec<String>,
    /// Its script is more than commands joined by `&&`, or sends output elsewhere. So it may not mean the same alone.
    pub is_entangled: bool,
}

impl Step {
    /// The steps of a line of shell, which inherit the prelude and the callers of this one.
    pub fn read(&self, script: &str) -> Vec<Self> {
        let (mut steps, mut outer) = (Vec::new(), self.clone());
        let commands = simple_commands(script);
        outer.is_entangled |= commands.iter().any(|command| command.ended_by.is_some());
        for command in commands.iter().filter(|command| !command.is_nested) {
            let (mut written, mut words) = (WORD.find_iter(&command.text), Vec::new());
            while let Some(word) = written.next() {
                match REDIRECTION.captures(word.as_str()) {
                    Some(found) if found[1].is_empty() => _ = written.next(),
                    Some(_) => {}
                    None => words.push(word.as_str().to_owned()),
                }
            }
            outer.is_entangled |= words.len() < WORD.find_iter(&command.text).count();
            if words.first().is_some_and(|word| word == "export" || word == "cd") {
                outer.prelude.push(words.join(" "));
                continue;
            }
            let step = Self { words, ..outer.clone() }.without_launchers();
            if !step.words.is_empty() {
                steps.push(step);
            }
        }
        steps
    }

    fn without_launchers(mut self) -> Self {
        loop {
            let leads = |launcher: &&&[&str]| self.words.iter().take(launcher.len()).eq(launcher.iter());
            if let Some(launcher) = LAUNCHERS.iter().find(leads) {
                let flags = self.words[launcher.len()..].iter().take_while(|word| word.starts_with('-')).count();
                self.words.drain(..launcher.len() + flags);
            } else if self.words.first().is_some_and(|word| ASSIGNMENT.is_match(word)) {
                self.prelude.push(format!("export {}", self.words.remove(0)));
            } else if ENV_LOADERS.contains(&self.program()) {
                let is_loaders = |pair: &[String]| {
                    pair[0] != "--"
                        && (pair[1].starts_with('-')
                            || pair[1] == "run"
                            || LOADER_FLAGS_WITH_A_VALUE.contains(&&*pair[0]))
                };
                let length = 1 + self.words.windows(2).take_while(|pair| is_loaders(pair)).count();
                self.wrapper.extend(self.words.drain(..length));
            } else {
                return self;
            }
        }
    }

    fn called(&self, name: &str) -> Option<Self> {
        let callers = [&self.callers[..], &[name.to_owned()]].concat();
        let is_new = self.callers.len() < DEEPEST_CALL && self.callers.iter().all(|caller| caller != name);
        is_new.then(|| Self { words: Vec::new(), callers, ..self.clone() })
    }

    pub fn of(words: &[&str]) -> Self {
        Self { words: words.iter().map(|word| quoted(word)).collect(), ..Self::default() }
    }

    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| program_name(word))
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub fn changes_folder(&self) -> bool {
        self.prelude.iter().any(|command| command.starts_with("cd"))
    }

    /// The words as the program gets them, if that takes no shell.
    pub fn plain_words(&self) -> Option<Vec<String>> {
        let needs_shell = |word: &String| {
            word.contains(['$', '`']) || !word.contains(['\'', '"']) && word.contains(['*', '?', '<', '>', '{'])
        };
        if !self.wrapper.is_empty() || self.words.iter().any(needs_shell) {
            None
        } else {
            shlex::split(&self.words.join(" "))
        }
    }

    /// Removes each of these switches, and each of these flags with its value.
    pub fn remove_flags(&mut self, switches: &[&str], with_value: &[&str]) {
        let mut words = std::mem::take(&mut self.words).into_iter();
        while let Some(word) = words.next() {
            let name = word.split('=').next().unwrap_or(&word);
            if with_value.contains(&word.as_str()) {
                words.next();
            } else if !switches.contains(&name) && !with_value.contains(&name) {
                self.words.push(word);
            }
        }
    }

    pub fn command(&self) -> Command {
        let mut command = process::command("sh");
        let last = format!("exec {}", [&self.wrapper[..], &self.words].concat().join(" "));
        command.arg("-c").arg([&self.prelude[..], &[last]].concat().join(" && "));
        command
    }
}

/// Gives `mocha` for `./node_modules/mocha/bin/mocha.js`.
pub fn program_name(word: &str) -> &str {
    let name = word.trim_matches(['"', '\'']).rsplit('/').next().unwrap_or(word);
    name.strip_suffix(".js").unwrap_or(name)
}

pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(steps: &[Step]) -> Vec<String> {
        steps.iter().map(|step| [&step.prelude[..], &[step.words.join(" ")]].concat().join("; ")).collect()
    }

    #[test]
    fn a_package_script_is_followed_into_those_that_it_calls() {
        let manifest = serde_json::json!({"scripts": {
            "pretest": "tsc",
            "test": "cross-env TZ=UTC npm run unit -- -g 'a b' && run-s e2e:* && yarn test && cd x && npm run unit",
            "unit": "npx mocha \"test/**/*.js\"",
            "e2e:a": "node --test e2e/*.js",
        }});
        let expected =
            ["tsc", "export TZ=UTC; mocha \"test/**/*.js\" -g 'a b'", "node --test e2e/*.js", "cd x; npm run unit"];
        assert_eq!(shown(&npm::steps(&manifest, "test")), expected);
        let manifest =
            serde_json::json!({"scripts": {"test": "pnpm run \"/^test:/\"", "test:a": "tsc", "test:b": "vitest"}});
        assert_eq!(shown(&npm::steps(&manifest, "test")), ["tsc", "vitest"]);
    }

    #[test]
    fn a_target_has_its_prerequisites_and_its_variables() {
        let makefile = "DIRS := shop \\\n  tests\n.PHONY: test\nlint fmt: ## Lint\n\t@poetry run ruff check $(DIRS) $(MORE)\n\
                        test: lint\n\t# no\n\tcd t && A=$$HOME $(PYTHON) -m unittest\n\t$(MAKE) last\nlast:\n\tdone\n";
        let expected = ["ruff check shop tests", "cd t; export A=$HOME; python -m unittest", "done"];
        assert_eq!(shown(&make::steps(makefile, "test")), expected);
        assert_eq!(make::targets(makefile), ["lint", "fmt", "test", "last"]);
    }

    #[test]
    fn a_tox_environment_has_its_variables_and_default_arguments() {
        let ini = "[testenv]\nsetenv =\n  A = b c\ncommands =\n  {envpython} -m unittest \\\n   {posargs:discover}\n  \
                   py38: old\n  x {envtmpdir}\n[testenv:lint]\ncommands = flake8 shop {posargs}\n";
        assert_eq!(shown(&tox::steps(ini, "testenv")), ["export A='b c'; python -m unittest discover"]);
        assert_eq!(shown(&tox::steps(ini, "testenv:lint")), ["flake8 shop"]);
    }
}
