//! Go.

use super::{assert_no_process_is_left, project, prove_as_marked};
use crate::sandbox::Sandbox;

fn go(work: &[(&str, &str)]) -> Sandbox {
    // This version of the language has no generics.
    let repo = project("TestWorks", &[("go.mod", "module shop\n\ngo 1.16\n")], work);
    // With a cache of its own, each test would compile the standard library.
    repo.with("../config/go/env", &format!("GOCACHE={}/go\n", env!("CARGO_TARGET_TMPDIR")))
}

#[test]
#[ignore = "needs go"]
fn awkward_go_takes_switches() {
    let code = r#"package shop

import (
	"errors"
	"strconv"
	"time"
)

type Cents int64

const Limit = 9 // untried: compile time

var rates = map[string]Cents{
	"small": 3, // held
	"large": 8, // loose
}

var wait = 5 * time.Second // untried: no switch

func Quote(total Cents, express bool) (Cents, Cents) {
	if express {
		return total * 3, 1 // unrun
	}
	price := total*rates["small"] + 5 // held
	days := total/7 + 3 // loose
	return price, days
}

func Parse(text string) (number int, err error) {
	parsed, err := strconv.Atoi(text + "0") // held
	number = parsed * 2 // held
	return
}

func First(rows [][]int) int {
	found := -1
outer:
	for _, row := range rows {
		for _, cell := range row {
			doubled := cell * 2 // held
			if doubled == 8 { // held
				found = doubled // held
				break outer // held
			}
			found = 0
		}
	}
	return found
}

func Sign(n int) (string, error) {
	switch {
	case n == 0: // held
		name := "ze" + "ro" // held
		return name, nil
	case n == 1:
		return "", errors.New("one") // unrun
	}
	if n > 0 {
		return "plus", nil // loose
	} else {
		panic(n) // unrun
	}
}

func Small() uint8 {
	var most uint8 = 255 // held
	return most
}
"#;
    let tests = r#"package shop

import "testing"

func TestWorks(t *testing.T) {
	t.Run("quote", func(t *testing.T) {
		if price, _ := Quote(20, false); price != 65 {
			t.Fatal(price)
		}
	})
}

func TestFailsAnyway(t *testing.T) {
	_, days := Quote(20, false)
	t.Fatal(days)
}

func TestOthers(t *testing.T) {
	t.Parallel()
	number, _ := Parse("2")
	zero, _ := Sign(0)
	plus, _ := Sign(5)
	if number != 40 || First([][]int{{1, 4}, {2}}) != 8 || zero != "zero" || plus != "plus" || Small() != 255 {
		t.Fail()
	}
}
"#;
    let hidden =
        "//go:build never\n\npackage shop\n\nfunc Hidden() int {\n\treturn 4 // untried: build constraint\n}\n";
    let repo = go(&[("shop.go", code), ("shop_test.go", tests), ("hidden.go", hidden)]);
    repo.write("idle/idle.go", "package idle\n\nfunc Idle() int {\n\treturn 4 // unrun\n}\n");
    prove_as_marked(&repo, &["shop.go", "hidden.go", "idle/idle.go"]);
}

#[test]
#[ignore = "needs go"]
fn go_is_followed_into_other_packages_and_child_processes_and_hangs_are_ended() {
    let code = r#"package count

func Halvings(n int) (count int) {
	for n > 1 {
		n /= 2 // held
		count++ // held
	}
	return
}
"#;
    let main = "package main\n\nimport \"fmt\"\n\nfunc main() {\n\tfmt.Print(40 + 2) // held\n}\n";
    let tests = r#"package shop

import (
	"os/exec"
	"shop/count"
	"testing"
)

func TestWorks(t *testing.T) {
	child := exec.Command("sleep", "600")
	child.Start()
	if count.Halvings(1024) != 10 {
		t.Fail()
	}
}

func TestProgram(t *testing.T) {
	if printed, _ := exec.Command("go", "run", "./cmd").Output(); string(printed) != "42" {
		t.Fail()
	}
}
"#;
    let repo = go(&[("count/count.go", code), ("cmd/main.go", main), ("shop_test.go", tests)]);
    prove_as_marked(&repo, &["count/count.go", "cmd/main.go"]);
    assert_no_process_is_left(&repo);
}

#[test]
#[ignore = "needs go"]
fn the_tests_of_another_module_of_the_workspace_hold_a_line() {
    let test = "package app\n\nimport (\n\t\"testing\"\n\n\t\"shop/lib\"\n)\n\nfunc TestWorks(t *testing.T) {\n\tif lib.Fee(20) != 45 {\n\t\tt.Fatal()\n\t}\n}\n";
    let base = [
        ("go.work", "go 1.21\n\nuse (\n\t./lib\n\t./app\n)\n"),
        ("lib/go.mod", "module shop/lib\n\ngo 1.21\n"),
        ("app/go.mod", "module shop/app\n\ngo 1.21\n"),
    ];
    let code = "package lib\n\nfunc Fee(total int) int {\n\treturn total*2 + 5 // held\n}\n";
    let repo = project("TestWorks", &base, &[("lib/fee.go", code), ("app/fee_test.go", test)]);
    prove_as_marked(
        &repo.with("../config/go/env", &format!("GOCACHE={}/go\n", env!("CARGO_TARGET_TMPDIR"))),
        &["lib/fee.go"],
    );
}
