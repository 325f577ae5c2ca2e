//! The contracts that `init` starts from.

use super::model::Level;
use crate::base::markdown::plain;
use crate::base::text::{one_line, shortened};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NaturalLanguage {
    English,
    Chinese,
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Template {
    Standard,
    /// For new code that must behave as the old did.
    RewriteParity,
}

macro_rules! bodies {
    ($name:literal) => {
        [
            include_str!(concat!("../../assets/templates/", $name, ".en.md")),
            include_str!(concat!("../../assets/templates/", $name, ".zh.md")),
        ]
    };
}

pub fn template(
    level: Level,
    template: Template,
    language: NaturalLanguage,
    name: &str,
    parent: Option<&str>,
) -> String {
    let [english, chinese] = match (level, template) {
        (Level::Org, _) => bodies!("org"),
        (Level::Project, _) => bodies!("project"),
        (Level::Task | Level::Capability, Template::Standard) => bodies!("task"),
        (Level::Task | Level::Capability, Template::RewriteParity) => bodies!("rewrite-parity"),
    };
    let (lang, body) = match language {
        NaturalLanguage::English => ("en", english.to_owned()),
        NaturalLanguage::Chinese => ("zh", chinese.to_owned()),
        NaturalLanguage::Both => ("zh, en", side_by_side(english, chinese)),
    };
    let name = one_line(name).replace('"', "\\\"");
    let inherits = parent.map(|parent| format!("inherits: {}\n", one_line(parent))).unwrap_or_default();
    format!("spec: {level}\nname: \"{name}\"\n{inherits}lang: {lang}\ntags: []\n---\n\n{body}")
}

/// The two versions of a template match line for line. Each English line gets the Chinese one's words after it.
fn side_by_side(english: &str, chinese: &str) -> String {
    let line = |(english, chinese): (&str, &str)| {
        let has_keyword = chinese.starts_with(['#', '-', ' ']) || chinese.starts_with("场景");
        let words = chinese.trim_start().split_once(' ').filter(|_| has_keyword).map_or(chinese, |(_, words)| words);
        if words.is_ascii() {
            format!("{english}\n")
        } else if chinese.starts_with("<!--") {
            format!("{english}\n{chinese}\n")
        } else {
            format!("{english} / {words}\n")
        }
    };
    english.lines().zip(chinese.lines()).map(line).collect()
}

/// A contract for fixing the escape with that note, place and id.
pub fn for_a_fix(note: &str, place: &str, id: &str, parent: Option<&str>) -> String {
    // The note comes last, so that nothing in it is taken for a gap to fill.
    let body = include_str!("../../assets/templates/fix.md").replace("{id}", id).replace("{place}", &plain(place));
    let name = shortened(&one_line(note), 60).replace(['"', '\\'], "'");
    let inherits = parent.map(|parent| format!("inherits: {}\n", one_line(parent))).unwrap_or_default();
    format!("spec: task\nname: \"Fix: {name}\"\n{inherits}---\n\n{}", body.replacen("{note}", &plain(note), 1))
}
