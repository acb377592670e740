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

    // With location tracking, Bevy's own command makes the spawn.
    if !cfg!(feature = "track_location") {
        let (line, outside) = (line!(), move |mut it: DeferredCommands| {
            _ = it.spawn((B(1), ChildOf(chunk)))
        });
        let warnings = logged(|| run(&mut world, outside));
        let [warning] = &warnings[..] else {
            panic!("{warnings:?}")
        };
        let is_mine =
            (line..line + 4).any(|it| warning.contains(&format!("dead_parents.rs:{it}:")));
        assert!(is_mine && warning.contains("same queue"), "{warning}");
        assert_eq!(count::<(With<B>, Without<ChildOf>)>(&mut world), 1);
    }

    force_flush(&mut world);
    assert_eq!(**world.get::<Children>(chunk).unwrap(), [inside]);
}

#[test]
#[cfg(not(feature = "track_location"))]
fn every_way_to_name_a_parent_that_still_waits_follows_the_rule_for_a_dead_one() {
    #[derive(SpawnBundle)]
    struct Prop {
        a: A,
        parent: Option<ChildOf>,
    }

    #[deferred]
    fn outside(In((way, size, chunk)): In<(u8, u32, Entity)>, mut commands: Commands) {
        for i in 0..size {
            match way {
                0 => _ = commands.spawn((A(i), ChildOf(chunk))),
                1 => _ = commands.spawn(A(i)).insert(Tag).insert(ChildOf(chunk)),
                2 => {
                    _ = commands
                        .spawn(A(i))
                        .insert_if((Tag, ChildOf(chunk)), || true)
                }
                _ => {
                    _ = commands.spawn(Prop {
                        a: A(i),
                        parent: Some(ChildOf(chunk)),
                    })
                }
            }
        }
    }

    for (policy, survive) in [(OnDeadParent::Orphan, true), (OnDeadParent::Despawn, false)] {
        for (way, size) in (0..4).flat_map(|way| SIZES.map(|size| (way, size))) {
            let (mut world, handle) = level(Some(0));
            world.insert_resource(policy);
            trust_watchers(&mut world);
            let chunk = handle.spawn(());
            let warnings = logged(|| run_with(&mut world, outside, (way, size, chunk)));
            assert_eq!(warnings.len(), 1, "way {way}");
            let left = if survive { size as usize } else { 0 };
            assert_eq!(
                (count::<()>(&mut world), count::<With<ChildOf>>(&mut world)),
                (left, 0),
                "way {way}"
            );
        }
    }
}

#[test]
fn a_living_parent_comes_too_late_for_a_child_of_a_dead_one() {
    let gives: [fn(&mut DeferredCommands, Entity, Entity); 3] = [
        |it, child, parent| _ = it.entity(child).insert(ChildOf(parent)),
        |it, child, parent| _ = it.entity(parent).add_child(child),
        |it, child, parent| _ = it.reborrow().entity(child).insert(ChildOf(parent)),
    ];
    for (first, second) in gives
        .into_iter()
        .flat_map(|it| gives.map(|other| (it, other)))
    {
        let (mut world, site) = world_with_dead_site();
        let (child, standing) = (world.spawn(A(0)).id(), world.spawn_empty().id());
        run(&mut world, move |mut commands: DeferredCommands| {
            first(&mut commands, child, site);
            second(&mut commands, child, standing);
        });
        assert_eq!(count::<()>(&mut world), 1);
    }
}

#[test]
fn a_recycled_child_whose_parent_retires_in_the_same_flush_follows_it_too() {
    for (policy, left) in [(OnDeadParent::Orphan, 2), (OnDeadParent::Despawn, 0)] {
        let mut world = World::new();
        world.insert_resource(policy);
        trust_watchers(&mut world);
        let root = world.spawn_empty().id();
        (world.get_resource_or_init::<RecycleQueue<(A, ChildOf)>>()).enqueue((A(0), ChildOf(root)));
        flush_entity_queues(&mut world);

        let parent = world.get::<Children>(root).unwrap()[0];
        let mut queue = world.resource_mut::<RecycleQueue<(A, ChildOf)>>();
        queue.retire(parent);
        queue.extend([1, 2].map(|i| (A(i), ChildOf(parent))));
        flush_entity_queues(&mut world);
        assert_eq!(
            (
                count::<With<A>>(&mut world),
                count::<With<ChildOf>>(&mut world)
            ),
            (left, 0)
        );
    }
}
