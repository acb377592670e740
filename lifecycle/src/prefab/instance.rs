//! What a root has spawned of its asset.

use core::mem;

use bevy_asset::{AssetId, AssetServer};
use bevy_ecs::{
    change_detection::Tick, entity_disabling::DefaultQueryFilters, lifecycle::HookContext,
    prelude::*, world::DeferredWorld,
};
use bevy_world_serialization::WorldAsset;

use super::{Prefab, Workshop, model::Model};
use crate::stream::{self, Streaming, despawn_each};

/// The entities of a root's prefab.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Instance {
    pub(super) attempt: Option<Attempt>,
    pub(super) is_whole: bool,
    pub(super) entities: Vec<Entity>,
}

/// One go at spawning a prefab.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Attempt {
    number: u32,
    pub(super) asset: AssetId<WorldAsset>,
    /// The last change to the `Prefab` before it.
    pub(super) tick: Tick,
}

/// As in Bevy, nothing happens in an asset's own world, nor while the root is disabled.
pub(super) fn on_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let filters = world.get_resource::<DefaultQueryFilters>().into_iter();
    let is_disabled =
        (filters.flat_map(|it| it.disabling_ids())).any(|id| world.entity(entity).contains_id(id));
    if world.contains_resource::<AssetServer>() && !is_disabled {
        (world.commands()).queue(move |it: &mut World| begin(it, entity));
    }
}

/// Despawns the root's instance and starts a job for a new one, unless the root is unloading.
pub(super) fn begin(world: &mut World, root: Entity) {
    let number = Workshop::with(world, |it| {
        it.attempts = it.attempts.wrapping_add(1);
        it.attempts
    });
    let Ok(mut root) = world.get_entity_mut(root) else {
        return;
    };
    if root.get().is_none_or(Streaming::is_loading)
        && let Some(prefab) = root.get_ref::<Prefab>()
        && let (asset, tick) = (prefab.id(), prefab.last_changed())
        && let Some(mut instance) = root.get_mut::<Instance>()
    {
        let old = mem::take(&mut *instance);
        let attempt = Attempt {
            number,
            asset,
            tick,
        };
        instance.attempt = Some(attempt);
        let copier = None;
        stream::load(root, Box::new(Model { attempt, copier }));
        despawn_each(world, old.entities);
    }
}
