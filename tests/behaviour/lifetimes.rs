//! `DespawnAfter`.

use std::time::Duration;

use bevy_app::{FixedMain, MainScheduleOrder, prelude::*};
use bevy_ecs::{entity_disabling::Disabled, prelude::*, schedule::ScheduleLabel};
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy, Virtual};
use lifecycle::{LifeEnded, LifeId, LifetimeExpired, count_down_ticks, prelude::*};
use lifecycle_tests::*;

const FRAME: Duration = Duration::from_millis(100);

fn frames(count: u32) -> DespawnAfter {
    DespawnAfter::new(FRAME * count)
}

/// An app with four ticks in a frame, after the first frame, in which no time passes.
fn app_with(plugin: LifecyclePlugin) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, plugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .insert_resource(Time::<Fixed>::from_duration(FRAME / 4))
        .update();
    app
}

fn app() -> App {
    app_with(LifecyclePlugin::default())
}

/// How many frames it takes until the entity is gone, if that is within twenty.
fn frames_left(app: &mut App, entity: Entity) -> Option<u32> {
    (1..=20).find(|_| {
        app.update();
        app.world().get_entity(entity).is_err()
    })
}

#[test]
fn an_entity_goes_with_its_children_when_its_time_is_up() {
    for (lifetime, expected) in [
        (frames(0), Some(1)),
        (frames(3), Some(3)),
        (
            DespawnAfter::new(FRAME * 3 + Duration::from_nanos(1)),
            Some(4),
        ),
        (DespawnAfter::ticks(0), Some(1)),
        (DespawnAfter::ticks(8), Some(2)),
        (DespawnAfter::ticks(9), Some(3)),
        (DespawnAfter::new(Duration::MAX), None),
        (DespawnAfter::ticks(u32::MAX), None),
    ] {
        let mut app = app();
        let entity = app.world_mut().spawn((lifetime, children![Tag])).id();
        quietly(|| assert_eq!(frames_left(&mut app, entity), expected, "{lifetime:?}"));
        assert_eq!(
            count::<With<Tag>>(app.world_mut()),
            expected.is_none().into()
        );
    }
}

#[test]
fn the_fraction_is_the_share_that_has_passed() {
    let mut app = app();
    let lifetimes = [frames(4), DespawnAfter::ticks(16)];
    let ids = lifetimes.map(|it| app.world_mut().spawn(it).id());
    for expected in [0.0, 0.25, 0.5, 0.75] {
        let fractions = ids.map(|it| app.world().get::<DespawnAfter>(it).unwrap().fraction());
        assert_eq!(fractions, [expected; 2]);
        app.update();
    }
    assert_eq!(frames(0).fraction(), 1.0);
}

#[test]
fn no_lifetime_runs_down_while_the_game_is_paused_or_the_entity_disabled() {
    for lifetime in [frames(4), DespawnAfter::ticks(16)] {
        let mut app = app();
        let entity = app.world_mut().spawn(lifetime).id();
        app.world_mut().resource_mut::<Time<Virtual>>().pause();
        assert_eq!(frames_left(&mut app, entity), None);

        let mut time = app.world_mut().resource_mut::<Time<Virtual>>();
        time.unpause();
        time.set_relative_speed(2.0);
        app.world_mut().entity_mut(entity).insert(Disabled);
        assert_eq!(frames_left(&mut app, entity), None);

        app.world_mut().entity_mut(entity).remove::<Disabled>();
        assert_eq!(frames_left(&mut app, entity), Some(2));
    }
}

#[test]
fn removing_cancels_and_inserting_restarts_even_in_the_last_frame() {
    let changes: [(fn(&mut EntityCommands), _); 2] = [
        (|it| _ = it.remove::<DespawnAfter>(), None),
        (|it| _ = it.insert(frames(2)), Some(4)),
    ];
    for (change, expected) in changes {
        let mut app = app();
        let entity = app.world_mut().spawn(frames(2)).id();
        app.add_systems(
            Update,
            move |mut commands: Commands, mut frame: Local<u32>| {
                *frame += 1;
                if *frame == 2 {
                    change(&mut commands.entity(entity));
                }
            },
        );
        assert_eq!(frames_left(&mut app, entity), expected);
    }
}

