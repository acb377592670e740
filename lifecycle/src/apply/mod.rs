//! Applies typed changes to a world, singly or in a batch.
//!
//! Nothing here decides *which* changes may share a batch; `queue` does.

mod applier;
pub(crate) mod counters;
mod dead_target;
mod despawn;
mod immediate;
mod insert;
mod ledger;
mod marks;
mod parts;
mod remove;
mod row_order;
mod spawn;
mod watchers;

use bevy_ecs::entity::Entity;

pub(crate) use applier::{Applier, Origin};
pub use dead_target::OnDeadTarget;
pub(crate) use dead_target::{Site, report_missed};
pub(crate) use despawn::{Company, DespawnBatch, Despawns, despawn_missed};
pub use immediate::{despawn_entity, spawn_entity};
pub(crate) use insert::Inserts;
pub(crate) use ledger::{Ledger, Orphans};
pub(crate) use marks::Marks;
pub(crate) use parts::Delivery;
pub use parts::{Parts, Sites};
pub(crate) use remove::Removes;
pub(crate) use row_order::RowOrder;
pub(crate) use spawn::{Spawns, UNNAMED};

/// The typed half of a lane: changes of one kind and one bundle type, oldest first.
///
/// Both `apply_` methods consume the oldest `count` changes. `targets` holds their entities; for
/// spawns it may be shorter than `count`.
pub(crate) trait Changes: Send + 'static {
    /// Whether applying these changes runs no hook, observer or bundle effect.
    fn is_quiet(&self, cx: &mut Applier) -> bool;

    /// Applies each change as Bevy's `Commands` would.
    fn apply_singly(&mut self, cx: &mut Applier, targets: &mut [Entity], count: usize);

    /// Applies the changes in the fastest order. Only for changes that are quiet.
    fn apply_batch(
        &mut self,
        cx: &mut Applier,
        targets: &mut [Entity],
        count: usize,
        _order: &mut RowOrder,
    ) {
        self.apply_singly(cx, targets, count);
    }

    /// Makes the next value, once all are applied, start at the front of the allocation again.
    fn rewind(&mut self) {}

    /// The heap memory held for values.
    fn heap_bytes(&self) -> usize {
        0
    }
}
