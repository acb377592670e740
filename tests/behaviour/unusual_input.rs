//! Components and ids at the edges of what Bevy allows.

use bevy_ecs::{error::FallbackErrorHandler, prelude::*, resource::IsResource};
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// Spawns and inserts values in shuffled batches, and checks that each lands where it belongs.
fn round_trip<T: Component>(make: fn(u32) -> T, holds: fn(&T, u32) -> bool) {
    for size in [1, 40, 300] {
        let (mut world, drops) = (World::new(), Drops::default());
        let mut ids: Vec<_> = (0..size).zip(populate(&mut world, size)).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut ids);
        let values = drops.clone();
        run(&mut world, move |mut commands: DeferredCommands| {
            for &(i, id) in &ids {
                commands.spawn((A(size + i), make(size + i), values.value()));
                commands.entity(id).insert((make(i), values.value()));
            }
        });
        let mut query = world.query::<(&A, &T)>();
        assert_eq!(
            query
                .iter(&world)
                .filter(|(a, value)| holds(value, a.0))
                .count(),
            2 * size as usize
        );
        assert_eq!(drops.dropped(), 0);
        despawn_all_entities(&mut world);
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn zero_sized_aligned_large_and_immutable_components() {
    #[derive(Component)]
    #[repr(align(64))]
    struct Aligned(u32);

    #[derive(Component)]
    #[component(immutable)]
    struct Immutable(u32);

    round_trip(|_| Tag, |_, _| true);
    round_trip(Aligned, |it, i| {
        it.0 == i && std::ptr::from_ref(it).is_aligned()
    });
    round_trip(Immutable, |it, i| it.0 == i);

    #[derive(Component)]
    struct Large([u32; 16 << 10]);

    // An unoptimised build keeps a copy of the value in each stack frame that it passes through.
    let large = || {
        round_trip(
            |i| Large([i; _]),
            |it, i| it.0[0] == i && it.0[it.0.len() - 1] == i,
        )
    };
    std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(large)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
#[expect(
    clippy::forget_non_drop,
    reason = "that the handle has no `Drop` is the point"
)]
fn a_leaked_handle_or_recorder_loses_nothing() {
    #[deferred(staged)]
    fn leak(mut commands: Commands) {
        std::mem::forget(commands.spawn(A(0)));
        let mut entity = commands.spawn(A(1));
        entity.insert(Tag);
        std::mem::forget(entity);
        std::mem::forget(commands);
    }

    let mut world = World::new();
    run(&mut world, leak);
    flush_entity_queues(&mut world);
    assert_eq!(
        (count::<With<A>>(&mut world), count::<With<Tag>>(&mut world)),
        (2, 1)
    );
}

#[test]
fn the_placeholder_and_ids_from_another_world_are_dead_targets() {
    #[deferred]
    fn misuse(In(ids): In<Vec<Entity>>, mut commands: Commands, drops: Res<Drops>) {
        for id in ids {
            commands.entity(id).insert(drops.value()).remove::<A>();
            commands.spawn(Tag);
            commands.entity(id).despawn();
        }
    }

    let foreign = populate(&mut World::new(), 100_000);
    for size in SIZES.map(|size| size as usize) {
        for ids in [
            vec![Entity::PLACEHOLDER; size],
            foreign[90_000..][..size].to_vec(),
        ] {
            let (mut world, drops) = (World::new(), Drops::default());
            world.insert_resource(drops.clone());
            populate(&mut world, 10);
            assert_eq!(logged(|| run_with(&mut world, misuse, ids)).len(), 2);
            assert_eq!(
                (count::<With<A>>(&mut world), count::<With<Tag>>(&mut world)),
                (10, size)
            );
            assert_eq!((drops.dropped(), drops.alive()), (size, 0));
        }
    }
}

#[test]
fn resource_entities_can_be_despawned_as_in_bevy_even_our_own() {
    #[deferred]
    fn despawn_resources(
        mut commands: Commands,
        resources: Query<Entity, (With<IsResource>, Without<FallbackErrorHandler>)>,
    ) {
        resources
            .iter()
            .for_each(|entity| commands.entity(entity).despawn());
        commands.entity(Entity::PLACEHOLDER).insert(Tag);
        commands.spawn(A(0));
    }

    // Bevy's own hook fails on each of them.
    let (mut world, drops) = (forgiving_world(), Drops::default());
    world
        .get_resource_or_init::<SpawnQueue>()
        .enqueue(drops.value());
    let handle = world.get_resource_or_init::<EntityQueue>().handle();
    handle.spawn(drops.value());
    let lines = logged(|| run(&mut world, despawn_resources));

    assert!(lines[0].contains("Resource entities are not supposed to be despawned"));
    assert!(handle.is_closed() && !world.contains_resource::<SpawnQueue>());
    assert_eq!(drops.alive(), 0);
    world
        .get_resource_or_init::<EntityQueue>()
        .handle()
        .spawn(A(1));
    flush_entity_queues(&mut world);
    assert_eq!(values::<A>(&mut world), [A(0), A(1)]);
}
