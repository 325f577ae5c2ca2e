//! Turns a program's output, with its colour codes, into styled lines.

use std::sync::LazyLock;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use regex::Regex;

use super::text::{Spans, TAB};
use crate::base::text::{harmless, regex};

static CODE: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*m"));

/// Each with the numbers that switch it on and off.
const MODIFIERS: [(Modifier, u8, u8); 6] = [
    (Modifier::BOLD, 1, 22),
    (Modifier::DIM, 2, 22),
    (Modifier::ITALIC, 3, 23),
    (Modifier::UNDERLINED, 4, 24),
    (Modifier::REVERSED, 7, 27),
    (Modifier::CROSSED_OUT, 9, 29),
];

/// A style lasts across lines. A reset means the page's colour, and the code that hides text is not obeyed.
pub fn lines<'a>(output: impl Iterator<Item = &'a str>) -> Vec<Spans> {
    let mut style = Style::new();
    let styled = |line: &str| {
        let mut spans = Vec::new();
        for (text, code) in CODE.split(line).zip(CODE.find_iter(line).map(Some).chain([None])) {
            if !text.is_empty() {
                spans.push(Span::styled(harmless(text).replace('\t', TAB), style));
            }
            style = code.map_or(style, |code| after_code(style, code.as_str()));
        }
        spans
    };
    output.map(styled).collect()
}

fn after_code(mut style: Style, code: &str) -> Style {
    let numbers = code.trim_matches(['\x1b', '[', 'm']).split(';');
    let mut numbers = numbers.filter_map(|number| if number.is_empty() { Some(0) } else { number.parse().ok() });
    while let Some(number) = numbers.next() {
        match number {
            0 => style = Style::new(),
            30..=39 | 90..=97 => style.fg = colour(number - 30, &mut numbers),
            40..=49 | 100..=107 => style.bg = colour(number - 40, &mut numbers),
            // The colour of an underline is not shown, but its numbers must not be taken for codes.
            58 => _ = colour(8, &mut numbers),
            _ => {
                for (modifier, on, _) in MODIFIERS.iter().filter(|(_, on, off)| [*on, *off].contains(&number)) {
                    style.add_modifier.set(*modifier, number == *on);
                }
            }
        }
    }
    style
}

/// `offset` counts from the code for black.
fn colour(offset: u8, rest: &mut impl Iterator<Item = u8>) -> Option<Color> {
    match offset {
        0..=7 => Some(Color::Indexed(offset)),
        60..=67 => Some(Color::Indexed(offset - 60 + 8)),
        8 if rest.next()? == 5 => rest.next().map(Color::Indexed),
        8 => Some(Color::Rgb(rest.next()?, rest.next()?, rest.next()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_lasts_until_a_code_ends_it() {
        let found = lines("\x1b[1;31ma\nb\x1b[22;104mc\x1b[md\x1b[38;5;200;48;2;1;2;3me\x1b[39;8mf".lines());
        let (plain, red) = (Style::new(), Style::new().fg(Color::Indexed(1)));
        let on_rgb = plain.bg(Color::Rgb(1, 2, 3));
        let second = [
            ("b", red.bold()),
            ("c", red.bg(Color::Indexed(12))),
            ("d", plain),
            ("e", on_rgb.fg(Color::Indexed(200))),
            ("f", on_rgb),
        ];
        assert_eq!(
            found,
            [vec![Span::styled("a", red.bold())], second.map(|(it, style)| Span::styled(it, style)).into()]
        );
    }
}
