//! Recording from threads and async tasks.

use core::{fmt, panic::Location};
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::SharedQueue;

/// Records changes to an [`EntityQueue`](crate::EntityQueue) from any thread.
///
/// The changes of one thread keep their order. Once the world is gone the handle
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
pub struct QueueHandle(Arc<SharedQueue>);

impl QueueHandle {
    pub(super) fn new(queue: Arc<SharedQueue>) -> Self {
        Self(queue)
    }

    /// Queues a spawn. The id can be used at once, and is alive after the flush.
    ///
    /// A closed handle returns [`Entity::PLACEHOLDER`].
    pub fn spawn(&self, bundle: impl Bundle) -> Entity {
        let mut id = Entity::PLACEHOLDER;
        self.0.record(|journal| {
            id = self.0.allocator.alloc();
            let place = journal.spawn((bundle,), ());
            journal.name_spawn(place, id);
        });
        id
    }

    /// Queues an insert. [`OnDeadTarget`](crate::OnDeadTarget) covers an entity that is gone.
    #[track_caller]
    pub fn insert(&self, entity: Entity, bundle: impl Bundle) {
        let callers = ((), Location::caller());
        self.0
            .record(|journal| journal.insert(entity, (bundle,), callers, false));
    }

    /// Queues a remove. [`OnDeadTarget`](crate::OnDeadTarget) covers an entity that is gone.
    #[track_caller]
    pub fn remove<B: Bundle>(&self, entity: Entity) {
        let caller = Some(Location::caller());
        self.0
            .record(|journal| journal.remove::<B>(entity, caller, false));
    }

    /// Queues a despawn, which is quiet if the entity is gone.
    pub fn despawn(&self, entity: Entity) {
        self.0.record(|journal| journal.despawn(entity));
    }

    /// Whether the world is gone, so that a worker can stop.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

impl fmt::Debug for QueueHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueHandle")
            .field("closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
