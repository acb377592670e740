//! The resource that stands for a shared queue.

use core::{fmt, marker::PhantomData, time::Duration};
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::{QueueHandle, Registry, SharedQueue};

/// The name of the queue that `#[deferred(staged)]` records to, and that
/// [`flush_entity_queues`](crate::flush_entity_queues) flushes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Staged;

/// The queue that staged systems and threads record to.
///
/// `Q` is its name: [`Staged`], or any `'static` type as in `#[deferred(queue = Ui)]`. The first
/// system that records to a queue creates the resource. Dropping it drops the pending changes.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// let queue = world.get_resource_or_init::<EntityQueue>();
/// queue.set_budget(Some(2));
/// for _ in 0..3 {
///     queue.handle().spawn(Name::new("tile"));
/// }
///
/// flush_entity_queues(&mut world);
/// assert_eq!(world.resource::<EntityQueue>().len(), 1);
/// ```
#[derive(Resource)]
pub struct EntityQueue<Q: 'static = Staged> {
    shared: Arc<SharedQueue>,
    allocator: RemoteAllocator,
    name: PhantomData<fn() -> Q>,
}

impl<Q: 'static> EntityQueue<Q> {
    /// The number of changes that wait, counted as [`set_budget`](Self::set_budget) counts them.
    /// A tree that goes gradually is one until it is gone.
    pub fn len(&self) -> usize {
        self.shared.len()
    }

    /// Whether no change waits.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads the dirty flag, which is one atomic load.
    #[inline]
    pub fn has_pending(&self) -> bool {
        self.shared.has_pending()
    }

    /// A handle that records to this queue from any thread.
    pub fn handle(&self) -> QueueHandle {
        QueueHandle::new(self.shared.clone(), self.allocator.clone())
    }

    /// Limits each flush to this many changes, oldest first. `Some(0)` pauses the queue.
    ///
    /// A spawn counts as one change with all that is chained to it, and so does a chain of inserts,
    /// or a stretch of calls that go to Bevy's own `Commands`.
    pub fn set_budget(&self, budget: Option<usize>) {
        self.shared.set_budget(budget);
    }

    /// Ends each flush when this time is up, after at least one change.
    ///
    /// With a [count](Self::set_budget) too, the first to run out wins. The time is that of the flush
    /// alone, and not of what the engine does with the new entities afterwards. One change cannot be
    /// divided, so a single slow one overruns it. Where the cut falls differs from run to run.
    pub fn set_time_budget(&self, budget: Option<Duration>) {
        self.shared.set_time_budget(budget);
    }

    /// Makes [`QueueHandle::try_spawn`] refuse while this many changes wait. Other calls never refuse.
    pub fn set_limit(&self, limit: Option<usize>) {
        self.shared.limits().set_limit(limit);
    }

    /// Drops the changes that wait. The budgets, the limit, systems and handles carry on.
    ///
    /// The ids of the dropped spawns are freed by the next flush, or at once by
    /// [`clear_queue`](crate::clear_queue). Called from within this queue's flush, it ends that after
    /// the current change or batch. A tree that was going gradually stays as far as it has got.
    pub fn clear(&self) {
        self.shared.clear();
    }
}

impl<Q: 'static> FromWorld for EntityQueue<Q> {
    fn from_world(world: &mut World) -> Self {
        let shared = Registry::queue::<Q>(world);
        shared.add_owner();
        Self {
            shared,
            allocator: world.entity_allocator().build_remote_allocator(),
            name: PhantomData,
        }
    }
}

impl<Q: 'static> Drop for EntityQueue<Q> {
    fn drop(&mut self) {
        self.shared.remove_owner();
    }
}

impl<Q: 'static> fmt::Debug for EntityQueue<Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntityQueue")
            .field("len", &self.len())
            .field("budget", &self.shared.limits().budget())
            .field("time_budget", &self.shared.limits().time_budget())
            .field("limit", &self.shared.limits().limit())
            .finish()
    }
}
