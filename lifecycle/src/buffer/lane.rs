//! A lane: the changes from one call in the game.

use core::{cell::RefCell, ops::Range};

use bevy_ecs::prelude::*;

use super::{Call, Kind, List, Owned, Values};

/// The id of a spawn that nobody has asked for an id. Applying the spawn overwrites it.
pub(crate) const UNNAMED: Entity = Entity::PLACEHOLDER;

/// Their values and targets, side by side.
pub(crate) struct Lane {
    pub(crate) call: Call,
    pub(crate) values: Values,
    /// One entity for each change. Spawns have them only up to the last id that was asked for, and
    /// asking takes `&self`.
    targets: RefCell<Vec<Entity>>,
}

impl Lane {
    pub(crate) fn new(call: Call) -> Self {
        Self {
            call,
            values: Values::new(call.shape),
            targets: RefCell::default(),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.call.shape.kind
    }

    pub(crate) fn pending(&self) -> usize {
        self.values.pending()
    }

    /// How many changes it holds, applied or not.
    pub(crate) fn len(&self) -> usize {
        self.values.taken() + self.pending()
    }

    /// A spawn has no target.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push(&mut self, target: Option<Entity>, value: Owned) {
        self.targets.get_mut().extend(target);
        self.values.push(value);
    }

    /// [`push`](Self::push), for a list of the lane's type.
    #[inline]
    pub(crate) fn push_list<L: List>(&mut self, target: Option<Entity>, list: L) {
        self.targets.get_mut().extend(target);
        self.values.push_list(list);
    }

    /// Gives an id to the latest spawn.
    #[inline]
    pub(crate) fn name_latest(&self, id: Entity) {
        let mut ids = self.targets.borrow_mut();
        ids.resize(self.len() - 1, UNNAMED);
        ids.push(id);
    }

    /// Makes each pending spawn leave its id among the targets.
    pub(crate) fn want_ids(&mut self) {
        let len = self.len();
        self.targets.get_mut().resize(len, UNNAMED);
    }

    /// Takes over the changes of a lane of the same call.
    pub(super) fn append(&mut self, other: &mut Self) {
        if !other.targets.get_mut().is_empty() {
            self.want_ids();
            self.targets.get_mut().append(other.targets.get_mut());
        }
        self.values.append(&mut other.values);
    }

    /// The targets of the changes at these places, as far as they have any.
    pub(crate) fn targets(&mut self, places: Range<usize>) -> &mut [Entity] {
        window(self.targets.get_mut(), places)
    }

    /// The values, and the targets of the next `count` changes.
    pub(crate) fn upcoming(&mut self, count: usize) -> (&mut Values, &mut [Entity]) {
        let taken = self.values.taken();
        let targets = window(self.targets.get_mut(), taken..taken + count);
        (&mut self.values, targets)
    }

    /// Gives up the next change. A spawn gets its id now at the latest.
    pub(crate) fn take(&mut self, world: &World) -> (&Call, Entity, Owned<'_>) {
        let mut spare = UNNAMED;
        let target = self.targets.get_mut().get_mut(self.values.taken());
        let target = target.unwrap_or(&mut spare);
        if *target == UNNAMED && self.call.shape.kind == Kind::Spawn {
            *target = world.entity_allocator().alloc();
        }
        (&self.call, *target, self.values.take())
    }

    /// Hands the next `count` changes to Bevy's batch call. They must have no effect, spawns must
    /// be unnamed, and the targets of inserts must be alive.
    pub(crate) fn write_batch(&mut self, world: &mut World, count: usize) {
        let batch = self.call.shape.batch.expect("it is a spawn or an insert");
        let (values, targets) = self.upcoming(count);
        batch(world, values, targets, count);
    }

    /// The ids that it has reserved, whether their spawns have been applied or not.
    pub(crate) fn reserved_ids(&mut self) -> impl Iterator<Item = Entity> {
        let spawns = self.kind() == Kind::Spawn;
        let count = if spawns { self.len() } else { 0 };
        let ids = self.targets(0..count).iter().copied();
        ids.filter(|&id| id != UNNAMED)
    }

    /// About how much memory its changes take, applied or not.
    pub(super) fn bytes(&self) -> usize {
        self.len() * (self.call.shape.layout.size() + size_of::<Entity>())
    }

    /// Empties a lane whose changes are all applied, and returns how many bytes those have taken.
    pub(crate) fn rewind(&mut self) -> usize {
        let bytes = self.bytes();
        self.values.rewind();
        self.targets.get_mut().clear();
        bytes
    }
}

fn window(targets: &mut [Entity], places: Range<usize>) -> &mut [Entity] {
    let end = targets.len().min(places.end);
    &mut targets[places.start.min(end)..end]
}
