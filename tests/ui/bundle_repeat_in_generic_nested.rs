use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(SpawnBundle)]
struct Unit<T: Component> {
    name: Name,
    kind: T,
}

#[derive(SpawnBundle)]
struct Hero<T: Component> {
    #[spawn(nested)]
    unit: Unit<T>,
    title: Name,
}

fn main() {}
