//! `sync`: exchanges decisions with the other clones.

use serde_json::json;

use super::args::{Format, SyncArgs};
use super::output::{note, print, print_json};
use super::session::OpenProject;
use crate::base::Result;
use crate::review::team::sync::{self, SyncDirection, Synced};
use crate::vcs::{Access, Prompts};

pub fn sync(args: &SyncArgs) -> Result<()> {
    let project = OpenProject::here(Access::Record)?;
    let direction = if args.fetch_only { SyncDirection::FetchOnly } else { SyncDirection::Both };
    let synced = sync::sync(&project, args.remote.as_deref(), direction, Prompts::Allowed)?;
    let Synced { remote, received, sent, unsent, warnings } = &synced;
    for warning in warnings {
        note(&format!("warning: {warning}"));
    }
    if args.format.format == Format::Json {
        return print_json(
            &json!({"remote": remote, "received": received, "sent": sent, "unsent": unsent, "warnings": warnings}),
        );
    }
    print(&synced.to_string())
}
