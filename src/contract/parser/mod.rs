//! Turns the text of a contract into a document, in time linear in its size. Every line is understood, or kept as it
//! is, or named in an error.

mod bindings;
mod clauses;
mod front_matter;
mod keywords;
mod lines;
mod mixed_boundaries;
mod references;
mod scenario;
mod stray_criteria;

use clauses::Clauses;
pub(super) use front_matter::{FrontMatter, KEYS};
use keywords::{Field, HeaderKind};
use lines::{ContractLine, ContractLineKind, dedented};
use scenario::ScenarioPlacement;

use super::diagnostic::Diagnostic;
use super::document::{Block, Document, Section, SectionKind};
use super::files::{ContractFiles, SourceFile};
use super::markup::{self, cells, is_divider};
use super::model::{ClauseKind, Rule, Span};
use super::paths;
use super::problem::{LineProblem, Problem};
use super::titles::{self, TitleMatch};
use crate::base::RepoPath;

/// Reads one contract file, without what it inherits.
pub fn read(path: &RepoPath, files: &dyn ContractFiles) -> Result<Document, Problem> {
    parse(&SourceFile::open(path, files)?)
}

pub(super) fn parse(source: &SourceFile) -> Result<Document, Problem> {
    document(source).map_err(|fault| fault.within(&source.path, &source.text))
}

/// Whether the line is the heading of a section or a scenario, which only a contract would have.
pub(super) fn is_contract_heading(line: &str) -> bool {
    let is_ours = |kind| !matches!(kind, SectionKind::Questions | SectionKind::OutOfScope);
    let section = markup::heading(line).filter(|&(level, _)| level == 2);
    section.and_then(|(_, title)| titles::section(title, TitleMatch::Whole)).is_some_and(is_ours)
        || !line.starts_with("# ") && matches!(keywords::header_kind(line), Some((HeaderKind::Scenario, _)))
}

fn document(source: &SourceFile) -> Result<Document, LineProblem> {
    let front = FrontMatter::scan(&source.text);
    let meta = front.meta()?;
    let body = source.text.lines().enumerate().filter(|(at, _)| front.taken.binary_search(at).is_err());
    let lines = lines::sort(body.map(|(at, text)| (at + 1, text)))?;
    let mut parser = Parser::new(&lines, front.end.unwrap_or(0));
    let mut rest = lines.as_slice();
    while let [line, following @ ..] = rest {
        let taken = parser.read(line, rest, following)?;
        let (read, unread) = rest.split_at(taken.clamp(1, rest.len()));
        if let Some(last) = read.iter().rfind(|line| line.kind != ContractLineKind::Blank) {
            parser.section.span.end_line = last.number;
        }
        rest = unread;
    }
    parser.open(SectionKind::Other, "", 0, 0);
    let Parser { mut sections, diagnostics, .. } = parser;
    references::resolve(&mut sections)?;
    for section in &mut sections {
        mixed_boundaries::separate(section);
    }
    let checklist = stray_criteria::checklist(&sections, &lines);
    let lint_acks = references::lint_acks(&lines);
    let document = Document { meta, path: source.path.clone(), sections, checklist, lint_acks, diagnostics };
    document.clauses().try_for_each(paths::validate)?;
    Ok(document)
}

struct Parser {
    sections: Vec<Section>,
    section: Section,
    /// The level of the open section's heading; 0 if it has no `#`.
    level: usize,
    clauses: Option<Clauses>,
    rule: Option<String>,
    /// The last line of the front matter; nothing above it opens a section.
    body_start: usize,
    /// No section has a `#` heading, so a title alone on its line opens one.
    has_bare_titles: bool,
    /// An unknown sub-heading, and the kind that its paths keep from the one before.
    unknown_heading: Option<(usize, ClauseKind)>,
    /// The last line of the text block that is still growing.
    text_end: Option<usize>,
    stray_steps: stray_criteria::StrayStepDetector,
    diagnostics: Vec<Diagnostic>,
}

