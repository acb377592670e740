//! What the flushes of a world have done. Without `perf-counters` all of this compiles to nothing.

use bevy_ecs::world::{DeferredWorld, World};

#[cfg(feature = "perf-counters")]
use super::Ledger;

/// Guards work whose only purpose is a counter.
pub(crate) const ENABLED: bool = cfg!(feature = "perf-counters");

/// Totals over every flush of a world, from [`flush_counters`].
///
/// A flush is one call of a flush function, or the turn of one `#[deferred]` system at a sync
/// point. What a custom command, a hook or an observer does through Bevy is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlushCounters {
    /// Flushes that found work.
    pub executed: u64,
    /// Flushes that found none.
    pub skipped: u64,
    /// Entities spawned.
    pub spawned: u64,
    /// Despawns that found their entity alive. Descendants that went with it are not counted.
    pub despawned: u64,
    /// Inserts that found their entity alive.
    pub inserted: u64,
    /// Removes that found their entity alive.
    pub removed: u64,
    /// Changes, other than despawns, that were skipped because their entity was not alive.
    pub missed: u64,
    /// Changes that took a slow path: they run a hook, an observer or a bundle effect, or went
    /// through Bevy's own `Commands`.
    pub unbatched: u64,
}

#[cfg(feature = "perf-counters")]
impl FlushCounters {
    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        self.executed += other.executed;
        self.skipped += other.skipped;
        self.spawned += other.spawned;
        self.despawned += other.despawned;
        self.inserted += other.inserted;
        self.removed += other.removed;
        self.missed += other.missed;
        self.unbatched += other.unbatched;
    }
}

#[inline]
pub(crate) fn count(_world: &mut World, _update: impl FnOnce(&mut FlushCounters)) {
    #[cfg(feature = "perf-counters")]
    _update(&mut Ledger::of(_world).counters);
}

#[inline]
pub(crate) fn count_deferred(_world: &mut DeferredWorld, _update: impl FnOnce(&mut FlushCounters)) {
    #[cfg(feature = "perf-counters")]
    if let Some(mut ledger) = _world.get_resource_mut::<Ledger>() {
        _update(&mut ledger.counters);
    }
}

/// Counts one flush, as executed or as skipped.
#[inline]
pub(crate) fn count_flush(world: &mut World, executed: bool) {
    count(world, |counters| counters.flushed(executed));
}

impl FlushCounters {
    #[inline]
    pub(crate) fn flushed(&mut self, executed: bool) {
        self.executed += u64::from(executed);
        self.skipped += u64::from(!executed);
    }
}

/// Returns the world's totals since its creation, or since [`reset_flush_counters`].
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::{prelude::*, flush_counters};
/// let mut world = World::new();
/// world.get_resource_or_init::<SpawnQueue>().enqueue(Name::new("rock"));
/// flush_entity_queues(&mut world);
/// flush_entity_queues(&mut world);
///
/// let counters = flush_counters(&world);
/// assert_eq!((counters.executed, counters.skipped, counters.spawned), (1, 1, 1));
/// ```
#[cfg(feature = "perf-counters")]
pub fn flush_counters(world: &World) -> FlushCounters {
    world
        .get_resource::<Ledger>()
        .map(|ledger| ledger.counters)
        .unwrap_or_default()
}

/// Sets every counter of [`flush_counters`] to zero.
#[cfg(feature = "perf-counters")]
pub fn reset_flush_counters(world: &mut World) {
    let ledger = Ledger::of(world);
    ledger
        .before_reset
        .add(&core::mem::take(&mut ledger.counters));
}

/// Wraps a batch that Bevy will spawn, and returns with it the command that counts it afterwards.
#[cfg(feature = "perf-counters")]
pub(crate) fn count_batch<I: IntoIterator + Send + Sync + 'static>(
    batch: I,
) -> (
    impl IntoIterator<Item = I::Item> + Send + Sync + 'static,
    impl bevy_ecs::system::Command,
) {
    use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::sync::Arc;

    struct Counted<I>(I, Arc<AtomicU64>);

    impl<I: IntoIterator> IntoIterator for Counted<I> {
        type Item = I::Item;
        type IntoIter = Counting<I::IntoIter>;

        fn into_iter(self) -> Self::IntoIter {
            Counting(self.0.into_iter(), self.1)
        }
    }

    struct Counting<I>(I, Arc<AtomicU64>);

    impl<I: Iterator> Iterator for Counting<I> {
        type Item = I::Item;

        fn next(&mut self) -> Option<I::Item> {
            self.0
                .next()
                .inspect(|_| self.1.store(self.1.load(Relaxed) + 1, Relaxed))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.0.size_hint()
        }
    }

    let spawned = Arc::new(AtomicU64::new(0));
    (Counted(batch, spawned.clone()), move |world: &mut World| {
        count(world, |counters| counters.spawned += spawned.load(Relaxed));
    })
}
