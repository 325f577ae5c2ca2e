//! Turns a program's output, with its colour codes, into styled lines.

use std::sync::LazyLock;

use ansi_to_tui::IntoText;
use ratatui::style::Modifier;
use regex::Regex;

use super::text::{Spans, TAB};
use crate::base::text::{harmless, regex};

static CODE: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*m"));

/// A style lasts across lines. A reset means the page's colour, and the codes that hide text or blink are not obeyed.
pub fn lines<'a>(output: impl Iterator<Item = &'a str>) -> Vec<Spans> {
    // The library drops any other escape sequence together with the words in it, so those are made visible first.
    let mut safe = String::new();
    for line in output {
        let mut codes = CODE.find_iter(line);
        for text in CODE.split(line) {
            safe += &harmless(text).replace('\t', TAB);
            safe += codes.next().map_or("\n", |code| code.as_str());
        }
    }
    let text = safe.into_text().unwrap_or_else(|_| harmless(&safe).into());
    let mut lines: Vec<_> = text.lines.into_iter().map(|line| line.spans).collect();
    for span in lines.iter_mut().flatten() {
        span.style.add_modifier.remove(Modifier::HIDDEN | Modifier::SLOW_BLINK | Modifier::RAPID_BLINK);
    }
    lines
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Style};
    use ratatui::text::Span;

    use super::*;

    #[test]
    fn no_other_code_acts_or_hides_words() {
        let found = lines(["a\x1b]0;title\x07b\x1b[2Jc\x1b[999md\x1b[38me\x1b", "", "f"].into_iter());
        let texts: Vec<String> = found.iter().map(|spans| spans.iter().map(|span| &*span.content).collect()).collect();
        assert_eq!(texts, ["a␛]0;title␇bcde␛", "", "f"]);
    }

    #[test]
    fn a_style_lasts_until_a_code_ends_it() {
        let found = lines("\x1b[1;31ma\nb\x1b[22;104mc\x1b[md\x1b[38;5;200;48;2;1;2;3me\x1b[39;8mf".lines());
        let (plain, red) = (Style::new(), Style::new().fg(Color::Red));
        let on_rgb = plain.bg(Color::Rgb(1, 2, 3));
        let second = [
            ("b", red.bold()),
            ("c", red.bg(Color::LightBlue)),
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
