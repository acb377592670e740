//! Applies a buffer in slices: for a budget, for a tree that goes gradually, and to keep children
//! from a dead parent.

use core::{
    mem,
    sync::atomic::{AtomicBool, Ordering},
};

use bevy_ecs::prelude::*;

use super::{
    Buffer, Journal, Pace, buffer::DiscardOnUnwind, log::Run, screen::Finding,
    stretches::flush_world,
};
use crate::{
    apply::Applier,
    orphans::{self, Rule, Wait},
    report::Outcome,
    waiting::Waiting,
};

/// What is left of a flush, from one buffer to the next.
pub(crate) struct Ration<'a> {
    pub(crate) pace: Pace<'a>,
    /// The changes that were queued when it began.
    pub(crate) due: usize,
    /// Whether they have waited while an entity may have died.
    pub(crate) is_exposed: bool,
    /// `None` unless a budget has had a say.
    pub(crate) wait: Option<Wait>,
    pub(crate) waiting: Option<&'a Waiting>,
    /// Raised when the queue is cleared. The buffer is then only fit to be dropped.
    pub(crate) cancelled: Option<&'a AtomicBool>,
}

impl Ration<'_> {
    pub(super) fn unlimited() -> Self {
        Self {
            pace: Pace::UNLIMITED,
            due: usize::MAX,
            is_exposed: false,
            wait: None,
            waiting: None,
            cancelled: None,
        }
    }

    #[inline]
    pub(crate) fn goes_on(&self) -> bool {
        self.due > 0 && self.pace.allowance() > 0 && !self.is_cancelled()
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        self.cancelled.is_some_and(|it| it.load(Ordering::Relaxed))
    }

    /// The wait that the next change has had, if its parent may have died meanwhile.
    #[inline]
    fn next_wait(&self) -> Option<Wait> {
        self.wait.filter(|_| self.is_exposed)
    }
}

/// The lanes that have had a slice in this flush, so that their cost is known. Some share a bit.
#[derive(Clone, Copy, Default)]
struct Timed(u64);

impl Timed {
    /// Bevy's own commands can be anything.
    fn bit(run: Run) -> u64 {
        u64::from(run.lane != Run::STRETCH) << (run.lane % 64)
    }

    fn contains(self, run: Run) -> bool {
        self.0 & Self::bit(run) != 0
    }
}

/// The front of a log.
#[derive(Default)]
struct Portion {
    steps: usize,
    changes: usize,
    has_stretch: bool,
}

impl Journal {
    /// What fits a budget of changes. It ends before a tree, and before a run that `joins` refuses.
    fn within(&self, budget: usize, joins: impl Fn(Run) -> bool) -> Portion {
        let mut portion = Portion::default();
        for &run in self.log.pending() {
            let mut fit = run.steps();
            if !self.is_attached(run) {
                if portion.changes > 0 && (run.lane == Run::FELLING || !joins(run)) {
                    break;
                }
                fit = fit.min(budget - portion.changes);
                portion.changes += fit;
            }
            portion.steps += fit;
            portion.has_stretch |= fit > 0 && run.is_stretch();
            if fit < run.steps() {
                break;
            }
        }
        portion
    }
}

impl Buffer {
    /// Applies the oldest changes, for as long as `ration` lasts.
    pub(crate) fn apply_within(&mut self, world: &mut World, ration: &mut Ration) {
        let guard = DiscardOnUnwind(self);
        let (this, mut timed) = (&mut *guard.0, Timed::default());
        let first_stretch = this.stretches.next();
        while this.has_pending() && ration.goes_on() {
            flush_world(world);
            let wait = ration.next_wait();
            let rule = Rule::of(world, wait);
            orphans::enforce(world, rule, |world| {
                while this.has_pending() && ration.goes_on() && ration.next_wait() == wait {
                    this.apply_slice(world, ration, rule, &mut timed);
                }
            });
        }
        mem::forget(guard);

        if let Some(waiting) = ration.waiting.filter(|it| it.any()) {
            (self.journal.lanes.iter_mut())
                .for_each(|lane| waiting.note_spawned(lane.take_landed()));
        }
        if !self.has_pending() && !ration.is_cancelled() {
            self.finish(world);
        } else if cfg!(feature = "perf-counters") {
            self.book_since(world, first_stretch);
        }
    }

