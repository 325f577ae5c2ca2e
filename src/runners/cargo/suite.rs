//! Runs what `cargo test --workspace` runs: every test program, and then the doctests.

use std::cmp::Reverse;

use super::listing::ListedProgram;
use super::test_group::TestGroup;
use super::{ListedBuild, Member, Test, WorkspaceTests, command, doctests, jobs, nextest, schedule};
use crate::runners::{ErrorScope, RunnerEvent, RunnerRequest, Selection, ToolError};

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
    let is_isolated = nextest::is_used(request);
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
    let tests: Vec<_> = match request.selection {
        Selection::Only(ids) => {
            let is_asked = |test: &Test| ids.contains(&test.id(request));
            let error_key = |test: &Test| request.error_key(&test.program.source);
            let has_failed = tests.first().is_some_and(|test| ids.contains(&error_key(test)));
            // A test may fail only beside the others in its process.
            let runs_all = has_failed || !is_isolated && tests.iter().any(is_asked);
            tests.iter().filter(|test| runs_all || is_asked(test)).collect()
        }
        _ => tests.iter().filter(|test| request.selects(Some(&test.program.source))).collect(),
    };
    if is_isolated || tests.is_empty() {
        tests.into_iter().map(TestGroup::single).collect()
    } else {
        vec![TestGroup { tests }]
    }
}
