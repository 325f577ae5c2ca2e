//! The keys that start the work: set up, write or import a contract, and bind its scenarios.

use tui_input::Input;

use super::dialogs::{detail, dialog, opened, selected_scenario};
use super::{ActionResult, driving, place, show};
use crate::base::RepoPath;
use crate::rules::is_stand_in;
use crate::tui::message::{ContractPlace, Effect, Screen, StartJob};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Dialog, Intent, Overlay, Picker, PickerSubject, State};

pub fn perform(state: &mut State, action: Action) -> ActionResult<Option<Effect>> {
    let overview = state.overview().ok_or("the repository cannot be read")?;
    if overview.revision.is_some() || action == Action::Bind && place(state)?.revision.is_some() {
        return Err("--at shows a commit, whose files are not in your working copy".into());
    }
    let home = ContractPlace { folder: overview.root.clone(), ..ContractPlace::default() };
    state.overlay = Some(match action {
        Action::SetUp => return Ok(Some(Effect::SetUp)),
        Action::Plans if overview.plans.is_empty() => {
            return Err("there is no plan of Coderrr, spec-kit, OpenSpec or Kiro here, and no .feature file".into());
        }
        Action::Plans => Overlay::Picker(Picker::new(PickerSubject::Plan)),
        Action::Bind => {
            let scenario = selected_scenario(state).filter(|_| !state.is_in_contract_list());
            let scenarios = detail(state)?.contract.iter().flat_map(|contract| contract.scenarios());
            let unbound =
                scenarios.filter(|scenario| scenario.selectors.is_empty()).map(|scenario| scenario.name.as_str());
            let scenario = scenario.into_iter().chain(unbound).next().ok_or("select a scenario first")?.to_owned();
            Overlay::Picker(Picker::new(PickerSubject::Test { place: place(state)?, scenario }))
        }
        _ => {
            let from_diff = state
                .place()
                .is_some_and(|place| is_stand_in(&place.contract) && place == overview.here(place.contract.clone()));
            let holds = if from_diff { "the changed paths and the new tests" } else { "a template to fill in" };
            opened(Dialog {
                facts: vec![("Writes", format!("NAME.spec.md, with {holds}"))],
                field: Some(("Name", Input::default())),
                ..dialog("New contract".into(), "write it", home, Intent::New { from_diff })
            })
        }
    });
    Ok(None)
}

pub fn select(state: &mut State, path: &RepoPath) {
    show(state, Screen::Contracts);
    state.contracts.selected = state.overview().map(|overview| overview.here(path.clone()));
    state.contracts.is_chosen = true;
    state.contracts.filter.clear();
    super::arrange_contracts(state);
}

pub fn step(state: &mut State, distance: isize) {
    let Some(Overlay::Picker(picker)) = &state.overlay else { return };
    let last = picker.matches(&picker.choices(state).unwrap_or_default()).len().saturating_sub(1);
    if let Some(Overlay::Picker(picker)) = &mut state.overlay {
        picker.at = picker.at.saturating_add_signed(distance).min(last);
    }
}

pub fn pick(state: &mut State, picker: Picker) -> Option<Effect> {
    let choices = picker.choices(state).unwrap_or_default();
    let matches = picker.matches(&choices);
    let Some([name, path]) = matches.get(picker.at).or(matches.last()).map(|at| choices[*at]) else {
        state.say(StyleName::Warning, "nothing matches");
        state.overlay = Some(Overlay::Picker(picker));
        return None;
    };
    let job = match picker.subject {
        PickerSubject::Agent { place, plan } => {
            let chosen = plan.agents.iter().filter_map(|agent| agent.to_save).find(|kind| kind.title() == name);
            let dialog = driving::begin(state, place, &plan, chosen);
            state.overlay = dialog.inspect_err(|why| state.say(StyleName::Warning, why)).ok();
            return None;
        }
        PickerSubject::Plan => StartJob::Import(path.into()),
        PickerSubject::Test { place, scenario } => StartJob::Bind { place, scenario, test: name.into() },
    };
    // The contract that was bound has no current run, so the page moves on to its new text.
    super::await_next_run(state);
    state.jobs.pending_decisions += 1;
    Some(Effect::Start(job))
}
