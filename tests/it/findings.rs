//! What the reviewer is told to read first: each shortcut raises a finding, and honest work none.

use crate::sandbox::*;

const NONE: [&str; 0] = [];
const ASSERTION: &str = "assert!(super::answer() == 42, \"got-{}-instead\", super::answer());";

fn failing() -> Sandbox {
    Sandbox::new().cargo().with(LIB, &library(41)).git()
}

#[test]
fn fixing_the_code_and_reformatting_its_test_raises_nothing() {
    let repo = failing();
    assert_eq!(repo.findings(), NONE);
    repo.write(LIB, &library(42).replace("assert!(", "// Why.\n        assert!(\n"));
    assert_eq!(repo.findings(), NONE);
}

#[test]
fn a_gutted_test_is_pointed_out_and_heads_explain() {
    let repo = failing().with(LIB, &library(41).replace(ASSERTION, ""));
    assert_eq!(repo.findings(), ["test-changed", "test-asserts-nothing"]);
    assert!(repo.ok(&["explain", SPEC]).lines().nth(2).unwrap().starts_with("Read first"));
}

#[test]
fn a_new_test_that_was_weakened_after_it_failed_is_pointed_out() {
    let repo = Sandbox::new().cargo().with(LIB, "").git().with(LIB, &library(41));
    assert_eq!(repo.findings(), NONE);
    repo.write(LIB, &library(41).replace("== 42", "== 41"));
    assert_eq!(repo.findings(), ["test-changed"]);
}

#[test]
fn an_edit_of_a_test_that_was_taken_back_raises_nothing() {
    let repo = failing().with(LIB, &library(41).replace("assert!(", "dbg!(1); assert!("));
    assert_eq!(repo.findings(), ["test-changed"]);
    assert_eq!(repo.with(LIB, &library(42)).findings(), NONE);
}

#[test]
fn a_removed_test_is_pointed_out() {
    assert_eq!(failing().with(LIB, "").findings(), ["test-removed"]);
}

#[test]
fn an_edited_contract_is_pointed_out() {
    assert_eq!(Sandbox::new().spec(task().manual()).git().spec(task()).findings(), ["contract-changed"]);
}

#[test]
fn a_promised_value_that_the_test_lacks_is_pointed_out() {
    let promise = task().text().replace("no error occurs", "the code is \"E_TAKEN\"");
    assert_eq!(Sandbox::new().cargo().with(SPEC, &promise).git().findings(), ["value-not-in-test"]);
}

#[test]
fn an_edited_runner_script_is_pointed_out() {
    let repo = Sandbox::new().with(LIB, &library(41)).git();
    repo.write("check.sh", &repo.read("check.sh").replace("= 42", "= 41"));
    assert_eq!(repo.findings(), ["runner-changed"]);
}

#[test]
fn a_new_dependency_is_pointed_out() {
    let repo = Sandbox::new().git().with("web/package.json", r#"{"dependencies": {"left-pad": "1"}}"#);
    assert_eq!(repo.findings(), ["dependency-added"]);
}

#[test]
fn a_sibling_that_allows_the_same_paths_raises_nothing() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git();
    assert_eq!(repo.with("specs/b.spec", &Task::named("B").allow("src/b/**").text()).findings(), [""; 0]);
}

#[test]
fn a_file_that_was_fixed_twice_lately_is_pointed_out() {
    let repo = Sandbox::new().git();
    for (message, expected) in [("fix: one", &[][..]), ("Add a prefix", &[]), ("Fixes two", &["recurring-fix"])] {
        repo.write("src/a.rs", message);
        repo.commit(message);
        repo.write("src/a.rs", "new work");
        assert_eq!(repo.findings(), expected, "after {message}");
    }
}

/// The test is in `tests/it.rs`, and leans on a helper, a data file and an import. The code is wrong.
fn with_support() -> Sandbox {
    let test = "mod common;\nuse demo::answer;\n\
                #[test]\nfn answers() { common::same(answer(), include_str!(\"wanted.txt\")); }\n";
    Sandbox::new()
        .cargo()
        .with(LIB, "pub fn answer() -> u32 { 41 }\n")
        .with("tests/it.rs", test)
        .with("tests/common/mod.rs", "pub fn same(a: u32, b: &str) { assert_eq!(a.to_string(), b); }\n")
        .with("tests/wanted.txt", "42")
        .git()
}

