//! Proofs of Rust that is hard to put switches in, or whose tests are hard to follow.
//!
//! A line of a sample that ends in a state must get that state. Text after `untried:` must be part of the reason.

use serde_json::Value;

use crate::sandbox::{LIB, SPEC, Sandbox, assert_holds, items, task};

const PACKAGE: &str = "[package]\nname = \"demo\"\nversion = \"0.1.0\"\n";

/// A crate with no code yet, whose contract is bound to the test `checks`.
fn project(manifest: &str) -> Sandbox {
    let repo = Sandbox::new().cargo().spec(task().only("It checks", "checks")).with(LIB, "");
    repo.remove("Cargo.lock");
    repo.with(".gitignore", "target/\nCargo.lock\n").with("Cargo.toml", &format!("{PACKAGE}{manifest}")).git()
}

fn test(body: &str) -> String {
    format!("#[test]\nfn checks() {{\n{body}\n}}\n")
}

fn prove_as_marked(repo: &Sandbox, paths: &[&str]) -> Value {
    let proof = repo.json(&["prove", SPEC, "--jobs", "2"]);
    assert_eq!(proof["complete"], true);
    let mut wrong = vec![];
    for path in paths {
        for (number, text) in (1..).zip(repo.read(path).lines()) {
            let Some((_, mark)) = text.split_once(" // ") else { continue };
            let (state, why) = mark.split_once(": ").unwrap_or((mark, ""));
            let found = line(&proof, path, number);
            if found["state"] != state || !found["why"].as_str().unwrap_or_default().contains(why) {
                wrong.push(format!("{path}:{number}: {}\n  {found}", text.trim()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    proof
}

fn line<'a>(proof: &'a Value, path: &str, number: usize) -> &'a Value {
    items(&proof["lines"]).find(|line| line["path"] == path && line["line"] == number).unwrap_or(&Value::Null)
}

#[test]
fn an_arm_or_an_if_let_with_nothing_else_to_mutate_is_made_to_never_match() {
    let code = r#"pub fn digits(text: &str, out: &mut Vec<u32>) -> u32 {
    let mut others = 0;
    for letter in text.chars() {
        match letter {
            ' ' => {} // held
            '\t' => { // loose
            }
            '#' => if let Some(last) = out.pop() { // held
                others += last;
            },
            _ => others += 1,
        }
    }
    if let [first, ..] = out[..] { // held
        first + others
    } else {
        others
    }
}
"#;
    let checks = test(r##"assert_eq!(demo::digits(" #a", &mut vec![10, 5]), 16); demo::digits("\t", &mut vec![]);"##);
    prove_as_marked(&project("").with(LIB, code).with("tests/a.rs", &checks), &[LIB]);
}

#[test]
fn mutants_that_do_not_compile_leave_the_others_in_place() {
    let code = r#"#![forbid(warnings, unsafe_code, unused_parens)]
pub struct Token(pub u32);
pub fn token(n: u32) -> Token {
    Token(n + 2) // held
}
pub fn joined(name: String, rest: &str) -> usize {
    let both = name + rest; // untried: compiles
    both.len() * 2 // held
}
pub fn evens(limit: u32) -> impl Iterator<Item = u32> {
    (0..limit).filter(|n| n % 2 == 0) // held
}
pub fn primes() -> &'static [u32] {
    &[2, 3, 5] // held
}
pub fn late(is_big: bool) -> u32 {
    let size;
    if is_big { // loose
        size = 9; // held
    } else {
        size = 1; // unrun
    }
    size * 3 // held
}
pub fn or_exit(value: Option<u32>) -> u32 {
    let Some(value) = value else {
        std::process::exit(3); // unrun
    };
    value + 4 // held
}
pub fn last(cells: [u32; 3]) -> u32 {
    let cell = cells[0]; // loose
    cell / 100 // loose
}
#[rustfmt::skip]
pub fn no_commas(n: u32) -> u32 {
    match n {
        0 => if n < 1 { 5 } else { 6 }
        _ => n * 7 // held
    }
}
pub mod outer {
    pub mod inner {
        pub fn here(n: u32) -> (u32, u32) {
            let sum = n
                + "a
b".len() as u32;
            (sum * 2, line!()) // held
        }
    }
}
"#;
    let checks = r#"use demo::*;
assert_eq!(token(5).0, 7);
assert_eq!(joined("a".into(), "bc"), 6);
assert_eq!(evens(7).collect::<Vec<_>>(), [0, 2, 4, 6]);
assert_eq!(primes(), [2, 3, 5]);
assert_eq!(or_exit(Some(1)), 5);
assert_eq!(last([1, 2, 3]), 0);
assert_eq!(no_commas(2), 14);
assert_eq!(late(true), 27);
assert_eq!(outer::inner::here(1), (8, 48));"#;
    let repo = project("edition = \"2024\"\n[lints.rust]\nunused = \"forbid\"\n").with(LIB, code);
    prove_as_marked(&repo.with("tests/checks.rs", &test(checks)), &[LIB]);
}

#[test]
fn results_without_a_default_and_formatted_values_are_mutated() {
    let code = r#"use std::{cmp::Ordering, fmt};
pub struct Pair(pub Ordering, pub Ordering);
impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!( // held
            f,
            "{:?}{:?}",
            self.0, // held
            self.1, // loose
        )
    }
}
pub fn order(a: u8, b: u8) -> Ordering {
    a.cmp(&b) // held
}
"#;
    let checks = "let less = demo::order(1, 2);\nassert!(demo::Pair(less, less).to_string().starts_with(\"Less\"));";
    let repo = project("edition = \"2021\"\n").with(LIB, code);
    prove_as_marked(&repo.with("tests/checks.rs", &test(checks)), &[LIB]);
}

