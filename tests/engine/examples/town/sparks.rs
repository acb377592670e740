//! Two fountains of sparks, which keep ahead of the camera.

use std::time::Duration;

use bevy::prelude::*;
use fastrand::Rng;
use lifecycle::prelude::*;

use crate::{SPEED, Side, art::Art};

const LIFE: Duration = Duration::from_secs(2);
/// In a second.
const RATE: f32 = 1_200.0;

#[derive(Component)]
struct Velocity(Vec3);

/// What a game has without `DespawnAfter`.
#[derive(Component)]
struct Lifetime(Timer);

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (emit, fall, burn_out));
}

fn emit(
    mut commands: Commands,
    camera: Single<&Transform, With<Camera>>,
    (side, art, time): (Res<Side>, Res<Art>, Res<Time>),
    (mut dice, mut due): (Local<Rng>, Local<f32>),
) {
    *due = due.fract() + RATE * time.delta_secs();
    for _ in 0..*due as u32 {
        let x = if dice.bool() { -40.0 } else { 40.0 };
        let spray = (vec3(dice.f32(), dice.f32(), dice.f32()) - 0.5) * 12.0;
        let velocity = Velocity(spray + vec3(0.0, 28.0, -SPEED));
        let at = vec3(x, 0.0, camera.translation.z - 100.0)
            + velocity.0 * dice.f32() * time.delta_secs();
        let at = Transform::from_translation(at).with_scale(Vec3::splat(0.3));
        let spark = (art.spark.clone(), at, velocity);
        match *side {
            Side::Lifecycle => _ = commands.spawn_recycled((spark, DespawnAfter::new(LIFE))),
            Side::Bevy => _ = commands.spawn((spark, Lifetime(Timer::new(LIFE, TimerMode::Once)))),
        }
    }
}

fn fall(sparks: Query<(&mut Transform, &mut Velocity)>, time: Res<Time>) {
    for (mut at, mut velocity) in sparks {
        velocity.0.y -= 18.0 * time.delta_secs();
        at.translation += velocity.0 * time.delta_secs();
    }
}

fn burn_out(mut commands: Commands, sparks: Query<(Entity, &mut Lifetime)>, time: Res<Time>) {
    for (spark, mut lifetime) in sparks {
        if lifetime.0.tick(time.delta()).is_finished() {
            commands.entity(spark).despawn();
        }
    }
}
