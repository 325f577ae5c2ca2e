//! mocha: one process for each time that the `test` script starts it, with a reporter that runs only the selected tests.

use std::process::Command;

use super::events::EventFolder;
use super::mutants::baseline::Prepare;
use super::node::Node;
use super::node::steps::{self, StepLauncher};
use super::report::TestReport;
use super::scripts::{Step, program_name, quoted};
use super::tool::TestTool;
use super::{Query, RunnerRequest, Runners, ToolError, follow, origins};
use crate::base::RepoPath;

const REPORTER: (&str, &str) = ("mocha.cjs", include_str!("plugin/mocha.cjs"));
/// Only a test that runs in the reporter's own process can be left out, or be seen to hang.
const OWN_FLAGS: [&str; 3] = ["--no-bail", "--no-watch", "--no-parallel"];
const REPLACED_SWITCHES: [&str; 6] = ["-b", "--bail", "-w", "--watch", "-p", "--parallel"];
const REPLACED_FLAGS: [&str; 2] = ["-R", "--reporter"];

pub struct Mocha;

fn is_mocha(word: &str) -> bool {
    ["mocha", "_mocha", "ts-mocha"].contains(&program_name(word))
}

fn starts_mocha(step: &Step) -> bool {
    let may_start_it = ["node", "tsx", "pnpm", "yarn"].contains(&step.program());
    is_mocha(step.program()) || may_start_it && step.words.iter().any(|word| is_mocha(word))
}

impl TestTool for Mocha {
    fn language(&self) -> Option<&'static str> {
        Node::Jest.language()
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        if request.runner.command.is_empty() {
            steps::installed_program(request, "mocha")?;
        }
        let (launcher, mut report) = (StepLauncher::new(request)?, TestReport::new(request));
        launcher.run_script(&starts_mocha, &["mocha"], &mut report, &|step, report| {
            follow::until_all_have_run(request, report, &|| {
                let folder = EventFolder::new(request.env, &[REPORTER, steps::EVENTS])?;
                let step = with_own_flags(step, request, &folder);
                Ok((launcher.command(&step, None), folder))
            })
        })?;
        report.finish();
        Ok(())
    }

    fn starts_quickly(&self) -> bool {
        true
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(super::node::mutants::prepare_cold)
    }

    fn version_command(&self, request: &RunnerRequest) -> Result<Option<Command>, ToolError> {
        Node::Jest.version_command(request)
    }

    /// A script that names `node --test` counts more than a dependency that is left over.
    fn is_set_up_by(&self, project: &Runners, file: &RepoPath) -> bool {
        let Some(manifest) = super::node::manifest::read(project.tree, file) else { return false };
        let script = super::node::manifest::test_steps(project.tree, file);
        let is_needed = ["devDependencies", "dependencies"].iter().any(|key| manifest[key].get("mocha").is_some());
        script.iter().any(starts_mocha) || is_needed && !script.iter().any(super::node_test::starts_node_test)
    }

    fn install_advice(&self) -> Option<&'static str> {
        Node::Jest.install_advice()
    }

    fn is_installed_in(&self, project: &Runners, dir: &RepoPath) -> bool {
        Node::Jest.is_installed_in(project, dir)
    }

    fn separators(&self) -> &'static [&'static str] {
        Node::Jest.separators()
    }

    fn may_have(&self, query: &Query, is_in_its_language: bool) -> bool {
        Node::Jest.may_have(query, is_in_its_language)
    }

    fn selects_by_folder(&self) -> bool {
        true
    }
}

fn with_own_flags(step: &Step, request: &RunnerRequest, folder: &EventFolder) -> Step {
    // The flags before mocha's name are those of `node` or of a wrapper.
    let start = step.words.iter().position(|word| is_mocha(word)).map_or(step.words.len(), |at| at + 1);
    let mut flags = Step { words: step.words[start..].to_vec(), ..Step::default() };
    flags.remove_flags(&REPLACED_SWITCHES, &REPLACED_FLAGS);
    flags.words.retain(|word| word != "--");
    let mut words = [&step.words[..start], &flags.words].concat();
    words.extend(OWN_FLAGS.map(String::from));
    words.push(quoted(&format!("--reporter={}", folder.path().join(REPORTER.0).display())));
    words
        .extend(origins::nested_checkouts(request).iter().map(|dir| quoted(&format!("--ignore={}/**", dir.display()))));
    Step { words, ..step.clone() }
}
