//! Changes that land at once.

use bevy_ecs::prelude::*;

/// Spawns an entity at once, for set-up code and tests.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// let rock = spawn_entity(&mut world, Name::new("rock"));
/// assert!(despawn_entity(&mut world, rock));
/// assert!(!despawn_entity(&mut world, rock));
/// ```
#[track_caller]
pub fn spawn_entity(world: &mut World, bundle: impl Bundle) -> Entity {
    world.spawn(bundle).id()
}

/// Despawns an entity and its descendants at once.
///
/// Returns `false`, and logs nothing, if the entity is dead or unknown.
#[track_caller]
pub fn despawn_entity(world: &mut World, entity: Entity) -> bool {
    let Ok(entity) = world.get_entity_mut(entity) else {
        return false;
    };
    entity.despawn();
    true
}
