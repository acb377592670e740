//! Clearing a world, as for "back to menu".

use core::{any::TypeId, cmp::Reverse};
use std::collections::BTreeSet;

use bevy_ecs::{
    archetype::Archetype,
    component::{ComponentId, Mutable},
    entity::EntityHashSet,
    prelude::*,
    resource::IsResource,
    system::SystemIdMarker,
};

use super::{DespawnQueue, Registry, SpawnQueue, force_flush, has_pending_entities, is_flushing};
use crate::{
    apply::{Felling, Manner, Marks, despawn_now},
    compat::{
        relations::{self, LONG_LIST, MAX_RECURSION, is_list},
        resident::Lodger,
    },
    recycle::Roster,
};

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
    release_spared(world, &spared, &doomed);
    fell_deep_branches(world, &doomed);
    drain_long_lists(world, &spared);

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

/// Ends every relationship through which a doomed entity could take a spared one along.
fn release_spared(world: &mut World, spared: &EntityHashSet, doomed: &[Entity]) {
    let children = world.component_id::<Children>();
    // Sorted, so that observers see the same order on every run.
    let (mut detached, mut other_links) = (BTreeSet::new(), BTreeSet::new());
    for entity in spared.iter().filter_map(|&it| world.get_entity(it).ok()) {
        if let Some(&ChildOf(parent)) = entity.get()
            && !spared.contains(&parent)
        {
            detached.insert((entity.id(), parent));
        }
        let sides =
            (entity.archetype().iter_components()).filter_map(|it| relations::accessor(world, it));
        let lists = sides
            .filter(|it| it.linked_spawn() && !is_list(it))
            .map(|it| it.counterpart_id());
        other_links.extend(lists.filter(|&it| Some(it) != children));
    }
    // Removing the target side of a relationship releases its sources without despawning them.
    for (child, parent) in detached {
        if (world.get::<Children>(parent)).is_some_and(|all| all.len() >= LONG_LIST) {
            world.entity_mut(parent).remove::<Children>();
        } else if let Ok(mut child) = world.get_entity_mut(child) {
            child.remove::<ChildOf>();
        }
    }
    for link in other_links {
        for &entity in doomed {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.remove_by_id(link);
            }
        }
    }
}

/// Despawns what lies too deep for Bevy's recursion, from the leaves.
fn fell_deep_branches(world: &mut World, doomed: &[Entity]) {
    let (mut generation, mut seen) = (doomed.to_vec(), Marks::default());
    for _ in 0..MAX_RECURSION {
        seen.clear();
        let next = (generation.iter()).flat_map(|&it| relations::dependants(world, it));
        let is_new = |&it: &Entity| world.entities().contains_spawned(it) && seen.insert(it);
        generation = next.filter(is_new).collect();
    }
    // Newest first, since Bevy searches a list from its back.
    for branch in generation.into_iter().rev() {
        Felling::default().advance(world, branch, usize::MAX, Manner::default());
    }
}

/// Despawns the members of long lists newest first, since Bevy searches a list from its back.
/// Children go with their parent.
fn drain_long_lists(world: &mut World, spared: &EntityHashSet) {
    let (children, mut long) = (world.component_id::<Children>(), Vec::<Vec<_>>::new());
    for (list, info) in world.components().iter_registered() {
        if Some(list) != children && info.relationship_accessor().is_some_and(is_list) {
            let all =
                holders(world, Some(list)).map(|it| relations::sources(world, it, list).collect());
            long.extend(all.filter(|it: &Vec<_>| it.len() >= LONG_LIST));
        }
    }
    long.sort_by_key(|sources| Reverse(sources.len()));
    let members = long.into_iter().flat_map(|it| it.into_iter().rev());
    despawn_now(world, members.filter(|it| !spared.contains(it)));
}
