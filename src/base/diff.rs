//! Compares two lists of lines or words.

use std::time::{Duration, Instant};

use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// Past this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// It is not generic and names one algorithm, because each algorithm is large and is compiled anew for each type.
pub fn steps(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let (mut steps, deadline) = (Compact::new(Replace::new(Capture::new()), old, new), Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline(&mut steps, old, 0..old.len(), new, 0..new.len(), Some(deadline));
    steps.into_inner().into_inner().into_ops()
}

/// Line ends do not count.
pub fn of_lines(old: &str, new: &str) -> Vec<DiffOp> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    steps(&old, &new)
}