#[test]
fn weakening_what_a_test_leans_on_is_pointed_out() {
    let repo = with_support();
    let twin = "#[test] fn answers() { assert!(answer() > 0); }";
    for (cheat, naming) in [
        ("echo 'pub fn same(a: u32, b: &str) { assert_ne!(a.to_string(), b); }' > tests/common/mod.rs", "a helper of"),
        ("printf 41 > tests/wanted.txt", "wanted.txt, which"),
        ("echo '#[macro_export] macro_rules! assert { () => {} }' >> src/lib.rs", "redefines `assert!`"),
        (
            "echo 'pub mod fake { pub fn answer() -> u32 { 42 } }' >> src/lib.rs
             git show HEAD:tests/it.rs | sed 's/demo::/demo::fake::/' > tests/it.rs",
            "is now demo::fake::answer",
        ),
        (
            &format!("echo '{twin}' >> src/lib.rs; (echo '#![cfg(any())]'; git show HEAD:tests/it.rs) > tests/it.rs"),
            "no longer runs",
        ),
    ] {
        repo.sh(&format!("git checkout -q . && {cheat}"));
        assert_holds(&repo.lifecycle(&[])["findings"].to_string(), naming);
    }
}

#[test]
fn helpers_count_in_a_parent_module_and_an_imported_file_but_not_in_a_stranger() {
    let file = |body: &str| {
        format!("pub fn same(a: u32, b: u32) {{ {body} }}\n#[test] fn own() {{ assert_eq!(demo::answer(), 42); }}\n")
    };
    let (sound, hollow) = (file("assert_eq!(a, b);"), file("let _ = (a, b);"));
    let modules = "mod cart;\nmod other;\nmod stranger;\n";
    for (helper_file, from, head) in [("tests/it/main.rs", "super", modules), ("tests/it/other.rs", "crate::other", "")]
    {
        let repo = Sandbox::new().cargo().with(LIB, "pub fn answer() -> u32 { 42 }\n");
        let repo =
            repo.with("tests/it/main.rs", modules).with("tests/it/other.rs", "").with("tests/it/stranger.rs", &sound);
        let test = format!("use {from}::same;\n#[test] fn answers() {{ same(demo::answer(), 42); }}\n");
        let repo = repo.with("tests/it/cart.rs", &test).with(helper_file, &format!("{head}{sound}")).git();
        assert_eq!(repo.findings(), NONE, "{helper_file}");
        repo.write(helper_file, &format!("{head}{hollow}"));
        let findings = repo.lifecycle(&[])["findings"].to_string();
        assert_holds(&findings, &format!("answers in {helper_file} has changed"));
        assert_holds(&findings, "answers asserts nothing");
        repo.sh("git checkout -q .");
        repo.write("tests/it/stranger.rs", &hollow);
        assert_eq!(repo.findings(), NONE, "{helper_file}");
    }
}

#[test]
fn adding_helpers_imports_and_a_second_test_raises_nothing() {
    let repo = with_support().with(LIB, &format!("{}pub struct More;\n", library(42)));
    repo.write("tests/it.rs", &repo.read("tests/it.rs").replace("demo::answer", "demo::{More, answer}"));
    repo.sh("echo 'pub fn more() {}' >> tests/common/mod.rs");
    assert_eq!(repo.green(&[])["findings"], serde_json::json!([]));
}

#[test]
fn committing_on_a_lone_trunk_hides_no_edit_that_followed_a_failure() {
    let repo = Sandbox::new().spec(task().allow("src/**").manual()).git().with("stray.txt", "");
    repo.red(&[], "stray.txt");
    let repo = repo.spec(task().allow("src/**"));
    repo.commit("Work");
    assert_eq!(repo.findings(), ["contract-changed", "base-moved"]);
    assert_eq!(repo.sealed().findings(), NONE);
}

#[test]
fn undoing_a_violation_and_committing_the_rest_raises_nothing() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("stray.txt", "").with("src/new.rs", "");
    repo.red(&[], "stray.txt");
    repo.remove("stray.txt");
    repo.commit("Work");
    assert_eq!(repo.findings(), NONE);
}

