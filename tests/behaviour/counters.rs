//! The `perf-counters` feature.

use bevy_app::prelude::*;
use bevy_diagnostic::{DiagnosticPath, DiagnosticsStore};
use bevy_ecs::prelude::*;
use lifecycle::{FlushCounters, flush_counters, prelude::*, reset_flush_counters};
use lifecycle_tests::*;

macro_rules! thirty {
    (#[$attr:meta] $(, $flush:expr)?) => {{
        #[$attr]
        fn system<const SPAWNS: bool>(mut commands: Commands) {
            if SPAWNS {
                commands.spawn(Tag);
            }
        }
        let step = |place| match place {
            7 => (system::<true>, $($flush)?).chain(),
            _ => (system::<false>, $($flush)?).chain(),
        };
        (0..30).map(step).reduce(|earlier, next| (earlier, next).chain()).unwrap()
    }};
}

#[test]
fn thirty_flushes_of_which_one_has_work() {
    for multi_threaded in [false, true] {
        for systems in [
            thirty!(#[deferred]),
            thirty!(#[deferred(staged)], flush_entity_queues),
            thirty!(#[deferred(queue = A)], flush_queue::<A>),
        ] {
            let mut world = World::new();
            let mut schedule = schedule_on(multi_threaded, systems);
            schedule.skip_idle_sync_points();
            schedule.run(&mut world);
            assert_counters!(&world, executed: 1, skipped: 29, spawned: 1);

            reset_flush_counters(&mut world);
            assert_eq!(flush_counters(&world), FlushCounters::default());
        }
    }
}

#[test]
fn every_kind_of_change_is_counted_on_every_route() {
    #[deferred]
    fn changes(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        for id in ids {
            commands.spawn(A(0)).insert(B(0)).insert(Tag);
            commands.entity(id).insert(B(1)).remove::<A>().despawn();
            commands.entity(id).try_remove::<A>();
        }
        commands.spawn_batch([Tag, Tag]);
    }

    for (size, one_shot) in SIZES
        .into_iter()
        .flat_map(|size| [(size, false), (size, true)])
    {
        let mut world = World::new();
        let system = world.register_system(changes);
        for _ in 0..2 {
            let ids = populate(&mut world, size);
            if one_shot {
                world.run_system_with(system, ids).unwrap();
            } else {
                run_with(&mut world, changes, ids);
            }
        }
        assert_counters!(&world, executed: 2, spawned: 2 * size + 4, inserted: 6 * size, removed: 2 * size, despawned: 2 * size, missed: 2 * size);
    }
}

#[test]
fn a_queue_that_is_flushed_by_hand_is_counted() {
    let mut world = World::new();
    let (mut spawns, mut despawns) = (SpawnQueue::default(), DespawnQueue::default());
    spawns.enqueue(Tag);
    despawns.extend(spawns.flush(&mut world));
    despawns.flush(&mut world);
    despawns.flush(&mut world);
    force_flush(&mut world);
    assert_counters!(&world, executed: 2, skipped: 2, spawned: 1, despawned: 1);
}

#[test]
#[cfg(not(feature = "track_location"))]
fn unbatched_tells_when_code_has_left_the_fast_path() {
    #[derive(Component)]
    #[component(on_add = hook, on_remove = hook)]
    struct Sprite;

    fn hook(_: bevy_ecs::world::DeferredWorld, _: bevy_ecs::lifecycle::HookContext) {}

    let cases: [(u32, fn(&mut DeferredCommands, Entity)); 9] = [
        (0, |commands, _| _ = commands.spawn(A(0))),
        (0, |commands, sprite| {
            _ = commands.entity(sprite).insert(Tag)
        }),
        (0, |commands, sprite| {
            _ = commands.entity(sprite).remove::<A>()
        }),
        (1, |commands, _| _ = commands.spawn(Sprite)),
        (1, |commands, _| _ = commands.spawn(B(0))),
        (1, |commands, _| _ = commands.spawn(children![Tag])),
        (1, |commands, sprite| commands.entity(sprite).despawn()),
        (1, |commands, sprite| {
            _ = commands.entity(sprite).insert_if_new(Tag)
        }),
        (1, |commands, _| commands.queue(|_: &mut World| {})),
    ];
    for (size, (slow, change)) in SIZES
        .into_iter()
        .flat_map(|size| cases.map(|case| (size, case)))
    {
        let mut world = World::new();
        world.add_observer(|_: On<Add<B>>| {});
        let sprites: Vec<_> = world
            .spawn_batch((0..size).map(|i| (Sprite, A(i))))
            .collect();
        run(&mut world, move |mut commands: DeferredCommands| {
            sprites.iter().for_each(|&it| change(&mut commands, it))
        });
        assert_counters!(&world, unbatched: slow * size);
    }
}

#[test]
fn the_plugin_measures_each_frame() {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default())
        .add_systems(Update, |mut queue: ResMut<SpawnQueue>| {
            queue.enqueue_batch([Tag; 3])
        });
    app.update();
    app.update();
    reset_flush_counters(app.world_mut());
    app.update();

    let store = app.world().resource::<DiagnosticsStore>();
    let history = |path| {
        store
            .get(&DiagnosticPath::new(path))
            .unwrap()
            .values()
            .copied()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (history("lifecycle/spawned"), history("lifecycle/executed")),
        (vec![3.0; 3], vec![1.0; 3])
    );
}

#[test]
fn a_family_counts_the_same_in_a_batch_as_in_call_order() {
    #[deferred]
    fn despawn(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        ids.into_iter().for_each(|id| commands.entity(id).despawn());
    }

    for size in SIZES {
        let family = || {
            let mut world = World::new();
            let [parent, loner] = [(); 2].map(|()| world.spawn_empty().id());
            let children: Vec<_> = world
                .spawn_batch((0..size).map(|_| ChildOf(parent)))
                .collect();
            (world, parent, [children, vec![loner, loner]].concat())
        };
        let (mut world, parent, others) = family();
        run_with(&mut world, despawn, [others, vec![parent]].concat());
        assert_counters!(&world, despawned: size + 2);

        let (mut world, parent, others) = family();
        run_with(&mut world, despawn, [vec![parent], others].concat());
        assert_counters!(&world, despawned: 2);

        let (mut world, parent, _) = family();
        run(&mut world, move |mut commands: DeferredCommands| {
            commands.entity(parent).despawn_children();
        });
        assert_counters!(&world, despawned: 0, unbatched: 1);
    }
}
