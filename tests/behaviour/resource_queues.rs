//! The immediate helpers, `SpawnQueue` and `DespawnQueue`.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

fn world_with_queues() -> World {
    let mut world = World::new();
    world.init_resource::<SpawnQueue>();
    world.init_resource::<DespawnQueue>();
    world
}

#[test]
fn spawn_entity_is_immediate() {
    let mut world = World::new();
    let entity = spawn_entity(&mut world, (A(1), B(2)));
    assert_eq!(
        world.entity(entity).get_components::<(&A, &B)>().unwrap(),
        (&A(1), &B(2))
    );
}

#[test]
fn despawning_twice_is_quiet() {
    let mut world = World::new();
    let entity = spawn_entity(&mut world, A(1));
    quietly(|| {
        assert!(despawn_entity(&mut world, entity));
        assert!(!despawn_entity(&mut world, entity));
        assert!(!despawn_entity(&mut world, Entity::PLACEHOLDER));
    });
}

#[test]
fn a_spawn_and_a_despawn_of_one_stage_show_in_the_next() {
    fn stage(
        mut spawns: ResMut<SpawnQueue>,
        mut despawns: ResMut<DespawnQueue>,
        mut commands: Commands,
        old: Single<Entity, With<A>>,
    ) {
        spawns.enqueue(B(1));
        despawns.enqueue(*old);
        commands.spawn(B(2));
    }

    let mut world = world_with_queues();
    world.spawn(A(0));
    run(&mut world, stage);
    assert_eq!(
        (count::<With<A>>(&mut world), values(&mut world)),
        (1, vec![B(2)])
    );
    assert!(has_pending_entities(&world));

    flush_entity_queues(&mut world);
    assert_eq!(
        (count::<With<A>>(&mut world), values(&mut world)),
        (0, vec![B(1), B(2)])
    );
    assert!(!has_pending_entities(&world));
    assert!(
        world.resource::<SpawnQueue>().is_empty() && world.resource::<DespawnQueue>().is_empty()
    );
}

#[test]
fn ids_come_in_enqueue_order_for_any_mix_of_types() {
    let (mut world, mut queue) = (World::new(), SpawnQueue::default());
    for size in SIZES {
        for i in 0..size {
            match i % 50 {
                49 => queue.enqueue((A(i), children![Tag])),
                i50 if i50 % 3 == 0 => queue.enqueue((A(i), B(i))),
                i50 if i50 % 3 == 1 => queue.enqueue((C(i), A(i))),
                _ => queue.enqueue(A(i)),
            }
        }
        queue.enqueue_batch((size..2 * size).map(A));
        assert_eq!(queue.len(), 2 * size as usize);

        let ids = queue.flush(&mut world);
        let found: Vec<_> = ids
            .iter()
            .map(|&id| world.get::<A>(id).unwrap().0)
            .collect();
        assert_eq!(found, (0..2 * size).collect::<Vec<_>>());
        assert!(queue.is_empty() && queue.flush(&mut world).is_empty());
    }
    assert_eq!(count::<(With<Tag>, With<ChildOf>)>(&mut world), 12);
}

#[test]
fn one_spawn_queue_serves_several_worlds() {
    let mut queue = SpawnQueue::default();
    for watched in [false, true] {
        let mut world = World::new();
        if watched {
            world.add_observer(|_: On<Add<A>>, mut commands: Commands| _ = commands.spawn(Tag));
        }
        queue.enqueue_batch((0..100).map(A));
        queue.flush(&mut world);
        assert_eq!(count::<With<A>>(&mut world), 100);
        assert_eq!(
            count::<With<Tag>>(&mut world),
            if watched { 100 } else { 0 }
        );
    }
}

#[test]
fn repeated_and_cascading_despawns_count_once() {
    for size in SIZES {
        let mut world = World::new();
        let entities = populate(&mut world, size);
        let child = world.spawn(ChildOf(entities[0])).id();
        let dead = dead_entity(&mut world);

        let mut queue = DespawnQueue::default();
        queue.extend(
            entities
                .iter()
                .chain(&entities)
                .copied()
                .chain([dead, child]),
        );
        assert_eq!(queue.len(), 2 * size as usize + 2);
        quietly(|| assert_eq!(queue.flush(&mut world), size as usize + 1));
        assert!(queue.is_empty());
        assert_eq!(count::<()>(&mut world), 0);
    }
}

#[test]
fn a_flush_without_the_resources_does_nothing() {
    let mut world = World::new();
    world.spawn(A(1));
    quietly(|| {
        flush_entity_queues(&mut world);
        flush_queue::<Tag>(&mut world);
        force_flush(&mut world);
    });
    assert!(!has_pending_entities(&world) && !world.contains_resource::<SpawnQueue>());
    assert_eq!(count::<()>(&mut world), 1);
}

#[test]
fn a_stale_id_never_touches_the_entity_that_took_its_index() {
    #[deferred]
    fn misuse(In(stale): In<Vec<Entity>>, mut commands: Commands) {
        stale
            .iter()
            .for_each(|&it| _ = commands.entity(it).try_insert(Tag));
        stale
            .iter()
            .for_each(|&it| _ = commands.entity(it).try_remove::<A>());
        stale.iter().for_each(|&it| commands.entity(it).despawn());
    }

    let mut world = world_with_queues();
    let stale = populate(&mut world, 600);
    stale.iter().for_each(|&entity| _ = world.despawn(entity));
    let heirs = populate(&mut world, 600);
    assert!(heirs.iter().any(|heir| heir.index() == stale[300].index()));

    assert!(!despawn_entity(&mut world, stale[300]));
    world.resource_mut::<DespawnQueue>().extend(stale.clone());
    flush_entity_queues(&mut world);
    run_with(&mut world, misuse, stale);
    assert_eq!(count::<(With<A>, Without<Tag>)>(&mut world), 600);
}

#[test]
fn clearing_a_queue_drops_what_it_holds() {
    let (mut world, drops) = (world_with_queues(), Drops::default());
    let kept = world.spawn(A(0)).id();
    world.resource_mut::<SpawnQueue>().enqueue(drops.value());
    world.resource_mut::<DespawnQueue>().enqueue(kept);
    world.resource_mut::<SpawnQueue>().clear();
    world.resource_mut::<DespawnQueue>().clear();
    assert_eq!(drops.dropped(), 1);

    flush_entity_queues(&mut world);
    assert_eq!(
        (count::<()>(&mut world), count::<With<A>>(&mut world)),
        (1, 1)
    );
}

#[test]
fn an_idle_flush_marks_no_queue_as_changed() {
    let mut world = world_with_queues();
    world.resource_mut::<SpawnQueue>().enqueue(Tag);
    flush_entity_queues(&mut world);
    world.clear_trackers();
    flush_entity_queues(&mut world);
    assert!(
        !world.is_resource_changed::<SpawnQueue>() && !world.is_resource_changed::<DespawnQueue>()
    );
}

#[test]
fn has_pending_entities_is_a_run_condition() {
    let mut world = world_with_queues();
    let mark = |mut commands: Commands| _ = commands.spawn(Tag);
    let mut schedule = schedule(mark.run_if(has_pending_entities));
    schedule.run(&mut world);
    world.resource_mut::<SpawnQueue>().enqueue(A(0));
    schedule.run(&mut world);
    assert_eq!(count::<With<Tag>>(&mut world), 1);
}
