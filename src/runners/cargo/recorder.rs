//! Learns the environment that cargo gives each test program. Cargo starts this binary as the program's runner,
//! and it writes down its environment in place of running anything.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use cargo_config2::PathAndArgs;

use crate::base::TempFolder;
use crate::base::process::{self, Job, own_binary};
use crate::runners::RunnerRequest;

/// The first argument of this binary when it is the recorder.
pub const RECORDER_ARGUMENT: &str = "--internal-record-environment";

/// The folder beside the record that holds the kept programs.
const KEPT: &str = "kept";

pub type Environment = HashMap<OsString, OsString>;

/// The recorder's `main`. The arguments are the record's path and the test program's.
pub fn record_environment(mut arguments: impl Iterator<Item = OsString>) -> io::Result<ExitCode> {
    let (record, mut program) = arguments.next().zip(arguments.next()).ok_or(io::ErrorKind::InvalidInput)?;
    let (kept, mut code) = (Path::new(&record).with_file_name(KEPT), ExitCode::SUCCESS);
    if kept.is_dir() {
        let copy = tempfile::tempdir_in(kept)?.keep().join("program");
        fs::hard_link(&program, &copy).or_else(|_| fs::copy(&program, &copy).map(drop))?;
        writeln!(io::stdout(), "{}", copy.display())?;
        (program, code) = (copy.into(), ExitCode::FAILURE);
    }
    let mut entry = [program.as_bytes(), b"\0"].concat();
    for (name, value) in env::vars_os() {
        entry.extend([name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat());
    }
    entry.push(0);
    fs::File::options().append(true).open(record)?.write_all(&entry).map(|()| code)
}

pub struct Recorder {
    folder: TempFolder,
    /// The project's own `target.….runner`, and the variable that overrides it.
    own_runner: Option<(String, PathAndArgs)>,
}

impl Recorder {
    /// Makes the recorder the runner of this `cargo test`. `target` is the value of its `--target`.
    pub fn attach(command: &mut Command, request: &RunnerRequest, target: Option<&str>) -> io::Result<Self> {
        let recorder = Self { folder: request.env.temp_folder()?, own_runner: own_runner(request, target) };
        // Cargo splits a runner from a variable at spaces, and the binary's own path may have some.
        let link = recorder.folder.path().join("recorder");
        std::os::unix::fs::symlink(own_binary()?, &link)?;
        let record = recorder.record();
        fs::write(&record, "")?;
        let words = [link.to_string_lossy(), RECORDER_ARGUMENT.into(), record.to_string_lossy()];
        match &recorder.own_runner {
            // The variable outranks every runner in a file, where a second `cfg` runner would be an error.
            Some((variable, _)) => command.env(variable, words.join(" ")),
            None => command.arg("--config").arg(format!("target.'cfg(all())'.runner={}", serde_json::json!(words))),
        };
        Ok(recorder)
    }

    /// Has the recorder keep each program for as long as this value lives, because rustdoc deletes a doctest's.
    /// The recorder then prints the kept path and fails, since rustdoc shows only what a failed doctest printed.
    pub fn keep_programs(&self) -> io::Result<()> {
        fs::create_dir(self.folder.path().join(KEPT))
    }

    fn record(&self) -> PathBuf {
        self.folder.path().join("record")
    }

    pub fn own_runner(&self) -> Option<PathAndArgs> {
        self.own_runner.as_ref().map(|(_, runner)| runner.clone())
    }

    /// The environment of each test program, by the program's path.
    pub fn environments(&self) -> io::Result<HashMap<PathBuf, Environment>> {
        let record = fs::read(self.record())?;
        let mut fields = record.split(|byte| *byte == 0);
        let mut found = HashMap::new();
        while let Some(program) = fields.next().filter(|program| !program.is_empty()) {
            let variable = |field: &[u8]| {
                let mut halves = field.splitn(2, |byte| *byte == b'=').map(|half| OsStr::from_bytes(half).to_owned());
                halves.next().zip(halves.next())
            };
            let mut environment: Environment = fields.by_ref().map_while(variable).collect();
            if let Some((name, _)) = &self.own_runner {
                environment.remove(OsStr::new(name));
                environment.extend(env::var_os(name).map(|value| (name.into(), value)));
            }
            found.insert(OsStr::from_bytes(program).into(), environment);
        }
        Ok(found)
    }
}

fn own_runner(request: &RunnerRequest, target: Option<&str>) -> Option<(String, PathAndArgs)> {
    let dir = &request.dir();
    let is_runner = |name: &str| name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER");
    let in_files = cargo_config2::de::Config::load_with_cwd(dir).ok()?.target.values().any(|t| t.runner.is_some());
    // Resolving the target starts rustc, which most projects can do without.
    if !in_files && !env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_runner)) {
        return None;
    }
    let mut options = cargo_config2::ResolveOptions::default();
    if request.env.is_confined() {
        // The library starts rustc outside the sandbox, so neither cargo's nor rustup's settings in the code may choose it.
        let mut rustc = PathAndArgs::new("sh");
        rustc.args(["-c", r#"cd / && exec rustc "$@""#, "rustc"]);
        let mut ask = process::command("rustc");
        request.enter_dir(ask.args(["--print", "host-tuple"]));
        options = options.rustc(rustc).host_triple(request.start(Job::new(ask), &mut ()).ok()?.stdout.trim());
    }
    let config = cargo_config2::Config::load_with_options(dir, options).ok()?;
    let target = config.build_target_for_config(target).ok()?.into_iter().next()?;
    let variable = format!("CARGO_TARGET_{}_RUNNER", target.triple().to_uppercase().replace(['-', '.'], "_"));
    Some((variable, config.runner(&target).ok()??))
}
