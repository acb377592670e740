//! `EntityQueue::clear` and `clear_queue`.

use super::*;

#[test]
fn a_clear_drops_each_value_once_and_frees_the_ids_and_all_carries_on() {
    #[derive(Resource, Default)]
    struct Ids(Vec<Entity>);

    #[deferred(queue = Level)]
    fn load(mut commands: Commands, drops: Res<Drops>, mut ids: ResMut<Ids>) {
        for i in 0..100 {
            ids.0.push(commands.spawn(A(i)).insert(drops.value()).id());
            commands.spawn(B(i)).with_child(drops.value());
        }
    }

    let clears: [fn(&mut World); 2] = [clear_queue::<Level>, |world| {
        queue(world).clear();
        flush_entity_queues(world);
    }];
    for clear in clears {
        let ((mut world, handle), drops) = (level(Some(20)), Drops::default());
        world.insert_resource(drops.clone());
        world.init_resource::<Ids>();
        let mut load = schedule(load);
        load.run(&mut world);
        let from_thread = handle.spawn(drops.value());
        flush_queue::<Level>(&mut world);

        quietly(|| clear(&mut world));
        assert!(!has_pending_entities(&world) && handle.is_empty() && !handle.is_closed());
        assert_eq!(drops.alive(), 20);
        let ids = world.remove_resource::<Ids>().unwrap().0;
        assert!(ids[..10].iter().all(|&it| world.get_entity(it).is_ok()));
        assert!((ids[10..].iter().chain([&from_thread])).all(|&it| !world.entities().contains(it)));

        world.init_resource::<Ids>();
        load.run(&mut world);
        handle.spawn(drops.value());
        assert_eq!((drain(&mut world), drops.alive()), (11, 20 + 201));
    }
}

#[test]
fn clearing_a_queue_that_does_not_exist_creates_none() {
    let mut world = World::new();
    clear_queue::<Level>(&mut world);
    assert!(!world.contains_resource::<EntityQueue<Level>>());
}

#[test]
fn a_clear_from_within_the_flush_ends_it_after_a_whole_change() {
    #[deferred(queue = Level)]
    fn alone(mut commands: Commands, drops: Res<Drops>) {
        for i in 0..100 {
            commands.spawn((A(i), drops.value()));
        }
    }

    #[deferred(queue = Level)]
    fn chained(mut commands: Commands, drops: Res<Drops>) {
        for i in 0..100 {
            commands.spawn(A(i)).insert(drops.value());
        }
    }

    #[deferred(queue = Level)]
    fn attached(mut commands: Commands, drops: Res<Drops>) {
        for i in 0..100 {
            let mut entity = commands.spawn(A(i));
            entity.insert(B(i));
            entity.insert_if_new(drops.value());
        }
    }

    for budget in [None, Some(50)] {
        for mut load in [schedule(alone), schedule(chained), schedule(attached)] {
            let ((mut world, _), drops) = (level(budget), Drops::default());
            world.insert_resource(drops.clone());
            world.add_observer(
                |add: On<Add<A>>, all: Query<&A>, queue: Res<EntityQueue<Level>>| {
                    if all.get(add.entity) == Ok(&A(9)) {
                        queue.clear();
                        assert!(queue.is_empty());
                        queue.handle().spawn(Tag);
                    }
                },
            );
            load.run(&mut world);
            load.run(&mut world);
            quietly(|| flush_queue::<Level>(&mut world));

            assert!(values::<A>(&mut world).into_iter().eq((0..10).map(A)));
            assert_eq!(
                (count::<With<Counted>>(&mut world), drops.alive()),
                (10, 10)
            );
            assert_eq!(
                (queue(&world).len(), count::<With<Tag>>(&mut world)),
                (1, 0)
            );
            assert_eq!((drain(&mut world), count::<()>(&mut world)), (1, 12));
        }
    }
}

#[test]
fn a_clear_stops_a_tree_as_far_as_it_has_got() {
    let (mut world, handle) = level(None);
    let root = world.spawn_empty().id();
    let children: Vec<_> = world
        .spawn_batch((0..10).map(|_| (Tag, ChildOf(root))))
        .collect();
    (world.entity_mut(children[7])).observe(|_: On<Despawn<Tag>>, mut commands: Commands| {
        commands.queue(clear_queue::<Level>);
    });
    handle.despawn_gradually(root);
    assert_eq!(drain(&mut world), 1);
    assert_eq!(world.get::<Children>(root).unwrap()[..], children[..7]);
}

#[test]
fn a_thread_that_goes_on_with_a_cancelled_id_causes_no_panic() {
    let (mut world, handle) = level(Some(10));
    world.insert_resource(OnDeadParent::Despawn);
    let chunk = handle.spawn(Tag);
    queue(&world).clear();
    handle.spawn((A(0), ChildOf(chunk)));
    quietly(|| _ = drain(&mut world));
    assert_eq!(count::<()>(&mut world), 0);
}

#[test]
fn a_despawn_that_has_waited_is_not_lost_in_a_clear_from_within_the_flush() {
    let (mut world, handle) = level(Some(10));
    let unwanted = handle.spawn(A(0));
    handle.spawn(Tag);
    handle.spawn(A(1));
    world
        .get_resource_or_init::<DespawnQueue>()
        .enqueue(unwanted);
    flush_entity_queues(&mut world);
    world.add_observer(|_: On<Add<Tag>>, queue: Res<EntityQueue<Level>>| queue.clear());
    drain(&mut world);
    assert_eq!(values::<A>(&mut world), []);
}
