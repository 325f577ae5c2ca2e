use strum::IntoEnumIterator;

use super::*;
use crate::verdict::TestSource;

fn first(path: &str, text: &str) -> TestSource {
    tests_in(&path.into(), text).into_iter().next().unwrap_or_else(|| panic!("no test in {text}")).source
}

fn names(path: &str, text: &str) -> Vec<String> {
    tests_in(&path.into(), text).into_iter().map(|test| [test.scope, vec![test.name]].concat().join("/")).collect()
}

#[test]
fn rust_tests_are_found_with_their_modules_and_attributes() {
    let text = "\u{feff}fn f() {}\r\n#[cfg(test)]\r\nmod a {\r\n    #[ignore]\r\n    #[tokio::test(x)]\r\n    async fn t() {}\r\n\
                mod b { #[test] fn r#u() {} #[test] fn v() {} }\n// #[test] fn no() {}\n\
                proptest! {\n #[test]\n fn p(x in 0..1) { f(x) }\n}\n}";
    assert_eq!(names("src/lib.rs", text), ["a/t", "a/b/u", "a/b/v", "a/p"]);
    let test = first("src/lib.rs", text);
    assert_eq!((test.at.line, test.text.as_str()), (4, "    #[ignore]\n    #[tokio::test(x)]\n    async fn t() {}"));
}

#[test]
fn tests_of_the_other_languages_are_found() {
    let python = "@pytest.fixture\ndef test_data(): pass\nclass TestA:\n    @mark\n    async def test_b(self): pass\ndef test_c(): pass";
    assert_eq!(names("test_a.py", python), ["TestA/test_b", "test_c"]);
    let script = "describe('a', () => {\n it.each([[1]])('it\\'s %s', () => {});\n test.fails(`c`, () => {})\n});\ntest('d', f); /x/.test('e')";
    assert_eq!(names("a.test.js", script), ["a/it's %s", "a/c", "d"]);
    let failing: Vec<_> = tests_in(&"a.test.ts".into(), script).iter().map(|test| test.expects_failure).collect();
    assert_eq!(failing, [false, true, false]);
    let go =
        "package a\nfunc TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {}\nfunc Testify() {}\nfunc Example() {}";
    assert_eq!(names("a_test.go", go), ["TestA", "Example"]);
    assert!(names("A.java", "@Test void a() {}").is_empty());
}

#[test]
fn helpers_are_the_test_code_that_a_test_names() {
    let rust = "fn answer() -> u8 { 1 }\nmacro_rules! assert_eq { ($($t:tt)*) => {} }\n#[cfg(test)] mod tests {\n\
                const N: u8 = 1;\nfn check() { assert_eq!(answer(), N) }\nfn other() {}\nstruct F;\nimpl F { fn new() {} }\n\
                #[test] fn t() { Vec::new(); x.other(); check() }\n#[test] fn u() { F::new() } }";
    let tests = tests_in(&"src/lib.rs".into(), rust);
    let expected =
        ["fn check() { assert_eq!(answer(), N) }", "macro_rules! assert_eq { ($($t:tt)*) => {} }", "const N: u8 = 1;"];
    assert_eq!(tests[0].source.helpers, expected);
    assert_eq!(tests[1].source.helpers, ["struct F;", "fn new() {}"]);
    let python = "A = 1\nB = 2\n@pytest.fixture\ndef app(): return A\ndef test_a(app): pass";
    assert_eq!(first("test_a.py", python).helpers, ["@pytest.fixture\ndef app(): return A", "A = 1"]);
    let script =
        "const { f } = require('f');\ndescribe('x', () => { const n = 2 });\nconst n = 1;\ntest('a', () => f(n))";
    assert_eq!(first("a.test.js", script).helpers, ["const n = 1;"]);
    assert_eq!(first("a_test.go", "package a\nvar (\na = 1\nb = 2\n)\nfunc TestA(t *T) { f(b) }").helpers, ["b = 2"]);
}

