//! Selectors and detection, which need no tool.

use super::Project;
use crate::contract::Selector;
use crate::gates::test_runs::{leaves_out_a_runner, names};
use crate::runners::Runners;
use crate::settings::Settings;
use crate::source::{Tree, tests_in};
use crate::verdict::Verdict::{Skip, Uncertain};

#[test]
fn a_selector_names_whole_parts_of_a_written_test() {
    let sources: [(&str, &str, &[&str], &[&str]); 4] = [
        (
            "src/cart/mod.rs",
            "mod tests { #[test] fn adds() {} }",
            &["adds", "cart", "cart::tests::adds", "ad*", "src/cart/mod.rs::adds"],
            &["add", "cart::adds", "src/lib.rs::adds"],
        ),
        (
            "tests/test_a.py",
            "class TestA:\n    def test_b(self): pass",
            &["test_b[1]", "TestA.test_b", "test_a.py::TestA", "tests/"],
            &["test_", "st_a.py::TestA"],
        ),
        (
            "a.test.ts",
            "describe('cart', () => { it('adds 2 + 3', () => {}) })",
            &["cart", "cart adds 2 + 3", "a.test.ts > cart > adds 2 + 3", "adds *"],
            &["adds", "adds 2 * 3", "cart adds"],
        ),
        (
            "cart/a_test.go",
            "package cart\nfunc TestX(t *testing.T) {}",
            &["TestX/a b", "cart.TestX"],
            &["Test", "TestXY"],
        ),
    ];
    for (path, text, naming, missing) in sources {
        let test = &tests_in(&path.into(), text)[0];
        for filter in naming.iter().chain(missing) {
            let selector = Selector { filter: (*filter).into(), ..Selector::default() };
            assert_eq!(names(&selector, &path.into(), test), naming.contains(filter), "{filter}");
        }
    }
}

#[test]
fn runners_are_detected_from_manifests_that_have_tests() {
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nexclude = [\"fuzz\"]"),
        ("crates/a/Cargo.toml", ""),
        ("fuzz/Cargo.toml", ""),
        ("tests/fixtures/b/Cargo.toml", "[workspace]"),
        ("docs/requirements.txt", ""),
        ("api/go.mod", "module api"),
        ("api/a_test.go", ""),
        ("web/package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"vitest": "*"}}"#),
        ("web/a.test.js", ""),
    ]);
    let (tree, settings) = (Tree { root: project.dir.path(), files: &project.files }, Settings::default());
    let found: Vec<_> =
        Runners::of(tree, &settings).all.iter().map(|s| format!("{} {}", s.kind.word(), s.dir)).collect();
    assert_eq!(found, ["cargo ", "go api", "cargo fuzz", "jest web"]);
    assert!(leaves_out_a_runner(tree, &settings, &"src".into()));
    assert!(!leaves_out_a_runner(tree, &settings, &"".into()));
}

#[test]
fn without_a_runner_nothing_passes() {
    Project::new(&[]).expect(&[("answers", Uncertain), ("manual", Skip)]).says("answers", &["no test runner"]);
}
