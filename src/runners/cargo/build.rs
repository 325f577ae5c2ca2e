//! Has `cargo test` build the test programs, and records how it would start each of them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cargo_config2::PathAndArgs;
use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, BuildScript, CompilerMessage, Message, Target};

use super::freshness::{self, FileVersion};
use super::recorder::{Environment, Recorder};
use super::{Member, command, dependencies, nextest};
use crate::base::RepoPath;
use crate::base::process::{Bounded, Job, Stream, Watcher};
use crate::runners::{ErrorScope, RunnerRequest, ToolError, excerpt};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harness {
    Libtest,
    /// The target has `harness = false`.
    Custom,
}

pub struct TestProgram {
    pub package: String,
    pub package_dir: RepoPath,
    pub target: String,
    pub crate_name: String,
    /// The target's root file.
    pub source: RepoPath,
    pub harness: Harness,
    pub executable: PathBuf,
    /// The executable as it was right after the build.
    pub version: Option<FileVersion>,
    dir: PathBuf,
    environment: Environment,
    /// The project's own `target.….runner`.
    pub wrapper: Option<PathAndArgs>,
}

impl TestProgram {
    /// A doctest's program, which the recorder has kept.
    pub fn of_doctest(
        request: &RunnerRequest,
        executable: PathBuf,
        environment: Environment,
        recorder: &Recorder,
    ) -> Self {
        let variable = |name: &str| environment.get(OsStr::new(name)).cloned().unwrap_or_default();
        let (dir, package) = (PathBuf::from(variable("CARGO_MANIFEST_DIR")), variable("CARGO_PKG_NAME"));
        let package = package.display().to_string();
        Self {
            package_dir: request.repo_path(&dir, ""),
            target: format!("doctests of {package}"),
            crate_name: package.replace('-', "_"),
            source: request.repo_path(&dir, "Cargo.toml"),
            harness: Harness::Custom,
            version: FileVersion::of(&executable),
            wrapper: recorder.own_runner(),
            package,
            executable,
            dir,
            environment,
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.wrapper.as_ref().map_or(&self.executable, |wrapper| &wrapper.path));
        if let Some(wrapper) = &self.wrapper {
            command.args(&wrapper.args).arg(&self.executable);
        }
        command.current_dir(&self.dir).env_clear().envs(&self.environment);
        command
    }

    pub fn command_for(&self, test: &str) -> Command {
        let mut command = self.command();
        if self.environment.contains_key(OsStr::new(nextest::MARK)) {
            command.env("NEXTEST_TEST_NAME", test);
        }
        command
    }

    /// The value of `RUST_TEST_THREADS`, from the environment or from cargo's `[env]` table.
    pub fn thread_limit(&self) -> Option<usize> {
        self.environment.get(OsStr::new("RUST_TEST_THREADS"))?.to_str()?.parse().ok().filter(|limit| *limit > 0)
    }

    /// Another checkout that shares the target folder may build over the program at any time.
    pub fn check_unchanged(&self) -> Result<(), ToolError> {
        if FileVersion::of(&self.executable) == self.version {
            return Ok(());
        }
        Err(ToolError::new(format!(
            "another build replaced the test program of {} during the run; \
             run again, or give each worktree its own target folder",
            self.source
        )))
    }
}

pub struct Library {
    pub package: String,
    pub package_dir: RepoPath,
    /// This is false if the manifest says `doctest = false`.
    pub has_doctests: bool,
}

pub struct Built {
    pub programs: Vec<TestProgram>,
    /// Why the rest of what `cargo test` builds, such as the examples, does not build. Only a suite builds that.
    pub other_error: Option<(ErrorScope, ToolError)>,
    pub libraries: Vec<Library>,
}

/// Takes each error and warning of the compiler.
pub type OnMessage<'a> = &'a mut dyn FnMut(&CompilerMessage);

