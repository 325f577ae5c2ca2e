//! The person's own `config.toml`, which no project can change. The cockpit reads its theme and keys from it too.

use std::io::ErrorKind;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use serde::Deserialize;

use crate::base::{Error, Result, text};

pub fn file() -> PathBuf {
    // Without a home folder there is no such file. A relative path would be the project's.
    etcetera::choose_base_strategy()
        .map_or_else(|_| "/".into(), |folders| folders.config_dir())
        .join("specdeck/config.toml")
}

pub fn wants_sandbox() -> Result<bool> {
    #[derive(Deserialize)]
    struct Choice {
        sandbox: Option<bool>,
    }
    let file = file();
    let faulty =
        |cause: &str| Error::input(format!("cannot read {}: {}", file.display(), text::one_line(cause))).hint("fix it");
    let content = match std::fs::read_to_string(&file) {
        Ok(content) => text::normalised(&content),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        Err(error) => return Err(faulty(&error.to_string())),
    };
    Ok(toml::from_str::<Choice>(&content).map_err(|error| faulty(&error.to_string()))?.sandbox.unwrap_or(true))
}
