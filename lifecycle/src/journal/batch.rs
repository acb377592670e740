//! Offers the front of the log to the planner, and applies what it admits lane by lane.

use bevy_ecs::world::World;

use super::{Journal, log::Run};
use crate::{
    apply::{Applier, Kind, despawn_batch},
    bundle::UNNAMED,
    plan::{ChangeOrder, Lists, Planner, Verdict, descendants},
};

/// Fewer changes than this do not repay the planning.
const MIN_BATCH: usize = 16;
/// A run of spawns or edits this long is a batch by itself, which needs no search for conflicts.
const LONG_RUN: usize = 256;

/// What planning needs for each buffer.
#[derive(Default)]
pub(super) struct Scratch {
    lists: Lists,
    /// For each lane, one more than its turn in the batch, or zero.
    turns: Vec<usize>,
    /// The lanes of spawns and edits, in the order of their turns.
    shares: Vec<Share>,
    /// How many the lists have held since the buffer was last empty, beside its own changes.
    pub(super) descendants: usize,
}

impl Scratch {
    /// How many changes of the run's lane are in the batch so far.
    fn planned(&self, run: Run) -> usize {
        let turn = self
            .turns
            .get(run.lane as usize)
            .and_then(|turn| turn.checked_sub(1));
        turn.map_or(0, |turn| self.shares[turn].count)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.lists.heap_bytes()
    }
}

/// One lane's part in a batch.
struct Share {
    lane: u32,
    count: usize,
    verdict: Verdict,
}

#[derive(Default)]
struct Batch {
    changes: usize,
    whole_runs: usize,
    /// Changes taken from the run after those.
    of_last_run: usize,
    /// The lane, and how many of its changes.
    despawns: (u32, usize),
    /// Whether inserts follow one of its spawns. Merging those takes the call order, so only the
    /// despawns are applied as a batch, and the rest stays in the log.
    merges: bool,
}

impl Journal {
    /// Applies a batch of at most `limit` changes from the front of the log, and returns its size.
    /// If there is none worth the trouble, the error is a number of steps to take in order.
    #[inline(always)]
    pub(super) fn apply_batch(
        &mut self,
        cx: &mut Applier,
        scratch: &mut Option<Box<Scratch>>,
        limit: usize,
    ) -> Result<usize, usize> {
        let (mut in_lanes, mut despawns) = (0, (0, 0));
        for run in self
            .log
            .pending()
            .iter()
            .take_while(|run| !run.is_stretch())
        {
            let steps = run.steps().min(limit - in_lanes);
            in_lanes += steps;
            if self.lanes[run.lane].operation().kind == Kind::Despawn {
                despawns = (run.lane, despawns.1 + steps);
            }
            if in_lanes >= limit.min(MIN_BATCH) {
                break;
            }
        }
        if in_lanes >= MIN_BATCH || (despawns.1 > 0 && self.fells_tree(cx.world, despawns)) {
            self.plan_and_apply(cx, scratch.get_or_insert_default(), limit)
        } else {
            Err(in_lanes + 1)
        }
    }

    /// Whether one of the next despawns is a batch by itself.
    #[inline]
    fn fells_tree(&mut self, world: &World, (lane, count): (u32, usize)) -> bool {
        let targets = self.lanes[lane].upcoming(0, count);
        targets
            .iter()
            .any(|&target| descendants(world, target, MIN_BATCH) >= MIN_BATCH)
    }

    #[inline(never)]
    fn plan_and_apply(
        &mut self,
        cx: &mut Applier,
        scratch: &mut Scratch,
        limit: usize,
    ) -> Result<usize, usize> {
        // A change that panicked may have left commands, which must not run inside a batch.
        cx.world.flush();
        if ChangeOrder::is_exact(cx.world) {
            return Err(self.log.pending()[0].steps());
        }
        let mut planner = Planner::take(cx.world);
        planner.swap_lists(&mut scratch.lists);
        let batch = self.plan(cx, &mut planner, scratch, limit);
        scratch.descendants += planner.despawns().descendants();
        let outcome = if batch.changes + planner.despawns().descendants() < MIN_BATCH {
            Err(batch.changes)
        } else {
            self.apply_planned(cx, &mut planner, &scratch.shares, &batch)
        };
        planner.swap_lists(&mut scratch.lists);
        planner.put_back(cx.world);
        outcome
    }

