//! The event loop, and the only part of the cockpit that touches the world.

mod driving;
mod jobs;
mod keyboard;
mod panics;
mod reader;
mod signals;
mod starting;
mod terminal;
mod watch;
mod worktree;

use std::io::IsTerminal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, Scope};
use std::time::Duration;

use jobs::Home;
use panics::HeldReport;
use reader::ReaderMsg;
use signals::Signals;
use terminal::Terminal;

use super::highlight::Snippet;
use super::message::{Effect, Msg, RunJob};
use super::setup::{CockpitSetup, Theme};
use super::state::State;
use super::update::update;
use super::view::view;
use crate::base::diagnostics::{self, LogTarget};
use crate::base::process::Cancel;
use crate::base::{Context, Error, Result, journal};
use crate::ledger::{RunHead, Time};
use crate::review;
use crate::vcs::Access;
use crate::verdict::proof::ProofLine;

/// Sends to the event loop. Messages that come after the loop has ended are dropped.
#[derive(Clone)]
struct MsgSender(mpsc::Sender<Msg>);

impl MsgSender {
    fn send(&self, msg: Msg) {
        self.0.send(msg).ok();
    }
}

/// Opens the cockpit on the repository that holds `dir`, until the user quits.
pub fn run(dir: &Path, revision: Option<&str>, base: Option<&str>, banner: Option<&str>) -> Result<()> {
    if !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal()) {
        return Err(Error::input("the cockpit needs a terminal")
            .hint("`specdeck status` lists the contracts, and `specdeck --help` the commands"));
    }
    if LogTarget::of_environment() == LogTarget::Stderr && std::io::stderr().is_terminal() {
        return Err(Error::input("the log would be written over the cockpit")
            .hint("name a file, as in SPECDECK_LOG=/tmp/specdeck.log"));
    }
    // The caller may have threads of its own to stop.
    match catch_unwind(AssertUnwindSafe(|| open(dir, revision, base, banner))) {
        Ok(closed) if !diagnostics::has_panicked() => closed,
        _ => Err(diagnostics::crashed()),
    }
}

fn open(dir: &Path, revision: Option<&str>, base: Option<&str>, banner: Option<&str>) -> Result<()> {
    let CockpitSetup { theme, keys, rings_bell, uses_mouse } = CockpitSetup::of_user()?;
    let (sender, inbox) = mpsc::channel();
    let to_loop = MsgSender(sender);
    // Signals are caught before the terminal is taken over, so that none leaves it in raw mode.
    let signals = Signals::listen(to_loop.clone()).cannot("listen for signals")?;
    let (root, at_exit) = (crate::vcs::root_of(dir)?, Cancel::at_exit());
    let home = Home { root: &root, revision, base, cancel: &at_exit };
    let project = home.open(&root, revision, Access::Look)?;
    let (requests, reader_inbox) = mpsc::channel();
    let (snippets, highlighter_inbox) = mpsc::channel();
    thread::scope(|scope| {
        let _report = HeldReport::quit_on_panic(to_loop.clone());
        // The reader starts first, so that it works while the terminal is being asked for its colours.
        let reader = reader::ReaderThread::new(project, to_loop.clone(), requests.clone());
        scope.spawn(move || reader.serve(&reader_inbox));
        let highlighter_sender = to_loop.clone();
        scope.spawn(move || highlight(&highlighter_inbox, &highlighter_sender));
        let workers =
            Workers { scope, home, to_loop, requests, snippets, closing: at_exit.clone(), run: Cancel::new() };
        let theme = terminal::adapt_theme(theme)?;
        let terminal = Terminal::enter(uses_mouse, signals, workers.to_loop.clone())?;
        keyboard::quit_on_hang_up(workers.to_loop.clone());
        let state = State::new(keys, banner.map(String::from));
        Cockpit { terminal, workers, state, theme, inbox, rings_bell }.serve()
    })
}

fn highlight(inbox: &mpsc::Receiver<Vec<Snippet>>, to_loop: &MsgSender) {
    while let Ok(wanted) = inbox.recv() {
        // Only the newest request is still on screen.
        for snippet in inbox.try_iter().last().unwrap_or(wanted) {
            to_loop.send(Msg::Highlighted(snippet.key(), Arc::new(snippet.highlight())));
        }
    }
}

struct Workers<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    home: Home<'env>,
    to_loop: MsgSender,
    requests: mpsc::Sender<ReaderMsg>,
    snippets: mpsc::Sender<Vec<Snippet>>,
    closing: Cancel,
    run: Cancel,
}

impl<'scope> Workers<'scope, '_> {
    /// The job's message is sent only after the screen's data has been read again.
    fn start(&self, job: impl FnOnce() -> Msg + Send + 'scope) {
        let requests = self.requests.clone();
        self.scope.spawn(move || requests.send(ReaderMsg::RereadThen(job())).ok());
    }
}

