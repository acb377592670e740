//! `LifecyclePlugin`.

use std::time::Duration;

use bevy_app::{MainScheduleOrder, prelude::*};
use bevy_ecs::{
    prelude::*,
    schedule::{LogLevel, ScheduleBuildSettings, ScheduleLabel},
};
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};
use lifecycle::prelude::*;
use lifecycle_tests::*;

use crate::sync_points::{Applied, Witness};

#[derive(Resource, Default)]
struct Seen(Vec<usize>);

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Later;

fn app(plugin: LifecyclePlugin) -> App {
    let mut app = App::new();
    app.add_plugins(plugin).init_resource::<Seen>();
    app
}

fn seen(app: &App) -> &[usize] {
    &app.world().resource::<Seen>().0
}

#[deferred(staged)]
fn look_and_spawn(mut commands: Commands, all: Query<&A>, mut seen: ResMut<Seen>) {
    seen.0.push(all.iter().count());
    commands.spawn(A(0));
}

fn look(all: Query<&A>, mut seen: ResMut<Seen>) {
    seen.0.push(all.iter().count());
}

#[test]
fn each_stage_sees_what_the_one_before_has_queued() {
    let mut app = app(LifecyclePlugin::default());
    app.world_mut()
        .resource_mut::<MainScheduleOrder>()
        .insert_after(Update, Later);
    let stages = [
        PreStartup.intern(),
        Startup.intern(),
        PostStartup.intern(),
        First.intern(),
        PreUpdate.intern(),
        Update.intern(),
        Later.intern(),
        PostUpdate.intern(),
        Last.intern(),
    ];
    for stage in stages {
        app.add_systems(stage, look_and_spawn);
    }
    app.update();
    assert!(!has_pending_entities(app.world()));
    app.update();
    assert_eq!(seen(&app), (0..15).collect::<Vec<_>>());
}

#[test]
fn the_second_tick_of_a_frame_reads_the_removal_of_the_first() {
    #[deferred(staged)]
    fn tick(
        mut commands: Commands,
        all: Query<Entity, With<A>>,
        mut removed: RemovedComponents<A>,
        mut seen: ResMut<Seen>,
    ) {
        seen.0.extend([all.iter().count(), removed.read().count()]);
        all.iter()
            .for_each(|entity| commands.entity(entity).despawn());
    }

    let mut app = app(LifecyclePlugin::default());
    app.add_plugins(TimePlugin)
        .insert_resource(Time::<Fixed>::from_duration(Duration::from_millis(10)))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            20,
        )))
        .add_systems(FixedUpdate, tick);
    app.world_mut().spawn(A(0));
    // No time has passed in the first frame.
    app.update();
    app.update();
    assert_eq!(seen(&app), [1, 0, 0, 1]);
}

#[test]
fn systems_can_be_ordered_against_the_flushes() {
    struct Ui;

    #[deferred(queue = Ui)]
    fn open_menu(mut commands: Commands) {
        commands.spawn(A(0));
    }

    let mut app = app(LifecyclePlugin::default().with_queue::<Ui>(PostUpdate));
    app.add_systems(Update, open_menu)
        .add_systems(
            PostUpdate,
            (
                look.before(LifecycleSystems::Flush),
                look.after(LifecycleSystems::Flush),
            ),
        )
        .update();
    assert_eq!(seen(&app), [0, 1]);

    let mut app = self::app(LifecyclePlugin::default());
    app.world_mut().resource_mut::<SpawnQueue>().enqueue(A(0));
    app.add_systems(
        LifecycleFlush,
        (
            look.before(LifecycleSystems::Flush),
            look.after(LifecycleSystems::Flush),
        ),
    )
    .update();
    assert_eq!(seen(&app)[..3], [0, 1, 1]);
}

#[test]
fn one_change_to_a_queue_that_nothing_flushes_is_reported() {
    #[deferred(queue = Tag)]
    fn forgotten(mut commands: Commands) {
        commands.spawn(A(0));
    }

    let mut app = app(LifecyclePlugin::default());
    app.add_systems(Startup, forgotten);
    let lines = logged(|| (0..300).for_each(|_| app.update()));
    assert!(
        lines.len() == 1 && lines[0].contains("`flush_queue::<Tag>`"),
        "{lines:?}"
    );
}

