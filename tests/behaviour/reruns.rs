//! A second world in one process goes as the first has. Each test has types of its own, so that its
//! first world is the first to meet them.

use bevy_ecs::prelude::*;
use lifecycle::{enable_recycling, prelude::*};
use lifecycle_tests::*;

fn world_with_free_ids() -> World {
    let mut world = World::new();
    let old: Vec<_> = (0..1_000).map(|_| world.spawn_empty().id()).collect();
    old.into_iter().for_each(|it| _ = world.despawn(it));
    world
}

fn ids(world: &mut World) -> Vec<(Entity, A)> {
    let mut all = world.query::<(Entity, &A)>();
    all.iter(world).map(|(id, &a)| (id, a)).collect()
}

#[test]
fn chains_get_the_same_ids() {
    #[derive(Component)]
    struct Own;

    #[deferred]
    fn horde(mut commands: Commands) {
        for i in 0..300 {
            commands.spawn(A(i)).insert(Own);
        }
    }

    let [first, second] = [(); 2].map(|()| {
        let mut world = world_with_free_ids();
        world.insert_resource(ChangeOrder::Exact);
        run(&mut world, horde);
        ids(&mut world)
    });
    assert_eq!((first.len(), first), (300, second));
}

#[test]
fn recycled_values_get_the_same_ids() {
    #[derive(Component)]
    struct Own;

    let [first, second] = [(); 2].map(|()| {
        let mut world = world_with_free_ids();
        enable_recycling::<(A, Own), ()>(&mut world);
        let mut queue = world.resource_mut::<RecycleQueue<(A, Own)>>();
        (0..300).for_each(|i| queue.enqueue((A(i), Own)));
        flush_entity_queues(&mut world);
        ids(&mut world)
    });
    assert_eq!((first.len(), first), (300, second));
}

#[test]
fn the_same_children_of_a_dead_parent_are_seen_to_land() {
    #[derive(Component)]
    struct Own;

    #[derive(Resource, Default)]
    struct Seen(usize);

    #[deferred(staged)]
    fn load(In(parent): In<Entity>, mut commands: Commands) {
        commands.spawn(Tag);
        (0..2).for_each(|_| _ = commands.spawn((Own, ChildOf(parent), children![Tag])));
    }

    let [first, second] = [(); 2].map(|()| {
        let mut world = World::new();
        world.init_resource::<Seen>();
        world.add_observer(|_: On<Add<Own>>, mut seen: ResMut<Seen>| seen.0 += 1);
        (world.get_resource_or_init::<EntityQueue<Staged>>()).set_budget(Some(1));
        let parent = world.spawn_empty().id();
        run_with(&mut world, load, parent);
        flush_entity_queues(&mut world);
        world.despawn(parent);
        force_flush(&mut world);
        assert_eq!(count::<With<Own>>(&mut world), 0);
        world.resource::<Seen>().0
    });
    assert_eq!(first, second);
}
