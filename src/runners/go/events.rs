//! Reads the JSON events of one `go test`, and records the results in the report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::listing::Module;
use super::{Mode, Target, folder, function_of};
use crate::base::RepoPath;
use crate::base::process::{Bounded, Ending, Finished, Stream, Watcher};
use crate::base::text::regex;
use crate::runners::hangs::HangDetector;
use crate::runners::report::{ReportedResult, TestKey, TestReport};
use crate::runners::{ErrorScope, RunnerEvent, RunnerRequest, ToolError, excerpt, millis};
use crate::settings::RunnerKind;
use crate::verdict::Verdict;

static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s+(\S+\.go):([0-9]+)"));
static LATE_FAILURE: LazyLock<Regex> = LazyLock::new(|| regex(r"^panic: \w+ in goroutine after (\S+) has completed"));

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
struct PackageRun {
    targets: Vec<Target>,
    /// The file of each target, by the name of its function.
    files: HashMap<String, RepoPath>,
    state: PackageState,
    /// What the package printed outside any test.
    output: Bounded,
    has_failed: bool,
    has_failed_test: bool,
    has_closing_line: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum PackageState {
    #[default]
    Waiting,
    /// It crashed, or was killed along with another package.
    CutShort,
    Complete,
    /// It does not build, or failed outside its tests.
    Broken,
}

pub struct EventReader<'a, 'r> {
    request: &'a RunnerRequest<'a>,
    module: &'r Module,
    mode: Mode,
    report: &'r mut TestReport<'a>,
    /// The packages, by their folders.
    packages: BTreeMap<RepoPath, PackageRun>,
    activity: HangDetector,
    outputs: HashMap<(RepoPath, String), Bounded>,
    build_outputs: HashMap<String, Bounded>,
    /// The tests that failed in this process.
    failed: BTreeMap<TestKey, ReportedResult>,
}

impl Watcher for EventReader<'_, '_> {
    fn line(&mut self, stream: Stream, line: &str) {
        let (Stream::Out, Ok(event)) = (stream, serde_json::from_str::<Event>(line)) else { return };
        if event.action == "build-output" {
            self.build_outputs.entry(event.import_path).or_default().push(event.output.as_bytes());
        } else if let Some(dir) = self.module.folder_of(&event.package) {
            self.read_late_failure(&dir, &event);
            if event.test.is_empty() {
                self.read_package_event(&dir, &event);
            } else {
                self.read_test_event(&dir, &event);
            }
        }
    }

    fn is_overdue(&mut self) -> bool {
        self.activity.stalled().next().is_some()
    }
}

impl<'a, 'r> EventReader<'a, 'r> {
    pub fn new(
        request: &'a RunnerRequest<'a>,
        module: &'r Module,
        targets: &BTreeSet<Target>,
        mode: Mode,
        report: &'r mut TestReport<'a>,
    ) -> Self {
        let mut packages = BTreeMap::<_, PackageRun>::new();
        for target in targets {
            packages.entry(folder(target)).or_default().targets.push(target.clone());
        }
        // Of two namesakes in one package, the target is the one that gets the result.
        for test in module.tests.iter().filter(|_| mode == Mode::WholeModule).chain(targets) {
            let files = &mut packages.entry(folder(test)).or_default().files;
            files.extend(test.file.clone().map(|file| (test.parts[0].clone(), file)));
        }
        let (activity, (outputs, build_outputs, failed)) = (HangDetector::new(request.env.timeout), Default::default());
        Self { request, module, mode, report, packages, activity, outputs, build_outputs, failed }
    }

    /// A test that runs only because another package's target has its name gets no file, and no result.
    /// A test from a file that git ignores is filed under a pattern for its package's files.
    fn key(&self, dir: &RepoPath, name: &str) -> TestKey {
        let parts: Vec<_> = name.split('/').map(str::to_owned).collect();
        let file = self.packages.get(dir).and_then(|package| package.files.get(&parts[0])).cloned();
        TestKey { file: file.or_else(|| (self.mode == Mode::WholeModule).then(|| dir.join("*_test.go"))), parts }
    }

    /// Go prints such a failure in the output of whichever test is running at the time.
    fn read_late_failure(&mut self, dir: &RepoPath, event: &Event) {
        if let Some(found) = LATE_FAILURE.captures(&event.output) {
            self.report.record(self.key(dir, &found[1]), ReportedResult::new(Verdict::Fail, event.output.trim()));
        }
    }

