use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
#[deferred(staged)]
fn fire(mut commands: Commands) {
    commands.spawn_empty();
}

fn main() {}
