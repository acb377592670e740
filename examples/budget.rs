//! A level that is too large for one frame.

use bevy_ecs::{prelude::*, system::RunSystemOnce};
use lifecycle::prelude::*;

#[derive(Component)]
struct Tile;

#[deferred(staged)]
fn load_level(mut commands: Commands) {
    for _ in 0..10_000 {
        commands.spawn(Tile);
    }
}

fn main() {
    let mut world = World::new();
    world
        .get_resource_or_init::<EntityQueue>()
        .set_budget(Some(2_500));
    world
        .run_system_once(load_level)
        .expect("the system's parameters are valid");

    while has_pending_entities(&world) {
        flush_entity_queues(&mut world);
        let landed = world.query::<&Tile>().iter(&world).count();
        println!(
            "{landed} tiles landed, {} wait",
            world.resource::<EntityQueue>().len()
        );
    }
}
