//! A journal with all that applying it takes.

use core::mem;

use bevy_ecs::{prelude::*, world::CommandQueue};

use super::{
    Journal, Lender,
    lane::Kind,
    plan::{MIN_SHARE, Planner},
    retention::Retention,
    stretches::Stretches,
};
use crate::apply::{Applier, Origin, Orphans, UNNAMED, counters};

/// After a failed attempt at a batch, twice as many steps are taken in order as the last time, up to
/// this many. Work that never batches thus pays next to nothing for the attempts.
const MAX_BACK_OFF: usize = 1024;

#[derive(Default)]
pub(crate) struct Buffer {
    pub(crate) journal: Journal,
    stretches: Stretches,
    applied_stretches: u32,
    applied_steps: usize,
    planner: Planner,
    retention: Retention,
    /// Where reserved ids go if their spawns are discarded.
    orphans: Option<Orphans>,
}

impl Buffer {
    pub(super) fn new(journal: Journal, orphans: Orphans) -> Self {
        let mut buffer = Self::default();
        buffer.journal = journal;
        buffer.orphans = Some(orphans);
        buffer
    }

    /// The journal, the queue of the first stretch, and those of the others.
    #[inline]
    pub(crate) fn open(&mut self) -> (&mut Journal, &mut CommandQueue, Lender<'_>) {
        let (first, lender) = self.stretches.lender();
        (&mut self.journal, first, lender)
    }

    /// Applies everything.
    #[inline(always)]
    pub(crate) fn apply(&mut self, world: &mut World) {
        if self.journal.is_empty() {
            self.stretches.flush_world(world);
            self.rest();
        } else {
            self.apply_all(world);
        }
    }

    #[inline(never)]
    fn apply_all(&mut self, world: &mut World) {
        self.apply_steps(world, usize::MAX);
        self.finish();
    }

    /// Applies at most `budget` changes, oldest first, and returns their number.
    pub(super) fn apply_within(&mut self, world: &mut World, budget: usize) -> usize {
        let (steps, changes) = self.journal.within(budget);
        self.apply_steps(world, steps);
        if self.journal.next == self.journal.runs.len() {
            self.finish();
        }
        changes
    }

    /// Applies a journal of nothing but spawns, and returns their ids in call order.
    pub(super) fn apply_spawns(&mut self, world: &mut World) -> Vec<Entity> {
        let runs = self.journal.runs.clone();
        for run in &runs {
            let ids = self.journal.lanes[run.lane as usize].targets.get_mut();
            ids.resize(ids.len() + run.steps(), UNNAMED);
        }
        self.apply_steps(world, usize::MAX);

        let lanes = self.journal.lanes.iter_mut();
        let mut lanes: Vec<_> = lanes.map(|lane| &lane.targets.get_mut()[..]).collect();
        let mut ids = Vec::with_capacity(self.applied_steps);
        for run in &runs {
            ids.extend(
                lanes[run.lane as usize]
                    .split_off(..run.steps())
                    .unwrap_or_default(),
            );
        }
        self.finish();
        ids
    }

    /// The number of distinct despawn targets that are alive.
    pub(super) fn count_doomed(&mut self, world: &World) -> usize {
        let lane = self
            .journal
            .lanes
            .iter_mut()
            .find(|lane| lane.kind == Kind::Despawn);
        lane.map_or(0, |lane| {
            self.planner.count_alive(world, lane.targets.get_mut())
        })
    }

    /// If the journal is one stretch of Bevy's commands, moves it to `commands`, and returns how
    /// many calls it counts as unbatched.
    #[inline]
    pub(super) fn move_lone_stretch(&mut self, commands: &mut Commands) -> Option<u32> {
        let [run] = self.journal.runs[..] else {
            return None;
        };
        run.is_stretch().then(|| {
            commands.append(self.stretches.get(1));
            self.finish();
            run.count
        })
    }

