//! `go test`: one start for the packages that declare the bound tests, read from its JSON events.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::lanes::Lanes;
use super::report::{Key, Outcome, Report};
use super::sites::go_module;
use super::{Batch, Query, Runner, Trouble, excerpt, millis};
use crate::base::RepoPath;
use crate::base::process::{self, Bounded, Job, Stream, Watcher};
use crate::base::text::regex;
use crate::settings::RunnerKind;
use crate::verdict::Verdict;

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\("));
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s+(\S+\.go):([0-9]+)"));

pub struct Go;

/// A test function, then the subtests that a selector goes on to. The last part may end in `*`.
type Target = Key;

impl Runner for Go {
    fn run(&self, batch: &Batch) -> Result<(), Trouble> {
        let declared = declared_tests(batch);
        let mut report = Report::new(batch);
        let targets_of = |query| declared.iter().filter_map(move |test| target(query, test));
        let mut pending: BTreeSet<_> = batch.queries.iter().flat_map(|query| targets_of(query)).collect();
        let mut is_rerun = false;
        while !pending.is_empty() {
            let before = pending.len();
            let mut log = start(batch, &pending, is_rerun, &mut report)?;
            pending.retain(|target| !log.has_settled(target));
            if is_rerun && pending.len() == before {
                pending.iter().for_each(|target| log.spoil(target, "ended before it reported on the test"));
                break;
            }
            is_rerun = true;
        }
        // The others are listed for the nearest name. A bound one that did not run is hidden by a build tag.
        for test in declared {
            if !report.is_bound(&test) {
                report.list(test);
            }
        }
        report.answer_all();
        Ok(())
    }
}

/// Go finds tests by their declarations alone, so this list is complete.
fn declared_tests(batch: &Batch) -> Vec<Key> {
    let (tree, root) = (batch.bench.tree, &batch.site.dir);
    let modules = tree.files.iter().filter(|file| file.file_name() == "go.mod").filter_map(RepoPath::parent);
    let inner: Vec<_> = modules.filter(|dir| dir.is_within(root) && dir != root).collect();
    let is_passed_over = |part: &str| part.starts_with(['.', '_']) || matches!(part, "testdata" | "vendor");
    let files = tree.files.iter().filter(|file| {
        file.as_str().ends_with("_test.go")
            && file.is_within(root)
            && !inner.iter().any(|dir| file.is_within(dir))
            && !file.as_str()[root.as_str().len()..].split('/').any(is_passed_over)
    });
    let tests_of = |file: &RepoPath| {
        let text = tree.text(file).unwrap_or_default();
        let names = DECLARATION.captures_iter(&text).map(|found| found[1].to_owned()).filter(|name| name != "TestMain");
        names.map(|name| Key { file: Some(file.clone()), parts: vec![name] }).collect::<Vec<_>>()
    };
    files.flat_map(tests_of).collect()
}

fn target(query: &Query, test: &Key) -> Option<Target> {
    let subtests = || query.name().split_once(&format!("{}/", test.parts[0])).map(|(_, rest)| rest.replace(' ', "_"));
    if query.names(test.subject(RunnerKind::Go)) {
        return Some(test.clone());
    }
    let mut target = test.clone();
    target.parts.extend(subtests()?.split('/').map(str::to_owned));
    query.names(target.subject(RunnerKind::Go)).then_some(target)
}

fn folder(test: &Key) -> RepoPath {
    test.file.as_ref().and_then(RepoPath::parent).unwrap_or_default()
}

fn start<'a, 'r>(
    batch: &'a Batch<'a>,
    targets: &BTreeSet<Target>,
    is_rerun: bool,
    report: &'r mut Report<'a>,
) -> Result<Log<'a, 'r>, Trouble> {
    let level = |part: &String| match part.strip_suffix('*') {
        Some(prefix) => format!("^{}", regex::escape(prefix)),
        // Go numbers the later ones among subtests of one name.
        None => format!("^{}(#[0-9]+)?$", regex::escape(part)),
    };
    // Go takes the first alternative that fits, and a whole test sorts before its subtests.
    let names: BTreeSet<_> = targets.iter().map(|target| &target.parts).collect();
    let patterns: Vec<_> = names.iter().map(|parts| parts.iter().map(level).collect::<Vec<_>>().join("/")).collect();
    let mut command = batch.command(|| {
        let mut go = process::command("go");
        go.arg("test");
        Ok(go)
    })?;
    command.args(["-json", "-count=1", "-timeout=0", "-failfast=false", &format!("-run={}", patterns.join("|"))]);
    if batch.bench.jobs == 1 {
        command.arg("-p=1");
    }
    // After a crash, one test at a time shows whose it was.
    if batch.bench.jobs == 1 || is_rerun {
        command.arg("-parallel=1");
    }
    let mut above = std::iter::successors(Some(batch.site.dir.clone()), RepoPath::parent);
    let module = above.find_map(|dir| Some((go_module(&batch.bench.tree.text(&dir.join("go.mod"))?)?, dir)));
    let (module, module_dir) =
        module.ok_or_else(|| Trouble::new("no go.mod names a module; check the runner's `dir`"))?;
    let mut packages = BTreeMap::<String, Package>::new();
    for target in targets {
        let dir = folder(target);
        let inner = dir.as_str()[module_dir.as_str().len()..].trim_start_matches('/');
        let path = format!("{module}/{inner}").trim_end_matches('/').to_owned();
        packages.entry(path).or_default().targets.push(target.clone());
    }
    command.args(packages.values().map(|package| batch.bench.tree.root.join(folder(&package.targets[0]))));
    let lanes = Lanes::new(batch.bench.timeout);
    let mut log = Log { batch, report, packages, lanes, outputs: HashMap::new(), builds: HashMap::new() };
    (batch.doing)("building the Go tests");
    let finished = batch.start(Job::new(command), &mut log)?;
    if finished.ending == process::Ending::TimedOut {
        log.blame_the_stalled();
    }
    // Before Go 1.24, the compiler's messages were no events.
    for package in log.packages.values_mut() {
        package.output.push(finished.stderr.as_bytes());
    }
    log.conclude();
    Ok(log)
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    import_path: String,
    test: String,
    output: String,
    elapsed: f64,
    failed_build: String,
}

#[derive(Default)]
struct Package {
    targets: Vec<Target>,
    state: State,
    /// What it printed outside any test.
    output: Bounded,
    has_failed_test: bool,
    has_closing_line: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum State {
    #[default]
    Waiting,
    /// It crashed, or was ended along with another.
    CutShort,
    Complete,
    /// It does not build, or failed outside its tests.
    Broken,
}

struct Log<'a, 'r> {
    batch: &'a Batch<'a>,
    report: &'r mut Report<'a>,
    packages: BTreeMap<String, Package>,
    lanes: Lanes,
    outputs: HashMap<(String, String), Bounded>,
    builds: HashMap<String, Bounded>,
}

impl Watcher for Log<'_, '_> {
    fn line(&mut self, stream: Stream, line: &str) {
        match serde_json::from_str::<Event>(line) {
            _ if stream == Stream::Err => {}
            Ok(event) if event.action == "build-output" => {
                self.builds.entry(event.import_path).or_default().push(event.output.as_bytes());
            }
            Ok(event) if event.test.is_empty() => self.of_package(&event),
            Ok(event) => self.of_test(&event),
            Err(_) => {}
        }
    }

    fn is_overdue(&mut self) -> bool {
        self.lanes.stalled().next().is_some()
    }
}

impl Log<'_, '_> {
    fn of_package(&mut self, event: &Event) {
        let Some(package) = self.packages.get_mut(&event.package) else { return };
        match event.action.as_str() {
            "start" => _ = self.lanes.touch(&event.package),
            "output" => {
                package.has_closing_line |= matches!(event.output.as_str(), "PASS\n" | "FAIL\n");
                package.output.push(event.output.as_bytes());
            }
            "pass" | "skip" | "fail" => {
                if let Some(errors) = self.builds.get(&event.failed_build) {
                    package.output = errors.clone();
                }
                let running = self.lanes.close(&event.package).map(|lane| lane.running).unwrap_or_default();
                let is_explained = event.action != "fail" || package.has_failed_test;
                package.state = match (package.has_closing_line || event.action != "fail", running.is_empty()) {
                    (true, true) if is_explained => State::Complete,
                    (_, true) if !is_explained => State::Broken,
                    _ => State::CutShort,
                };
                let functions: BTreeSet<_> = running.iter().map(|test| &test.parts[0]).collect();
                if functions.len() == 1 && !package.has_failed_test {
                    running
                        .iter()
                        .for_each(|test| self.end(&event.package, test, Verdict::Fail, Some("the process died"), 0));
                }
            }
            _ => {}
        }
    }

    fn of_test(&mut self, event: &Event) {
        let parts: Vec<_> = event.test.split('/').map(str::to_owned).collect();
        let Some(package) = self.packages.get_mut(&event.package) else { return };
        let file = package.targets.iter().find(|target| target.parts[0] == parts[0]).map(|target| target.file.clone());
        // A namesake of another package's test has no target, but its hang or failure still explains this package.
        let test = Key { file: file.flatten(), parts };
        let verdict = match event.action.as_str() {
            "output" => {
                let output = self.outputs.entry((event.package.clone(), event.test.clone())).or_default();
                return output.push(event.output.as_bytes());
            }
            "run" | "cont" => {
                (self.batch.doing)(&format!("running {}", event.test));
                self.lanes.touch(&event.package).running.insert(test);
                return;
            }
            "pause" => {
                self.lanes.touch(&event.package).running.remove(&test);
                return;
            }
            "pass" => Verdict::Pass,
            "fail" => Verdict::Fail,
            "skip" => Verdict::Skip,
            _ => return,
        };
        package.has_failed_test |= verdict == Verdict::Fail;
        self.lanes.touch(&event.package).running.remove(&test);
        let took = std::time::Duration::try_from_secs_f64(event.elapsed).unwrap_or_default();
        self.end(&event.package, &test, verdict, None, millis(took));
    }

    fn end(&mut self, package: &str, test: &Key, verdict: Verdict, cause: Option<&str>, millis: u64) {
        let output =
            self.outputs.remove(&(package.to_owned(), test.name(RunnerKind::Go))).unwrap_or_default().into_text();
        let is_framing = |line: &&str| line.starts_with("=== ") || line.trim_start().starts_with("--- ");
        let said = output.lines().filter(|line| !is_framing(line)).map(str::trim).collect::<Vec<_>>().join("\n");
        let message = match (verdict, cause) {
            (Verdict::Pass, _) => String::new(),
            (Verdict::Skip, _) => format!("skipped: {said}"),
            (_, Some(cause)) => format!("{cause}\n{said}"),
            _ if said.is_empty() => "see its subtests".into(),
            _ => said,
        };
        let dir = self.batch.bench.tree.root.join(folder(test));
        let mut places = PLACE.captures_iter(&output).filter(|_| verdict == Verdict::Fail);
        let failed_at = places.find_map(|place| self.batch.location(&dir, &place[1], &place[2]));
        if test.file.is_some() {
            self.report.record(test.clone(), Outcome { verdict, message, failed_at, output, millis });
        }
    }

    fn blame_the_stalled(&mut self) {
        let stalled: Vec<_> =
            self.lanes.stalled().map(|(name, lane)| (name.to_owned(), lane.running.clone())).collect();
        let (why, took) = (self.batch.timed_out(), millis(self.batch.bench.timeout));
        for (name, running) in stalled {
            running.iter().for_each(|test| self.end(&name, test, Verdict::Fail, Some(&why), took));
            if let Some(package) = self.packages.get_mut(&name).filter(|_| running.is_empty()) {
                package.output.push(b"it hung outside any test");
                package.state = State::Broken;
            }
        }
    }

    fn conclude(&mut self) {
        let targets =
            self.packages.values().flat_map(|package| package.targets.iter().map(|t| (package.state, t.clone())));
        for (state, target) in targets.collect::<Vec<_>>() {
            let function = Key { file: target.file.clone(), parts: target.parts[..1].to_vec() };
            let is_subtest =
                |test: &Key| test.file == function.file && test.parts.len() > 1 && test.parts[0] == function.parts[0];
            let stopped = self.report.outcome(&function).filter(|outcome| outcome.verdict != Verdict::Pass).cloned();
            if state == State::Broken {
                self.spoil(&target, "cannot run the package");
            } else if let Some(outcome) = stopped.filter(|_| !self.report.outcomes().any(|(test, _)| is_subtest(test)))
            {
                // The function failed or skipped before it got to any subtest.
                self.report.record(target, outcome);
            }
        }
    }

    fn package_of(&self, target: &Target) -> Option<&Package> {
        self.packages.values().find(|package| package.targets.contains(target))
    }

    fn has_settled(&self, target: &Target) -> bool {
        let name = target.name(RunnerKind::Go);
        let has_failed = |prefix: &str| {
            let mut failed = self.report.outcomes().filter(|(_, outcome)| outcome.verdict == Verdict::Fail);
            failed.any(|(test, _)| test.file == target.file && test.name(RunnerKind::Go).starts_with(prefix))
        };
        self.package_of(target).is_some_and(|package| matches!(package.state, State::Complete | State::Broken))
            || self.report.outcome(target).is_some()
            || name.strip_suffix('*').is_some_and(has_failed)
    }

    fn spoil(&mut self, target: &Target, what: &str) {
        let output = self.package_of(target).map(|package| package.output.clone().into_text()).unwrap_or_default();
        let trouble = Trouble { cause: format!("go test {what}: {}", excerpt(&output)), output };
        self.report.list(target.clone());
        self.report.spoil(target.file.clone().unwrap_or_default(), trouble);
    }
}
