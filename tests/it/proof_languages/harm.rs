//! Mutants harm neither the user's files nor each other. The samples write only files that their test has made.
#![cfg(target_os = "linux")]

use std::net::TcpListener;

use super::{project, prove_as_marked};
use crate::confinement::with_each_method;

const PYTEST: [(&str, &str); 1] = [("pytest.ini", "[pytest]\n")];

#[test]
fn a_rust_mutant_writes_nothing_outside_its_copy() {
    let manifest = "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let code = r#"pub fn save(path: &str, dry: bool) -> &'static str {
    if dry { // loose
        return "dry";
    }
    std::fs::write(path, "gone").ok();
    "dry"
}
#[test]
fn saves() {
    assert_eq!(save(&(std::env::var("SANDBOX").unwrap() + "/thesis"), true), "dry");
}
"#;
    with_each_method(|| {
        let base = [
            ("Cargo.toml", manifest),
            ("src/lib.rs", ""),
            (".gitignore", "target/\nCargo.lock\n"),
            ("../thesis", "kept"),
        ];
        let repo = project("saves", &base, &[("src/lib.rs", code)]);
        prove_as_marked(&repo, &["src/lib.rs"]);
        assert_eq!(repo.read("../thesis"), "kept");
    });
}

#[test]
#[ignore = "needs pytest"]
fn what_a_mutant_leaves_or_deletes_reaches_no_other() {
    let code = r#"import os, shutil
def clean():
    name = "cache"  # held
    shutil.rmtree(os.path.join(os.getcwd(), name), ignore_errors=True)
    return name

def mark(count):
    extra = count - 1  # held
    for path in ["marker", os.path.expanduser("~/marker"), "rate.txt"] * extra:
        open(path, "w").close()
    return extra

def fee(total):
    spare = total + 3  # loose
    return total * int(open("rate.txt").read()) + 5  # held
"#;
    let tests = r#"import os, shop
def test_works():
    assert not os.path.exists("marker") and not os.path.exists(os.path.expanduser("~/marker"))
    assert shop.fee(20) == 45
    assert shop.clean() == "cache" and shop.mark(1) == 0
"#;
    with_each_method(|| {
        let repo = project("test_works", &PYTEST, &[("shop.py", code), ("test_shop.py", tests), ("rate.txt", "2")]);
        prove_as_marked(&repo, &["shop.py"]);
    });
}

#[test]
#[ignore = "needs pytest"]
fn a_bound_test_that_needs_a_server_costs_only_its_own_lines() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let tests = format!(
        "import socket, shop\ndef test_fee():\n    assert shop.fee(20) == 45\n\
         def test_works():\n    socket.create_connection(('127.0.0.1', {})).close()\n    assert shop.left(4) == 11\n",
        server.local_addr().unwrap().port()
    );
    for (settings, state) in [("", "untried: [sandbox]"), ("[sandbox]\nnetwork = true\n", "held")] {
        let code = format!(
            "def fee(total):\n    return total * 2 + 5  # held\ndef left(count):\n    return count * 2 + 3  # {state}\n"
        );
        let base = [PYTEST[0], ("specdeck.toml", settings)];
        let repo = project("test_works", &base, &[("shop.py", &code), ("test_shop.py", &tests)]);
        let output = prove_as_marked(&repo, &["shop.py"])["problems"][0]["output"].to_string();
        assert_eq!(output.contains("ConnectionRefusedError"), state != "held", "{output}");
    }
}
