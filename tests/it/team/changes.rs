//! A change is judged for what it does, as it will land, with or without a contract.

use serde_json::{Value, json};

use crate::sandbox::*;

const ONE: &str = "specs/one.spec.md";
const TWO: &str = "specs/two.spec.md";

/// Reports each test function in `tests/`. The suite fails while there are two files in `clash/`.
pub const RUNNER: &str = r#"
[ "$(ls clash 2>/dev/null | wc -l)" -lt 2 ] || failure='<failure message="two files clash"/>'
{ echo "<testsuite><testcase name=\"alone\">$failure</testcase>"
  cat tests/*.rs 2>/dev/null | sed -n 's|^fn \([a-z0-9]*\).*|<testcase name="\1"/>|p'; echo '</testsuite>'; } > "$1"
"#;

pub fn task_for(name: &str) -> String {
    let task = Task::named(&format!("Task {name}")).only("It works", name);
    task.allow(&format!("{name}/**")).allow(&format!("tests/{name}.rs")).allow("clash/**").text()
}

pub struct Team {
    pub lead: Sandbox,
    pub developer: Sandbox,
    pub job: Sandbox,
}

impl Team {
    pub fn new(lead: Sandbox, tasks: &[&str]) -> Self {
        lead.remove(SPEC);
        lead.write("check.sh", RUNNER);
        for name in tasks {
            lead.write(&format!("specs/{name}.spec.md"), &task_for(name));
        }
        let lead = lead.git().published();
        let specs: Vec<_> = tasks.iter().map(|name| format!("specs/{name}.spec.md")).collect();
        lead.sh(&format!("specdeck seal {} --yes && specdeck sync", specs.join(" ")));
        Self { developer: lead.clone_for("developer"), job: lead.clone_for("job"), lead }
    }

    /// The developer runs `script` on the branch, which starts at `start`, and pushes the result.
    pub fn push(&self, branch: &str, start: &str, script: &str) {
        self.developer.sh(&format!("git fetch -q && git switch -qC {branch} {start} && {script}"));
        self.developer.sh(&format!(
            "git add -A && (git diff --cached --quiet || git commit -qm 'Do {branch}') && git push -qf origin {branch}"
        ));
        self.lead.sh("git fetch -q");
    }

    pub fn push_task(&self, name: &str, start: &str) {
        let test = format!("printf '#[test]\\nfn {name}() {{ assert!(works()); }}\\n' > tests/{name}.rs");
        self.push(name, start, &format!("mkdir -p {name} tests && echo work > {name}/work && {test}"));
    }

    pub fn decide(&self, verb: &str, branch: &str) -> Done {
        let note = format!("{verb} {branch}");
        let done = self.lead.run(&[verb, "--at", &format!("origin/{branch}"), "--note", &note, "--yes"]);
        self.lead.sync();
        done
    }

    #[track_caller]
    fn approve(&self, branch: &str) {
        let done = self.decide("approve", branch);
        assert_eq!(done.code, Some(0), "{done:#?}");
    }

    /// Squashes the branch into trunk, with no trailers.
    pub fn land(&self, branch: &str) {
        self.lead
            .sh(&format!("git merge -q --squash origin/{branch} && git commit -qm 'Land {branch}' && git push -q"));
    }

    fn edit_trunk(&self, path: &str, text: &str) {
        self.lead.write(path, text);
        self.lead.commit("Move on");
        self.lead.sh("git push -q");
    }

    pub fn ci(&self, branch: &str) -> Done {
        self.job.sh(&format!("git fetch -q && git switch -q --detach origin/{branch}"));
        self.job.run(&["ci", "--target", "refs/heads/main", "--require"])
    }

    #[track_caller]
    fn expect(&self, branch: &str, code: i32, part: &str) {
        let done = self.ci(branch);
        let said = format!("{}{}", done.stdout, done.stderr);
        assert!(done.code == Some(code) && said.contains(part), "{said}");
    }

    fn changes(&self) -> Value {
        let status = self.lead.json(&["status"]);
        items(&status["changes"]).map(|it| json!([it["name"], it["contracts"], it["parent"], it["turn"]])).collect()
    }
}

fn team() -> Team {
    Team::new(Sandbox::new(), &["one", "two"])
}

#[test]
fn branches_are_listed_with_their_contracts_their_stack_and_whose_turn_it_is() {
    let team = team();
    team.push_task("one", "origin/main");
    team.push_task("two", "origin/one");
    team.push(
        "old",
        "origin/main",
        "echo > old && git add -A && GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -qm Old",
    );
    let listed = |one, two| json!([["origin/one", [ONE], null, one], ["origin/two", [TWO], "origin/one", two]]);
    assert_eq!(team.changes(), listed("reviewer", "reviewer"));
    assert_eq!(team.lead.json(&["status"])["changes"][0]["author"], "developer");
    team.approve("one");
    team.decide("reject", "two");
    assert_eq!(team.changes(), listed("merge", "author"));
    team.land("one");
    team.push("two", "origin/two", "echo more >> two/work");
    assert_eq!(team.changes(), json!([["origin/two", [TWO], "origin/one", "reviewer"]]));
}

#[test]
fn a_fix_is_approved_and_stamped_without_a_contract_even_past_the_commit_hook() {
    let team = team();
    let repo = &team.lead;
    repo.ok(&["install-hooks"]);
    repo.refused(&["approve", "--note", "Nothing", "--yes"], "nothing has changed");
    repo.write("fix.txt", "fixed");
    repo.refused(&["approve", "--yes"], "says what it is for");
    repo.ok(&["approve", "--note", "Fix the typo", "--yes"]);
    repo.write("fix.txt", "more than was read");
    repo.refused(&["stamp"], "changed since the approval");
    repo.write("fix.txt", "fixed");
    repo.ok(&["stamp"]);
    assert!(repo.message().starts_with("Fix the typo\n"), "{}", repo.message());
    repo.ok(&["verify-stamps", "--require", "HEAD~..HEAD"]);
}

#[test]
fn a_project_without_tests_can_approve_but_never_passes() {
    let repo = Sandbox::empty().with("README.md", "a").git().with("README.md", "b");
    assert_eq!(repo.run(&["lifecycle"]).code, Some(1));
    repo.ok(&["approve", "--note", "Reword", "--yes"]);
    repo.ok(&["stamp"]);
    assert_holds(&repo.message(), "Spec-Summary: 0/0 passed");
}

#[test]
fn without_a_contract_the_suite_and_the_projects_rules_hold() {
    let project = "spec: project\nname: \"Rules\"\n---\n\n## Boundaries\n\n### Forbidden\n- deploy/**\n";
    let team = Team::new(Sandbox::new().with("specs/project.spec.md", project), &["one", "two"]);
    team.push("clash", "origin/main", "mkdir clash && touch clash/a clash/b");
    team.lead.sh("specdeck unseal specs/one.spec.md --yes && specdeck unseal specs/two.spec.md --yes");
    assert_holds(&team.decide("approve", "clash").stderr, "two files clash");
    team.push("ship", "origin/main", "mkdir deploy && touch deploy/prod");
    assert_holds(&team.decide("approve", "ship").stderr, "deploy/prod");
    team.lead.ok(&["waive", "--at", "origin/ship", "--check", "boundaries", "--note", "Agreed", "--yes"]);
    team.approve("ship");
    team.expect("ship", 0, "approve ship (no contract)");
}

#[test]
fn leaving_the_contract_out_does_not_escape_it() {
    let team = team();
    team.push_task("one", "origin/main");
    team.push("one", "origin/one", "touch stray.txt");
    assert_holds(&team.decide("approve", "one").stderr, "stray.txt");
}

#[test]
fn a_templates_text_cannot_be_approved() {
    let repo = Sandbox::new().git();
    repo.ok(&["new", "postage"]);
    repo.refused(&["approve", "specs/postage.spec.md", "--yes"], "the template's text");
}

#[test]
fn a_revert_opens_its_task_again_and_blocks_nobody() {
    let team = team();
    team.push_task("one", "origin/main");
    team.approve("one");
    team.land("one");
    assert_eq!(team.lead.status_of(ONE)["standing"], "stamped");
    team.push("undo", "origin/main", "git revert --no-edit HEAD");
    team.expect("undo", 1, "No approval covers");
    team.approve("undo");
    team.expect("undo", 0, "no stamp is needed");
    team.land("undo");
    assert_eq!(team.lead.status_of(ONE)["standing"], "new");
    team.push_task("two", "origin/main");
    team.approve("two");
    team.expect("two", 0, "passes, and is approved");
}

#[test]
fn edits_on_trunk_cost_no_open_review_but_the_changes_own_break_the_seal() {
    let team = team();
    team.push_task("one", "origin/main");
    team.approve("one");
    team.edit_trunk("specdeck.toml", &format!("timeout = 99\n{SETTINGS}"));
    team.edit_trunk(TWO, &(task_for("two") + "\nMore.\n"));
    team.expect("one", 0, "merging the branch with its target");
    team.push("one", "origin/one", "git rebase -q origin/main");
    team.expect("one", 0, "passes, and is approved");
    team.push("one", "origin/one", "sed -i.old s/99/98/ specdeck.toml && rm specdeck.toml.old");
    team.expect("one", 1, "since it was sealed");
}

#[test]
fn ci_judges_the_merge_and_names_a_conflict() {
    let team = team();
    for name in ["one", "two"] {
        team.push_task(name, "origin/main");
        team.push(name, &format!("origin/{name}"), &format!("mkdir clash && touch clash/{name}"));
        team.approve(name);
    }
    team.expect("two", 0, "approved");
    team.land("one");
    team.expect("two", 1, "two files clash");
    team.edit_trunk("two/work", "other");
    team.expect("two", 1, "conflicts with its target in two/work");
    assert_eq!(team.job.sh("git status --porcelain"), "");
}

#[test]
fn each_part_of_a_merge_queue_needs_and_keeps_its_approval() {
    let team = team();
    team.push_task("one", "origin/main");
    team.push("bump", "origin/main", "echo 2 > deps.txt");
    team.push_task("two", "origin/main");
    let squash = "for part in one bump two; do git merge -q --squash origin/$part && git commit -qm $part; done";
    team.push("queue", "origin/main", squash);
    team.approve("one");
    team.approve("two");
    team.expect("queue", 1, "deps.txt");
    team.approve("bump");
    team.expect("queue", 0, "passes, and is approved");
}

#[test]
fn a_send_back_holds_through_a_rebase_and_beneath_a_branch_until_it_is_answered() {
    let team = team();
    team.push_task("one", "origin/main");
    team.decide("reject", "one");
    team.edit_trunk("other.txt", "");
    team.push("one", "origin/one", "git rebase -q origin/main");
    team.push_task("two", "origin/one");
    team.approve("two");
    for branch in ["one", "two"] {
        team.ci(branch);
        team.job.refused(&["ci", "--target", "main"], "reject one");
    }
    team.push("one", "origin/one", "echo answered >> one/work");
    team.ci("one");
    team.job.ok(&["ci", "--target", "main"]);
}

fn with_signers(more: &str) -> Team {
    let team = team();
    team.edit_trunk("signers", &(team.lead.new_key("reviewer") + &team.developer.new_key("developer")));
    team.edit_trunk("specdeck.toml", &format!("{SETTINGS}[team]\nsigners = 'signers'\n{more}"));
    team.lead
        .sh("git config user.email reviewer@example.com && specdeck seal specs/one.spec.md --yes && specdeck sync");
    team.push_task("one", "origin/main");
    team
}

#[test]
fn an_author_cannot_lift_another_persons_send_back() {
    let team = with_signers("");
    team.decide("reject", "one");
    // An approval from before the author's clone had the send-back is later all the same.
    team.developer.ok(&["approve", ONE, "--yes"]);
    team.developer.sync();
    team.expect("one", 1, "reject one");
    team.developer.refused(&["approve", ONE, "--yes"], "you are one of its authors");
    team.approve("one");
    team.expect("one", 0, "approved");
}

#[test]
fn only_approvers_approve_and_a_seal_outlasts_its_key() {
    let team = with_signers("approvers = ['reviewer@example.com']\n");
    team.developer.refused(&["approve", ONE, "--yes"], "not among the approvers");
    team.developer.ok(&["reject", ONE, "--note", "A comment"]);
    team.edit_trunk("signers", team.lead.read("signers").lines().nth(1).unwrap());
    team.developer.sh("git fetch -q && specdeck sync");
    assert!(team.developer.is_sealed(ONE));
}

#[test]
fn a_forks_pipeline_on_gitlab_takes_trunk_and_decisions_from_the_target_project() {
    let team = team();
    team.push_task("one", "origin/main");
    team.decide("reject", "one");
    team.lead.sh("git clone -q --bare ../origin ../fork.git && ln -s origin ../target.git && git clone -q -b one ../fork.git ../forked");
    let job = team.lead.at("../forked");
    job.ok(&["ci", "--target", "main"]);
    let variables = "CI_PROJECT_PATH=fork CI_MERGE_REQUEST_PROJECT_PATH=target CI_REPOSITORY_URL=$SANDBOX/fork.git";
    assert_holds(&job.try_sh(&format!("{variables} specdeck ci --target main")).stdout, "reject one");
}
