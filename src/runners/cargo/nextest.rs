//! The tests of a project that uses cargo-nextest may rely on having a process each, and on its variables.

use std::ffi::OsString;

use cargo_metadata::Artifact;

use crate::base::RepoPath;
use crate::runners::RunnerRequest;

/// Where a project usually writes its own test command.
const SCRIPTS: [&str; 5] = [".github/workflows/", ".gitlab-ci.yml", "Makefile", "justfile", "Justfile"];
/// Its presence tells that a test program's environment is nextest's.
pub const MARK: &str = "NEXTEST";

pub fn is_used(request: &RunnerRequest) -> bool {
    let tree = request.env.tree;
    let is_script = |file: &RepoPath| SCRIPTS.iter().any(|script| file.as_str().starts_with(script));
    request.dir().join(".config/nextest.toml").is_file()
        || tree.files.iter().any(|file| is_script(file) && tree.text(file).is_some_and(|t| t.contains("nextest run")))
}

/// What nextest sets for every test of the program `built`. Only integration tests are told of their package's binaries.
pub fn variables(
    request: &RunnerRequest,
    built: &Artifact,
    package: &str,
    all: &[Artifact],
) -> Vec<(OsString, OsString)> {
    let target = &built.target;
    let binary_id = match target.kind.first() {
        _ if target.is_test() => format!("{package}::{}", target.name),
        Some(kind) if target.is_bin() || target.is_bench() || target.is_example() => {
            format!("{package}::{kind}/{}", target.name)
        }
        _ => package.to_owned(),
    };
    let mut variables: Vec<(OsString, OsString)> = vec![
        (MARK.into(), "1".into()),
        ("NEXTEST_RUN_ID".into(), format!("00000000-0000-4000-8000-{:012x}", std::process::id()).into()),
        ("NEXTEST_PROFILE".into(), std::env::var_os("NEXTEST_PROFILE").unwrap_or("default".into())),
        ("NEXTEST_EXECUTION_MODE".into(), "process-per-test".into()),
        ("NEXTEST_ATTEMPT".into(), "1".into()),
        ("NEXTEST_TEST_GROUP".into(), "@global".into()),
        ("NEXTEST_BINARY_ID".into(), binary_id.into()),
        ("NEXTEST_WORKSPACE_ROOT".into(), request.dir().components().collect::<std::path::PathBuf>().into()),
    ];
    let is_own_binary =
        |other: &&Artifact| other.package_id == built.package_id && other.target.is_bin() && !other.profile.test;
    for binary in all.iter().filter(is_own_binary).filter(|_| target.is_test()) {
        let (name, Some(path)) = (&binary.target.name, &binary.executable) else { continue };
        for name in [name.clone(), name.replace('-', "_")] {
            variables.push((format!("NEXTEST_BIN_EXE_{name}").into(), path.into()));
        }
    }
    variables
}