#[test]
fn a_staged_restart_in_the_last_tick_counts_too() {
    #[deferred(staged)]
    fn keep_alive(mut commands: Commands, all: Query<Entity, With<Tag>>) {
        for entity in &all {
            commands.entity(entity).insert(DespawnAfter::ticks(1));
        }
    }

    let mut app = app();
    app.add_systems(FixedUpdate, keep_alive);
    let entity = app.world_mut().spawn((Tag, DespawnAfter::ticks(1))).id();
    assert_eq!(frames_left(&mut app, entity), None);
}

#[derive(Resource, Default)]
struct Sightings(u32);

fn look(all: Query<(), With<Tag>>, mut sightings: ResMut<Sightings>) {
    sightings.0 += all.count() as u32;
}

/// Spawns a lifetime once, without making the world know the type beforehand.
fn spawn_once(lifetime: DespawnAfter) -> impl FnMut(Commands) {
    let mut lifetime = Some(lifetime);
    move |mut commands| {
        lifetime
            .take()
            .into_iter()
            .for_each(|it| _ = commands.spawn((it, Tag)))
    }
}

#[test]
fn a_lifetime_counts_the_frames_or_ticks_that_begin_after_its_insert() {
    let cases = [
        (frames(3), First.intern(), Update.intern(), 4),
        (frames(3), Update.intern(), Update.intern(), 3),
        (frames(3), Last.intern(), Update.intern(), 3),
        (
            DespawnAfter::ticks(6),
            PreUpdate.intern(),
            FixedUpdate.intern(),
            6,
        ),
        (
            DespawnAfter::ticks(6),
            FixedUpdate.intern(),
            FixedUpdate.intern(),
            6,
        ),
        (
            DespawnAfter::ticks(6),
            Update.intern(),
            FixedUpdate.intern(),
            6,
        ),
    ];
    for (lifetime, spawn_in, look_in, expected) in cases {
        // The first lifetime of an app must be no different, nor one under the other way of flushing.
        for (is_first, between_stages) in [(true, true), (false, true), (true, false)] {
            let mut app = app_with(LifecyclePlugin::default().flush_between_stages(between_stages));
            if !is_first {
                app.world_mut().spawn(frames(100));
                app.update();
            }
            app.init_resource::<Sightings>()
                .add_systems(look_in, look)
                .add_systems(spawn_in, spawn_once(lifetime).after(look));
            (0..10).for_each(|_| app.update());
            let sightings = app.world().resource::<Sightings>().0;
            assert_eq!(sightings, expected, "{lifetime:?} from {spawn_in:?}");
        }
    }
}

#[test]
fn the_countdown_stays_right_after_update_when_a_stage_is_put_there() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Later;

    for between_stages in [true, false] {
        let mut app = app_with(LifecyclePlugin::default().flush_between_stages(between_stages));
        app.world_mut().spawn((frames(3), Tag));
        app.update();
        let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
        order.insert_after(Update, Later);
        app.init_resource::<Sightings>().add_systems(Later, look);
        (0..5).for_each(|_| app.update());
        assert_eq!(app.world().resource::<Sightings>().0, 1);
    }
}

#[test]
fn what_runs_out_is_reused_for_the_values_of_its_schedule() {
    #[derive(Component)]
    #[require(DespawnAfter = frames(3))]
    struct Spark;

    fn check<T: Bundle>(
        plugin: LifecyclePlugin,
        stage: impl ScheduleLabel,
        value: fn() -> T,
        runs: u64,
    ) {
        let mut app = app_with(plugin.with_recycling::<T, ()>());
        let stranger = app.world_mut().spawn(value()).id();
        app.add_systems(stage, move |mut queue: ResMut<RecycleQueue<T>>| {
            queue.enqueue(value());
        });
        (0..10).for_each(|_| app.update());
        let counters = app.world().resource::<RecycleQueue<T>>().counters();
        assert_eq!((counters.spawned, counters.reused), (3, runs - 3));
        assert_eq!((counters.foreign, counters.surplus), (0, 0));
        assert_eq!(count::<With<DespawnAfter>>(app.world_mut()), 3);
        assert!(app.world().get_entity(stranger).is_err());
    }
    let plugin = LifecyclePlugin::default;
    check(plugin(), Update, || frames(3), 10);
    check(plugin(), FixedUpdate, || DespawnAfter::ticks(3), 40);
    check(plugin(), Update, || Spark, 10);
    check(
        plugin().flush_between_stages(false),
        Update,
        || frames(3),
        10,
    );
}

