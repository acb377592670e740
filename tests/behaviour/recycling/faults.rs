//! Panics, drops, and meddling during a flush.

use std::{
    cell::RefCell,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
};

use bevy_ecs::{relationship::RelatedSpawner, spawn::SpawnRelatedBundle};

use super::*;

#[derive(Component)]
struct Fragile(bool);

impl Drop for Fragile {
    fn drop(&mut self) {
        assert!(!self.0, "it broke");
    }
}

#[derive(SpawnBundle)]
struct Bullet {
    a: A,
    fragile: Fragile,
    counted: Option<Counted>,
}

/// Runs a generic test for a tuple and for an archetype. The old value with `A(1)` panics when dropped.
macro_rules! for_both {
    ($check:ident) => {
        $check(|i, drops| (A(i), Fragile(i == 1), drops.value()));
        $check(|i, drops| Bullet {
            a: A(i),
            fragile: Fragile(i == 1),
            counted: Some(drops.value()),
        });
    };
}

#[test]
fn an_old_value_that_panics_when_dropped_costs_no_new_one() {
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T) {
        let (mut world, drops) = (forgiving_world(), Drops::default());
        enable_recycling::<T, ()>(&mut world);
        let old = turn(&mut world, &[], (0..3).map(|i| value(i, &drops)));
        let errors = logged(|| {
            assert_eq!(
                turn(&mut world, &old, (3..6).map(|i| value(i, &drops))),
                old
            );
        });
        assert_eq!(errors.len(), 1);
        assert_eq!(values::<A>(&mut world), [A(3), A(4), A(5)]);
        assert_eq!(drops.alive(), 3);
        drop(world);
        assert_eq!(drops.alive(), 0);
    }
    for_both!(check);
}

#[test]
fn a_fatal_panic_drops_the_rest_once_and_the_next_flush_reuses_again() {
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T) {
        let (mut world, drops) = (world_for::<T>(), Drops::default());
        let old = turn(&mut world, &[], (0..3).map(|i| value(i, &drops)));
        let flush = || turn(&mut world, &old, (3..9).map(|i| value(i, &drops)));
        assert!(catch_unwind(AssertUnwindSafe(flush)).is_err());
        assert_eq!(values::<A>(&mut world), [A(2), A(3), A(4)]);
        assert_eq!(drops.alive(), 3);
        assert!(!has_pending_entities(&world));

        assert_eq!(
            turn(&mut world, &old, (9..12).map(|i| value(i, &drops))),
            old
        );
        drop(world);
        assert_eq!(drops.alive(), 0);
    }
    for_both!(check);
}

#[test]
fn a_trusted_observer_that_panics_leaves_no_retired_entity_alive() {
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T) {
        let (mut world, drops) = (forgiving_world(), Drops::default());
        let mut has_panicked = false;
        world.add_observer(move |_: On<Discard<A>>| {
            assert!(mem::replace(&mut has_panicked, true));
        });
        trust_watchers(&mut world);
        enable_recycling::<T, ()>(&mut world);
        let old = turn(&mut world, &[], (2..5).map(|i| value(i, &drops)));
        let errors = logged(|| _ = turn(&mut world, &old, (5..8).map(|i| value(i, &drops))));
        assert_eq!(errors.len(), 1);
        assert_eq!(values::<A>(&mut world), [A(6), A(7)]);
        assert_eq!(drops.alive(), 2);
    }
    for_both!(check);
}

#[test]
fn pending_values_are_dropped_with_their_queue_or_their_world() {
    let ends: [fn(&mut World); 4] = [
        |world| _ = world.remove_resource::<RecycleQueue<Counted>>(),
        World::clear_resources,
        World::clear_all,
        |world| *world = World::new(),
    ];
    for end in ends {
        let (mut world, drops) = (world_for::<Counted>(), Drops::default());
        queue(&mut world).extend([drops.value(), drops.value()]);
        end(&mut world);
        assert_eq!(drops.alive(), 0);
        assert!(!has_pending_entities(&world));
        flush_entity_queues(&mut world);
    }
}

#[test]
fn a_queue_in_another_world_knows_none_of_its_entities() {
    let mut worlds = [(); 2].map(|()| world_for::<A>());
    let ids = worlds.each_mut().map(|world| turn(world, &[], [A(0)]));
    assert_eq!(ids[0], ids[1]);
    let [from, to] = &mut worlds;
    to.insert_resource(from.remove_resource::<RecycleQueue<A>>().unwrap());
    assert_ne!(turn(to, &ids[1], [A(1)]), ids[1]);
    assert_eq!(values::<A>(to), [A(1)]);
}

/// A world in which the arrival of `A(10)` on a reused entity runs `meddle`, and three old bullets.
fn meddled<T: Bundle>(
    value: fn(u32, &Drops) -> T,
    drops: &Drops,
    meddle: impl Fn(&mut World) + Clone + Send + Sync + 'static,
) -> World {
    let mut world = world_for::<T>();
    world.add_observer(
        move |on: On<Insert<A>>, all: Query<&A>, mut commands: Commands| {
            if all.get(on.entity) == Ok(&A(10)) {
                commands.queue(meddle.clone());
            }
        },
    );
    trust_watchers(&mut world);
    let old = turn(&mut world, &[], (2..5).map(|i| value(i, drops)));
    turn(&mut world, &old, (10..13).map(|i| value(i, drops)));
    world
}

