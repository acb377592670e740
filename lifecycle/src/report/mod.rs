//! What flushes have done. Without `perf-counters` all of this compiles to nothing.
//!
//! Counting only looks on: nothing here registers a bundle, or decides how a change is applied.

#[cfg(feature = "perf-counters")]
pub(crate) mod counters;
#[cfg(all(feature = "app", feature = "perf-counters"))]
pub(crate) mod diagnostics;
#[cfg(feature = "perf-counters")]
mod meters;
#[cfg(not(feature = "perf-counters"))]
mod off;
pub(crate) mod reasons;
#[cfg(feature = "perf-counters")]
pub(crate) mod rows;
#[cfg(feature = "perf-counters")]
mod sites;
#[cfg(feature = "perf-counters")]
mod table;

use bevy_ecs::world::World;

#[cfg(not(feature = "perf-counters"))]
pub(crate) use self::off::{
    GateCounts, LaneMeter, Stopwatch, StretchMeter, Tally, book_recycling, count_later,
    forget_sync_points, note_sync_point, spawn_batch,
};
#[cfg(feature = "perf-counters")]
pub(crate) use self::{
    counters::{Tally, count_later, spawn_batch},
    meters::{LaneMeter, Stopwatch, StretchMeter},
    sites::{GateCounts, Sites, book_recycling, forget_sync_points, note_sync_point},
};

/// What became of a flush or a change. Each has a field in `FlushCounters`.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Executed,
    Skipped,
    Spawned,
    Despawned,
    Reused,
    Inserted,
    Removed,
    Missed,
    Unbatched,
}

impl Outcome {
    #[inline]
    pub(crate) fn of_flush(had_work: bool) -> Self {
        if had_work {
            Self::Executed
        } else {
            Self::Skipped
        }
    }
}

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, outcome: Outcome, count: usize) {
        self.add_with(outcome, || count);
    }
}

/// Adds one outcome to the world's totals.
#[inline]
pub(crate) fn count(world: &mut World, outcome: Outcome) {
    let mut tally = Tally::default();
    tally.add(outcome, 1);
    tally.book(world);
}
