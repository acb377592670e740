//! A builder that the compiler checks. Leave out `.position(..)` to see it object.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component, Debug)]
struct Position(f32);

#[derive(Component, Debug)]
struct Home(f32);

#[derive(Component)]
struct Shield;

#[derive(SpawnBundle)]
struct Guard {
    position: Position,
    #[spawn(default = Home(position.0))]
    home: Home,
    #[spawn(into, default = "guard".into())]
    name: Name,
    shield: Option<Shield>,
}

fn main() {
    let mut world = World::new();
    world.spawn(Guard::builder().position(Position(1.0)).build());
    world.spawn(
        Guard::builder()
            .name("captain")
            .shield(Shield)
            .position(Position(2.0))
            .build(),
    );

    for (name, home, shielded) in world.query::<(&Name, &Home, Has<Shield>)>().iter(&world) {
        println!("{name} lives at {}; shield: {shielded}", home.0);
    }
}
