//! Takes the terminal, and gives it back however the cockpit ends.

use std::io::{self, Stdout, stdout};
use std::mem::ManuallyDrop;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::style::Print;
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use rustix::process::{Signal, kill_current_process_group};
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use super::MsgSender;
use super::keyboard::Keyboard;
use super::signals::Signals;
use crate::base::{Context, Result};
use crate::tui::message::{FrameInfo, Msg};
use crate::tui::setup::{Background, Theme, ThemeFile};

type RatatuiTerminal = ratatui::Terminal<CrosstermBackend<io::BufWriter<Stdout>>>;

pub struct Terminal {
    /// This is never dropped, because ratatui would panic if the terminal is gone by then.
    screen: ManuallyDrop<RatatuiTerminal>,
    /// This is `None` while another program has the terminal.
    keyboard: Option<Keyboard>,
    signals: Signals,
    to_loop: MsgSender,
    uses_mouse: bool,
}

/// Adapts the theme to `NO_COLOR` and to the terminal's background.
pub fn adapt_theme(theme: ThemeFile) -> Result<Theme> {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        // Otherwise crossterm would replace each colour by a reset, which also ends bold and reverse.
        crossterm::style::force_color_output(true);
        return Theme::colourless();
    }
    let mode = theme.depends_on_background().then(|| terminal_colorsaurus::theme_mode(QueryOptions::default()));
    let theme = theme.on(match mode {
        Some(Ok(ThemeMode::Dark)) => Background::Dark,
        Some(Ok(ThemeMode::Light)) => Background::Light,
        _ => Background::Unknown,
    });
    // Terminal.app has 24-bit colours only in the versions that set COLORTERM.
    let has_256_only = std::env::var_os("TERM_PROGRAM").is_some_and(|program| program == "Apple_Terminal")
        && std::env::var_os("COLORTERM").is_none();
    Ok(if has_256_only { theme.in_256_colours() } else { theme })
}

/// If the terminal is gone, there is nothing to restore.
fn restore() {
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or(true) {
        execute!(stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
        disable_raw_mode().ok();
    }
}

impl Terminal {
    pub(super) fn enter(uses_mouse: bool, signals: Signals, to_loop: MsgSender) -> Result<Self> {
        let screen = RatatuiTerminal::new(CrosstermBackend::new(io::BufWriter::with_capacity(1 << 16, stdout())));
        let screen = ManuallyDrop::new(screen.cannot("use the terminal")?);
        let mut terminal = Self { screen, keyboard: None, signals, to_loop, uses_mouse };
        terminal.take().cannot("use the terminal").map(|()| terminal)
    }

    fn take(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
        // Forgets the last frame, so that the next is drawn whole.
        self.screen.swap_buffers();
        self.keyboard = Some(Keyboard::listen(self.to_loop.clone()));
        if self.uses_mouse { execute!(stdout(), EnableMouseCapture) } else { Ok(()) }
    }

    fn give_back(&mut self) {
        if let Some(keyboard) = self.keyboard.take() {
            keyboard.release();
        }
        restore();
    }

    pub fn draw(&mut self, view: impl FnOnce(&mut Frame) -> FrameInfo) -> Result<FrameInfo> {
        let mut seen = FrameInfo::default();
        self.screen.draw(|frame| seen = view(frame)).cannot("draw on the terminal")?;
        Ok(seen)
    }

    /// Lends the terminal to an editor, a hook, a passphrase prompt or the shell while `program` runs.
    pub fn hand_over<T>(&mut self, program: impl FnOnce() -> T) -> Result<T> {
        self.give_back();
        self.to_loop.send(Msg::TerminalLent);
        let result = self.signals.ignoring_interrupts(program);
        self.take().cannot("take the terminal back").map(|()| result)
    }

    pub fn suspend(&mut self) -> Result<()> {
        self.hand_over(|| kill_current_process_group(Signal::TSTP))?.cannot("suspend")
    }

    pub fn copy(&mut self, text: &str) -> Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text)).cannot("write to the terminal")
    }

    pub fn ring(&mut self) -> Result<()> {
        execute!(stdout(), Print('\x07')).cannot("write to the terminal")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.give_back();
    }
}
