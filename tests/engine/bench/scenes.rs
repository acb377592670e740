//! The entities that rows start from.

use bevy::{ecs::query::QueryFilter, prelude::*};
use lifecycle_engine::{Art, Velocity};

pub fn place(i: usize) -> Transform {
    Transform::from_xyz((i % 256) as f32, (i / 256) as f32, 0.0)
}

pub fn velocity(i: usize) -> Velocity {
    Velocity(Vec3::splat(i as f32))
}

pub fn nothing(_: &mut World, _: usize) -> Vec<Entity> {
    Vec::new()
}

/// An entity to be a parent.
pub fn root(world: &mut World) -> Entity {
    world.spawn((place(0), Visibility::default())).id()
}

pub fn sprites(world: &mut World, count: usize) -> Vec<Entity> {
    let art = world.resource::<Art>().clone();
    let sprites = (0..count).map(|i| (art.sprite(), place(i), velocity(i)));
    world.spawn_batch(sprites).collect()
}

/// Sprites under `parent`, oldest first.
pub fn tiles(world: &mut World, parent: Entity, count: usize) -> Vec<Entity> {
    let art = world.resource::<Art>().clone();
    let tiles = (0..count).map(|i| (art.sprite(), place(i), ChildOf(parent)));
    world.spawn_batch(tiles).collect()
}

pub fn shuffled(mut entities: Vec<Entity>) -> Vec<Entity> {
    fastrand::Rng::with_seed(7).shuffle(&mut entities);
    entities
}

/// `count` sprites out of ten times as many, in random order.
pub fn random_tenth(world: &mut World, count: usize) -> Vec<Entity> {
    shuffled(sprites(world, 10 * count))[..count].to_vec()
}

#[track_caller]
pub fn expect<F: QueryFilter>(world: &mut World, count: usize) {
    assert_eq!(world.query_filtered::<(), F>().iter(world).count(), count);
}
