//! Applies the front of the log in call order, which is right whoever watches.

use bevy_ecs::entity::Entity;

use super::{Journal, log::Run, stretches::Stretches};
use crate::{
    apply::{Applier, Credit},
    bundle::{Effect, Kind, UNNAMED},
    report::Outcome,
};

impl Journal {
    /// Takes `wanted` steps, and returns their number. Merging needs no plan, so where that is under
    /// way it goes on, up to `limit`.
    #[inline(always)]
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
            let count = run.steps().min(wanted - taken);
            taken += match self.lanes.get_mut(run.lane) {
                None => {
                    self.log.advance(1);
                    cx.tally.add(Outcome::Unbatched, run.count as usize);
                    stretches.apply_next(cx.world);
                    cx.after_panic = false;
                    1
                }
                Some(lane) => {
                    if lane.may_merge() {
                        self.apply_mergeable(cx, run, count, limit - taken)
                    } else {
                        self.log.advance(count);
                        lane.apply_in_order(cx, count);
                        count
                    }
                }
            };
            cx.doubt();
        }
        taken
    }

    /// Merges what it can, or else takes up to `count` steps of `run`, and returns their number.
    #[inline(never)]
    fn apply_mergeable(
        &mut self,
        cx: &mut Applier,
        run: Run,
        mut count: usize,
        limit: usize,
    ) -> usize {
        if let merged @ 1.. = self.apply_merging(cx, limit) {
            return merged;
        }
        if run.count > 1 && self.is_followed() {
            count = count.min(run.steps() - 1);
        }
        self.log.advance(count);
        self.lanes[run.lane].apply_in_order(cx, count);
        count
    }

    /// Whether the first pending run ends in a spawn that an insert follows.
    #[inline]
    pub(super) fn is_followed(&mut self) -> bool {
        self.lanes.is_followed(self.log.pending(), |_| 0)
    }

    /// Takes steps for as long as each entity has several bundles that can arrive in one archetype
    /// move, and returns their number.
    #[inline]
    fn apply_merging(&mut self, cx: &mut Applier, limit: usize) -> usize {
        let (mut taken, mut accepted, mut started) = (0, None, None);
        while taken < limit
            && let Some((first, target)) = self.begin_row(cx, &mut accepted, limit - taken)
        {
            let mut lane = first;
            loop {
                self.log.advance(1);
                taken += 1;
                self.lanes[lane].merge_next(cx);
                if taken < limit
                    && target != UNNAMED
                    && let Some(&next) = self.log.pending().first()
                    && self.lanes.inserts_on(next, 0, target)
                    && cx.merger().0.is_open()
                    && !self.lanes[next.lane].operation().stays_whole()
                {
                    lane = next.lane;
                } else {
                    break;
                }
            }
            let (merger, world) = cx.merger();
            (self.lanes[first].credit()).earn(merger.end(world) as i32 - Credit::ROW);
            started = Some(first);
        }
        if let Some(lane) = started {
            self.lanes[lane].credit().earn(-Credit::START);
            let (merger, world) = cx.merger();
            merger.write(world);
        }
        taken
    }

    /// Opens a row for the next change, and returns its lane and its entity, unless it would stay
    /// alone there. Such a bundle is faster with its type known.
    ///
    /// `accepted` holds the lanes of the last row's first changes. They need no second look, since
    /// the merger asks about each bundle anyway.
    #[inline]
    fn begin_row(
        &mut self,
        cx: &mut Applier,
        accepted: &mut Option<(u32, Option<u32>)>,
        limit: usize,
    ) -> Option<(u32, Entity)> {
        let run = *self.log.pending().first()?;
        let lane = self.lanes.get_mut(run.lane)?;
        lane.may_merge().then_some(())?;
        let operation = *lane.operation();
        let follower = match operation.effect {
            Effect::Derived => None,
            _ if run.count == 1 && limit > 1 && self.is_followed() => {
                Some(self.log.pending()[1].lane)
            }
            _ => return None,
        };
        let target = self.lanes[run.lane].next_target(cx.world);
        let spawns = operation.kind == Kind::Spawn;
        if spawns {
            (target == UNNAMED || cx.world.entities().check_can_spawn_at(target).is_ok())
                .then_some(())?;
        } else {
            // Whether the target is alive may depend on the spawns that wait.
            let (merger, world) = cx.merger();
            merger.write(world);
            world.entities().get_spawned(target).ok()?;
        }
        if accepted.replace((run.lane, follower)) != Some((run.lane, follower)) {
            if !cx.can_merge(&operation, target) {
                // An insert may have been refused for its entity's sake.
                if spawns {
                    self.lanes[run.lane].credit().suspend();
                }
                return None;
            }
            if follower.is_some_and(|lane| !cx.can_merge(self.lanes[lane].operation(), target)) {
                return None;
            }
        }
        cx.merger().0.begin(target, spawns);
        Some((run.lane, target))
    }
}
