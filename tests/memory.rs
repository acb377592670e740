//! Allocations and memory, under an allocator that counts for each thread.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, schedule::SingleThreadedExecutor, system::SystemState};
use lifecycle::{StreamBudget, prelude::*};
use lifecycle_tests::*;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

#[expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]
// SAFETY: Both methods pass their arguments on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size() as isize);
        // SAFETY: The caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        // SAFETY: The caller upholds the same contract.
        unsafe { System.dealloc(ptr, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(action: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    action();
    ALLOCATIONS.get() - before
}

fn growth(action: impl FnOnce()) -> isize {
    let before = BYTES.get();
    action();
    BYTES.get() - before
}

#[derive(Resource)]
struct Size(u32);

macro_rules! churn {
    (#[$attr:meta] $name:ident) => {
        #[$attr]
        fn $name(mut commands: Commands, all: Query<(Entity, Has<Tag>), With<A>>, size: Res<Size>) {
            for (entity, old) in &all {
                if old {
                    commands.entity(entity).despawn();
                } else {
                    commands
                        .entity(entity)
                        .remove::<B>()
                        .insert(Tag)
                        .insert(C(0));
                }
            }
            for i in 0..size.0 {
                let mut entity = commands.spawn(A(i));
                entity.insert_if(B(i), || i % 2 == 0);
                if i % 50 == 7 {
                    entity.insert_if_new(B(0));
                }
            }
        }
    };
}
churn!(
    #[deferred]
    plain_churn
);
churn!(
    #[deferred(staged)]
    staged_churn
);

fn frame(world: &mut World, schedule: &mut Schedule) {
    schedule.run(world);
    world.clear_trackers();
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let resources = |mut spawns: ResMut<SpawnQueue>,
                     mut despawns: ResMut<DespawnQueue>,
                     all: Query<Entity, With<A>>,
                     size: Res<Size>| {
        despawns.extend(&all);
        spawns.enqueue_batch((0..size.0).map(A));
    };
    let handle = |queue: Res<EntityQueue>, all: Query<Entity, With<A>>, size: Res<Size>| {
        all.iter().for_each(|entity| queue.handle().despawn(entity));
        (0..size.0).for_each(|i| _ = queue.handle().spawn(A(i)));
    };
    let one_shot = |world: &mut World| world.run_system_cached(plain_churn).unwrap();
    for size in [1, 10, 1_000] {
        let systems = [
            plain_churn.into_configs(),
            staged_churn.into_configs(),
            resources.into_configs(),
            handle.into_configs(),
            one_shot.into_configs(),
        ];
        for (place, system) in systems.into_iter().enumerate() {
            let mut world = World::new();
            world.insert_resource(Size(size));
            world.init_resource::<SpawnQueue>();
            world.init_resource::<DespawnQueue>();
            world.init_resource::<EntityQueue>();
            let mut schedule = schedule((system, flush_entity_queues).chain());
            schedule.skip_idle_sync_points();
            // Bevy hands freed ids back in blocks, so its own tables take a while to settle.
            (0..200).for_each(|_| frame(&mut world, &mut schedule));
            let allocated = allocations(|| (0..100).for_each(|_| frame(&mut world, &mut schedule)));
            assert_eq!(allocated, 0, "system {place}, size {size}");
        }
    }
}

#[test]
fn an_idle_flush_allocates_nothing() {
    let mut world = World::new();
    world.get_resource_or_init::<SpawnQueue>().enqueue(Tag);
    world
        .get_resource_or_init::<EntityQueue>()
        .handle()
        .spawn(Tag);
    flush_entity_queues(&mut world);
    assert_eq!(
        allocations(|| (0..1_000).for_each(|_| flush_entity_queues(&mut world))),
        0
    );
}

#[test]
fn a_long_run_holds_at_most_twice_the_payload_and_sixteen_bytes_a_change() {
    #[derive(Component)]
    struct Bytes<const N: usize>([u8; N]);

    // The payload is the bundle, and the id if there is one. The sizes lie just past a doubling.
    let cases: [(usize, fn(&mut DeferredCommands, Entity)); 3] = [
        (28, |commands, _| _ = commands.spawn(Bytes([0; 28]))),
        (12, |commands, id| _ = commands.entity(id).insert(B(0))),
        (8, |commands, id| commands.entity(id).despawn()),
    ];
    for (payload, change) in cases {
        let changes = 34_000;
        let mut world = World::new();
        let mut ids = populate(&mut world, changes as u32);
        fastrand::Rng::with_seed(1).shuffle(&mut ids);
        let mut state = SystemState::<DeferredCommands>::new(&mut world);
        let mut commands = state.get_mut(&mut world).unwrap();
        ids.into_iter().for_each(|id| change(&mut commands, id));
        state.apply(&mut world);

        let held = -growth(|| drop(state)) as usize;
        let allowed = changes * payload..=changes * (2 * payload + 16);
        assert!(allowed.contains(&held), "{held} bytes at {payload}");
    }
}

#[test]
fn quiet_frames_after_a_burst_give_its_memory_back() {
    macro_rules! burst {
        (#[$attr:meta]) => {{
            #[$attr]
            fn burst(mut commands: Commands, size: Res<Size>) {
                (0..size.0).for_each(|i| _ = commands.spawn(A(i)));
            }
            burst.into_configs()
        }};
    }
    let resource =
        |mut queue: ResMut<SpawnQueue>, size: Res<Size>| queue.enqueue_batch((0..size.0).map(A));
    let handle = |queue: Res<EntityQueue>, size: Res<Size>| {
        (0..size.0).for_each(|i| _ = queue.handle().spawn(A(i)))
    };

    // What the burst leaves in Bevy's tables is the same however it was queued.
    let kept = |system, bursts: &[u32]| {
        let mut world = World::new();
        world.init_resource::<SpawnQueue>();
        world.init_resource::<EntityQueue>();
        let mut schedule = schedule((system, flush_entity_queues).chain());
        for size in bursts.iter().copied().chain([0; 70]) {
            world.insert_resource(Size(size));
            frame(&mut world, &mut schedule);
        }
        -growth(|| {
            drop(schedule);
            world.remove_resource::<SpawnQueue>();
            let ours: Vec<_> = world.resource_entities().iter().map(|(id, _)| id).collect();
            ours.into_iter()
                .for_each(|id| _ = world.remove_resource_by_id(id));
        })
    };
    for bursts in [&[1_000_000][..], &[100_000; 3]] {
        for system in [
            burst!(#[deferred]),
            burst!(#[deferred(staged)]),
            resource.into_configs(),
            handle.into_configs(),
        ] {
            let kept = kept(system, bursts);
            assert!(kept < 64 << 10, "{kept} bytes are kept after {bursts:?}");
        }
    }
}

#[test]
fn buffers_that_were_away_during_a_burst_are_given_back_too() {
    #[derive(Event)]
    struct Load(u32);

    #[deferred]
    fn observer(load: On<Load>, mut commands: Commands) {
        (0..load.0).for_each(|i| _ = commands.spawn(A(i)));
    }

    #[deferred(staged)]
    fn staged(mut commands: Commands, size: Res<Size>) {
        (0..size.0).for_each(|i| _ = commands.spawn(A(i)));
    }

    for trickle in [0, 1, 40] {
        let sizes = [15_000; 3].into_iter().chain([trickle; 200]);
        let mut world = World::new();
        let observer = world.add_observer(observer).id();
        (world.get_resource_or_init::<EntityQueue>()).set_budget(Some(5_000));
        let mut schedule = schedule((staged, flush_entity_queues).chain());
        for size in sizes {
            world.insert_resource(Size(size));
            world.trigger(Load(size));
            frame(&mut world, &mut schedule);
        }
        let kept = [
            -growth(|| _ = world.despawn(observer)),
            -growth(|| drop(schedule)),
        ];
        assert!(
            kept.iter().all(|&bytes| bytes < 48 << 10),
            "{kept:?} at {trickle}"
        );
    }
}

#[test]
fn a_million_frames_of_churn_stay_flat() {
    #[deferred]
    fn replace(mut commands: Commands, old: Query<Entity, With<A>>) {
        old.iter()
            .for_each(|entity| commands.entity(entity).despawn());
        commands.spawn(A(0)).insert(B(0));
    }

    #[deferred(staged)]
    fn flicker(mut commands: Commands) {
        commands.spawn(Tag).despawn();
    }

    let mut world = World::new();
    let mut schedule = schedule((replace, flicker, flush_entity_queues).chain());
    (0..1_000).for_each(|_| frame(&mut world, &mut schedule));
    let ids = world.entities().len();
    let frames = if cfg!(debug_assertions) {
        30_000
    } else {
        1_000_000
    };
    assert_eq!(
        growth(|| (0..frames).for_each(|_| frame(&mut world, &mut schedule))),
        0
    );
    assert_eq!(world.entities().len(), ids);
}

#[derive(EntityEvent)]
struct Hit(Entity);

#[test]
fn observers_that_fire_often_allocate_nothing_in_a_steady_frame() {
    #[deferred(staged)]
    fn staged(hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).insert(B(0)).insert_if_new(Tag);
    }

    #[deferred(staged)]
    fn also_staged(hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).remove::<B>();
    }

    #[deferred]
    fn repeats_a_type(hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).insert((A(0), C(0))).insert(A(1));
    }

    let mut world = World::new();
    world.add_observer(staged);
    world.add_observer(also_staged);
    world.add_observer(repeats_a_type);
    let target = world.spawn_empty().id();
    let mut frames = |count| {
        for _ in 0..count {
            (0..200).for_each(|_| world.trigger(Hit(target)));
            flush_entity_queues(&mut world);
            world.clear_trackers();
        }
    };
    frames(10);
    assert_eq!(allocations(|| frames(100)), 0);
}

