//! `RecycleQueue`, and in `as_new` the calls that need no queue.

mod advice;
mod as_new;
mod faults;
mod optional;
mod refusals;

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, system::SystemState};
use lifecycle::{RecycleCounters, prelude::*};
use lifecycle_tests::*;

/// Stands for what the engine adds.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Bounds(u32);

fn world_for<T: Bundle>() -> World {
    let mut world = World::new();
    enable_recycling::<T, Bounds>(&mut world);
    world
}

fn queue<T: Bundle>(world: &mut World) -> Mut<'_, RecycleQueue<T>> {
    world.resource_mut()
}

fn counters<T: Bundle>(world: &World) -> RecycleCounters {
    world.resource::<RecycleQueue<T>>().counters()
}

/// The entities with an `A`, in the order of those.
fn bullets(world: &mut World) -> Vec<Entity> {
    let mut all = world.query::<(&A, Entity)>();
    let mut all: Vec<_> = all.iter(world).collect();
    all.sort();
    all.into_iter().map(|(_, entity)| entity).collect()
}

/// Retires some entities and enqueues some values in one flush, and returns [`bullets`].
fn turn<T: Bundle>(
    world: &mut World,
    retired: &[Entity],
    values: impl IntoIterator<Item = T>,
) -> Vec<Entity> {
    let mut queue = queue::<T>(world);
    retired.iter().for_each(|&entity| queue.retire(entity));
    queue.extend(values);
    flush_entity_queues(world);
    bullets(world)
}

#[test]
fn values_take_the_place_of_retired_entities_and_the_rest_come_and_go() {
    for size in SIZES {
        for next in [0, size / 2, size, 2 * size] {
            let mut world = world_for::<(A, C, Tag)>();
            let value = |i| (A(i), C(i), Tag);
            let old = turn(&mut world, &[], (0..size).map(value));
            let new = turn(&mut world, &old, (1_000..1_000 + next).map(value));

            let reused = size.min(next);
            assert_eq!(new[..reused as usize], old[..reused as usize]);
            assert!((old[reused as usize..].iter()).all(|&it| world.get_entity(it).is_err()));
            let expected: Vec<_> = (1_000..1_000 + next).map(|i| (A(i), C(i))).collect();
            let found = new
                .iter()
                .map(|&it| world.entity(it).components::<(&A, &C)>());
            assert!(found.map(|(a, c)| (*a, *c)).eq(expected));

            let counters = counters::<(A, C, Tag)>(&world);
            assert_eq!(
                [counters.reused, counters.surplus, counters.spawned],
                [reused, size - reused, size + next - reused].map(u64::from)
            );
            assert_counters!(&world, reused: reused, despawned: size - reused, spawned: size + next - reused);
        }
    }
}

#[test]
fn a_reused_entity_is_added_for_its_value_and_keeps_the_rest() {
    #[derive(Component)]
    #[require(B)]
    struct Mutable;

    #[derive(Component)]
    #[component(immutable, storage = "SparseSet")]
    #[require(B)]
    struct Immutable;

    fn check<M: Component>(marker: fn() -> M) {
        let mut world = world_for::<(A, C, M)>();
        let old = turn(&mut world, &[], [(A(0), C(0), marker())]);
        world.entity_mut(old[0]).insert((B(7), Bounds(8)));
        let mut watch = SystemState::<(
            Query<(), (Added<A>, Changed<A>, Added<C>, Changed<C>, Added<M>)>,
            Query<(), Or<(Changed<B>, Changed<Bounds>)>>,
        )>::new(&mut world);
        watch.get(&world).unwrap();

        assert_eq!(turn(&mut world, &old, [(A(1), C(1), marker())]), old);
        let (added, touched) = watch.get(&world).unwrap();
        assert_eq!((added.count(), touched.count()), (1, 0));
        assert_eq!(
            world.entity(old[0]).components::<(&A, &C, &B, &Bounds)>(),
            (&A(1), &C(1), &B(7), &Bounds(8))
        );
        assert_eq!(world.removed::<A>().count(), 0);
    }
    check(|| Mutable);
    check(|| Immutable);
}

