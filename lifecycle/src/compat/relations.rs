//! Reads relationships of any type, and knows what they cost Bevy. `tests/differential/depth.rs`
//! covers both.

#![expect(unsafe_code, reason = "Bevy gives those through a pointer")]

use bevy_ecs::{
    archetype::Archetype, component::ComponentId, prelude::*, relationship::RelationshipAccessor,
};

/// How many generations Bevy may be left to despawn by recursion.
pub(crate) const MAX_RECURSION: u8 = 16;
/// The length from which it matters in what order entities leave a list such as `Children`. Bevy
/// searches the list from its back for each one.
pub(crate) const LONG_LIST: usize = 64;

/// The lists of an archetype whose sources are despawned along, each with its relationship.
pub(crate) fn linked_lists(
    world: &World,
    archetype: &Archetype,
) -> impl Iterator<Item = (ComponentId, ComponentId)> {
    let accessor = |list| world.components().get_info(list)?.relationship_accessor();
    (archetype.iter_components()).filter_map(move |list| match *accessor(list)? {
        RelationshipAccessor::RelationshipTarget {
            linked_spawn: true,
            relationship,
            ..
        } => Some((list, relationship)),
        _ => None,
    })
}

/// The entities in one `list` of `holder`, oldest first.
pub(crate) fn sources<'w>(
    world: &'w World,
    holder: EntityRef<'w>,
    list: ComponentId,
) -> Option<impl Iterator<Item = Entity> + use<'w>> {
    let value = holder.get_by_id(list).ok()?;
    match world.components().get_info(list)?.relationship_accessor()? {
        // SAFETY: The value is of the component that the accessor is for.
        RelationshipAccessor::RelationshipTarget { iter, .. } => Some(unsafe { iter(value) }),
        RelationshipAccessor::Relationship { .. } => None,
    }
}

/// The entity that one `relationship` of `source` points to.
pub(crate) fn target(world: &World, source: Entity, relationship: ComponentId) -> Option<Entity> {
    let value = world.get_by_id(source, relationship)?;
    let accessor = world
        .components()
        .get_info(relationship)?
        .relationship_accessor()?;
    let &RelationshipAccessor::Relationship {
        entity_field_offset,
        ..
    } = accessor
    else {
        return None;
    };
    // SAFETY: The value is of the component that the accessor is for, and has an entity there.
    Some(unsafe { *value.byte_add(entity_field_offset).deref::<Entity>() })
}
