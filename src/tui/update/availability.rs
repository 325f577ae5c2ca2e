//! Whether an action would work now, so that the footer and the help offer no key that then refuses.

use super::{act, allowing, approving, comments, dialogs, driving, export};
use crate::contract::{Contract, Level};
use crate::review::queries::detail::ContractDetail;
use crate::review::queries::standing::StandingRow;
use crate::rules::changes::Turn;
use crate::rules::standings::Standing;
use crate::rules::{is_stand_in, proofs, seals};
use crate::tui::message::Screen;
use crate::tui::setup::Action;
use crate::tui::state::State;
use crate::vcs::Vcs;
use crate::verdict::Verdict;

/// It asks the action's own dialog where there is one, so that the two cannot disagree.
pub fn is_available(state: &State, action: Action) -> bool {
    use Action::*;
    let Some(overview) = state.overview() else { return matches!(action, Back | Cancel) };
    // The list's preview stays on screen while the next one is read, and so do its keys.
    let shown = state.detail().or_else(|| state.page()?.detail());
    let readable = shown.filter(|detail| detail.contract.is_some());
    let is_on_disk = state.place().is_none_or(|place| place.revision.is_none());
    let is_on = |screen| state.page().is_none() && state.screen == screen;
    match action {
        Accept if state.is_accepting() => dialogs::approve(state).is_ok() || approving::awaits_a_run(state),
        Accept | SendBack => readable.is_some_and(|detail| !detail.row.is_just_inherited()),
        Rerun => readable.is_some(),
        Seal => readable
            .filter(|detail| lacks_a_seal(detail))
            .and_then(|detail| detail.contract.as_ref())
            .is_some_and(|contract| seals::check_sealable(contract).is_ok()),
        Prove => {
            let is_proving = state.place().is_some_and(|place| state.jobs.proving(&place).is_some());
            !is_proving && readable.is_some_and(may_be_proved)
        }
        Challenge => overview.has_models && readable.is_some_and(|detail| !detail.changes.is_empty()),
        Pass | Fail => dialogs::rule(state, Verdict::Pass).is_ok(),
        Waive => dialogs::waive(state).is_ok(),
        Dismiss if is_on(Screen::Live) => state.live.selected().is_some_and(|lane| !lane.is_busy()),
        Dismiss => dialogs::dismiss(state).is_ok(),
        Comment => comments::dialog_for(state).is_ok(),
        SendWeakLines => act::send_claim_or_weak_lines(state).is_ok(),
        Allow => is_on_disk && allowing::allow(state).is_ok(),
        Edit => is_on_disk && export::edit(state).is_ok(),
        Begin => {
            let may_begin = |detail: &ContractDetail| overview.has_agent && is_an_open_task(detail);
            is_on_disk && readable.is_some_and(|detail| detail.has_agent_at_work || may_begin(detail))
        }
        DropHunk => is_on_disk && driving::is_on_a_hunk(state),
        BringBack => !state.jobs.dropped.is_empty(),
        Bind => is_on_disk && overview.revision.is_none(),
        SetUp | New => overview.revision.is_none(),
        RunWaiting => state.rows().iter().any(StandingRow::is_ready_for_review),
        Together => state.rows().iter().any(is_to_merge),
        Sync => overview.may_fetch || overview.unshared > 0,
        Open | Mark if is_on(Screen::History) => state.history.selected().is_some(),
        Diff if is_on(Screen::History) => act::pair(state).is_ok(),
        Operations => overview.vcs == Vcs::Jj && act::pair(state).is_ok(),
        Viewed | MoreContext => state.page().is_some_and(|page| page.reading.spot().is_some()),
        SelectLines => state.page().and_then(|page| page.reading.spot()).is_some_and(|spot| spot.row.is_some()),
        _ => true,
    }
}

fn is_an_open_task(detail: &ContractDetail) -> bool {
    let is_a_task = |contract: &Contract| contract.level == Level::Task && seals::check_sealable(contract).is_ok();
    !is_stand_in(&detail.row.path)
        && detail.row.at_rest != Standing::Stamped
        && detail.contract.as_deref().is_some_and(is_a_task)
}

fn lacks_a_seal(detail: &ContractDetail) -> bool {
    // Sealing again ends a halt.
    detail.halt.is_some()
        || !detail.is_as_sealed() && detail.row.standing != Standing::Stamped && !detail.row.has_only_rules
}

/// Without a current run, a proof makes one first.
fn may_be_proved(detail: &ContractDetail) -> bool {
    let has_work = !detail.changes.is_empty() || detail.is_stale;
    has_work
        && !detail.row.has_only_rules
        && detail.current_run().ok().is_none_or(|run| proofs::check_provable(run).is_ok())
}

fn is_to_merge(row: &StandingRow) -> bool {
    row.change.as_ref().is_some_and(|change| change.turn == Turn::Merge)
}
