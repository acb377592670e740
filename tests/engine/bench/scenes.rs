//! The entities that rows start from.

use bevy::{
    ecs::{bundle::NoBundleEffect, query::QueryFilter},
    prelude::*,
};
use lifecycle_engine::{Art, MeshExtras, SpriteExtras, Velocity, View};

/// What makes an entity a sprite, or a mesh.
pub trait Look: Bundle<Effect: NoBundleEffect> + Clone {
    const VIEW: View;
    /// What the engine adds.
    type Extras: Bundle;

    fn of(art: &Art) -> Self;
}

impl Look for Sprite {
    const VIEW: View = View::Flat;
    type Extras = SpriteExtras;

    fn of(art: &Art) -> Self {
        art.sprite()
    }
}

pub type Cube = (Mesh3d, MeshMaterial3d<StandardMaterial>);

impl Look for Cube {
    const VIEW: View = View::Solid;
    type Extras = MeshExtras;

    fn of(art: &Art) -> Self {
        art.cube(0)
    }
}

/// The first 5,000 fill the screen.
pub fn place(i: usize) -> Transform {
    let cell = Vec2::new((i % 100) as f32 - 50.0, (i / 100) as f32 - 25.0);
    Transform::from_translation(cell.extend(0.0) * 13.0)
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

fn shuffled(mut entities: Vec<Entity>) -> Vec<Entity> {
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
