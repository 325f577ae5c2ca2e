//! Cargo: builds the test programs once, lists their tests, and then starts the programs itself.

mod build;
mod by_name;
mod command;
mod dependencies;
mod doctests;
mod freshness;
mod harness_output;
mod listing;
mod manifest;
mod mutants;
mod nextest;
mod recorder;
mod schedule;
mod single_test;
mod standalone;
mod suite;
mod test_group;
mod turns;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use build::{Built, Library, TestProgram};
use listing::ListedProgram;
use manifest::MANIFEST;
pub use mutants::use_rustc_wrapper;
pub use recorder::{RECORDER_ARGUMENT, record_environment};
use regex::Regex;

use super::mutants::baseline::Prepare;
use super::tool::{Download, TestTool};
use super::{ErrorScope, PackageScope, RunnerRequest, Runners, SourceTest, TestName, ToolError, summary_line};
use crate::base::text::regex;
use crate::base::{RepoPath, process};
use crate::settings::RunnerKind;
use crate::source::Tree;
use crate::verdict::{TestResult, Verdict};

pub struct Cargo;

pub struct Member {
    name: String,
    dir: RepoPath,
}

pub struct WorkspaceTests {
    workspace: Result<ListedBuild, ToolError>,
    /// If the workspace does not build, each member that the request needs is built alone.
    members: Vec<(Member, Result<ListedBuild, ToolError>)>,
}

struct ListedBuild {
    programs: Vec<ListedProgram>,
    other_error: Option<(ErrorScope, ToolError)>,
    libraries: Vec<Library>,
}

impl TestTool for Cargo {
    fn language(&self) -> Option<&'static str> {
        Some("Rust")
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        let _turn = turns::wait(request);
        let listing = list(request)?;
        if request.is_by_name() { by_name::run(request, listing) } else { suite::run(request, listing) }
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(mutants::prepare)
    }

    fn is_set_up_by(&self, project: &Runners, file: &RepoPath) -> bool {
        file.file_name() == MANIFEST && !manifest::is_member(project.tree, &file.parent().unwrap_or_default())
    }

    fn package_name(&self, tree: Tree, file: &RepoPath) -> Option<String> {
        (file.file_name() == MANIFEST).then(|| manifest::package_name(tree, file)).flatten()
    }

    fn package_manifest(&self) -> Option<&'static str> {
        Some(MANIFEST)
    }

    /// A crate of fuzz targets or of examples inside another one often needs its own toolchain, and has no tests.
    fn counts_when_nested(&self, tree: Tree, dir: &RepoPath) -> bool {
        static TEST: LazyLock<Regex> = LazyLock::new(|| regex(r"#\[[\w:]*test|```"));
        let mut files = tree.files.iter().filter(|file| file.is_within(dir) && file.extension() == "rs");
        files.any(|file| tree.text(file).is_none_or(|text| TEST.is_match(&text)))
    }

    fn download(&self, dir: &Path) -> Option<Download> {
        let (mut check, mut fetch) = (process::command("cargo"), process::command("cargo"));
        check.args(["fetch", "--target=host-tuple"]).current_dir(dir);
        // Cargo and rustup take their settings from the folder in which they start, and those can name programs.
        fetch.args(["fetch", "--manifest-path"]).arg(dir.join(MANIFEST)).current_dir("/").env("CARGO_NET_RETRY", "0");
        Some(Download { check, fetch })
    }

    fn separators(&self) -> &'static [&'static str] {
        &["::"]
    }

    fn respelled<'a>(&self, name: &'a str) -> Cow<'a, str> {
        name.trim_start_matches("crate::").trim_end_matches("()").trim_end_matches("::").into()
    }

    fn modules_of(&self, file: &RepoPath) -> Vec<String> {
        let path = file.as_str().rsplit_once('.').map_or(file.as_str(), |(path, _)| path);
        let mut folders: Vec<_> = path.split('/').map(str::to_owned).collect();
        let top = folders.iter().rposition(|folder| folder == "src");
        let top = top.or_else(|| folders.iter().position(|folder| folder == "tests"));
        folders.drain(..top.map_or(0, |top| top + 1));
        folders.pop_if(|stem| matches!(stem.as_str(), "mod" | "lib" | "main"));
        folders
    }
}

