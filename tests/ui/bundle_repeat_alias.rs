use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

type Target = Position;

#[derive(SpawnBundle)]
struct Player {
    position: Position,
    target: Option<Target>,
}

fn main() {}
