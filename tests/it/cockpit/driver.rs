//! Starts the cockpit in a pseudo-terminal, types, and reads its screen.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::sandbox::{BINARY, Sandbox, until};

pub const ENTER: &str = "\r";
pub const CTRL_C: &str = "\x03";
pub const SIZE: PtySize = PtySize { rows: 36, cols: 130, pixel_width: 0, pixel_height: 0 };

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Cockpit {
    pub child: Box<dyn Child + Send + Sync>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    output: Arc<Mutex<Output>>,
    _master: Box<dyn MasterPty + Send>,
}

pub fn command(repo: &Sandbox, words: &[&str], variables: &[(&str, &str)]) -> CommandBuilder {
    let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
    command.env_clear();
    command.cwd(&repo.root);
    repo.environment().into_iter().for_each(|(name, value)| command.env(name, value));
    for (name, value) in variables {
        command.env(name, value);
    }
    command
}

impl Cockpit {
    /// Waits for the list.
    pub fn open(repo: &Sandbox) -> Self {
        let cockpit = Self::start(repo, &[BINARY], &[]);
        cockpit.shows("Answer task");
        cockpit
    }

    /// The terminal is a light one, and says so when asked.
    pub fn start(repo: &Sandbox, words: &[&str], variables: &[(&str, &str)]) -> Self {
        let pty = native_pty_system().openpty(SIZE).unwrap();
        let child = pty.slave.spawn_command(command(repo, words, variables)).unwrap();
        let keyboard = Arc::new(Mutex::new(pty.master.take_writer().unwrap()));
        let output = Arc::new(Mutex::new(Output {
            parser: vt100::Parser::new(SIZE.rows.try_into().unwrap(), SIZE.cols.try_into().unwrap(), 0),
            bytes: Vec::new(),
        }));
        let (mut reader, shared, answers) = (pty.master.try_clone_reader().unwrap(), output.clone(), keyboard.clone());
        std::thread::spawn(move || {
            let (mut chunk, mut was_asked) = ([0; 8192], false);
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                let mut output = shared.lock().unwrap();
                output.parser.process(&chunk[..length]);
                output.bytes.extend(&chunk[..length]);
                if !was_asked && output.bytes.ends_with(b"\x1b[c") {
                    was_asked = true;
                    let colours = b"\x1b]10;rgb:0000/0000/0000\x07\x1b]11;rgb:ffff/ffff/ffff\x07\x1b[?62c";
                    answers.lock().unwrap().write_all(colours).unwrap();
                }
            }
        });
        Self { child, keyboard, output, _master: pty.master }
    }

    pub fn press(&self, keys: &str) -> &Self {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.output.lock().unwrap().parser.screen().clone()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        until(&format!("the screen shows {text:?}"), || self.screen().contents().contains(text));
        self
    }

    /// For what no screen shows, such as the bell.
    #[track_caller]
    pub fn sends(&self, code: &str) {
        until(&format!("{code:?} is sent"), || {
            String::from_utf8_lossy(&self.output.lock().unwrap().bytes).contains(code)
        });
    }

    pub fn signal(&self, repo: &Sandbox, name: &str) {
        repo.sh(&format!("kill -{name} {}", self.child.process_id().unwrap()));
    }

    /// Gives the exit code, once the terminal is as the shell had it.
    #[track_caller]
    pub fn ends(&mut self) -> u32 {
        until("the cockpit ends", || self.child.try_wait().unwrap().is_some());
        until("the terminal is restored", || {
            let screen = self.screen();
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Cockpit {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen().contents());
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
