//! `blame` and `escape`: from a defect in accepted code to the gate that catches it.

use std::path::Path;

use serde_json::{Value, json};

use super::args::{AnswerArgs, EscapeCommand, Format, GapName, TextFirstArgs};
use super::decisions::{ask, confirm};
use super::output::{self, print, print_json};
use super::report::{ESCAPE_HEADING, escape_json, escape_row};
use super::session::{Host, OpenProject};
use crate::base::files::{IfExists, write_whole};
use crate::base::{Error, RepoPath, Result, text};
use crate::contract;
use crate::ledger::{Defect, EscapeAnswer, Gap, How};
use crate::review::stamps::accepted::Acceptance;
use crate::review::stamps::blame::{BlamedLines, LineSource, StampBlame};
use crate::review::stamps::escapes::{DefectPlace, Escapes};
use crate::review::state::{LoadOptions, Project, load};
use crate::rules::escapes::{self, Escape};
use crate::vcs::Access;
use crate::verdict::Location;

impl From<GapName> for Gap {
    fn from(name: GapName) -> Self {
        match name {
            GapName::NotAsked => Self::NotAsked,
            GapName::NotNoticed => Self::NotNoticed,
        }
    }
}

/// Reads `FILE`, `FILE:LINE`, or `FILE:LINE:COLUMN` as a compiler prints it.
fn file_and_line(project: &Project, typed: &Path) -> Result<(RepoPath, Option<usize>)> {
    let (text, mut line) = (typed.to_string_lossy(), None);
    let mut file = &*text;
    while let Some((start, Ok(number))) = file.rsplit_once(':').map(|(start, end)| (start, end.parse()))
        && !Path::new(file).exists()
    {
        file = start;
        line = Some(number);
    }
    Ok((project.repo.path_of(if line.is_some() { Path::new(file) } else { typed })?, line))
}

pub fn blame(typed: &Path, format: Format) -> Result<()> {
    let project = OpenProject::here(Access::Look)?;
    let (state, (path, line)) = (load::current(&project, LoadOptions::default())?, file_and_line(&project, typed)?);
    let blame = StampBlame { project: &project, state: &state };
    let (mut said, mut groups) = (String::new(), Vec::new());
    for group in blame.of(&path, line)? {
        said += &format!("{path}:{}\n", ranges(&group));
        let (mut stamps, mut commit) = (Vec::new(), Value::Null);
        match &group.source {
            LineSource::Uncommitted => said += "  not committed yet\n",
            LineSource::OutOfReach => said += "  older than this shallow clone; run `git fetch --unshallow`\n",
            LineSource::Unstamped(own) => {
                said += &format!("  came in under no stamp, in {} {}\n", own.id.short(), own.subject());
                commit = json!(own.id);
            }
            LineSource::Stamped(all) => {
                for accepted in all {
                    let known = line.map(|_| blame.known_then(&group, accepted)).transpose()?.unwrap_or_default();
                    said += &output::indented(&describe(accepted), 2);
                    said.extend(known.iter().map(|fact| format!("  - {}\n", text::one_line(fact))));
                    commit = json!(accepted.commit);
                    stamps.push(json!({
                        "path": accepted.contract, "name": accepted.stamp.name, "approved_by": accepted.approver(),
                        "at": accepted.committed.seconds(), "proof": accepted.stamp.proof, "known": known,
                    }));
                }
            }
        }
        groups.push(json!({"lines": group.lines, "commit": commit, "stamps": stamps}));
    }
    if format == Format::Json { print_json(&json!({"path": path, "origins": groups})) } else { print(&said) }
}

fn ranges(group: &BlamedLines) -> String {
    let range = |lines: &[usize]| match lines {
        [first, .., last] => format!("{first}-{last}"),
        _ => text::listed(lines),
    };
    group.lines.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}

fn describe(accepted: &Acceptance) -> String {
    let Acceptance { contract, stamp, commit, committed, .. } = accepted;
    let proof = stamp.proof.as_ref().map(|totals| format!("\nproof: {totals}")).unwrap_or_default();
    let (name, who, date) = (&stamp.name, accepted.approver(), committed.date());
    format!("\"{name}\" ({contract})\napproved by {who}, and stamped on {} ({date}){proof}", commit.short())
}

