//! A cockpit with no contract: set-up, a new contract, plans and the picker.

use super::Cockpit;
use crate::sandbox::{BINARY, SPEC, Sandbox, assert_holds};
use crate::start::{TASKS, with_plan};

#[test]
fn a_plan_is_followed_imported_and_bound() {
    let repo = with_plan().git();
    let cockpit = Cockpit::start(&repo, &[BINARY], &[]);
    cockpit.shows("0/1 ticked");
    repo.write(TASKS, "- [ ] 1. Fill lib.rs\n  - Blocked: no question\n");
    cockpit.shows("Fill lib.rs — no question").press("I").shows("a ticked task is a claim").press("\r");
    cockpit.shows("1.1 it SHALL answer").press("\rT").shows("▸ answers").press("aswr\r").shows("Bound to answers");
    assert_holds(&repo.read(SPEC), "it SHALL answer\n  Test: answers\n");
}

#[test]
fn set_up_and_a_first_contract_are_one_key_each() {
    let repo = Sandbox::empty().with("shop/cart.py", "").git();
    let cockpit = Cockpit::start(&repo, &[BINARY], &[]);
    cockpit.shows("no contract here").press("U").shows("[y/N]").press("y\r").shows("Press Enter").press("\r");
    // Setup prints the contract's name too, so only the footer shows that the cockpit is back.
    cockpit
        .shows("q quit")
        .shows("Project rules")
        .press("\x0e")
        .shows("New contract")
        .press("cart\r")
        .shows("Wrote specs/cart.spec.md");
    assert_holds(&repo.read("specs/cart.spec.md"), "inherits: project");
}
