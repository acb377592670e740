//! Bevy's `bevy_debug_stepping` feature.

use bevy_app::prelude::*;
use bevy_ecs::{
    prelude::*,
    schedule::{LogLevel, ScheduleBuildSettings, Stepping},
};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[deferred]
fn spawn(mut commands: Commands) {
    commands.spawn(Tag);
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
