//! The queues that are plain resources.

use core::{any::TypeId, fmt, mem, panic::Location};

use bevy_ecs::{component::Mutable, prelude::*};
use bevy_platform::cell::SyncCell;

use crate::{
    apply::{Manner, Planner, apply_run, orphans},
    buffer::{Call, End, Journal, Lane, Link, Shape},
    ledger::Ledger,
    report,
    unwind::{attempt, resume},
};

/// A journal behind `&mut`, whose length is its dirty flag. It has no stretches.
#[derive(Default)]
pub(crate) struct OwnedQueue {
    journal: Option<SyncCell<Box<Journal>>>,
    len: usize,
}

impl fmt::Debug for OwnedQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} changes", self.len)
    }
}

impl OwnedQueue {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The lane for one more change.
    #[inline]
    pub(crate) fn record(&mut self, call: &Call) -> &mut Lane {
        self.len += 1;
        let journal = (self.journal).get_or_insert_with(|| SyncCell::new(Box::default()));
        journal.get().record(*call, false)
    }

    pub(crate) fn lanes(&mut self) -> &mut [Lane] {
        (self.journal.as_mut()).map_or(&mut [], |it| &mut it.get().lanes)
    }

    /// Notes a flush after which it is empty.
    pub(crate) fn rest(&mut self) {
        self.len = 0;
        if let Some(journal) = &mut self.journal {
            journal.get().rest();
        }
    }

    /// Applies all changes, and adds the ids of the spawns to `ids`. A panic that the error handler
    /// lets through costs the remaining ones, as in Bevy.
    pub(crate) fn flush(&mut self, world: &mut World, mut ids: Option<&mut Vec<Entity>>) {
        let mut queue = mem::take(self);
        if let Some(journal) = queue.journal.as_mut().filter(|_| queue.len > 0) {
            let journal = journal.get();
            world.flush();
            let apply = |world: &mut World| {
                while let Some(&run) = journal.pending().first() {
                    let lane = &mut journal.lanes[run.lane().expect("there are no stretches")];
                    let (start, count) = (lane.values.taken(), run.count as usize);
                    ids.is_some().then(|| lane.want_ids());
                    apply_run(world, lane, count, Manner::default());
                    if let Some(ids) = &mut ids {
                        ids.extend_from_slice(lane.targets(start..start + count));
                    }
                    journal.advance(count);
                }
            };
            report::scope(world, |world| orphans::enforce(world, &mut None, apply));
        }
        queue.rest();
        *self = queue;
    }

    /// Keeps an empty queue for its memory, unless its flush has made another necessary.
    pub(crate) fn take_back(&mut self, empty: Self) {
        self.journal = self.journal.take().or(empty.journal);
    }

    /// Flushes the queue in resource `R`, and returns whether it held work. The resource stays in
    /// the world meanwhile, so that observers can add to it. A call from within that flush does
    /// nothing, as it would overtake it.
    pub(super) fn flush_resource<R: Resource<Mutability = Mutable>>(
        world: &mut World,
        queue_of: impl Fn(&mut R) -> &mut Self,
    ) -> bool {
        let Some(mut resource) = world.get_resource_mut::<R>() else {
            return false;
        };
        let queue = queue_of(resource.bypass_change_detection());
        if queue.len == 0 {
            queue.rest();
            return false;
        }
        exclusively(world, TypeId::of::<R>(), |world| {
            let mut queue = mem::take(queue_of(world.resource_mut::<R>().into_inner()));
            queue.flush(world, None);
            if let Some(resource) = world.get_resource_mut::<R>() {
                queue_of(resource.into_inner()).take_back(queue);
            }
        })
    }
}

pub(crate) fn is_flushing(world: &World, resource: TypeId) -> bool {
    Ledger::get(world).is_some_and(|ledger| ledger.flushing.contains(&resource))
}

/// Runs the `flush` of a resource queue unless one is under way, and returns whether it has.
pub(crate) fn exclusively(world: &mut World, id: TypeId, flush: impl FnOnce(&mut World)) -> bool {
    if is_flushing(world, id) {
        return false;
    }
    Ledger::with(world, |ledger| ledger.flushing.push(id));
    let outcome = attempt(|| flush(world));
    Ledger::with(world, |ledger| ledger.flushing.pop());
    resume(outcome);
    true
}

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
    #[inline]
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
        drop(mem::take(self));
    }

    /// Spawns the queued bundles, and returns their ids in the order in which they were queued.
    pub fn flush(&mut self, world: &mut World) -> Vec<Entity> {
        report::count(world, |it| report::count_flush(it, !self.is_empty()));
        let mut ids = Vec::with_capacity(self.len());
        self.0.flush(world, Some(&mut ids));
        ids
    }
}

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
    #[inline]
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
