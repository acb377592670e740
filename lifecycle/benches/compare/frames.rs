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
    harness::{Contender, Contenders, Row, expect},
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

fn contender(multi_threaded: bool, is_deferred: fn(usize) -> bool) -> Contender {
    let systems = (0..SYSTEMS).map(|place| match (is_deferred(place), place == BUSY) {
        (false, false) => plain::<false>.into_configs(),
        (false, true) => plain::<true>.into_configs(),
        (true, false) => batched::<false>.into_configs(),
        (true, true) => batched::<true>.into_configs(),
    });
    let chain = |earlier: ScheduleConfigs<ScheduleSystem>, next| (earlier, next).chain();

    let mut schedule = Schedule::default();
    if multi_threaded {
        schedule.set_executor(MultiThreadedExecutor::new());
    } else {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    schedule.add_systems(systems.reduce(chain).expect("there are systems"));
    if is_deferred(BUSY) {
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
        world.despawn_all::<With<Position>>();
        (time, FRAMES)
    })
}

fn row(name: &'static str, multi_threaded: bool, is_deferred: fn(usize) -> bool) -> Row {
    Row::new(name, move |_| {
        Contenders::pair(
            contender(multi_threaded, |_| false),
            contender(multi_threaded, is_deferred),
        )
    })
}

pub fn rows() -> Vec<Row> {
    vec![
        row("Thirty systems, multi-threaded", true, |_| true),
        row(
            "Thirty systems, every third on plain `Commands`",
            true,
            |place| place % 3 != 0,
        ),
        row("Thirty systems, single-threaded", false, |_| true),
    ]
}
