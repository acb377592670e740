//! The resource that stands for a shared queue.

use core::{fmt, marker::PhantomData, time::Duration};
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::{QueueHandle, Registry, SharedQueue};

/// The name of the default [`EntityQueue`]. `#[deferred(staged)]` systems send their changes to it,
/// and [`flush_entity_queues`](crate::flush_entity_queues) flushes it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Staged;

/// A queue in which changes from staged systems and other threads wait until it is flushed.
///
/// `Q` is its name: [`Staged`], or any `'static` type, as in `#[deferred(queue = Ui)]`. The
/// resource is created by the plugin, or when the first system that uses the queue is initialised.
/// Removing it drops the waiting changes, the budgets and the limit; systems and handles keep
/// working.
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
///
/// # Staged systems
///
/// - A staged system asks for no sync point, and its commands conflict with no other system.
///   `chain_weak` and its like order only systems that conflict, so use `chain` between staged
///   ones.
/// - Their changes land in the order in which the systems finished. That holds for all their
///   commands, `insert_resource` included, so a system that is chained after one does not see them
///   yet.
/// - An id from a staged spawn is not alive until it lands. **Change it, and give it children,
///   through the same queue.** From any other `#[deferred]` system or queue, an insert or a
///   `ChildOf` warns, and a despawn does nothing unless the queue has a budget. From plain
///   `Commands`, the first two are errors of Bevy's. Where Bevy's own command writes the `ChildOf`,
///   as in `spawn_batch`, `insert_batch`, `insert_if_new` or `with_children`, or under
///   `track_location`, Bevy's hook panics.
/// - Order a system `.before(LifecycleSystems::Flush)` if it is in its queue's schedule. In
///   `PostUpdate`, order that set before `TransformSystems::Propagate`.
/// - A queue that keeps filling and is never flushed warns once. Under the plugin, so does one that
///   has held a change for a hundred frames without ever being flushed.
///
/// # Budgets
///
/// [Jobs](crate::manual::streaming) are the simpler way to load a world.
/// [`set_budget`](Self::set_budget) and [`set_time_budget`](Self::set_time_budget) spread out any
/// commands, strictly in their order.
///
/// - With both, the first to run out wins. The time is for the flush alone, and the engine's work
///   can take a few times as long.
/// - A budget is for one flush. The plugin flushes `EntityQueue<Staged>` about seven times in a
///   frame, and five more in each fixed tick. So for a budget per frame, use a named queue.
/// - One change is a spawn with all that is chained to it, a chain of inserts that the attribute
///   sees, or all consecutive calls that go to Bevy's own commands. So all of one `with_children`
///   or `children![]` lands at once.
/// - `spawn_batch` is divided only if the queue had a budget when the system began. It then runs
///   its iterator at once, and acts as a loop of spawns.
/// - The real time is read between batches of up to 256 changes. So changes that suddenly cost more
///   than their like can overrun the time, as can a table's growth, or the way down a tree that is
///   many thousands deep.
/// - While a queue with a budget has work, a despawn of an id that is not spawned yet waits for the
///   spawn, from whichever `#[deferred]` system or queue it came. A flush that runs some of Bevy's
///   own commands has to look at every despawn that waits.
/// - A queue that keeps growing, other than within its limit, warns once.
/// - [`clear_queue`](crate::clear_queue) drops the waiting values and despawns, frees their ids,
///   and leaves a tree that was going gradually as far as it has got. The budget and each
///   [`QueueHandle`] carry on. [`clear`](Self::clear) leaves the ids to the next flush.
///
/// # Panics, and cleared worlds
///
/// A panic that the error handler lets through costs the rest of that run of that system. Other
/// systems' changes stay for the next flush. What handles have added between two such runs counts
/// as one.
///
/// `World::clear_entities`, `clear_all` and `clear_resources` drop what is pending, and close the
/// handles. Systems go on, staged ones too.
#[derive(Resource)]
pub struct EntityQueue<Q: 'static = Staged> {
    shared: Arc<SharedQueue>,
    allocator: RemoteAllocator,
    name: PhantomData<fn() -> Q>,
}

impl<Q: 'static> EntityQueue<Q> {
    /// The number of changes that wait, counted as [`set_budget`](Self::set_budget) counts them. A
    /// [`despawn_gradually`](crate::DeferredEntityCommands::despawn_gradually) counts as one until
    /// its whole tree is gone.
    pub fn len(&self) -> usize {
        self.shared.len()
    }

    /// Whether no change waits.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether any change waits. It takes no lock, so it is cheap enough for a run condition.
    pub fn has_pending(&self) -> bool {
        self.shared.has_pending()
    }

    /// Returns a handle through which any thread can add changes to this queue.
    pub fn handle(&self) -> QueueHandle {
        QueueHandle::new(self.shared.clone(), self.allocator.clone())
    }

    /// Limits each flush to this many changes, oldest first. `Some(0)` pauses the queue, and `None`
    /// removes the budget.
    ///
    /// Each of these counts as one change:
    ///
    /// - a spawn, with all the calls that are chained to it
    /// - several inserts that are chained to each other, in the body of a `#[deferred]` function
    /// - consecutive calls that go to Bevy's own `Commands`, such as a whole `with_children`
    pub fn set_budget(&self, budget: Option<usize>) {
        let budget = budget.filter(|&it| it < usize::MAX);
        self.shared.set_limits(|it| it.budget = budget);
    }

    /// Ends each flush when this time is up, after at least one change. `None` removes the budget.
    ///
    /// With a [count](Self::set_budget) too, the first to run out wins. Only the flush itself is
    /// timed, and not what the engine does with the new entities afterwards. One change cannot be
    /// divided, so a slow one overruns the budget. How many changes fit varies, so use a count
    /// where the result must be reproducible.
    pub fn set_time_budget(&self, budget: Option<Duration>) {
        let time = budget.filter(|it| it.as_nanos() < u64::MAX.into());
        self.shared.set_limits(|it| it.time = time);
    }

    /// Makes [`QueueHandle::try_spawn`] refuse while this many changes wait, or more. Other calls
    /// ignore the limit, and `None` removes it.
    pub fn set_limit(&self, limit: Option<usize>) {
        self.shared.set_limits(|it| it.limit = limit);
    }

    /// Drops the changes that wait. The budgets and the limit stay, and systems and handles keep
    /// working.
    ///
    /// The ids of the dropped spawns are freed by the next flush;
    /// [`clear_queue`](crate::clear_queue) frees them at once. Called during this queue's flush, it
    /// ends the flush after the current change or batch. A tree that was being despawned gradually
    /// keeps the entities that it still has.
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
            .field("limits", &self.shared.limits())
            .finish()
    }
}
