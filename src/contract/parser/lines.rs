//! Classifies lines as text, code or comments, so that later steps cannot confuse them.

use crate::contract::markup::{indent, is_one_of, without_bullet};
use crate::contract::problem::LineProblem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContractLineKind {
    Blank,
    Prose,
    /// A line in a `gherkin` fence. Its scenarios count, and its `#` lines are not headings.
    Gherkin,
    /// The first or last line of a `gherkin` fence.
    GherkinFence,
    /// A line of any other fence, its first and last included.
    Code,
    Comment,
}

#[derive(Debug, Clone, Copy)]
pub struct ContractLine<'a> {
    pub number: usize,
    pub text: &'a str,
    pub indent: usize,
    pub kind: ContractLineKind,
}

impl<'a> ContractLine<'a> {
    fn new(number: usize, text: &'a str, kind: ContractLineKind) -> Self {
        let text = text.trim_end();
        let is_blank = text.is_empty() && matches!(kind, ContractLineKind::Prose | ContractLineKind::Gherkin);
        Self { number, text, indent: indent(text), kind: if is_blank { ContractLineKind::Blank } else { kind } }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, ContractLineKind::Prose | ContractLineKind::Gherkin)
    }

    /// Whether the line can stand between a scenario's lines without ending the scenario.
    pub fn is_filler(&self) -> bool {
        matches!(self.kind, ContractLineKind::Blank | ContractLineKind::Comment | ContractLineKind::GherkinFence)
    }
}

/// The lines without the indentation that they all share.
pub fn dedented<'a>(lines: &[ContractLine<'a>]) -> Vec<&'a str> {
    let margin = |line: &ContractLine| line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
    let shared = lines.iter().filter(|line| !line.text.is_empty()).map(margin).min().unwrap_or(0);
    lines.iter().map(|line| line.text.get(shared..).unwrap_or_default()).collect()
}

#[derive(Clone, Copy)]
struct Fence<'a> {
    mark: &'a str,
    is_gherkin: bool,
    line: usize,
}

impl<'a> Fence<'a> {
    fn opened_by(text: &'a str, line: usize) -> Option<Self> {
        let text = without_bullet(text);
        let sign = text.chars().next().filter(|sign| matches!(sign, '`' | '~' | '"'))?;
        let (mark, info) = text.split_at(text.len() - text.trim_start_matches(sign).len());
        let is_fence = mark.len() >= 3 && !info.contains(sign) && (sign != '"' || !info.contains(' '));
        let language = info.split_whitespace().next().unwrap_or_default();
        is_fence.then(|| Self { mark, is_gherkin: is_one_of(language, "gherkin|feature|cucumber"), line })
    }

    fn is_closed_by(&self, text: &str) -> bool {
        let text = text.trim();
        text.starts_with(self.mark) && text.chars().all(|c| self.mark.starts_with(c))
    }
}

/// A comment and the text beside it become two lines with one number.
pub fn sort<'a>(numbered: impl Iterator<Item = (usize, &'a str)>) -> Result<Vec<ContractLine<'a>>, LineProblem> {
    let mut lines = vec![];
    let (mut code, mut gherkin, mut comment) = (None::<Fence>, None::<Fence>, None::<usize>);
    for (number, mut text) in numbered {
        let mut push = |text, kind| lines.push(ContractLine::new(number, text, kind));
        if let Some(fence) = code {
            code = code.filter(|_| !fence.is_closed_by(text));
            push(text, ContractLineKind::Code);
            continue;
        }
        let mut commented = false;
        while comment.is_some() || text.trim_start().starts_with("<!--") {
            let end = text.find("-->").map(|at| at + 3);
            comment = comment.or(Some(number)).filter(|_| end.is_none());
            let (inside, rest) = text.split_at(end.unwrap_or(text.len()));
            push(inside, ContractLineKind::Comment);
            text = rest;
            commented = true;
            if end.is_none() {
                break;
            }
        }
        if commented && text.trim().is_empty() {
            continue;
        }
        if gherkin.is_some_and(|fence| fence.is_closed_by(text)) {
            gherkin = None;
            push(text, ContractLineKind::GherkinFence);
        } else if let Some(fence) = Fence::opened_by(text, number) {
            let is_text = fence.is_gherkin && gherkin.is_none();
            *if is_text { &mut gherkin } else { &mut code } = Some(fence);
            push(text, if is_text { ContractLineKind::GherkinFence } else { ContractLineKind::Code });
        } else {
            let (read_text, remark) = text.split_at(trailing_comment(text).unwrap_or(text.len()));
            push(read_text, if gherkin.is_some() { ContractLineKind::Gherkin } else { ContractLineKind::Prose });
            if !remark.is_empty() {
                push(remark, ContractLineKind::Comment);
            }
        }
    }
    // An unclosed fence or comment would hide the rest of the file, including its scenarios.
    match (code.or(gherkin), comment) {
        (_, Some(line)) => Err(LineProblem::new(line, "this comment is never closed", "end it with `-->`")),
        (Some(Fence { mark, line, .. }), _) => {
            Err(LineProblem::new(line, "this fence is never closed", format!("end it with a line of {mark}")))
        }
        (None, None) => Ok(lines),
    }
}

/// Where a comment that ends the line starts. One in backticks or quotes is a value.
fn trailing_comment(text: &str) -> Option<usize> {
    let at = text.trim_end().strip_suffix("-->")?.find("<!--")?;
    let is_outside = ['`', '"'].iter().all(|&quote| text[..at].matches(quote).count().is_multiple_of(2));
    (is_outside && text[at..].matches("-->").count() == 1).then_some(at)
}