#[test]
fn an_observer_that_is_never_busy_takes_a_few_hundred_bytes_more_than_bevys() {
    fn bevy(hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).insert(Tag).insert(B(0));
    }

    #[deferred]
    fn ours(hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).insert(Tag).insert(B(0));
    }

    let observers: [fn(&mut EntityWorldMut); 2] =
        [|it| _ = it.observe(bevy), |it| _ = it.observe(ours)];
    let [bevy, ours] = observers.map(|observe| {
        let mut world = World::new();
        growth(|| {
            for _ in 0..1_000 {
                let mut entity = world.spawn_empty();
                observe(&mut entity);
                entity.trigger(Hit);
            }
        })
    });
    assert!(ours - bevy < 1_000 * 500, "{ours} against {bevy}");
}

#[test]
fn a_long_stretch_that_wanders_does_not_ratchet_memory_up() {
    #[deferred]
    fn system(mut commands: Commands, unit: Single<Entity, With<A>>, mut frame: Local<usize>) {
        let helper =
            |commands: &mut Commands| (0..2_000).for_each(|_| commands.trigger(Hit(*unit)));
        *frame += 1;
        for turn in 0..100 {
            commands
                .entity(*unit)
                .insert(Tag)
                .remove::<B>()
                .trigger(Hit);
            if turn == *frame % 100 {
                helper(&mut commands);
            }
        }
    }

    let mut world = World::new();
    world.spawn(A(0));
    let mut schedule = schedule(system);
    (0..10).for_each(|_| frame(&mut world, &mut schedule));
    let mut held = 0;
    for _ in 0..100 {
        held += growth(|| frame(&mut world, &mut schedule));
        assert!(held < 512 << 10, "grew by {held} bytes");
    }
}

