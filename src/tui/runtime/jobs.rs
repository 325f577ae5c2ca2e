//! Runs, decisions and the editor. Each looks at the repository afresh, and holds it against what the reviewer saw.

use std::io::BufRead;
use std::path::Path;
use std::time::Duration;

use super::terminal::Terminal;
use crate::base::process::{self, Cancel};
use crate::base::{Context, Error, Result, journal, text};
use crate::ledger::{How, Run, RunId};
use crate::review::decide::{self, Judgment};
use crate::review::run::{self, Request};
use crate::review::stamp::{self, Plan};
use crate::review::{Item, Project, Survey, SurveyOptions, reruns};
use crate::tui::message::{Decision, Order, Place};
use crate::vcs::{Access, Placement};

/// How long the files must rest before a watched change is run.
const DEBOUNCE: Duration = Duration::from_millis(250);

/// Gives a sentence for the user, or none where the screen says it all.
pub fn run(root: &Path, order: &Order, cancel: &Cancel, progress: &(dyn Fn(&str) + Sync)) -> Result<String> {
    let request = Request { progress, ..Request::new(cancel) };
    if let Order::One(place, ask) = order {
        let (project, survey) = look_at(place)?;
        run::execute_one(&project, &survey, survey.item(&place.contract)?, *ask, &request)?;
        return Ok(project.warnings().join("\n"));
    }
    let project = Project::open(root, Access::Record)?;
    let mut survey = Survey::take(&project, SurveyOptions::default())?;
    while *order == Order::Outdated && !cancel.is_cancelled() {
        std::thread::sleep(DEBOUNCE);
        let earlier = std::mem::replace(&mut survey, Survey::take(&project, SurveyOptions::default())?);
        if earlier.snapshot.tree == survey.snapshot.tree {
            break;
        }
    }
    let orders =
        if *order == Order::All { reruns::all(&project, &survey)? } else { reruns::outdated(&project, &survey)? };
    if orders.is_empty() {
        return Ok(String::new());
    }
    run::execute(&project, &survey, &orders, &request)?;
    Ok(project.warnings().join("\n"))
}

fn look_at(place: &Place) -> Result<(Project, Survey)> {
    let project = Project::open(&place.folder, Access::Record)?;
    Survey::around(&project, &place.contract, None).map(|survey| (project, survey))
}

pub fn decide(place: &Place, decision: Decision, cancel: &Cancel) -> Result<String> {
    let (project, survey) = look_at(place)?;
    let item = || survey.item(&place.contract);
    match decision {
        Decision::Seal(digest) if digest != item()?.digest => {
            Err(Error::refused("not sealed: the contract changed while the dialog was open").hint("read it again"))
        }
        Decision::Seal(_) => decide::seal(&project, &survey, item()?, How::Cockpit).map(|()| "Sealed.".into()),
        Decision::Approve { run, note } => {
            let run = as_reviewed(&project, &survey, item()?, run, cancel)?;
            decide::approve(&project, &survey, &run, &note, How::Cockpit).map(|()| String::new())
        }
        Decision::Rule { run, scenario, verdict, note } => {
            let run = as_reviewed(&project, &survey, item()?, run, cancel)?;
            let judgment = Judgment { scenario: &scenario, verdict, note: &note };
            decide::rule(&project, item()?, run, &judgment, How::Cockpit).map(|_| String::new())
        }
        Decision::Comment(note) => decide::comment(&project, &place.contract, note).map(|()| String::new()),
        Decision::SendBack(note) => {
            let sent = decide::reject(&project, &place.contract, &note, How::Cockpit)?;
            Ok(format!(
                "Sent back with {}. The agent reads them in `lifecycle` and `contract`.",
                text::count(sent, "note")
            ))
        }
    }
}

/// The run for a decision to rest on, provided that it says nothing which the reviewed one did not.
fn as_reviewed(project: &Project, survey: &Survey, item: &Item, reviewed: RunId, cancel: &Cancel) -> Result<Run> {
    let reviewed = project.run(reviewed)?;
    if reviewed.head.facts.version != survey.version(item) {
        return Err(Error::refused("not recorded: the code or the contract changed since that run")
            .hint("rerun, and read it again"));
    }
    let run = decide::run_to_judge(project, survey, item, &Request::new(cancel))?;
    let verdicts = |run: &Run| run.checks.iter().map(|check| (check.name.clone(), check.verdict)).collect::<Vec<_>>();
    if verdicts(&run) == verdicts(&reviewed) && run.remarks.findings == reviewed.remarks.findings {
        return Ok(run);
    }
    Err(Error::refused(format!(
        "not recorded: a full run was needed, and run {} says more than the one you read",
        run.head.id
    ))
    .hint("read it, then decide again"))
}

pub fn stamp(
    place: &Place,
    shown: &Plan,
    placement: Placement,
    message: &str,
    terminal: &mut Terminal,
) -> Result<String> {
    let (project, survey) = look_at(place)?;
    let plan = stamp::plan(&project, &survey, survey.item(&place.contract)?, placement)?;
    if !plan.is_same_as(shown) {
        return Err(Error::refused("not stamped: the repository changed while the dialog was open").hint("stamp again"));
    }
    terminal.hand_over(|| {
        stamp::write(&project, &plan, Some(message), How::Cockpit).inspect_err(|error| {
            // What a hook printed would vanish behind the cockpit.
            eprintln!("{}\nPress Enter to return.", text::harmless(&error.to_string()));
            std::io::stdin().lock().read_line(&mut String::new()).ok();
        })
    })?
}

pub fn edit(file: &Path, line: usize) -> Result<()> {
    let setting = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let words = shlex::split(setting.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, flags) =
        words.split_first().ok_or_else(|| Error::input("$EDITOR is no command").hint("check its quotes"))?;
    let mut command = process::command(program);
    let with_line = format!("{}:{line}", file.display());
    match Path::new(program).file_name().and_then(|name| name.to_str()) {
        Some("code" | "codium" | "cursor") => command.args(flags).arg("--goto").arg(with_line),
        Some("hx" | "helix" | "subl" | "zed") => command.args(flags).arg(with_line),
        _ => command.args(flags).arg(format!("+{line}")).arg(file),
    };
    journal::note(&command);
    match command
        .status()
        .cannot(format_args!("start {program}"))
        .map_err(|error| error.hint("set $EDITOR to your editor"))?
    {
        status if status.success() => Ok(()),
        status => Err(Error::system(format!("{program} ended with {status}"))),
    }
}