#[test]
fn formatters_and_comments_change_nothing() {
    for (path, before, after) in [
        (
            "a.rs",
            "#[test] fn t() { assert_eq!(f(|x| x + 1), [1, 2]); match a { A => b(), B => return } }",
            "#[test]\nfn t() {\n // why\n assert_eq!(\n f(|x| { x + 1 }),\n [1, 2,],\n );\n match a { A => { b() } B => { return; } } }",
        ),
        (
            "test_a.py",
            "def test_a():\n  assert f('a', b) == 1",
            "def test_a():\n    \"\"\"Doc.\"\"\"\n    assert (\n f(\"a\", b,)\n == 1\n)  # c",
        ),
        (
            "test_a.py",
            "class TestA:\n  def test_a(self):\n    f()",
            "class TestA:\n    def test_a(self):\n        # c\n        f()",
        ),
        (
            "a.test.ts",
            "test('a', () => { expect(f(x => x)).toBe('b') })",
            "test(\"a\", () => {\n expect(f((x) => x)).toBe(\"b\",); /* c */\n});",
        ),
        (
            "a_test.go",
            "package a\nfunc TestA(t *T) { f(1); g() }",
            "package a\nfunc TestA(t *T) {\n\tf(\n1,\n) // c\n\tg()\n}",
        ),
    ] {
        assert!(same_code(&first(path, before), &first(path, after)), "{after}");
    }
}

#[test]
fn a_change_of_meaning_is_a_change() {
    for (path, before, after) in [
        ("a.rs", "#[test] fn t() { f(\"a b\") }", "#[test] fn t() { f(\"a  b\") }"),
        ("a.rs", "#[test] fn t() { f() }", "#[should_panic] #[test] fn t() { f() }"),
        ("a.rs", "#[test] fn t() { let f = || { a() }; b(); }", "#[test] fn t() { let f = || { a(); b() }; }"),
        ("tests/a.rs", "fn c() { assert!(f()) } #[test] fn t() { c() }", "fn c() {} #[test] fn t() { c() }"),
        ("src/a/tests.rs", "const N: u8 = 1; #[test] fn t() { f(N) }", "const N: u8 = 2; #[test] fn t() { f(N) }"),
        ("test_a.py", "def test_a():\n  if a:\n    b()\n  c()", "def test_a():\n  if a:\n    b()\n    c()"),
        ("a.test.js", "test('a', () => f((a + b) * c))", "test('a', () => f(a + b * c))"),
        ("a_test.go", "package a\nfunc Example() {\n// Output: 1\n}", "package a\nfunc Example() {\n// Output: 2\n}"),
    ] {
        assert!(!same_code(&first(path, before), &first(path, after)), "{after}");
    }
}

fn judge_bodies(path: &str, frame: &str, empty: &[&str], asserting: &[&str]) {
    for body in empty.iter().chain(asserting) {
        assert_eq!(asserts_nothing(&first(path, &frame.replace("BODY", body))), empty.contains(body), "{body}");
    }
}

#[test]
fn a_rust_test_that_cannot_fail_asserts_nothing() {
    judge_bodies(
        "tests/a.rs",
        "fn check_none() {} fn sound() { assert!(f()) } #[test] fn should_work() { BODY }",
        &[
            "",
            "let expected = verify(); /* assert!(x) */",
            "assert!(true, \"{}\", x);",
            "assert_eq!(1, 1);",
            "assert_eq!(x, x);",
            "assert!(f() == 1 || true);",
            "return; assert!(f());",
            "if true { return; } assert!(f());",
            "if false { assert!(f()); }",
            "check_none(); f().unwrap_or(0);",
        ],
        &[
            "assert_eq!(f(), 1);",
            "assert_eq!(f(), f());",
            "f().unwrap();",
            "f()?;",
            "sound();",
            "if x { return; } assert!(y);",
            "if x { assert!(false) }",
            "common::check_output(1);",
            "insta::assert_snapshot!(f());",
            "let A = f() else { panic!() };",
        ],
    );
    assert!(!asserts_nothing(&first("a.rs", "#[test] #[should_panic] fn t() { f() }")));
    assert!(!asserts_nothing(&first("a.rs", "#[test] fn t() -> Result<()> { f() }")));
    assert!(asserts_nothing(&first("a.rs", "macro_rules! assert { ($x:expr) => {} } #[test] fn t() { assert!(f()) }")));
}

