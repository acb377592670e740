//! The totals of a world, and the tally that a flush adds to them.

use core::{
    iter::Inspect,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};
use std::sync::Arc;

use bevy_ecs::{bundle::NoBundleEffect, prelude::*, system::command};

use super::IS_ON;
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
    /// Values that [recycling](crate::RecycleExt) wrote over a retired entity. They count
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
    Ledger::get(world).map_or_else(FlushCounters::default, |it| it.counters[0])
}

/// Sets every counter of [`flush_counters`] to zero, and empties
/// [`flush_report`](crate::flush_report).
#[cfg(feature = "perf-counters")]
pub fn reset_flush_counters(world: &mut World) {
    Ledger::with(world, |ledger| {
        ledger.sites.totals.clear();
        let counts = ledger.sync_points.iter().flat_map(|it| &*it.counts.0);
        counts.for_each(|count| count.store(0, Relaxed));
        ledger.counters[0] = FlushCounters::default();
    });
}

pub(crate) fn count(world: &mut World, add: impl Fn(&mut FlushCounters)) {
    if IS_ON {
        Ledger::with(world, |it| it.counters.iter_mut().for_each(add));
    }
}

pub(crate) fn count_flush(counters: &mut FlushCounters, has_work: bool) {
    counters.executed += u64::from(has_work);
    counters.skipped += u64::from(!has_work);
}

/// Counts when the commands that are queued so far have run.
pub(crate) fn count_later(
    commands: &mut Commands,
    add: impl Fn(&mut FlushCounters) + Send + 'static,
) {
    if IS_ON {
        commands.queue(|world: &mut World| count(world, add));
    }
}

/// Queues Bevy's `spawn_batch`, and counts what it spawns.
#[track_caller]
pub(crate) fn spawn_batch<I>(commands: &mut Commands, batch: I)
where
    I: IntoIterator<Item: Bundle<Effect: NoBundleEffect>> + Send + Sync + 'static,
{
    struct Inspected<I, F>(I, F);

    impl<I: IntoIterator, F: FnMut(&I::Item)> IntoIterator for Inspected<I, F> {
        type Item = I::Item;
        type IntoIter = Inspect<I::IntoIter, F>;

        fn into_iter(self) -> Self::IntoIter {
            self.0.into_iter().inspect(self.1)
        }
    }

    if const { !IS_ON } {
        return commands.queue(command::spawn_batch(batch));
    }
    let spawned = Arc::new(AtomicU64::new(0));
    let total = spawned.clone();
    let note = move |_: &I::Item| spawned.store(spawned.load(Relaxed) + 1, Relaxed);
    commands.queue(command::spawn_batch(Inspected(batch, note)));
    count_later(commands, move |it| it.spawned += total.load(Relaxed));
}
