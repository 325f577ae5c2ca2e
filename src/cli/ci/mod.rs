//! `ci`: checks a pull request, and tells the forge.

mod annotations;
mod github;
mod report;

use std::path::Path;

use super::args::CiArgs;
use super::output::{self, print};
use super::session::Host;
use crate::base::files::{IfExists, write_whole};
use crate::base::secrets::Mask;
use crate::base::{Error, Result, text};
use crate::review::stamps::verify_stamps::VerifyOptions;
use crate::review::state::Project;
use crate::review::team::pull_request::{self, Demands};
use crate::vcs::Access;

pub fn ci(args: &CiArgs, host: &Host) -> Result<()> {
    check_and_report(args, host).map_err(|error| error.map_text(masked))
}

/// Everyone who can read the pull request or the job's log gets this text.
fn masked(text: &str) -> String {
    Mask::of_environment().apply(text)
}

/// GitLab runs a fork's pipeline in the fork, whose owner decides what trunk, seals and signers are there.
fn gitlab_target(variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let (own, target) = (variable("CI_PROJECT_PATH")?, variable("CI_MERGE_REQUEST_PROJECT_PATH")?);
    // This address has the job's token.
    let beside =
        || Some(format!("{}{target}.git", variable("CI_REPOSITORY_URL")?.strip_suffix(&format!("{own}.git"))?));
    (own != target).then(|| beside().or_else(|| variable("CI_MERGE_REQUEST_PROJECT_URL")))?
}

fn check_and_report(args: &CiArgs, host: &Host) -> Result<()> {
    let stamps = VerifyOptions { range: None, exact: args.exact, require: args.require };
    let remote = gitlab_target(&|name| std::env::var(name).ok());
    let demands = Demands { target: args.target.as_deref(), remote: remote.as_deref(), stamps, proof: args.prove };
    let checked = Project::open(Path::new("."), Access::Record)
        .and_then(|project| pull_request::check(&project, &demands, host.request(&args.limits)));
    output::progress("");
    // After an error too there is a report, or the comment of an earlier run would go on saying that all passed.
    let markdown = masked(&report::as_markdown(checked.as_ref()));
    let annotations = checked.as_ref().map(annotations::of).unwrap_or_default();
    if args.github {
        github::publish(&markdown, &annotations, args.comment)?;
    } else {
        print(&markdown)?;
    }
    if let Some(file) = &args.code_quality {
        let json = annotations::as_code_quality(&annotations);
        write_whole(file, format!("{json:#}\n"), IfExists::Replace)?;
    }
    match checked {
        Ok(checked) if checked.passed() => Ok(()),
        Ok(_) => Err(Error::refused("the branch does not pass").hint("the report above says why")),
        Err(_) if args.github => {
            Err(Error::system("the branch could not be checked").hint("the report above says why"))
        }
        Err(error) => Err(error.map_text(text::one_line)),
    }
}
