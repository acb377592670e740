//! Puts the app together.

use std::time::Duration;

use bevy_app::{TaskPoolPlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, TimePlugin};
use bevy_transform::prelude::*;
use lifecycle::prelude::*;

use crate::{
    archetypes::{Player, Velocity},
    rules::{Clock, Hits, advance, find_hits},
    terrain::{Loader, follow_ship},
    with_commands, with_lifecycle,
};

pub const TICK: Duration = Duration::from_millis(33);
pub const SHIP_SPEED: f32 = 2.0;

/// Whose systems create and destroy the entities.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Lifecycle,
    Bevy,
}

/// A game that has the systems of these sides, and starts on the first.
pub fn new(seed: u64, sides: &[Side]) -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, TransformPlugin))
        .insert_resource(Time::<Fixed>::from_duration(TICK))
        .insert_resource(Clock { seed, tick: 0 })
        .insert_resource(Loader::start(seed))
        .insert_resource(sides[0])
        .init_resource::<Hits>()
        .add_systems(FixedUpdate, (advance, find_hits).chain())
        .add_systems(PreUpdate, follow_ship);
    for side in sides {
        match side {
            Side::Lifecycle => app.add_plugins(with_lifecycle::plugin),
            Side::Bevy => app.add_plugins(with_commands::plugin),
        };
    }
    let velocity = Velocity::towards(0.02, SHIP_SPEED);
    (app.world_mut()).spawn(Player::builder().velocity(velocity).build());
    app
}

pub fn switch_sides(world: &mut World) {
    let mut side = world.resource_mut::<Side>();
    *side = match *side {
        Side::Lifecycle => Side::Bevy,
        Side::Bevy => Side::Lifecycle,
    };
}

/// Everything goes but the ship, and the chunks stream in again.
pub fn clear_level(world: &mut World) {
    despawn_all_entities(world);
    world.insert_resource(Loader::start(world.resource::<Clock>().seed));
}

pub fn alive(world: &mut World) -> usize {
    world.query::<&Transform>().iter(world).len()
}
