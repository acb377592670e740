//! A lane: the changes of one kind and one bundle type, from one call in the user's code.

use core::{any::TypeId, cell::RefCell, mem, ops::Range};

use bevy_ecs::{component::StorageType, entity::Entity, world::World};

use super::{batch::MIN_BATCH, credit::Credit};
use crate::{
    apply::{self, Applier, Callers, Fusion, Operation},
    bundle::{Effect, Kind, Owned, Shape, UNNAMED, Values},
    plan::{Audience, ChangeOrder, RowOrder, descendants, is_scattered, look_ahead, sample},
    report::Outcome,
};

/// Fewer changes than this do not repay one of Bevy's batch calls.
pub(super) const MIN_SHARE: usize = 4;
/// How many upcoming targets one decision to look ahead holds for: at least, and at most.
const SURVEY: Range<usize> = 16..1024;

/// Two changes with one key have one kind, and values of one type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LaneKey {
    ty: TypeId,
    /// The callers' address, with the kind and `attached` in its three lowest bits.
    call: u64,
}

impl LaneKey {
    /// `attached` changes are made through the handle of a spawn, and count as part of it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(shape: &Shape, callers: Callers, attached: bool) -> Self {
        Self {
            ty: shape.ty.id,
            call: (callers.address() as u64) << 3
                | (shape.kind() as u64) << 1
                | u64::from(attached),
        }
    }

    /// The half that cannot be read from the shape.
    #[inline]
    pub(super) fn call(self) -> u64 {
        self.call
    }

    #[inline]
    pub(super) fn with_call(shape: &Shape, call: u64) -> Self {
        Self {
            ty: shape.ty.id,
            call,
        }
    }

    #[inline]
    pub(super) fn is_attached(self) -> bool {
        self.call & 1 == 1
    }
}

pub(super) struct Lane {
    key: LaneKey,
    values: Values,
    /// One entity for each change. A spawn lane has them only up to the last id that was asked
    /// for, and asking takes `&self`.
    targets: RefCell<Vec<Entity>>,
    operation: Operation,
    fusion: Fusion,
    credit: Credit,
    /// Whether looking ahead pays, and up to which change that is known.
    scattered: bool,
    surveyed: usize,
    /// How many spawns [`take_landed`](Self::take_landed) has given.
    reported: usize,
    /// The lane that came next the last time, so that a loop over several needs no lookup.
    pub(super) next: u32,
}

impl Lane {
    pub(super) fn new(operation: Operation, attached: bool) -> Self {
        Self {
            key: LaneKey::new(operation.shape, operation.callers, attached),
            values: Values::new(operation.shape),
            targets: RefCell::default(),
            operation,
            fusion: Fusion::default(),
            credit: Credit::FULL,
            scattered: false,
            surveyed: 0,
            reported: 0,
            next: 0,
        }
    }

    #[inline]
    pub(super) fn key(&self) -> LaneKey {
        self.key
    }

    #[inline]
    pub(super) fn operation(&self) -> &Operation {
        &self.operation
    }

    #[inline]
    pub(super) fn kind(&self) -> Kind {
        self.operation.kind
    }

    #[inline]
    pub(super) fn pending(&self) -> usize {
        self.values.pending()
    }

