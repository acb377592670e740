//! Recording from threads and async tasks.

use core::{fmt, panic::Location};
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::SharedQueue;
use crate::buffer::{Call, End, Link, List, Shape};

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
///
/// If a loader's parent may be despawned meanwhile, choose
/// [`OnDeadParent::Despawn`](crate::OnDeadParent).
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

    /// Queues a change to `target`, or else a spawn, and returns its entity. A value that is refused
    /// stays in `list`, and is dropped outside the queue's lock.
    #[track_caller]
    fn record(
        &self,
        shape: &'static Shape,
        mut target: Option<Entity>,
        list: &mut Option<impl List>,
        heeds_limit: bool,
    ) -> Entity {
        let mut call = Call::new(shape, Some(Location::caller()));
        call.is_loud = target.is_some();
        if !self.allocator.is_closed() {
            self.queue.record(self.era, heeds_limit, &mut |journal| {
                let lane = journal.record(call, false);
                lane.push_list(target, list.take().expect("this is called once"));
                if target.is_none() {
                    lane.name_latest(*target.insert(self.allocator.alloc()));
                }
            });
        }
        target.unwrap_or(Entity::PLACEHOLDER)
    }

    /// Queues a spawn. The id can be used in further changes at once, and is alive once the spawn
    /// has landed.
    ///
    /// A closed handle returns [`Entity::PLACEHOLDER`].
    #[track_caller]
    pub fn spawn(&self, bundle: impl Bundle) -> Entity {
        let shape = Shape::of_value::<_, true>(&bundle);
        self.record(shape, None, &mut Some(Link(bundle, End)), false)
    }

    /// [`spawn`](Self::spawn), unless the queue is at its [limit](crate::EntityQueue::set_limit) or
    /// the handle is closed.
    ///
    /// # Errors
    /// The error says which, and gives the bundle back.
    #[track_caller]
    pub fn try_spawn<B: Bundle>(&self, bundle: B) -> Result<Entity, TrySpawnError<B>> {
        let mut list = Some(Link(bundle, End));
        let id = self.record(Shape::of::<B, true>(), None, &mut list, true);
        match list.map(|it| it.0) {
            None => Ok(id),
            Some(bundle) if self.is_closed() => Err(TrySpawnError::Closed(bundle)),
            Some(bundle) => Err(TrySpawnError::Full(bundle)),
        }
    }

    /// Queues an insert. If the entity is dead by then, [`OnDeadTarget`](crate::OnDeadTarget)
    /// applies.
    #[track_caller]
    pub fn insert(&self, entity: Entity, bundle: impl Bundle) {
        let shape = Shape::of_value::<_, false>(&bundle);
        self.record(shape, Some(entity), &mut Some(Link(bundle, End)), false);
    }

    /// Queues a remove. If the entity is dead by then, [`OnDeadTarget`](crate::OnDeadTarget)
    /// applies.
    #[track_caller]
    pub fn remove<B: Bundle>(&self, entity: Entity) {
        self.record(Shape::removing::<B>(), Some(entity), &mut Some(End), false);
    }

    /// Queues a despawn. If the entity is dead by then, nothing is reported.
    #[track_caller]
    pub fn despawn(&self, entity: Entity) {
        self.record(Shape::DESPAWN, Some(entity), &mut Some(End), false);
    }

    /// Queues a despawn that a budget can spread over flushes, like
    /// [`despawn_gradually`](crate::DeferredEntityCommands::despawn_gradually) in a system.
    #[track_caller]
    pub fn despawn_gradually(&self, entity: Entity) {
        self.record(Shape::FELL, Some(entity), &mut Some(End), false);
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
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum TrySpawnError<B> {
    /// The queue is at its limit. Try again after a flush.
    #[error("the entity queue is at its limit; try again after a flush")]
    Full(B),
    /// The handle [is closed](QueueHandle::is_closed), and will never take a bundle again.
    #[error("the entity queue's world is gone or cleared")]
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
