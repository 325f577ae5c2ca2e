//! The pattern gate: the code that a prohibition names is in no source file.

use std::cell::LazyCell;
use std::collections::HashMap;

use super::{Draft, Gate, RunContext};
use crate::base::Result;
use crate::gates::patterns::{FilesAtBase, PatternSearch, RuleResult};
use crate::verdict::Layer;

pub struct PatternsGate;

impl Gate for PatternsGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Patterns)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let rules: Vec<_> = drafts.iter().map(|draft| draft.tracked.contract.code_rules()).collect();
        let mut by_base: HashMap<_, Vec<_>> = HashMap::new();
        for (draft, rules) in drafts.iter_mut().zip(&rules).filter(|(_, rules)| !rules.is_empty()) {
            by_base.entry(draft.run.head.facts.base.tree.clone()).or_default().push((draft, rules));
        }
        let search = LazyCell::new(|| PatternSearch::run(rules.iter().flatten(), cx.state.tree()));
        for (tree, group) in by_base {
            let base_diff = cx.state.base_diff(group.first().map(|(draft, _)| draft.tracked))?;
            let base = FilesAtBase {
                changed: base_diff.changes.iter().map(|change| &change.path).collect(),
                read: &|paths| cx.state.repo.files_at(&paths.iter().map(|path| (&tree, *path)).collect::<Vec<_>>()),
            };
            let results = search.judge(group.iter().flat_map(|(_, rules)| *rules), &base)?;
            for (draft, rules) in group {
                for RuleResult { check, unchecked, has_no_file } in
                    rules.iter().filter_map(|rule| results.get(rule)).cloned()
                {
                    let idle = unchecked.as_ref().filter(|_| has_no_file).map(|rule| rule.text.clone());
                    draft.run.annotations.rules_without_files.extend(idle);
                    let listed = &mut draft.run.annotations.unchecked;
                    // A rule that could not be searched for may be listed already, as judged in part.
                    listed.retain(|it| check.is_some() || unchecked.as_ref().is_none_or(|new| new.text != it.text));
                    listed.extend(unchecked);
                    draft.run.checks.extend(check);
                }
            }
        }
        Ok(())
    }
}
