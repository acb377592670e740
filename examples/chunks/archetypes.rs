//! What the world is made of. Lengths are in tiles, and times in ticks.

use bevy_ecs::prelude::*;
use bevy_math::prelude::*;
use bevy_transform::prelude::*;
use lifecycle::prelude::*;

#[derive(Component, Clone, Copy, Default)]
pub struct Velocity(pub Vec2);

impl Velocity {
    pub fn towards(turns: f32, speed: f32) -> Self {
        Self(Vec2::from_angle(turns * std::f32::consts::TAU) * speed)
    }
}

#[derive(Component, Default)]
pub struct Ship;

#[derive(Component, Default)]
pub struct Hostile;

/// Takes one hit for its enemy.
#[derive(Component)]
pub struct Shield;

/// A child of an enemy, which carries it round.
#[derive(Component)]
pub struct Drone;

#[derive(Component, Default)]
pub struct Harmful;

#[derive(Component)]
pub struct Spark;

/// On a tile, which is a child of its chunk.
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
    transform: Transform,
    velocity: Velocity,
    #[spawn(skip)]
    markers: (Ship, Permanent),
}

#[derive(SpawnBundle)]
pub struct Enemy {
    transform: Transform,
    #[spawn(default)]
    velocity: Velocity,
    shield: Option<Shield>,
    #[spawn(skip)]
    hostile: Hostile,
}

impl Enemy {
    pub const TICKS: u32 = 300;

    pub fn drones() -> [(Drone, Transform); 2] {
        [-7.0, 7.0].map(|x| (Drone, Transform::from_xyz(x, 0.0, 0.0)))
    }
}

#[derive(SpawnBundle)]
pub struct Shot {
    transform: Transform,
    velocity: Velocity,
    #[spawn(skip)]
    harmful: Harmful,
}

impl Shot {
    pub const TICKS: u32 = 30;
}

/// A tuple will do where every field is always given.
pub type Particle = (Spark, Transform, Velocity);
