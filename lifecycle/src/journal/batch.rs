//! Offers the front of the log to the planner, and applies what it admits lane by lane.

use super::{Journal, lane::MIN_SHARE, log::Run, shares::Scratch};
use crate::{
    apply::{Applier, despawn_batch},
    bundle::Kind,
    plan::{ChangeOrder, Planner},
};

/// Fewer changes than this do not repay the planning.
pub(super) const MIN_BATCH: usize = 16;
/// A run of spawns or edits this long is a batch by itself, which needs no search for conflicts.
const LONG_RUN: usize = 256;

/// The front of the log that the planner has admitted.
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

impl Batch {
    /// Notes a run whose last spawn is followed by inserts, and returns how much of it to offer.
    fn meet_merge(&mut self, run: Run, offered: usize) -> usize {
        if self.changes + offered <= MIN_BATCH || (self.merges && self.despawns.1 > 0) {
            self.merges = true;
            offered
        } else {
            // The batch is better off without this spawn.
            offered.min(run.steps() - 1)
        }
    }
}

impl Journal {
    /// Applies a batch of at most `limit` changes from the front of the log, and returns its size.
    /// If there is none worth the trouble, the error is a number of steps to take in order.
    #[inline(never)]
    pub(super) fn apply_batch(
        &mut self,
        cx: &mut Applier,
        scratch: &mut Option<Box<Scratch>>,
        limit: usize,
    ) -> Result<usize, usize> {
        if cx.after_panic() {
            return Err(1);
        }
        // A lane with a change or two has nothing to gain, and would only have to be judged.
        let (mut in_lanes, mut in_busy_lanes, mut despawns) = (0, 0, (0, 0));
        for run in self
            .log
            .pending()
            .iter()
            .take_while(|run| !run.is_stretch())
        {
            let steps = run.steps().min(limit - in_lanes);
            in_lanes += steps;
            let lane = &self.lanes[run.lane];
            if lane.pending() >= MIN_SHARE {
                in_busy_lanes += steps;
            }
            if lane.kind() == Kind::Despawn {
                despawns = (run.lane, despawns.1 + steps);
            }
            if in_lanes >= limit.min(MIN_BATCH) {
                break;
            }
        }
        let is_long = in_lanes >= MIN_BATCH && in_busy_lanes >= MIN_BATCH / 2;
        let worth_a_plan = match despawns.1 {
            0 => is_long && !self.begins_with_merge(),
            _ => is_long || self.lanes[despawns.0].fells_tree(cx.world, despawns.1),
        };
        if worth_a_plan {
            self.plan_and_apply(cx, scratch.get_or_insert_default(), limit)
        } else {
            Err(if is_long {
                1
            } else {
                in_lanes.min(MIN_BATCH) + 1
            })
        }
    }

    fn begins_with_merge(&mut self) -> bool {
        let run = self.log.pending()[0];
        run.count == 1 && self.lanes[run.lane].may_merge() && self.has_bundles_to_merge(run)
    }

    #[inline(never)]
    fn plan_and_apply(
        &mut self,
        cx: &mut Applier,
        scratch: &mut Scratch,
        limit: usize,
    ) -> Result<usize, usize> {
        // One of Bevy's commands that panicked may have left others, which must not run inside a
        // batch.
        cx.world.flush();
        if ChangeOrder::is_exact(cx.world) {
            return Err(self.log.pending()[0].steps());
        }
        let mut planner = Planner::take(cx.world);
        scratch.swap_lists(&mut planner);
        let batch = self.plan(cx, &mut planner, scratch, limit);
        scratch.descendants += planner.despawns().descendants();
        let outcome = if batch.changes + planner.despawns().descendants() < MIN_BATCH {
            Err(batch.changes)
        } else {
            self.apply_planned(cx, &mut planner, scratch, &batch)
        };
        scratch.swap_lists(&mut planner);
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
        scratch.begin(cx.world, self.lanes.len());

        let mut batch = Batch::default();
        let runs = self.log.pending();
        for &run in runs {
            let offered = run.steps().min(limit - batch.changes);
            let Some(mut lane) = self.lanes.get_mut(run.lane).filter(|_| offered > 0) else {
                break;
            };
            let is_despawn = lane.kind() == Kind::Despawn;
            let long = offered >= LONG_RUN && !is_despawn;
            let admitted = if is_despawn {
                let targets = lane.upcoming(batch.despawns.1, offered);
                let admitted = planner.admit_despawns(cx.world, targets, self.origin.relaxed);
                batch.despawns = (run.lane, batch.despawns.1 + admitted);
                admitted
            } else if !(long && batch.changes > 0)
                && let Some(turn) = scratch.turn_of(run.lane, lane, cx, planner)
            {
                let mut offered = offered;
                if lane.may_merge() {
                    let runs = &runs[batch.whole_runs..];
                    if self.lanes.is_followed(runs, |run| scratch.planned(run)) {
                        offered = batch.meet_merge(run, offered);
                    }
                    lane = &mut self.lanes[run.lane];
                }
                scratch
                    .share(turn)
                    .admit(cx.world, planner, lane, turn, offered, long)
            } else {
                0
            };
            batch.changes += admitted;
            if admitted < run.steps() {
                batch.of_last_run = admitted;
                break;
            }
            batch.whole_runs += 1;
            // Nothing of such a batch would be applied but despawns, and the rest be planned again.
            let is_futile = batch.merges && batch.despawns.1 == 0 && batch.changes > MIN_BATCH;
            if long || is_futile {
                break;
            }
        }
        batch
    }

    fn apply_planned(
        &mut self,
        cx: &mut Applier,
        planner: &mut Planner,
        scratch: &Scratch,
        batch: &Batch,
    ) -> Result<usize, usize> {
        // Despawns go first, while the rows that were found for them still hold.
        let (lane, despawns) = batch.despawns;
        if despawns > 0 {
            despawn_batch(cx, self.lanes[lane].take_despawns(despawns), planner);
            self.lanes[lane].meter.add(cx.tally.lap());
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
        for (lane, count) in scratch.shares() {
            self.lanes[lane].apply_share(cx, count, planner.row_order());
            self.lanes[lane].meter.add(cx.tally.lap());
        }
        cx.doubt();
        Ok(batch.changes)
    }
}
