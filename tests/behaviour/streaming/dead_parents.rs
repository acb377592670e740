//! `OnDeadParent`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;

#[derive(Resource, Clone, Copy)]
struct Sites {
    cancelled: Entity,
    standing: Entity,
}

/// Gives each site eight beams, of which each has an `A`. One has a rivet with a `B`.
fn build(commands: &mut DeferredCommands, sites: Sites) {
    for site in [sites.cancelled, sites.standing] {
        commands.entity(site).with_child(A(0));
        commands.entity(site).with_children(|site| {
            site.spawn(A(1)).insert(Tag).with_child(B(0));
        });
        let beam = commands.spawn((A(2), ChildOf(site))).id();
        commands.entity(beam).insert(Tag);
        commands.spawn(A(3)).insert(ChildOf(site));
        let loose = [4, 5].map(|i| commands.spawn(A(i)).id());
        commands.entity(site).add_child(loose[0]);
        commands.entity(site).insert_children(0, &loose[1..]);
        commands.spawn_batch([6, 7].map(|i| (A(i), ChildOf(site))));
    }
}

#[derive(Event)]
struct Build;

#[deferred]
fn plain(mut commands: Commands, sites: Res<Sites>) {
    commands.entity(sites.cancelled).despawn();
    build(&mut commands, *sites);
}

#[deferred(queue = Level)]
fn staged(mut commands: Commands, sites: Res<Sites>) {
    build(&mut commands, *sites);
}

#[deferred]
fn observer(_: On<Build>, mut commands: Commands, sites: Res<Sites>) {
    commands.entity(sites.cancelled).despawn();
    build(&mut commands, *sites);
}

const WAYS: [fn(&mut World); 3] = [
    |world| run(world, plain),
    |world| {
        run(world, staged);
        world.despawn(world.resource::<Sites>().cancelled);
        flush_queue::<Level>(world);
    },
    |world| {
        world.add_observer(observer);
        world.trigger(Build);
        world.flush();
    },
];

fn beams(policy: Option<OnDeadParent>, way: fn(&mut World)) -> (usize, usize) {
    let mut world = World::new();
    policy.inspect(|&it| world.insert_resource(it));
    let [cancelled, standing] = [(); 2].map(|()| world.spawn_empty().id());
    world.insert_resource(Sites {
        cancelled,
        standing,
    });
    way(&mut world);
    assert_eq!(world.get::<Children>(standing).unwrap().len(), 8);
    let others = count::<(Without<A>, Without<B>, Without<Observer>)>(&mut world);
    assert_eq!(others, 1);
    (count::<With<A>>(&mut world), count::<With<B>>(&mut world))
}

#[test]
fn under_despawn_no_beam_of_a_cancelled_site_is_left() {
    for way in WAYS {
        assert_eq!(beams(Some(OnDeadParent::Despawn), way), (8, 1));
    }
}

#[test]
fn by_default_they_are_orphans() {
    for way in WAYS {
        for policy in [None, Some(OnDeadParent::Orphan)] {
            assert_eq!(beams(policy, way), (8 + 7, 2));
        }
    }
}

fn world_with_dead_site() -> (World, Entity) {
    let mut world = World::new();
    world.insert_resource(OnDeadParent::Despawn);
    let site = dead_entity(&mut world);
    (world, site)
}

#[test]
fn an_old_entity_that_is_given_to_a_dead_parent_goes_too_and_other_relationships_are_left_alone() {
    #[derive(Component)]
    #[relationship(relationship_target = Visitors)]
    struct Visits(Entity);

    #[derive(Component)]
    #[relationship_target(relationship = Visits)]
    struct Visitors(Vec<Entity>);

    let (mut world, site) = world_with_dead_site();
    let old = populate(&mut world, 4);
    run(&mut world, move |mut commands: DeferredCommands| {
        commands.entity(old[0]).insert(ChildOf(site));
        commands.entity(site).add_child(old[1]);
        commands.entity(old[2]).insert(Visits(site));
        commands.entity(site).add_one_related::<Visits>(old[3]);
    });
    assert_eq!(values::<A>(&mut world), [A(2), A(3)]);
}

#[test]
fn the_resource_queues_follow_it_and_bevys_own_commands_do_not() {
    let (mut world, site) = world_with_dead_site();
    let mut spawns = SpawnQueue::default();
    spawns.enqueue((A(0), ChildOf(site)));
    spawns.flush(&mut world);
    world
        .get_resource_or_init::<SpawnQueue>()
        .enqueue((A(1), ChildOf(site)));
    (world.get_resource_or_init::<RecycleQueue<(A, ChildOf)>>()).enqueue((A(2), ChildOf(site)));
    flush_entity_queues(&mut world);
    run(&mut world, move |mut commands: Commands| {
        _ = commands.spawn((A(3), ChildOf(site)))
    });
    assert_eq!(values::<A>(&mut world), [A(3)]);
}

#[test]
#[cfg(not(feature = "track_location"))]
fn children_are_still_batched_and_bevy_does_not_warn_of_them() {
    let (mut world, site) = world_with_dead_site();
    trust_watchers(&mut world);
    let standing = world.spawn_empty().id();
    let build = move |mut commands: DeferredCommands| {
        for i in 0..200 {
            commands.spawn((A(i), ChildOf([site, standing][i as usize % 2])));
        }
    };
    quietly(|| run(&mut world, build));
    assert!(
        values::<A>(&mut world)
            .into_iter()
            .eq((1..200).step_by(2).map(A))
    );
    assert_counters!(&world, spawned: 200, unbatched: 0);
}

#[test]
fn a_budget_that_cuts_between_a_beam_and_its_insert_causes_no_error() {
    let (mut world, site) = world_with_dead_site();
    world.insert_resource(OnDeadTarget::Error);
    let queue = world.get_resource_or_init::<EntityQueue<Level>>();
    queue.set_budget(Some(1));
    let handle = queue.handle();
    handle.insert(handle.spawn((A(0), ChildOf(site))), Tag);
    assert_eq!((drain(&mut world), count::<()>(&mut world)), (2, 0));
}

#[test]
fn beams_that_a_fatal_panic_has_left_go_with_the_next_flush() {
    let (mut world, site) = world_with_dead_site();
    let build = move |mut commands: DeferredCommands| {
        commands.spawn((A(0), ChildOf(site)));
        commands.queue(|_: &mut World| -> () { resume_unwind(Box::new("planned failure")) });
    };
    catch_unwind(AssertUnwindSafe(|| run(&mut world, build))).unwrap_err();
    run(&mut world, |mut commands: DeferredCommands| {
        _ = commands.spawn(Tag)
    });
    assert_eq!(count::<Without<Tag>>(&mut world), 0);
}

#[test]
fn a_parent_that_still_waits_takes_children_only_through_its_own_queue() {
    let (mut world, handle) = level(Some(0));
    let chunk = handle.spawn(A(0));
    let inside = handle.spawn(ChildOf(chunk));
    let warnings = logged(|| {
        run(&mut world, move |mut commands: DeferredCommands| {
            commands.entity(chunk).with_child(B(0));
        });
    });
    assert!(warnings.len() == 1 && warnings[0].contains("is not spawned yet"));

    let outside = move |mut commands: DeferredCommands| _ = commands.spawn(ChildOf(chunk));
    let panic = catch_unwind(AssertUnwindSafe(|| run(&mut world, outside))).unwrap_err();
    let message = panic.downcast::<String>().unwrap();
    assert!(message.contains("Entity not yet spawned"), "{message}");

    force_flush(&mut world);
    assert_eq!(**world.get::<Children>(chunk).unwrap(), [inside]);
}
