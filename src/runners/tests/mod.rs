//! Runs the gate on small projects with the real tools.

mod cargo;
mod detection;
mod go;
mod junit;
mod mocha;
mod naming;
mod node;
mod node_test;
mod pytest;
mod suite;
mod unittest;

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use crate::base::RepoPath;
use crate::base::process::Cancel;
use crate::contract::{Scenario, Selector};
use crate::gates::test_runs::{ScenarioToRun, TestEnv, judge};
use crate::settings::Settings;
use crate::source::Tree;
use crate::verdict::{Check, TestResult, Verdict};

struct Project {
    dir: TempDir,
    files: Vec<RepoPath>,
    timeout: Duration,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::Builder::new().prefix("project").tempdir().unwrap();
        let mut project = Self { dir, files: vec![], timeout: Duration::from_secs(60) };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    fn write(&mut self, path: &str, text: &str) {
        let file = self.dir.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        self.files.push(path.into());
        self.files.sort();
        self.files.dedup();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.path().join(path)).unwrap()
    }

    fn with_env<T>(&self, work: impl FnOnce(&TestEnv) -> T) -> T {
        let root = self.dir.path();
        work(&TestEnv {
            tree: Tree { root, files: &self.files },
            home: root,
            settings: &Settings::load(root).unwrap(),
            code_dir: &RepoPath::default(),
            timeout: self.timeout,
            jobs: 2,
            scratch: None,
            sandbox: None,
            timings: &HashMap::new(),
            cancel: &Cancel::new(),
        })
    }

    /// Judges one scenario for each row, all at once.
    /// A row is `selector`, `selector @ package`, or several with ` & `.
    #[track_caller]
    fn expect(&self, rows: &[(&str, Verdict)]) -> Checks {
        let selector = |text: &str| {
            let (filter, package) = text.split_once(" @ ").map_or((text, None), |(a, b)| (a, Some(b.to_owned())));
            Selector { filter: filter.into(), package, ..Selector::default() }
        };
        let scenario = |row: &str| Scenario {
            name: row.into(),
            selectors: row.split(" & ").filter(|text| !text.is_empty()).map(selector).collect(),
            ..Scenario::default()
        };
        let scenarios: Vec<_> = rows.iter().map(|(row, _)| scenario(row)).collect();
        let bounds: Vec<_> = scenarios.iter().map(|scenario| ScenarioToRun { scenario, runner: None }).collect();
        let judged = self.with_env(|env| judge(&bounds, env, &|_| {}).unwrap());
        let checks: Vec<_> = judged.into_iter().map(|judged| judged.check).collect();
        let wrong = checks.iter().zip(rows).filter(|(check, (_, expected))| check.verdict != *expected);
        let wrong: Vec<_> =
            wrong.map(|(check, _)| format!("{}: {:?}: {}", check.name, check.verdict, check.reason)).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        Checks(checks)
    }
}

struct Checks(Vec<Check>);

impl Checks {
    fn of(&self, row: &str) -> &Check {
        self.0.iter().find(|check| check.name == row).unwrap()
    }

    fn test(&self, row: &str) -> &TestResult {
        self.of(row).tests().next().unwrap()
    }

    #[track_caller]
    fn says(&self, row: &str, pieces: &[&str]) {
        let reason = &self.of(row).reason;
        assert!(pieces.iter().all(|piece| reason.contains(piece)), "{row}: {reason}");
    }

    #[track_caller]
    fn has_source(&self, row: &str, at: &str) {
        assert_eq!(self.test(row).source.as_ref().map(|source| source.at.to_string()).as_deref(), Some(at));
    }
}