    /// Tells the report of a flush that has left some changes, since a clear may yet drop those.
    fn book_since(&mut self, world: &mut World, first_stretch: u32) {
        let journal = &mut self.journal;
        journal.lanes.iter_mut().for_each(|lane| lane.book(world));
        let is_felling = (journal.log.pending().first()).is_some_and(|it| it.lane == Run::FELLING);
        let end = self.stretches.next() + u32::from(is_felling);
        journal.meter.book_some(world, first_stretch..end);
    }

    #[inline]
    fn apply_slice(
        &mut self,
        world: &mut World,
        ration: &mut Ration,
        rule: Option<Rule>,
        timed: &mut Timed,
    ) {
        let first = self.journal.log.pending()[0];
        if !timed.contains(first) {
            timed.0 |= Timed::bit(first);
            ration.pace.start_over();
        }
        let cx = &mut Applier::new(world).until(ration.cancelled);
        if first.lane == Run::FELLING
            && let Some(trees) = &mut self.journal.trees
        {
            cx.tally.start_laps();
            let felled = trees.advance(cx, ration.pace.allowance());
            self.journal
                .meter
                .add(self.stretches.next(), cx.tally.lap());
            self.applied_steps += felled;
            if felled > 0 || cx.stops() {
                return ration.pace.spend(felled);
            }
        }

        // What has waited behind a tree must find its root dead.
        let limit = if first.lane == Run::FELLING {
            1
        } else {
            ration.due.min(ration.pace.allowance())
        };
        let finding = rule.map(|rule| (rule, self.journal.screen(cx.world, limit, rule)));
        let limit = match finding {
            None => limit,
            Some((_, Finding::Clear(changes))) => changes,
            Some(_) => 1,
        };
        let is_timed = ration.pace.is_timed();
        let portion = self
            .journal
            .within(limit, |run| !is_timed || timed.contains(run));
        if let Some(waiting) = ration.waiting.filter(|_| portion.has_stretch) {
            waiting.expect_unknown_ids(cx.world);
        }
        let landed = match finding {
            Some((rule, finding @ (Finding::Doomed | Finding::Unknown))) => {
                let is_doomed = finding == Finding::Doomed;
                self.apply_with_care(cx, portion.steps, rule, is_doomed)
            }
            _ => {
                self.apply_steps(cx, portion.steps);
                true
            }
        };
        ration.due -= portion.changes;
        ration.pace.spend(if landed { portion.changes } else { 0 });
        // Without a budget, the root would have died sooner.
        ration.is_exposed |= first.lane == Run::FELLING;
    }

    /// Takes the steps of one change singly, or drops them. Returns whether it has landed.
    fn apply_with_care(
        &mut self,
        cx: &mut Applier,
        steps: usize,
        rule: Rule,
        mut is_doomed: bool,
    ) -> bool {
        for _ in 0..steps {
            if cx.has_stopped() {
                break;
            }
            let run = self.journal.log.pending()[0];
            let mut lane = self.journal.lanes.get_mut(run.lane);
            if !is_doomed && !lane.as_mut().is_some_and(|it| it.hides_parent(cx.world)) {
                self.apply_steps(cx, 1);
                continue;
            }
            self.journal.log.advance(1);
            self.applied_steps += 1;
            match lane {
                Some(lane) if is_doomed => lane.drop_next(cx),
                Some(lane) => is_doomed = !lane.probe_next(cx, rule),
                None => {
                    let (stretch, commands) = self.stretches.take_next();
                    cx.catch(|_| drop(commands));
                    orphans::note_dropped(cx.world, self.journal.adopted_in(stretch));
                }
            }
        }
        cx.tally.add(Outcome::Missed, is_doomed.into());
        !is_doomed
    }
}
