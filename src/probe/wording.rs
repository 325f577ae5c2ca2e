//! Writes a difference as a call that a person can paste, and as a test that an agent can run.

use std::ops::Range;

use super::differences::Difference;
use super::hooks::{Dialect, HookedFile, Site, site_in};
use super::observations::{Answer, Call, Observations};
use super::side::Trial;
use crate::base::secrets::Mask;
use crate::base::text;
use crate::source::syntax::joined_lines;
use crate::source::tests_in;
use crate::verdict::Location;
use crate::verdict::probe::{Report, ReportKind};

const LONGEST_INPUT: usize = 300;
const LONGEST_RESULT: usize = 160;
/// Of two long results, this much is kept on each side of where they differ.
const CONTEXT: usize = 30;

pub struct Wording<'a> {
    pub files: &'a [Option<HookedFile>],
    pub dialect: &'a dyn Dialect,
}

/// Bytes of a test file, and what stands in their place.
type Edit = (Range<usize>, String);

impl Wording<'_> {
    /// `as_tested` is the run of the same test with its own inputs.
    pub fn report(
        &self,
        trial: &Trial,
        as_tested: &Observations,
        difference: &Difference,
        at: Location,
        test: &str,
    ) -> Option<Report> {
        let (file, seen) = site_in(self.files, difference.site)?;
        let call = match &trial.input.variation {
            Some(variation) => trial.new.call(variation),
            None => self.deciding_call(&trial.new, difference),
        };
        let varied = call.and_then(|call| {
            let (own_file, site) = site_in(self.files, call.site)?;
            let tested = as_tested.calls.iter().find(|it| (it.site, it.nth) == (call.site, call.nth))?;
            Some((own_file, site, (site.hole.clone()?, arguments(own_file, site, call, tested))))
        });
        let edits: Vec<_> = varied.iter().filter(|it| it.0.path == file.path).map(|it| it.2.clone()).collect();
        let field = difference.field.as_ref().map(|name| format!(".{name}")).unwrap_or_default();
        let observed = edited(&file.text, seen.code.clone(), &edits) + &field;
        let input = match varied {
            Some((own_file, site, edit)) if own_file.path != file.path || !holds(&seen.code, &edit.0) => {
                format!("{} … {observed}", edited(&own_file.text, site.code.clone(), &[edit]))
            }
            _ => observed.clone(),
        };
        let (before, after) =
            around_the_difference(difference.before.as_ref().map(written), written(&difference.after));
        let safe = |text: &str, limit| text::shortened(&joined_lines(&Mask::of_environment().apply(text)), limit);
        Some(Report {
            kind: if difference.crash_site.is_some() { ReportKind::Crashes } else { ReportKind::Differs },
            path: at.path,
            line: at.line,
            test: name_of_test(file, seen, test),
            test_file: file.path.clone(),
            input: safe(&input, LONGEST_INPUT),
            before: before.map(|it| safe(&it, LONGEST_RESULT)),
            after: safe(&after, LONGEST_RESULT),
            is_asked_for: false,
            ready_test: Mask::of_environment().apply(&self.ready_test(file, seen, &observed, difference, edits)),
        })
    }

    /// For a tested input: the last call with arguments of the observed code, or else the last before it.
    fn deciding_call<'o>(&self, run: &'o Observations, difference: &Difference) -> Option<&'o Call> {
        let (file, seen) = site_in(self.files, difference.site)?;
        let is_plain = |call: &&Call| !call.written.is_empty() && call.arguments.values().any(|it| it.is_plain());
        let calls = run.calls.get(..difference.calls_before)?.iter().filter(is_plain);
        let is_inside = |call: &&Call| {
            site_in(self.files, call.site).is_some_and(|it| it.0.path == file.path && holds(&seen.code, &it.1.code))
        };
        calls.clone().rfind(is_inside).or_else(|| calls.clone().next_back())
    }

    /// The function in which the difference showed, up to that place, without its assertions and with one of ours.
    fn ready_test(
        &self,
        file: &HookedFile,
        seen: &Site,
        code: &str,
        difference: &Difference,
        mut edits: Vec<Edit>,
    ) -> String {
        let text = &file.text;
        let line_start = |byte: usize| text[..byte].rfind('\n').map_or(0, |at| at + 1);
        let start = line_start(seen.function.start);
        let lines = |it: &Range<usize>| {
            line_start(it.start)..text[it.end..].find('\n').map_or(text.len(), |at| it.end + at + 1)
        };
        let earlier = file.assertions.iter().map(lines).filter(|it| it.start > start && it.end <= seen.statement.start);
        let earlier: Vec<_> = earlier.filter(|it| !edits.iter().any(|edit| holds(it, &edit.0))).collect();
        edits.extend(earlier.into_iter().map(|it| (it, String::new())));
        edits.sort_by_key(|(range, _)| range.start);
        let expected = if let Some(Answer::Value(text)) = &difference.before { Some(text.as_str()) } else { None };
        let test =
            edited(text, start..seen.statement.start.max(start), &edits) + &self.dialect.assertion(code, expected);
        let test =
            if text[start..seen.statement.start.max(start)].is_empty() { test } else { self.dialect.closed(test) };
        text::harmless(&text::shortened(&test, 4000))
    }
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// That part of the text, with those of the edits that lie in it. They are in order.
fn edited(text: &str, part: Range<usize>, edits: &[Edit]) -> String {
    let (mut new, mut at) = (String::new(), part.start);
    for (range, replacement) in edits {
        if holds(&(at..part.end), range) {
            new.extend([&text[at..range.start], replacement]);
            at = range.end;
        }
    }
    new + &text[at..part.end]
}

