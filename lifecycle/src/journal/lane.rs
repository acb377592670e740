//! A lane: the changes of one kind and one bundle type, from one call in the user's code.

use core::{any::TypeId, cell::RefCell, ops::Range, panic::Location, ptr};

use bevy_ecs::{component::StorageType, entity::Entity, world::World};

use crate::{
    apply::{Applier, Changes, Kind, Operation},
    bundle::{Effect, UNNAMED},
    plan::{Audience, ChangeOrder, RowOrder, is_scattered, look_ahead, sample},
    report::Outcome,
};

/// Fewer changes than this do not repay one of Bevy's batch calls.
const MIN_SHARE: usize = 4;
/// How many upcoming targets one decision to look ahead holds for: at least, and at most.
const SURVEY: Range<usize> = 16..1024;

/// How much a lane may lose by merging, and for how many flushes it then stops.
const MAX_CREDIT: i32 = 64;

/// A location's address. Locations are aligned, which leaves the lowest bit for `attached`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Caller(usize);

impl Caller {
    /// `attached` changes are made through the handle of a spawn, and count as part of it.
    #[inline]
    pub(super) fn new(location: Option<&'static Location<'static>>, attached: bool) -> Self {
        Self(location.map_or(0, |location| ptr::from_ref(location).addr()) | usize::from(attached))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LaneKey {
    ty: TypeId,
    caller: Caller,
}

impl LaneKey {
    #[inline]
    pub(super) fn of<C: Changes>(caller: Caller) -> Self {
        Self {
            ty: TypeId::of::<C>(),
            caller,
        }
    }
}

pub(super) struct Lane {
    key: LaneKey,
    changes: Box<dyn Changes>,
    /// One entity for each change. A spawn lane has them only up to the last id that was asked
    /// for, and asking takes `&self`.
    targets: RefCell<Vec<Entity>>,
    operation: Operation,
    applied: usize,
    /// Merging is tried while this is positive. Below that, it counts the flushes of a break.
    credit: i32,
    /// Whether looking ahead pays, and up to which change that is known.
    scattered: bool,
    surveyed: usize,
    /// The lane that came next the last time, so that a loop over several needs no lookup.
    pub(super) next: u32,
}

impl Lane {
    pub(super) fn new<C: Changes>(caller: Caller, changes: C) -> Self {
        Self {
            key: LaneKey::of::<C>(caller),
            operation: changes.operation(),
            changes: Box::new(changes),
            targets: RefCell::default(),
            applied: 0,
            credit: MAX_CREDIT,
            scattered: false,
            surveyed: 0,
            next: 0,
        }
    }

    #[inline]
    pub(super) fn key(&self) -> LaneKey {
        self.key
    }

    pub(super) fn is_attached(&self) -> bool {
        self.key.caller.0 & 1 == 1
    }

    #[inline]
    pub(super) fn operation(&self) -> &Operation {
        &self.operation
    }

    /// The targets and the changes, if this is the lane for `C` from `caller`.
    #[inline]
    #[expect(
        unsafe_code,
        reason = "`dyn Any` would cost each recorded change a virtual call"
    )]
    pub(super) fn open<C: Changes>(
        &mut self,
        caller: Caller,
    ) -> Option<(&mut Vec<Entity>, &mut C)> {
        (self.key == LaneKey::of::<C>(caller)).then(|| {
            // SAFETY: `new` takes `key` from the type that it boxes, and neither field is ever
            // assigned again. So `changes` is a `C`.
            let changes = unsafe { &mut *ptr::from_mut(&mut *self.changes).cast::<C>() };
            (self.targets.get_mut(), changes)
        })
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
        window(self.targets.get_mut(), self.applied + skipped, count)
    }

    /// Counts the next changes as applied, and returns what applying them takes.
    #[inline]
    pub(super) fn take(&mut self, count: usize) -> (&mut dyn Changes, &mut [Entity]) {
        let targets = window(self.targets.get_mut(), self.applied, count);
        self.applied += count;
        (&mut *self.changes, targets)
    }

    /// Whether one of its changes could be the first in a merged row.
    #[inline]
    pub(super) fn may_merge(&self) -> bool {
        // An insert can follow only a spawn whose id was asked for.
        let names_spawns = self.operation.kind == Kind::Spawn && !self.targets.borrow().is_empty();
        (names_spawns || self.operation.effect == Effect::Derived) && self.credit > 0
    }

    /// Stops merging for the rest of this flush.
    pub(super) fn stop_merging(&mut self) {
        self.credit = self.credit.min(0);
    }

    /// Notes what merging has saved or cost. A lane that keeps losing by it takes a break.
    #[inline]
    pub(super) fn earn(&mut self, credit: i32) {
        self.credit = (self.credit + credit).min(MAX_CREDIT);
        if self.credit <= 0 {
            self.credit = -MAX_CREDIT;
        }
    }

