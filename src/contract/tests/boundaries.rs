//! Path rules: what counts as one, and what each matches.

use super::*;

fn under(heading: &str, rule: &str) -> Contract {
    task(&format!("## Boundaries\n### {heading}\n- {rule}\n"))
}

fn allows(contract: &Contract, path: &str) -> bool {
    contract.path_rules().allowing(&path.into()).is_some()
}

fn forbids(contract: &Contract, path: &str) -> bool {
    contract.path_rules().forbidding(&path.into()).is_some()
}

#[test]
fn every_form_of_rule_names_its_path_and_no_other() {
    for (rule, path, other) in [
        ("db/**", "db/a/密钥.sql", "db2/a.sql"),
        ("db/", "db/1.sql", "a/db/1.sql"),
        ("db", "db/a/1.sql", "db.rs"),
        ("src/auth", "src/auth/a.rs", "src/author.rs"),
        ("src/*.rs", "src/a.rs", "src/a/b.rs"),
        ("src/**.rs", "src/a/b.rs", "src/a.md"),
        ("crates/*/", "crates/a/src/b.rs", "crates/README.md"),
        ("Makefile", "Makefile", "Makefile.am"),
        (".env", ".env", ".envrc"),
        ("db/{a, b}.sql", "db/b.sql", "db/c.sql"),
        ("db/v[0-9].sql", "db/v1.sql", "db/vx.sql"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("app/(shop)/[...slug]/**", "app/(shop)/[...slug]/page.tsx", "app/shop/a/page.tsx"),
        ("`My Docs/read me.md`", "My Docs/read me.md", "My"),
        ("src\\auth\\*.rs", "src/auth/a.rs", "src/a.rs"),
        ("./src/a.rs", "src/a.rs", "b/src/a.rs"),
        ("/Cargo.toml", "Cargo.toml", "b/Cargo.toml"),
        ("`db/**` — schema, see docs/a.md", "db/1.sql", "docs/a.md"),
        ("db/**（表结构）", "db/1.sql", "a"),
        ("db/(新增 场景)", "db/1.sql", "a"),
        ("db/**: schema", "db/1.sql", "schema"),
        ("**db/1.sql**", "db/1.sql", "a"),
        ("[ ] \"db/1.sql\".", "db/1.sql", "a"),
        ("docs/**, db/**", "db/1.sql", "a"),
        ("`a.rs` (new) + `b.rs`", "b.rs", "new"),
        ("a.rs, b.rs, and c.rs", "c.rs", "and"),
        ("a.rs、b.rs和c.rs 或 文档/d.md", "文档/d.md", "a"),
    ] {
        let (allowing, forbidding) = (under("Allowed", rule), under("Forbidden", rule));
        assert!(allows(&allowing, path) && !allows(&allowing, other), "allowing {rule}");
        assert!(forbids(&forbidding, path) && !forbids(&forbidding, other), "forbidding {rule}");
        assert_eq!((forbidding.unchecked(), forbidding.code_rules()), (vec![], vec![]), "{rule}");
    }
}

#[test]
fn only_a_forbidden_name_matches_at_any_depth() {
    for (rule, path) in [("*.lock", "web/yarn.lock"), (".env", "api/.env"), ("vendor", "a/vendor/b.go")] {
        assert!(forbids(&under("Forbidden", rule), path) && !allows(&under("Allowed", rule), path), "{rule}");
    }
}

#[test]
fn an_allow_list_takes_labels_and_any_comment() {
    for rule in ["修改：`src/a.rs`（追加）", "New file: src/a.rs", "**Modify:** src/a.rs", "src/a.rs only for the flag"]
    {
        assert!(allows(&under("Allowed", rule), "src/a.rs"), "{rule}");
    }
}

#[test]
fn no_path_is_guessed_out_of_a_sentence() {
    let anywhere = [
        "Tests for `src/a.rs`",
        "不要修改src/a.rs",
        "CI/CD settings",
        "None",
        "https://a.example/b",
        "`cargo test -p a/b`",
        "`src/a.rs` must not change",
        "`Config` gains a field",
    ];
    for rule in anywhere {
        for heading in ["Allowed", "Forbidden"] {
            let contract = under(heading, rule);
            assert!(contract.path_rules().is_empty(), "{heading}: {rule}");
            assert_eq!(contract.unchecked().len() + contract.code_rules().len(), 1, "{heading}: {rule}");
        }
    }
    for rule in ["`src/a.rs` keeps its exports", "Do not modify `src/a.rs`", "Do not log in:\n  - src/a.rs"] {
        assert!(under("Forbidden", rule).path_rules().is_empty(), "{rule}");
    }
}

#[test]
fn names_nested_in_a_folder_add_nothing_outside_it() {
    let contract = under("Allowed", "src/auth/ (new)\n  - `mod.rs`, `login.rs`\n- No new dependencies");
    assert!(allows(&contract, "src/auth/mod.rs") && !allows(&contract, "mod.rs"));
    assert!(contract.unchecked().is_empty() && contract.dependency_rule().is_some());
}

#[test]
fn code_under_forbidden_is_no_path() {
    for rule in ["`.unwrap()`", "`dbg!`", "`std::fs`"] {
        let contract = under("Forbidden", rule);
        assert!(contract.path_rules().is_empty() && contract.code_rules().len() == 1, "{rule}");
    }
}

#[test]
fn a_heading_that_forbids_or_excludes_ends_the_allow_list() {
    for heading in ["Disallowed", "Not allowed", "不动的文件", "Files that may not change", "Read-only", "Out of Scope"]
    {
        let contract = task(&format!("## Boundaries\n### Allowed\n- src/**\n### {heading}\n- db/**\n"));
        assert_eq!(
            (allows(&contract, "db/a"), forbids(&contract, "db/a")),
            (false, heading != "Out of Scope"),
            "{heading}"
        );
    }
}

#[test]
fn labels_fences_tables_and_bare_lines_hold_rules() {
    for body in [
        "Allowed:\nsrc/**\ntests\nForbidden:\ndb/**\n",
        "- Allowed:\n  - src/**\n  - tests/\n- Forbidden: db/**\n",
        "**Allowed:** src/**, tests/\n**Forbidden:** db/**\n",
        "### Allowed\nThese files:\nsrc/** (all)\ntests/\n\nThe following must not be changed:\n- db/**\n",
        "### Allowed\n```\nsrc/**  # all\ntests/\n```\n### Forbidden\n| Path | Why |\n|--|--|\n| `db/**` | frozen |\n",
        "| Allowed | Forbidden |\n|--|--|\n| src/** | db/** |\n| tests/ | |\n",
        "| Path | Allowed |\n|--|--|\n| src/** | yes |\n| tests/ | yes |\n| db/** | no |\n",
    ] {
        let contract = task(&format!("## Boundaries\n{body}"));
        assert!(allows(&contract, "src/a") && allows(&contract, "tests/a") && !allows(&contract, "db/a"), "{body}");
        assert!(forbids(&contract, "db/a") && !forbids(&contract, "src/a"), "{body}");
        assert_eq!(contract.unchecked(), [], "{body}");
    }
}

#[test]
fn overlap_needs_one_path_that_both_can_name() {
    for (a, b, meet) in [
        ("src/auth/**", "src/**/login.rs", true),
        ("src/auth", "src/auth/a.rs", true),
        ("src/{a,b}.rs", "src/b*", true),
        ("**", "README.md", true),
        ("src/*.rs", "src/a/b.rs", false),
        ("src/lib.rs", "**/main.rs", false),
        ("data/1/**", "data/10/**", false),
        ("**/*.md", "src/*.rs", false),
    ] {
        let (first, second) = (under("Allowed", a), under("Allowed", b));
        assert_eq!(first.path_rules().overlap(second.path_rules()), meet.then(|| (a.into(), b.into())));
        assert_eq!(second.path_rules().overlap(first.path_rules()).is_some(), meet, "{b} and {a}");
    }
}

#[test]
fn all_that_no_gate_judges_is_unchecked() {
    let contract = load_text(
        "spec: task\nrisk: A\nsatisfies: [r-1]\ntest_command: make\n---\n## Constraints\n- Keep it:\n  - small\n- Do not use `dbg!`\n\
         ## Decisions\n- SQLite\n## Boundaries\n### Allowed\n- src/** except src/a.rs\n### Forbidden\n- Do not add new dependencies\n\
         ### Symbols\n- a::b\n",
    )
    .unwrap();
    let unchecked: Vec<_> = contract.unchecked().into_iter().map(|clause| clause.text).collect();
    assert_eq!(
        unchecked,
        ["Keep it: small", "src/** except src/a.rs", "a::b", "risk: A", "satisfies: [r-1]", "test_command: make"]
    );
    assert_eq!((contract.code_rules().len(), contract.dependency_rule().map(|clause| clause.line)), (1, Some(16)));
}

#[test]
fn a_limit_on_an_allowed_path_is_unchecked() {
    let contract =
        task("## Boundaries\n### Allowed\n- `a.rs` — only change `f`\n- `b.rs`——只改 `f`\n- `only/c.rs` (new)\n");
    assert_eq!(contract.unchecked().len(), 2);
    assert!(["a.rs", "b.rs", "only/c.rs"].iter().all(|path| contract.path_rules().allowing(&(*path).into()).is_some()));
}

#[test]
fn lint_suggests_no_rewrite_that_drops_an_exception() {
    let advice = |rule: &str| task(&format!("## Boundaries\n### Forbidden\n- {rule}\n{CRITERIA}")).lint().to_text();
    assert!(advice("Do not modify `a.rs` (frozen)").contains("list the paths alone"));
    assert!(!advice("Do not modify `a.rs` (except its tests)").contains("list the paths alone"));
}
