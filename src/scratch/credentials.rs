//! Where the user's keys, tokens and passwords usually are. Confined code cannot read these, and no copy holds them.

use std::env;
use std::path::{Path, PathBuf};

use super::home::real_path;
use crate::base::process;

/// As seen from the home folder.
#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    // Keys and stores of passwords
    ".ssh", ".gnupg", ".pki", ".password-store", ".local/share/keyrings", ".local/share/kwalletd", ".config/age",
    ".config/sops", ".config/op", ".config/1Password", ".vault-token", ".Xauthority", "Library/Keychains",
    // Clouds and servers
    ".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/containers/auth.json", ".oci", ".config/doctl",
    ".fly", ".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".config/rclone", ".s3cfg",
    ".boto", ".netrc", ".pgpass", ".my.cnf", ".env",
    // Forges and registries
    ".git-credentials", ".config/git/credentials", ".config/gh", ".config/hub", ".config/glab-cli", ".npmrc",
    ".yarnrc.yml", ".pypirc", ".config/pypoetry/auth.toml", ".local/share/uv/credentials", ".gem/credentials",
    ".m2/settings.xml", ".gradle/gradle.properties", ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    // Agents
    ".claude", ".claude.json", ".claude/.credentials.json", ".codex", ".codex/auth.json", ".gemini",
    ".gemini/oauth_creds.json", ".config/github-copilot",
    // Browsers and mail
    ".mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
    ".config/microsoft-edge", "snap/firefox", "Library/Cookies", "Library/Safari",
    "Library/Application Support/Firefox", "Library/Application Support/Google/Chrome",
    // What was typed at a prompt
    ".bash_history", ".zsh_history", ".local/share/fish/fish_history", ".psql_history", ".mysql_history",
];
/// These name such a file or folder.
const VARIABLES: [&str; 8] = [
    "GNUPGHOME",
    "KUBECONFIG",
    "DOCKER_CONFIG",
    "AWS_SHARED_CREDENTIALS_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "NPM_CONFIG_USERCONFIG",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
];

/// Those that exist, without links. A folder is spared if it holds one of the `needed` ones: agents keep worktrees in
/// their own folders, which is why their keys are listed one by one too.
pub(super) fn hidden_from(needed: &[&Path]) -> Vec<PathBuf> {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| real_path(".cargo"));
    let of_cargo = cargo_home.iter().flat_map(|home| [home.join("credentials.toml"), home.join("credentials")]);
    let in_home =
        IN_HOME.iter().flat_map(|path| [real_path(path), env::home_dir().map(|home| home.join(path))]).flatten();
    let named = VARIABLES.iter().filter_map(env::var_os).map(PathBuf::from);
    let all = in_home.chain(of_cargo).chain(named).chain(["/run/secrets".into()]);
    let mut hidden: Vec<_> = all.filter_map(|path| path.canonicalize().ok()).collect();
    // Programs may be installed beside such files, and some people link a history to `/dev/null`.
    let on_path = process::folders_on_path();
    let is_needed =
        |path: &Path| needed.iter().copied().chain(on_path.iter().map(PathBuf::as_path)).any(|it| it.starts_with(path));
    hidden.retain(|path| !is_needed(path) && !path.starts_with("/dev"));
    hidden.sort();
    hidden.dedup_by(|inner, outer| inner.starts_with(outer));
    hidden
}
