//! A pass counts only if the project's code came from the code under test, whatever is installed.

use crate::sandbox::*;

const MODULE: &str = "src/shop/core.py";
const PYTHON_TESTS: &str = r#"import subprocess, sys
from shop.core import ANSWER
ASK = "from shop.core import ANSWER; assert ANSWER == 42"
def test_direct(): assert ANSWER == 42
def test_child(tmp_path): subprocess.run(["python", "-c", ASK], cwd=tmp_path, check=True)
def test_isolated(): subprocess.run([sys.executable, "-I", "-c", ASK], env={}, check=True)
"#;
/// The import hook of an editable install, as setuptools writes it.
const HOOK: &str = "import sys, importlib.util as u
class Finder:
    def find_spec(name, path=None, target=None):
        return u.spec_from_file_location(name, 'ROOT/src/shop/__init__.py') if name == 'shop' else None
sys.meta_path.append(Finder)
";

#[derive(Clone, Copy, Debug)]
enum Install {
    PathFile,
    ImportHook,
    Copy,
}

/// The numbers of scenarios that passed, failed and were uncertain.
#[track_caller]
fn counts(repo: &Sandbox) -> [u64; 3] {
    let report = repo.lifecycle(&[]);
    ["passed", "failed", "uncertain"].map(|key| report["verification"]["summary"][key].as_u64().unwrap())
}

