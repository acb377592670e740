//! Creates and destroys the game's entities with plain Bevy, in batches where it has them.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;

use crate::{
    archetypes::{Enemy, Shield, Shot},
    game::Side,
    rules::{Emitters, Guns, Hits, find_hits},
    terrain::Loader,
};

/// In ticks.
#[derive(Component)]
struct Lifetime(u32);

pub fn plugin(app: &mut App) {
    let chosen = || resource_equals(Side::Bevy);
    app.add_systems(
        FixedUpdate,
        // What this side has made must still expire after a switch.
        ((fire, sparkle, strike).run_if(chosen()), expire).after(find_hits),
    )
    .add_systems(
        Update,
        (populate, stream).chain_ignore_deferred().run_if(chosen()),
    );
}

fn stream(mut commands: Commands, mut loader: ResMut<Loader>) {
    loader.spawn_ready(|chunk| {
        let root = commands.spawn(chunk.transform).id();
        let tiles = chunk.tiles.into_iter();
        commands.spawn_batch(tiles.map(move |tile| (tile, ChildOf(root))));
        root
    });
    for root in loader.left_behind() {
        commands.entity(root).despawn();
    }
}

fn populate(mut commands: Commands, mut loader: ResMut<Loader>) {
    for enemy in loader.new_enemies() {
        spawn_enemy(&mut commands, enemy);
    }
}

fn spawn_enemy(commands: &mut Commands, enemy: Enemy) {
    let enemy = commands.spawn((enemy, Lifetime(Enemy::TICKS))).id();
    commands.spawn_batch(Enemy::drones().map(|drone| (drone, ChildOf(enemy))));
}

fn fire(mut commands: Commands, guns: Guns) {
    commands.spawn_batch(guns.shots().map(|shot| (shot, Lifetime(Shot::TICKS))));
}

fn sparkle(mut commands: Commands, emitters: Emitters) {
    let sparks = (emitters.sparks()).map(|(spark, ticks)| (spark, Lifetime(ticks)));
    commands.spawn_batch(sparks.collect::<Vec<_>>());
}

fn strike(mut commands: Commands, hits: Res<Hits>) {
    for hit in &hits.0 {
        // The enemy may expire in this very tick.
        if hit.shielded {
            commands.entity(hit.enemy).try_remove::<Shield>();
        } else {
            commands.entity(hit.enemy).try_despawn();
        }
    }
}

fn expire(mut commands: Commands, mut mortals: Query<(Entity, &mut Lifetime)>) {
    for (entity, mut lifetime) in &mut mortals {
        lifetime.0 -= 1;
        if lifetime.0 == 0 {
            commands.entity(entity).try_despawn();
        }
    }
}
