//! Hides secret values in text that may have escaped, wrapped or shortened them.
//!
//! The text and the secrets are compared as letters: without white space, backslashes and backticks, and with each
//! escape sequence read as the character that it stands for.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::variables::secret_values;
use crate::base::text::{self, regex};

const STARS: &str = "***";
/// A shorter value could not be told from ordinary text.
const SHORTEST_SECRET: usize = 4;
/// A shorter secret counts only as a word of its own.
const SHORTEST_INSIDE_A_WORD: usize = 8;
/// This many letters of a secret in a row are hidden wherever they stand.
const PIECE: usize = 10;
/// Next to an ellipsis, this many are enough.
const SHORTEST_END: usize = 3;

static ESCAPE_OR_CHARACTER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?s)%[[:xdigit:]]{2}|\\x[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\[\\nrt]|&(lt|gt|amp|quot|apos|#39);|.")
});
static PASSWORD_IN_URL: LazyLock<Regex> = LazyLock::new(|| regex(r"(://[^/\s:@`]*:)[^/\s`]+@"));

#[derive(Debug, Default)]
pub struct Mask {
    secrets: Vec<Vec<char>>,
    pieces: HashSet<Vec<char>>,
}

impl Mask {
    /// Hides the values of this process's secret variables.
    pub fn of_environment() -> &'static Self {
        static MASK: LazyLock<Mask> = LazyLock::new(|| {
            let variables = std::env::vars_os();
            let variables: Vec<_> =
                variables.map(|(name, value)| (name.display().to_string(), value.display().to_string())).collect();
            Mask::new(&secret_values(&variables))
        });
        &MASK
    }

    fn new(values: &[&str]) -> Self {
        let mut mask = Self::default();
        // A test runner puts a mark before each line, so the lines of a value count by themselves too.
        let lines = values.iter().flat_map(|value| value.lines()).filter(|line| line.len() >= SHORTEST_INSIDE_A_WORD);
        for value in values.iter().copied().chain(lines) {
            let as_written = value.chars().filter(|character| is_letter(*character)).collect();
            // A URL escapes each byte of a character, and so does Python in a string of bytes.
            let as_bytes = value.bytes().map(char::from).filter(|character| is_letter(*character)).collect();
            // Part of the value may look like an escape sequence, and is then read as one in the text.
            let decoded = letters_of(value).0;
            let with_escaped_backslashes = letters_of(&value.replace('\\', r"\\")).0;
            for secret in [as_written, as_bytes, decoded, with_escaped_backslashes] {
                if secret.len() >= SHORTEST_SECRET && !mask.secrets.contains(&secret) {
                    mask.pieces.extend(secret.windows(PIECE).map(Vec::from));
                    mask.secrets.push(secret);
                }
            }
        }
        mask
    }

    /// The text, harmless, with `***` in place of each secret and of each password in a URL.
    pub fn apply(&self, text: &str) -> String {
        let text = text::harmless(text);
        let (letters, places) = letters_of(&text);
        let hidden = self.hidden_letters(&text, &letters, &places);
        let mut masked = String::new();
        let mut copied = 0;
        for (index, place) in places.iter().enumerate().filter(|(index, _)| hidden[*index]) {
            let between = &text[copied..place.start];
            // Line breaks and backticks stay, since Markdown's blocks rest on them.
            if index == 0 || !hidden[index - 1] || between.contains(['\n', '`']) {
                masked += between;
                masked += STARS;
            }
            copied = place.end;
        }
        masked += &text[copied..];
        PASSWORD_IN_URL.replace_all(&masked, format!("${{1}}{STARS}@")).into_owned()
    }

    fn hidden_letters(&self, text: &str, letters: &[char], places: &[Range<usize>]) -> Vec<bool> {
        let mut hidden = vec![false; letters.len()];
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        // The `n` of `\n` is no letter of the text, and so is no part of a word.
        let joins = |left: usize, right: usize| {
            places.get(right).is_some_and(|place| text[places[left].end..place.start].is_empty())
                && is_word(letters[left])
                && is_word(letters[right])
        };
        for start in 0..letters.len() {
            let (before, rest) = letters.split_at(start);
            if rest.get(..PIECE).is_some_and(|piece| self.pieces.contains(piece)) {
                hidden[start..start + PIECE].fill(true);
            }
            let is_before_cut = [&['.'; 3][..], &['…'], &['[', '…']].iter().any(|cut| rest.starts_with(cut));
            let is_after_cut = [&['.'; 3][..], &['…'], &['…', ']']].iter().any(|cut| before.ends_with(cut));
            for secret in &self.secrets {
                let end = start + secret.len();
                if secret.len() < PIECE && rest.starts_with(secret) {
                    let is_inside_a_word = start > 0 && joins(start - 1, start) || joins(end - 1, end);
                    if secret.len() >= SHORTEST_INSIDE_A_WORD || !is_inside_a_word {
                        hidden[start..end].fill(true);
                    }
                }
                if !is_before_cut && !is_after_cut {
                    continue;
                }
                for length in SHORTEST_END..secret.len().min(PIECE) {
                    if is_before_cut && before.ends_with(&secret[..length]) {
                        hidden[start - length..start].fill(true);
                    }
                    if is_after_cut && rest.starts_with(&secret[secret.len() - length..]) {
                        hidden[start..start + length].fill(true);
                    }
                }
            }
        }
        hidden
    }
}

