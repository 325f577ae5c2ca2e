//! Reads keys, the mouse and resizes on a thread of its own. After the terminal hangs up, crossterm keeps reading
//! from it for ever, and that must not stop the cockpit from closing.

use std::future::poll_fn;
use std::pin::pin;
use std::thread::JoinHandle;
use std::time::Duration;

use crossterm::event::{Event, EventStream, KeyEventKind, MouseEventKind};
use futures_core::Stream;
use rustix::event::{PollFd, PollFlags, poll};

use super::MsgSender;
use crate::base::process::Cancel;
use crate::tui::message::Msg;

pub struct Keyboard {
    stop: Cancel,
    thread: JoinHandle<()>,
}

impl Keyboard {
    pub(super) fn listen(to_loop: MsgSender) -> std::io::Result<Self> {
        let (runtime, stop) = (tokio::runtime::Builder::new_current_thread().build()?, Cancel::new());
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || _ = runtime.block_on(stopped.run_until_cancelled(forward(to_loop))));
        Ok(Self { stop, thread })
    }

    /// Stops reading, so that another program can have the keyboard.
    pub fn release(self) {
        self.stop.cancel();
        self.thread.join().ok();
        // A dropped stream leaves a pending wake-up, which would make the next stream miss a key. This consumes it.
        crossterm::event::poll(Duration::from_millis(5)).ok();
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

async fn forward(to_loop: MsgSender) {
    let mut events = pin!(EventStream::new());
    while let Some(Ok(event)) = poll_fn(|cx| events.as_mut().poll_next(cx)).await {
        to_loop.send(match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => Msg::Key(key),
            Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => Msg::Mouse(mouse),
            Event::Paste(text) => Msg::Paste(text),
            Event::Resize(..) => Msg::Resized,
            _ => continue,
        });
    }
    to_loop.send(Msg::Quit);
}
