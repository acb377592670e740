//! Puts the app together.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, TimePlugin};
use lifecycle::prelude::*;

use crate::{
    Options,
    archetypes::{Player, Position, Velocity},
    systems::Clock,
    terrain::{Loader, Terrain, request_chunks},
};

pub const TICK: Duration = Duration::from_millis(33);
pub const CAMERA_SPEED: f32 = 0.5;

/// `systems` is one of the two plugins in [`crate::systems`].
pub fn new(options: Options, systems: fn(&mut App)) -> App {
    let mut app = App::new();
    // A budget holds for one flush, so terrain has a queue that is flushed once in a frame.
    app.add_plugins((
        TimePlugin,
        LifecyclePlugin::default().with_queue::<Terrain>(PostUpdate),
        systems,
    ));
    let terrain = app.world().resource::<EntityQueue<Terrain>>();
    terrain.set_budget(Some(options.budget as usize));
    let loader = Loader::start(options.seed, terrain.handle());

    app.insert_resource(loader)
        .insert_resource(Time::<Fixed>::from_duration(TICK))
        .insert_resource(Clock {
            seed: options.seed,
            tick: 0,
        })
        .add_systems(PreUpdate, request_chunks);
    spawn_entity(
        app.world_mut(),
        Player::builder()
            .velocity(Velocity(CAMERA_SPEED, 0.1))
            .build(),
    );
    app
}

/// Everything goes but the player, and the chunks stream in again.
pub fn clear_level(world: &mut World) {
    let mut loader = world.resource_mut::<Loader>();
    // A chunk that is half queued would lose its parent.
    loader.wait();
    loader.wanted.clear();
    despawn_all_entities(world);
}

pub fn alive(world: &mut World) -> usize {
    world.query::<&Position>().iter(world).len()
}
