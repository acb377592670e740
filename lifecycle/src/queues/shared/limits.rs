//! A shared queue's two budgets and its limit, which any thread can read without the lock.

use core::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use bevy_platform::sync::atomic::AtomicU64;

/// The largest value of each field stands for `None`.
pub(in crate::queues) struct Limits {
    budget: AtomicUsize,
    /// In nanoseconds.
    time_budget: AtomicU64,
    limit: AtomicUsize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            budget: AtomicUsize::new(usize::MAX),
            time_budget: AtomicU64::new(u64::MAX),
            limit: AtomicUsize::new(usize::MAX),
        }
    }
}

impl Limits {
    #[inline]
    pub(in crate::queues) fn budget(&self) -> Option<usize> {
        Some(self.budget.load(Relaxed)).filter(|&budget| budget != usize::MAX)
    }

    /// Returns whether the old budget had paused the queue.
    pub(super) fn replace_budget(&self, budget: Option<usize>) -> bool {
        self.budget.swap(budget.unwrap_or(usize::MAX), Relaxed) == 0
    }

    #[inline]
    pub(in crate::queues) fn time_budget(&self) -> Option<Duration> {
        let nanoseconds = self.time_budget.load(Relaxed);
        (nanoseconds != u64::MAX).then(|| Duration::from_nanos(nanoseconds))
    }

    /// One that is too long to store is as good as none.
    pub(super) fn set_time_budget(&self, budget: Option<Duration>) {
        let nanoseconds = budget.and_then(|it| it.as_nanos().try_into().ok());
        self.time_budget
            .store(nanoseconds.unwrap_or(u64::MAX), Relaxed);
    }

    pub(in crate::queues) fn limit(&self) -> Option<usize> {
        Some(self.limit.load(Relaxed)).filter(|&limit| limit != usize::MAX)
    }

    pub(in crate::queues) fn set_limit(&self, limit: Option<usize>) {
        self.limit.store(limit.unwrap_or(usize::MAX), Relaxed);
    }
}
