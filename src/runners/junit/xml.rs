//! Reads the test cases of a JUnit XML report. The format has no standard, so each tool's habits are noted here.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use roxmltree::{Document, Node, NodeId, ParsingOptions};

use crate::base::RepoPath;
use crate::base::text::{count, regex};
use crate::runners::report::{ReportedResult, TestKey, TestReport};
use crate::runners::{RunnerRequest, ToolError, millis};
use crate::verdict::Verdict;

static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"([\w./-]+\.\w+):(?:line )?([0-9]+)"));
/// A colour code or another character that XML forbids, written as it is or as a reference.
static FORBIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    let escape = r"(?:\x1b|&#0*27;|&#x0*1[bB];)";
    regex(&format!(r"{escape}\[[0-9;]*[a-zA-Z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x{{fffe}}\x{{ffff}}]|&#(x?)([0-9a-fA-F]+);"))
});
/// The name that stands for tests which a suite counts as skipped and does not list.
const UNLISTED: &str = "(unlisted tests)";

/// Records the report's cases, and tells whether it shows a failure.
pub fn read(request: &RunnerRequest, bytes: &[u8], report: &mut TestReport) -> Result<bool, roxmltree::Error> {
    let text = String::from_utf8_lossy(bytes);
    let text = FORBIDDEN.replace_all(text.trim_start_matches('\u{feff}').trim_start(), keep_if_allowed);
    let document = Document::parse_with_options(&text, ParsingOptions { allow_dtd: true, ..Default::default() })?;
    let failed_suites: HashMap<_, _> = document.descendants().filter_map(failure_outside_tests).collect();
    let (mut shows_failure, files) = (false, FileFinder::new(request));
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let own = result(request, case);
        shows_failure |= own.verdict == Verdict::Fail || !failed_suites.is_empty();
        // `node --test` names a case after a file that fails to load, or whose hook fails.
        let file = request.repo_path(&request.dir(), case.attribute("name").unwrap_or_default());
        if own.verdict == Verdict::Fail && request.env.tree.files.binary_search(&file).is_ok() {
            report
                .mark_broken(file.clone(), ToolError::quoting(&format!("{file} failed outside any test"), &own.output));
        }
        let suite_failure = case.ancestors().find_map(|suite| failed_suites.get(&suite.id()));
        let doubted = suite_failure.filter(|_| own.verdict == Verdict::Pass).map(|cause| {
            ReportedResult::new(Verdict::Uncertain, format!("its suite failed outside any test: {cause}"))
        });
        report.record(key(case, &files), doubted.unwrap_or(own));
    }
    for suite in document.descendants().filter(|node| node.has_tag_name("testsuite")) {
        if let unlisted @ 1.. = unlisted_skips(suite) {
            let message =
                format!("skipped: the report counts {} in this suite that it does not list", count(unlisted, "test"));
            let listed = suite.children().find_map(mocha_titles);
            let mut parts = listed.map_or_else(|| suite_names(suite, ""), |(groups, _)| groups);
            parts.push(UNLISTED.into());
            report.record(TestKey { file: files.of(suite), parts }, ReportedResult::new(Verdict::Skip, message));
        }
    }
    Ok(shows_failure)
}

fn keep_if_allowed(found: &Captures) -> String {
    let radix = |mark: &str| if mark.is_empty() { 10 } else { 16 };
    let code = found.get(2).and_then(|digits| u32::from_str_radix(digits.as_str(), radix(&found[1])).ok());
    let is_allowed = matches!(code, Some(0x9 | 0xa | 0xd | 0x20..=0xd7ff | 0xe000..=0xfffd | 0x1_0000..=0x10_ffff));
    if is_allowed { found[0].to_owned() } else { String::new() }
}

