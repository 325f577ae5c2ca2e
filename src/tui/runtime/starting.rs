//! Writes contracts and bindings for the cockpit, and lends the terminal to `setup`.

use std::io::BufRead;
use std::path::Path;

use crate::base::files::lock_for_edits;
use crate::base::process::{self, Cancel, Job, Mode};
use crate::base::{Context, RepoPath, Result, text};
use crate::review::state::{LoadOptions, Project, load};
use crate::start::{bind, import, new};
use crate::tui::message::StartJob;
use crate::vcs::Access;

/// Gives the contract, if it was written as a whole, and a sentence for the user.
pub fn run(root: &Path, job: &StartJob) -> Result<(Option<RepoPath>, String)> {
    let folder = if let StartJob::Bind { place, .. } = job { &place.folder } else { root };
    let project = Project::open(folder, Access::Look)?;
    let _lock = lock_for_edits(&project.repo.root);
    let state = load::current(&project, LoadOptions::default())?;
    match job {
        StartJob::New { name, from_diff } => {
            let path = new::create(&state, &new::NewOptions { name, from_diff: *from_diff, language: None })?;
            Ok((Some(path.clone()), format!("Wrote {path}, for you to fill in.")))
        }
        StartJob::Import(plan) => {
            let imported = import::import(&state, plan)?;
            Ok((Some(imported.path.clone()), format!("{}: {}", imported.path, imported.remarks.join(" "))))
        }
        StartJob::Bind { place, scenario, test } => {
            bind::bind(&state, &place.contract, scenario, test)?;
            let tracked = state.tracked(&place.contract)?;
            let earlier =
                tracked.contract.scenarios().iter().filter(|own| own.name == *scenario).flat_map(|own| &own.selectors);
            let earlier =
                text::listed(earlier.filter(|selector| !selector.is_placeholder()).map(|selector| &selector.filter));
            let said = [
                Some(format!("Bound to {test}.")),
                (!earlier.is_empty()).then(|| format!("It also needs {earlier}; edit the contract to drop that.")),
                tracked.seal.is_some().then(|| "The contract has to be sealed again.".into()),
            ];
            Ok((None, said.into_iter().flatten().collect::<Vec<_>>().join(" ")))
        }
    }
}

/// The command shows its files and asks, as it does in a shell.
pub fn set_up(root: &Path) -> Result<()> {
    let mut command = process::command(process::own_binary().cannot("start `specdeck setup`")?);
    command.arg("setup").current_dir(root);
    Job::in_mode(command, Mode::Interactive).output(&Cancel::new()).cannot("start `specdeck setup`")?;
    eprintln!("Press Enter to return.");
    std::io::stdin().lock().read_line(&mut String::new()).map(drop).cannot("read the answer")
}
