//! Finds Python's linters and type checkers, and the arguments with which the project runs them.

use super::{Candidate, Folder};
use crate::runners::scripts::Step;

const PATHS: &[&str] = &["*.py", "*.pyi", "pyproject.toml"];
/// A command with one of these changes files, never ends, or is not about the code.
const NOT_FOR_A_CHECK: [&str; 8] =
    ["--fix", "--fix-only", "--watch", "--install-types", "--html-report", "--version", "--exit-zero", "--add-noqa"];

struct Linter {
    name: &'static str,
    /// The program, and its subcommand if it has one.
    start: &'static [&'static str],
    /// What keeps it from changing files. The first is added where none is given.
    only_checks: &'static [&'static str],
    /// Its ids in pre-commit.
    hooks: &'static [&'static str],
    /// The flag for pre-commit's `exclude`, if the tool takes a regular expression.
    exclude: Option<&'static str>,
}

const LINTERS: [Linter; 8] = [
    // The project's own settings may say `fix = true`.
    Linter {
        name: "ruff",
        start: &["ruff", "check"],
        only_checks: &["--no-fix"],
        hooks: &["ruff", "ruff-check"],
        exclude: None,
    },
    Linter {
        name: "ruff-format",
        start: &["ruff", "format"],
        only_checks: &["--check", "--diff"],
        hooks: &["ruff-format"],
        exclude: None,
    },
    Linter {
        name: "black",
        start: &["black"],
        only_checks: &["--check"],
        hooks: &["black"],
        exclude: Some("--extend-exclude"),
    },
    Linter {
        name: "isort",
        start: &["isort"],
        only_checks: &["--check-only", "--check", "-c"],
        hooks: &["isort"],
        exclude: None,
    },
    Linter { name: "flake8", start: &["flake8"], only_checks: &[], hooks: &["flake8"], exclude: None },
    Linter { name: "pylint", start: &["pylint"], only_checks: &[], hooks: &[], exclude: None },
    Linter { name: "mypy", start: &["mypy"], only_checks: &[], hooks: &["mypy"], exclude: Some("--exclude") },
    Linter { name: "pyright", start: &["pyright"], only_checks: &[], hooks: &[], exclude: None },
];

impl Linter {
    fn is_checking(&self, arguments: &[String]) -> bool {
        self.only_checks.is_empty() || arguments.iter().any(|word| self.only_checks.contains(&word.as_str()))
    }

    /// The arguments after the program and its subcommand, if the step runs this linter.
    fn arguments_in(&self, step: &Step) -> Option<Vec<String>> {
        let words = step.plain_words().filter(|_| !step.changes_folder())?;
        let is_module = step.program().starts_with("python") && words.get(1).is_some_and(|word| word == "-m");
        let (program, rest) = words[if is_module { 2 } else { 0 }..].split_first()?;
        let subcommand = &self.start[1..];
        let is_it =
            program.rsplit('/').next() == Some(self.start[0]) && rest.iter().take(subcommand.len()).eq(subcommand);
        let is_fit = !rest.iter().any(|word| NOT_FOR_A_CHECK.contains(&word.as_str()));
        (is_it && is_fit).then(|| rest[subcommand.len()..].to_vec())
    }

    /// pre-commit passes the files. Here the tool finds them itself.
    fn arguments_of_hook(&self, config: &str) -> Option<Vec<String>> {
        let is_start = |line: &str| line.trim().strip_prefix("- id:").is_some_and(|id| self.hooks.contains(&id.trim()));
        let mut lines = config.lines().skip_while(|line| !is_start(line));
        let depth = |line: &str| line.len() - line.trim_start().len();
        let own_depth = depth(lines.next()?);
        let lines: Vec<_> = lines.take_while(|line| depth(line) > own_depth).map(str::trim).collect();
        let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let value = |key: &str| lines.iter().find_map(|line| line.strip_prefix(key)).map(str::trim);
        let mut arguments: Vec<_> = match value("args:").and_then(|list| list.strip_prefix('[')?.strip_suffix(']')) {
            // A comma inside a flag, as in `--ignore=E1,E2`, has no space after it.
            Some(list) => list.split(", ").map(unquoted).collect(),
            None => {
                let below = lines.iter().skip_while(|line| **line != "args:").skip(1);
                below.map_while(|line| line.strip_prefix("- ")).map(unquoted).collect()
            }
        };
        arguments.retain(|word| !word.is_empty() && !word.contains("fix") && !NOT_FOR_A_CHECK.contains(&word.as_str()));
        if let Some((flag, pattern)) = self.exclude.zip(value("exclude:").filter(|it| !it.starts_with(['|', '>']))) {
            arguments.push(format!("{flag}={}", unquoted(pattern)));
        }
        let folder = value("files:").map(|pattern| unquoted(pattern).trim_matches(['^', '/']).to_owned());
        let is_plain =
            |path: &String| !path.is_empty() && path.chars().all(|c| c.is_alphanumeric() || "_-/".contains(c));
        arguments.push(folder.filter(is_plain).unwrap_or_else(|| ".".into()));
        Some(arguments)
    }
}

