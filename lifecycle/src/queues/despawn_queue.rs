//! A queue of entities to despawn.

use core::panic::Location;

use bevy_ecs::prelude::*;

use super::owned::OwnedQueue;
use crate::{
    apply::Planner,
    buffer::{Call, End, Shape},
    report,
};

/// Entities to be despawned in a batch. Dead ones, and repeats, do no harm.
///
/// As a resource it is flushed by [`flush_entity_queues`](crate::flush_entity_queues). It also
/// works on its own:
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// let enemy = world.spawn_empty().id();
///
/// let mut queue = DespawnQueue::default();
/// queue.extend([enemy, enemy]);
/// assert_eq!(queue.flush(&mut world), 1);
/// ```
#[derive(Resource, Debug, Default)]
pub struct DespawnQueue(pub(crate) OwnedQueue);

impl DespawnQueue {
    /// Queues an entity to be despawned with its descendants.
    #[track_caller]
    pub fn enqueue(&mut self, entity: Entity) {
        let call = Call::new(Shape::DESPAWN, Some(Location::caller()));
        self.0.record(&call).push_list(Some(entity), End);
    }

    /// The number of queued despawns, repeats included.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether nothing is queued.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Empties the queue. The entities stay alive.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Despawns the queued entities, and returns how many different ones were alive beforehand.
    pub fn flush(&mut self, world: &mut World) -> usize {
        report::count(world, |it| report::count_flush(it, !self.is_empty()));
        let lanes = self.0.lanes().iter_mut();
        let targets = lanes.flat_map(|lane| lane.targets(0..usize::MAX).iter().copied());
        let alive = Planner::count_alive(world, targets);
        self.0.flush(world, None);
        alive
    }
}

impl Extend<Entity> for DespawnQueue {
    #[track_caller]
    fn extend<I: IntoIterator<Item = Entity>>(&mut self, entities: I) {
        for entity in entities {
            self.enqueue(entity);
        }
    }
}
