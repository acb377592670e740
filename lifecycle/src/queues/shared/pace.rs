//! How many changes a flush may make next.
//!
//! Under a time budget, the flush goes in slices, with a look at the clock after each. A slice is
//! sized by what the one before has cost, so it is long enough for a batch where changes are cheap.

use core::time::Duration;

/// A slice is at most this many times as long as the one before.
const GROWTH: usize = 4;
/// Longer ones gain nothing, and would overrun by more when changes suddenly cost more.
const LONGEST: usize = 256;

/// What is left of a flush's two budgets.
pub(in crate::queues) struct Pace<'a> {
    /// What is left of the count budget.
    changes: usize,
    /// The time budget, and the time since the flush began.
    timer: Option<(Duration, &'a dyn Fn() -> Duration)>,
    /// When the current slice began.
    began: Duration,
    /// Zero once the time is up.
    slice: usize,
}

impl<'a> Pace<'a> {
    pub(crate) fn counted(budget: Option<usize>) -> Self {
        Self {
            changes: budget.unwrap_or(usize::MAX),
            timer: None,
            began: Duration::ZERO,
            slice: usize::MAX,
        }
    }

    pub(crate) fn timed(mut self, budget: Duration, clock: &'a dyn Fn() -> Duration) -> Self {
        (self.timer, self.slice) = (Some((budget, clock)), 1);
        self
    }

    pub(super) fn is_timed(&self) -> bool {
        self.timer.is_some()
    }

    pub(super) fn is_limited(&self) -> bool {
        self.is_timed() || self.changes != usize::MAX
    }

    /// The most changes for the next slice.
    pub(super) fn allowance(&self) -> usize {
        self.slice.min(self.changes)
    }

    /// Notes that the next changes of a timed flush are of a kind whose cost is not known.
    pub(super) fn start_over(&mut self) {
        self.slice = self.slice.min(1);
    }

    /// Ends a slice. One that has only dropped changes takes none of the count.
    pub(super) fn spend(&mut self, changes: usize) {
        self.changes -= changes;
        let Some((budget, now)) = self.timer.map(|(budget, clock)| (budget, clock())) else {
            return;
        };
        let cost = now.saturating_sub(core::mem::replace(&mut self.began, now));
        if now >= budget {
            self.slice = 0;
        } else if changes > 0 {
            // Half of what is left leaves room for an error. A little more spares a tail of tiny
            // slices.
            let aim = (budget - now) / 2 + budget / 32;
            let fitting = aim.as_nanos() * changes as u128 / cost.as_nanos().max(1);
            let most = (changes * GROWTH).max(self.slice).min(LONGEST);
            self.slice = fitting.clamp(1, most as u128) as usize;
        }
    }
}
