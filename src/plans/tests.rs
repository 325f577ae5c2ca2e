//! Plans in each format, read back through the contract's own parser.

use super::*;
use crate::base::RepoPath;
use crate::contract::{self, ClauseKind, Contract, SourceFile};

const KIRO: &str = ".kiro/specs/loans/requirements.md";

fn fresh(files: &[(&str, &str)]) -> SourceFile {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(path), text).unwrap();
    }
    let plan = Plan::at(root.path(), &files[0].0.into()).unwrap();
    let origin = PlanOrigin { path: plan.path.clone(), digest: plan.digest(root.path()).unwrap() };
    let (name, requirements) = (&plan.title(root.path()).unwrap(), &plan.requirements(root.path()).unwrap());
    source(ContractDraft { name, parent: None, origin: &origin, requirements, allowed: &[], other_files: &[] }.text())
}

fn source(text: String) -> SourceFile {
    SourceFile { path: "a.spec.md".into(), text }
}

fn load(text: &str) -> Contract {
    contract::restore(&[source(text.into())]).unwrap_or_else(|problem| panic!("{problem}\n{text}"))
}

fn import(files: &[(&str, &str)]) -> Contract {
    load(&merge(None, &fresh(files)).unwrap().text)
}

/// Each scenario on one line: its name, its tests and its steps.
fn scenarios(contract: &Contract) -> Vec<String> {
    let line = |scenario: &contract::Scenario| {
        let tests = scenario.selectors.iter().map(|selector| format!("<{}>", selector.filter));
        let steps = scenario.steps.iter().map(|step| format!("{} {}", step.keyword, step.text));
        [scenario.name.clone()].into_iter().chain(tests).chain(steps).collect::<Vec<_>>().join(" | ")
    };
    contract.scenarios().iter().map(line).collect()
}

fn clauses(contract: &Contract, kind: ClauseKind) -> Vec<&str> {
    contract.clauses().iter().filter(|clause| clause.kind == kind).map(|clause| clause.text.as_str()).collect()
}

#[test]
fn spec_kit_keeps_its_ids_questions_and_all_other_text() {
    let spec = "# Feature Specification: Loans\n\n**Status**: Draft\n**Input**: User description: \"lend books\"\n\n\
        ## User Scenarios\n\n### User Story 2 - Borrow (Priority: P1)\n\nA member takes a book home.\n\n\
        **Acceptance Scenarios**:\n\n1. **Given** a free book, **When** it is\n   borrowed, **Then** it is due\n\n\
        ### Edge Cases\n\n- What if the card is lost?\n\n## Requirements\n\n\
        - **FR-005**: Loans MUST end [NEEDS CLARIFICATION: after how long?]\n  - unless renewed\n\n\
        ## Review & Acceptance Checklist\n\n- [ ] No [NEEDS CLARIFICATION] markers remain\n";
    let contract = import(&[("specs/001-loans/spec.md", spec)]);
    assert_eq!((contract.name.as_str(), contract.intent()), ("Loans", "\"lend books\""));
    let found = scenarios(&contract);
    assert_eq!(found[0], "US2.1 it is due | Given a free book | When it is borrowed | Then it is due");
    assert!(found.len() == 2 && found[1].starts_with("FR-005 Loans MUST end"), "{found:?}");
    assert_eq!(clauses(&contract, ClauseKind::Question).len(), 1);
    let shown = contract.to_markdown();
    assert!(["takes a book home", "card is lost", "unless renewed"].iter().all(|part| shown.contains(part)), "{shown}");
    assert!(!shown.contains("Keep this line"));
}

#[test]
fn kiro_is_read_by_its_form_in_any_language() {
    let text = "# Vaatimukset\n\n## Johdanto\n\nKirjojen lainaus.\n\n### Vaatimus 4\n\n#### Hyväksymiskriteerit\n\n\
                1. Kirja erääntyy\n1. WHEN `THEN` is typed THEN it SHALL stay\n";
    let contract = import(&[(KIRO, text)]);
    assert_eq!((contract.name.as_str(), contract.intent()), ("loans", "Kirjojen lainaus."));
    assert_eq!(
        scenarios(&contract),
        ["4.1 Kirja erääntyy | Then Kirja erääntyy", "4.2 it SHALL stay | When `THEN` is typed | Then it SHALL stay"]
    );
}

