//! A journal with all that applying it takes.

use core::{mem, panic::Location};

use bevy_ecs::{prelude::*, world::CommandQueue};

use super::{
    DirtyFlag, Journal, Lender, Ration,
    retention::{Retention, SMALL},
    shares::Scratch,
    stretches::{Stretches, flush_world},
};
use crate::{
    abandoned::Abandoned,
    apply::{Applier, fell},
    orphans::OnDeadParent,
    report::{Outcome, Stopwatch, Tally},
};

/// What ties a producer's buffers to it, and to its world.
#[derive(Clone, Default)]
pub(crate) struct Setup {
    /// `None` for a producer that submits to a queue.
    pub(crate) flag: Option<DirtyFlag>,
    /// Where reserved ids go if their spawns are discarded. `None` for one that reserves none.
    pub(crate) abandoned: Option<Abandoned>,
}

/// A journal, the command queues of its stretches, and the memory for planning it.
pub(crate) struct Buffer {
    pub(crate) journal: Journal,
    pub(super) stretches: Stretches,
    scratch: Option<Box<Scratch>>,
    /// Since the buffer was last empty.
    pub(super) applied_steps: usize,
    retention: Retention,
    setup: Setup,
}

impl Default for Buffer {
    fn default() -> Self {
        Self::new(Setup::default())
    }
}

impl Buffer {
    pub(super) fn new(setup: Setup) -> Self {
        Self {
            journal: Journal::new(setup.flag.clone()),
            stretches: Stretches::default(),
            scratch: None,
            applied_steps: 0,
            retention: Retention::default(),
            setup,
        }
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
            self.idle(world);
        } else if OnDeadParent::despawns(world) {
            self.apply_within(world, &mut Ration::unlimited());
        } else if let Some(unbatched) = self.journal.lone_stretch() {
            self.apply_lone_stretch(world, unbatched);
        } else {
            self.apply_all(world);
        }
    }

    #[inline]
    pub(super) fn idle(&mut self, world: &mut World) {
        flush_world(world);
        if self.retention.has_seen_work() {
            self.rest();
        }
    }

    #[inline(never)]
    fn apply_lone_stretch(&mut self, world: &mut World, unbatched: u32) {
        let (mut stopwatch, guard) = (Stopwatch::start(), DiscardOnUnwind(self));
        guard.0.stretches.get(1).apply(world);
        mem::forget(guard);
        self.journal.meter.add(1, stopwatch.lap());
        self.journal.meter.book(world);
        let mut tally = Tally::default();
        tally.add(Outcome::Unbatched, unbatched as usize);
        tally.book(world);
        self.journal.clear_log();
        self.applied_steps += 1;
        self.rest();
    }

    #[inline]
    fn apply_all(&mut self, world: &mut World) {
        self.apply_steps(&mut Applier::new(world), usize::MAX);
        self.finish(world);
    }

    /// Records a tree that is to go gradually.
    pub(crate) fn fell(&mut self, root: Entity, location: &'static Location<'static>) {
        let stretch = self.journal.fell(root, location);
        self.stretches.get(stretch).push(fell(root));
    }

    /// Moves every change of `other` to the end of this buffer.
    pub(crate) fn absorb(&mut self, other: &mut Self) {
        let (journal, mut stretch) = (&mut self.journal, 0);
        if let Some(trees) = &mut other.journal.trees {
            (journal.trees.get_or_insert_default()).absorb(trees, journal.stretches);
        }
        for &run in other.journal.log.all() {
            if let Some(lane) = other.journal.lanes.get_mut(run.lane) {
                journal.copy_run(lane, run.count);
            } else {
                stretch += 1;
                journal.start_stretch(run.lane, run.count);
                (self.stretches.get(journal.stretches)).append(other.stretches.get(stretch));
            }
            other.applied_steps += run.steps();
        }
        journal.passed_ids.append(&mut other.journal.passed_ids);
        journal.meter.absorb(&mut other.journal.meter);
        other.rewind();
    }

    /// Whether any change is left.
    #[inline]
    pub(crate) fn has_pending(&self) -> bool {
        !self.journal.log.pending().is_empty()
    }

    /// If the journal is one stretch of Bevy's commands, moves it to `commands`, and returns how
    /// many calls it counts as unbatched.
    #[inline]
    pub(super) fn move_lone_stretch(&mut self, commands: &mut Commands) -> Option<u32> {
        let unbatched = self.journal.lone_stretch()?;
        (self.journal.meter).book_around(commands, |it| it.append(self.stretches.get(1)));
        self.journal.clear_log();
        Some(unbatched)
    }

    #[inline(always)]
    pub(super) fn apply_steps(&mut self, cx: &mut Applier, limit: usize) {
        let guard = DiscardOnUnwind(self);
        let this = &mut *guard.0;
        flush_world(cx.world);
        this.applied_steps +=
            (this.journal).apply(cx, &mut this.stretches, &mut this.scratch, limit);
        mem::forget(guard);
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, world: &mut World) {
        self.journal.book(world);
        self.rewind();
    }

    #[inline(always)]
    fn rewind(&mut self) {
        self.journal.rewind();
        self.stretches.rewind();
        if let Some(scratch) = &mut self.scratch {
            self.applied_steps += mem::take(&mut scratch.descendants);
        }
        self.rest();
    }

    /// Notes that a flush has left this buffer empty, which may release its memory.
    #[inline]
    pub(crate) fn rest(&mut self) {
        let steps = mem::take(&mut self.applied_steps);
        if let Some(limit) = self.retention.note_flush(steps)
            && self.heap_bytes() > limit
        {
            self.discard();
        }
    }

    /// Whether resting could ever release anything.
    pub(super) fn is_large(&self) -> bool {
        self.heap_bytes() > SMALL
    }

    fn heap_bytes(&self) -> usize {
        let scratch = self.scratch.as_ref().map_or(0, |it| it.heap_bytes());
        self.journal.heap_bytes() + self.stretches.heap_bytes() + scratch
    }

    /// Drops every pending change, and all memory.
    #[cold]
    fn discard(&mut self) {
        let mut empty = Self::new(self.setup.clone());
        empty.retention = mem::take(&mut self.retention);
        // The buffer is whole again before any value's `drop` can panic.
        drop(mem::replace(self, empty));
    }
}

/// A panic that the error handler lets through costs the remaining changes, as in Bevy.
pub(super) struct DiscardOnUnwind<'a>(pub(super) &'a mut Buffer);

impl Drop for DiscardOnUnwind<'_> {
    fn drop(&mut self) {
        self.0.discard();
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.journal.is_empty()
            && let Some(abandoned) = &self.setup.abandoned
        {
            abandoned.adopt(self.journal.reserved_ids());
        }
    }
}
