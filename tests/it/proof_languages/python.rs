//! pytest.

use super::{assert_no_process_is_left, older_tools, project, prove_as_marked};
use crate::sandbox::Sandbox;

fn python(work: &[(&str, &str)]) -> Sandbox {
    project("test_works", &[("pytest.ini", "[pytest]\n")], work)
}

#[test]
#[ignore = "needs pytest"]
fn awkward_python_takes_switches() {
    let code = r#"#!/usr/bin/env python3
"""Prices."""
from __future__ import annotations
import enum

RATE = 3  # held
UNUSED = 9  # loose

class Size(enum.Enum):
    SMALL = 10  # held

def quote(total, express):
    if express: return total * 3, 1  # loose
    price = total * RATE + 5  # held
    days = total // 7 + 3  # loose
    return price, days  # held

def pay(paid, audit, amount):
    if amount: paid.append(amount)  # held
    audit.append(amount)  # loose
    paid.append(7); paid.append(8)  # untried: no switch

def kind(value):
    match value:
        case 1:
            return f"{value + 2}!"  # held
        case _:
            raise ValueError(value)  # unrun
"#;
    let tests = r#"import shop
def test_works():
    assert shop.quote(20, False)[0] == 65 and shop.Size.SMALL.value == 10 and shop.kind(1) == "3!"
    assert shop.__doc__ == "Prices." and not [name for name in dir(shop) if "specdeck" in name]
def test_pays():
    paid = []
    shop.pay(paid, [], 4), shop.pay(paid, [], 0)
    assert paid == [4, 7, 8, 7, 8]
def test_fails_anyway():
    assert shop.quote(20, False)[1] == 0
"#;
    let repo = python(&[("shop.py", code), ("test_shop.py", tests)]);
    repo.write("other.py", "def unused():\n    return 4  # unrun\n");
    prove_as_marked(&repo, &["shop.py", "other.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn what_one_test_caches_counts_for_the_tests_that_use_it() {
    let code = r#"import functools

@functools.lru_cache
def rate():
    return 20 + 2  # held

def stock():
    return 30 + 2  # held

def at_load():
    return 40 + 2  # loose

def unchecked():
    return 50 + 2  # loose

LOADED = at_load()
"#;
    let tests = r#"import pytest, shop
@pytest.fixture(scope="session")
def stock(): return shop.stock()
def test_works(stock):
    shop.rate(), shop.unchecked()
    import lazy
def test_rate(): assert shop.rate() == 22
def test_stock(stock): assert stock == 32
def test_same(): assert shop.at_load() == shop.LOADED
def test_lazy():
    import lazy
    assert lazy.LIMIT == 6
"#;
    let repo = python(&[("shop.py", code), ("lazy.py", "LIMIT = 6  # held\n"), ("test_shop.py", tests)]);
    prove_as_marked(&repo, &["shop.py", "lazy.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn python_is_followed_into_child_processes() {
    let code = r#"def near():
    return 20 + 2  # held

def far():
    return 30 + 2  # untried: cleared environment
"#;
    let tests = r#"import subprocess, sys
def ask(call, **options):
    return subprocess.check_output([sys.executable, "-c", f"import shop; print(shop.{call})"], **options)
def test_works(): assert ask("near()") == b"22\n"
def test_far(): assert ask("far()", env={}) == b"32\n"
"#;
    prove_as_marked(&python(&[("shop.py", code), ("test_shop.py", tests)]), &["shop.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_suite_that_starts_a_thread_as_it_loads_is_not_forked_after_that() {
    let tests = r#"import concurrent.futures, shop
POOL = concurrent.futures.ThreadPoolExecutor(1)
POOL.submit(int).result()
def test_works(): assert POOL.submit(shop.price).result(timeout=5) == 22
"#;
    let code = "def price():\n    return 20 + 2  # held\n";
    prove_as_marked(&python(&[("shop.py", code), ("test_shop.py", tests)]), &["shop.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_python_mutant_that_hangs_is_ended_with_its_children() {
    let code = "def halvings(n):\n    count = 0\n    while n > 1:\n        n >>= 1  # held\n        count += 1\n    return count\n";
    let tests = r#"import os, subprocess, shop
def test_works():
    child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert shop.halvings(1024) == 10
"#;
    let repo = python(&[("shop.py", code), ("test_shop.py", tests)]);
    prove_as_marked(&repo, &["shop.py"]);
    assert_no_process_is_left(&repo);
}

#[test]
#[ignore = "needs pytest"]
fn a_module_whose_tests_do_not_load_is_not_called_unrun() {
    let repo = python(&[
        ("shop.py", "def price():\n    return 4  # untried: test_shop.py fails\n"),
        ("test_shop.py", "import no_such_module, shop\n"),
        ("test_other.py", "def test_works(): pass\n"),
    ]);
    prove_as_marked(&repo, &["shop.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn each_changed_part_of_a_python_line_is_tried() {
    let code = r#"import contextlib

class Cart:
    def __init__(self, total):
        self.total = total  # held
        self.note = total  # loose

def quiet(values):
    with contextlib.suppress(KeyError):  # loose
        return values["a"]  # held
"#;
    let tests = "import shop\ndef test_works():\n    cart = shop.Cart(4)\n    cart.note\n    assert cart.total == 4 and shop.quiet({'a': 2}) == 2\n";
    prove_as_marked(&python(&[("shop.py", code), ("test_shop.py", tests)]), &["shop.py"]);
}

#[test]
fn unittest_proves_with_a_process_for_each_mutant() {
    let code = "def fee(total):\n    return total * 2 + 5  # held\ndef days(total):\n    return total + 3  # loose\n";
    let tests = "import unittest, shop\nclass T(unittest.TestCase):\n    def test_works(self):\n        shop.days(1)\n        self.assertEqual(shop.fee(20), 45)\n";
    let base = [("specdeck.toml", "[runners.unit]\nkind = \"unittest\"\n")];
    prove_as_marked(&project("test_works", &base, &[("shop.py", code), ("test_shop.py", tests)]), &["shop.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn each_case_and_alternative_of_a_match_is_tried() {
    let code = r#"def kind(value):
    match value:
        case "a" | -1:  # held
            return 1  # held
        case "b" | "c":  # loose
            return 2  # held
        case [first, _]:  # held
            match first:
                case 0 | 1:  # held
                    return 3  # held
        case {"key": _}:  # loose
            return 4  # unrun
"#;
    let tests = "import shop\ndef test_works():\n    \
                 assert [shop.kind(it) for it in ('a', -1, 'b', [0, 0], [1, 0], 9)] == [1, 1, 2, 3, 3, None]\n";
    prove_as_marked(&python(&[("shop.py", code), ("test_shop.py", tests)]), &["shop.py"]);
}

#[test]
#[ignore = "needs older releases of pytest"]
fn each_release_of_pytest_runs_and_proves() {
    let code = "RATE = 2  # held\ndef fee(total):\n    return total * RATE + 5  # held\ndef days(total):\n    return total + 3  # loose\n";
    let tests = "import pytest, shop\n@pytest.fixture(scope='module')\ndef fee():\n    return shop.fee(20)\n\
                 @pytest.mark.parametrize('total', [1, 2])\ndef test_works(fee, total):\n    shop.days(total)\n    assert fee == 45\n";
    for pytest in older_tools("bin/pytest") {
        let command = serde_json::json!([pytest.with_file_name("python"), "-m", "pytest"]);
        let settings = format!("[runners.main]\nkind = \"pytest\"\ncommand = {command}\n");
        let repo =
            project("test_works", &[("specdeck.toml", &settings)], &[("shop.py", code), ("test_shop.py", tests)]);
        assert_eq!(prove_as_marked(&repo, &["shop.py"])["scenarios"][0]["at_base"], "fails", "{}", pytest.display());
    }
}

#[test]
#[ignore = "needs pytest"]
fn after_an_edit_every_state_is_earned_again() {
    let code = "def fee(total):\n    return total * 2 + 5  # held\ndef days(total):\n    return total + 3  # loose\n";
    let tests = |check: &str| {
        format!("import shop\ndef test_works():\n    fee, days = shop.fee(20), shop.days(1)\n    assert {check}\n")
    };
    let repo =
        python(&[("shop.py", code), ("test_shop.py", &tests("fee == 45")), ("test_far.py", "def test_far(): pass\n")]);
    prove_as_marked(&repo, &["shop.py"]);
    repo.write("shop.py", &code.replace("5  # held", "5  # loose").replace("3  # loose", "3  # held"));
    repo.write("test_shop.py", &tests("days == 4"));
    assert_eq!(prove_as_marked(&repo, &["shop.py"])["scenarios"][0]["at_base"], "fails");
    repo.write("test_shop.py", "def test_works():\n    assert 1\n");
    assert_eq!(prove_as_marked(&repo, &[])["scenarios"][0]["at_base"], "passes");
}

#[test]
#[ignore = "needs pytest"]
fn a_near_test_file_that_the_project_ignores_holds_nothing() {
    let repo = python(&[
        ("shop.py", "def fee():\n    return 5  # loose\n"),
        ("conftest.py", "collect_ignore = ['test_shop.py']\n"),
        ("test_shop.py", "import shop\ndef test_fee():\n    assert shop.fee() == 5\n"),
        ("test_calls.py", "import shop\ndef test_works():\n    assert shop.fee() != 'free'\n"),
    ]);
    repo.write("test_far.py", "def test_far():\n    assert len('far') == 3\n");
    repo.sh("git add test_far.py && git commit -qm far");
    prove_as_marked(&repo, &["shop.py"]);
}
