//! Clearing a world, as for "back to menu".

mod links;

use core::any::TypeId;

use bevy_ecs::{
    archetype::Archetype,
    component::{ComponentId, Mutable},
    entity::EntityHashSet,
    prelude::*,
    resource::IsResource,
    system::SystemIdMarker,
};

use super::{DespawnQueue, Registry, SpawnQueue, force_flush, has_pending_entities, is_flushing};
use crate::{apply::despawn_now, compat::resident::Lodger, recycle::Roster};

/// How often a clear starts over for what observers have spawned or queued in answer to it.
const MAX_ROUNDS: usize = 8;

/// A marker component that spares an entity and its descendants from [`despawn_all_entities`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Component))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Permanent;

/// Flushes every queue, then despawns every entity, and returns how many it has despawned.
///
/// It spares [`Permanent`] entities, their descendants, and the entities that Bevy uses for
/// resources, observers and registered systems. A spared child is detached from a parent that is
/// despawned. Disabled entities are despawned too, and so are the engine's own, such as the window,
/// unless you mark them. To despawn only what matches a filter, use
/// [`DeferredCommands::despawn_all`](crate::DeferredCommands::despawn_all).
///
/// What hooks and observers spawn or queue meanwhile is cleared as well, for up to eight rounds.
/// The queues are left empty, except one whose flush this was called from.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// let camera = world.spawn((Permanent, children![Name::new("lens")])).id();
/// world.spawn(Name::new("enemy"));
///
/// assert_eq!(despawn_all_entities(&mut world), 1);
/// assert_eq!(world.entity(camera).get::<Children>().unwrap().len(), 1);
/// ```
///
/// Parents go before their children, except in very deep trees and in long lists of a relationship
/// other than `ChildOf`.
pub fn despawn_all_entities(world: &mut World) -> usize {
    let mut cleared = 0;
    for round in 0..MAX_ROUNDS {
        if round == 0 || has_pending_entities(world) {
            force_flush(world);
        }
        let gone = clear_once(world);
        cleared += gone;
        if gone == 0 && !has_pending_entities(world) {
            return cleared;
        }
    }
    // A queue in the middle of its flush could not be applied, and lands after the clear.
    discard(world, SpawnQueue::clear);
    discard(world, DespawnQueue::clear);
    Roster::discard(world);
    for queue in Registry::all(world).filter(|queue| !queue.is_flushing()) {
        queue.discard();
    }
    cleared
}

fn discard<R: Resource<Mutability = Mutable>>(world: &mut World, clear: fn(&mut R)) {
    if !is_flushing(world, TypeId::of::<R>())
        && let Some(mut queue) = world.get_resource_mut::<R>()
    {
        clear(&mut queue);
    }
}

fn clear_once(world: &mut World) -> usize {
    let (spared, doomed) = sort_out(world);
    links::release_spared(world, &spared, &doomed);
    links::fell_deep_branches(world, &doomed);
    links::drain_long_lists(world, &spared);

    // Parents take their children along, which spares each child the search in `Children`.
    let is_root = |&id: &Entity| (world.get_entity(id)).is_ok_and(|it| !it.contains::<ChildOf>());
    let roots: Vec<_> = doomed.iter().copied().filter(is_root).collect();
    despawn_now(world, roots);
    let is_left = |it: &Entity| world.entities().contains_spawned(*it);
    let rest: Vec<_> = doomed.iter().copied().filter(is_left).collect();
    despawn_now(world, rest);
    doomed.len()
}

/// Every entity, as spared or as doomed.
fn sort_out(world: &World) -> (EntityHashSet, Vec<Entity>) {
    let mut spared = EntityHashSet::default();
    let mut unvisited: Vec<_> = holders(world, world.component_id::<Permanent>()).collect();
    while let Some(entity) = unvisited.pop() {
        if spared.insert(entity)
            && let Some(children) = world.get::<Children>(entity)
        {
            unvisited.extend(children);
        }
    }
    spared.extend(holders(world, world.component_id::<IsResource>()));
    spared.extend(holders(world, world.component_id::<Lodger>()));
    spared.extend(holders(world, world.component_id::<Observer>()));
    spared.extend(holders(world, world.component_id::<SystemIdMarker>()));

    let all = world.archetypes().iter().flat_map(entities_of);
    let doomed = all.filter(|entity| !spared.contains(entity)).collect();
    (spared, doomed)
}

fn holders(world: &World, component: Option<ComponentId>) -> impl Iterator<Item = Entity> {
    let has_it = move |it: &&Archetype| component.is_some_and(|id| it.contains(id));
    (world.archetypes().iter().filter(has_it)).flat_map(entities_of)
}

fn entities_of(archetype: &Archetype) -> impl Iterator<Item = Entity> {
    archetype.entities().iter().map(|entity| entity.id())
}