impl Drop for Workers<'_, '_> {
    fn drop(&mut self) {
        self.closing.cancel();
        self.requests.send(ReaderMsg::Close).ok();
    }
}

struct Cockpit<'scope, 'env> {
    terminal: Terminal,
    workers: Workers<'scope, 'env>,
    state: State,
    theme: Theme,
    inbox: mpsc::Receiver<Msg>,
    rings_bell: bool,
}

impl Cockpit<'_, '_> {
    fn serve(mut self) -> Result<()> {
        loop {
            self.handle(Msg::Clock(Time::now()))?;
            let frame_info = self.terminal.draw(|frame| view(&self.state, &self.theme, frame))?;
            self.handle(Msg::Drawn(frame_info))?;
            let mut next = Some(self.next_message());
            while let Some(msg) = next {
                // A frame is drawn after each key, because the next key may depend on it.
                let is_key = matches!(msg, Msg::Key(_));
                if !self.handle(msg)? {
                    return Ok(());
                }
                next = if is_key { None } else { self.inbox.try_recv().ok() };
            }
        }
    }

    /// Waits for a message. It also wakes when a time that is shown on screen would change.
    fn next_message(&self) -> Msg {
        match self.inbox.recv_timeout(self.state.frame_info.expires_in.map_or(Duration::MAX, Duration::from_millis)) {
            Ok(msg) => msg,
            Err(mpsc::RecvTimeoutError::Timeout) => Msg::Clock(Time::now()),
            Err(mpsc::RecvTimeoutError::Disconnected) => Msg::Quit,
        }
    }

    /// Returns whether the cockpit stays open.
    fn handle(&mut self, msg: Msg) -> Result<bool> {
        for effect in update(&mut self.state, msg) {
            // Only its name, since its fields hold what the user typed.
            tracing::debug!("effect {}", <&str>::from(&effect));
            let workers = &mut self.workers;
            match effect {
                Effect::Quit => return Ok(false),
                Effect::Subscribe(queries) => {
                    workers.requests.send(ReaderMsg::Subscribe(queries)).ok();
                }
                Effect::Highlight(snippets) => {
                    workers.snippets.send(snippets).ok();
                }
                Effect::Run(job) => {
                    workers.run = workers.closing.child();
                    let (home, cancel, to_loop) = (workers.home, workers.run.clone(), workers.to_loop.clone());
                    let progress = move |what: &str| to_loop.send(Msg::Progress(what.into()));
                    let (requests, is_proof) = (workers.requests.clone(), matches!(job, RunJob::Prove(..)));
                    let on_proved_line = move |run: &RunHead, line: &ProofLine| {
                        if is_proof {
                            requests.send(ReaderMsg::Proved(Box::new((run.clone(), line.clone())))).ok();
                        }
                    };
                    workers.start(move || {
                        let request = review::run::RunRequest::new(&cancel);
                        let request =
                            review::run::RunRequest { progress: &progress, on_proved_line: &on_proved_line, ..request };
                        Msg::RunEnded(jobs::run(Home { cancel: &cancel, ..home }, &job, request))
                    });
                }
                Effect::CancelRun => workers.run.cancel(),
                Effect::Decide(place, decision) => {
                    let (home, cancel) = (workers.home, workers.closing.clone());
                    workers.start(move || Msg::Decided(jobs::decide(home, &place, decision, &cancel)));
                }
                Effect::Stamp { place, plan, placement, message } => {
                    let stamped = jobs::stamp(workers.home, &place, &plan, placement, &message, &mut self.terminal);
                    workers.start(move || Msg::Decided(stamped));
                }
                Effect::Start(job) => {
                    let root = workers.home.root;
                    workers.start(move || Msg::Started(starting::run(root, &job)));
                }
                Effect::Drive(place, job) => {
                    let home = workers.home;
                    workers.start(move || Msg::Driven(place.clone(), driving::run(home, &place, job)));
                }
                Effect::SetUp => {
                    let ended = self.terminal.hand_over(|| starting::set_up(workers.home.root))?;
                    workers.start(move || Msg::Edited(ended));
                }
                Effect::Edit { file, line } => {
                    let edited = self.terminal.hand_over(|| jobs::edit(&file, line))?;
                    workers.start(move || Msg::Edited(edited));
                }
                Effect::SaveMarks(marks) => {
                    workers.requests.send(ReaderMsg::SaveMarks(marks)).ok();
                }
                Effect::Copy(text) => self.terminal.copy(&text)?,
                Effect::ReadJournal => workers.to_loop.send(Msg::Journal(journal::recent())),
                Effect::Bell if self.rings_bell => self.terminal.ring()?,
                Effect::Bell => {}
                Effect::Suspend => self.terminal.suspend()?,
            }
        }
        Ok(true)
    }
}