#[test]
fn what_systems_keep_does_not_depend_on_the_size_of_the_world() {
    #[deferred]
    fn churn(mut commands: Commands) {
        for i in 0..20 {
            let id = commands.spawn(A(i)).id();
            commands.entity(id).remove::<A>();
        }
    }

    let [small, large] = [0, 1_000_000].map(|size| {
        let mut world = World::new();
        world.spawn_batch((0..size).map(|_| ()));
        let mut schedule = schedule(churn);
        (1..100).for_each(|_| _ = schedule.add_systems(churn));
        (0..3).for_each(|_| frame(&mut world, &mut schedule));
        -growth(|| drop(schedule))
    });
    assert_eq!(large, small);
}

#[derive(SpawnBundle)]
struct Bullet {
    a: A,
    b: Option<B>,
}

#[test]
fn a_steady_frame_of_recycling_allocates_nothing() {
    fn check<T: Bundle>(value: fn(u32) -> T) {
        // Frames with more retired entities than values take turns with the opposite.
        let shoot = move |mut queue: ResMut<RecycleQueue<T>>,
                          all: Query<Entity, With<A>>,
                          mut frame: Local<u32>| {
            *frame += 1;
            all.iter().for_each(|bullet| queue.retire(bullet));
            queue.extend((0..600 + *frame % 2 * 400).map(|i| value(i + *frame)));
        };
        let mut world = World::new();
        enable_recycling::<T, ()>(&mut world);
        let mut schedule = schedule((shoot, flush_entity_queues).chain());
        (0..200).for_each(|_| frame(&mut world, &mut schedule));
        let allocated = allocations(|| (0..100).for_each(|_| frame(&mut world, &mut schedule)));
        assert_eq!(allocated, 0);
    }
    check(|i| (A(i), C(i)));
    check(|i| Bullet {
        a: A(i),
        b: (i % 3 == 0).then_some(B(i)),
    });
}

