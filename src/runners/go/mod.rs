//! Go: one `go test` for all the packages that have selected tests, judged by its JSON events.

mod events;
mod listing;
mod mutants;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use events::EventReader;
use listing::{Module, package_argument};

use super::mutants::baseline::Prepare;
use super::query::{GO_TEST_PREFIXES, without_parameters};
use super::query_index::QueryIndex;
use super::report::{TestKey, TestReport};
use super::tool::{Download, TestTool};
use super::{ErrorScope, Query, RunnerEvent, RunnerRequest, Runners, Selection, ToolError, printed};
use crate::base::RepoPath;
use crate::base::process::{self, Ending, Job};
use crate::settings::RunnerKind;
use crate::source::Tree;
use crate::verdict::Verdict;

/// Linux takes no argument of more than 128 KiB, and each name goes into one pattern.
const NAMES_IN_A_PATTERN: usize = 1000;

pub struct Go;

/// A test function, then the subtests that a selector goes on to. The last part may end in `*`.
type Target = TestKey;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Runs every package of the module, as `go test ./...` does. The targets are the tests that are expected.
    WholeModule,
    Targets,
    /// After a crash, one test at a time shows which one caused it.
    TargetsOneByOne,
}

impl TestTool for Go {
    fn language(&self) -> Option<&'static str> {
        Some("Go")
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        run_listed(request, Module::read(request)?, TestReport::new(request))
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(mutants::prepare)
    }

    fn is_set_up_by(&self, _: &Runners, file: &RepoPath) -> bool {
        file.file_name() == "go.mod"
    }

    fn package_name(&self, tree: Tree, file: &RepoPath) -> Option<String> {
        listing::module_name(&tree.text(Some(file).filter(|file| file.file_name() == "go.mod")?)?)
    }

    fn download(&self, dir: &Path) -> Option<Download> {
        let [check, mut fetch] = [(); 2].map(|()| {
            let mut go = process::command("go");
            go.args(["mod", "download"]).current_dir(dir).env("PWD", dir);
            go
        });
        // `go.mod` could name another toolchain.
        fetch.env("GOTOOLCHAIN", "local");
        (!dir.join("vendor").is_dir()).then_some(Download { check, fetch })
    }

    fn separators(&self) -> &'static [&'static str] {
        &["/", "."]
    }

    /// Go numbers a second subtest of one name, as in `x#01`.
    fn parameter_marks(&self) -> &'static [char] {
        &['#']
    }

    fn may_have(&self, query: &Query, is_in_its_language: bool) -> bool {
        is_in_its_language && GO_TEST_PREFIXES.iter().any(|prefix| query.name().contains(prefix))
    }

    fn respelled<'a>(&self, name: &'a str) -> Cow<'a, str> {
        name.replace(' ', "_").into()
    }

    fn has_subtests(&self) -> bool {
        true
    }

    fn unit_of<'a>(&self, file: &'a RepoPath) -> Option<&'a str> {
        file.as_str().rsplit('/').nth(1)
    }
}

fn run_listed<'a>(request: &'a RunnerRequest<'a>, module: Module, mut report: TestReport<'a>) -> Result<(), ToolError> {
    let mut pending = targets(request, &module, &report);
    let mut mode = if let Selection::All = request.selection { Mode::WholeModule } else { Mode::Targets };
    let (mut maybe_masked, mut failed_packages) = (BTreeSet::new(), BTreeMap::new());
    while !pending.is_empty() || mode == Mode::WholeModule {
        let limit = if mode == Mode::WholeModule { usize::MAX } else { NAMES_IN_A_PATTERN };
        let asked: BTreeSet<_> = pending.iter().take(limit).cloned().collect();
        let mut events = start(request, &module, &asked, mode, &mut report)?;
        maybe_masked.extend(asked.iter().filter(|t| request.is_by_name() && events.may_be_masked(t)).cloned());
        failed_packages.extend(events.failed_packages());
        let left: BTreeSet<_> = asked.iter().filter(|target| !events.has_settled(target)).collect();
        let is_stuck = mode == Mode::TargetsOneByOne && left.len() == asked.len();
        if is_stuck {
            let folders: BTreeSet<_> = asked.iter().map(folder).collect();
            for dir in &folders {
                events.mark_broken(dir, "ended before it reported on the test");
            }
        }
        pending.retain(|target| !asked.contains(target) || left.contains(target) && !is_stuck);
        mode = if left.is_empty() { Mode::Targets } else { Mode::TargetsOneByOne };
    }
    maybe_masked.retain(|target| {
        let function = function_of(target);
        report.results_from(&function).all(|(test, result)| !covers(target, test) || result.verdict == Verdict::Pass)
    });
    for asked in Vec::from_iter(maybe_masked).chunks(NAMES_IN_A_PATTERN) {
        start(request, &module, &asked.iter().cloned().collect(), Mode::Targets, &mut report)?;
    }
    if request.is_by_name() {
        // The other tests are listed for suggestions. A selected one that did not run is behind a build tag.
        let others: Vec<_> = module.tests.iter().filter(|test| !report.is_selected(test)).collect();
        for test in others {
            report.list(test.clone());
        }
    } else {
        // A crash among parallel tests may not happen again when they run one by one.
        report.failures().for_each(|test| _ = failed_packages.remove(&folder(test)));
        for (dir, output) in failed_packages {
            let error = ToolError::quoting("go test failed in this package, but in none of its tests", &output);
            request.send(RunnerEvent::Error(ErrorScope::Package(dir), error));
        }
    }
    report.finish();
    Ok(())
}

