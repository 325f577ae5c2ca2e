//! The scratch copy, as `guard` uses it for staged code.

use std::path::Path;

use crate::sandbox::*;

/// Stages `answer`, and leaves something else on the disk so that `guard` needs a copy.
fn stage(repo: &Sandbox, answer: u32) {
    repo.write(LIB, &format!("{}// staged\n", library(answer)));
    repo.sh("git add src/lib.rs");
    repo.write(LIB, &library(42));
}

/// What a shell script prints when it is run in the copy.
#[track_caller]
fn in_copy(repo: &Sandbox, script: &str) -> String {
    stage(repo, 42);
    repo.during_tests(&format!("({script}) > \"$SANDBOX/printed\" 2>&1"));
    repo.ok(&["guard"]);
    repo.sh("cat \"$SANDBOX/printed\"")
}

fn ignoring(patterns: &str) -> Sandbox {
    Sandbox::new().with(".gitignore", patterns)
}

fn package(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}")
}

#[test]
fn the_copy_has_local_settings_and_no_build_output() {
    let repo = ignoring("dist/\n*.gen\n.env\ndata/\n").git();
    let repo = repo.with("dist/answer", "").with("a.gen", "").with(".env", "A=1").with("data/rows", "rows");
    assert_eq!(
        in_copy(&repo.at(".").with(".env.untracked", ""), "ls -A"),
        ".env\n.env.untracked\n.git\n.gitignore\ncheck.sh\nspecdeck.toml\nspecs\nsrc"
    );
    repo.write("specdeck.toml", &format!("scratch_include = [\"data\"]\n{SETTINGS}"));
    assert_eq!(in_copy(&repo, "cat data/rows; echo new > data/rows; echo B=2 > .env"), "rows");
    assert_eq!((repo.read("data/rows"), repo.read(".env")), ("rows".into(), "A=1".into()));
}

#[test]
fn the_copy_stays_in_place_and_only_what_differs_is_written() {
    let repo = Sandbox::new().with("same", "").with("changes", "1").git();
    let dir = in_copy(&repo, "touch \"$SANDBOX/mark\"; pwd");
    assert!(Path::new(&dir).starts_with(repo.outside("cache")), "{dir}");
    repo.sh("echo 2 > changes && git add changes");
    assert_eq!(
        in_copy(&repo, "pwd; find . -type f -newer \"$SANDBOX/mark\" | sort"),
        format!("{dir}\n./.git/index\n./changes")
    );
}

#[test]
fn nothing_that_one_use_did_reaches_the_next() {
    let repo =
        Sandbox::new().with("kept", "old").with("folder/file", "").git().with("node_modules/dep/index.js", "old");
    let state = "find . | sort; cat kept node_modules/dep/index.js; git tag; test -x kept || echo plain";
    let clean = in_copy(&repo, state);
    let mess = "touch -r kept ../time; printf new > kept; touch -r ../time kept; chmod +x kept; git tag left; \
                printf new > node_modules/dep/index.js; rm -r folder; ln -s \"$SANDBOX/repo/src\" folder; \
                mkdir -p dist/deep; touch dist/deep/built; chmod a-w dist/deep";
    assert_eq!(in_copy(&repo, mess), "");
    assert_eq!(in_copy(&repo, state), clean);
    assert_eq!(repo.sh("ls src"), "lib.rs");
}

#[test]
fn no_link_leads_from_the_copy_to_the_users_files() {
    let repo = ignoring("node_modules/\n").with("../shared/file", "mine").with("lib/file", "tracked");
    repo.sh("ln -s ../shared beside && ln -s \"$SANDBOX/shared/file\" far && ln -s \"$PWD/lib\" own && ln -s /dev/null null");
    let repo = repo.git().with("lib/file", "mine").with("node_modules/dep/file", "mine");
    repo.write("node_modules/.cache/file", "mine");
    repo.sh("ln -s ../lib node_modules/lib");
    let files = "beside/file far own/file node_modules/lib/file node_modules/dep/file node_modules/.cache/file";
    let script =
        format!("grep -hs . {files}; test -c null || echo lost; mkdir node_modules/.cache; echo x | tee {files}");
    assert_eq!(in_copy(&repo, &script), "mine\nmine\ntracked\ntracked\nmine\nx");
    assert_eq!(repo.sh(&format!("cat {files}")), "mine".repeat(6));
}

#[test]
fn a_nested_worktree_gets_the_main_checkouts_modules_with_its_own_packages() {
    let main = ignoring("node_modules/\ninner/\n").with("lib/file", "main").git().with("node_modules/dep/file", "dep ");
    main.sh("ln -s ../lib node_modules/lib && git worktree add -q inner");
    let inner = main.at("inner").with("lib/file", "inner");
    inner.sh("git add -A");
    assert_eq!(in_copy(&inner, "cat ../node_modules/dep/file ../node_modules/lib/file"), "dep inner");
    inner.sh("ln -s ../node_modules node_modules");
    assert_eq!(in_copy(&inner, "cat node_modules/dep/file node_modules/lib/file"), "dep inner");
}

#[test]
fn git_in_the_copy_knows_the_history_and_changes_nothing() {
    let repo = Sandbox::new().git();
    repo.sh("git tag -a v1 -m One");
    let before = repo.sh("git show-ref --heads --tags; git config --local --list");
    let script = "git describe; git branch --show-current; git status --short; git commit -qm More; git config a.b c";
    assert_eq!(in_copy(&repo, script), "v1\nmain\nM  src/lib.rs");
    assert_eq!(repo.sh("git show-ref --heads --tags; git config --local --list"), before);
    assert_eq!(repo.sh("git status --short"), "MM src/lib.rs");
}

