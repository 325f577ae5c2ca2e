//! The record since a date: what was accepted, what escaped, and what each rule caught.

use std::collections::BTreeMap;

use chrono::{Days, NaiveDate, Weekday};

use crate::base::{Result, text};
use crate::ledger::{Event, EventKind, RuleTally, Time};
use crate::review::stamps::accepted::{self, Acceptance};
use crate::review::state::{Project, RepoState};
use crate::rules::escapes::{self, Escape};

/// A rule that was waived this often may be wrong.
const OFTEN_WAIVED: u32 = 3;
const MOST_WEEKS: usize = 26;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    /// Newest first.
    pub accepted: Vec<Accepted>,
    /// Those since the date, and all that are open. Newest first.
    pub escapes: Vec<Escape>,
    pub rules: Vec<RuleRecord>,
    pub totals: Counts,
    /// By their Mondays, oldest first, up to this week.
    pub weeks: Vec<(NaiveDate, Counts)>,
    /// What this clone cannot tell, in sentences.
    pub lacks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Accepted {
    pub acceptance: Acceptance,
    /// Of the approval, or else of the commit.
    pub at: Time,
    /// How many versions of the code were run in this clone.
    pub attempts: Option<usize>,
    /// From the seal or the first attempt to the approval.
    pub took_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub accepted: u32,
    pub send_backs: u32,
    pub waivers: u32,
    pub escapes: u32,
}

impl Counts {
    pub const TITLES: [&str; 4] = ["accepted", "sent back", "waivers", "escapes"];

    pub fn values(self) -> [u32; 4] {
        [self.accepted, self.send_backs, self.waivers, self.escapes]
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RuleRecord {
    pub tally: RuleTally,
    pub waivers: u32,
}

impl RuleRecord {
    pub fn warning(&self) -> Option<&'static str> {
        if self.tally.searches_no_file {
            Some("searches no file, so it guards nothing")
        } else if self.waivers >= OFTEN_WAIVED {
            Some("is waived again and again, so it may be wrong")
        } else {
            None
        }
    }
}

impl Record {
    pub fn read(project: &Project, state: &RepoState, since: Time) -> Result<Self> {
        let decisions = &state.decisions;
        decisions.check_readable()?;
        let history = accepted::in_history(project, state)?;
        let mut record = Self { accepted: with_effort(project, state, history.accepted)?, ..Self::default() };
        record.accepted.retain(|accepted| accepted.at >= since);
        record.escapes =
            escapes::all(decisions).into_iter().rev().filter(|it| it.is_open() || it.at >= since).collect();

        let events = || decisions.contracts().flat_map(|path| decisions.events(path)).filter(|event| event.at >= since);
        let mut waivers: Vec<_> = events()
            .filter_map(|event| match &event.kind {
                EventKind::Waiver { check, .. } => Some((event.at, check.as_str())),
                _ => None,
            })
            .collect();
        let is_unknown = |accepted: &&Accepted| accepted.acceptance.approval(decisions).is_none();
        let only_stamped: Vec<_> = record.accepted.iter().filter(is_unknown).collect();
        for Accepted { acceptance, at, .. } in &only_stamped {
            waivers.extend(acceptance.stamp.waived.iter().map(|waiver| (*at, accepted::waived_check(waiver))));
        }
        let tallies = project.ledger.rule_tallies(since)?;
        let mut lacks = Vec::new();
        if !only_stamped.is_empty() {
            let changes = text::count(only_stamped.len(), "accepted change");
            lacks.push(format!(
                "Of {changes} only the stamp is here, without send-backs or escapes. `specdeck sync` brings those."
            ));
        }
        if record.accepted.iter().any(|accepted| accepted.attempts.is_none()) || tallies.is_empty() {
            lacks.push("Attempts, and how often a rule ran and failed, count only the runs made in this clone.".into());
        }
        if history.broken > 0 {
            let stamps = text::count(history.broken, "stamp");
            lacks.push(format!("Left out: {stamps} that cannot be verified. `specdeck verify-stamps HEAD` says why."));
        }
        if state.repo.is_shallow() {
            lacks.push(
                "This clone is shallow, so older stamps are missing. `git fetch --unshallow` brings them.".into(),
            );
        }

        let mut dated: Vec<(Time, Counts)> = Vec::new();
        let is_send_back = |event: &&Event| matches!(event.kind, EventKind::Rejection { .. });
        dated.extend(record.accepted.iter().map(|it| (it.at, Counts { accepted: 1, ..Counts::default() })));
        dated.extend(events().filter(is_send_back).map(|it| (it.at, Counts { send_backs: 1, ..Counts::default() })));
        dated.extend(waivers.iter().map(|(at, _)| (*at, Counts { waivers: 1, ..Counts::default() })));
        let new_escapes = record.escapes.iter().filter(|escape| escape.at >= since);
        dated.extend(new_escapes.map(|it| (it.at, Counts { escapes: 1, ..Counts::default() })));
        let rules = rule_records(tallies, waivers.iter().map(|(_, check)| *check));
        let totals = sum(dated.iter().map(|(_, counts)| *counts));
        Ok(Self { rules, totals, weeks: by_week(&dated, Time::now().date()), lacks, ..record })
    }

