//! Builds the tests with all switches in place, again and again without the mutants that the compiler refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::Path;

use cargo_metadata::CompilerMessage;
use cargo_metadata::diagnostic::DiagnosticLevel;

use super::blame::{self, Blame, BuiltFile};
use super::runtime::{Runtime, SwitchId};
use super::switches::{Switch, SwitchedFile};
use super::wrapper::COMPILED;
use crate::base::text::one_line;
use crate::runners::cargo::standalone::StandaloneTest;
use crate::runners::mutants::baseline::{MutantSetup, Reason};
use crate::runners::mutants::mutant::{Mutant, MutantId};
use crate::runners::{RunnerRequest, TestEnv, ToolError};

pub struct SwitchedBuild {
    pub tests: Vec<StandaloneTest>,
    pub switches: BTreeMap<SwitchId, Switch>,
    /// The switches that the compiler is known to have seen.
    pub compiled: BTreeSet<SwitchId>,
    /// The mutants whose switches a build script or a procedural macro reached.
    pub run_in_build: BTreeSet<MutantId>,
    pub left_out: LeftOut,
}

#[derive(Default)]
pub struct LeftOut {
    /// The mutants that do not compile.
    pub dropped: BTreeSet<MutantId>,
    /// The mutants near an error that points at none of them.
    pub suspects: BTreeMap<MutantId, Reason>,
}

impl LeftOut {
    fn contains(&self, mutant: &Mutant) -> bool {
        self.dropped.contains(&mutant.id) || self.suspects.contains_key(&mutant.id)
    }
}

pub fn build(setup: &MutantSetup, runtime: &Runtime) -> Result<SwitchedBuild, ToolError> {
    let request = setup.request;
    let trees: Option<Vec<_>> = setup.files.iter().map(|file| file.grammar.parse(&file.text)).collect();
    let trees = trees.ok_or_else(|| ToolError::new("the changed files cannot be parsed"))?;
    let (mut left_out, mut run_in_build) = (LeftOut::default(), BTreeSet::new());
    runtime.take_strays(request.env)?;
    loop {
        let mut files = vec![];
        for (number, (source, tree)) in setup.files.iter().zip(&trees).enumerate() {
            let switched = SwitchedFile::new(source, tree, number, runtime, |mutant| !left_out.contains(mutant));
            write_if_different(request.env, &request.env.tree.root.join(&source.path), &switched.text)?;
            files.push(BuiltFile { source, tree, switched });
        }
        let mut round = Round { request, files: &files, compiled: BTreeSet::new(), left_out: LeftOut::default() };
        let built = StandaloneTest::build_all(request, &mut |message| round.read(message));
        let Round { compiled, left_out: LeftOut { dropped, suspects }, .. } = round;
        // An error that points nowhere may only follow from one that points at a mutant.
        let suspects = if dropped.is_empty() { suspects } else { BTreeMap::new() };
        let is_stuck = dropped.is_empty() && suspects.is_empty() || request.env.cancel.is_cancelled();
        left_out.dropped.extend(dropped);
        left_out.suspects.extend(suspects);
        // The next round numbers the switches anew, and may not run the same build script again.
        let switches = by_id(files);
        run_in_build.extend(
            runtime.take_strays(request.env)?.iter().filter_map(|id| switches.get(id)).flat_map(|it| &it.mutants),
        );
        match built {
            Ok(tests) => return Ok(SwitchedBuild { tests, switches, compiled, run_in_build, left_out }),
            Err(error) if is_stuck => return Err(error),
            Err(_) => {}
        }
    }
}

fn by_id(files: Vec<BuiltFile>) -> BTreeMap<SwitchId, Switch> {
    let files = files.into_iter().map(|file| file.switched.switches.into_iter().enumerate()).enumerate();
    files.flat_map(|(file, switches)| switches.map(move |(index, switch)| (SwitchId { file, index }, switch))).collect()
}

/// A crate whose files keep their times is not built again.
fn write_if_different(env: &TestEnv, path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|found| found == text.as_bytes()) { Ok(()) } else { env.write(path, text) }
}

/// What the compiler says in one build.
struct Round<'a> {
    request: &'a RunnerRequest<'a>,
    files: &'a [BuiltFile<'a>],
    compiled: BTreeSet<SwitchId>,
    left_out: LeftOut,
}

impl Round<'_> {
    fn read(&mut self, CompilerMessage { message, target, .. }: &CompilerMessage) {
        let spans = blame::spans(message, |name| self.file_number(name, target.src_path.as_std_path()));
        match (message.level, message.code.as_ref().map(|code| code.code.as_str())) {
            (DiagnosticLevel::Error | DiagnosticLevel::Ice, code) => match blame::blame(self.files, &spans, code) {
                Blame::Mutants(mutants) => self.left_out.dropped.extend(mutants),
                Blame::Suspects(mutants) => {
                    let why = format!("the code does not compile with mutations in it: {}", one_line(&message.message));
                    self.left_out.suspects.extend(mutants.into_iter().map(|id| (id, why.clone())));
                }
            },
            (_, Some(COMPILED)) => {
                self.compiled.extend(spans.first().and_then(|span| blame::switch_at(self.files, span)));
            }
            _ => {}
        }
    }

    /// The compiler writes paths from the workspace's root, which may lie above or below the runner's folder.
    fn file_number(&self, name: &str, crate_root: &Path) -> Option<usize> {
        let dir = self.request.dir();
        let root = dir.ancestors().chain(crate_root.ancestors()).find(|root| root.join(name).exists())?;
        let path = self.request.repo_path(root, name);
        self.files.iter().position(|file| file.source.path == path)
    }
}
