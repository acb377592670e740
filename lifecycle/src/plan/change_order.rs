//! How closely the order of entities follows Bevy's.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

use crate::ledger::Ledger;

/// Whether changes may be reordered where only the order of a query could tell.
///
/// Without the resource, [`Equivalent`](Self::Equivalent) applies.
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
    /// That order is the same in equal runs, and can change when an observer is added.
    #[default]
    Equivalent,
    /// Every query iterates in the order that it would under `Commands`, whichever observers exist.
    ///
    /// It overrides `relaxed` and [`trust_watchers`](crate::trust_watchers), and only spawns are
    /// batched. Ids may differ from those of `Commands`, but not between equal runs.
    Exact,
}

/// Each resource has an archetype, and a query's order depends on the ids of archetypes. If the first
/// `#[deferred]` system created the ledger, the attribute itself would change that order.
fn create_ledger(mut world: DeferredWorld, _: HookContext) {
    (world.commands()).queue(|world: &mut World| Ledger::with(world, |_| {}));
}

impl ChangeOrder {
    #[inline]
    pub(crate) fn is_exact(world: &World) -> bool {
        world.get_resource() == Some(&Self::Exact)
    }
}