/// An object that was passed on is written as the test wrote it, since it has no literal.
fn arguments(file: &HookedFile, site: &Site, call: &Call, tested: &Call) -> String {
    let names = call.arguments.positional.iter().map(|_| None).chain(call.arguments.named.iter().map(|it| Some(&it.0)));
    let each =
        names.zip(call.arguments.values()).zip(&call.written).enumerate().map(|(at, ((name, value), written))| {
            let named_at = |name| tested.arguments.named.iter().position(|it| it.0 == name);
            let at = name
                .map_or(Some(at), |name: &String| Some(tested.arguments.positional.len() + named_at(name.clone())?));
            let is_unchanged =
                |at: &usize| tested.written.get(*at) == Some(written) || matches!(value, super::value::Value::Other(_));
            let source = at.filter(|at| !value.is_plain() && is_unchanged(at)).and_then(|at| site.arguments.get(at));
            let code = source.map_or(written.as_str(), |range| &file.text[range.clone()]);
            name.map_or_else(|| code.to_owned(), |name| format!("{name}={code}"))
        });
    each.collect::<Vec<_>>().join(", ")
}

fn written(answer: &Answer) -> String {
    match answer {
        Answer::Value(text) => text.clone(),
        Answer::Error(failure) if failure.message.is_empty() => failure.name.clone(),
        Answer::Error(failure) => format!("{}: {}", failure.name, failure.message),
        Answer::Missing => "no answer: it hangs, or ends the process".into(),
    }
}

fn around_the_difference(before: Option<String>, after: String) -> (Option<String>, String) {
    let Some(old) = before.as_ref().filter(|old| old.len().max(after.len()) > 3 * CONTEXT) else {
        return (before, after);
    };
    let same_start = old.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
    let rest = |text: &str| -> String {
        let cut = same_start.saturating_sub(CONTEXT);
        (if cut > 0 { "…" } else { "" }).chars().chain(text.chars().skip(cut)).collect()
    };
    (Some(rest(old)), rest(&after))
}

/// A runner that starts a whole file for each test names only the first, so the source decides.
fn name_of_test(file: &HookedFile, site: &Site, reported: &str) -> String {
    let line = 1 + file.text[..site.code.start].matches('\n').count();
    let lines = |it: &crate::source::TestItem| it.source.at.line..it.source.at.line + it.source.text.lines().count();
    let around = tests_in(&file.path, &file.text).into_iter().rfind(|it| lines(it).contains(&line));
    around
        .map(|it| it.name)
        .filter(|name| !reported.contains(name) && !name.contains(['%', '$']))
        .unwrap_or(reported.into())
}
