//! Where commits lie: their parents, the trunks, and the place at which a change has landed.

use std::collections::{HashMap, HashSet};
use std::fs;

use serde::{Deserialize, Serialize};

use super::git::unreadable;
use super::{Access, Commit, ObjectId, Patch, Repo, Vcs, history, jj};
use crate::base::Result;

/// A rebased change is recognised if it has at most this many commits. It is also the most that GitHub will rebase.
pub(super) const MOST_COMMITS: usize = 100;
/// A change without trailers is looked for among this many commits of trunk after its base.
pub(super) const MOST_SEARCHED: usize = 1000;
/// This file in the state folder is only a cache, and may be deleted.
const LANDINGS: &str = "landings.json";

/// The commits after `start`, up to `end`, hold a patch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landing {
    pub start: ObjectId,
    pub end: Commit,
}

#[derive(Serialize, Deserialize)]
struct LandingSearch {
    tip: ObjectId,
    found: Option<Landing>,
}

fn lines<'a>(prefix: &str, ids: impl IntoIterator<Item = &'a ObjectId>) -> String {
    ids.into_iter().map(|id| format!("{prefix}{}\n", id.as_str())).collect()
}

impl Repo {
    /// Commits with their parents, newest first. Of `without`, those that this clone lacks are passed over.
    pub(super) fn walk(
        &self,
        flags: &[&str],
        from: &[&ObjectId],
        without: &[&ObjectId],
    ) -> Result<Vec<(ObjectId, Vec<ObjectId>)>> {
        if from.is_empty() {
            return Ok(Vec::new());
        }
        let input = lines("", from.iter().copied()) + &lines("^", without.iter().copied());
        let args = [&["rev-list", "--parents", "--ignore-missing"], flags, &["--stdin"]].concat();
        let commit = |line: &str| {
            let mut ids = line.split(' ').filter_map(ObjectId::parse);
            Ok((ids.next().ok_or_else(|| unreadable("git rev-list", line))?, ids.collect()))
        };
        self.git(&args).input(input).text()?.lines().map(commit).collect()
    }

    pub fn parents(&self, commits: &[&ObjectId]) -> Result<HashMap<ObjectId, Vec<ObjectId>>> {
        Ok(self.walk(&["--no-walk"], commits, &[])?.into_iter().collect())
    }

    /// The commits in the history of `from` that are not in the history of `without`.
    pub fn commits_beyond(&self, from: &[&ObjectId], without: &[&ObjectId]) -> Result<HashSet<ObjectId>> {
        Ok(self.walk(&[], from, without)?.into_iter().map(|(commit, _)| commit).collect())
    }

    /// Those of `commits` that no other one descends from.
    pub fn newest_of(&self, commits: &[&ObjectId]) -> Result<Vec<ObjectId>> {
        if commits.len() < 2 {
            return Ok(commits.iter().copied().cloned().collect());
        }
        let call = commits.iter().fold(self.git(&["merge-base", "--independent"]), |call, id| call.arg(id.as_str()));
        Ok(call.text()?.lines().filter_map(ObjectId::parse).collect())
    }

    /// The newest commit that all of these descend from, or are.
    pub fn common_ancestor(&self, commits: &[&ObjectId]) -> Result<Option<ObjectId>> {
        let distinct: HashSet<_> = commits.iter().collect();
        if distinct.len() < 2 {
            return Ok(commits.first().copied().cloned());
        }
        let call = distinct.iter().fold(self.git(&["merge-base", "--octopus"]), |call, id| call.arg(id.as_str()));
        Ok(call.answer()?.as_deref().and_then(ObjectId::parse))
    }

    /// The commits at which a change that ends in `end`, and was first made from `base`, may start. The nearest is first.
    pub fn possible_starts(&self, end: &ObjectId, base: &ObjectId) -> Result<Vec<ObjectId>> {
        let line = self.walk(&["--first-parent", &format!("--max-count={MOST_COMMITS}")], &[end], &[base])?;
        Ok(line.into_iter().flat_map(|(_, parents)| parents).collect())
    }

