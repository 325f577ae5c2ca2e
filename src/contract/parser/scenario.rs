//! Reads one scenario: its fields, steps, tables and notes.

use super::bindings::{self, MOST_TESTS};
use super::keywords::{self, Field, HeaderKind};
use super::lines::{ContractLine, ContractLineKind, dedented};
use super::stray_criteria;
use crate::contract::diagnostic::Diagnostic;
use crate::contract::markup::{self, bullet, cells, is_one_of, is_table_divider, join, list, quoted_values, unquoted};
use crate::contract::model::{Scenario, Selector, Step, StepKind};
use crate::contract::problem::LineProblem;
use crate::contract::{paths, titles};

/// Where a scenario stands, which decides how much prose may lie between its lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScenarioPlacement {
    /// Among other scenarios, it extends to its last step or field.
    Criteria,
    /// Among clauses or prose, it ends at the first line that does not belong to it.
    Elsewhere,
}

/// Whether the lines after a header make it a scenario.
pub fn has_body(header_kind: HeaderKind, placement: ScenarioPlacement, following: &[ContractLine]) -> bool {
    let Some(next) = following.iter().find(|line| !line.is_filler()).filter(|line| line.is_text()) else {
        return false;
    };
    // In prose, `Example:` is often followed by a sentence that opens with "When".
    let is_certain = |kind| {
        header_kind != HeaderKind::Example || placement == ScenarioPlacement::Criteria || kind == StepKind::Given
    };
    keywords::field(next.text).is_some()
        || keywords::step(next.text).is_some_and(|(kind, keyword, _)| {
            is_certain(kind) && (keyword.is_ascii() || !keywords::may_be_prose(next.text))
        })
}