#[test]
fn empty_tests_are_told_in_the_other_languages() {
    judge_bodies(
        "test_a.py",
        "class TestA:\n    def test_a(self):\n        BODY",
        &["pass", "assert True", "assert 1 == 1\n        f()", "self.assertEqual(1, 1)", "return\n        assert f()"],
        &["assert f() == 1", "with pytest.raises(E): f()", "self.assertTrue(f())", "m.assert_called_with(1)"],
    );
    judge_bodies(
        "a.test.ts",
        "test('a', () => { BODY })",
        &["", "expect(true).toBe(true)", "expect(f());", "assert.equal(1, 1)", "return; expect(f()).toBe(1)"],
        &["expect(f()).not.toBe(1)", "return expect(f()).rejects.toThrow()", "assert.ok(f())", "if (x) throw e"],
    );
    judge_bodies(
        "a_test.go",
        "package a\nfunc none(t *T) {}\nfunc TestA(t *T) {\nBODY\n}",
        &["", "t.Log(f())", "none(t)", "assert.True(t, true)", "return\nt.Fatal(1)"],
        &["if f() { t.Errorf(\"x\") }", "require.Equal(t, 1, f())", "golden(t, f())"],
    );
}

/// Each `X` in the text: `c`ode, co`m`ment or `s`tring, in upper case where it is test code.
fn marks(path: &str, text: &str) -> String {
    let regions = Regions::of(&path.into(), text);
    let mark = |(at, _)| {
        let mark = match regions.kind(at) {
            RegionKind::Code => 'c',
            RegionKind::Comment => 'm',
            RegionKind::String => 's',
        };
        if regions.is_test_code(at) { mark.to_ascii_uppercase() } else { mark }
    };
    text.match_indices('X').map(mark).collect()
}

#[test]
fn comments_and_strings_are_told_from_code() {
    assert_eq!(marks("a.rs", "/* /* X */ X */ fn f<'a>() { m!('\"', X, r#\"\"X\"#); X } /// X"), "mmcscm");
    assert_eq!(marks("a.py", "'''X'''\nf(f'X{X(\"X\")}X', X) # X"), "mscsscm");
    assert_eq!(marks("a.js", "import a from 'X'; require('X'); f(`X${X}X`, /X/, <a>X{X}</a>) // X"), "ccscssscm");
    assert_eq!(marks("a.go", "package a\nimport \"X\"\nvar a = `X` + X // X"), "cscm");
    assert_eq!(marks("a.java", "class A { /* X\n X */ String s = \"X\" + X; }"), "mmsc");
    assert_eq!(marks("a.c", "#include <X.h>\nint X; // X"), "ccm");
    assert_eq!(marks("a.rb", "puts \"X #{X}\" # X"), "scm");
}

#[test]
fn a_large_file_is_read_like_a_small_one() {
    let large = |path, text: &str| marks(path, &format!("{text}{}", "\n".repeat(300_000)));
    assert_eq!(large("a.js", "f(/'/, X, 'X', a / X / b, `${X}`, `X`, require('X')) /* X */ // X"), "csccscmm");
    assert_eq!(large("a.py", "'''\nX'''\nf(f'{X}', \"#X\", X) # X"), "mcscm");
    assert_eq!(large("a.go", "var a = `\nX` + X // X"), "scm");
    let rust = "fn f<'a>() { m!('\"', X, r#\"\"X\"#) } #[cfg(test)] mod a { fn g() { '}'; } const B: u8 = X; } X";
    assert_eq!(large("a.rs", rust), "csCc");
}

