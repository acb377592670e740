use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn fire(commands: Commands) {
    commands.spawn(()).insert(());
}

fn main() {}
