//! A spawn with optional fields, or with inserts that follow it as statements.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::{prelude::*, spawn::SpawnOneRelated};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[derive(SpawnBundle)]
struct Unit {
    a: A,
    b: Option<B>,
    c: Option<C>,
}

fn unit(i: u32) -> Unit {
    Unit::builder().a(A(i)).b(B(i)).c(C(i)).build()
}

#[derive(Component)]
struct Kind<const N: u8>(u8);

/// Each gives an entity `A(i)`, `B(i)` and `C(i)`.
const WAYS: [fn(&mut DeferredCommands, u32); 6] = [
    |commands, i| {
        let mut entity = commands.spawn(A(i));
        entity.insert(B(i));
        entity.try_insert(C(i));
    },
    |commands, i| {
        let id = commands.spawn(A(i)).id();
        commands.entity(id).insert((B(i), C(i)));
    },
    |commands, i| _ = commands.spawn(unit(i)),
    |commands, i| _ = commands.spawn((Tag, (unit(i),))),
    |commands, i| {
        let unit = Unit::builder().a(A(i)).b(B(i)).build();
        commands.spawn(unit).insert_if(C(i), || true);
    },
    |commands, i| {
        let id = commands.spawn(Tag).id();
        commands.queue(|_: &mut World| {});
        commands.entity(id).insert(unit(i));
    },
];

#[track_caller]
fn assert_whole(world: &mut World, size: u32) {
    let mut all = world.query::<(&A, &B, &C)>();
    assert!(all.iter(world).all(|(a, b, c)| a.0 == b.0 && b.0 == c.0));
    assert!(values::<C>(world).into_iter().eq((0..size).map(C)));
}

#[test]
fn an_untrusted_observer_sees_each_step() {
    for (way, size) in WAYS
        .into_iter()
        .flat_map(|way| SIZES.map(|size| (way, size)))
    {
        let mut world = World::new();
        world.add_observer(|add: On<Add<A>>, with_c: Query<&C>| {
            assert!(!with_c.contains(add.entity))
        });
        run(&mut world, move |mut commands: DeferredCommands| {
            (0..size).for_each(|i| way(&mut commands, i));
        });
        assert_whole(&mut world, size);
    }
}

#[test]
fn a_field_with_an_effect_finds_the_fields_before_it_and_not_those_after() {
    #[derive(SpawnBundle)]
    struct Parent {
        a: Option<A>,
        child: SpawnOneRelated<ChildOf, Tag>,
        b: Option<B>,
    }

    let mut world = World::new();
    world.add_observer(
        |add: On<Add<Tag>>, links: Query<&ChildOf>, parents: Query<(Has<A>, Has<B>)>| {
            assert_eq!(
                parents.get(links.get(add.entity).unwrap().0),
                Ok((true, false))
            );
        },
    );
    run(&mut world, |mut commands: DeferredCommands| {
        for i in 0..40 {
            commands.spawn(
                Parent::builder()
                    .a(A(i))
                    .child(Children::spawn_one(Tag))
                    .b(B(i))
                    .build(),
            );
        }
    });
    assert_eq!(count::<(With<A>, With<B>, With<Children>)>(&mut world), 40);
}

#[test]
fn components_of_any_size_and_alignment_arrive_intact() {
    #[derive(Component, PartialEq, Debug)]
    #[repr(align(128))]
    struct Aligned(u8);

    #[derive(Component, PartialEq, Debug)]
    struct Large([u128; 2_000]);

    let mut world = World::new();
    run(&mut world, |mut commands: DeferredCommands| {
        for i in 0..40 {
            let mut entity = commands.spawn(Kind::<0>(i));
            entity.insert(Large([i.into(); _]));
            entity.insert(Aligned(i));
            entity.insert(A(i.into()));
        }
    });
    let mut all = world.query::<(&Kind<0>, &Large, &Aligned, &A)>();
    assert_eq!(all.iter(&world).len(), 40);
    for (&Kind(i), large, aligned, a) in all.iter(&world) {
        assert_eq!(
            (large, aligned, a),
            (&Large([i.into(); _]), &Aligned(i), &A(i.into()))
        );
    }
}

fn counted_spawns(mut commands: DeferredCommands, drops: Res<Drops>) {
    for i in 0..100 {
        let mut entity = commands.spawn((A(i), Tag));
        entity.insert((B(i), drops.value()));
        entity.insert(C(i));
    }
}

/// Panics at the entity with `A(at)`.
fn sabotage(world: &mut World, at: u32) -> Drops {
    world.add_observer(move |add: On<Add<A>>, all: Query<&A, With<Tag>>| {
        if all.get(add.entity).unwrap() == &A(at) {
            resume_unwind(Box::new("planned failure"));
        }
    });
    trust_watchers(world);
    world.get_resource_or_init::<Drops>().clone()
}

#[test]
fn after_a_trusted_watcher_panics_every_other_entity_is_whole() {
    for at in [0, 50] {
        let mut world = forgiving_world();
        let drops = sabotage(&mut world, at);
        let mut schedule = schedule(counted_spawns);
        for _ in 0..2 {
            assert_eq!(logged(|| schedule.run(&mut world)).len(), 1);
            assert_whole(&mut world, 100);
            assert_eq!(drops.alive(), 100);
            despawn_all_entities(&mut world);
            assert_eq!(drops.alive(), 0);
        }
    }
}

#[test]
fn a_panic_that_ends_the_flush_drops_the_values_that_wait() {
    for at in [0, 50] {
        let mut world = World::new();
        let drops = sabotage(&mut world, at);
        catch_unwind(AssertUnwindSafe(|| run(&mut world, counted_spawns))).unwrap_err();
        assert_eq!(drops.alive(), count::<With<Counted>>(&mut world));
        assert_eq!(count::<With<A>>(&mut world), at as usize + 1);
    }
}

#[test]
fn a_world_that_is_replaced_in_the_middle_of_a_flush_gets_no_ids_of_the_old_one() {
    let mut world = World::new();
    run(&mut world, |mut commands: DeferredCommands| {
        (0..40).for_each(|i| _ = commands.spawn(unit(i)));
        commands.queue(|world: &mut World| {
            *world = World::new();
            world.register_bundle::<(C, Name, B, A)>();
        });
        (0..40).for_each(|i| _ = commands.spawn(unit(i)));
    });
    assert_whole(&mut world, 40);
}
