use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Position;

#[derive(SpawnBundle)]
#[repr(C, packed)]
struct Player {
    position: Position,
}

macro_rules! archetype {
    ($layout:meta) => {
        #[derive(SpawnBundle)]
        #[repr(C, $layout)]
        struct Made {
            name: bevy_ecs::name::Name,
        }
    };
}
archetype!(packed);

fn main() {}
