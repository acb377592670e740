use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Shield;

#[derive(SpawnBundle)]
struct Guard {
    shield: Option<Shield>,
}

#[derive(SpawnBundle)]
struct Parent {
    child: bevy_ecs::spawn::SpawnOneRelated<ChildOf, Shield>,
}

#[derive(Bundle)]
struct WouldLoseTheShield {
    guard: Guard,
}

#[derive(Bundle)]
struct WouldLoseTheChild {
    parent: Parent,
}

fn main() {}
