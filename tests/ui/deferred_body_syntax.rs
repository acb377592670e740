use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn fire(mut commands: Commands) {
    commands.spawn(()).;
}

fn main() {}
