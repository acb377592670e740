//! The state behind an [`EntityQueue`](super::EntityQueue), shared with its systems and handles.

mod backlog;
mod flush;
mod hold;
mod intake;
mod limits;
mod pace;
mod slices;
#[cfg(test)]
mod tests;

use core::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::Duration,
};
use std::sync::Arc;

use bevy_ecs::prelude::*;

pub(super) use self::pace::Pace;
use self::{backlog::Backlog, limits::Limits};
use crate::{
    apply::Waiting,
    buffer::{Abandoned, Flagged, Journal},
    ledger::Ledger,
};

/// One named queue of a world.
pub(crate) struct SharedQueue {
    backlog: Flagged<Backlog>,
    pub(super) limits: Limits,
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
            limits: Limits::default(),
            name,
            flush_name,
            abandoned,
            waiting: Ledger::with(world, |ledger| ledger.waiting.clone()),
            owners: AtomicUsize::new(0),
            era: AtomicUsize::new(0),
            scheduled: AtomicBool::new(false),
            flushing: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            is_large: AtomicBool::new(false),
        }
    }

    #[inline]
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

    /// Both budgets change under the lock, since they decide whether the backlog is held back.
    pub(super) fn set_budget(&self, budget: Option<usize>) {
        self.update(|backlog| {
            if self.limits.budget.get() == Some(0) {
                backlog.hold.resume(backlog.len);
            }
            self.limits.budget.set(budget);
        });
    }

    pub(super) fn set_time_budget(&self, budget: Option<Duration>) {
        self.update(|_| self.limits.nanoseconds.set(budget.map(|it| it.as_nanos())));
    }

    /// Whether there is a budget of either kind.
    #[inline]
    pub(crate) fn is_budgeted(&self) -> bool {
        self.limits.budget.get::<u64>().is_some() || self.limits.time_budget().is_some()
    }

    /// Notes one more `EntityQueue` that stands for this queue.
    pub(super) fn add_owner(&self) {
        self.owners.fetch_add(1, Ordering::Relaxed);
    }

    /// Notes the end of one. The last takes the changes, the budgets and the limit with it.
    pub(super) fn remove_owner(&self) {
        if self.owners.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.set_budget(None);
            self.set_time_budget(None);
            self.limits.limit.set(None::<usize>);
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
