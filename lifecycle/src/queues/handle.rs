//! Recording from threads and async tasks.

use core::{error::Error, fmt, panic::Location};
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::SharedQueue;
use crate::{
    apply::Callers,
    bundle::{Owned, Shape},
    journal::{Buffer, Journal},
};

/// Adds changes to an [`EntityQueue`](crate::EntityQueue) from any thread or async task.
///
/// Get one from [`EntityQueue::handle`](crate::EntityQueue::handle). The changes of one thread keep
/// their order. Once the world has been dropped or cleared, the handle [is
/// closed](Self::is_closed), and drops what it is given.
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
    fn record_within(&self, limit: Option<usize>, change: &mut dyn FnMut(&mut Buffer)) {
        if !self.allocator.is_closed() {
            self.queue.record(self.era, limit, change);
        }
    }

    /// For a change that takes a lane.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn record(&self, limit: Option<usize>, change: &mut dyn FnMut(&mut Journal)) {
        let location = Location::caller();
        self.record_within(limit, &mut |Buffer { journal, .. }| {
            change(journal);
            journal.note_call(location);
        });
    }

    /// Queues a spawn. The id can be used in further changes at once, and is alive once the spawn
    /// has landed.
    ///
    /// A closed handle returns [`Entity::PLACEHOLDER`].
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn spawn(&self, bundle: impl Bundle) -> Entity {
        self.spawn_within(None, &mut Some(bundle))
    }

    /// [`spawn`](Self::spawn), unless the queue is at its [limit](crate::EntityQueue::set_limit) or
    /// the handle is closed.
    ///
    /// # Errors
    /// The error says which, and gives the bundle back.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn try_spawn<B: Bundle>(&self, bundle: B) -> Result<Entity, TrySpawnError<B>> {
        let mut bundle = Some(bundle);
        let id = self.spawn_within(self.queue.limits().limit(), &mut bundle);
        match bundle {
            None => Ok(id),
            Some(bundle) if self.is_closed() => Err(TrySpawnError::Closed(bundle)),
            Some(bundle) => Err(TrySpawnError::Full(bundle)),
        }
    }

    /// Takes the bundle, unless it is refused.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn spawn_within(&self, limit: Option<usize>, bundle: &mut Option<impl Bundle>) -> Entity {
        let mut id = Entity::PLACEHOLDER;
        self.record(limit, &mut |journal| {
            if let Some(bundle) = bundle.take() {
                id = self.allocator.alloc();
                let place = journal.add::<_, true>(None, bundle, None, false);
                journal.name_spawn(place, id);
            }
        });
        id
    }

    /// Queues an insert. If the entity is dead by then, [`OnDeadTarget`](crate::OnDeadTarget)
    /// applies.
    #[track_caller]
    pub fn insert(&self, entity: Entity, bundle: impl Bundle) {
        let (mut bundle, caller) = (Some(bundle), Some(Location::caller()));
        self.record(None, &mut |journal| {
            if let Some(bundle) = bundle.take() {
                journal.add::<_, false>(Some(entity), bundle, caller, false);
            }
        });
    }

    /// Queues a remove. If the entity is dead by then, [`OnDeadTarget`](crate::OnDeadTarget)
    /// applies.
    #[track_caller]
    pub fn remove<B: Bundle>(&self, entity: Entity) {
        let shape = const { &Shape::removing::<B>() };
        let callers = Callers::One(Some(Location::caller()));
        self.record(None, &mut |journal| {
            journal.add_owned(Some(entity), Owned::nothing(shape), callers, false);
        });
    }

    /// Queues a despawn. If the entity is dead by then, nothing is reported.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn despawn(&self, entity: Entity) {
        self.record(None, &mut |journal| journal.despawn(entity));
    }

    /// Queues a despawn that a budget can spread over flushes, like
    /// [`despawn_gradually`](crate::DeferredEntityCommands::despawn_gradually) in a system.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn despawn_gradually(&self, entity: Entity) {
        let location = Location::caller();
        self.record_within(None, &mut |buffer| buffer.fell(entity, location));
    }

    /// The number of changes that wait in the queue, from all systems and handles.
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// Whether no change waits.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the world has been dropped, or cleared as by [`World::clear_entities`], so that a
    /// worker can stop.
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

/// Why [`QueueHandle::try_spawn`] has given its bundle back.
#[non_exhaustive]
pub enum TrySpawnError<B> {
    /// The queue is at its limit. Try again after a flush.
    Full(B),
    /// The handle [is closed](QueueHandle::is_closed), and will never take a bundle again.
    Closed(B),
}

impl<B> TrySpawnError<B> {
    /// The bundle that was not queued.
    pub fn into_inner(self) -> B {
        let (Self::Full(bundle) | Self::Closed(bundle)) = self;
        bundle
    }
}

impl<B> fmt::Debug for TrySpawnError<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Full(_) => "Full",
            Self::Closed(_) => "Closed",
        };
        f.debug_tuple(name).finish_non_exhaustive()
    }
}

impl<B> fmt::Display for TrySpawnError<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "the entity queue is at its limit; try again after a flush",
            Self::Closed(_) => "the entity queue's world is gone or cleared",
        })
    }
}

impl<B> Error for TrySpawnError<B> {}