    #[inline(always)]
    fn apply_steps(&mut self, world: &mut World, mut limit: usize) {
        /// A panic that the error handler lets through costs the remaining changes, as in Bevy.
        struct DiscardOnUnwind<'a>(&'a mut Buffer);
        impl Drop for DiscardOnUnwind<'_> {
            fn drop(&mut self) {
                self.0.discard();
            }
        }

        let guard = DiscardOnUnwind(self);
        let this = &mut *guard.0;
        this.stretches.flush_world(world);
        let cx = &mut Applier::new(world, this.journal.origin);
        let mut back_off = 1;
        while limit > 0 && this.journal.next < this.journal.runs.len() {
            let steps = match this.planner.apply_batch(cx, &mut this.journal, limit) {
                Ok(steps) => {
                    back_off = 1;
                    steps
                }
                Err(steps) => {
                    let steps = steps.max(back_off).min(limit);
                    back_off = (back_off * 2).min(MAX_BACK_OFF);
                    this.apply_in_order(cx, steps)
                }
            };
            limit -= steps;
            this.applied_steps += steps;
        }
        mem::forget(guard);
    }

    /// Takes at most `limit` steps in call order, and returns their number.
    #[inline]
    fn apply_in_order(&mut self, cx: &mut Applier, limit: usize) -> usize {
        let mut left = limit;
        while left > 0
            && let Some(run) = self.journal.runs.get_mut(self.journal.next)
        {
            if run.is_stretch() {
                cx.count(|counters| counters.unbatched += u64::from(run.count));
                self.journal.next += 1;
                self.applied_stretches += 1;
                self.stretches.get(self.applied_stretches).apply(cx.world);
                left -= 1;
                continue;
            }
            let count = run.steps().min(left);
            run.count -= count as u32;
            self.journal.next += usize::from(run.count == 0);
            let lane = &mut self.journal.lanes[run.lane as usize];
            // Spawns need no plan to gain from a batch.
            let wants_batch = lane.kind == Kind::Spawn && count >= MIN_SHARE;
            let (changes, targets) = lane.take(count);
            let quiet = (wants_batch || counters::ENABLED) && changes.is_quiet(cx);
            if wants_batch && quiet {
                changes.apply_batch(cx, targets, count, &mut self.planner.order);
            } else {
                cx.count(|counters| counters.unbatched += if quiet { 0 } else { count as u64 });
                changes.apply_singly(cx, targets, count);
            }
            left -= count;
        }
        limit - left
    }

    #[inline]
    fn finish(&mut self) {
        self.journal.rewind();
        self.applied_stretches = 0;
        self.rest();
    }

    /// Notes that a flush has left this buffer empty, which may release its memory.
    #[inline]
    pub(super) fn rest(&mut self) {
        let steps = mem::take(&mut self.applied_steps);
        if let Some(limit) = self.retention.note_flush(steps)
            && self.heap_bytes() > limit
        {
            self.discard();
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.journal.heap_bytes() + self.stretches.heap_bytes() + self.planner.heap_bytes()
    }

    /// Drops every pending change, and all memory.
    #[cold]
    pub(super) fn discard(&mut self) {
        self.orphan_ids();
        self.applied_stretches = 0;
        self.applied_steps = 0;
        self.planner = Planner::default();
        // The buffer is whole again before any value's `drop` can panic.
        let empty = self.journal.successor();
        drop((
            mem::replace(&mut self.journal, empty),
            mem::take(&mut self.stretches),
        ));
    }

    fn orphan_ids(&mut self) {
        if !self.journal.is_empty()
            && let Some(orphans) = &self.orphans
        {
            orphans.adopt(self.journal.reserved_ids());
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.orphan_ids();
    }
}

/// Despawns `targets` at once, in batches where that is allowed.
pub(crate) fn despawn_now(world: &mut World, targets: Vec<Entity>, origin: Origin) {
    let mut buffer = Buffer::default();
    buffer.journal.origin = origin;
    targets
        .into_iter()
        .for_each(|target| buffer.journal.despawn(target));
    buffer.apply(world);
}
