//! `report`: the record as text, Markdown and JSON.

use serde_json::{Value, json};

use super::args::{Format, ReportArgs};
use super::output::{self, print, print_json};
use super::session::OpenProject;
use crate::base::markdown::{cell, fenced, plain};
use crate::base::{Result, text};
use crate::ledger::Time;
use crate::review::queries::record::{Accepted, Counts, Record, RuleRecord};
use crate::review::state::{LoadOptions, load};
use crate::rules::escapes::Escape;
use crate::vcs::Access;

pub fn report(args: &ReportArgs) -> Result<()> {
    let project = OpenProject::here(Access::Look)?;
    let state = load::current(&project, LoadOptions::default())?;
    let record = Record::read(&project, &state, args.since.map(Time::of_date).unwrap_or_default())?;
    let since = args.since.map(|date| format!(" since {date}")).unwrap_or_default();
    match args.format.format {
        Format::Json => print_json(&as_json(&record)),
        Format::Text => {
            let table = |(title, rows): (&str, Vec<Vec<String>>)| {
                format!("\n{title}\n{}", output::indented(&output::table(&rows), 2))
            };
            let tables: String = tables(&record).map(table).collect();
            let remarks: String = remarks(&record).map(|remark| format!("\n{remark}")).collect();
            print(&format!("Record{since}: {}\n{}{tables}{remarks}", summary(&record), chart(&record)))
        }
        Format::Markdown => {
            let table = |(title, rows): (&str, Vec<Vec<String>>)| {
                let row = |cells: &Vec<String>| {
                    format!("| {} |\n", cells.iter().map(|it| cell(it)).collect::<Vec<_>>().join(" | "))
                };
                let mut lines: Vec<_> = rows.iter().map(row).collect();
                lines.insert(1, format!("|{}\n", "---|".repeat(rows[0].len())));
                format!("\n### {title}\n\n{}", lines.concat())
            };
            let chart =
                Some(chart(&record)).filter(|chart| !chart.is_empty()).map(|it| format!("\n{}\n", fenced(it.trim())));
            let tables: String = tables(&record).map(table).collect();
            let remarks: String = remarks(&record).map(|remark| format!("\n- {}", plain(&remark))).collect();
            print(&format!("## Record{since}\n\n{}\n{}{tables}{remarks}", summary(&record), chart.unwrap_or_default()))
        }
    }
}

fn summary(record: &Record) -> String {
    [record.summary()].into_iter().chain(record.effort()).collect::<Vec<_>>().join(". ") + "."
}

fn chart(record: &Record) -> String {
    let Some((first, _)) = record.weeks.first() else { return String::new() };
    let rows = Counts::TITLES.iter().zip(record.chart()).map(|(title, (bars, highest))| {
        vec![title.to_string(), bars, if highest > 0 { format!("at most {highest}") } else { String::new() }]
    });
    format!("\nBy week, from {first} to this week\n{}", output::indented(&output::table(&rows.collect::<Vec<_>>()), 2))
}

/// Each table that has a row, with its heading row first.
fn tables(record: &Record) -> impl Iterator<Item = (&'static str, Vec<Vec<String>>)> {
    let accepted = |Accepted { acceptance, at, attempts, took_ms }: &Accepted| {
        vec![
            at.date().to_string(),
            acceptance.stamp.name.clone(),
            acceptance.commit.short().into(),
            acceptance.approver().into(),
            attempts.map_or("?".into(), |count| count.to_string()),
            took_ms.map_or("?".into(), text::duration),
        ]
    };
    let rule = |RuleRecord { tally, waivers }: &RuleRecord| {
        [tally.runs, tally.failures, *waivers].iter().map(u32::to_string).chain([tally.rule.clone()]).collect()
    };
    let with_heading = |heading: &[&str], rows: Vec<Vec<String>>| {
        [heading.iter().map(|title| title.to_string()).collect()].into_iter().chain(rows).collect::<Vec<_>>()
    };
    let heading = ["Date", "Contract", "Commit", "Approved by", "Attempts", "Took"];
    [
        ("Accepted", with_heading(&heading, record.accepted.iter().map(accepted).collect())),
        ("Escapes", with_heading(&ESCAPE_HEADING, record.escapes.iter().map(escape_row).collect())),
        (
            "Rules and checks",
            with_heading(&["Ran", "Failed", "Waived", "Rule"], record.rules.iter().map(rule).collect()),
        ),
    ]
    .into_iter()
    .filter(|(_, rows)| rows.len() > 1)
}

pub const ESCAPE_HEADING: [&str; 5] = ["Id", "Date", "Contract", "Defect", "State"];

pub fn escape_row(escape: &Escape) -> Vec<String> {
    let defect = format!("{} ({})", escape.defect.note, escape.place());
    vec![escape.short_id().into(), escape.at.date().to_string(), escape.contract.to_string(), defect, escape.state()]
}

fn remarks(record: &Record) -> impl Iterator<Item = String> {
    let warnings = record.rules.iter().filter_map(|rule| Some(format!("\"{}\" {}.", rule.tally.rule, rule.warning()?)));
    warnings.chain(record.lacks.iter().cloned())
}

pub fn escape_json(escape: &Escape) -> Value {
    json!({
        "id": escape.short_id(), "contract": escape.contract, "note": escape.defect.note, "open": escape.is_open(),
        "at": escape.at.seconds(), "found_by": escape.signer.who, "files": escape.defect.files,
        "line": escape.defect.at.as_ref().map(|at| at.line), "commit": escape.defect.stamped, "gap": escape.defect.gap,
        "answer": escape.answer.as_ref().map(|(answer, _)| answer),
    })
}

fn as_json(record: &Record) -> Value {
    let accepted = |Accepted { acceptance, at, attempts, took_ms }: &Accepted| {
        json!({
            "path": acceptance.contract, "name": acceptance.stamp.name, "commit": acceptance.commit,
            "approved_by": acceptance.approver(), "at": at.seconds(), "attempts": attempts,
            "seconds": took_ms.map(|millis| millis / 1000), "proof": acceptance.stamp.proof,
        })
    };
    let rule = |rule: &RuleRecord| {
        json!({
            "rule": rule.tally.rule, "runs": rule.tally.runs, "failures": rule.tally.failures, "waivers": rule.waivers,
            "warning": rule.warning(),
        })
    };
    let counts = |Counts { accepted, send_backs, waivers, escapes }: Counts| json!({"accepted": accepted, "send_backs": send_backs, "waivers": waivers, "escapes": escapes});
    let week =
        |(monday, own): &(chrono::NaiveDate, _)| super::json::merged(json!({"week": monday.to_string()}), counts(*own));
    json!({
        "accepted": record.accepted.iter().map(accepted).collect::<Vec<_>>(),
        "escapes": record.escapes.iter().map(escape_json).collect::<Vec<_>>(),
        "rules": record.rules.iter().map(rule).collect::<Vec<_>>(),
        "totals": counts(record.totals),
        "weeks": record.weeks.iter().map(week).collect::<Vec<_>>(),
        "lacks": record.lacks,
    })
}
