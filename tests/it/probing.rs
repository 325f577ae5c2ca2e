//! Probes of each language, with the real test tools.

use serde_json::Value;

use crate::proof_languages::project;
use crate::sandbox::{LIB, SPEC, Sandbox, assert_holds, items, task};

const PYTEST: (&str, &str) = ("pytest.ini", "[pytest]\n");

/// Each as `kind line: input | before | after`, with only the name of an error.
#[track_caller]
fn reports(repo: &Sandbox) -> Vec<String> {
    let probe = repo.json(&["probe", SPEC]);
    assert!(probe["complete"] == true && probe["inputs"].as_u64() > Some(0) && probe["gaps"][0].is_null(), "{probe:#}");
    let short = |text: &Value| text.as_str().unwrap_or("-").split(": ").next().unwrap().to_owned();
    let line = |it: &Value| {
        let (kind, input) = (short(&it["kind"]), it["input"].as_str().unwrap());
        format!("{kind} {}: {input} | {} | {}", it["line"], short(&it["before"]), short(&it["after"]))
    };
    items(&probe["reports"]).map(line).collect()
}

fn python(test: &str, old: &str, new: &str) -> Sandbox {
    project("test_works", &[PYTEST, ("shop.py", old), ("test_shop.py", test)], &[("shop.py", new)])
}

pub fn mean_in_rust() -> Sandbox {
    let code = "pub fn mean(prices: &[usize]) -> usize {\n    prices.iter().sum::<usize>() / prices.len().max(1)\n}\n";
    let test = "#[test]\nfn works() {\n    assert_eq!(demo::mean(&[2, 4]), 3);\n}\n";
    let repo = Sandbox::new().cargo().spec(task().only("It works", "works"));
    repo.with(LIB, code).with("tests/mean.rs", test).git().with(LIB, &code.replace(".max(1)", ""))
}

