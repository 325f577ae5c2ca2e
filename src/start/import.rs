//! Writes a contract from a plan, or brings the contract up to date with it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;

use super::bind::{self, NamedTest};
use crate::base::files::{IfExists, write_whole};
use crate::base::{Context, Error, RepoPath, Result, text};
use crate::contract::{self, Contract, SourceFile};
use crate::plans::{self, ContractDraft, Merged, Plan, PlanFormat, PlanOrigin, Requirements};
use crate::review::state::RepoState;

const LARGEST_CONTRACT: usize = 1 << 20;
const MOST_CRITERIA: usize = 2000;
/// An id that more tests cite than this is a label for an area, and binds nothing.
const MOST_CITING_TESTS: usize = 20;

pub struct Imported {
    pub path: RepoPath,
    /// What was done and what is left to do, a sentence for each.
    pub remarks: Vec<String>,
}

/// Take `state` under [`lock_for_edits`](crate::base::files::lock_for_edits), or two imports may each write a contract.
pub fn import(state: &RepoState, path: &RepoPath) -> Result<Imported> {
    let (root, plan) = (&state.dir, find(state, path)?);
    let origins = super::plans::origins(state);
    let earlier = origins.iter().find(|(_, origin)| plan.was_at(&origin.path));
    let earlier = earlier.map(|(path, _)| state.tracked(path)).transpose()?;
    let path = earlier.map_or_else(|| free_path(state, &plan), |tracked| Ok(tracked.path().clone()))?;
    let requirements = plan.requirements(root)?;
    if requirements.criteria.len() > MOST_CRITERIA {
        return Err(too_large(&plan));
    }
    let named = plans::allow_list(&plan.tasks(root)?, &plan.path, &state.snapshot.files);
    // The agent ticks the tasks. An edit to the requirements is a finding.
    let own_paths = if named.is_empty() { Vec::new() } else { plan.own_paths(root)? };
    let allowed: Vec<_> = named
        .iter()
        .filter(|rule| !RepoPath::from(rule.as_str()).is_within(&plan.path) && !own_paths.contains(rule))
        .cloned()
        .chain(own_paths.iter().cloned())
        .collect();
    let (name, parent) = match earlier {
        Some(tracked) => (tracked.contract.name.clone(), tracked.contract.front_matter("inherits")),
        None => (plan.title(root)?, super::parent_for(state, &super::contracts_folder(state))),
    };
    let other_files = plan.other_files(root)?;
    let draft = ContractDraft {
        name: &name,
        parent: parent.as_deref(),
        origin: &PlanOrigin { path: plan.path.clone(), digest: plan.digest(root)? },
        requirements: &requirements,
        allowed: &allowed,
        other_files: &other_files,
    };
    let current = earlier.and_then(|tracked| tracked.contract.sources.first());
    let merged = plans::merge(current, &SourceFile { path: path.clone(), text: draft.text() })?;
    if merged.text.len() > LARGEST_CONTRACT {
        return Err(too_large(&plan));
    }
    let mut contract = parsed(&path, merged.text.clone())?;
    let mut remarks = changes(&merged);
    let citations = cited(state, &plan, &requirements, &named, &contract)?;
    if !citations.clear.is_empty() {
        let bindings = citations.clear.iter().map(|(scenario, test)| (scenario.as_str(), test.as_str()));
        let (text, refusals) =
            contract.bound_all(&merged.text, bindings).unwrap_or_else(|error| (merged.text.clone(), vec![error]));
        contract = parsed(&path, text)?;
        remarks.extend(refusals.iter().map(|error| format!("Not bound: {error}.")));
    }
    let text = &contract.sources[0].text;
    match current {
        None => super::create(state, &path, text)?,
        Some(current) if current.text == *text => remarks.push("The contract was up to date.".into()),
        Some(_) => {
            let saved = fs::read(root.join(&path)).cannot(format_args!("read {path}"))?;
            let line_end = if saved.contains(&b'\r') { "\r\n" } else { "\n" };
            write_whole(&root.join(&path), text.replace('\n', line_end), IfExists::Replace)?;
            let is_sealed = earlier.is_some_and(|tracked| tracked.seal.is_some());
            if is_sealed {
                remarks.push("The contract has changed since its seal: read it, and seal it again.".into());
            }
        }
    }
    remarks.extend(state_of(&contract, &requirements, &citations));
    if contract.clauses().iter().all(|clause| clause.kind != contract::ClauseKind::Allowed) {
        remarks.push("No task names a file, so there is no allow-list.".into());
    } else if earlier.is_none() {
        remarks
            .push(format!("The tasks name {}: add any other that the work needs.", text::count(named.len(), "path")));
    }
    if !other_files.is_empty() {
        remarks.push(format!(
            "Named in the contract, and not copied: {}.",
            text::listed(other_files.iter().map(RepoPath::file_name))
        ));
    }
    Ok(Imported { path, remarks })
}

