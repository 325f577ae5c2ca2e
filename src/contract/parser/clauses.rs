//! Reads the list items, paragraphs, labels and tables of a section that holds clauses.

use super::lines::ContractLine;
use crate::contract::document::{Block, SectionKind};
use crate::contract::markup::{any_word, bullet, cells, is_table_divider, join, without_bullet};
use crate::contract::model::{Clause, ClauseKind, Marker};
use crate::contract::paths;
use crate::contract::titles;

/// Deeper lists are flattened and longer lead-ins are cut, so that reading stays linear.
const DEEPEST: usize = 16;
const LONGEST_LEAD: usize = 500;

/// An item that later lines may be nested in.
struct Parent {
    indent: usize,
    /// Its index among the section's blocks.
    block: usize,
    kind: ClauseKind,
    unlabelled: bool,
    /// A paragraph that ends in a colon leads the list beneath it, however that is indented.
    is_paragraph: bool,
    /// It is a label or a ban. If nothing is nested in it, the items after it take its kind.
    is_heading: bool,
}

pub struct Clauses {
    section: SectionKind,
    default: ClauseKind,
    /// The kind that a sub-heading or label gave, and the level of that heading.
    labelled: Option<(ClauseKind, usize)>,
    parents: Vec<Parent>,
    /// Whether the next line may be a wrapped line of the last item.
    is_open: bool,
}

impl Clauses {
    pub fn of(section: SectionKind) -> Option<Self> {
        let default = match section {
            SectionKind::Constraints => ClauseKind::Must,
            SectionKind::Decisions => ClauseKind::Decision,
            SectionKind::Boundaries => ClauseKind::Forbidden,
            SectionKind::OutOfScope => ClauseKind::OutOfScope,
            SectionKind::Questions => ClauseKind::Question,
            SectionKind::Intent | SectionKind::Criteria | SectionKind::Other => return None,
        };
        Some(Self { section, default, labelled: None, parents: vec![], is_open: false })
    }

    /// Returns the kind that paths beneath an unknown heading keep from the heading before it.
    pub fn subheading(&mut self, title: &str, level: usize) -> Option<ClauseKind> {
        self.parents.clear();
        self.is_open = false;
        let outer = self.labelled.filter(|&(_, outer)| outer < level).map(|(kind, _)| kind);
        // `#### New files` groups the list that it is in, and does not turn a ban into a permission.
        let told = titles::subheading(title, self.section).filter(|&kind| {
            outer.is_none() || kind != ClauseKind::Allowed || titles::label(title, self.section).is_some()
        });
        match told {
            Some(kind) => self.labelled = Some((kind, level)),
            None if outer.is_some() => {}
            None if self.section == SectionKind::Boundaries => return self.labelled.map(|(kind, _)| kind),
            None => self.labelled = None,
        }
        None
    }

    pub fn end_item(&mut self) {
        self.is_open = false;
    }

    /// A fence ends the paragraph that announced it. Under Boundaries, that paragraph can still introduce further
    /// paths.
    pub fn end_lead(&mut self) {
        self.parents.pop_if(|parent| parent.is_paragraph && self.section != SectionKind::Boundaries);
    }

    fn kind(&self) -> ClauseKind {
        self.labelled.map_or(self.default, |(kind, _)| kind)
    }

    /// Whether `line` is a wrapped line of the last item, whatever word it opens with.
    pub fn is_inside_item(&self, line: &ContractLine) -> bool {
        self.is_open && bullet(line.text).is_none() && self.parents.last().is_some_and(|item| line.indent > item.indent)
    }

