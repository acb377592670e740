//! Recording from threads and async tasks.

use core::{fmt, panic::Location};
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::SharedQueue;
use crate::{
    apply::Callers,
    bundle::{Owned, Shape},
    journal::Journal,
};

/// Records changes to an [`EntityQueue`](crate::EntityQueue) from any thread.
///
/// The changes of one thread keep their order. Once the world is gone or cleared, the handle
/// [is closed](Self::is_closed), and drops what it is given.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// let handle = world.get_resource_or_init::<EntityQueue>().handle();
/// let chunk = std::thread::spawn(move || handle.spawn(Name::new("chunk"))).join().unwrap();
///
/// flush_entity_queues(&mut world);
/// assert!(world.entity(chunk).contains::<Name>());
/// ```
#[derive(Clone)]
pub struct QueueHandle {
    queue: Arc<SharedQueue>,
    allocator: RemoteAllocator,
    era: usize,
}

impl QueueHandle {
    pub(super) fn new(queue: Arc<SharedQueue>, allocator: RemoteAllocator) -> Self {
        Self {
            era: queue.era(),
            queue,
            allocator,
        }
    }

    /// A value that is refused stays with `change`, and is dropped outside the queue's lock.
    fn record(&self, change: &mut dyn FnMut(&mut Journal)) {
        if !self.allocator.is_closed() {
            self.queue.record(self.era, change);
        }
    }

    /// Queues a spawn. The id can be used at once, and is alive after the flush.
    ///
    /// A closed handle returns [`Entity::PLACEHOLDER`].
    pub fn spawn(&self, bundle: impl Bundle) -> Entity {
        let (mut bundle, mut id) = (Some(bundle), Entity::PLACEHOLDER);
        self.record(&mut |journal| {
            if let Some(bundle) = bundle.take() {
                id = self.allocator.alloc();
                let place = journal.add::<_, true>(None, bundle, None, false);
                journal.name_spawn(place, id);
            }
        });
        id
    }

    /// Queues an insert. [`OnDeadTarget`](crate::OnDeadTarget) covers an entity that is gone.
    #[track_caller]
    pub fn insert(&self, entity: Entity, bundle: impl Bundle) {
        let (mut bundle, caller) = (Some(bundle), Some(Location::caller()));
        self.record(&mut |journal| {
            if let Some(bundle) = bundle.take() {
                journal.add::<_, false>(Some(entity), bundle, caller, false);
            }
        });
    }

    /// Queues a remove. [`OnDeadTarget`](crate::OnDeadTarget) covers an entity that is gone.
    #[track_caller]
    pub fn remove<B: Bundle>(&self, entity: Entity) {
        let shape = const { &Shape::removing::<B>() };
        let callers = Callers::One(Some(Location::caller()));
        self.record(&mut |journal| {
            journal.add_owned(Some(entity), Owned::nothing(shape), callers, false);
        });
    }

    /// Queues a despawn, which is quiet if the entity is gone.
    pub fn despawn(&self, entity: Entity) {
        self.record(&mut |journal| journal.despawn(entity));
    }

    /// Whether the world is gone or cleared, so that a worker can stop.
    pub fn is_closed(&self) -> bool {
        self.allocator.is_closed() || self.queue.era() != self.era
    }
}

impl fmt::Debug for QueueHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueHandle")
            .field("closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
