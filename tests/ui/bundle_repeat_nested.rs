use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(SpawnBundle)]
struct Body {
    position: Position,
    health: Health,
}

#[derive(SpawnBundle)]
struct Player {
    #[spawn(nested)]
    body: Body,
    health: Health,
}

fn main() {}
