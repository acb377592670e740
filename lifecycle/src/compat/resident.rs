//! The library's own resources, in a world that may have been cleared.
//!
//! After `World::clear_entities`, Bevy still takes the old id for the entity of each resource that
//! the world had, and panics or changes a stranger if that resource is inserted again. Ours then
//! live on an ordinary entity. `tests/behaviour/cleared_worlds.rs` covers it.

use bevy_ecs::{component::Mutable, prelude::*, resource::IsResource};

use super::components::archetypes_with;

/// Marks such an entity.
#[derive(Component, Default)]
pub(crate) struct Lodger;

/// A resource of ours, as the component of an ordinary entity.
#[derive(Component)]
#[require(Lodger)]
struct Lodged<R: Resource>(R);

/// Whether `R` can be inserted as a resource, which it cannot once its entity has been cleared
/// away.
pub(crate) fn can_hold<R: Resource>(world: &World) -> bool {
    let Some(id) = world.component_id::<R>() else {
        return true;
    };
    world.resource_entities().get(id).is_none_or(|entity| {
        (world.get::<IsResource>(entity)).is_some_and(|it| it.resource_component_id() == id)
    })
}

fn lodging<R: Resource>(world: &World) -> Option<Entity> {
    let mut holders = archetypes_with(world, world.component_id::<Lodged<R>>());
    holders.find_map(|it| Some(it.entities().first()?.id()))
}

/// The entity that holds the resource.
pub(crate) fn entity<R: Resource>(world: &World) -> Option<Entity> {
    match world.contains_resource::<R>() {
        true => world.resource_entities().get(world.component_id::<R>()?),
        false => lodging::<R>(world),
    }
}

pub(crate) fn get<R: Resource>(world: &World) -> Option<&R> {
    (world.get_resource()).or_else(|| Some(&world.get::<Lodged<R>>(lodging::<R>(world)?)?.0))
}

/// Lends the resource, which is created on first use.
pub(crate) fn with<R: Resource<Mutability = Mutable> + FromWorld, T>(
    world: &mut World,
    action: impl FnOnce(&mut R) -> T,
) -> T {
    match world.get_resource_mut::<R>() {
        Some(resource) => action(resource.into_inner()),
        None => action(create(world)),
    }
}

#[cold]
fn create<R: Resource<Mutability = Mutable> + FromWorld>(world: &mut World) -> &mut R {
    let entity = match lodging::<R>(world) {
        Some(entity) => entity,
        None if can_hold::<R>(world) => return world.get_resource_or_init::<R>().into_inner(),
        None => {
            let resource = R::from_world(world);
            world.spawn(Lodged(resource)).id()
        }
    };
    let lodged = world.get_mut::<Lodged<R>>(entity);
    &mut lodged.expect("it was there a moment ago").into_inner().0
}
