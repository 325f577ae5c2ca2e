//! How work learns that it should stop: from its owner, or from a signal.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A request to stop, which all its clones share.
#[derive(Debug, Clone, Default)]
pub struct Cancel {
    is_set: Arc<AtomicBool>,
    parent: Option<Arc<Cancel>>,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// A child is cancelled with its parent, or alone.
    pub fn child(&self) -> Self {
        Self { is_set: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub fn cancel(&self) {
        self.is_set.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_set.load(Ordering::SeqCst) || self.parent.as_deref().is_some_and(Self::is_cancelled)
    }
}

/// From now on, a signal that asks this process to end is given to `respond` instead, on another thread.
pub fn on_termination(respond: impl Fn(c_int) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || signals.forever().for_each(respond));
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
