//! Finds the commits whose messages may hold stamps or tell of a revert, without reading a long history again and again.

use std::fs;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Access, Commit, ObjectId, Repo};
use crate::base::{Result, locked};

/// This file in the state folder is only a cache, and may be deleted.
const FILE: &str = "stamps-and-reverts.json";

/// The stamped commits up to `tip`. A commit never changes, so this never goes out of date.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StampedCommits {
    tip: ObjectId,
    found: Arc<[Commit]>,
}

impl Repo {
    /// The stamped commits up to `tip`, newest first.
    pub fn stamped_commits(&self, tip: &ObjectId) -> Result<Arc<[Commit]>> {
        // A fetch can deepen a shallow history without moving its tip, so it is never cached.
        if self.is_shallow() {
            return Ok(self.stamped_among(tip.as_str())?.into());
        }
        let file = self.state_dir.join(FILE);
        let mut latest = locked(&self.stamp_search);
        let earlier = latest.take().or_else(|| serde_json::from_str(&fs::read_to_string(&file).ok()?).ok());
        // This fails if `git gc` has dropped the earlier tip. The whole history is then searched again.
        let has_the_same_stamps = |earlier: &StampedCommits| {
            let either_alone = format!("{}...{}", earlier.tip.as_str(), tip.as_str());
            self.stamped_among(&either_alone).is_ok_and(|commits| commits.is_empty())
        };
        let found = match earlier {
            Some(earlier) if earlier.tip == *tip => return Ok(latest.insert(earlier).found.clone()),
            Some(earlier) if has_the_same_stamps(&earlier) => earlier.found,
            _ => self.stamped_among(tip.as_str())?.into(),
        };
        let search = latest.insert(StampedCommits { tip: tip.clone(), found });
        if self.access == Access::Record {
            // A file that is missing or half written only makes the next search a long one.
            serde_json::to_vec(search).ok().and_then(|bytes| fs::write(&file, bytes).ok());
        }
        Ok(search.found.clone())
    }

    fn stamped_among(&self, range: &str) -> Result<Vec<Commit>> {
        self.log(
            &[
                "--basic-regexp",
                "--grep=^[[:blank:]]*Spec-Name:",
                "--grep=^[* ]*[Rr]evert",
                "--grep=This reverts commit",
            ],
            &[range],
        )
    }
}
