//! The environments of a `tox.ini`. A line that only tox can fill in, or that is for some versions only, is left out.

use std::sync::LazyLock;

use regex::Regex;

use super::{Step, quoted};
use crate::base::text::regex;

static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| regex(r"\{posargs:?([^{}]*)\}"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| regex(r"^[\w!,.-]+:\s"));

pub fn environments(ini: &str) -> impl Iterator<Item = &str> {
    let sections = ini.lines().filter_map(|line| line.trim_end().strip_prefix('[')?.strip_suffix(']'));
    sections.filter(|name| name.starts_with("testenv"))
}

pub fn steps(ini: &str, section: &str) -> Vec<Step> {
    let ini = ARGUMENTS.replace_all(ini, "$1").replace("\\\n", " ");
    let ini = ini.replace("{envpython}", "python").replace("{env_python}", "python");
    let ini = ini.replace("{toxinidir}", ".").replace("{tox_root}", ".");
    let mut outer = Step { callers: vec![section.into()], ..Step::default() };
    for (name, value) in lines_of(&ini, section, "setenv").iter().filter_map(|line| line.split_once('=')) {
        outer.prelude.push(format!("export {}={}", name.trim(), quoted(value.trim())));
    }
    outer.prelude.extend(lines_of(&ini, section, "changedir").iter().map(|dir| format!("cd {}", quoted(dir))));
    lines_of(&ini, section, "commands").iter().flat_map(|line| outer.read(line)).collect()
}

fn lines_of<'a>(ini: &'a str, section: &str, key: &str) -> Vec<&'a str> {
    let heading = format!("[{section}]");
    let section = ini.lines().skip_while(|line| line.trim_end() != heading).skip(1);
    let starts = |line: &str| line.split_once('=').is_some_and(|(name, _)| name.trim_end().replace('_', "") == key);
    let mut lines = section.take_while(|line| !line.starts_with('[')).skip_while(|line| !starts(line));
    let first = lines.next().and_then(|line| Some(line.split_once('=')?.1));
    let later = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '#', ';']));
    let is_plain = |line: &&str| {
        !line.is_empty() && !line.starts_with(['#', ';']) && !line.contains('{') && !CONDITION.is_match(line)
    };
    first.into_iter().chain(later).map(str::trim).filter(is_plain).collect()
}