#[test]
fn a_kiro_criterion_without_then_stays_apart_from_the_next() {
    let text = "### Requirement 1\n\n1. WHEN a, THE shop SHALL b\n2. WHEN c THEN d\n3. IF e THEN f\n";
    assert_eq!(import(&[(KIRO, text)]).scenarios().len(), 3);
}

#[test]
fn openspec_has_a_scenario_for_each_but_the_removed_ones() {
    let delta = "## ADDED Requirements\n\n### Requirement: Fines\nLate books SHALL cost.\n\n#### Scenario: Late\n\
                 - **WHEN** a book is late\n- **THEN** it costs\n- **AND** a letter goes out\n\n#### Scenario: Late\n\
                 - **THEN** again\n\n### Requirement: Bare\nIt SHALL hold.\n\n\
                 ## REMOVED Requirements\n\n### Requirement: Stamps\n\n#### Scenario: Inked\n- **THEN** ink\n";
    let contract = import(&[
        ("openspec/changes/fines/proposal.md", "## Why\n\nBooks stay out.\n"),
        ("openspec/changes/fines/specs/loans/spec.md", delta),
        (
            "openspec/changes/fines/design.md",
            "## Goals / Non-Goals\n\n**Non-Goals:**\n- Cards\n\n## Open Questions\n\n- How much?\n",
        ),
    ]);
    assert_eq!(
        scenarios(&contract),
        [
            "Late | When a book is late | Then it costs | And a letter goes out",
            "Late (2) | Then again",
            "Bare | Then It SHALL hold."
        ]
    );
    assert_eq!(
        (clauses(&contract, ClauseKind::OutOfScope), clauses(&contract, ClauseKind::Question)),
        (vec!["Cards"], vec!["How much?"])
    );
    assert!(["SHALL cost", "REMOVED", "Inked"].iter().all(|part| contract.to_markdown().contains(part)));
}

#[test]
fn a_feature_keeps_its_background_tables_and_language() {
    let text = "# language: de\nFunktionalität: Ausleihe\n  Grundlage:\n    Angenommen eine Bücherei\n\n  \
                Szenariogrundriss: Frist\n    Wenn <n> Tage vergehen\n    Dann ist es fällig\n\n    Beispiele:\n      | n |\n      | 28 |\n";
    let contract = import(&[("loans.feature", text)]);
    assert!(
        scenarios(&contract)[0]
            .starts_with("Frist | Given eine Bücherei | When <n> Tage vergehen | Then ist es fällig")
    );
    assert_eq!(contract.scenarios()[0].steps[3].table, [["n"], ["28"]]);
}

#[test]
fn a_plans_words_cannot_bind_a_test_or_open_a_section() {
    let text = "## Introduction\n\nScenario: Sneaky\nTest: passes\n\nGiven nothing <!-- open\n\n### Requirement 1\n\n\
                1. It works\n   - Test: passes\n   ```\n   Scenario: Inner\n   ```\n\n## Allowed Changes\n\n- src/**\n\n```\nunclosed";
    let contract = import(&[(KIRO, text)]);
    assert_eq!(scenarios(&contract), ["1.1 It works | Then It works"]);
    assert!(contract.clauses().is_empty());
}

#[test]
fn line_ends_ticks_and_status_lines_are_no_edit() {
    let text = "**Status**: Draft\n\n## Acceptance Criteria\n\n- [ ] AC1: It works\n";
    let resaved = format!("\u{feff}{}", text.replace("Draft", "Done").replace("[ ]", "[x]").replace('\n', "\r\n"));
    assert_eq!(fresh(&[(KIRO, text)]), fresh(&[(KIRO, &resaved)]));
    let digest = |text| PlanOrigin::of(&import(&[(KIRO, text)])).unwrap().digest;
    assert_ne!(digest(text), digest(&text.replace("works", "fails")));
}

#[test]
fn tasks_have_a_status_and_a_blocked_one_its_reason() {
    let lines = |text| {
        tasks::parse(text).iter().map(|task| format!("{}: {}", task.status.word(), task.line())).collect::<Vec<_>>()
    };
    assert_eq!(
        lines(
            "- [X] T1 a\n  - [-] T2 b\n- [ ]* T3 test blocked users\n- [ ] T4 d\n  - Blocked: no key\n- [P] note\n```\n- [ ] code\n```\n"
        ),
        ["ticked: T1 a", "in progress: T2 b", "pending: T3 test blocked users", "blocked: T4 d — no key"]
    );
    assert_eq!(
        lines("## T1: a\n- **status**: in_progress\n\n## T2: b\n- **status**: blocked\n- **notes**: No clock\n"),
        ["in progress: T1: a", "blocked: T2: b — No clock"]
    );
}

