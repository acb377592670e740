use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(Component)]
struct Health;

#[derive(SpawnBundle)]
struct Player {
    position: Position,
    #[spawn(default = Health)]
    health: Health,
}

fn main() {
    Player::builder().health(Health).build();
}