/// Builds the tests of one package, or of the whole workspace.
pub fn build(request: &RunnerRequest, package: Option<&str>, on_message: OnMessage) -> Result<Built, ToolError> {
    dependencies::copy_to_scratch(request);
    let (built, artifacts) = build_once(request, package, on_message)?;
    let suspect = freshness::suspect_packages(request, &artifacts);
    if suspect.is_empty() {
        return Ok(built);
    }
    // Whether it worked shows in the next build.
    request.start(Job::new(command::clean(request, suspect.keys())), &mut ())?;
    let (built, artifacts) = build_once(request, package, on_message)?;
    match freshness::suspect_packages(request, &artifacts).into_values().next() {
        Some(why) => Err(ToolError::quoting("cargo reuses a build that may be of other code; run `cargo clean`", &why)),
        None => Ok(built),
    }
}

fn build_once(
    request: &RunnerRequest,
    package: Option<&str>,
    on_message: OnMessage,
) -> Result<(Built, Vec<Artifact>), ToolError> {
    let mut command = command::test(request, package)?;
    let has_usual_targets = !command::chooses_targets(request);
    command.args(has_usual_targets.then_some("--tests"));
    let recorder = Recorder::attach(&mut command, request, command::values(request, "--target").next())?;
    request.announce("building the tests");
    let mut log = BuildLog {
        request,
        on_message,
        artifacts: Vec::new(),
        script_outputs: Vec::new(),
        first_error: None,
        errors: Bounded::default(),
    };
    log.compile(command, "tests")?;
    let programs = programs(request, &log.artifacts, &recorder)?;
    let mut other_error = None;
    if has_usual_targets && !request.is_by_name() && command::rustc_wrapper(request).is_none() {
        let mut command = command::test(request, package)?;
        command.arg("--no-run");
        other_error = log.compile(command, "examples and libraries").err().map(|error| {
            (log.first_error.take().map_or(ErrorScope::Runner, |(target, _)| ErrorScope::Path(target)), error)
        });
    }
    if package.is_none() {
        dependencies::write_list(request, &log.artifacts, &log.script_outputs);
    }
    Ok((Built { programs, other_error, libraries: libraries(request, &log.artifacts) }, log.artifacts))
}

fn programs(
    request: &RunnerRequest,
    artifacts: &[Artifact],
    recorder: &Recorder,
) -> Result<Vec<TestProgram>, ToolError> {
    let mut environments = recorder.environments()?;
    let mut manifests = HashMap::new();
    let mut programs = Vec::new();
    let uses_nextest = nextest::is_used(request);
    for built @ Artifact { executable, target, manifest_path, .. } in
        artifacts.iter().filter(|built| built.profile.test)
    {
        let Some(executable) = executable.as_ref().map(PathBuf::from) else { continue };
        let Some(mut environment) = environments.remove(&executable) else {
            let cause = format!("cargo built the tests of `{}` but did not start them", target.name);
            return Err(ToolError::new(cause + "; check the runner's `command` for `--no-run` or a runner of its own"));
        };
        let dir = manifest_path.parent().map(PathBuf::from).unwrap_or_default();
        let manifest: &toml::Table = manifests
            .entry(dir.clone())
            .or_insert_with(|| fs::read_to_string(manifest_path).unwrap_or_default().parse().unwrap_or_default());
        let package = environment.get(OsStr::new("CARGO_PKG_NAME")).map(|name| name.display().to_string());
        let package = package.unwrap_or_default();
        if uses_nextest {
            environment.extend(nextest::variables(request, built, &package, artifacts));
        }
        programs.push(TestProgram {
            package,
            package_dir: request.repo_path(&dir, ""),
            crate_name: target.name.replace('-', "_"),
            source: request.repo_path(&dir, &target.src_path),
            harness: harness(manifest, target),
            target: target.name.clone(),
            version: FileVersion::of(&executable),
            executable,
            dir,
            environment,
            wrapper: recorder.own_runner(),
        });
    }
    programs.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(programs)
}