#[test]
fn a_large_aligned_component_is_replaced_whole() {
    #[derive(Component, PartialEq)]
    #[repr(align(128))]
    struct Wide([u8; 3_000]);

    let mut world = world_for::<(Tag, A, Wide)>();
    let old = turn(&mut world, &[], [(Tag, A(0), Wide([1; 3_000]))]);
    assert_eq!(turn(&mut world, &old, [(Tag, A(1), Wide([2; 3_000]))]), old);
    assert!(world.get(old[0]) == Some(&Wide([2; 3_000])));
}

#[test]
fn two_systems_retire_one_bullet_and_it_is_reused_once() {
    let hit = |mut queue: ResMut<RecycleQueue<A>>, all: Query<Entity, With<A>>| {
        all.iter().for_each(|bullet| queue.retire(bullet));
    };
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default().with_recycling::<A, ()>());
    let old = turn(app.world_mut(), &[], [A(0)]);
    app.add_systems(Update, hit)
        .add_systems(Update, hit)
        .add_systems(Update, |mut queue: ResMut<RecycleQueue<A>>| {
            queue.extend([A(1), A(2)]);
        })
        .update();

    assert_eq!(values::<A>(app.world_mut()), [A(1), A(2)]);
    assert_eq!(bullets(app.world_mut())[0], old[0]);
    assert_eq!(counters::<A>(app.world()).reused, 1);
}

#[test]
fn a_dead_entity_is_passed_over_and_a_foreign_one_is_despawned() {
    let mut world = world_for::<A>();
    let dead = turn(&mut world, &[], [A(0)])[0];
    world.despawn(dead);
    let foreign = world.spawn((A(1), children![B(0)])).id();
    let lookalike = world.spawn(A(2)).id();
    let retired = [dead, foreign, lookalike, lookalike, Entity::PLACEHOLDER];

    quietly(|| _ = turn(&mut world, &retired, [A(3), A(4)]));
    assert_eq!(values::<A>(&mut world), [A(3), A(4)]);
    assert!(retired.iter().all(|&it| world.get_entity(it).is_err()));
    assert_eq!(count::<With<B>>(&mut world), 0);
    let counters = counters::<A>(&world);
    assert_eq!((counters.foreign, counters.reused), (2, 0));
}

#[test]
fn what_else_is_queued_for_a_bullet_does_not_hit_its_successor() {
    for flush in [flush_entity_queues, force_flush] {
        let mut world = world_for::<A>();
        enable_recycling::<B, ()>(&mut world);
        let old = turn(&mut world, &[], (0..4).map(A));
        world.get_resource_or_init::<DespawnQueue>().enqueue(old[0]);
        let handle = world.get_resource_or_init::<EntityQueue>().handle();
        handle.despawn(old[1]);
        handle.insert(old[2], Tag);
        queue::<B>(&mut world).retire(old[3]);
        old.iter().for_each(|&it| queue::<A>(&mut world).retire(it));
        queue(&mut world).extend((4..8).map(A));

        flush(&mut world);
        assert_eq!(values::<A>(&mut world), [A(4), A(5), A(6), A(7)]);
        assert_eq!(count::<With<Tag>>(&mut world), 0);
        assert_eq!(counters::<A>(&world).reused, 1);
    }
}

#[test]
fn a_retired_entity_that_a_budget_holds_back_goes_once_it_lands() {
    let mut world = world_for::<A>();
    let staged = world.get_resource_or_init::<EntityQueue>();
    staged.set_budget(Some(1));
    let handle = staged.handle();
    let ids = [handle.spawn(B(0)), handle.spawn(B(1))];
    turn::<A>(&mut world, &ids[1..], []);
    flush_entity_queues(&mut world);
    assert_eq!(values::<B>(&mut world), [B(0)]);
}

#[test]
fn the_flag_follows_the_work_and_an_idle_flush_changes_nothing() {
    let drops = Drops::default();
    let mut world = world_for::<(A, Counted)>();
    let old = turn(&mut world, &[], [(A(0), drops.value())]);
    assert!(!has_pending_entities(&world));

    queue::<(A, Counted)>(&mut world).retire(old[0]);
    assert!(has_pending_entities(&world));
    let mut pending = queue(&mut world);
    pending.enqueue((A(1), drops.value()));
    assert_eq!((pending.len(), pending.is_empty()), (2, false));
    pending.clear();
    assert_eq!((pending.len(), drops.alive()), (0, 1));
    assert!(!has_pending_entities(&world));

    world.clear_trackers();
    flush_entity_queues(&mut world);
    assert!(!world.is_resource_changed::<RecycleQueue<(A, Counted)>>());
    assert_eq!(values::<A>(&mut world), [A(0)]);
    assert_counters!(&world, executed: 1, skipped: 1);
    assert_eq!(turn(&mut world, &old, [(A(2), drops.value())]), old);
}

