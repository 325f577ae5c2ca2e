//! Parents, and what changed between two versions.

use super::*;

const ORG: &str = "spec: org\nname: Acme\n---\n## Constraints\n### Must NOT\n- No secrets\n";
const PROJECT: &str = "spec: project\nname: shop\ninherits: org\n---\n## Decisions\n- SQLite\n## Boundaries\n### Allowed\n- docs/**\n\
                       ### Forbidden\n- golden/**\n## Out of Scope\n- Billing\n";

fn inheriting(parent: &str) -> Result<Contract, Problem> {
    let child = format!("spec: task\ninherits: {parent}\n---\n## Intent\nDo.\n## Decisions\n- Redis\n{CRITERIA}");
    load_among(&[("api/tasks/a.spec", &child), ("specs/project.spec.md", PROJECT), ("org.spec", ORG)])
}

#[test]
fn constraints_decisions_and_forbidden_paths_are_inherited() {
    let contract = inheriting("project").unwrap();
    let origins = contract
        .clauses()
        .iter()
        .map(|clause| (clause.text.as_str(), clause.inherited_from.as_ref().map(RepoPath::as_str)));
    let project = Some("specs/project.spec.md");
    assert_eq!(
        origins.collect::<Vec<_>>(),
        [("No secrets", Some("org.spec")), ("SQLite", project), ("golden/**", project), ("Redis", None)]
    );
    assert!(!contract.path_rules().has_allow_list());
    let page = contract.to_markdown();
    assert!(
        page.contains("## Boundaries (from specs/project.spec.md)\n\n### Forbidden\n\n- golden/**\n\n## Decisions\n"),
        "{page}"
    );
    assert_eq!(restore(&contract.sources).unwrap().to_markdown(), page);
}

#[test]
fn a_parent_is_found_by_its_name_or_path_but_never_guessed() {
    for parent in ["shop", "Project", "../../specs/project.spec.md"] {
        assert_eq!(inheriting(parent).unwrap().sources.len(), 3, "{parent}");
    }
    let problem = inheriting("porject").unwrap_err();
    assert_eq!((problem.line, problem.text.as_str()), (2, "inherits: porject"));
}

#[test]
fn a_cycle_is_refused() {
    let (a, b) = ("spec: task\ninherits: b\n---\n", "spec: project\ninherits: a\n---\n");
    assert!(load_among(&[("a.spec", a), ("b.spec", b)]).unwrap_err().cause.ends_with("a.spec → b.spec → a.spec"));
    assert!(load_among(&[("b.spec", a)]).unwrap_err().cause.contains("cycle"));
}

#[test]
fn a_contract_outside_the_repository_finds_its_parent() {
    let child = "spec: task\ninherits: org\n---\n";
    assert_eq!(load_among(&[("/x/y/a.spec", child), ("/x/org.spec", ORG)]).unwrap().sources.len(), 2);
}

#[test]
fn changes_are_told_by_meaning() {
    let text = format!(
        "{FRONT}## Intent\nDo it.\n## Constraints\n- Be brief\n## Boundaries\nAllowed: src/**\nForbidden: db/**\n{CRITERIA}"
    );
    let earlier = load_text(&text).unwrap();
    for (old, new, wanted) in [
        ("Twice is", "Once is", "scenario removed: Twice is refused\nscenario added: Once is refused"),
        ("refuses", "passes", "selector changed: Twice is refused: refuses → passes"),
        ("an error", "nothing", "steps changed: Twice is refused: Then an error is shown → Then nothing is shown"),
        ("src/**", "src/**, ci/**", "boundary widened: ci/** is now allowed"),
        ("Allowed: src/**\n", "", "boundary widened: the allow-list with src/** is gone"),
        ("Forbidden: db/**\n", "", "boundary widened: db/** is no longer forbidden"),
        ("- Be brief\n", "", "rule dropped: Be brief"),
        ("---", "tags: [done]\n---", "tags changed: none → [done]"),
        ("Do it.", "Skip it.", "intent changed"),
        ("- Be brief", "* Be\n  brief", "text changed, with the same rules and scenarios: specs/task.spec.md"),
        ("\n", "\r\n", ""),
    ] {
        let later = load_text(&text.replace(old, new)).unwrap();
        assert_eq!(later.changes_since(&earlier).join("\n"), wanted);
        assert_eq!(later.is_done(), new.contains("done"));
    }
}
