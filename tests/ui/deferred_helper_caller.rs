use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn plant(commands: &mut Commands) {
    commands.spawn_empty();
}

fn boxed(mut commands: Box<Commands>) {
    plant(&mut commands);
}

fn borrows(_: &mut Commands) {}

#[deferred]
fn forgets_to_borrow(commands: Commands) {
    borrows(commands);
}

fn main() {}
