use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

struct Speed;

#[derive(SpawnBundle)]
struct Player {
    position: Position,
    speed: Speed,
}

#[derive(SpawnBundle)]
struct Score {
    points: Option<u32>,
}

fn main() {
    World::new().spawn(Player::builder().position(Position).speed(Speed).build());
}
