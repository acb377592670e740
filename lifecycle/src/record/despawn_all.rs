//! Bevy's `despawn_all`, with the ids freed.

use core::mem;
use std::sync::{LazyLock, mpsc};

use bevy_ecs::{
    entity::EntityGeneration,
    prelude::*,
    query::{QueryData, QueryFilter},
    resource::IsResource,
    system::command,
};

use super::DeferredCommands;
use crate::resident::Lodger;

impl DeferredCommands<'_, '_> {
    /// Like [`Commands::despawn_all`], but frees the ids for new entities, which Bevy 0.20.1 does
    /// not.
    #[track_caller]
    pub fn despawn_all<F: QueryFilter>(&mut self) {
        self.despawn_all_where::<(), F>(|()| true);
    }

    /// Like [`Commands::despawn_all_where`], but frees the ids for new entities, which Bevy 0.20.1
    /// does not.
    #[track_caller]
    pub fn despawn_all_where<D: QueryData, F: QueryFilter>(
        &mut self,
        mut cond: impl FnMut(D::Item<'_, '_>) -> bool + Send + 'static,
    ) {
        let (sender, chosen) = mpsc::sync_channel(1);
        let mut choices = Choices(Vec::new(), sender);
        let despawn = command::despawn_all_where::<(Entity, D), (F, Without<Lodger>)>(
            move |(entity, data)| cond(data) && choices.add(entity),
        );
        self.queue(move |world: &mut World| {
            despawn.apply(world);
            free(world, chosen.try_recv().unwrap_or_default());
        });
    }
}

/// The entities that a condition has chosen. They are sent when Bevy is done with it.
struct Choices(Vec<Entity>, mpsc::SyncSender<Vec<Entity>>);

impl Choices {
    #[inline]
    fn add(&mut self, entity: Entity) -> bool {
        self.0.push(entity);
        true
    }
}

impl Drop for Choices {
    fn drop(&mut self) {
        _ = self.1.try_send(mem::take(&mut self.0));
    }
}

fn free(world: &mut World, mut despawned: Vec<Entity>) {
    // Bevy 0.20.1 does. A later patch may not, and freeing an id twice would give it out twice.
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