    /// Each count by week, as one character for each week, with the highest value.
    pub fn chart(&self) -> [(String, u32); 4] {
        std::array::from_fn(|index| {
            let values = || self.weeks.iter().map(|(_, counts)| counts.values()[index]);
            let highest = values().max().unwrap_or(0);
            let bar = |value: u32| "·▁▂▃▄▅▆▇█".chars().nth((value * 8).div_ceil(highest.max(1)) as usize);
            (values().filter_map(bar).collect(), highest)
        })
    }

    pub fn summary(&self) -> String {
        let Counts { accepted, send_backs, waivers, escapes } = self.totals;
        let [waivers, escapes] =
            [(waivers, "waiver"), (escapes, "escape")].map(|(count, noun)| text::count(count as usize, noun));
        let open = self.escapes.iter().filter(|escape| escape.is_open()).count();
        format!("{accepted} accepted, {send_backs} sent back, {waivers}, {escapes} ({open} open)")
    }

    /// The usual number of attempts and time to acceptance, in words.
    pub fn effort(&self) -> Option<String> {
        let attempts = median(self.accepted.iter().filter_map(|it| it.attempts)).map(|it| text::count(it, "attempt"));
        let took = median(self.accepted.iter().filter_map(|it| it.took_ms)).map(text::duration);
        let parts: Vec<_> = attempts.into_iter().chain(took).collect();
        (!parts.is_empty()).then(|| format!("Median to acceptance: {}", parts.join(", ")))
    }
}

fn median<T: Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values: Vec<_> = values.collect();
    values.sort();
    let middle = values.len() / 2;
    values.into_iter().nth(middle)
}

/// The work on a change begins after the contract's previous acceptance.
fn with_effort(project: &Project, state: &RepoState, all: Vec<Acceptance>) -> Result<Vec<Accepted>> {
    let approved_at = |it: &Acceptance| it.approval(&state.decisions).map_or(it.committed, |event| event.at);
    let mut dated: Vec<_> = all.into_iter().rev().map(|acceptance| (approved_at(&acceptance), acceptance)).collect();
    dated.sort_by_key(|(at, _)| *at);
    let (mut previous, mut accepted) = (BTreeMap::new(), Vec::new());
    for (at, acceptance) in dated {
        let after = previous.insert(acceptance.contract.clone(), at);
        let is_within = |time: &Time| Some(*time) > after && *time <= at;
        let attempts: Vec<_> =
            project.ledger.attempt_times(&acceptance.contract)?.into_iter().filter(is_within).collect();
        let seals = state.decisions.events(&acceptance.contract).filter(|it| matches!(it.kind, EventKind::Seal { .. }));
        let began = seals.map(|seal| seal.at).filter(is_within).chain(attempts.first().copied()).min();
        let attempts = Some(attempts.len()).filter(|count| *count > 0);
        accepted.push(Accepted { acceptance, at, attempts, took_ms: began.map(|began| at.millis_since(began)) });
    }
    accepted.reverse();
    Ok(accepted)
}

