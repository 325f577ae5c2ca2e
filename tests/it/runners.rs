//! The runners, in set-ups that depend on the process's own environment.

use crate::sandbox::*;

const PROFILE: &str = "[profile.ci]\ninherits = \"dev\"\n";

fn with_command(repo: Sandbox, words: &str) -> Sandbox {
    repo.with("specdeck.toml", &format!("[runners.c]\nkind = \"cargo\"\ncommand = [{words}]\n"))
}

#[test]
fn cargo_tests_run_one_at_a_time_where_the_project_says_so() {
    let tests = r#"fn hold() {
            std::fs::create_dir("../database").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(300));
            std::fs::remove_dir("../database").unwrap();
        }
        mod database { #[test] fn reads() { super::hold() } #[test] fn writes() { super::hold() } }"#;
    let repo = Sandbox::new().cargo().with(LIB, tests).spec(task().only("It holds", "database"));
    repo.with(".cargo/config.toml", "[env]\nRUST_TEST_THREADS = \"1\"\n").git().green(&["--jobs", "2"]);
}

#[test]
fn a_file_moved_in_with_an_old_time_is_built_under_any_profile_target_and_build_dir() {
    let repo = Sandbox::new().cargo();
    let host = repo.sh("rustc -vV | sed -n 's/^host: //p'");
    repo.write("Cargo.toml", &(repo.read("Cargo.toml") + PROFILE));
    repo.write(".cargo/config.toml", "[build]\nbuild-dir = \"../build\"\n");
    repo.write("../old.rs", &library(41));
    let repo = with_command(repo, &format!(r#""cargo", "test", "--profile", "ci", "--target={host}""#)).git();
    repo.green(&[]);
    repo.sh("mv ../old.rs src/lib.rs");
    repo.red(&[], "got-41-instead");
}

#[test]
fn a_shared_target_folder_inside_the_worktree_gives_no_other_worktrees_verdict() {
    let repo = Sandbox::new().cargo().with(LIB, &library(41)).git();
    repo.sh("git worktree add -q ../other");
    repo.write("../other/src/lib.rs", &library(42));
    let done = repo.try_sh(&format!(
        "export CARGO_TARGET_DIR=$PWD/target; (cd ../other && cargo test -q) >&2 && specdeck lifecycle {SPEC}"
    ));
    assert_holds(&done.stdout, "got-41-instead");
}

#[test]
fn a_build_has_no_terminal_to_prompt_at() {
    let repo = with_command(Sandbox::new().cargo(), r#""sh", "-c", "read word < /dev/tty""#).git();
    let terminal = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let mut command = portable_pty::CommandBuilder::new("sh");
    command.args(["-c", &format!("specdeck lifecycle {SPEC} > ../report 2>&1")]);
    command.cwd(&repo.root);
    repo.environment().into_iter().for_each(|(name, value)| command.env(name, value));
    let mut run = terminal.slave.spawn_command(command).unwrap();
    until("the run has ended", || run.try_wait().unwrap().is_some());
    assert_holds(&repo.read("../report"), "/dev/tty");
}

#[test]
#[ignore = "needs go"]
fn go_works_in_a_project_entered_through_a_link() {
    let repo = Sandbox::empty()
        .with("go.mod", "module example.com/shop\ngo 1.21\n")
        .with("cart/a_test.go", "package cart\nimport \"testing\"\nfunc TestAdds(t *testing.T) {}")
        .spec(task().only("It adds", "TestAdds"))
        .git();
    repo.sh(&format!("ln -s repo ../link && cd ../link && CGO_ENABLED=0 specdeck lifecycle {SPEC}"));
}

#[test]
fn worktrees_that_share_a_target_folder_take_turns() {
    let test = r#"#[test] fn answers() {
            let busy = std::path::Path::new(&std::env::var("SANDBOX").unwrap()).join("busy");
            std::fs::create_dir(&busy).unwrap();
            std::thread::sleep(std::time::Duration::from_secs(1));
            std::fs::remove_dir(&busy).unwrap();
        }"#;
    let repo = Sandbox::new()
        .cargo()
        .with(LIB, test)
        .with(".cargo/config.toml", "[build]\ntarget-dir = \"../shared\"\n")
        .git();
    repo.sh("git worktree add -q ../other");
    let other = repo.at("../other");
    std::thread::scope(|scope| {
        scope.spawn(|| other.green(&[]));
        repo.green(&[]);
    });
}
