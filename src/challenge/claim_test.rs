//! Runs a claim's test in a scratch copy.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path};

use super::ChallengeRequest;
use crate::base::{RepoPath, Result, text};
use crate::contract::{Scenario, Selector};
use crate::gates::runner_files::may_change_how_tests_run;
use crate::gates::test_runs::{ScenarioToRun, TestEnv, judge};
use crate::scratch::{Checkout, Trust, sandbox_for_copy};
use crate::source::Tree;
use crate::vcs::ObjectId;
use crate::verdict::challenge::{ClaimTest, TestOutcome};
use crate::verdict::{TestResult, Verdict};

/// `code` is the snapshot or base.
pub fn run(request: &ChallengeRequest, test: &ClaimTest, code: &ObjectId) -> Result<TestOutcome> {
    let (copy, mut files) = (Checkout::new(request.repo, code, Trust::Confined)?, request.repo.files_in(code)?);
    let sandbox = sandbox_for_copy(&copy, &request.settings.sandbox)?;
    let path = match add_file(&copy.dir, test) {
        Ok(path) => path,
        Err(why) => return Ok(TestOutcome::DidNotRun(format!("its file {} {why}", test.path))),
    };
    files.insert(files.partition_point(|file| *file < path), path.clone());
    let env = TestEnv {
        tree: Tree { root: &copy.dir, files: &files },
        home: &request.repo.root,
        settings: request.settings,
        code_dir: &RepoPath::default(),
        timeout: request.timeout,
        jobs: request.jobs,
        scratch: Some(&copy),
        sandbox: Some(&sandbox),
        timings: &HashMap::new(),
        cancel: request.cancel,
    };
    let selector = Selector { filter: test.selector.trim().into(), ..Selector::default() };
    let scenario = Scenario { selectors: vec![selector], ..Scenario::default() };
    let judged = judge(&[ScenarioToRun { scenario: &scenario, runner: request.runner }], &env, &|_| {})?;
    let Some(check) = judged.first().map(|judged| &judged.check) else { return Ok(no_such_test(test)) };

    // The selector may also name one of the project's tests, whose result says nothing about the claim.
    let is_own = |result: &&TestResult| match &result.source {
        Some(source) => source.at.path == path,
        None => result.id.contains(path.as_str()),
    };
    let own: Vec<_> = check.tests().filter(is_own).collect();
    let short = |message: &str| text::shortened(&text::one_line(message), 400);
    Ok(match own.iter().find(|result| result.verdict == Verdict::Fail) {
        Some(failed) => TestOutcome::Fails(short(&failed.message)),
        None if !own.is_empty() && own.iter().all(|result| result.verdict == Verdict::Pass) => TestOutcome::Passes,
        None if own.is_empty() && check.tests().next().is_some() => no_such_test(test),
        None => TestOutcome::DidNotRun(short(&check.reason)),
    })
}

fn no_such_test(test: &ClaimTest) -> TestOutcome {
    TestOutcome::DidNotRun(format!("`{}` names no test in {}", test.selector, test.path))
}

/// The error says why the file is refused.
fn add_file(root: &Path, test: &ClaimTest) -> Result<RepoPath, String> {
    let is_plain = |part: Component| match part {
        Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
        other => other == Component::CurDir,
    };
    let file = root.join(&test.path);
    let path = RepoPath::relative(root, &file);
    let is_behind_a_link = || file.ancestors().take_while(|folder| *folder != root).any(Path::is_symlink);
    if !Path::new(&test.path).components().all(is_plain) || is_behind_a_link() {
        return Err("lies outside the code".into());
    }
    if file.exists() {
        return Err("exists already, and a claim may only add a file".into());
    }
    if may_change_how_tests_run(&path) {
        return Err("would change how the tests run".into());
    }
    let created = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&file));
    let written = created.and_then(|mut file| file.write_all(test.content.as_bytes()));
    written.map(|()| path).map_err(|cause| format!("cannot be written: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claims_file_is_new_and_lies_in_the_copy() {
        let folder = tempfile::tempdir().unwrap();
        let (root, outside) = (folder.path().join("copy"), folder.path().join("outside"));
        for dir in [&root, &outside] {
            fs::create_dir(dir).unwrap();
        }
        fs::write(root.join("old.rs"), "old").unwrap();
        std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
        let add =
            |path: &str| add_file(&root, &ClaimTest { path: path.into(), content: "new".into(), selector: "".into() });
        let absolute = outside.join("a.rs").display().to_string();
        for path in ["../outside/a.rs", &absolute, "link/a.rs", ".git/hooks/a", "old.rs", "", "conftest.py", "a\0b"] {
            assert!(add(path).is_err(), "{path}");
        }
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
        assert_eq!(fs::read_to_string(root.join("old.rs")).unwrap(), "old");
        assert_eq!(add("./tests/new/a.rs"), Ok("tests/new/a.rs".into()));
    }
}
