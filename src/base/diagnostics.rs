//! What a user can send with a bug report: the reports of panics and system errors, and the diagnostic log.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::panic::PanicHookInfo;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use color_eyre::Section;
use color_eyre::config::{HookBuilder, PanicHook, Theme};
use color_eyre::eyre::Report;

use super::secrets::Mask;
use super::{Context, Error, ErrorKind, Result, text};

const LOG_VARIABLE: &str = "SPECDECK_LOG";

static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

/// It is set up on first use, since most commands never need it.
static REPORTER: LazyLock<PanicHook> = LazyLock::new(|| {
    let has_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let theme = if has_colour { Theme::dark() } else { Theme::new() };
    let advice =
        format!("This is a bug in specdeck. To report it, run the command again with {LOG_VARIABLE}=/tmp/specdeck.log");
    let builder = HookBuilder::new().theme(theme).display_env_section(false);
    let (panics, errors) = builder.panic_section(format!("{advice} and RUST_BACKTRACE=1.")).into_hooks();
    // A program that embeds specdeck may have installed its own.
    errors.install().ok();
    panics
});

pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        if let Some(report) = panic_report(panic) {
            writeln!(io::stderr(), "{report}").ok();
        }
    }));
}

/// Only the first panic has a report. The threads that waited for that one panic only because of it.
pub fn panic_report(panic: &PanicHookInfo) -> Option<String> {
    if HAS_PANICKED.swap(true, Ordering::SeqCst) {
        return None;
    }
    tracing::error!("{panic}");
    let report = REPORTER.panic_report(panic).to_string();
    // The message may quote any text that specdeck has read.
    let message = panic.payload_as_str().unwrap_or_default();
    Some(report.replacen(message, &Mask::of_environment().apply(message), 1))
}

pub fn has_panicked() -> bool {
    HAS_PANICKED.load(Ordering::SeqCst)
}

/// The error with which a command ends after a panic.
pub fn crashed() -> Error {
    Error::system("specdeck crashed").hint("the report above says where")
}

/// The numbered causes of a system error. Other errors say all in their one line.
pub fn error_report(error: &Error) -> Option<String> {
    let mut causes = error.chain.iter().rev().map(|cause| text::harmless(cause));
    let first = causes.next().filter(|_| error.kind == ErrorKind::System)?;
    LazyLock::force(&REPORTER);
    // A backtrace would only show where the error is printed.
    let report = causes.fold(Report::msg(first), Report::wrap_err).suppress_backtrace(true);
    Some(format!("{report:?}").trim_matches('\n').to_owned())
}

/// Where `SPECDECK_LOG` sends the log.
#[derive(Debug, PartialEq, Eq)]
pub enum LogTarget {
    Nowhere,
    Stderr,
    File(std::path::PathBuf),
}

impl LogTarget {
    /// Only a value with a slash is a path, so that `1` or `debug` leaves no file of that name in the project.
    pub fn of_environment() -> Self {
        match std::env::var_os(LOG_VARIABLE).filter(|value| !value.is_empty() && value != "0") {
            None => Self::Nowhere,
            Some(value) if value.as_encoded_bytes().contains(&b'/') => Self::File(value.into()),
            Some(_) => Self::Stderr,
        }
    }
}

pub fn start_log() -> Result<()> {
    let out: Box<dyn Write + Send> = match LogTarget::of_environment() {
        LogTarget::Nowhere => return Ok(()),
        LogTarget::Stderr => Box::new(io::stderr()),
        LogTarget::File(path) => {
            let file = File::options().create(true).append(true).mode(0o600).open(&path);
            Box::new(file.cannot(format_args!("open {}, which {LOG_VARIABLE} names", path.display()))?)
        }
    };
    let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_thread_ids(true);
    // A program that embeds specdeck may have a subscriber of its own, which then gets the events.
    log.with_writer(Mutex::new(MaskedWriter(out))).log_internal_errors(false).try_init().ok();
    Ok(())
}

/// Each event comes in one write.
struct MaskedWriter(Box<dyn Write + Send>);

impl Write for MaskedWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.write_all(Mask::of_environment().apply(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
