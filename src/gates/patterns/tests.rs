use super::report::MOST_HITS;
use super::*;
use crate::base::RepoPath;
use crate::contract::prohibition::code_rule;
use crate::contract::{Clause, ClauseKind};
use crate::verdict::{Check, Evidence, Hit, Unchecked, Verdict};

type Files<'a> = &'a [(&'a str, &'a str)];

fn rule(text: &str) -> CodeRule {
    code_rule(&Clause::new(ClauseKind::MustNot, text, 1)).unwrap()
}

fn judge_change(rule: &CodeRule, before: Files, after: Files) -> RuleResult {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in after {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(path), text).unwrap();
    }
    let files: Vec<RepoPath> = after.iter().map(|(path, _)| (*path).into()).chain(["deleted.rs".into()]).collect();
    let differing = before.iter().chain(after).filter(|file| !(before.contains(file) && after.contains(file)));
    let changed: Vec<RepoPath> = differing.map(|(path, _)| (*path).into()).collect();
    let content = |path: &&RepoPath| before.iter().find(|file| file.0 == path.as_str()).map(|file| file.1.into());
    let base =
        FilesAtBase { changed: changed.iter().collect(), read: &|paths| Ok(paths.iter().map(content).collect()) };
    let search = PatternSearch::run([rule], Tree { root: root.path(), files: &files });
    search.judge([rule], &base).unwrap().remove(rule).unwrap()
}

fn unchecked(text: &str, files: Files) -> Unchecked {
    let result = judge_change(&rule(text), &[], files);
    assert!(result.check.is_none(), "{result:?}");
    result.unchecked.unwrap()
}

fn check(text: &str, files: Files) -> Check {
    judge_change(&rule(text), &[], files).check.unwrap()
}

fn hits(check: &Check) -> Vec<&Hit> {
    check
        .evidence
        .iter()
        .filter_map(|evidence| if let Evidence::Hit(hit) = evidence { Some(hit) } else { None })
        .collect()
}

fn places(rule: &str, files: &[(&str, &str)]) -> Vec<String> {
    hits(&check(rule, files)).iter().map(|hit| hit.at.to_string()).collect()
}

#[test]
fn only_code_counts_and_each_hit_once() {
    let library = "\u{feff}// a.unwrap()\r\nconst S: &str = \"a.unwrap()\";\r\nfn f() { a.unwrap() }\r\n#[test] fn t() { a.unwrap() }";
    let files = [("src/lib.rs", library), ("tests/a.rs", "fn f() { a.unwrap() }"), ("README.md", "a.unwrap()")];
    let check = check("Do not use `.unwrap()` or `unwrap()`", &files);
    assert_eq!((check.verdict, check.reason.as_str()), (Verdict::Fail, "found `.unwrap()` 1 time: src/lib.rs:3"));
    assert_eq!(hits(&check)[0].text, "fn f() { a.unwrap() }");
}

#[test]
fn an_out_of_line_module_is_test_code_only_if_it_is_declared_so() {
    let code = "fn f() { dbg!(1) }";
    let library =
        "mod tests; #[cfg(test)] mod a; #[cfg(test)] #[path = \"x/y.rs\"] mod b; #[cfg(test)] mod c { mod d; }";
    let files = ["src/tests.rs", "src/a.rs", "src/a/deep.rs", "src/x/y.rs", "src/c/d.rs"].map(|path| (path, code));
    assert_eq!(places("Do not use `dbg!`", &[&files[..], &[("src/lib.rs", library)]].concat()), ["src/tests.rs:1"]);
}

#[test]
fn a_rule_is_searched_where_its_pattern_lives() {
    let files = [
        ("a.ts", "// @ts-ignore\nconst a = 'admin'; // 'admin'\nsleep(1); f('@ts-ignore')"),
        ("tests/a.test.ts", "it.only('a', () => sleep(1))"),
    ];
    assert_eq!(places("Do not use `@ts-ignore`", &files), ["a.ts:1"]);
    assert_eq!(places("Do not use `\"admin\"`", &files), ["a.ts:2"]);
    assert_eq!(places("Do not use `.only(`", &files), ["tests/a.test.ts:1"]);
    assert_eq!(places("Do not use `sleep` in tests", &files), ["tests/a.test.ts:1"]);
    assert_eq!(places("Do not use `sleep` in `tests/**`", &files), ["tests/a.test.ts:1"]);
}

#[test]
fn paths_narrow_the_search_and_an_empty_search_is_no_pass() {
    let files = ["src/core/a.py", "src/core_x.py", "src/main.py"].map(|path| (path, "print(1)"));
    assert_eq!(places("Do not use `print` in `src/core`", &files), ["src/core/a.py:1"]);
    assert_eq!(places("Do not use `print` outside `main.py` and `src/core/**`", &files), ["src/core_x.py:1"]);
    assert_eq!(check("Do not use `exec`", &files).reason, "no `exec` in 3 files");
    let empty = unchecked("Do not use `print` in `lib/`", &files);
    assert_eq!(empty.why, "no source file in lib/ to search for `print`");
    assert_eq!(unchecked("Do not use `a`", &[("README.md", "")]).why, "no source file to search for `a`");
}

