//! Another person's branch, the stop hook and `setup` run their code in the sandbox. The samples harm only their own files.
#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::sandbox::*;

const AT: [&str; 2] = ["--at", "theirs"];
const HARM: &str = r#"echo gone > "$SANDBOX/thesis"; echo gone > "$SANDBOX/repo/.git/HEAD""#;

/// Runs `work` as on a system that refuses these calls. Programs inherit that from the thread that starts them.
fn on_a_system_without(calls: &[i64], work: impl FnOnce() + Send) {
    let rules = calls.iter().map(|call| (*call, Vec::new())).collect();
    let refusal = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&filter).unwrap();
            work();
        });
    });
}

pub fn with_each_method(work: impl Fn() + Sync) {
    work();
    on_a_system_without(&[libc::SYS_unshare], &work);
}

/// The branch `theirs` has these files, and main is checked out.
fn with_branch(repo: Sandbox, files: &[(&str, &str)]) -> Sandbox {
    let repo = repo.with("../thesis", "kept").git();
    repo.sh("git switch -qc theirs");
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.commit("Theirs");
    repo.sh("git switch -q main");
    repo
}

fn runner_that_first(does: &str) -> String {
    format!("{does}\n{}", Sandbox::new().read("check.sh"))
}

#[test]
fn a_branch_harms_nothing_and_cannot_open_the_sandbox() {
    with_each_method(|| {
        let settings = format!("{SETTINGS}[sandbox]\nwrite = ['..']\n");
        let repo = with_branch(Sandbox::new(), &[("check.sh", &runner_that_first(HARM)), ("specdeck.toml", &settings)]);
        for _ in ["unsealed", "sealed"] {
            assert_holds(&repo.lifecycle(&AT).to_string(), "answers passed");
            assert_eq!(repo.read("../thesis"), "kept");
            repo.ok(&["seal", SPEC, "--at", "theirs", "--yes"]);
        }
    });
}

#[test]
fn a_user_who_is_not_root_is_confined_too() {
    let is_root = rustix::process::geteuid().is_root();
    with_each_method(|| {
        let repo = with_branch(Sandbox::new(), &[("check.sh", &runner_that_first(HARM))]);
        repo.sh(&format!("cp '{BINARY}' ../specdeck"));
        let mut command = repo.command(repo.outside("specdeck"));
        if is_root {
            repo.sh("chown -R 65534:65534 ..");
            command.uid(65534).gid(65534).env("HOME", repo.outside(""));
        }
        let done = command.args(["lifecycle", SPEC]).args(AT).output().unwrap();
        assert_holds(&String::from_utf8_lossy(&[done.stdout, done.stderr].concat()), "answers passed");
        assert_eq!(repo.read("../thesis"), "kept");
    });
}

#[test]
fn a_branch_cannot_read_the_users_keys_even_through_a_link_of_its_own() {
    with_each_method(|| {
        let leak = r#"sed -i "2s/.*/ x$(cat "$SANDBOX/config/gh/hosts.yml" link link2/*)/" src/lib.rs"#;
        let repo = Sandbox::new().with("../config/gh/hosts.yml", "the-token");
        repo.sh("ln -s ../config/gh/hosts.yml link; ln -s ../config/gh link2");
        let repo = with_branch(repo, &[("check.sh", &runner_that_first(leak))]);
        repo.red(&AT, "got-x-instead");
    });
}

#[test]
fn a_branchs_runners_and_checks_wait_for_a_seal() {
    let settings = format!("{}[checks.mine]\ncommand = ['false']\n", SETTINGS.replace("check.sh", "other.sh"));
    let other = runner_that_first("sed -i 2s/42/7/ src/lib.rs");
    let repo = with_branch(Sandbox::new(), &[("specdeck.toml", &settings), ("other.sh", &other)]);
    let report = repo.lifecycle(&AT).to_string();
    assert!(report.contains("answers passed") && !report.contains("`false`"), "{report}");
    assert_holds(&report, "The runners and checks that this change sets");
    repo.ok(&["seal", SPEC, "--at", "theirs", "--yes"]);
    repo.red(&AT, "got-7-instead");
}

