//! Which files git ignores, and by which rule.

use std::collections::HashMap;

use super::Repo;
use super::git::fields;
use crate::base::{RepoPath, Result};

/// One line of a `.gitignore` or an exclude file.
#[derive(Debug, Clone)]
pub struct IgnoreRule {
    pub file: RepoPath,
    pub pattern: String,
}

impl Repo {
    pub fn ignores(&self, path: &RepoPath) -> Result<bool> {
        let asked = self.git(&["check-ignore", "--quiet", "-z", "--stdin"]).env("GIT_LITERAL_PATHSPECS", "0");
        Ok(asked.input(format!("./{path}\0")).answer()?.is_some())
    }

    /// The ignored files. A folder stands for all beneath it.
    pub fn ignored(&self) -> Result<Vec<RepoPath>> {
        let listed =
            self.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).bytes()?;
        Ok(fields(&listed).map(|path| String::from_utf8_lossy(path).trim_end_matches('/').into()).collect())
    }

    /// For each path, the rule that ignores it.
    pub fn ignoring_rules(&self, paths: &[RepoPath]) -> Result<Vec<Option<IgnoreRule>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let asked =
            self.git(&["check-ignore", "--verbose", "--no-index", "-z", "--stdin"]).env("GIT_LITERAL_PATHSPECS", "0");
        let input: String = paths.iter().map(|path| format!("./{path}\0")).collect();
        let answer = asked.input(input).answer()?.unwrap_or_default();
        let fields: Vec<_> = answer.split('\0').collect();
        let rule = |&[file, _line, pattern, path]: &[&str; 4]| {
            let file = RepoPath::relative(&self.root, file.as_ref());
            (RepoPath::from(path.trim_start_matches("./")), IgnoreRule { file, pattern: pattern.into() })
        };
        let mut rules: HashMap<_, _> = fields.as_chunks().0.iter().map(rule).collect();
        Ok(paths.iter().map(|path| rules.remove(path)).collect())
    }
}