/// Reads the scenario that `header` opens, and says how many of the `following` lines it took.
pub fn read(
    name: &str,
    header: ContractLine,
    following: &[ContractLine],
    placement: ScenarioPlacement,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(Scenario, usize), LineProblem> {
    if name.is_empty() {
        return Err(LineProblem::new(header.number, "this scenario has no name", "write one after the colon"));
    }
    let scenario = Scenario { name: name.into(), line: header.number, end_line: header.number, ..Scenario::default() };
    let mut reader = ScenarioReader {
        scenario,
        header,
        last: PreviousLine::Header,
        margin: None,
        attached: vec![],
        empty_binding: None,
        more: TestList::Complete,
        unclear: None,
        diagnostics,
    };
    // Lines from `taken` on are the scenario's only if a step or a field still follows.
    let mut taken = 0;
    let mut restarts = RestartDetector::default();
    for (at, line) in following.iter().enumerate() {
        let gap = &following[taken..at];
        if line.is_filler() {
            continue;
        }
        if ends_scenario(line, &following[at + 1..], placement) {
            break;
        }
        let is_adjacent = gap.is_empty() || reader.scenario.end_line + 1 == line.number;
        let role = reader.role(line, is_adjacent);
        if matches!(role, LineRole::Unowned) && placement == ScenarioPlacement::Elsewhere {
            break;
        }
        let may_be_header =
            restarts.has_outcome || line.indent <= header.indent || line.text.trim_start().starts_with('>');
        let is_wrapped =
            matches!((&role, reader.last), (LineRole::MoreOfStep, PreviousLine::Step(indent)) if line.indent > indent);
        if may_be_header
            && !is_wrapped
            && !matches!(role, LineRole::Step(..) | LineRole::Field(..))
            && stray_criteria::is_odd_header(line, &following[at + 1..], placement == ScenarioPlacement::Criteria)
        {
            return Err(stray_criteria::unread_header(line.number));
        }
        restarts.watch(&role, line, reader.margin)?;
        match role {
            LineRole::Unowned => reader.last = PreviousLine::Nothing,
            role => {
                reader.note(gap);
                reader.take(role, line);
                reader.scenario.end_line = line.number;
                taken = at + 1;
            }
        }
    }
    Ok((reader.finish()?, taken))
}

/// Detects steps that start again beneath a line that is not a step. They belong to another scenario, whose header was
/// not recognised.
#[derive(Default)]
struct RestartDetector {
    has_outcome: bool,
    /// The number of the last such line since the last step, and whether its indentation or a `Test:` marks it as a
    /// header.
    between: Option<(usize, bool)>,
}

impl RestartDetector {
    fn watch(&mut self, role: &LineRole, line: &ContractLine, margin: Option<usize>) -> Result<(), LineProblem> {
        let is_comment = line.text.trim_start().starts_with("# ");
        let is_outdented = margin.is_some_and(|margin| line.indent < margin);
        match (role, self.between) {
            (LineRole::Step(StepKind::Given, ..), Some((at, _)))
            | (LineRole::Step(StepKind::When, ..), Some((at, true))) => {
                return Err(stray_criteria::unread_header(at));
            }
            (LineRole::Step(kind, ..), _) => {
                self.has_outcome |= *kind == StepKind::Then;
                self.between = None;
            }
            (LineRole::Field(Field::Test, _), Some((at, _))) => self.between = Some((at, true)),
            (LineRole::Unowned | LineRole::Note, _) if self.has_outcome && line.is_text() && !is_comment => {
                self.between = self.between.filter(|&(_, is_header)| is_header).or(Some((line.number, is_outdented)));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether the list of tests on a `Test:` line continues beneath it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TestList {
    Complete,
    /// The `Test:` line has no value, so each line beneath it names a test.
    OnePerLine,
    /// The list ends in a comma.
    Continued,
}

fn ends_scenario(line: &ContractLine, following: &[ContractLine], placement: ScenarioPlacement) -> bool {
    match keywords::header_kind(line.text).filter(|_| line.is_text()) {
        Some((HeaderKind::Example, _))
            if line.indent > 0 && following.first().is_some_and(|next| next.indent == line.indent) =>
        {
            // A remark among the steps, unless a scenario's own binding follows.
            following.first().and_then(|next| keywords::field(next.text)).is_some()
        }
        Some((HeaderKind::Example, _)) => has_body(HeaderKind::Example, placement, following),
        Some(_) => true,
        None => {
            line.kind == ContractLineKind::Prose && is_heading(line, placement) && keywords::field(line.text).is_none()
        }
    }
}

/// Among scenarios, a line that opens with one `#` is Gherkin's comment, unless it names a section.
pub fn is_heading(line: &ContractLine, placement: ScenarioPlacement) -> bool {
    markup::heading(line.text).is_some_and(|(level, title)| {
        level > 1
            || placement == ScenarioPlacement::Elsewhere
            || titles::section(title, titles::TitleMatch::Whole).is_some()
    })
}

/// The kind of the previous line and its indentation, which decide whether the next line continues it.
#[derive(Clone, Copy)]
enum PreviousLine {
    Header,
    Step(usize),
    Field(Field, usize),
    Attachment,
    Remark(usize),
    Nothing,
}

enum LineRole<'a> {
    Step(StepKind, &'a str, &'a str),
    Field(Field, &'a str),
    MoreOfStep,
    MoreOfField(Field),
    Row(Vec<String>),
    /// A fence, a doc string or a list beneath a step.
    Attachment,
    /// A note beneath a step, which opens with a label of its own.
    Remark,
    Note,
    Unowned,
}

struct ScenarioReader<'a, 'd> {
    scenario: Scenario,
    header: ContractLine<'a>,
    last: PreviousLine,
    /// The indentation of the first step.
    margin: Option<usize>,
    attached: Vec<ContractLine<'a>>,
    /// The line of a `Test:` that has no filter yet.
    empty_binding: Option<usize>,
    more: TestList,
    /// The first line on which a test cannot be told from a remark.
    unclear: Option<usize>,
    diagnostics: &'d mut Vec<Diagnostic>,
}

impl<'a> ScenarioReader<'a, '_> {
    fn role(&self, line: &ContractLine<'a>, is_adjacent: bool) -> LineRole<'a> {
        let is_own = is_adjacent || line.indent > self.header.indent;
        let beneath_step =
            matches!(self.last, PreviousLine::Step(_) | PreviousLine::Attachment | PreviousLine::Remark(_));
        if line.kind == ContractLineKind::Code {
            return match (is_own && !matches!(self.last, PreviousLine::Nothing), beneath_step) {
                (true, true) => LineRole::Attachment,
                (true, false) => LineRole::Note,
                (false, _) => LineRole::Unowned,
            };
        }
        let is_wrapped = is_adjacent
            && matches!(self.last, PreviousLine::Step(indent) if line.indent > indent)
            && keywords::may_be_prose(line.text);
        if let Some((field, value)) = keywords::field(line.text)
            && (!is_wrapped || field == Field::Test && !value.contains(' '))
        {
            return LineRole::Field(field, value);
        }
        if let Some((kind, keyword, text)) = keywords::step(line.text)
            && !is_wrapped
            && (is_own || self.margin.is_none_or(|margin| line.indent >= margin))
        {
            return LineRole::Step(kind, keyword, text);
        }
        if let Some(row) = cells(line.text).filter(|_| beneath_step) {
            return LineRole::Row(row);
        }
        let is_item = bullet(line.text).is_some();
        let is_plain = !is_item && !markup::is_divider(line.text) && !line.text.trim_start().starts_with("# ");
        match self.last {
            PreviousLine::Step(indent) if is_adjacent && is_plain && line.indent >= indent => {
                let step = self.scenario.steps.last().map_or("", |step| &step.text);
                if keywords::is_remark(line.text, step, line.indent > indent) {
                    LineRole::Remark
                } else {
                    LineRole::MoreOfStep
                }
            }
            PreviousLine::Remark(indent) if is_adjacent && line.indent >= indent.max(usize::from(is_item)) => {
                LineRole::Remark
            }
            PreviousLine::Step(indent) if is_adjacent && is_item && line.indent >= indent.max(1) => {
                LineRole::Attachment
            }
            PreviousLine::Attachment if is_adjacent && line.indent > self.margin.unwrap_or(0) => LineRole::Attachment,
            PreviousLine::Field(field @ (Field::Test | Field::Filter), indent)
                if self.names_more(line, indent, is_adjacent) =>
            {
                LineRole::MoreOfField(field)
            }
            PreviousLine::Field(field, indent) if is_adjacent && line.indent >= indent + usize::from(!is_item) => {
                if self.continues_field(field, is_item) {
                    LineRole::MoreOfField(field)
                } else {
                    LineRole::Note
                }
            }
            PreviousLine::Nothing => LineRole::Unowned,
            _ if line.indent > self.header.indent => LineRole::Note,
            _ => LineRole::Unowned,
        }
    }

    /// Whether a line beneath a `Test:` at `indent` names further tests.
    fn names_more(&self, line: &ContractLine, indent: usize, is_adjacent: bool) -> bool {
        let (text, is_deeper) = (line.text.trim(), line.indent > indent);
        let is_remark = text.starts_with(['(', '（', '#', '—']);
        match self.more {
            _ if is_remark => false,
            TestList::Continued => is_adjacent || is_deeper,
            TestList::OnePerLine if is_deeper => true,
            _ if is_deeper && text.is_ascii() && !text.contains(' ') => true,
            _ => (is_deeper || is_adjacent && line.indent == indent) && bindings::is_list(markup::without_bullet(text)),
        }
    }

    /// Whether a line beneath a field adds to its value.
    fn continues_field(&self, field: Field, is_item: bool) -> bool {
        match field {
            Field::Test | Field::Filter => {
                is_item
                    || self.scenario.selectors.last().is_none_or(|last| last.filter.is_empty())
                    || self.is_in_title()
            }
            Field::Level | Field::TestDouble | Field::Targets | Field::Tags | Field::Depends => true,
            Field::Package | Field::Review | Field::Mode => false,
        }
    }

    /// A test's name is wrapped only if it is a title in words.
    fn is_in_title(&self) -> bool {
        let filter = self.scenario.selectors.last().map_or("", |selector| &selector.filter);
        self.more != TestList::Continued && (filter.contains(' ') || filter.ends_with(bindings::SEPARATORS))
    }

    fn take(&mut self, role: LineRole, line: &ContractLine<'a>) {
        match role {
            LineRole::Step(kind, keyword, text) => {
                self.close_step();
                self.margin.get_or_insert(line.indent);
                self.last = PreviousLine::Step(line.indent);
                self.scenario.steps.push(Step {
                    kind,
                    keyword: keyword.into(),
                    text: text.into(),
                    params: vec![],
                    table: vec![],
                    block: vec![],
                    line: line.number,
                    end_line: line.number,
                });
            }
            LineRole::Field(field, value) => {
                self.last = PreviousLine::Field(field, line.indent);
                self.more = if value.is_empty() { TestList::OnePerLine } else { TestList::Complete };
                self.set(field, value, line);
            }
            LineRole::MoreOfField(field) => self.extend(field, line),
            LineRole::MoreOfStep => self.with_step(line, |step| join(&mut step.text, line.text)),
            LineRole::Row(row) => {
                self.last = PreviousLine::Attachment;
                self.with_step(line, |step| {
                    if !is_table_divider(line.text) {
                        step.table.push(row);
                    }
                });
            }
            LineRole::Attachment => {
                self.last = PreviousLine::Attachment;
                self.attached.push(*line);
                self.with_step(line, |_| ());
            }
            LineRole::Remark => {
                self.last =
                    if let PreviousLine::Remark(_) = self.last { self.last } else { PreviousLine::Remark(line.indent) };
                self.scenario.notes.push(line.text.trim().into());
            }
            LineRole::Note | LineRole::Unowned => {
                self.last = PreviousLine::Header;
                self.scenario.notes.push(line.text.trim().into());
            }
        }
    }

    fn with_step(&mut self, line: &ContractLine, change: impl FnOnce(&mut Step)) {
        if let Some(step) = self.scenario.steps.last_mut() {
            step.end_line = line.number;
            change(step);
        }
    }

    fn close_step(&mut self) {
        if let Some(step) = self.scenario.steps.last_mut() {
            step.params = quoted_values(&step.text);
            step.block = dedented(&std::mem::take(&mut self.attached)).into_iter().map(str::to_owned).collect();
        }
    }

    fn note(&mut self, lines: &[ContractLine]) {
        let shown =
            lines.iter().filter(|line| !matches!(line.kind, ContractLineKind::Blank | ContractLineKind::GherkinFence));
        self.scenario.notes.extend(shown.map(|line| line.text.trim().to_owned()));
    }

    fn selector(&mut self) -> &mut Selector {
        let selectors = &mut self.scenario.selectors;
        if selectors.is_empty() {
            selectors.push(Selector::default());
        }
        let last = selectors.len() - 1;
        &mut selectors[last]
    }

    fn detail(&mut self, field: Field) -> &mut Option<String> {
        let selector = self.selector();
        match field {
            Field::Package => &mut selector.package,
            Field::Level => &mut selector.level,
            Field::TestDouble => &mut selector.test_double,
            _ => &mut selector.targets,
        }
    }

    fn set(&mut self, field: Field, value: &str, line: &ContractLine) {
        let word = unquoted(value).split([' ', '(', '（', ',', '，', '.']).next().unwrap_or_default();
        match field {
            Field::Test => {
                if !self.selector().filter.is_empty() {
                    self.scenario.selectors.push(Selector::default());
                }
                self.empty_binding = Some(line.number);
                self.bind(value, line);
            }
            Field::Filter => {
                // After `Test: web/card.test.tsx`, a filter says which of that file's tests is meant.
                let selector = self.selector();
                if selector.filter.contains('/')
                    && !selector.filter.contains([' ', ':'])
                    && paths::is_file_name(&selector.filter)
                {
                    let file = std::mem::take(&mut selector.filter);
                    self.set(Field::Targets, &file, line);
                }
                self.empty_binding = Some(line.number);
                self.bind(value, line);
            }
            // A second `Package:` in one block opens the next test.
            Field::Package if self.selector().package.is_some() && !self.selector().filter.is_empty() => {
                self.empty_binding = Some(line.number);
                self.scenario.selectors.push(Selector { package: Some(unquoted(value).into()), ..Selector::default() });
            }
            Field::Package | Field::Level | Field::TestDouble | Field::Targets if !value.is_empty() => {
                let detail = self.detail(field).get_or_insert_default();
                detail.push_str(if detail.is_empty() { "" } else { ", " });
                detail.push_str(unquoted(value));
            }
            Field::Package | Field::Level | Field::TestDouble | Field::Targets => {}
            Field::Tags => self.scenario.tags.extend(list(value)),
            Field::Depends => self.scenario.depends_on.push(value.into()),
            Field::Review => {
                let is_auto = is_one_of(word, "auto|automatic|none|no|false|自动|无");
                self.scenario.needs_review |= !is_auto;
                if !is_auto && !is_one_of(word, "human|manual|人工") {
                    let message = format!("`{value}` is not a kind of review, so a person must review the scenario");
                    self.warn("unknown-field-value", line, message, "write `Review: human` or `Review: auto`");
                }
                self.keep_remark(if is_auto { word } else { "human" }, value, line);
            }
            Field::Mode => {
                self.scenario.optimise = is_one_of(word, "optimize|optimise|优化");
                self.keep_remark(if self.scenario.optimise { word } else { "standard" }, value, line);
            }
        }
    }

    /// Keeps the line as a note if it says more than the value that was understood.
    fn keep_remark(&mut self, understood: &str, value: &str, line: &ContractLine) {
        if !unquoted(value).eq_ignore_ascii_case(understood) {
            self.scenario.notes.push(format!("({})", line.text.trim()));
        }
    }

    fn warn(&mut self, rule: &'static str, line: &ContractLine, message: String, suggestion: &str) {
        self.diagnostics.push(Diagnostic::warning(rule, line.number, message).suggesting(suggestion));
    }

    /// Binds each test that `value` names. They share the fields of their block.
    fn bind(&mut self, value: &str, line: &ContractLine) {
        let named = bindings::read(value);
        self.unclear = self.unclear.or(named.is_unclear.then_some(line.number));
        if self.more != TestList::OnePerLine {
            self.more = if named.is_open { TestList::Continued } else { TestList::Complete };
        }
        for filter in named.tests.into_iter().take((MOST_TESTS + 1).saturating_sub(self.scenario.selectors.len())) {
            let shared = Selector { filter: String::new(), ..self.selector().clone() };
            if !self.selector().filter.is_empty() {
                self.scenario.selectors.push(shared);
            }
            self.selector().filter = filter.into();
            self.empty_binding = None;
        }
        if named.has_remark {
            self.keep_remark("", value, line);
        }
    }

    fn extend(&mut self, field: Field, line: &ContractLine) {
        let item = bullet(line.text);
        let text = item.unwrap_or(line.text.trim());
        match field {
            Field::Test | Field::Filter if item.is_some() || text.starts_with('`') || !self.is_in_title() => {
                self.bind(text, line);
            }
            Field::Test | Field::Filter => join(&mut self.selector().filter, text),
            Field::Tags => self.scenario.tags.extend(list(text)),
            Field::Depends => match self.scenario.depends_on.last_mut().filter(|_| item.is_none()) {
                Some(names) => join(names, text),
                None => self.scenario.depends_on.push(text.into()),
            },
            _ => join(self.detail(field).get_or_insert_default(), text),
        }
    }

    fn finish(mut self) -> Result<Scenario, LineProblem> {
        self.close_step();
        if self.scenario.selectors.len() > MOST_TESTS {
            let cause = format!("this scenario is over the limit of {MOST_TESTS} tests");
            return Err(LineProblem::new(
                self.header.number,
                cause,
                "name their module, or a pattern such as `signup_*`",
            ));
        }
        if let Some(line) = self.unclear {
            let fix = "give each test a `Test:` line of its own, and put a remark in brackets";
            return Err(LineProblem::new(
                line,
                "it is unclear whether the text after this test is another test or a remark",
                fix,
            ));
        }
        if let Some(line) = self.empty_binding {
            let fix = "name a test after `Test:` or on a `Filter:` line, or write `Test: manual`";
            return Err(LineProblem::new(line, "this binding names no test", fix));
        }
        let Scenario { selectors, notes, .. } = &mut self.scenario;
        // Fields without any `Test:` describe a scenario that a person checks.
        if let Some(unbound) = selectors.pop_if(|selector| selector.filter.is_empty()) {
            notes.extend(unbound.details().map(|(name, value)| format!("{name}: {value}")));
        }
        Ok(self.scenario)
    }
}