#[test]
fn one_test_among_many_that_share_a_process_gets_the_credit() {
    let code =
        "pub fn pair(n: u32) -> (u32, u32) {\n    let a = n + 2; // held\n    let b = n + 3; // loose\n    (a, b)\n}\n";
    // Each of these fails if another has run in its process before.
    let first = "static RAN: std::sync::OnceLock<()> = std::sync::OnceLock::new();\n";
    let others =
        (0..5).map(|n| format!("#[test]\nfn other_{n}() {{\n    demo::pair(9);\n    RAN.set(()).unwrap();\n}}\n"));
    let checks = test("std::thread::sleep(std::time::Duration::from_millis(10));\nassert_eq!(demo::pair(5).0, 7);");
    let repo = project("edition = \"2021\"\n").with(LIB, code);
    let repo = repo.with("tests/checks.rs", &[first.into(), others.collect(), checks].concat());
    assert_eq!(line(&prove_as_marked(&repo, &[LIB]), LIB, 2)["tests"], serde_json::json!(["checks"]));
}

#[test]
fn a_crate_of_2015_without_std_or_a_prelude_is_proved() {
    let code = "#![no_std]\n#![no_implicit_prelude]\nmod sums;\npub use sums::sum;\n";
    let sums = "\u{feff}pub fn sum(a: u32, b: u32) -> u32 {\r\n    a + b // held\r\n}\r\n";
    let checks = format!("extern crate demo;\n{}", test("assert_eq!(demo::sum(5, 2), 7);"));
    let repo = project("").with(LIB, code).with("src/sums.rs", sums).with("tests/checks.rs", &checks);
    prove_as_marked(&repo, &["src/sums.rs"]);
}

#[test]
fn code_that_is_not_compiled_says_so_and_dead_code_is_unrun() {
    let code = r#"#[cfg(feature = "extra")]
mod extra;
pub fn size(n: u32) -> u32 {
    #[cfg(feature = "extra")]
    {
        return n * 9; // untried: cfg
    }
    n + 3 // held
}
#[allow(dead_code)]
fn unused(n: u32) -> u32 {
    n + 4 // unrun
}
"#;
    let extra = "pub fn more(n: u32) -> u32 {\n    n + 1 // untried: cfg\n}\n";
    let repo = project("edition = \"2021\"\n[features]\nextra = []\n").with(LIB, code).with("src/extra.rs", extra);
    prove_as_marked(&repo.with("tests/checks.rs", &test("assert_eq!(demo::size(4), 7);")), &[LIB, "src/extra.rs"]);
}

