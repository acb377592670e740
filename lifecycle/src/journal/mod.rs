//! Holds changes between their recording and their flush: typed lanes, and a log of their order.

mod batch;
mod buffer;
mod credit;
mod in_order;
mod lane;
mod lanes;
mod log;
mod merging;
mod pace;
mod pool;
mod retention;
mod screen;
mod slices;
mod stretches;
mod trees;

use core::panic::Location;

use bevy_ecs::prelude::*;

pub(crate) use self::{
    buffer::{Buffer, Setup, despawn_as_one_command, despawn_now},
    log::DirtyFlag,
    pace::Pace,
    pool::{MAX_SPARES, Parcel, Pool, Spares},
    retention::Retention,
    slices::Ration,
    stretches::Lender,
};
use self::{
    lane::{Lane, LaneKey},
    lanes::Lanes,
    log::{Log, Run},
    trees::Trees,
};
use crate::{
    apply::{Caller, Callers, Operation, Origin},
    bundle::{End, Kind, Link, Owned, Shape, UNNAMED},
    report::StretchMeter,
};

/// How many changes go straight to Bevy's commands, once that looks cheaper, before the lanes get
/// another chance.
const BYPASS: u32 = 32;

/// Up to so many stretches, each line gets its own for the report.
const MAX_TIMED_APART: u32 = 4;

/// The front of a log.
#[derive(Default)]
struct Portion {
    steps: usize,
    changes: usize,
    has_stretch: bool,
}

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
    /// Most journals have none, and there can be one for each of thousands of observers.
    trees: Option<Box<Trees>>,
    meter: StretchMeter,
    /// Whether a budget may come to divide these changes.
    staged: bool,
    /// How many more changes should go straight to Bevy's commands.
    bypass: u32,
    /// Whether the queue has a budget right now.
    pub(crate) budgeted: bool,
    pub(crate) origin: &'static Origin,
}