impl Folder<'_> {
    pub(super) fn python(&self) -> Vec<Candidate> {
        let (steps, hooks) = (self.declared_steps(), self.text(".pre-commit-config.yaml"));
        let mut found = Vec::new();
        for linter in &LINTERS {
            let declared = steps.iter().filter_map(|step| linter.arguments_in(step));
            // A `format` target may stand before the `lint` target that checks.
            let declared = declared.min_by_key(|arguments| !linter.is_checking(arguments));
            let usual = || match (self.usual_arguments(linter.name), linter.arguments_of_hook(&hooks)) {
                // mypy's own settings name its files.
                (Some(usual), _) if usual.is_empty() => Some(usual),
                (usual, of_hook) => of_hook.or(usual),
            };
            let Some(arguments) = declared.or_else(usual) else { continue };
            let program = self.python_program(linter.start[0]);
            let mut command: Vec<_> =
                program.iter().map(String::as_str).chain(linter.start[1..].iter().copied()).collect();
            if !linter.is_checking(&arguments) {
                command.push(linter.only_checks[0]);
            }
            command.extend(arguments.iter().map(String::as_str));
            found.push(self.candidate(linter.name, &command, PATHS));
        }
        found
    }

    fn python_program(&self, tool: &str) -> Vec<String> {
        match [".venv", "venv"].iter().find_map(|folder| self.nearest(&format!("{folder}/bin/{tool}"))) {
            Some(program) => vec![program],
            None if self.nearest("poetry.lock").is_some() => ["poetry", "run", tool].map(String::from).into(),
            None => vec![tool.into()],
        }
    }

    /// For a tool that no script runs, if the project has settings for it or depends on it.
    fn usual_arguments(&self, name: &str) -> Option<Vec<String>> {
        let project = self.text("pyproject.toml");
        let table = project.parse::<toml::Table>().unwrap_or_default();
        let settings_of = |tool: &str| table.get("tool").and_then(|tools| tools.get(tool));
        let needs = [project.clone(), self.text("requirements-dev.txt"), self.text("requirements.txt")].join("\n");
        let is_used = |tool: &str, files: [&str; 2]| {
            let is_needed = needs.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).any(|word| word == tool);
            settings_of(tool).is_some() || files.iter().any(|file| self.has(file)) || is_needed
        };
        let ini = ["mypy.ini", ".mypy.ini", "setup.cfg"].map(|name| self.text(name)).join("\n");
        let own_section = ini.split("[mypy]").nth(1).and_then(|rest| rest.split("\n[").next());
        let names_files = ["files", "packages", "modules"].iter().any(|key| {
            settings_of("mypy").is_some_and(|mypy| mypy.get(key).is_some())
                || own_section.is_some_and(|own| own.contains(&format!("\n{key}")))
        });
        let applies = match name {
            "ruff" => is_used("ruff", ["ruff.toml", ".ruff.toml"]),
            "ruff-format" => {
                settings_of("ruff").is_some_and(|ruff| ruff.get("format").is_some())
                    || self.text("ruff.toml").contains("[format]")
            }
            "mypy" if names_files => return Some(Vec::new()),
            "mypy" => is_used("mypy", ["mypy.ini", ".mypy.ini"]) || own_section.is_some(),
            _ => false,
        };
        applies.then(|| vec![".".into()])
    }
}
