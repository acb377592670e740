//! The state behind an [`EntityQueue`](super::EntityQueue), shared with its systems and handles.

mod backlog;
mod flush;
mod hold;
mod pace;
#[cfg(test)]
#[path = "../../../tests/inside/shared_queue.rs"]
mod tests;

use core::{
    mem,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};
use std::sync::Arc;

use bevy_ecs::prelude::*;

use self::backlog::{Backlog, Limits};
use crate::{
    apply::Waiting,
    buffer::{Abandoned, Flagged, Journal, Shelves},
    ledger::Ledger,
};

pub(super) use self::pace::Pace;

/// One named queue of a world.
pub(crate) struct SharedQueue {
    backlog: Flagged<Backlog>,
    /// The queue's name, and the call that flushes it, for messages.
    name: String,
    flush_name: String,
    abandoned: Abandoned,
    waiting: Arc<Waiting>,
    /// How many `EntityQueue`s stand for this queue.
    owners: AtomicUsize,
    /// How often the world has been cleared. A handle works until that changes, under the lock.
    era: AtomicUsize,
    scheduled: AtomicBool,
    /// Whether there is a budget of either kind. It changes under the lock.
    budgeted: AtomicBool,
    flushing: AtomicBool,
    /// Whether the queue has been cleared since the last flush began. It changes under the lock.
    cancelled: AtomicBool,
    /// Whether an idle flush has memory to release in time, and so must take the lock.
    is_large: AtomicBool,
}

impl SharedQueue {
    pub(super) fn new(world: &mut World, name: String, flush_name: String) -> Self {
        let abandoned = Ledger::abandoned(world);
        let backlog = Flagged::<Backlog>::default();
        backlog.update(|it| it.incoming = Journal::new(Some(abandoned.clone())));
        Self {
            backlog,
            name,
            flush_name,
            abandoned,
            waiting: Ledger::with(world, |ledger| ledger.waiting.clone()),
            owners: AtomicUsize::new(0),
            era: AtomicUsize::new(0),
            scheduled: AtomicBool::new(false),
            budgeted: AtomicBool::new(false),
            flushing: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            is_large: AtomicBool::new(false),
        }
    }

    pub(super) fn has_pending(&self) -> bool {
        self.backlog.is_raised()
    }

    pub(super) fn len(&self) -> usize {
        self.backlog.len()
    }

    pub(super) fn era(&self) -> usize {
        self.era.load(Ordering::Acquire)
    }

    /// Makes the ledger of a world that was cleared share what the one before shared with this
    /// queue.
    pub(super) fn rejoin(&self, ledger: &mut Ledger) {
        ledger.waiting = self.waiting.clone();
        if !self.abandoned.is_outdated() {
            ledger.abandoned = Some(self.abandoned.clone());
        }
    }

    pub(super) fn is_flushing(&self) -> bool {
        self.flushing.load(Ordering::Relaxed)
    }

    pub(super) fn limits(&self) -> Limits {
        self.update(|it| it.limits)
    }

    pub(super) fn set_limits(&self, change: impl FnOnce(&mut Limits)) {
        self.update(|backlog| {
            let was_paused = backlog.limits.budget == Some(0);
            change(&mut backlog.limits);
            if was_paused && backlog.limits.budget != Some(0) {
                backlog.hold.resume(backlog.len);
            }
            let is_budgeted = backlog.limits.budget.is_some() || backlog.limits.time.is_some();
            self.budgeted.store(is_budgeted, Ordering::Relaxed);
        });
    }

    pub(crate) fn is_budgeted(&self) -> bool {
        self.budgeted.load(Ordering::Relaxed)
    }

    /// Notes one more `EntityQueue` that stands for this queue.
    pub(super) fn add_owner(&self) {
        self.owners.fetch_add(1, Ordering::Relaxed);
    }

    /// Notes the end of one. The last takes the changes, the budgets and the limit with it.
    pub(super) fn remove_owner(&self) {
        if self.owners.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.set_limits(|it| *it = Limits::default());
            self.discard();
        }
    }

    /// Notes that something flushes this queue regularly.
    pub(crate) fn mark_scheduled(&self) {
        self.scheduled.store(true, Ordering::Relaxed);
    }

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

    /// Begins a scheduled flush, and returns whether it has anything to do.
    pub(super) fn poll(&self) -> bool {
        self.mark_scheduled();
        if self.has_pending() || self.waiting.is_overdue() {
            return true;
        }
        if self.is_large.load(Ordering::Relaxed) {
            (self.is_large).store(self.update(Backlog::rest), Ordering::Relaxed);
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
            let changes = backlog.take_all();
            backlog.len = 0;
            changes
        }));
    }

    /// Drops the pending changes, and refuses those of the handles that exist now.
    pub(super) fn close_handles(&self) {
        self.update(|_| self.era.fetch_add(1, Ordering::AcqRel));
        self.waiting.clear();
        self.discard();
    }
}

/// For the warning, a turn of a system, or a frame, weighs as much as this many changes from a
/// handle.
const TURN_WEIGHT: usize = 1_000;
/// The weight at which a queue that nothing has flushed yet is reported.
const NEVER_FLUSHED: usize = 100 * TURN_WEIGHT;
/// The weight at which a queue is reported whose flush has stopped running.
const NO_LONGER_FLUSHED: usize = 10_000 * TURN_WEIGHT;

impl SharedQueue {
    /// The one path that adds work, from a staged system at the end of its turn or from a handle. A
    /// queue that keeps filling and is not flushed warns from here.
    /// `add` returns how many changes it has made, and their weight.
    fn add(&self, add: &mut dyn FnMut(&mut Backlog) -> (usize, usize)) {
        let warns = self.update(|backlog| {
            let (changes, weight) = add(backlog);
            backlog.len += changes;
            // What comes in during a flush is held back until the next.
            backlog.holds_back |= self.is_flushing();
            backlog.unflushed_weight = backlog.unflushed_weight.saturating_add(weight);
            let limit = match self.scheduled.load(Ordering::Relaxed) {
                true => NO_LONGER_FLUSHED,
                false => NEVER_FLUSHED,
            };
            backlog.unflushed_weight >= limit && !mem::replace(&mut backlog.warned_of_neglect, true)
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
            self.add(&mut |_| (0, TURN_WEIGHT));
        }
    }

    /// Queues what a staged system has recorded in one turn, on one thread.
    pub(crate) fn submit(&self, turn: &mut Journal, shelves: &mut Shelves) {
        if !turn.pending().is_empty() {
            self.add(&mut |backlog| {
                backlog.incoming.absorb(turn, shelves.lender());
                (turn.len(), TURN_WEIGHT)
            });
        }
        if turn.rest() {
            *shelves = Shelves::default();
        }
    }

    /// Queues one change from a handle of `era`, unless that is over, or the queue is at a limit
    /// that it heeds.
    pub(crate) fn record(&self, era: usize, heeds: bool, change: &mut dyn FnMut(&mut Journal)) {
        self.add(&mut |backlog| {
            let limit = backlog.limits.limit.filter(|_| heeds);
            let is_open = self.era() == era && limit.is_none_or(|limit| backlog.len < limit);
            is_open.then(|| change(&mut backlog.incoming));
            // A loader that waits for room asks again and again, which is no sign of neglect.
            (is_open.into(), limit.is_none().into())
        });
    }
}