    fn read_package_event(&mut self, dir: &RepoPath, event: &Event) {
        let package = self.packages.entry(dir.clone()).or_default();
        match event.action.as_str() {
            "start" => _ = self.activity.touch(dir.as_str()),
            "output" => {
                package.has_closing_line |= matches!(event.output.as_str(), "PASS\n" | "FAIL\n");
                package.output.push(event.output.as_bytes());
            }
            "pass" | "skip" | "fail" => {
                package.has_failed = event.action == "fail";
                if let Some(errors) = self.build_outputs.get(&event.failed_build) {
                    package.output = errors.clone();
                    // `./...` leaves out such a package, and naming it should do no more than that.
                    let is_hidden = format!("package {}: build constraints exclude all", event.package);
                    package.has_failed &= !errors.clone().into_text().contains(&is_hidden);
                }
                let running = self.activity.close(dir.as_str()).map(|group| group.running).unwrap_or_default();
                let is_explained = !package.has_failed || package.has_failed_test;
                package.state = match (package.has_closing_line || !package.has_failed, running.is_empty()) {
                    (true, true) if is_explained => PackageState::Complete,
                    (_, true) if !is_explained => PackageState::Broken,
                    _ => PackageState::CutShort,
                };
                let functions: BTreeSet<_> = running.iter().map(|test| &test.parts[0]).collect();
                if functions.len() == 1 && !package.has_failed_test {
                    for test in &running {
                        self.end(dir, test, Verdict::Fail, Some("the process died"), 0);
                    }
                }
            }
            _ => {}
        }
    }

    fn read_test_event(&mut self, dir: &RepoPath, event: &Event) {
        let test = self.key(dir, &event.test);
        let mut verdict = match event.action.as_str() {
            "output" => {
                return self
                    .outputs
                    .entry((dir.clone(), event.test.clone()))
                    .or_default()
                    .push(event.output.as_bytes());
            }
            "run" | "cont" => {
                self.request.announce(&format!("running {}", event.test));
                self.activity.touch(dir.as_str()).running.insert(test);
                return;
            }
            "pause" => {
                self.activity.touch(dir.as_str()).running.remove(&test);
                return;
            }
            "pass" => Verdict::Pass,
            "fail" => Verdict::Fail,
            "skip" => Verdict::Skip,
            _ => return,
        };
        self.packages.entry(dir.clone()).or_default().has_failed_test |= verdict == Verdict::Fail;
        self.activity.touch(dir.as_str()).running.remove(&test);
        let took = std::time::Duration::try_from_secs_f64(event.elapsed).unwrap_or_default();
        let is_fuzz_test = test.parts.len() == 1 && event.test.starts_with("Fuzz");
        if verdict == Verdict::Pass && is_fuzz_test && self.report.results_from(&test).all(|(ran, _)| *ran == test) {
            let why = b"it has no seeds, so its function never ran; add one with f.Add\n";
            self.outputs.entry((dir.clone(), event.test.clone())).or_default().push(why);
            verdict = Verdict::Skip;
        }
        self.end(dir, &test, verdict, None, millis(took));
        if test.parts.len() == 1 {
            // The subtests of a function that did not pass may yet become uncertain.
            let ended = self.report.results_from(&test).map(|(ended, _)| ended);
            self.report.preview(ended.filter(|ended| verdict == Verdict::Pass || **ended == test));
        }
    }

    fn end(&mut self, dir: &RepoPath, test: &TestKey, verdict: Verdict, cause: Option<&str>, millis: u64) {
        let output = self.outputs.remove(&(dir.clone(), test.name(RunnerKind::Go))).unwrap_or_default().into_text();
        if test.file.is_none() {
            return;
        }
        let is_framing = |line: &&str| line.starts_with("=== ") || line.trim_start().starts_with("--- ");
        let said = output.lines().filter(|line| !is_framing(line)).map(str::trim).collect::<Vec<_>>().join("\n");
        let message = match (verdict, cause) {
            (Verdict::Pass, _) => String::new(),
            (Verdict::Skip, _) => format!("skipped: {said}"),
            (_, Some(cause)) => format!("{cause}\n{said}"),
            _ if said.is_empty() && self.has_failed_subtest(test) => "see its subtests".into(),
            _ => said,
        };
        let dir = self.request.env.tree.root.join(dir);
        let mut places = PLACE.captures_iter(&output).filter(|_| verdict == Verdict::Fail);
        let failed_at = places.find_map(|place| self.request.location(&dir, &place[1], &place[2]));
        let result = ReportedResult { failed_at, output, millis, ..ReportedResult::new(verdict, message) };
        if verdict == Verdict::Fail {
            // Go prints a subtest's panic in its parent's output.
            for subtest in failed_subtests(&self.failed, test).filter(|_| result.message.contains("panic: ")) {
                self.report.record(subtest.clone(), result.clone());
            }
            self.failed.insert(test.clone(), result.clone());
        }
        self.report.record(test.clone(), result);
    }

    fn has_failed_subtest(&self, test: &TestKey) -> bool {
        failed_subtests(&self.failed, test).next().is_some()
    }

    fn failed_parents(&self, target: &Target) -> impl Iterator<Item = (&TestKey, &ReportedResult)> {
        let parent = |length| TestKey { file: target.file.clone(), parts: target.parts[..length].to_vec() };
        (1..target.parts.len()).filter_map(move |length| self.failed.get_key_value(&parent(length)))
    }