    /// The trunk as the remote has it.
    pub fn remote_trunk(&self) -> Result<Option<ObjectId>> {
        match self.vcs {
            Vcs::None => Ok(None),
            Vcs::Git => self.first_ref(&history::TRUNKS[..history::REMOTE_TRUNKS]),
            Vcs::Jj => self.jj_first_of(&jj::TRUNKS[..jj::REMOTE_TRUNKS]),
        }
    }

    /// The remote trunk and the local one, even while that is the current branch.
    pub fn trunks(&self) -> Result<Vec<ObjectId>> {
        Ok(self.remote_trunk()?.into_iter().chain(self.local_trunk()?).collect())
    }

    pub fn local_trunk(&self) -> Result<Option<ObjectId>> {
        match self.vcs {
            Vcs::None => Ok(None),
            Vcs::Git => self.first_ref(&history::TRUNKS[history::REMOTE_TRUNKS..]),
            Vcs::Jj => self.jj_first_of(&jj::TRUNKS[jj::REMOTE_TRUNKS..]),
        }
    }

    fn first_ref(&self, names: &[&str]) -> Result<Option<ObjectId>> {
        let listed = self.git(&[&["for-each-ref", "--format=%(refname) %(objectname)"], names].concat()).text()?;
        let refs: HashMap<_, _> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
        Ok(names.iter().find_map(|name| ObjectId::parse(refs.get(name)?)))
    }

    /// For each patch, the commits on the first-parent line of `tip` that hold it.
    pub fn landings(&self, patches: &[&Patch], tip: &ObjectId) -> Result<Vec<Option<Landing>>> {
        let file = self.state_dir.join(LANDINGS);
        let read = || serde_json::from_str::<HashMap<String, LandingSearch>>(&fs::read_to_string(&file).ok()?).ok();
        let mut searches = read().unwrap_or_default();
        // A landing that trunk no longer has was undone by a forced push.
        let known: Vec<_> = searches.values().filter_map(|search| Some(&search.found.as_ref()?.end.id)).collect();
        let present = self.parents(&known)?;
        let undone = self.commits_beyond(&known, &[tip])?;
        let holds = |search: &LandingSearch| match &search.found {
            Some(found) => present.contains_key(&found.end.id) && !undone.contains(&found.end.id),
            None => search.tip == *tip && !self.is_shallow(),
        };
        let (mut landings, mut is_outdated) = (Vec::new(), false);
        for patch in patches {
            let key = patch.to_string();
            if !searches.get(&key).is_some_and(holds) {
                searches.insert(key.clone(), LandingSearch { tip: tip.clone(), found: self.search(patch, tip)? });
                is_outdated = true;
            }
            landings.push(searches.get(&key).and_then(|search| search.found.clone()));
        }
        if is_outdated && self.access == Access::Record {
            // A file that is missing or half written only makes the next search a long one.
            serde_json::to_vec(&searches).ok().and_then(|bytes| fs::write(&file, bytes).ok());
        }
        Ok(landings)
    }

    fn search(&self, patch: &Patch, tip: &ObjectId) -> Result<Option<Landing>> {
        let newest = format!("--max-count={MOST_SEARCHED}");
        let flags = if self.has_commit(&patch.base)? { &["--first-parent"][..] } else { &["--first-parent", &newest] };
        let line = self.walk(flags, &[tip], &[&patch.base])?;
        let line = self.line_of(line.into_iter().rev().take(MOST_SEARCHED))?;
        for span in line.spans_with_paths_of(patch) {
            let (start, end) = line.ends_of(span);
            if self.holds_patch(patch, start, end)? {
                return Ok(Some(Landing { start: start.clone(), end: self.commit(end)? }));
            }
        }
        Ok(None)
    }
}
