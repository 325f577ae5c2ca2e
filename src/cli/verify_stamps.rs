//! `verify-stamps`: whether the stamps of a range hold.

use serde_json::{Value, json};

use super::args::{Format, VerifyStampsArgs};
use super::output::{self, print, print_json};
use super::session::OpenProject;
use crate::base::{Error, Result, text};
use crate::review::stamps::verify_stamps::{self, StampReport, Unstamped, Verified, VerifyOptions};
use crate::rules::stamps::StampState;
use crate::vcs::Access;
use crate::verdict::Verdict;

pub fn verify_stamps(args: &VerifyStampsArgs) -> Result<()> {
    let options = VerifyOptions { range: args.range.as_deref(), exact: args.exact, require: args.require };
    let report = verify_stamps::verify(&*OpenProject::here(Access::Look)?, &options)?;
    if args.format.format == Format::Json { print_json(&as_json(&report)) } else { print(&as_text(&report)) }?;
    let restamp = |spec: &str| {
        format!(
            "on the branch's tip, run `specdeck approve {spec}`, then `specdeck stamp {spec}`, with --new-commit if it is pushed"
        )
    };
    match (report.failing().next(), report.unstamped.len()) {
        (Some(first), _) => {
            let spec = first.stamp.path.as_ref().map_or("SPEC", |path| path.as_str());
            Err(Error::refused(format!("{} did not hold", text::count(report.failing().count(), "stamp")))
                .hint(restamp(spec)))
        }
        (None, 0) => Ok(()),
        (None, commits) => Err(Error::refused(format!("no stamp covers {}", text::count(commits, "commit")))
            .hint(format!("{}; if a forge dropped the stamp, run `specdeck sync`", restamp("SPEC")))),
    }
}

fn as_text(report: &StampReport) -> String {
    let stamp = |verified: &Verified| {
        let verdict = if verified.state.passes(report.exact) { Verdict::Pass } else { Verdict::Fail };
        let name = Some(verified.stamp.name.as_str()).filter(|name| !name.is_empty()).unwrap_or("a stamp");
        let source = if verified.stands_in { " (the commit has no trailers, so the approval stands in)" } else { "" };
        format!("{} {} {name}: {}{source}\n", output::marker(verdict), verified.commit.short(), verified.state)
    };
    let unstamped = |Unstamped { commit, paths }: &Unstamped| {
        let (marker, subject) = (output::marker(Verdict::Fail), text::one_line(commit.subject()));
        format!("{marker} {} {subject}: under no stamp, and no chore: {}\n", commit.id.short(), text::listed(paths))
    };
    let lines: String = report.stamps.iter().map(stamp).chain(report.unstamped.iter().map(unstamped)).collect();
    format!("{lines}checked {} in {}", text::count(report.stamps.len(), "stamp"), text::count(report.commits, "commit"))
}

fn as_json(report: &StampReport) -> Value {
    let stamp = |Verified { commit, stamp, state, stands_in, .. }: &Verified| {
        let why = if let StampState::Broken(why) = state { Some(why) } else { None };
        json!({
            "commit": commit, "path": stamp.path, "state": <&str>::from(state), "name": stamp.name,
            "approved_by": stamp.approved_by, "stands_in": stands_in, "why": why,
        })
    };
    let unstamped = |Unstamped { commit, paths }: &Unstamped| json!({"commit": commit.id, "paths": paths});
    json!({
        "passed": report.passed(),
        "stamps": report.stamps.iter().map(stamp).collect::<Vec<_>>(),
        "unstamped": report.unstamped.iter().map(unstamped).collect::<Vec<_>>(),
    })
}
