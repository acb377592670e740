//! The record of one producer's changes: typed lanes, and a log of runs that keeps their order.

use core::{
    mem,
    panic::Location,
    sync::atomic::{AtomicBool, Ordering},
};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;

use super::lane::{CallSite, Kind, Lane, LaneKey};
use crate::apply::{
    Changes, Despawns, Inserts, Origin, Parts, Removes, Sites, Spawns, UNNAMED, counters,
};

/// How many changes go straight to Bevy's commands, once that looks cheaper, before the lanes get
/// another chance.
pub(super) const PASS_THROUGH: u32 = 32;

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
    /// That lane's successor.
    expected: u32,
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
    /// How many more changes should go straight to Bevy's commands.
    pub(crate) pass_through: u32,
}

impl Journal {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Records a spawn, and returns its row for [`name_spawn`](Self::name_spawn).
    #[inline(always)]
    pub(crate) fn spawn<P: Parts, S: Sites>(&mut self, parts: P, sites: S) -> usize {
        let site = CallSite::new(sites.last(), false);
        self.append(
            site,
            Kind::Spawn,
            || Spawns::new(sites),
            |_, spawns| {
                spawns.values.push_back(parts);
                spawns.values.len() - 1
            },
        )
    }

    /// Gives an id to the spawn that was recorded last.
    #[inline]
    pub(crate) fn name_spawn(&self, row: usize, id: Entity) {
        let mut ids = self.lanes[self.recent as usize].targets.borrow_mut();
        if ids.len() < row {
            leave_unnamed(&mut ids, row);
        }
        ids.push(id);
    }

    #[inline(always)]
    pub(crate) fn insert<P: Parts, S: Sites>(
        &mut self,
        target: Entity,
        parts: P,
        sites: S,
        chained: bool,
    ) {
        let site = CallSite::new(sites.last(), chained);
        self.append(
            site,
            Kind::Edit,
            || Inserts::new(sites),
            |targets, inserts| {
                targets.push(target);
                inserts.values.push_back(parts);
            },
        );
    }

    #[inline(always)]
    pub(crate) fn remove<B: Bundle>(
        &mut self,
        target: Entity,
        location: Option<&'static Location<'static>>,
        chained: bool,
    ) {
        let site = CallSite::new(location, chained);
        self.append(
            site,
            Kind::Edit,
            || Removes::<B>::new(location),
            |targets, _| targets.push(target),
        );
    }

    #[inline(always)]
    pub(crate) fn despawn(&mut self, target: Entity) {
        let site = CallSite::new(None, false);
        self.append(
            site,
            Kind::Despawn,
            || Despawns,
            |targets, _| targets.push(target),
        );
    }

    /// Logs one more change in the lane for `C` at `site`, and lets `store` put it there.
    #[inline(always)]
    fn append<C: Changes, R>(
        &mut self,
        site: CallSite,
        kind: Kind,
        create: impl FnOnce() -> C,
        store: impl FnOnce(&mut Vec<Entity>, &mut C) -> R,
    ) -> R {
        let (targets, changes) = if let Some(run) = self.runs.last_mut()
            && run.count < u32::MAX
            && let Some(lane) = self.lanes.get_mut(run.lane as usize)
            && let Some(open) = lane.open(site)
        {
            run.count += 1;
            open
        } else {
            self.switch_lane(site, kind, create)
        };
        store(targets, changes)
    }

    /// Starts a run of one change.
    #[inline(never)]
    fn switch_lane<C: Changes>(
        &mut self,
        site: CallSite,
        kind: Kind,
        create: impl FnOnce() -> C,
    ) -> (&mut Vec<Entity>, &mut C) {
        let key = LaneKey::of::<C>(site);
        if (self.lanes.get(self.expected as usize)).is_none_or(|lane| lane.key() != key)
            && !self.expect_lane(key)
        {
            self.add_lane(site, kind, create);
        }
        let lane = &mut self.lanes[self.expected as usize];
        self.recent = mem::replace(&mut self.expected, lane.successor);
        let open = lane.open(site).expect("the lane was found by this key");
        start_run(&mut self.runs, self.flag.as_ref(), self.recent, 1);
        open
    }

    /// Makes the lane for `key` the successor of the recent one, if it exists.
    #[cold]
    fn expect_lane(&mut self, key: LaneKey) -> bool {
        let Some(&lane) = self.index.get(&key) else {
            return false;
        };
        self.lanes[self.recent as usize].successor = lane;
        self.expected = lane;
        true
    }

    #[cold]
    #[inline(never)]
    fn add_lane<C: Changes>(&mut self, site: CallSite, kind: Kind, create: impl FnOnce() -> C) {
        let key = LaneKey::of::<C>(site);
        self.index.insert(key, self.lanes.len() as u32);
        self.lanes.push(Lane::new(site, kind, create()));
        self.expect_lane(key);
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
                if self.alternates() {
                    self.pass_through = PASS_THROUGH;
                }
                let lane = if chained {
                    Run::CHAINED_STRETCH
                } else {
                    Run::STRETCH
                };
                start_run(&mut self.runs, self.flag.as_ref(), lane, calls);
            }
        }
        self.stretches
    }

    /// Whether lanes and stretches keep taking turns, as in a loop of `spawn(..).with_children(..)`.
    /// Nothing can be batched then, and one long stretch is cheaper than many short ones.
    #[inline]
    fn alternates(&self) -> bool {
        !self.staged
            && self.stretches > 4
            && matches!(self.runs[..], [.., before, between] if before.is_stretch() && between.count <= 2)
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
            lane => self.lanes[lane as usize].key().site.is_chained(),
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
        self.pass_through = 0;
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

#[inline(never)]
fn leave_unnamed(ids: &mut Vec<Entity>, rows: usize) {
    ids.resize(rows, UNNAMED);
}

/// The one path by which an empty journal gains work.
#[inline]
fn start_run(runs: &mut Vec<Run>, flag: Option<&DirtyFlag>, lane: u32, count: u32) {
    if runs.is_empty()
        && let Some(flag) = flag
    {
        flag.set(true);
    }
    runs.push(Run { lane, count });
}
