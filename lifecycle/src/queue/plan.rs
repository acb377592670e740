//! Finds the longest run of changes whose order nobody can tell, and applies it lane by lane.

use bevy_ecs::entity::Entity;

use super::{
    Journal,
    lane::{Kind, Lane},
};
use crate::apply::{Applier, Company, DespawnBatch, Marks, RowOrder, UNNAMED};

/// Fewer changes than this do not repay the planning.
const MIN_BATCH: usize = 16;
/// Fewer changes than this in one lane of a batch are applied singly.
pub(super) const MIN_SHARE: usize = 4;
/// A run this long is a batch by itself, which needs no search for conflicts.
const LONG_RUN: usize = 256;

/// Scratch space for one batch at a time.
#[derive(Default)]
pub(super) struct Planner {
    /// The batch's lanes, despawns aside, in the order of their first change.
    turns: Vec<u32>,
    despawn_lane: Option<u32>,
    despawns: DespawnBatch,
    /// The entities that the batch changes.
    marks: Marks,
    /// The entity changed last, and the turn of that change's lane.
    previous: Option<(Entity, usize)>,
    pub(super) order: RowOrder,
}

impl Planner {
    /// Applies a batch of at most `limit` changes from the front of the journal, and returns its
    /// size. If there is none worth the trouble, the error is a number of steps to take in order.
    #[inline]
    pub(super) fn apply_batch(
        &mut self,
        cx: &mut Applier,
        journal: &mut Journal,
        limit: usize,
    ) -> Result<usize, usize> {
        let mut in_lanes = 0;
        for run in journal.runs[journal.next..]
            .iter()
            .take_while(|run| !run.is_stretch())
        {
            in_lanes += run.steps();
            if in_lanes.min(limit) >= MIN_BATCH {
                return self.plan_and_apply(cx, journal, limit);
            }
            if in_lanes >= limit {
                break;
            }
        }
        Err(in_lanes + 1)
    }

    #[inline(never)]
    fn plan_and_apply(
        &mut self,
        cx: &mut Applier,
        journal: &mut Journal,
        limit: usize,
    ) -> Result<usize, usize> {
        // A change that panicked may have left commands, which must not run inside a batch.
        cx.world.flush();
        let plan = self.plan(cx, journal, limit);
        if plan.changes < MIN_BATCH {
            for &lane in self.turns.iter().chain(&self.despawn_lane) {
                journal.lanes[lane as usize].planned = 0;
            }
            return Err(plan.changes + 1);
        }
        journal.next += plan.whole_runs;
        if plan.of_last_run > 0 {
            journal.runs[journal.next].count -= plan.of_last_run as u32;
        }

        // Despawns go first, while the rows that were found for them still hold.
        if let Some(lane) = self.despawn_lane {
            let lane = &mut journal.lanes[lane as usize];
            let count = core::mem::take(&mut lane.planned);
            let (_, targets) = lane.take(count);
            self.despawns
                .apply(cx, targets, &mut self.marks, &mut self.order);
        }
        for &lane in &self.turns {
            let lane = &mut journal.lanes[lane as usize];
            let count = core::mem::take(&mut lane.planned);
            let (changes, targets) = lane.take(count);
            if count < MIN_SHARE {
                changes.apply_singly(cx, targets, count);
            } else {
                changes.apply_batch(cx, targets, count, &mut self.order);
            }
        }
        Ok(plan.changes)
    }

    fn plan(&mut self, cx: &mut Applier, journal: &mut Journal, limit: usize) -> Plan {
        let runs = &journal.runs[journal.next..];
        self.turns.clear();
        self.despawn_lane = None;
        self.despawns.reset();
        self.marks.reset(cx.world, runs.len());
        self.previous = None;

        let mut plan = Plan::default();
        for run in runs.iter().take_while(|run| !run.is_stretch()) {
            let lane = &mut journal.lanes[run.lane as usize];
            let offered = run.steps().min(limit - plan.changes);
            let long = offered >= LONG_RUN;
            if offered == 0 || (long && plan.changes > 0) {
                break;
            }
            let admitted = if lane.kind == Kind::Despawn {
                self.admit_despawns(cx, run.lane, lane, offered)
            } else if lane.planned == 0 && !self.admit_lane(cx, run.lane, lane) {
                0
            } else if long {
                offered
            } else {
                self.admit_independent(lane, offered)
            };
            lane.planned += admitted;
            plan.changes += admitted;
            if admitted < run.steps() {
                plan.of_last_run = admitted;
                break;
            }
            plan.whole_runs += 1;
            if long {
                break;
            }
        }
        plan
    }

    fn admit_lane(&mut self, cx: &mut Applier, index: u32, lane: &mut Lane) -> bool {
        let admitted = !self.despawns.is_watched() && lane.is_quiet(cx);
        if admitted {
            lane.turn = self.turns.len();
            self.turns.push(index);
        }
        admitted
    }

    /// Admits changes up to the first that would overtake another to the same entity.
    #[inline]
    fn admit_independent(&mut self, lane: &mut Lane, offered: usize) -> usize {
        let turn = lane.turn;
        for (admitted, &target) in lane.upcoming(offered).iter().enumerate() {
            if target == UNNAMED {
                continue;
            }
            // Consecutive changes to one entity stay in order if their lanes take turns in it.
            if !self.marks.insert(target)
                && self
                    .previous
                    .is_none_or(|(entity, before)| entity != target || before > turn)
            {
                return admitted;
            }
            self.previous = Some((target, turn));
        }
        offered
    }

    #[inline]
    fn admit_despawns(
        &mut self,
        cx: &Applier,
        index: u32,
        lane: &mut Lane,
        offered: usize,
    ) -> usize {
        if self.despawn_lane.replace(index).is_none() {
            self.order.reset(cx.world);
            self.order.reserve(offered);
        }
        let company = if offered >= LONG_RUN {
            Company::None
        } else if self.turns.is_empty() {
            Company::Despawns
        } else {
            Company::Others
        };
        let targets = lane.upcoming(offered);
        self.despawns
            .admit(cx, targets, company, &mut self.marks, &mut self.order)
    }

    /// Counts the distinct `targets` that are alive.
    pub(super) fn count_alive(
        &mut self,
        world: &bevy_ecs::world::World,
        targets: &[Entity],
    ) -> usize {
        self.marks.reset(world, 0);
        let alive = targets
            .iter()
            .filter(|&&target| world.entities().get_spawned(target).is_ok());
        alive.filter(|&&target| self.marks.insert(target)).count()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.order.heap_bytes() + self.marks.heap_bytes()
    }
}

#[derive(Default)]
struct Plan {
    changes: usize,
    whole_runs: usize,
    /// Changes taken from the run after those.
    of_last_run: usize,
}
