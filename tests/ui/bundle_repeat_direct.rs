use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(SpawnBundle)]
struct Player {
    position: Position,
    target: Position,
}

#[derive(SpawnBundle)]
struct Enemy {
    body: (Position, Health),
    spare: Option<Health>,
}

fn main() {}
