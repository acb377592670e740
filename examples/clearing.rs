//! "Back to menu": everything goes but what is `Permanent`.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

fn main() {
    let mut world = World::new();
    world.spawn((Name::new("camera"), Permanent, children![Name::new("lens")]));
    world.spawn((
        Name::new("ship"),
        children![Name::new("cargo"), (Name::new("player"), Permanent)],
    ));

    println!("{} cleared", despawn_all_entities(&mut world));
    for name in world.query::<&Name>().iter(&world) {
        println!("{name} is still here");
    }
}