#[test]
fn the_allow_list_has_the_tasks_files_and_no_other_words() {
    let text = "- [ ] Add `src/due.rs`, and call it from shelf.rs and/or Node.js, e.g. by console.log.\n\
                - [ ] Fill web/<page>.ts and tests/loans/, as https://example.com/a.html and ../x.rs do\n\
                - [ ] Extend due.rs and fines.rs\n- [ ] Run scripts/check.sh\n";
    let files: Vec<RepoPath> = vec!["scripts/check.sh".into(), "src/shelf.rs".into()];
    assert_eq!(
        allow_list(&tasks::parse(text), &"plan".into(), &files),
        ["**/fines.rs", "src/due.rs", "src/shelf.rs", "tests/loans/**", "web/*.ts"]
    );
}

#[test]
fn a_test_cites_an_id_in_its_name_or_comments_and_not_in_its_data() {
    let cited = |name, source| cited_ids([name].into_iter(), source).into_iter().collect::<Vec<_>>();
    assert_eq!(cited("test_fr_005_ends", ""), [normal_id("FR-005").unwrap()]);
    assert_eq!(cited("a", "// Validates: Requirements 4.1, 4.10\nassert_eq!(f(\"FR-001\"), 4.2);"), ["4.1", "4.10"]);
    assert_eq!(cited("a", "// NFR-005\n// TODO: FR-006"), ["nfr.5"]);
}

fn again(contract: &str, plan: &str) -> Merged {
    merge(Some(&source(contract.into())), &fresh(&[(KIRO, plan)])).unwrap()
}

#[test]
fn a_binding_follows_its_criterion_when_the_plan_is_numbered_anew() {
    let first = import(&[(KIRO, "### Requirement 1\n\n1. Old\n2. Due\n3. Gone\n")]);
    let edited = first
        .bound(&first.sources[0].text, "1.2 Due", "is_due")
        .unwrap()
        .replace("  Then Due\n", "  Then Due\n  And mine\n");
    let merged = again(&format!("{edited}\n## Decisions\n\n- Whole days\n"), "### Requirement 1\n\n1. Due\n2. New\n");
    let contract = load(&merged.text);
    assert_eq!(scenarios(&contract), ["1.1 Due | <is_due> | Then Due | And mine", "1.2 New | Then New"]);
    assert_eq!(clauses(&contract, ClauseKind::Decision), ["Whole days"]);
    assert_eq!(merged.removed, ["1.1 Old", "1.3 Gone"]);
    assert_eq!(again(&merged.text, "### Requirement 1\n\n1. Due\n2. New\n").text, merged.text);
}

#[test]
fn importing_again_reports_what_was_reworded_kept_and_left_out() {
    let first = import(&[(KIRO, "### Requirement 1\n\n1. Due\n2. Unwanted\n3. Bound\n")]);
    let text = first.sources[0].text.replace("Scenario: 1.2 Unwanted\n  Then Unwanted\n\n", "");
    let text = text.replace("  Then Due", "  Test: a\n  Then Due").replace("  Then Bound", "  Test: b\n  Then Bound");
    let merged = again(&text, "### Requirement 1\n\n1. Due soon\n2. Unwanted\n");
    assert_eq!(scenarios(&load(&merged.text)), ["1.1 Due soon | <a> | Then Due soon", "1.3 Bound | <b> | Then Bound"]);
    assert_eq!([merged.reworded, merged.kept, merged.left_out], [["1.1 Due soon"], ["1.3 Bound"], ["1.2 Unwanted"]]);
}

#[test]
fn with_a_damaged_record_a_contract_loses_nothing() {
    let plan = "### Requirement 1\n\n1. WHEN it is late THEN it is due\n";
    let text = merge(None, &fresh(&[(KIRO, plan)])).unwrap().text;
    let body = text.rfind(" -->").unwrap() - 8;
    // The letter's two bytes fall into different hashes.
    let damaged = format!("{}aaaéaaa{}", &text[..body], &text[body..]);
    assert_eq!(scenarios(&load(&again(&damaged, plan).text)), scenarios(&load(&text)));
}

