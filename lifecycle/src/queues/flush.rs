//! The functions that flush a world's queues.

use core::mem;

use bevy_ecs::prelude::*;

use super::{DespawnQueue, Registry, SharedQueue, SpawnQueue, Staged, owned::OwnedQueue};
use crate::{
    apply::Origin,
    journal::despawn_now,
    ledger::Ledger,
    report::{self, Outcome},
};

/// Applies [`SpawnQueue`], then [`EntityQueue<Staged>`](crate::EntityQueue), then [`DespawnQueue`].
///
/// Schedule it between stages, or let `LifecyclePlugin` do so. A missing resource is an empty
/// queue. With nothing queued it allocates nothing, and takes a lock only while the memory of a
/// burst from handles waits to be released. What hooks and observers add to a queue during its flush
/// waits for the next one.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// #[deferred(staged)]
/// fn plant(mut commands: Commands) {
///     commands.spawn(Name::new("tree"));
/// }
///
/// let mut world = World::new();
/// Schedule::default().add_systems((plant, flush_entity_queues).chain()).run(&mut world);
/// assert_eq!(world.query::<&Name>().iter(&world).count(), 1);
/// ```
pub fn flush_entity_queues(world: &mut World) {
    let executed = flush_spawns(world) | flush_shared::<Staged>(world) | flush_despawns(world);
    finish(world, executed);
}

/// Applies [`EntityQueue<Q>`](crate::EntityQueue), and no other queue.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// struct Ui;
///
/// #[deferred(queue = Ui)]
/// fn open_menu(mut commands: Commands) {
///     commands.spawn(Name::new("menu"));
/// }
///
/// let mut world = World::new();
/// Schedule::default().add_systems((open_menu, flush_queue::<Ui>).chain()).run(&mut world);
/// assert_eq!(world.query::<&Name>().iter(&world).count(), 1);
/// ```
pub fn flush_queue<Q: 'static>(world: &mut World) {
    let executed = flush_shared::<Q>(world);
    finish(world, executed);
}

/// Applies every queue of the world, whatever its flag and budget: for snapshots and set-up code.
///
/// [`SpawnQueue`] goes first and [`DespawnQueue`] last. A plain `#[deferred]` system is no queue
/// in this sense: its changes land at its sync point.
pub fn force_flush(world: &mut World) {
    let mut executed = flush_spawns(world);
    for queue in Registry::all(world).cloned().collect::<Vec<_>>() {
        executed |= apply_shared(world, &queue, usize::MAX);
    }
    executed |= flush_despawns(world);
    finish(world, executed);
}

/// Whether [`SpawnQueue`], [`DespawnQueue`] or any [`EntityQueue`](crate::EntityQueue) holds work.
///
/// It can be used as a run condition, for instance to keep a loading screen up.
pub fn has_pending_entities(world: &World) -> bool {
    world
        .get_resource::<SpawnQueue>()
        .is_some_and(|queue| !queue.is_empty())
        || world
            .get_resource::<DespawnQueue>()
            .is_some_and(|queue| !queue.is_empty())
        || Registry::all(world).any(|queue| queue.has_pending())
}

fn flush_spawns(world: &mut World) -> bool {
    OwnedQueue::flush_resource(world, |queue: &mut SpawnQueue| &mut queue.0)
}

fn flush_shared<Q: 'static>(world: &mut World) -> bool {
    let Some(queue) = Registry::find::<Q>(world)
        .filter(|queue| queue.poll())
        .cloned()
    else {
        return false;
    };
    apply_shared(world, &queue, queue.budget().unwrap_or(usize::MAX))
}

/// Applies a queue, and then the despawns that were waiting for its spawns.
fn apply_shared(world: &mut World, queue: &SharedQueue, budget: usize) -> bool {
    if !Ledger::with(world, |ledger| mem::replace(&mut ledger.landing, true)) {
        // An entity that has arrived some other way was never held back: its despawn came too early.
        take_arrivals(world);
    }
    let executed = queue.apply(world, budget);
    // In a nested flush, a despawn could come between a spawn and the inserts chained to it.
    if !Registry::all(world).any(|queue| queue.is_flushing()) {
        Ledger::with(world, |ledger| ledger.landing = false);
        let arrivals = take_arrivals(world);
        if !arrivals.is_empty() {
            despawn_now(world, arrivals, Origin::default());
        }
    }
    executed
}

/// Takes the waiting despawn targets that have been spawned. With no backlog, the rest never will be.
fn take_arrivals(world: &mut World) -> Vec<Entity> {
    let mut waiting = Ledger::with(world, |ledger| mem::take(&mut ledger.waiting));
    if waiting.is_empty() {
        return Vec::new();
    }
    let arrivals = waiting
        .extract_if(.., |target| world.entities().get(*target) != Ok(None))
        .collect();
    Ledger::with(world, |ledger| {
        if ledger.has_backlog() {
            ledger.waiting = waiting;
        }
    });
    arrivals
}

fn flush_despawns(world: &mut World) -> bool {
    // Called from within the staged queue's flush, despawns would overtake their own spawns.
    !Registry::find::<Staged>(world).is_some_and(|queue| queue.is_flushing())
        && OwnedQueue::flush_resource(world, |queue: &mut DespawnQueue| &mut queue.0)
}

fn finish(world: &mut World, executed: bool) {
    report::count(world, Outcome::of_flush(executed));
    if let Some(ledger) = world
        .get_resource::<Ledger>()
        .filter(|ledger| ledger.orphans.any())
    {
        ledger.orphans.clone().free(world);
    }
}
