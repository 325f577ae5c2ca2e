//! Sorts every block of a Markdown plan into the part of a contract that it belongs to.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::citations::leading_id;
use super::criteria::{self, Expect};
use super::headings::{self, Topic};
use super::inline::plain;
use super::markdown::{self, BlockKind, MarkdownBlock, MarkdownSection, without_checkbox};
use super::model::{Criterion, PlanFormat, Requirements};
use crate::base::text::{one_line, regex};

/// The topic of the nearest heading that has one. A document's title has none.
fn topic_of(section: &MarkdownSection) -> Option<Topic> {
    let topics = || section.path.iter().filter(|(level, _)| *level > 1).filter_map(|(_, title)| headings::topic(title));
    let topic = topics().find(|topic| *topic == Topic::Background).or(topics().next_back());
    // `### Requirement 1` may follow an introduction with no heading between them.
    let title = section.title();
    let is_requirement = ["requirement", "scenario"].iter().any(|word| title.to_lowercase().starts_with(word))
        || title.starts_with(char::is_alphabetic) && headings::number(title).is_some();
    topic.filter(|topic| *topic != Topic::Intent || !is_requirement)
}

/// The topic that a paragraph such as `**Non-Goals:**` gives the blocks after it.
fn label(block: &MarkdownBlock) -> Option<Option<Topic>> {
    let last = block.source.lines().next_back().filter(|_| matches!(block.kind, BlockKind::Paragraph))?.trim();
    let is_label = last.chars().count() < 50 && (last.ends_with([':', '：']) || last.ends_with("**"));
    let topic = headings::topic(last).filter(|_| is_label);
    (topic.is_some() || is_label && last.starts_with("**")).then_some(topic)
}

/// A paragraph or a list item on one line, with all that is nested in it.
fn flattened(block: &MarkdownBlock) -> Option<String> {
    match &block.kind {
        BlockKind::Paragraph => Some(one_line(block.source)),
        BlockKind::Item(item) => {
            let nested = item.children.iter().map(flattened).collect::<Option<Vec<_>>>()?;
            let text = one_line(item.text);
            Some(if nested.is_empty() { text } else { format!("{text} ({})", nested.join("; ")) })
        }
        _ => None,
    }
}

/// Beneath the title, lines such as `**Status**: Draft` say nothing of what is asked for.
pub fn is_bookkeeping(line: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i)^\*\*(?:status|created|(?:last )?updated|date|(?:feature )?branch)(?:\*\*:|:\*\*)")
    });
    FIELD.is_match(line.trim())
}

impl Requirements {
    /// Adds a file of requirements, all of which is kept.
    pub(super) fn add_document(&mut self, text: &str, format: PlanFormat) {
        let sections = markdown::sections(text);
        let mut shown: &[(usize, &str)] = &[];
        for (at, section) in sections.iter().enumerate() {
            let has_subsections = sections.get(at + 1).is_some_and(|next| next.level() > section.level());
            let rest = self.add_section(section, format, has_subsections);
            let is_bare_heading = section.blocks.is_empty() && !has_subsections && topic_of(section).is_none();
            if !rest.is_empty() || is_bare_heading && section.level() > 1 {
                let shared = shown.iter().zip(&section.path).take_while(|(a, b)| a == b).count();
                let heading = |(level, title): &(usize, &str)| format!("{} {}", "#".repeat(*level), one_line(title));
                self.rest.extend(section.path[shared..].iter().map(heading).chain(rest));
                shown = &section.path;
            }
        }
        self.add_clarifications(text);
    }

    /// Adds what a design leaves out and leaves open. The design itself stays in the plan.
    pub(super) fn add_design(&mut self, text: &str) {
        for section in markdown::sections(text) {
            let mut topic = topic_of(&section);
            for block in &section.blocks {
                match (label(block), topic) {
                    (Some(labelled), _) => topic = labelled.or(topic_of(&section)),
                    (None, Some(topic @ (Topic::OutOfScope | Topic::Questions))) => {
                        self.add_prose(topic, block);
                    }
                    _ => {}
                }
            }
        }
        self.add_clarifications(text);
    }

