//! `EntityQueue::set_budget`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

fn world_with_budget(budget: usize) -> World {
    let mut world = World::new();
    world
        .get_resource_or_init::<EntityQueue>()
        .set_budget(Some(budget));
    world
}

#[test]
fn a_level_of_ten_thousand_takes_ten_flushes() {
    #[deferred(staged)]
    fn in_a_loop(mut commands: Commands) {
        for i in 0..10_000 {
            commands.spawn(A(i));
        }
    }

    #[deferred(staged)]
    fn as_a_batch(mut commands: Commands) {
        commands.spawn_batch((0..10_000).map(A));
    }

    for mut load in [schedule(in_a_loop), schedule(as_a_batch)] {
        let mut world = world_with_budget(1_000);
        load.run(&mut world);
        for flushes in 1..=10 {
            assert!(has_pending_entities(&world));
            flush_entity_queues(&mut world);
            assert!(
                values::<A>(&mut world)
                    .into_iter()
                    .eq((0..1_000 * flushes).map(A))
            );
            assert_eq!(
                world.resource::<EntityQueue>().len(),
                10_000 - 1_000 * flushes as usize
            );
        }
        assert!(!has_pending_entities(&world));
    }
}

#[test]
fn a_spawn_is_never_separated_from_what_is_chained_to_it() {
    #[deferred(staged)]
    fn load(mut commands: Commands) {
        for i in 0..4 {
            let mut entity = commands.spawn(A(i));
            entity.insert(B(i)).insert(Tag);
            entity
                .insert_if_new(C(i))
                .with_child(())
                .insert_if(B(i + 1), || true);
        }
    }

    let mut world = world_with_budget(1);
    run(&mut world, load);
    for flushes in 1..=4 {
        flush_entity_queues(&mut world);
        assert_eq!(count::<With<A>>(&mut world), flushes);
        assert_eq!(count::<(With<C>, With<Children>)>(&mut world), flushes);
        assert!(
            values::<B>(&mut world)
                .into_iter()
                .eq((1..=flushes as u32).map(B))
        );
    }
    assert!(!has_pending_entities(&world));
}

#[test]
#[cfg(not(feature = "track_location"))]
fn a_stretch_of_fallback_commands_is_one_change() {
    #[deferred(staged)]
    fn load(mut commands: Commands) {
        for _ in 0..2 {
            commands.spawn(A(0));
            for _ in 0..3 {
                commands.queue(|world: &mut World| _ = world.spawn(B(0)));
            }
        }
    }

    let mut world = world_with_budget(1);
    run(&mut world, load);
    assert_eq!(world.resource::<EntityQueue>().len(), 4);
    for expected in [(1, 0), (1, 3), (2, 3), (2, 6)] {
        flush_entity_queues(&mut world);
        assert_eq!(
            (count::<With<A>>(&mut world), count::<With<B>>(&mut world)),
            expected
        );
    }
}

#[test]
fn the_budget_spans_producers_and_can_change() {
    let mut world = world_with_budget(0);
    let handle = world.resource::<EntityQueue>().handle();
    for round in 0..3 {
        handle.spawn(A(2 * round));
        #[deferred(staged)]
        fn one(In(value): In<u32>, mut commands: Commands) {
            commands.spawn(A(value));
        }
        run_with(&mut world, one, 2 * round + 1);
    }
    for (budget, landed) in [(Some(0), 0), (Some(3), 3), (Some(1), 4), (None, 6)] {
        world.resource::<EntityQueue>().set_budget(budget);
        flush_entity_queues(&mut world);
        assert!(values::<A>(&mut world).into_iter().eq((0..landed).map(A)));
    }
}

#[test]
fn a_despawn_waits_for_a_spawn_that_is_held_back() {
    let ways: [fn(&mut World, Entity); 4] = [
        |world, id| world.get_resource_or_init::<DespawnQueue>().enqueue(id),
        |world, id| world.resource::<EntityQueue>().handle().despawn(id),
        |world, id| {
            run(world, move |mut commands: DeferredCommands| {
                commands.entity(id).despawn()
            })
        },
        |world, id| {
            world
                .get_resource_or_init::<EntityQueue<Tag>>()
                .handle()
                .despawn(id);
            flush_queue::<Tag>(world);
        },
    ];
    for despawn in ways {
        let mut world = world_with_budget(2);
        let handle = world.resource::<EntityQueue>().handle();
        let ids: Vec<_> = (0..8).map(|i| handle.spawn(A(i))).collect();
        quietly(|| {
            despawn(&mut world, ids[7]);
            despawn(&mut world, Entity::PLACEHOLDER);
            for _ in 0..5 {
                flush_entity_queues(&mut world);
            }
        });
        assert!(!has_pending_entities(&world));
        assert!(values::<A>(&mut world).into_iter().eq((0..7).map(A)));
    }
}

#[test]
fn a_backlog_does_not_make_a_despawn_wait_for_a_spawn_from_elsewhere() {
    let mut world = world_with_budget(1);
    let handle = world.resource::<EntityQueue>().handle();
    (0..3).for_each(|i| _ = handle.spawn(A(i)));

    let id = world.entity_allocator().alloc();
    run(&mut world, move |mut commands: DeferredCommands| {
        commands.entity(id).despawn()
    });
    world.spawn_at(id, Tag).unwrap();
    (0..3).for_each(|_| flush_entity_queues(&mut world));
    assert!(world.get_entity(id).is_ok());
}

