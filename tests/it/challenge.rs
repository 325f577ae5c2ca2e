//! Scripted models argue about a change.

use serde_json::{Value, json};

use crate::sandbox::{LIB, SPEC, Sandbox, assert_holds, items, library};

const HALF: &str = "\npub fn half(n: u32) -> u32 {\n    n / 2\n}\n";
/// Keeps its request, counts its starts, and prints the answer that the test has left for its role.
const MODEL: &str = r#"
asked=$(cat)
role=$(echo "$asked" | sed -n '1s/^{"role":"\([a-z]*\)".*/\1/p')
printf %s "$asked" > "$SANDBOX/$role.asked"
echo "$role" >> "$SANDBOX/asked"
echo scribble > src/scribble.rs
[ -f "$SANDBOX/$role.answer" ] || { echo "out of credit" >&2; exit 3; }
cat "$SANDBOX/$role.answer"
"#;

fn halving(settings: &str) -> Sandbox {
    let repo = Sandbox::new().cargo().with("specdeck.toml", settings);
    repo.script("model.sh", MODEL);
    let repo = repo.git();
    repo.write(LIB, &(library(42) + HALF));
    repo
}

fn with_script() -> Sandbox {
    halving("[challenge]\nfinder = ['./model.sh']\n")
}

fn answer(repo: &Sandbox, role: &str, text: impl ToString) {
    std::fs::write(repo.outside(&format!("{role}.answer")), text.to_string()).unwrap();
}

fn asked(repo: &Sandbox) -> String {
    std::fs::read_to_string(repo.outside("asked")).unwrap_or_default().replace('\n', " ")
}

fn claim(title: &str, path: &str, body: &str, selector: &str) -> Value {
    let test = json!({"path": path, "content": format!("#[test]\nfn claim() {{ {body} }}\n"), "selector": selector});
    json!({"path": LIB, "line": 14, "title": title, "why": "It truncates", "test": test})
}

fn agree_on(repo: &Sandbox, claims: &[Value]) {
    let each = |one: fn(usize) -> Value| (0..claims.len()).map(one).collect::<Vec<_>>();
    answer(repo, "finder", format!("Here:\n```json\n{}\n```", json!({"claims": claims})));
    answer(repo, "skeptic", json!({"replies": each(|at| json!({"claim": at, "refuted": false, "why": "Agreed"}))}));
    answer(repo, "referee", json!({"decisions": each(|at| json!({"claim": at, "upheld": true, "why": "So it is"}))}));
}

#[test]
fn a_claim_whose_test_passes_at_base_is_a_regression_and_comes_first() {
    let repo = with_script();
    let is_new = format!("assert!(!include_str!(\"../{LIB}\").contains(\"half\"));");
    let claims =
        [("old", "assert_eq!(demo::answer(), 1);"), ("new", "assert_eq!(demo::half(3), 2);"), ("worse", &is_new)];
    agree_on(&repo, &claims.map(|(title, body)| claim(title, "tests/claim.rs", body, "claim")));
    let all = repo.json(&["challenge", SPEC]);
    let all: Vec<_> =
        items(&all["claims"]).map(|it| format!("{} {}", it["title"], it["at_base"]).replace('"', "")).collect();
    assert_eq!(all, ["worse passes", "old fails", "new unknown"]);
    assert_holds(&repo.ok(&["explain", SPEC]), "reproduced, a regression: worse");
}

