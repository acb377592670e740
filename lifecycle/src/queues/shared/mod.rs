//! The state behind an [`EntityQueue`](super::EntityQueue), shared with its systems and handles.

mod backlog;
mod flush;
mod hold;
#[cfg(test)]
mod tests;

use core::{
    mem,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::Duration,
};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_platform::sync::atomic::AtomicU64;

use self::backlog::Backlog;
use crate::{
    flagged::Flagged,
    journal::{Buffer, MAX_SPARES, Pool, Setup, Spares},
    ledger::Ledger,
    waiting::Waiting,
};

/// A turn of a system, or a frame, weighs as much as this many changes from a handle.
const RUN_WEIGHT: usize = 1_000;
/// The weight at which a queue that nothing has flushed yet is reported.
const NEVER_FLUSHED: usize = 100 * RUN_WEIGHT;
/// The same for one whose flush has stopped running.
const NO_LONGER_FLUSHED: usize = 10_000 * RUN_WEIGHT;

/// A run of this many changes repays a buffer of its own.
const LARGE_RUN: usize = 64;

/// Stands for no budget, and for no limit.
const NONE: usize = usize::MAX;

/// How many turns with work a system has had since its queue last caught up.
#[derive(Default)]
pub(crate) struct Turns {
    catch_ups: usize,
    count: usize,
}

pub(crate) struct SharedQueue {
    backlog: Flagged<Backlog>,
    budget: AtomicUsize,
    /// In nanoseconds.
    time_budget: AtomicU64,
    limit: AtomicUsize,
    /// The queue's name, and the call that flushes it, for messages.
    name: String,
    flush_name: String,
    pub(crate) setup: Setup,
    waiting: Arc<Waiting>,
    /// How many `EntityQueue`s stand for this queue.
    pub(super) owners: AtomicUsize,
    /// How often the world has been cleared. A handle works until that changes, under the lock.
    era: AtomicUsize,
    /// How many flushes have left nothing that they found.
    catch_ups: AtomicUsize,
    scheduled: AtomicBool,
    flushing: AtomicBool,
    /// Whether the queue has been cleared since the last flush began. It changes under the lock.
    cancelled: AtomicBool,
    /// Those of the handles, whose turn is a flush.
    spares: Spares,
}

