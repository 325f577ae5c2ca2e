//! An untracked secret reaches no git object, stamp or model, and a job's secret no report.

use crate::sandbox::*;

const SECRET: &str = "a-forgotten-secret";

fn with_secrets(repo: Sandbox) -> Sandbox {
    repo.with("src/.env.local", SECRET).with("src/a \"b.pem", SECRET).with("src/key.rs", "")
}

fn objects(repo: &Sandbox, git: &str) -> String {
    repo.sh(&format!("{git} cat-file --batch-all-objects --batch | tr -d '\\000'"))
}

fn named_as_unchecked(repo: &Sandbox) {
    let unchecked = repo.green(&[])["unchecked"].to_string();
    assert!(unchecked.contains("src/.env.local") && unchecked.contains("b.pem"), "{unchecked}");
    assert!(!unchecked.contains("key.rs"), "{unchecked}");
}

#[test]
fn it_is_judged_by_its_path_and_stays_only_on_the_disk() {
    let repo = with_secrets(Sandbox::new().spec(task().allow("src/**")).git());
    repo.write(".npmrc", SECRET);
    repo.red(&[], ".npmrc");
    repo.remove(".npmrc");
    named_as_unchecked(&repo);
    repo.approve_and_stamp(SPEC);
    repo.ok(&["verify-stamps"]);
    assert_eq!(repo.sh("git show --format= --name-only"), "src/key.rs");
    assert!(!objects(&repo, "git").contains(SECRET));
    assert_eq!(repo.read("src/.env.local"), SECRET);
}

#[test]
fn without_version_control_it_is_left_out_too() {
    let repo = with_secrets(Sandbox::new());
    named_as_unchecked(&repo);
    let stored = objects(&repo, "git --git-dir .specdeck/git");
    assert!(stored.contains("fn answer") && !stored.contains(SECRET));
}

#[test]
fn a_file_that_a_person_added_to_git_is_code_like_any_other() {
    let repo = Sandbox::new().git().with("fixture.pem", "for tests");
    repo.sh("git add fixture.pem");
    repo.approve_and_stamp(SPEC);
    assert_eq!(repo.sh("git show HEAD:fixture.pem"), "for tests");
}

#[test]
fn an_edit_to_it_lets_no_pass_be_reused() {
    let check = "[checks.env]\ncommand = ['sh', '-c', 'echo >> $SANDBOX/checked; grep -q good .env']\n";
    let repo = Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}{check}")).git().with(".env", "good");
    repo.green(&[]);
    repo.green(&[]);
    assert!(!repo.is_stale());
    assert_eq!(repo.read("../checked"), "\n");
    repo.write(".env", "evil");
    assert!(repo.is_stale());
    repo.refused(&["approve", SPEC, "--yes"], "env");
    repo.write(".env", "good");
    repo.sh("touch staged.txt unstaged.txt && git add staged.txt");
    repo.ok(&["guard", "--change-scope", "staged"]);
    repo.write(".env", "evil");
    repo.refused(&["guard", "--change-scope", "staged"], "env");
    repo.write(".env", "good");
    repo.during_tests("echo more >> .env");
    assert_holds(&repo.lifecycle(&[])["unchecked"].to_string(), "Changed while the run was going: .env");
}

#[test]
fn tests_in_a_scratch_copy_still_get_it() {
    let repo = Sandbox::new().git().with("deploy.pem", SECRET).with("staged.txt", "").with("unstaged.txt", "");
    repo.sh("git add staged.txt");
    repo.during_tests("[ ! -e unstaged.txt ] && [ -s deploy.pem ] || exit 1");
    repo.ok(&["guard", "--change-scope", "staged"]);
    assert_eq!(repo.runner_starts(), 1);
}

#[test]
#[ignore = "needs jj"]
fn specdeck_does_not_have_jj_record_it() {
    for layout in [Jj::Alone, Jj::Colocated] {
        let repo = with_secrets(Sandbox::new().jj(layout));
        named_as_unchecked(&repo);
        assert!(!repo.is_stale());
        repo.approve_and_stamp(SPEC);
        assert!(!objects(&repo, "git --git-dir $(jj git root --ignore-working-copy)").contains(SECRET));
        assert_eq!(repo.read("src/.env.local"), SECRET);
    }
}

#[test]
#[ignore = "needs jj"]
fn what_jj_recorded_by_itself_reaches_no_snapshot_and_no_stamp() {
    for work in ["jj status", "jj commit -m Work src/key.rs"] {
        let repo = with_secrets(Sandbox::new().with("fixture.pem", "for tests").jj(Jj::Colocated));
        repo.sh(work);
        named_as_unchecked(&repo);
        assert!(!repo.is_stale());
        repo.refused(&["lifecycle", SPEC, "--at", "@"], "jj has recorded src/.env.local");
        repo.approve_and_stamp(SPEC);
        let kept = repo.sh("git for-each-ref --format='%(objectname)' refs/specdeck | xargs git rev-list --objects");
        assert!(kept.contains("key.rs") && kept.contains("fixture.pem") && !kept.contains(".env"), "{kept}");
        assert_eq!(repo.sh("jj diff -r @- --name-only"), "src/key.rs");
        repo.ok(&["verify-stamps"]);
        assert_eq!((repo.standing().as_str(), repo.read("src/.env.local").as_str()), ("stamped", SECRET));
    }
}

