//! The table `[sandbox]`.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

/// What to tell someone whose test failed in the sandbox.
pub const SANDBOX_ADVICE: &str =
    "if it needs a running server or a path outside the copy, allow that under [sandbox] in specdeck.toml, on trunk";

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "the table [sandbox]")]
pub struct SandboxSettings {
    /// More places to write: absolute, from `~`, or from the repository's root.
    pub write: Vec<PathBuf>,
    pub network: bool,
}

impl SandboxSettings {
    pub(super) fn fingerprint(&self) -> Option<String> {
        (*self != Self::default()).then(|| format!("sandbox {}", json!([self.write, self.network])))
    }
}
