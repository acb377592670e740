//! The one rule for when a buffer's memory is no longer worth keeping.

/// How many flushes in a row must use under a quarter of the peak.
const PATIENCE: u32 = 64;
/// Less than this is always kept.
pub(super) const SMALL: usize = 16 << 10;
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
    /// Without any, a flush of nothing need not be noted.
    #[inline]
    pub(super) fn has_seen_work(&self) -> bool {
        self.peak > 0
    }

    /// Notes a flush of `steps` changes, and may return a size above which to release the memory.
    #[inline]
    pub(crate) fn note_flush(&mut self, steps: usize) -> Option<usize> {
        if steps * 4 >= self.peak {
            let unheard_of = steps > self.peak * 4;
            self.peak = self.peak.max(steps);
            self.lean = 0;
            return unheard_of.then_some(HUGE);
        }
        self.lean += 1;
        if self.lean < PATIENCE {
            return None;
        }
        self.peak = steps;
        self.lean = 0;
        Some(SMALL)
    }
}
