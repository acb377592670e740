//! Works through the log: in call order, which is right whoever watches, and in batches where a lane
//! is busy enough to try one.

use super::{Journal, batch::Scratch, lane::MIN_SHARE, stretches::Stretches};
use crate::{apply::Applier, bundle::Kind, report::Outcome};

/// After a failed attempt at a batch, twice as many steps are taken in order as the last time, up to
/// this many. Work that never batches thus pays next to nothing for the attempts.
const MAX_BACK_OFF: usize = 1024;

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
        let (mut taken, mut next_attempt, mut back_off) = (0, 0, 1);
        while taken < limit
            && let Some(&run) = self.log.pending().first()
        {
            let Some(lane) = self.lanes.get_mut(run.lane) else {
                self.log.skip(1);
                cx.tally.add(Outcome::Unbatched, run.count as usize);
                stretches.apply_next(cx.world);
                cx.note_bevys_commands();
                taken += 1;
                continue;
            };
            let mut count = (run.count as usize).min(limit - taken);
            if taken < next_attempt {
                count = count.min(next_attempt - taken);
            } else if lane.pending() >= MIN_SHARE
                || (lane.kind() == Kind::Despawn && lane.fells_tree(cx.world, count))
            {
                match self.apply_batch(cx, scratch, limit - taken) {
                    Ok(steps) => (taken, back_off) = (taken + steps, 1),
                    Err(steps) => {
                        next_attempt = taken + steps.max(back_off);
                        back_off = (back_off * 2).min(MAX_BACK_OFF);
                    }
                }
                continue;
            }
            if lane.may_merge() && self.has_bundles_to_merge(run) {
                if let merged @ 1.. = self.apply_merging(cx, limit - taken) {
                    cx.doubt();
                    taken += merged;
                    continue;
                }
                // The run's last spawn may yet be merged with the inserts after it.
                count = count.min((run.count as usize - 1).max(1));
            }
            self.log.advance(count);
            self.lanes[run.lane].apply_in_order(cx, count);
            cx.doubt();
            taken += count;
        }
        taken
    }
}
