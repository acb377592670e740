use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(SpawnBundle)]
struct Squad<T: Component> {
    leader: T,
    members: Vec<T>,
}

fn main() {}
