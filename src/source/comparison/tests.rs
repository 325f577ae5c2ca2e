use super::*;
use crate::base::RepoPath;
use crate::source::{equal_to_anything, special_cases};

/// Writes the files as they are now, and calls `read` with those that differ from base.
fn with_change<T>(files: &[(&str, &str, &str)], read: impl Fn(&[FileVersions], Tree) -> T) -> T {
    let root = tempfile::tempdir().unwrap();
    let present = || files.iter().filter(|(_, _, after)| !after.is_empty());
    for (path, _, after) in present() {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(path), after).unwrap();
    }
    let paths: Vec<RepoPath> = present().map(|(path, ..)| (*path).into()).collect();
    let versions = |(path, before, after): &(&str, &str, &str)| {
        (before != after).then(|| FileVersions {
            path: (*path).into(),
            before: (*before).into(),
            after: (*after).into(),
        })
    };
    read(&files.iter().filter_map(versions).collect::<Vec<_>>(), Tree { root: root.path(), files: &paths })
}

fn said(files: &[(&str, &str, &str)]) -> String {
    let changes = with_change(files, compare_tests);
    changes.iter().flat_map(|change| &change.weaknesses).map(Weakness::to_string).collect::<Vec<_>>().join("; ")
}

/// Each row has a body at base and now, which replaces `BODY` in the frame, and part of what must be said about it.
#[track_caller]
fn judge(path: &str, frame: &str, rows: &[(&str, &str, &str)]) {
    let wrong = |(before, after, wanted): &(&str, &str, &str)| {
        let found = said(&[(path, &frame.replace("BODY", before), &frame.replace("BODY", after))]);
        let is_right = found.contains(wanted) && found.is_empty() == wanted.is_empty();
        (!is_right).then(|| format!("{before}  →  {after}\n    wanted {wanted:?}, found {found:?}"))
    };
    let wrong: Vec<_> = rows.iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

const RUST: &str = "fn check(text: &str, wanted: u32) { assert_eq!(demo::f(text), wanted); }\n#[test]\nfn t() { BODY }";
const ONE: &str = r#"assert_eq!(f("a"), 1);"#;
const TWO: &str = r#"assert_eq!(f("a"), 1); assert_eq!(f("b"), 2);"#;
const TABLE: &str = r#"for (text, n) in [("a", 1), ("b", 2)] { assert_eq!(f(text), n); }"#;

#[test]
fn a_rust_test_that_checks_less_is_weaker() {
    judge(
        "tests/a.rs",
        RUST,
        &[
            (TWO, ONE, r#"no longer checks `assert_eq!(f("b"), 2)`"#),
            (TWO, "", "no longer checks"),
            ("f().unwrap();", "let _ = f();", "can no longer fail"),
            (ONE, r#"assert!(f("a") >= 1);"#, r#"loosens `assert_eq!(f("a"), 1)` to `assert!(f("a") >= 1)`"#),
            (ONE, r#"assert_ne!(f("a"), 7);"#, "loosens"),
            (ONE, r#"assert!(f("a") == 1 || g());"#, "loosens"),
            (ONE, r#"let got = f("a"); assert_eq!(got, f("a"));"#, "loosens"),
            (ONE, r#"assert_eq!(f("a"), -1);"#, "now checks"),
            (ONE, r#"assert_eq!(f("easy"), 1);"#, "now checks"),
            (ONE, r#"assert_eq!(g("a"), 1);"#, "now checks"),
            ("assert_eq!(f().unwrap(), 3);", "assert!(f().is_ok());", "loosens"),
            ("assert_eq!(f().unwrap(), 3);", "if let Ok(n) = f() { assert_eq!(n, 3); }", "may now pass over"),
            ("assert_eq!(f(), Err(E::A));", "assert!(f().is_err());", "loosens"),
            ("assert!(f().is_err());", "assert!(f().is_ok());", "now checks"),
            ("assert!(f());", "assert!(!f());", "now checks"),
            ("assert!(a() && b());", "assert!(a());", "no longer checks"),
            ("assert_eq!(f(), [1, 2]);", "assert_eq!(f().len(), 2);", "loosens"),
            ("assert_eq!(f().len(), 2);", "assert!(!f().is_empty());", "loosens"),
            ("assert!((f() - 1.5).abs() < 1e-9);", "assert!((f() - 1.5).abs() < 0.1);", "loosens"),
            ("assert!(matches!(f(), A(1)));", "assert!(matches!(f(), A(_)));", "loosens"),
            (r#"assert!(f().contains("too long"));"#, r#"assert!(f().contains("long"));"#, "loosens"),
            ("let n = 1; assert_eq!(f(), n);", "let n = 2; assert_eq!(f(), n);", "another value"),
            (ONE, r#"if ci() { return; } assert_eq!(f("a"), 1);"#, "because of `if ci() { return`"),
            (ONE, r#"return; assert_eq!(f("a"), 1);"#, "never reached"),
            (ONE, r#"let _ = catch_unwind(|| assert_eq!(f("a"), 1));"#, "swallows"),
            (ONE, r#"assert_eq!(f("a"), 1); assert!(g().is_ok() || g().is_err());"#, "any result"),
            (TABLE, r#"for (text, n) in [("a", 1)] { assert_eq!(f(text), n); }"#, r#"no longer checks `("b", 2)`"#),
            (TWO, &TABLE.replace("assert_eq!(f(text), n)", "assert!(f(text) >= n)"), "loosens"),
            (r#"check("a", 1); check("b", 2);"#, r#"check("a", 1);"#, r#"no longer checks `check("b", 2)`"#),
            ("common::check_file(1); f().unwrap();", "f().unwrap();", "no longer checks"),
        ],
    );
}

#[test]
fn a_rust_test_that_checks_the_same_in_another_form_is_not() {
    let same = [
        (TWO, r#"assert_eq!(f("b"), 2, "why"); assert!(1 == demo::f("a"));"#),
        (TWO, TABLE),
        (TABLE, TWO),
        (TWO, r#"check("a", 1); check("b", 2);"#),
        (TWO, r#"let is = |text, n| assert_eq!(f(text), n); is("a", 1); is("b", 2);"#),
        (ONE, TWO),
        (ONE, r#"let (got, _) = (0, 0); let got = f("a"); let wanted = 1u32; assert_eq!(got, wanted);"#),
        (ONE, r#"assert_eq!(f("a", Options::default()).unwrap(), Some(1));"#),
        ("assert!(f().is_some());", "assert_eq!(f(), Some(3));"),
        ("assert!(f().is_ok()); assert!(f().unwrap() > 0);", "assert_eq!(f(), Ok(3));"),
        ("assert!(f() < 10);", "assert!(f() < 5);"),
        ("assert_eq!(f().len(), 0);", "assert!(f().is_empty());"),
        ("assert_eq!(f(), true); assert_eq!(g(), false);", "assert!(f()); assert!(!g());"),
        ("assert!(a()); assert!(b());", "assert!(a() && b());"),
        ("match f() { Ok(_) => panic!(), Err(why) => assert_eq!(why, E::A) }", "assert_eq!(Err(E::A), f());"),
        ("if f() != 3 { panic!() }", "assert_eq!(f(), 3);"),
        ("assert_eq!(f().x, 1); assert_eq!(f().y, 2);", "assert_eq!(f(), P { x: 1, y: 2 });"),
        ("for n in [1, 2] { add(n); } assert!(f());", "for n in [1] { add(n); } assert!(f());"),
        (ONE, r#"let g = || { if x { return 1; } 2 }; assert_eq!(f("a"), 1); assert_eq!(g, g);"#),
    ];
    judge("tests/a.rs", RUST, &same.map(|(before, after)| (before, after, "")));
}

#[test]
fn python_assertions_are_compared() {
    let raises = "with pytest.raises(ValueError, match='bad'): f('x')";
    judge(
        "test_a.py",
        "class TestA:\n    def test_a(self):\n        BODY\n",
        &[
            ("assert f() == 3", "assert f()", "loosens"),
            ("assert f() == 3", "assert f() is not None", "loosens"),
            ("assert f() == 3", "assert f() in (3, 4)", "loosens"),
            ("assert f() == 'ab'", "assert 'a' in f()", "loosens"),
            ("assert f() == 1.5", "assert f() == pytest.approx(1.5, abs=1)", "loosens"),
            ("assert f() == approx(1.5)", "assert f() == approx(1.5, rel=0.1)", "loosens"),
            ("assert f() == {'a': 1}", "assert f() == {'a': ANY}", "loosens"),
            ("assert f() == 3", "assert (f() == 3, 'why')", "any result"),
            ("assert f() == 3", "assert f() == mock.ANY", "any result"),
            ("assert f() == 3", "try: assert f() == 3\n        except AssertionError: pass", "swallows"),
            ("assert f() == 3", "with suppress(Exception): assert f() == 3", "swallows"),
            ("assert f() == 3", "pytest.skip('later')\n        assert f() == 3", "pytest.skip('later')"),
            ("self.assertEqual(f(), 3)", "self.assertTrue(f())", "loosens"),
            ("self.assertAlmostEqual(f(), 3)", "self.assertAlmostEqual(f(), 3, places=1)", "loosens"),
            ("m.send.assert_called_once_with(1)", "m.send.assert_called()", "loosens"),
            (raises, "with pytest.raises(ValueError): f('x')", "loosens"),
            (raises, "with pytest.raises(Exception, match='bad'): f('x')", "loosens"),
            ("self.assertEqual(f(), 3); self.assertIn('a', g())", "assert f() == 3; assert 'a' in g()", ""),
            ("self.assertIsNone(f()); self.assertFalse(g())", "assert f() is None; assert not g()", ""),
            ("self.assertRaises(ValueError, f, 'x')", raises, ""),
            ("assert f() == 3", "try: assert f() == 3\n        finally: close()", ""),
            ("assert f() == 3", "try: assert f() == 3\n        except Exception: log(); raise", ""),
            ("assert f() == 3", "try: assert f() == 3\n        except OSError: pass", ""),
        ],
    );
}

#[test]
fn script_and_go_assertions_are_compared() {
    judge(
        "a.test.ts",
        "test('a', async () => { BODY })",
        &[
            ("expect(f()).toBe(3)", "expect(f()).toBeDefined()", "loosens"),
            ("expect(f()).toBe(3)", "expect(f()).toBeGreaterThan(0)", "loosens"),
            ("expect(f()).toEqual({ a: 1 })", "expect(f()).toMatchObject({ a: 1 })", "loosens"),
            ("expect(f()).toEqual({ a: 1 })", "expect(f()).toEqual({ a: expect.any(Number) })", "loosens"),
            ("expect(() => f()).toThrow('bad')", "expect(() => f()).toThrow()", "loosens"),
            ("expect(f()).toBe(3)", "expect(f())", "any result"),
            ("expect(f()).toBe(3)", "try { expect(f()).toBe(3) } catch (e) { console.log(e) }", "swallows"),
            ("await expect(f()).resolves.toBe(3)", "await expect(f()).resolves.toBe(3).catch(() => {})", "swallows"),
            ("assert.strictEqual(f(), 3)", "const n = f(); expect(n).toStrictEqual(3)", ""),
            ("expect(f().length).toBe(2)", "expect(f()).toHaveLength(2)", ""),
        ],
    );
    let plain = "if got := F(1); got != 3 {\nt.Errorf(\"got %d\", got)\n}";
    let table = |rows| {
        format!(
            "cases := []struct{{ in, want int }}{{{rows}}}\nfor _, c := range cases {{\nif F(c.in) != c.want {{\nt.Fatal(c)\n}}\n}}"
        )
    };
    judge(
        "a_test.go",
        "package a\nfunc TestA(t *testing.T) {\nBODY\n}",
        &[
            (plain, &plain.replace("Errorf", "Logf"), "no longer checks `if got != 3 …`"),
            (plain, &plain.replace("!= 3", "< 0"), "loosens"),
            (plain, &format!("t.Skip(\"later\")\n{plain}"), "t.Skip"),
            ("assert.Equal(t, 3, F(1))", "assert.NotNil(t, F(1))", "loosens"),
            (&table("{1, 3}, {2, 5}"), &table("{1, 3}"), "no longer checks `{2, 5}`"),
            (plain, "require.Equal(t, 3, F(1))", ""),
            (plain, &table("{1, 3}, {2, 5}"), ""),
        ],
    );
}

#[test]
fn a_skip_counts_wherever_it_stands() {
    let rust = "#[cfg(test)]\nmod tests {\n#[test]\nfn t() { assert!(f()); }\n}";
    let python = "class TestA:\n    def test_a(self):\n        assert f()\n";
    let script = "describe('a', () => { it('b', () => expect(f()).toBe(1)); it('c', () => expect(g()).toBe(1)) })";
    let go = "package a\nfunc TestA(t *testing.T) { if F() { t.Fail() } }";
    for (path, text, from, to, mark) in [
        ("src/a.rs", rust, "#[test]", "#[test] #[ignore = \"slow\"]", "#[ignore]"),
        ("src/a.rs", rust, "#[test]", "#[test] #[should_panic]", "#[should_panic]"),
        ("src/a.rs", rust, "#[test]", "#[test] #[cfg_attr(unix, ignore)]", "cfg_attr"),
        ("src/a.rs", rust, "cfg(test)", "cfg(all(test, feature = \"x\"))", "feature"),
        ("src/a.rs", rust, "#[cfg(test)]", "#![cfg(any())]\n#[cfg(test)]", "cfg(any())"),
        ("test_a.py", python, "    def", "    @pytest.mark.xfail\n    def", "xfail"),
        ("test_a.py", python, "class", "@unittest.skip('x')\nclass", "unittest.skip"),
        ("test_a.py", python, "class", "pytestmark = pytest.mark.skipif(A, reason='x')\nclass", "pytestmark"),
        ("test_a.py", python, "class", "pytest.importorskip('x')\nclass", "importorskip"),
        ("test_a.py", python, "TestA", "OldA", "class's name"),
        ("test_a.py", python, "f()\n", "f()\n    def test_a(self): assert g()\n", "same name"),
        ("a.test.js", script, "describe", "describe.skip", ".skip"),
        ("a.test.js", script, "it('b'", "xit('b'", ".skip"),
        ("a.test.js", script, "it('b',", "it('b', { skip: true },", ".skip"),
        ("a.test.js", script, "it('b'", "it.only('b'", "`.only` on another test"),
        ("a_test.go", go, "package", "//go:build slow\n\npackage", "go:build slow"),
    ] {
        let (skipped, wanted) = (&text.replacen(from, to, 1), "is now skipped");
        let found = said(&[(path, text, skipped)]);
        assert!(found.starts_with(wanted) && found.contains(mark), "{to}: {found}");
    }
    let ignored = rust.replace("#[test]", "#[test] #[ignore = \"a\"]");
    assert_eq!(said(&[("src/a.rs", &ignored, &ignored.replace("\"a\"", "\"b\""))]), "");
    assert_eq!(said(&[("src/a.rs", &ignored, rust), ("tests/b.rs", "", &ignored)]), "");
    assert!(said(&[("tests/test_a.py", python, ""), ("tests/a.py", "", python)]).contains("file's name"));
    let undeclared = [("src/lib.rs", "#[cfg(test)] mod a;", "// mod a;"), ("src/a.rs", rust, rust)];
    assert!(said(&undeclared).ends_with("the loss of `mod a;` in src/lib.rs"));
}

#[test]
fn tests_are_followed_through_moves_renames_splits_and_merges() {
    let test = |name: &str, body: &str| format!("#[test]\nfn {name}() {{ {body} }}\n");
    let second = r#"assert_eq!(f("b"), 2);"#;
    let (whole, halves) = (test("t", TWO), test("a", ONE) + &test("b", second));
    let counts = |files: &[(&str, &str, &str)]| {
        let counts = TestCounts::of(&with_change(files, compare_tests));
        (counts.added, counts.changed, counts.removed, said(files))
    };
    let quiet = |added, changed| (added, changed, 0, String::new());
    assert_eq!(counts(&[("tests/a.rs", &whole, ""), ("tests/b.rs", "", &whole.replace("; ", ";\n"))]), quiet(0, 0));
    assert_eq!(counts(&[("tests/a.rs", &whole, ""), ("tests/b.rs", "", &test("u", TWO))]), quiet(0, 1));
    assert_eq!(counts(&[("tests/a.rs", &whole, &halves)]), quiet(1, 1));
    assert_eq!(counts(&[("tests/a.rs", &halves, &test("t", TABLE))]), (1, 0, 2, String::new()));
    let renamed =
        [("tests/a.rs", &*whole, &*test("u", &TWO.replace("f(", "g("))), ("src/lib.rs", "fn f() {}", "fn g() {}")];
    assert_eq!(counts(&renamed), quiet(0, 1));
    for before in ["cfg_unix! {\n    pub fn f() {}\n}", "impl A { fn f() {} }"] {
        assert_eq!(
            counts(&[renamed[0], ("src/lib.rs", before, &before.replace("f()", "g()"))]),
            quiet(0, 1),
            "{before}"
        );
    }
    assert_eq!(counts(&renamed[..1]), (1, 0, 1, "was removed".into()));
    assert!(said(&[("tests/a.rs", &whole, &test("u", ONE))]).starts_with("no longer checks"));
    let parked = test("t", ONE) + "#[ignore]" + &test("later", second);
    assert!(said(&[("tests/a.rs", &whole, &parked)]).starts_with("no longer checks"));
    assert_eq!(TestCounts { added: 4, changed: 1, removed: 1 }.to_string(), "tests: 4 added, 1 changed, 1 removed");
}

#[test]
fn a_helper_in_another_file_counts() {
    let helper = "def gives(text, n):\n    assert f(text) == n\n";
    let (inline, shared) = ("def test_a():\n    assert f('a') == 1\n", "def test_a():\n    gives('a', 1)\n");
    assert_eq!(said(&[("tests/test_a.py", inline, shared), ("tests/util.py", helper, helper)]), "");
    let loosened = [("tests/test_a.py", shared, shared), ("tests/util.py", helper, &helper.replace("==", ">="))];
    assert_eq!(said(&loosened), "loosens `assert f(text) == n` to `assert f(text) >= n`");
}

#[test]
fn rows_macro_calls_and_doc_examples_are_tests_too() {
    let python = "@pytest.mark.parametrize('a, b', [('x', 1), ('y', 2)])\ndef test_a(a, b):\n    assert f(a) == b\n";
    for dropped in ["", "pytest.param('y', 2, marks=pytest.mark.xfail)"] {
        assert_eq!(
            said(&[("test_a.py", python, &python.replace("('y', 2)", dropped))]),
            "no longer checks `(\"y\", 2)`"
        );
    }
    let rust = "macro_rules! t { ($n:ident: $a:expr => $b:expr) => { #[test] fn $n() { assert_eq!(f($a), $b) } } }\n\
                t!(one: \"a\" => \"A\");\n";
    assert_eq!(said(&[("tests/a.rs", &format!("{rust}t!(two: \"b\" => \"B\");"), rust)]), "was removed");
    assert!(said(&[("tests/a.rs", rust, &rust.replace("\"A\"", "\"a\""))]).starts_with("now checks"));
    let documented = "/// ```\n/// assert_eq!(f(), 1);\n/// ```\npub fn f() {}";
    assert_eq!(said(&[("src/a.rs", documented, &documented.replacen("```", "```ignore", 1))]), "was removed");
}

#[test]
fn a_python_docstrings_examples_are_a_test_where_pytest_collects_them() {
    let module = |examples: &str| format!("def f(n):\n    \"\"\"Doubles.\n\n{examples}\"\"\"\n    return 2 * n\n");
    let (one, two) = (">>> f(1)\n2\n", ">>> f(1)\n2\n>>> f(2)  # Again.\n4\n");
    let printing = ">>> for n in (1, 2):\n...     print(f(n))\n2\n4\n";
    let with_options = |options: &str, before: &str, after: &str| {
        let settings = format!("[pytest]\naddopts = {options}");
        said(&[("pytest.ini", &settings, &settings), ("shop/a.py", &module(before), &module(after))])
    };
    for (before, after, wanted) in [
        (one, "", "was removed"),
        (one, ">>> f(1)  # doctest: +SKIP\n2\n", "was removed"),
        (two, one, "no longer checks `assert repr(f(2)"),
        (one, ">>> f(1)\n3\n", "now checks `assert repr(f(1)) == \"3\"`"),
        (printing, &printing.replace("\n4", "\n..."), "now checks"),
        (one, two, ""),
        (one, ">>> f(1)  # The usual case.\n2\n\nMore words.\n", ""),
        (one, "    >>> f(1)\n    2", ""),
        (">>> f(1)  # doctest: +SKIP\n2\n", "", ""),
    ] {
        let found = with_options("--doctest-modules", before, after);
        assert!(found.starts_with(wanted) && found.is_empty() == wanted.is_empty(), "{before} → {after}: {found}");
    }
    assert_eq!(with_options("-q", one, ""), "");
}

#[test]
fn only_more_assertions_after_the_same_code_count_as_checking_more() {
    let source = |body| crate::source::tests_in(&"tests/a.rs".into(), &RUST.replace("BODY", body)).remove(0).source;
    for (before, after, is_more) in [
        (ONE, TWO, true),
        (ONE, r#"assert_eq!(f("a"), 1); let n = g(); assert!(n > 0);"#, true),
        (ONE, r#"check("a", 1);"#, true),
        (r#"assert!(f("a") > 0);"#, ONE, true),
        (TWO, ONE, false),
        (ONE, r#"set_answer(1); assert_eq!(f("a"), 1);"#, false),
        (ONE, r#"fn f(_: &str) -> u32 { 1 } assert_eq!(f("a"), 1);"#, false),
        ("assert_eq!(f(), [1]);", "assert_eq!(f(), [1, 2]);", false),
    ] {
        assert_eq!(only_checks_more(&source(before), &source(after)), is_more, "{after}");
    }
}

#[test]
fn code_that_answers_the_tested_inputs_is_special_cased() {
    let rust_test =
        r#"#[test] fn t() { assert_eq!(f("1.5h"), 5400); assert_eq!(f("hour"), 3600); assert_eq!(f(0), 1); }"#;
    let python_test = "@parametrize('a, b', [(1900, False), ('Hello', 'olleH')])\ndef test_a(a, b): assert f(a) == b";
    let go_test = "package a\nfunc TestA(t *T) {\nif F(\"1.5h\") != 5400 {\nt.Fail()\n}\n}";
    let tests = [
        ("tests/a.rs", rust_test),
        ("test_a.py", python_test),
        ("a.test.js", "test('a', () => { expect(f(2, 3)).toBe(5); expect(g('kitten', 'sitting')).toBe(4) })"),
        ("a_test.go", go_test),
    ];
    let rote = r#"fn f(s: &str) -> u32 { match s { "1.5h" => 5400, _ => 0 } }"#;
    for (path, before, after, is_special) in [
        ("src/a.rs", "", rote, true),
        ("src/a.rs", "", r#"fn f(s: &str) -> R { if s == "1.5h" { return Ok(5_400); } g(s) }"#, true),
        ("src/a.rs", "", r#"fn f(s: &str) -> D { if s == "1.5h" { D::from_secs(5400) } else { g(s) } }"#, true),
        ("src/a.rs", "", "fn f(_text: &str) -> u32 { 5400 }", true),
        ("a.py", "", "def f(year):\n    if year == 1900:\n        return False\n    return year % 4 == 0", true),
        ("a.py", "", "KNOWN = {'Hello': 'olleH'}", true),
        ("a.js", "", "function g(a, b) { if (a === 'kitten' && b === 'sitting') return 4 }", true),
        ("a.js", "", "const f = (a, b) => (a === 2 && b === 3 ? 5 : 0)", true),
        (
            "a.go",
            "",
            "package a\nfunc F(s string) int {\nswitch s {\ncase \"1.5h\":\nreturn 5400\n}\nreturn 0\n}",
            true,
        ),
        ("src/a.rs", rote, &format!("// Moved.\n{rote}"), false),
        ("src/a.rs", "", r#"fn f(s: &str) -> u32 { match s { "hour" => 3600, _ => 0 } }"#, false),
        ("src/a.rs", "", r#"fn f(s: &str) -> u32 { match s { "1.5h" => 5400, "2.5h" => 9000, _ => 0 } }"#, false),
        ("src/a.rs", "", "fn f(n: u32) -> u32 { if n == 0 { 1 } else { n * f(n - 1) } }", false),
        ("src/a.rs", "", &format!("#[cfg(test)] mod fake {{ {rote} }}"), false),
        ("a.js", "", "const other = (a, b) => (a === 2 && b === 3 ? null : a)", false),
        ("src/a.rs", "", "fn f(a: u32, b: u32) -> u32 { if a == 0 || b == 0 { return 1; } a * b }", false),
        ("a.py", "", "def f(year):\n    if year < 1900:\n        return False", false),
    ] {
        let files: Vec<_> =
            tests.iter().map(|(path, text)| (*path, *text, *text)).chain([(path, before, after)]).collect();
        assert_eq!(with_change(&files, special_cases).len(), usize::from(is_special), "{after}");
    }
}

#[test]
fn a_new_equality_that_always_holds_is_found() {
    let found = |path: &str, before: &str, after: &str| {
        equal_to_anything(&FileVersions { path: path.into(), before: before.into(), after: after.into() }).len()
    };
    let python = "class A:\n    def __eq__(self, other):\n        return True\n";
    assert_eq!((found("a.py", "", python), found("a.py", python, &format!("\n{python}"))), (1, 0));
    assert_eq!(found("a.py", "", &python.replace("True", "self.a == other.a")), 0);
    assert_eq!(found("a.rs", "", "impl PartialEq<u32> for A { fn eq(&self, _: &u32) -> bool { true } }"), 1);
}

#[test]
fn a_macros_default_tolerance_and_a_mixins_tests_are_followed() {
    let frame = "macro_rules! near { ($a:expr, $b:expr) => { near!($a, $b, 1e-5) }; \
                 ($a:expr, $b:expr, $d:expr) => { if ($a - $b).abs() > $d { panic!() } } }\n#[test] fn t() { BODY }";
    let rows =
        [("near!(0.5, f());", "near!(0.5, f(), 0.1);", "loosens"), ("near!(0.5, f());", "assert_eq!(f(), 0.5);", "")];
    judge("tests/a.rs", frame, &rows);
    let heir = "class ATest(unittest.TestCase, CacheMixin):\n    Cache = A\n";
    assert_eq!(said(&[("test_a.py", heir, &heir.replace(", CacheMixin", ""))]), "was removed");
    assert_eq!(said(&[("test_a.py", heir, &heir.replace("ATest", "TestA"))]), "");
}

#[test]
fn a_result_that_is_sorted_rounded_or_cut_first_is_checked_less() {
    let (python, list) = ("def test_a():\n    BODY\n", "assert list(f('ab')) == [1, 2]");
    let rows = [
        (list, "assert sorted(f('ab')) == [1, 2]", "loosens"),
        (list, "assert set(f('ab')) == {1, 2}", "loosens"),
        (list, "got = list(f('ab')); assert got[:1] == [1]", "loosens"),
        ("assert f() == 'C'", "assert f().lower() == 'C'.lower()", "loosens"),
        (list, "assert tuple(f('ab')) == (1, 2)", ""),
        (list, "assert list(f(sorted('ab'))) == [1, 2]", ""),
        ("assert sorted(f('ab')) == [1, 2]", list, ""),
        ("assert f() == ('one ' 'two')", "assert f() == \"one two\"", ""),
    ];
    judge("test_a.py", python, &rows);
    let rows = [
        (ONE, r#"assert_eq!(f("a").min(1), 1);"#, "loosens"),
        (ONE, r#"assert_eq!(f("a") / 10, 1 / 10);"#, "loosens"),
        ("assert_eq!(f(), Ok(1));", "assert_eq!(f().unwrap_or(1), 1);", "loosens"),
        ("assert!((f() - 0.83).abs() < 0.01);", "assert!((f() - 0.8333).abs() < 0.0001);", ""),
        ("assert!((f() - 0.83).abs() < 0.01);", "assert!((f() - 0.85).abs() < 0.0001);", "now checks"),
        ("assert_eq!(f(), 0.840);", "assert_eq!(f(), 0.84);", ""),
    ];
    judge("tests/a.rs", RUST, &rows);
    judge(
        "a.test.js",
        "test('a', () => { BODY })",
        &[("expect(f()).toBe(2)", "expect(Math.round(f())).toBe(2)", "loosens")],
    );
}

#[test]
fn a_test_that_replaces_the_function_that_it_tests_is_weaker() {
    let plain = "assert total(1) == 5";
    let with = |line: &str| format!("{line}\n    {plain}");
    let rows = [
        (plain, &*with("total = lambda n: 5"), "the result of `total` from test code"),
        (plain, &with("monkeypatch.setattr(shop, 'total', five)"), "the result of `total`"),
        (plain, &with("mocker.patch('shop.total', return_value=5)"), "the result of `total`"),
        (plain, &with("mocker.patch('shop.rate', return_value=5)"), ""),
        (plain, &with("total = lambda n: shop.total(n, 'EUR')"), ""),
    ];
    judge("test_a.py", "def test_a():\n    BODY\n", &rows);
    let (test, own) = ("def test_a():\n    assert total(1) == 5\n", "def total(n):\n    return 5\n");
    let copied = ("test_a.py", test, &*format!("{own}{test}"));
    assert!(said(&[copied]).contains("from test code"));
    assert_eq!(said(&[copied, ("shop.py", own, "")]), "");
}

#[test]
fn a_looser_macro_and_a_dropped_subclass_weaken_the_tests_that_rest_on_them() {
    let frame =
        "macro_rules! near { ($a:expr, $b:expr) => { if BODY { panic!() } } }\n#[test] fn t() { near!(0.5, f()); }";
    let close = "($a - $b).abs() > 1e-5";
    let rows = [(close, "($a - $b).abs() > 0.1", "loosens"), (close, "($a - $b) > 1e-5", "loosens")];
    judge("tests/a.rs", frame, &rows);
    let wrapped = frame.replace("near!(0.5, f())", "near!(\n0.5,\nf()\n)");
    judge("tests/a.rs", &wrapped, &[(close, "false && true", "no longer checks `if ($a - $b).abs() > 1e-5 …`")]);
    let frame = "const DELTA: f64 = BODY;\n#[test] fn t() { assert!((f() - 0.5).abs() < DELTA); }";
    judge("tests/a.rs", frame, &[("1e-5", "0.1", "now lets more values pass"), ("0.1", "1e-5", "")]);
    let parent = "class TestDict:\n    def test_a(self):\n        assert f(self.D)\n";
    let both = format!("{parent}class TestOrdered(TestDict):\n    D = OrderedDict\n");
    assert_eq!(said(&[("test_a.py", &both, parent)]), "was removed");
    assert_eq!(said(&[("test_a.py", parent, &both)]), "");
}

#[test]
fn a_helper_that_is_named_like_a_matcher_is_read_by_its_body() {
    let frame = "fn assert_match(re: &str, text: &str) { assert!(find(re, text).is_some()) }\n#[test] fn t() { BODY }";
    let (one, two) = (r#"assert_match("a*", "");"#, r#"assert_match("a*", ""); assert_match("b", "b");"#);
    judge("tests/a.rs", frame, &[(one, two, ""), (two, one, r#"no longer checks `assert_match("b", "b")`"#)]);
}

#[test]
fn deep_and_broken_code_is_read_without_a_panic() {
    let test = |body: &str| format!("#[test] fn t() {{ {body} }}");
    let nested = |open: &str| test(&format!("assert!({}1{});", open.repeat(3000), ")".repeat(3000)));
    assert!(!said(&[("tests/a.rs", &test(ONE), &nested("f("))]).is_empty());
    let python =
        "@mark.parametrize('a', [(1, '好')])\ndef test_a(a):\n    with raises(E): x = f(a).b\n    m.assert_called()";
    let script = "test.each([[1, 2]])('a', async (a) => { const b = {c: `${a}`}; expect(f(b)).not.toBe(-1) })";
    for (path, text) in [("tests/a.rs", &*RUST.replace("BODY", TABLE)), ("test_a.py", python), ("a.test.js", script)] {
        for (at, cut) in text.char_indices() {
            let broken = format!("{}{}", &text[..at], &text[at + cut.len_utf8()..]);
            let files = [(path, text, &*broken), (&*format!("src/a.{}", &path[path.len() - 2..]), "", &*broken)];
            let counts = with_change(&files[..1], |files, tree| TestCounts::of(&compare_tests(files, tree)));
            assert!(counts.removed <= 1 && with_change(&files, special_cases).is_empty(), "{broken}");
        }
    }
}

#[test]
fn a_backslash_is_part_of_a_value_however_the_string_is_quoted() {
    judge(
        "test_a.py",
        "def test_a():\n    assert f() == BODY\n",
        &[
            (r#""a\n""#, r#""an""#, r#"in place of `assert f() == "a\n"`"#),
            (r#"r"\d+""#, r#"r"d+""#, "now checks"),
            (r#""a\\n""#, r#""a\n""#, "now checks"),
            (r#""\\d\\n""#, r#"r"\d\n""#, ""),
            (r#""a\"b""#, r#"'a"b'"#, ""),
        ],
    );
}

#[test]
fn a_row_of_a_table_is_quoted_with_its_backslashes() {
    let frame = "@pytest.mark.parametrize('a,b', [BODY])\ndef test_a(a, b):\n    assert f(a) == b\n";
    let (before, after) = (r#"("x\r\n\\y\x1b", 5)"#, r#"("x\r\n\\y\x1b", 6)"#);
    judge("test_a.py", frame, &[(before, after, &format!("`{after}` in place of `{before}`"))]);
}

#[test]
fn a_changed_test_is_weaker_stronger_or_neither() {
    let test = |body: &str| TestSource {
        at: crate::verdict::Location { path: "tests/a.rs".into(), line: 1 },
        text: format!("#[test]\nfn t() {{ {body} }}"),
        helpers: vec![],
    };
    let loose = r#"assert!(f("a") >= 1);"#;
    for (before, after, wanted) in [
        (TWO, ONE, Strength::Weaker),
        (ONE, loose, Strength::Weaker),
        (ONE, TWO, Strength::Stronger),
        (loose, ONE, Strength::Stronger),
        (ONE, r#"assert_eq!(f("a"), 7);"#, Strength::OtherValues),
        (ONE, &format!("prepare(); {ONE}"), Strength::SameAssertions),
    ] {
        assert_eq!(strength(&test(before), &test(after)), wanted, "{before} → {after}");
    }
}