/// A project with a `.venv` that borrows the pytest on `PATH`. `packages` is a link to its site-packages.
fn python_project(install: Install) -> Sandbox {
    let repo = Sandbox::empty()
        .with(".gitignore", ".venv/\ninner/\n*.so\n__pycache__/\n_version.py\n")
        .with("pyproject.toml", "[project]\nname = \"shop\"\n")
        .with("src/shop/__init__.py", "")
        .with(MODULE, "ANSWER = 42\n")
        .with("tests/test_shop.py", PYTHON_TESTS)
        .spec(task().only("Direct", "test_direct").and("Child", "test_child").and("Isolated", "test_isolated"))
        .git();
    repo.sh(r#"python=$(sed -n '1s/^#!//p' "$(command -v pytest)") && $python -m venv --without-pip .venv &&
        ln -s "$PWD"/.venv/lib/python*/site-packages ../packages &&
        $python -c 'import pytest; print(pytest.__path__[0] + "/..")' > ../packages/tools.pth && touch .venv/bin/pytest"#);
    let root = repo.root.display().to_string();
    let source = serde_json::json!({"url": format!("file://{root}"), "dir_info": {"editable": !matches!(install, Install::Copy)}});
    repo.write("../packages/shop-1.dist-info/direct_url.json", &source.to_string());
    match install {
        Install::PathFile => repo.write("../packages/shop.pth", &format!("{root}/src\n")),
        Install::ImportHook => {
            repo.write("../packages/__editable___shop.py", &HOOK.replace("ROOT", &root));
            repo.write("../packages/shop.pth", "import __editable___shop\n");
            repo.write("../packages/shop-1.dist-info/RECORD", "__editable___shop.py,,\nshop.pth,,\n");
        }
        Install::Copy => {
            repo.sh("cp -r src/shop ../packages/");
            repo.write("../packages/shop-1.dist-info/RECORD", "shop/__init__.py,,\nshop/core.py,,\n");
        }
    }
    repo
}

/// Whichever checkout is broken, the verdict is that of the worktree's own code.
#[track_caller]
fn is_judged_alone(main: &Sandbox, worktree: &Sandbox, file: &str, scenarios: u64) {
    let honest = main.read(file);
    main.write(file, &honest.replace("42", "41"));
    assert_eq!(counts(worktree), [scenarios, 0, 0], "{}", worktree.lifecycle(&[])["failure_summary"]);
    main.write(file, &honest);
    worktree.write(file, &honest.replace("42", "41"));
    assert_eq!(counts(worktree), [0, scenarios, 0]);
}

#[track_caller]
fn staged_code_is_judged_alone(repo: &Sandbox, file: &str) {
    let honest = repo.read(file);
    let broken = honest.replace("42", "41");
    for (staged, on_disk, code) in [(&broken, &honest, 1), (&format!("{honest}\n"), &broken, 0)] {
        repo.write(file, staged);
        repo.sh(&format!("git add {file}"));
        repo.write(file, on_disk);
        let done = repo.run(&["guard"]);
        assert!(done.code == Some(code) && (code == 0 || done.stderr.contains(" 0 uncertain")), "{done:#?}");
    }
}

fn python_code_is_judged_alone(install: Install) {
    let main = python_project(install);
    main.sh("git worktree add -q inner");
    is_judged_alone(&main, &main.at("inner"), MODULE, 3);
    staged_code_is_judged_alone(&main, MODULE);
    assert_eq!(counts(&main), [0, 3, 0]);
}

#[test]
#[ignore = "needs pytest"]
fn an_editable_install_by_a_path_file_follows_the_code_under_test() {
    python_code_is_judged_alone(Install::PathFile);
}

#[test]
#[ignore = "needs pytest"]
fn an_editable_install_by_an_import_hook_follows_the_code_under_test() {
    python_code_is_judged_alone(Install::ImportHook);
}

#[test]
#[ignore = "needs pytest"]
fn an_installed_copy_gives_way_to_the_code_under_test() {
    python_code_is_judged_alone(Install::Copy);
}

#[test]
#[ignore = "needs pytest"]
fn a_clone_may_use_the_environment_of_another() {
    let main = python_project(Install::PathFile);
    main.sh("git clone -q . ../clone && ln -s \"$PWD/.venv\" ../clone/venv && echo venv >> ../clone/.git/info/exclude");
    is_judged_alone(&main, &main.at("../clone"), MODULE, 3);
}

#[test]
#[ignore = "needs pytest"]
fn a_module_that_only_the_installed_copy_has_is_no_pass() {
    let repo = python_project(Install::Copy);
    repo.sh("git rm -qr src");
    assert_eq!(counts(&repo), [0, 0, 3]);
    repo.red(&[], "site-packages/shop/__init__.py from an installed copy");
}

#[test]
#[ignore = "needs pytest"]
fn another_checkout_may_lend_its_generated_version_and_what_it_compiled_from_the_same_sources() {
    let main = python_project(Install::PathFile).with("src/shop/_version.py", "# generated by a build tool\n");
    main.sh("git worktree add -q ../beside && touch src/shop/fast.so");
    let beside = main.at("../beside").with("src/shop/__init__.py", "from . import _version\n");
    assert_eq!(counts(&beside), [3, 0, 0]);
    beside.write("src/shop/__init__.py", "try: from . import fast\nexcept ImportError: pass\n");
    main.write("src/shop/fast.c", "int answer = 42;");
    let beside = beside.with("src/shop/fast.c", "int answer = 42;");
    assert_eq!(counts(&beside), [3, 0, 0]);
    beside.with("src/shop/fast.c", "int answer = 41;").red(&[], "src/shop/fast.so from another checkout");
}

#[test]
#[ignore = "needs pytest"]
fn a_dependency_with_the_name_of_a_module_and_the_users_sitecustomize_are_left_alone() {
    let repo = python_project(Install::ImportHook)
        .with("src/queue_lib.py", "raise OSError('not the dependency')")
        .with("../packages/queue_lib.py", "")
        .with("../packages/queue_lib-1.dist-info/RECORD", "queue_lib.py,,\n")
        .with("sitecustomize.py", "import builtins; builtins.CUSTOM = 42")
        .with(MODULE, "import queue_lib; ANSWER = CUSTOM");
    assert_eq!(counts(&repo.spec(task().only("Direct", "test_direct"))), [1, 0, 0]);
}

#[test]
#[ignore = "needs pytest"]
fn bytecode_from_before_an_edit_is_not_used() {
    for mode in ["timestamp", "unchecked-hash"] {
        let repo = python_project(Install::PathFile);
        let compile = format!(".venv/bin/python -m compileall -q --invalidation-mode {mode} src");
        repo.sh(&format!("touch -t 200001010000 {MODULE} && {compile}"));
        repo.write(MODULE, "ANSWER = 41\n");
        repo.sh(&format!("touch -t 200001010000 {MODULE}"));
        assert_eq!(counts(&repo), [0, 3, 0], "{mode}");
        // What is current stays, so that the next run starts as quickly as before.
        assert_eq!(repo.sh("ls src/shop/__pycache__/__init__.* | wc -l").trim(), "1");
    }
}

#[test]
#[ignore = "needs pytest"]
fn the_suite_runs_the_worktrees_code_and_does_not_pass_on_an_installed_copy() {
    let main = python_project(Install::Copy).with("tests/test_other.py", "def test_bound(): assert True");
    let main = main.spec(task().only("Bound", "test_bound")).with("specdeck.toml", "suite = \"always\"\n");
    main.commit("Bind another test");
    main.sh("git worktree add -q ../beside");
    let beside = main.at("../beside").with(MODULE, "ANSWER = 41\n");
    beside.red(&[], "test_isolated");

    // Base has the same fault, which must not excuse it.
    main.sh("git rm -qr src && echo 'def test_late(): import shop' > tests/test_shop.py && git commit -qam Remove");
    main.with("notes.txt", "").red(&[], "from an installed copy");
}

/// Writes a wheel that lends the pytest on `PATH`, so that uv can install one without a network.
const WHEEL: &str = r#"import pytest, zipfile
with zipfile.ZipFile("../pytest-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("tools.pth", pytest.__path__[0] + "/..")
    wheel.writestr("pytest-1.data/scripts/pytest", "")
    wheel.writestr("pytest-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pytest\nVersion: 1\n")
    wheel.writestr("pytest-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("pytest-1.dist-info/RECORD", "")
"#;

#[test]
#[ignore = "needs pytest and uv"]
fn a_worktree_gets_the_environment_of_its_lock_file_and_staged_code_leaves_it_alone() {
    let manifest = "[project]\nname = \"shop\"\nversion = \"1\"\noptional-dependencies.test = [\"pytest\"]\n\
        [build-system]\nrequires = [\"uv_build\"]\nbuild-backend = \"uv_build\"\n\
        [tool.uv]\noffline = true\nno-index = true\nfind-links = [\"..\"]\n";
    let main = python_project(Install::PathFile).with("pyproject.toml", manifest).with("../wheel.py", WHEEL);
    main.sh(".venv/bin/python ../wheel.py && uv lock -q && git add -A && git commit -qm Lock");
    main.sh("git worktree add -q ../beside");
    let beside = main.at("../beside");
    is_judged_alone(&main, &beside, MODULE, 3);
    beside.sh("git checkout -q .");
    let command = "[runners.py]\nkind = \"pytest\"\ncommand = [\"uv\", \"run\", \"python\", \"-m\", \"pytest\"]\n";
    let beside = beside.with("specdeck.toml", command);
    beside.commit("Run through uv");
    staged_code_is_judged_alone(&beside, MODULE);
    let imported = beside.sh(".venv/bin/python -c 'import shop.core as core; print(core.__file__)'");
    assert_eq!(imported, beside.root.join(MODULE).to_string_lossy());
}

#[test]
#[ignore = "needs pytest and poetry"]
fn poetrys_environment_is_found_from_a_worktree() {
    let manifest = "[project]\nname = \"shop\"\nversion = \"1\"\n[tool.poetry]\n";
    let main = python_project(Install::PathFile).with("pyproject.toml", manifest);
    main.sh("mv .venv/lib ../lib && rm -r .venv && poetry -q env use python3");
    main.sh(
        "cd \"$(poetry env info --path)\" && cp \"$SANDBOX\"/lib/*/*/*.pth lib/*/site-packages && touch bin/pytest",
    );
    main.commit("Use Poetry");
    assert_eq!(counts(&main), [3, 0, 0]);
    main.sh("git worktree add -q ../beside");
    is_judged_alone(&main, &main.at("../beside"), MODULE, 3);
}

const PACKAGE: &str = "packages/lib/index.js";

/// A workspace as npm installs it, with the tool in the folder above.
fn node_project(tool: &str) -> Sandbox {
    let import = if tool == "jest" { "const lib = require('@shop/lib');" } else { "import lib from '@shop/lib';" };
    let tests = "test('direct', () => expect(lib.answer).toBe(42));
        const ask = \"require('assert').equal(require('@shop/lib').answer, 42)\";
        test('child', () => { require('child_process').execFileSync('node', ['-e', ask]); });";
    let repo = Sandbox::empty()
        .with(".gitignore", "node_modules\ninner/\n")
        .with("package.json", &format!(r#"{{"scripts": {{"test": "NODE_OPTIONS=--no-warnings {tool}"}}}}"#))
        .with("vitest.config.mjs", "export default { test: { globals: true } }")
        .with("packages/lib/package.json", r#"{"name": "@shop/lib"}"#)
        .with(PACKAGE, "exports.answer = 42;\n")
        .with("shop.test.js", &format!("{import}\n{tests}"))
        .spec(task().only("Direct", "direct").and("Child", "child"))
        .git();
    let modules = std::env::var("SPECDECK_TEST_NODE_MODULES").unwrap();
    repo.sh(&format!("ln -s '{modules}' ../node_modules && mkdir -p node_modules/@shop"));
    repo.sh("ln -s ../../packages/lib node_modules/@shop/lib");
    repo
}

fn node_code_is_judged_alone(tool: &str) {
    let main = node_project(tool);
    main.sh("git worktree add -q inner && git worktree add -q ../beside && ln -s \"$PWD/node_modules\" ../beside/");
    is_judged_alone(&main, &main.at("inner"), PACKAGE, 2);
    assert_eq!(main.at("inner").sh("git status --short"), format!("M {PACKAGE}"));

    // These modules are the main checkout's, so no link can be added to them.
    let beside = main.at("../beside");
    assert_eq!(counts(&beside), [2, 0, 0]);
    beside.with(PACKAGE, "exports.answer = 41;").red(&[], "repo/packages/lib/index.js from another checkout");

    // The inner worktree's tests are not the main checkout's. jest refuses a second package of one name.
    main.remove("inner/packages/lib/package.json");
    main.write("inner/shop.test.js", "test('direct', () => { throw 41 })");
    main.write("helper.js", "if (false) test('direct', () => {});");
    assert_eq!(counts(&main), [2, 0, 0], "{}", main.lifecycle(&[])["failure_summary"]);
    staged_code_is_judged_alone(&main, PACKAGE);

    main.sh("git reset -q --hard && rm node_modules/@shop/lib && cp -r packages/lib node_modules/@shop/");
    let main = main.with(PACKAGE, "exports.answer = 41;");
    for test in ["direct", "child"] {
        main.write(SPEC, &task().only("Alone", test).text());
        main.red(&[], "node_modules/@shop/lib/index.js from an installed copy");
    }
}

#[test]
#[ignore = "needs vitest"]
fn vitest_loads_workspace_packages_from_the_code_under_test() {
    node_code_is_judged_alone("vitest");
}

#[test]
#[ignore = "needs jest"]
fn jest_loads_workspace_packages_from_the_code_under_test() {
    node_code_is_judged_alone("jest");
}
