//! The record of one producer's changes: typed lanes, and a log of runs that keeps their order.

use core::{
    panic::Location,
    sync::atomic::{AtomicBool, Ordering},
};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use super::lane::{Kind, Lane, LaneKey};
use crate::apply::{
    Changes, Despawns, Inserts, Origin, Parts, Removes, Sites, Spawns, UNNAMED, counters,
};

/// Raised by the first change that a system records, for the sync points after it to read.
#[derive(Clone, Default, Debug)]
pub(crate) struct DirtyFlag(Arc<AtomicBool>);

impl DirtyFlag {
    #[inline]
    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn set(&self, raised: bool) {
        self.0.store(raised, Ordering::Release);
    }
}

/// Consecutive changes in one lane, or one stretch of Bevy's own commands.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) lane: u32,
    /// For a stretch, the number of calls that it counts as unbatched.
    pub(super) count: u32,
}

impl Run {
    const STRETCH: u32 = u32::MAX;
    const CHAINED_STRETCH: u32 = u32::MAX - 1;

    #[inline]
    pub(super) fn is_stretch(self) -> bool {
        self.lane >= Self::CHAINED_STRETCH
    }

    /// A stretch cannot be applied in part, so it is one step.
    #[inline]
    pub(super) fn steps(self) -> usize {
        if self.is_stretch() {
            1
        } else {
            self.count as usize
        }
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    pub(super) runs: Vec<Run>,
    /// The first run that is not wholly applied.
    pub(super) next: usize,
    pub(super) lanes: Vec<Lane>,
    index: HashMap<LaneKey, u32>,
    /// The lane used last, even if a stretch or a flush has come since.
    recent: u32,
    /// The number of the latest stretch; the first is 1.
    pub(super) stretches: u32,
    /// Whether the next of Bevy's commands must start a stretch of its own.
    sealed: bool,
    /// Ids reserved for spawns that went through Bevy's commands.
    passed_ids: Vec<Entity>,
    pub(super) flag: Option<DirtyFlag>,
    pub(crate) origin: Origin,
    /// Whether a budget may come to divide these changes.
    pub(crate) staged: bool,
    /// Whether one is set right now.
    pub(crate) budgeted: bool,
    /// How many more changes should go straight to Bevy's commands; see `Outbox::hand_over`.
    pub(crate) pass_through: u32,
}

impl Journal {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Records a spawn, and returns its row for [`name_spawn`](Self::name_spawn).
    #[inline]
    pub(crate) fn spawn<P: Parts, S: Sites>(&mut self, parts: P, sites: S) -> usize {
        let key = LaneKey::of::<(Spawns<P>, S)>(sites.last(), false);
        let lane = self.append(key, Kind::Spawn, || Spawns::<P>::new(sites));
        let values = &mut lane.typed::<Spawns<P>>().values;
        values.push_back(parts);
        values.len() - 1
    }

    /// Gives an id to the spawn that was recorded last.
    #[inline]
    pub(crate) fn name_spawn(&self, row: usize, id: Entity) {
        let mut ids = self.lanes[self.recent as usize].targets.borrow_mut();
        if ids.len() < row {
            ids.resize(row, UNNAMED);
        }
        ids.push(id);
    }

    #[inline]
    pub(crate) fn insert<P: Parts, S: Sites>(
        &mut self,
        target: Entity,
        parts: P,
        sites: S,
        chained: bool,
    ) {
        let key = LaneKey::of::<(Inserts<P>, S)>(sites.last(), chained);
        let lane = self.append(key, Kind::Edit, || Inserts::<P>::new(sites));
        lane.targets.get_mut().push(target);
        lane.typed::<Inserts<P>>().values.push_back(parts);
    }

    #[inline]
    pub(crate) fn remove<B: Bundle>(
        &mut self,
        target: Entity,
        site: Option<&'static Location<'static>>,
        chained: bool,
    ) {
        let key = LaneKey::of::<Removes<B>>(site, chained);
        let lane = self.append(key, Kind::Edit, || Removes::<B>::new(site));
        lane.targets.get_mut().push(target);
    }

    #[inline]
    pub(crate) fn despawn(&mut self, target: Entity) {
        let lane = self.append(LaneKey::of::<Despawns>(None, false), Kind::Despawn, || {
            Despawns
        });
        lane.targets.get_mut().push(target);
    }