    /// Whether another test's failure would hide a failure of the target's parent, or of `TestMain`.
    pub fn may_be_masked(&self, target: &Target) -> bool {
        let dir = folder(target);
        self.failed_parents(target).any(|(parent, _)| self.has_failed_subtest(parent))
            || self.module.with_main.contains(&dir) && self.packages.get(&dir).is_some_and(|p| p.has_failed_test)
    }

    /// The folder of each package that Go reported as failed, with what it printed outside its tests.
    pub fn failed_packages(&self) -> impl Iterator<Item = (RepoPath, String)> {
        let failed = self.packages.iter().filter(|(_, package)| package.has_failed);
        failed.map(|(dir, package)| (dir.clone(), package.output.clone().into_text()))
    }

    fn fail_stalled_tests(&mut self) {
        let stalled: Vec<_> =
            self.activity.stalled().map(|(dir, group)| (RepoPath::from(dir), group.running.clone())).collect();
        let (why, took) = (self.request.timed_out(), millis(self.request.env.timeout));
        for (dir, running) in stalled {
            for test in &running {
                self.end(&dir, test, Verdict::Fail, Some(&why), took);
            }
            if let Some(package) = self.packages.get_mut(&dir).filter(|_| running.is_empty()) {
                package.output.push(b"it hung outside any test");
                package.state = PackageState::Broken;
            }
        }
    }

    /// Records what follows from the end of the process.
    pub fn conclude(&mut self, finished: &Finished) {
        if finished.ending == Ending::TimedOut {
            self.fail_stalled_tests();
        }
        // Before Go 1.24, the compiler's messages went to stderr.
        self.packages.values_mut().for_each(|package| package.output.push(finished.stderr.as_bytes()));
        // The output of a crash belongs to whichever test was running.
        for ((dir, _), output) in std::mem::take(&mut self.outputs) {
            self.packages.entry(dir).or_default().output.push(output.into_text().as_bytes());
        }
        let packages = self.packages.iter().map(|(dir, package)| (dir.clone(), package.state, package.targets.clone()));
        for (dir, state, targets) in packages.collect::<Vec<_>>() {
            match state {
                PackageState::Broken => self.mark_broken(&dir, "cannot run the package"),
                // `./...` says nothing of a package that build constraints hide.
                PackageState::Waiting if self.mode == Mode::WholeModule && finished.ending != Ending::TimedOut => {
                    self.packages.entry(dir).or_default().state = PackageState::Complete;
                }
                _ => targets.into_iter().filter(|t| t.parts.len() > 1).for_each(|t| self.conclude_subtest(t)),
            }
        }
    }

    fn conclude_subtest(&mut self, target: Target) {
        let function = function_of(&target);
        let has_subtests = self.report.results_from(&function).any(|(test, _)| *test != function);
        let stopped = self.report.result(&function).filter(|result| result.verdict != Verdict::Pass && !has_subtests);
        // A subtest may well assert through its parent's `t`.
        let doubted = self.failed_parents(&target).find(|(parent, _)| !self.has_failed_subtest(parent));
        let doubted = doubted.map(|(parent, result)| {
            let message = format!("its parent {} failed: {}", parent.name(RunnerKind::Go), result.message);
            ReportedResult { verdict: Verdict::Uncertain, message, ..result.clone() }
        });
        if let Some(result) = stopped.cloned().or(doubted) {
            self.report.record(target, result);
        }
    }

    /// Whether running the target again would tell nothing new.
    pub fn has_settled(&self, target: &Target) -> bool {
        let has_failed = |prefix: &str| {
            let function = function_of(target);
            let mut results = self.report.results_from(&function);
            results
                .any(|(test, result)| result.verdict == Verdict::Fail && test.name(RunnerKind::Go).starts_with(prefix))
        };
        let state = self.packages.get(&folder(target)).map(|package| package.state);
        matches!(state, Some(PackageState::Complete | PackageState::Broken))
            || self.report.result(target).is_some()
            || target.name(RunnerKind::Go).strip_suffix('*').is_some_and(has_failed)
    }

    pub fn mark_broken(&mut self, dir: &RepoPath, what: &str) {
        let Some(package) = self.packages.get(dir) else { return };
        let output = package.output.clone().into_text();
        let error = ToolError { cause: format!("go test {what}: {}", excerpt(&output)), output };
        if !self.request.is_by_name() {
            return self.request.send(RunnerEvent::Error(ErrorScope::Package(dir.clone()), error));
        }
        for target in &package.targets {
            self.report.list(target.clone());
            self.report.mark_broken(target.file.clone().unwrap_or_default(), error.clone());
        }
    }
}

fn failed_subtests<'a>(
    failed: &'a BTreeMap<TestKey, ReportedResult>,
    parent: &'a TestKey,
) -> impl Iterator<Item = &'a TestKey> {
    let later = failed.range(parent..).map(|(test, _)| test).skip_while(move |test| *test == parent);
    later.take_while(move |test| test.is_beneath(parent))
}
