//! What jobs cost a frame while they only wait.

use bevy::prelude::*;
use lifecycle::{StreamBudget, StreamPriority, prelude::*};
use lifecycle_engine::{Art, Mode, app, frame};

use crate::{
    common::Options,
    scenes::{place, root, tiles},
    speed_ups, times,
};

const ROOTS: usize = 10_000;

/// The roots are chunks under one map, and one more chunk gets a sprite in each frame.
fn game(has_jobs: bool) -> App {
    let mut app = app(Mode::Trust);
    let world = app.world_mut();
    let (map, sprite) = (root(world), world.resource::<Art>().sprite());
    tiles(world, map, 1_000);
    for i in 0..=ROOTS {
        let priority = StreamPriority(-(i as f32));
        let mut chunk = world.spawn((place(i), Visibility::default(), priority, ChildOf(map)));
        if has_jobs || i == 0 {
            chunk.stream_in(std::iter::repeat(sprite.clone()));
        }
    }
    app.insert_resource(StreamBudget::Items(1));
    app
}

pub fn print(options: &Options) {
    if !options.selects("Stream jobs that wait") {
        return;
    }
    let mut apps = [false, true].map(game);
    let rounds = (0..100 * options.runs).map(|_| apps.each_mut().map(frame));
    let rounds: Vec<_> = rounds.skip(10).collect();
    println!(
        "\nA frame with {ROOTS} roots takes {} ms, and {} ms if each has a job that waits: {}.",
        times(&rounds, |it| it[0]),
        times(&rounds, |it| it[1]),
        speed_ups(&rounds, |&it| it),
    );
}
