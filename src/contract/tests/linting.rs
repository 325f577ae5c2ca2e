//! Lint rules, the score, and the templates that must satisfy both.

use super::*;

fn rules(contract: &Contract) -> Vec<&'static str> {
    contract.lint().diagnostics.iter().map(|found| found.rule).collect()
}

fn with_constraint(text: &str) -> String {
    format!("## Constraints\n- {text}\n{CRITERIA}")
}

fn with_outcome(text: &str) -> String {
    format!("{CRITERIA}  And {text}\n")
}

#[test]
fn each_rule_fires_alone_and_lowers_the_score() {
    let bounded = |lines: &str| format!("## Boundaries\n{lines}\n{CRITERIA}");
    for (rule, body) in [
        ("vague-verb", with_constraint("Handle the user")),
        ("vague-verb", with_constraint("处理 user")),
        ("unquantified", with_constraint("The user page is fast")),
        ("testability", with_outcome("the page is beautiful")),
        ("testability", with_outcome("界面美观")),
        ("determinism", with_outcome("about 10 rows come")),
        ("determinism", with_outcome("可能返回空")),
        ("coverage", with_constraint("Passwords are hashed")),
        ("decision-coverage", format!("## Decisions\n- Hash with bcrypt\n{CRITERIA}")),
        ("sycophancy", format!("## Intent\nFind all\nbugs.\n{CRITERIA}")),
        ("open-question", format!("## Questions\n- Why?\n- [x] How?\n{CRITERIA}")),
        ("explicit-test-binding", CRITERIA.replace("  Test: refuses\n", "")),
        ("scenario-presence", "## Intent\nDo.\n".into()),
        ("error-path", "## 完成条件\nScenario: A\n  Test: a\n  When it runs\n  Then it gives 42\n".into()),
        ("bdd-scenario-shape", CRITERIA.replace("When", "And")),
        ("bdd-rule-id", CRITERIA.replace("Scenario", "Rule: Only Once\nScenario")),
        ("circular-dependency", format!("{CRITERIA}  Depends: Twice is refused\n")),
        ("unknown-dependency", format!("{CRITERIA}  Depends: Nothing\n")),
        ("unknown-field-value", format!("{CRITERIA}  Review: humna\n")),
        ("unread-scenario", format!("{CRITERIA}\n```\nScenario: Hidden\n```\n")),
        ("unread-scenario", CRITERIA.replace("Scenario", "A typo\n  Test: lost\n\nScenario")),
        ("uncheckable-prohibition", bounded("### Forbidden\n- Do not modify `db/**`")),
        ("uncheckable-allowance", bounded("### Allowed\n- The signup code")),
        ("uncheckable-allowance", bounded("### Allowed\n- src/**\n- Tests under `tests/`")),
        ("unlabelled-boundary", bounded("- src/**")),
        ("unlabelled-boundary", bounded("### Allowed\n- src/**\n### Database\n- db/**")),
    ] {
        let contract = task(&body);
        assert_eq!(rules(&contract), [rule], "{body}");
        assert!(contract.lint().overall() < 1.0, "{body}");
    }
}

#[test]
fn exact_wording_draws_no_finding() {
    for body in [
        with_constraint("The user's breakfast handler lives in one process"),
        with_constraint("The user page is fast: under 200 ms"),
        with_constraint("Do not use `dbg!`"),
        with_outcome("the message is \"maybe later, nice try\" and could not be clearer"),
        CRITERIA.replace("a user", "a random user"),
    ] {
        let report = task(&body).lint();
        assert_eq!((report.overall(), report.diagnostics), (1.0, vec![]), "{body}");
    }
}

#[test]
fn a_value_that_no_given_sets_up_is_pointed_out() {
    let using = CRITERIA.replace("it signs", "\"user-7\" signs");
    assert_eq!(rules(&task(&using)), ["implicit-dep"]);
    assert!(rules(&task(&using.replace("a user", "\"user-7\""))).is_empty());
}