    /// Gives the blocks that found no place.
    fn add_section(&mut self, section: &MarkdownSection, format: PlanFormat, has_subsections: bool) -> Vec<String> {
        let outer = topic_of(section);
        if outer == Some(Topic::Intent) && headings::topic(section.title()).is_none() {
            self.intent.push(format!("**{}**", plain(section.title())));
        }
        let may_hold_criteria = |topic| matches!(topic, None | Some(Topic::Criteria));
        if may_hold_criteria(outer)
            && let Some(criterion) = as_one_criterion(section, format, has_subsections)
        {
            self.criteria.push(criterion);
            return Vec::new();
        }
        // A story or a requirement, whose number is a part of its criteria's ids.
        let numbered = section.path.iter().rev().filter(|(level, _)| *level > 1);
        let story = numbered.filter_map(|(_, title)| Some((*title, headings::number(title)?))).next();
        let items = section.blocks.iter().filter_map(MarkdownBlock::item);
        let written: HashSet<_> = items.filter_map(|item| Some(leading_id(without_checkbox(item.text))?.0)).collect();
        let (mut topic, mut rest, mut at, mut count) = (outer, Vec::<String>::new(), 0, 0);
        while let Some(block) = section.blocks.get(at) {
            let expect = match (topic, format) {
                (Some(Topic::Criteria), _) => Expect::AllItems,
                (_, PlanFormat::Coderrr) => Expect::Checkboxes,
                // A heading such as `1. Background` is a chapter, and no story.
                (_, PlanFormat::SpecKit) if story.is_some_and(|(title, number)| title.starts_with(number)) => {
                    Expect::Nothing
                }
                (_, PlanFormat::Kiro | PlanFormat::SpecKit) if story.is_some() => Expect::NumberedItems,
                _ => Expect::Nothing,
            };
            // The requirements of OpenSpec are proved by the scenarios beneath them.
            let is_searched = may_hold_criteria(topic) && (format != PlanFormat::OpenSpec || topic.is_some());
            if is_searched && let Some((found, taken)) = criteria::read(&section.blocks[at..], expect) {
                for (number, mut criterion) in found {
                    count += 1;
                    let number = number.unwrap_or(count);
                    let by_place = match (format, story) {
                        (PlanFormat::SpecKit, Some((_, story))) => format!("US{story}.{number}"),
                        (_, Some((_, story))) => format!("{story}.{number}"),
                        (_, None) => format!("AC{}", self.criteria.len() + 1),
                    };
                    // A test that cites an id must mean one criterion. Such ids repeat only within a story.
                    let is_taken = written.contains(by_place.as_str())
                        || self.criteria.iter().rev().take(100).any(|other| other.id.as_ref() == Some(&by_place));
                    criterion.id = criterion.id.or((!is_taken).then_some(by_place));
                    let group = story.map_or(section.title(), |(title, _)| title);
                    self.criteria.push(Criterion { group: Some(plain(group)), ..criterion });
                }
                at += taken;
                continue;
            }
            at += 1;
            let labelled = label(block).filter(|_| outer != Some(Topic::Background));
            topic = labelled.map_or(topic, |labelled| labelled.or(outer));
            let is_only_a_label = labelled.flatten().is_some() && !block.source.contains('\n');
            if is_only_a_label
                || topic.is_some_and(|topic| labelled.flatten().is_none() && self.add_prose(topic, block))
            {
                continue;
            }
            let kept: Vec<_> =
                block.source.lines().filter(|line| section.level() > 1 || !is_bookkeeping(line)).collect();
            let follows_item = at > 1 && section.blocks[at - 2].item().is_some();
            match rest.last_mut() {
                Some(list) if follows_item && block.item().is_some() => list.extend(["\n", block.source]),
                _ => {
                    if !kept.is_empty() {
                        rest.push(kept.join("\n"));
                    }
                }
            }
        }
        rest
    }

