//! Thirty chained systems that all take `Commands`, of which one spawns. Times are for a frame.

use std::time::Instant;

use bevy_ecs::{
    prelude::*,
    schedule::{MultiThreadedExecutor, ScheduleConfigs, SingleThreadedExecutor},
    system::ScheduleSystem,
};
use lifecycle::prelude::*;

use crate::{
    components::{Position, body},
    harness::{Contender, Contenders, Row, clear, expect},
};

const SYSTEMS: usize = 30;
const BUSY: usize = 13;
const FRAMES: usize = 100;

macro_rules! system {
    ($(#[$attr:meta])? $name:ident) => {
        $(#[$attr])?
        fn $name<const SPAWNS: bool>(mut commands: Commands) {
            if SPAWNS {
                commands.spawn(body(0));
            }
        }
    };
}
system!(plain);
system!(
    #[deferred]
    batched
);

/// The kinds of system in a frame.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Commands,
    Recorder,
    /// The limit: only the busy system has commands, so there is one sync point.
    Nothing,
}

fn contender(multi_threaded: bool, takes: fn(usize) -> Takes) -> Contender {
    let systems = (0..SYSTEMS).map(|place| match (takes(place), place == BUSY) {
        (Takes::Nothing, false) => (|| {}).into_configs(),
        (Takes::Commands, false) => plain::<false>.into_configs(),
        (Takes::Commands | Takes::Nothing, true) => plain::<true>.into_configs(),
        (Takes::Recorder, false) => batched::<false>.into_configs(),
        (Takes::Recorder, true) => batched::<true>.into_configs(),
    });
    let chain = |earlier: ScheduleConfigs<ScheduleSystem>, next| (earlier, next).chain();

    let mut schedule = Schedule::default();
    if multi_threaded {
        schedule.set_executor(MultiThreadedExecutor::new());
    } else {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    schedule.add_systems(systems.reduce(chain).expect("there are systems"));
    if takes(BUSY) == Takes::Recorder {
        schedule.skip_idle_sync_points();
    }

    let mut world = World::new();
    Box::new(move || {
        let start = Instant::now();
        for _ in 0..FRAMES {
            schedule.run(&mut world);
        }
        let time = start.elapsed();
        expect::<With<Position>>(&mut world, FRAMES);
        clear(&mut world);
        (time, FRAMES)
    })
}

fn row(name: &'static str, multi_threaded: bool, takes: fn(usize) -> Takes) -> Row {
    Row::new(name, move |_| Contenders {
        by_hand: Some(contender(multi_threaded, |_| Takes::Nothing)),
        ..Contenders::pair(
            contender(multi_threaded, |_| Takes::Commands),
            contender(multi_threaded, takes),
        )
    })
}

pub fn rows() -> Vec<Row> {
    let mixed = |place| {
        if place % 3 == 0 {
            Takes::Commands
        } else {
            Takes::Recorder
        }
    };
    vec![
        row("Thirty systems, multi-threaded", true, |_| Takes::Recorder),
        row(
            "Thirty systems, every third on plain `Commands`",
            true,
            mixed,
        ),
        row("Thirty systems, single-threaded", false, |_| {
            Takes::Recorder
        }),
    ]
}
