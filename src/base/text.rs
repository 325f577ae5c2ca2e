//! Keeps other people's text harmless, and phrases counts and times.

use std::fmt::Display;
use std::sync::LazyLock;

/// Compiles a regular expression that is a constant of this program.
#[expect(clippy::expect_used, reason = "never given input")]
pub fn regex(constant: &str) -> regex::Regex {
    regex::Regex::new(constant).expect("a constant regular expression is valid")
}

/// Codes that set colours or move the cursor. Unlike other escape sequences, they hold no words.
static WORDLESS_CODE: LazyLock<regex::Regex> = LazyLock::new(|| regex(r"\x1b(\[[0-9;:?]*[a-zA-Z]|\(B)"));

/// Text for a terminal or a log: colour and cursor codes are dropped, and all other control characters made visible.
pub fn harmless(text: &str) -> String {
    // Most commands never meet an escape code, and need not compile the expression.
    if text.contains('\x1b') { literal(&WORDLESS_CODE.replace_all(text, "")) } else { literal(text) }
}

/// As [`harmless`], but nothing is dropped, so that two names never look alike.
pub fn literal(text: &str) -> String {
    let visible = |character| if matches!(character, '\n' | '\t') { character } else { visible_char(character) };
    text.split('\n')
        .map(|line| line.trim_end_matches('\r'))
        .collect::<Vec<_>>()
        .join("\n")
        .chars()
        .map(visible)
        .collect()
}

/// The picture of a control character, or the character itself.
pub fn visible_char(character: char) -> char {
    match character {
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32).unwrap_or('\u{fffd}'),
        // The last two ranges reorder text, and could make a diff read other than it compiles.
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        other => other,
    }
}

/// How a line of code shows a character that has no shape, or looks like a space: as its number. `before` is the
/// character before it.
pub fn mark_of_invisible(character: char, before: Option<char>) -> Option<String> {
    let is_invisible = match character {
        // These join the letters of some scripts, and the parts of an emoji.
        '\u{200c}' | '\u{200d}' | '\u{fe0f}' => before.is_none_or(|before| before.is_ascii() || before == character),
        '\u{a0}' | '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{1680}' | '\u{2800}'
        | '\u{3164}' => true,
        '\u{17b4}'..='\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{2000}'..='\u{200f}' | '\u{2028}'..='\u{202f}' => true,
        '\u{205f}'..='\u{206f}' | '\u{fe00}'..='\u{fe0e}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' => true,
        '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => false,
    };
    is_invisible.then(|| format!("<U+{:04X}>", u32::from(character)))
}

/// A line of code with every character in sight. Tabs stay.
pub fn visible_code(line: &str) -> String {
    let (mut shown, mut before) = (String::new(), None);
    for character in line.chars() {
        match mark_of_invisible(character, before.replace(character)) {
            Some(mark) => shown += &mark,
            None if character == '\t' => shown.push(character),
            None => shown.push(visible_char(character)),
        }
    }
    shown
}

/// Harmless text on one line.
pub fn one_line(text: &str) -> String {
    harmless(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text without a byte-order mark, and with `\n` ending each line.
pub fn normalised(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// At most `limit` characters, with an ellipsis where some were cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(8).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        seconds @ 1..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min", seconds / 60),
        seconds @ 3600..86_400 => format!("{} h", seconds / 3600),
        seconds => format!("{} d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invisible_characters_in_code_show_as_their_numbers() {
        assert_eq!(visible_code("gue\u{200b}st\u{a0}\t\x1b"), "gue<U+200B>st<U+00A0>\t␛");
        assert_eq!(visible_code("a\u{200d}\u{202e}😀\u{e0100}"), "a<U+200D><U+202E>😀<U+E0100>");
        assert_eq!(visible_code("👩\u{200d}👧 ❤\u{fe0f} 密钥"), "👩\u{200d}👧 ❤\u{fe0f} 密钥");
    }

    #[test]
    fn escape_codes_hide_no_words() {
        assert_eq!(harmless("\x1b[2J\x1b[31mred\x1b[0m\tend\r\n"), "red\tend\n");
        assert_eq!(harmless("a\x1b]0;hidden\x07\u{202e}"), "a␛]0;hidden␇\u{fffd}");
        assert_eq!(literal("a\x1b[0m.txt"), "a␛[0m.txt");
    }
}
