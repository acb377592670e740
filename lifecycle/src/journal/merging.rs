//! Gives each entity's bundles one archetype move, in call order: a spawn with the inserts that
//! follow it, and an archetype with its optional fields.

use bevy_ecs::entity::Entity;

use super::{Journal, credit::Credit, log::Run};
use crate::{
    apply::Applier,
    bundle::{Effect, Kind, UNNAMED},
};

impl Journal {
    /// Whether the first pending `run` has optional fields, or ends in a spawn that an insert
    /// follows.
    #[inline]
    pub(super) fn has_bundles_to_merge(&mut self, run: Run) -> bool {
        self.lanes[run.lane].operation().effect == Effect::Derived
            || self.lanes.is_followed(self.log.pending(), |_| 0)
    }

    /// Takes steps for as long as each entity has several bundles that can arrive in one archetype
    /// move, and returns their number. That needs no plan, so it goes on up to `limit`.
    #[inline(never)]
    pub(super) fn apply_merging(&mut self, cx: &mut Applier, limit: usize) -> usize {
        let (mut taken, mut accepted, mut started) = (0, None, None);
        while taken < limit
            && let Some((first, target)) = self.begin_row(cx, &mut accepted, limit - taken)
        {
            let mut lane = &mut self.lanes[first];
            loop {
                self.log.advance(1);
                taken += 1;
                lane.merge_next(cx);
                if taken < limit
                    && target != UNNAMED
                    && let Some(run) = self.log.pending().first()
                    && let Some(next) = self.lanes.get_mut(run.lane)
                    && next.inserts_on(0, target)
                    && !next.operation().stays_whole()
                    && cx.merger().0.is_open()
                {
                    lane = next;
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
        let (&run, later) = self.log.pending().split_first()?;
        let lane = self.lanes.get_mut(run.lane)?;
        lane.may_merge().then_some(())?;
        let (spawns, effect) = (lane.kind() == Kind::Spawn, lane.operation().effect);
        let target = lane.next_target(cx.world);
        let follower = match effect {
            Effect::Derived => None,
            _ if run.count > 1 || limit == 1 => return None,
            _ => {
                let next = later.first()?.lane;
                Some((self.lanes.get_mut(next)?.inserts_on(0, target)).then_some(next)?)
            }
        };
        if !spawns {
            // Whether the target is alive may depend on the spawns that wait.
            let (merger, world) = cx.merger();
            merger.write(world);
            world.entities().get_spawned(target).ok()?;
        } else if target != UNNAMED {
            cx.world.entities().check_can_spawn_at(target).ok()?;
        }
        if accepted.replace((run.lane, follower)) != Some((run.lane, follower)) {
            self.accept(cx, run.lane, follower, target)?;
        }
        cx.merger().0.begin(target, spawns);
        Some((run.lane, target))
    }

    #[inline(never)]
    fn accept(
        &mut self,
        cx: &mut Applier,
        first: u32,
        follower: Option<u32>,
        target: Entity,
    ) -> Option<()> {
        let mut accepts = |lane| cx.can_merge(self.lanes[lane].operation(), target);
        if accepts(first) {
            return follower.is_none_or(accepts).then_some(());
        }
        // An insert may have been refused for its entity's sake.
        if self.lanes[first].kind() == Kind::Spawn {
            self.lanes[first].credit().suspend();
        }
        None
    }
}