impl Parser {
    fn new(lines: &[ContractLine], body_start: usize) -> Self {
        let mut headings = lines
            .iter()
            .filter(|line| line.kind == ContractLineKind::Prose)
            .filter_map(|line| markup::heading(line.text));
        Self {
            sections: vec![],
            section: Section {
                kind: SectionKind::Other,
                title: String::new(),
                span: Span::lines(1, 1),
                blocks: vec![],
            },
            level: 0,
            clauses: None,
            rule: None,
            body_start,
            has_bare_titles: !headings
                .any(|(level, title)| level <= 2 && titles::section(title, TitleMatch::Whole).is_some()),
            unknown_heading: None,
            text_end: None,
            stray_steps: stray_criteria::StrayStepDetector::default(),
            diagnostics: vec![],
        }
    }

    /// Reads one or more of `lines`, starting with `line`, and returns how many.
    fn read(
        &mut self,
        line: &ContractLine,
        lines: &[ContractLine],
        following: &[ContractLine],
    ) -> Result<usize, LineProblem> {
        let run =
            |belongs: &dyn Fn(&ContractLine) -> bool| &lines[..lines.iter().take_while(|line| belongs(line)).count()];
        match line.kind {
            ContractLineKind::Blank => self.end_item(),
            ContractLineKind::GherkinFence if self.section.kind == SectionKind::Criteria => {}
            ContractLineKind::GherkinFence => self.fence_mark(line, following),
            ContractLineKind::Comment => {
                let comment = run(&|line| line.kind == ContractLineKind::Comment);
                self.push(Block::Comment(dedented(comment).join("\n")));
                return Ok(comment.len());
            }
            ContractLineKind::Code => return Ok(self.code(run(&|line| line.kind == ContractLineKind::Code))),
            ContractLineKind::Prose if line.number <= self.body_start => self.text(&[*line]),
            ContractLineKind::Prose if self.clauses.is_some() && cells(line.text).is_some() => {
                let table =
                    run(&|line| line.kind == ContractLineKind::Prose && line.text.trim_start().starts_with('|'));
                self.text(table);
                self.section.blocks.extend(self.clauses.iter().flat_map(|clauses| clauses.tabled(table)));
                return Ok(table.len());
            }
            ContractLineKind::Prose | ContractLineKind::Gherkin => return self.read_text(line, following),
        }
        Ok(1)
    }

    fn placement(&self) -> ScenarioPlacement {
        if self.section.kind == SectionKind::Criteria {
            ScenarioPlacement::Criteria
        } else {
            ScenarioPlacement::Elsewhere
        }
    }

    fn read_text(&mut self, line: &ContractLine, following: &[ContractLine]) -> Result<usize, LineProblem> {
        if let Some((header_kind, name)) = keywords::header_kind(line.text)
            && let Some(taken) = self.opened(header_kind, name, line, following)?
        {
            self.stray_steps = stray_criteria::StrayStepDetector::default();
            return Ok(1 + taken);
        }
        let among_criteria = self.placement() == ScenarioPlacement::Criteria;
        let is_title =
            markup::heading(line.text).is_some_and(|(_, title)| titles::section(title, TitleMatch::Whole).is_some());
        if !is_title && stray_criteria::is_odd_header(line, following, among_criteria) {
            return Err(stray_criteria::unread_header(line.number));
        }
        if line.kind == ContractLineKind::Prose {
            let is_heading = self.level == 1 || scenario::is_heading(line, self.placement());
            if let Some((level, title)) = markup::heading(line.text).filter(|_| is_heading) {
                self.heading(title, level, line);
                self.stray_steps = stray_criteria::StrayStepDetector::beneath(line);
                return Ok(1);
            }
            if let Some(taken) = self.bare_title(line, following) {
                return Ok(taken);
            }
        }
        if among_criteria {
            self.stray_steps.watch(line)?;
        }
        self.report_stray_binding(line);
        match &mut self.clauses {
            Some(clauses) if line.kind == ContractLineKind::Prose && !is_divider(line.text) => {
                clauses.line(line, &mut self.section.blocks);
                self.text_end = None;
                self.report_unknown_heading();
            }
            _ => self.text(&[*line]),
        }
        Ok(1)
    }

