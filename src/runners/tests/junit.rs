//! The junit runner.

use std::time::Duration;

use super::Project;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const REPORT: &str = r#"<testsuites><testsuite name="shop.CartTest">
<testcase classname="shop.CartTest" name="adds an item"/>
<testcase classname="shop.CartTest" name="refuses()"><failure message="expected a refusal">at (CartTest.java:7)</failure></testcase>
<testcase classname="shop.CartTest" name="counts(int)[1]"/>
<testcase classname="shop.CartTest" name="counts(int)[2]"><error/></testcase>
<testcase classname="shop.CartTest" name="later"><skipped/></testcase>
<testcase classname="shop.CartTest" name="off" status="notrun"/>
</testsuite></testsuites>"#;

fn project(settings: &str, script: &str) -> Project {
    let settings = format!("[runners.any]\nkind = \"junit\"\n{settings}");
    Project::new(&[("specdeck.toml", &settings), ("run.sh", script), ("canned.xml", REPORT), ("src/CartTest.java", "")])
}

const WITH_ARGUMENTS: &str = r#"command = ["sh", "run.sh", "{report}", "{tests}"]"#;

#[test]
fn each_test_is_judged_by_the_report() {
    let project = project(WITH_ARGUMENTS, r#"cp canned.xml "$1"; shift; printf '%s\n' "$@" > given; exit 1"#);
    let checks = project.expect(&[
        ("adds an item", Pass),
        ("adds an item @ any", Pass),
        ("CartTest#refuses", Fail),
        ("shop.CartTest.counts", Fail),
        ("later", Skip),
        ("off", Skip),
        ("adds", Uncertain),
        ("$(touch made)", Skip),
        ("--help", Skip),
    ]);
    checks.says("CartTest#refuses", &["src/CartTest.java:7", "expected a refusal"]);
    assert!(project.read("given").ends_with("\nadds\n$(touch made)\n"));
}

#[test]
fn a_report_that_is_absent_old_or_garbled_is_uncertain() {
    let fixed = "command = [\"sh\", \"run.sh\"]\nreport = \"*.xml\"";
    for (settings, script, cause) in [
        (WITH_ARGUMENTS, "echo no compiler", "no compiler"),
        (WITH_ARGUMENTS, "echo '<testsuite' > \"$1\"", "not JUnit XML"),
        (fixed, "", "earlier run"),
        (r#"command = ["./nowhere", "{report}"]"#, "", "cannot start"),
    ] {
        project(settings, script).expect(&[("adds an item", Uncertain)]).says("adds an item", &[cause]);
    }
    project(fixed, "cp canned.xml new.xml").expect(&[("adds an item", Pass)]);
}

#[test]
fn a_selector_that_the_command_refuses_does_not_affect_the_others() {
    let project = project(WITH_ARGUMENTS, r#"case "$*" in *gone*) exit 4;; esac; cp canned.xml "$1""#);
    project.expect(&[("gone", Uncertain), ("adds an item", Pass)]);
}

#[test]
fn a_command_that_hangs_fails() {
    let mut project = project(WITH_ARGUMENTS, "sleep 600");
    project.timeout = Duration::from_millis(100);
    project.expect(&[("adds an item", Fail)]).says("adds an item", &["timed out"]);
}

fn reporting(report: &str, status: u8) -> Project {
    let mut project = project(WITH_ARGUMENTS, &format!(r#"cp canned.xml "$1"; exit {status}"#));
    project.write("canned.xml", report);
    project
}

#[test]
fn a_failure_that_the_report_does_not_explain_makes_its_passes_uncertain() {
    let report = r#"<testsuite><testcase name="adds"/></testsuite>"#;
    reporting(report, 1).expect(&[("adds", Uncertain)]).says("adds", &["shows no failure"]);
}

#[test]
fn a_class_holds_its_nested_classes() {
    for nested in ["shop.Cart$Empty", "shop.Cart+Empty"] {
        let cases = format!(
            r#"<testcase classname="shop.Cart" name="adds"/><testcase classname="{nested}" name="x"><failure/></testcase>"#
        );
        reporting(&format!("<testsuite>{cases}</testsuite>"), 1).expect(&[
            ("Cart", Fail),
            (nested, Fail),
            ("Cart#adds", Pass),
        ]);
    }
}

#[test]
fn a_failed_teardown_makes_its_suite_uncertain_under_any_of_its_names() {
    for name in ["", "shop.Cart", "executionError"] {
        let cases = format!(
            r#"<testcase classname="shop.Cart" name="adds"/><testcase classname="shop.Cart" name="{name}"><error message="leak"/></testcase>"#
        );
        let project = reporting(&format!(r#"<testsuite name="shop.Cart">{cases}</testsuite>"#), 1);
        project.expect(&[("Cart#adds", Uncertain)]).says("Cart#adds", &["leak"]);
    }
    let mut project = reporting(
        r#"<testsuites><testcase name="adds"/><testcase name="sums"/><testcase name="a.test.js"><failure/></testcase></testsuites>"#,
        1,
    );
    project.write("a.test.js", "test('adds', () => {})");
    project.expect(&[("adds", Uncertain), ("sums", Pass)]);
}

#[test]
fn a_group_is_asked_for_again_where_a_failure_may_have_cut_it_short() {
    let script = r#"case "$*" in *boom*) last=boom;; *) last=cart::later;; esac
        echo "<testsuite><testcase name='cart::first'/><testcase name='$last'><failure/></testcase></testsuite>" > "$1"; exit 1"#;
    project(WITH_ARGUMENTS, script).expect(&[("cart", Fail), ("boom", Fail), ("first", Pass)]);
}

#[test]
fn package_rules_out_a_namesake_in_another_package() {
    let report = r#"<testsuites>
<testsuite name="client::api"><testcase classname="client::api" name="server::rejects"/></testsuite>
<testsuite name="the_server"><testcase classname="the_server" name="batch::accepts"/></testsuite>
<testsuite><testcase classname="shop.web.CartTest" name="adds"/><testcase classname="shop.db.CartTest" name="saves"/></testsuite>
</testsuites>"#;
    let mut project = reporting(report, 0);
    project.write("client/Cargo.toml", "[package]\nname = \"client\"");
    project.write("server/Cargo.toml", "[package]\nname = \"the-server\"");
    project.write("front/src/test/java/shop/web/CartTest.java", "");
    project.write("back/src/test/java/shop/db/CartTest.java", "");
    project.expect(&[
        ("rejects @ client", Pass),
        ("rejects @ server", Skip),
        ("accepts @ the-server", Pass),
        ("accepts @ server", Pass),
        ("accepts @ client", Skip),
        ("adds @ front", Pass),
        ("adds @ shop.web", Pass),
        ("adds @ back", Skip),
        ("adds @ shop.db", Skip),
        ("adds @ shop.gone", Skip),
    ]);
    let mut alone = reporting(r#"<testsuite><testcase name="adds"/></testsuite>"#, 0);
    alone.write("Cargo.toml", "[package]\nname = \"demo\"");
    alone.expect(&[("adds @ demo", Pass)]);
}

#[test]
fn playwrights_expected_failure_is_a_skip() {
    let report = r#"<testsuite name="a.spec.js"><testcase name="adds" classname="a.spec.js"/>
<testcase name="removes" classname="a.spec.js"><properties><property name="fail" value=""/></properties></testcase>
</testsuite>"#;
    reporting(report, 0).expect(&[("adds", Pass), ("removes", Skip)]).says("removes", &["expected to fail"]);
}

#[test]
fn a_mocha_group_holds_its_unlisted_skips_and_its_nested_groups() {
    let report = r#"<testsuites tests="5" skipped="1"><testsuite name="Root Suite" tests="0"/>
<testsuite name="cart" tests="2"><testcase name="cart adds" classname="adds"/></testsuite>
<testsuite name="the till" tests="1"><testcase name="the till opens" classname="opens"/></testsuite>
<testsuite name="if empty" tests="1"><testcase name="the till if empty locks" classname="locks"><failure/></testcase></testsuite>
<testsuite name="other" tests="1"><testcase name="other works" classname="works"/></testsuite></testsuites>"#;
    let rows = [
        ("cart", Skip),
        ("cart adds", Pass),
        ("the till", Fail),
        ("opens", Pass),
        ("other", Pass),
        ("till", Uncertain),
    ];
    reporting(report, 1).expect(&rows).says("cart", &["1 test", "does not list"]);
}

#[test]
fn a_doctype_and_colour_codes_do_not_make_a_report_unreadable() {
    let report = "\u{feff}<?xml version=\"1.0\"?><!DOCTYPE testsuite><testsuite><testcase name=\"adds\"/>\
        <testcase name=\"sums\"><failure message=\"&#27;[31mgot&#x1B;[0m \x1b[1m4&#49;&#0;\"/></testcase></testsuite>";
    reporting(report, 1).expect(&[("adds", Pass), ("sums", Fail)]).says("sums", &["failed: got 41"]);
}
