use super::*;
use crate::contract::{Clause, ClauseKind};

/// The bans in short: the pattern, then how it differs from a search of all code but tests.
fn banned(clause: &Clause) -> String {
    let short = |ban: &Ban| {
        let mut parts = vec![ban.pattern.clone()];
        if ban.form != BanForm::Code {
            parts.push(format!("{:?}", ban.form));
        }
        if ban.scope.tests != TestCode::Exempt {
            parts.push(format!("{:?}", ban.scope.tests));
        }
        parts.extend(ban.scope.within.iter().map(|path| format!("+{path}")));
        parts.extend(ban.scope.except.iter().map(|path| format!("-{path}")));
        parts.join(" ")
    };
    code_rule(clause).map(|rule| rule.bans.iter().map(short).collect::<Vec<_>>().join(" | ")).unwrap_or_default()
}

/// Each line is a clause, `=>`, and its bans.
fn expect(kind: ClauseKind, table: &str) {
    let rows = table.lines().filter_map(|line| line.trim().rsplit_once(" =>"));
    let found = rows.map(|(text, wanted)| (text, wanted.trim(), banned(&Clause::new(kind, text, 1))));
    let wrong: Vec<_> = found.filter(|(_, wanted, found)| wanted != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn any_ordinary_wording_bans() {
    expect(
        ClauseKind::Must,
        "Forbidden to use `.unwrap()` and `.expect()` => .unwrap() | .expect()
         Do **NOT** use `a`, `b`, or `c`. => a | b | c
         Don’t ever call the `a()` method or import `b` => a() | b
         Never `a` or hand-rolled `b` => a | b
         The parser must not `panic!` => panic!
         No `unsafe` code => unsafe
         No calls to `a()` => a()
         No `a!`, no `b!` => a! | b!
         Avoid using `a` => a
         `a` and `b` are banned => a | b
         Use of `a` is not allowed => a
         `a!` must not appear in production code => a!
         `a` must never be used => a
         Forbidden: `a`, `b` => a | b
         Production code must not contain `dbg!` => dbg!
         The code must not contain `Rc` => Rc
         Do not introduce `a` => a
         Do not use debug macros such as `a!` or `b!` => a! | b!
         Do not use floats (`f32`, `f64`) for money => f32 | f64
         Do not use `a` (slow) or `b` (unsound) => a | b
         Do not use `dbg!` on a value => dbg!
         Do not import `os/exec` => os/exec
         Do not use unwrap() or panic! in handlers => unwrap() | panic!
         Do not use f32/f64 => f32 | f64
         禁止使用 `a`、`b` 和 `c` => a | b | c
         不得在生产代码中直接调用`a()` => a()
         代码中不应存在 `a` => a
         禁止对金额使用 `f64` => f64
         Do not use `a` or remove tests => a
         Do not hardcode `\"a\"` => \"a\" Literal
         严禁 `unsafe` => unsafe
         `a` 禁止使用 => a
         不允许引入 `a` => a
         禁止使用浮点类型处理金额 => f32 +*.rs | f64 +*.rs",
    );
}

#[test]
fn advice_is_not_banned() {
    expect(
        ClauseKind::MustNot,
        "Do not use `dbg!`; prefer `.unwrap_or(` => dbg!
         Do not use `a`, use `b` instead => a
         Do not use `a` and use `b` => a
         Do not use `a` (use `b`) => a
         Do not use `a` — `b` does that => a
         Do not use `a`, `b` is fine => a
         Do not use `a`: return `b` => a
         Do not use `a` because `b` is faster => a
         Use `b` and never `a` => a
         Use `b` instead =>
         Do not use globals, use `b` =>
         不使用 `a`，用 `?` 或 `b` => a
         禁止使用 `a`，改用 `b` => a",
    );
}

#[test]
fn other_rules_stay_unchecked() {
    expect(
        ClauseKind::Forbidden,
        "Do not change `Foo` =>
         Never modify `Foo` =>
         No changes to `Foo` =>
         No `Foo` changes =>
         禁止修改 `Foo` =>
         Do not run `cargo fmt` =>
         Do not use `cargo fmt` or `--force` =>
         Do not use `src/old.rs` =>
         `m!` must not use `Right` =>
         Do not call `g` in `f` =>
         In `f`, do not call `g` =>
         不要在 `f` 里调用 `g` =>
         `f` 允许联网,但不得调用 `g` =>
         `f` 不得调用网络 =>
         Do not use `unsafe` without a comment =>
         Do not use `a` except at start-up =>
         The response must not contain `password` =>
         `password` must not appear in logs =>
         Do not add a second `Runtime` =>
         Do not add `a` as a dependency =>
         Do not call functions that return `Foo` =>
         No wildcard imports (`use foo::*`) =>
         `Foo` keeps its fields =>
         `vendor` =>
         `Cargo.toml` =>",
    );
    expect(ClauseKind::Decision, "Do not use `a` =>");
    expect(ClauseKind::Must, "`a()` =>\nUse `a` =>\nMoney is f64 =>");
}

#[test]
fn paths_and_tests_set_the_reach() {
    expect(
        ClauseKind::MustNot,
        "Do not use `a` in `src/core/**` => a +src/core/**
         Do not use `a` in src/Core/ => a +src/Core/
         In `src/a` and `src/b`, never call `f` => f +src/a +src/b
         `src/core` must not import `a` => a +src/core
         Do not use `a` outside `src/main.rs` => a -src/main.rs
         Do not use `a` in `src/`, except in `src/bin/` => a +src/ -src/bin/
         Do not use `a`; it is fine in `main.rs` => a -main.rs
         Do not use `a` (except in tests) => a
         Do not use `a` in non-test code => a
         Do not use `sleep` in tests => sleep Only
         Tests must not call `sleep` => sleep Only
         Do not use `a`, even in tests => a Included
         Do not add `#[ignore]` to make tests pass => #[ignore] Included
         Tests use the fake; no `a` => a Only
         No `a!` in library code => a! -main.rs -build.rs -main.go -__main__.py -bin/ -cmd/ -examples/
         No `.only(` => .only( Included
         不要在 `src/core/` 中使用 `a` => a +src/core/
         除 `src/main.rs` 外，不得使用 `a` => a -src/main.rs
         不得在 `src/ffi/` 之外使用 `a` => a -src/ffi/
         禁止使用 `a`（测试代码除外） => a
         测试中不得使用 `a` => a Only
         Do not leave `TODO` or `# type: ignore` => TODO Comment | # type: ignore Comment
         Do not use `\"admin\"` or `SELECT *` => \"admin\" Literal | SELECT * Literal",
    );
}

#[test]
fn a_heading_or_a_parent_item_can_say_the_negation() {
    expect(
        ClauseKind::MustNot,
        "`a`, `b!` => a | b!\n`a()` in `src/` — slow => a() +src/\nUse `a` => a\n使用 `a` => a",
    );
    expect(ClauseKind::Forbidden, "`unsafe` => unsafe\n`.unwrap()` => .unwrap()");
    let nested = |kind, lead: &str, text| banned(&Clause { lead: Some(lead.into()), ..Clause::new(kind, text, 1) });
    assert_eq!(nested(ClauseKind::Must, "Do not use any of the following:", "`a` (slow)"), "a");
    assert_eq!(nested(ClauseKind::Must, "In `src/a/`:", "never call `f`"), "f +src/a/");
    assert_eq!(nested(ClauseKind::MustNot, "Macros:", "`a!`"), "a!");
    for lead in ["Do not change:", "Do not use `b`; prefer:", "Do not use `b`", "In `f`, do not use:"] {
        assert_eq!(nested(ClauseKind::MustNot, lead, "`a()`"), "", "{lead}");
    }
    assert_eq!(nested(ClauseKind::MustNot, "Do not use `b`", "Use `a`"), "");
    assert_eq!(banned(&Clause { unlabelled: true, ..Clause::new(ClauseKind::Forbidden, "Use `a`", 1) }), "");
}

#[test]
fn only_a_ban_on_all_new_dependencies_is_one() {
    let bans = |text: &&str| bans_new_dependencies(&Clause::new(ClauseKind::Forbidden, *text, 1));
    let all = [
        "Do not add new dependencies",
        "Do not add a dependency.",
        "No new dependencies (the icon comes from `a`).",
        "Never introduce any third-party crates; use `std`",
        "Must not add or upgrade dependencies in `Cargo.toml`",
        "New dependencies are not allowed",
        "No new dependencies may be added to the project",
        "Dependencies must not be added",
        "Adding dependencies",
        "Use only the existing dependencies",
        "Implement it without adding dependencies",
        "不新增 Cargo 依赖",
        "不引新 crate 依赖(复用现有的)",
        "不引入新依赖到 Cargo.toml",
        "不要引入新的外部依赖。",
        "禁止添加任何第三方库",
    ];
    assert_eq!(all.into_iter().filter(|text| !bans(text)).collect::<Vec<_>>(), [""; 0]);
    let others = [
        "Do not add external HTTP-client crates.",
        "Do not add dependencies other than `a`",
        "Do not add new dependencies without approval",
        "Do not add dependencies to the root crate",
        "Do not add new dependencies between modules",
        "Do not add a dependency on `a`",
        "Do not add circular dependencies",
        "Do not add dependency injection",
        "Do not remove dependencies",
        "`core` must not add dependencies",
        "New dependencies are allowed",
        "除 `a` 外不增加任何新依赖",
        "不要引入新的运行时依赖",
        "不要依赖外部 NLP 库",
        "不引 `a` crate 依赖",
    ];
    assert_eq!(others.into_iter().filter(bans).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_half_of_a_prohibition_is_read() {
    expect(
        ClauseKind::MustNot,
        "Do not add new dependencies or use `.unwrap()` => .unwrap()
         禁止引入新依赖或使用 `unsafe` => unsafe
         Do not use `unsafe` or add new dependencies => unsafe
         Do not change `Foo` or call `a()` => a()
         Do not use `dbg!`. The same goes for `.unwrap()`. => dbg! | .unwrap()
         Do not use `a` in `src/`; likewise `b` => a +src/ | b +src/
         Do not use `dbg!` because it is noisy, nor `.unwrap()` => dbg! | .unwrap()
         Do not use `a`, nor `b` (or `c`) => a | b | c
         Do not use `a`. `b` is fine. The same goes for `c` => a
         Do not use globals, use `b` or call `c` =>
         Do not call functions that block or use `a` =>",
    );
    for text in [
        "Do not add new dependencies or use `.unwrap()`",
        "禁止引入新依赖或使用 `unsafe`",
        "Do not use `unsafe` or add new dependencies",
        "禁止使用 `unsafe` 或引入新依赖",
    ] {
        let clause = Clause::new(ClauseKind::MustNot, text, 1);
        assert!(bans_new_dependencies(&clause) && !says_more(&clause, true), "{text}");
    }
}

#[test]
fn a_half_that_no_gate_judges_is_noticed() {
    let is_partial = |text: &&str| {
        let clause = Clause::new(ClauseKind::MustNot, *text, 1);
        says_more(&clause, bans_new_dependencies(&clause))
    };
    let partial = [
        "Do not use `dbg!` or change the public API",
        "Do not use `dbg!`, and never log passwords",
        "Do not use `dbg!` because it is noisy, and never log passwords",
        "Do not use `dbg!` (and never log passwords)",
        "Do not use `dbg!` and always check input",
        "Do not use `dbg!`. Keep functions short.",
        "Do not use `dbg!` or `--force`",
        "Do not use `dbg!` or add tests",
        "Do not use `dbg!`, call the network or log passwords",
        "Do not use `dbg!` because it is noisy, or `todo!`",
        "Do not use `dbg!`; do not call `g` in `f`",
        "Do not use `dbg!`. The same goes for tests.",
        "Do not add new dependencies or change the schema",
        "禁止使用 `dbg!` 或修改公共接口",
    ];
    assert_eq!(partial.into_iter().filter(|text| !is_partial(text)).collect::<Vec<_>>(), [""; 0]);
    let whole = [
        "Do not use `a`, `b`, or `c`.",
        "Do not use or import `a`",
        "`a` and `b` are banned",
        "Do not use `a`; prefer `b` or `c`",
        "Do not use `a`, use `b` instead",
        "Do not use `a` because it does not scale",
        "Do not use `a` in `src/a` or `src/b`, even in tests",
        "Do not use `a`; it is fine in `main.rs`",
        "Do not use debug macros, such as `a!`",
        "Do not use `dbg!`. The same goes for `.unwrap()`.",
        "Do not use `dbg!` because it is noisy, nor `.unwrap()`",
        "禁止使用 `a`，改用 `b`",
        "Never introduce any third-party crates; use `std`",
        "New dependencies are not allowed",
        "不引入新依赖到 Cargo.toml",
    ];
    assert_eq!(whole.into_iter().filter(is_partial).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_span_may_list_patterns_and_a_cited_file_narrows_nothing() {
    expect(
        ClauseKind::MustNot,
        "Do not use `unwrap()/expect()` => unwrap() | expect()
         Do not use `.unwrap(), .expect()` => .unwrap() | .expect()
         Do not use `panic!/todo!` => panic! | todo!
         Do not use `f(a, b)` or `Map<K, V>` => f(a, b) | Map<K, V>
         Do not use `unwrap|expect` =>
         Do not use `*_unchecked` => *_unchecked
         Do not use `.unwrap()` as is done in `src/core/c.rs` => .unwrap()
         Do not use `a` as `src/c.rs` does => a
         Do not use `a` like in `src/c.rs` => a",
    );
}

#[test]
fn a_ban_that_is_denied_is_none() {
    for kind in [ClauseKind::Must, ClauseKind::MustNot] {
        expect(
            kind,
            "`.unwrap()` is not forbidden =>
             `.unwrap()` isn't banned =>
             不禁止使用 `.unwrap()` =>
             No need to avoid `.unwrap()` =>
             Do not use `a`; `b` is not forbidden => a",
        );
    }
}

proptest::proptest! {
    #[test]
    fn no_text_makes_the_reader_panic(text in "(Do not use |no |禁止|在|除外|`|a|İ|é|\\.unwrap|f32|src/|[ -/:（）]){0,14}") {
        let clause = Clause::new(ClauseKind::MustNot, format!("{text} dep"), 1);
        says_more(&clause, bans_new_dependencies(&clause));
        assert!(code_rule(&clause).is_none_or(|rule| rule.bans.iter().all(|ban| text.to_lowercase().contains(&ban.pattern.to_lowercase()))));
    }
}

#[test]
fn a_phrase_between_commas_does_not_hide_the_ban() {
    expect(
        ClauseKind::MustNot,
        "Do not use, anywhere in this crate, `a()` or `b()` => a() | b()
         Do not, under any circumstances, call `a()`; prefer `b()` => a()
         Never use, in `src/a/`, `src/b/`, or `src/c/`, `a()` => a() +src/a/ +src/b/ +src/c/
         Do not use, even in tests, `a()` => a() Included
         Do not use, except in `main.rs`, `a()` => a() -main.rs
         Do not use, unless it is needed, `a()` =>",
    );
    assert!(!says_more(&Clause::new(ClauseKind::MustNot, "Do not use, anywhere in this crate, `a()`", 1), false));
}
