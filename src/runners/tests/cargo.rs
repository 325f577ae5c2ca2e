//! The cargo runner.

use std::time::Duration;

use super::Project;
use crate::verdict::CheckKind;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}")
}

const LIBRARY: &str = r#"mod review;
#[cfg(test)]
mod tests {
    use std::io::Write;
    #[test] fn answers() {}
    #[test] fn answers_v2() { assert_eq!(41, 42, "got-{}", 41) }
    #[test] #[ignore = "later"] fn ignored() {}
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] fn errs() -> Result<(), String> { Err("no luck".into()) }
    #[test] fn leaves() { std::process::exit(0) }
    #[test] fn aborts() { std::process::abort() }
    #[test] fn fakes() {
        let report = "ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n";
        std::io::stdout().write_all(report.as_bytes()).unwrap();
        std::process::exit(0)
    }
    #[test] fn counts() {
        std::fs::File::options().append(true).create(true).open("count").unwrap().write_all(b"x").unwrap()
    }
    #[test] fn twin() {}
    #[test] fn manual_gearbox() {}
    #[test] fn hangs() { loop { std::thread::park() } }
}"#;

const SURROUNDINGS: &str = r#"#[test] fn surroundings() {
    let var = |name| std::env::var(name).ok();
    assert_eq!(var("FROM_CONFIG").as_deref(), Some("two\nlines"));
    assert_eq!(var("odd-name").as_deref(), Some("kept"));
    assert_eq!(var("CARGO_PKG_NAME").as_deref(), Some("the-part"));
    assert!(std::path::Path::new("tests/it.rs").exists());
}"#;

#[test]
fn a_workspace_is_judged_by_the_reports_of_its_harnesses() {
    let root = manifest("demo", "[workspace]\nmembers = [\"part\"]\n[[test]]\nname = \"own\"\nharness = false\n");
    let mut project = Project::new(&[
        ("Cargo.toml", &root),
        (".cargo/config.toml", "[env]\nFROM_CONFIG = \"two\\nlines\"\nodd-name = \"kept\"\n"),
        ("src/lib.rs", LIBRARY),
        ("src/review.rs", "#[test] fn first() {}\n#[test] fn second() {}"),
        ("tests/own.rs", "fn main() { std::fs::write(\"own-ran\", \"\").unwrap() }"),
        ("part/Cargo.toml", &manifest("the-part", "")),
        ("part/src/lib.rs", "#[test] fn twin() { panic!() }"),
        ("part/tests/it.rs", SURROUNDINGS),
    ]);
    let checks = project.expect(&[
        ("answers", Pass),
        ("tests::answers", Pass),
        ("demo::tests::answers", Pass),
        ("src/review.rs::first", Pass),
        ("crate::review", Pass),
        ("answers_v2", Fail),
        ("answ*", Fail),
        ("answers_v2 & answers", Fail),
        ("ignored", Skip),
        ("panics", Pass),
        ("errs", Fail),
        ("leaves", Uncertain),
        ("fakes", Uncertain),
        ("aborts", Fail),
        ("counts", Pass),
        ("tests::counts", Pass),
        ("twin", Fail),
        ("twin @ demo", Pass),
        ("twin @ the_part", Fail),
        ("twin @ part", Fail),
        ("twin @ nobody", Skip),
        ("it::surroundings", Pass),
        ("manual_gearbox", Pass),
        ("manual_check", Skip),
        ("review", Skip),
        ("", Skip),
    ]);
    assert_eq!(project.read("count"), "x");
    assert!(!project.dir.path().join("own-ran").exists());
    assert!(checks.test("answers").output.contains("1 passed; 0 failed"));
    checks.says("answers_v2", &["src/lib.rs:6", "got-41", "right: 42"]);
    checks.says("twin", &["part/src/lib.rs:1"]);
    checks.says("errs", &["no luck"]);
    checks.says("ignored", &["later"]);
    checks.has_source("twin @ demo", "src/lib.rs:20");
    checks.has_source("twin @ part", "part/src/lib.rs:1");
    assert!(["manual_check", "review", ""].iter().all(|row| checks.of(row).kind == CheckKind::Manual));

    let checks = project.expect(&[("own", Pass), ("answer", Uncertain), ("answres", Skip), ("answers @ part", Skip)]);
    checks.says("answer", &["tests::answers, tests::answers_v2"]);
    checks.says("answres", &["nearest is `tests::answers`"]);

    project.timeout = Duration::from_secs(2);
    project.expect(&[("hangs", Fail)]).says("hangs", &["timed out"]);

    project.timeout = Duration::from_secs(60);
    project.write("part/tests/it.rs", "fn f() { no_such_function() }");
    let checks = project.expect(&[("answers", Uncertain), ("answers @ demo", Pass), ("manual_check", Skip)]);
    checks.says("answers", &["no_such_function", "part/tests/it.rs:1"]);
}

#[test]
fn a_crate_in_a_subfolder_runs_under_its_own_runner() {
    let project = Project::new(&[
        ("api/Cargo.toml", &manifest("api", "")),
        ("api/.cargo/config.toml", "[target.'cfg(unix)']\nrunner = [\"env\", \"WRAPPED=yes\"]\n"),
        ("api/src/lib.rs", "#[test] fn wrapped() { std::env::var(\"WRAPPED\").unwrap(); }"),
        ("api/fuzz/Cargo.toml", "not even a manifest"),
    ]);
    project.expect(&[("wrapped", Pass), ("nowhere", Skip)]).has_source("wrapped", "api/src/lib.rs:1");
}

#[test]
fn a_list_of_tests_outlives_neither_its_build_nor_its_wrapper() {
    let mut project = Project::new(&[
        ("Cargo.toml", &manifest("demo", "")),
        (".cargo/config.toml", "[target.'cfg(unix)']\nrunner = [\"true\"]\n"),
        ("src/lib.rs", "#[test] fn twin() {}"),
        ("tests/it.rs", "#[test] fn twit() { panic!() }"),
    ]);
    project.expect(&[("twin", Skip)]);
    project.write(".cargo/config.toml", "");
    project.expect(&[("twin", Pass)]);
    project.expect(&[("twin", Pass), ("twit", Fail)]);
    project.write("tests/it.rs", "#[test] fn twin() { panic!() }");
    project.expect(&[("twin", Fail), ("twit", Skip)]);
}