    /// Notes the target of one more change, and returns where its value goes. A spawn has no target.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add(&mut self, target: Option<Entity>) -> &mut Values {
        if let Some(target) = target {
            self.targets.get_mut().push(target);
        }
        &mut self.values
    }

    /// Gives an id to the latest spawn, which is at `place`.
    #[inline]
    pub(super) fn name(&self, place: usize, id: Entity) {
        #[inline(never)]
        fn leave_unnamed(ids: &mut Vec<Entity>, len: usize) {
            ids.resize(len, UNNAMED);
        }

        let mut ids = self.targets.borrow_mut();
        if ids.len() < place {
            leave_unnamed(&mut ids, place);
        }
        ids.push(id);
    }

    /// Every target, applied or not.
    pub(super) fn targets(&mut self) -> &mut Vec<Entity> {
        self.targets.get_mut()
    }

    /// The targets of `count` pending changes, after the first `skipped`.
    #[inline]
    pub(super) fn upcoming(&mut self, skipped: usize, count: usize) -> &[Entity] {
        window(self.targets.get_mut(), self.values.taken() + skipped, count)
    }

    /// Whether the pending change after the first `skipped` is an insert on `entity`.
    #[inline]
    pub(super) fn inserts_on(&mut self, skipped: usize, entity: Entity) -> bool {
        let place = self.values.taken() + skipped;
        self.kind() == Kind::Insert && self.targets.get_mut().get(place) == Some(&entity)
    }

    /// Whether one of the next despawns is a batch by itself.
    #[inline]
    pub(super) fn fells_tree(&mut self, world: &World, count: usize) -> bool {
        let is_large = |&target: &Entity| descendants(world, target, MIN_BATCH) >= MIN_BATCH;
        self.upcoming(0, count).iter().any(is_large)
    }

    /// Gives up the next change, with its target if it has one.
    #[inline]
    pub(super) fn take(&mut self) -> (Option<Entity>, Owned<'_>) {
        let target = self.targets.get_mut().get(self.values.taken()).copied();
        (target, self.values.take())
    }

    /// Counts the next despawns as applied, and returns their targets.
    pub(super) fn take_despawns(&mut self, count: usize) -> &mut [Entity] {
        let start = self.values.taken();
        self.values.skip(count);
        window(self.targets.get_mut(), start, count)
    }

    /// The ids that have been spawned since the last call.
    pub(super) fn take_landed(&mut self) -> &[Entity] {
        if self.kind() != Kind::Spawn {
            return &[];
        }
        let start = mem::replace(&mut self.reported, self.values.taken());
        window(self.targets.get_mut(), start, self.reported - start)
    }

    /// Whether one of its changes could be the first in a merged row.
    #[inline]
    pub(super) fn may_merge(&mut self) -> bool {
        // An insert can follow only a spawn whose id was asked for.
        let names_spawns = self.kind() == Kind::Spawn && !self.targets.get_mut().is_empty();
        (names_spawns || self.operation.effect == Effect::Derived) && self.credit.allows_merging()
    }

    pub(super) fn credit(&mut self) -> &mut Credit {
        &mut self.credit
    }

    /// The entity of the next change. A spawn has none unless its id is wanted.
    #[inline]
    pub(super) fn next_target(&mut self, world: &World) -> Entity {
        match self.targets.get_mut().get_mut(self.values.taken()) {
            Some(id) if *id == UNNAMED && self.operation.kind == Kind::Spawn => {
                *id = world.entity_allocator().alloc();
                *id
            }
            target => target.map_or(UNNAMED, |it| *it),
        }
    }

    #[inline(always)]
    pub(super) fn merge_next(&mut self, cx: &mut Applier) {
        apply::apply_merged(cx, &self.operation, self.values.take());
    }

    /// Whether a batch that begins with the next `count` changes could be long enough.
    #[inline]
    pub(super) fn is_worth_a_plan(&mut self, world: &World, count: usize) -> bool {
        self.pending() >= MIN_SHARE
            || (self.kind() == Kind::Despawn && self.fells_tree(world, count))
    }

    /// Whether the next change needs no fusing, merging or looking ahead.
    #[inline]
    pub(super) fn is_simple(&mut self, world: &World, others_follow: bool) -> bool {
        let merges =
            self.may_merge() && (others_follow || self.operation.effect == Effect::Derived);
        !merges && !self.operation.shape.is_chain() && !self.is_scattered(world)
    }

    /// Applies such a change, for a caller that catches a panic.
    #[inline(always)]
    pub(super) fn try_next(&mut self, cx: &mut Applier) {
        self.count_unbatched(cx, 1, Self::try_uncounted);
    }

    #[inline(always)]
    fn try_uncounted(&mut self, cx: &mut Applier) {
        let target = self.prepare_next(cx);
        apply::try_single(cx, &self.operation, self.values.take(), target, 0);
    }

    /// Applies the next changes in call order, whoever watches.
    #[inline]
    pub(super) fn apply_in_order(&mut self, cx: &mut Applier, count: usize) {
        if count >= MIN_SHARE && self.kind() == Kind::Spawn && self.spawn_batch(cx, count) {
            return;
        }
        self.count_unbatched(cx, count, |lane, cx| match lane.is_scattered(cx.world) {
            true => lane.apply_carefully(cx, count, true),
            false => lane.apply_singly(cx, count),
        });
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

    fn apply_singly(&mut self, cx: &mut Applier, count: usize) {
        if self.operation.shape.is_chain() {
            return self.apply_carefully(cx, count, false);
        }
        let end = self.values.taken() + count;
        while self.values.taken() < end {
            cx.catch(|cx| {
                while self.values.taken() < end {
                    self.try_uncounted(cx);
                }
            });
        }
    }

    /// [`apply_singly`](Self::apply_singly), for chains and for looking ahead.
    #[inline(never)]
    fn apply_carefully(&mut self, cx: &mut Applier, count: usize, looks_ahead: bool) {
        for _ in 0..count {
            if looks_ahead {
                look_ahead(cx.world, self.targets.get_mut(), self.values.taken());
            }
            let target = self.prepare_next(cx);
            let (operation, value) = (&self.operation, self.values.take());
            if value.shape().is_chain() {
                apply::apply_chain(cx, operation, value, target, &mut self.fusion);
            } else {
                apply::apply_single(cx, operation, value, target, 0);
            }
        }
        self.fusion.doubt();
    }

    /// The entity of the next change, which a spawn gets now at the latest.
    #[inline(always)]
    fn prepare_next(&mut self, cx: &mut Applier) -> Entity {
        let target = self.next_target(cx.world);
        if self.kind() == Kind::Despawn {
            let is_watched = || apply::is_despawn_watched(cx.world, target).into();
            cx.tally.add_with(Outcome::Unbatched, is_watched);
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
            self.apply_singly(cx, 1);
            count -= 1;
        }
        self.apply_batch(cx, count);
        true
    }

    /// Applies the lane's share of a planned batch.
    pub(super) fn apply_share(&mut self, cx: &mut Applier, count: usize, order: &mut RowOrder) {
        let targets = window(self.targets.get_mut(), self.values.taken(), count);
        if count >= MIN_SHARE && moves(&self.operation, cx.world, targets, None) {
            order.sort(cx.world, targets, self.values.swapper());
            if count >= SURVEY.start && is_worth_a_look(&self.operation, cx.world, targets) {
                return self.apply_carefully(cx, count, true);
            }
        }
        self.apply_batch(cx, count);
    }

    /// Applies changes that only trusted watchers see, in the order that they are in.
    fn apply_batch(&mut self, cx: &mut Applier, count: usize) {
        let targets = window(self.targets.get_mut(), self.values.taken(), count);
        let kind = self.operation.kind;
        if !self.values.has_batch() || (count < MIN_SHARE && kind != Kind::Spawn) {
            self.apply_singly(cx, count);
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

    /// Empties a lane whose changes are all applied.
    #[inline]
    pub(super) fn rewind(&mut self) {
        if self.values.taken() > 0 {
            self.values.rewind();
            self.targets.get_mut().clear();
            self.surveyed = 0;
            self.reported = 0;
            self.fusion = Fusion::default();
            self.credit.end_flush();
        }
    }

    /// The ids that this lane reserved.
    pub(super) fn reserved_ids(&mut self) -> impl Iterator<Item = Entity> {
        let ids = match self.kind() {
            Kind::Spawn => &self.targets.get_mut()[..],
            Kind::Insert | Kind::Remove | Kind::Despawn => &[],
        };
        ids.iter().copied().filter(|&id| id != UNNAMED)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.values.heap_bytes() + self.targets.borrow().capacity() * size_of::<Entity>()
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

#[inline]
fn window(targets: &mut [Entity], start: usize, count: usize) -> &mut [Entity] {
    let end = targets.len().min(start + count);
    &mut targets[start.min(end)..end]
}
