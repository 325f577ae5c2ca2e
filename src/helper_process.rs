//! specdeck starts its own binary for a few small jobs, so that it needs no other program for them.

use std::process::ExitCode;

use crate::base::process::sandbox::{self, CELL_ARGUMENT};
use crate::base::process::{self, TRIAL_ARGUMENT, WATCHDOG_ARGUMENT};
use crate::runners::{RECORDER_ARGUMENT, record_environment};

/// Does the helper's job if this process was started as one.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let ended = match arguments.next().as_ref().and_then(|first| first.to_str()) {
        Some(WATCHDOG_ARGUMENT) => {
            process::run_watchdog();
            Ok(ExitCode::SUCCESS)
        }
        Some(CELL_ARGUMENT) => sandbox::serve().map(|()| ExitCode::SUCCESS),
        Some(TRIAL_ARGUMENT) => process::run_trial(arguments).map(|()| ExitCode::SUCCESS),
        Some(RECORDER_ARGUMENT) => record_environment(arguments)
            .map_err(|error| std::io::Error::other(format!("cannot record a test program's environment: {error}"))),
        _ => {
            // Asked later, Linux would name a deleted file if an upgrade has replaced the binary.
            process::own_binary().ok();
            return None;
        }
    };
    Some(ended.unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    }))
}

/// The unit tests' binary has libtest's `main`, so it becomes a helper before that starts.
#[cfg(test)]
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        if let Some(code) = run_if_asked() {
            std::process::exit(i32::from(code != ExitCode::SUCCESS));
        }
    }
    before_main
};
