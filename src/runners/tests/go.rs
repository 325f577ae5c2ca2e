//! The Go runner.

use std::time::Duration;

use super::Project;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const TESTS: &str = r#"package shop
import ("os"; "testing"; "time")
func TestGood(t *testing.T) { f, _ := os.OpenFile("count", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); f.WriteString("x") }
func TestGoodButLonger(t *testing.T) { t.Fatal("unbound") }
func TestBad(t *testing.T) { t.Errorf("got-%d", 41) }
func TestLater(t *testing.T) { t.Skip("not yet") }
func TestTable(t *testing.T) {
	t.Run("adds (one) item", func(t *testing.T) {})
	t.Run("bad", func(t *testing.T) { t.Fail() })
}
func TestPanics(t *testing.T) {
	t.Run("first", func(t *testing.T) { panic("boom") })
	t.Run("second", func(t *testing.T) {})
}
func TestDies(t *testing.T) { os.Exit(3) }
func TestHangs(t *testing.T) { time.Sleep(time.Hour) }
func TestLast(t *testing.T) { t.Parallel() }
func TestTwins(t *testing.T) { t.Run("x", func(*testing.T) {}); t.Run("x", func(t *testing.T) { t.Fail() }) }
func FuzzIdle(f *testing.F) { f.Fuzz(func(t *testing.T, n int) { t.Fail() }) }
func FuzzSeeded(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }
"#;

const LEAKS: &str = r#"package leaky
import ("os"; "testing")
func TestMain(m *testing.M) { m.Run(); println("a goroutine leaked"); os.Exit(1) }
func TestLeaks(t *testing.T) {}
"#;

#[test]
#[ignore = "needs go"]
fn go_tests_are_judged_by_their_events() {
    let mut project = Project::new(&[
        ("go.mod", "module example.com/shop\ngo 1.21\n"),
        ("shop_test.go", TESTS),
        ("leaky/a_test.go", LEAKS),
        ("cart/a_test.go", "package cart\nimport \"testing\"\nfunc TestBad(t *testing.T) {}"),
        ("cart/b_test.go", "//go:build never\npackage cart\nimport \"testing\"\nfunc TestTagged(t *testing.T) {}"),
        ("broken/a_test.go", "package broken\nimport \"testing\"\nfunc TestBroken(t *testing.T) { noSuchFunction() }"),
    ]);
    let checks = project.expect(&[
        ("TestGood", Pass),
        ("TestBad", Fail),
        ("TestBad @ ./cart", Pass),
        ("TestBad @ example.com/shop/cart", Pass),
        ("cart.TestBad", Pass),
        ("TestLater", Skip),
        ("TestTable", Fail),
        ("TestTable/adds (one) item", Pass),
        ("TestTwins/x", Fail),
        ("TestTable/gone", Skip),
        ("TestPanics", Fail),
        ("TestPanics/second", Pass),
        ("TestDies", Fail),
        ("TestLast", Pass),
        ("TestLeaks", Uncertain),
        ("TestTagged", Skip),
        ("TestBroken", Uncertain),
        ("TestGodo", Skip),
        ("FuzzIdle", Skip),
        ("FuzzSeeded", Pass),
    ]);
    checks.says("TestBad", &["shop_test.go:5", "got-41"]);
    checks.says("TestPanics", &["boom"]);
    checks.says("TestBroken", &["noSuchFunction", "a_test.go:3"]);
    checks.says("TestGodo", &["`TestGood`"]);
    checks.has_source("TestTable/adds (one) item", "shop_test.go:7");

    project.timeout = Duration::from_secs(2);
    project.expect(&[("TestGood", Pass), ("TestHangs", Fail), ("TestLast", Pass)]).says("TestHangs", &["timed out"]);
    assert_eq!(project.read("count"), "xx");
}

