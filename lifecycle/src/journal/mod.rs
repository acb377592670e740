//! Holds changes between their recording and their flush: typed lanes, and a log of their order.

mod batch;
mod buffer;
mod in_order;
mod lane;
mod lanes;
mod log;
mod pool;
mod retention;
mod stretches;

use core::panic::Location;

use bevy_ecs::prelude::*;

pub(crate) use self::{
    buffer::{Buffer, Setup, despawn_now},
    log::DirtyFlag,
    pool::{Parcel, Pool, Spares},
    stretches::Lender,
};
use self::{
    lane::{Caller, Lane},
    lanes::Lanes,
    log::{Log, Run},
};
use crate::apply::{Callers, Changes, Despawns, Inserts, Origin, Parts, Removes, Spawns};

/// How many changes go straight to Bevy's commands, once that looks cheaper, before the lanes get
/// another chance.
const BYPASS: u32 = 32;

/// The record of one producer's changes.
pub(crate) struct Journal {
    log: Log,
    lanes: Lanes,
    /// The number of the latest stretch; the first is 1.
    stretches: u32,
    /// Whether the next of Bevy's commands must start a stretch of its own.
    sealed: bool,
    /// Ids reserved for spawns that went through Bevy's commands.
    passed_ids: Vec<Entity>,
    /// Whether a budget may come to divide these changes.
    staged: bool,
    /// How many more changes should go straight to Bevy's commands.
    bypass: u32,
    /// Whether the queue has a budget right now.
    pub(crate) budgeted: bool,
    pub(crate) origin: Origin,
}

