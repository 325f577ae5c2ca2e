//! Runs what `cargo test --workspace` runs: every test program, and then the doctests.

use std::cmp::Reverse;

use super::listing::ListedProgram;
use super::test_group::TestGroup;
use super::{ListedBuild, Member, Test, WorkspaceTests, command, doctests, jobs, schedule};
use crate::base::RepoPath;
use crate::runners::{ErrorScope, RunnerEvent, RunnerRequest, Selection, ToolError};

/// Where a project usually writes its own test command.
const SCRIPTS: [&str; 5] = [".github/workflows/", ".gitlab-ci.yml", "Makefile", "justfile", "Justfile"];

pub fn run(request: &RunnerRequest, listing: WorkspaceTests) -> Result<(), ToolError> {
    let is_explained = listing.members.iter().any(|(_, build)| build.is_err());
    for (member, build) in listing.members {
        if let Err(error) = build.and_then(|build| run_build(request, build, Some(&member))) {
            request.send(RunnerEvent::Error(ErrorScope::Package(member.dir), error));
        }
    }
    if is_explained { Ok(()) } else { run_build(request, listing.workspace?, None) }
}

fn run_build(request: &RunnerRequest, build: ListedBuild, member: Option<&Member>) -> Result<(), ToolError> {
    if let Some((scope, error)) = build.other_error {
        request.send(RunnerEvent::Error(scope, error));
    }
    for ListedProgram { program, names } in &build.programs {
        if let Some(Err(error)) = names {
            request.send(RunnerEvent::Error(ErrorScope::Path(program.source.clone()), error.clone()));
        }
    }
    let tests: Vec<_> = build.programs.iter().map(all_tests).collect();
    let is_isolated = uses_nextest(request);
    let mut groups: Vec<_> = tests.iter().flat_map(|tests| groups(request, tests, is_isolated)).collect();
    let timing = |test: &&Test| request.env.timings.get(test.id(request).as_str()).copied().unwrap_or(0);
    groups.sort_by_cached_key(|group| Reverse((group.tests.len(), group.tests.iter().map(timing).sum::<u64>())));
    request.send(RunnerEvent::Planned(groups.iter().map(|group| group.tests.len()).sum()));
    let jobs = jobs(request, &build.programs);
    schedule::run(request, &groups, jobs)?;
    let wants_doctests = match request.selection {
        Selection::Only(ids) => ids.iter().filter_map(|id| request.split_id(id)).any(|id| doctests::is_name(id.1)),
        _ => true,
    };
    if wants_doctests && !command::chooses_targets(request) {
        doctests::run(request, member.map(|member| member.name.as_str()), &build.libraries, jobs)?;
    }
    Ok(())
}

fn all_tests(listed: &ListedProgram) -> Vec<Test<'_>> {
    match &listed.names {
        Some(names) => Test::all_named(&listed.program, names.as_deref().unwrap_or_default()),
        None => vec![Test::whole(&listed.program)],
    }
}

/// Divides one program's selected tests among processes.
fn groups<'a>(request: &RunnerRequest, tests: &'a [Test<'a>], is_isolated: bool) -> Vec<TestGroup<'a>> {
    let (tests, left_out): (Vec<_>, Vec<_>) = match request.selection {
        Selection::Only(ids) => {
            let is_asked = |test: &Test| ids.contains(&test.id(request));
            let error_key = |test: &Test| request.error_key(&test.program.source);
            let has_failed = tests.first().is_some_and(|test| ids.contains(&error_key(test)));
            // A test may fail only beside the others in its process.
            let runs_all = has_failed || !is_isolated && tests.iter().any(is_asked);
            tests.iter().partition(|test| runs_all || is_asked(test))
        }
        _ => tests.iter().partition(|test| request.selects(Some(&test.program.source), &test.name)),
    };
    if is_isolated || tests.is_empty() {
        tests.into_iter().map(TestGroup::single).collect()
    } else {
        vec![TestGroup { tests, left_out }]
    }
}

/// The tests of such a project may rely on having a process each.
fn uses_nextest(request: &RunnerRequest) -> bool {
    let tree = request.env.tree;
    let is_script = |file: &RepoPath| SCRIPTS.iter().any(|script| file.as_str().starts_with(script));
    request.dir().join(".config/nextest.toml").is_file()
        || tree.files.iter().any(|file| is_script(file) && tree.text(file).is_some_and(|t| t.contains("nextest run")))
}