fn list(request: &RunnerRequest) -> Result<WorkspaceTests, ToolError> {
    let build_and_list = |package: Option<&str>| {
        let Built { programs, other_error, libraries } = build::build(request, package, &mut |_| {})?;
        Ok(ListedBuild { programs: listing::list(request, programs), other_error, libraries })
    };
    let workspace = build_and_list(None);
    let members = if workspace.is_ok() { vec![] } else { members_to_build_alone(request)? };
    let members = members.into_iter().map(|member| {
        let build = build_and_list(Some(&member.name));
        (member, build)
    });
    Ok(WorkspaceTests { workspace, members: members.collect() })
}

/// A member that does not build is no reason to doubt the others.
fn members_to_build_alone(request: &RunnerRequest) -> Result<Vec<Member>, ToolError> {
    let named = request.queries().iter().filter_map(|query| match &query.scope {
        PackageScope::Crate(name) => Some(name),
        _ => None,
    });
    let named: BTreeSet<_> = named.collect();
    if request.is_by_name() && named.is_empty() || command::chooses_packages(request) {
        return Ok(vec![]);
    }
    let members = build::members(request)?;
    let is_needed = |member: &Member| !request.is_by_name() || named.contains(&member.name);
    Ok(if members.len() > 1 { members.into_iter().filter(is_needed).collect() } else { vec![] })
}

struct Test<'a> {
    program: &'a TestProgram,
    name: String,
    parts: Vec<String>,
    unit: TestUnit,
}

#[derive(Clone, Copy)]
enum TestUnit {
    /// One of this many tests that its program lists.
    OneOf(usize),
    /// A program with a harness of its own, named by its target.
    WholeProgram,
}

impl<'a> Test<'a> {
    fn new(program: &'a TestProgram, name: &str, unit: TestUnit) -> Self {
        Self { program, parts: name.split("::").map(str::to_owned).collect(), name: name.into(), unit }
    }

    fn all_named(program: &'a TestProgram, names: &[String]) -> Vec<Self> {
        names.iter().map(|name| Self::new(program, name, TestUnit::OneOf(names.len()))).collect()
    }

    fn whole(program: &'a TestProgram) -> Self {
        Self::new(program, &program.target, TestUnit::WholeProgram)
    }

    fn id(&self, request: &RunnerRequest) -> super::TestId {
        request.test_id(Some(&self.program.source), &self.name)
    }

    fn test_name(&self) -> TestName<'_> {
        let TestProgram { package, crate_name, source, .. } = self.program;
        let (kind, parts) = (RunnerKind::Cargo, &self.parts);
        TestName { kind, file: Some(source), package: Some(package), unit: crate_name, parts }
    }

    fn source<'b>(&self, request: &RunnerRequest<'b>) -> Option<&'b SourceTest> {
        let TestProgram { source, package_dir, .. } = self.program;
        let nearness = |file: &RepoPath| {
            let shared = file.as_str().split('/').zip(source.as_str().split('/')).take_while(|(a, b)| a == b);
            (file.extension() == "rs" && file.is_within(package_dir)).then(|| shared.count())
        };
        request.sources.find(self.test_name(), nearness)
    }

    fn result(&self, request: &RunnerRequest, verdict: Verdict, message: String, output: &str) -> TestResult {
        let source = request.needs_source(verdict).then(|| self.source(request)).flatten();
        TestResult {
            id: self.id(request).to_string(),
            name: self.name.clone(),
            verdict,
            message,
            failed_at: None,
            output: with_summary_line(output, verdict),
            duration_ms: 0,
            source: source.map(|source| source.item.source.clone()),
        }
    }
}

fn with_summary_line(output: &str, verdict: Verdict) -> String {
    let line = summary_line(verdict);
    if output.contains(line) { output.into() } else { format!("{output}\n{line}").trim_start().into() }
}

/// How many tests may run at once.
fn jobs(request: &RunnerRequest, programs: &[ListedProgram]) -> usize {
    programs.iter().filter_map(|listed| listed.program.thread_limit()).fold(request.env.jobs, usize::min)
}
