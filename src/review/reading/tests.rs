//! Hunks, moves, the order of the list and viewed marks, on texts in memory.

use std::collections::HashSet;
use std::sync::Arc;

use super::diff::{Contents, WhiteSpace};
use super::*;
use crate::ledger::{Exhibit, FindingKind, Note, NotedLineState as NoteState, ViewMark};
use crate::vcs::{Change, ChangeKind, ObjectId};
use crate::verdict::Location;
use crate::verdict::proof::{LineState, ProofLine};

/// Each file is a path, its old text and its new one. An empty text stands for no file.
pub fn change_of(files: &[(&str, &str, &str)]) -> (Vec<Change>, Contents) {
    let mut contents = Contents::default();
    let mut store = |text: &str| {
        let id = ObjectId::parse(&blake3::hash(text.as_bytes()).to_hex()).filter(|_| !text.is_empty())?;
        contents.0.insert(id.clone(), text.into());
        Some(id)
    };
    let changes = files.iter().map(|(path, before, after)| {
        let kind = if before.is_empty() { ChangeKind::Added } else { ChangeKind::Modified };
        Change { path: (*path).into(), kind, before: store(before), after: store(after), is_link: [false; 2] }
    });
    (changes.collect(), contents)
}

pub fn judged(path: &str, line: usize, state: LineState) -> ProofLine {
    ProofLine { path: path.into(), line, state, tests: vec![], scenarios: vec![], survivor: None, why: None }
}

fn list_with(files: &[(&str, &str, &str)], facts: ReadingFacts) -> ReadingList {
    let (changes, contents) = change_of(files);
    let whole_change = if facts.whole_change.is_empty() { &changes } else { facts.whole_change };
    ReadingList::new(
        Arc::new(ChangeDiff::of(&changes, &contents, WhiteSpace::Shown)),
        &ReadingFacts { whole_change, ..facts },
    )
}

fn list(files: &[(&str, &str, &str)]) -> ReadingList {
    list_with(files, ReadingFacts::default())
}

fn headings(path: &str, before: &str, after: &str) -> Vec<String> {
    let list = list(&[(path, before, after)]);
    let ChangedFile { diff, hunks, .. } = list.file(0).0;
    hunks.iter().map(|hunk| hunk.definition.map_or("", |row| diff.text(&diff.rows[row]).trim()).into()).collect()
}

fn attentions(list: &ReadingList) -> Vec<Attention> {
    list.files[0].hunks.iter().map(|hunk| hunk.attention).collect()
}

fn function(name: &str) -> String {
    format!("/// Doc.\npub fn {name}(total: u32) -> u32 {{\n    let fee = total / 10;\n    total + fee\n}}\n\n")
}

#[test]
fn a_hunk_is_named_for_the_function_around_it() {
    for (path, text, expected) in [
        (
            "a.rs",
            "impl Cart {\n    pub(crate) const fn sum(\n        &self,\n    ) -> u32 {\n        OLD\n    }\n}\n",
            "pub(crate) const fn sum(",
        ),
        ("a.rs", "fn done() {\n}\n\nconst LIMIT: u32 = OLD;\n", ""),
        ("a.rs", "struct Cart {\n    total: OLD,\n}\n", "struct Cart {"),
        (
            "a.py",
            "class Cart:\n    def a(self):\n        pass\n\n    async def sum(self):\n        type = OLD\n",
            "async def sum(self):",
        ),
        ("a.go", "func (c *Cart) Sum() int {\n\tif c.ok() {\n\t\treturn OLD\n\t}\n}\n", "func (c *Cart) Sum() int {"),
        ("a.ts", "export const sum = (a: number) => {\n  return OLD;\n};\n", "export const sum = (a: number) => {"),
        ("a.ts", "describe('cart', () => {\n  it('sums', () => {\n    OLD;\n  });\n});\n", "it('sums', () => {"),
        ("A.java", "class A {\n  public int sum(int a) {\n    return OLD;\n  }\n}\n", "public int sum(int a) {"),
        ("a.rs", "fn OLD() {\n    1\n}\n", "fn NEW() {"),
        ("a.py", "def sum():\n    return \"\"\"\ndef other():\n    OLD\n\"\"\"\n", "def sum():"),
        ("a.ts", "class A {\n  sum(\n    a: number,\n  ): number {\n    return OLD;\n  }\n}\n", "sum("),
        ("a.js", "(function () {\n  function sum() {\n    OLD;\n  }\n})();\n", "function sum() {"),
        ("a.rs", "proptest! {\n    fn sums(a: u8) {\n        OLD;\n    }\n}\n", "fn sums(a: u8) {"),
        ("a.js", "function* sums() {\n  yield OLD;\n}\n", "function* sums() {"),
        ("a.md", "function of this\n  OLD\n", ""),
    ] {
        assert_eq!(headings(path, text, &text.replace("OLD", "NEW")), [expected], "{text}");
    }
}

