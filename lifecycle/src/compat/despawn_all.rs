//! Bevy 0.20.1's `despawn_all` does not free the ids. `tests/behaviour/methods.rs` covers it.

use std::sync::LazyLock;

use bevy_ecs::{entity::EntityGeneration, prelude::*, resource::IsResource};

/// Frees the ids of entities that Bevy's `despawn_all` has just despawned.
pub(crate) fn free(world: &mut World, mut despawned: Vec<Entity>) {
    // A later patch may free them, and freeing an id twice would give it out twice.
    static BEVY_LEAKS: LazyLock<bool> = LazyLock::new(|| {
        let mut world = World::new();
        world.spawn_batch([(); 1024]);
        world.despawn_all::<Without<IsResource>>();
        (0..1024).all(|_| world.entity_allocator().alloc().generation() == EntityGeneration::FIRST)
    });

    if despawned.is_empty() || !*BEVY_LEAKS {
        return;
    }
    despawned.retain_mut(|entity| {
        let generation = entity.generation().after_versions(1);
        *entity = Entity::from_index_and_generation(entity.index(), generation);
        world.entities().get(*entity) == Ok(None)
    });
    despawned.reverse();
    world.entity_allocator_mut().free_many(&despawned);
}
