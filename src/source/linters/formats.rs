//! Reads a file of settings in any format as a flat list of values, each with the keys that lead to it.

use crate::base::RepoPath;
use crate::source::lang;

pub type Values = Vec<(Vec<String>, String)>;

/// `None` if the file cannot be parsed. Its tool then fails by itself.
pub fn read(path: &RepoPath, text: &str) -> Option<Values> {
    if let Some(language) = lang::of(path) {
        return Some(language.literal_settings(text));
    }
    Some(match path.extension() {
        "toml" => from_toml(text)?,
        _ if path.file_name().ends_with("ignore") => {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
            lines.map(|line| (vec!["ignore".to_owned()], line.to_owned())).collect()
        }
        // These files may have comments and trailing commas, as a script may.
        "json" | "jsonc" => from_script(text)?,
        _ if text.trim_start().starts_with(['{', '/']) => from_script(text)?,
        "yml" | "yaml" => from_yaml(text),
        _ => from_ini(text),
    })
}

fn from_script(object: &str) -> Option<Values> {
    Some(lang::of(&"settings.js".into())?.literal_settings(&format!("({object}\n)")))
}

fn from_toml(text: &str) -> Option<Values> {
    let (mut open, mut values) = (vec![(Vec::new(), toml::Value::Table(text.parse().ok()?))], Values::new());
    while let Some((keys, value)) = open.pop() {
        match value {
            toml::Value::Table(table) => {
                open.extend(table.into_iter().map(|(key, inner)| ([keys.clone(), vec![key]].concat(), inner)));
            }
            toml::Value::Array(items) => open.extend(items.into_iter().map(|item| (keys.clone(), item))),
            toml::Value::String(string) => values.push((keys, string)),
            other => values.push((keys, other.to_string())),
        }
    }
    Some(values)
}

fn items(list: &str) -> impl Iterator<Item = String> {
    let list = list.split(" #").next().unwrap_or_default();
    list.split(',')
        .map(|item| item.trim_matches([' ', '\t', '[', ']', '"', '\'']).to_owned())
        .filter(|it| !it.is_empty())
}

fn is_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with(['#', ';'])
}

/// A section such as `[mypy-shop.*]` gives two keys.
fn from_ini(text: &str) -> Values {
    let (mut section, mut key, mut values) = (Vec::new(), "", Values::new());
    for line in text.lines().filter(|line| !is_comment(line)) {
        if let Some(name) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.splitn(2, '-').map(str::to_owned).collect();
            continue;
        }
        let mut value = line;
        if let Some(entry) = line.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t'])) {
            (key, value) = entry;
        }
        let keys = [section.clone(), vec![key.trim().to_owned()]].concat();
        values.extend(items(value).map(|item| (keys.clone(), item)));
    }
    values
}

/// Reads the block style, and lists on one line, which is all that linters' settings use.
fn from_yaml(text: &str) -> Values {
    let (mut open, mut values) = (Vec::<(usize, &str)>::new(), Values::new());
    for line in text.lines().filter(|line| !is_comment(line)) {
        // An item belongs to the key above it, even at the same indentation.
        let content = line.trim_start();
        let content = content.strip_prefix("- ").unwrap_or(content);
        let indent = line.len() - content.len();
        while open.pop_if(|(outer, _)| *outer >= indent).is_some() {}
        let mut value = content;
        if let Some((key, rest)) =
            content.split_once(": ").or(content.trim_end().strip_suffix(':').map(|key| (key, "")))
        {
            open.push((indent, key.trim_matches(['"', '\''])));
            value = rest;
        }
        let keys: Vec<_> = open.iter().map(|(_, key)| (*key).to_owned()).collect();
        values.extend(items(value).map(|item| (keys.clone(), item)));
    }
    values
}
