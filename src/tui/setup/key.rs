//! One key with its modifiers, as a person writes it and as the screen names it.

use std::fmt;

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
        let written = written.replace('+', "-").to_ascii_lowercase();
        let (mut name, mut modifiers) = (written.as_str(), KeyModifiers::NONE);
        while let Some((held, rest)) =
            PREFIXES.iter().find_map(|(held, prefix)| Some((*held, name.strip_prefix(&prefix.to_lowercase())?)))
        {
            name = rest;
            modifiers = modifiers | held;
        }
        let code = match code_of(name)? {
            KeyCode::Char(letter) if modifiers.contains(KeyModifiers::SHIFT) => {
                KeyCode::Char(letter.to_ascii_uppercase())
            }
            KeyCode::Tab if modifiers.contains(KeyModifiers::SHIFT) => KeyCode::BackTab,
            code => code,
        };
        Some(Self::of(KeyEvent::new(code, modifiers)))
    }
}

fn code_of(name: &str) -> Option<KeyCode> {
    use KeyCode::{
        BackTab, Backspace, Delete, Down, End, Enter, Esc, Home, Insert, Left, PageDown, PageUp, Right, Tab, Up,
    };
    let named =
        [BackTab, Backspace, Delete, Down, End, Enter, Esc, Home, Insert, Left, PageDown, PageUp, Right, Tab, Up];
    match name {
        "del" => Some(Delete),
        "ins" => Some(Insert),
        "space" => Some(KeyCode::Char(' ')),
        "hyphen" | "minus" => Some(KeyCode::Char('-')),
        _ => (name.parse().ok().map(KeyCode::Char))
            .or_else(|| name.strip_prefix('f')?.parse().ok().filter(|it| (1..=24).contains(it)).map(KeyCode::F))
            .or_else(|| named.into_iter().find(|code| format!("{code:?}").eq_ignore_ascii_case(name))),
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
        PREFIXES.iter().filter(|(held, _)| self.1.contains(*held)).try_for_each(|(_, prefix)| f.write_str(prefix))?;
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
        let spellings = "x=x X=X -=- +=+ é=é Ctrl+X=Ctrl-x ctrl--=Ctrl-- shift-g=G alt-ctrl-minus=Ctrl-Alt-- hyphen=- \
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
