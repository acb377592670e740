//! A lane: the changes of one kind and one bundle type, from one call in the user's code.

mod applying;

use core::{any::TypeId, cell::RefCell, mem};

use bevy_ecs::{entity::Entity, world::World};

use super::{batch::MIN_BATCH, credit::Credit};
use crate::{
    apply::{Callers, Fusion, Operation},
    bundle::{Effect, Kind, Owned, Shape, UNNAMED, Values},
    plan::descendants,
    report::LaneMeter,
};

/// Fewer changes than this do not repay one of Bevy's batch calls.
pub(super) const MIN_SHARE: usize = 4;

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

/// The values and targets of those changes, side by side, with what has been learnt about applying
/// them.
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
    pub(super) meter: LaneMeter,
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
            meter: LaneMeter::default(),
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

    /// Notes the target of one more change, and returns where its value goes. A spawn has no
    /// target.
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

    /// Makes each pending spawn leave its id in the targets, and returns the place of the first.
    pub(super) fn want_ids(&mut self) -> usize {
        let (taken, pending) = (self.values.taken(), self.pending());
        self.targets.get_mut().resize(taken + pending, UNNAMED);
        taken
    }

    #[inline]
    pub(super) fn values(&mut self) -> &mut Values {
        &mut self.values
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

    /// Adds what the lane's applied changes have cost to the world's report.
    #[inline]
    pub(super) fn book(&mut self, world: &mut World) {
        let (operation, pending) = (&self.operation, self.pending());
        let explain = |world: &World, watched| operation.explain(world, watched);
        self.meter.book(world, operation.name(), pending, explain);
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

#[inline]
fn window(targets: &mut [Entity], start: usize, count: usize) -> &mut [Entity] {
    let end = targets.len().min(start + count);
    &mut targets[start.min(end)..end]
}
