//! A trusted observer panics in the middle of a batch, and the error handler lets the game go on.

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[derive(Component, Clone, Debug, PartialEq)]
struct Loot(Vec<u64>);

/// Has a trusted observer panic when the entity with `A(at)` gets a `T`, and frees some ids.
fn sabotage<T: Component>(mut world: World, at: u32) -> World {
    world.register_component::<A>();
    world.add_observer(move |add: On<Add<T>>, all: Query<&A>| {
        if all.get(add.entity) == Ok(&A(at)) {
            resume_unwind(Box::new("planned failure"));
        }
    });
    trust_watchers(&mut world);
    let old: Vec<_> = (0..1_000).map(|_| world.spawn_empty().id()).collect();
    old.into_iter().for_each(|it| _ = world.despawn(it));
    world
}

fn horde(mut commands: DeferredCommands) {
    (0..500).for_each(|i| _ = commands.spawn(A(i)));
}

fn distinct_ids(world: &mut World) -> usize {
    let mut all = world.query_filtered::<Entity, With<A>>();
    all.iter(world).collect::<HashSet<_>>().len()
}

#[test]
fn each_row_has_an_id_of_its_own() {
    for at in [2, 200, 499] {
        let mut world = sabotage::<A>(forgiving_world(), at);
        for frames in 1..=2 {
            assert_eq!(logged(|| run(&mut world, horde)).len(), 1);
            assert_eq!(distinct_ids(&mut world), 500 * frames, "at {at}");
        }
    }
}

#[test]
fn so_it_has_if_the_panic_ends_the_flush() {
    let mut world = sabotage::<A>(World::new(), 200);
    catch_unwind(AssertUnwindSafe(|| run(&mut world, horde))).unwrap_err();
    (0..2_000).for_each(|_| _ = world.spawn(A(0)));
    assert_eq!(distinct_ids(&mut world), 201 + 2_000);
}

#[test]
fn an_entity_that_got_its_components_in_statements_can_be_cloned() {
    let mut world = sabotage::<Loot>(forgiving_world(), 2);
    run(&mut world, |mut commands: DeferredCommands| {
        for i in 0..3 {
            let mut enemy = commands.spawn(A(i));
            enemy.insert(Loot(vec![7; 4]));
        }
    });
    let mut all = world.query::<(Entity, &A)>();
    let (original, _) = all.iter(&world).find(|it| it.1.0 == 1).unwrap();
    let copy = world.entity_mut(original).clone_and_spawn();
    assert_eq!(world.get(copy), Some(&Loot(vec![7; 4])));
}

#[test]
fn the_next_frame_is_as_any_other() {
    #[derive(SpawnBundle)]
    struct Bullet {
        c: C,
        b: Option<B>,
    }

    #[derive(Component)]
    struct First;

    #[deferred(relaxed)]
    fn repeat(mut commands: Commands) {
        commands
            .spawn(())
            .insert(B(0))
            .insert(B(1))
            .insert(First)
            .insert(Tag);
    }

    let mut world = sabotage::<Loot>(forgiving_world(), 0);
    run(&mut world, |mut commands: DeferredCommands| {
        let mut enemy = commands.spawn(A(0));
        enemy.insert(Loot(Vec::new()));
    });

    enable_recycling::<Bullet, ()>(&mut world);
    for _ in 0..2 {
        let old = world
            .query_filtered::<Entity, With<C>>()
            .iter(&world)
            .next();
        let mut queue = world.resource_mut::<RecycleQueue<Bullet>>();
        old.into_iter().for_each(|it| queue.retire(it));
        queue.enqueue(Bullet::builder().c(C(0)).b(B(0)).build());
        flush_entity_queues(&mut world);
    }
    let counters = world.resource::<RecycleQueue<Bullet>>().counters();
    assert_eq!((counters.spawned, counters.reused), (1, 1));

    world.add_observer(|add: On<Add<First>>, tags: Query<&Tag>| assert!(tags.contains(add.entity)));
    quietly(|| run(&mut world, repeat));
    assert_eq!(count::<With<First>>(&mut world), 1);
}
