//! The home folder of confined code: empty, but for the ways to the user's toolchains and package caches.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// The variables that move a part of the home folder elsewhere.
const MOVED: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// These tools are told their real folder, because its path goes into what they build or cache.
const NAMED: [(&str, &str); 3] = [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")];
/// These are links in the confined home, through which nothing can be written.
#[rustfmt::skip]
const LINKED: &[&str] = &[
    // Managers of versions
    ".asdf", ".tool-versions", ".config/mise", ".local/share/mise", ".local/state/mise/trusted-configs", ".nvm", ".volta",
    ".local/share/fnm", ".rbenv", ".sdkman", ".local/bin",
    // Python
    ".local/lib", "Library/Python", ".local/share/uv/python", ".virtualenvs", ".local/share/virtualenvs",
    ".config/pypoetry/config.toml", ".cache/pypoetry/virtualenvs", "Library/Application Support/pypoetry/config.toml",
    "Library/Caches/pypoetry/virtualenvs",
    // Node and Java
    ".local/share/pnpm", "Library/pnpm", ".cache/node/corepack", ".bun", ".deno", ".m2/repository",
    // What tests download once
    ".cache/ms-playwright", "Library/Caches/ms-playwright", ".cache/puppeteer", ".cache/huggingface/hub", "nltk_data",
    // Tests that make a commit need a name for it.
    ".gitconfig", ".config/git/config", ".config/git/ignore",
];

/// Where the user has what is usually at this path of the home folder.
pub(super) fn real_path(usual: &str) -> Option<PathBuf> {
    let moved = MOVED.iter().find_map(|(variable, folder)| {
        let rest = usual.strip_prefix(folder)?.strip_prefix('/')?;
        Some(PathBuf::from(env::var_os(variable)?).join(rest)).filter(|path| path.is_absolute())
    });
    moved.or_else(|| Some(env::home_dir()?.join(usual)))
}

/// Each link's path in the confined home, and its target.
pub(super) fn links() -> Vec<(PathBuf, PathBuf)> {
    let found = LINKED.iter().filter_map(|usual| Some((usual.into(), real_path(usual)?)));
    found.filter(|(_, real): &(_, PathBuf)| real.exists()).collect()
}

pub(super) fn variables() -> Vec<(String, Option<OsString>)> {
    let removed =
        MOVED.iter().map(|(name, _)| *name).chain(["XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"]);
    let mut variables: Vec<_> = removed.map(|name| (name.to_owned(), None)).collect();
    for (name, usual) in NAMED.iter().filter(|(name, _)| env::var_os(name).is_none()) {
        if let Some(real) = real_path(usual).filter(|real| real.is_dir()) {
            variables.push(((*name).to_owned(), Some(real.into())));
        }
    }
    variables
}
