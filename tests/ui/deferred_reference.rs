use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn shared(_: &Commands) {}

#[deferred]
fn both(_: Commands, _: &mut Commands) {}

#[deferred]
fn parallel_helper(_: &ParallelCommands) {}

fn main() {}
