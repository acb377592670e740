//! A queue of bundles to spawn.

use core::panic::Location;

use bevy_ecs::prelude::*;

use super::owned::OwnedQueue;
use crate::{
    buffer::{Call, End, Link, Shape},
    report,
};

/// Bundles of any types, to be spawned in batches.
///
/// As a resource it is flushed by [`flush_entity_queues`](crate::flush_entity_queues). It also
/// works on its own:
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// # #[derive(Component)] struct Tree;
/// let mut queue = SpawnQueue::default();
/// queue.enqueue(Name::new("rock"));
/// queue.enqueue_batch([Tree, Tree]);
///
/// let mut world = World::new();
/// let ids = queue.flush(&mut world);
/// assert!(world.entity(ids[0]).contains::<Name>());
/// assert!(world.entity(ids[2]).contains::<Tree>());
/// ```
#[derive(Resource, Debug, Default)]
pub struct SpawnQueue(pub(super) OwnedQueue);

impl SpawnQueue {
    /// Queues one entity.
    #[track_caller]
    pub fn enqueue(&mut self, bundle: impl Bundle) {
        let shape = Shape::of_value::<_, true>(&bundle);
        let call = Call::new(shape, Some(Location::caller()));
        self.0.record(&call).push_list(None, Link(bundle, End));
    }

    /// Queues one entity for each bundle.
    #[track_caller]
    pub fn enqueue_batch(&mut self, bundles: impl IntoIterator<Item: Bundle>) {
        for bundle in bundles {
            self.enqueue(bundle);
        }
    }

    /// The number of queued entities.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether nothing is queued.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Drops the queued bundles.
    pub fn clear(&mut self) {
        drop(core::mem::take(self));
    }

    /// Spawns the queued bundles, and returns their ids in the order in which they were queued.
    pub fn flush(&mut self, world: &mut World) -> Vec<Entity> {
        report::count(world, |it| report::count_flush(it, !self.is_empty()));
        let mut ids = Vec::with_capacity(self.len());
        self.0.flush(world, Some(&mut ids));
        ids
    }
}
