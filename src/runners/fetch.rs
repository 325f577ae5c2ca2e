//! Downloads the dependencies that confined code lacks, in a way that runs none of its code or settings.

use std::time::Duration;

use super::discovery::Runners;
use super::tool::Download;
use super::tool_of;
use crate::base::process::{Cancel, Job, Mode, Sandbox};
use crate::settings::Settings;
use crate::source::Tree;

const LONGEST_DOWNLOAD: Duration = Duration::from_secs(300);

/// A failure is not reported here: the build then says what it lacks.
pub fn fetch_dependencies(tree: Tree, settings: &Settings, sandbox: &Sandbox, cancel: &Cancel, say: &dyn Fn(&str)) {
    let succeeds = |command, mode| {
        let job = Job { limit: Some(LONGEST_DOWNLOAD), ..Job::in_mode(command, mode) };
        job.run(cancel, &mut ()).is_ok_and(|finished| finished.succeeded())
    };
    for runner in Runners::of(tree, settings).all.iter().filter(|_| sandbox.confines()) {
        if let Some(Download { check, fetch }) = tool_of(runner.kind).download(&tree.root.join(&runner.dir))
            && !succeeds(check, Mode::Confined(sandbox.clone()))
        {
            say("fetching dependencies");
            succeeds(fetch, Mode::Detached);
        }
    }
}
