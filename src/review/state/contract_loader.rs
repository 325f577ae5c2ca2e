//! Finds and reads the contracts in one folder, under the settings that it holds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{Context, Error, RepoPath, Result};
use crate::contract::{self, Contract, Disk, Problem};
use crate::ledger::Digest;
use crate::rules::TrackedContract;
use crate::settings::Settings;

/// It is kept small, since thousands are moved about.
type Loaded = Result<(Arc<Contract>, Digest), Box<Problem>>;

pub struct ContractLoader {
    pub dir: PathBuf,
    pub settings: Settings,
    /// With an empty list every folder is searched, and with `None` no folder.
    spec_dirs: Option<Vec<RepoPath>>,
    runner_settings: String,
    /// The files that were looked at ahead of time, and the contracts among them.
    searched: HashSet<RepoPath>,
    read: HashMap<RepoPath, Loaded>,
}

/// Both are sorted by path.
pub struct Contracts {
    pub contracts: Vec<TrackedContract>,
    pub broken: Vec<(RepoPath, Problem)>,
}

impl ContractLoader {
    /// `spec_dirs` stands in for the setting of that name.
    pub fn open(dir: &Path, spec_dirs: &[RepoPath]) -> Result<Self> {
        let settings = Settings::load(dir)?;
        let spec_dirs = if spec_dirs.is_empty() { &settings.spec_dirs } else { spec_dirs }.to_vec();
        Ok(Self::new(dir, settings, Some(spec_dirs)))
    }

    /// Reads only the contracts that are named. Under settings with a mistake, none of them is as it was sealed.
    pub fn without_search(dir: &Path) -> Self {
        Self::new(dir, Settings::load(dir).unwrap_or_default(), None)
    }

    fn new(dir: &Path, settings: Settings, spec_dirs: Option<Vec<RepoPath>>) -> Self {
        let (searched, read) = Default::default();
        Self { dir: dir.into(), runner_settings: settings.fingerprint(), settings, spec_dirs, searched, read }
    }

    /// Reads the contracts among files that will probably be asked for.
    pub fn read_ahead(&mut self, files: Vec<RepoPath>) {
        self.read.extend(self.discover(&files));
        self.searched.extend(files);
    }

    /// The contracts among `files`, or else in the spec folders, and those that are `named`.
    pub fn take<'a>(&mut self, files: &[RepoPath], named: impl Iterator<Item = &'a RepoPath>) -> Result<Contracts> {
        let files = match self.spec_dirs.as_deref() {
            None => Vec::new(),
            Some([]) => files.to_vec(),
            Some(dirs) => files_under(&self.dir, dirs)?,
        };
        let (known, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| self.searched.contains(file));
        let mut all: BTreeMap<_, _> = known.iter().filter_map(|path| self.read.remove_entry(path)).collect();
        all.extend(self.discover(&others));
        for path in named {
            all.entry(path.clone()).or_insert_with(|| self.load(path));
        }
        let mut contracts = Contracts { contracts: Vec::with_capacity(all.len()), broken: Vec::new() };
        for (path, read) in all {
            match read {
                Ok((contract, digest)) => {
                    contracts.contracts.push(TrackedContract { contract, digest, seal: None, stamp: None });
                }
                Err(problem) => contracts.broken.push((path, *problem)),
            }
        }
        Ok(contracts)
    }

    fn discover(&self, files: &[RepoPath]) -> Vec<(RepoPath, Loaded)> {
        contract::discover(&self.dir, files, self.spec_dirs.as_deref().unwrap_or_default(), |path| self.load(path))
    }

    fn load(&self, path: &RepoPath) -> Loaded {
        let contract = contract::load(path, &Disk(&self.dir)).map_err(Box::new)?;
        let digest = Digest::of(&contract.sources, &self.runner_settings);
        Ok((Arc::new(contract), digest))
    }
}

/// Folders that were asked for by name are read even if they are ignored.
fn files_under(root: &Path, dirs: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let mut files = Vec::new();
    for dir in dirs {
        if !root.join(dir).is_dir() {
            return Err(
                Error::input(format!("there is no folder {dir} to read contracts from")).hint("check its spelling")
            );
        }
        for entry in ignore::WalkBuilder::new(root.join(dir)).parents(false).build() {
            let entry = entry.cannot(format_args!("list the contracts in {dir}"))?;
            if entry.path().is_file() {
                files.push(RepoPath::relative(root, entry.path()));
            }
        }
    }
    files.sort();
    Ok(files)
}
