//! Works through the log: in call order, which is right whoever watches, and in batches where a
//! lane is busy enough to try one.

use super::{Journal, lane::MIN_SHARE, log::Run, shares::Scratch, stretches::Stretches};
use crate::{apply::Applier, report::Outcome};

/// After a failed attempt at a batch, twice as many steps are taken in order as the last time, up
/// to this many. Work that never batches thus pays next to nothing for the attempts.
const MAX_BACK_OFF: usize = 1024;

/// Where a flush stands, in steps.
struct Progress {
    taken: usize,
    limit: usize,
    /// No batch is tried before this.
    next_attempt: usize,
    back_off: usize,
}

impl Journal {
    /// Takes up to `limit` steps, and returns their number.
    #[inline(always)]
    pub(super) fn apply(
        &mut self,
        cx: &mut Applier,
        stretches: &mut Stretches,
        scratch: &mut Option<Box<Scratch>>,
        limit: usize,
    ) -> usize {
        let mut progress = Progress {
            taken: 0,
            limit,
            next_attempt: 0,
            back_off: 1,
        };
        cx.tally.start_laps();
        loop {
            let mut next = None;
            cx.catch(|cx| next = self.apply_simple_steps(cx, &mut progress));
            match next {
                Some(run) if run.is_stretch() => {
                    self.log.skip(1);
                    cx.tally.add(Outcome::Unbatched, run.count as usize);
                    let stretch = stretches.apply_next(cx.world);
                    self.meter.add(stretch, cx.tally.lap());
                    cx.note_bevys_commands();
                    progress.taken += 1;
                }
                Some(run) => {
                    self.apply_run(cx, run, scratch, &mut progress);
                    self.lanes[run.lane].meter.add(cx.tally.lap());
                }
                None if cx.after_panic()
                    && !cx.has_stopped()
                    && progress.taken < limit
                    && !self.log.pending().is_empty() => {}
                None => return progress.taken,
            }
        }
    }

    /// Takes steps for as long as there is nothing to do but one call of Bevy's for each, and
    /// returns the run that is next then. This is all that most small flushes need.
    #[inline(always)]
    fn apply_simple_steps(&mut self, cx: &mut Applier, progress: &mut Progress) -> Option<Run> {
        while progress.taken < progress.limit {
            let (&run, later) = self.log.pending().split_first()?;
            if cx.stops_unless(|| self.is_attached(run)) {
                return None;
            }
            let may_batch = progress.taken >= progress.next_attempt;
            let Some(lane) = self.lanes.get_mut(run.lane) else {
                return Some(run);
            };
            if run.count as usize >= MIN_SHARE
                || (may_batch && lane.is_worth_a_plan(cx.world, run.count as usize))
                || !lane.is_simple(cx.world, !later.is_empty())
            {
                return Some(run);
            }
            self.log.advance(1);
            progress.taken += 1;
            lane.try_next(cx);
            lane.meter.add(cx.tally.lap());
        }
        None
    }

    /// Applies some of `run` or a batch that begins with it, or else notes that there is no such
    /// batch.
    #[inline(never)]
    fn apply_run(
        &mut self,
        cx: &mut Applier,
        run: Run,
        scratch: &mut Option<Box<Scratch>>,
        progress: &mut Progress,
    ) {
        cx.doubt();
        let left = progress.limit - progress.taken;
        let mut count = run.steps().min(left);
        if progress.taken < progress.next_attempt {
            count = count.min(progress.next_attempt - progress.taken);
        } else if self.lanes[run.lane].is_worth_a_plan(cx.world, count) {
            match self.apply_batch(cx, scratch, left) {
                Ok(steps) => {
                    progress.taken += steps;
                    progress.back_off = 1;
                    return;
                }
                Err(steps) => {
                    let steps = steps.max(progress.back_off);
                    progress.next_attempt = progress.taken + steps;
                    progress.back_off = (progress.back_off * 2).min(MAX_BACK_OFF);
                    count = count.min(steps);
                }
            }
        }
        if self.lanes[run.lane].may_merge() && self.has_bundles_to_merge(run) {
            if let merged @ 1.. = self.apply_merging(cx, left) {
                progress.taken += merged;
                return;
            }
            // The run's last spawn may yet be merged with the inserts after it.
            count = count.min((run.steps() - 1).max(1));
        }
        self.log.advance(count);
        progress.taken += count;
        self.lanes[run.lane].apply_in_order(cx, count);
    }
}