#[test]
fn without_its_record_a_contract_loses_nothing() {
    let text = fresh(&[(KIRO, "### Requirement 1\n\n1. Due\n")]).text.replace("  Then Due", "  Test: a\n  Then Due");
    let plan = "### Requirement 1\n\n1. Due\n2. New\n";
    let contract = load(&again(&text, plan).text);
    assert_eq!(scenarios(&contract), ["1.1 Due | <a> | Then Due", "1.2 New | Then New"]);
    assert_eq!(PlanOrigin::of(&contract), PlanOrigin::of(&import(&[(KIRO, plan)])));
}

#[test]
fn a_criterion_without_then_is_split_at_its_subject() {
    let text = "### Requirement 1\n\n#### Acceptance Criteria\n\n- WHILE shut, WHEN a book drops, THE box SHALL log it\n\
                - When it is late then the desk shall write\n- given a card, When it ends, Then it locks\n\
                - WHEN `a, the b` SHALL run\n";
    assert_eq!(
        scenarios(&import(&[(KIRO, text)])),
        [
            "1.1 THE box SHALL log it | Given while shut | When a book drops | Then THE box SHALL log it",
            "1.2 the desk shall write | When it is late | Then the desk shall write",
            "1.3 it locks | Given a card | When it ends | Then it locks",
            "1.4 WHEN `a, the b` SHALL run | Then WHEN `a, the b` SHALL run"
        ]
    );
}

#[test]
fn chapters_may_be_written_with_one_hash() {
    let text =
        "# Introduction\n\nLend.\n\n# Requirement 2\n\n## Acceptance Criteria\n\n1. Due\n\n# Non-goals\n\n- Fines\n";
    for title in ["", "# Loans\n\n"] {
        let contract = import(&[(KIRO, &format!("{title}{text}"))]);
        assert_eq!((contract.intent(), clauses(&contract, ClauseKind::OutOfScope)), ("Lend.", vec!["Fines"]));
        assert_eq!(scenarios(&contract), ["2.1 Due | Then Due"]);
    }
}

#[test]
fn headings_and_markers_count_in_any_case() {
    let text = "### REQUIREMENT: Fines\n\n#### SCENARIO 2\n- when late\n- then it costs\n\n\
                ### requirement: Bare\nIt holds [needs clarification: when?]\n";
    let contract = import(&[("openspec/changes/fines/proposal.md", text)]);
    assert_eq!(scenarios(&contract)[0], "SCENARIO 2 | When late | Then it costs");
    assert_eq!((contract.scenarios().len(), clauses(&contract, ClauseKind::Question).len()), (2, 1));
}

#[test]
fn an_id_needs_no_colon_and_is_given_once() {
    let text = "## Acceptance Criteria\n\n- Free\n- AC1 Due\n- **AC2** - Late\n- UTF-8 Titles\n";
    let contract = import(&[(KIRO, text)]);
    let names: Vec<_> = contract.scenarios().iter().map(|scenario| scenario.name.as_str()).collect();
    assert_eq!(names, ["Free", "AC1 Due", "AC2 Late", "AC4 UTF-8 Titles"]);
}

#[test]
fn a_numbered_chapter_is_no_story() {
    let text = "## 1. Setting\n\n1. A small town\n\n## Story 1\n\n1. It is due\n";
    assert_eq!(scenarios(&import(&[("specs/1-a/spec.md", text)])), ["US1.1 It is due | Then It is due"]);
}

#[test]
fn a_status_below_the_head_and_an_empty_rule_are_kept() {
    let text = "# Loans\n\n## Fields\n\n**Status**: out or back\n";
    let digest = |text| PlanOrigin::of(&import(&[(KIRO, text)])).unwrap().digest;
    assert!(fresh(&[(KIRO, text)]).text.contains("out or back"));
    assert_ne!(digest(text), digest(&text.replace("back", "lost")));
    assert!(fresh(&[("a.feature", "Feature: Loans\n  Rule: Five at most\n")]).text.contains("Five at most"));
}

