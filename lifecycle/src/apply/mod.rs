//! Applies typed changes to a world: singly, in a batch, or merged into one archetype move.

mod applier;
mod callers;
mod dead_target;
mod delivery;
mod despawn;
mod immediate;
mod insert;
mod operation;
mod parts;
mod remove;
mod spawn;

use bevy_ecs::{entity::Entity, world::World};

pub(crate) use applier::{Applier, Origin};
pub use callers::Callers;
pub use dead_target::OnDeadTarget;
pub(crate) use dead_target::{Site, report_missed};
pub(crate) use delivery::Delivery;
pub(crate) use despawn::{Despawns, despawn_batch, despawn_missed};
pub use immediate::{despawn_entity, spawn_entity};
pub(crate) use insert::Inserts;
pub(crate) use operation::{Kind, Operation};
pub use parts::Parts;
pub(crate) use remove::Removes;
pub(crate) use spawn::Spawns;

use crate::plan::RowOrder;

/// The typed half of a lane: changes of one kind and one bundle type, oldest first.
///
/// The `apply_` methods consume the oldest `count` changes. `targets` holds their entities; for
/// spawns it may be shorter than `count`.
pub(crate) trait Changes: Send + 'static {
    fn operation(&self) -> Operation;

    /// Applies each change as Bevy's `Commands` would.
    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], count: usize);

    /// Applies changes that only trusted watchers see, in the order given.
    fn apply_batch(&mut self, cx: &mut Applier, targets: &mut [Entity], count: usize) {
        self.apply_singly(cx, targets, count);
    }

    /// Adds the oldest change to the merger's current row. Only spawns and inserts are asked to.
    fn merge(&mut self, _: &mut Applier) {
        unreachable!("only bundles are merged");
    }

    /// Puts the changes to `targets` in row order.
    fn sort(&mut self, world: &World, targets: &mut [Entity], order: &mut RowOrder) {
        order.sort::<()>(world, targets, &mut []);
    }

    /// Makes the next value, once all are applied, start at the front of the allocation again.
    fn rewind(&mut self) {}

    /// The heap memory held for values.
    fn heap_bytes(&self) -> usize {
        0
    }
}