    /// The entity of the next change. A spawn has none unless its id is wanted.
    #[inline]
    pub(super) fn next_target(&mut self, world: &World) -> Entity {
        match self.targets.get_mut().get_mut(self.applied) {
            Some(id) if *id == UNNAMED && self.operation.kind == Kind::Spawn => {
                *id = world.entity_allocator().alloc();
                *id
            }
            target => target.map_or(UNNAMED, |it| *it),
        }
    }

    #[inline]
    pub(super) fn merge_next(&mut self, cx: &mut Applier) {
        self.applied += 1;
        self.changes.merge(cx);
    }

    /// Applies the next changes in call order, whoever watches.
    #[inline(always)]
    pub(super) fn apply_in_order(&mut self, cx: &mut Applier, count: usize) {
        if self.operation.kind == Kind::Spawn && count >= MIN_SHARE && self.spawn_batch(cx, count) {
            return;
        }
        // A despawn is judged by its entity, as it is applied.
        let (start, mut counted) = (self.applied, self.operation.kind == Kind::Despawn);
        let mut unbatched = |lane: &mut Self, world: &World| {
            let targets = window(lane.targets.get_mut(), start, count);
            let unbatched = (!counted).then(|| lane.operation.unbatched(world, targets, count))?;
            counted = unbatched.is_some();
            unbatched
        };
        (cx.tally).add_with(Outcome::Unbatched, || {
            unbatched(self, cx.world).unwrap_or(0)
        });
        if self.targets.get_mut().len() >= SURVEY.start && self.is_scattered(cx.world) {
            self.apply_looking_ahead(cx, count);
        } else {
            let (changes, targets) = self.take(count);
            changes.apply_singly(cx, targets, count);
        }
        // The first change of a bundle type is what registers it.
        (cx.tally).add_with(Outcome::Unbatched, || {
            unbatched(self, cx.world).unwrap_or(0)
        });
    }

    /// Spawns need no plan to gain from a batch. Returns whether they could have one.
    #[inline(never)]
    fn spawn_batch(&mut self, cx: &mut Applier, mut count: usize) -> bool {
        let verdict = self.operation.judge(cx);
        if verdict.is_none_or(|verdict| verdict.audience() == Audience::Anybody) {
            return false;
        }
        if ChangeOrder::is_exact(cx.world) {
            // A chain that goes part by part once creates the archetypes that the others skip.
            let (changes, targets) = self.take(1);
            changes.apply_singly(cx, targets, 1);
            count -= 1;
        }
        let (changes, targets) = self.take(count);
        changes.apply_batch(cx, targets, count);
        true
    }

    /// Applies the lane's share of a planned batch.
    pub(super) fn apply_share(&mut self, cx: &mut Applier, count: usize, order: &mut RowOrder) {
        let targets = window(self.targets.get_mut(), self.applied, count);
        if count >= MIN_SHARE && moves(&self.operation, cx.world, targets, None) {
            self.changes.sort(cx.world, targets, order);
            if count >= SURVEY.start && is_worth_a_look(&self.operation, cx.world, targets) {
                return self.apply_looking_ahead(cx, count);
            }
        }
        let (changes, targets) = self.take(count);
        if count < MIN_SHARE {
            changes.apply_singly(cx, targets, count);
        } else {
            changes.apply_batch(cx, targets, count);
        }
    }

    /// Goes by the lane's targets, so it works as well where other lanes come between them.
    #[inline]
    fn is_scattered(&mut self, world: &World) -> bool {
        if self.applied >= self.surveyed {
            self.survey(world);
        }
        self.scattered
    }

    #[cold]
    fn survey(&mut self, world: &World) {
        let targets = window(self.targets.get_mut(), self.applied, SURVEY.end);
        self.surveyed = self.applied + SURVEY.end;
        self.scattered = is_worth_a_look(&self.operation, world, targets);
    }

    #[inline(never)]
    fn apply_looking_ahead(&mut self, cx: &mut Applier, count: usize) {
        for _ in 0..count {
            look_ahead(cx.world, self.targets.get_mut(), self.applied);
            let (changes, target) = self.take(1);
            changes.apply_singly(cx, target, 1);
        }
    }

    /// Empties a lane whose changes are all applied.
    #[inline]
    pub(super) fn rewind(&mut self) {
        if self.applied > 0 {
            self.applied = 0;
            self.surveyed = 0;
            if self.credit <= 0 {
                self.credit = if self.credit == 0 {
                    MAX_CREDIT / 8
                } else {
                    self.credit + 1
                };
            }
            self.targets.get_mut().clear();
            self.changes.rewind();
        }
    }

    /// The ids that this lane reserved.
    pub(super) fn reserved_ids(&mut self) -> impl Iterator<Item = Entity> {
        let ids = match self.operation.kind {
            Kind::Spawn => &self.targets.get_mut()[..],
            Kind::Insert | Kind::Remove | Kind::Despawn => &[],
        };
        ids.iter().copied().filter(|&id| id != UNNAMED)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.changes.heap_bytes() + self.targets.borrow().capacity() * size_of::<Entity>()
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