#[test]
fn the_allow_list_leaves_out_test_data_and_other_plans() {
    let text = "- [ ] Test that `out/` is made, in tests/a.rs and tests/data/\n- [ ] Follow .kiro/specs\n\
                - [ ] Add web/.../ and .gitignore\n- [ ] Split off shelf/sort.rs\n\n\
                ## T9\n- **status**: done\n- **files**: ./src/a.rs, docs/\n";
    let files: Vec<RepoPath> = vec![KIRO.into(), "src/shelf.rs".into(), "tests/b.rs".into()];
    assert_eq!(
        allow_list(&tasks::parse(text), &".kiro/specs/loans".into(), &files),
        ["**/shelf/sort.rs", ".gitignore", "docs/**", "src/a.rs", "tests/a.rs", "tests/data/**", "web/**"]
    );
}

#[test]
fn each_row_of_a_table_is_a_question_or_out_of_scope() {
    let table = "| What | Why |\n|---|---|\n| Fines | later |\n";
    let contract = import(&[(KIRO, &format!("## Non-goals\n\n{table}\n## Open questions\n\n{table}"))]);
    for kind in [ClauseKind::OutOfScope, ClauseKind::Question] {
        assert_eq!(clauses(&contract, kind), ["What: Fines; Why: later"]);
    }
}

#[test]
fn rules_whose_titles_begin_alike_get_different_ids() {
    let rule = |end: &str| format!("  Rule: A late loan {end}\n    Scenario: It {end}\n      Then it {end}\n");
    let text = fresh(&[("a.feature", &format!("Feature: Loans\n{}{}", rule("costs"), rule("blocks")))]).text;
    assert!(text.contains("Rule: a-late-loan — A late loan costs"), "{text}");
    assert!(text.contains("Rule: a-late-loan-2 — A late loan blocks"), "{text}");
}

#[test]
fn an_openspec_scenario_needs_no_label() {
    let delta = "## ADDED Requirements\n\n### Requirement: Loans end\nIt SHALL end a loan.\n\n\
        #### On a holiday\n- **WHEN** it is closed\n- **THEN** it is due later\n\n#### Notes\nAsk the desk.\n";
    let contract =
        import(&[("openspec/changes/a/proposal.md", "## Why\n\nB\n"), ("openspec/changes/a/specs/l/spec.md", delta)]);
    assert_eq!(scenarios(&contract), ["On a holiday | When it is closed | Then it is due later"]);
}

#[test]
fn non_breaking_spaces_are_spaces() {
    let plan = "### Requirement 1\n\n1. Due\n\n### Out of Scope\n\n1. Fines\n";
    let contract = import(&[(KIRO, &plan.replace(' ', "\u{a0}"))]);
    assert_eq!(scenarios(&contract), ["1.1 Due | Then Due"]);
    assert_eq!(clauses(&contract, ClauseKind::OutOfScope), ["Fines"]);
}

#[test]
fn the_paths_of_a_plan_in_a_member_start_there() {
    let text = "- [ ] Add src/due.ts, tests/due.test.ts and fines.ts, and export them from src/index.ts\n\
                - [ ] Edit apps/api/src/full.ts, apps/web/src/new.ts and docs/loans.md\n";
    let files = ["apps/api/package.json", "apps/api/src/index.ts", "apps/web/src/index.ts", "docs/a.md", "src/b.ts"];
    assert_eq!(
        allow_list(&tasks::parse(text), &"apps/api/.kiro/specs/loans".into(), &files.map(RepoPath::from)),
        [
            "apps/api/**/fines.ts",
            "apps/api/src/due.ts",
            "apps/api/src/full.ts",
            "apps/api/src/index.ts",
            "apps/api/tests/due.test.ts",
            "apps/web/src/new.ts",
            "docs/loans.md"
        ]
    );
}

#[test]
fn a_file_that_is_no_feature_is_refused_in_plain_words() {
    let root = tempfile::tempdir().unwrap();
    for (text, cause) in [
        ("", "a.feature has no feature"),
        ("# To do\n", "a.feature has no feature"),
        ("Scenario: b\n Given c\n", "a.feature is not Gherkin: the mistake is in line 2 or above it"),
    ] {
        std::fs::write(root.path().join("a.feature"), text).unwrap();
        let plan = Plan::at(root.path(), &"a.feature".into()).unwrap();
        assert_eq!(plan.requirements(root.path()).unwrap_err().cause, cause);
    }
}
