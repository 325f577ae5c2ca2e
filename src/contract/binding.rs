//! Binds a scenario to a test, and leaves the rest of the contract's file as it is.

use std::collections::HashMap;

use super::resolved::{Contract, restore};
use super::{Scenario, SourceFile};
use crate::base::text::normalised;
use crate::base::{Error, Result};

fn refused(why: String) -> Error {
    Error::refused(why).hint("edit the contract")
}

impl Contract {
    /// `text` is the contract's file as it is saved. The result has one more `Test:` line, or has it in place of a
    /// placeholder such as `Test: manual`.
    pub fn bound(&self, text: &str, name: &str, test: &str) -> Result<String> {
        let (text, mut refusals) = self.bound_all(text, [(name, test)])?;
        refusals.pop().map_or(Ok(text), Err)
    }

    /// As [`Self::bound`] for each scenario and test in turn, but the contract is parsed only once. It also gives the
    /// reason for each binding that was left out.
    pub fn bound_all<'a>(
        &self,
        text: &str,
        bindings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(String, Vec<Error>)> {
        let scenarios = self.scenarios();
        let positions: HashMap<_, _> =
            scenarios.iter().enumerate().rev().map(|(at, it)| (it.name.as_str(), at)).collect();
        let mut expected: Vec<_> = scenarios.iter().map(filters).collect();
        // A new line joins the header above it, so that the scenarios' line numbers stay true.
        let mut lines: Vec<_> = text.split_inclusive('\n').map(String::from).collect();
        let mut refusals = Vec::new();
        for (name, test) in bindings {
            let Some(&position) = positions.get(name) else {
                refusals.push(refused(format!("there is no scenario \"{name}\"")));
                continue;
            };
            let (scenario, tests) = (&scenarios[position], &mut expected[position]);
            if tests.contains(&test) {
                refusals.push(Error::refused(format!("\"{name}\" is bound to {test} already")));
                continue;
            }
            let Some(written) = self.spelling_of(test) else {
                refusals.push(refused(format!("{test} cannot be written as a selector")));
                continue;
            };
            if let ([only], [_]) = (scenario.selectors.as_slice(), tests.as_slice())
                && only.is_placeholder()
                && let Some(line) = lines
                    .iter_mut()
                    .take(scenario.end_line)
                    .skip(scenario.line)
                    .find(|line| line.contains(&only.filter))
            {
                line.clear();
                tests.clear();
            }
            tests.insert(0, test);
            if let Some(header) = lines.get_mut(scenario.line - 1) {
                let is_crlf = if header.contains('\n') { header.contains("\r\n") } else { text.contains("\r\n") };
                add_test_line(header, &written, if is_crlf { "\r\n" } else { "\n" });
            }
        }
        let text = lines.concat();
        let is_right = self.reparsed(&text).is_some_and(|edited| {
            let steps = |scenario: &Scenario| scenario.steps.len();
            edited.scenarios().iter().map(filters).eq(expected)
                && edited.scenarios().iter().map(steps).eq(scenarios.iter().map(steps))
        });
        if is_right {
            Ok((text, refusals))
        } else {
            Err(refused("a `Test:` line would not be read as it is meant".into()))
        }
    }

    /// The test, in quotes if it would otherwise be read as something else.
    fn spelling_of(&self, test: &str) -> Option<String> {
        ["", "`", "\""].into_iter().map(|quote| format!("{quote}{test}{quote}")).find(|written| {
            let sample = format!("spec: task\n---\n## Completion Criteria\nScenario: A\n  Test: {written}\n  Then b\n");
            let is_right = |only: &Scenario| filters(only) == [test] && only.steps.len() == 1;
            self.reparsed(&sample).is_some_and(|sample| matches!(sample.scenarios(), [only] if is_right(only)))
        })
    }

    fn reparsed(&self, text: &str) -> Option<Self> {
        restore(&[SourceFile { path: self.path.clone(), text: normalised(text) }]).ok()
    }
}

fn filters(scenario: &Scenario) -> Vec<&str> {
    scenario.selectors.iter().map(|selector| selector.filter.as_str()).collect()
}

/// `header` is a scenario's first line, with the lines that were added to it so far.
fn add_test_line(header: &mut String, test: &str, line_end: &str) {
    let keyword = if header.trim_start().starts_with("场景") { "测试" } else { "Test" };
    let indent = &header[..header.len() - header.trim_start().len()];
    let line = format!("{indent}  {keyword}: {test}");
    match header.find('\n') {
        Some(end) => header.insert_str(end + 1, &format!("{line}{line_end}")),
        None => *header += &format!("{line_end}{line}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(scenario: &str, test: &str) -> String {
        let head = "spec: task\n---\n## Completion Criteria\n";
        let text = format!("{head}{scenario}");
        let contract = restore(&[SourceFile { path: "a.spec.md".into(), text: normalised(&text) }]).unwrap();
        contract.bound(&text, "A", test).unwrap().replace(head, "")
    }

    #[test]
    fn the_test_goes_beneath_the_header_and_replaces_only_a_placeholder() {
        assert_eq!(bound("Scenario: A\r\n  Then b\r\n", "adds"), "Scenario: A\r\n  Test: adds\r\n  Then b\r\n");
        assert_eq!(bound("Scenario: A\n  Test: manual\n  Then b\n", "adds"), "Scenario: A\n  Test: adds\n  Then b\n");
        assert_eq!(bound("场景: A\n  测试: old\n", "adds"), "场景: A\n  测试: adds\n  测试: old\n");
    }

    #[test]
    fn many_bindings_are_made_at_once_and_a_bad_one_costs_only_itself() {
        let text = "spec: task\n---\n## Completion Criteria\nScenario: A\n  Test: manual\nScenario: B\n  Then b\n";
        let contract = restore(&[SourceFile { path: "a.spec.md".into(), text: text.into() }]).unwrap();
        let bindings = [("A", "one"), ("C", "two"), ("B", "th\nree"), ("B", "four"), ("A", "five"), ("A", "one")];
        let (text, refusals) = contract.bound_all(text, bindings).unwrap();
        assert!(text.ends_with("A\n  Test: five\n  Test: one\nScenario: B\n  Test: four\n  Then b\n"), "{text}");
        assert_eq!(refusals.len(), 3);
    }

    #[test]
    fn a_title_that_would_be_read_as_two_tests_is_quoted() {
        assert_eq!(bound("Scenario: A\n", "a_b, c_d"), "Scenario: A\n  Test: `a_b, c_d`\n");
    }
}
