use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component, Default)]
struct N<const I: u8>;

#[derive(SpawnBundle)]
#[spawn(default, colour)]
struct Player {
    #[spawn(defualt)]
    a: N<0>,
    #[spawn(optional)]
    b: N<1>,
    #[spawn(default, default = N)]
    c: N<2>,
    #[spawn(skip, into, rename = other)]
    d: N<3>,
    #[spawn(into = true, rename = "name", crate = lifecycle)]
    e: N<4>,
    #[spawn]
    f: N<5>,
    #[spawn(default into)]
    g: N<6>,
}

fn main() {
    World::new().spawn(Player::builder().build());
}
