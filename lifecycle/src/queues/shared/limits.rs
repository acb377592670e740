//! A shared queue's two budgets and its limit, which any thread can read without the lock.

use core::{sync::atomic::Ordering::Relaxed, time::Duration};

use bevy_platform::sync::atomic::AtomicU64;

#[derive(Default)]
pub(in crate::queues) struct Limits {
    pub(in crate::queues) budget: Limit,
    pub(super) nanoseconds: Limit,
    pub(in crate::queues) limit: Limit,
}

impl Limits {
    pub(in crate::queues) fn time_budget(&self) -> Option<Duration> {
        self.nanoseconds.get().map(Duration::from_nanos)
    }
}

/// A number plus one, or zero for none. One that is too large to store is as good as none.
#[derive(Default)]
pub(in crate::queues) struct Limit(AtomicU64);

impl Limit {
    pub(in crate::queues) fn get<T: TryFrom<u64>>(&self) -> Option<T> {
        self.0.load(Relaxed).checked_sub(1)?.try_into().ok()
    }

    pub(in crate::queues) fn set(&self, number: Option<impl TryInto<u64>>) {
        let stored = number.and_then(|it| it.try_into().ok()?.checked_add(1));
        self.0.store(stored.unwrap_or(0), Relaxed);
    }
}
