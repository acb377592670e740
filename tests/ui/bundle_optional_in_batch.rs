use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Shield;

#[derive(SpawnBundle)]
struct Guard {
    shield: Option<Shield>,
}

fn main() {
    World::new().spawn_batch([Guard::builder().build()]);
}
