use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(SpawnBundle)]
#[repr(C, packed)]
struct Player {
    position: Position,
}

fn main() {}
