use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

struct Speed;

#[deferred]
fn fire(mut commands: Commands) {
    commands.spawn(()).insert(Speed).insert(());
}

fn main() {}
