//! Makes cargo's command lines from the runner's `command`.

use std::path::Path;
use std::process::Command;

use crate::base::process;
use crate::runners::{RunnerRequest, ToolError};

const PACKAGE_FLAGS: [&str; 4] = ["-p", "--package", "--workspace", "--all"];
const TARGET_FLAGS: [&str; 10] = [
    "--tests",
    "--test",
    "--lib",
    "--bins",
    "--bin",
    "--examples",
    "--example",
    "--benches",
    "--bench",
    "--all-targets",
];

/// The values of a flag in the runner's command, written as `--flag value` or as `--flag=value`.
pub fn values<'a>(request: &RunnerRequest<'a>, flag: &'a str) -> impl Iterator<Item = &'a str> {
    let words = &request.runner.command;
    words.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(flag)? {
        "" => words.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

fn has_any(request: &RunnerRequest, flags: &[&str]) -> bool {
    request.runner.command.iter().any(|word| flags.contains(&word.split('=').next().unwrap_or_default()))
}

pub fn chooses_packages(request: &RunnerRequest) -> bool {
    has_any(request, &PACKAGE_FLAGS)
}

/// Cargo runs no doctests for such a command.
pub fn chooses_targets(request: &RunnerRequest) -> bool {
    has_any(request, &TARGET_FLAGS)
}

/// `cargo test` for one package, or for the whole workspace.
pub fn test(request: &RunnerRequest, package: Option<&str>) -> Result<Command, ToolError> {
    let mut runner = request.runner.clone();
    if request.env.scratch.is_some()
        && let Some(at) = runner.command.iter().position(|word| word.split('=').next() == Some("--target-dir"))
    {
        let length = if runner.command[at].contains('=') { 1 } else { 2 };
        runner.command.drain(at..runner.command.len().min(at + length));
    }
    let mut command = RunnerRequest { runner: &runner, ..*request }.command(|| {
        let mut cargo = process::command("cargo");
        cargo.arg("test");
        Ok(cargo)
    })?;
    match package {
        _ if chooses_packages(request) => &mut command,
        Some(package) => command.arg(format!("--package={package}")),
        None => command.arg("--workspace"),
    };
    use_scratch_target(request, command.arg("--color=never"));
    // A variable would also reach any cargo that a test starts.
    if let Some(path) = rustc_wrapper(request).map(|path| toml::Value::from(path.to_string_lossy().as_ref())) {
        command.arg(format!("--config=build.rustc-workspace-wrapper={path}"));
        // A backtrace takes longer than most tests, and nobody reads these.
        command.env("RUST_BACKTRACE", "0");
    }
    Ok(command)
}

pub fn rustc_wrapper<'a>(request: &RunnerRequest<'a>) -> Option<&'a Path> {
    request.env.scratch?.rustc_wrapper.as_deref()
}

/// Another subcommand of cargo, for the same toolchain, workspace and settings as the runner's command.
pub fn subcommand(request: &RunnerRequest, name: &str) -> Command {
    let mut command = process::command("cargo");
    command.args(request.runner.command.get(1).filter(|word| word.starts_with('+'))).arg(name);
    for flag in ["--config", "--manifest-path"] {
        command.args(values(request, flag).map(|value| format!("{flag}={value}")));
    }
    request.enter_dir(&mut command);
    command
}

/// `cargo clean` removes only the builds of the profile and the target that it is told of.
pub fn clean<'a>(request: &RunnerRequest, packages: impl Iterator<Item = &'a String>) -> Command {
    let mut command = subcommand(request, "clean");
    command.args(packages.map(|id| format!("--package={id}")));
    command.args(has_any(request, &["--release", "-r"]).then_some("--release"));
    let own_target_dir = request.env.scratch.is_none().then_some("--target-dir");
    for flag in ["--profile", "--target"].into_iter().chain(own_target_dir) {
        command.args(values(request, flag).map(|value| format!("{flag}={value}")));
    }
    use_scratch_target(request, &mut command);
    command
}

/// `build.build-dir` would otherwise put the copy's builds in the working copy's place.
fn use_scratch_target(request: &RunnerRequest, command: &mut Command) {
    if let Some(target) = request.env.scratch.map(|checkout| &checkout.target_dir) {
        command.arg("--target-dir").arg(target).env("CARGO_BUILD_BUILD_DIR", target);
    }
}
