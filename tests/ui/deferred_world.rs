use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn set_up(world: &mut World) {
    world.spawn_empty();
}

fn main() {}
