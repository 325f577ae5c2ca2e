//! Tells which changes to a linter's settings let more code pass. It goes by the words that all these tools share.

use std::collections::{BTreeMap, BTreeSet};

use super::formats;
use crate::base::RepoPath;
use crate::source::lang::{self, LinterFile};
use crate::source::origin::is_foreign_path;
use crate::source::tree::FileVersions;

/// These keys only group others, and tools have moved settings in and out of them.
const GROUPING: [&str; 6] = ["lint", "linters", "compileroptions", "settings", "linters-settings", "level"];
/// A key that starts so makes exceptions.
const EXEMPTING: [&str; 9] =
    ["ignore", "per-file-ignore", "exclu", "disable", "allow", "skip", "omit", "suppress", "implicit"];
/// A key that starts so switches a check on.
const DEMANDING: [&str; 14] = [
    "strict",
    "alwaysstrict",
    "no",
    "disallow",
    "warn",
    "check",
    "enable",
    "recommended",
    "report",
    "force",
    "exact",
    "useunknown",
    "extra-checks",
    "workspace",
];
/// These start like one of the above, and check nothing.
const NEUTRAL: [&str; 8] =
    ["noemit", "allowjs", "allowimporting", "allowsynthetic", "allowarbitrary", "allow-parallel", "node", "skip-magic"];
const RULE_LISTS: [&str; 5] = ["select", "enable", "enable-error-code", "disallowed-methods", "disallowed-macros"];
const SCOPE_LISTS: [&str; 5] = ["include", "includes", "files", "extends", "extend"];
const LIMITS: [&str; 5] = ["max", "length", "threshold", "complexity", "width"];
/// No Python linter allows a longer line by default.
const USUAL_LINE_LENGTH: f64 = 88.0;

pub struct LoosenedSettings {
    pub path: RepoPath,
    pub tool: &'static str,
    /// A phrase for each setting, such as "adds `E501` to `ignore`".
    pub changes: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Setting {
    /// In one spelling for all formats.
    keys: Vec<String>,
    value: String,
}

/// One tool's settings in one folder, each with its file and its keys as they are written.
type Settings<'a> = BTreeMap<Setting, (&'a RepoPath, String)>;

fn kinds_of(path: &RepoPath) -> impl Iterator<Item = &'static LinterFile> {
    let fits = move |pattern: &&str| match pattern.split_once('*') {
        Some((start, end)) => path.file_name().strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => path.file_name() == *pattern,
    };
    lang::ALL.iter().flat_map(|language| language.linters().files).filter(move |kind| kind.names.iter().any(fits))
}

/// Decides by the name alone, so that other files need not be read at base.
pub fn is_settings_file(path: &RepoPath) -> bool {
    kinds_of(path).next().is_some() && !is_foreign_path(path)
}

/// Settings may move between the files of one folder.
pub fn loosened_settings(files: &[FileVersions]) -> Vec<LoosenedSettings> {
    let mut by_tool = BTreeMap::<_, [Settings; 2]>::new();
    let mut judged = BTreeSet::new();
    for FileVersions { path, before, after } in files {
        let (Some(before), Some(after)) = (formats::read(path, before), formats::read(path, after)) else { continue };
        for kind in kinds_of(path) {
            let place = (path.parent(), kind.tool);
            let [old, new] = by_tool.entry(place.clone()).or_default();
            old.extend(section(path, kind, &before));
            new.extend(section(path, kind, &after));
            if !kind.needs_settings || !section(path, kind, &before).is_empty() {
                judged.insert(place);
            }
        }
    }
    let mut by_file = BTreeMap::<_, BTreeSet<String>>::new();
    for ((_, tool), [old, new]) in by_tool.iter().filter(|(place, _)| judged.contains(*place)) {
        for (setting, (path, name)) in new.iter().filter(|(setting, _)| !old.contains_key(setting)) {
            if let Some(change) = by_adding(setting, name, old, new) {
                by_file.entry((*path, *tool)).or_default().insert(change);
            }
        }
        for (setting, (path, name)) in old.iter().filter(|(setting, _)| !new.contains_key(setting)) {
            if is_loosened_without(setting, old, new) {
                by_file.entry((*path, *tool)).or_default().insert(dropped(setting, name));
            }
        }
    }
    let loosened = |((path, tool), changes): ((&RepoPath, _), BTreeSet<_>)| LoosenedSettings {
        path: path.clone(),
        tool,
        changes: changes.into_iter().collect(),
    };
    by_file.into_iter().map(loosened).collect()
}

