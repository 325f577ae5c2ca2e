use crate::base::{RepoPath, Result, process::Cancel};
use crate::contract::{Scenario, Selector};
use crate::settings::Settings;
use crate::source::{TestItem, Tree};
use crate::verdict::Check;
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;
pub struct Bound<'a> {
    pub scenario: &'a Scenario,
    pub runner: Option<&'a str>,
}
pub struct Bench<'a> {
    pub tree: Tree<'a>,
    pub settings: &'a Settings,
    pub code_dir: &'a RepoPath,
    pub timeout: Duration,
    pub jobs: usize,
    pub scratch_target: Option<&'a Path>,
    pub timings: &'a HashMap<String, u64>,
    pub cancel: &'a Cancel,
}
pub enum Progress<'a> {
    Doing(&'a str),
    Judged(usize, &'a Check),
}
pub struct Judged {
    pub check: Check,
    pub any_test_exists: bool,
}
pub fn judge(_: &[Bound], _: &Bench, _: &(dyn Fn(Progress) + Sync)) -> Result<Vec<Judged>> {
    todo!()
}
pub fn leaves_out_a_runner(_: Tree, _: &Settings, _: &RepoPath) -> bool {
    false
}
pub fn names(_: &Selector, _: &RepoPath, _: &TestItem) -> bool {
    false
}