    /// Whether the block found a place.
    fn add_prose(&mut self, topic: Topic, block: &MarkdownBlock) -> bool {
        if let (BlockKind::Table { rows }, Topic::OutOfScope | Topic::Questions) = (&block.kind, topic) {
            let list = if topic == Topic::Questions { &mut self.questions } else { &mut self.out_of_scope };
            let cell = |(name, cell): (&&str, &&str)| format!("{name}: {cell}");
            list.extend(
                rows.iter().skip(1).map(|row| rows[0].iter().zip(row).map(cell).collect::<Vec<_>>().join("; ")),
            );
            return true;
        }
        let Some(text) = flattened(block) else { return false };
        let says_none =
            ["none", "n/a", "无", "なし"].contains(&text.to_lowercase().trim_matches(['.', '。', '(', ')']));
        match topic {
            Topic::Intent if block.item().is_some() => self.intent.push(format!("- {text}")),
            Topic::Intent => self.intent.push(text),
            Topic::OutOfScope | Topic::Questions if says_none => {}
            Topic::OutOfScope => self.out_of_scope.push(without_checkbox(&text).to_owned()),
            Topic::Questions => self.questions.push(text),
            Topic::Criteria | Topic::Background => return false,
        }
        true
    }

    /// Each line with spec-kit's marker is a question. Lines of a checklist only speak of the marker.
    fn add_clarifications(&mut self, text: &str) {
        static ASKED: LazyLock<Regex> = LazyLock::new(|| {
            regex(r"(?i:\[NEEDS CLARIFICATION(?:\s*[:：—-]|\]\W*$))|[:：]\** *\[?NEEDS CLARIFICATION")
        });
        let is_question = |line: &&str| ASKED.is_match(line) && !line.contains("specific question]");
        let lines: Vec<_> = text.lines().collect();
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| is_question(line)) {
            // The question may be wrapped.
            let is_open = line.rfind('[') > line.rfind(']');
            let more = lines[at + 1..].iter().take(5).position(|line| line.contains(']')).filter(|_| is_open);
            let whole = lines[at..=at + more.map_or(0, |more| more + 1)].join(" ");
            let question = one_line(without_checkbox(whole.trim().trim_start_matches("- ")));
            if !self.questions.iter().any(|known| known.contains(&question)) {
                self.questions.push(question);
            }
        }
    }

    /// For a plan with no heading that is known to hold its goal.
    pub(super) fn add_first_words(&mut self, text: &str) {
        let sections = markdown::sections(text);
        let blocks = || sections.iter().flat_map(|section| &section.blocks);
        let paragraphs =
            || blocks().filter(|block| matches!(block.kind, BlockKind::Paragraph)).map(|block| block.source);
        let input = paragraphs().find_map(|text| text.split_once("**Input**:")).map(|(_, input)| input);
        let first = input.or_else(|| paragraphs().find(|text| !text.starts_with("**")));
        self.intent.extend(first.map(|text| one_line(text).trim_start_matches("User description: ").to_owned()));
    }
}

/// A section headed `Scenario: …` or `FR-005: …`, or in OpenSpec one with steps, or a requirement that has no scenario.
fn as_one_criterion(section: &MarkdownSection, format: PlanFormat, has_subsections: bool) -> Option<Criterion> {
    let title = section.title();
    let is_scenario = ["scenario", "场景", "シナリオ"].iter().any(|word| headings::opens_with(title, word));
    let parent = section.path.iter().nth_back(1).filter(|(level, _)| *level > 1).map(|(_, title)| *title);
    let is_one = match format {
        PlanFormat::OpenSpec => {
            let is_labelled = |title: &str| title.contains([':', '：']);
            is_scenario
                || section.level() > 2 && criteria::has_steps(&section.blocks)
                || section.level() == 4 && parent.is_some_and(is_labelled) && is_labelled(title)
                || headings::opens_with(title, "requirement") && is_labelled(title) && !has_subsections
        }
        _ => {
            let is_plain =
                !has_subsections && section.blocks.iter().all(|block| block.item().is_none() && label(block).is_none());
            is_scenario
                && !section.blocks.is_empty()
                && section.blocks.iter().filter_map(MarkdownBlock::item).all(|item| item.number.is_none())
                || is_plain && leading_id(title).is_some_and(|(id, _)| !id.starts_with("US"))
        }
    };
    let name = if leading_id(title).is_some() { title } else { headings::after_label(title) };
    let group = parent.map(|parent| plain(headings::after_label(parent)));
    is_one.then(|| Criterion { group, ..criteria::whole_section(name, &section.blocks) })
}
