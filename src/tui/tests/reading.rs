//! The reading list.

use std::sync::Arc;

use insta::assert_snapshot;

use super::Rig;
use super::world::{PASSING, World, tree};
use crate::ledger::Annotations;
use crate::ledger::{Note, NotedLineState as NoteState};
use crate::review::reading::tests::judged;
use crate::tui::message::{Decision, Effect, Msg};
use crate::verdict::Location;
use crate::verdict::proof::{LineState, Proof, ProofLine, Survivor};

const FEES: &str = "\
pub fn fee(total: u32) -> u32 {
    let rate = 10;
    total / rate
}

pub fn is_free(total: u32) -> bool {
    total >= 100
}

pub fn refund(total: u32) {
    ledger::write(total);
}
";

fn numbered(edits: &[(usize, &str)]) -> String {
    let line = |at| edits.iter().find(|(own, _)| *own == at).map_or(format!("line {at}"), |(_, text)| (*text).into());
    (1..=60).map(|at| line(at) + "\n").collect()
}

/// The passing contract is the last in the list, so `G` selects it.
fn world(files: &[(&'static str, &str, &str)]) -> World {
    let files = files.iter().map(|(path, before, after)| (*path, (*before).into(), (*after).into())).collect();
    let mut world = World { files, ..World::new() };
    let runs = world.runs.iter_mut().filter(|run| run.head.subject.contract.as_str() == PASSING);
    for run in runs {
        run.annotations = Annotations::default();
    }
    world
}

fn proved() -> World {
    let held = |path, line| ProofLine {
        tests: vec!["charges".into()],
        scenarios: vec!["A fee is charged".into()],
        ..judged(path, line, LineState::Held)
    };
    let survivor = Survivor {
        description: "all tests still pass with `>` in place of `>=`".into(),
        before: "total >= 100".into(),
        after: "total > 100".into(),
    };
    let lines = vec![
        held("src/cart.rs", 1),
        held("src/fees.rs", 2),
        held("src/fees.rs", 3),
        ProofLine { survivor: Some(survivor), ..judged("src/fees.rs", 7, LineState::Loose) },
        judged("src/fees.rs", 11, LineState::Unrun),
    ];
    let files = [
        ("Cargo.lock", "", "checksum = \"abc\"\n"),
        ("README.md", "Old words\n", "New words\n"),
        ("src/cart.rs", "", "pub const SIZE: u32 = 3;\n"),
        ("src/fees.rs", "", FEES),
        ("tests/fees.rs", "", "fn charges() {}\n"),
    ];
    World { proof: Some(Arc::new(Proof { complete: true, lines, ..Proof::default() })), ..world(&files) }
}

fn two_hunks() -> Rig {
    Rig::new(world(&[("a.txt", &numbered(&[]), &numbered(&[(20, "twenty"), (50, "fifty")])), ("b.txt", "", "bee\n")]))
}

impl Rig {
    /// The cursor of the diff is on the last line that has a bar.
    #[track_caller]
    fn is_at(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let mut selected = screen.lines().filter_map(|line| line.split_once("││▌"));
        assert!(selected.any(|(_, rest)| rest.contains(text)), "not at {text:?} in:\n{screen}");
        self
    }

    #[track_caller]
    fn comment(&mut self) -> String {
        match self.press("c").write("why?").press("enter").effects.pop() {
            Some(Effect::Decide(_, Decision::Comment(note))) => note.to_string(),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn the_reading_list_opens_on_loose_lines_and_folds_nothing_that_is_held() {
    assert_snapshot!(Rig::new(proved()).press("G d").screen());
}

#[test]
fn a_narrow_screen_gives_the_diff_all_its_width() {
    assert_snapshot!(Rig::new(proved()).sized(80, 24).press("G a n").screen());
}

#[test]
fn one_key_visits_all_that_needs_a_person_in_order() {
    let mut rig = Rig::new(proved());
    rig.press("G a n").is_at("~+     total >= 100").press("n").is_at("○+     ledger::write");
    rig.shows("no test runs this line").press("n").is_at("fn fee").press("n").shows("╭ src/cart.rs");
    rig.press("n").shows("╭ README.md").press("n").shows("╭ tests/fees.rs");
    rig.press("n").shows("Back at the first").is_at("total >= 100").press("N").shows("╭ tests/fees.rs");
}

#[test]
fn the_key_for_the_next_thing_skips_no_line_of_a_long_hunk() {
    let long = || Rig::new(world(&[("a.txt", "", &numbered(&[])), ("b.txt", "", "bee\n")])).sized(80, 24);
    let (mut rig, mut seen) = (long(), String::new());
    rig.press("G a");
    while !rig.press("n").screen().contains("╭ b.txt") {
        seen += &rig.screen();
        assert!(seen.lines().count() < 24 * 6, "{seen}");
    }
    assert!((1..=60).all(|line| seen.contains(&format!("+ line {line} "))), "{seen}");
    long().press("G a n m").shows("went on below the screen");
}

#[test]
fn marking_folds_moves_on_and_counts_down() {
    let mut rig = Rig::new(proved());
    rig.press("G a n").shows("0/5 viewed · 16 lines left").press("m").lacks("total >= 100").is_at("ledger::write");
    rig.shows("0/5 viewed · 12 lines left").press("m m").shows("1/5 viewed · 4 lines left");
    rig.press("m m m").shows("4/5 viewed · nothing left").shows("Nothing is left to read");
    assert_eq!(rig.effects.iter().filter(|effect| matches!(effect, Effect::SaveMarks(_))).count(), 6);
    rig.press("a a").shows("4 of 5 files; 1 more generated").lacks("not viewed");
}

#[test]
fn the_approval_dialog_says_what_was_not_viewed() {
    Rig::new(proved()).press("G d m a a").shows("not viewed: 4 changed lines in 3 files").shows("1 of 5 files");
}

#[test]
fn a_mark_that_cannot_be_saved_is_taken_back() {
    let mut rig = two_hunks();
    let Some(Effect::SaveMarks(marks)) = rig.press("G d m").shows("1/2 viewed").effects.pop() else { panic!() };
    rig.send(Msg::MarksNotSaved(marks, "the disk is full".into()));
    rig.shows("0/2 viewed").shows("not marked: the disk is full");
}

#[test]
fn held_code_is_shown_and_names_its_tests_and_scenario() {
    let mut rig = Rig::new(proved());
    rig.press("G d enter j").shows("total / rate").press("j j").is_at("●+     let rate").press("j");
    rig.shows("held by charges for \"A fee is charged\"");
    rig.lacks("checksum").press("G enter").shows("checksum");
}

#[test]
fn hunks_are_grouped_by_scenario() {
    let mut rig = Rig::new(proved());
    rig.press("G d z").shows("A fee is charged ─").shows("Under no scenario").shows("total / rate");
    rig.press("z").lacks("no scenario").lacks("Loose or unrun").press("z").shows("Loose or unrun");
}

#[test]
fn a_preview_has_the_gutter_too_and_a_stale_proof_is_not_green() {
    let mut rig = Rig::new(proved()).sized(170, 40);
    rig.press("G a /").write("src/fees").press("enter esc").shows("~+     total >= 100").shows("in place of `>=`");
    let held_colours = |rig: &Rig| -> Vec<_> {
        let marks = rig.frame.content.windows(2).filter(|cells| cells[0].symbol() == "●" && cells[1].symbol() == "+");
        marks.map(|cells| Some(cells[0].fg) == rig.theme[crate::tui::setup::StyleName::Pass].fg).collect()
    };
    assert_eq!(held_colours(&rig), [true, true]);
    rig.world.snapshot = tree('d');
    rig.reread();
    assert_eq!(held_colours(&rig), [false, false]);
}

#[test]
fn a_search_opens_what_is_folded_and_goes_round() {
    let mut rig = Rig::new(proved());
    rig.press("G d /").write("CHECKSUM").press("enter").is_at("checksum");
    rig.press("/").write("rate").press("enter").is_at("let rate").press("n").is_at("total / rate");
    rig.press("n").is_at("let rate").press("N").is_at("total / rate");
    rig.press("/").write("nowhere").press("enter").shows("is not in this change");
}

#[test]
fn hunks_and_files_are_stepped_through() {
    let mut rig = two_hunks();
    rig.press("G d ] ]").is_at("@@ line 47").press("]").shows("╭ b.txt").press("]").shows("no further hunk");
    rig.press("{ {").is_at("a.txt").press("}").is_at("b.txt");
}

#[test]
fn context_expands_and_shrinks() {
    let mut rig = two_hunks();
    rig.press("G d ]").lacks("line 16").press("+").shows("line 7").lacks("line 6 ").press("-").lacks("line 16");
}

#[test]
fn long_lines_wrap_or_are_cut_and_white_space_hides() {
    let long = format!("{}tail\n", "word ".repeat(40));
    let mut rig = Rig::new(world(&[("a.txt", "", &long), ("b.txt", "f(a,b)\n", "f(a, b)\n")]));
    rig.press("G d").shows("tail").press("b").lacks("tail");
    rig.shows("f(a, b)").press("i").lacks("f(a, b)").shows("only white space differs").shows("White space hidden");
}

#[test]
fn moved_code_says_where_it_went() {
    let mut rig =
        Rig::new(world(&[("a.rs", &format!("use b;\n{FEES}"), "use b;\n"), ("b.rs", "", FEES)])).sized(120, 50);
    rig.press("G d").shows("Moved, renamed or reformatted").shows("nothing left").press("Tab Enter } Enter");
    rig.shows("only moved").shows("12 lines moved to b.rs:1").shows("12 lines moved from a.rs:2").shows("> pub fn fee");
}

#[test]
fn a_comment_takes_a_range_of_lines() {
    for keys in ["G d ] j j j V j j j", "G v d ] j j j V j j", "G d ] j j j j j j V k k k"] {
        assert_eq!(two_hunks().press(keys).comment(), "a.txt:19-21: why? (the first line read: line 19)", "{keys}");
    }
    assert_eq!(
        two_hunks().press("G d ] j j j j").comment(),
        "a.txt:20: why? (about a deleted line, which read: line 20)"
    );
}

#[test]
fn the_cursor_stays_on_its_line_when_a_proof_arrives() {
    let mut rig = Rig::new(World { proof: None, ..proved() });
    rig.press("G d /").write("write").press("enter").is_at("ledger::write").shows("not proved");
    rig.world.proof = proved().proof;
    rig.reread();
    rig.is_at("○+     ledger::write");
}

#[test]
fn keys_wait_for_the_diffs() {
    let mut rig = two_hunks();
    rig.press("G");
    rig.is_reading = false;
    rig.press("d j m").shows("Reading the change");
    rig.is_reading = true;
    rig.reread();
    rig.shows("b.txt  viewed");
}

#[test]
fn a_second_look_shows_each_note_beside_what_became_of_its_line() {
    let (then, now) = (numbered(&[(20, "twenty"), (50, "fifty")]), numbered(&[(20, "20"), (50, "fifty")]));
    let mut world = world(&[("a.txt", &numbered(&[]), &now), ("b.txt", "", "bee\n"), ("c.txt", "", "sea\n")]);
    let note = |path: &str, line, text: &str, code: &str, line_state| {
        let at = Some(Location { path: path.into(), line });
        Note { text: text.into(), at, code: Some(code.into()), line_state, ..Note::default() }
    };
    world.sent_notes = vec![
        note("a.txt", 20, "Use digits", "twenty", NoteState::ChangedSince),
        note("b.txt", 1, "Not an insect", "bee", NoteState::Present),
        Note { text: "Keep it short".into(), ..Note::default() },
    ];
    world.since_sent_back = vec![("a.txt", then, now)];
    let mut rig = Rig::new(world).sized(120, 26);
    assert_snapshot!(rig.press("G d").screen());
    rig.press("d").shows("The whole change").shows("0/3 viewed").press("d").shows("0/2 new viewed");
    // The header and the dialog count the same lines.
    rig.press("m m").shows("2/2 new viewed · 6 lines left in all");
    rig.press("a").shows("6 lines left in all").press("a").shows("not viewed: 6 changed lines");
}
