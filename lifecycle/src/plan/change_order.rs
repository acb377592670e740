//! How closely the order of entities follows Bevy's.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

use crate::ledger::Ledger;

/// Whether queries must give their entities in the same order as they would under `Commands`.
///
/// Batching can change that order, which matters to replays and lockstep games. Insert this as a
/// resource; without one, [`Equivalent`](Self::Equivalent) applies.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// # let mut world = World::new();
/// // This game rolls its dice in query order, and must do so alike on the server and each client.
/// world.insert_resource(ChangeOrder::Exact);
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[component(on_add = create_ledger)]
#[non_exhaustive]
pub enum ChangeOrder {
    /// The world holds what it would under `Commands`, but a query may give it in another order.
    /// That order is the same each time the same program is run, and can change when an observer is
    /// added.
    #[default]
    Equivalent,
    /// Every query iterates in the order that it would under `Commands`, whichever observers exist.
    ///
    /// Only spawns are batched, and a [`RecycleQueue`](crate::RecycleQueue) reuses nothing. It
    /// overrides `#[deferred(relaxed)]` and [`trust_watchers`](crate::trust_watchers). Ids may
    /// differ from those of `Commands`, but are the same each time the same program is run.
    Exact,
}

/// Each resource has an archetype, and a query's order depends on the ids of archetypes. If the
/// first `#[deferred]` system created the ledger, the attribute itself would change that order.
fn create_ledger(mut world: DeferredWorld, _: HookContext) {
    (world.commands()).queue(|world: &mut World| Ledger::with(world, |_| {}));
}

impl ChangeOrder {
    #[inline]
    pub(crate) fn is_exact(world: &World) -> bool {
        world.get_resource() == Some(&Self::Exact)
    }
}