/// Mocha counts a skipped test in its suite's `tests`, and writes no case for it.
fn unlisted_skips(suite: Node) -> usize {
    let number = |node: Node, name| node.attribute(name).and_then(|number| number.parse::<usize>().ok());
    // pytest counts each subtest and each failed teardown too, but then its `skipped` agrees with its cases.
    let has_skips = |node: Node| {
        let listed = || node.descendants().filter(|node| node.has_tag_name("skipped")).count();
        number(node, "skipped").is_some_and(|skipped| skipped > listed())
    };
    let listed = suite.descendants().filter(|node| node.has_tag_name("testcase")).count();
    let unlisted = number(suite, "tests").unwrap_or(0).saturating_sub(listed);
    if unlisted > 0 && suite.ancestors().any(has_skips) { unlisted } else { 0 }
}

/// The suite in which a set-up or a teardown failed, and the message.
fn failure_outside_tests<'a>(node: Node<'a, '_>) -> Option<(NodeId, &'a str)> {
    let holder = node.parent().filter(|_| ["failure", "error"].contains(&node.tag_name().name()))?;
    let suite = match holder.tag_name().name() {
        "testsuite" | "testsuites" => holder,
        "testcase" if stands_for_its_suite(holder) => holder.parent()?,
        _ => return None,
    };
    Some((suite.id(), node.attribute("message").or(node.text()).unwrap_or_default()))
}

/// Surefire gives such a case no name or the name of its class, and Gradle has names of its own.
fn stands_for_its_suite(case: Node) -> bool {
    let name = case.attribute("name").unwrap_or_default();
    let suite = case.parent().and_then(|suite| suite.attribute("name"));
    ["", "executionError", "initializationError", "classMethod"].contains(&name)
        || case.attribute("classname") == Some(name) && suite == Some(name)
}

/// The names of the suites around a node, outermost first.
fn suite_names(node: Node, except: &str) -> Vec<String> {
    let suites = node.ancestors().filter(|node| node.has_tag_name("testsuite"));
    let names = suites.filter_map(|suite| suite.attribute("name")).filter(|name| *name != except).map(str::trim);
    let mut names: Vec<_> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    names.reverse();
    names
}

/// Mocha gives a test's title as the class, and all its titles as the name. It writes nested suites one after
/// another, so the groups around the test are among the suites before it.
fn mocha_titles(case: Node) -> Option<(Vec<String>, String)> {
    let (suite, title) = (case.parent()?, case.attribute("classname")?);
    let mut rest = case.attribute("name")?.strip_suffix(title)?.strip_suffix(' ')?;
    rest.strip_suffix(suite.attribute("name")?)?;
    let mut groups = Vec::new();
    for name in suite.prev_siblings().filter_map(|suite| suite.attribute("name")) {
        if rest == name {
            break;
        }
        if let Some(outer) = rest.strip_suffix(name).and_then(|outer| outer.strip_suffix(' ')) {
            groups.push(name.to_owned());
            rest = outer;
        }
    }
    groups.push(rest.into());
    groups.reverse();
    Some((groups, title.into()))
}

fn key(case: Node, files: &FileFinder) -> TestKey {
    if let Some((groups, title)) = mocha_titles(case) {
        return TestKey { file: files.of(case), parts: [groups, vec![title]].concat() };
    }
    // `node --test` gives every case this class.
    let class = case.attribute("classname").filter(|class| *class != "test").unwrap_or_default();
    let name = case.attribute("name").unwrap_or_default();
    // The JVM sets a nested class off with `$`, and .NET with `+`. A class with spaces is a title.
    let classes = class.split(|c| c == '.' || matches!(c, '$' | '+') && !class.contains(' ')).filter(|_| class != name);
    let own = classes.chain(name.split(" > ").flat_map(|title| title.split("::")));
    let mut parts = suite_names(case, class);
    parts.extend(own.map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned));
    TestKey { file: files.of(case), parts }
}

/// Finds the project's file that a case or a suite names: by its path, as a Python module, or as a class.
struct FileFinder<'a> {
    request: &'a RunnerRequest<'a>,
    /// The source files that are named after their class, by that name.
    classes: HashMap<&'a str, Vec<&'a RepoPath>>,
}

impl<'a> FileFinder<'a> {
    fn new(request: &'a RunnerRequest<'a>) -> Self {
        let mut classes = HashMap::<_, Vec<_>>::new();
        for file in request.env.tree.files.iter().filter(|file| file.is_within(&request.runner.dir)) {
            if let Some((class, "java" | "kt" | "scala" | "groovy")) = file.file_name().split_once('.') {
                classes.entry(class).or_default().push(file);
            }
        }
        Self { request, classes }
    }

