//! The functions that flush a world's queues.

use bevy_ecs::prelude::*;

use super::{DespawnQueue, OwnedQueue, Pace, Registry, SpawnQueue, Staged};
use crate::{
    ledger::Ledger,
    recycle::{Endings, Roster},
    report,
};

/// Flushes [`SpawnQueue`], then [`EntityQueue<Staged>`](crate::EntityQueue) within its budgets,
/// then [`DespawnQueue`], then all that is [recycled](crate::RecycleExt).
///
/// It is an exclusive system: add it to a schedule, or let `LifecyclePlugin` run it between stages.
/// A missing resource counts as an empty queue. What hooks and observers add to a queue during its
/// flush waits for the next one.
///
/// With nothing queued it allocates nothing. It then takes a lock only while a burst of changes
/// has left memory to release.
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
///
/// # Calls during a flush
///
/// A command from an observer may queue work, flush, remove a queue or clear the world. A queue
/// that is in the middle of its flush is left out of a nested one, and so is recycling in that of
/// [`DespawnQueue`]. Its remaining changes land afterwards, also after a nested
/// [`despawn_all_entities`](crate::despawn_all_entities), unless it is [cleared](clear_queue)
/// itself. That ends its flush after the current change or batch.
pub fn flush_entity_queues(world: &mut World) {
    flush_around(world, flush_shared::<Staged>);
}

/// [`flush_entity_queues`], for an extra turn that no budget has reckoned with.
#[cfg(feature = "app")]
pub(crate) fn flush_unbudgeted(world: &mut World) {
    flush_around(world, |world| {
        let staged = Registry::get(world).and_then(Registry::find::<Staged>);
        staged.is_some_and(|it| !it.is_budgeted()) && flush_shared::<Staged>(world)
    });
}

/// Flushes [`EntityQueue<Q>`](crate::EntityQueue) within its budgets, and no other queue.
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

/// Flushes every queue of the world completely, whatever its budgets: for snapshots and set-up
/// code.
///
/// [`SpawnQueue`] goes first, and [`DespawnQueue`] and [recycling](crate::RecycleExt) go
/// last. The changes of a `#[deferred]` system that is not staged are in none of these queues, and
/// still land at its sync point.
pub fn force_flush(world: &mut World) {
    flush_around(world, |world| {
        Registry::recover(world);
        let queues: Vec<_> = Registry::all(world).cloned().collect();
        (queues.iter()).fold(false, |any, it| any | it.apply(world, Pace::counted(None)))
    });
}

/// Drops the changes that wait in [`EntityQueue<Q>`](crate::EntityQueue), and frees the ids of its
/// spawns.
///
/// It is a system too: add it to `OnExit`, so that a level which is still loading does not land in
/// the menu. See also [`EntityQueue::clear`](crate::EntityQueue::clear).
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// struct Level;
///
/// let mut world = World::new();
/// let tile = world.get_resource_or_init::<EntityQueue<Level>>().handle().spawn(Name::new("tile"));
/// clear_queue::<Level>(&mut world);
/// assert!(!has_pending_entities(&world) && !world.entities().contains(tile));
/// ```
pub fn clear_queue<Q: 'static>(world: &mut World) {
    if let Some(queue) = Registry::recover(world).and_then(Registry::find::<Q>) {
        queue.clear();
    }
    free_abandoned_ids(world);
}

/// Whether [`SpawnQueue`], [`DespawnQueue`], any [`EntityQueue`](crate::EntityQueue) or
/// [recycling](crate::RecycleExt) has changes waiting.
///
/// It can be used as a run condition, for instance to keep a loading screen up.
pub fn has_pending_entities(world: &World) -> bool {
    world.get_resource().map_or(0, SpawnQueue::len) > 0
        || world.get_resource().map_or(0, DespawnQueue::len) > 0
        || Registry::has_pending(world)
        || Roster::has_pending(world)
}

/// Flushes the spawns, then some `shared` queues, and then the despawns.
fn flush_around(world: &mut World, shared: impl FnOnce(&mut World) -> bool) {
    let spawned = OwnedQueue::flush_resource(world, |queue: &mut SpawnQueue| &mut queue.0);
    let executed = spawned | shared(world) | flush_despawns(world);
    finish(world, executed);
}

fn flush_shared<Q: 'static>(world: &mut World) -> bool {
    let queue = Registry::recover(world).and_then(Registry::find::<Q>);
    (queue.filter(|it| it.poll()).cloned()).is_some_and(|it| it.apply_budgeted(world))
}

/// Recycling comes last, so that what else is queued for a retired entity does not hit its
/// successor.
fn flush_despawns(world: &mut World) -> bool {
    let registry = Registry::get(world);
    // Called from within the staged queue's flush, despawns would overtake their own spawns.
    if (registry.and_then(Registry::find::<Staged>)).is_some_and(|queue| queue.is_flushing()) {
        return false;
    }
    if registry.is_some_and(|it| it.endings.is_due()) {
        Endings::end(world);
    }
    OwnedQueue::flush_resource(world, |queue: &mut DespawnQueue| &mut queue.0)
        | Roster::flush(world)
}

fn finish(world: &mut World, executed: bool) {
    report::count(world, |it| report::count_flush(it, executed));
    free_abandoned_ids(world);
}

fn free_abandoned_ids(world: &mut World) {
    let abandoned = Ledger::get(world).and_then(|ledger| ledger.abandoned.as_ref());
    if let Some(abandoned) = abandoned.filter(|it| it.any()).cloned() {
        abandoned.free(world);
    }
}
