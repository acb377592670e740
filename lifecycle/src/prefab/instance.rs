//! What a root has spawned of its asset, and what makes it begin again.

use core::mem;

use bevy_asset::{AssetEvent, AssetId, AssetServer};
use bevy_ecs::{
    change_detection::Tick, entity_disabling::DefaultQueryFilters, lifecycle::HookContext,
    prelude::*, world::DeferredWorld,
};
use bevy_platform::collections::HashMap;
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

/// A file is loaded once more for each of its parts that the game asks for. So Bevy takes a change
/// for an echo if it comes within so many frames of the last, and leaves its instances alone.
const ECHO: u8 = 3;

/// Which of an asset's instances are outdated.
#[derive(Clone, Copy, PartialEq)]
enum Outdated {
    Unfinished,
    All,
}

pub(super) fn watch(
    roots: Query<(Entity, Ref<Prefab>, &Instance)>,
    enabled: Query<(), With<Prefab>>,
    mut commands: Commands,
    mut events: If<MessageReader<AssetEvent<WorldAsset>>>,
    mut workshop: If<ResMut<Workshop>>,
    mut ages: Local<HashMap<AssetId<WorldAsset>, u8>>,
) {
    ages.values_mut().for_each(|age| *age += 1);
    ages.retain(|_, age| *age <= ECHO);
    let (faults, mut outdated, mut unused) = (&mut workshop.faults, HashMap::new(), None);
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } => {
                ages.insert(id, 0);
                // An asset is there a frame before this event, and may have been found unfit since.
                if (faults.get(&id)).is_some_and(|it| it.is_removed || !it.is_unfit) {
                    faults.remove(&id);
                    outdated.entry(id).or_insert(Outdated::Unfinished);
                }
            }
            AssetEvent::Modified { id } => {
                faults.remove(&id);
                let which = outdated.entry(id).or_insert(Outdated::Unfinished);
                if ages.insert(id, 0).is_none() {
                    *which = Outdated::All;
                }
            }
            AssetEvent::Unused { id } => {
                faults.remove(&id);
                unused = Some(id);
            }
            AssetEvent::Removed { id } if unused != Some(id) => {
                faults.entry(id).or_default().is_removed = true;
            }
            _ => {}
        }
    }

    for (root, prefab, instance) in &roots {
        let is_outdated = instance.attempt.is_none_or(|attempt| {
            attempt.asset != prefab.id()
                || (prefab.is_changed() && attempt.tick != prefab.last_changed())
                || (outdated.get(&attempt.asset))
                    .is_some_and(|&it| it == Outdated::All || !instance.is_whole)
        });
        if is_outdated && (instance.attempt.is_some() || enabled.contains(root)) {
            commands.queue(move |world: &mut World| begin(world, root));
        }
    }
}
