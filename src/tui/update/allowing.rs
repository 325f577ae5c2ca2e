//! The dialog that adds a path to the allow-list.

use super::dialogs::{detail, dialog, lines, opened};
use super::{ActionResult, place};
use crate::base::RepoPath;
use crate::contract::Contract;
use crate::rules::{boundaries, seals};
use crate::tui::message::{Decision, Pane};
use crate::tui::state::{Dialog, Intent, Overlay, State};
use crate::vcs::{Change, ChangeKind};

pub fn allow(state: &State) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let contract = detail.contract.as_ref().ok_or("the contract cannot be read")?;
    let selected = state.page().filter(|page| page.focus != Pane::Side).and_then(|page| page.selected_change());
    let outside: Vec<_> = detail.changes.iter().filter(|change| !refused_paths(contract, change).is_empty()).collect();
    let change = match (selected, &outside[..]) {
        (Some(change), _) | (None, &[change]) => change,
        (None, []) => return Err("no changed file is outside the boundaries".into()),
        (None, _) => return Err("select one of the files outside the boundaries first".into()),
    };
    let paths = refused_paths(contract, change);
    if paths.is_empty() {
        return Err(format!("{} is within the boundaries already", change.path));
    }
    let digest = detail.version.digest.clone();
    let insertion =
        seals::widening(contract, &digest, detail.seal.as_ref(), &paths).map_err(|error| error.to_string())?;
    let above = contract.sources.iter().take(1).filter_map(|own| own.text.lines().nth(insertion.after_line - 1));
    let edit = above.map(|line| format!("  {line}")).chain(insertion.lines.iter().map(|line| format!("+ {line}")));
    let (then, verb) = match detail.seal {
        Some(_) => ("it is sealed again, and run", "add it and seal"),
        None => ("it is run again", "add it"),
    };
    Ok(opened(Dialog {
        facts: vec![
            ("Contract", format!("{}:{}", contract.path, insertion.after_line + 1)),
            ("Edit", edit.collect::<Vec<_>>().join("\n")),
            ("Then", then.into()),
            ("Ends halt", lines(&detail.halt)),
            ("By", detail.reviewer.clone()),
        ],
        ..dialog(
            format!("Allow {}", change.path),
            verb,
            place(state)?,
            Intent::Decide(Decision::Allow { digest, paths }),
        )
    }))
}

/// A rename is judged as both its paths.
fn refused_paths(contract: &Contract, change: &Change) -> Vec<RepoPath> {
    let earlier = if let ChangeKind::Renamed { from } = &change.kind { Some(from) } else { None };
    earlier.into_iter().chain([&change.path]).filter(|path| !boundaries::permits(contract, path)).cloned().collect()
}
