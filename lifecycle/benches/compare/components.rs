//! The components that the rows use. Their fields are only there to have a size.

#![expect(dead_code)]

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

#[derive(Component, Clone, Copy, Default)]
pub struct Position(pub [f32; 3]);

#[derive(Component, Clone, Copy, Default)]
pub struct Velocity(pub [f32; 3]);

#[derive(Component, Clone, Copy, Default)]
pub struct Health(pub u32);

#[derive(Component, Clone, Copy, Default)]
pub struct Tag;

/// As many distinct components as a row needs.
#[derive(Component, Clone, Copy, Default)]
pub struct Kind<const N: usize>(pub u32);

pub type Body = (Position, Velocity, Health);

pub fn position(i: usize) -> Position {
    Position([i as f32; 3])
}

pub fn velocity(i: usize) -> Velocity {
    Velocity([i as f32; 3])
}

pub fn health(i: usize) -> Health {
    Health(i as u32)
}

pub fn body(i: usize) -> Body {
    (position(i), velocity(i), health(i))
}

#[derive(Component, Default)]
pub struct Matrix([f32; 12]);

#[derive(Component, Default)]
pub struct Pose([f32; 10]);

#[derive(Component, Default)]
pub struct Flag<const N: usize>(u8);

/// Shaped like Bevy's: 96 bytes, eight required components, one hook and one observer.
#[derive(Component, Default)]
#[require(Position, Matrix, Pose, Flag<0>, Flag<1>, Flag<2>, Kind<0>, Kind<1>)]
#[component(on_add = count_sprite)]
pub struct Sprite([u64; 12]);

#[derive(Resource, Default)]
pub struct SpriteCalls {
    pub hook: usize,
    pub observer: usize,
}

fn count_sprite(mut world: DeferredWorld, _: HookContext) {
    world.resource_mut::<SpriteCalls>().hook += 1;
}

/// Watches sprites come and go, as Bevy's renderer does.
pub fn watch_sprites(world: &mut World) {
    if !world.contains_resource::<SpriteCalls>() {
        world
            .add_observer(|_: On<Add<Sprite>>, mut calls: ResMut<SpriteCalls>| calls.observer += 1);
        world.add_observer(|_: On<Remove<Sprite>>, mut calls: ResMut<SpriteCalls>| {
            calls.observer += 1
        });
    }
    world.insert_resource(SpriteCalls::default());
}