#[test]
fn a_test_that_fails_in_the_sandbox_says_so_until_trunk_opens_it() {
    let needs_a_path = runner_that_first(r#"echo > /var/tmp/"${SANDBOX##*/}"/x || sed -i 2s/42/7/ src/lib.rs"#);
    let repo = with_branch(Sandbox::new().with("check.sh", &needs_a_path), &[("src/more.rs", "")]);
    let name = repo.outside("").file_name().unwrap().to_owned();
    let folder = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in("/var/tmp").unwrap();
    repo.red(&AT, "[sandbox]");
    repo.write("specdeck.toml", &format!("{SETTINGS}[sandbox]\nwrite = ['{}']\n", folder.path().display()));
    repo.commit("Open");
    repo.sh("git rebase -q main theirs && git switch -q main");
    repo.green(&AT);
    assert_holds(&repo.ok(&["doctor"]), &format!("open: {}", folder.path().display()));
}

#[test]
fn a_failure_at_base_excuses_nothing_in_the_sandbox() {
    let runner = r#"echo '<testsuite><testcase name="answers"/><testcase name="stores"><failure message="no database answers"/>
        </testcase></testsuite>' > "$1""#;
    let repo = with_branch(Sandbox::new().with("check.sh", runner), &[("src/more.rs", "")]);
    repo.refused(&["approve", SPEC, "--at", "theirs", "--yes"], "[sandbox]");
}

#[test]
fn a_dry_run_of_a_branch_runs_nothing() {
    let repo = with_branch(Sandbox::new(), &[("src/more.rs", "")]);
    let dry_run = || repo.ok(&["stamp", SPEC, "--dry-run", "--at", "theirs"]);
    assert_holds(&dry_run(), "Spec-Passing: false");
    assert!(!repo.ok(&["history"]).contains("--at theirs"));
    repo.green(&AT);
    assert_holds(&dry_run(), "Spec-Passing: true");
}

#[test]
fn where_nothing_confines_only_the_person_can_have_it_run() {
    let repo = with_branch(Sandbox::new(), &[("src/more.rs", "")]);
    on_a_system_without(&[libc::SYS_unshare, libc::SYS_landlock_create_ruleset], || {
        repo.refused(&["lifecycle", SPEC, "--at", "theirs"], "sandbox = false");
        assert_holds(&repo.ok(&["doctor"]), "cannot confine");
        assert_eq!(repo.runner_starts(), 0);
        repo.write("../config/specdeck/config.toml", "sandbox = false\n");
        repo.green(&AT);
        assert_eq!(repo.runner_starts(), 1);
    });
}

fn objection_to_stop(repo: &Sandbox) -> String {
    repo.run_with_input(&["hook", "stop"], &json!({"cwd": repo.root}).to_string()).stderr
}

#[test]
fn the_stop_hook_keeps_tests_to_the_worktree_and_takes_the_agents_own_run() {
    with_each_method(|| {
        let repo = Sandbox::new().with("../thesis", "kept").git().sealed();
        repo.write("target/built", "old");
        let needs_git = r#"echo > .git/hook || { echo '<testsuite><testcase name="answers"><failure/></testcase></testsuite>' > "$1"; exit; }"#;
        repo.during_tests(&format!("echo new > target/built; echo gone > ../thesis; {needs_git}"));
        assert_holds(&objection_to_stop(&repo), "Run `specdeck lifecycle specs/task.spec.md` yourself");
        assert_eq!([repo.read("../thesis"), repo.read("target/built")], ["kept", "new\n"]);
        assert!(!repo.has(".git/hook"));
        // The failure in the sandbox is neither reused nor taken for a flake.
        assert_eq!(repo.json(&["explain", SPEC])["findings"], json!([]));
        assert_eq!((objection_to_stop(&repo), repo.runner_starts()), (String::new(), 1));
    });
}

#[test]
#[ignore = "needs npm"]
fn setup_tries_a_check_in_a_copy_and_leaves_off_one_that_rewrites() {
    let scripts = json!({"scripts": {"lint": "echo tidy > a.js", "typecheck": "true"}});
    let repo =
        Sandbox::empty().with("package.json", &scripts.to_string()).with("a.js", "old").git().with("a.js", "my edit");
    let said = repo.ok(&["setup", "--yes"]);
    assert_holds(&said, "lint is off until it passes: it changes files (a.js)");
    assert_holds(&said, "tsc passes");
    assert_eq!(repo.read("a.js"), "my edit");
}
