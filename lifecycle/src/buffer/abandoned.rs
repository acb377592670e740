//! Ids that were reserved for spawns that will never happen.

use core::mem;
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::Flagged;

/// A world's list of them. Freeing an id needs the world, which a buffer that is being dropped does
/// not have, so the next flush does it.
#[derive(Clone)]
pub(crate) struct Abandoned {
    ids: Arc<Flagged<Vec<Entity>>>,
    /// Closed by `World::clear_entities`, after which the ids are given out anew.
    allocator: RemoteAllocator,
}

impl Abandoned {
    pub(crate) fn new(world: &World) -> Self {
        let (ids, allocator) = (
            Arc::default(),
            world.entity_allocator().build_remote_allocator(),
        );
        Self { ids, allocator }
    }

    pub(crate) fn adopt(&self, ids: impl IntoIterator<Item = Entity>) {
        self.ids.update(|abandoned| abandoned.extend(ids));
    }

    pub(crate) fn any(&self) -> bool {
        self.ids.is_raised()
    }

    pub(crate) fn is_outdated(&self) -> bool {
        self.allocator.is_closed()
    }

    pub(crate) fn free(&self, world: &mut World) {
        if self.any() {
            let ids = self.ids.update(mem::take).into_iter();
            (ids.take_while(|_| !self.is_outdated())).for_each(|id| Self::free_one(world, id));
        }
    }

    /// Spawns and despawns the id. Freeing it alone would not raise its generation, and a copy
    /// that the user kept would come to name another entity.
    pub(crate) fn free_one(world: &mut World, id: Entity) {
        if let Ok(entity) = world.spawn_empty_at(id) {
            entity.despawn();
        }
    }
}
