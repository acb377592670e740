//! `SpawnQueue` and `DespawnQueue`, on their own and burst after burst.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Spark;

fn main() {
    let mut world = World::new();
    let (mut spawns, mut despawns) = (SpawnQueue::default(), DespawnQueue::default());

    // The queues keep their buffers between bursts, and release them once the bursts have passed.
    for burst in [100_000, 100_000, 10] {
        spawns.enqueue(Name::new("explosion"));
        spawns.enqueue_batch((0..burst).map(|_| Spark));
        despawns.extend(spawns.flush(&mut world));
        println!("{} came and went", despawns.flush(&mut world));
    }
}
