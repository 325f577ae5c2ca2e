//! Says in sentences how two fingerprints of the settings differ.

use std::collections::BTreeMap;

use serde_json::Value;

use super::FILE;
use crate::base::shell;

/// The ledger keeps only the fingerprint of earlier settings, so that is what is compared.
pub fn changes(before: &str, after: &str) -> Vec<String> {
    let [before, after] = [before, after].map(|text| text.lines().map(described).collect::<BTreeMap<_, _>>());
    let removed = before.iter().filter(|(what, _)| !after.contains_key(*what));
    let removed = removed.map(|(what, value)| format!("{FILE} removes {what} ({value})"));
    let others = after.iter().filter_map(|(what, value)| match before.get(what) {
        None => Some(format!("{FILE} adds {what} ({value})")),
        Some(old) => (old != value).then(|| format!("{FILE} changes {what} from ({old}) to ({value})")),
    });
    removed.chain(others).collect()
}

/// What one line of a fingerprint sets, and to what.
fn described(line: &str) -> (String, String) {
    let (key, written) = line.split_once(' ').unwrap_or((line, ""));
    let value: Value = serde_json::from_str(written).unwrap_or_else(|_| written.into());
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let words = |value: &Value| value.as_array().into_iter().flatten().map(text).collect::<Vec<_>>();
    let command = |value: &Value| Some(shell::joined(&words(value))).filter(|line| !line.is_empty());
    let folder = |value: &Value| value.as_str().filter(|dir| !dir.is_empty()).map(|dir| format!("in {dir}/"));
    let joined = |parts: [Option<String>; 4]| parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    match key {
        "runner" => {
            let report = value[4].as_str().map(|report| format!("report in {report}"));
            let parts = [Some(text(&value[1])), folder(&value[2]), command(&value[3]), report];
            (format!("the runner \"{}\"", text(&value[0])), joined(parts))
        }
        "check" => {
            let paths = Some(words(&value[3])).filter(|paths| !paths.is_empty());
            let paths = paths.map(|paths| format!("for changes to {}", paths.join(" or ")));
            let limit = value[4].as_f64().map(|seconds| format!("within {seconds} s"));
            (
                format!("the check \"{}\"", text(&value[0])),
                joined([command(&value[1]), folder(&value[2]), paths, limit]),
            )
        }
        "proof" => {
            let limit = value[1].as_f64().map(|seconds| format!("within {seconds} s"));
            let excluded = Some(words(&value[2])).filter(|globs| !globs.is_empty());
            let excluded = excluded.map(|globs| format!("except in {}", globs.join(" and ")));
            let share = format!("{} of the judged lines held", value[0]);
            ("the required proof".into(), joined([Some(share), limit, excluded, None]))
        }
        "sandbox" => {
            let places = Some(words(&value[0])).filter(|places| !places.is_empty());
            let places = places.map(|places| format!("writing to {}", places.join(" and ")));
            (
                "an opening in the sandbox".into(),
                joined([places, (value[1] == true).then(|| "the network".into()), None, None]),
            )
        }
        "suite_command" => {
            (format!("the `suite_command` of \"{}\"", text(&value[0])), command(&value[1]).unwrap_or_default())
        }
        "scratch_include" | "chores" => (format!("the setting `{key}`"), words(&value).join(", ")),
        "ai" => ("the [ai] command".into(), command(&value).unwrap_or_default()),
        "timeout" => ("the setting `timeout`".into(), format!("{} s", value.as_f64().unwrap_or_default() / 1000.0)),
        _ => (format!("the setting `{key}`"), text(&value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn each_difference_is_one_plain_sentence() {
        let fingerprint = |text| Settings::parse(text).unwrap().fingerprint();
        let before = fingerprint("timeout = 60\n[checks.tidy]\ncommand = ['sh', '-c', 'a b']\npaths = ['*.rs']");
        let after = fingerprint("timeout = 1.5\nsuite = 'off'\n[runners.api]\nkind = 'pytest'\ndir = 'api'");
        assert_eq!(
            changes(&before, &after),
            [
                "specdeck.toml removes the check \"tidy\" (sh -c 'a b', for changes to *.rs)",
                "specdeck.toml adds the runner \"api\" (pytest, in api/)",
                "specdeck.toml adds the setting `suite` (off)",
                "specdeck.toml changes the setting `timeout` from (60 s) to (1.5 s)",
            ]
        );
        assert!(changes(&after, &after).is_empty());
    }
}