fn is_letter(character: char) -> bool {
    !character.is_whitespace() && !matches!(character, '\\' | '`' | '\u{200b}')
}

/// The letters of a text, and where each is written.
fn letters_of(text: &str) -> (Vec<char>, Vec<Range<usize>>) {
    let letter = |found: regex::Match| {
        let character = match found.as_str() {
            "&lt;" => '<',
            "&gt;" => '>',
            "&amp;" => '&',
            "&quot;" => '"',
            "&apos;" | "&#39;" => '\'',
            r"\\" | r"\n" | r"\r" | r"\t" => return None,
            single if single.chars().count() == 1 => single.chars().next()?,
            code => char::from_u32(u32::from_str_radix(code.trim_start_matches(['%', '\\', 'x', 'u']), 16).ok()?)?,
        };
        is_letter(character).then(|| (character, found.range()))
    };
    ESCAPE_OR_CHARACTER.find_iter(text).filter_map(letter).unzip()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::markdown;

    const KEY: &str = "zq81-Vx7w-Lm45-Rt09-Hk32";

    #[test]
    fn a_secret_is_hidden_however_it_is_escaped() {
        let secret = r#"p*<w>_"\n é%41&@$d#"#;
        let mask = Mask::new(&[secret]);
        let in_url: String = secret.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let json = serde_json::to_string(secret).unwrap();
        for written in [secret, &markdown::plain(secret), &json[1..json.len() - 1], &in_url] {
            assert_eq!(mask.apply(&format!("got [{written}] here")), "got [***] here", "{written}");
        }
        assert_eq!(Mask::new(&[KEY]).apply(&KEY.replace("-L", "-\x1b[31mL")), "***");
    }

    #[test]
    fn what_shortening_leaves_of_a_secret_is_hidden() {
        let mask = Mask::new(&[KEY]);
        assert_eq!(mask.apply("assert 'zq81-V...-Hk32' == ''"), "assert '***...***' == ''");
        assert_eq!(mask.apply(&text::shortened(&format!("got {KEY}"), 9)), "got ***…");
        assert_eq!(mask.apply("zq81\n[… 9 bytes left out …]\nk32 end"), "***\n[… 9 bytes left out …]\n*** end");
        assert_eq!(mask.apply("- x7w-Lm45-Rt0"), "- ***");
    }

    #[test]
    fn each_line_of_a_secret_is_hidden_and_the_lines_stay() {
        let mask = Mask::new(&["MIIEvQIBADANBgkqhkiG9w0B\nAQEFAASC\n"]);
        assert_eq!(mask.apply("E  MIIEvQIBADANBgkqhkiG9w0B\nE  AQEFAASC\n```"), "E  ***\nE  ***\n```");
    }

    #[test]
    fn ordinary_text_stays() {
        let mask = Mask::new(&["test", "1", KEY]);
        assert_eq!(mask.apply(r"1 of tests/test_a.py, zq81, 'a\ntest'"), r"1 of tests/test_a.py, zq81, 'a\n***'");
        assert_eq!(mask.apply("https://ann:hunter2@example.com/a:b@c"), "https://ann:***@example.com/a:b@c");
    }
}