    /// Logs one more change in the lane for `key`, and returns the lane.
    #[inline]
    fn append<C: Changes>(
        &mut self,
        key: LaneKey,
        kind: Kind,
        create: impl FnOnce() -> C,
    ) -> &mut Lane {
        if (self.lanes.get(self.recent as usize)).is_none_or(|lane| lane.key != key)
            && !self.turn_to(key)
        {
            self.add_lane(key, kind, Box::new(create()));
        }
        match self.runs.last_mut() {
            Some(run) if run.lane == self.recent && run.count < u32::MAX => run.count += 1,
            _ => self.start_run(self.recent, 1),
        }
        &mut self.lanes[self.recent as usize]
    }

    /// Makes the lane for `key` the recent one, if it exists.
    #[inline]
    fn turn_to(&mut self, key: LaneKey) -> bool {
        match self.lanes.get(self.recent as usize) {
            Some(recent) if self.lanes[recent.successor as usize].key == key => {
                self.recent = recent.successor;
                true
            }
            _ => self.look_up(key),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, key: LaneKey) -> bool {
        let Some(&lane) = self.index.get(&key) else {
            return false;
        };
        self.lanes[self.recent as usize].successor = lane;
        self.recent = lane;
        true
    }

    #[cold]
    fn add_lane(&mut self, key: LaneKey, kind: Kind, changes: Box<dyn Changes>) {
        self.index.insert(key, self.lanes.len() as u32);
        self.lanes.push(Lane::new(key, kind, changes));
        self.look_up(key);
    }

    /// The one path by which an empty journal gains work.
    #[inline]
    fn start_run(&mut self, lane: u32, count: u32) {
        if self.runs.is_empty()
            && let Some(flag) = &self.flag
        {
            flag.set(true);
        }
        self.runs.push(Run { lane, count });
    }

    /// Logs a call that goes to Bevy's commands, and returns the number of the stretch it is in.
    #[inline]
    pub(crate) fn stretch(&mut self, chained: bool, unbatched: bool) -> u32 {
        let calls = u32::from(counters::ENABLED && unbatched);
        match self.runs.last_mut() {
            Some(run) if run.is_stretch() && !self.sealed => {
                run.count = run.count.saturating_add(calls);
            }
            _ => {
                self.sealed = false;
                self.stretches += 1;
                self.start_run(
                    if chained {
                        Run::CHAINED_STRETCH
                    } else {
                        Run::STRETCH
                    },
                    calls,
                );
            }
        }
        self.stretches
    }

    /// Ends the current stretch, so that a budget can stop before the next command.
    pub(crate) fn seal_stretch(&mut self) {
        self.sealed = true;
    }

    #[inline]
    pub(crate) fn note_passed_id(&mut self, id: Entity) {
        self.passed_ids.push(id);
    }

    fn is_chained(&self, run: Run) -> bool {
        match run.lane {
            Run::STRETCH => false,
            Run::CHAINED_STRETCH => true,
            lane => self.lanes[lane as usize].key.is_chained(),
        }
    }

    /// The number of changes left. A spawn is one with all that is chained to it.
    pub(super) fn len(&self) -> usize {
        self.within(usize::MAX).1
    }

    /// How many steps, and how many changes, fit a budget of changes.
    pub(super) fn within(&self, budget: usize) -> (usize, usize) {
        let (mut steps, mut changes) = (0, 0);
        for &run in &self.runs[self.next..] {
            if self.is_chained(run) {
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
    pub(super) fn rewind(&mut self) {
        if self.runs.len() < self.lanes.len() {
            for run in self.runs.iter().filter(|run| !run.is_stretch()) {
                self.lanes[run.lane as usize].rewind();
            }
        } else {
            self.lanes.iter_mut().for_each(Lane::rewind);
        }
        self.runs.clear();
        self.passed_ids.clear();
        self.next = 0;
        self.stretches = 0;
    }

    /// Every id that was reserved, whether its spawn has been applied or not.
    pub(super) fn reserved_ids(&mut self) -> impl Iterator<Item = Entity> {
        let in_lanes = self.lanes.iter_mut().flat_map(Lane::reserved_ids);
        in_lanes.chain(self.passed_ids.iter().copied())
    }

    /// An empty journal for the same producer.
    pub(super) fn successor(&self) -> Self {
        Self {
            flag: self.flag.clone(),
            origin: self.origin,
            staged: self.staged,
            ..Self::default()
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.runs.capacity() * size_of::<Run>()
            + self.passed_ids.capacity() * size_of::<Entity>()
            + self.lanes.iter().map(Lane::heap_bytes).sum::<usize>()
    }
}