fn libraries(request: &RunnerRequest, artifacts: &[Artifact]) -> Vec<Library> {
    let is_library = |target: &Target| target.is_lib() || target.is_rlib() || target.is_proc_macro();
    let own = artifacts.iter().filter(|built| built.package_id.repr.starts_with("path+") && is_library(&built.target));
    let manifests: HashMap<_, _> = own.map(|built| (&built.manifest_path, built.target.doctest)).collect();
    let library = |(path, has_doctests): (&Utf8PathBuf, bool)| {
        let manifest: toml::Table = fs::read_to_string(path).ok()?.parse().ok()?;
        let package = manifest.get("package")?.get("name")?.as_str()?.to_owned();
        Some(Library { package, package_dir: request.repo_path(path.parent()?.as_std_path(), ""), has_doctests })
    };
    manifests.into_iter().filter_map(library).collect()
}

fn harness(manifest: &toml::Table, target: &Target) -> Harness {
    let tables = [("test", target.is_test()), ("bin", target.is_bin()), ("bench", target.is_bench())];
    let table = tables.into_iter().chain([("example", target.is_example())]).find(|(_, is)| *is);
    let entry = match table {
        Some((key, _)) => manifest.get(key).and_then(toml::Value::as_array).and_then(|entries| {
            entries.iter().find(|entry| entry.get("name").and_then(toml::Value::as_str) == Some(&target.name))
        }),
        None => manifest.get("lib"),
    };
    let uses_libtest = entry.and_then(|entry| entry.get("harness")?.as_bool()).unwrap_or(true);
    if uses_libtest { Harness::Libtest } else { Harness::Custom }
}

/// The workspace's members. There are none if cargo cannot read its manifests.
pub fn members(request: &RunnerRequest) -> Result<Vec<Member>, ToolError> {
    struct Packages(Vec<cargo_metadata::Package>);
    impl Watcher for Packages {
        fn line(&mut self, _: Stream, line: &str) {
            self.0.extend(serde_json::from_str::<cargo_metadata::Metadata>(line).into_iter().flat_map(|m| m.packages));
        }
    }
    let (mut command, mut reader) = (command::subcommand(request, "metadata"), Packages(Vec::new()));
    command.args(["--no-deps", "--format-version=1"]);
    request.start(Job::new(command), &mut reader)?;
    let member = |package: cargo_metadata::Package| Member {
        dir: request.repo_path(&request.dir(), &package.manifest_path).parent().unwrap_or_default(),
        name: package.name.to_string(),
    };
    Ok(reader.0.into_iter().map(member).collect())
}

struct BuildLog<'a> {
    request: &'a RunnerRequest<'a>,
    on_message: OnMessage<'a>,
    artifacts: Vec<Artifact>,
    script_outputs: Vec<BuildScript>,
    /// The root file of the first target that did not compile, and the compiler's message.
    first_error: Option<(RepoPath, String)>,
    errors: Bounded,
}

impl BuildLog<'_> {
    fn compile(&mut self, mut command: Command, what: &str) -> Result<(), ToolError> {
        command.arg("--message-format=json");
        let finished = self.request.start(Job::new(command), self)?;
        let (cause, output) = match &self.first_error {
            _ if finished.succeeded() => return Ok(()),
            Some((_, first)) => (format!("the {what} do not build: {first}"), self.errors.clone().into_text()),
            None => {
                let said = finished.stderr.find("error").map_or(&*finished.stderr, |at| &finished.stderr[at..]);
                (format!("cargo cannot build the {what}: {}", excerpt(said)), finished.stderr)
            }
        };
        Err(ToolError { cause, output })
    }
}

impl Watcher for BuildLog<'_> {
    fn line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Err {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["Compiling", name, ..] => self.request.announce(&format!("compiling {name}")),
                ["Blocking", ..] => self.request.announce("waiting for another cargo"),
                _ => {}
            }
            return;
        }
        match serde_json::from_str(line) {
            Ok(Message::CompilerArtifact(artifact)) => self.artifacts.push(artifact),
            Ok(Message::BuildScriptExecuted(script)) => self.script_outputs.push(script),
            Ok(Message::CompilerMessage(said)) => {
                (self.on_message)(&said);
                if !matches!(said.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) {
                    return;
                }
                let text = said.message.rendered.unwrap_or(said.message.message);
                self.errors.push(text.as_bytes());
                let target = self.request.repo_path(&self.request.dir(), &said.target.src_path);
                self.first_error.get_or_insert_with(|| (target, excerpt(&text)));
            }
            _ => {}
        }
    }
}
