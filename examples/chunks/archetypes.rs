//! What the world is made of.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

/// In cells. Everything in the level has one.
#[derive(Component, Clone, Copy, Default)]
pub struct Position(pub f32, pub f32);

impl Position {
    pub fn cell(self) -> (i32, i32) {
        (self.0.floor() as i32, self.1.floor() as i32)
    }
}

/// In cells for each tick.
#[derive(Component, Clone, Copy, Default)]
pub struct Velocity(pub f32, pub f32);

impl Velocity {
    pub fn towards(turns: f32, speed: f32) -> Self {
        let (sin, cos) = (turns * std::f32::consts::TAU).sin_cos();
        Self(cos * speed, sin * speed)
    }
}

/// In ticks.
#[derive(Component)]
pub struct Lifetime(pub u32);

#[derive(Component, Default)]
pub struct Camera;

#[derive(Component, Default)]
pub struct Hostile;

/// Survives one hit.
#[derive(Component)]
pub struct Shield;

#[derive(Component, Default)]
pub struct Harmful;

#[derive(Component, Default)]
pub struct Spark;

/// Which chunk this is, in chunks.
#[derive(Component, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChunkAt(pub i32, pub i32);

/// On a chunk whose tiles have all landed.
#[derive(Component)]
pub struct Complete;

#[derive(Component, Clone, Copy)]
pub enum Ground {
    Water,
    Sand,
    Grass,
    Forest,
    Rock,
}

#[derive(SpawnBundle)]
pub struct Player {
    #[spawn(default)]
    position: Position,
    velocity: Velocity,
    #[spawn(skip)]
    markers: (Camera, Permanent),
}

#[derive(SpawnBundle)]
pub struct Chunk {
    at: ChunkAt,
    position: Position,
}

#[derive(SpawnBundle)]
pub struct Tile {
    position: Position,
    ground: Ground,
    chunk: ChildOf,
}

#[derive(SpawnBundle)]
pub struct Enemy {
    position: Position,
    #[spawn(default)]
    velocity: Velocity,
    #[spawn(default = Lifetime(400))]
    lifetime: Lifetime,
    shield: Option<Shield>,
    #[spawn(skip)]
    hostile: Hostile,
}

#[derive(SpawnBundle)]
pub struct Projectile {
    position: Position,
    velocity: Velocity,
    #[spawn(default = Lifetime(50))]
    lifetime: Lifetime,
    #[spawn(skip)]
    harmful: Harmful,
}
