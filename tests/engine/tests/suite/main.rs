//! lifecycle under Bevy's plugins and its renderer. It is one program, since each takes long to link.

mod batches;
mod game;
mod jobs;
mod physics;
mod prefabs;
mod readme;
mod recycled_pictures;
mod recycling;
mod renderer;
mod streaming;

use std::path::{Path, PathBuf};

use bevy::{
    prelude::*,
    render::{RenderApp, sync_world::MainEntity},
};

/// Where a test leaves the pictures that differ.
fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// How many entities the render world holds for those of the main world.
fn twins(app: &mut App) -> usize {
    let render = app.sub_app_mut(RenderApp).world_mut();
    render.query::<&MainEntity>().iter(render).len()
}
