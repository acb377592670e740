//! How changes get into a shared queue: from a staged system at the end of its turn, or one at a
//! time from a handle. A queue that keeps filling and is not flushed warns from here.

use core::{mem, sync::atomic::Ordering};

use super::{SharedQueue, backlog::Backlog};
use crate::buffer::{Journal, Shelves};

/// For the warning, a turn of a system, or a frame, weighs as much as this many changes from a
/// handle.
const TURN_WEIGHT: usize = 1_000;
/// The weight at which a queue that nothing has flushed yet is reported.
const NEVER_FLUSHED: usize = 100 * TURN_WEIGHT;
/// The weight at which a queue is reported whose flush has stopped running.
const NO_LONGER_FLUSHED: usize = 10_000 * TURN_WEIGHT;

impl SharedQueue {
    /// The one path that adds work. `add` returns how many changes it has made, and their weight.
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