    /// Reads the scenario or rule that a line opens. None if the line is prose after all.
    fn opened(
        &mut self,
        header_kind: HeaderKind,
        name: &str,
        line: &ContractLine,
        following: &[ContractLine],
    ) -> Result<Option<usize>, LineProblem> {
        let placement = self.placement();
        let is_expected = placement == ScenarioPlacement::Criteria && header_kind != HeaderKind::Example;
        if header_kind == HeaderKind::Rule {
            let next =
                following.iter().find(|line| !line.is_filler()).and_then(|next| keywords::header_kind(next.text));
            let is_rule = is_expected || matches!(next, Some((HeaderKind::Scenario, _)));
            if !is_rule {
                return Ok(None);
            }
            self.rule(name, line);
            return Ok(Some(0));
        }
        if !is_expected && !scenario::has_body(header_kind, placement, following) {
            return Ok(None);
        }
        if header_kind == HeaderKind::Outline {
            let fix = "write one `Scenario:` for each example, or put the examples in a table beneath a step";
            return Err(LineProblem::new(line.number, "a Scenario Outline is not supported", fix));
        }
        let (mut scenario, taken) = scenario::read(name, *line, following, placement, &mut self.diagnostics)?;
        scenario.rule.clone_from(&self.rule);
        self.end_item();
        self.push(Block::Scenario(scenario));
        Ok(Some(taken))
    }

    fn rule(&mut self, text: &str, line: &ContractLine) {
        let split = [" — ", "—", "  ", " – ", " - "].iter().find_map(|separator| text.split_once(separator));
        let (id, name) = split.map_or((text, text), |(id, name)| (id.trim(), name.trim_start_matches([' ', '—'])));
        let is_id = id.starts_with(|c: char| c.is_ascii_lowercase())
            && id.len() <= 200
            && id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        self.rule = is_id.then(|| id.to_owned());
        let name = if is_id { name } else { text }.to_owned();
        self.push(Block::Rule(Rule { id: self.rule.clone(), name, line: line.number }));
    }

    fn heading(&mut self, title: &str, level: usize, line: &ContractLine) {
        let kind = self.section.kind;
        let is_known = kind != SectionKind::Other;
        let is_beneath = level > if is_known && self.level > 0 { self.level } else { 2 };
        let whole = || titles::section(title, TitleMatch::Whole);
        let named = match (is_beneath, level) {
            _ if is_beneath && titles::label(title, kind).is_some() => return self.subheading(title, level, line),
            (false, 1) => whole(),
            (false, _) | (true, 2) => titles::section(title, TitleMatch::Start),
            // Under the document's title, a heading of any level can open a section.
            _ if self.level <= 1 && !is_known => whole(),
            // These must be enforced wherever they stand.
            _ => whole().filter(|&named| {
                named != kind
                    && matches!(named, SectionKind::Constraints | SectionKind::Boundaries | SectionKind::Criteria)
            }),
        };

        let may_imply = !is_beneath || title.to_lowercase().contains("allowed changes") || title.contains("允许修改");
        let implied = if named.is_none() && may_imply { titles::implied_section(title) } else { None };
        match (named, implied) {
            (Some(named), _) => self.open(named, title, level, line.number),
            (None, Some(implied)) => {
                if implied != kind {
                    let section = if implied == SectionKind::Boundaries { "Boundaries" } else { "Constraints" };
                    self.open(implied, section, 2, line.number);
                }
                self.subheading(title, 3, line);
            }
            (None, None) if is_beneath => self.subheading(title, level, line),
            (None, None) => self.open(SectionKind::Other, title, level, line.number),
        }
    }

    /// A section's name alone on a line: underlined, or in a file that has no `#` headings for its sections.
    fn bare_title(&mut self, line: &ContractLine, following: &[ContractLine]) -> Option<usize> {
        let underline =
            following.first().is_some_and(|next| next.text.starts_with(['-', '=']) && is_divider(next.text));
        let is_alone = line.indent == 0 && line.text.len() < 40 && markup::bullet(line.text).is_none();
        let is_sentence = line.text.starts_with(|c: char| c.is_ascii_lowercase()) || line.text.ends_with(['.', '。']);
        if !(underline || self.has_bare_titles) || !is_alone || is_sentence {
            return None;
        }
        let kind = titles::section(line.text, TitleMatch::Whole)?;
        self.open(kind, line.text.trim_matches(['*', ':', '：']), 0, line.number);
        Some(1 + usize::from(underline))
    }