#[test]
#[ignore = "needs go"]
fn a_failure_around_a_test_is_no_pass_even_beside_another() {
    let parents = r#"package shop
import "testing"
func TestOuter(t *testing.T) { t.Run("adds", func(*testing.T) { t.Errorf("through-the-parent") }) }
func TestBoth(t *testing.T) { t.Run("good", func(*testing.T) {}); t.Run("bad", func(t *testing.T) { t.Fail() }); t.Error("own") }
func TestStop(t *testing.T) { t.Run("neg_1", func(*testing.T) {}); t.Fatal("stop"); t.Run("neg_2", func(*testing.T) {}) }
func TestPanics(t *testing.T) { t.Run("first", func(*testing.T) { panic("boom") }) }
"#;
    let late = r#"package late
import "testing"
var next, never = make(chan int), make(chan int)
func TestLate(t *testing.T) { go func() { <-next; t.Error("late") }() }
func TestNext(t *testing.T) { next <- 1; <-never }
"#;
    let project = Project::new(&[
        ("go.mod", "module example.com/shop\ngo 1.21\n"),
        ("shop_test.go", parents),
        ("late/a_test.go", late),
        ("leaky/a_test.go", &format!("{LEAKS}func TestFails(t *testing.T) {{ t.Fail() }}")),
    ]);
    let checks = project.expect(&[
        ("TestOuter/adds", Uncertain),
        ("TestBoth/good", Uncertain),
        ("TestBoth/bad", Fail),
        ("TestStop/neg_*", Uncertain),
        ("TestPanics/first", Fail),
        ("TestLate", Fail),
        ("TestNext", Fail),
        ("TestLeaks", Uncertain),
        ("TestFails", Fail),
    ]);
    checks.says("TestOuter/adds", &["through-the-parent"]);
    checks.says("TestPanics/first", &["boom"]);
}

#[test]
#[ignore = "needs go"]
fn of_two_files_with_one_test_name_only_the_one_that_is_built_counts() {
    let file = |tag, body| {
        format!("//go:build {tag}\n\npackage shop\nimport \"testing\"\nfunc TestSave(t *testing.T) {{{body}}}")
    };
    let mut project = Project::new(&[
        ("go.mod", "module example.com/shop\ngo 1.21\n"),
        ("a_test.go", &file("database", "t.Fail()")),
        ("b_test.go", &file("!database", "")),
    ]);
    project.expect(&[("TestSave", Pass), ("a_test.go::TestSave", Skip)]).has_source("TestSave", "b_test.go:5");
    project
        .write("specdeck.toml", "[runners.db]\nkind = 'go'\ncommand = ['go', 'test', '-short', '-tags', 'database']");
    project.expect(&[("TestSave", Fail), ("b_test.go::TestSave", Skip)]).has_source("TestSave", "a_test.go:5");
}

#[test]
#[ignore = "needs go"]
fn a_package_that_uses_ginkgo_gets_no_parallel_flag() {
    // This stand-in refuses the flag as Ginkgo does, and needs no download.
    let ginkgo = r#"package ginkgo
import ("flag"; "os")
func RunSpecs() { flag.Visit(func(f *flag.Flag) { if f.Name == "test.parallel" { os.Exit(1) } }) }"#;
    let tests = r#"package shop
import ("os"; "testing"; "github.com/onsi/ginkgo")
func TestDies(t *testing.T) { os.Exit(3) }
func TestSpecs(t *testing.T) { ginkgo.RunSpecs() }"#;
    let uses = "module example.com/shop\ngo 1.21\nrequire github.com/onsi/ginkgo v1.0.0\nreplace github.com/onsi/ginkgo => ./ginkgo";
    let project = Project::new(&[
        ("go.mod", uses),
        ("a_test.go", tests),
        ("ginkgo/go.mod", "module github.com/onsi/ginkgo"),
        ("ginkgo/ginkgo.go", ginkgo),
    ]);
    project.expect(&[("TestDies", Fail), ("TestSpecs", Pass)]);
}
