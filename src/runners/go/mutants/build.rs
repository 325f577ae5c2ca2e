//! Builds the test binaries with the switches in, and leaves out the mutants that the compiler refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::switches::{self, Blame};
use crate::base::RepoPath;
use crate::base::process::{Job, Stream, Watcher};
use crate::base::text::regex;
use crate::runners::go::listing::listed_files;
use crate::runners::go::test_command;
use crate::runners::mutants::baseline::{Baseline, MutantSetup};
use crate::runners::mutants::mutant::SourceFile;
use crate::runners::mutants::reach::NO_SWITCH;
use crate::runners::{RunnerRequest, ToolError};

const SWITCH: &str = include_str!("switch.go.in");
const KEEP: &str = include_str!("keep-go-test.sh");
const NOT_BUILT: &str = "a build constraint leaves this file out of the tests' build";

static ERROR: LazyLock<Regex> = LazyLock::new(|| regex(r"^(\S.*?\.go):(\d+):(\d+): "));

/// A package's test binary, and how `go test` would have started it.
pub struct TestBinary {
    pub program: PathBuf,
    pub dir: PathBuf,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
}

pub struct Build {
    pub binaries: Vec<TestBinary>,
    /// Why some package's tests were not built, if that is none of the switches' doing.
    pub problem: Option<ToolError>,
}

/// The binaries are kept in `folder`, which is also where a process without the variables reports.
pub fn build(setup: &MutantSetup, folder: &Path, baseline: &mut Baseline) -> Result<Build, ToolError> {
    let request = setup.request;
    let packages: BTreeSet<_> = setup.files.iter().map(|file| file.path.parent().unwrap_or_default()).collect();
    let built = listed_files(request, &["GoFiles", "CgoFiles"], &packages)?;
    let (files, hidden): (Vec<_>, Vec<_>) = setup.files.iter().partition(|file| built.contains(&file.path));
    baseline.unjudged.extend(hidden.iter().flat_map(|file| &file.mutants).map(|it| (it.id, NOT_BUILT.into())));
    for round in 0.. {
        let texts = write_files(request, &files, folder, baseline)?;
        let kept = folder.join(format!("build-{round}"));
        let (errors, problem) = compile(request, &kept)?;
        let left_out = baseline.dropped.len() + baseline.unjudged.len();
        for (path, line, column) in errors {
            let Some((file, text)) = texts.get(&path) else { continue };
            let suspects = match switches::blame(text, line, column) {
                Some(Blame::Mutant(id)) => {
                    baseline.dropped.insert(id);
                    continue;
                }
                Some(Blame::Switch(ids)) => ids,
                None => file.mutants.iter().map(|mutant| mutant.id).collect(),
            };
            baseline.unjudged.extend(suspects.into_iter().map(|id| (id, NO_SWITCH.into())));
        }
        if baseline.dropped.len() + baseline.unjudged.len() == left_out {
            return Ok(Build { binaries: binaries_in(&kept)?, problem });
        }
        fs::remove_dir_all(kept)?;
    }
    Err(ToolError::new("the switches do not compile"))
}

fn write_files<'a>(
    request: &RunnerRequest,
    files: &[&'a SourceFile],
    folder: &Path,
    baseline: &mut Baseline,
) -> Result<BTreeMap<RepoPath, (&'a SourceFile, String)>, ToolError> {
    let last_id = files.iter().flat_map(|file| &file.mutants).map(|mutant| mutant.id).max().unwrap_or(0);
    let mut texts = BTreeMap::new();
    for &file in files {
        let path = request.env.tree.root.join(&file.path);
        let Some(rewritten) = switches::rewritten(file, baseline) else {
            baseline.unjudged.extend(file.mutants.iter().map(|mutant| (mutant.id, NO_SWITCH.into())));
            continue;
        };
        let switch = SWITCH
            .replacen("SWITCHES", &(last_id + 1).to_string(), 1)
            .replacen("FOLDER", &serde_json::json!(folder.to_string_lossy()).to_string(), 1)
            .replacen("PACKAGE", &rewritten.package, 1);
        request.env.write(&path.with_file_name("specdeck_switch.go"), switch)?;
        request.env.write(&path, &rewritten.text)?;
        texts.insert(file.path.clone(), (file, rewritten.text));
    }
    Ok(texts)
}

/// A file, a line and a column.
type Place = (RepoPath, usize, usize);

/// Has `go test` hand each binary to a script that keeps it, so that the runner's own flags still apply.
fn compile(request: &RunnerRequest, kept: &Path) -> Result<(Vec<Place>, Option<ToolError>), ToolError> {
    fs::create_dir(kept)?;
    let script = kept.join("keep.sh");
    fs::write(&script, KEEP)?;
    let mut command = test_command(request)?;
    // With `-e` the compiler reports all errors, not the first ten. `go vet` would object to the mutants.
    command.args(["-json=false", "-count=1", "-vet=off", "-gcflags=-e"]);
    command.arg(format!("-exec=sh '{}'", script.display())).arg("./...");
    request.announce("building the Go tests with the switches");
    let mut errors = Errors { request, places: vec![] };
    let finished = request.start(Job::new(command), &mut errors)?;
    let cause = "some Go tests do not build in the scratch copy";
    Ok((errors.places, (!finished.succeeded()).then(|| ToolError::quoting(cause, &finished.stderr))))
}

struct Errors<'a> {
    request: &'a RunnerRequest<'a>,
    places: Vec<Place>,
}

impl Watcher for Errors<'_> {
    fn line(&mut self, _: Stream, line: &str) {
        let place = |found: regex::Captures| {
            Some((
                self.request.repo_path(&self.request.dir(), &found[1]),
                found[2].parse().ok()?,
                found[3].parse().ok()?,
            ))
        };
        self.places.extend(ERROR.captures(line).and_then(place));
    }
}

fn binaries_in(kept: &Path) -> Result<Vec<TestBinary>, ToolError> {
    let mut binaries = vec![];
    for entry in fs::read_dir(kept)? {
        let folder = entry?.path();
        if !folder.is_dir() {
            continue;
        }
        let (words, variables) = (fs::read(folder.join("arguments"))?, fs::read(folder.join("environment"))?);
        let owned = |bytes: &[u8]| OsStr::from_bytes(bytes).to_owned();
        let words: Vec<_> = words.strip_suffix(&[0]).unwrap_or(&words).split(|byte| *byte == 0).map(owned).collect();
        let [dir, program, arguments @ ..] = &words[..] else { continue };
        let variable = |entry: &[u8]| {
            let at = entry.iter().position(|byte| *byte == b'=')?;
            Some((owned(&entry[..at]), owned(&entry[at + 1..])))
        };
        binaries.push(TestBinary {
            program: folder.join(Path::new(program).file_name().unwrap_or_default()),
            dir: dir.into(),
            // `go test` has removed the folder that these name.
            arguments: arguments.iter().filter(|it| !it.as_bytes().starts_with(b"-test.gocoverdir")).cloned().collect(),
            environment: variables.split(|byte| *byte == 0).filter_map(variable).collect(),
        });
    }
    binaries.sort_by(|one, other| one.dir.cmp(&other.dir));
    Ok(binaries)
}