    fn open(&mut self, kind: SectionKind, title: &str, level: usize, line: usize) {
        let section = Section { kind, title: title.into(), span: Span::lines(line, line), blocks: vec![] };
        let closed = std::mem::replace(&mut self.section, section);
        if !closed.title.is_empty() || !closed.blocks.is_empty() {
            self.sections.push(closed);
        }
        self.clauses = Clauses::of(kind);
        self.level = level;
        self.rule = None;
        self.unknown_heading = None;
        self.text_end = None;
    }

    fn subheading(&mut self, title: &str, level: usize, line: &ContractLine) {
        let kept = self.clauses.as_mut().and_then(|clauses| clauses.subheading(title, level));
        self.unknown_heading = kept.map(|kind| (line.number, kind));
        self.push(Block::Subheading(title.into()));
    }

    fn push(&mut self, block: Block) {
        self.text_end = None;
        self.section.blocks.push(block);
    }

    fn end_item(&mut self) {
        if let Some(clauses) = &mut self.clauses {
            clauses.end_item();
        }
    }

    /// Keeps lines as they are, in one block with the text above them.
    fn text(&mut self, lines: &[ContractLine]) {
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else { return };
        self.end_item();
        let more = lines.iter().map(|line| line.text).collect::<Vec<_>>().join("\n");
        match (self.text_end, self.section.blocks.last_mut()) {
            (Some(end), Some(Block::Text { text, .. })) => {
                text.push_str(if first.number > end + 1 { "\n\n" } else { "\n" });
                text.push_str(&more);
            }
            _ => self.section.blocks.push(Block::Text { text: more, line: first.number }),
        }
        self.text_end = Some(last.number);
    }

    /// Keeps the first and last line of a `gherkin` fence, unless the fence holds scenarios.
    fn fence_mark(&mut self, line: &ContractLine, following: &[ContractLine]) {
        let is_opening = line.text.ends_with(char::is_alphabetic);
        let next = following.iter().find(|line| line.kind != ContractLineKind::Blank);
        let holds_scenario = next.is_some_and(|next| keywords::header_kind(next.text).is_some());
        if if is_opening { !holds_scenario } else { self.text_end.is_some() } {
            self.text(&[*line]);
        }
    }

    fn code(&mut self, fence: &[ContractLine]) -> usize {
        self.text(fence);
        self.section.blocks.extend(self.clauses.iter().flat_map(|clauses| clauses.fenced(fence)));
        if let Some(clauses) = &mut self.clauses {
            clauses.end_lead();
        }
        let is_header =
            |line: &&ContractLine| matches!(keywords::header_kind(line.text), Some((HeaderKind::Scenario, _)));
        if let Some(header) = fence.iter().find(is_header).filter(|_| self.placement() == ScenarioPlacement::Criteria) {
            let message = "this scenario is inside a code fence, so it is not verified";
            let diagnostic = Diagnostic::warning("unread-scenario", header.number, message);
            self.diagnostics.push(diagnostic.suggesting("mark the fence as `gherkin`, or remove it"));
        }
        fence.len()
    }

    /// A `Test:` that no scenario owns, as after a mistyped `Scenario:`, would otherwise never run.
    fn report_stray_binding(&mut self, line: &ContractLine) {
        let is_binding = |(field, value): (_, &str)| field == Field::Test && !value.is_empty() && !value.contains(' ');
        if self.placement() == ScenarioPlacement::Criteria && keywords::field(line.text).is_some_and(is_binding) {
            let message = format!("`{}` belongs to no scenario, so that test is not run", line.text.trim());
            let diagnostic = Diagnostic::error("unread-scenario", line.number, message);
            self.diagnostics.push(diagnostic.suggesting("put a line `Scenario: <name>` above it"));
        }
    }

    fn report_unknown_heading(&mut self) {
        let last = self.section.blocks.last().and_then(Block::clause);
        let is_kept = |&mut (_, kind): &mut (usize, ClauseKind)| {
            last.is_some_and(|clause| clause.kind == kind && paths::of(clause).is_some())
        };
        if let Some((line, kind)) = self.unknown_heading.take_if(is_kept) {
            let kept = if kind == ClauseKind::Allowed { "allowed" } else { "forbidden" };
            let message =
                format!("this heading neither allows nor forbids, so its paths are {kept}, like those above it");
            let diagnostic = Diagnostic::warning("unlabelled-boundary", line, message);
            self.diagnostics.push(diagnostic.suggesting("move them under `### Allowed Changes` or `### Forbidden`"));
        }
    }
}
