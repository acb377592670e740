//! A world's totals for each call site and each sync point.

use core::{
    panic::Location,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};
use std::sync::Arc;

use bevy_ecs::{prelude::*, schedule::InternedScheduleLabel};
use bevy_platform::{hash::FixedHasher, time::Instant};
use indexmap::IndexMap;

use super::meters::Lap;
use crate::ledger::Ledger;

/// The work of a recycling queue.
pub(super) const RECYCLE: &str = "recycle";

/// The data of the report, as the ledger keeps it.
#[derive(Default)]
pub(crate) struct Sites {
    pub(super) totals: IndexMap<Key, Total, FixedHasher>,
    pub(super) sync_points: Vec<SyncPoint>,
    /// When each observer's commands that are running began, innermost last.
    pub(super) started: Vec<Instant>,
}

impl Sites {
    pub(super) fn reset(&mut self) {
        self.totals.clear();
        for GateCounts(counts) in self.sync_points.iter().map(|it| &it.counts) {
            counts.iter().for_each(|count| count.store(0, Relaxed));
        }
    }
}

/// What tells one line of the report from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) system: &'static str,
    pub(super) work: &'static str,
    pub(super) location: Option<&'static Location<'static>>,
}

/// The numbers of one line.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) changes: u64,
    /// The changes that were neither batched nor reused.
    pub(super) slow: u64,
    pub(super) time: Duration,
}

/// All that has been booked for one line.
#[derive(Default)]
pub(super) struct Total {
    pub(super) sum: Entry,
    /// Why some changes were slow, with the `cause` that was given to [`book`] for it.
    pub(super) reason: Option<(usize, String)>,
}

/// `explain` is called only if some changes were slow, and for a `cause` other than the last.
pub(super) fn book(
    world: &mut World,
    key: Key,
    entry: Entry,
    cause: usize,
    explain: impl FnOnce(&World) -> String,
) {
    let is_explained = Ledger::with(world, |ledger| {
        let Total { sum, reason } = ledger.sites.totals.entry(key).or_default();
        sum.changes += entry.changes;
        sum.slow += entry.slow;
        sum.time += entry.time;
        entry.slow == 0 || reason.as_ref().is_some_and(|it| it.0 == cause)
    });
    if !is_explained {
        let reason = Some((cause, explain(world)));
        Ledger::with(world, |ledger| ledger.sites.totals[&key].reason = reason);
    }
}

/// Notes a flush of the recycling queue for `bundle`, in which so many values were reused and
/// spawned.
pub(crate) fn book_recycling(
    world: &mut World,
    bundle: &'static str,
    [reused, spawned]: [u64; 2],
    lap: Lap,
    cause: usize,
    explain: impl FnOnce(&World) -> String,
) {
    let key = Key {
        system: bundle,
        work: RECYCLE,
        location: None,
    };
    let entry = Entry {
        changes: reused + spawned,
        slow: spawned,
        time: lap.time,
    };
    book(world, key, entry, cause, explain);
}

/// How often a sync point has been skipped, and how often it has run.
#[derive(Clone, Default)]
pub(crate) struct GateCounts(pub(super) Arc<[AtomicU64; 2]>);

impl GateCounts {
    #[inline]
    pub(crate) fn count(&self, runs: bool) {
        self.0[usize::from(runs)].fetch_add(1, Relaxed);
    }
}

/// A sync point that a `#[deferred]` system feeds.
pub(super) struct SyncPoint {
    pub(super) schedule: InternedScheduleLabel,
    pub(super) after: String,
    pub(super) obstacle: Option<String>,
    pub(super) counts: GateCounts,
}

/// To be called when a schedule is built, before its sync points are noted.
pub(crate) fn forget_sync_points(world: &mut World, schedule: InternedScheduleLabel) {
    if Ledger::get(world).is_some() {
        Ledger::with(world, |ledger| {
            ledger
                .sites
                .sync_points
                .retain(|it| it.schedule != schedule)
        });
    }
}

/// `describe` gives one of our systems that the sync point follows, and what keeps it from being
/// skipped.
pub(crate) fn note_sync_point(
    world: &mut World,
    schedule: InternedScheduleLabel,
    describe: impl FnOnce() -> Option<(String, Option<String>)>,
) -> GateCounts {
    let counts = GateCounts::default();
    if let Some((after, obstacle)) = describe() {
        let sync_point = SyncPoint {
            schedule,
            after,
            obstacle,
            counts: counts.clone(),
        };
        Ledger::with(world, |ledger| ledger.sites.sync_points.push(sync_point));
    }
    counts
}
