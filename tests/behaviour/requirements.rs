//! Bevy settles a bundle's required components when it registers the bundle. So a requirement that
//! comes late must not find a bundle that only we have registered.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[test]
fn changes_that_miss_hide_no_requirement() {
    let changes: [fn(&mut DeferredCommands, Entity); 3] = [
        |commands, id| _ = commands.entity(id).try_insert(A(0)),
        |commands, id| chain(In(id), commands.into()),
        |commands, id| _ = commands.entity(id).try_remove::<A>().try_insert(A(0)),
    ];

    #[deferred]
    fn chain(In(id): In<Entity>, mut commands: Commands) {
        commands.entity(id).try_insert(Tag).try_insert(A(0));
    }

    for (change, size) in changes
        .into_iter()
        .flat_map(|it| SIZES.map(|size| (it, size)))
    {
        let each = move |In(ids): In<Vec<Entity>>, mut commands: DeferredCommands| {
            ids.into_iter().for_each(|id| change(&mut commands, id));
        };
        let mut world = World::new();
        let dead = (0..size).map(|_| dead_entity(&mut world)).collect();
        run_with(&mut world, each, dead);

        world.register_required_components::<A, B>();
        let alive = (0..size).map(|_| world.spawn_empty().id()).collect();
        run_with(&mut world, each, alive);
        assert_eq!(count::<(With<A>, With<B>)>(&mut world), size as usize);
    }
}

#[test]
fn an_insert_after_the_despawn_of_its_target_hides_no_requirement() {
    #[deferred]
    fn tag(In((ids, despawn)): In<(Vec<Entity>, bool)>, mut commands: Commands) {
        for id in ids {
            if despawn {
                commands.entity(id).despawn();
            }
            commands.entity(id).try_insert(Tag);
        }
    }

    let mut world = World::new();
    let ids = populate(&mut world, 80);
    run_with(&mut world, tag, (ids[..40].to_vec(), true));
    world.register_required_components::<Tag, B>();
    run_with(&mut world, tag, (ids[40..].to_vec(), false));
    assert_eq!(count::<With<B>>(&mut world), 40);
}

#[test]
fn an_observer_of_one_part_may_register_a_requirement_of_the_next() {
    #[deferred]
    fn spawn(In(size): In<u32>, mut commands: Commands) {
        (0..size).for_each(|i| _ = commands.spawn(Tag).insert(C(i)).insert(A(i)));
    }

    for size in SIZES {
        let mut world = World::new();
        world.add_observer(|add: On<Add<C>>, mut commands: Commands| {
            commands.queue(World::register_required_components::<A, B>);
            commands.entity(add.observer()).despawn();
        });
        // The second run is fused.
        (0..2).for_each(|_| run_with(&mut world, spawn, size));
        assert_eq!(count::<With<B>>(&mut world), 2 * size as usize);
    }
}
