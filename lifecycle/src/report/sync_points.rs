//! How often each sync point has been skipped.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;

use bevy_ecs::{prelude::*, schedule::InternedScheduleLabel};

use super::IS_ON;
use crate::ledger::Ledger;

/// How often a sync point has been skipped, and how often it has run.
#[derive(Clone, Default)]
pub(crate) struct GateCounts(pub(super) Arc<[AtomicU64; 2]>);

impl GateCounts {
    pub(crate) fn count(&self, runs: bool) {
        if IS_ON {
            self.0[usize::from(runs)].fetch_add(1, Relaxed);
        }
    }
}

/// A sync point that a `#[deferred]` system feeds.
pub(crate) struct SyncPoint {
    pub(super) schedule: InternedScheduleLabel,
    pub(super) after: String,
    pub(super) obstacle: Option<String>,
    pub(super) counts: GateCounts,
}

/// To be called when a schedule is built, before its sync points are noted.
pub(crate) fn forget_sync_points(world: &mut World, schedule: InternedScheduleLabel) {
    if IS_ON && Ledger::get(world).is_some() {
        let is_other = |it: &SyncPoint| it.schedule != schedule;
        Ledger::with(world, |it| it.sync_points.retain(is_other));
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
    if IS_ON && let Some((after, obstacle)) = describe() {
        let sync_point = SyncPoint {
            schedule,
            after,
            obstacle,
            counts: counts.clone(),
        };
        Ledger::with(world, |ledger| ledger.sync_points.push(sync_point));
    }
    counts
}