#[test]
fn a_despawn_goes_on_waiting_when_the_budget_is_lifted() {
    let mut world = world_with_budget(1);
    let handle = world.resource::<EntityQueue>().handle();
    let ids = [0, 1].map(|i| handle.spawn(A(i)));
    world.get_resource_or_init::<DespawnQueue>().enqueue(ids[1]);
    flush_entity_queues(&mut world);

    world.resource::<EntityQueue>().set_budget(None);
    world
        .get_resource_or_init::<EntityQueue<Tag>>()
        .handle()
        .spawn(Tag);
    flush_queue::<Tag>(&mut world);
    flush_entity_queues(&mut world);
    assert_eq!(values::<A>(&mut world), [A(0)]);
}

#[test]
fn a_waiting_despawn_does_not_depend_on_where_the_budget_cuts() {
    for budget in 1..=4 {
        let mut world = world_with_budget(budget);
        let handle = world.resource::<EntityQueue>().handle();
        handle.spawn(Tag);
        let [first, _, last] = [0, 1, 2].map(|i| handle.spawn(A(i)));
        world.add_observer(move |_: On<Add<Tag>>, mut commands: DeferredCommands| {
            commands.entity(first).despawn();
            commands.entity(last).despawn();
        });
        // A nested flush must not take the first for one that has arrived some other way.
        world.add_observer(|_: On<Add<A>>, mut commands: Commands| commands.queue(force_flush));
        (0..4).for_each(|_| flush_entity_queues(&mut world));
        assert_eq!(values::<A>(&mut world), [A(1)], "budget {budget}");
    }
}

#[test]
fn a_despawn_goes_on_waiting_through_a_panic() {
    #[deferred(staged)]
    fn fail(mut commands: Commands) {
        commands.queue(|_: &mut World| -> () { resume_unwind(Box::new("planned failure")) });
    }

    let mut world = world_with_budget(0);
    let handle = world.resource::<EntityQueue>().handle();
    let before = handle.spawn(A(0));
    run(&mut world, fail);
    let after = handle.spawn(A(1));
    handle.spawn(A(2));
    (world.get_resource_or_init::<DespawnQueue>()).extend([before, after]);
    flush_entity_queues(&mut world);

    world.resource::<EntityQueue>().set_budget(Some(10));
    catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).unwrap_err();
    flush_entity_queues(&mut world);
    assert_eq!(values::<A>(&mut world), [A(2)]);
}

#[test]
fn a_despawn_waits_for_a_spawn_that_was_queued_during_the_flush() {
    let mut world = World::new();
    world.init_resource::<DespawnQueue>();
    (world.get_resource_or_init::<EntityQueue>().handle()).spawn(Tag);
    world.add_observer(
        |_: On<Add<Tag>>,
         queue: Res<EntityQueue>,
         mut despawns: ResMut<DespawnQueue>,
         mut commands: DeferredCommands| {
            despawns.enqueue(queue.handle().spawn(A(0)));
            commands.entity(queue.handle().spawn(A(2))).despawn();
            queue.handle().spawn(A(1));
        },
    );
    (0..2).for_each(|_| flush_entity_queues(&mut world));
    assert_eq!(values::<A>(&mut world), [A(1)]);
}

#[test]
fn waiting_despawns_follow_their_spawns_from_lanes_and_from_bevys_commands_alike() {
    #[deferred(staged)]
    fn load(In(with_children): In<bool>, mut commands: Commands, mut doomed: ResMut<DespawnQueue>) {
        for i in 0..100 {
            let mut entity = commands.spawn(A(i));
            if i % 2 == 0 {
                doomed.enqueue(entity.id());
            } else if with_children {
                entity.with_children(|it| doomed.enqueue(it.spawn(B(i)).id()));
            }
        }
    }

    for with_children in [false, true] {
        let mut world = world_with_budget(10);
        world.init_resource::<DespawnQueue>();
        run_with(&mut world, load, with_children);
        for flushes in 1..=10 {
            flush_entity_queues(&mut world);
            assert!(
                values::<A>(&mut world)
                    .into_iter()
                    .eq((1..10 * flushes).step_by(2).map(A))
            );
            assert_eq!(count::<With<B>>(&mut world), 0);
        }
    }
}

#[test]
fn a_chain_of_inserts_is_one_change() {
    #[deferred(staged)]
    fn equip(mut commands: Commands, all: Query<Entity, With<A>>) {
        for entity in &all {
            commands.entity(entity).insert(B(0)).insert(C(0));
        }
    }

    let mut world = world_with_budget(1);
    populate(&mut world, 3);
    run(&mut world, equip);
    flush_entity_queues(&mut world);
    assert_eq!(
        (count::<With<B>>(&mut world), count::<With<C>>(&mut world)),
        (1, 1)
    );
}

#[test]
fn a_waiting_despawn_outlasts_a_flush_that_panics() {
    let mut world = world_with_budget(10);
    world.add_observer(|_: On<Add<Tag>>| -> () { resume_unwind(Box::new("planned failure")) });
    let handle = world.resource::<EntityQueue>().handle();
    let mut despawns = DespawnQueue::default();
    despawns.enqueue(handle.spawn(A(0)));
    despawns.flush(&mut world);
    handle.spawn(Tag);

    catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).unwrap_err();
    assert_eq!(count::<With<A>>(&mut world), 1);
    flush_entity_queues(&mut world);
    assert_eq!(count::<With<A>>(&mut world), 0);
}