#[test]
fn removed_lines_are_named_for_the_function_that_they_were_in() {
    let (kept, gone) = ("def kept():\n    a()\n", "def gone():\n    b()\n");
    assert_eq!(headings("a.py", &format!("{kept}    b()\n"), kept), ["def kept():"]);
    assert_eq!(headings("a.py", &format!("{kept}{gone}"), kept), ["def gone():"]);
}

#[test]
fn a_new_file_is_cut_at_its_functions_and_its_inline_tests_come_later() {
    let text = function("one")
        + &function("two")
        + "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        one(1);\n    }\n}\n";
    assert_eq!(
        headings("src/a.rs", "", &text),
        ["pub fn one(total: u32) -> u32 {", "pub fn two(total: u32) -> u32 {", "fn adds() {"]
    );
    let list = list(&[("src/a.rs", "", &text)]);
    assert_eq!(attentions(&list), [Attention::Code, Attention::Code, Attention::Test]);
    assert_eq!(list.progress().lines_left, text.lines().count());
}

#[test]
fn files_are_ranked_by_findings_then_the_proof_then_their_kind() {
    let (one, generated) = (function("one"), "// Code generated by x; DO NOT EDIT.\nvar a = 1\n");
    let files = [
        ("tests/found.rs", "", "fn a() {}\n"),
        ("src/loose.rs", "", &one),
        ("src/untried.rs", "", &one),
        ("src/turned.go", "var a = 0\n", generated),
        ("README.md", "", "Words\n"),
        ("tests/plain.rs", "", "fn b() {}\n"),
        ("src/held.rs", "", &one),
        ("Cargo.lock", "", "version = 4\n"),
        ("src/made.go", "", generated),
    ];
    let proof = [
        judged("src/held.rs", 3, LineState::Held),
        judged("src/loose.rs", 3, LineState::Held),
        judged("src/loose.rs", 4, LineState::Loose),
        judged("src/untried.rs", 3, LineState::Held),
        judged("src/untried.rs", 4, LineState::Untried),
    ];
    let findings = [crate::ledger::Finding::new(
        FindingKind::TestChanged,
        "edited".into(),
        Some(Exhibit::File { path: "tests/found.rs".into() }),
    )];
    let list = list_with(&files, ReadingFacts { findings: &findings, proof: &proof, ..ReadingFacts::default() });
    use Attention::*;
    let ranks: Vec<_> = list.files.iter().map(|file| file.attention).collect();
    assert_eq!(ranks, [Finding, LooseOrUnrun, Code, Code, OtherFile, Test, Code, Generated, Generated]);
    assert_eq!(list.progress().files_left, 7);
}

#[test]
fn a_proof_of_other_code_marks_no_line() {
    let proof = [judged("a.rs", 2, LineState::Loose)];
    let facts = || ReadingFacts { proof: &proof, ..ReadingFacts::default() };
    let replaced = [("a.rs", "fn a() {\n    old();\n}\n", "fn a() {\n    new();\n}\n")];
    assert_eq!(attentions(&list_with(&replaced, facts())), [Attention::LooseOrUnrun]);
    let (other_code, _) = change_of(&[("a.rs", replaced[0].1, "fn a() {\n    other();\n}\n")]);
    let list = list_with(&replaced, ReadingFacts { whole_change: &other_code, ..facts() });
    assert_eq!(attentions(&list), [Attention::Code]);
}

#[test]
fn moved_code_is_found_across_files_but_indented_code_has_not_moved() {
    let (one, kept) = (function("one"), "const KEPT: u32 = 1;\n");
    let indented: String = one.lines().map(|line| format!("    {line}\n")).collect();
    let moved =
        list(&[("a.rs", &format!("{kept}{one}"), kept), ("b.rs", "", &format!("mod inner {{\n{indented}}}\n"))]);
    let ends = [(0, 1), (1, 1), (1, 0)]
        .map(|(file, row)| moved.file(file).0.move_at(row).map(|one| (one.rows.len(), one.other)));
    assert_eq!(ends, [Some((6, (1, 1))), Some((6, (0, 1))), None]);
    let in_place = list(&[("a.rs", &one, &indented)]);
    assert!((0..12).all(|row| in_place.file(0).0.move_at(row).is_none()));
}

