//! Reads a Gherkin feature.

use gherkin::{Background, Feature, GherkinEnv, ParseError, Scenario, StepType};

use super::citations::leading_id;
use super::model::{Criterion, Keyword, PlanStep, Requirements};
use crate::base::text::one_line;

/// The feature's name, and what it asks for.
pub fn parse(text: &str) -> Result<(String, Requirements), ParseError> {
    let feature = Feature::parse(text, GherkinEnv::default())?;
    let mut plan = Requirements::default();
    plan.intent.extend(feature.description.iter().flat_map(|text| text.split("\n\n")).map(one_line));
    let own = feature.scenarios.iter().map(|scenario| criterion(scenario, feature.background.iter(), &feature.tags));
    plan.criteria.extend(own);
    let mut described = vec![];
    for rule in &feature.rules {
        let tags = [feature.tags.as_slice(), &rule.tags].concat();
        plan.criteria.extend(rule.scenarios.iter().map(|scenario| Criterion {
            group: Some(rule.name.clone()),
            ..criterion(scenario, feature.background.iter().chain(&rule.background), &tags)
        }));
        if rule.scenarios.is_empty() {
            plan.rest.push(format!("Rule: {}", rule.name));
        }
        described.push((&rule.name, &rule.description));
    }
    let backgrounds = feature.background.iter().chain(feature.rules.iter().flat_map(|rule| &rule.background));
    described.extend(backgrounds.map(|background| (&background.name, &background.description)));
    let scenarios = feature.scenarios.iter().chain(feature.rules.iter().flat_map(|rule| &rule.scenarios));
    described.extend(scenarios.map(|scenario| (&scenario.name, &scenario.description)));
    plan.rest
        .extend(described.into_iter().filter_map(|(name, text)| Some(format!("{name}: {}", text.as_ref()?.trim()))));
    // The parser leaves comments out.
    let comments = text.lines().filter_map(|line| line.trim().strip_prefix('#')).map(str::trim);
    plan.rest
        .extend(comments.filter(|comment| !comment.is_empty() && !comment.starts_with("language")).map(str::to_owned));
    Ok((feature.name, plan))
}

/// The parser gives the place only in its message, which goes on with the tokens of its grammar.
pub fn line_of(error: &ParseError) -> Option<usize> {
    error.to_string().split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

fn criterion<'a>(
    scenario: &'a Scenario,
    backgrounds: impl Iterator<Item = &'a Background>,
    tags: &[String],
) -> Criterion {
    let (mut steps, mut last) = (Vec::new(), None);
    for step in backgrounds.flat_map(|background| &background.steps).chain(&scenario.steps) {
        let keyword = match step.ty {
            _ if step.keyword.trim() == "But" => Keyword::But,
            kind if last == Some(kind) => Keyword::And,
            StepType::Given => Keyword::Given,
            StepType::When => Keyword::When,
            StepType::Then => Keyword::Then,
        };
        last = Some(step.ty);
        steps.push(PlanStep {
            table: step.table.iter().flat_map(|table| table.rows.clone()).collect(),
            details: step.docstring.iter().map(|text| text.trim_matches('\n').to_owned()).collect(),
            ..PlanStep::new(keyword, &step.value)
        });
    }
    for examples in &scenario.examples {
        let name = examples.name.as_ref().filter(|name| !name.is_empty()).map(|name| format!(" ({name})"));
        steps.push(PlanStep {
            table: examples.table.iter().flat_map(|table| table.rows.clone()).collect(),
            details: examples.description.iter().cloned().collect(),
            ..PlanStep::new(Keyword::And, format!("this holds for each of these examples{}", name.unwrap_or_default()))
        });
    }
    let tags = tags.iter().chain(&scenario.tags).chain(scenario.examples.iter().flat_map(|examples| &examples.tags));
    let leading = leading_id(&scenario.name);
    let (id, title) = leading.map_or((None, scenario.name.as_str()), |(id, rest)| (Some(id.to_owned()), rest));
    Criterion { id, title: title.to_owned(), group: None, tags: tags.cloned().collect(), steps }
}
