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
mod passing;
mod pool;
mod recording;
mod retention;
mod screen;
mod shares;
mod slices;
mod stretches;
mod trees;
mod uniform;

use bevy_ecs::prelude::*;

pub(crate) use self::{
    buffer::{Buffer, Setup},
    log::DirtyFlag,
    pace::Pace,
    pool::{MAX_SPARES, Parcel, Pool, Spares},
    retention::Retention,
    slices::Ration,
    stretches::Lender,
    uniform::{despawn_as_one_command, despawn_now},
};
use self::{
    lane::Lane,
    lanes::Lanes,
    log::{Log, Run},
    trees::Trees,
};
use crate::{apply::Origin, report::StretchMeter};

/// The changes that one producer has recorded. A *producer* is a system, one of its threads, a
/// plain queue, or the handles of a shared queue together.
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