    pub fn line(&mut self, line: &ContractLine, blocks: &mut Vec<Block>) {
        let item = bullet(line.text);
        let text = item.unwrap_or(line.text.trim());
        let is_inside = self.is_inside_item(line);
        let label = self.label(text).filter(|_| !is_inside);
        let is_ban = self.section == SectionKind::Boundaries && !is_inside && forbids_what_follows(text);
        if item.is_none()
            && label.is_none()
            && !(is_ban && self.kind() == ClauseKind::Allowed)
            && self.is_open
            && let Some(Block::Clause(last)) = self.parents.last().and_then(|last| blocks.get_mut(last.block))
            && (is_inside || !starts_a_path_rule(text, last))
        {
            join(&mut last.text, text);
            last.end_line = line.number;
            return;
        }
        self.follow_heading(line);
        self.leave_parents(line, item.is_some(), blocks);
        let mut clause = Clause { marker: marker(line.text), ..self.clause(text, line.number, blocks) };
        if let Some((kind, rest)) = label {
            clause.kind = kind;
            clause.unlabelled = false;
            if item.is_none() {
                self.labelled = Some((kind, self.labelled.map_or(3, |(_, level)| level)));
                self.parents.clear();
            }
            if rest.is_empty() {
                self.parents.extend(item.map(|_| Parent::new(line, blocks.len(), &clause, true)));
                blocks.push(Block::Subheading(text.trim_matches(['*', '_', ':', '：', ' ']).into()));
                self.is_open = false;
                return;
            }
            if paths::read(rest, kind).is_some() {
                blocks.push(Block::Subheading(
                    text[..text.len() - rest.len()].trim_matches(['*', ':', '：', ' ']).into(),
                ));
                clause.text = rest.into();
            }
        } else if is_ban {
            clause.kind = ClauseKind::Forbidden;
            clause.unlabelled = false;
        }
        let is_heading =
            is_ban && label.is_none() && (item.is_some() || !text.ends_with([':', '：']) || text.contains("below"));
        self.parents.push(Parent::new(line, blocks.len(), &clause, is_heading));
        if item.is_none() {
            self.follow_heading(line);
        }
        blocks.push(Block::Clause(clause));
        self.is_open = true;
    }

    fn follow_heading(&mut self, line: &ContractLine) {
        let is_nested = self.parents.len() > 1;
        let Some(last) = self.parents.last_mut() else { return };
        // A nested permission must not reach the outer list.
        if std::mem::take(&mut last.is_heading)
            && (last.is_paragraph || line.indent == last.indent)
            && !(is_nested && last.kind == ClauseKind::Allowed)
        {
            self.labelled = Some((last.kind, self.labelled.map_or(3, |(_, level)| level)));
        }
    }

    /// The kind that `Allowed:`, `**Allowed**` or `Allowed: src/**` gives, and the text after the label.
    fn label<'a>(&self, text: &'a str) -> Option<(ClauseKind, &'a str)> {
        if !matches!(self.section, SectionKind::Boundaries | SectionKind::Constraints) {
            return None;
        }
        if self.section == SectionKind::Boundaries && text.starts_with("Only ") && titles::permits_touching(text) {
            return Some((ClauseKind::Allowed, ""));
        }
        let (label, rest) = text.split_once([':', '：']).unwrap_or((text, ""));
        let is_bare = label.len() == text.len();
        // `protected/**` and `frozen` are paths, and `must` may be the end of a wrapped sentence.
        if label.contains(['/', '.']) || is_bare && text.starts_with(|c: char| c.is_ascii_lowercase()) {
            return None;
        }
        let is_bold = label.starts_with("**") && !label.ends_with("**");
        let rest = rest.strip_prefix("**").filter(|_| is_bold).unwrap_or(rest);
        let permits = || self.section == SectionKind::Boundaries && !is_bare && titles::permits_touching(label);
        let kind = titles::label(label, self.section).or_else(|| permits().then_some(ClauseKind::Allowed))?;
        Some((kind, rest.trim_start()))
    }

    fn leave_parents(&mut self, line: &ContractLine, is_item: bool, blocks: &[Block]) {
        let goes_on_list = is_item || self.is_open;
        while let Some(parent) = self.parents.last() {
            let leads = parent.is_paragraph && goes_on_list && parent.text(blocks).ends_with([':', '：']);
            if self.parents.len() < DEEPEST && (parent.indent < line.indent || leads) {
                break;
            }
            self.parents.pop();
        }
    }

    fn clause(&self, text: &str, line: usize, blocks: &[Block]) -> Clause {
        let mut clause = Clause { unlabelled: self.labelled.is_none(), ..Clause::new(self.kind(), text, line) };
        if let Some(parent) = self.parents.last() {
            clause.kind = parent.kind;
            clause.unlabelled = parent.unlabelled;
            let lead = parent.text(blocks);
            clause.lead = (!lead.is_empty()).then(|| lead[..lead.floor_char_boundary(LONGEST_LEAD)].to_owned());
            clause.depth = self.parents.iter().filter(|parent| !parent.text(blocks).is_empty()).count();
        }
        clause
    }

    /// The paths that a fence lists.
    pub fn fenced(&self, lines: &[ContractLine]) -> Vec<Block> {
        let kind = self.parents.last().map_or(self.kind(), |parent| parent.kind);
        let listed = lines.iter().filter_map(|line| {
            let text = without_bullet(line.text);
            let is_path = self.section == SectionKind::Boundaries && paths::read(text, kind)?.is_certain;
            is_path.then(|| self.embedded(kind, text, line))
        });
        listed.collect()
    }

    /// The rules that a table holds. A label in a row, or above a column, says whether its paths are allowed.
    pub fn tabled(&self, lines: &[ContractLine]) -> Vec<Block> {
        if !matches!(self.section, SectionKind::Boundaries | SectionKind::Constraints) {
            return vec![];
        }
        let label = |cell: &String| titles::label(cell, self.section).filter(|_| !cell.contains(['/', '.']));
        let (columns, rows) = match lines {
            [head, divider, rows @ ..] if is_table_divider(divider.text) => {
                (cells(head.text).unwrap_or_default().iter().map(label).collect(), rows)
            }
            rows => (vec![], rows),
        };
        let mut blocks = vec![];
        for line in rows {
            let row = cells(line.text).unwrap_or_default();
            let is_path = |cell: &&String| paths::read(cell, ClauseKind::Allowed).is_some_and(|rule| rule.is_certain);
            let path = row.iter().find(is_path).filter(|_| self.section == SectionKind::Boundaries);
            let labelled = || row.iter().zip(&columns).filter_map(|(cell, kind)| Some((cell, (*kind)?)));
            // A column headed `Allowed` holds either paths or answers.
            let answer = labelled().find_map(|(cell, kind)| answered(cell, kind)).filter(|_| path.is_some());
            if answer.is_none() && labelled().any(|(cell, _)| is_path(&cell)) {
                let filled = labelled().filter(|(cell, _)| !cell.is_empty());
                blocks.extend(filled.map(|(cell, kind)| self.embedded(kind, cell, line)));
            } else {
                let kind = answer.or_else(|| row.iter().find_map(label)).unwrap_or(self.kind());
                blocks.push(self.embedded(kind, path.unwrap_or(&row.join(" — ")), line));
            }
        }
        blocks
    }

    fn embedded(&self, kind: ClauseKind, text: &str, line: &ContractLine) -> Block {
        let unlabelled = self.labelled.is_none() && kind == self.default;
        Block::Embedded(Clause { unlabelled, ..Clause::new(kind, text, line.number) })
    }
}