    fn of(&self, node: Node) -> Option<RepoPath> {
        let class = node.attribute("classname").unwrap_or_default();
        let modules = class.match_indices('.').map(|(at, _)| &class[..at]).chain([class]);
        let paths = node.ancestors().filter_map(|node| node.attribute("file")).chain([class]).map(str::to_owned);
        let paths = paths.chain(modules.map(|module| format!("{}.py", module.replace('.', "/"))));
        let is_there = |file: &RepoPath| self.request.env.tree.files.binary_search(file).is_ok();
        let by_path = paths.map(|path| self.request.repo_path(&self.request.dir(), path)).find(is_there);
        by_path.or_else(|| self.of_class(class.split(['$', '+']).next()?))
    }

    /// The only file whose path ends with the class's package and name.
    fn of_class(&self, class: &str) -> Option<RepoPath> {
        let (package, name) = class.rsplit_once('.').unwrap_or(("", class));
        let (files, folder) = (self.classes.get(name)?, package.replace('.', "/"));
        let mut fitting = files.iter().filter(|file| file.parent().is_some_and(|dir| dir.as_ref().ends_with(&folder)));
        fitting.next().filter(|_| fitting.next().is_none()).map(|&file| file.clone())
    }
}

fn result(request: &RunnerRequest, case: Node) -> ReportedResult {
    let child = |names: &[&str]| case.children().find(|node| names.contains(&node.tag_name().name()));
    let text = |node: Node| node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect::<String>();
    let said =
        |node: Node| node.attribute("message").filter(|said| !said.is_empty()).map_or_else(|| text(node), Into::into);
    let has_status = |words: &[&str]| {
        ["status", "result"].iter().filter_map(|&key| case.attribute(key)).any(|word| words.contains(&word))
    };
    // Playwright lists a test's annotations as properties, and `test.fail()` adds this one.
    let expects_failure = child(&["properties"])
        .is_some_and(|properties| properties.children().any(|property| property.attribute("name") == Some("fail")));
    let (failure, skipped) = (child(&["failure", "error"]), child(&["skipped"]));
    let (verdict, message) = match (failure, skipped) {
        (_, Some(skipped)) if skipped.attribute("type") == Some("todo") => (Verdict::Skip, "marked as todo".into()),
        (Some(failure), _) => (Verdict::Fail, said(failure)),
        (_, Some(skipped)) => (Verdict::Skip, format!("skipped {}", said(skipped))),
        _ if has_status(&["fail", "failed", "error"]) => (Verdict::Fail, "failed".into()),
        _ if has_status(&["notrun", "skipped", "disabled", "suppressed"]) => (Verdict::Skip, "not run".into()),
        _ if expects_failure => (Verdict::Skip, "marked as expected to fail".into()),
        _ => (Verdict::Pass, String::new()),
    };
    let earlier_try = child(&["flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun"]);
    let trace = failure.map(text).unwrap_or_default();
    let failed_at = PLACE.captures_iter(&trace).find_map(|place| {
        // A JVM's trace has no folders.
        let by_name = || {
            let mut namesakes = request.env.tree.files.iter().filter(|file| file.file_name() == &place[1]);
            let only = namesakes.next().filter(|_| namesakes.next().is_none());
            request.location(request.env.tree.root, only?.as_str(), &place[2])
        };
        request.location(&request.dir(), &place[1], &place[2]).or_else(by_name)
    });
    let printed = [earlier_try, child(&["system-out"]), child(&["system-err"])].into_iter().flatten().map(text);
    let output = [trace].into_iter().chain(printed).collect::<Vec<_>>().join("\n");
    let seconds = case.attribute("time").and_then(|time| time.parse().ok()).unwrap_or(0.0);
    let millis = millis(std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default());
    ReportedResult { verdict, message, failed_at, output, millis, was_retried: earlier_try.is_some() }
}
