//! The scripts of a `package.json`.

use serde_json::Value;

use super::Step;

/// All that `npm run NAME` starts, in order.
pub fn steps(manifest: &Value, name: &str) -> Vec<Step> {
    script(&manifest["scripts"], name, &Step::default(), &[])
}

fn script(scripts: &Value, name: &str, caller: &Step, arguments: &[String]) -> Vec<Step> {
    let mut steps = Vec::new();
    if caller.called(name).is_none() {
        return steps;
    }
    for (name, arguments) in [(format!("pre{name}"), &[][..]), (name.into(), arguments), (format!("post{name}"), &[])] {
        let Some((text, inner)) = scripts[&name].as_str().zip(caller.called(&name)) else { continue };
        for step in inner.read(&format!("{text} {}", arguments.join(" "))) {
            match calls(scripts, &step) {
                Some((names, rest)) => steps.extend(names.iter().flat_map(|name| script(scripts, name, &step, rest))),
                None => steps.push(step),
            }
        }
    }
    steps
}

/// The scripts of the same manifest that the step runs, and the arguments that it gives them.
fn calls<'a>(scripts: &Value, step: &'a Step) -> Option<(Vec<String>, &'a [String])> {
    let names = scripts.as_object().filter(|_| !step.changes_folder())?.keys();
    if ["run-s", "run-p", "npm-run-all"].contains(&step.program()) {
        let patterns =
            step.words[1..].iter().filter_map(|word| globset::Glob::new(word.trim_matches(['"', '\''])).ok());
        let matchers = patterns.map(|glob| glob.compile_matcher());
        let called = matchers.flat_map(|matcher| names.clone().filter(move |name| matcher.is_match(name)));
        return Some((called.cloned().collect(), &[]));
    }
    let is_lead = |word: &String| ["run", "run-script", "--run", "-s", "--silent"].contains(&word.as_str());
    let is_manager = ["npm", "pnpm", "yarn", "bun"].contains(&step.program()) || step.has("--run");
    let at = 1 + step.words[1..].iter().take_while(|word| is_lead(word)).count();
    let pattern =
        step.words.get(at).and_then(|word| word.trim_matches(['"', '\'']).strip_prefix('/')?.strip_suffix('/'));
    if let Some(pattern) = pattern.filter(|_| step.program() == "pnpm").and_then(|it| regex::Regex::new(it).ok()) {
        return Some((names.filter(|name| pattern.is_match(name)).cloned().collect(), &[]));
    }
    let name = step.words.get(at).filter(|name| is_manager && scripts[name].is_string())?;
    let rest = &step.words[at + 1..];
    match rest.iter().position(|word| word == "--") {
        Some(end) => Some((vec![name.clone()], &rest[end + 1..])),
        None if rest.iter().any(|word| word.starts_with("--workspace") || word == "-ws" || word == "-w") => None,
        // npm keeps such flags for itself.
        None if step.program() == "npm" => Some((vec![name.clone()], &[])),
        None => Some((vec![name.clone()], rest)),
    }
}
