//! Panics, drops with changes pending, and meddling in the middle of a flush.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::{lifecycle::HookContext, prelude::*, system::SystemState, world::DeferredWorld};
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// Panics without the noise of the panic hook.
fn fail() -> ! {
    resume_unwind(Box::new("planned failure"))
}

#[derive(Component)]
#[component(on_add = hook_fails)]
struct BadHook;

fn hook_fails(_: DeferredWorld, _: HookContext) {
    fail()
}

#[derive(Component)]
struct BadObserver;

#[derive(Component)]
struct Fragile(bool, #[expect(dead_code, reason = "only dropped")] Counted);

impl Drop for Fragile {
    fn drop(&mut self) {
        if self.0 {
            fail()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    System,
    ChainArgument,
    Hook,
    ChainedHook,
    Observer,
    Command,
    RepeatedComponent,
    BatchIterator,
    DropOnReplace,
    DropOnDeadTarget,
}

impl Fault {
    /// After a panic in a `drop` within its storage, Bevy drops no more values of that column.
    fn makes_bevy_leak(self) -> bool {
        self == Self::DropOnReplace
    }
}

#[derive(Resource)]
struct Plan {
    fault: Option<(Fault, u32)>,
    holders: Vec<Entity>,
    dead: Entity,
}

macro_rules! faulty {
    ($(#[$attr:meta])? $name:ident) => {
        $(#[$attr])?
        fn $name(mut commands: Commands, plan: Res<Plan>, drops: Res<Drops>) {
            for (i, &holder) in (0..).zip(&plan.holders) {
                let fault = plan.fault.filter(|&(_, at)| at == i).map(|(fault, _)| fault);
                commands.spawn((A(i), drops.value()));
                commands.entity(holder).insert(Fragile(false, drops.value()));
                match fault {
                    Some(Fault::System) => fail(),
                    Some(Fault::ChainArgument) => {
                        commands.spawn(B(0)).insert(drops.value()).insert(if i < u32::MAX { fail() } else { Tag });
                    }
                    Some(Fault::Hook) => _ = commands.spawn((BadHook, drops.value())),
                    Some(Fault::ChainedHook) => _ = commands.spawn(B(0)).insert(BadHook).insert(drops.value()),
                    Some(Fault::Observer) => _ = commands.spawn((BadObserver, drops.value())),
                    Some(Fault::Command) => commands.queue(|_: &mut World| -> () { fail() }),
                    Some(Fault::RepeatedComponent) => _ = commands.entity(holder).insert((drops.value(), drops.value())),
                    Some(Fault::BatchIterator) => {
                        commands.spawn_batch((0..4).map(|i| if i == 2 { fail() } else { B(i) }));
                    }
                    Some(Fault::DropOnDeadTarget) => _ = commands.entity(plan.dead).try_insert(Fragile(true, drops.value())),
                    Some(Fault::DropOnReplace) | None => {}
                }
            }
        }
    };
}
faulty!(bevy);
faulty!(
    #[deferred]
    plain
);
faulty!(
    #[deferred(staged)]
    staged
);

/// Runs a frame with the fault, and returns the world and whether the panic came through.
fn suffer(
    schedule: &mut Schedule,
    mut world: World,
    size: u32,
    (fault, at): (Fault, u32),
) -> (World, Drops, bool) {
    let drops = Drops::default();
    world.add_observer(|_: On<Add<BadObserver>>| -> () { fail() });
    let fragile = |i| Fragile(fault == Fault::DropOnReplace && i == at, drops.value());
    let holders = (0..size).map(|i| world.spawn(fragile(i)).id()).collect();
    let dead = dead_entity(&mut world);
    world.insert_resource(Plan {
        fault: Some((fault, at)),
        holders,
        dead,
    });
    world.insert_resource(drops.clone());
    let panicked = catch_unwind(AssertUnwindSafe(|| schedule.run(&mut world))).is_err();
    (world, drops, panicked)
}

fn cases() -> impl Iterator<Item = (u32, (Fault, u32))> {
    use Fault::*;
    let faults = [
        System,
        ChainArgument,
        Hook,
        ChainedHook,
        Observer,
        Command,
        RepeatedComponent,
        BatchIterator,
        DropOnReplace,
        DropOnDeadTarget,
    ];
    let places = [(1, 0), (40, 0), (40, 23), (40, 39)];
    faults
        .into_iter()
        .flat_map(move |fault| places.map(|(size, at)| (size, (fault, at))))
}

fn schedules() -> [Schedule; 2] {
    [
        schedule(plain),
        schedule((staged, flush_entity_queues).chain()),
    ]
}

#[test]
fn under_a_logging_handler_the_rest_lands_as_in_bevy_and_the_next_frame_works() {
    let observe = |mut schedule: Schedule, (size, fault): (u32, (Fault, u32))| {
        let mut outcome = None;
        let errors =
            logged(|| outcome = Some(suffer(&mut schedule, forgiving_world(), size, fault)));
        let (mut world, drops, panicked) = outcome.unwrap();
        assert!(!panicked && !has_pending_entities(&world));
        let alive = || Some(drops.alive()).filter(|_| !fault.0.makes_bevy_leak());
        let first = (
            errors.len(),
            values::<A>(&mut world),
            values::<B>(&mut world),
            alive(),
        );

        world.resource_mut::<Plan>().fault = None;
        quietly(|| schedule.run(&mut world));
        let second = (values::<A>(&mut world), alive());
        drop(world);
        assert_eq!(alive().unwrap_or(0), 0, "{fault:?}");
        (first, second)
    };
    for case in cases() {
        let expected = observe(schedule(bevy), case);
        assert!(expected.0.0 > 0, "{case:?}");
        for schedule in schedules() {
            assert_eq!(observe(schedule, case), expected, "{case:?}");
        }
    }
}

#[test]
fn under_the_panicking_handler_no_value_is_dropped_or_applied_twice() {
    for (size, fault) in cases() {
        for mut schedule in schedules() {
            let (mut world, drops, panicked) = suffer(&mut schedule, World::new(), size, fault);
            assert!(panicked, "{fault:?}");

            schedule.apply_deferred(&mut world);
            flush_entity_queues(&mut world);
            assert!(!has_pending_entities(&world));
            assert_eq!(
                world
                    .get_resource::<EntityQueue>()
                    .map_or(0, EntityQueue::len),
                0
            );
            assert!(
                values::<A>(&mut world).is_sorted_by(|a, b| a < b),
                "{fault:?}"
            );
            let held = (
                drops.alive(),
                count::<Or<(With<Counted>, With<Fragile>)>>(&mut world),
            );
            drop(world);
            let left = drops.alive();
            assert!(
                fault.0.makes_bevy_leak() || (held.0 == held.1 && left == 0),
                "{fault:?}"
            );
        }
    }
}

#[test]
fn a_panic_in_one_systems_changes_leaves_the_others_queued() {
    let mut world = World::new();
    let handle = world.get_resource_or_init::<EntityQueue>().handle();
    handle.spawn(BadHook);
    let lost = handle.spawn(A(0));
    #[deferred(staged)]
    fn later(mut commands: Commands) {
        commands.spawn(A(1));
    }
    run(&mut world, later);

    assert!(catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).is_err());
    assert_eq!(world.resource::<EntityQueue>().len(), 1);
    flush_entity_queues(&mut world);
    assert_eq!(values::<A>(&mut world), [A(1)]);
    assert!(!world.entities().contains(lost), "the id is freed");
}

#[test]
fn a_panic_late_in_a_long_turn_costs_only_the_rest_of_that_turn() {
    #[deferred(staged)]
    fn earlier(mut commands: Commands) {
        for i in 0..20 {
            commands.spawn(B(i));
            commands.spawn(C(i));
        }
        commands.spawn(BadHook);
        commands.spawn(A(0));
    }
    #[deferred(staged)]
    fn later(mut commands: Commands) {
        commands.spawn(A(1));
    }

    let mut world = World::new();
    run(&mut world, earlier);
    run(&mut world, later);
    assert!(catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).is_err());
    flush_entity_queues(&mut world);
    assert_eq!(values::<A>(&mut world), [A(1)]);
    assert_eq!(values::<C>(&mut world).len(), 20);
}

#[test]
fn a_system_or_schedule_that_is_dropped_drops_its_values_and_frees_its_ids() {
    let (mut world, drops) = (World::new(), Drops::default());
    let mut state = SystemState::<DeferredCommands>::new(&mut world);
    let mut commands = state.get_mut(&mut world).unwrap();
    let id = commands
        .spawn(drops.value())
        .insert_if_new(drops.value())
        .id();
    commands.spawn(drops.value());

    let values = drops.clone();
    let mut schedule =
        schedule(move |mut commands: DeferredCommands| _ = commands.spawn(values.value()).id());
    schedule.set_apply_final_deferred(false).run(&mut world);

    let lines = logged(|| drop((state, schedule)));
    assert!(
        lines.len() == 2 && lines[0].contains("never applied"),
        "{lines:?}"
    );
    assert_eq!((drops.dropped(), drops.alive()), (4, 0));
    assert!(world.entities().contains(id));
    run(&mut world, |_: DeferredCommands| {});
    assert!(!world.entities().contains(id));
    assert_eq!(count::<()>(&mut world), 0);
}

#[test]
fn a_queue_that_is_dropped_drops_its_values_and_its_systems_go_on() {
    #[deferred(staged)]
    fn spawn(mut commands: Commands, drops: Res<Drops>) {
        commands.spawn(drops.value());
    }

    let (mut world, drops) = (World::new(), Drops::default());
    world.insert_resource(drops.clone());
    let mut schedule = schedule(spawn);
    schedule.run(&mut world);
    let id = world
        .resource::<EntityQueue>()
        .handle()
        .spawn(drops.value());

    world.remove_resource::<EntityQueue>();
    assert!(!has_pending_entities(&world));
    assert_eq!(drops.dropped(), 2);
    schedule.run(&mut world);
    flush_entity_queues(&mut world);
    assert!(!world.entities().contains(id));
    assert_eq!(count::<With<Counted>>(&mut world), 1);

    // Now the world goes first, with changes in every kind of queue.
    schedule.run(&mut world);
    world
        .get_resource_or_init::<SpawnQueue>()
        .enqueue(drops.value());
    drop(world);
    assert_eq!((drops.dropped(), drops.alive()), (5, 0));
}

#[test]
fn an_observer_may_meddle_in_the_middle_of_a_flush() {
    // Each with the number of `A`s that it leaves, of the 40 + 40 that are queued.
    let meddlings: [(fn(&mut World), usize); 6] = [
        (flush_entity_queues, 80),
        (force_flush, 80),
        (
            |world| _ = world.resource::<EntityQueue>().handle().spawn(A(0)),
            82,
        ),
        (|world| drop(world.remove_resource::<SpawnQueue>()), 80),
        (|world| drop(world.remove_resource::<EntityQueue>()), 40),
        (|world| _ = despawn_all_entities(world), 20),
    ];
    for (place, (meddle, expected)) in meddlings.into_iter().enumerate() {
        let (mut world, drops) = (World::new(), Drops::default());
        world.add_observer(move |_: On<Add<Tag>>, mut commands: Commands| commands.queue(meddle));
        let handle = world.get_resource_or_init::<EntityQueue>().handle();
        let doomed = handle.spawn(B(0));
        world.get_resource_or_init::<DespawnQueue>().enqueue(doomed);
        let mut spawns = world.get_resource_or_init::<SpawnQueue>();
        for i in 0..40 {
            if i == 20 {
                spawns.enqueue(Tag);
                handle.spawn(Tag);
            }
            spawns.enqueue((A(i), drops.value()));
            handle.spawn((A(i), drops.value()));
        }

        quietly(|| (0..2).for_each(|_| flush_entity_queues(&mut world)));
        assert!(!has_pending_entities(&world));
        assert_eq!(count::<With<A>>(&mut world), expected, "meddling {place}");
        assert_eq!(
            (count::<With<B>>(&mut world), drops.alive()),
            (0, count::<With<Counted>>(&mut world))
        );
    }
}

#[test]
fn a_nested_flush_leaves_out_the_resource_queue_that_is_being_flushed() {
    let mut world = World::new();
    let ids = populate(&mut world, 10);
    world.get_resource_or_init::<SpawnQueue>().enqueue(Tag);
    world.get_resource_or_init::<DespawnQueue>().enqueue(ids[0]);
    let mut spawns_left = 0..10;
    world.add_observer(
        move |_: On<Add<Tag>>, mut queue: ResMut<SpawnQueue>, mut commands: Commands| {
            queue.clear();
            queue.enqueue_batch(spawns_left.next().map(|_| Tag));
            commands.queue(force_flush);
        },
    );
    flush_entity_queues(&mut world);
    assert_eq!(count::<With<Tag>>(&mut world), 1);
    assert!(has_pending_entities(&world));

    world.remove_resource::<SpawnQueue>();
    world.resource_mut::<DespawnQueue>().enqueue(ids[1]);
    let mut despawns_left = ids.into_iter().skip(2);
    world.add_observer(
        move |_: On<Remove<A>>, mut queue: ResMut<DespawnQueue>, mut commands: Commands| {
            queue.extend(despawns_left.next());
            commands.queue(flush_entity_queues);
        },
    );
    flush_entity_queues(&mut world);
    assert_eq!(count::<With<A>>(&mut world), 8);
}

#[test]
fn a_resource_queue_is_flushed_again_after_a_panic() {
    let mut world = World::new();
    world.get_resource_or_init::<SpawnQueue>().enqueue(BadHook);
    catch_unwind(AssertUnwindSafe(|| flush_entity_queues(&mut world))).unwrap_err();
    world.resource_mut::<SpawnQueue>().enqueue(A(0));
    flush_entity_queues(&mut world);
    assert_eq!(values::<A>(&mut world), [A(0)]);
}

#[test]
fn a_panic_while_a_component_is_registered_costs_no_other_change() {
    #[derive(Component, Default)]
    #[require(Egg)]
    struct Hen;

    #[derive(Component, Default)]
    #[require(Hen)]
    struct Egg;

    #[deferred]
    fn farm(mut commands: Commands) {
        commands.spawn(Tag).insert(Hen);
        commands.spawn(A(1));
    }

    let mut world = forgiving_world();
    let lines = logged(|| schedule(farm).run(&mut world));
    assert!(lines[0].contains("panicked"), "{lines:?}");
    assert_eq!(values::<A>(&mut world), [A(1)]);
}

#[test]
fn the_id_of_a_clone_that_never_lands_is_freed() {
    #[deferred(staged)]
    fn copy(In(original): In<Entity>, mut commands: Commands) -> [Entity; 2] {
        let mut original = commands.entity(original);
        let first = original.clone_and_spawn().id();
        [first, original.clone_and_spawn_with_opt_in(|_| {}).id()]
    }

    let mut world = World::new();
    let original = world.spawn(A(0)).id();
    let clones = world.run_system_cached_with(copy, original).unwrap();
    world.remove_resource::<EntityQueue>();
    flush_entity_queues(&mut world);
    assert_eq!(clones.map(|id| world.entities().contains(id)), [false; 2]);
}

#[test]
fn changes_after_a_command_that_clears_every_entity_land() {
    for size in SIZES {
        let mut world = World::new();
        run(&mut world, move |mut commands: DeferredCommands| {
            commands.queue(World::clear_entities);
            (0..size).for_each(|i| _ = commands.spawn(A(i)));
        });
        assert_eq!(count::<With<A>>(&mut world), size as usize);
    }
}

#[test]
fn a_panic_in_the_worlds_own_queue_leaves_a_systems_changes_waiting() {
    let mut world = World::new();
    let [mut one, mut other] = [(); 2].map(|()| SystemState::<DeferredCommands>::new(&mut world));
    let id = one.get_mut(&mut world).unwrap().spawn(A(0)).id();
    world.commands().queue(|_: &mut World| -> () { fail() });
    assert!(catch_unwind(AssertUnwindSafe(|| one.apply(&mut world))).is_err());
    other.apply(&mut world);
    one.apply(&mut world);
    assert_eq!(world.get(id), Some(&A(0)));
}
