use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(SpawnBundle)]
enum Actor {
    Player(Position),
}

fn main() {
    World::new().spawn(Actor::Player(Position));
}
