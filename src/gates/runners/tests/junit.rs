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
fn the_report_counts_and_the_exit_code_does_not() {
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
        (WITH_ARGUMENTS, "echo '<testsuite' > \"$1\"", "no JUnit XML"),
        (fixed, "", "earlier run"),
        (r#"command = ["./nowhere", "{report}"]"#, "", "cannot start"),
    ] {
        project(settings, script).expect(&[("adds an item", Uncertain)]).says("adds an item", &[cause]);
    }
    project(fixed, "cp canned.xml new.xml").expect(&[("adds an item", Pass)]);
}

#[test]
fn a_selector_that_the_command_refuses_spoils_no_other() {
    let project = project(WITH_ARGUMENTS, r#"case "$*" in *gone*) exit 4;; esac; cp canned.xml "$1""#);
    project.expect(&[("gone", Uncertain), ("adds an item", Pass)]);
}

#[test]
fn a_command_that_hangs_fails() {
    let mut project = project(WITH_ARGUMENTS, "sleep 600");
    project.timeout = Duration::from_millis(100);
    project.expect(&[("adds an item", Fail)]).says("adds an item", &["timed out"]);
}
