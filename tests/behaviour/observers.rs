//! Observers, whose few changes take other ways than a system's, and must land the same.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[derive(Event)]
struct Go;

#[test]
fn bundles_of_every_size_and_alignment_land_and_are_dropped_once() {
    #[derive(Component)]
    struct Bytes<const N: usize>([u8; N]);

    #[derive(Component)]
    #[repr(align(64))]
    struct Aligned<const N: usize>([u8; N]);

    #[deferred]
    fn spawn(_: On<Go>, mut commands: Commands, drops: Res<Drops>) {
        commands.spawn(Aligned::<0>([]));
        commands.spawn((Aligned([7; 5]), drops.value()));
        commands.spawn((Bytes([7; 24]), drops.value()));
        commands.spawn((Bytes([7; 25]), drops.value()));
        commands.spawn(Bytes([7; 200])).insert(drops.value());
        commands.spawn((Bytes([7; 1_016]), drops.value()));
        commands.spawn((Bytes([7; 1_017]), drops.value()));
        commands.spawn(Tag).despawn();
        let mut gone = commands.spawn_empty();
        gone.despawn();
        gone.try_insert(drops.value());
    }

    fn is_whole<const N: usize>(world: &mut World) -> bool {
        world.query::<&Bytes<N>>().single(world).unwrap().0 == [7; N]
    }

    let (mut world, drops) = (World::new(), Drops::default());
    world.insert_resource(drops.clone());
    world.add_observer(spawn);
    world.trigger(Go);
    world.flush();
    assert!(
        is_whole::<24>(&mut world) && is_whole::<25>(&mut world) && is_whole::<200>(&mut world)
    );
    assert!(is_whole::<1_016>(&mut world) && is_whole::<1_017>(&mut world));
    assert_eq!(
        world.query::<&Aligned<5>>().single(&world).unwrap().0,
        [7; 5]
    );
    assert_eq!(count::<With<Aligned<0>>>(&mut world), 1);
    assert_eq!((drops.alive(), drops.dropped()), (6, 1));

    world.trigger(Go);
    drop(world);
    assert_eq!(drops.alive(), 0);
}

#[test]
#[cfg(not(feature = "track_location"))]
fn staged_observers_that_fire_often_keep_their_order_their_names_and_their_budget() {
    #[derive(EntityEvent)]
    struct Hit(Entity);

    fn note(commands: &mut DeferredCommands, target: Entity, value: u32) {
        let child = commands.spawn(A(value)).insert(ChildOf(target)).id();
        commands.entity(child).insert_if_new(B(value));
        commands.entity(Entity::PLACEHOLDER).insert(Tag);
    }

    #[deferred(staged)]
    fn even(hit: On<Hit>, mut commands: Commands, mut runs: Local<u32>) {
        note(&mut commands, hit.0, 2 * *runs);
        *runs += 1;
    }

    #[deferred(staged)]
    fn odd(
        _: On<Go>,
        mut commands: Commands,
        parent: Single<Entity, With<C>>,
        mut runs: Local<u32>,
    ) {
        note(&mut commands, *parent, 2 * *runs + 1);
        *runs += 1;
    }

    let mut world = World::new();
    let parent = world.spawn(C(0)).id();
    world.add_observer(even);
    world.add_observer(odd);
    world.flush();
    // The first few runs, which have a buffer each, must not be the ones that warn.
    world.insert_resource(OnDeadTarget::Skip);
    for _ in 0..50 {
        world.trigger(Hit(parent));
        world.trigger(Go);
    }
    let queue = world.resource::<EntityQueue>();
    assert_eq!(queue.len(), 300);
    queue.set_budget(Some(90));
    flush_entity_queues(&mut world);
    assert_eq!(count::<With<B>>(&mut world), 30);

    world.insert_resource(OnDeadTarget::Warn);
    let lines = logged(|| force_flush(&mut world));
    assert!(
        lines.len() == 2 && lines[0].contains("::even`") && lines[1].contains("::odd`"),
        "{lines:?}"
    );
    let children = world.get::<Children>(parent).unwrap().iter();
    let pairs = children.map(|id| (world.get::<A>(id).unwrap().0, world.get::<B>(id).unwrap().0));
    assert!(pairs.eq((0..100).map(|i| (i, i))));
}
