use bevy_ecs::{prelude::*, system::SystemParam};
use lifecycle::prelude::*;

#[derive(SystemParam)]
struct Gardener<'w, 's> {
    commands: Commands<'w, 's>,
}

#[deferred]
fn plant(mut gardener: Gardener) {
    gardener.commands.spawn_empty();
}

fn main() {}
