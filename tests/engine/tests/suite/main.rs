//! lifecycle under Bevy's plugins and its renderer. It is one program, since each takes long to link.

mod as_new;
mod batches;
mod game;
mod jobs;
mod physics;
mod prefabs;
mod readme;
mod recycled_pictures;
mod recycling;
mod renderer;
mod saves;
mod streaming;

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    sync::Once,
};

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

/// The warnings and errors that this thread logs during `action`.
fn logged(action: impl FnOnce()) -> Vec<String> {
    thread_local!(static LINES: RefCell<Vec<String>> = default());
    struct Capture;

    impl log::Log for Capture {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            // Bevy's asset server has its own say.
            if !record.target().starts_with("bevy_asset") {
                LINES.with_borrow_mut(|lines| lines.push(record.args().to_string()));
            }
        }

        fn flush(&self) {}
    }

    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Capture).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
    });
    LINES.take();
    action();
    LINES.take()
}