pub fn escape(command: EscapeCommand, host: &Host) -> Result<()> {
    match command {
        EscapeCommand::Add { place, note, gap, consent } => {
            add(&place, note, gap.map(Gap::from), consent.how("escape")?)
        }
        EscapeCommand::Answer(args) => answer(args, host),
        EscapeCommand::Contract { id } => {
            let project = OpenProject::here(Access::Look)?;
            write_contract(&project, &escapes::named(&project.decisions(), &id)?)
        }
        EscapeCommand::List(TextFirstArgs { format }) => {
            let decisions = OpenProject::here(Access::Look)?.decisions();
            decisions.check_readable()?;
            let all = escapes::all(&decisions);
            let rows = [ESCAPE_HEADING.map(String::from).into()].into_iter().chain(all.iter().map(escape_row));
            match format {
                Format::Json => print_json(&json!({"escapes": all.iter().map(escape_json).collect::<Vec<_>>()})),
                _ if all.is_empty() => print("No escapes are recorded."),
                _ => print(&output::table(&rows.collect::<Vec<_>>())),
            }
        }
    }
}

fn add(typed: &Path, note: String, gap: Option<Gap>, how: How) -> Result<()> {
    let project = OpenProject::here(Access::Record)?;
    let state = load::current(&project, LoadOptions::default())?;
    let place = match file_and_line(&project, typed)? {
        (path, Some(line)) => DefectPlace::Line(Location { path, line }),
        (path, None) if contract::is_contract_file(&path) => DefectPlace::Contract(path),
        (path, None) => {
            return Err(Error::input(format!("{path} is no contract")).hint(format!("name its line, as {path}:12")));
        }
    };
    let escapes = Escapes { project: &project, state: &state };
    let (accepted, defect) = escapes.trace(&place)?;
    confirm(how, &format!("It came in under {}", describe(&accepted)), "Record the escape?")?;
    let escape = escapes.add(&accepted.contract, Defect { note, gap: gap_or_ask(gap, how)?, ..defect }, how)?;
    let id = escape.short_id();
    print(&format!("recorded escape {id} under {}", escape.contract))?;
    if how == How::Prompt && confirm(how, "", "Write a contract for the fix?").is_ok() {
        return write_contract(&project, &escape);
    }
    print(&format!("`specdeck escape contract {id}` writes a contract for the fix"))
}

fn gap_or_ask(known: Option<Gap>, how: How) -> Result<Option<Gap>> {
    if known.is_some() || how != How::Prompt {
        return Ok(known);
    }
    Ok(match ask("Had the contract asked for the right behaviour? [y/n, or Enter if you cannot tell]")?.as_str() {
        "y" | "yes" => Some(Gap::NotNoticed),
        "n" | "no" => Some(Gap::NotAsked),
        _ => None,
    })
}

fn answer(args: AnswerArgs, host: &Host) -> Result<()> {
    let (how, project) = (args.consent.how("escape")?, OpenProject::here(Access::Record)?);
    let contract = args.spec.map(|spec| project.repo.path_of(&spec)).transpose()?;
    let state =
        load::current(&project, LoadOptions { named: contract.iter().cloned().collect(), ..LoadOptions::default() })?;
    let escape = escapes::named(&state.decisions, &args.id)?;
    let answer = match (contract.zip(args.scenario), args.check) {
        (Some((contract, scenario)), _) => EscapeAnswer::Scenario { contract, scenario: scenario.trim().into() },
        (None, Some(check)) => EscapeAnswer::Check { check },
        (None, None) => EscapeAnswer::Ruling { note: args.note.unwrap_or_default().trim().into() },
    };
    let escapes = Escapes { project: &project, state: &state };
    let gap = escapes.try_answer(&escape, &answer, args.gap.map(Gap::from), &host.request(&args.limits))?;
    output::progress("");
    confirm(how, &format!("{} ({})\n{answer}", escape.defect.note, escape.place()), "Close the escape?")?;
    let said = format!("closed escape {}: {answer}", escape.short_id());
    escapes.close(&escape, answer, gap_or_ask(gap, how)?, how)?;
    print(&said)
}

/// It stands beside the stamped contract, and inherits what that does.
fn write_contract(project: &Project, escape: &Escape) -> Result<()> {
    let (root, folder) = (&project.repo.root, escape.contract.parent().unwrap_or_default());
    let path = folder.join(&format!("fix-{}.spec.md", escape.short_id()));
    let stamped = contract::read(&escape.contract, &contract::Disk(root)).ok();
    let parent = stamped.as_ref().and_then(|stamped| stamped.meta.inherits.as_deref());
    let text = contract::for_a_fix(&escape.defect.note, &escape.place(), escape.short_id(), parent);
    let file = root.join(&path);
    if file.exists() {
        return Err(Error::refused(format!("{path} exists already")).hint("edit that one"));
    }
    write_whole(&file, text, IfExists::Fail)?;
    print(&format!("created {path}; fill in its scenario, then seal it"))
}
