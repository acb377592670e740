//! Deals with the relationships that would make a clear take a spared entity along, recurse deeply,
//! or search a long list over and over.

use core::cmp::Reverse;
use std::collections::BTreeSet;

use bevy_ecs::{entity::EntityHashSet, prelude::*};

use super::holders;
use crate::{
    apply::{Felling, Manner, Marks, despawn_now},
    compat::relations::{self, LONG_LIST, MAX_RECURSION, is_list},
};

/// Ends every relationship through which a doomed entity could take a spared one along.
pub(super) fn release_spared(world: &mut World, spared: &EntityHashSet, doomed: &[Entity]) {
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
pub(super) fn fell_deep_branches(world: &mut World, doomed: &[Entity]) {
    let (mut generation, mut seen) = (doomed.to_vec(), Marks::default());
    for _ in 0..MAX_RECURSION {
        seen.clear();
        let next = generation
            .iter()
            .flat_map(|&it| relations::dependants(world, it));
        let is_new = |&it: &Entity| world.entities().contains_spawned(it) && seen.insert(it);
        generation = next.filter(is_new).collect();
    }
    for branch in generation {
        Felling::default().advance(world, branch, usize::MAX, Manner::default());
    }
}

/// Despawns the members of long lists newest first, since Bevy searches a list from its back.
/// Children go with their parent.
pub(super) fn drain_long_lists(world: &mut World, spared: &EntityHashSet) {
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
