//! The little Markdown that contracts use, one line at a time.

pub fn indent(line: &str) -> usize {
    let width = |c| match c {
        '\t' => 4,
        '\u{3000}' => 2,
        _ => 1,
    };
    line.chars().take_while(|c| c.is_whitespace()).map(width).sum()
}

/// The level and title of a `#` heading. `#1941`, `#[derive]` and an indented `# remark` are none.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let marked = line.trim_start();
    let title = marked.strip_prefix('#')?.trim_start_matches('#');
    let level = marked.len() - title.len();
    let is_heading = match level {
        1 => marked.len() == line.len() && title.starts_with(char::is_whitespace),
        2..=6 => indent(line) < 4 && title.starts_with(|c: char| c.is_whitespace() || c.is_alphabetic()),
        _ => false,
    };
    let title = title.trim();
    is_heading.then(|| (level, title.trim_end_matches('#').strip_suffix(' ').unwrap_or(title)))
}

/// The text of a list item.
pub fn bullet(line: &str) -> Option<&str> {
    // Each line is asked this several times, and most open with a letter.
    if line.trim_ascii_start().as_bytes().first().is_some_and(u8::is_ascii_alphabetic) {
        return None;
    }
    let line = line.trim();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - after_number.len() {
        0 => line.strip_prefix(['-', '*', '+', '•'])?,
        1..=3 if after_number.starts_with('、') => return after_number.strip_prefix('、').map(str::trim_start),
        1..=3 => after_number.strip_prefix(['.', ')'])?,
        _ => return None,
    };
    // `-src/**` is an item that lacks its space; `-v` and `--json` open a wrapped line.
    let tight = line.starts_with('-')
        && (rest.starts_with(|c| c == '`' || is_cjk(c))
            || rest.starts_with(char::is_alphabetic) && rest.contains('/') && !rest.contains(' '));
    (rest.starts_with(char::is_whitespace) || tight || line == "-").then(|| rest.trim_start())
}

pub fn without_bullet(line: &str) -> &str {
    bullet(line).unwrap_or_else(|| line.trim())
}

pub fn without_checkbox(text: &str) -> &str {
    ["[ ] ", "[x] ", "[X] "].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text)
}

/// A rule across the page, or the underline of a title.
pub fn is_divider(line: &str) -> bool {
    let line = line.trim();
    line.len() >= 3
        && ['-', '=', '*', '_'].iter().any(|&mark| line.chars().all(|c| c == mark || c == ' '))
        && line.chars().filter(|&c| c != ' ').count() >= 3
}

/// The cells of a table row.
pub fn cells(line: &str) -> Option<Vec<String>> {
    let row = line.trim().strip_prefix('|')?.replace("\\|", "\0");
    Some(row.strip_suffix('|').unwrap_or(&row).split('|').map(|cell| cell.trim().replace('\0', "|")).collect())
}

/// The `|---|---|` beneath a table's head.
pub fn is_table_divider(line: &str) -> bool {
    line.contains("--") && line.chars().all(|c| matches!(c, '|' | '-' | ':') || c.is_whitespace())
}

pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ffef}' | '\u{20000}'..='\u{3ffff}')
}

/// Adds a wrapped line. Chinese is wrapped between any two characters, so it gets no space.
pub fn join(text: &mut String, line: &str) {
    let line = line.trim();
    if !(text.is_empty() || text.ends_with(is_cjk) && line.starts_with(is_cjk)) {
        text.push(' ');
    }
    text.push_str(line);
}

/// What follows `prefix`, whose letter case does not count.
pub fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The text inside one pair of quotes or backticks that encloses all of it; else the text.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |&(open, close): &(char, char)| {
        text.strip_prefix(open)?.strip_suffix(close).filter(|inner: &&str| !inner.contains(close))
    };
    [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”')].iter().find_map(inside).unwrap_or(text)
}

/// What follows the brackets that open `text`.
pub fn after_brackets(text: &str) -> Option<&str> {
    let (opening, closing) = (['(', '（', '[', '【'], [')', '）', ']', '】']);
    let mut depth = 0;
    for (at, c) in text.strip_prefix(opening).map(|_| text)?.char_indices() {
        depth += i32::from(opening.contains(&c)) - i32::from(closing.contains(&c));
        if depth == 0 {
            return Some(text[at + c.len_utf8()..].trim_start());
        }
    }
    Some("")
}

/// The items of a comma list, whose brackets and quotes are optional.
pub fn list(text: &str) -> Vec<String> {
    let text = text.trim();
    let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    text.split([',', '，', '、']).map(unquoted).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// The values in straight or curly double quotes.
pub fn quoted_values(text: &str) -> Vec<String> {
    let mut values = vec![];
    if text.is_ascii() && !text.as_bytes().contains(&b'"') {
        return values;
    }
    let mut open: Option<(usize, char)> = None;
    let mut escaped = false;
    for (at, c) in text.char_indices() {
        match open {
            Some((start, close)) if c == close && !escaped => {
                values.push(text[start..at].to_owned());
                open = None;
            }
            None if c == '"' => open = Some((at + 1, '"')),
            None if c == '“' => open = Some((at + c.len_utf8(), '”')),
            _ => {}
        }
        escaped = c == '\\' && !escaped;
    }
    values.retain(|value| !value.is_empty());
    values
}

/// The spans in backticks.
pub fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2).filter(|span| !span.is_empty())
}

/// Where `word` stands whole in `text`; both are in lower case. A word that ends in `*` may go on, and Chinese has
/// no word boundaries.
pub fn find_word(text: &str, word: &str) -> Option<usize> {
    let stem = word.trim_end_matches('*');
    // Most words are absent, and this says so many times faster than a search for their place.
    if !text.contains(stem) {
        return None;
    }
    let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(stem).map(|(at, _)| at).find(|&at| {
        let opens = !(stem.starts_with(is_inner) && text[..at].ends_with(is_inner));
        let goes_on = stem.ends_with(is_inner) && text[at + stem.len()..].starts_with(is_inner);
        opens && (!goes_on || stem.len() < word.len())
    })
}

/// The first of `words`, which `|` separates, that stands whole in `text`.
pub fn any_word(text: &str, words: &'static str) -> Option<&'static str> {
    words.split('|').find(|word| find_word(text, word).is_some()).map(|word| word.trim_end_matches('*'))
}

/// Whether `text` is one of `words`, which `|` separates.
pub fn is_one_of(text: &str, words: &str) -> bool {
    words.split('|').any(|word| word.eq_ignore_ascii_case(text))
}
