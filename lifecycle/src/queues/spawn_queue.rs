//! A queue of bundles to spawn.

use core::{fmt, panic::Location};

use bevy_ecs::prelude::*;

use super::owned::OwnedQueue;
use crate::{
    orphans::{self, Rule},
    report::{self, Outcome},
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
#[derive(Resource, Default)]
pub struct SpawnQueue(pub(super) OwnedQueue);

impl SpawnQueue {
    /// Queues one entity.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn enqueue(&mut self, bundle: impl Bundle) {
        let journal = self.0.record();
        journal.add::<_, true>(None, bundle, None, false);
        journal.note_call(Location::caller());
    }

    /// Queues one entity for each bundle.
    #[cfg_attr(feature = "perf-counters", track_caller)]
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
        report::count(world, Outcome::of_flush(!self.is_empty()));
        let buffer = self.0.begin_flush();
        buffer.map_or_else(Vec::new, |buffer| {
            orphans::enforce(world, Rule::of(world, None), |world| {
                buffer.apply_spawns(world)
            })
        })
    }
}

impl fmt::Debug for SpawnQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpawnQueue")
            .field("len", &self.len())
            .finish()
    }
}
