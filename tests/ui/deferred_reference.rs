use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn helper(commands: &mut Commands) {
    commands.spawn_empty();
}

#[deferred]
fn parallel_helper(_: &ParallelCommands) {}

fn main() {}
