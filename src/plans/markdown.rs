//! Reads Markdown into sections of blocks. Each block keeps its text as it was written.

use std::ops::Range;

use pulldown_cmark::{Event, OffsetIter, Options, Parser, Tag, TagEnd};

/// Lists that are nested deeper are kept as text, so that no file can exhaust the stack.
const DEEPEST: usize = 12;

#[derive(Debug, Clone)]
pub struct MarkdownBlock<'a> {
    pub kind: BlockKind<'a>,
    /// With all that is nested in it.
    pub source: &'a str,
}

#[derive(Debug, Clone)]
pub enum BlockKind<'a> {
    Heading {
        level: usize,
        title: &'a str,
    },
    Paragraph,
    Item(Item<'a>),
    Table {
        rows: Vec<Vec<&'a str>>,
    },
    Code,
    /// A quote, HTML or front matter.
    Other,
}

#[derive(Debug, Clone)]
pub struct Item<'a> {
    pub number: Option<u64>,
    /// Its first paragraph.
    pub text: &'a str,
    pub children: Vec<MarkdownBlock<'a>>,
}

#[derive(Debug, Default)]
pub struct MarkdownSection<'a> {
    /// The levels and titles of the headings above it, ending with its own.
    pub path: Vec<(usize, &'a str)>,
    pub blocks: Vec<MarkdownBlock<'a>>,
}

impl<'a> MarkdownSection<'a> {
    pub fn level(&self) -> usize {
        self.path.last().map_or(0, |(level, _)| *level)
    }

    pub fn title(&self) -> &'a str {
        self.path.last().map_or("", |(_, title)| title)
    }
}

impl<'a> MarkdownBlock<'a> {
    pub fn item(&self) -> Option<&Item<'a>> {
        if let BlockKind::Item(item) = &self.kind { Some(item) } else { None }
    }
}

pub fn sections(text: &str) -> Vec<MarkdownSection<'_>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut reader = MarkdownReader { text, events: Parser::new_ext(text, options).into_offset_iter() };
    let (mut sections, mut open) = (Vec::new(), MarkdownSection::default());
    let blocks = reader.blocks(0);
    let has_chapters =
        blocks.iter().filter(|block| matches!(block.kind, BlockKind::Heading { level: 1, .. })).count() > 1;
    let mut deeper = false;
    for block in blocks {
        if let BlockKind::Heading { level, title } = block.kind {
            // Level 1 is kept for the title, also where every chapter is written with one `#`.
            deeper |= has_chapters && level == 1 && (!sections.is_empty() || super::headings::topic(title).is_some());
            let level = level + usize::from(deeper);
            let path = open.path.iter().copied().filter(|(above, _)| *above < level).chain([(level, title)]).collect();
            sections.push(std::mem::replace(&mut open, MarkdownSection { path, blocks: Vec::new() }));
        } else {
            open.blocks.push(block);
        }
    }
    sections.push(open);
    sections
}

struct MarkdownReader<'a> {
    text: &'a str,
    events: OffsetIter<'a>,
}

impl<'a> MarkdownReader<'a> {
    /// Reads up to the end of the open list item, or of the document.
    fn blocks(&mut self, depth: usize) -> Vec<MarkdownBlock<'a>> {
        let (text, mut blocks) = (self.text, Vec::new());
        // The items of a tight list hold text with no paragraph around it.
        let mut bare: Option<Range<usize>> = None;
        let mut next_number = None;
        while let Some((event, range)) = self.events.next() {
            if is_inline(&event) {
                bare = Some(bare.map_or(range.clone(), |bare| bare.start..bare.end.max(range.end)));
                continue;
            }
            blocks.extend(
                bare.take().map(|bare| MarkdownBlock { kind: BlockKind::Paragraph, source: text[bare].trim() }),
            );
            let source = text[range].trim();
            let kind = match event {
                Event::End(TagEnd::Item) => break,
                Event::Start(Tag::List(first)) if depth < DEEPEST => {
                    next_number = first;
                    continue;
                }
                Event::Start(Tag::Item) => {
                    // Other text refers to the number as written, unless each item is written as `1.`.
                    let written = source.split(['.', ')']).next().and_then(|digits| digits.parse().ok());
                    let number = next_number.map(|next: u64| next.max(written.unwrap_or(0)));
                    next_number = number.map(|number| number + 1);
                    BlockKind::Item(self.item(number, depth))
                }
                Event::Start(Tag::Heading { level, .. }) => {
                    BlockKind::Heading { level: level as usize, title: self.content() }
                }
                Event::Start(Tag::Table(_)) => BlockKind::Table { rows: self.rows() },
                Event::Start(tag) => {
                    self.content();
                    match tag {
                        Tag::Paragraph => BlockKind::Paragraph,
                        Tag::CodeBlock(_) => BlockKind::Code,
                        _ => BlockKind::Other,
                    }
                }
                _ => continue,
            };
            blocks.push(MarkdownBlock { kind, source });
        }
        blocks
    }

    fn item(&mut self, number: Option<u64>, depth: usize) -> Item<'a> {
        let mut children = self.blocks(depth + 1);
        let has_text = children.first().is_some_and(|first| matches!(first.kind, BlockKind::Paragraph));
        Item { number, text: if has_text { children.remove(0).source } else { "" }, children }
    }

    fn rows(&mut self) -> Vec<Vec<&'a str>> {
        let mut rows: Vec<Vec<_>> = Vec::new();
        while let Some((event, _)) = self.events.next() {
            match (event, rows.last_mut()) {
                (Event::Start(Tag::TableHead | Tag::TableRow), _) => rows.push(Vec::new()),
                (Event::Start(Tag::TableCell), Some(row)) => row.push(self.content()),
                (Event::End(TagEnd::Table), _) => break,
                _ => {}
            }
        }
        rows
    }

    /// Reads up to the end of the element that was just opened, and gives the text inside it.
    fn content(&mut self) -> &'a str {
        let (mut open, mut inside) = (1, None::<Range<usize>>);
        for (event, range) in self.events.by_ref() {
            match event {
                Event::Start(_) => open += 1,
                Event::End(_) if open == 1 => break,
                Event::End(_) => open -= 1,
                _ => {}
            }
            inside = Some(inside.map_or(range.clone(), |inside| inside.start..inside.end.max(range.end)));
        }
        inside.map_or("", |inside| self.text[inside].trim())
    }
}

fn is_inline(event: &Event) -> bool {
    let is_span = |end| matches!(end, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image);
    match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(end) => is_span(*end),
        other => !matches!(other, Event::Rule),
    }
}

/// The mark in the checkbox that opens a list item, and the text after it.
pub fn checkbox(text: &str) -> Option<(char, &str)> {
    let mut characters = text.strip_prefix('[')?.chars();
    let mark = characters.next().filter(|mark| " xX-~/!>✓✔".contains(*mark))?;
    let rest = characters.as_str().strip_prefix(']').filter(|rest| !rest.starts_with('('))?;
    // Kiro marks an optional task with a star.
    Some((mark, rest.strip_prefix("* ").or(rest.strip_prefix("\\* ")).unwrap_or(rest).trim_start()))
}

pub fn without_checkbox(text: &str) -> &str {
    checkbox(text).map_or(text, |(_, rest)| rest)
}
