//! Deals with the relationships that would make a clear take a spared entity along, recurse deeply,
//! or search a long list over and over.

use core::cmp::Reverse;

use bevy_ecs::{
    component::ComponentId,
    entity::{EntityHashMap, EntityHashSet},
    prelude::*,
    relationship::RelationshipAccessor,
};

use super::holders;
use crate::compat::relations::{self, LONG_LIST, MAX_RECURSION};

/// Ends every relationship through which a doomed entity could take a spared one along.
pub(super) fn release_spared(world: &mut World, spared: &EntityHashSet, doomed: &[Entity]) {
    let child_of = world.component_id::<ChildOf>();
    let mut detached = Vec::new();
    let mut other_links = Vec::new();
    for entity in spared.iter().filter_map(|&it| world.get_entity(it).ok()) {
        if let Some(&ChildOf(parent)) = entity.get()
            && !spared.contains(&parent)
        {
            detached.push((entity.id(), parent));
        }
        for id in (entity.archetype().iter_components()).filter(|&id| Some(id) != child_of) {
            let info = world.components().get_info(id);
            if let Some(
                accessor @ RelationshipAccessor::Relationship {
                    linked_spawn: true, ..
                },
            ) = info.and_then(|info| info.relationship_accessor())
                && !other_links.contains(&accessor.counterpart_id())
            {
                other_links.push(accessor.counterpart_id());
            }
        }
    }

    // Sorted, so that observers see the same order on every run.
    detached.sort_unstable();
    other_links.sort_unstable();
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

/// The doomed entities to despawn before the roots, in that order.
pub(super) fn forerunners(world: &World, spared: &EntityHashSet) -> Vec<Entity> {
    let lists = RelationLists::of(world);
    let mut first = lists.cuts(spared);
    first.extend(lists.members_of_long_lists());
    first.retain(|entity| !spared.contains(entity));
    first
}

/// The target sides of a world's relationships.
struct RelationLists<'w> {
    world: &'w World,
    /// Each with whether its sources are despawned along.
    components: Vec<(ComponentId, bool)>,
}

impl<'w> RelationLists<'w> {
    fn of(world: &'w World) -> Self {
        let components = world.components().iter_registered();
        let components =
            components.filter_map(|(id, info)| match info.relationship_accessor()? {
                RelationshipAccessor::RelationshipTarget { linked_spawn, .. } => {
                    Some((id, *linked_spawn))
                }
                RelationshipAccessor::Relationship { .. } => None,
            });
        Self {
            world,
            components: components.collect(),
        }
    }

    /// Adds the entities in one list of `holder` to `sources`.
    fn read(&self, holder: EntityRef, list: ComponentId, sources: &mut Vec<Entity>) {
        sources.extend(
            relations::sources(self.world, holder, list)
                .into_iter()
                .flatten(),
        );
    }

    /// Entities, deepest first, without which nothing takes many generations along.
    fn cuts(&self, spared: &EntityHashSet) -> Vec<Entity> {
        let linked = || self.components.iter().filter(|it| it.1).map(|it| it.0);
        let mut heights = EntityHashMap::<u8>::default();
        let (mut cuts, mut unvisited) = (Vec::new(), Vec::new());
        // The entities from the start to the current one: each with its height so far, and with
        // where its sources begin in `unvisited`.
        let mut path: Vec<(Entity, u8, usize)> = Vec::new();
        for start in linked().flat_map(|list| holders(self.world, list)) {
            unvisited.extend((!spared.contains(&start)).then_some(start));
            loop {
                let height = if let Some((entity, height, _)) =
                    path.pop_if(|it| it.2 == unvisited.len())
                {
                    let height = height % MAX_RECURSION;
                    cuts.extend((height == 0).then_some(entity));
                    heights.insert(entity, height);
                    height
                } else if let Some(entity) = unvisited.pop() {
                    match self.world.get_entity(entity) {
                        Ok(holder) if linked().any(|list| holder.contains_id(list)) => {
                            if let Some(&height) = heights.get(&entity) {
                                height
                            } else {
                                // A cycle ends here.
                                heights.insert(entity, 0);
                                path.push((entity, 1, unvisited.len()));
                                linked().for_each(|list| self.read(holder, list, &mut unvisited));
                                continue;
                            }
                        }
                        _ => 0,
                    }
                } else {
                    break;
                };
                if let Some((_, above, _)) = path.last_mut() {
                    *above = (*above).max(height + 1);
                }
            }
        }
        cuts
    }

    /// Newest first, since Bevy searches a list from its back. Children go with their parent.
    fn members_of_long_lists(&self) -> impl Iterator<Item = Entity> {
        let children = self.world.component_id::<Children>();
        let (mut long, mut sources) = (Vec::new(), Vec::new());
        for &(list, _) in self.components.iter().filter(|it| Some(it.0) != children) {
            for holder in holders(self.world, list) {
                sources.clear();
                self.read(self.world.entity(holder), list, &mut sources);
                long.extend((sources.len() >= LONG_LIST).then(|| sources.clone()));
            }
        }
        long.sort_by_key(|sources| Reverse(sources.len()));
        long.into_iter()
            .flat_map(|sources| sources.into_iter().rev())
    }
}
