//! Asks the test tools and the checks' programs for their versions, in a scratch copy and in the sandbox.

use std::collections::HashMap;
use std::time::Duration;

use crate::base::process::{Cancel, Finished, Job, Sandbox};
use crate::base::{RepoPath, Result, text};
use crate::gates::checks::{self, CheckEnv};
use crate::review::state::RepoState;
use crate::runners::scripts::{npm, program_name};
use crate::runners::{RunnerConfig, RunnerRequest, Runners, Selection, TestEnv, TestSourceIndex};
use crate::scratch::{Checkout, Trust, sandbox_for_copy};
use crate::settings::CheckSettings;
use crate::settings::SandboxSettings;
use crate::source::Tree;
use crate::verdict::SET_UP_FAULT;

const LIMIT: Duration = Duration::from_secs(60);
/// These run whatever script they are given, so their own version says nothing of the check.
const SCRIPT_RUNNERS: [&str; 9] = ["sh", "bash", "make", "just", "tox", "nox", "env", "uv", "npx"];

pub enum Answer {
    /// The first line that the tool printed.
    Version(String),
    /// Why it does not work.
    Broken(String),
    /// Why it was not asked.
    NotAsked(&'static str),
}

pub struct Trial<'a> {
    state: &'a RepoState,
    sandbox: Sandbox,
    copy: Checkout,
    cancel: Cancel,
}

impl<'a> Trial<'a> {
    pub fn new(state: &'a RepoState) -> Result<Self> {
        let copy = Checkout::new(&state.repo, &state.snapshot.tree, Trust::Confined)?;
        Ok(Self { state, sandbox: sandbox_for_copy(&copy, &SandboxSettings::default())?, copy, cancel: Cancel::new() })
    }

    fn tree(&self) -> Tree<'_> {
        Tree { root: &self.copy.dir, ..self.state.tree() }
    }

    pub fn runner(&self, runner: &RunnerConfig, all: &[RunnerConfig]) -> Answer {
        let tree = self.tree();
        let env = TestEnv {
            tree,
            home: self.copy.original(),
            settings: &self.state.settings,
            code_dir: &RepoPath::default(),
            timeout: LIMIT,
            jobs: 1,
            scratch: Some(&self.copy),
            sandbox: Some(&self.sandbox),
            timings: &HashMap::new(),
            cancel: &self.cancel,
        };
        let request = RunnerRequest {
            variables: &[],
            env: &env,
            runner,
            all_runners: &Runners { tree, all: all.to_vec() },
            selection: Selection::Named(&[]),
            sources: &TestSourceIndex::new(tree, []),
            on_event: &|_| {},
        };
        let finished = match request.tool().version_command(&request) {
            Ok(None) => return Answer::NotAsked("it is the project's own command"),
            Ok(Some(mut command)) => {
                request.enter_dir(&mut command);
                request.start(Job { limit: Some(LIMIT), ..Job::new(command) }, &mut ())
            }
            Err(error) => Err(error),
        };
        match finished {
            Ok(finished) => answer(&finished),
            Err(error) => {
                let cause = error.cause.trim_start_matches(SET_UP_FAULT).trim_start_matches(": ");
                Answer::Broken(cause.split(';').next().unwrap_or(cause).into())
            }
        }
    }

    pub fn check(&self, check: &CheckSettings) -> Answer {
        let Some(command) = version_command(check, self.tree()) else {
            return Answer::NotAsked("it is the project's own script");
        };
        let (scratch, sandbox) = (Some(&self.copy), Some(&self.sandbox));
        let env = CheckEnv { tree: self.tree(), scratch, sandbox, jobs: 1, cancel: &self.cancel };
        match checks::start(&CheckSettings { command, ..check.clone() }, &env, LIMIT) {
            Ok(finished) => answer(&finished),
            Err(error) => Answer::Broken(error.to_string()),
        }
    }
}

fn answer(finished: &Finished) -> Answer {
    let printed = format!("{}\n{}", finished.stdout, finished.stderr);
    let mut lines =
        printed.lines().filter(|line| !line.trim().is_empty()).map(|line| text::shortened(&text::one_line(line), 120));
    if finished.succeeded() {
        Answer::Version(lines.next().unwrap_or_else(|| "it starts".into()))
    } else {
        Answer::Broken(lines.next_back().unwrap_or_else(|| "it gives no version".into()))
    }
}

/// The command that asks the tool behind a check for its version.
fn version_command(check: &CheckSettings, tree: Tree) -> Option<Vec<String>> {
    let words: Vec<_> = check.command.iter().map(String::as_str).collect();
    let file = RepoPath::relative(tree.root, &tree.root.join(&check.dir).join(words.first()?));
    let is_installed = words[0].contains("/bin/") || words[0].contains("/.bin/");
    let tool = match words[..] {
        ["go", ..] => return Some(vec!["go".into(), "version".into()]),
        ["npm" | "pnpm" | "yarn" | "bun", "run", script, ..] => {
            let manifest = serde_json::from_str(&tree.text(&check.dir.join("package.json"))?).ok()?;
            let program = npm::steps(&manifest, script).first()?.program().to_owned();
            let is_known =
                ["eslint", "tsc", "vue-tsc", "biome", "oxlint", "prettier", "standard", "xo"].contains(&&*program);
            return is_known.then(|| vec![program, "--version".into()]);
        }
        ["poetry", "run", _, ..] | [_, "-m", _, ..] => &words[..3],
        ["cargo", _, ..] => &words[..2],
        [program, ..] => {
            let name = program_name(program);
            let is_interpreter = name.starts_with("python") || name == "node";
            if is_interpreter || SCRIPT_RUNNERS.contains(&name) || !is_installed && tree.files.contains(&file) {
                return None;
            }
            &words[..1]
        }
        [] => return None,
    };
    Some(tool.iter().chain(&["--version"]).map(|word| (*word).to_owned()).collect())
}
