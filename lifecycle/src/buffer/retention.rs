//! The one rule for when a buffer's memory is no longer worth keeping.

use core::mem;

/// How many flushes in a row must use under a quarter of the peak.
const PATIENCE: u32 = 64;
/// Less than this is always kept.
pub(crate) const SMALL: usize = 16 << 10;
/// A first burst larger than this is released at once, since its system may never run again.
const HUGE: usize = 4 << 20;

/// How much use some memory has had in recent flushes.
#[derive(Default)]
pub(crate) struct Retention {
    peak: usize,
    /// Flushes in a row that have used little.
    lean: u32,
}

impl Retention {
    /// Whether flushes of nothing could ever release it.
    pub(crate) fn is_large(&self) -> bool {
        self.peak > SMALL
    }

    /// Notes a flush that has used about so many `bytes`, and returns whether to release the memory.
    pub(crate) fn releases(&mut self, bytes: usize) -> bool {
        if bytes >= self.peak / 4 {
            let before = self.peak;
            (self.peak, self.lean) = (before.max(bytes), 0);
            return bytes > HUGE && bytes / 4 > before;
        }
        self.lean = (self.lean + 1) % PATIENCE;
        self.lean == 0 && mem::replace(&mut self.peak, bytes) > SMALL
    }
}