/// Those with a warning come first, and then those that caught most.
fn rule_records<'a>(tallies: Vec<RuleTally>, waived: impl Iterator<Item = &'a str>) -> Vec<RuleRecord> {
    let with_name = |tally: RuleTally| (tally.rule.clone(), RuleRecord { tally, waivers: 0 });
    let mut rules: BTreeMap<_, _> = tallies.into_iter().map(with_name).collect();
    for check in waived {
        let unrun = || with_name(RuleTally { rule: check.into(), ..RuleTally::default() }).1;
        rules.entry(check.into()).or_insert_with(unrun).waivers += 1;
    }
    let mut rules: Vec<_> = rules.into_values().collect();
    rules.sort_by_key(|rule| (rule.warning().is_none(), std::cmp::Reverse(rule.tally.failures)));
    rules
}

fn sum(all: impl Iterator<Item = Counts>) -> Counts {
    all.fold(Counts::default(), |sum, one| Counts {
        accepted: sum.accepted + one.accepted,
        send_backs: sum.send_backs + one.send_backs,
        waivers: sum.waivers + one.waivers,
        escapes: sum.escapes + one.escapes,
    })
}

fn by_week(dated: &[(Time, Counts)], today: NaiveDate) -> Vec<(NaiveDate, Counts)> {
    let monday = |date: NaiveDate| date.week(Weekday::Mon).first_day();
    let dated: Vec<_> = dated.iter().map(|(at, counts)| (monday(at.date()), *counts)).collect();
    let Some(first) = dated.iter().map(|(week, _)| week).min() else { return Vec::new() };
    let mondays = std::iter::successors(Some(monday(today)), |week| week.checked_sub_days(Days::new(7)));
    let weeks = mondays.take(MOST_WEEKS).take_while(|week| week >= first);
    let counts = |week| sum(dated.iter().filter(|(own, _)| *own == week).map(|(_, counts)| *counts));
    let mut weeks: Vec<_> = weeks.map(|week| (week, counts(week))).collect();
    weeks.reverse();
    weeks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_has_every_week_from_the_first_event_to_today() {
        let on = |day: &str, accepted| (Time::of_date(day.parse().unwrap()), Counts { accepted, ..Counts::default() });
        let dated = [on("2025-03-02", 1), on("2025-03-03", 3), on("2025-03-09", 5), on("2025-03-18", 4)];
        let record = Record { weeks: by_week(&dated, "2025-03-26".parse().unwrap()), ..Record::default() };
        assert_eq!(record.weeks[0].0.to_string(), "2025-02-24");
        assert_eq!(record.chart()[..2], [("▁█·▄·".into(), 8), ("·····".into(), 0)]);
    }

    #[test]
    fn a_rule_that_is_often_waived_or_searches_nothing_comes_first() {
        let tally = |rule: &str, failures, searches_no_file| RuleTally {
            rule: rule.into(),
            runs: 9,
            failures,
            searches_no_file,
        };
        let tallies = vec![tally("busy", 7, false), tally("idle", 0, true), tally("waived", 3, false)];
        let rules = rule_records(tallies, ["waived", "busy", "waived", "elsewhere", "waived"].into_iter());
        let shown: Vec<_> =
            rules.iter().map(|it| (it.tally.rule.as_str(), it.waivers, it.warning().is_some())).collect();
        assert_eq!(shown, [("waived", 3, true), ("idle", 0, true), ("busy", 1, false), ("elsewhere", 1, false)]);
    }
}