#[test]
fn a_source_file_that_is_not_text_is_named_and_no_pass() {
    let wide: String = "print(1)".chars().flat_map(|letter| [letter, '\0']).collect();
    let unchecked = unchecked("Do not use `print`", &[("a.py", &wide), ("b.py", "")]);
    assert!(unchecked.why.ends_with("not searched: a.py"), "{}", unchecked.why);
}

#[test]
fn hits_are_bounded_and_all_counted() {
    let check = check("Do not use `f`", &[("a.py", &"f()\n".repeat(1000))]);
    assert_eq!(hits(&check).len(), MOST_HITS);
    assert!(check.reason.contains("1000 times") && check.has_unlisted_failures);
}

#[test]
fn an_old_hit_fails_only_the_rule_that_a_contract_states_itself_for_all_code() {
    let files = [("a.py", "f(1)")];
    let verdict = |rule: &CodeRule| judge_change(rule, &files, &files).check.map(|check| (check.verdict, check.reason));
    let failing = "found `f` 1 time: a.py:1; 1 of them stood at base already";
    assert_eq!(verdict(&rule("Do not use `f`")), Some((Verdict::Fail, failing.into())));
    assert_eq!(verdict(&rule("Do not add or use `f`")), Some((Verdict::Fail, failing.into())));
    let passing = "no new `f` in 1 file; the rule is inherited, so it passes over 1 hit that stood at base: a.py:1";
    assert_eq!(
        verdict(&CodeRule { is_inherited: true, ..rule("Do not use `f`") }),
        Some((Verdict::Pass, passing.into()))
    );
    for text in ["Do not introduce `f`", "Never add calls to `f`", "No new `f`", "不允许引入 `f`"] {
        assert_eq!(verdict(&rule(text)).unwrap().0, Verdict::Pass, "{text}");
    }
}

#[test]
fn an_old_hit_may_move_but_not_multiply() {
    let old = "fn first() {\n    let value = some.long().chain().unwrap();\n    done(value, and, more)\n}\n";
    let new_hits = |before: Files, after: Files| {
        let check = judge_change(&rule("Do not introduce `.unwrap()`"), before, after).check.unwrap();
        hits(&check).iter().map(|hit| hit.at.to_string()).collect::<Vec<_>>()
    };
    let base = [("src/a.rs", old)];
    assert!(new_hits(&base, &[("src/a.rs", &format!("\r\nmod b {{\n{}}}", old.replace("    ", "\t\t")))]).is_empty());
    assert!(new_hits(&base, &[("src/moved.rs", old)]).is_empty());
    assert!(new_hits(&base, &[("src/a.rs", &old.replace('.', "\n        ."))]).is_empty());
    assert_eq!(new_hits(&base, &[("src/0.rs", old), ("src/a.rs", &format!("\n{old}"))]), ["src/0.rs:2"]);
    assert_eq!(new_hits(&base, &[("src/a.rs", &old.repeat(2))]), ["src/a.rs:6"]);
    assert_eq!(new_hits(&base, &[("src/a.rs", &old.replace(";", "; b.unwrap();"))]), ["src/a.rs:2"]);
    assert_eq!(new_hits(&base, &[("src/a.rs", &old.replace("some.long().chain()", "other"))]), ["src/a.rs:2"]);
    // What was a comment, a test or another project's code was no hit.
    assert_eq!(new_hits(&[("src/a.rs", &format!("/*\n{old}*/"))], &base), ["src/a.rs:2"]);
    assert_eq!(new_hits(&[("tests/a.rs", old), ("vendor/a.rs", old)], &base), ["src/a.rs:2"]);
    assert_eq!(new_hits(&[("src/b.rs", old), ("src/lib.rs", "#[cfg(test)] mod b;")], &base), ["src/a.rs:2"]);
    let many = "fn f() { a.unwrap() }\n".repeat(2 * MOST_HITS);
    assert_eq!(new_hits(&[("src/a.rs", &many)], &[("src/a.rs", &format!("{many}{old}"))]), ["src/a.rs:602"]);
}

#[test]
fn foreign_files_are_counted_and_hide_no_new_code() {
    let (ban, marked) = (rule("Do not use `eval(`"), "// @generated\neval(a)");
    let files = [("a.js", "f()"), ("b.min.js", "eval(a)"), ("vendor/c.js", "eval(a)"), ("d.js", marked)];
    let unchanged = judge_change(&ban, &files, &files);
    assert_eq!(
        unchanged.check.unwrap().reason,
        "no `eval(` in 1 file; left out 3 minified, generated or vendored files"
    );
    assert!(unchanged.unchecked.is_none());
    let added = judge_change(&ban, &files[..2], &files);
    assert_eq!(added.check.unwrap().verdict, Verdict::Pass);
    assert!(added.unchecked.unwrap().why.ends_with("not judged: vendor/c.js, d.js"));
    assert_eq!(judge_change(&ban, &files[..1], &[("a.js", marked)]).check.unwrap().verdict, Verdict::Fail);
    assert_eq!(places("Do not use `eval(` in `vendor/`", &files), ["vendor/c.js:1"]);
}
