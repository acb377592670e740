use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(SpawnBundle)]
struct Player(Position, Health);

fn main() {}
