//! What the ledger notes about running processes and agents, for the cockpits to show.

use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::live::{LiveFile, activity};
use super::{Ledger, Outbox, RunId, Subject, Time, from_json, to_json};
use crate::base::{Context, RepoPath, Result};
use crate::vcs::Worktree;

/// What an agent that `loop` drives has printed lately.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentLog {
    pub command: String,
    pub round: u32,
    pub lines: Vec<String>,
    pub at: Time,
    /// The command is that of the person's settings, so the cockpit can start it again.
    pub is_from_settings: bool,
    /// Why the loop ended, if that was no pass, stall or halt.
    pub failure: Option<String>,
    #[serde(skip)]
    pub is_working: bool,
}

impl Ledger {
    pub fn create_live_file(&self) -> Result<LiveFile> {
        self.check_takes_runs()?;
        let dir = self.outbox().map_or(&self.dir, |outbox| &outbox.dir);
        let made = self.outbox().map_or(Ok(()), Outbox::create).and_then(|()| LiveFile::create(dir));
        made.cannot(format_args!("write to {}", dir.display()))
    }

    pub fn set_agent_log(&self, subject: &Subject, live_file: &LiveFile, log: &AgentLog) -> Result<()> {
        self.write(|db| {
            let values = [subject.worktree.as_str(), subject.contract.as_str(), &live_file.name(), &to_json(log)?];
            db.execute("REPLACE INTO agents VALUES (?1, ?2, ?3, ?4)", values).map(drop)
        })
    }

    /// Hides the lane whose latest run this is.
    pub fn dismiss_lane(&self, run: RunId) -> Result<()> {
        self.check_writable()?;
        self.write(|db| db.execute("INSERT OR IGNORE INTO dismissed_lanes VALUES (?1)", [run.number()]).map(drop))
    }

    pub fn dismissed_lanes(&self) -> Result<Vec<RunId>> {
        let run = |row: &Row| row.get(0).map(RunId::Recorded);
        self.read(|db| db.prepare_cached("SELECT run FROM dismissed_lanes")?.query_map([], run)?.collect())
    }

    pub fn agent_log(&self, subject: &Subject) -> Result<Option<AgentLog>> {
        Ok(self.agent_logs()?.into_iter().find(|(worked, _)| worked == subject).map(|(_, log)| log))
    }

    pub fn agent_logs(&self) -> Result<Vec<(Subject, AgentLog)>> {
        let log = |row: &Row| {
            let (worktree, contract) = (Worktree::new(row.get(0)?), RepoPath::new(row.get::<_, String>(1)?));
            let is_working = activity(&self.dir, &row.get::<_, String>(2)?).is_some();
            Ok((Subject { worktree, contract }, AgentLog { is_working, ..from_json(row, 3)? }))
        };
        self.read(|db| db.prepare("SELECT * FROM agents")?.query_map([], log)?.collect())
    }
}
