//! The ways in which a lane's next changes can be applied.

use core::ops::Range;

use bevy_ecs::{component::StorageType, entity::Entity, world::World};

use super::{Lane, MIN_SHARE, window};
use crate::{
    abandoned::Abandoned,
    apply::{self, Applier, Operation},
    bundle::{Effect, Kind, ParentPlace, UNNAMED},
    orphans::Rule,
    plan::{Audience, ChangeOrder, RowOrder, is_scattered, look_ahead, sample},
    report::Outcome,
};

/// How many upcoming targets one decision to look ahead holds for: at least, and at most.
const SURVEY: Range<usize> = 16..1024;

impl Lane {
    #[inline(always)]
    pub(in crate::journal) fn merge_next(&mut self, cx: &mut Applier) {
        apply::apply_merged(cx, &self.operation, self.values.take());
    }

    /// Whether a batch that begins with the next `count` changes could be long enough.
    #[inline]
    pub(in crate::journal) fn is_worth_a_plan(&mut self, world: &World, count: usize) -> bool {
        self.pending() >= MIN_SHARE
            || (self.kind() == Kind::Despawn && self.fells_tree(world, count))
    }

    /// Whether the next change needs no fusing, merging or looking ahead.
    #[inline]
    pub(in crate::journal) fn is_simple(&mut self, world: &World, others_follow: bool) -> bool {
        let merges =
            self.may_merge() && (others_follow || self.operation.effect == Effect::Derived);
        !merges && !self.operation.shape.is_chain() && !self.is_scattered(world)
    }

    /// Applies such a change, for a caller that catches a panic.
    #[inline(always)]
    pub(in crate::journal) fn try_next(&mut self, cx: &mut Applier) {
        self.count_unbatched(cx, 1, Self::try_uncounted);
    }

    #[inline(always)]
    fn try_uncounted(&mut self, cx: &mut Applier) {
        let target = self.prepare_next(cx);
        apply::try_single(cx, &self.operation, self.values.take(), target, 0);
    }

    /// Applies the next changes in call order, whoever watches.
    #[inline]
    pub(in crate::journal) fn apply_in_order(&mut self, cx: &mut Applier, count: usize) {
        if count >= MIN_SHARE && self.kind() == Kind::Spawn && self.spawn_batch(cx, count) {
            return;
        }
        let may_stop = !self.key.is_attached();
        self.count_unbatched(cx, count, |lane, cx| match lane.is_scattered(cx.world) {
            true => lane.apply_each(cx, count, true, may_stop),
            false => lane.apply_singly(cx, count, may_stop),
        });
    }

    /// Whether the next change has a parent that can be seen only by taking it apart.
    pub(in crate::journal) fn hides_parent(&mut self, world: &mut World) -> bool {
        self.values.parent_place(world) == ParentPlace::Unknown
    }

    /// Applies such a change, and returns whether it has landed.
    pub(in crate::journal) fn probe_next(&mut self, cx: &mut Applier, rule: Rule) -> bool {
        let target = self.prepare_next(cx);
        let lands = apply::apply_probing(cx, &self.operation, self.values.take(), target, rule);
        if !lands {
            Abandoned::free_one(cx.world, target);
        }
        lands
    }

    /// Drops the next change, and frees the id of a spawn.
    pub(in crate::journal) fn drop_next(&mut self, cx: &mut Applier) {
        let spawns = self.kind() == Kind::Spawn;
        let (target, value) = self.take();
        cx.catch(|_| drop(value));
        if let Some(id) = target.filter(|&id| spawns && id != UNNAMED) {
            Abandoned::free_one(cx.world, id);
        }
    }

    /// Counts those of the next changes that take a slow path, and lets `apply` make them.
    #[inline(always)]
    fn count_unbatched(
        &mut self,
        cx: &mut Applier,
        count: usize,
        apply: impl FnOnce(&mut Self, &mut Applier),
    ) {
        // A despawn is judged by its entity, as it is applied.
        let (start, mut counted) = (self.values.taken(), self.kind() == Kind::Despawn);
        let mut unbatched = |lane: &mut Self, world: &World| {
            let targets = window(lane.targets.get_mut(), start, count);
            let unbatched = (!counted).then(|| lane.operation.unbatched(world, targets, count))?;
            counted = unbatched.is_some();
            unbatched
        };
        (cx.tally).add_with(Outcome::Unbatched, || {
            unbatched(self, cx.world).unwrap_or(0)
        });
        apply(self, cx);
        // The first change of a bundle type is what registers it.
        (cx.tally).add_with(Outcome::Unbatched, || {
            unbatched(self, cx.world).unwrap_or(0)
        });
    }

