//! Downloads the dependencies that confined code lacks, in a way that runs none of its code or settings.

use std::process::Command;
use std::time::Duration;

use super::discovery::Runners;
use crate::base::process::{self, Cancel, Job, Mode, Sandbox};
use crate::settings::{RunnerKind, Settings};
use crate::source::Tree;

const LONGEST_DOWNLOAD: Duration = Duration::from_secs(300);

/// A failure is not reported here: the build then says what it lacks.
pub fn fetch_dependencies(tree: Tree, settings: &Settings, sandbox: &Sandbox, cancel: &Cancel, say: &dyn Fn(&str)) {
    let succeeds = |command, mode| {
        let job = Job { limit: Some(LONGEST_DOWNLOAD), ..Job::in_mode(command, mode) };
        job.run(cancel, &mut ()).is_ok_and(|finished| finished.succeeded())
    };
    let command = |program: &str, arguments: &[&str], dir: &std::path::Path| -> Command {
        let mut command = process::command(program);
        command.args(arguments).current_dir(dir).env("PWD", dir);
        command
    };
    for runner in Runners::of(tree, settings).all.iter().filter(|_| sandbox.confines()) {
        let dir = tree.root.join(&runner.dir);
        let (look, download) = match runner.kind {
            RunnerKind::Cargo => {
                // Cargo and rustup take their settings from the folder in which they start, and those can name programs.
                let mut download = command("cargo", &["fetch", "--manifest-path"], "/".as_ref());
                download.arg(dir.join("Cargo.toml")).env("CARGO_NET_RETRY", "0");
                (command("cargo", &["fetch", "--target=host-tuple"], &dir), download)
            }
            RunnerKind::Go if !dir.join("vendor").is_dir() => {
                let mut download = command("go", &["mod", "download"], &dir);
                // `go.mod` could name another toolchain.
                download.env("GOTOOLCHAIN", "local");
                (command("go", &["mod", "download"], &dir), download)
            }
            _ => continue,
        };
        if !succeeds(look, Mode::Confined(sandbox.clone())) {
            say("fetching dependencies");
            succeeds(download, Mode::Detached);
        }
    }
}
