//! Bevy's own ways to clear a world take the library's resources along.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

const CLEARS: [fn(&mut World); 3] = [
    World::clear_entities,
    World::clear_all,
    World::clear_resources,
];

struct Ui;

#[deferred]
fn plain(mut commands: Commands) {
    (0..40).for_each(|i| _ = commands.spawn(A(i)).insert(Tag));
}

#[deferred(staged)]
fn staged(mut commands: Commands) {
    commands.spawn(B(0));
}

#[deferred(queue = Ui)]
fn named(mut commands: Commands) {
    commands.spawn(C(0));
}

fn counts(world: &mut World) -> [usize; 3] {
    [
        count::<With<A>>(world),
        count::<With<B>>(world),
        count::<With<C>>(world),
    ]
}

#[test]
fn systems_from_before_and_after_the_clear_go_on() {
    let systems = || (plain, staged, named, flush_entity_queues, flush_queue::<Ui>).chain();
    for (clear, is_new) in CLEARS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut world = World::new();
        let mut frame = schedule(systems());
        frame.run(&mut world);
        for _ in 0..3 {
            despawn_all_entities(&mut world);
            clear(&mut world);
            if is_new {
                run(&mut world, plain);
                run(&mut world, staged);
                run(&mut world, named);
                force_flush(&mut world);
            } else {
                frame.run(&mut world);
            }
            assert_eq!(counts(&mut world), [40, 1, 1]);
        }
    }
}

#[test]
fn what_is_staged_before_the_clear_is_dropped_and_what_comes_after_is_pending() {
    for clear in CLEARS {
        let (mut world, drops) = (World::new(), Drops::default());
        let mut frame = schedule(staged);
        frame.run(&mut world);
        let handle = world.resource::<EntityQueue>().handle();
        handle.spawn(drops.value());

        clear(&mut world);
        assert!(handle.is_closed() && !has_pending_entities(&world));
        assert_eq!(handle.spawn(drops.value()), Entity::PLACEHOLDER);
        assert_eq!(drops.alive(), 0);

        frame.run(&mut world);
        assert!(has_pending_entities(&world));
        flush_entity_queues(&mut world);
        assert_eq!(counts(&mut world), [0, 1, 0]);
    }
}

#[test]
fn an_id_that_was_reserved_before_the_clear_spoils_no_new_one() {
    let mut world = World::new();
    let mut frame = schedule((staged, plain));
    frame.run(&mut world);
    world.resource::<EntityQueue>().handle().spawn(Tag);
    world.clear_entities();

    frame.run(&mut world);
    flush_entity_queues(&mut world);
    let ids: Vec<_> = (0..200).map(|_| world.spawn(C(0)).id()).collect();
    assert!(ids.iter().all(|&id| world.entities().contains_spawned(id)));
}

#[test]
fn a_dead_target_still_warns_only_once() {
    #[deferred]
    fn miss(In(dead): In<Entity>, mut commands: Commands) {
        (0..3).for_each(|_| _ = commands.entity(dead).insert(Tag));
    }

    for clear in CLEARS {
        let mut world = World::new();
        run(&mut world, plain);
        clear(&mut world);
        let dead = dead_entity(&mut world);
        assert_eq!(logged(|| run_with(&mut world, miss, dead)).len(), 1);
    }
}

#[test]
fn a_despawn_that_waited_before_the_clear_spares_the_next_holder_of_its_id() {
    #[deferred(staged)]
    fn load(mut commands: Commands) -> Vec<Entity> {
        (0..100).map(|i| commands.spawn(A(i)).id()).collect()
    }

    let mut world = World::new();
    let mut load = IntoSystem::<(), Vec<Entity>, _>::into_system(load);
    load.initialize(&mut world);
    world.resource::<EntityQueue>().set_budget(Some(0));
    let mut despawns = DespawnQueue::default();
    despawns.extend(load.run((), &mut world).unwrap());
    despawns.flush(&mut world);

    world.clear_entities();
    load.run((), &mut world).unwrap();
    flush_entity_queues(&mut world);
    assert_eq!(count::<With<A>>(&mut world), 100);
}