fn targets(request: &RunnerRequest, module: &Module, report: &TestReport) -> BTreeSet<Target> {
    let Selection::Named(queries) = request.selection else {
        return module.tests.iter().filter(|test| report.is_selected(test)).cloned().collect();
    };
    let index = QueryIndex::new(queries.iter().copied());
    let targets_in = |test: &TestKey| {
        let candidates = index.candidates(test.test_name(RunnerKind::Go));
        candidates.into_iter().filter_map(|at| target(queries[at], test)).collect::<Vec<_>>()
    };
    module.tests.iter().flat_map(targets_in).collect()
}

fn target(query: &Query, test: &TestKey) -> Option<Target> {
    let subtests = || query.name().split_once(&format!("{}/", test.parts[0])).map(|(_, rest)| rest.replace(' ', "_"));
    if query.names(test.test_name(RunnerKind::Go)) {
        return Some(test.clone());
    }
    let mut target = test.clone();
    target.parts.extend(subtests()?.split('/').map(str::to_owned));
    query.names(target.test_name(RunnerKind::Go)).then_some(target)
}

/// Whether the test is the target, or a subtest that runs as a part of it.
fn covers(target: &Target, test: &TestKey) -> bool {
    let fits = |(wanted, part): (&String, &String)| match wanted.strip_suffix('*') {
        Some(prefix) => part.starts_with(prefix),
        None => wanted == part || wanted == without_parameters(part, RunnerKind::Go),
    };
    test.file == target.file && test.parts.len() >= target.parts.len() && target.parts.iter().zip(&test.parts).all(fits)
}

fn function_of(test: &TestKey) -> TestKey {
    TestKey { file: test.file.clone(), parts: test.parts[..1].to_vec() }
}

fn folder(test: &TestKey) -> RepoPath {
    test.file.as_ref().and_then(RepoPath::parent).unwrap_or_default()
}

pub fn test_command(request: &RunnerRequest) -> Result<Command, ToolError> {
    request.command(|| {
        let mut go = process::command("go");
        go.arg("test");
        Ok(go)
    })
}

fn start<'a, 'r>(
    request: &'a RunnerRequest<'a>,
    module: &'r Module,
    targets: &BTreeSet<Target>,
    mode: Mode,
    report: &'r mut TestReport<'a>,
) -> Result<EventReader<'a, 'r>, ToolError> {
    let mut command = test_command(request)?;
    command.args(["-json", "-count=1", "-timeout=0", "-failfast=false"]);
    let folders: BTreeSet<_> = targets.iter().map(folder).collect();
    if request.env.jobs == 1 {
        command.arg("-p=1");
    }
    if (request.env.jobs == 1 || mode == Mode::TargetsOneByOne) && folders.is_disjoint(&module.with_ginkgo) {
        command.arg("-parallel=1");
    }
    if mode == Mode::WholeModule {
        command.args(skip_flag(request, module, targets)).arg("./...");
    } else {
        command.arg(run_flag(targets)).args(folders.iter().map(|dir| package_argument(request, dir)));
    }
    let mut events = EventReader::new(request, module, targets, mode, report);
    request.announce("building the Go tests");
    let finished = request.start(Job::new(command), &mut events)?;
    events.conclude(&finished);
    let has_failed = matches!(finished.ending, Ending::Exited(status) if !status.success());
    if has_failed && !request.is_by_name() && events.failed_packages().next().is_none() {
        return Err(ToolError::quoting("go test cannot run the tests", &printed(&finished)));
    }
    Ok(events)
}

fn run_flag(targets: &BTreeSet<Target>) -> String {
    let level = |part: &String| match part.strip_suffix('*') {
        Some(prefix) => format!("^{}", regex::escape(prefix)),
        // Go adds a number to each further subtest of the same name.
        None => format!("^{}(#[0-9]+)?$", regex::escape(part)),
    };
    // Go takes the first alternative that fits, and a whole test sorts before its subtests.
    let names: BTreeSet<_> = targets.iter().map(|target| &target.parts).collect();
    let patterns: Vec<_> = names.iter().map(|parts| parts.iter().map(level).collect::<Vec<_>>().join("/")).collect();
    format!("-run={}", patterns.join("|"))
}

/// `-skip` applies to all packages, so it takes only names that no target has. It would replace the project's own.
fn skip_flag(request: &RunnerRequest, module: &Module, targets: &BTreeSet<Target>) -> Option<String> {
    let wanted: BTreeSet<_> = targets.iter().map(|target| &target.parts[0]).collect();
    let names: BTreeSet<_> = module.tests.iter().map(|test| &test.parts[0]).collect();
    let skipped: Vec<_> = names.difference(&wanted).take(NAMES_IN_A_PATTERN).map(|name| name.as_str()).collect();
    let mut flags = request.runner.command.iter().cloned().chain(std::env::var("GOFLAGS"));
    (!skipped.is_empty() && !flags.any(|flag| flag.contains("-skip")))
        .then(|| format!("-skip=^({})$", skipped.join("|")))
}
