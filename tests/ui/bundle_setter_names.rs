use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(Component)]
struct Version;

#[derive(SpawnBundle)]
struct Player {
    position: Option<Position>,
    #[spawn(rename = maybe_position)]
    health: Health,
    build: Option<Version>,
}

fn main() {}