fn parsed(path: &RepoPath, text: String) -> Result<Contract> {
    contract::restore(&[SourceFile { path: path.clone(), text }])
        .map_err(|problem| Error::refused(format!("nothing was written, because the result would not load: {problem}")))
}

fn too_large(plan: &Plan) -> Error {
    Error::input(format!("{} is over a contract's limit of 1 MB or {MOST_CRITERIA} criteria", plan.path))
        .hint("split the plan")
}

fn find(state: &RepoState, path: &RepoPath) -> Result<Plan> {
    if path.is_outside() {
        return Err(Error::input(format!("{path} lies outside the repository")).hint("copy the plan into it first"));
    }
    Plan::at(&state.dir, path).ok_or_else(|| {
        Error::input(format!("there is no plan at {path}")).hint(
            "name a .feature file, or a folder with spec.md, proposal.md or requirements.md; `specdeck status` lists the plans",
        )
    })
}

fn free_path(state: &RepoState, plan: &Plan) -> Result<RepoPath> {
    // A contract that does not load may be this plan's, and a second one would lose its bindings.
    let is_this_plans =
        |path: &RepoPath| state.tree().text(path).is_some_and(|text| text.contains(&format!("\"{}\"", plan.path)));
    if let Some((_, problem)) = state.broken.iter().find(|(path, _)| is_this_plans(path)) {
        return Err(problem.clone().into());
    }
    let (folder, slug) = (super::contracts_folder(state), plan.slug());
    let path =
        |number| folder.join(&if number == 1 { format!("{slug}.spec.md") } else { format!("{slug}-{number}.spec.md") });
    Ok((1..).map(path).find(|path| state.dir.join(path).symlink_metadata().is_err()).unwrap_or_default())
}

fn changes(merged: &Merged) -> Vec<String> {
    let lists = [
        ("Added", &merged.added),
        ("Reworded, so check that their tests still fit", &merged.reworded),
        ("Removed", &merged.removed),
        ("No longer in the plan, but kept because they were bound or edited", &merged.kept),
        ("Left out, because they were deleted from the contract", &merged.left_out),
    ];
    let said = |(what, names): (&str, &Vec<String>)| {
        (!names.is_empty())
            .then(|| format!("{what}: {}.", text::listed(names.iter().map(|name| format!("\"{name}\"")))))
    };
    lists.into_iter().filter_map(said).collect()
}

fn state_of(contract: &Contract, requirements: &Requirements, citations: &Citations) -> Vec<String> {
    let all = contract.scenarios().len();
    let unbound = contract.scenarios().iter().filter(|scenario| scenario.selectors.is_empty()).count();
    let mut remarks = vec![match (all, unbound) {
        (0, _) => {
            "The plan has no acceptance criterion that specdeck recognises: add scenarios before the seal.".into()
        }
        (_, 0) => format!("{}, all bound to tests.", text::count(all, "scenario")),
        _ => format!(
            "{}, {unbound} of them with no test yet: add `Test:` lines before the seal.",
            text::count(all, "scenario")
        ),
    }];
    if !citations.unclear.is_empty() {
        let ids = text::listed(&citations.unclear);
        remarks.push(format!("Tests cite {ids}, but may mean another plan or are too many, so they were not bound."));
    }
    let questions = requirements.questions.len();
    if questions > 0 {
        remarks.push(format!("The plan has {}.", text::count(questions, "question")));
    }
    remarks
}