fn section<'a>(path: &'a RepoPath, kind: &LinterFile, values: &formats::Values) -> Settings<'a> {
    let mut settings = Settings::new();
    for (keys, value) in values {
        let Some((_, written)) = keys.split_at_checked(kind.section.len()).filter(|(start, _)| *start == kind.section)
        else {
            continue;
        };
        let spelled = |key: &String| key.to_lowercase().replace('_', "-").trim_start_matches("extend-").to_owned();
        let keys: Vec<_> = written.iter().map(spelled).filter(|key| !GROUPING.contains(&key.as_str())).collect();
        let value = if ["True", "False"].contains(&value.as_str()) { value.to_lowercase() } else { value.clone() };
        let found =
            if kind.programs.is_empty() { vec![Setting { keys, value }] } else { of_command(&value, kind.programs) };
        for setting in found.into_iter().filter(|setting| !setting.keys.is_empty()) {
            settings.insert(setting, (path, written.join(".")));
        }
    }
    settings
}

/// What a command line that runs one of `programs` says, as settings. Scripts may be renamed and split, so their names
/// are no part of these.
fn of_command(line: &str, programs: &[&str]) -> Vec<Setting> {
    let setting = |key: &str, value: &str| Setting { keys: vec![key.to_owned()], value: value.to_owned() };
    let words: Vec<_> = line.split([' ', '=']).filter(|word| !word.is_empty()).collect();
    if !words.iter().any(|word| programs.contains(word)) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (at, &word) in words.iter().enumerate() {
        match (word, words.get(at + 1).copied().unwrap_or_default()) {
            ("--max-warnings", number) => found.push(setting("max-warnings", number)),
            ("||", next @ ("true" | ":" | "echo" | "exit")) if words.get(at + 2) != Some(&"1") => {
                found.push(setting("ignore", &format!("|| {next}")));
            }
            ("--ignore-pattern", pattern) => found.push(setting("ignore", &format!("{word} {pattern}"))),
            ("--quiet" | "--noCheck" | "--skipLibCheck", _) => found.push(setting("ignore", word)),
            _ if programs.contains(&word) => found.push(setting("include", word)),
            _ => {}
        }
    }
    found
}

impl Setting {
    fn key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    fn is_in_rules(&self) -> bool {
        self.keys.iter().nth_back(1).is_some_and(|key| key == "rules")
    }

    fn is_flag(&self) -> bool {
        matches!(self.value.as_str(), "true" | "false")
    }

    fn is_exception(&self) -> bool {
        let exempts = |key: &String| EXEMPTING.iter().any(|start| key.starts_with(start));
        // A leading `!` turns an exception into a demand, and a scope into an exception.
        if self.value.starts_with('!') {
            return SCOPE_LISTS.contains(&self.key());
        }
        !self.is_flag() && self.level().is_none() && self.keys.iter().any(exempts)
    }

    /// How strict it is, if it is a rule's level or a switch. At 0 nothing is checked.
    fn level(&self) -> Option<u8> {
        let starts_with_any = |starts: &[&str]| starts.iter().any(|start| self.key().starts_with(start));
        match self.value.as_str() {
            _ if self.is_flag() && starts_with_any(&NEUTRAL) && self.key() != "noemitonerror" => None,
            flag if self.is_flag() && starts_with_any(&EXEMPTING) => Some(if flag == "true" { 0 } else { 2 }),
            flag if self.is_flag() && starts_with_any(&DEMANDING) => Some(if flag == "true" { 2 } else { 0 }),
            "off" | "allow" | "ignore" | "skip" => Some(0),
            "none" if starts_with_any(&["report", "default"]) => Some(0),
            "warn" | "warning" | "info" | "information" | "basic" => Some(1),
            "error" | "deny" | "forbid" | "standard" => Some(2),
            "strict" | "all" if starts_with_any(&["typecheckingmode", "default"]) => Some(3),
            number if self.is_in_rules() => number.parse().ok().filter(|level| *level <= 2),
            _ => None,
        }
    }