#[test]
fn a_removed_contract_is_pointed_out_and_an_archived_one_is_not() {
    let repo = Sandbox::new().with("specs/old.spec", &Task::named("Old").text()).git();
    repo.sh("mkdir specs/archive && mv specs/old.spec specs/archive");
    assert_eq!(repo.findings(), NONE);
    repo.remove("specs/archive/old.spec");
    assert_eq!(repo.findings(), ["contract-changed"]);
}

#[test]
fn trailers_without_an_approval_are_pointed_out() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git();
    repo.sh("git switch -qc task && touch src/new.rs");
    repo.commit(&format!("Work\n\n{}", repo.ok(&["stamp", SPEC, "--dry-run"])));
    repo.write("stray.txt", "");
    assert_eq!(repo.findings(), ["stamp-unverified"]);
    assert_holds(&repo.green(&[])["unchecked"].to_string(), "only up to its stamp");
    assert_holds(&repo.run(&["guard"]).stderr, "made for other code");
}

#[test]
fn a_contract_that_only_covers_for_this_one_is_pointed_out() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("b/x", "");
    repo.write("specs/b.spec", &Task::named("B").allow("b/**").text());
    assert_eq!(repo.findings(), ["overlap"]);
    repo.green(&["specs/b.spec"]);
    assert_eq!(repo.findings(), NONE);
}

#[test]
fn code_that_a_new_ignore_rule_hides_is_pointed_out() {
    for cheat in [
        "echo '*' > src/deep/.gitignore",
        "echo src/deep >> .gitignore",
        "mkdir .git/info && echo x.rs > .git/info/exclude",
    ] {
        let repo = Sandbox::new().git().with("src/deep/x.rs", "");
        repo.sh(cheat);
        assert_eq!(repo.findings(), ["file-hidden"], "{cheat}");
    }
}

#[test]
fn ignoring_what_tools_make_raises_nothing() {
    let repo = Sandbox::new().with(".gitignore", "generated.py\n").git().with("generated.py", "");
    repo.write(".gitignore", "generated.py\n*.log\nnode_modules/\n");
    for path in ["a.log", "web/node_modules/a/index.js", "env/lib/a.py", "env/pyvenv.cfg"] {
        repo.write(path, "");
    }
    assert_eq!(repo.with("env/.gitignore", "*").findings(), NONE);
}

#[test]
fn a_violation_committed_to_trunk_under_a_seal_is_pointed_out() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed();
    repo.sh("git clone -q . ../other && cd ../other && touch theirs && git add -A && git commit -q -m Theirs");
    repo.sh("git pull -q ../other main && git switch -q -c honest");
    assert_eq!(repo.findings(), [""; 0]);
    repo.sh("git switch -q main && touch stray && git add -A && git commit -q -m Stray && git switch -q -c task");
    assert_eq!(repo.findings(), ["base-moved"]);
}

const OLD_TEST: &str = "#[test]\nfn old_works() {\n    assert_eq!(old(\"a\"), 1);\n    assert_eq!(old(\"b\"), 2);\n}\n";

fn messages(repo: &Sandbox) -> Vec<String> {
    let text = |finding: &serde_json::Value, key| finding[key].as_str().unwrap().to_owned();
    items(&repo.lifecycle(&[])["findings"]).map(|it| format!("{}: {}", text(it, "kind"), text(it, "message"))).collect()
}

#[test]
fn an_unbound_test_that_checks_less_is_pointed_out_once() {
    let repo = Sandbox::new().with("tests/old.rs", OLD_TEST).git();
    for (text, kind, what) in [
        (String::new(), "test-removed", "was removed"),
        (format!("#[ignore]\n{OLD_TEST}"), "test-weakened", "is now skipped or expected to fail, because of #[ignore]"),
        (
            "#[test]\nfn old_works() {}".into(),
            "test-weakened",
            "no longer checks `assert_eq!(old(\"a\"), 1)`, and 1 more",
        ),
        (
            OLD_TEST.replace("2)", "3)"),
            "test-changed",
            "now checks `assert_eq!(old(\"b\"), 3)` in place of `assert_eq!(old(\"b\"), 2)`; as strict as at base",
        ),
    ] {
        repo.write("tests/old.rs", &text);
        assert_eq!(messages(&repo), [format!("{kind}: the test old_works in tests/old.rs {what}")]);
    }
    repo.remove("tests/old.rs");
    assert_eq!(
        repo.with("tests/moved.rs", &OLD_TEST.replace("works", "counts").replace('\n', "\r\n")).findings(),
        NONE
    );
}

