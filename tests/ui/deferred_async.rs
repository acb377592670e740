use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
async fn load(mut commands: Commands<'_, '_>) {
    commands.spawn_empty();
}

fn main() {}
