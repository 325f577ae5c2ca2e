//! What the user can set: the theme and the keys.

mod key;
mod keys;
mod theme;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
pub use key::Key;
pub use keys::{Action, BINDINGS, Keymap};
use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use theme::{Background, StyleName, Theme, ThemeFile};
use toml::Spanned;

use crate::base::{Error, Result, text};
use crate::settings::personal::AgentSetting;

const SETTINGS_FILE: &str = "config.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    theme: Option<Spanned<String>>,
    bell: Option<bool>,
    mouse: Option<bool>,
    /// These two are not the cockpit's: see `settings::personal`.
    #[serde(rename = "sandbox")]
    _sandbox: Option<bool>,
    #[serde(rename = "agent")]
    _agent: Option<AgentSetting>,
    keys: BTreeMap<Action, Spanned<keys::KeyList>>,
}

#[derive(Debug)]
pub struct CockpitSetup {
    pub theme: ThemeFile,
    pub keys: Keymap,
    pub rings_bell: bool,
    pub uses_mouse: bool,
}

impl CockpitSetup {
    pub fn of_user() -> Result<Self> {
        let home = etcetera::choose_base_strategy().map(|folders| folders.config_dir()).unwrap_or_default();
        Self::read(&home.join("specdeck"))
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let source = TomlSource::read(folder.join(SETTINGS_FILE))?.unwrap_or_default();
        let file: ConfigFile = source.parse()?;
        let theme = match &file.theme {
            Some(name) => ThemeFile::named(name.get_ref(), folder)?.ok_or_else(|| {
                let known = text::listed(ThemeFile::shipped_names());
                let hint = format!("use one of {known}, or write {}/themes/{}.toml", folder.display(), name.get_ref());
                source.error(name.span(), &format!("there is no theme \"{}\"", name.get_ref())).hint(hint)
            })?,
            None => ThemeFile::standard()?,
        };
        let keys = Keymap::rebound(&file.keys).map_err(|(at, cause)| source.error(at, &cause))?;
        Ok(Self { theme, keys, rings_bell: file.bell.unwrap_or(true), uses_mouse: file.mouse.unwrap_or(true) })
    }
}

/// A TOML file whose mistakes are reported with their line.
#[derive(Default)]
struct TomlSource {
    path: PathBuf,
    text: String,
}

impl TomlSource {
    fn read(path: PathBuf) -> Result<Option<Self>> {
        match fs::read_to_string(&path) {
            Ok(content) => Ok(Some(Self { path, text: text::normalised(&content) })),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::input(format!("cannot read {}: {cause}", path.display()))),
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|cause| self.error(cause.span().unwrap_or_default(), cause.message()))
    }

    fn error(&self, at: Range<usize>, cause: &str) -> Error {
        let line = self.text.bytes().take(at.start).filter(|byte| *byte == b'\n').count() + 1;
        Error::input(format!("{}:{line}: {}", self.path.display(), text::one_line(cause)))
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::{KeyCode, KeyEvent};
    use ratatui::style::Color;

    use super::*;

    fn read(settings: &str, theme: &str) -> Result<CockpitSetup> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("themes")).unwrap();
        fs::write(folder.path().join(SETTINGS_FILE), settings).unwrap();
        fs::write(folder.path().join("themes/mine.toml"), theme).unwrap();
        CockpitSetup::read(folder.path())
    }

    fn complaint(settings: &str, theme: &str) -> String {
        read(settings, theme).unwrap_err().to_string()
    }

    #[test]
    fn a_users_theme_changes_only_what_it_names() {
        let mine = "extends = \"dark\"\r\n[styles]\r\nfail = \"Blue bold\"\r\n";
        let theme = read("\u{feff}theme = \"mine\"\r\n", mine).unwrap().theme.on(Background::Unknown);
        let dark = read("theme = \"Dark\"", "").unwrap().theme.on(Background::Unknown);
        assert_eq!(theme[StyleName::Fail].fg, Some(Color::Blue));
        assert_eq!(theme[StyleName::Pass], dark[StyleName::Pass]);
    }

    #[test]
    fn a_rebound_key_is_taken_from_the_action_that_had_it() {
        let keys = read("[keys]\nquit = [\"r\", \"ctrl-q\"]\nrerun = \"F5\"", "").unwrap().keys;
        assert_eq!(keys.action(KeyEvent::from(KeyCode::Char('r'))), Some(Action::Quit));
        assert_eq!(keys.action(KeyEvent::from(KeyCode::F(5))), Some(Action::Rerun));
        assert_eq!(keys.action(KeyEvent::from(KeyCode::Char('q'))), None);
    }

    #[test]
    fn a_bad_file_is_reported_with_its_line() {
        assert!(complaint("\ntheme = \"nope\"", "").contains("config.toml:2: there is no theme \"nope\""));
        assert!(complaint("[keys]\n\nquit = \"hyper-x\"", "").contains("config.toml:3: \"hyper-x\" is not a key"));
        assert!(complaint("[keys]\nquitt = \"x\"", "").contains("config.toml:2: unknown variant `quitt`"));
        assert!(complaint("[keys]\nrerun = \"x\"\nquit = \"x\"", "").contains(":3: x is bound twice"));
        assert!(complaint("theme = \"mine\"", "[styles]\nfail = \"rde\"").contains("mine.toml:2: \"rde\""));
    }

    #[test]
    fn every_shipped_theme_loads() {
        for name in ThemeFile::shipped_names() {
            let theme = read(&format!("theme = \"{name}\""), "").unwrap().theme.on(Background::Light);
            assert_ne!(theme[StyleName::Pass], theme[StyleName::Fail], "{name}");
        }
    }
}
