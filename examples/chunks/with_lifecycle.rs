//! Creates and destroys the game's entities with lifecycle. Compare `with_commands.rs`.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use lifecycle::{StreamPriority, prelude::*};

use crate::{
    archetypes::{Enemy, Shield, Ship, Shot},
    game::Side,
    rules::{Emitters, Guns, Hits, find_hits},
    terrain::{Chunk, Loader},
};

pub fn plugin(app: &mut App) {
    let chosen = || resource_equals(Side::Lifecycle);
    app.add_plugins(LifecyclePlugin::default().trust_earlier_plugins())
        .add_systems(
            FixedUpdate,
            (fire, sparkle, strike).after(find_hits).run_if(chosen()),
        )
        .add_systems(
            Update,
            (populate, stream, nearest_first).chain().run_if(chosen()),
        );
}

#[deferred]
fn stream(mut commands: Commands, mut loader: ResMut<Loader>) {
    loader.spawn_ready(|chunk| {
        let root = (chunk.transform, StreamPriority::default());
        commands.spawn(root).stream_in(chunk.tiles).id()
    });
    for root in loader.left_behind() {
        commands.entity(root).stream_out();
    }
}

fn nearest_first(
    chunks: Query<(&Transform, &mut StreamPriority)>,
    ship: Single<&Transform, With<Ship>>,
) {
    for (corner, mut priority) in chunks {
        priority.0 = -Chunk::middle(corner).distance(ship.translation);
    }
}

#[deferred]
fn populate(mut commands: Commands, mut loader: ResMut<Loader>) {
    for enemy in loader.new_enemies() {
        spawn_enemy(&mut commands, enemy);
    }
}

#[deferred]
fn spawn_enemy(commands: &mut Commands, enemy: Enemy) {
    let lifetime = DespawnAfter::ticks(Enemy::TICKS);
    let enemy = commands.spawn(enemy).insert(lifetime).id();
    for drone in Enemy::drones() {
        commands.spawn((drone, ChildOf(enemy)));
    }
}

#[deferred]
fn fire(mut commands: Commands, guns: Guns) {
    for shot in guns.shots() {
        commands.spawn((shot, DespawnAfter::ticks(Shot::TICKS)));
    }
}

fn sparkle(mut commands: Commands, emitters: Emitters) {
    for (spark, ticks) in emitters.sparks() {
        commands.spawn_recycled((spark, DespawnAfter::ticks(ticks)));
    }
}

#[deferred]
fn strike(mut commands: Commands, hits: Res<Hits>) {
    for hit in &hits.0 {
        if hit.shielded {
            commands.entity(hit.enemy).remove::<Shield>();
        } else {
            commands.entity(hit.enemy).despawn();
        }
    }
}