#[test]
fn idle_sync_points_are_skipped_in_later_schedules_too_unless_told_not_to() {
    #[deferred]
    fn idle(_: Commands) {}

    for skip in [true, false] {
        let mut app = app(LifecyclePlugin::default().skip_idle_sync_points(skip));
        app.init_resource::<Applied>().update();
        app.world_mut()
            .resource_mut::<MainScheduleOrder>()
            .insert_after(Update, Later);
        let read =
            |applied: Res<Applied>, mut seen: ResMut<Seen>| seen.0.push(usize::from(applied.get()));
        app.add_systems(Later, (|_: Witness| {}, idle, read).chain())
            .update();
        assert_eq!(seen(&app), [usize::from(!skip)]);
    }
}

#[test]
fn the_plugins_own_systems_are_never_ambiguous() {
    let mut app = app(LifecyclePlugin::default()
        .with_queue::<A>(Update)
        .with_queue::<Tag>(LifecycleFlush)
        .with_queue::<B>(Update));
    app.configure_schedules(ScheduleBuildSettings {
        ambiguity_detection: LogLevel::Error,
        ..Default::default()
    });
    let entity = app.world_mut().spawn_empty().id();
    let world = app.world();
    (world.resource::<EntityQueue<B>>().handle()).insert(entity, A(2));
    (world.resource::<EntityQueue<A>>().handle()).insert(entity, A(1));
    app.update();
    assert_eq!(values::<A>(app.world_mut()), [A(2)]);
}

#[test]
fn without_flushes_between_stages_the_queues_land_at_the_end_of_the_frame() {
    for with_own_system in [false, true] {
        let mut app = app(LifecyclePlugin::default().flush_between_stages(false));
        app.add_systems(Update, look_and_spawn)
            .add_systems(Last, look);
        if with_own_system {
            app.add_systems(LifecycleFlush, look.after(LifecycleSystems::Flush));
        }
        (0..2).for_each(|_| app.update());
        let expected: &[_] = if with_own_system {
            &[0, 0, 1, 1, 1, 2]
        } else {
            &[0, 0, 1, 1]
        };
        assert_eq!(seen(&app), expected);
    }
}

#[test]
fn a_system_of_the_games_in_main_is_not_ambiguous_with_the_plugins() {
    let mut app = app(LifecyclePlugin::default());
    app.add_systems(Main, look.before(Main::run_main))
        .add_systems(Main, (|_: &mut World| {}).after(Main::run_main))
        .configure_schedules(ScheduleBuildSettings {
            ambiguity_detection: LogLevel::Error,
            ..Default::default()
        })
        .update();
    assert_eq!(seen(&app), [0]);
}

#[test]
fn what_is_queued_as_a_state_is_left_does_not_outlive_it() {
    use bevy_state::{app::StatesPlugin, prelude::*};

    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    enum Level {
        #[default]
        First,
        Second,
    }
    type Bullet = (A, DespawnOnExit<Level>);

    fn shoot(mut bullets: ResMut<RecycleQueue<Bullet>>, mut next: ResMut<NextState<Level>>) {
        bullets.enqueue((A(0), DespawnOnExit(Level::First)));
        next.set(Level::Second);
    }

    for between_stages in [true, false] {
        let plugin = LifecyclePlugin::default().flush_between_stages(between_stages);
        let mut app = app(plugin.with_recycling::<Bullet, ()>());
        app.add_plugins(StatesPlugin)
            .init_state::<Level>()
            .add_systems(PreUpdate, shoot.run_if(in_state(Level::First)));
        (0..2).for_each(|_| app.update());
        let bullets = app.world().resource::<RecycleQueue<Bullet>>();
        assert_eq!(bullets.counters().spawned, 1);
        assert_eq!(count::<With<A>>(app.world_mut()), 0);
    }
}

#[test]
fn states_give_neither_a_budget_nor_a_flush_system_a_second_turn() {
    let mut app = app(LifecyclePlugin::default().flush_between_stages(false));
    app.add_plugins(bevy_state::app::StatesPlugin)
        .add_systems(LifecycleFlush, |mut seen: ResMut<Seen>| seen.0.push(0));
    let queue = app.world_mut().resource_mut::<EntityQueue<Staged>>();
    queue.set_budget(Some(10));
    (0..100).for_each(|i| _ = queue.handle().spawn(A(i)));
    (0..3).for_each(|_| app.update());
    assert_eq!(count::<With<A>>(app.world_mut()), 30);
    assert_eq!(seen(&app).len(), 3);
}
