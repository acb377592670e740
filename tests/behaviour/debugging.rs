//! Bevy's `trace` and `bevy_debug_stepping` features.

use std::sync::{Arc, Mutex};

use bevy_app::prelude::*;
use bevy_ecs::{
    prelude::*,
    schedule::{LogLevel, ScheduleBuildSettings, Stepping},
};
use lifecycle::prelude::*;
use lifecycle_tests::*;
use tracing::Span;

#[deferred]
fn spawn(mut commands: Commands) {
    commands.spawn(Tag);
}

#[test]
fn changes_are_applied_in_the_systems_commands_span() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    tracing::subscriber::with_default(tracing_subscriber::registry(), || {
        let (mut world, seen) = (World::new(), seen.clone());
        world.register_component::<Tag>();
        let span = move |_: &mut World| {
            let name = Span::current().metadata().map(|it| it.name());
            seen.lock().unwrap().push(name);
        };
        world.add_observer(move |_: On<Add<Tag>>, mut commands: Commands| {
            commands.queue(span.clone());
        });
        let plain = |mut commands: Commands| _ = commands.spawn(Tag);
        schedule((plain, spawn)).run(&mut world);
    });
    assert_eq!(*seen.lock().unwrap(), [Some("system_commands"); 2]);
}

#[test]
fn a_stepped_app_builds_with_ambiguity_detection_and_lands_its_changes() {
    let mut stepping = Stepping::new();
    stepping.add_schedule(Update).enable();
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default())
        .insert_resource(stepping)
        .add_systems(Update, (spawn, spawn).chain())
        .configure_schedules(ScheduleBuildSettings {
            ambiguity_detection: LogLevel::Error,
            ..Default::default()
        });
    app.update();
    assert_eq!(count::<With<Tag>>(app.world_mut()), 0);

    app.world_mut().resource_mut::<Stepping>().continue_frame();
    app.update();
    assert_eq!(count::<With<Tag>>(app.world_mut()), 2);
}
