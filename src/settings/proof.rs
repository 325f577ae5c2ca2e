//! The table `[proof]`.

use std::time::Duration;

use serde_json::json;

use crate::base::{RepoPath, path_globs};

const DEFAULT_BUDGET: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProofSettings {
    /// The share of the judged lines that the tests must hold. With `None`, a proof blocks nothing.
    pub require: Option<f64>,
    pub budget: Option<Duration>,
    /// Globs of the files whose code must not be mutated.
    pub exclude: Vec<String>,
}

impl ProofSettings {
    pub fn budget(&self) -> Duration {
        self.budget.unwrap_or(DEFAULT_BUDGET)
    }

    /// Tells whether a file is excluded.
    pub fn exclusion(&self) -> impl Fn(&RepoPath) -> bool + Sync + use<> {
        // The globs were checked when the settings were read.
        let globs = path_globs(&self.exclude);
        move |path| globs.as_ref().map_or(true, |globs| globs.is_match(path))
    }

    /// Only a required proof decides a verdict.
    pub(super) fn fingerprint(&self) -> Option<String> {
        let budget = self.budget.map(|budget| budget.as_secs_f64());
        self.require.map(|share| format!("proof {}", json!([share, budget, self.exclude])))
    }
}

#[cfg(test)]
mod tests {
    use crate::settings::{Settings, changes};

    #[test]
    fn only_a_required_proof_enters_the_fingerprint() {
        let fingerprint = |text| Settings::parse(text).unwrap().fingerprint();
        assert_eq!(fingerprint("[proof]\nbudget = 5\nexclude = ['a']"), "");
        let required = fingerprint("[proof]\nrequire = 1\nbudget = 5\nexclude = ['a']");
        assert_eq!(required, "proof [1.0,5.0,[\"a\"]]");
        assert_eq!(
            changes("", &required),
            ["specdeck.toml adds the required proof (1.0 of the judged lines held, within 5 s, except in a)"]
        );
    }

    #[test]
    fn an_excluded_folder_covers_what_lies_in_it() {
        let is_excluded = Settings::parse("[proof]\nexclude = ['src/io/', '*.gen.rs']").unwrap().proof.exclusion();
        assert!(is_excluded(&"src/io/disk.rs".into()) && is_excluded(&"src/a.gen.rs".into()));
        assert!(!is_excluded(&"src/iota.rs".into()));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (line, expected) in [
            ("require = 90", "`require` is a share"),
            ("require = 0", "`require` is a share"),
            ("require = nan", "`require` is a share"),
            ("budget = 0", "`budget` is a number of seconds"),
            ("exclude = ['[']", "`exclude` is a list of globs"),
        ] {
            let error = Settings::parse(&format!("[proof]\n{line}")).unwrap_err().to_string();
            assert!(error.starts_with(&format!("specdeck.toml:2: {expected}")), "{line}: {error}");
        }
    }
}
