//! `despawn_all_entities` and `Permanent`.

use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[test]
fn back_to_menu_spares_permanent_trees_resources_observers_and_systems() {
    let (mut world, drops) = (World::new(), Drops::default());
    world.insert_resource(drops.clone());
    world.spawn((
        Permanent,
        A(1),
        children![(A(2), children![(A(3), Disabled)])],
    ));
    world.add_observer(|_: On<Add<B>>, mut commands: Commands| _ = commands.spawn(Tag));
    let system = world.register_system(|mut commands: Commands| _ = commands.spawn(B(0)));

    world.spawn((drops.value(), children![drops.value()]));
    world.spawn((drops.value(), Disabled));
    world.spawn_empty();
    world
        .get_resource_or_init::<SpawnQueue>()
        .enqueue(drops.value());
    let queue = world.get_resource_or_init::<EntityQueue<Tag>>();
    queue.set_budget(Some(0));
    queue.handle().spawn(drops.value());
    queue.handle().spawn((Permanent, A(4)));

    quietly(|| assert_eq!(despawn_all_entities(&mut world), 6));
    assert_eq!(drops.alive(), 0);
    assert!(!has_pending_entities(&world) && world.contains_resource::<Drops>());
    assert_eq!(count::<(With<A>, Allow<Disabled>)>(&mut world), 4);
    world.run_system(system).unwrap();
    assert_eq!(count::<With<Tag>>(&mut world), 1);
}

#[test]
fn a_permanent_entity_outlives_whatever_would_take_it_along() {
    #[derive(Component)]
    #[relationship(relationship_target = Crew)]
    struct Aboard(Entity);

    #[derive(Component)]
    #[relationship_target(relationship = Aboard, linked_spawn)]
    struct Crew(Vec<Entity>);

    let mut world = World::new();
    let ship = world
        .spawn(children![
            A(0),
            children![(Permanent, B(0), children![B(1)])]
        ])
        .id();
    let captain = world.spawn((Permanent, Aboard(ship))).id();
    world.spawn(Aboard(ship));

    assert_eq!(despawn_all_entities(&mut world), 4);
    assert_eq!(values::<B>(&mut world), [B(0), B(1)]);
    assert_eq!(count::<With<ChildOf>>(&mut world), 1);
    assert!(!world.entity(captain).contains::<Aboard>());
}

#[test]
fn what_observers_spawn_or_queue_in_answer_is_cleared_too() {
    let mut world = World::new();
    world.init_resource::<SpawnQueue>();
    world.add_observer(
        |_: On<Remove<A>>, mut commands: Commands, mut queue: ResMut<SpawnQueue>| {
            commands.spawn(B(0));
            queue.enqueue(B(1));
        },
    );
    world.spawn(A(0));
    assert_eq!(despawn_all_entities(&mut world), 3);
    assert_eq!(count::<With<B>>(&mut world), 0);

    world.add_observer(|_: On<Remove<C>>, mut queue: ResMut<SpawnQueue>| queue.enqueue(C(0)));
    world.spawn(C(0));
    despawn_all_entities(&mut world);
    assert!(
        !has_pending_entities(&world),
        "an endless answer must not outlast the clear"
    );
    assert_eq!(count::<With<C>>(&mut world), 0);
}

#[test]
fn a_clear_within_a_resource_queues_flush_keeps_what_was_queued_meanwhile() {
    let mut world = World::new();
    world.add_observer(
        |_: On<Add<A>>, mut queue: ResMut<SpawnQueue>, mut commands: Commands| {
            queue.enqueue((Permanent, B(0)));
            commands.queue(|world: &mut World| _ = despawn_all_entities(world));
        },
    );
    world.get_resource_or_init::<SpawnQueue>().enqueue(A(0));
    (0..2).for_each(|_| flush_entity_queues(&mut world));
    let kept = world
        .query_filtered::<Entity, With<B>>()
        .single(&world)
        .unwrap();

    world.add_observer(
        move |_: On<Remove<Tag>>, mut queue: ResMut<DespawnQueue>, mut commands: Commands| {
            queue.enqueue(kept);
            commands.queue(|world: &mut World| _ = despawn_all_entities(world));
        },
    );
    let tagged = world.spawn(Tag).id();
    world.get_resource_or_init::<DespawnQueue>().enqueue(tagged);
    (0..2).for_each(|_| flush_entity_queues(&mut world));
    assert!(world.get_entity(kept).is_err());
}

#[test]
fn despawn_all_gives_its_ids_out_again_and_each_only_once() {
    #[deferred]
    fn replace(mut commands: Commands) {
        commands.despawn_all_where::<&A, ()>(|a| a.0 % 2 == 0);
        commands.despawn_all::<With<A>>();
        (0..500).for_each(|i| _ = commands.spawn(A(i)).with_child(B(i)));
    }

    let mut world = World::new();
    let mut frame = schedule(replace);
    (0..50).for_each(|_| frame.run(&mut world));
    assert!(world.entities().len() < 4_000, "{}", world.entities().len());
    assert_eq!(
        (count::<With<A>>(&mut world), count::<With<B>>(&mut world)),
        (500, 500)
    );
    let mut ids = populate(&mut world, 4_000);
    ids.sort_by_key(|id| id.index());
    ids.dedup_by_key(|id| id.index());
    assert_eq!(ids.len(), 4_000);
}

#[test]
fn many_permanent_children_of_a_parent_that_goes_are_spared() {
    let mut world = World::new();
    let parent = world.spawn(Tag).id();
    world.spawn_batch((0..100).map(|i| (A(i), ChildOf(parent))));
    world.spawn_batch((0..100).map(|i| (B(i), Permanent, ChildOf(parent))));
    assert_eq!(despawn_all_entities(&mut world), 101);
    assert_eq!(count::<(With<B>, Without<ChildOf>)>(&mut world), 100);
    assert_eq!(count::<Without<B>>(&mut world), 0);
}

#[test]
fn a_wide_family_at_any_depth_never_loses_its_oldest_child_first() {
    for depth in 0..40 {
        let mut world = World::new();
        let root = world.spawn_empty().id();
        let parent = (0..depth).fold(root, |parent, _| world.spawn(ChildOf(parent)).id());
        world.spawn_batch((0..100).map(move |it| (A(it), ChildOf(parent))));
        // Bevy searches and shifts the list from its back, so that would be quadratic.
        world.add_observer(move |it: On<Despawn<A>>, families: Query<&Children>| {
            let last = families.get(parent).map_or(None, |all| all.last());
            assert!(last.is_none_or(|&last| last == it.entity), "{depth}");
        });
        assert_eq!(despawn_all_entities(&mut world), depth + 101);
    }
}
