//! `EntityQueue`, `#[deferred(staged)]` and named queues.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

struct Ui;

#[deferred(staged)]
fn staged<const N: u32>(mut commands: Commands) {
    commands.spawn(A(N));
}

#[deferred(queue = Ui)]
fn ui(mut commands: Commands) {
    commands.spawn(B(0));
}

#[test]
fn each_flush_touches_only_its_own_queue_and_world() {
    let (mut world, mut other) = (World::new(), World::new());
    for world in [&mut world, &mut other] {
        schedule((staged::<0>, ui, ApplyDeferred).chain()).run(world);
        assert_eq!(count::<()>(world), 0);
    }

    flush_queue::<Ui>(&mut world);
    assert_eq!(
        (count::<With<A>>(&mut world), count::<With<B>>(&mut world)),
        (0, 1)
    );
    assert!(
        world.resource::<EntityQueue>().has_pending()
            && !world.resource::<EntityQueue<Ui>>().has_pending()
    );

    flush_entity_queues(&mut other);
    assert_eq!(
        (count::<With<A>>(&mut other), count::<With<B>>(&mut other)),
        (1, 0)
    );
    assert!(has_pending_entities(&other));
    assert_eq!(world.resource::<EntityQueue>().len(), 1);
}

#[test]
fn force_flush_applies_every_queue_whatever_its_budget() {
    let mut world = World::new();
    schedule((staged::<0>, staged::<1>, ui)).run(&mut world);
    world.resource::<EntityQueue>().set_budget(Some(0));
    world.get_resource_or_init::<SpawnQueue>().enqueue(Tag);
    let doomed = world.resource::<EntityQueue<Ui>>().handle().spawn(C(0));
    world.get_resource_or_init::<DespawnQueue>().enqueue(doomed);

    force_flush(&mut world);
    assert!(!has_pending_entities(&world));
    assert_eq!(
        (count::<()>(&mut world), count::<With<C>>(&mut world)),
        (4, 0)
    );
}

#[test]
fn staged_systems_ask_for_no_sync_point_and_conflict_with_nothing() {
    #[deferred(staged)]
    fn owns_the_queue(mut commands: Commands, queue: ResMut<EntityQueue>) {
        commands.spawn(A(queue.len() as u32));
    }

    let mut world = World::new();
    let mut schedule = schedule((
        (staged::<0>, staged::<1>).chain(),
        staged::<2>,
        owns_the_queue,
    ));
    schedule.run(&mut world);
    assert_eq!(schedule.systems_len(), 4);
    assert!(schedule.graph().conflicting_systems().is_empty());
    assert_eq!(world.resource::<EntityQueue>().len(), 4);
}

#[test]
fn changes_land_in_the_order_in_which_the_systems_ran() {
    #[deferred(staged)]
    fn append<const DIGIT: u32>(mut commands: Commands, target: Single<Entity, With<A>>) {
        commands
            .entity(*target)
            .entry::<A>()
            .and_modify(|mut a| a.0 = 10 * a.0 + DIGIT);
    }

    for multi_threaded in [false, true] {
        let mut world = World::new();
        let target = world.spawn(A(0)).id();
        let handle = world.get_resource_or_init::<EntityQueue>().handle();
        let mut schedule = schedule_on(
            multi_threaded,
            (append::<3>, append::<1>, append::<2>).chain(),
        );
        schedule.run(&mut world);
        handle.insert(target, A(9));
        schedule.run(&mut world);
        schedule.run(&mut world);
        flush_entity_queues(&mut world);
        assert_eq!(values::<A>(&mut world), [A(9_312_312)]);
    }
}

#[test]
fn a_queue_that_is_never_flushed_warns_once() {
    let mut world = World::new();
    let mut schedule = schedule((staged::<0>, ui).chain());
    let lines = logged(|| (0..1_000).for_each(|_| schedule.run(&mut world)));
    assert_eq!(lines.len(), 2);
    assert!(
        lines[0].contains("`flush_entity_queues`") && lines[1].contains("`flush_queue::<Ui>`"),
        "{lines:?}"
    );
}

#[test]
fn a_queue_with_a_slow_beat_does_not_warn() {
    let mut world = World::new();
    let mut schedule = schedule(ui);
    quietly(|| {
        for frame in 0..1_000 {
            schedule.run(&mut world);
            if frame % 300 == 0 {
                flush_queue::<Ui>(&mut world);
            }
        }
    });
    assert_eq!(count::<With<B>>(&mut world), 901);
}

#[test]
fn work_that_an_observer_queues_waits_for_the_next_flush() {
    #[deferred(staged)]
    fn again(_: On<Add<A>>, mut commands: Commands) {
        commands.spawn(A(0));
    }

    let mut world = World::new();
    world.init_resource::<SpawnQueue>();
    world.add_observer(again);
    world.add_observer(|_: On<Add<B>>, mut queue: ResMut<SpawnQueue>| queue.enqueue(B(0)));
    world.spawn((A(0), B(0)));
    for flushes in 1..4 {
        assert!(world.resource::<EntityQueue>().has_pending());
        flush_entity_queues(&mut world);
        assert_eq!(
            (count::<With<A>>(&mut world), count::<With<B>>(&mut world)),
            (1 + flushes, 1 + flushes)
        );
    }
}