#[test]
fn a_test_holds_what_its_child_process_runs() {
    let cleared = if cfg!(target_os = "linux") { "held" } else { "untried: cleared environment" };
    let main = format!(
        r#"fn main() {{
    let count = std::env::args().count();
    match count {{
        1 => println!("{{}}", count + 4), // held
        2 => println!("{{}}", count * 7), // {cleared}
        _ => println!("{{}}", count - 1), // unrun
    }}
}}
"#
    );
    let checks = r#"let command = || std::process::Command::new(env!("CARGO_BIN_EXE_demo"));
assert_eq!(command().output().unwrap().stdout, b"5\n");
assert_eq!(command().arg("a").env_clear().output().unwrap().stdout, b"14\n");"#;
    let repo = project("edition = \"2021\"\n").with("src/main.rs", &main).with("tests/checks.rs", &test(checks));
    prove_as_marked(&repo, &["src/main.rs"]);
}

#[test]
fn code_that_runs_in_the_build_is_judged_by_the_tests_that_are_built_with_it() {
    let manifest = "edition = \"2021\"\n[workspace]\n[dependencies]\nmacros.path = \"macros\"\nsums.path = \"sums\"\n";
    let member = |name: &str, rest: &str| format!("{}edition = \"2021\"\n{rest}", PACKAGE.replace("demo", name));
    let macros = "use proc_macro::TokenStream;\n#[proc_macro]\npub fn six(_: TokenStream) -> TokenStream {\n    \
                  let six = six_of(6); // held\n    six.to_string().parse().unwrap() // held\n}\nfn six_of(n: u32) -> u32 {\n    n // held\n}\n";
    let script = "fn main() {\n    println!(\"cargo:rustc-env=N={}\", N); // held\n    println!(\"cargo:rustc-env=UNUSED=1\"); // loose\n}\nconst N: u32 = 3;\n";
    let code = "pub fn total() -> u32 {\n    sums::sum(macros::six!(), env!(\"N\").parse().unwrap()) * 2 // held\n}\n";
    let sums = "pub struct Sum(pub u32);\nfn add(a: u32, b: u32) -> Sum {\n    Sum(a + b) // held\n}\n\
                pub fn sum(a: u32, b: u32) -> u32 {\n    add(a, b).0\n}\n";
    let repo = project(manifest)
        .with("macros/Cargo.toml", &member("macros", "[lib]\nproc-macro = true\n"))
        .with("macros/src/lib.rs", macros)
        .with("sums/Cargo.toml", &member("sums", ""))
        .with("sums/src/lib.rs", sums)
        .with("build.rs", script)
        .with(LIB, code)
        .with("tests/checks.rs", &test("assert_eq!(demo::total(), 18);"));
    prove_as_marked(&repo, &[LIB, "macros/src/lib.rs", "sums/src/lib.rs", "build.rs"]);
}

#[test]
fn a_line_is_not_called_unrun_if_the_targets_runner_hides_the_switches() {
    let repo = project("edition = \"2021\"\n")
        .with(".cargo/config.toml", "target.'cfg(all())'.runner = \"./emulator\"\n")
        .with(LIB, "pub fn more(n: u32) -> u32 {\n    n + 3 // untried: `runner`\n}\n")
        .with("tests/checks.rs", &test("assert_eq!(demo::more(4), 7);"));
    // Like a container, it keeps the variable from the program and from all that the program can see.
    repo.script("emulator", "exec env $(env | sed -n 's|^\\(SPECDECK_SWITCH[^=]*\\)=.*|\\1=|p') \"$@\"");
    prove_as_marked(&repo, &[LIB]);
}

#[test]
fn doctests_hold_lines_like_other_tests() {
    let code = r#"/// ```
/// assert_eq!(demo::triple(5).0, 15);
/// ```
pub fn triple(n: u32) -> (u32, u32) {
    let exact = n * 3; // held
    let rough = n + 9; // loose
    (exact, rough)
}
/// ```should_panic
/// demo::check(0);
/// ```
pub fn check(n: u32) {
    let is_zero = n == 0; // held
    assert!(!is_zero);
}
"#;
    for (edition, name) in [("2021", "triple (doctest)"), ("2024", "doctests of demo")] {
        let repo = project(&format!("edition = \"{edition}\"\n")).with(LIB, code);
        let proof = prove_as_marked(&repo.with("tests/checks.rs", &test("demo::check(1);")), &[LIB]);
        assert_eq!(line(&proof, LIB, 5)["tests"][0], name);
    }
}