    fn plan(
        &mut self,
        cx: &mut Applier,
        planner: &mut Planner,
        scratch: &mut Scratch,
        limit: usize,
    ) -> Batch {
        planner.begin(cx.world);
        for share in scratch.shares.drain(..) {
            scratch.turns[share.lane as usize] = 0;
        }
        scratch.turns.resize(self.lanes.len(), 0);

        let mut batch = Batch::default();
        while let Some(&run) = self.log.pending().get(batch.whole_runs)
            && !run.is_stretch()
            && batch.changes < limit
        {
            let offered = run.steps().min(limit - batch.changes);
            let lane = &mut self.lanes[run.lane];
            let is_despawn = lane.operation().kind == Kind::Despawn;
            let long = offered >= LONG_RUN && !is_despawn;
            let admitted = if is_despawn {
                let targets = lane.upcoming(batch.despawns.1, offered);
                let admitted = planner.admit_despawns(cx.world, targets, cx.origin.relaxed);
                batch.despawns = (run.lane, batch.despawns.1 + admitted);
                admitted
            } else if !(long && batch.changes > 0)
                && let Some(turn) = self.turn_of(run.lane, cx, planner, scratch)
            {
                let mut offered = offered;
                if self.lanes[run.lane].names_spawns()
                    && self.is_followed(batch.whole_runs, |run| scratch.planned(run))
                {
                    if batch.changes + offered <= MIN_BATCH
                        || (batch.merges && batch.despawns.1 > 0)
                    {
                        batch.merges = true;
                    } else {
                        // The batch is better off without this spawn.
                        offered = offered.min(run.steps() - 1);
                    }
                }
                let lane = &mut self.lanes[run.lane];
                let (spawns, share) = (
                    lane.operation().kind == Kind::Spawn,
                    &mut scratch.shares[turn],
                );
                let targets = lane.upcoming(share.count, offered);
                let admitted = match (spawns, long) {
                    (true, true) => offered,
                    (true, false) => {
                        let named = targets.iter().filter(|&&id| id != UNNAMED);
                        named.for_each(|&id| planner.admit_spawn(id, turn));
                        offered
                    }
                    (false, true) => share.verdict.leading_unseen(cx.world, targets),
                    (false, false) => planner.admit_edits(cx.world, targets, &share.verdict, turn),
                };
                share.count += admitted;
                admitted
            } else {
                0
            };
            batch.changes += admitted;
            if admitted < run.steps() {
                batch.of_last_run = admitted;
                break;
            }
            batch.whole_runs += 1;
            if long {
                break;
            }
        }
        batch
    }

    /// The turn of a lane of spawns or edits, unless it cannot join the batch.
    #[inline]
    fn turn_of(
        &self,
        lane: u32,
        cx: &mut Applier,
        planner: &mut Planner,
        scratch: &mut Scratch,
    ) -> Option<usize> {
        if scratch.turns[lane as usize] == 0 {
            let operation = self.lanes[lane].operation();
            let verdict = operation.judge(cx)?;
            planner
                .admit_lane(&verdict, operation.kind == Kind::Spawn)
                .then_some(())?;
            scratch.shares.push(Share {
                lane,
                count: 0,
                verdict,
            });
            scratch.turns[lane as usize] = scratch.shares.len();
        }
        Some(scratch.turns[lane as usize] - 1)
    }

    fn apply_planned(
        &mut self,
        cx: &mut Applier,
        planner: &mut Planner,
        shares: &[Share],
        batch: &Batch,
    ) -> Result<usize, usize> {
        // Despawns go first, while the rows that were found for them still hold.
        let (lane, despawns) = batch.despawns;
        if despawns > 0 {
            despawn_batch(cx, self.lanes[lane].take(despawns).1, planner);
            cx.doubt();
        }
        if batch.merges {
            if despawns == 0 {
                return Err(batch.changes);
            }
            self.log.strike(lane, batch.whole_runs, batch.of_last_run);
            return Ok(despawns);
        }
        self.log.skip(batch.whole_runs);
        if batch.of_last_run > 0 {
            self.log.advance(batch.of_last_run);
        }
        for share in shares {
            self.lanes[share.lane].apply_share(cx, share.count, planner.row_order());
        }
        cx.doubt();
        Ok(batch.changes)
    }
}
