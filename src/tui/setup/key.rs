//! One key with its modifiers, as a person writes it and as the screen names it.

use std::fmt;

use crokey::{KeyCombination, OneToThree};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const PREFIXES: [(KeyModifiers, &str); 4] = [
    (KeyModifiers::CONTROL, "Ctrl-"),
    (KeyModifiers::SUPER, "Cmd-"),
    (KeyModifiers::ALT, "Alt-"),
    (KeyModifiers::SHIFT, "Shift-"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key(KeyCode, KeyModifiers);

impl Key {
    /// Terminals disagree on whether a shifted character also carries the modifier.
    pub fn of(event: KeyEvent) -> Self {
        let says_shift = matches!(event.code, KeyCode::Char(_) | KeyCode::BackTab);
        Self(event.code, if says_shift { event.modifiers - KeyModifiers::SHIFT } else { event.modifiers })
    }

    /// Letter case counts only in a character that stands alone.
    pub fn parse(written: &str) -> Option<Self> {
        if let Ok(character) = written.parse() {
            return Some(Self(KeyCode::Char(character), KeyModifiers::NONE));
        }
        let written = written.replace('+', "-");
        // crokey knows only ASCII, and reads `ctrl-é` as no key.
        if let Some((held, character)) = written.rsplit_once('-').filter(|(_, name)| !name.is_ascii()) {
            return Some(Self(KeyCode::Char(character.parse().ok()?), Self::parse(&format!("{held}-x"))?.1));
        }
        let KeyCombination { codes: OneToThree::One(code), modifiers } = crokey::parse(&written).ok()? else {
            return None;
        };
        let is_back_tab = code == KeyCode::Tab && modifiers.contains(KeyModifiers::SHIFT);
        Some(Self::of(KeyEvent::new(if is_back_tab { KeyCode::BackTab } else { code }, modifiers)))
    }
}

#[cfg(test)]
impl From<Key> for KeyEvent {
    fn from(Key(code, modifiers): Key) -> Self {
        Self::new(code, modifiers)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (held, prefix) in PREFIXES {
            if self.1.contains(held) {
                f.write_str(prefix)?;
            }
        }
        match self.0 {
            KeyCode::Char(' ') => f.write_str("Space"),
            KeyCode::BackTab => f.write_str("Shift-Tab"),
            code @ (KeyCode::Char(_) | KeyCode::F(_)) => code.fmt(f),
            named => write!(f, "{named:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_key_is_read() {
        let spellings = "x=x X=X -=- +=+ é=é alt-é=Alt-é Ctrl+X=Ctrl-x ctrl--=Ctrl-- shift-g=G alt-ctrl-minus=Ctrl-Alt-- hyphen=- \
                         cmd-k=Cmd-k F5=F5 shift-f24=Shift-F24 del=Delete ins=Insert space=Space ESC=Esc \
                         pagedown=PageDown shift-up=Shift-Up backtab=Shift-Tab";
        for (written, shown) in spellings.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            assert_eq!(Key::parse(written).map(|key| key.to_string()).as_deref(), Some(shown), "{written}");
        }
        for written in ["", "ctrl-", "f0", "f25", "a-b", "hyper-x", "return"] {
            assert_eq!(Key::parse(written), None, "{written}");
        }
    }

    #[test]
    fn the_name_on_screen_is_the_same_key_in_the_settings() {
        for code in [KeyCode::BackTab, KeyCode::Char(' '), KeyCode::PageUp, KeyCode::F(2)] {
            let key = Key(code, KeyModifiers::ALT);
            assert_eq!(Key::parse(&key.to_string()), Some(key));
        }
    }
}
