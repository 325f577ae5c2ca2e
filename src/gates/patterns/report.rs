//! Turns what the search found into one rule's verdict and reason.

use std::borrow::Cow;

use super::scan::Scan;
use crate::base::text;
use crate::contract::prohibition::{Ban, CodeRule};
use crate::verdict::{Check, CheckKind, Evidence, Hit, Location, Unchecked, Verdict};

/// A run keeps this many hits of one rule, and counts the rest.
pub const MOST_HITS: usize = 300;

/// A rule that was searched for in only some files has both a check and an entry among the unchecked.
#[derive(Debug, Clone)]
pub struct RuleResult {
    pub check: Option<Check>,
    pub unchecked: Option<Unchecked>,
    pub has_no_file: bool,
}

impl RuleResult {
    pub fn unchecked(rule: &CodeRule, why: String) -> Self {
        Self { check: None, unchecked: Some(Unchecked::new(&rule.text, why)), has_no_file: false }
    }
}

/// One hit for each line, new ones first, each with whether it fails the rule.
fn hits(rule: &CodeRule, searches: &[usize], scans: &[Cow<Scan>]) -> Vec<(Hit, bool)> {
    let mut hits = vec![];
    for scan in scans {
        let ban_of = |search| searches.iter().position(|index| *index == search).map(|at| &rule.bans[at]);
        let mut found: Vec<_> = scan.occurrences.iter().filter_map(|hit| Some((hit, ban_of(hit.search)?))).collect();
        // `.unwrap()` and `unwrap()` find the same thing.
        found.sort_by_key(|(hit, _)| hit.bytes.start);
        found.dedup_by(|(later, _), (earlier, _)| {
            later.bytes.start + 1 < earlier.bytes.end && later.line == earlier.line
        });
        found.sort_by_key(|(hit, _)| (hit.line, hit.search, hit.was_at_base));
        found.dedup_by_key(|(hit, _)| (hit.line, hit.search));
        hits.extend(found.into_iter().map(|(hit, ban)| {
            let (at, was_at_base) = (Location { path: scan.path.clone(), line: hit.line }, hit.was_at_base);
            let fails = !was_at_base || !rule.is_inherited && !ban.is_for_new_code;
            (Hit { pattern: ban.pattern.clone(), at, text: hit.excerpt.to_string(), was_at_base }, fails)
        }));
    }
    hits.sort_by_key(|(hit, _)| hit.was_at_base);
    hits
}

/// `searches` are the indices of the rule's bans, in their order.
pub fn conclude(rule: &CodeRule, searches: &[usize], scans: &[Cow<Scan>]) -> RuleResult {
    let files = |of: for<'s> fn(&'s Scan) -> &'s [usize]| -> Vec<_> {
        scans
            .iter()
            .filter(|scan| of(scan).iter().any(|index| searches.contains(index)))
            .map(|scan| scan.path)
            .collect()
    };
    let (searched, left_out) = (text::count(files(|scan| &scan.searched).len(), "file"), files(|scan| &scan.left_out));
    let (failed, mentioning) = (files(|scan| &scan.failed), files(|scan| &scan.mentioned));
    let (failing, excused): (Vec<_>, Vec<_>) = hits(rule, searches, scans).into_iter().partition(|(_, fails)| *fails);
    let places = |hits: &[(Hit, bool)]| text::listed(hits.iter().map(|(hit, _)| &hit.at));
    let quoted = |ban: &Ban| format!("`{}`", ban.pattern);

    let mut remarks = String::new();
    let old = failing.iter().filter(|(hit, _)| hit.was_at_base).count();
    if old > 0 {
        remarks += &format!("; {old} of them stood at base already");
    }
    if !excused.is_empty() {
        let why = if rule.is_inherited { "the rule is inherited" } else { "the rule is about new code" };
        let hits = text::count(excused.len(), "hit");
        remarks += &format!("; {why}, so it passes over {hits} that stood at base: {}", places(&excused));
    }
    if !failed.is_empty() {
        remarks += &format!("; too large or not UTF-8 text, and not searched: {}", text::listed(&failed));
    }
    if !left_out.is_empty() {
        remarks += &format!("; left out {}", text::count(left_out.len(), "minified, generated or vendored file"));
    }

    let is_unsearched = |index: &usize| !scans.iter().any(|scan| scan.searched.contains(index));
    let (verdict, reason) = match searches.iter().position(is_unsearched).map(|at| &rule.bans[at]) {
        _ if !failing.is_empty() => {
            let found = rule.bans.iter().filter(|ban| failing.iter().any(|(hit, _)| hit.pattern == ban.pattern));
            let (found, times) = (text::listed(found.map(quoted)), text::count(failing.len(), "time"));
            (Some(Verdict::Fail), format!("found {found} {times}: {}", places(&failing)))
        }
        _ if !failed.is_empty() => (None, format!("not found in {searched}")),
        Some(ban) if ban.scope.within.is_empty() => (None, format!("no source file to search for {}", quoted(ban))),
        Some(ban) => {
            (None, format!("no source file in {} to search for {}", text::listed(&ban.scope.within), quoted(ban)))
        }
        None => {
            let new = if excused.is_empty() { "" } else { "new " };
            (Some(Verdict::Pass), format!("no {new}{} in {searched}", text::listed(rule.bans.iter().map(quoted))))
        }
    };
    let hidden = (!mentioning.is_empty()).then(|| {
        format!(
            "the change writes its banned text to files that look minified, generated or vendored, and those are not judged: {}",
            text::listed(&mentioning)
        )
    });
    let Some(verdict) = verdict else {
        let why = reason + &remarks + &hidden.map(|why| format!("; {why}")).unwrap_or_default();
        return RuleResult { has_no_file: failed.is_empty(), ..RuleResult::unchecked(rule, why) };
    };
    let has_unlisted_failures = failing.len() > MOST_HITS;
    let evidence = failing.into_iter().take(MOST_HITS).map(|(hit, _)| Evidence::Hit(hit));
    let check = Check::new(CheckKind::Pattern, &rule.text, verdict, reason + &remarks).with(evidence);
    RuleResult {
        check: Some(Check { has_unlisted_failures, ..check }),
        unchecked: hidden.map(|why| Unchecked::new(&rule.text, format!("partly unchecked: {why}"))),
        has_no_file: false,
    }
}
