//! The one way to start a program: as a [`Job`], under a supervisor that can time it out, cancel it and confine it.

mod bell;
mod cancel;
mod command;
mod descendants;
mod job;
mod memory;
mod output;
pub mod sandbox;
mod sandbox_self_test;
mod supervisor;
mod unattended;
mod watchdog;

pub use bell::Bell;
pub use cancel::{Cancel, on_termination};
pub use command::{FORGE_TOKEN, command, folders_on_path, own_binary};
pub use job::{Finished, Job};
pub use memory::MemoryLimit;
pub use output::{Bounded, KEPT, Stream, Watcher};
pub use sandbox::Sandbox;
pub use sandbox_self_test::{TRIAL_ARGUMENT, run_trial};
pub use supervisor::{Ending, Mode, Notice, Supervised};
pub use unattended::{LockHolder, ProcessLock, start_unattended};
pub use watchdog::{WATCHDOG_ARGUMENT, run_watchdog};

mod runtime {
    use std::io;
    use std::sync::LazyLock;

    use tokio::runtime::{Builder, Runtime};

    /// It has no thread of its own: whichever thread waits for a job drives it, so nothing runs while specdeck is idle.
    pub fn get() -> io::Result<&'static Runtime> {
        static RUNTIME: LazyLock<io::Result<Runtime>> =
            LazyLock::new(|| Builder::new_current_thread().enable_all().build());
        RUNTIME.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }
}
