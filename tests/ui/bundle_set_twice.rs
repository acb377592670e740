use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(SpawnBundle)]
struct Player {
    position: Position,
    health: Option<Health>,
}

fn main() {
    Player::builder().position(Position).position(Position).build();
    Player::builder().position(Position).health(Health).maybe_health(None).build();
}
