//! What each screen shows.

use insta::assert_snapshot;
use ratatui::style::{Color, Modifier};

use super::Rig;
use super::world::{World, tree};
use crate::tui::setup::{StyleName, Theme};

fn small() -> Rig {
    Rig::new(World::new()).sized(80, 24)
}

#[test]
fn a_broken_contract_comes_first_with_its_line_and_cause() {
    assert_snapshot!(small().screen());
}

#[test]
fn a_failure_shows_its_steps_beside_its_source() {
    assert_snapshot!(Rig::new(World::new()).press("j enter enter").screen());
}

#[test]
fn a_wide_screen_puts_the_reader_beside_the_lists() {
    assert_snapshot!(Rig::new(World::new()).sized(170, 20).press("j enter j j enter v").screen());
}

#[test]
fn acceptance_opens_on_the_first_finding() {
    assert_snapshot!(small().press("G a").screen());
}

#[test]
fn the_approval_dialog_says_what_is_recorded() {
    assert_snapshot!(small().press("G a a").screen());
}

#[test]
fn live_shows_a_stalled_lane_with_its_stop_report() {
    assert_snapshot!(small().press("2").screen());
}

#[test]
fn history_shows_runs_decisions_and_the_grid() {
    // The last lines give the run's time in this machine's zone.
    assert_snapshot!(small().press("j 3").screen().lines().take(20).collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_comparison_lists_verdicts_then_contract_then_code() {
    assert_snapshot!(small().press("j 3 d").screen());
}

#[test]
fn a_repository_without_contracts_says_how_to_begin() {
    Rig::new(World { is_empty: true, ..World::new() })
        .shows("Write a contract")
        .press("enter a r")
        .shows("no contract is selected");
}

#[test]
fn escape_codes_never_reach_the_terminal_but_colours_show() {
    let mut rig = Rig::new(World::new());
    rig.press("j enter enter").shows("failed ␛]2;title␇here");
    let (red, mut pairs) = (Color::Red, rig.frame.content.windows(2));
    assert!(pairs.any(|cells| cells[0].symbol() == "d" && cells[0].fg == red && cells[1].fg == Color::Reset));
    rig.press("esc j j enter G").shows("new␛[2J");
}

#[test]
fn a_stale_pass_is_not_green() {
    let mut rig = small();
    rig.world.snapshot = tree('d');
    rig.reread();
    rig.press("G").shows("stale");
    let green = rig.theme[StyleName::Pass].fg;
    assert!(rig.frame.content.iter().all(|cell| Some(cell.fg) != green), "{}", rig.screen());
}

#[test]
fn without_colour_the_selection_still_shows() {
    let mut rig = small();
    rig.theme = Theme::colourless().unwrap();
    rig.press("j").shows("▌✗ failing");
    assert!(rig.frame.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    assert!(rig.frame[(5, 3)].modifier.contains(Modifier::REVERSED));
}

#[test]
fn a_tiny_screen_says_so() {
    small().sized(28, 9).shows("Too small");
}
