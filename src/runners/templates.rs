//! Titles that a table of cases fills in, such as `rejects %s` or `adds $a and $b`.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::regex;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| regex(r"%[sdifjopO#$%]|\$\{[^}]*\}|\$[\w#]+(\.\w+)*"));

pub fn is_template(title: &str) -> bool {
    title.contains(['%', '$']) && PLACEHOLDER.is_match(title)
}

pub fn around_placeholders(title: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.split(title)
}

/// Whether a case of `written` could have this title.
pub fn fits(written: &str, title: &str) -> bool {
    let pieces: Vec<_> = around_placeholders(written).collect();
    let [first, middle @ .., last] = &pieces[..] else { return written == title };
    let inner = title.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.and_then(|inner| middle.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_fits_its_template_and_no_other() {
        for (written, title, expected) in [
            ("rejects %s", "rejects -1", true),
            ("adds $a.x and $b to %i%%", "adds 1 and 'two' to 3%", true),
            ("rejects %s", "accepts 1", false),
            ("%s is empty", "'' is not empty!", false),
            ("a %s a", "a a", false),
            ("plain", "plain text", false),
        ] {
            assert_eq!(fits(written, title), expected, "{written} / {title}");
        }
    }
}