#[test]
fn suggestions_give_the_checkable_form() {
    let suggestion = |contract: Contract| contract.lint().diagnostics.remove(0).suggestion.unwrap();
    let forbidding = |rule| task(&format!("## Boundaries\n### Forbidden\n- {rule}\n{CRITERIA}"));
    assert!(suggestion(forbidding("不要修改 `db/**` 或 `a.rs`")).ends_with("- `db/**`, `a.rs`"));
    assert!(suggestion(forbidding("Do not call legacy_login()")).ends_with("Do not use `legacy_login()`"));
    let with_key = |key| load_text(&format!("spec: task\n{key}\n---\n{CRITERIA}")).unwrap();
    assert_eq!(suggestion(with_key("inherit: project")), "write `inherits:`");
    let advice = suggestion(with_key("test_command: ./run.sh --junit {junit} \"a b\" {selectors}"));
    assert!(advice.ends_with(r#"command = ["./run.sh", "--junit", "{report}", "a b", "{tests}"]"#), "{advice}");
    crate::settings::Settings::parse(advice.split_once('\n').unwrap().1).unwrap();
}

#[test]
fn an_ack_moves_a_warning_but_keeps_the_score_and_the_errors() {
    let body = with_outcome("the page is beautiful");
    let lint_acks = "<!-- lint-ack: testability — judged by eye -->\n<!-- lint-ack: not-ours: x -->\n<!-- lint-ack: scenario-presence -->\n";
    let (plain, acked) = (task(&body).lint(), task(&format!("{lint_acks}{body}")).lint());
    assert_eq!((acked.diagnostics.len(), acked.acknowledged.len(), acked.overall()), (0, 1, plain.overall()));
    assert!(task(lint_acks).lint().refusal(0.0).unwrap().contains("1 lint error"));
}

#[test]
fn a_report_prints_its_findings_and_refuses_a_low_score() {
    let report = task(&with_constraint("Passwords | keys are hashed")).lint();
    let start = "Spec: Signup\nQuality: 66% (determinism: 100%, testability: 100%, coverage: 0%)\nFile: specs/task.spec.md\n[WARN ] line 5: [coverage] ";
    assert!(report.to_text().starts_with(start), "{}", report.to_text());
    assert!(
        report
            .to_markdown()
            .contains("| 5 | warning | coverage | no scenario mentions \"Passwords \\| keys are hashed\" |")
    );
    assert_eq!((report.refusal(0.6), report.refusal(0.7).is_some()), (None, true));
}

#[test]
fn only_open_tasks_are_cross_checked() {
    let allowing = |path, tags, rule| {
        load_among(&[(path, &format!("spec: task\ntags: [{tags}]\n---\n## Boundaries\nAllowed: {rule}\n"))]).unwrap()
    };
    let contracts = [allowing("a", "", "src/a/**"), allowing("b", "done", "**"), allowing("c", "", "src/**/x.rs")];
    let found = cross_check(&contracts.each_ref());
    assert_eq!(
        found.iter().map(|(at, found)| (*at, found.rule, found.line())).collect::<Vec<_>>(),
        [(2, "cross-check-boundary", 5)]
    );
}

#[test]
fn every_template_loads_and_lints_cleanly_under_any_name() {
    for level in [Level::Org, Level::Project, Level::Capability, Level::Task] {
        for kind in [Template::Standard, Template::RewriteParity] {
            for language in [NaturalLanguage::English, NaturalLanguage::Chinese, NaturalLanguage::Both] {
                for name in ["signup", "say \"hi\": a # b", "'退款'", "C:\\new\\", "\"a\\\" # \"b\""] {
                    let text = template(level, kind, language, name, None);
                    let contract = load_text(&text).unwrap();
                    assert_eq!((contract.name.as_str(), contract.level), (name, level));
                    let rules: Vec<_> = contract.lint().diagnostics.iter().map(|found| found.rule).collect();
                    let is_task = matches!(level, Level::Task | Level::Capability);
                    assert_eq!(rules, Vec::from_iter(is_task.then_some("template-text")), "{text}");
                    assert_eq!(contract.unchecked().len(), usize::from(level == Level::Org), "{text}");
                }
            }
        }
    }
    let child = template(Level::Task, Template::Standard, NaturalLanguage::Both, "a", Some("project"));
    let parent = template(Level::Project, Template::Standard, NaturalLanguage::Chinese, "b", None);
    assert_eq!(load_among(&[("a.spec.md", &child), ("project.spec.md", &parent)]).unwrap().code_rules().len(), 1);
}
