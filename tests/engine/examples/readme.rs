//! The README's example.

use bevy::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Fading;

#[derive(SpawnBundle)]
struct Spark {
    sprite: Sprite, // `build()` does not compile without it
    #[spawn(default)]
    transform: Transform,
    fading: Option<Fading>,
}

#[deferred] // the only change to an ordinary system
fn sparkle(mut commands: Commands, old: Query<Entity, With<Sprite>>) {
    for entity in &old {
        commands.entity(entity).despawn();
    }
    for _ in 0..5_000 {
        let sprite = Sprite::sized(Vec2::ONE);
        commands.spawn(Spark::builder().sprite(sprite).fading(Fading).build());
    }
}

fn main() {
    App::new()
        .add_plugins(DefaultPlugins)
        .add_plugins(LifecyclePlugin::default().trust_earlier_plugins())
        .add_systems(Update, sparkle)
        .run();
}