#[derive(Default)]
struct Citations {
    /// Scenarios, each with a test to bind.
    clear: Vec<(String, String)>,
    unclear: BTreeSet<String>,
}

/// Every plan has its `FR-001`. If another plan has the id too, a test counts only if this plan's tasks name its file, or
/// its file names this plan.
fn cited(
    state: &RepoState,
    plan: &Plan,
    requirements: &Requirements,
    named: &[String],
    contract: &Contract,
) -> Result<Citations> {
    let mut found = Citations::default();
    if requirements.criteria.iter().all(|criterion| criterion.ids().next().is_none()) {
        return Ok(found);
    }
    let tests = bind::tests(state);
    let mut citing_tests: HashMap<String, Vec<&NamedTest>> = HashMap::new();
    let mut names_this_plan = HashSet::new();
    for in_file in tests.chunk_by(|a, b| a.item.source.at.path == b.item.source.at.path) {
        let file = &in_file[0].item.source.at.path;
        let text = state.tree().text(file).unwrap_or_default();
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        if text.contains(plan.path.file_name()) {
            names_this_plan.insert(file);
        }
        for test in in_file {
            for id in ids_cited_by(test, &lines) {
                citing_tests.entry(id).or_default().push(test);
            }
        }
    }
    if citing_tests.is_empty() {
        return Ok(found);
    }
    let mut of_others = HashSet::new();
    let mut named_by_others = HashSet::new();
    for other in
        super::plans::discover(state)?.iter().filter(|other| *other != plan && other.format != PlanFormat::OpenSpec)
    {
        // `status` shows a plan that cannot be read. It must not keep this one from being imported.
        let criteria = other.requirements(&state.dir).map(|plan| plan.criteria).unwrap_or_default();
        of_others.extend(criteria.iter().flat_map(|criterion| criterion.ids()).filter_map(plans::normal_id));
        named_by_others.extend(plans::allow_list(
            &other.tasks(&state.dir).unwrap_or_default(),
            &other.path,
            &state.snapshot.files,
        ));
    }
    let named: HashSet<_> = named.iter().map(String::as_str).collect();
    let is_of_this_plan = |test: &NamedTest| {
        let file = &test.item.source.at.path;
        named.contains(file.as_str()) && !named_by_others.contains(file.as_str()) || names_this_plan.contains(file)
    };
    let unbound = contract.scenarios().iter().filter(|scenario| scenario.selectors.is_empty());
    let unbound: HashSet<_> = unbound.map(|scenario| &scenario.name).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for written in requirements.criteria.iter().flat_map(|criterion| criterion.ids().collect::<HashSet<_>>()) {
        *uses.entry(written).or_default() += 1;
    }
    for (criterion, name) in requirements.criteria.iter().zip(requirements.scenario_names()) {
        if !unbound.contains(&name) {
            continue;
        }
        for (written, id) in criterion.ids().filter_map(|written| Some((written, plans::normal_id(written)?))) {
            let Some(citing) = citing_tests.get(&id) else { continue };
            // A tag that several scenarios share does not say which of them a test proves.
            let clear: Vec<_> = match uses.get(written) {
                Some(1) => citing.iter().filter(|test| !of_others.contains(&id) || is_of_this_plan(test)).collect(),
                _ => Vec::new(),
            };
            if (1..=MOST_CITING_TESTS).contains(&clear.len()) {
                found.clear.extend(clear.iter().rev().map(|test| (name.clone(), test.selector.clone())));
            } else {
                found.unclear.insert(written.to_owned());
            }
        }
    }
    Ok(found)
}

/// `lines` are those of the test's file, trimmed.
fn ids_cited_by(test: &NamedTest, lines: &[&str]) -> BTreeSet<String> {
    let source = &test.item.source;
    let before = lines.get(..source.at.line.saturating_sub(1)).unwrap_or_default();
    let is_comment =
        |line: &&str| ["//", "#", "/*", "*"].iter().any(|mark| line.starts_with(mark)) && !line.starts_with("//!");
    let text: Vec<_> = before.iter().copied().rev().take_while(is_comment).chain([source.text.as_str()]).collect();
    plans::cited_ids(test.item.scope.iter().chain([&test.item.name]).map(String::as_str), &text.join("\n"))
}
