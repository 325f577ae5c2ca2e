//! Styles by meaning, read from theme files.

use std::collections::HashMap;
use std::ops::Index;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use toml::Spanned;

use super::TomlSource;
use crate::base::{Result, text};

const SHIPPED: [(&str, &str); 6] = [
    ("terminal", include_str!("../../../themes/terminal.toml")),
    ("ansi", include_str!("../../../themes/ansi.toml")),
    ("dark", include_str!("../../../themes/dark.toml")),
    ("light", include_str!("../../../themes/light.toml")),
    ("high-contrast", include_str!("../../../themes/high-contrast.toml")),
    ("colour-blind", include_str!("../../../themes/colour-blind.toml")),
];

/// What a piece of text means. A theme gives each name its style.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StyleName {
    /// Leaves the page's style as it is.
    #[serde(skip)]
    Plain,
    Page,
    Muted,
    Title,
    Border,
    Accent,
    Selection,
    SelectionIdle,
    Match,
    Pass,
    Fail,
    Undecided,
    Running,
    Accepted,
    Warning,
    Added,
    Removed,
    AddedWord,
    RemovedWord,
    Keyword,
    String,
    Comment,
    Number,
    Type,
    Function,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Background {
    Dark,
    Light,
    Unknown,
}

/// Words such as `red bold on #202020`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct WrittenStyle(Style);

impl TryFrom<String> for WrittenStyle {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let colour = |word: &str| {
            match word {
            "default" => Ok(Color::Reset),
            _ => word.parse().map_err(|_| {
                format!("\"{word}\" is not a colour or an effect; write a name, 0 to 255 or #rrggbb, or bold, dim, italic, underlined or reversed")
            }),
        }
        };
        let written = written.to_lowercase();
        let (mut words, mut style) = (written.split_whitespace(), Style::new());
        while let Some(word) = words.next() {
            style = match Modifier::from_name(&word.to_uppercase()) {
                Some(effect) => style.add_modifier(effect),
                None if word == "on" => style.bg(colour(words.next().unwrap_or_default())?),
                None => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

type Styles = HashMap<StyleName, WrittenStyle>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThemeFile {
    extends: Option<Spanned<String>>,
    styles: Styles,
    on_dark: Styles,
    on_light: Styles,
}

impl ThemeFile {
    pub fn shipped_names() -> [&'static str; 6] {
        SHIPPED.map(|(name, _)| name)
    }

    pub fn standard() -> Result<Self> {
        Ok(Self::shipped(SHIPPED[0].0)?.unwrap_or_default())
    }

    fn shipped(name: &str) -> Result<Option<Self>> {
        let found = SHIPPED.iter().find(|(shipped, _)| shipped.eq_ignore_ascii_case(name));
        found.map(|(name, text)| TomlSource { path: name.into(), text: (*text).into() }.parse()).transpose()
    }

    /// The user's own theme of that name, or else a shipped one.
    pub(super) fn named(name: &str, settings_folder: &Path) -> Result<Option<Self>> {
        let Some(source) = TomlSource::read(settings_folder.join(format!("themes/{name}.toml")))? else {
            return Self::shipped(name);
        };
        let own: Self = source.parse()?;
        let mut theme = match &own.extends {
            Some(parent) => Self::shipped(parent.get_ref())?.ok_or_else(|| {
                source.error(parent.span(), &format!("a theme extends one of {}", text::listed(Self::shipped_names())))
            })?,
            None => Self::standard()?,
        };
        for (variant, changes) in [(&mut theme.on_dark, own.on_dark), (&mut theme.on_light, own.on_light)] {
            variant.retain(|style, _| !own.styles.contains_key(style));
            variant.extend(changes);
        }
        theme.styles.extend(own.styles);
        Ok(Some(theme))
    }

    pub fn depends_on_background(&self) -> bool {
        !(self.on_dark.is_empty() && self.on_light.is_empty())
    }

    pub fn on(self, background: Background) -> Theme {
        let variant = match background {
            Background::Dark => self.on_dark,
            Background::Light => self.on_light,
            Background::Unknown => Styles::new(),
        };
        let styles = self.styles.into_iter().chain(variant).map(|(style, written)| (style, written.0));
        Theme { styles: styles.collect(), has_colour: true }
    }
}

#[derive(Debug, Clone)]
pub struct Theme {
    styles: HashMap<StyleName, Style>,
    pub has_colour: bool,
}

impl Theme {
    /// The theme for stale evidence, which must not look like a pass.
    pub fn without_green(&self) -> Self {
        let mut faded = self.clone();
        faded.styles.insert(StyleName::Pass, self[StyleName::Muted]);
        faded
    }

    /// For a terminal that garbles 24-bit colours.
    pub fn in_256_colours(mut self) -> Self {
        for style in self.styles.values_mut() {
            style.fg = style.fg.map(indexed);
            style.bg = style.bg.map(indexed);
        }
        self
    }

    /// For `NO_COLOR`: bold, reversed and underlined text still show the selection and the changed words.
    pub fn colourless() -> Result<Self> {
        let mut theme = ThemeFile::shipped("ansi")?.unwrap_or_default().on(Background::Unknown);
        theme.styles.insert(StyleName::Match, Style::new().reversed());
        Ok(Self { has_colour: false, ..theme })
    }
}

/// The nearest of the 256 colours. A dark tint keeps its hue, though a grey is nearer, or a diff would lose its colours.
fn indexed(colour: Color) -> Color {
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let (most, least) = (red.max(green).max(blue), red.min(green).min(blue));
    if most - least < 32 {
        return Color::Indexed(232 + (most.midpoint(least).saturating_sub(3) / 10).min(23));
    }
    let level = |value: u8| (value.saturating_sub(35) / 40).max(u8::from(value >= 48 || value == most));
    Color::Indexed(16 + 36 * level(red) + 6 * level(green) + level(blue))
}

impl Index<StyleName> for Theme {
    type Output = Style;

    fn index(&self, style: StyleName) -> &Style {
        const UNSTYLED: &Style = &Style::new();
        self.styles.get(&style).unwrap_or(UNSTYLED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_keeps_its_red_and_green_in_256_colours() {
        let theme = ThemeFile::standard().unwrap().on(Background::Dark).in_256_colours();
        let tints = [StyleName::Added, StyleName::Removed].map(|style| theme[style].bg);
        assert_eq!(tints, [Some(Color::Indexed(22)), Some(Color::Indexed(52))]);
        assert_eq!(indexed(Color::Rgb(0x16, 0x1a, 0x22)), Color::Indexed(234));
    }
}
