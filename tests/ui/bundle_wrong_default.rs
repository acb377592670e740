use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(SpawnBundle)]
struct Player {
    #[spawn(default = 100)]
    position: Position,
    #[spawn(default = Health)]
    health: Option<Health>,
}

fn main() {}
