//! One flush of a shared queue.

use core::{mem, sync::atomic::Ordering, time::Duration};

use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;

use super::SharedQueue;
use crate::journal::{Pace, Parcel, Ration, despawn_now};

impl SharedQueue {
    /// [`apply`](Self::apply), within the queue's budgets.
    pub(in crate::queues) fn apply_budgeted(&self, world: &mut World) -> bool {
        let pace = Pace::counted(self.limits.budget());
        let Some(time) = self.limits.time_budget() else {
            return self.apply(world, pace);
        };
        let start = Instant::now();
        let clock = || -> Duration { start.elapsed() };
        self.apply(world, pace.timed(time, &clock))
    }

    /// Applies the changes that are queued now, as far as `pace` allows, and then the despawns that
    /// were waiting for them. Returns whether there were any. A call from within this queue's own
    /// flush does nothing, as it would overtake it.
    pub(in crate::queues) fn apply(&self, world: &mut World, pace: Pace) -> bool {
        if self.flushing.swap(true, Ordering::Relaxed) {
            return false;
        }
        self.waiting.begin_flush(world);
        let mut flush = FlushGuard {
            queue: self,
            parcel: None,
        };
        // A thread may have gone on with an id that a clear has cancelled, which must be dead by
        // now.
        if let Some(ids) = self.setup.abandoned.as_ref().filter(|it| it.any()) {
            ids.free(world);
        }
        let mut ration = Ration {
            pace,
            due: 0,
            is_exposed: false,
            wait: None,
            waiting: Some(&self.waiting),
            cancelled: Some(&self.cancelled),
        };
        let mut next = self.update(|backlog| {
            self.cancelled.store(false, Ordering::Relaxed);
            backlog.unflushed_weight = 0;
            ration.due = backlog.len;
            backlog.hold.begin(world, &mut ration);
            ration.goes_on().then(|| backlog.take_oldest())?
        });
        let due = ration.due;
        while let Some(parcel) = next {
            let before = ration.due;
            (flush.parcel.insert(parcel).0.buffer).apply_within(world, &mut ration);
            flush.settle(before - ration.due);
            next = (ration.goes_on().then(|| self.update(|it| it.take_oldest()))).flatten();
        }
        if ration.wait.is_some() {
            self.note_rest(world, &ration, ration.due < due);
        }
        if ration.due == 0 {
            self.catch_ups.fetch_add(1, Ordering::Relaxed);
        }
        drop(flush);

        let arrivals = self.waiting.take_arrivals(world);
        if !arrivals.is_empty() {
            despawn_now(world, arrivals);
        }
        due > 0
    }

    /// Without `has_moved`, the queue is paused, or busy with one large tree.
    fn note_rest(&self, world: &World, ration: &Ration, has_moved: bool) {
        let warns = self.update(|backlog| {
            if !self.cancelled.load(Ordering::Relaxed) {
                backlog.hold.end(world, ration, backlog.len);
            }
            has_moved
                && self.limits.limit().is_none_or(|limit| backlog.len > limit)
                && backlog.hold.keeps_growing(backlog.len)
                && !mem::replace(&mut backlog.warned_of_growth, true)
        });
        if warns {
            log::warn!(
                "`EntityQueue<{}>` gets more changes than its budget lets through, and {} are \
                 waiting. Raise the budget, or call `set_limit` and let the loader use \
                 `try_spawn`.",
                self.name,
                self.len(),
            );
        }
    }
}

/// Keeps the queue truthful however a flush ends.
struct FlushGuard<'a> {
    queue: &'a SharedQueue,
    parcel: Option<(Parcel, usize)>,
}

impl FlushGuard<'_> {
    /// Books the changes that have left the parcel, and puts it back, sends it home or drops it.
    fn settle(&mut self, applied: usize) {
        let Some((parcel, len)) = self.parcel.take() else {
            return;
        };
        let is_empty = parcel.buffer.journal.is_empty();
        let taken = self.queue.update(|backlog| {
            if self.queue.cancelled.load(Ordering::Relaxed) {
                return Some(parcel);
            }
            if is_empty {
                backlog.len -= len;
                return Some(parcel);
            }
            backlog.len -= applied;
            backlog.parcels.push_front((parcel, len - applied));
            None
        });
        if let Some(parcel) = taken.filter(|_| is_empty) {
            parcel.send_home();
        }
    }
}

impl Drop for FlushGuard<'_> {
    fn drop(&mut self) {
        // A parcel is still here only after a panic, which has emptied it.
        self.queue.waiting.end_flush(self.parcel.is_some());
        self.settle(0);
        self.queue.flushing.store(false, Ordering::Relaxed);
    }
}
