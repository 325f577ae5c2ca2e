//! Finds the processes that a job has started, to measure them or to end them.
//!
//! They are read from `/proc`. Where there is none, as on macOS, only the job's process group is known.

use std::collections::BTreeSet;
use std::fs;

use rustix::process::{Pid, Signal, getppid, kill_process, kill_process_group};

/// Signals a process and all that descend from it, including those that started a group or a session of their own.
pub fn signal_all(leader: Pid, signal: Signal) {
    // Signalling fails only if the process is gone already.
    let send = |ids: &[Pid], signal| {
        kill_process_group(leader, signal).ok();
        for id in ids {
            kill_process(*id, signal).ok();
        }
    };
    let (mut found, mut new) = (BTreeSet::new(), vec![leader]);
    while !new.is_empty() {
        // Stopped processes start no new ones, and do not orphan their children by exiting.
        send(&new, Signal::STOP);
        found.extend(new.iter().map(|id| id.as_raw_pid()));
        let is_new = |process: &ProcessIds| {
            !found.contains(&process.own)
                && [process.parent, process.group, process.session].iter().any(|id| found.contains(id))
        };
        new = all_processes().filter(is_new).filter_map(|process| Pid::from_raw(process.own)).collect();
    }
    let found: Vec<_> = found.into_iter().filter_map(Pid::from_raw).collect();
    send(&found, signal);
    if signal != Signal::KILL {
        send(&found, Signal::CONT);
    }
}

pub fn children_of(parent: Pid) -> impl Iterator<Item = Pid> {
    all_processes().filter(move |it| it.parent == parent.as_raw_pid()).filter_map(|it| Pid::from_raw(it.own))
}

/// This process's parent, that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Pid> {
    let parent_of = |child: &Pid| Pid::from_raw(all_processes().find(|it| it.own == child.as_raw_pid())?.parent);
    std::iter::successors(getppid(), parent_of)
}

/// The memory that the leader's session holds.
pub fn resident_bytes(leader: Pid) -> u64 {
    let kilobytes = |process: ProcessIds| {
        let status = fs::read_to_string(format!("/proc/{}/status", process.own)).ok()?;
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next())?.parse::<u64>().ok()
    };
    all_processes().filter(|process| process.session == leader.as_raw_pid()).filter_map(kilobytes).sum::<u64>() * 1024
}

struct ProcessIds {
    own: i32,
    parent: i32,
    group: i32,
    session: i32,
}

fn all_processes() -> impl Iterator<Item = ProcessIds> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let own = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // After the program's name in brackets come the state, the parent, the group and the session.
        let stat = String::from_utf8_lossy(&stat);
        let mut ids = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map_while(|id| id.parse().ok());
        Some(ProcessIds { own, parent: ids.next()?, group: ids.next()?, session: ids.next()? })
    })
}