#[test]
fn a_report_blocks_nothing_and_is_intended_only_while_the_behaviour_stays() {
    let repo = mean_in_rust();
    assert_eq!(reports(&repo), ["crashes 2: demo::mean(&[]) | 0 | panic"]);
    assert_eq!(repo.green(&[])["loop"]["attempt"], 1);
    assert_holds(&repo.ok(&["explain", SPEC]), "src/lib.rs:2   demo::mean(&[])    before: 0    now: panic");
    repo.ok(&["dismiss", SPEC, "--finding", "probe", "--yes"]);
    repo.write(LIB, &format!("//! Prices.\n\n{}", repo.read(LIB)));
    assert_holds(&repo.ok(&["probe", SPEC]), "(intended)");
    repo.write(LIB, &repo.read(LIB).replace("prices.len()", "prices.len().max(1) + usize::from(prices.is_empty())"));
    assert_eq!(reports(&repo), ["differs 4: demo::mean(&[]) | 0 | 1"]);
    assert_eq!(repo.findings(), ["probe"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_change_that_only_takes_a_condition_away_is_probed() {
    let test = "import shop\n\ndef test_works():\n    assert shop.share(6, 3) == 2\n";
    let old = "def share(total, people):\n    if people:\n        total //= people\n    return total\n";
    let new = "def share(total, people):\n    total //= people\n    return total\n";
    assert_eq!(reports(&python(test, old, new)), ["crashes 2: shop.share(6, 0) | 6 | ZeroDivisionError"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_report_keeps_the_spaces_of_its_input_and_its_results() {
    let test = "import shop\n\ndef test_works():\n    assert shop.label('a  b').strip() == 'a  b'\n";
    let code = "def label(name):\n    return name.ljust(6)\n";
    let repo = python(test, code, &code.replace('6', "7"));
    assert_eq!(reports(&repo), ["differs 2: shop.label('a  b') | 'a  b  ' | 'a  b   '"]);
}

#[test]
fn awkward_rust_tests_take_hooks_and_those_that_do_not_compile_are_left_out() {
    let code = r#"pub struct Opaque;

pub fn initial(name: &str, log: &mut Vec<String>) -> Option<char> {
    log.push(name.into());
    name.chars().next()
}

pub fn first(pair: &[u8; 2], _: Option<Opaque>, by: String) -> Result<usize, String> {
    Ok(usize::from(pair[0]) + by.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn works() {
        let mut log = vec![];
        for (name, letter) in [("ann", 'a')] {
            assert_eq!(
                initial(name, &mut log),
                Some(letter),
                "{}", first(&[0, 0], None, "x".into()).unwrap()
            );
        }
        assert!(first(&[1, 2], None, "x".to_string()).is_ok());
    }
}
"#;
    let repo = Sandbox::new().cargo().spec(task().only("It works", "works")).with(LIB, code).git();
    repo.write(LIB, &code.replace("name.chars().next()", "Some(char::from(name.as_bytes()[0]))"));
    let expected = [
        "crashes 5: initial(\"\", &mut log) | None | panic",
        "differs 5: initial(\"éann\", &mut log) | Some('é') | Some('Ã')",
    ];
    assert_eq!(reports(&repo), expected);
}

#[test]
fn what_cannot_be_probed_says_so() {
    let repo = Sandbox::new().cargo().git().with("shop.rb", "puts 1\n");
    repo.write(LIB, &(repo.read(LIB) + "\npub fn half(n: u32) -> u32 {\n    n / 2\n}\n"));
    let said = repo.ok(&["probe", SPEC]);
    assert_holds(&said, "not fully probed: shop.rb: no runner");
    assert_holds(&said, "not fully probed: src/lib.rs: no test that can be varied reaches it");
    assert_holds(&said, "no input was tried");
}

#[test]
#[ignore = "needs pytest"]
fn an_option_that_is_left_out_shows_in_what_a_later_assertion_checks() {
    let old = "class Option:\n    def __init__(self, name, variable=None):\n        self._name, self._variable = name, variable\n\n    \
               @property\n    def hint(self):\n        return self._name\n";
    let test = r#""""Options."""
from __future__ import annotations
import unittest
from shop import Option

class TestOptions(unittest.TestCase):
    def test_works(self):
        option = Option("all", variable="ALL")
        assert option, f"{Option('')}"
        self.assertIn("all", option.hint)
"#;
    let repo = python(test, old, &old.replace("return self._name", "return f'{self._name} or {self._variable}'"));
    let expected = [
        "differs 7: Option('all') … option.hint | 'all' | 'all or None'",
        "differs 7: Option('all', variable='ALL') … option.hint | 'all' | 'all or ALL'",
    ];
    assert_eq!(reports(&repo), expected);
    let probe = repo.json(&["probe", SPEC]);
    assert_eq!([&probe["reports"][0]["intended"], &probe["reports"][1]["intended"]], [false, true]);
    let ready = "    def test_works(self):\n        option = Option('all')\n        assert option.hint == 'all'";
    assert_eq!(probe["reports"][0]["ready_test"], ready);
}

#[test]
#[ignore = "needs pytest"]
fn chance_paths_and_a_rewrite_that_behaves_the_same_are_quiet() {
    let old = "import random, time\n\ndef ticket(name, folder):\n    return name, folder, __file__, time.time(), random.random(), object()\n";
    let test = "from shop import ticket\n\ndef test_works(tmp_path):\n    assert ticket('ann', str(tmp_path))[0] == ticket('ann', 'x')[0]\n";
    assert_eq!(reports(&python(test, old, &old.replace("return name", "return (name)"))), [""; 0]);
}

#[test]
#[ignore = "needs pytest"]
fn new_code_is_reported_where_it_crashes_and_not_where_it_refuses() {
    let code = "def initial(name):\n    return name[0]\n\ndef fee(total):\n    if total <= 0:\n        raise ValueError(total)\n    return 'x' * total\n";
    let test =
        "from shop import fee, initial\n\ndef test_works():\n    assert initial('ann') == 'a' and fee(2) == 'xx'\n";
    let repo = project("test_works", &[PYTEST], &[("shop.py", code), ("test_shop.py", test)]);
    assert_eq!(reports(&repo), ["crashes 2: initial('') | - | IndexError"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_removed_row_runs_as_it_was_and_a_hang_is_a_difference() {
    let old = "def tax(total):\n    return total // 5\n\ndef digits(n):\n    return len(str(abs(n)))\n";
    let new = "def tax(total):\n    return 15 if total == 60 else total // 5\n\ndef digits(n):\n    count = 1\n    while n // 10:\n        n, count = n // 10, count + 1\n    return count\n";
    let test = "import pytest\nfrom shop import *\n\n@pytest.mark.parametrize('total, due', [(10, 2), (60, 12)])\n\
                def test_works(total, due):\n    assert tax(total) == due\n\ndef test_digits():\n    assert digits(10) == 2\n";
    let repo = python(test, old, new).with("test_shop.py", &test.replace(", (60, 12)", ""));
    assert_eq!(reports(&repo), ["differs 2: tax(60) | 12 | 15", "differs 6: digits(-1) | 1 | no answer"]);
}

#[test]
#[ignore = "needs vitest, jest and mocha"]
fn each_javascript_runner_shows_a_crash_at_its_line() {
    let old = "// Prices.\n\nasync function total(prices) {\n  return prices.reduce((a, b) => a + b, 0);\n}\n\nmodule.exports = { total };\n";
    let typed = "// Prices.\ntype Prices = number[];\nexport async function total(prices: Prices) {\n  return prices.reduce((a, b) => a + b, 0);\n}\n";
    let body =
        "describe('total', () => {\n  it('works', async () => {\n    assert.equal(await total([2, 4]), 6)\n  })\n})\n";
    let common = format!("const assert = require('node:assert');\nconst {{ total }} = require('../shop.js');\n{body}");
    let module =
        format!("import {{ assert, describe, it }} from 'vitest';\nimport {{ total }} from '../shop';\n{body}");
    let of_node = format!("const {{ describe, it }} = require('node:test');\n{common}");
    for (tool, extension, code, test) in [
        ("vitest", "ts", typed, &module),
        ("jest", "js", old, &common),
        ("mocha", "js", old, &common),
        ("node --test", "js", old, &of_node),
    ] {
        let manifest = format!(r#"{{"scripts": {{"test": "{tool}"}}}}"#);
        let [shop, tests] = ["shop", "test/shop.test"].map(|name| format!("{name}.{extension}"));
        let base = [("package.json", &manifest[..]), (&shop, code), (&tests, test)];
        let repo = project("works", &base, &[(&shop, &code.replace("b, 0)", "b)"))]);
        repo.sh(&format!("ln -s '{}' node_modules", std::env::var("SPECDECK_TEST_NODE_MODULES").unwrap()));
        assert_eq!(reports(&repo), ["crashes 4: total([]) | 0 | TypeError"], "{tool}");
    }
}

#[test]
#[ignore = "needs go"]
fn a_go_table_is_varied_even_in_a_module_without_generics() {
    let old = "package shop\n\nimport \"errors\"\n\nfunc Initial(name string, more ...int) (string, error) {\n\tif name == \"\" {\n\t\t\
               return \"\", errors.New(\"no name\")\n\t}\n\treturn name[:1], nil\n}\n";
    let test = "package shop\n\nimport \"testing\"\n\nfunc TestWorks(t *testing.T) {\n\tfor _, name := range []string{\"ann\"} {\n\t\t\
                if got, _ := Initial(name, 1); got[0] != 'a' {\n\t\t\tt.Fatal(got)\n\t\t}\n\t}\n}\n";
    let base = [("go.mod", "module shop\n"), ("shop.go", old), ("shop_test.go", test)];
    let repo = project("TestWorks", &base, &[("shop.go", &old.replace("name[:1]", "name[:2][:1]"))]);
    let repo = repo.with("../config/go/env", &format!("GOCACHE={}/go\n", env!("CARGO_TARGET_TMPDIR")));
    assert_eq!(reports(&repo), ["crashes 9: Initial(\"a\", []int{1}...) | \"a\" | panic"]);
}
