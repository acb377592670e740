//! Decides when a buffer's memory is no longer worth keeping.

/// How many flushes in a row must use under a quarter of the peak.
pub(super) const PATIENCE: u32 = 64;
/// Less than this is always kept.
pub(super) const SMALL: usize = 16 << 10;
/// A first burst larger than this is released at once, since its system may never run again.
const HUGE: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Retention {
    peak: usize,
    quiet: u32,
}

impl Retention {
    /// Notes a flush of `steps` changes, and may return a size above which to release the memory.
    #[inline]
    pub(super) fn note_flush(&mut self, steps: usize) -> Option<usize> {
        if steps * 4 >= self.peak {
            let unheard_of = steps > self.peak * 4;
            self.peak = self.peak.max(steps);
            self.quiet = 0;
            return unheard_of.then_some(HUGE);
        }
        self.quiet += 1;
        if self.quiet < PATIENCE {
            return None;
        }
        self.peak = steps;
        self.quiet = 0;
        Some(SMALL)
    }
}
