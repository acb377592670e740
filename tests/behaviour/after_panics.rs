//! Which changes land when one of them fails, compared with Bevy.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

fn fail() {
    resume_unwind(Box::new("planned failure"))
}

/// One body, on Bevy's `Commands` and under the attribute.
macro_rules! both {
    (|$commands:ident, $input:ident: $ty:ty| $body:block) => {{
        fn bevy(In($input): In<$ty>, mut $commands: Commands) $body

        #[deferred]
        fn ours(In($input): In<$ty>, mut $commands: Commands) $body

        let both: [fn(&mut World, $ty); 2] = [
            |world, input| run_with(world, bevy, input),
            |world, input| run_with(world, ours, input),
        ];
        both
    }};
}

#[test]
fn a_dead_target_that_is_an_error_ends_the_flush_at_its_turn() {
    let bodies = [
        both!(|commands, ids: Vec<Entity>| {
            for id in ids {
                commands.entity(id).insert(Tag);
                commands.spawn(B(0));
            }
        }),
        both!(|commands, ids: Vec<Entity>| {
            (ids.into_iter()).for_each(|id| _ = commands.entity(id).try_insert(B(0)).insert(Tag));
        }),
        both!(|commands, ids: Vec<Entity>| {
            let (edited, doomed) = ids.split_at(ids.len() * 19 / 20);
            edited
                .iter()
                .for_each(|&id| _ = commands.entity(id).insert(Tag));
            doomed.iter().for_each(|&id| commands.entity(id).despawn());
        }),
    ];
    for (body, size) in bodies.into_iter().flat_map(|it| [(it, 100), (it, 1_000)]) {
        let [bevy, ours] = body.map(|system| {
            let mut world = World::new();
            world.insert_resource(OnDeadTarget::Error);
            let ids = populate(&mut world, size);
            world.despawn(ids[size as usize * 9 / 10]);
            catch_unwind(AssertUnwindSafe(|| system(&mut world, ids))).unwrap_err();
            let mut tagged = world.query_filtered::<&A, With<Tag>>();
            let mut tagged: Vec<_> = tagged.iter(&world).copied().collect();
            tagged.sort();
            (
                tagged,
                count::<With<A>>(&mut world),
                count::<With<B>>(&mut world),
            )
        });
        assert_eq!(bevy.0.len(), size as usize * 9 / 10);
        assert_eq!(ours, bevy);
    }
}

/// With these features, commands of ours that change nothing run in between, and flush the world.
#[test]
#[cfg(not(any(feature = "track_location", feature = "debugging")))]
fn what_a_panicking_observer_has_left_lands_after_the_next_change() {
    /// How many `B`s there were when the leftover ran.
    #[derive(Resource)]
    struct Seen(usize);

    let bodies = [
        (
            None,
            both!(|commands, _dead: Entity| {
                commands.spawn(Tag);
            }),
        ),
        (
            Some(0),
            both!(|commands, _dead: Entity| {
                commands.spawn(Tag).remove::<A>();
            }),
        ),
        (
            Some(0),
            both!(|commands, dead: Entity| {
                commands.spawn(Tag);
                commands.entity(dead).try_insert(B(0));
            }),
        ),
        (
            Some(0),
            both!(|commands, dead: Entity| {
                commands.spawn(Tag);
                commands.entity(dead).try_despawn();
            }),
        ),
        (
            Some(0),
            both!(|commands, _dead: Entity| {
                let other = commands.spawn_empty().id();
                commands.reborrow().spawn(Tag);
                commands.entity(other).remove::<A>();
            }),
        ),
        (
            Some(0),
            both!(|commands, _dead: Entity| {
                commands.spawn(Tag);
                commands.spawn(A(0)).insert(B(0));
            }),
        ),
        (
            Some(1),
            both!(|commands, _dead: Entity| {
                commands.spawn(Tag);
                (0..40).for_each(|i| _ = commands.spawn(B(i)));
            }),
        ),
    ];
    for (place, (expected, body)) in bodies.into_iter().enumerate() {
        for system in body {
            let mut world = forgiving_world();
            world.add_observer(|_: On<Add<Tag>>, mut commands: Commands| {
                commands.queue(|world: &mut World| {
                    let seen = Seen(count::<With<B>>(world));
                    world.insert_resource(seen);
                });
            });
            world.add_observer(|_: On<Insert<Tag>>| fail());
            let dead = dead_entity(&mut world);
            assert_eq!(logged(|| system(&mut world, dead)).len(), 1);
            assert_eq!(
                world.get_resource::<Seen>().map(|it| it.0),
                expected,
                "{place}"
            );
        }
    }
}

#[test]
fn a_panic_ends_despawn_children_whatever_the_size_of_the_family() {
    for size in [10, 255, 256, 1_000] {
        let body = both!(|commands, parent: Entity| {
            commands.entity(parent).despawn_children().insert(B(0));
        });
        for system in body {
            let mut world = forgiving_world();
            world.add_observer(|_: On<Despawn<Tag>>| fail());
            let children = populate(&mut world, size);
            world.entity_mut(children[3]).insert(Tag);
            let parent = world.spawn_empty().add_children(&children).id();
            assert_eq!(logged(|| system(&mut world, parent)).len(), 1);
            assert!(values::<A>(&mut world).into_iter().eq((3..size).map(A)));
            assert!(world.entity(parent).contains::<B>());
        }
    }
}

#[test]
fn a_child_outlives_an_adoption_that_a_panic_has_dropped() {
    #[deferred(staged)]
    fn equip(In(sword): In<Entity>, mut commands: Commands) {
        commands.queue(|_: &mut World| fail());
        commands.spawn(A(0)).add_child(sword);
    }

    let mut world = World::new();
    let sword = world.spawn_empty().id();
    (world.get_resource_or_init::<EntityQueue<Staged>>()).set_budget(Some(100));
    run_with(&mut world, equip, sword);
    catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).unwrap_err();
    world.resource::<EntityQueue<Staged>>().handle().spawn(B(0));
    flush_entity_queues(&mut world);
    assert_eq!(count::<With<B>>(&mut world), 1);
    assert!(world.entities().contains_spawned(sword));
}

#[test]
fn a_panic_in_a_batch_spares_the_next_run_of_its_system() {
    #[deferred(staged)]
    fn kill(In((ids, mark)): In<(Vec<Entity>, bool)>, mut commands: Commands) {
        ids.into_iter().for_each(|id| commands.entity(id).despawn());
        if mark {
            commands.spawn(Tag);
        }
    }

    let mut world = World::new();
    let ids = populate(&mut world, 200);
    world.add_observer(|end: On<Despawn<A>>, all: Query<&A>| {
        (all.get(end.entity) == Ok(&A(95))).then(fail);
    });
    trust_watchers(&mut world);
    run_with(&mut world, kill, (ids[..100].to_vec(), false));
    run_with(&mut world, kill, (ids[100..].to_vec(), true));
    catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).unwrap_err();
    flush_entity_queues(&mut world);
    assert!(values::<A>(&mut world).iter().all(|it| it.0 < 100));
    assert_eq!(count::<With<Tag>>(&mut world), 1);
}
