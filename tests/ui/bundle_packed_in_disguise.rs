use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Health(u32);

#[derive(SpawnBundle)]
#[repr(C, r#packed)]
struct Raw {
    health: Health,
}

#[derive(SpawnBundle)]
#[lifecycle_tests_repack::repack]
struct Later {
    health: Health,
}

fn main() {}