#[test]
fn a_submodule_is_copied_at_the_commit_that_the_tree_names() {
    let repo = Sandbox::new().with("../lib/file", "recorded").git();
    repo.at("../lib").git();
    repo.sh("git -c protocol.file.allow=always submodule -q add ../lib vendor/lib && git commit -qm Library");
    repo.sh("cd vendor/lib && printf later > file && git commit -qam Later");
    let script = "cd vendor/lib; git log --format=%s; cat file; echo changed > file";
    assert_eq!(in_copy(&repo, script), "Start\nrecorded");
    assert_eq!(repo.read("vendor/lib/file"), "later");
}

#[test]
fn two_runs_get_two_copies_and_gc_spares_the_one_in_use() {
    let repo = Sandbox::new().git();
    stage(&repo, 42);
    repo.during_tests("pwd > \"$SANDBOX/first\"; until [ -e \"$SANDBOX/go\" ]; do sleep 0.05; done");
    let mut first = repo.spawn(&["guard"]);
    until("the first run tests", || repo.has("../first") && repo.read("../first").ends_with('\n'));
    repo.remove("../during.sh");
    let (busy, second) = (repo.read("../first").trim().to_owned(), in_copy(&repo, "pwd"));
    assert_ne!(busy, second);
    repo.ok(&["gc"]);
    assert!(repo.has(&format!("{busy}/{LIB}")) && !repo.has(&second));
    first.kill().unwrap();
    first.wait().unwrap();
    repo.write("../go", "");
    assert_eq!(in_copy(&repo, "pwd"), busy);
    repo.ok(&["gc"]);
    assert_eq!(repo.sh("ls ../cache/specdeck/scratch"), "");
}

#[test]
fn the_copies_of_a_deleted_repository_go_when_another_gets_its_first() {
    let repo = Sandbox::new().git();
    repo.sh("git clone -q . ../clone");
    let old = in_copy(&repo.at("../clone"), "pwd");
    repo.sh("rm -rf ../clone");
    in_copy(&repo, "true");
    assert!(!repo.has(&old));
}

#[test]
fn without_a_cache_folder_the_copy_is_in_the_temporary_folder() {
    let repo = Sandbox::new().git().with("../cache", "a file").with("../tmp/file", "");
    stage(&repo, 42);
    repo.during_tests("pwd > \"$SANDBOX/printed\"");
    repo.sh("TMPDIR=\"$SANDBOX/tmp\" specdeck guard");
    assert!(Path::new(&repo.read("../printed")).starts_with(repo.outside("tmp")));
}

#[test]
fn cargo_builds_with_a_workspace_beside_the_repository_and_follows_its_changes() {
    let repo = Sandbox::new()
        .cargo()
        .with("Cargo.toml", &package("demo", "[dependencies]\nbeside = { path = \"../other/beside\" }\n"))
        .with("../other/Cargo.toml", "[workspace]\nmembers = [\"beside\"]\npackage.license = \"MIT\"\n")
        .with("../other/beside/Cargo.toml", &package("beside", "license.workspace = true\n"))
        .with("../other/beside/src/lib.rs", "pub const N: u32 = 42;")
        .with("tests/it.rs", "#[test] fn agrees() { assert!(beside::N == 42, \"beside-has-{}\", beside::N) }")
        .spec(task().and("It agrees", "agrees"));
    repo.sh("cargo generate-lockfile --offline");
    let repo = repo.git();
    stage(&repo, 42);
    repo.ok(&["guard"]);
    repo.sh("cd ../other/beside/src && echo 'pub const N: u32 = 41;' > lib.rs && touch -t 200001010000 lib.rs");
    repo.refused(&["guard"], "beside-has-41");
    assert!(!repo.has("target"));
}

#[test]
fn cargo_rebuilds_what_differs_and_generates_again_what_was_swept_away() {
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=build.rs");
        std::fs::write("src/generated.rs", "").unwrap();
    }"#;
    let repo = ignoring("generated.rs\n").cargo().with("build.rs", script);
    let repo = repo.with("src/main.rs", "mod generated; fn main() {}").git();
    for answer in [42, 41, 42] {
        stage(&repo, answer);
        assert_eq!(repo.run(&["guard"]).code, Some(i32::from(answer != 42)));
    }
    assert!(!repo.has("src/generated.rs"));
}

#[test]
fn a_second_use_of_the_same_tree_builds_nothing() {
    let repo = Sandbox::new().cargo().git();
    stage(&repo, 42);
    repo.ok(&["guard"]);
    repo.write("../mark", "");
    repo.ok(&["guard"]);
    assert_eq!(repo.sh("find ../cache -name 'demo-*.d' | wc -l"), "1");
    assert_eq!(repo.sh("find ../cache -name 'demo-*.d' -newer ../mark"), "");
}

#[test]
#[ignore = "needs python3"]
fn the_copy_has_its_own_python_environment_with_the_users_packages() {
    let repo = ignoring(".venv/\n").with("src/shop.py", "WHO = 'tracked'").git().with("src/shop.py", "WHO = 'disk'");
    let packages = "$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')";
    repo.sh("python3 -m venv --without-pip .venv");
    repo.sh(&format!("echo \"$PWD/src\" > {packages}/shop.pth; echo 'WHO = \"third\"' > {packages}/dep.py"));
    let before = repo.sh("find .venv | sort");
    let script = format!(".venv/bin/python -c 'import shop, dep; print(shop.WHO, dep.WHO)'; touch {packages}/new.py");
    assert_eq!(in_copy(&repo, &script), "tracked third");
    assert_eq!(repo.sh("find .venv | sort"), before);
}
