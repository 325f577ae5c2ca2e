//! Begins and stops agents for the cockpit, drops their hunks, and merges their work.

use super::jobs::{Home, open_worktree};
use crate::base::Result;
use crate::ledger::How;
use crate::review::agents::{background, own_worktree};
use crate::review::decide::{Review, drop_hunk};
use crate::review::state::{load, loop_lock};
use crate::rules::seen;
use crate::settings::personal;
use crate::tui::message::{ContractPlace, DriveJob, Driven};
use crate::vcs::Access;

pub fn run(home: Home, place: &ContractPlace, job: DriveJob) -> Result<Driven> {
    let (project, path) = (home.open(&place.folder, None, Access::Record)?, &place.contract);
    match job {
        DriveJob::Begin { seal, chosen } => {
            if let Some(digest) = seal {
                let (project, state) = open_worktree(home, place)?;
                let review =
                    Review { project: &project, state: &state, tracked: state.tracked(path)?, how: How::Cockpit };
                seen::check_contract(&digest, review.tracked)?;
                review.seal()?;
            }
            chosen.map_or(Ok(()), personal::choose_agent)?;
            let there = own_worktree::open(&project, path)?;
            background::start(&there, path, home.cancel)?;
            Ok(Driven::Begun(ContractPlace { folder: there.repo.root.clone(), ..place.clone() }))
        }
        DriveJob::Stop => loop_lock::stop(&project.repo, path).map(|()| Driven::Stopped),
        DriveJob::Drop(hunk) => {
            let state = load::around(&project, path, None)?;
            Ok(Driven::Dropped(Box::new(drop_hunk::drop(&project, &state, state.tracked(path)?.path(), &hunk)?)))
        }
        DriveJob::BringBack(hunk) => drop_hunk::bring_back(&project, &hunk).map(|()| Driven::BroughtBack(hunk.place)),
    }
}
