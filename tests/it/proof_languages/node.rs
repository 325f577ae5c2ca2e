//! vitest and jest. `SPECDECK_TEST_NODE_MODULES` names a `node_modules` folder that has both.

use super::{assert_no_process_is_left, older_tools, project, prove_as_marked};
use crate::sandbox::{SPEC, Sandbox, items};

fn node(tool: &str, work: &[(&str, &str)]) -> Sandbox {
    let manifest = format!(r#"{{"scripts": {{"test": "{tool}"}}}}"#);
    let base = [("package.json", &manifest[..]), ("vitest.config.mjs", "export default { test: { globals: true } }")];
    let repo = project("works", &base, work);
    let modules = std::env::var("SPECDECK_TEST_NODE_MODULES").unwrap();
    repo.sh(&format!("ln -s '{modules}' node_modules"));
    repo
}

const SHOP: &str = r#"'use strict'
const RATE = 3 // held
const UNUSED = 9 // loose
let cached

function quote(total, express) {
  if (express) {
    return [total * 3, 1] // unrun
  }
  const price = total * RATE + 5 // held
  const days = total / 7 + 3 // loose
  return [price, days] // held
}

function pay(paid, audit, amount) {
  const note = audit
  amount && paid.push(amount) // held
  if (amount) note.push(amount) // loose
  else paid.push(-7) // held
}

function stock() {
  cached ??= 30 + 2 // held
  return cached
}

function halvings(n) {
  let count = 0
  while (n > 1) {
    n >>= 1 // held
    count += 1
  }
  return count
}

const inChild = () => 40 + 2 // held
const inSetUp = () => 50 + 2 // held

module.exports = { quote, pay, stock, halvings, inChild, inSetUp }
"#;

const SHOP_TESTS: &str = r#"const { execFileSync } = require('node:child_process')
const shop = require('./shop.js')

test('works', () => expect(shop.quote(20, false)[0]).toBe(65))
test('fails anyway', () => expect(shop.quote(20, false)[1]).toBe(0))
test('pays (4)', () => {
  const paid = []
  shop.pay(paid, [], 4), shop.pay(paid, [], 0)
  expect(paid).toEqual([4, -7])
})
test('stock', () => expect(shop.stock()).toBe(32))
test('halves', () => expect(shop.halvings(1024)).toBe(10))
test('child', () => {
  expect(String(execFileSync('node', ['-p', 'require("./shop.js").inChild() + ""']))).toBe('42\n')
})
describe('set up', () => {
  let value
  beforeAll(() => { value = shop.inSetUp() })
  test('first', () => {})
  test('second', () => expect(value).toBe(52))
})
"#;

fn javascript_is_proved(tool: &str) {
    let repo = node(tool, &[("shop.js", SHOP), ("shop.test.js", SHOP_TESTS)]);
    prove_as_marked(&repo, &["shop.js"]);
    assert_no_process_is_left(&repo);
}

#[test]
#[ignore = "needs vitest"]
fn vitest_proves_javascript() {
    javascript_is_proved("vitest");
}

#[test]
#[ignore = "needs jest"]
fn jest_proves_javascript() {
    javascript_is_proved("jest");
}

#[test]
#[ignore = "needs vitest"]
fn vitest_proves_typescript_across_test_files() {
    let code = r#"export type Size = 'small' | 'large';
export const LIMITS = { small: 10 } as const; // held

export class Cart {
  constructor(private readonly rate: number) {}

  total(prices: number[], size?: Size): number {
    const sum = prices.reduce((a, b) => a + b, 0); // held
    return sum * this.rate; // held
  }

  label = (): string => 'cart'; // loose
}
"#;
    let test = |name: &str, body: &str| {
        format!("import {{ Cart, LIMITS }} from './cart';\ntest('{name}', () => {{ {body} }});\n")
    };
    let repo = node(
        "vitest",
        &[
            ("cart.ts", code),
            ("a.test.ts", &test("works", "vi.useFakeTimers(); new Cart(2).total([1]); new Cart(2).label();")),
            ("b.test.ts", &test("adds", "expect([new Cart(2).total([3, 4]), LIMITS.small]).toEqual([14, 10]);")),
        ],
    );
    prove_as_marked(&repo, &["cart.ts"]);
}

/// The test passes only the first time in a process, whatever the code does.
fn leftovers_hold_nothing(tool: &str) {
    let tests = r#"const shop = require('./shop.js')
test('works', () => {
  shop.price()
  const os = require('node:os')
  os.runs = (os.runs ?? 0) + 1
  expect(os.runs).toBe(1)
})
"#;
    let repo =
        node(tool, &[("shop.js", "exports.price = function () {\n  return 4 // loose\n}\n"), ("shop.test.js", tests)]);
    prove_as_marked(&repo, &["shop.js"]);
}

#[test]
#[ignore = "needs vitest"]
fn what_an_earlier_mutant_left_in_vitest_holds_nothing() {
    leftovers_hold_nothing("vitest");
}

#[test]
#[ignore = "needs jest"]
fn what_an_earlier_mutant_left_in_jest_holds_nothing() {
    leftovers_hold_nothing("jest");
}

const FEE: &str = "exports.fee = (total) => total * 2 + 5 // held\nexports.days = (total) => total / 7 + 3 // loose\n";

#[test]
#[ignore = "needs vitest, jest, jsdom and happy-dom"]
fn each_release_of_vitest_and_jest_runs_and_proves() {
    let mut folders = older_tools("node_modules");
    folders.push(std::env::var("SPECDECK_TEST_NODE_MODULES").unwrap().into());
    for modules in folders {
        let (tool, check) =
            if modules.join("vitest").exists() { ("vitest", "document.title = 'a'") } else { ("jest", "") };
        let tests = format!(
            "const shop = require('./shop.js')\ntest('runs', () => {{ shop.days(1); {check} }})\n\
             test('works', () => expect(shop.fee(20)).toBe(45))"
        );
        let repo = node(tool, &[("shop.js", FEE), ("shop.test.js", &tests)]);
        repo.sh(&format!("ln -sfn '{}' node_modules", modules.display()));
        for dom in ["jsdom", "happy-dom"].iter().take(if tool == "vitest" { 2 } else { 1 }) {
            let settings = format!("export default {{ test: {{ globals: true, environment: '{dom}' }} }}");
            repo.write("vitest.config.mjs", &settings);
            let proof = repo.json(&["prove", SPEC, "--jobs", "1"]);
            let states: Vec<_> = items(&proof["lines"]).map(|line| &line["state"]).collect();
            assert_eq!(states, ["held", "loose"], "{} in {dom}: {proof}", modules.display());
        }
    }
}

#[test]
#[ignore = "needs vitest and typescript"]
fn type_tests_count_in_the_suite_of_each_older_vitest() {
    let typed = "import { expectTypeOf, test } from 'vitest'\ntest('types', () => { expectTypeOf(1).toBeNumber() })\n";
    let settings = r#"{"compilerOptions": {"skipLibCheck": true, "module": "esnext", "moduleResolution": "bundler"}}"#;
    for modules in older_tools("node_modules").iter().filter(|it| it.join("vitest").exists()) {
        let work = [("a.test.js", "test('works', () => {})"), ("a.test-d.ts", typed), ("tsconfig.json", settings)];
        let repo = node("vitest run --typecheck", &work);
        repo.sh(&format!("ln -sfn '{}' node_modules", modules.display()));
        repo.ok(&["approve", SPEC, "--yes"]);
        repo.write("a.test-d.ts", &typed.replace("toBeNumber", "toBeString"));
        repo.refused(&["approve", SPEC, "--yes"], "1 test failed: types");
    }
}

#[test]
#[ignore = "needs mocha"]
fn mocha_and_nodes_own_runner_prove_with_a_process_for_each_mutant() {
    for (script, import) in [("mocha", ""), ("node --test", "const { it } = require('node:test')")] {
        let tests = format!(
            "{import}\nconst shop = require('../shop.js')\n\
             it('works', () => {{ shop.days(1); require('assert').equal(shop.fee(20), 45) }})"
        );
        prove_as_marked(&node(script, &[("shop.js", FEE), ("test/shop.test.js", &tests)]), &["shop.js"]);
    }
}

#[test]
#[ignore = "needs mocha"]
fn a_test_that_fails_and_leaves_its_server_open_still_holds_the_line() {
    let tests = "it('works', () => {\n  const timer = setInterval(() => {}, 1000)\n  \
                 require('assert').equal(require('../shop.js').fee(), 5)\n  clearInterval(timer)\n})\n";
    let code = "exports.fee = function () {\n  return 5 // held\n}\n";
    let repo = node("mocha", &[("shop.js", code), ("test/shop.test.js", tests)]);
    prove_as_marked(&repo, &["shop.js"]);
    assert_eq!(repo.json(&["prove", SPEC])["problems"], serde_json::json!([]));
}

#[test]
#[ignore = "needs mocha"]
fn a_test_that_fails_with_no_mutant_and_leaves_its_server_open_costs_no_other_line() {
    let works = "const shop = require('../shop.js')\nit('works', () => require('assert').equal(shop.fee(20), 45))";
    let fails = "const shop = require('../shop.js')\nit('runs', () => { shop.days(1) })\n\
                 it('listens', () => { setInterval(() => {}, 1000); throw new Error('no port') })";
    let work = [("shop.js", FEE), ("test/a.test.js", works), ("test/b.test.js", fails)];
    prove_as_marked(&node("mocha", &work), &["shop.js"]);
}

#[test]
#[ignore = "needs jest"]
fn a_step_of_the_script_for_other_files_runs_neither_the_bound_test_nor_the_mutants() {
    let tests = "const shop = require('./shop.js')\ntest('runs', () => { shop.days(1) })\n\
                 test('works', () => expect([shop.fee(20), process.env.ZONE]).toEqual([45, undefined]))";
    let work = [("shop.js", FEE), ("shop.test.js", tests), ("zone.test.js", "test('zone', () => {})")];
    prove_as_marked(&node("ZONE=west jest zone.test && jest", &work), &["shop.js"]);
}