#[expect(
    unsafe_code,
    reason = "a second check of a value's type would cost each change"
)]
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
            trees: None,
            meter: StretchMeter::default(),
            bypass: 0,
            budgeted: false,
            origin: Origin::UNKNOWN,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.log.all().is_empty()
    }

    /// Records a spawn, or else an insert on `target`. Returns the change's place in its lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add<B: Bundle, const SPAWN: bool>(
        &mut self,
        target: Option<Entity>,
        bundle: B,
        caller: Caller,
        attached: bool,
    ) -> usize {
        let lane = self.append(Shape::of::<B, SPAWN>(), Callers::One(caller), attached);
        // SAFETY: The lane has this shape's key, so its values are of the same type: a list of one `B`.
        unsafe { lane.add(target).push(Link(bundle, End)) }
    }

    /// [`add`](Self::add), for any change.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_owned(
        &mut self,
        target: Option<Entity>,
        value: Owned,
        callers: Callers,
        attached: bool,
    ) -> usize {
        let lane = self.append(value.shape(), callers, attached);
        // SAFETY: The lane has the key of the value's shape.
        unsafe { lane.add(target).push_owned(value) }
    }

    #[inline]
    pub(crate) fn despawn(&mut self, target: Entity) {
        let nothing = Owned::nothing(Shape::DESPAWN);
        self.add_owned(Some(target), nothing, Callers::QUIET, false);
    }

    /// Tells the report which line has made the change that was recorded last.
    #[inline]
    pub(crate) fn note_call(&mut self, location: &'static Location<'static>) {
        if cfg!(feature = "perf-counters")
            && let Some(&mut run) = self.log.last_mut()
        {
            self.lanes[run.lane]
                .meter
                .note_call(self.origin.system, location);
        }
    }

    /// Gives an id to the spawn that was recorded last, at `place`.
    #[inline]
    pub(crate) fn name_spawn(&self, place: usize, id: Entity) {
        self.lanes.recent().name(place, id);
    }

    /// Logs one more change, and returns the lane for it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append(&mut self, shape: &'static Shape, callers: Callers, attached: bool) -> &mut Lane {
        let key = LaneKey::new(shape, callers, attached);
        if let Some(run) = self.log.last_mut()
            && run.count < u32::MAX
            && self
                .lanes
                .get_mut(run.lane)
                .is_some_and(|it| it.key() == key)
        {
            run.count += 1;
            return &mut self.lanes[run.lane];
        }
        self.start_run(shape, callers, key.call())
    }

    /// `call` is that of the lane's key.
    #[inline(never)]
    fn start_run(&mut self, shape: &'static Shape, callers: Callers, call: u64) -> &mut Lane {
        let key = LaneKey::with_call(shape, call);
        let lane = (self.lanes).switch(key, || Operation::new(shape, callers, self.origin));
        self.log.push(Run { lane, count: 1 });
        &mut self.lanes[lane]
    }

    /// Moves the next `count` changes of another journal's lane to the end of this one.
    fn copy_run(&mut self, from: &mut Lane, count: u32) {
        let index = self.lanes.switch_to_twin(from);
        match self.log.last_mut() {
            Some(run) if run.lane == index && run.count < u32::MAX - count => run.count += count,
            _ => self.log.push(Run { lane: index, count }),
        }
        let lane = &mut self.lanes[index];
        lane.meter.absorb(&mut from.meter);
        let spawns = lane.kind() == Kind::Spawn;
        for _ in 0..count {
            let (target, value) = from.take();
            // SAFETY: The two lanes have one key.
            let place = unsafe { lane.add(target.filter(|_| !spawns)).push_owned(value) };
            if let Some(id) = target.filter(|&id| spawns && id != UNNAMED) {
                lane.name(place, id);
            }
        }
    }

    /// Logs a call that goes to Bevy's commands, and returns the number of the stretch it is in.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(crate) fn stretch(&mut self, attached: bool, unbatched: bool) -> u32 {
        // The report can time only whole stretches. A few more change nothing, where no budget counts them.
        let splits = self.meter.is_new_site()
            && self.stretches < MAX_TIMED_APART
            && self.log.all().last().is_some_and(|it| it.is_stretch())
            && !(attached || self.staged || self.bypass > 0);
        self.sealed |= splits;
        let stretch = self.join_stretch(attached, unbatched);
        self.meter
            .note_call(stretch, self.origin.system, unbatched, splits);
        stretch
    }

    /// The same, without a word to the report.
    #[inline]
    fn join_stretch(&mut self, attached: bool, unbatched: bool) -> u32 {
        // What is attached to a spawn is dropped with that, if its parent dies while it waits.
        let joins = |run: &Run| match run.lane {
            Run::STRETCH => true,
            Run::ATTACHED_STRETCH => attached || !self.staged,
            _ => false,
        };
        match self.log.last_mut() {
            Some(run) if joins(run) && !self.sealed => {
                run.count = run.count.saturating_add(unbatched.into());
            }
            _ if attached => self.start_stretch(Run::ATTACHED_STRETCH, unbatched.into()),
            _ => self.start_stretch(Run::STRETCH, unbatched.into()),
        }
        self.stretches
    }

    #[inline]
    fn start_stretch(&mut self, lane: u32, count: u32) {
        self.sealed = false;
        self.stretches += 1;
        // Lanes and stretches keep taking turns, as in a loop of `spawn(..).with_children(..)`.
        // Nothing can be batched then, and one long stretch is cheaper than many short ones.
        if !self.staged
            && self.stretches - self.meter.splits(MAX_TIMED_APART) > 4
            && matches!(self.log.all(), [.., before, between] if before.is_stretch() && between.count <= 2)
        {
            self.bypass = BYPASS;
        }
        self.log.push(Run { lane, count });
    }

    /// Ends the current stretch, if a budget may have to stop before the next command.
    pub(crate) fn seal_stretch(&mut self) {
        self.sealed |= self.staged;
    }

    /// Sends the first few changes to Bevy's commands. Most observers make only a few, and there can be
    /// thousands of observers, or of their runs that wait, which lanes for each would not repay.
    #[inline]
    pub(crate) fn begin_with_bypass(&mut self) {
        if !self.staged && self.is_empty() {
            self.bypass = BYPASS;
        }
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
            Run::STRETCH | Run::FELLING => false,
            Run::ATTACHED_STRETCH => true,
            lane => self.lanes[lane].key().is_attached(),
        }
    }

    /// The number of changes left. A spawn is one with all that is attached to it.
    pub(crate) fn len(&self) -> usize {
        let runs = self.log.pending().iter();
        (runs
            .filter(|&&run| !self.is_attached(run))
            .map(|run| run.steps()))
        .sum()
    }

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

    /// Adds what the changes have cost to the world's report.
    #[inline]
    fn book(&mut self, world: &mut World) {
        if cfg!(feature = "perf-counters") {
            self.lanes.iter_mut().for_each(|lane| lane.book(world));
            self.meter.book(world);
        }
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
        self.clear_log();
    }

    /// The number of unbatched calls, if there is nothing but one stretch.
    #[inline]
    fn lone_stretch(&self) -> Option<u32> {
        match *self.log.all() {
            [run] if run.is_stretch() => Some(run.count),
            _ => None,
        }
    }

    #[inline]
    fn clear_log(&mut self) {
        self.log.clear();
        self.passed_ids.clear();
        if let Some(trees) = &mut self.trees {
            trees.clear();
        }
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
            + self.meter.heap_bytes()
            + self.trees.as_ref().map_or(0, |it| it.heap_bytes())
            + self.passed_ids.capacity() * size_of::<Entity>()
    }
}