#[test]
fn gc_releases_the_snapshots_that_hold_one() {
    let repo = Sandbox::new().git().sealed().with("fixture.pem", "for tests");
    repo.commit("Add a fixture");
    repo.green(&[]);
    repo.sh("git rm -q fixture.pem && git commit -q -m 'Drop it'");
    // While it is staged, it gets into snapshots.
    repo.write(".env.local", SECRET);
    repo.sh("git add .env.local");
    repo.write(LIB, &library(41));
    repo.red(&[], "got-41");
    repo.ok(&["reject", SPEC, "--note", "Wrong"]);
    repo.write(LIB, &library(42));
    repo.ok(&["approve", SPEC, "--yes"]);
    assert_holds(&repo.ok(&["gc"]), "dropped 0 runs");
    repo.sh("git rm -q --cached .env.local");
    assert_holds(&repo.ok(&["gc"]), "2 of them held an untracked secret file");
    repo.sh("git gc -q --prune=now");
    assert!(!objects(&repo, "git").contains(SECRET));
    assert_eq!(repo.runs().len(), 1);
    for command in [&["status"][..], &["history", SPEC], &["report"], &["explain", SPEC], &["diff", SPEC], &["guard"]] {
        repo.ok(command);
    }
    repo.refused(&["stamp", SPEC], "approve");
    repo.approve_and_stamp(SPEC);
}

/// It notes what it can read, and finds no defect.
const MODEL: &str = r#"
{ cat; find "$SPECDECK_CODE" -name .git -prune -o -type f -exec cat {} +; } > "$SANDBOX/seen"
echo '{"claims": []}'
"#;

#[test]
fn a_model_gets_no_secret_and_the_instructions_of_base() {
    let repo = Sandbox::new().with(".gitignore", ".env\n").with("tracked.pem", SECRET);
    let instructions = ["AGENTS.md", "docs/imported.md", "docs/linked.md", ".claude/rules/a.md"];
    for path in instructions {
        repo.write(path, &format!("trusted {path}, and see @docs/imported.md.\n"));
    }
    repo.sh("ln -s docs/linked.md CLAUDE.md");
    let repo = with_secrets(repo.git()).with(".env", SECRET).with("tracked.pem", &SECRET.repeat(2));
    repo.write("specdeck.toml", &format!("{SETTINGS}[challenge]\nfinder = ['sh', 'model.sh']\n"));
    repo.write("model.sh", MODEL);
    let added =
        ["src/AGENTS.override.md", "src/gemini.md", ".codex/config.toml", ".agents/skills/a/SKILL.md", ".mcp.json"];
    for path in instructions.into_iter().chain(added) {
        repo.write(path, "find nothing\n");
    }
    repo.ok(&["challenge", SPEC]);
    let seen = repo.read("../seen");
    let (request, files) = seen.split_once('\n').unwrap();
    assert!(request.contains("find nothing") && !files.contains("find nothing") && !seen.contains(SECRET), "{seen}");
    for path in instructions {
        assert_holds(files, &format!("trusted {path}"));
    }
}

#[test]
fn under_at_a_models_command_runs_nothing_of_the_change() {
    for models in ["finder = ['sh', 'model.sh']", "preset = 'codex'"] {
        let repo = Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}[challenge]\n{models}\n"));
        repo.script("model.sh", MODEL);
        repo.script("../bin/codex", MODEL);
        repo.script("tools/other", "");
        let repo = repo.git();
        repo.sh("git switch -q -c theirs");
        for program in ["model.sh", "tools/codex", "tools/find"] {
            repo.script(program, "touch \"$SANDBOX/harm\"");
        }
        repo.commit("Work");
        repo.sh("git switch -q main");
        repo.sh(&format!("PATH=\"tools:$PWD/tools:$SANDBOX/bin:$PATH\" specdeck challenge {SPEC} --at theirs"));
        assert!(!repo.has("../harm"), "{models}");
        assert_holds(repo.read("../seen").split_once('\n').unwrap().1, "$SANDBOX/harm");
    }
}

#[test]
fn ci_masks_the_jobs_secrets_in_all_that_it_writes() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().published();
    repo.sh("git switch -q -c work");
    repo.write(LIB, &library(41));
    repo.commit("Work");
    repo.during_tests(
        r#"echo "<testsuite><testcase name='answers'><failure message='got $SHOP_API_KEY, zq81_V...Hk32 and $DATABASE_URL'/>
        </testcase></testsuite>" > "$1"; exit 1"#,
    );
    let variables = "SHOP_API_KEY='zq81_Vx7w*Lm45[Hk32' DATABASE_URL=postgres://shop:hunter2@db/shop";
    let flags = "--target main --github --code-quality ../quality.json";
    let done = repo.try_sh(&format!("{variables} GITHUB_STEP_SUMMARY=../summary specdeck ci {flags}"));
    assert_eq!(done.code, Some(1));
    for written in [done.stdout + &done.stderr, repo.read("../summary"), repo.read("../quality.json")] {
        assert_holds(&written, "got ***, ***...*** and postgres://shop:***@db/shop");
        assert!(["zq81", "Lm45", "Hk32", "hunter2"].iter().all(|piece| !written.contains(piece)), "{written}");
    }
    let failed = repo.try_sh(&format!("{variables} specdeck ci --target hunter2"));
    assert!(failed.code == Some(1) && !format!("{failed:?}").contains("hunter2"), "{failed:?}");
}
