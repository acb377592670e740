//! Runs without a screen: one tick in each frame, in step with the worker, so that runs repeat.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::TimeUpdateStrategy;
use lifecycle::{FlushCounters, flush_counters, prelude::*};

use crate::{Options, archetypes::Position, game, systems, terrain::Loader};

const USUAL_FRAMES: u32 = 600;

/// Counted from what Bevy reports, not from what lifecycle does.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
struct Census {
    spawned: usize,
    despawned: usize,
    alive: usize,
}

struct Run {
    frames: u32,
    census: Census,
    flushes: FlushCounters,
    frame_time: Duration,
}

fn take_census(
    mut census: ResMut<Census>,
    new: Query<(), Added<Position>>,
    mut gone: RemovedComponents<Position>,
) {
    census.spawned += new.iter().count();
    census.despawned += gone.read().count();
}

fn start(options: Options, systems: fn(&mut App)) -> App {
    let mut app = game::new(options, systems);
    let wait_for_worker = |mut loader: ResMut<Loader>| loader.wait();
    app.insert_resource(TimeUpdateStrategy::ManualDuration(game::TICK))
        .init_resource::<Census>()
        .add_systems(PostUpdate, wait_for_worker.before(LifecycleSystems::Flush))
        .add_systems(Last, take_census);
    app
}

/// Runs the apps frame by frame in turn, so that all meet the same conditions.
fn run<const N: usize>(options: Options, mut apps: [App; N]) -> [Run; N] {
    let frames = options.frames.unwrap_or(USUAL_FRAMES);
    let mut times = [Duration::ZERO; N];
    for _ in 0..frames {
        for (app, time) in apps.iter_mut().zip(&mut times) {
            let start = Instant::now();
            app.update();
            *time += start.elapsed();
        }
    }
    std::array::from_fn(|place| {
        let world = apps[place].world_mut();
        Run {
            frames,
            census: Census {
                alive: game::alive(world),
                ..*world.resource()
            },
            flushes: flush_counters(world),
            frame_time: times[place] / frames,
        }
    })
}

fn print_counts(
    out: &mut impl Write,
    Run {
        frames,
        census,
        flushes,
        ..
    }: &Run,
) -> io::Result<()> {
    writeln!(out, "frames     {frames}")?;
    writeln!(out, "spawned    {}", census.spawned)?;
    writeln!(out, "despawned  {}", census.despawned)?;
    writeln!(out, "alive      {}", census.alive)?;
    writeln!(
        out,
        "flushes    {} executed, {} skipped",
        flushes.executed, flushes.skipped
    )
}

pub fn summarise(options: Options) -> io::Result<()> {
    let [run] = run(options, [start(options, systems::batched)]);
    let out = &mut io::stdout();
    print_counts(out, &run)?;
    writeln!(out, "frame time {:.1?}", run.frame_time)
}

pub fn compare(options: Options) -> io::Result<()> {
    let [ours, bevys] = run(
        options,
        [
            start(options, systems::batched),
            start(options, systems::plain),
        ],
    );
    if ours.census != bevys.census {
        let (ours, bevys) = (ours.census, bevys.census);
        return Err(io::Error::other(format!(
            "the counts differ: {ours:?} with #[deferred], {bevys:?} without"
        )));
    }
    let out = &mut io::stdout();
    print_counts(out, &ours)?;
    writeln!(out, "frame time {:.1?} with #[deferred]", ours.frame_time)?;
    writeln!(
        out,
        "frame time {:.1?} with Commands, for the same counts",
        bevys.frame_time
    )
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn options(args: &str) -> Result<Options, clap::Error> {
        Options::try_parse_from(["chunks"].into_iter().chain(args.split_whitespace()))
    }

    fn census(args: &str, systems: fn(&mut App)) -> Census {
        let options = options(args).unwrap();
        let [run] = run(options, [start(options, systems)]);
        run.census
    }

    #[test]
    fn the_counts_add_up_repeat_and_match_bevys() {
        let first = census("--frames 120", systems::batched);
        assert!(first.despawned > 5_000 && first.alive > 5_000, "{first:?}");
        assert_eq!(first.spawned - first.despawned, first.alive);
        assert_eq!(census("--frames 120", systems::batched), first);
        assert_eq!(census("--frames 120", systems::plain), first);
        assert_ne!(census("--frames 120 --seed 2", systems::batched), first);
    }

    #[test]
    fn clearing_spares_the_player_and_the_level_comes_back() {
        let mut app = start(options("--budget 100").unwrap(), systems::batched);
        (0..5).for_each(|_| app.update());
        game::clear_level(app.world_mut());
        assert_eq!(game::alive(app.world_mut()), 1);
        app.update();
        assert!(game::alive(app.world_mut()) > 100);
    }

    #[test]
    fn a_bad_value_is_an_error_that_names_the_flag() {
        for args in ["--frames 0", "--frames many", "--seed -1", "--budget 0"] {
            let error = options(args).err().unwrap();
            assert!(
                error.to_string().contains(args.split(' ').next().unwrap()),
                "{error}"
            );
            assert_ne!(error.exit_code(), 0);
        }
    }
}
