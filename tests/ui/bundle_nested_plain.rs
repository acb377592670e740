use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(SpawnBundle)]
struct Player {
    #[spawn(nested)]
    position: Position,
}

fn main() {}
