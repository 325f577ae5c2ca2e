//! A program that embeds specdeck with `run_with_verifier` can judge a crate, and its verifier is asked.
//! Such a program can also make the cockpit panic, for which specdeck itself has no switch.

#[allow(dead_code, clippy::unwrap_used, clippy::expect_used)]
#[path = "it/sandbox.rs"]
mod sandbox;

#[allow(dead_code, clippy::unwrap_used)]
#[path = "it/cockpit/driver.rs"]
mod driver;

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use driver::Cockpit;
use sandbox::{SPEC, Sandbox, assert_holds, task};
use specdeck::{AiDecision, AiRequest, AiVerifier};
use tracing_subscriber::fmt::MakeWriter;

/// Set for the process that plays the embedding program.
const AS_HOST: &str = "EMBEDDED_TEST_HOST";

/// The host panics when a log event holds this text, on the thread of that event.
const PANIC_AT: &str = "EMBEDDED_TEST_PANIC_AT";

struct Tripwire(String);

impl MakeWriter<'_> for Tripwire {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        Self(self.0.clone())
    }
}

impl std::io::Write for Tripwire {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        static HAS_TRIPPED: AtomicBool = AtomicBool::new(false);
        if String::from_utf8_lossy(event).contains(&self.0) && !HAS_TRIPPED.swap(true, Ordering::SeqCst) {
            panic!("tripped");
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

struct Doubtful;

impl AiVerifier for Doubtful {
    fn decide(&self, request: &AiRequest) -> Result<AiDecision, Box<dyn Error + Send + Sync>> {
        Ok(AiDecision::uncertain("doubtful", 0.5, format!("Read {} yourself.", request.scenario_name)))
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let has_flag = |flag| std::env::args().any(|argument| argument == flag);
    if std::env::var_os(AS_HOST).is_some() {
        if let Ok(text) = std::env::var(PANIC_AT) {
            tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(Tripwire(text)).init();
        }
        return Ok(specdeck::run_with_verifier(&Doubtful));
    } else if !has_flag("--list") {
        the_host_runs_cargo_tests_and_asks_its_own_verifier()?;
        a_panic_on_any_thread_closes_the_cockpit_and_restores_the_terminal()?;
    } else if !has_flag("--ignored") {
        println!("embedded: test");
    }
    Ok(ExitCode::SUCCESS)
}

fn the_host_runs_cargo_tests_and_asks_its_own_verifier() -> Result<(), Box<dyn Error>> {
    let repo = Sandbox::new().cargo().spec(task().manual()).git();
    let mut host = repo.command(std::env::current_exe()?);
    let output = host.env(AS_HOST, "1").args(["lifecycle", SPEC, "--ai-mode", "command"]).output()?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let summary = &report["verification"]["summary"];
    assert_eq!((&summary["passed"], &summary["uncertain"]), (&1.into(), &1.into()), "{report:#}");
    assert_holds(&report.to_string(), "Read Looks right yourself.");
    Ok(())
}

fn a_panic_on_any_thread_closes_the_cockpit_and_restores_the_terminal() -> Result<(), Box<dyn Error>> {
    let (repo, host) = (Sandbox::new().git(), std::env::current_exe()?.display().to_string());
    // The shell reads a line afterwards, which it could not in raw mode.
    let script = "\"$0\"; echo \"exit $?\"; read line; echo \"read $line\"";
    // In turn: the event loop, a run's thread, and the reader before the first frame.
    for (event, key) in [("effect ReadJournal", "L"), ("starts sh check.sh", "r"), ("starts git ls-files", "")] {
        let mut cockpit = Cockpit::start(&repo, &["sh", "-c", script, &host], &[(AS_HOST, "1"), (PANIC_AT, event)]);
        if !key.is_empty() {
            cockpit.shows("Answer task").press(key);
        }
        let shown = cockpit.shows("exit 101").press("on\r").shows("read on").screen().contents();
        assert_eq!((cockpit.ends(), shown.matches("panicked").count()), (0, 1), "{shown}");
        assert_holds(&shown, "tripped");
        assert_holds(&shown, "error: specdeck crashed");
    }
    Ok(())
}
