//! What each screen shows.

use insta::assert_snapshot;
use ratatui::style::{Color, Modifier};

use super::Rig;
use super::world::{FAILING, PASSING, World, scenario, tree};
use crate::ledger::{Finding, FindingKind};
use crate::tui::setup::{StyleName, Theme};
use crate::verdict::{Check, CheckKind, Verdict};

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

#[test]
fn acceptance_shows_the_verdicts_however_much_is_to_read_first() {
    let mut world = World::new();
    let suite = Check::new(CheckKind::Suite, "", Verdict::Pass, "9 tests passed");
    let finding = |number| Finding::new(FindingKind::TestChanged, format!("test {number} was edited"), None);
    world.add_run(PASSING, vec![scenario(Verdict::Pass, ""), suite]).annotations.findings =
        (0..20).map(finding).collect();
    let mut rig = Rig::new(world).sized(80, 24);
    rig.press("G a")
        .shows(" ✓ A duplicate is rejected  ✓ suite")
        .press("enter")
        .shows(" ✓ A duplicate is rejected  ✓ suite");
    rig.world.snapshot = tree('d');
    rig.reread();
    rig.shows("stale: ✓ A duplicate is rejected");
    small().press("j a").shows("✗ A duplicate is rejected  ✗ boundaries");
    small().press("j j a").shows("○ 1/2 scenarios");
}

#[test]
fn a_wide_screen_shows_long_names_whole() {
    let (name, rule) = ("Postage is free for large orders within the whole country", "Never call the payment provider");
    let rule = format!("{rule} from inside a database transaction");
    let mut world = World::new();
    let checks = vec![scenario(Verdict::Fail, ""), Check::new(CheckKind::Pattern, &rule, Verdict::Pass, "")];
    world.add_run(FAILING, checks).head.facts.name = name.into();
    world.lanes = vec![world.lane(4, None)];
    let mut rig = Rig::new(world).sized(180, 50);
    rig.shows(name).press("j").shows(&rule).press("a").shows(&rule).press("2").shows(&format!("failing     {name}"));
}

#[test]
fn a_score_counts_the_scenarios_and_whatever_else_does_not_pass() {
    let mut world = World::new();
    let other = |kind, verdict| Check::new(kind, "", verdict, "");
    for (own, boundaries) in
        [(Verdict::Skip, Verdict::Pass), (Verdict::Pass, Verdict::Fail), (Verdict::Pass, Verdict::Pass)]
    {
        let others = [other(CheckKind::Seal, Verdict::Pass), other(CheckKind::Boundaries, boundaries)];
        world.add_run(FAILING, [&[scenario(own, "")], &others[..]].concat());
    }
    world.lanes = vec![world.lane(6, None)];
    // The fifth attempt is the seventh run of all.
    let mut rig = Rig::new(world);
    rig.press("2").shows("0/1 → 1/2 → 1/1").shows("Attempt 5").lacks("Run 7");
    rig.press("enter").shows("attempt 5 · ").lacks("run 7").press("3").shows("attempt 5    1/1").lacks("run 7");
}
