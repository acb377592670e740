//! Both macros on a bare world. `scripts/install-check` builds this as a user would.

#![expect(dead_code, reason = "no system reads the position")]

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position(f32);
#[derive(Component)]
struct Lifetime(u32);

#[derive(SpawnBundle)]
struct Spark {
    position: Position, // `build()` does not compile without it
    #[spawn(default = Lifetime(120))]
    lifetime: Lifetime,
}

#[deferred] // the only change to an ordinary system
fn emit(mut commands: Commands) {
    for i in 0..1_000 {
        commands.spawn(Spark::builder().position(Position(i as f32)).build());
    }
}

fn main() {
    let mut world = World::new();
    Schedule::default().add_systems(emit).run(&mut world);
    assert_eq!(world.query::<&Lifetime>().iter(&world).count(), 1_000);
}