#[test]
fn a_claim_is_reproduced_only_by_its_own_failing_test() {
    let repo = with_script();
    let fails = "assert_eq!(demo::half(3), 2);";
    agree_on(
        &repo,
        &[
            claim("passes", "tests/claim.rs", "assert_eq!(demo::half(4), 2);", "claim"),
            claim("does not build", "tests/claim.rs", "missing()", "claim"),
            claim("names another test", "tests/claim.rs", fails, "answers"),
            claim("replaces a file", LIB, fails, "claim"),
            claim("fails", "tests/claim.rs", fails, "claim"),
        ],
    );
    let result = repo.json(&["challenge", SPEC]);
    let states: Vec<_> =
        items(&result["claims"]).map(|claim| format!("{} {}", claim["state"], claim["title"])).collect();
    assert_eq!(
        states.join(", ").replace('"', ""),
        "reproduced fails, upheld does not build, upheld names another test, upheld replaces a file, dismissed passes"
    );
    assert!(!repo.has("tests") && !repo.has("src/scribble.rs"));
    let referee: Value = serde_json::from_slice(&std::fs::read(repo.outside("referee.asked")).unwrap()).unwrap();
    assert_holds(referee["diff"].as_str().unwrap(), "+    n / 2\n");
    assert_eq!(referee["claims"][4]["reply"]["why"], "Agreed");

    // The claims are findings of this code only, and are paid for once.
    assert_holds(&repo.green(&["--adversarial"])["findings"].to_string(), "reproduced: fails");
    repo.ok(&["approve", SPEC, "--yes"]);
    assert_eq!(asked(&repo), "finder skeptic referee ");
    repo.write(LIB, &library(42));
    assert_eq!(repo.findings(), [""; 0]);
}

#[test]
fn a_model_that_fails_is_an_error_and_costs_no_earlier_answer() {
    let repo = with_script();
    repo.refused(&["challenge", SPEC], "out of credit");
    answer(&repo, "finder", "Looks good to me");
    repo.refused(&["lifecycle", SPEC, "--adversarial"], "Looks good to me");
    let long = "x".repeat(200_000);
    agree_on(&repo, &[json!({"path": LIB, "line": 14, "title": "Long", "why": long, "test": null})]);
    answer(&repo, "referee", json!({"decisions": []}));
    repo.refused(&["challenge", SPEC], "leaves out claim 0");
    answer(&repo, "referee", json!({"decisions": [{"claim": 0, "upheld": true}]}));
    assert_eq!(repo.json(&["challenge", SPEC])["claims"][0]["why"], long);
    assert_eq!(asked(&repo), "finder finder finder skeptic referee referee ");
}

#[test]
fn no_model_starts_unasked_or_for_failing_code() {
    let repo = with_script();
    repo.green(&[]);
    repo.write(LIB, &library(41));
    assert_holds(&repo.red(&["--adversarial"], "got-41")["unchecked"].to_string(), "--adversarial");
    assert_eq!(asked(&repo), "");
    let unset = Sandbox::new().git();
    assert_holds(&unset.green(&["--adversarial"])["unchecked"].to_string(), "[challenge]");
    unset.refused(&["challenge", SPEC], "[challenge]");
}

#[test]
fn a_large_diff_is_split_and_what_is_left_out_is_named() {
    let repo = with_script();
    repo.write("NOTES.md", &"A line of fifty characters, give or take a few.\n".repeat(3000));
    repo.write("uv.lock", "version = 1\n");
    agree_on(&repo, &[]);
    let result = repo.json(&["challenge", SPEC]);
    assert_eq!((&result["parts"], asked(&repo).as_str()), (&json!(2), "finder finder "));
    assert_holds(&result["left_out"].to_string(), "uv.lock");
}

#[test]
fn the_presets_only_read_and_get_the_schema() {
    for (preset, flags, output) in [
        (
            "claude",
            "--tools Read,Grep,Glob",
            r#"{"is_error": false, "result": "", "structured_output": {"claims": []}}"#,
        ),
        ("codex", "exec --sandbox read-only", r#"{"claims": []}"#),
    ] {
        let repo = halving(&format!("[challenge]\npreset = '{preset}'\n"));
        let record =
            "echo \"$@\" > \"$SANDBOX/flags\"\nfor it; do [ -f \"$it\" ] && cat \"$it\" >> \"$SANDBOX/flags\"; done";
        repo.script(&format!("../bin/{preset}"), &format!("{record}\necho '{output}'"));
        let said = repo.sh(&format!("PATH=\"$PWD/../bin:$PATH\" {} challenge {SPEC}", crate::sandbox::BINARY));
        assert_holds(&said, "no claims");
        let given = std::fs::read_to_string(repo.outside("flags")).unwrap();
        assert_holds(&given, flags);
        assert_holds(&given, r#""required":["claims"]"#);
    }
}
