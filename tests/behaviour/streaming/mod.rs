//! Loading and unloading within a budget. `lifecycle`'s own tests have the clock's logic.

mod back_pressure;
mod cancelling;
mod dead_parents;
mod gradual;
mod held_back;

use std::time::Duration;

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

struct Level;

fn level(budget: Option<usize>) -> (World, QueueHandle) {
    let mut world = World::new();
    let queue = world.get_resource_or_init::<EntityQueue<Level>>();
    queue.set_budget(budget);
    let handle = queue.handle();
    (world, handle)
}

fn queue(world: &World) -> &EntityQueue<Level> {
    world.resource()
}

/// Flushes until nothing waits, and returns how often.
fn drain(world: &mut World) -> usize {
    let flush = |_: &usize| {
        let has_work = has_pending_entities(world);
        flush_queue::<Level>(world);
        has_work
    };
    (0..1_000_000).take_while(flush).count()
}

#[test]
fn a_time_budget_of_zero_makes_one_change_and_one_of_an_hour_makes_all() {
    #[deferred(queue = Level)]
    fn load(mut commands: Commands) {
        commands.spawn_batch((0..1_000).map(A));
    }

    let (mut world, _) = level(None);
    queue(&world).set_time_budget(Some(Duration::ZERO));
    run(&mut world, load);
    for landed in 1..=3 {
        flush_queue::<Level>(&mut world);
        assert!(values::<A>(&mut world).into_iter().eq((0..landed).map(A)));
    }
    for (time, count, landed) in [
        (Duration::from_secs(3_600), Some(500), 503),
        (Duration::MAX, None, 1_000),
    ] {
        queue(&world).set_time_budget(Some(time));
        queue(&world).set_budget(count);
        flush_queue::<Level>(&mut world);
        assert!(values::<A>(&mut world).into_iter().eq((0..landed).map(A)));
    }
}

#[test]
fn a_despawn_waits_for_a_spawn_that_a_time_budget_holds_back_and_a_forced_flush_ignores_it() {
    let (mut world, handle) = level(None);
    queue(&world).set_time_budget(Some(Duration::ZERO));
    let ids = [0, 1, 2].map(|i| handle.spawn(A(i)));
    world.get_resource_or_init::<DespawnQueue>().enqueue(ids[2]);
    flush_entity_queues(&mut world);
    force_flush(&mut world);
    assert_eq!(values::<A>(&mut world), [A(0), A(1)]);
    assert!(!has_pending_entities(&world));
}

#[test]
#[cfg(not(feature = "track_location"))]
fn changes_under_a_time_budget_are_still_batched() {
    #[deferred(queue = Level)]
    fn load(mut commands: Commands) {
        for i in 0..2_000 {
            commands.spawn(A(i));
        }
    }

    #[derive(Resource, Default)]
    struct Batches(Vec<usize>);

    // The commands of a trusted observer run at the end of its batch.
    let (mut world, _) = level(None);
    world.init_resource::<Batches>();
    world.add_observer(|_: On<Add<A>>, mut commands: Commands| {
        commands.queue(|world: &mut World| {
            let landed = count::<With<A>>(world);
            world.resource_mut::<Batches>().0.push(landed);
        });
    });
    trust_watchers(&mut world);
    queue(&world).set_time_budget(Some(Duration::from_secs(3_600)));
    run(&mut world, load);
    assert_eq!(drain(&mut world), 1);
    let batches = &mut world.resource_mut::<Batches>().0;
    batches.dedup();
    assert!(batches.len() < 40, "{batches:?}");
}

#[test]
fn a_budget_that_can_never_run_out_is_none() {
    #[deferred(queue = Level)]
    fn load(mut commands: Commands) {
        commands.spawn_batch((0..10).map(A));
    }

    for (count, time) in [(Some(usize::MAX), None), (None, Some(Duration::MAX))] {
        let (mut world, _) = level(count);
        queue(&world).set_time_budget(time);
        run(&mut world, load);
        assert_eq!(queue(&world).len(), 1, "{count:?}, {time:?}");
    }
}
