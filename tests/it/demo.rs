//! The demo, where there is no terminal for the cockpit.

use crate::sandbox::*;

#[test]
fn one_scripted_agent_gets_there_one_stalls_and_a_proof_exposes_the_third() {
    let sandbox = Sandbox::empty().with("../gitconfig", "");
    let done = sandbox.run(&["demo", "shop"]);
    assert_eq!(done.code, Some(0), "{done:#?}");
    let (shop, registration) = (sandbox.at("shop"), "specs/registration.spec.md");
    assert_eq!(shop.json(&["explain", registration])["findings"], serde_json::json!([]));
    assert_eq!(shop.at(".worktrees/agent-two").status_of("specs/limiter.spec.md")["stalled"], true);
    let lazy = shop.at(".worktrees/agent-three");
    assert_eq!(lazy.status_of("specs/shipping.spec.md")["standing"], "passing");
    let explained = lazy.json(&["explain", "specs/shipping.spec.md"]);
    let (totals, report) = (&explained["proof"]["summary"], &explained["probe"]["reports"][0]);
    assert_eq!([&report["kind"], &report["input"], &report["before"]], ["crashes", "mean_grams(&[])", "0"]);
    let reports = explained["probe"]["reports"].as_array().unwrap();
    let lines: Vec<_> = reports.iter().filter(|it| it["intended"] == false).map(|it| &it["line"]).collect();
    assert_eq!(lines.len(), 2, "only the crash and the untested branch are news: {reports:#?}");
    assert!(["held", "loose", "unrun"].iter().all(|state| totals[state].as_u64() > Some(0)), "{totals}");
    assert_eq!(claim_states(&shop, registration), ["reproduced", "dismissed"]);
    shop.approve_and_stamp(registration);
    shop.ok(&["verify-stamps"]);
}

#[test]
fn a_folder_with_files_is_left_alone() {
    let sandbox = Sandbox::empty().with("mine.txt", "");
    sandbox.refused(&["demo", "."], "not empty");
    assert!(!sandbox.has("Cargo.toml"));
}

#[test]
fn without_cargo_the_demo_is_a_python_project() {
    let sandbox = Sandbox::empty().with("../gitconfig", "");
    sandbox.script("bin/cargo", "exit 127");
    sandbox.sh("PATH=\"$PWD/bin:$PATH\" specdeck demo shop");
    let (shop, registration) = (sandbox.at("shop"), "specs/registration.spec.md");
    assert!(shop.has("shop/registration.py") && !shop.has("Cargo.toml"));
    assert_eq!(claim_states(&shop, registration), ["reproduced", "dismissed"]);
    shop.approve_and_stamp(registration);
}

fn claim_states(shop: &Sandbox, contract: &str) -> Vec<serde_json::Value> {
    items(&shop.json(&["challenge", contract])["claims"]).map(|claim| claim["state"].clone()).collect()
}
