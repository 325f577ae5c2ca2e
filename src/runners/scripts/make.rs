//! The targets of a Makefile. Conditions and functions are not evaluated.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{DEEPEST_CALL, Step};
use crate::base::text::regex;

static RULE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^(?<targets>\w[\w ./-]*):(?<needs>[^=\n#]*)(?:#.*)?$(?<recipe>(?:\n(?:\t.*|#.*)?)*)"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^(?<export>export +)?(?<name>\w+) *[:?]*= *(?<value>[^#\n]*)"));
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\$|\$[({](\w+)[)}]"));

pub fn targets(makefile: &str) -> Vec<String> {
    let names = |rule: Captures| rule["targets"].split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    RULE.captures_iter(makefile).flat_map(names).collect()
}

/// All that `make TARGET` starts, in order.
pub fn steps(makefile: &str, target: &str) -> Vec<Step> {
    let makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let export = |found: Captures| {
        let value = expanded(found["value"].trim(), &makefile, DEEPEST_CALL);
        found.name("export").map(|_| format!("export {}={}", &found["name"], super::quoted(&value)))
    };
    let prelude = DEFINITION.captures_iter(&makefile).filter_map(export).collect();
    of_target(&makefile, target, &Step { prelude, ..Step::default() })
}

fn of_target(makefile: &str, target: &str, caller: &Step) -> Vec<Step> {
    let (Some(inner), mut steps) = (caller.called(target), Vec::new()) else { return Vec::new() };
    for rule in RULE.captures_iter(makefile).filter(|rule| rule["targets"].split_whitespace().any(|it| it == target)) {
        steps.extend(rule["needs"].split_whitespace().flat_map(|needed| of_target(makefile, needed, &inner)));
        for line in rule["recipe"].lines() {
            for step in inner.read(&expanded(line.trim_start_matches(['\t', ' ', '@', '-']), makefile, DEEPEST_CALL)) {
                match &step.words[..] {
                    [make, called] if make == "make" && !step.changes_folder() => {
                        steps.extend(of_target(makefile, called, &step));
                    }
                    _ => steps.push(step),
                }
            }
        }
    }
    steps
}

fn expanded(text: &str, makefile: &str, depth: usize) -> String {
    let value = |reference: &Captures| {
        let Some(name) = reference.get(1).map(|name| name.as_str()) else { return "$".to_owned() };
        match DEFINITION.captures_iter(makefile).find(|found| &found["name"] == name) {
            Some(found) if depth > 0 => expanded(found["value"].trim(), makefile, depth - 1),
            _ if name == "MAKE" || name == "PYTHON" => name.to_lowercase(),
            _ if name == "CURDIR" || name == "PWD" => ".".into(),
            _ => String::new(),
        }
    };
    REFERENCE.replace_all(text, value).into_owned()
}
