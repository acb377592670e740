//! A loader thread that spawns a chunk, and keeps its id for a later insert.

use std::thread;

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Heights(Vec<u32>);

fn main() {
    let mut world = World::new();
    let queue = world.get_resource_or_init::<EntityQueue>().handle();

    let loader = thread::spawn(move || {
        let chunk = queue.spawn(Name::new("chunk"));
        queue.insert(chunk, Heights((0..64).collect()));
        (chunk, queue)
    });
    let (chunk, queue) = loader.join().expect("the loader panicked");

    flush_entity_queues(&mut world);
    println!(
        "{chunk} has {:?} heights",
        world.get::<Heights>(chunk).map(|heights| heights.0.len())
    );

    drop(world);
    println!("closed once the world is gone: {}", queue.is_closed());
}