impl Parent {
    fn new(line: &ContractLine, block: usize, clause: &Clause, is_heading: bool) -> Self {
        let is_paragraph = bullet(line.text).is_none();
        Self { indent: line.indent, block, kind: clause.kind, unlabelled: clause.unlabelled, is_paragraph, is_heading }
    }

    /// The text is empty for a label.
    fn text<'a>(&self, blocks: &'a [Block]) -> &'a str {
        blocks.get(self.block).and_then(Block::clause).map_or("", |clause| &clause.text)
    }
}

fn marker(line: &str) -> Marker {
    let number = || line.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    bullet(line).map_or(Marker::None, |_| number().map_or(Marker::Bullet, Marker::Number))
}

/// The kind that a yes or a no gives, in a column that is headed by `kind`.
fn answered(cell: &str, kind: ClauseKind) -> Option<ClauseKind> {
    let is_yes = match cell.to_lowercase().as_str() {
        "yes" | "y" | "✅" | "✓" | "是" => true,
        "no" | "n" | "❌" | "✗" | "否" => false,
        _ => return None,
    };
    Some(if is_yes == (kind == ClauseKind::Allowed) { ClauseKind::Allowed } else { ClauseKind::Forbidden })
}

fn forbids_what_follows(text: &str) -> bool {
    let points_down =
        || !text.contains('`') && any_word(&text.to_lowercase(), "below|following|以下|下列|下面").is_some();
    (text.trim_end_matches('*').ends_with([':', '：']) || points_down())
        && paths::read(text, ClauseKind::Allowed).is_none()
        && titles::forbids_touching(text)
}

/// Whether a line without a bullet is the next of a list of paths, and not a wrapped line of the clause above it.
fn starts_a_path_rule(text: &str, above: &Clause) -> bool {
    if !matches!(above.kind, ClauseKind::Allowed | ClauseKind::Forbidden) {
        return false;
    }
    let opening = &above.text[..above.text.floor_char_boundary(LONGEST_LEAD)];
    let follows_path = || paths::read(opening, ClauseKind::Allowed).is_some();
    match (paths::read(text, ClauseKind::Forbidden), paths::read(text, above.kind)) {
        (Some(alone), _) if alone.is_certain => {
            follows_path() || above.text.ends_with([':', '：', '.', '。']) || !text.contains(['`', ' '])
        }
        // A plain word is a folder only in a list of bare paths.
        (Some(_), _) => paths::read(opening, ClauseKind::Forbidden).is_some() && !opening.contains(' '),
        (None, Some(commented)) => commented.is_certain && follows_path(),
        // A sentence after a bare path is no comment on it.
        (None, None) => !opening.contains(' ') && follows_path() && !text.starts_with(['(', '（', '—', ':', '：']),
    }
}
