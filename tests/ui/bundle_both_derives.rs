use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(SpawnBundle)]
#[derive(Bundle)]
struct Player {
    position: Position,
}

fn main() {}
