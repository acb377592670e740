//! The resource that stands for a shared queue, and its handles for threads and async tasks.

use core::{fmt, marker::PhantomData, panic::Location, time::Duration};
use std::sync::Arc;

use bevy_ecs::{entity::RemoteAllocator, prelude::*};

use super::{Registry, SharedQueue};
use crate::buffer::{Call, End, Link, List, Shape};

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
        QueueHandle {
            queue: self.shared.clone(),
            allocator: self.allocator.clone(),
            era: self.shared.era(),
        }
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