#[test]
fn a_recycler_releases_a_burst_and_forgets_entities_that_die_otherwise() {
    let burst = |world: &mut World, count, is_retired| {
        world
            .resource_mut::<RecycleQueue<A>>()
            .extend((0..count).map(A));
        flush_entity_queues(world);
        let all: Vec<_> = world
            .query_filtered::<Entity, With<A>>()
            .iter(world)
            .collect();
        for entity in all {
            match is_retired {
                true => world.resource_mut::<RecycleQueue<A>>().retire(entity),
                false => _ = world.despawn(entity),
            }
        }
    };
    let held = |world: &mut World| -growth(|| _ = world.remove_resource::<RecycleQueue<A>>());
    for is_retired in [true, false] {
        let mut world = World::new();
        enable_recycling::<A, ()>(&mut world);
        burst(&mut world, 50_000, is_retired);
        (0..200).for_each(|_| flush_entity_queues(&mut world));
        let bytes = held(&mut world);
        assert!(bytes < 40_000, "{bytes} bytes after a burst");
    }

    let mut world = World::new();
    enable_recycling::<A, ()>(&mut world);
    (0..60).for_each(|_| burst(&mut world, 1_000, false));
    let bytes = held(&mut world);
    assert!(bytes < 300_000, "{bytes} bytes while they keep dying");
}

#[test]
fn a_paused_queue_costs_memory_in_proportion_to_its_payload() {
    #[deferred(staged)]
    fn trickle(mut commands: Commands) {
        commands.spawn(A(0));
    }

    let from_a_handle = |queue: Res<EntityQueue>| _ = queue.handle().spawn(B(0));
    let mut world = World::new();
    world
        .get_resource_or_init::<EntityQueue>()
        .set_budget(Some(0));
    let mut schedule = schedule((trickle, from_a_handle, flush_entity_queues).chain());
    (0..20).for_each(|_| frame(&mut world, &mut schedule));
    let bytes = growth(|| (0..5_000).for_each(|_| frame(&mut world, &mut schedule)));
    assert!(bytes < 10_000 * 40, "{bytes} bytes for 10,000 spawns");
}

#[test]
fn with_a_limit_the_memory_of_a_fast_loader_stays_flat() {
    let mut world = World::new();
    let queue = world.get_resource_or_init::<EntityQueue>();
    queue.set_budget(Some(20));
    queue.set_limit(Some(1_000));
    let load = |queue: Res<EntityQueue>, mut commands: Commands, all: Query<Entity, With<A>>| {
        all.iter().for_each(|it| commands.entity(it).despawn());
        (0..200).for_each(|i| _ = queue.handle().try_spawn(A(i)));
    };
    let mut schedule = schedule((load, flush_entity_queues).chain());
    (0..500).for_each(|_| frame(&mut world, &mut schedule));
    let bytes = growth(|| (0..2_000).for_each(|_| frame(&mut world, &mut schedule)));
    assert!(bytes < 20_000, "{bytes} bytes");
}

#[derive(Component)]
struct Kind<const N: u8>;