#[test]
fn a_queue_that_is_only_initialised_is_flushed_and_keep_can_be_added_later() {
    let mut world = World::new();
    world.init_resource::<RecycleQueue<A>>();
    let mut old = turn(&mut world, &[], [A(0)]);
    let mut is_reused = |world: &mut World| {
        world.entity_mut(old[0]).insert((Bounds(0), Tag));
        let new = turn(world, &old, [A(0)]);
        std::mem::replace(&mut old, new) == old
    };
    assert!(!is_reused(&mut world));
    enable_recycling::<A, Bounds>(&mut world);
    assert!(!is_reused(&mut world));
    enable_recycling::<A, Tag>(&mut world);
    assert!(is_reused(&mut world));
}

#[test]
fn a_relationship_in_the_value_is_made_anew() {
    #[derive(Component)]
    #[relationship(relationship_target = Shots)]
    struct FiredBy(Entity);

    #[derive(Component)]
    #[relationship_target(relationship = FiredBy)]
    struct Shots(Vec<Entity>);

    let mut world = world_for::<(A, ChildOf, FiredBy)>();
    let ships = [(); 2].map(|()| world.spawn_empty().id());
    let value = |(i, ship): (u32, usize)| (A(i), ChildOf(ships[ship]), FiredBy(ships[ship]));
    let old = turn(&mut world, &[], [(0, 0), (1, 0), (2, 1)].map(value));
    let new = turn(&mut world, &old[..2], [(3, 1), (4, 1), (5, 1)].map(value));

    assert_eq!(new[1..3], old[..2]);
    assert_eq!(world.entity(ships[0]).archetype().component_count(), 0);
    assert_eq!(world.get::<Children>(ships[1]).unwrap()[..], new);
    assert_eq!(world.get::<Shots>(ships[1]).unwrap().0, new);
}

#[test]
fn a_clear_of_all_entities_empties_the_queue() {
    let drops = Drops::default();
    let mut world = world_for::<(A, Counted)>();
    turn(&mut world, &[], [(A(0), drops.value())]);
    queue(&mut world).enqueue((A(1), drops.value()));
    // It answers each round of the clear with more work.
    world.insert_resource(drops.clone());
    world.add_observer(
        |_: On<Remove<A>>, mut queue: ResMut<RecycleQueue<(A, Counted)>>, drops: Res<Drops>| {
            queue.enqueue((A(2), drops.value()));
        },
    );
    despawn_all_entities(&mut world);
    assert!(!has_pending_entities(&world));
    assert_eq!(drops.alive(), 0);
}

#[test]
fn reused_children_of_a_large_family_go_to_its_end_as_new_ones_do() {
    let mut world = world_for::<(A, ChildOf)>();
    trust_watchers(&mut world);
    let parent = world.spawn_empty().id();
    let value = |i| (A(i), ChildOf(parent));
    let old = turn(&mut world, &[], (0..200).map(value));
    let retired: Vec<_> = old.iter().copied().step_by(10).collect();
    turn(&mut world, &retired, (200..230).map(value));

    assert_eq!(counters::<(A, ChildOf)>(&world).reused, 20);
    let children = world.get::<Children>(parent).unwrap().iter();
    let found: Vec<_> = children.map(|it| world.get::<A>(it).unwrap().0).collect();
    let expected: Vec<_> = (0..230).filter(|i| *i >= 200 || i % 10 != 0).collect();
    assert_eq!(found, expected);
}

#[test]
fn a_reused_parent_is_dead_to_the_very_first_values_of_a_type() {
    let mut world = world_for::<A>();
    world.insert_resource(OnDeadParent::Despawn);
    enable_recycling::<(B, ChildOf), ()>(&mut world);
    let old = turn(&mut world, &[], [A(0)]);
    queue(&mut world).extend((0..3).map(|i| (B(i), ChildOf(old[0]))));
    assert_eq!(turn(&mut world, &old, [A(1)]), old);
    assert_eq!(count::<With<B>>(&mut world), 0);
}
