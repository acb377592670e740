//! Decides when a buffer's memory is no longer worth keeping.

/// How many flushes in a row must use under a quarter of the peak.
pub(super) const PATIENCE: u32 = 64;
/// Less than this is always kept.
const SMALL: usize = 16 << 10;
/// A first burst this large is released at once, since its system may never run again.
const HUGE: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Retention {
    peak: usize,
    quiet: u32,
}

impl Retention {
    /// Notes a flush of `steps` changes, and returns whether to release the memory.
    #[inline]
    pub(super) fn should_release(&mut self, steps: usize, bytes: impl FnOnce() -> usize) -> bool {
        if steps * 4 >= self.peak {
            let unheard_of = steps > self.peak * 4;
            self.peak = self.peak.max(steps);
            self.quiet = 0;
            return unheard_of && bytes() >= HUGE;
        }
        self.quiet += 1;
        if self.quiet < PATIENCE {
            return false;
        }
        self.peak = steps;
        self.quiet = 0;
        bytes() > SMALL
    }
}
