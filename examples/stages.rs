//! The plugin: changes that land between stages, and a UI queue with a beat of its own.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

struct Ui;

#[deferred(staged)]
fn spawn_wave(mut commands: Commands) {
    commands.spawn(Name::new("enemy"));
}

#[deferred(queue = Ui)]
fn announce_wave(mut commands: Commands) {
    commands.spawn(Name::new("banner"));
}

fn report(stage: &'static str) -> impl Fn(Query<&Name>) {
    move |names| {
        println!(
            "{stage}: {:?}",
            names.iter().map(Name::as_str).collect::<Vec<_>>()
        )
    }
}

fn main() {
    App::new()
        .add_plugins(LifecyclePlugin::default().with_queue::<Ui>(PostUpdate))
        .add_systems(
            PreUpdate,
            (spawn_wave, announce_wave, report("PreUpdate")).chain(),
        )
        .add_systems(Update, report("Update"))
        .add_systems(
            PostUpdate,
            report("PostUpdate").after(LifecycleSystems::Flush),
        )
        .update();
}
