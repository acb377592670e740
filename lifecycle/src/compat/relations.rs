//! Reads relationships of any type, and knows what they cost Bevy. `tests/differential/depth.rs`
//! covers both.

#![expect(unsafe_code, reason = "Bevy gives those through a pointer")]

use bevy_ecs::{
    archetype::Archetype,
    component::ComponentId,
    prelude::*,
    relationship::RelationshipAccessor::{self, Relationship, RelationshipTarget},
};

/// How many generations Bevy may be left to despawn by recursion.
pub(crate) const MAX_RECURSION: u8 = 16;
/// The length from which it matters in what order entities leave a list such as `Children`. Bevy
/// searches the list from its back for each one.
pub(crate) const LONG_LIST: usize = 64;

/// `None` unless the component is one side of a relationship.
pub(crate) fn accessor(world: &World, id: ComponentId) -> Option<&RelationshipAccessor> {
    world.components().get_info(id)?.relationship_accessor()
}

/// Whether it is the side that lists the sources, as `Children` is.
pub(crate) fn is_list(side: &RelationshipAccessor) -> bool {
    matches!(side, RelationshipTarget { .. })
}

/// The lists of an archetype whose sources are despawned along, each with its relationship.
pub(crate) fn linked_lists(
    world: &World,
    archetype: &Archetype,
) -> impl Iterator<Item = (ComponentId, ComponentId)> {
    archetype.iter_components().filter_map(|list| {
        let side = accessor(world, list).filter(|it| it.linked_spawn() && is_list(it))?;
        Some((list, side.counterpart_id()))
    })
}

/// The entities that would be despawned along with `holder`, without theirs.
pub(crate) fn dependants(world: &World, holder: Entity) -> impl Iterator<Item = Entity> {
    let location = world.entities().get_spawned(holder).into_iter();
    let archetype = location.map(|it| &world.archetypes()[it.archetype_id]);
    let lists = archetype
        .filter(|it| it.has_despawn_hook())
        .flat_map(|it| linked_lists(world, it));
    lists.flat_map(move |it| sources(world, holder, it.0))
}

/// The entities in one `list` of `holder`, oldest first.
pub(crate) fn sources(
    world: &World,
    holder: Entity,
    list: ComponentId,
) -> impl Iterator<Item = Entity> {
    let sources = match (world.get_by_id(holder, list), accessor(world, list)) {
        // SAFETY: The value is of the component that the accessor is for.
        (Some(value), Some(RelationshipTarget { iter, .. })) => Some(unsafe { iter(value) }),
        _ => None,
    };
    sources.into_iter().flatten()
}

/// The entity that one `relationship` of `source` points to.
pub(crate) fn target(world: &World, source: Entity, relationship: ComponentId) -> Option<Entity> {
    let value = world.get_by_id(source, relationship)?;
    let offset = match *accessor(world, relationship)? {
        Relationship {
            entity_field_offset,
            ..
        } => entity_field_offset,
        RelationshipTarget { .. } => return None,
    };
    // SAFETY: The value is of the component that the accessor is for, and has an entity there.
    Some(unsafe { *value.byte_add(offset).deref() })
}
