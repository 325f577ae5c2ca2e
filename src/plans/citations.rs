//! Finds the ids of criteria that a test cites.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::regex;

/// One spelling for `FR-005`, `fr_005` and `FR5`. `None` for a word that is no id.
pub fn normal_id(id: &str) -> Option<String> {
    static PART: LazyLock<Regex> = LazyLock::new(|| regex("[a-z]+|[0-9]+"));
    let lower = id.to_lowercase();
    let parts: Vec<_> = PART.find_iter(&lower).map(|part| part.as_str().trim_start_matches('0')).collect();
    (parts.len() > 1 && id.contains(|c: char| c.is_ascii_digit())).then(|| parts.join("."))
}

/// The ids in a test's titles, comments, doc string and decorators. An id in its data is no citation.
pub fn cited_ids<'a>(titles: impl Iterator<Item = &'a str>, source: &str) -> BTreeSet<String> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| regex(r#""[^"]*"|'[^']*'|`[^`]*`"#));
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i)\b(?:todo|fixme|unlike|see also|not (?:yet )?(?:cover|test|check|verif|implement))")
    });
    static IN_NAME: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)(?:^|_|^test)([a-z]{2,4}_?[0-9]+[a-z]?(?:_[0-9]+)*)(?:_|$)"));
    static IN_TEXT: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?-u:\b)(?:[A-Z]{1,5}-)*[A-Z]{1,5}-?[0-9]+(?:[.-][0-9]+)*[a-z]?(?-u:\b)"));
    static NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i)(?:requirements?|\breqs?\.?|要件|需求)\**\s*[:：]?\**\s*((?:[0-9]+\.[0-9]+(?:[,、，&\s]|and)*)+)")
    });
    let mut ids = BTreeSet::new();
    let mut remarks = Vec::new();
    for title in titles {
        ids.extend(IN_NAME.captures_iter(title).filter_map(|found| normal_id(&found[1])));
        remarks.push(title.to_owned());
    }
    for line in source.lines().map(str::trim) {
        let is_remark = ["//", "#", "/*", "*", "@", "\"\"\"", "'''"].iter().any(|mark| line.starts_with(mark));
        remarks.push(if is_remark { line.to_owned() } else { STRING.replace_all(line, "").into_owned() });
    }
    for remark in remarks.iter().filter(|remark| !DENIAL.is_match(remark)) {
        ids.extend(IN_TEXT.find_iter(remark).filter_map(|id| normal_id(id.as_str())));
        for list in NUMBERS.captures_iter(remark) {
            ids.extend(list[1].split(|c: char| !c.is_ascii_digit() && c != '.').filter_map(normal_id));
        }
    }
    ids
}

/// An id such as `FR-005` or `AC1` that opens the text, and the text after it.
pub fn leading_id(text: &str) -> Option<(&str, &str)> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^[*\[]*((?:[A-Z]{1,5}-)+[A-Z]?[0-9]+(?:[.-][0-9]+)*[a-z]?|(?:AC|FR|NFR|SC|REQ|R)[0-9]+(?:\.[0-9]+)*)(?:[*\]]*\s*(?:[:：.—–]|- )\**|[*\]]+|( ?[(（]| \p{Lu}))\s*",
        )
    });
    let found = ID.captures(text)?;
    // With only a space after it, `UTF-8` would pass for an id.
    let is_bare = found.get(2).is_some_and(|next| next.as_str().ends_with(char::is_uppercase));
    if is_bare && !["AC", "FR", "NFR", "SC", "REQ"].iter().any(|usual| found[1].starts_with(usual)) {
        return None;
    }
    let rest = found.get(2).map_or(found.get(0)?.end(), |remark| remark.start());
    Some((found.get(1)?.as_str(), text[rest..].trim_start()))
}
