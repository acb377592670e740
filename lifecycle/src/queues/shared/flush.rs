//! One flush of a shared queue.

use core::{mem, sync::atomic::Ordering};

use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;

use super::{
    SharedQueue,
    pace::Pace,
    slices::{Front, Ration},
};
use crate::{
    apply::{
        Manner, despawn_now,
        orphans::{self, Wait},
    },
    report,
    unwind::{attempt, resume},
};

impl SharedQueue {
    /// [`apply`](Self::apply), within the queue's budgets.
    pub(in crate::queues) fn apply_budgeted(&self, world: &mut World) -> bool {
        let limits = self.limits();
        let pace = Pace::counted(limits.budget);
        let Some(time) = limits.time else {
            return self.apply(world, pace);
        };
        let start = Instant::now();
        self.apply(world, pace.timed(time, &|| start.elapsed()))
    }

    /// Applies the changes that are queued now, as far as `pace` allows, and then the despawns that
    /// were waiting for them. Returns whether there were any. A call from within this queue's own
    /// flush does nothing, as it would overtake it.
    pub(in crate::queues) fn apply(&self, world: &mut World, pace: Pace) -> bool {
        if self.flushing.swap(true, Ordering::Relaxed) {
            return false;
        }
        self.waiting.begin_flush(world);
        let (mut front, due, mut wait) = self.update(|backlog| {
            self.cancelled.store(false, Ordering::Relaxed);
            backlog.unflushed_weight = 0;
            let new = || Front::new(self.abandoned.clone());
            let mut front = backlog.front.take().unwrap_or_else(new);
            backlog.refill(&mut front);
            let wait = backlog.hold.begin(world, backlog.len, pace.is_limited());
            (front, backlog.len, wait)
        });
        let mut ration = Ration {
            pace,
            due,
            has_waited: wait.is_some(),
            waiting: &self.waiting,
            manner: Manner {
                cancelled: Some(&self.cancelled),
                is_wary: wait.as_ref().is_some_and(Wait::has_casualties),
                is_trusted: None,
            },
        };
        let apply = |world: &mut World| {
            // A thread may have gone on with an id that a clear has cancelled, which must be dead.
            self.abandoned.free(world);
            if ration.goes_on() {
                world.flush();
            }
            front.apply(world, &mut ration);
            if ration.goes_on() {
                self.update(|it| (!self.is_cancelled()).then(|| it.refill(&mut front)));
                front.apply(world, &mut ration);
            }
        };
        let outcome = attempt(|| report::scope(world, |it| orphans::enforce(it, &mut wait, apply)));
        self.waiting.end_flush(outcome.is_err());
        self.put_back(world, front, wait, [due, ration.due]);
        resume(outcome);

        let arrivals = self.waiting.take_arrivals(world);
        if !arrivals.is_empty() {
            despawn_now(world, arrivals);
        }
        due > 0
    }

    fn put_back(
        &self,
        world: &World,
        front: Box<Front>,
        wait: Option<Wait>,
        [due, left]: [usize; 2],
    ) {
        // The front of a queue that has been cleared stays here, and is dropped outside the lock.
        let mut front = Some(front);
        let warns = self.update(|backlog| {
            if let Some(mut front) = front.take_if(|_| !self.is_cancelled()) {
                backlog.settle(&mut front);
                backlog.front = Some(front);
                backlog.hold.end(world, wait, left.min(backlog.len));
                self.is_large.store(backlog.rest(), Ordering::Relaxed);
            }
            // One that has not moved is paused, or busy with one large tree.
            left < due
                && backlog.limits.limit.is_none_or(|it| backlog.len > it)
                && backlog.hold.keeps_growing(backlog.len)
                && !mem::replace(&mut backlog.warned_of_growth, true)
        });
        self.flushing.store(false, Ordering::Relaxed);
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

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}
