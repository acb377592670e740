//! The totals of a world, and the tally that a flush adds to them.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;

use bevy_ecs::{
    archetype::ArchetypeId, bundle::NoBundleEffect, prelude::*, system::command,
    world::DeferredWorld,
};

use super::{
    Outcome,
    meters::{Lap, Stopwatch},
};
use crate::ledger::Ledger;

/// Totals over every flush of a world, from [`flush_counters`].
///
/// Each call of a flush function is one flush. So is each time that Bevy applies the commands of a
/// `#[deferred]` system. What a custom command, a hook or an observer does through Bevy's own types
/// is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlushCounters {
    /// Flushes that had changes to apply.
    pub executed: u64,
    /// Flushes that had none.
    pub skipped: u64,
    /// Entities spawned.
    pub spawned: u64,
    /// Despawns that found their entity alive. Descendants that went with it are not counted.
    pub despawned: u64,
    /// Values that a [`RecycleQueue`](crate::RecycleQueue) wrote over a retired entity. They count
    /// as neither spawned nor despawned.
    pub reused: u64,
    /// Inserts that found their entity alive.
    pub inserted: u64,
    /// Removes that found their entity alive.
    pub removed: u64,
    /// Changes, other than despawns, that were skipped because their entity was not alive. A child
    /// counts too if it never landed because its parent died while a budget held it back.
    pub missed: u64,
    /// Changes that could not be batched. They set off a hook or an observer that is not
    /// [trusted](crate::trust_watchers), had a bundle effect such as `children![]`, or went through
    /// Bevy's own `Commands`.
    pub unbatched: u64,
}

impl FlushCounters {
    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        self.executed += other.executed;
        self.skipped += other.skipped;
        self.spawned += other.spawned;
        self.despawned += other.despawned;
        self.reused += other.reused;
        self.inserted += other.inserted;
        self.removed += other.removed;
        self.missed += other.missed;
        self.unbatched += other.unbatched;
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
pub fn flush_counters(world: &World) -> FlushCounters {
    Ledger::get(world)
        .map(|ledger| ledger.counters)
        .unwrap_or_default()
}

/// Sets every counter of [`flush_counters`] to zero, and empties
/// [`flush_report`](crate::flush_report).
pub fn reset_flush_counters(world: &mut World) {
    Ledger::with(world, |ledger| {
        ledger.sites.reset();
        ledger
            .before_reset
            .add(&core::mem::take(&mut ledger.counters))
    });
}

/// Outcomes that are not in the world's totals yet.
#[derive(Default)]
pub(crate) struct Tally {
    counters: FlushCounters,
    stopwatch: Option<Stopwatch>,
    /// The unbatched changes of earlier laps.
    lapped: u64,
    watched: Option<ArchetypeId>,
}

impl Tally {
    /// For a `count` that takes work to find, and is wanted for nothing else.
    #[inline]
    pub(crate) fn add_with(&mut self, outcome: Outcome, count: impl FnOnce() -> usize) {
        *match outcome {
            Outcome::Executed => &mut self.counters.executed,
            Outcome::Skipped => &mut self.counters.skipped,
            Outcome::Spawned => &mut self.counters.spawned,
            Outcome::Despawned => &mut self.counters.despawned,
            Outcome::Reused => &mut self.counters.reused,
            Outcome::Inserted => &mut self.counters.inserted,
            Outcome::Removed => &mut self.counters.removed,
            Outcome::Missed => &mut self.counters.missed,
            Outcome::Unbatched => &mut self.counters.unbatched,
        } += count() as u64;
    }

    #[inline]
    pub(crate) fn start_laps(&mut self) {
        self.stopwatch = Some(Stopwatch::start());
    }

    #[inline]
    pub(crate) fn lap(&mut self) -> Lap {
        let before = core::mem::replace(&mut self.lapped, self.counters.unbatched);
        Lap {
            unbatched: self.lapped - before,
            watched: self.watched.take(),
            ..self
                .stopwatch
                .as_mut()
                .map(Stopwatch::lap)
                .unwrap_or_default()
        }
    }

    /// Counts a despawn as unbatched, if `watched` gives its archetype.
    #[inline]
    pub(crate) fn note_watched_despawn(&mut self, watched: impl FnOnce() -> Option<ArchetypeId>) {
        if let Some(archetype) = watched() {
            self.watched = Some(archetype);
            self.counters.unbatched += 1;
        }
    }

    #[inline]
    pub(crate) fn book(&self, world: &mut World) {
        Ledger::with(world, |ledger| ledger.counters.add(&self.counters));
    }

    #[inline]
    pub(crate) fn book_deferred(&self, world: &mut DeferredWorld) {
        if let Some(mut ledger) = world.get_resource_mut::<Ledger>() {
            ledger.counters.add(&self.counters);
        }
    }
}

/// Counts an outcome when the commands that are queued so far have run.
#[inline]
pub(crate) fn count_later(commands: &mut Commands, outcome: Outcome) {
    commands.queue(move |world: &mut World| super::count(world, outcome));
}

/// Queues Bevy's `spawn_batch`, and counts what it spawns.
#[track_caller]
pub(crate) fn spawn_batch<I>(commands: &mut Commands, batch: I)
where
    I: IntoIterator<Item: Bundle<Effect: NoBundleEffect>> + Send + Sync + 'static,
{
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
    commands.queue(command::spawn_batch(Counted(batch, spawned.clone())));
    commands.queue(move |world: &mut World| {
        Ledger::with(world, |ledger| {
            ledger.counters.spawned += spawned.load(Relaxed)
        });
    });
}