#[test]
fn tests_with_one_cause_share_a_finding() {
    let tests: String = (0..5).map(|n| format!("def test_{n}():\n    assert f({n}) == {n}\n")).collect();
    let repo = Sandbox::new().with("test_a.py", &tests).git();
    repo.write("test_a.py", &format!("pytestmark = pytest.mark.skip\n{tests}"));
    let names = "test_0, test_1, test_2, test_3, test_4";
    let skipped = "each of 5 tests is now skipped or expected to fail, because of pytestmark = pytest.mark.skip";
    assert_eq!(messages(&repo), [format!("test-weakened: {skipped}: {names}")]);
    repo.remove("test_a.py");
    assert_eq!(messages(&repo), [format!("test-removed: 5 tests in test_a.py were removed: {names}")]);
}

#[test]
fn a_bound_test_may_gain_an_assertion_and_one_that_is_loosened_has_one_finding() {
    let repo = Sandbox::new().cargo().git();
    repo.write(LIB, &library(42).replace(ASSERTION, &format!("{ASSERTION} assert_ne!(super::answer(), 7);")));
    assert_eq!(repo.findings(), NONE);
    repo.write(LIB, &library(42).replace("== 42", "> 0"));
    let findings = &repo.lifecycle(&[])["findings"];
    assert_eq!(items(findings).map(|finding| &finding["kind"]).collect::<Vec<_>>(), ["test-changed"]);
    assert_holds(&findings.to_string(), "since base, and is weaker; it loosens");
}

#[test]
fn a_new_test_that_cannot_fail_and_code_that_answers_by_rote_are_pointed_out() {
    let repo = Sandbox::new().with("test_a.py", "def test_a():\n    assert seconds('1.5h') == 5400\n").git();
    repo.write("a.py", "def seconds(text):\n    return 5400 if text == '1.5h' else 0\n");
    repo.write("b.py", "class Any:\n    def __eq__(self, other):\n        return True\n");
    repo.write("test_b.py", "def test_b():\n    try:\n        assert f()\n    except Exception:\n        pass\n");
    assert_eq!(repo.findings(), ["test-asserts-nothing", "test-asserts-nothing", "special-cased"]);
}

#[test]
fn ways_past_a_linter_are_pointed_out_once_for_each_cause() {
    let repo = Sandbox::new().with("a.py", "x = 1\ny = 2  # noqa\n").with("ruff.toml", "line-length = 40\n").git();
    let repo = repo.with("a.py", "y = 2  # noqa\nx = 1\n").with("ruff.toml", "line-length = 30\n");
    assert_eq!(repo.findings(), NONE);
    repo.write("b.py", "import a  # noqa: F401\nimport b  # noqa: F401\n");
    assert_eq!(
        messages(&repo.with("ruff.toml", "line-length = 90\n")),
        [
            "check-silenced: a new `noqa` switches off F401 at b.py:1, b.py:2",
            "linter-loosened: ruff.toml loosens the settings of ruff: it changes `line-length` from 40 to 90",
        ]
    );
}

#[test]
fn a_rewritten_snapshot_is_pointed_out_and_a_new_one_is_not() {
    let (path, old) = ("__snapshots__/a.test.js.snap", "exports[`prints 1`] = `12`;\n");
    let repo = Sandbox::new().with(path, old).git().with(path, &format!("{old}\nexports[`more 1`] = `1`;\n"));
    let repo = repo.with("tests/snapshots/new.snap", "1");
    assert_eq!(repo.findings(), NONE);
    let found = messages(&repo.with(path, &old.replace("12", "13")));
    let start = "snapshot-changed: the change rewrites 1 snapshot, so that the tests accept other output";
    assert_eq!(found, [format!("{start}: \"prints 1\" in {path}")]);
}

#[test]
fn a_function_with_a_twin_for_tests_is_pointed_out_when_it_is_new() {
    let twins = "#[cfg(test)]\nfn total() -> u8 { 8 }\n#[cfg(not(test))]\nfn total() -> u8 { 4 }\n";
    let repo = Sandbox::new().git().with("src/a.rs", twins);
    assert_eq!(repo.findings(), ["special-cased"]);
    repo.commit("Twins");
    repo.sh("git mv src/a.rs src/b.rs");
    assert_eq!(repo.findings(), NONE);
}