#[test]
fn inserts_in_a_shuffled_order_take_no_more_memory_than_under_bevy() {
    macro_rules! items {
        ($commands:ty, $handle:ty) => {
            schedule(|mut commands: $commands, old: Query<Entity, With<A>>, mut seed: Local<u64>| {
                let mut inserts: [fn(&mut $handle); 10] = items!(0 1 2 3 4 5 6 7 8 9);
                old.iter().for_each(|it| commands.entity(it).despawn());
                for i in 0..200 {
                    *seed += 1;
                    fastrand::Rng::with_seed(*seed).shuffle(&mut inserts);
                    let mut item = commands.spawn(A(i));
                    inserts.iter().for_each(|insert| insert(&mut item));
                }
            })
        };
        ($($n:literal)*) => { [$(|it| _ = it.insert(Kind::<$n>)),*] };
    }
    let schedules = [
        items!(Commands, EntityCommands),
        items!(DeferredCommands, DeferredEntityCommands),
    ];
    let [bevy, ours] = schedules.map(|mut schedule| {
        let mut world = World::new();
        growth(|| (0..60).for_each(|_| frame(&mut world, &mut schedule)))
    });
    assert!(ours < bevy * 5 / 4, "{ours} bytes against {bevy}");
}

#[test]
fn recycling_many_optional_fields_takes_at_most_three_times_bevys_memory() {
    macro_rules! archetype {
        ($($field:ident $n:literal)*) => {
            #[derive(SpawnBundle)]
            struct Wide { a: A, $($field: Option<Kind<$n>>),* }

            fn wide(fields: u32) -> Wide {
                Wide { a: A(0), $($field: (fields >> $n & 1 == 1).then_some(Kind)),* }
            }
        };
    }
    archetype!(b 0 c 1 d 2 e 3 f 4 g 5 h 6 i 7 j 8 k 9);

    let [bevy, ours] = [false, true].map(|recycles| {
        let (mut world, mut rng) = (World::new(), fastrand::Rng::with_seed(1));
        enable_recycling::<Wide, ()>(&mut world);
        let mut all = world.query_filtered::<Entity, With<A>>();
        growth(|| {
            for _ in 0..200 {
                for old in all.iter(&world).collect::<Vec<_>>() {
                    match recycles {
                        true => world.resource_mut::<RecycleQueue<Wide>>().retire(old),
                        false => _ = world.despawn(old),
                    }
                }
                for value in (0..200).map(|_| wide(rng.u32(..))) {
                    match recycles {
                        true => world.resource_mut::<RecycleQueue<Wide>>().enqueue(value),
                        false => _ = world.spawn(value),
                    }
                }
                flush_entity_queues(&mut world);
                world.clear_trackers();
            }
        })
    });
    assert!(ours < 3 * bevy, "{ours} bytes against {bevy}");
}

fn streaming_app() -> App {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default());
    app.add_systems(Update, || {});
    let mut schedules = app.world_mut().resource_mut::<Schedules>();
    (schedules.iter_mut()).for_each(|it| _ = it.1.set_executor(SingleThreadedExecutor::new()));
    app
}

#[test]
fn a_job_that_waits_takes_its_iterator_and_200_bytes() {
    const JOBS: usize = 1 << 13;
    let mut app = streaming_app();
    app.insert_resource(StreamBudget::Items(1));
    let roots = populate(app.world_mut(), JOBS as u32);
    app.update();
    let items = || (0..1_000_000).map(B);
    let bytes = growth(|| {
        (roots.iter()).for_each(|&it| _ = app.world_mut().entity_mut(it).stream_in(items()));
        (0..3).for_each(|_| app.update());
    });
    let each = bytes as usize / JOBS - size_of_val(&items());
    assert!(each <= 200, "{each} bytes");
}

#[test]
fn jobs_that_have_ended_leave_no_allocation_in_a_frame() {
    let mut app = streaming_app();
    let settled = |app: &mut App| {
        (0..100).for_each(|_| app.update());
        allocations(|| app.update())
    };
    let before = settled(&mut app);
    app.world_mut().spawn_empty().stream_in([Tag; 20]);
    assert_eq!(settled(&mut app), before);
    assert_eq!(count::<With<Tag>>(app.world_mut()), 20);
}
