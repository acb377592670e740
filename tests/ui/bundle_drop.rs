use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(SpawnBundle)]
struct Player {
    position: Position,
}

impl Drop for Player {
    fn drop(&mut self) {}
}

fn main() {}
