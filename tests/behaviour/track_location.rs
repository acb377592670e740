//! Under Bevy's `track_location`, the world names the user's lines.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[track_caller]
fn line_of(world: &World, entity: Entity) -> u32 {
    let location = world
        .entities()
        .entity_get_spawned_or_despawned_by(entity)
        .into_option()
        .flatten()
        .unwrap();
    assert_eq!(location.file(), file!());
    location.line()
}

fn changed_at<T: Component>(world: &World, entity: Entity) -> (&'static str, u32) {
    let location = world
        .entity(entity)
        .get_changed_by::<T>()
        .unwrap()
        .into_option()
        .unwrap();
    (location.file(), location.line())
}

#[test]
fn spawned_by_changed_by_and_despawned_by() {
    const LINE: u32 = line!();
    #[deferred(staged)]
    #[rustfmt::skip]
    fn system(In(old): In<Entity>, mut commands: Commands) {
        commands.spawn(A(0))
            .insert(B(0))
            .insert(C(0))
            .insert_if_neq(Tag);
        commands.entity(old).despawn();
    }

    let mut world = World::new();
    let old = world.spawn_empty().id();
    run_with(&mut world, system, old);
    flush_entity_queues(&mut world);

    let new = world
        .query_filtered::<Entity, With<A>>()
        .single(&world)
        .unwrap();
    assert_eq!(
        (line_of(&world, new), line_of(&world, old)),
        (LINE + 4, LINE + 8)
    );
    let changes = [
        changed_at::<B>(&world, new),
        changed_at::<C>(&world, new),
        changed_at::<Tag>(&world, new),
    ];
    assert_eq!(changes, [5, 6, 7].map(|offset| (file!(), LINE + offset)));
}

#[test]
fn a_relaxed_chain_names_the_line_of_its_spawn() {
    const LINE: u32 = line!();
    #[deferred(relaxed)]
    fn system(mut commands: Commands) {
        commands.spawn(A(0)).insert(B(0));
    }

    let mut world = World::new();
    run(&mut world, system);
    let new = world
        .query_filtered::<Entity, With<B>>()
        .single(&world)
        .unwrap();
    assert_eq!(line_of(&world, new), LINE + 3);
}

#[test]
fn the_immediate_helpers() {
    let mut world = World::new();
    let (entity, line) = (spawn_entity(&mut world, A(0)), line!());
    assert_eq!(line_of(&world, entity), line);
    let (_, line) = (despawn_entity(&mut world, entity), line!());
    assert_eq!(line_of(&world, entity), line);
}

/// This feature of the tests turns on Bevy's `debug` too.
#[test]
fn a_closure_is_named_by_bevy() {
    let mut world = World::new();
    let dead = dead_entity(&mut world);
    let lines = logged(|| {
        run(&mut world, move |mut commands: DeferredCommands| {
            _ = commands.entity(dead).insert(Tag)
        })
    });
    assert!(
        lines[0].contains("a_closure_is_named_by_bevy::{{closure}}"),
        "{lines:?}"
    );
}