#[test]
#[cfg(not(feature = "track_location"))]
fn a_spawn_with_a_lifetime_is_batched_without_trust() {
    #[deferred]
    fn emit(mut commands: Commands) {
        for i in 0..100 {
            commands.spawn(A(i)).insert(frames(1));
        }
    }

    let mut app = app();
    run(app.world_mut(), emit);
    app.update();
    assert_eq!(count::<With<A>>(app.world_mut()), 0);
    assert_counters!(app.world(), spawned: 100, despawned: 100, unbatched: 0);
}

#[test]
fn an_app_without_lifetimes_gets_no_countdown() {
    let mut app = app();
    app.update();
    let schedules = |app: &App| app.world().resource::<Schedules>().iter().count();
    let before = schedules(&app);
    app.world_mut().spawn(frames(1));
    app.update();
    assert_eq!(schedules(&app), before + 2);
}

#[test]
fn a_missing_clock_is_reported_once_and_only_when_it_matters() {
    for lifetime in [frames(1), DespawnAfter::ticks(1)] {
        let mut app = App::new();
        app.add_plugins(LifecyclePlugin::default());
        app.world_mut().register_component::<DespawnAfter>();
        quietly(|| app.update());

        let entity = app.world_mut().spawn(lifetime).id();
        let errors = logged(|| assert_eq!(frames_left(&mut app, entity), None));
        assert_eq!(errors.len(), 1);
        assert!(errors[0].contains("`Time<Virtual>`") && errors[0].contains("`TimePlugin`"));
    }
}

#[test]
fn a_game_that_runs_its_own_ticks_needs_no_clock() {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default())
        .add_systems(PreUpdate, |world: &mut World| world.run_schedule(FixedMain));
    let entity = app.world_mut().spawn(DespawnAfter::ticks(3)).id();
    quietly(|| assert_eq!(frames_left(&mut app, entity), Some(3)));
}

fn lifetime(app: &mut App, entity: Entity) -> Mut<'_, DespawnAfter> {
    app.world_mut().get_mut(entity).unwrap()
}

#[test]
fn what_is_left_is_told_by_the_clock_that_it_counts() {
    let mut app = app();
    let both = [frames(3), DespawnAfter::ticks(9)].map(|it| app.world_mut().spawn(it).id());
    app.update();
    let left = both.map(|it| *lifetime(&mut app, it));
    assert_eq!(left.map(|it| it.remaining()), [Some(FRAME * 2), None]);
    assert_eq!(left.map(|it| it.remaining_ticks()), [None, Some(5)]);
}

#[test]
fn a_pause_stops_one_lifetime_even_if_a_system_sets_it_in_each_frame() {
    let mut app = app();
    app.add_systems(Update, |all: Query<(&mut DespawnAfter, Has<Tag>)>| {
        for (mut lifetime, is_frozen) in all {
            match is_frozen {
                true => lifetime.pause(),
                false => lifetime.unpause(),
            }
        }
    });
    let frozen = app.world_mut().spawn((frames(2), Tag)).id();
    let other = app.world_mut().spawn(frames(3)).id();
    assert_eq!(frames_left(&mut app, other), Some(3));
    assert!(lifetime(&mut app, frozen).is_paused());
    app.world_mut().entity_mut(frozen).remove::<Tag>();
    assert_eq!(frames_left(&mut app, frozen), Some(2));
}

