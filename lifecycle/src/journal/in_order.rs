//! Applies the front of the log in call order, which is right whoever watches.

use bevy_ecs::entity::Entity;

use super::{Journal, log::Run, stretches::Stretches};
use crate::{
    apply::{Applier, Kind},
    bundle::{Effect, UNNAMED},
    report::Outcome,
};

impl Journal {
    /// Takes `wanted` steps, and returns their number. Merging needs no plan, so where that is under
    /// way it goes on, up to `limit`.
    #[inline]
    pub(super) fn apply_in_order(
        &mut self,
        cx: &mut Applier,
        stretches: &mut Stretches,
        wanted: usize,
        limit: usize,
    ) -> usize {
        let mut taken = 0;
        while taken < wanted
            && let Some(&run) = self.log.pending().first()
        {
            let mut count = run.steps().min(wanted - taken);
            if run.is_stretch() {
                self.log.advance(1);
                cx.tally.add(Outcome::Unbatched, run.count as usize);
                stretches.apply_next(cx.world);
            } else {
                if self.lanes[run.lane].may_merge() {
                    let followed = self.is_followed(0, |_| 0);
                    let has_options = self.lanes[run.lane].operation().effect == Effect::Derived;
                    if (has_options || (followed && run.count == 1))
                        && let merged @ 1.. = self.apply_merging(cx, limit - taken)
                    {
                        taken += merged;
                        continue;
                    }
                    if followed && run.count > 1 {
                        count = count.min(run.steps() - 1);
                    }
                }
                self.log.advance(count);
                self.lanes[run.lane].apply_in_order(cx, count);
            }
            cx.doubt();
            taken += count;
        }
        taken
    }

    /// Whether the pending run at `place` ends in a spawn, and the next begins with an insert on
    /// that entity. `skipped` tells how many pending changes of a run's lane come before it.
    #[inline]
    pub(super) fn is_followed(&mut self, place: usize, skipped: impl Fn(Run) -> usize) -> bool {
        if let &[run, next, ..] = &self.log.pending()[place..]
            && self.lanes[run.lane].operation().kind == Kind::Spawn
            && let &[id] = self.lanes[run.lane].upcoming(skipped(run) + run.steps() - 1, 1)
        {
            return self.inserts_on(next, skipped(next), id);
        }
        false
    }

    #[inline]
    fn inserts_on(&mut self, run: Run, skipped: usize, entity: Entity) -> bool {
        self.lanes.get_mut(run.lane).is_some_and(|lane| {
            lane.operation().kind == Kind::Insert && lane.upcoming(skipped, 1) == [entity]
        })
    }

    /// Takes steps for as long as each entity has several bundles that can arrive in one archetype
    /// move, and returns their number.
    #[inline(never)]
    fn apply_merging(&mut self, cx: &mut Applier, limit: usize) -> usize {
        let mut taken = 0;
        while taken < limit
            && let Some((mut lane, target)) = self.begin_row(cx)
        {
            loop {
                self.log.advance(1);
                taken += 1;
                self.lanes[lane].take(1).0.merge(cx);
                if taken < limit
                    && target != UNNAMED
                    && cx.merger().0.is_open()
                    && let Some(&next) = self.log.pending().first()
                    && self.inserts_on(next, 0, target)
                    && !cx.keeps_whole(self.lanes[next.lane].operation())
                {
                    lane = next.lane;
                } else {
                    break;
                }
            }
            let (merger, world) = cx.merger();
            merger.end(world);
        }
        if taken > 0 {
            let (merger, world) = cx.merger();
            merger.write(world);
        }
        taken
    }

    /// Opens a row for the next change, and returns its lane and its entity, unless it would stay
    /// alone there. Such a bundle is faster with its type known.
    #[inline]
    fn begin_row(&mut self, cx: &mut Applier) -> Option<(u32, Entity)> {
        let run = *self.log.pending().first()?;
        let operation = *self.lanes.get_mut(run.lane)?.operation();
        let follower = match operation.effect {
            Effect::Derived => None,
            _ if run.count == 1 && self.is_followed(0, |_| 0) => Some(self.log.pending()[1].lane),
            _ => return None,
        };
        let spawns = operation.kind == Kind::Spawn;
        if !spawns {
            // Whether the target is alive may depend on the spawns that wait.
            let (merger, world) = cx.merger();
            merger.write(world);
        }
        let target = self.lanes[run.lane].next_target(cx.world);
        let accepted = (spawns || cx.world.entities().contains_spawned(target))
            && cx.can_merge(&operation, target);
        if spawns && !accepted {
            self.lanes[run.lane].stop_merging();
        }
        let merges = accepted
            && follower.is_none_or(|lane| cx.can_merge(self.lanes[lane].operation(), target));
        merges.then(|| {
            cx.merger().0.begin(target, spawns);
            (run.lane, target)
        })
    }
}
