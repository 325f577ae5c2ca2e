//! The ancestors' gate: a task is approved only while the scenarios of the contracts that it inherits pass.

use std::collections::BTreeMap;

use super::{Draft, Gate, RunContext, is_due, scenarios};
use crate::base::{RepoPath, Result};
use crate::contract::{self, Contract};
use crate::gates::test_runs::ScenarioToRun;
use crate::ledger::Completeness;
use crate::review::run::Purpose;
use crate::verdict::{Check, Layer};

pub struct AncestorsGate;

impl Gate for AncestorsGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Tests)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let (mut known, mut due) = (BTreeMap::<RepoPath, Contract>::new(), Vec::new());
        for (index, draft) in drafts.iter_mut().enumerate() {
            let sources = &draft.tracked.contract.sources;
            for (depth, source) in sources.iter().enumerate().skip(1) {
                if !known.contains_key(&source.path) {
                    known.insert(source.path.clone(), contract::restore(&sources[depth..])?);
                }
                let what = format!("The scenarios of {}", source.path);
                match cx.request.purpose {
                    _ if known[&source.path].scenarios().is_empty() => {}
                    // `guard` runs that contract by itself.
                    Purpose::Guard if !draft.run.head.facts.must_complete => {
                        draft.run.head.facts.completeness =
                            draft.run.head.facts.completeness.min(Completeness::Deferred);
                    }
                    _ if is_due(cx, draft, &what, cx.state.policy(Some(draft.tracked))?.suite) => {
                        due.push((index, &source.path));
                    }
                    _ => {}
                }
            }
        }
        known.retain(|path, _| due.iter().any(|(_, needed)| *needed == path));
        let scenarios =
            known.values().flat_map(|ancestor| ancestor.scenarios().iter().map(move |scenario| (ancestor, scenario)));
        let (owners, bound): (Vec<_>, Vec<_>) = scenarios
            .map(|(ancestor, scenario)| {
                (&ancestor.path, ScenarioToRun { scenario, runner: ancestor.runner.as_deref() })
            })
            .unzip();
        let results = scenarios::run_tests(cx, &bound, &|_, _| {})?;
        for (index, path) in due {
            let own = owners.iter().zip(&results).filter(|(owner, _)| **owner == path);
            drafts[index].run.checks.extend(own.map(|(_, judged)| Check {
                name: format!("[{}] {}", path.file_name(), judged.check.name),
                inherited_from: Some(path.clone()),
                ..judged.check.clone()
            }));
        }
        Ok(())
    }
}
