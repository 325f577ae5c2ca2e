//! Reads keys, the mouse and resizes on a thread of its own. After the terminal hangs up, crossterm keeps reading
//! from it for ever, and that must not stop the cockpit from closing.

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crossterm::event::{self, Event, KeyEventKind, MouseEventKind};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process};

use super::MsgSender;
use crate::base::process::Cancel;
use crate::tui::message::Msg;

/// A reader that waits for the rest of a key's sequence does not wake, so it is awaited only for this long.
const LONGEST_RELEASE: Duration = Duration::from_secs(2);

/// crossterm's own `EventStream` is no use here: its thread can outlive it, and then takes another program's keys.
pub struct Keyboard {
    stop: Cancel,
    /// This disconnects when the thread has ended.
    ended: Receiver<()>,
}

impl Keyboard {
    pub(super) fn listen(to_loop: MsgSender) -> Self {
        let (stop, (reading, ended)) = (Cancel::new(), mpsc::channel());
        let stopped = stop.clone();
        std::thread::spawn(move || {
            let _reading = reading;
            // Keys that crossterm has taken already would otherwise wait for the next reader.
            while !stopped.is_cancelled() || event::poll(Duration::ZERO).unwrap_or(false) {
                match event::read() {
                    Ok(Event::Key(key)) if key.kind != KeyEventKind::Release => to_loop.send(Msg::Key(key)),
                    Ok(Event::Mouse(mouse)) if mouse.kind != MouseEventKind::Moved => to_loop.send(Msg::Mouse(mouse)),
                    Ok(Event::Paste(text)) => to_loop.send(Msg::Paste(text)),
                    Ok(Event::Resize(..)) => to_loop.send(Msg::Resized),
                    Ok(_) => {}
                    Err(_) => return to_loop.send(Msg::Quit),
                }
            }
        });
        Self { stop, ended }
    }

    /// Stops reading, so that another program can have the keyboard.
    pub fn release(self) {
        self.stop.cancel();
        // A resize is the only event that we can cause ourselves, and it ends the wait for a key.
        kill_process(getpid(), Signal::WINCH).ok();
        // After a hang-up the input is no terminal any more, and the reader never ends.
        if std::io::stdin().is_terminal() {
            self.ended.recv_timeout(LONGEST_RELEASE).ok();
        }
    }
}

/// The signal of a hang-up goes only to the session's leader, which may be a program that does not pass it on.
pub(super) fn quit_on_hang_up(to_loop: MsgSender) {
    std::thread::spawn(move || {
        let input = std::io::stdin();
        let mut watched = [PollFd::new(&input, PollFlags::empty())];
        rustix::io::retry_on_intr(|| poll(&mut watched, None)).ok();
        if watched[0].revents().contains(PollFlags::HUP) {
            to_loop.send(Msg::Quit);
        }
    });
}
