//! Finds contracts by a test that they bind, or by a file that they allow.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::RepoPath;
use crate::contract::{ClauseKind, Contract};

/// A word that fits more files than this names no file yet.
const MOST_FILES: usize = 8;

#[derive(Debug, Clone, Default)]
pub struct ContractIndex {
    pub contracts: HashMap<RepoPath, Arc<Contract>>,
    pub files: Vec<RepoPath>,
}

impl ContractIndex {
    /// Tells whether `word`, in lower case, is part of a test or a file of the contract at a path.
    pub fn search<'a>(&'a self, word: &'a str) -> impl Fn(&RepoPath) -> bool + 'a {
        let holds = move |text: &str| text.to_lowercase().contains(word);
        let may_be_a_path = word.contains(['/', '.']);
        let files = self.files.iter().take_while(|_| may_be_a_path).filter(|file| holds(file.as_str()));
        let files = Some(files.take(MOST_FILES + 1).collect::<Vec<_>>()).filter(|files| files.len() <= MOST_FILES);
        move |path| {
            let Some(contract) = self.contracts.get(path) else { return false };
            let names_it = || {
                let mut tests = contract.scenarios().iter().flat_map(|scenario| &scenario.selectors);
                let mut allowed = contract.clauses().iter().filter(|clause| clause.kind == ClauseKind::Allowed);
                tests.any(|test| holds(&test.filter)) || allowed.any(|clause| holds(&clause.text))
            };
            // Parsing is slow, so the plain text is searched first.
            word.len() > 2 && contract.sources.first().is_some_and(|own| holds(&own.text)) && names_it()
                || files.iter().flatten().any(|file| contract.path_rules().allowing(file).is_some())
        }
    }
}
