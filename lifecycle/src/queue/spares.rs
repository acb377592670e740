//! A producer's empty buffers, which whoever has applied them sends back.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{
    Buffer,
    retention::{PATIENCE, SMALL},
};

/// A producer that runs more often than this between two flushes allocates the further buffers.
const MAX_SPARES: usize = 8;

/// Runs between two sweeps. A spare that nobody takes goes at the second.
pub(super) const SWEEP_INTERVAL: u32 = PATIENCE / 2;

struct Spare {
    buffer: Box<Buffer>,
    /// Whether it was here at the last sweep.
    stale: bool,
}

#[derive(Clone, Default)]
pub(super) struct Spares(Arc<Mutex<Vec<Spare>>>);

impl Spares {
    fn lock(&self) -> MutexGuard<'_, Vec<Spare>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take(&self) -> Option<Box<Buffer>> {
        self.lock().pop().map(|spare| spare.buffer)
    }

    pub(super) fn put(&self, buffer: Box<Buffer>) {
        let mut spares = self.lock();
        if spares.len() < MAX_SPARES {
            spares.push(Spare {
                buffer,
                stale: false,
            });
        }
    }

    /// Drops the large buffers that have lain here since the last sweep.
    #[cold]
    pub(super) fn sweep(&self) {
        self.lock().retain_mut(|spare| {
            !core::mem::replace(&mut spare.stale, true) || spare.buffer.heap_bytes() <= SMALL
        });
    }

    pub(super) fn clear(&self) {
        self.lock().clear();
    }
}
