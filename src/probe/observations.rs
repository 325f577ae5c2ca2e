//! What the hooks saw in one run of one test.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::value::{Arguments, SiteId, Variation};
use crate::base::text::regex;
use crate::runners::mutants::mutant::MutantId;
use crate::verdict::Location;

/// Addresses in hexadecimal and in decimal, temporary files, and the line numbers of a traceback.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"\b0x[0-9a-f]{6,}|\b(?:9[34]|1[2-4]\d)\d{12}\b|/[^\s"',:)]*\b(?:specdeck|tmp)[^\s"',:)]*|", line \d+"#)
});

/// One line of the log.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Call(Call),
    Result(Seen),
}

#[derive(Debug, Clone, Deserialize)]
pub struct Call {
    pub site: SiteId,
    pub nth: u32,
    #[serde(flatten)]
    pub arguments: Arguments,
    /// Each argument as the language writes it. There are none for a call that is set-up, and is left alone.
    #[serde(default)]
    pub written: Vec<String>,
}

/// What a call gave, or the value that an assertion checks.
#[derive(Debug, Clone, Deserialize)]
pub struct Seen {
    pub site: SiteId,
    pub nth: u32,
    #[serde(flatten)]
    pub answer: Answer,
    /// An object's public fields. Only those that both sides have are compared.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// How many calls had begun by then.
    #[serde(skip)]
    pub calls_before: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Value(String),
    Error(Failure),
    /// The call hung, or ended its process.
    #[serde(skip)]
    Missing,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Failure {
    pub name: String,
    pub message: String,
    /// Files and lines, the innermost first. An error that was returned has none.
    #[serde(default)]
    pub frames: Vec<(String, usize)>,
    /// The changed line in which the code failed without meaning to.
    #[serde(skip)]
    pub crash_site: Option<Location>,
}

#[derive(Debug, Clone, Default)]
pub struct Observations {
    pub calls: Vec<Call>,
    pub results: Vec<Seen>,
    /// The markers in the changed functions.
    pub reached: BTreeSet<MutantId>,
}

impl Observations {
    /// `root` is the side's copy. `has_result` tells the sites whose calls end in a result, if the test was cut short.
    pub fn read(log: &str, root: &Path, has_result: Option<&dyn Fn(SiteId) -> bool>) -> Self {
        let (mut all, root) = (Self::default(), root.to_string_lossy());
        let tidy = |text: &mut String| *text = INCIDENTAL.replace_all(&text.replace(&*root, "."), "…").into_owned();
        // A process that was killed may have left half a line.
        for event in log.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::Call(mut call) => {
                    for text in &mut call.written {
                        *text = text.replace(&*root, ".");
                    }
                    all.calls.push(call);
                }
                Event::Result(mut seen) => {
                    if let Answer::Value(text) | Answer::Error(Failure { message: text, .. }) = &mut seen.answer {
                        tidy(text);
                    }
                    for text in seen.fields.values_mut() {
                        tidy(text);
                    }
                    all.results.push(Seen { calls_before: all.calls.len(), ..seen });
                }
            }
        }
        let ended: HashSet<_> = all.results.iter().map(|seen| (seen.site, seen.nth)).collect();
        let is_open =
            |call: &&Call| has_result.is_some_and(|it| it(call.site)) && !ended.contains(&(call.site, call.nth));
        if let Some(&Call { site, nth, .. }) = all.calls.iter().rfind(is_open) {
            let (fields, calls_before) = (BTreeMap::new(), all.calls.len());
            all.results.push(Seen { site, nth, answer: Answer::Missing, fields, calls_before });
        }
        all
    }

    /// The call as it was really made. A typed language keeps the tested value if the other does not fit.
    pub fn call(&self, variation: &Variation) -> Option<&Call> {
        self.calls.iter().find(|call| (call.site, call.nth) == (variation.site, variation.nth))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_and_paths_are_no_part_of_a_result_and_an_open_call_has_none() {
        let log = r#"{"event": "call", "site": 1, "nth": 0, "positional": ["null", {"int": "3"}], "written": ["None", "3"]}
{"event": "result", "site": 1, "nth": 0, "value": "<Cart at 0x7f3a9c0d1e50> in /copy/a/shop.py, /tmp/x1/cart.json"}
{"event": "call", "site": 2, "nth": 0}
{"event": "res"#;
        let answers = |all: Observations| all.results.into_iter().map(|seen| seen.answer).collect::<Vec<_>>();
        let tidy = Answer::Value("<Cart at …> in ./shop.py, …".into());
        let root = Path::new("/copy/a");
        assert_eq!(answers(Observations::read(log, root, Some(&|_| true))), [tidy.clone(), Answer::Missing]);
        assert_eq!(answers(Observations::read(log, root, None)), [tidy]);
    }
}
