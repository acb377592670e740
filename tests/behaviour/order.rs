//! Order and visibility, case by case. The `differential` tests check the rule as a whole.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[derive(Resource, Default)]
struct Seen(Vec<&'static str>);

#[test]
fn changes_land_at_the_next_sync_point_without_set_up() {
    #[deferred]
    fn edit(mut commands: Commands, old: Query<(Entity, &A)>) {
        for (entity, a) in &old {
            match a.0 {
                0 => commands.entity(entity).despawn(),
                1 => _ = commands.entity(entity).insert(B(1)),
                _ => _ = commands.entity(entity).remove::<A>(),
            }
        }
        commands.spawn(A(9));
    }

    fn before(all: Query<&A>) {
        assert_eq!(all.iter().count(), 3);
    }

    let mut world = World::new();
    populate(&mut world, 3);
    schedule((edit, before).chain_ignore_deferred()).run(&mut world);
    assert_eq!(
        (values(&mut world), values(&mut world)),
        (vec![A(1), A(9)], vec![B(1)])
    );
    assert_eq!(count::<()>(&mut world), 3);
}

#[test]
fn a_spawn_and_despawn_in_one_system_fire_their_observers() {
    #[deferred]
    fn flicker(mut commands: Commands) {
        let id = commands.spawn(A(0)).id();
        commands.entity(id).despawn();
    }

    let mut world = World::new();
    world.init_resource::<Seen>();
    world.add_observer(|_: On<Add<A>>, mut seen: ResMut<Seen>| seen.0.push("add"));
    world.add_observer(|_: On<Despawn<A>>, mut seen: ResMut<Seen>| seen.0.push("despawn"));
    world.add_observer(|_: On<Remove<A>>, mut seen: ResMut<Seen>| seen.0.push("remove"));
    run(&mut world, flicker);
    assert_eq!(count::<With<A>>(&mut world), 0);
    assert_eq!(world.resource::<Seen>().0, ["add", "despawn", "remove"]);
}

#[test]
fn children_are_listed_in_call_order() {
    #[deferred]
    fn family(In(size): In<u32>, mut commands: Commands) {
        let parent = commands.spawn(Tag).id();
        for i in 0..size {
            if i % 2 == 0 {
                commands.spawn((A(i), ChildOf(parent)));
            } else {
                commands.spawn((A(i), B(i))).insert(ChildOf(parent));
            }
        }
    }

    for size in [10, 600] {
        let mut world = World::new();
        run_with(&mut world, family, size);
        let mut query = world.query::<&Children>();
        let children = query.single(&world).unwrap().iter();
        assert!(
            children
                .map(|child| world.get::<A>(child).unwrap().0)
                .eq(0..size)
        );
    }
}

#[test]
fn survivors_keep_their_order_when_many_siblings_go() {
    #[deferred]
    fn thin_out(mut commands: Commands, all: Query<(Entity, &A)>) {
        for (entity, _) in all.iter().filter(|(_, a)| a.0 % 3 != 0) {
            commands.entity(entity).despawn();
        }
    }

    let mut world = World::new();
    let parent = world.spawn_empty().id();
    for i in 0..900 {
        world.spawn((A(i), ChildOf(parent), children![Tag]));
    }
    run(&mut world, thin_out);
    let children = world.get::<Children>(parent).unwrap().iter();
    assert!(
        children
            .map(|child| world.get::<A>(child).unwrap().0)
            .eq((0..900).step_by(3))
    );
    assert_eq!(count::<With<Tag>>(&mut world), 300);

    run(&mut world, move |mut commands: DeferredCommands| {
        _ = commands.entity(parent).despawn_children()
    });
    assert_eq!(count::<()>(&mut world), 1);
    assert!(world.get::<Children>(parent).is_none());
}

#[test]
fn an_observer_sees_the_whole_tuple() {
    #[deferred]
    fn spawn_pairs(mut commands: Commands) {
        for i in 0..600 {
            commands.spawn((A(i), B(i)));
        }
    }

    let mut world = World::new();
    world.init_resource::<Seen>();
    world.add_observer(
        |add: On<Add<A>>, with_b: Query<&B>, mut seen: ResMut<Seen>| {
            seen.0.push(if with_b.contains(add.entity) {
                "B"
            } else {
                "no B"
            });
        },
    );
    run(&mut world, spawn_pairs);
    assert_eq!(world.resource::<Seen>().0, ["B"; 600]);
}

#[test]
fn a_seeded_simulation_is_the_same_on_one_thread_and_on_several() {
    #[derive(Resource)]
    struct Dice(fastrand::Rng);

    #[deferred]
    fn breed(mut commands: Commands, mut dice: ResMut<Dice>) {
        for _ in 0..dice.0.u32(..80) {
            let mut entity = commands.spawn(A(dice.0.u32(..)));
            entity.insert_if(B(1), || dice.0.bool());
        }
    }

    #[deferred]
    fn age(mut commands: Commands, all: Query<Entity, With<A>>, mut dice: ResMut<Dice>) {
        for entity in &all {
            match dice.0.u8(..5) {
                0 => commands.entity(entity).despawn(),
                1 => _ = commands.entity(entity).insert(B(dice.0.u32(..))),
                2 => _ = commands.entity(entity).remove::<B>(),
                _ => {}
            }
        }
    }

    let simulate = |multi_threaded| {
        let mut world = World::new();
        world.insert_resource(Dice(fastrand::Rng::with_seed(3)));
        let mut schedule = schedule_on(multi_threaded, (breed, age).chain());
        schedule.skip_idle_sync_points();
        (0..60).for_each(|_| schedule.run(&mut world));
        let mut query = world.query::<(Entity, &A, Option<&B>)>();
        query
            .iter(&world)
            .map(|(id, a, b)| (id, *a, b.copied()))
            .collect::<Vec<_>>()
    };
    let first = simulate(false);
    assert!(first.len() > 50);
    assert_eq!(
        [simulate(false), simulate(true), simulate(true)],
        [(); 3].map(|()| first.clone())
    );
}

#[test]
fn a_childs_despawn_does_not_overtake_an_insert_that_requires_children() {
    #[derive(Component)]
    #[require(Children)]
    struct Container;

    let mut world = World::new();
    let parent = world.spawn_empty().id();
    let child = world.spawn(ChildOf(parent)).id();
    run(&mut world, move |mut commands: DeferredCommands| {
        commands.entity(parent).insert(Container);
        commands.entity(child).despawn();
        (0..20).for_each(|i| _ = commands.spawn(A(i)));
    });
    assert!(!world.entity(parent).contains::<Children>());
}

/// Bevy searches and shifts `Children` from the back, so any other order is quadratic.
#[test]
#[cfg(not(feature = "track_location"))]
fn relaxed_despawns_watched_siblings_newest_first_whatever_their_rows() {
    #[deferred(relaxed)]
    fn despawn(mut commands: Commands, all: Query<Entity, With<A>>) {
        all.iter()
            .for_each(|entity| commands.entity(entity).despawn());
    }

    let mut world = World::new();
    let parent = world.spawn_empty().id();
    let mut children = populate(&mut world, 600);
    world.entity_mut(parent).add_children(&children);
    fastrand::Rng::with_seed(1).shuffle(&mut children);
    world.insert_batch(children.into_iter().map(|child| (child, Tag)));
    world.add_observer(|gone: On<Despawn<A>>, children: Single<&Children>| {
        // The first few of a run go in call order.
        assert!(children.len() > 500 || children.last() == Some(&gone.entity));
    });
    run(&mut world, despawn);
    assert_eq!(count::<With<A>>(&mut world), 0);
}