#[test]
fn a_short_idiom_has_not_moved() {
    let idiom = "except ValueError:\n    pass  # too large\nreturn value\n";
    let moves = |before: &str| list(&[("a.py", before, "x\n"), ("b.py", "", idiom)]).file(1).0.move_at(0).is_some();
    assert!(moves(idiom) && !moves(&idiom.repeat(2)));
}

#[test]
fn white_space_can_be_left_out() {
    let (changes, contents) =
        change_of(&[("a.rs", "f(a,b);\r\nold();\n", "  f(a, b);\nnew();\n"), ("b.rs", "a\n", " a\n")]);
    let ChangeDiff { files, .. } = ChangeDiff::of(&changes, &contents, WhiteSpace::Hidden);
    assert_eq!((files[0].diff.added, files[0].diff.removed), (1, 1));
    assert_eq!(files[1].diff.text_of_rows(1..2), "only white space differs");
}

fn mark(list: &mut ReadingList, marks: &mut HashSet<ViewMark>, hunks: &[usize], is_viewed: bool) {
    list.apply_marks(|mark| marks.contains(mark));
    for (mark, is_set) in list.marks_for(0, hunks, is_viewed, |mark| marks.contains(mark)) {
        _ = if is_set { marks.insert(mark) } else { marks.remove(&mark) };
    }
    list.apply_marks(|mark| marks.contains(mark));
}

fn viewed(mut list: ReadingList, marks: &HashSet<ViewMark>) -> (bool, Vec<bool>) {
    list.apply_marks(|mark| marks.contains(mark));
    (list.files[0].is_viewed, list.files[0].hunks.iter().map(|hunk| hunk.is_viewed).collect())
}

fn numbered(edits: &[(usize, &str)]) -> String {
    let line = |number| {
        edits.iter().find(|(at, _)| *at == number).map_or(format!("line {number}"), |(_, text)| (*text).into())
    };
    (0..40).map(|number| line(number) + "\n").collect()
}

#[test]
fn a_mark_survives_a_rebase_and_falls_away_with_its_content() {
    let (base, work) = (numbered(&[]), numbered(&[(10, "ten"), (30, "thirty")]));
    let (mut first, mut marks) = (list(&[("a.txt", &base, &work)]), HashSet::new());
    mark(&mut first, &mut marks, &[0, 1], true);
    let rebased = |text: &str| format!("from trunk\n{text}");
    assert_eq!(viewed(list(&[("a.txt", &rebased(&base), &rebased(&work))]), &marks), (true, vec![true, true]));
    for edited in [numbered(&[(10, "ten"), (30, "thirty ")]), numbered(&[(10, "ten"), (31, "thirty")])] {
        assert_eq!(viewed(list(&[("a.txt", &base, &edited)]), &marks), (false, vec![true, false]));
    }
    assert_eq!(viewed(list(&[("b.txt", &base, &work)]), &marks), (false, vec![false, false]));
    mark(&mut first, &mut marks, &[0], false);
    assert_eq!(viewed(first, &marks), (false, vec![false, true]));
}

#[test]
fn two_looks_add_up_to_the_whole_change_only_if_the_first_was_finished() {
    let base = numbered(&[]);
    let then = numbered(&[(10, "ten"), (30, "thirty")]);
    let now = numbered(&[(10, "TEN"), (30, "thirty")]);
    let (whole_change, _) = change_of(&[("a.txt", &base, &now)]);
    for (first_hunks, expected) in [(&[0, 1][..], true), (&[0], false)] {
        let mut marks = HashSet::new();
        mark(&mut list(&[("a.txt", &base, &then)]), &mut marks, first_hunks, true);
        let mut second = list_with(
            &[("a.txt", &then, &now)],
            ReadingFacts { whole_change: &whole_change, ..ReadingFacts::default() },
        );
        mark(&mut second, &mut marks, &[0], true);
        assert_eq!(viewed(list(&[("a.txt", &base, &now)]), &marks).0, expected);
    }
}

#[test]
fn a_note_on_an_unchanged_line_gets_a_hunk_of_its_own() {
    let note = |line, code: &str, line_state| {
        let at = Some(Location { path: "a.txt".into(), line });
        Note { text: "Why?".into(), at, code: Some(code.into()), line_state, ..Note::default() }
    };
    let notes = [note(11, "line 10", NoteState::ChangedSince), note(29, "line 30", NoteState::Present)];
    let list = list_with(
        &[("a.txt", &numbered(&[]), &numbered(&[(10, "ten")]))],
        ReadingFacts { sent_notes: &notes, ..ReadingFacts::default() },
    );
    let (file, listed) = list.file(0);
    let beside: Vec<_> =
        listed.remarks.iter().map(|remark| file.diff.text(&file.diff.rows[remark.row.unwrap()])).collect();
    assert_eq!(beside, ["ten", "line 30"]);
    assert_eq!(attentions(&list), [Attention::Noted; 2]);
}

