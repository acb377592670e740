//! The README's example.

use bevy::prelude::*;
use lifecycle::prelude::*;
use std::time::Duration;

fn main() {
    App::new()
        .add_plugins(DefaultPlugins)
        .add_plugins(LifecyclePlugin::default().trust_earlier_plugins())
        .add_systems(Startup, setup)
        .add_systems(Update, swirl)
        .run();
}

fn setup(mut commands: Commands) {
    commands.spawn(Camera2d);
}

#[deferred] // applies this system's commands in batches
fn swirl(mut commands: Commands, time: Res<Time>) {
    for radius in (0..300).map(|it| it as f32) {
        let spot = Vec2::from_angle(time.elapsed_secs() + radius) * radius;
        commands
            .spawn(Sprite::sized(Vec2::splat(3.0)))
            .insert(Transform::from_xyz(spot.x, spot.y, 0.0))
            .insert(DespawnAfter::new(Duration::from_secs(1)));
    }
}
