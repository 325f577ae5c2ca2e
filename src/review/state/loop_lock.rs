//! Which loops are running in this repository, and whether this process is under one.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::base::process::{LockHolder, ProcessLock};
use crate::base::{Context, Error, RepoPath, Result};
use crate::vcs::Repo;

/// It holds the ledger's folder, so that the agent's tests may still decide in repositories of their own.
const VARIABLE: &str = "SPECDECK_LOOP";
const LONGEST_STOP: Duration = Duration::from_secs(10);

fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir.join("loops")
}

fn file(repo: &Repo, contract: &RepoPath) -> PathBuf {
    let key = blake3::hash(&[repo.worktree.as_str().as_bytes(), b"\0", contract.as_bytes()].concat());
    folder(repo).join(&key.to_hex()[..16])
}

/// The inner error says that another loop has it.
pub fn take(repo: &Repo, contract: &RepoPath) -> Result<Result<ProcessLock>> {
    let lock = ProcessLock::take(&file(repo, contract)).cannot(format_args!("write to {}", folder(repo).display()))?;
    Ok(lock.ok_or_else(|| {
        Error::refused(format!("an agent is already at work on {contract} in {}", repo.root.display()))
            .hint("follow it in the cockpit, where you can also stop it")
    }))
}

fn holder(repo: &Repo, contract: &RepoPath) -> Result<Option<LockHolder>> {
    LockHolder::of(&file(repo, contract)).cannot("find out whether an agent is at work")
}

pub fn is_held(repo: &Repo, contract: &RepoPath) -> Result<bool> {
    Ok(holder(repo, contract)?.is_some())
}

/// Ends the loop, if there is one, with its agent, and waits until it is gone.
pub fn stop(repo: &Repo, contract: &RepoPath) -> Result<()> {
    let Some(running) = holder(repo, contract)? else { return Ok(()) };
    running.ask_to_end().cannot("stop the agent")?;
    let asked = Instant::now();
    while is_held(repo, contract)? {
        if asked.elapsed() > LONGEST_STOP {
            return Err(Error::system("the agent was told to stop, and has not yet").hint("try again"));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

pub fn mark_as_under_a_loop(repo: &Repo, command: &mut Command) {
    command.env(VARIABLE, &repo.state_dir);
}

/// An agent may drop the variable, and a process in the background may lose its parents, so either is enough.
pub fn check_is_a_person(repo: &Repo) -> Result<()> {
    let marked = std::env::var_os(VARIABLE).and_then(|ledger| fs::canonicalize(ledger).ok());
    let locks = fs::read_dir(folder(repo)).into_iter().flatten().flatten();
    let mut running = locks.filter_map(|lock| LockHolder::of(&lock.path()).ok().flatten());
    if marked.is_some() && marked == repo.state_dir.canonicalize().ok() || running.any(LockHolder::started_this_process)
    {
        return Err(Error::refused("this is a person's decision, and `specdeck loop` started this process")
            .hint("say that the work is ready, and let them decide"));
    }
    Ok(())
}