#[test]
fn a_mutant_that_hangs_or_eats_memory_is_cut_short_with_its_children() {
    let code = "pub fn steps(mut n: u32) -> Vec<Vec<u8>> {\n    let mut all = vec![];\n    while n != 0 {\n        \
                n -= 1; // held\n        all.push(vec![7; 100_000]);\n    }\n    all\n}\n";
    let repo = project("edition = \"2021\"\n").with(LIB, code);
    let checks = format!(
        r#"use std::io::Write;
let child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
let mut ids = std::fs::File::options().append(true).create(true).open({:?}).unwrap();
ids.write_all(format!("{{}}\n", child.id()).as_bytes()).unwrap();
assert_eq!(demo::steps(3).len(), 3);"#,
        repo.outside("children")
    );
    let repo = repo.with("tests/checks.rs", &test(&checks));
    prove_as_marked(&repo, &[LIB]);
    let states = repo.try_sh("ps -o stat= -p \"$(paste -sd, ../children)\"").stdout;
    assert!(states.lines().all(|state| state.starts_with('Z')), "{states}");
}

#[test]
fn a_test_that_fails_beside_itself_holds_nothing_by_that() {
    let lines: String = (0..6).map(|n| format!("    let _ = n + {}; // loose\n", n + 2)).collect();
    let repo = project("edition = \"2021\"\n").with(LIB, &format!("pub fn work(n: u32) {{\n{lines}}}\n"));
    let checks = r#"demo::work(100);
std::fs::create_dir("in-use").unwrap();
std::thread::sleep(std::time::Duration::from_millis(100));
std::fs::remove_dir("in-use").unwrap();"#;
    prove_as_marked(&repo.with("tests/checks.rs", &test(checks)), &[LIB]);
}

#[test]
fn the_scratch_copy_starts_from_the_dependencies_that_are_built_and_leaves_them_alone() {
    let dependency = Sandbox::empty();
    let script = format!(
        r#"fn main() {{
    let runs = std::fs::read_to_string({0:?}).unwrap_or_default();
    std::fs::write({0:?}, runs + "run\n").unwrap();
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/n", "4").unwrap();
}}"#,
        dependency.outside("runs")
    );
    let dependency = dependency
        .with("Cargo.toml", &PACKAGE.replace("demo", "four"))
        .with("build.rs", &script)
        .with(LIB, "pub const N: u32 = include!(concat!(env!(\"OUT_DIR\"), \"/n\"));")
        .git();
    let manifest = format!("edition = \"2021\"\n[dependencies]\nfour.git = \"file://{}\"\n", dependency.root.display());
    let repo = project(&manifest).with(LIB, "pub fn more(n: u32) -> u32 {\n    n + four::N // held\n}\n");
    let repo = repo.with("tests/checks.rs", &test("assert_eq!(demo::more(5), 9);"));
    let specdeck = |command: &str| {
        let mut specdeck = repo.command(crate::sandbox::BINARY);
        let done = specdeck.args([command, SPEC]).env("CARGO_HOME", repo.outside("cargo")).output().unwrap();
        assert!(done.status.success(), "{done:?}");
        String::from_utf8(done.stdout).unwrap()
    };
    specdeck("lifecycle");
    let built = || repo.sh("find target -path '*four*' -type f | sort | xargs ls -li");
    let before = built();
    assert_holds(&specdeck("prove"), "held");
    assert_eq!(dependency.read("../runs"), "run\n");
    assert_eq!(built(), before);
}

#[test]
fn generic_code_is_judged_by_its_indexes_and_inputs() {
    let code = r#"pub fn swap_in<T>(items: &mut [T], at: usize, item: T) -> T {
    let place = &mut items[at]; // held
    std::mem::replace(place, item) // held
}
pub fn pick<T>(items: &[T], at: usize) -> &T {
    &items[at] // loose
}
"#;
    let checks = "assert_eq!(demo::swap_in(&mut [1, 2], 1, 3), 2);\nassert_eq!(demo::pick(&[5, 5], 1), &5);";
    let repo = project("edition = \"2021\"\n").with(LIB, code);
    prove_as_marked(&repo.with("tests/checks.rs", &test(checks)), &[LIB]);
}