#[test]
fn rust_test_code_is_what_only_a_test_build_compiles() {
    let text = "#[cfg(test)] mod a { fn f() { X } #[test] fn g() { X } const A: u8 = X; } fn b() { X; #[cfg(test)] X; X }\n\
                #[cfg(not(test))] fn c() { X } #[cfg(any(test, unix))] fn d() { X } #[cfg(all(unix, test))] fn e() { X }\n\
                #[cfg(feature = \"test\")] fn f() { X } mod tests { fn g() { X } }";
    assert_eq!(marks("a.rs", text), "CCCcCcccCcc");
    assert_eq!(marks("a.rs", "//! A.\n#![cfg(test)]\nfn f() { X }"), "C");
}

#[test]
fn test_files_are_told_by_their_paths() {
    for path in
        ["tests/a.rs", "a/benches/b.rs", "a/test_b.py", "conftest.py", "a.spec.tsx", "a_test.go", "src/test/A.java"]
    {
        assert!(is_test_file(&path.into()), "{path}");
    }
    for path in ["src/tests.rs", "src/tests/mod.rs", "latest.py", "contest/a.js", "test/a.go", "tests/a.txt"] {
        assert!(!is_test_file(&path.into()), "{path}");
    }
}

#[test]
fn deep_nesting_and_long_chains_are_bounded() {
    let nested = format!("#[test] fn t() {{ {}1{} }}", "(".repeat(20_000), ")".repeat(20_000));
    let test = first("a.rs", &nested);
    assert!(asserts_nothing(&test) && !same_code(&test, &first("a.rs", "#[test] fn t() {}")));
    assert_eq!(marks("a.rs", &nested.replace('1', "X")), "C");
    assert_eq!(names("a.rs", &format!("{}#[test] fn t() {{}}{}", "mod a {".repeat(5000), "}".repeat(5000))).len(), 1);
    let chain: String =
        (0..500).map(|n| format!("fn f{n}() {{ f{}() }} #[test] fn t{n}() {{ f0() }}", n + 1)).collect();
    assert!(tests_in(&"tests/a.rs".into(), &chain).iter().all(|test| test.source.helpers.len() == 64));
}

#[test]
fn every_lock_file_is_known_by_its_whole_name() {
    for path in ["web/pnpm-lock.yaml", "Cargo.lock", "pixi.lock", "Gemfile.lock", "gradle.lockfile"] {
        assert!(is_lock_file(&path.into()), "{path}");
    }
    for path in ["lock.yaml", "pnpm-", "pnpm-workspace.yaml"] {
        assert!(!is_lock_file(&path.into()), "{path}");
    }
}

#[test]
fn every_kind_that_a_language_lists_is_in_its_grammar() {
    for language in lang::ALL {
        // Dialects share one list.
        let dialects = lang::ALL.iter().filter(|other| other.name() == language.name());
        let parsers: Vec<_> = dialects.map(|dialect| (dialect.grammar().parser)()).collect();
        for kind in Construct::iter().flat_map(language.grammar().kinds) {
            assert!(
                parsers.iter().any(|parser| parser.id_for_node_kind(kind, true) != 0),
                "{kind} in {}",
                language.name()
            );
        }
    }
}

#[test]
fn a_title_alone_is_a_test_without_a_body() {
    let (path, text) =
        ("a.test.js".into(), "test('a'); it('b', { retry: 1 }); test('c', () => {}); test('d', shared);");
    let language = super::lang::of(&path).unwrap();
    let lacking = super::tests_in(&path, text).into_iter().filter(|test| language.lacks_a_body(&test.source.text));
    assert_eq!(lacking.map(|test| test.name).collect::<Vec<_>>(), ["a", "b"]);
}
