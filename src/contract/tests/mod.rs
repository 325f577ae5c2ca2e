//! Tests of contracts through the module's interface, from text in memory.

mod boundaries;
mod inheritance;
mod linting;
mod properties;
mod reading;
mod strictness;

use super::*;
use crate::base::RepoPath;

struct Memory<'a>(&'a [(&'a str, &'a [u8])]);

impl ContractFiles for Memory<'_> {
    fn read(&self, path: &RepoPath) -> std::io::Result<Option<Vec<u8>>> {
        Ok(self.0.iter().find(|(name, _)| *name == path.as_str()).map(|(_, bytes)| bytes.to_vec()))
    }
}

/// Loads the first of `files`.
fn load_among(files: &[(&str, &str)]) -> Result<Contract, Problem> {
    let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_bytes())).collect();
    load(&files[0].0.into(), &Memory(&files))
}

fn load_text(text: &str) -> Result<Contract, Problem> {
    load_among(&[("specs/task.spec.md", text)])
}

const FRONT: &str = "spec: task\nname: \"Signup\"\n---\n";
const CRITERIA: &str = "## Completion Criteria\n\nScenario: Twice is refused\n  Test: refuses\n  Given a user\n  \
                        When it signs up again\n  Then an error is shown\n";

/// A task with this text after its front matter.
fn task(body: &str) -> Contract {
    load_text(&format!("{FRONT}{body}")).unwrap()
}

fn texts(contract: &Contract, kind: ClauseKind) -> Vec<&str> {
    contract.clauses().iter().filter(|clause| clause.kind == kind).map(|clause| clause.text.as_str()).collect()
}
