//! Proofs of Python, JavaScript, TypeScript and Go, with the real test tools.
//!
//! A line of a sample that ends in a state must get that state. Text after `untried:` must be part of the reason.

mod go;
mod harm;
mod node;
mod python;

use std::path::PathBuf;

use serde_json::Value;

use crate::sandbox::{SPEC, Sandbox, items, task, until};

/// A repository with these files, whose contract is bound to `test`. The change is `work`.
pub fn project(test: &str, base: &[(&str, &str)], work: &[(&str, &str)]) -> Sandbox {
    let repo = Sandbox::empty().spec(task().only("It works", test)).with(".gitignore", "node_modules\n__pycache__/\n");
    for (path, text) in base {
        repo.write(path, text);
    }
    let repo = repo.git();
    for (path, text) in work {
        repo.write(path, text);
    }
    repo
}

/// `SPECDECK_TEST_OLDER_TOOLS` names a folder with one for each older release, such as `vitest@3.2.4`. This gives the
/// file of that name in each that has it.
fn older_tools(name: &str) -> Vec<PathBuf> {
    let folders = std::fs::read_dir(std::env::var("SPECDECK_TEST_OLDER_TOOLS").unwrap()).unwrap();
    let found: Vec<_> = folders.map(|it| it.unwrap().path().join(name)).filter(|it| it.exists()).collect();
    assert!(!found.is_empty(), "no older tool has {name}");
    found
}

#[track_caller]
fn prove_as_marked(repo: &Sandbox, paths: &[&str]) -> Value {
    let proof = repo.json(&["prove", SPEC, "--jobs", "2"]);
    assert_eq!(proof["complete"], true);
    let mut wrong = vec![];
    for path in paths {
        for (number, text) in (1..).zip(repo.read(path).lines()) {
            let Some((_, mark)) = text.split_once("  # ").or_else(|| text.split_once(" // ")) else { continue };
            let (state, why) = mark.split_once(": ").unwrap_or((mark, ""));
            let found = items(&proof["lines"]).find(|line| line["path"] == *path && line["line"] == number);
            let found = found.unwrap_or(&Value::Null);
            if found["state"] != state || !found["why"].as_str().unwrap_or_default().contains(why) {
                wrong.push(format!("{path}:{number}: {}\n  {found}", text.trim()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    proof
}

/// Every process of a run has the sample's folder in its environment.
#[track_caller]
fn assert_no_process_is_left(repo: &Sandbox) {
    let mark = format!("SANDBOX={}", repo.outside("").components().as_path().display());
    until("no process of the proof is left", || {
        let variables = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| std::fs::read(it.path().join("environ")));
        variables.flatten().all(|variables| !String::from_utf8_lossy(&variables).contains(&mark))
    });
}
