//! The settings and variables that keep a tool in the scratch copy, where the user's own would lead it out.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layout::Layout;
use super::plan::{CopyPlan, Entry};
use super::python::{is_environment, stand_in_for};
use super::slots::Slot;
use crate::base::{Context, Result};

/// Has any cargo in the copy, also one that a script starts, keep its intermediate files between uses.
pub(super) fn add_cargo_settings(plan: &mut CopyPlan, target_dir: &Path) {
    let folder = toml::Value::from(target_dir.to_string_lossy().as_ref());
    plan.add(&plan.layout.top.join(".cargo/config.toml"), Entry::text(format!("build.build-dir = {folder}\n")));
}

pub(super) fn of(planned: &Layout, slot: &Slot) -> Result<Vec<(&'static str, OsString)>> {
    let (dir, mut layout) = (&planned.dir, planned.clone());
    // Git must not take a repository around the cache folder for the project's.
    let mut variables: Vec<(_, OsString)> = vec![("GIT_CEILING_DIRECTORIES", layout.top.clone().into())];
    for name in ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"] {
        let Some(original) = env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute()) else { continue };
        if is_environment(&original) {
            let stand_in = stand_in_for(&original, planned, slot)?;
            variables.push((name, stand_in.clone().into()));
            layout.environments.push((original, stand_in));
        } else if name != "VIRTUAL_ENV" {
            // uv would install the copy's code there.
            variables.push((name, dir.join(".venv").into()));
        }
    }
    if !layout.environments.is_empty() {
        // uv takes a stand-in for empty, and would install every package again.
        variables.push(("UV_NO_SYNC", "1".into()));
    }
    for name in ["PATH", "PYTHONPATH", "NODE_PATH"] {
        let Some(value) = env::var_os(name) else { continue };
        // An ignored folder of programs is not in the copy, and its tools are still needed.
        let is_usable = |copy: &PathBuf| name != "PATH" || copy.is_dir();
        let folders = env::split_paths(&value).map(|path| layout.counterpart(&path).filter(is_usable).unwrap_or(path));
        variables.push((name, env::join_paths(folders).cannot(format_args!("put the scratch copy on {name}"))?));
    }
    // Settings that cannot be read are cargo's to report.
    let build = cargo_config2::de::Config::load_with_cwd(&layout.root).unwrap_or_default().build;
    let is_set = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(env::var_os);
    if build.target_dir.is_some() || build.build_dir.is_some() || is_set.iter().any(Option::is_some) {
        variables.push(("CARGO_TARGET_DIR", dir.join("target").into()));
        variables.push(("CARGO_BUILD_BUILD_DIR", slot.cargo_target().into()));
    }
    Ok(variables)
}