#[test]
fn a_run_condition_freezes_all_effects_in_a_build_mode() {
    #[derive(Resource)]
    struct Building;

    for (stage, lifetime) in [
        (Update.intern(), frames(2)),
        (FixedUpdate.intern(), DespawnAfter::ticks(8)),
    ] {
        let mut app = app();
        let countdown = LifecycleSystems::Countdown.run_if(not(resource_exists::<Building>));
        app.configure_sets(stage, countdown);
        let entity = app.world_mut().spawn(lifetime).id();
        app.update();
        assert_eq!(frames_left(app.insert_resource(Building), entity), None);
        app.world_mut().remove_resource::<Building>();
        assert_eq!(frames_left(&mut app, entity), Some(1));
    }
}

#[test]
fn a_shell_bursts_when_its_time_is_up_and_is_reused_all_the_same() {
    let mut app = app();
    app.add_observer(
        |end: On<LifetimeExpired>, shells: Query<&A>, mut commands: Commands| {
            let number = shells.get(end.entity).unwrap().0;
            commands.spawn(B(number));
            commands.spawn_recycled((A(number + 1), frames(1)));
        },
    );
    app.world_mut().commands().spawn_recycled((A(0), frames(1)));
    app.update();
    let [first] = values::<LifeId>(app.world_mut())[..] else {
        panic!("there is one shell");
    };
    let born = values::<B>(app.world_mut()).len() as u32;
    app.world_mut()
        .resource_mut::<Messages<LifeEnded>>()
        .clear();

    app.update();
    let world = app.world_mut();
    assert_eq!(world.get(first.entity()), Some(&A(born + 1)));
    assert_eq!(values::<B>(world).last(), Some(&B(born)));
    let mut messages = world.resource_mut::<Messages<LifeEnded>>();
    assert!(messages.drain().eq([LifeEnded(first)]));
}

#[test]
fn an_observer_of_the_expiry_can_restart_the_lifetime() {
    let mut app = app();
    let restart = |end: On<LifetimeExpired>, mut commands: Commands, mut count: Local<u32>| {
        *count += 1;
        if *count < 3 {
            commands.entity(end.entity).insert(frames(2));
        }
    };
    let entity = app.world_mut().spawn(frames(1)).observe(restart).id();
    assert_eq!(frames_left(&mut app, entity), Some(5));
}

#[test]
fn a_schedule_of_the_games_own_counts_the_same_ticks_after_a_rollback() {
    let mut app = app();
    let mut simulation = schedule(count_down_ticks);
    let entity = app.world_mut().spawn(DespawnAfter::ticks(4)).id();
    simulation.run(app.world_mut());
    let snapshot = *lifetime(&mut app, entity);
    assert_eq!(frames_left(&mut app, entity), None);

    (0..2).for_each(|_| simulation.run(app.world_mut()));
    app.world_mut().entity_mut(entity).insert(snapshot);
    let end = (1..9).find(|_| {
        simulation.run(app.world_mut());
        app.world().get_entity(entity).is_err()
    });
    assert_eq!(end, Some(3));
}

#[test]
fn there_a_recycled_entity_lives_as_long_as_a_spawned_one() {
    for ticks in 1..4 {
        let mut app = app();
        let shoot = move |mut commands: Commands| {
            commands.spawn((A(0), DespawnAfter::ticks(ticks)));
            commands.spawn_recycled((B(0), DespawnAfter::ticks(ticks)));
        };
        let (mut simulation, world) =
            (schedule((shoot, count_down_ticks).chain()), app.world_mut());
        (0..6).for_each(|_| simulation.run(world));
        let alive = [count::<With<A>>(world), count::<With<B>>(world)];
        assert_eq!(alive, [ticks as usize - 1; 2]);
    }
}

#[test]
fn a_shell_that_hits_as_its_time_runs_out_does_not_expire_as_well() {
    let mut app = app();
    let shell = (Tag, frames(1), children![frames(1)]);
    let shell = app.world_mut().spawn(shell).id();
    app.add_observer(|_: On<LifetimeExpired>| panic!("it has been retired"))
        .add_systems(Update, move |mut commands: Commands| {
            commands.entity(shell).retire()
        });
    assert_eq!(frames_left(&mut app, shell), Some(1));
}
