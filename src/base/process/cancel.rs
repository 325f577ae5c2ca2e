//! How work learns that it should stop: from its owner, or from a signal.

use std::ffi::c_int;
use std::io;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio_util::sync::CancellationToken;

/// A request to stop, which all its clones share.
#[derive(Debug, Clone, Default)]
pub struct Cancel(CancellationToken);

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// The one that says that this process is about to end.
    pub fn at_exit() -> Self {
        static AT_EXIT: LazyLock<Cancel> = LazyLock::new(Cancel::new);
        AT_EXIT.clone()
    }

    /// A child is cancelled with its parent, or alone.
    pub fn child(&self) -> Self {
        Self(self.0.child_token())
    }

    pub fn cancel(&self) {
        self.0.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Gives the work a child that is also cancelled when the time is up, and says whether it was cancelled.
    pub fn within<T>(&self, limit: Duration, work: impl FnOnce(&Self) -> T) -> (T, bool) {
        let (cancel, (working, ended)) = (&self.child(), mpsc::channel::<()>());
        thread::scope(|scope| {
            scope.spawn(move || {
                if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    cancel.cancel();
                }
            });
            let _working = working;
            (work(cancel), cancel.is_cancelled())
        })
    }

    pub(super) async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}

/// From now on, a signal that asks this process to end is given to `respond` instead, on another thread.
pub fn on_termination(respond: impl Fn(c_int) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::spawn(move || signals.forever().for_each(respond));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_reaches_descendants_and_no_parent() {
        let parent = Cancel::new();
        let (first, grandchild) = (parent.child(), parent.child().child());
        first.clone().cancel();
        assert!(first.is_cancelled() && !parent.is_cancelled() && !grandchild.is_cancelled());
        parent.cancel();
        assert!(grandchild.is_cancelled());
    }
}