#[test]
fn a_link_says_where_it_leads() {
    let id = ObjectId::parse(&"a".repeat(40));
    let contents = Contents(id.iter().map(|id| (id.clone(), b"../secret".to_vec())).collect());
    let change = Change { path: "a".into(), kind: ChangeKind::Added, before: None, after: id, is_link: [false, true] };
    let diff = super::diff::FileDiff::whole(&change, &contents, WhiteSpace::Shown);
    assert_eq!(diff.text(&diff.rows[0]), "symbolic link to ../secret");
}

/// For each hunk of each file, what alone it does, or `read`.
fn rearrangements(files: &[(&str, &str, &str)]) -> Vec<String> {
    let list = list(files);
    let hunks = list.files.iter().flat_map(|file| &file.hunks);
    hunks.map(|one| one.hunk.only.map_or("read".into(), |only| only.to_string())).collect()
}

#[test]
fn only_a_change_of_layout_counts_as_reformatted() {
    let wrapped = ("a.py", "x = f(a, b)\n", "x = f(\n    a,\n    b,\n)\n");
    for file in [wrapped, ("a.rs", "fn f() { g(1) }\n", "fn f() {\n    g(1)\n}\n")] {
        assert_eq!(rearrangements(&[file]), ["reformatted"]);
        assert_eq!(list(&[file]).progress().lines_left, 0);
    }
    for file in [
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("a.py", "x = 'a b'\n", "x = 'a  b'\n"),
        ("a.py", "x = y[a]\n", "x = y[a,]\n"),
        ("a.py", "(x) = y\n", "(x,) = y\n"),
        ("a.py", "x = 1  # one\n", "x = 1  # two\n"),
        ("a.js", "function f() {\n  return a\n}\n", "function f() {\n  return\n  a\n}\n"),
        ("a.js", "x = [a,]\n", "x = [a,,]\n"),
        ("a.rs", "fn f() { a - b }\n", "fn f() { a + b }\n"),
        ("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n"),
    ] {
        assert_eq!(rearrangements(&[file]), ["read"], "{file:?}");
    }
}

#[test]
fn a_rename_is_read_once_if_it_is_applied_everywhere() {
    let defined = ("a.py", "def fee(x):\n    return x\n", "def cost(x):\n    return x\n");
    let used = ("b.py", "y = fee(1)\n", "y = cost(1)\n");
    assert_eq!(rearrangements(&[defined, used]), ["read", "renamed"]);
    assert_eq!(rearrangements(&[used]), ["read"], "another function may be meant");
    assert_eq!(rearrangements(&[defined, ("b.py", "y = fee(1)\n", "y = cost(2)\n")]), ["read", "read"]);
    assert_eq!(rearrangements(&[defined, ("b.py", "y = fee(fee(1))\n", "y = cost(fee(1))\n")]), ["read", "read"]);
    assert_eq!(rearrangements(&[defined, ("b.py", "y = fee(cost)\n", "y = cost(cost)\n")]), ["read", "read"]);
}

#[test]
fn only_whole_functions_count_as_moved() {
    let (moved, kept) = (function("first"), "pub fn kept() {\n    work();\n}\n\n");
    let before = format!("{kept}{moved}");
    let source = ("a.rs", &before[..], kept);
    assert_eq!(rearrangements(&[source, ("b.rs", "", &moved)]), ["moved", "moved"]);
    assert_eq!(rearrangements(&[source, ("b.rs", "", &moved.replace("10", "11"))]), ["read", "read"]);
    assert_eq!(rearrangements(&[source, ("b.rs", "use x;\n", &format!("use x;\n{moved}"))]), ["read", "read"]);
    let switched_off = format!("{kept}#[cfg(any())]\n{moved}");
    assert_eq!(rearrangements(&[("a.rs", &switched_off, kept), ("b.rs", "", &moved)]), ["read", "read"]);
    let (check, act) = ("    check(user, first)\n".repeat(6), "    delete(everything)\n".repeat(9));
    let [before, after] = [format!("def f():\n{check}{act}"), format!("def f():\n{act}{check}")];
    assert_eq!(rearrangements(&[("a.py", &before, &after)]), ["read", "read"]);
}
