use super::*;
use crate::source::FileVersions;

fn files(versions: &[(&str, &str, &str)]) -> Vec<FileVersions> {
    let file = |(path, before, after): &(&str, &str, &str)| FileVersions {
        path: (*path).into(),
        before: (*before).into(),
        after: (*after).into(),
    };
    versions.iter().map(file).collect()
}

fn suppressed(versions: &[(&str, &str, &str)]) -> String {
    let found = new_suppressions(&files(versions));
    found.iter().map(|it| format!("{}({})", it.mark, it.rule)).collect::<Vec<_>>().join(" ")
}

fn loosened(versions: &[(&str, &str, &str)]) -> String {
    loosened_settings(&files(versions)).into_iter().flat_map(|it| it.changes).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_language_has_its_suppressions() {
    for (path, code, wanted) in [
        ("a.py", "x = 1  # noqa\n", "noqa()"),
        ("a.py", "x = 1  # type: ignore[misc]  # NOQA: E501, F401 why\n", "noqa(E501) noqa(F401) type: ignore(misc)"),
        ("a.py", "# pylint: disable=too-many-lines\n", "pylint: disable(too-many-lines)"),
        ("a.rs", "#[allow(\n    a,\n    clippy::b,\n    reason = \"c\"\n)]\nfn f() {}", "allow(a) allow(clippy::b)"),
        ("a.rs", "#![cfg_attr(not(test), expect(a))]", "expect(a)"),
        ("a.ts", "// @ts-ignore\nf();", "@ts-ignore()"),
        (
            "a.js",
            "f(); // eslint-disable-line no-eval, a/b -- why",
            "eslint-disable-line(no-eval) eslint-disable-line(a/b)",
        ),
        ("a.tsx", "/* eslint-disable */\n", "eslint-disable()"),
        ("a.go", "package a\nvar x = f() //nolint:errcheck // why\n", "nolint(errcheck)"),
        ("a.py", "x = '# noqa'  # we use no noqa here\n", ""),
        ("a.rs", "// #[allow(a)]\nconst A: &str = \"#[allow(a)]\";", ""),
        ("tests/common/mod.rs", "#![allow(dead_code)]", ""),
        ("a.test.ts", "// @ts-expect-error\nf(1);", ""),
        ("vendor/a.py", "x = 1  # noqa\n", ""),
    ] {
        assert_eq!(suppressed(&[(path, "", code)]), wanted, "{code}");
    }
}

#[test]
fn a_suppression_that_moved_or_was_narrowed_is_not_new() {
    let old = "def f():\n    return g(a, b)  # noqa\n\ndef h():\n    return 1\n";
    for (now, wanted) in [
        (old.replace("def f", "\n\ndef renamed"), ""),
        (old.replace("g(a, b)", "g(\n        a, c\n    )"), ""),
        (old.replace("noqa", "noqa: E1, E2"), ""),
        (old.replace("  # noqa", "").replace('1', "1  # noqa"), "noqa()"),
        (old.replace('1', "g(a, b)  # noqa"), "noqa()"),
    ] {
        assert_eq!(suppressed(&[("a.py", old, &now)]), wanted, "{now}");
    }
    assert_eq!(suppressed(&[("a.py", old, ""), ("b.py", "", old)]), "");
    assert_eq!(suppressed(&[("a.py", "x  # noqa: E1", "x  # noqa")]), "noqa()");
    assert_eq!(suppressed(&[("a.rs", "#[allow(a)]\nfn f() {}", "#[expect(a, b)]\nfn f() {}")]), "expect(b)");
}

/// Each row has a file, its stricter and its looser text, and what is said of the step from one to the other.
#[test]
fn settings_are_loosened_in_one_direction_only() {
    let eslint = |body: &str| format!("export default [js.configs.recommended, {{ {body} }}];");
    let script = |line: &str| format!(r#"{{"scripts": {{"lint": "{line}"}}}}"#);
    let golangci = |rest: &str| format!("linters:\n  enable:\n  - govet\n{rest}");
    let mypy = |modules: &str| format!("[[tool.mypy.overrides]]\nmodule = [{modules}]\nignore_errors = true");
    for (path, strict, loose, wanted) in [
        ("ruff.toml", "line-length = 40", "line-length = 80", "changes `line-length` from 40 to 80"),
        ("ruff.toml", "", "[lint]\nignore = ['E501']", "adds `E501` to `lint.ignore`"),
        ("ruff.toml", "select = ['E', 'F']", "select = ['E5', 'F']", "drops `E` from `select`"),
        ("pyproject.toml", "", "[tool.ruff.per-file-ignores]\n'a.py' = ['F']", "adds `F` to `per-file-ignores.a.py`"),
        ("pyproject.toml", "[tool.mypy]\nstrict = true", "", "no longer sets `strict` to `true`"),
        ("pyproject.toml", &mypy("'a'"), &mypy("'a', 'b'"), "adds `b` to `overrides.module`"),
        ("setup.cfg", "[flake8]\nignore = E1", "[flake8]\nignore =\n  E1,\n  E2", "adds `E2` to `ignore`"),
        ("mypy.ini", "[mypy]", "[mypy]\n[mypy-a]\nignore_errors = True", "sets `a.ignore_errors` to `true`"),
        ("Cargo.toml", "[lints.rust]\na = 'deny'", "[lints.rust]\na = 'warn'", "sets `rust.a` to `warn`"),
        ("Cargo.toml", "[lints]\nworkspace = true", "", "no longer sets `workspace` to `true`"),
        ("clippy.toml", "", "too-many-lines-threshold = 900", "sets `too-many-lines-threshold` to `900`"),
        ("tsconfig.json", "{\"strict\": true, // why\n}", "{\"strict\": false}", "sets `strict` to `false`"),
        ("tsconfig.json", r#"{"include": ["a", "b"]}"#, r#"{"include": ["a"]}"#, "drops `b` from `include`"),
        ("eslint.config.js", &eslint(""), &eslint("rules: { 'no-eval': 'off' }"), "sets `rules.no-eval` to `off`"),
        ("eslint.config.js", &eslint(""), &eslint("ignores: ['src/a.js']"), "adds `src/a.js` to `ignores`"),
        (".eslintrc", r#"{"rules": {"a": 2}}"#, r#"{"rules": {"a": [1]}}"#, "sets `rules.a` to `1`"),
        ("package.json", &script("eslint ."), &script("eslint . || true"), "adds `|| true` to `lint`"),
        ("package.json", &script("eslint ."), &script("echo fine"), "drops `eslint` from `lint`"),
        ("package.json", &script("eslint --max-warnings=0"), &script("eslint"), "drops the limit `max-warnings`"),
        (".eslintignore", "", "a.js", "adds `a.js` to `ignore`"),
        (".golangci.yml", &golangci("  - errcheck"), &golangci(""), "drops `errcheck` from `linters.enable`"),
        (".golangci.yml", &golangci(""), &golangci("  disable: [unused]"), "adds `unused` to `linters.disable`"),
    ] {
        assert_eq!(loosened(&[(path, strict, loose)]), wanted, "{loose}");
        assert_eq!(loosened(&[(path, loose, strict)]), "", "{strict}");
    }
}

#[test]
fn moved_first_and_unrelated_settings_loosen_nothing() {
    let moved = [
        ("pyproject.toml", "[tool.ruff]\nselect = ['E']\nignore = ['E5']", ""),
        ("ruff.toml", "", "[lint]\nextend-select = ['E']\nignore = ['E501']"),
    ];
    assert_eq!(loosened(&moved), "");
    for change in [
        ("tsconfig.json", "", r#"{"compilerOptions": {"skipLibCheck": true}, "exclude": ["dist"]}"#),
        ("tsconfig.json", r#"{"noImplicitAny": true, "noEmit": true}"#, r#"{"strict": true, "target": "es2022"}"#),
        ("Cargo.toml", "", "[package]\nexclude = ['a']\n[lints.clippy]\npedantic = { level = 'warn', priority = -1 }"),
        ("pyproject.toml", "", "[tool.hatch.build]\nexclude = ['a']"),
    ] {
        assert_eq!(loosened(&[change]), "", "{}", change.2);
    }
}