impl Journal {
    /// Only a producer that submits to a queue has no flag.
    fn new(flag: Option<DirtyFlag>) -> Self {
        Self {
            staged: flag.is_none(),
            log: Log::new(flag),
            lanes: Lanes::default(),
            stretches: 0,
            sealed: false,
            passed_ids: Vec::new(),
            bypass: 0,
            budgeted: false,
            origin: Origin::default(),
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.log.all().is_empty()
    }

    /// Records a spawn, and returns its place for [`name_spawn`](Self::name_spawn).
    #[inline(always)]
    pub(crate) fn spawn<P: Parts, C: Callers>(&mut self, parts: P, callers: C) -> usize {
        let caller = Caller::new(callers.last(), false);
        self.append(
            caller,
            || Spawns::new(callers),
            |_, spawns| spawns.push(parts),
        )
    }

    /// Gives an id to the spawn that was recorded last.
    #[inline]
    pub(crate) fn name_spawn(&self, place: usize, id: Entity) {
        self.lanes.recent().name(place, id);
    }

    #[inline(always)]
    pub(crate) fn insert<P: Parts, C: Callers>(
        &mut self,
        target: Entity,
        parts: P,
        callers: C,
        attached: bool,
    ) {
        self.append(
            Caller::new(callers.last(), attached),
            || Inserts::new(callers),
            |targets, inserts| {
                targets.push(target);
                inserts.push(parts);
            },
        );
    }

    #[inline(always)]
    pub(crate) fn remove<B: Bundle>(
        &mut self,
        target: Entity,
        location: Option<&'static Location<'static>>,
        attached: bool,
    ) {
        self.append(
            Caller::new(location, attached),
            || Removes::<B>::new(location),
            |targets, _| targets.push(target),
        );
    }

    #[inline(always)]
    pub(crate) fn despawn(&mut self, target: Entity) {
        let caller = Caller::new(None, false);
        self.append(caller, || Despawns, |targets, _| targets.push(target));
    }

    /// Logs one more change in the lane for `C` from `caller`, and lets `store` put it there.
    #[inline(always)]
    fn append<C: Changes, R>(
        &mut self,
        caller: Caller,
        create: impl FnOnce() -> C,
        store: impl FnOnce(&mut Vec<Entity>, &mut C) -> R,
    ) -> R {
        let (targets, changes) = if let Some(run) = self.log.last_mut()
            && run.count < u32::MAX
            && let Some(lane) = self.lanes.get_mut(run.lane)
            && let Some(open) = lane.open(caller)
        {
            run.count += 1;
            open
        } else {
            self.start_run(caller, create)
        };
        store(targets, changes)
    }

    #[inline(never)]
    fn start_run<C: Changes>(
        &mut self,
        caller: Caller,
        create: impl FnOnce() -> C,
    ) -> (&mut Vec<Entity>, &mut C) {
        let (lane, open) = self.lanes.switch(caller, create);
        self.log.push(Run { lane, count: 1 });
        open
    }

    /// Logs a call that goes to Bevy's commands, and returns the number of the stretch it is in.
    #[inline]
    pub(crate) fn stretch(&mut self, attached: bool, unbatched: bool) -> u32 {
        match self.log.last_mut() {
            Some(run) if run.is_stretch() && !self.sealed => {
                run.count = run.count.saturating_add(unbatched.into());
            }
            _ => self.start_stretch(attached, unbatched.into()),
        }
        self.stretches
    }

    #[inline]
    fn start_stretch(&mut self, attached: bool, count: u32) {
        self.sealed = false;
        self.stretches += 1;
        // Lanes and stretches keep taking turns, as in a loop of `spawn(..).with_children(..)`.
        // Nothing can be batched then, and one long stretch is cheaper than many short ones.
        if !self.staged
            && self.stretches > 4
            && matches!(self.log.all(), [.., before, between] if before.is_stretch() && between.count <= 2)
        {
            self.bypass = BYPASS;
        }
        let lane = if attached {
            Run::ATTACHED_STRETCH
        } else {
            Run::STRETCH
        };
        self.log.push(Run { lane, count });
    }

    /// Ends the current stretch, if a budget may have to stop before the next command.
    pub(crate) fn seal_stretch(&mut self) {
        self.sealed |= self.staged;
    }

    /// Whether the next change is better off in Bevy's commands than in its lane.
    #[inline]
    pub(crate) fn bypasses_lanes(&mut self) -> bool {
        let bypasses = self.bypass > 0;
        if bypasses {
            self.bypass -= 1;
        }
        bypasses
    }

    #[inline]
    pub(crate) fn note_passed_id(&mut self, id: Entity) {
        self.passed_ids.push(id);
    }

    fn is_attached(&self, run: Run) -> bool {
        match run.lane {
            Run::STRETCH => false,
            Run::ATTACHED_STRETCH => true,
            lane => self.lanes[lane].is_attached(),
        }
    }

    /// The number of changes left. A spawn is one with all that is attached to it.
    pub(crate) fn len(&self) -> usize {
        self.within(usize::MAX).1
    }

    /// How many steps, and how many changes, fit a budget of changes.
    fn within(&self, budget: usize) -> (usize, usize) {
        let (mut steps, mut changes) = (0, 0);
        for &run in self.log.pending() {
            if self.is_attached(run) {
                steps += run.steps();
                continue;
            }
            let fit = run.steps().min(budget - changes);
            steps += fit;
            changes += fit;
            if fit < run.steps() {
                break;
            }
        }
        (steps, changes)
    }

    /// Forgets the log, all of which is applied, and keeps the lanes' memory.
    #[inline]
    fn rewind(&mut self) {
        if self.log.all().len() < self.lanes.len() {
            for run in self.log.all().iter().filter(|run| !run.is_stretch()) {
                self.lanes[run.lane].rewind();
            }
        } else {
            self.lanes.iter_mut().for_each(Lane::rewind);
        }
        self.log.clear();
        self.passed_ids.clear();
        self.stretches = 0;
        self.bypass = 0;
    }

    /// Every id that was reserved, whether its spawn has been applied or not.
    fn reserved_ids(&mut self) -> impl Iterator<Item = Entity> {
        let in_lanes = self.lanes.iter_mut().flat_map(Lane::reserved_ids);
        in_lanes.chain(self.passed_ids.iter().copied())
    }

    fn heap_bytes(&self) -> usize {
        self.log.heap_bytes()
            + self.lanes.heap_bytes()
            + self.passed_ids.capacity() * size_of::<Entity>()
    }
}
