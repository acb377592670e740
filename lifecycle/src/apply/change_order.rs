//! How closely the order of entities follows Bevy's.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

use super::orphans::post_lookout;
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
#[component(on_insert = settle_archetypes)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Resource))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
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

/// A query's order depends on the ids of archetypes. If ours came on first need, the attribute or
/// a budget would itself change that order.
fn settle_archetypes(mut world: DeferredWorld, _: HookContext) {
    world.commands().queue(|world: &mut World| {
        Ledger::with(world, |_| {});
        if ChangeOrder::is_exact(world) {
            post_lookout(world);
        }
    });
}

impl ChangeOrder {
    pub(crate) fn is_exact(world: &World) -> bool {
        world.get_resource() == Some(&Self::Exact)
    }
}
