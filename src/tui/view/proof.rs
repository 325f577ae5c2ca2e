//! A proof: its totals for a list, and what the tests do not hold for the reader.

use super::context::RenderContext;
use super::diff_proof::{STATES, symbol_and_style};
use super::text::Spans;
use super::text_layout::TextLayout;
use crate::base::text::{count, listed};
use crate::rules::proofs::{self, LineGroup};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::Page;
use crate::verdict::proof::{AtBase, Proof, ProofTotals};
use crate::verdict::{Check, CheckKind};

const MOST_PLACES: usize = 300;
const BAR_WIDTH: usize = 40;

/// A symbol, its style and the totals in words.
pub fn summary(cx: &RenderContext, page: &Page) -> (&'static str, StyleName, String) {
    let totals = proof_of(page).map(ProofTotals::of);
    let (symbol, style) = match totals {
        _ if let Some(doing) = cx.state.jobs.proving(&page.place) => return ("▶", StyleName::Running, doing.into()),
        None => ("–", StyleName::Muted),
        Some(totals) if totals.weak() > 0 => ("▲", StyleName::Warning),
        Some(totals) if totals.untried > 0 || !totals.complete => ("?", StyleName::Undecided),
        Some(totals) if totals.held == 0 => ("–", StyleName::Muted),
        Some(_) => ("✓", StyleName::Pass),
    };
    let removes_code = proof_of(page).is_some_and(|proof| !proof.with_removed_code.is_empty());
    (symbol, style, ProofTotals::describe(totals) + if removes_code { "; removed code is unchecked" } else { "" })
}

fn proof_of(page: &Page) -> Option<&Proof> {
    page.detail()?.proof.as_deref()
}

/// What a scenario's tests do on the code of base, if that is known.
pub fn at_base(page: &Page, check: &Check) -> Option<(&'static str, StyleName)> {
    let mut scenarios = proof_of(page).filter(|_| check.kind == CheckKind::Scenario)?.scenarios.iter();
    let scenario = scenarios.find(|scenario| scenario.name == check.name)?;
    match scenario.at_base {
        AtBase::Fails => Some(("fails without this change", StyleName::Muted)),
        AtBase::Passes if scenario.new_tests_passing_at_base.is_empty() => {
            Some(("passes without this change", StyleName::Muted))
        }
        AtBase::Passes => Some(("passes without this change", StyleName::Warning)),
        AtBase::Unknown => None,
    }
}

pub fn write(cx: &RenderContext, text_layout: &mut TextLayout, page: &Page) {
    let (doing, proof) = (cx.state.jobs.proving(&page.place), proof_of(page));
    if let Some(doing) = doing {
        text_layout.text(format!("▶ {doing}. {} cancels.", cx.key(Action::Cancel)), StyleName::Running);
    }
    let Some(proof) = proof else {
        text_layout.gap();
        text_layout.text(
            "A proof changes the new code in small ways, in a scratch copy, and sees whether a test notices. \
             The probe then tries other inputs on the old code and the new.",
            StyleName::Plain,
        );
        text_layout.gap();
        if doing.is_none() {
            text_layout.text(format!("Not proved. Press {} to prove it.", cx.key(Action::Prove)), StyleName::Muted);
        }
        return;
    };
    if doing.is_none() {
        write_totals(text_layout, proof);
    }
    if let Some(probe) = page.run().and_then(|run| run.annotations.probe.as_ref()).filter(|_| doing.is_none()) {
        text_layout.text(format!("Probe: {probe}."), StyleName::Plain);
    }
    let places = proofs::places_to_read(proof);
    text_layout.gap();
    for place in places.iter().take(MOST_PLACES) {
        write_place(text_layout, place);
    }
    if places.len() > MOST_PLACES {
        text_layout.text(format!("and {} more", places.len() - MOST_PLACES), StyleName::Muted);
    }
    text_layout.gap();
    if doing.is_none() && ProofTotals::of(proof).weak() > 0 {
        let key = cx.key(Action::SendWeakLines);
        text_layout.text(format!("Press {key} to send the loose and unrun lines to the agent."), StyleName::Muted);
    }
    for scenario in proof.scenarios.iter().filter(|scenario| scenario.at_base == AtBase::Unknown) {
        let why = scenario.why.as_deref().unwrap_or("no reason was given");
        text_layout.text(format!("\"{}\" could not be tried at base: {why}", scenario.name), StyleName::Muted);
    }
    for problem in &proof.problems {
        text_layout.heading(&problem.what);
        text_layout.output(&problem.output);
    }
}

fn write_totals(text_layout: &mut TextLayout, proof: &Proof) {
    let totals = ProofTotals::of(proof);
    let (all, left) = (count(totals.lines(), "changed line"), totals.lines() - totals.held);
    let sentence = match (totals.lines(), left) {
        (0, _) => "No line of product code has changed, so there is nothing to prove.".into(),
        (_, 0) => format!("Of {all}, the tests hold every one. Held code can still be wrong."),
        _ if totals.held == 0 => format!("Of {all}, the tests hold none."),
        _ => format!("Of {all}, the tests hold {}. Held code can still be wrong.", totals.held),
    };
    text_layout.text(sentence, StyleName::Title);
    let counted = STATES.map(|state| (state, proof.count(state))).into_iter().filter(|(_, lines)| *lines > 0);
    let (mut bar, mut legend) = (Spans::new(), Spans::new());
    for (state, lines) in counted {
        let ((symbol, style), room) = (symbol_and_style(state), BAR_WIDTH.min(text_layout.width / 3));
        bar.push(text_layout.span("━".repeat((lines * room / totals.lines()).max(1)), style));
        legend.push(text_layout.span(format!("  {symbol} {lines} {state}"), style));
    }
    text_layout.indented(bar, legend);
    if !totals.complete {
        text_layout.text("The budget ran out. Raise `budget` under [proof] in specdeck.toml.", StyleName::Warning);
    }
}

fn write_place(text_layout: &mut TextLayout, place: &LineGroup) {
    let (line, (symbol, style)) = (place.first, symbol_and_style(place.first.state));
    text_layout.indented(
        vec![text_layout.span(format!("{symbol} {:<8}", line.state), style)],
        vec![
            text_layout.span(format!("{place}  "), StyleName::Accent),
            text_layout.span(proofs::cause(line), StyleName::Plain),
        ],
    );
    let Some(survivor) = &line.survivor else { return };
    let lead = |text: &str| format!("{:10}{text}", "");
    text_layout.item(text_layout.span(lead("- "), StyleName::Fail), &survivor.before, StyleName::Removed);
    text_layout.item(text_layout.span(lead("+ "), StyleName::Pass), &survivor.after, StyleName::Added);
    if !line.tests.is_empty() {
        text_layout.line(vec![text_layout.span(lead("run by ") + &listed(&line.tests), StyleName::Muted)]);
    }
}