#[test]
fn what_is_queued_during_the_flush_waits_for_the_next() {
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T) {
        let drops = Drops::default();
        let inner = drops.clone();
        let mut world = meddled(value, &drops, move |world| {
            let new = *bullets(world).last().unwrap();
            turn(world, &[new], [value(20, &inner)]);
            force_flush(world);
        });
        assert_eq!(values::<A>(&mut world), [A(10), A(11), A(12)]);
        assert_eq!(queue::<T>(&mut world).len(), 2);
        flush_entity_queues(&mut world);
        assert_eq!(values::<A>(&mut world), [A(11), A(12), A(20)]);
        assert_eq!((counters::<T>(&world).reused, drops.alive()), (4, 3));
    }
    for_both!(check);
}

#[test]
fn a_flush_within_that_of_the_despawn_queue_reuses_none_of_its_targets() {
    let mut world = world_for::<A>();
    let old = turn(&mut world, &[], [A(0)]);
    let trap = (world.spawn(Tag))
        .observe(|_: On<Remove<Tag>>, mut commands: Commands| commands.queue(flush_entity_queues))
        .id();
    (world.get_resource_or_init::<DespawnQueue>()).extend([trap, old[0]]);
    turn(&mut world, &old, [A(1)]);
    assert_eq!(values::<A>(&mut world), [A(1)]);
}

#[test]
fn entities_that_change_during_the_flush_are_not_reused() {
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T) {
        let drops = Drops::default();
        let mut world = meddled(value, &drops, |world| {
            let waiting = bullets(world);
            world.despawn(waiting[0]);
            world.entity_mut(waiting[1]).insert(Tag);
        });
        assert_eq!(values::<A>(&mut world), [A(10), A(11), A(12)]);
        assert_eq!((count::<With<Tag>>(&mut world), drops.alive()), (0, 3));
    }
    for_both!(check);
}

#[test]
fn the_flush_goes_on_when_its_queue_is_removed_or_all_is_despawned() {
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T) {
        let drops = Drops::default();
        let remove = |world: &mut World| _ = world.remove_resource::<RecycleQueue<T>>();
        let mut world = meddled(value, &drops, remove);
        assert_eq!(values::<A>(&mut world), [A(10), A(11), A(12)]);

        world = meddled(value, &drops, |world| _ = despawn_all_entities(world));
        assert_eq!(values::<A>(&mut world), [A(11), A(12)]);
        assert_eq!(drops.alive(), 2);
    }
    for_both!(check);
}

#[test]
fn the_flush_survives_a_command_that_clears_or_replaces_the_world() {
    let ends: [fn(&mut World); 3] = [World::clear_resources, World::clear_all, |world| {
        *world = World::new();
    }];
    fn check<T: Bundle>(value: fn(u32, &Drops) -> T, end: fn(&mut World)) {
        let drops = Drops::default();
        let mut world = meddled(value, &drops, move |world| {
            // Bevy would go on calling an observer that was cleared away.
            let observer = world
                .query_filtered::<Entity, With<Observer>>()
                .single(world);
            world.despawn(observer.unwrap());
            end(world);
        });
        assert!(values::<A>(&mut world).ends_with(&[A(11), A(12)]));
        drop(world);
        assert_eq!(drops.alive(), 0);
    }
    for end in ends {
        check(|i, drops| (A(i), drops.value()), end);
        check(
            |i, drops| Bullet {
                a: A(i),
                fragile: Fragile(false),
                counted: Some(drops.value()),
            },
            end,
        );
    }
}

#[test]
fn what_is_learnt_while_another_world_stands_in_is_not_kept() {
    type Swap = fn(&mut RelatedSpawner<ChildOf>);

    #[derive(SpawnBundle)]
    struct Swapper {
        a: A,
        b: B,
        children: Option<SpawnRelatedBundle<ChildOf, SpawnWith<Swap>>>,
    }

    thread_local!(static OTHER: RefCell<World> = RefCell::default());
    let swap: Swap = |it| OTHER.with_borrow_mut(|other| mem::swap(it.world_mut(), other));
    let value = |swaps: bool| Swapper {
        a: A(1),
        b: B(2),
        children: swaps.then(|| Children::spawn(SpawnWith(swap))),
    };

    let mut world = World::new();
    world.register_bundle::<(A, B)>();
    OTHER.with_borrow_mut(|other| {
        other.register_bundle::<(B, A)>();
        other.spawn_batch([(); 50]);
    });
    enable_recycling::<Swapper, ()>(&mut world);
    turn(&mut world, &[], [true, false, true, false].map(value));
    let mut plain = world.query_filtered::<Entity, (With<A>, Without<Children>)>();
    let old = plain.iter(&world).last().unwrap();
    turn(&mut world, &[old], [value(false)]);
    assert_eq!(counters::<Swapper>(&world).reused, 1);
    assert_eq!(world.entity(old).components::<(&A, &B)>(), (&A(1), &B(2)));
}

#[test]
fn a_fatal_panic_leaves_each_reused_child_once_in_its_family() {
    let mut world = world_for::<(A, ChildOf)>();
    world.add_observer(|on: On<Insert<A>>, all: Query<&A>| {
        assert_ne!(all.get(on.entity), Ok(&A(1_005)));
    });
    trust_watchers(&mut world);
    let parent = world.spawn_empty().id();
    let values = |first| (first..).map(move |i| (A(i), ChildOf(parent)));
    let old = turn(&mut world, &[], values(0).take(100));

    let fails = || turn(&mut world, &old[..10], values(1_000).take(10));
    assert!(catch_unwind(AssertUnwindSafe(fails)).is_err());
    turn(&mut world, &old[..10], values(2_000).take(10));
    let listed = world.get::<Children>(parent).unwrap().len();
    assert_eq!(listed, count::<With<ChildOf>>(&mut world));
}