    /// With `may_stop`, each step is a change of its own, before which a clear can end the flush.
    fn apply_singly(&mut self, cx: &mut Applier, count: usize, may_stop: bool) {
        if self.operation.shape.is_chain() {
            return self.apply_each(cx, count, false, may_stop);
        }
        let end = self.values.taken() + count;
        while self.values.taken() < end && !cx.has_stopped() {
            cx.catch(|cx| {
                while self.values.taken() < end && !cx.stops_unless(|| !may_stop) {
                    self.try_uncounted(cx);
                }
            });
        }
    }

    /// [`apply_singly`](Self::apply_singly), with more to do for each change: fusing, or looking
    /// ahead.
    #[inline(never)]
    fn apply_each(&mut self, cx: &mut Applier, count: usize, looks_ahead: bool, may_stop: bool) {
        for _ in 0..count {
            if cx.stops_unless(|| !may_stop) {
                break;
            }
            if looks_ahead {
                look_ahead(cx.world, self.targets.get_mut(), self.values.taken());
            }
            let target = self.prepare_next(cx);
            let value = self.values.take();
            apply::apply_change(cx, &self.operation, value, target, &mut self.fusion);
        }
        self.fusion.doubt();
    }

    /// The entity of the next change, which a spawn gets now at the latest.
    #[inline(always)]
    fn prepare_next(&mut self, cx: &mut Applier) -> Entity {
        let target = self.next_target(cx.world);
        if self.kind() == Kind::Despawn {
            cx.tally
                .note_watched_despawn(|| apply::watched_archetype(cx.world, target));
        }
        if target == UNNAMED && self.kind() == Kind::Spawn {
            return cx.world.entity_allocator().alloc();
        }
        target
    }

    /// Spawns need no plan to gain from a batch. Returns whether they could have one.
    #[inline(never)]
    fn spawn_batch(&mut self, cx: &mut Applier, mut count: usize) -> bool {
        let verdict = self.operation.judge(cx, true);
        if verdict.is_none_or(|verdict| verdict.audience() == Audience::Anybody) {
            return false;
        }
        if self.operation.shape.is_chain() && ChangeOrder::is_exact(cx.world) {
            // A chain that goes part by part once creates the archetypes that the others skip.
            self.apply_singly(cx, 1, false);
            count -= 1;
        }
        self.apply_batch(cx, count);
        true
    }

    /// Applies the lane's share of a planned batch.
    pub(in crate::journal) fn apply_share(
        &mut self,
        cx: &mut Applier,
        count: usize,
        order: &mut RowOrder,
    ) {
        let targets = window(self.targets.get_mut(), self.values.taken(), count);
        if count >= MIN_SHARE && moves(&self.operation, cx.world, targets, None) {
            order.sort(cx.world, targets, self.values.swapper());
            if count >= SURVEY.start && is_worth_a_look(&self.operation, cx.world, targets) {
                return self.apply_each(cx, count, true, false);
            }
        }
        self.apply_batch(cx, count);
    }

    /// Applies changes that only trusted watchers see, in the order that they are in.
    fn apply_batch(&mut self, cx: &mut Applier, count: usize) {
        let targets = window(self.targets.get_mut(), self.values.taken(), count);
        let kind = self.operation.kind;
        if !self.values.has_batch() || (count < MIN_SHARE && kind != Kind::Spawn) {
            self.apply_singly(cx, count, false);
        } else if kind == Kind::Spawn {
            apply::spawn_batch(cx, &self.operation, &mut self.values, targets, count);
        } else {
            apply::insert_batch(cx, &self.operation, &mut self.values, targets);
        }
    }

    /// Goes by the lane's targets, so it works as well where other lanes come between them.
    #[inline]
    fn is_scattered(&mut self, world: &World) -> bool {
        if self.targets.get_mut().len() < SURVEY.start {
            return false;
        }
        if self.values.taken() >= self.surveyed {
            self.survey(world);
        }
        self.scattered
    }

    #[cold]
    fn survey(&mut self, world: &World) {
        let targets = window(self.targets.get_mut(), self.values.taken(), SURVEY.end);
        self.surveyed = self.values.taken() + SURVEY.end;
        self.scattered = is_worth_a_look(&self.operation, world, targets);
    }
}

fn moves(
    operation: &Operation,
    world: &World,
    targets: &[Entity],
    storage: Option<StorageType>,
) -> bool {
    operation.kind != Kind::Spawn
        && sample(targets).any(|pair| operation.moves(world, pair[0], storage))
}

fn is_worth_a_look(operation: &Operation, world: &World, targets: &[Entity]) -> bool {
    is_scattered(world, targets) && moves(operation, world, targets, Some(StorageType::Table))
}