impl SharedQueue {
    pub(super) fn new(world: &mut World, name: String, flush_name: String) -> Self {
        let (abandoned, waiting) = Ledger::with(world, |ledger| {
            (ledger.abandoned.clone(), ledger.waiting.clone())
        });
        let backlog = Flagged::<Backlog>::default();
        Self {
            spares: backlog.update(|backlog| backlog.open.spares()),
            backlog,
            budget: AtomicUsize::new(NONE),
            time_budget: AtomicU64::new(u64::MAX),
            limit: AtomicUsize::new(NONE),
            name,
            flush_name,
            setup: Setup {
                flag: None,
                abandoned: Some(abandoned),
            },
            waiting,
            owners: AtomicUsize::new(0),
            era: AtomicUsize::new(0),
            catch_ups: AtomicUsize::new(0),
            scheduled: AtomicBool::new(false),
            flushing: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(super) fn has_pending(&self) -> bool {
        self.backlog.is_raised()
    }

    pub(super) fn len(&self) -> usize {
        self.backlog.len()
    }

    #[inline]
    pub(super) fn era(&self) -> usize {
        self.era.load(Ordering::Acquire)
    }

    /// Makes the ledger of a world that was cleared share what the one before shared with this queue.
    pub(super) fn rejoin(&self, ledger: &mut Ledger) {
        ledger.waiting = self.waiting.clone();
        if let Some(abandoned) = self.setup.abandoned.as_ref().filter(|it| !it.is_outdated()) {
            ledger.abandoned = abandoned.clone();
        }
    }

    #[inline]
    pub(super) fn is_flushing(&self) -> bool {
        self.flushing.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn budget(&self) -> Option<usize> {
        Some(self.budget.load(Ordering::Relaxed)).filter(|&budget| budget != NONE)
    }

    pub(super) fn set_budget(&self, budget: Option<usize>) {
        self.update(|backlog| {
            if self.budget.swap(budget.unwrap_or(NONE), Ordering::Relaxed) == 0 {
                backlog.hold.resume(backlog.len);
            }
        });
    }

    #[inline]
    pub(super) fn time_budget(&self) -> Option<Duration> {
        let nanoseconds = self.time_budget.load(Ordering::Relaxed);
        (nanoseconds != u64::MAX).then(|| Duration::from_nanos(nanoseconds))
    }

    pub(super) fn set_time_budget(&self, budget: Option<Duration>) {
        let nanoseconds = budget.and_then(|it| it.as_nanos().try_into().ok());
        self.update(|_| {
            (self.time_budget).store(nanoseconds.unwrap_or(u64::MAX), Ordering::Relaxed)
        });
    }

    /// Whether there is a budget of either kind.
    #[inline]
    pub(crate) fn is_budgeted(&self) -> bool {
        self.budget().is_some() || self.time_budget().is_some()
    }

    pub(super) fn limit(&self) -> Option<usize> {
        Some(self.limit.load(Ordering::Relaxed)).filter(|&limit| limit != NONE)
    }

    pub(super) fn set_limit(&self, limit: Option<usize>) {
        self.limit.store(limit.unwrap_or(NONE), Ordering::Relaxed);
    }

    /// Notes that something flushes this queue regularly.
    #[inline]
    pub(crate) fn mark_scheduled(&self) {
        self.scheduled.store(true, Ordering::Relaxed);
    }

    #[inline]
    fn update<R>(&self, change: impl FnOnce(&mut Backlog) -> R) -> R {
        self.backlog.update(|backlog| {
            let counted = backlog.holds_back;
            let result = change(backlog);
            // What a budget has held back stays so when the budget is lifted.
            backlog.holds_back = backlog.len > 0 && (backlog.holds_back || self.is_budgeted());
            if backlog.holds_back != counted {
                self.waiting.count_backlog(backlog.holds_back);
            }
            result
        })
    }

    /// The one path that adds work. `add` returns how many changes it has made.
    #[inline]
    fn add(&self, weight: usize, add: &mut dyn FnMut(&mut Backlog) -> usize) {
        let warns = self.update(|backlog| {
            backlog.len += add(backlog);
            // What comes in during a flush is held back until the next.
            backlog.holds_back |= self.is_flushing();
            backlog.unflushed_weight = backlog.unflushed_weight.saturating_add(weight);
            let scheduled = self.scheduled.load(Ordering::Relaxed);
            let limit = if scheduled {
                NO_LONGER_FLUSHED
            } else {
                NEVER_FLUSHED
            };
            let neglected = backlog.unflushed_weight >= limit;
            neglected && !mem::replace(&mut backlog.warned_of_neglect, true)
        });
        if warns {
            log::warn!(
                "An entity queue is not being flushed, and its changes are waiting ({} so far). \
                 Add `{}` to a schedule. `LifecyclePlugin` does that for the staged queue, and \
                 for each one given to its `with_queue`.",
                self.len(),
                self.flush_name,
            );
        }
    }

    /// Notes the end of a frame, so that even one forgotten change is reported in time.
    #[cfg(feature = "app")]
    pub(crate) fn end_frame(&self) {
        if !self.scheduled.load(Ordering::Relaxed) && self.has_pending() {
            self.add(RUN_WEIGHT, &mut |_| 0);
        }
    }

    /// Queues what a staged system has recorded in one turn.
    #[inline]
    pub(crate) fn submit<'a>(&self, pools: impl Iterator<Item = &'a mut Pool>, turns: &mut Turns) {
        let mut earlier = None;
        for pool in pools {
            if pool.has_work() {
                let earlier = *earlier.get_or_insert_with(|| self.count_turn(turns));
                self.submit_work(pool, earlier);
            } else {
                pool.end_turn();
            }
        }
    }

    /// Returns how many have come before this one.
    fn count_turn(&self, turns: &mut Turns) -> usize {
        let catch_ups = self.catch_ups.load(Ordering::Relaxed);
        let earlier = if turns.catch_ups == catch_ups {
            turns.count
        } else {
            0
        };
        *turns = Turns {
            catch_ups,
            count: earlier.saturating_add(1),
        };
        earlier
    }

    fn submit_work(&self, pool: &mut Pool, earlier: usize) {
        let len = pool.buffer(&self.setup).journal.len();
        if earlier < MAX_SPARES || len >= LARGE_RUN {
            let mut parcel = pool.end_turn();
            self.add(RUN_WEIGHT, &mut |backlog| {
                backlog.seal();
                backlog.parcels.extend(parcel.take().map(|it| (it, len)));
                len
            });
        } else {
            // An observer can run thousands of times, and so can any system while the queue is behind.
            // A buffer for each would not repay.
            self.add(RUN_WEIGHT, &mut |backlog| {
                (backlog.open.buffer(&self.setup)).absorb(pool.buffer(&self.setup));
                len
            });
        }
    }

    /// Queues one change from a handle of `era`, unless that is over, or `limit` changes wait.
    #[inline]
    pub(super) fn record(
        &self,
        era: usize,
        limit: Option<usize>,
        change: &mut dyn FnMut(&mut Buffer),
    ) {
        // A loader that waits for room asks again and again, which is no sign of neglect.
        self.add(limit.is_none().into(), &mut |backlog| {
            let is_open = self.era() == era && limit.is_none_or(|limit| backlog.len < limit);
            if is_open {
                change(backlog.open.buffer(&self.setup));
            }
            is_open.into()
        });
    }

    /// Begins a scheduled flush, and returns whether it has anything to do.
    #[inline]
    pub(super) fn poll(&self) -> bool {
        self.mark_scheduled();
        self.spares.rest();
        if self.has_pending() || self.waiting.is_overdue() {
            return true;
        }
        if cfg!(debug_assertions) && self.backlog.hides_work() {
            log::warn!(
                "`{}` found a clean flag over {} queued changes. This is a bug in lifecycle; \
                 `force_flush` applies them.",
                self.flush_name,
                self.len(),
            );
        }
        false
    }

    /// Drops every change that no flush is applying.
    pub(super) fn discard(&self) {
        drop(self.update(Backlog::take_all));
    }

    /// Drops every change, and stops a flush that is under way.
    pub(super) fn clear(&self) {
        drop(self.update(|backlog| {
            self.cancelled.store(true, Ordering::Relaxed);
            let parcels = backlog.take_all();
            backlog.len = 0;
            parcels
        }));
    }

    /// Drops the pending changes, and refuses those of the handles that exist now.
    pub(super) fn close_handles(&self) {
        self.update(|_| self.era.fetch_add(1, Ordering::AcqRel));
        self.waiting.clear();
        self.discard();
    }
}
