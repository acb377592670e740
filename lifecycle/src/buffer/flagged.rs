//! The dirty flag: work behind a lock, and a flag that says without the lock whether there is any.

use std::sync::PoisonError;

// The model check in `tests/flag_protocol.rs` compiles this file against loom's types.
use crate::sync::{AtomicBool, AtomicUsize, Mutex, Ordering};

/// Something that holds pending changes.
pub(crate) trait Work {
    fn pending(&self) -> usize;
}

impl<T> Work for Vec<T> {
    fn pending(&self) -> usize {
        self.len()
    }
}

/// The flag is written only under the lock, from the work itself, so that a push which races with
/// a flush is either taken by it or leaves the flag up.
#[derive(Default)]
pub(crate) struct Flagged<T> {
    raised: AtomicBool,
    len: AtomicUsize,
    work: Mutex<T>,
}

impl<T: Work> Flagged<T> {
    /// The one way to reach the work.
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        // No user code runs under the lock, so a poisoned one still guards whole data.
        let mut work = self.work.lock().unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut work);
        // In this order, a reader who finds a length and then no flag has found a fault.
        let len = work.pending();
        if len > 0 {
            self.raised.store(true, Ordering::Release);
            self.len.store(len, Ordering::Release);
        } else {
            self.len.store(0, Ordering::Release);
            self.raised.store(false, Ordering::Release);
        }
        result
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Acquire)
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Ordering::Acquire)
    }

    /// Whether a clean flag hides work. Reliable only on the one thread that takes work out.
    pub(crate) fn hides_work(&self) -> bool {
        self.len() > 0 && !self.is_raised()
    }

    #[cfg(test)]
    pub(crate) fn break_flag(&self) {
        self.raised.store(false, Ordering::Release);
    }
}
