//! What a world knows of its components. We assume that it keeps the ids that it has given out, and
//! lists each component's archetypes. `tests/differential` covers both.

use bevy_ecs::{
    archetype::Archetype,
    component::{ComponentId, ComponentInfo},
    prelude::*,
};
use smallvec::SmallVec;

/// Some components.
pub(crate) type Ids = SmallVec<[ComponentId; 24]>;

pub(crate) fn those(ids: &[ComponentId], test: impl Fn(ComponentId) -> bool) -> Ids {
    ids.iter().copied().filter(|&id| test(id)).collect()
}

pub(crate) fn info(world: &World, id: ComponentId) -> &ComponentInfo {
    (world.components().get_info(id)).expect("the id is from this world")
}

pub(crate) fn with_required(world: &World, ids: &[ComponentId]) -> Ids {
    let required = (ids.iter()).flat_map(|&id| info(world, id).required_components().iter_ids());
    let mut all: Ids = required.chain(ids.iter().copied()).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// In no certain order.
pub(crate) fn archetypes_with(
    world: &World,
    id: Option<ComponentId>,
) -> impl Iterator<Item = &Archetype> {
    let index = id.and_then(|it| world.archetypes().component_index().get(&it));
    (index.into_iter().flatten()).map(|it| &world.archetypes()[*it.0])
}
