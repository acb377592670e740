use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(SpawnBundle)]
struct Button {
    name: Name,
    label: impl Bundle,
}

fn main() {}
