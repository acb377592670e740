//! `QueueHandle`, from other threads.

use std::{thread, time::Duration};

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[test]
fn a_loader_keeps_its_id_for_a_later_insert() {
    let mut world = World::new();
    let handle = world.get_resource_or_init::<EntityQueue>().handle();
    let (chunk, handle) = thread::spawn(|| (handle.spawn((A(1), Tag)), handle))
        .join()
        .unwrap();
    assert!(world.entities().contains(chunk) && world.get_entity(chunk).is_err());

    flush_entity_queues(&mut world);
    assert_eq!(world.get::<A>(chunk), Some(&A(1)));
    thread::spawn(move || {
        handle.insert(chunk, B(2));
        handle.remove::<Tag>(chunk);
    })
    .join()
    .unwrap();
    flush_entity_queues(&mut world);
    assert_eq!(
        (world.get::<B>(chunk), world.get::<Tag>(chunk)),
        (Some(&B(2)), None)
    );
}

#[test]
fn eight_threads_and_a_million_changes_race_with_flushes() {
    const ROUNDS: u32 = 25_000;

    let mut world = World::new();
    world.insert_resource(OnDeadTarget::Error);
    let handle = world.get_resource_or_init::<EntityQueue>().handle();
    let workers = [(); 8].map(|()| {
        let handle = handle.clone();
        // Out of order, these five would miss their target or leave another value.
        thread::spawn(move || {
            for round in 0..ROUNDS {
                let id = handle.spawn((A(0), Tag));
                handle.insert(id, A(1));
                handle.remove::<Tag>(id);
                handle.insert(id, A(round));
                if round % 2 == 0 {
                    handle.despawn(id)
                } else {
                    handle.insert(id, B(round))
                }
            }
        })
    });
    while !workers.iter().all(thread::JoinHandle::is_finished) {
        flush_entity_queues(&mut world);
    }
    workers
        .into_iter()
        .for_each(|worker| worker.join().unwrap());
    flush_entity_queues(&mut world);

    assert!(!has_pending_entities(&world));
    let mut query = world.query_filtered::<(&A, &B), Without<Tag>>();
    assert_eq!(
        query.iter(&world).filter(|(a, b)| a.0 == b.0).count(),
        4 * ROUNDS as usize
    );
    assert_eq!(count::<()>(&mut world), 4 * ROUNDS as usize);
    assert_counters!(&world, spawned: 200_000, inserted: 500_000, removed: 200_000, despawned: 100_000);
}

#[test]
fn loaders_race_with_budgets_clears_a_limit_and_gradual_unloads() {
    const LIMIT: usize = 500;

    let (mut world, drops) = (World::new(), Drops::default());
    world.insert_resource(OnDeadParent::Despawn);
    world.insert_resource(OnDeadTarget::Skip);
    let queue = world.get_resource_or_init::<EntityQueue>();
    queue.set_limit(Some(LIMIT));
    queue.set_time_budget(Some(Duration::from_micros(500)));
    let handle = queue.handle();
    // Some clears come from within a flush.
    world.add_observer(|add: On<Add<B>>, all: Query<&B>, queue: Res<EntityQueue>| {
        if all.get(add.entity).unwrap().0 % 40 == 39 {
            queue.clear();
        }
    });
    let workers = [(); 8].map(|()| {
        let (handle, drops) = (handle.clone(), drops.clone());
        thread::spawn(move || {
            let mut ids = Vec::new();
            for round in 0..100 {
                let chunk = handle.spawn((B(round), drops.value()));
                for i in 0..50 {
                    let mut tile = (A(i), drops.value(), ChildOf(chunk));
                    ids.push(loop {
                        match handle.try_spawn(tile) {
                            Ok(id) => break id,
                            Err(refused) => tile = refused.into_inner(),
                        }
                        thread::yield_now();
                    });
                }
                handle.despawn_gradually(chunk);
                ids.push(chunk);
            }
            ids
        })
    });
    let mut flushes = 0_usize;
    while !workers.iter().all(thread::JoinHandle::is_finished) {
        flushes += 1;
        let queue = world.resource::<EntityQueue>();
        queue.set_budget([None, Some(0), Some(30)][flushes % 3]);
        // Only a chunk's spawn and its unload can go past the limit.
        assert!(queue.len() <= LIMIT + 2 * workers.len());
        if flushes.is_multiple_of(97) {
            queue.clear();
        }
        flush_entity_queues(&mut world);
        assert_eq!(count::<(With<A>, Without<ChildOf>)>(&mut world), 0);
    }
    let ids = workers.map(|worker| worker.join().unwrap()).concat();
    while has_pending_entities(&world) {
        force_flush(&mut world);
    }

    // What is left are chunks whose unload was cleared.
    assert_eq!(drops.alive(), count::<With<Counted>>(&mut world));
    let is_reserved = |&id: &Entity| world.entities().get(id) == Ok(None);
    assert!(!ids.iter().any(is_reserved));
    assert!(drops.alive() < ids.len() / 2);
}

#[test]
fn a_handle_closes_with_its_world_and_drops_what_it_is_given() {
    let (mut world, drops) = (World::new(), Drops::default());
    let handle = world.get_resource_or_init::<EntityQueue>().handle();
    let id = handle.spawn(drops.value());
    assert!(!handle.is_closed());

    drop(world);
    assert!(handle.is_closed());
    assert_eq!(drops.dropped(), 1);
    assert_eq!(handle.spawn(drops.value()), Entity::PLACEHOLDER);
    handle.insert(id, drops.value());
    assert_eq!(drops.dropped(), 3);
}

#[test]
fn a_value_may_use_the_handle_while_it_is_dropped() {
    #[derive(Component)]
    struct Farewell(QueueHandle, Drops);

    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.spawn(self.1.value());
        }
    }

    let (mut world, drops) = (World::new(), Drops::default());
    let handle = world.get_resource_or_init::<EntityQueue>().handle();
    let farewell = || Farewell(handle.clone(), drops.clone());
    world.insert_resource(OnDeadTarget::Skip);
    handle.insert(Entity::PLACEHOLDER, farewell());
    flush_entity_queues(&mut world);
    handle.spawn(farewell());
    drop(world);
    handle.spawn(farewell());
    assert_eq!((drops.dropped(), drops.alive()), (3, 0));
}
