//! What code in the sandbox may do: in a scratch copy, or for the stop hook in the worktree.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::checkout::Checkout;
use super::slots::{self, Slot, Trust};
use super::{credentials, go_cache, home};
use crate::base::process::sandbox::{Confinement, Method, Sandbox};
use crate::base::{Context, Error, RepoPath, Result, locked};
use crate::settings::{SandboxSettings, personal};
use crate::vcs::Repo;

/// Through these, a test in the worktree could have a command run later, outside the sandbox, or could forge a record.
const PROTECTED: [&str; 8] = [".git", ".jj", ".specdeck", ".husky", ".claude", ".codex", ".gemini", ".vscode"];

pub fn sandbox_for_copy(copy: &Checkout, settings: &SandboxSettings) -> Result<Sandbox> {
    let has_go = locked(&copy.plan).entries.keys().any(|path| path.ends_with("go.mod"));
    let places = Places {
        root: &copy.layout.root,
        writable: vec![copy.slot.files(), copy.target_dir.clone()],
        read_only: vec![copy.slot.python_environments()],
        go_cache: has_go.then(|| copy.slot.go_cache()),
    };
    fs::create_dir_all(copy.slot.python_environments()).cannot("prepare the sandbox")?;
    sandbox(places, settings)
}

/// A sandbox in which the worktree and its build output can be written.
pub struct WorktreeSandbox {
    pub sandbox: Sandbox,
    /// It holds Go's cache.
    _slot: Option<Slot>,
}

impl WorktreeSandbox {
    pub fn new(repo: &Repo, files: &[RepoPath], settings: &SandboxSettings) -> Result<Self> {
        let has_go = files.iter().any(|file| file.file_name() == "go.mod");
        let slot = has_go.then(|| Slot::take(repo, slots::homes(), Trust::Confined)).transpose()?;
        let places = Places {
            root: &repo.root,
            writable: [repo.root.clone()].into_iter().chain(cargo_folders_of_the_user()).collect(),
            read_only: PROTECTED.iter().map(|name| repo.root.join(name)).collect(),
            go_cache: slot.as_ref().map(Slot::go_cache),
        };
        Ok(Self { sandbox: sandbox(places, settings)?, _slot: slot })
    }
}

/// Where the user's own settings have cargo build. Those in the worktree are the agent's, and could name any folder.
fn cargo_folders_of_the_user() -> impl Iterator<Item = PathBuf> {
    let build = cargo_config2::Config::load_with_cwd("/").ok().map(|config| config.build);
    build
        .into_iter()
        .flat_map(|build| [build.target_dir, build.build_dir])
        .flatten()
        .filter(|it| it.join("CACHEDIR.TAG").exists())
}

/// What `doctor` says is in force. The error is the refusal that a proof would get.
pub fn describe_sandbox() -> Result<Option<&'static str>> {
    Ok(match method()? {
        Method::Namespaces => Some("namespaces"),
        Method::Landlock => Some("Landlock, as this system allows no namespaces; confined tests cannot start servers"),
        Method::Seatbelt => Some("sandbox-exec; confined tests cannot start servers on a port"),
        Method::Off => None,
    })
}

fn method() -> Result<Method> {
    if !personal::wants_sandbox()? {
        return Ok(Method::Off);
    }
    Method::working().map_err(|causes| {
        let file = personal::file().display().to_string();
        Error::refused(format!("this system cannot confine the code, so it was not run ({causes})")).hint(format!(
            "allow user namespaces or Landlock, or put `sandbox = false` in {file} to run it with your rights"
        ))
    })
}

struct Places<'a> {
    /// The user's checkout.
    root: &'a Path,
    writable: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    go_cache: Option<PathBuf>,
}

fn sandbox(Places { root, mut writable, read_only, go_cache }: Places, settings: &SandboxSettings) -> Result<Sandbox> {
    let method = method()?;
    let mut confinement = Confinement { network: settings.network, has_private_tmp: true, ..Confinement::default() };
    if method != Method::Off {
        confinement.home_links = home::links();
        confinement.variables = home::variables();
        // A compiler cache such as sccache talks to a server outside.
        let for_cargo = [("CARGO_NET_OFFLINE", "true"), ("RUSTC_WRAPPER", "")];
        confinement.variables.extend(for_cargo.map(|(name, value)| (name.into(), Some(value.into()))));
        if let Some(cache) = go_cache {
            fs::create_dir_all(&cache).cannot("prepare the sandbox")?;
            confinement.variables.extend(go_cache::prepare(&cache));
            writable.push(cache);
        }
    }
    for written in &settings.write {
        let in_home = written.strip_prefix("~").ok().zip(env::home_dir());
        let place = in_home.as_ref().map_or_else(|| root.join(written), |(inside, home)| home.join(inside));
        if !place.exists() {
            fs::create_dir_all(&place).cannot(format_args!("make {}, which [sandbox] names", place.display()))?;
        }
        let is_linked = |inside: &Path| {
            confinement.home_links.iter().any(|(link, _)| link.starts_with(inside) || inside.starts_with(link))
        };
        if let Some((inside, _)) = in_home.filter(|(inside, _)| inside.file_name().is_some() && !is_linked(inside)) {
            confinement.home_links.push((inside.into(), place.clone()));
        }
        writable.push(place);
    }
    let existing = |paths: Vec<PathBuf>| paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<Vec<_>>();
    confinement.writable = existing(writable);
    confinement.read_only = existing(read_only);
    let temporary = env::temp_dir();
    let needed: Vec<_> = confinement.writable.iter().map(PathBuf::as_path).chain([root, &temporary]).collect();
    confinement.hidden = credentials::hidden_from(&needed);
    Sandbox::new(method, confinement).cannot("prepare the sandbox")
}