    /// A number that lets more pass as it grows. A least value is negated.
    fn limit(&self) -> Option<f64> {
        let number: f64 = self.value.parse().ok().filter(|_| self.level().is_none())?;
        if self.key() == "fail-under" {
            return Some(-number);
        }
        LIMITS.iter().any(|word| self.key().contains(word)).then_some(number)
    }

    /// The values that `settings` have under the same keys.
    fn peers<'s>(&'s self, settings: &'s Settings) -> impl Iterator<Item = &'s Setting> {
        let first = Setting { keys: self.keys.clone(), value: String::new() };
        settings.range(first..).map(|(setting, _)| setting).take_while(|other| other.keys == self.keys)
    }
}

/// What a new value does, if it loosens.
fn by_adding(setting: &Setting, name: &str, old: &Settings, new: &Settings) -> Option<String> {
    let Setting { keys, value } = setting;
    let set = || format!("sets `{name}` to `{value}`");
    if let Some(level) = setting.level() {
        // A rule that base lacks is new, unless it is switched off.
        let was = setting.peers(old).filter_map(Setting::level).max();
        return was.map_or(level == 0, |was| level < was).then(set);
    }
    if let Some(limit) = setting.limit() {
        return match setting.peers(old).find_map(|peer| Some((peer.limit()?, &peer.value))) {
            Some((was, written)) => (limit > was).then(|| format!("changes `{name}` from {written} to {value}")),
            None if setting.key().ends_with("line-length") => (limit > USUAL_LINE_LENGTH).then(set),
            None => setting.key().ends_with("threshold").then(set),
        };
    }
    // mypy lists the modules for which other settings hold.
    let joins_exceptions = *keys == ["overrides", "module"]
        && setting.peers(old).next().is_some()
        && new.keys().any(|other| other.keys[0] == "overrides" && other.level() == Some(0) && old.contains_key(other));
    let is_narrower = setting.peers(old).any(|peer| !new.contains_key(peer) && covers(&peer.value, value));
    ((setting.is_exception() || joins_exceptions) && !is_narrower).then(|| format!("adds `{value}` to `{name}`"))
}

fn dropped(setting: &Setting, name: &str) -> String {
    if setting.limit().is_some() {
        format!("drops the limit `{}`", setting.key())
    } else if setting.level().is_some() {
        format!("no longer sets `{name}` to `{}`", setting.value)
    } else {
        format!("drops `{}` from `{name}`", setting.value)
    }
}

/// Whether a group of rules, such as `E`, or a folder takes in another.
fn covers(group: &str, other: &str) -> bool {
    let rest = other.strip_prefix(group.trim_end_matches(['*', '/']));
    group.eq_ignore_ascii_case("all")
        || rest.is_some_and(|rest| rest.starts_with(|c: char| c == '/' || c.is_ascii_digit()))
}

fn is_loosened_without(setting: &Setting, old: &Settings, new: &Settings) -> bool {
    let is_new = |other: &&Setting| !old.contains_key(other);
    // A wider preset may hold what was set one by one.
    let has_wider_preset = || {
        let is_preset = |other: &&Setting| {
            other.key() == "extends" || matches!(other.key(), "strict" | "workspace") && other.value == "true"
        };
        new.keys().filter(is_new).any(|other| is_preset(&other))
    };
    if let Some(level) = setting.level() {
        // A lower level in its place is told of by itself.
        return level > 0 && setting.peers(new).all(|peer| peer.level().is_none()) && !has_wider_preset();
    }
    if setting.is_exception() || setting.value.starts_with('!') {
        return false;
    }
    if RULE_LISTS.contains(&setting.key()) {
        return !setting.peers(new).any(|peer| covers(&peer.value, &setting.value));
    }
    // The files of an override may be those with looser rules.
    if SCOPE_LISTS.contains(&setting.key()) && !setting.keys.iter().any(|key| key == "overrides") {
        let is_strict = |it: &Setting| it.value.to_lowercase().contains("strict");
        let replacements: Vec<_> = setting.peers(new).filter(is_new).collect();
        return replacements.is_empty()
            || is_strict(setting) && !replacements.iter().any(|peer| is_strict(peer))
            || replacements.iter().all(|peer| covers(&setting.value, &peer.value) && !peer.value.contains('*'));
    }
    matches!(setting.key(), "fail-under" | "max-warnings") && setting.peers(new).next().is_none()
}
