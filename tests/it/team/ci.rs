//! `ci`, against a local remote and a stand-in for `gh`.

use serde_json::{Value, json};

use crate::sandbox::{Done, LIB, SETTINGS, SPEC, Sandbox, assert_holds, items, library, task};

/// Lists the comments in `comments.json`, notes each call, and keeps the body of the latest comment.
const GH: &str = r#"cd "$SANDBOX"; echo "$GH_TOKEN $*" >> calls
for last; do :; done
case "$1 $2" in
"pr view") cat comments.json ;;
*) [ ! -e read-only ] || { echo "Resource not accessible" >&2; exit 1; }; cp "${last#body=@}" comment ;;
esac"#;

fn team(settings: &str) -> (Sandbox, Sandbox) {
    let lead = Sandbox::new().with("specdeck.toml", settings).spec(task().allow("src/**")).git().published().sealed();
    lead.sync();
    lead.script("../bin/gh", GH);
    lead.write("../comments.json", r#"{"comments": []}"#);
    let developer = lead.clone_for("developer");
    (lead, developer)
}

/// As a forge makes it: one commit of the branch `work`, and no other branch.
fn checkout(repo: &Sandbox) -> Sandbox {
    repo.sh(r#"rm -rf ../ci && git init -q ../ci && cd ../ci && git remote add origin "file://$SANDBOX/origin" &&
        git fetch -q --depth=1 origin $(git -C ../origin rev-parse work) && git switch -q --detach FETCH_HEAD"#);
    repo.at("../ci")
}

/// Runs the last step of `action.yml`, as for pull request 7.
fn action(ci: &Sandbox) -> Done {
    let script = include_str!("../../../action.yml").rsplit_once("run: |").unwrap().1;
    ci.try_sh(&format!(
        r#"mkdir -p ../specdeck/bin && ln -sf "$(command -v specdeck)" ../specdeck/bin/ &&
        export PATH="$SANDBOX/bin:$PATH" RUNNER_TEMP="$SANDBOX" GITHUB_STEP_SUMMARY="$SANDBOX/summary" &&
        export TARGET=main NUMBER=7 SPECDECK_GITHUB_TOKEN=the-token {script}"#
    ))
}

#[test]
fn a_branch_that_loosens_its_sealed_contract_fails_in_a_shallow_checkout() {
    let (lead, developer) = team(SETTINGS);
    developer.write(SPEC, &task().allow("**").text());
    developer.write("deploy.txt", "outside\n");
    developer.push_work();
    let refs = || lead.sh("git -C ../origin for-each-ref");
    let before = refs();
    checkout(&lead).refused(&["ci", "--target", "main"], "it has changed since it was sealed by Reviewer");
    assert_eq!(refs(), before);
}

#[test]
fn the_comment_leads_with_approval_findings_and_proof_and_is_updated() {
    let (lead, developer) = team(SETTINGS);
    developer.push_work();
    assert_eq!(action(&checkout(&lead)).code, Some(0));
    let comment = lead.read("../comment");
    let leads: Vec<_> = comment.lines().filter(|line| !line.is_empty()).take(6).collect();
    assert_eq!(
        leads,
        [
            "<!-- specdeck -->",
            "## ✓ specdeck: passes, but is not approved",
            "### Answer task (`specs/task.spec.md`)",
            "**Approval:** none for this code.",
            "**Findings:** none",
            "**Proof:** not proved"
        ]
    );
    assert_holds(&comment, &lead.read("../summary"));
    assert_holds(&lead.read("../calls"), "the-token pr comment 7 --body-file");

    let listed = |id, body, is_own| json!({"id": id, "body": body, "viewerDidAuthor": is_own});
    let comments =
        [listed("copy", comment.as_str(), false), listed("other", "Hello", true), listed("own", &comment, true)];
    lead.write("../comments.json", &json!({"comments": comments}).to_string());
    lead.sh("git fetch -q");
    lead.ok(&["approve", SPEC, "--at", "origin/work", "--yes"]);
    lead.sync();
    assert_eq!(action(&checkout(&lead)).code, Some(0));
    let calls = lead.read("../calls");
    assert!(calls.matches("pr comment").count() == 1 && calls.contains(" id=own "), "{calls}");
    assert_holds(&lead.read("../comment"), "**Approval:** by Reviewer &lt;reviewer@example.com&gt; (not signed");
}

#[test]
fn failures_are_annotated_on_their_lines_and_their_text_stays_text() {
    let check = r#"[checks.tidy]
command = ["sh", "-c", "echo \"::error::forged $SPECDECK_GITHUB_TOKEN\"; ! grep -rn UNTIDY src"]"#;
    let (lead, developer) = team(&format!("{SETTINGS}{check}"));
    developer.write("src/a,b.rs", "\n// UNTIDY 100%\n");
    developer.write("src/plain.rs", "\n\n// UNTIDY 100%\n");
    developer.push_work();
    let done = action(&checkout(&lead));
    assert_eq!(done.code, Some(1));
    let (stop, rest) = done.stdout.split_once('\n').unwrap();
    let (_, obeyed) = rest.split_once(&format!("\n::{}::\n", stop.strip_prefix("::stop-commands::").unwrap())).unwrap();
    assert_holds(obeyed, "::error file=src/plain.rs,line=3,title=Check%3A tidy::// UNTIDY 100%25\n");
    assert!(obeyed.lines().all(|line| line.starts_with("::error file=")), "{obeyed}");
    assert!(!done.stdout.contains("the-token"));

    developer.write(LIB, &library(41));
    developer.write("deploy.txt", "outside\n");
    developer.commit("Worse");
    developer.sh("git push -q");
    checkout(&lead).refused(&["ci", "--target", "main", "--code-quality", "../quality.json"], "got-41-instead");
    let quality: Value = serde_json::from_str(&lead.read("../quality.json")).unwrap();
    let place_of = |name: &str| {
        &items(&quality).find(|one| one["check_name"] == name).unwrap_or_else(|| panic!("{quality:#}"))["location"]
    };
    assert_eq!(place_of("Boundaries")["path"], "deploy.txt");
    assert_eq!(place_of("It answers"), &json!({"path": LIB, "lines": {"begin": 7}}));
}

#[test]
fn work_after_the_stamp_is_not_called_approved() {
    let (lead, developer) = team(&format!("uncontracted = 'warn'\n{SETTINGS}"));
    developer.sync();
    developer.push_work();
    developer.ok(&["approve", SPEC, "--yes"]);
    developer.ok(&["stamp", SPEC, "--new-commit"]);
    developer.sync();
    developer.write("src/later.txt", "later\n");
    developer.commit("Later");
    developer.sh("git push -q");
    let ci = checkout(&lead);
    let report = ci.run(&["ci", "--target", "main"]).stdout;
    assert_holds(&report, "No approval covers 1 commit of this branch");
    assert!(!report.contains("and is stamped") && !report.contains("and is approved"), "{report}");
    ci.refused(&["ci", "--require"], "src/later.txt");
}

#[test]
fn a_token_that_may_not_comment_costs_no_verdict() {
    let (lead, developer) = team(SETTINGS);
    developer.push_work();
    lead.write("../read-only", "");
    let done = action(&checkout(&lead));
    assert_eq!(done.code, Some(0));
    assert_holds(
        &done.stdout,
        "::warning::the report is only in the job's summary: gh failed: Resource not accessible",
    );
}

#[test]
fn a_remote_that_cannot_be_read_fails_the_job_and_replaces_the_comment() {
    let (lead, developer) = team(SETTINGS);
    developer.push_work();
    let ci = checkout(&lead);
    lead.sh("mv ../origin ../gone");
    assert_eq!(action(&ci).code, Some(1));
    assert_holds(&lead.read("../comment"), "could not check this branch");
    ci.refused(&["ci", "--target", "a:b"], "no branch");
}
