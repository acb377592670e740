use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[deferred]
fn wrong_type(mut commands: Commands) {
    let id: u32 = commands.spawn(Position).insert(Name::new("a")).id();
}

#[deferred]
fn unknown_name(mut commands: Commands) {
    commands.spawn(Position).insert(velocity);
}

#[deferred]
fn forgets_its_return_type(mut commands: Commands) {
    commands.spawn_empty().id()
}

fn main() {}
