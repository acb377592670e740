//! Runs without a screen: one tick in each frame, in step with the loader, and with a budget that
//! counts tiles, so that runs repeat.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, system::SystemState};
use bevy_time::TimeUpdateStrategy;
use bevy_transform::prelude::*;
use lifecycle::{FlushReport, StreamBudget, flush_counters, flush_report};

use crate::{
    Options,
    archetypes::Ground,
    game::{self, Side},
    terrain::Loader,
};

const USUAL_FRAMES: u32 = 600;
const USUAL_BUDGET: u32 = 2_000;

/// A spark that is reused counts as one despawn and one spawn. So does a tile that lifecycle never
/// makes, because the ship has passed it before its turn.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Census {
    despawned: usize,
    alive: usize,
}

type Removed<C> = RemovedComponents<'static, 'static, C>;

struct Run {
    app: App,
    times: Vec<Duration>,
    removals: SystemState<(Removed<Transform>, Removed<Ground>)>,
    /// Tiles aside.
    removed: usize,
}

impl Run {
    fn new(options: Options, sides: &[Side]) -> Self {
        let mut app = game::new(options.seed, sides);
        let budget = options.budget.unwrap_or(USUAL_BUDGET);
        app.insert_resource(TimeUpdateStrategy::ManualDuration(game::TICK))
            .insert_resource(StreamBudget::Items(budget as usize));
        Self {
            removals: SystemState::new(app.world_mut()),
            app,
            times: Vec::new(),
            removed: 0,
        }
    }

    fn step(&mut self) {
        let start = Instant::now();
        self.app.update();
        self.times.push(start.elapsed());
        self.app.world_mut().resource_mut::<Loader>().wait();
        self.count_removals();
    }

    fn count_removals(&mut self) {
        let removals = self.removals.get_mut(self.app.world_mut());
        let (mut all, mut tiles) = removals.expect("it needs no resource");
        self.removed += all.read().count() - tiles.read().count();
    }

    /// Lets the terrain land that still waits, as it has on Bevy's side, and counts.
    fn finish(&mut self) -> Census {
        self.app
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO))
            .insert_resource(StreamBudget::Items(usize::MAX))
            .update();
        self.count_removals();
        let world = self.app.world_mut();
        let reused = flush_counters(world).reused;
        let tiles = world.resource::<Loader>().tiles_left_behind;
        Census {
            despawned: self.removed + reused as usize + tiles,
            alive: game::alive(world),
        }
    }

    fn print_counts(&self, Census { despawned, alive }: Census) -> io::Result<()> {
        let (out, flushes) = (&mut io::stdout(), flush_counters(self.app.world()));
        writeln!(out, "frames     {}", self.times.len())?;
        writeln!(out, "spawned    {}", despawned + alive)?;
        writeln!(out, "despawned  {despawned}")?;
        writeln!(out, "alive      {alive}")?;
        writeln!(out, "reused     {}", flushes.reused)?;
        writeln!(
            out,
            "flushes    {} executed, {} skipped",
            flushes.executed, flushes.skipped
        )
    }

    fn print_times(&mut self, remark: &str) -> io::Result<()> {
        self.times.sort();
        let (out, frames) = (&mut io::stdout(), self.times.len());
        let mean = self.times.iter().sum::<Duration>() / frames as u32;
        let (slow, longest) = (self.times[frames * 99 / 100], self.times[frames - 1]);
        writeln!(out, "frame time {mean:.1?}{remark}")?;
        writeln!(
            out,
            "           99% within {slow:.1?}, the longest {longest:.1?}"
        )
    }
}

/// Runs the sides frame by frame in turn, so that all meet the same conditions.
fn run<const N: usize>(options: Options, sides: [Side; N]) -> [Run; N] {
    let mut runs = sides.map(|side| Run::new(options, &[side]));
    for _ in 0..options.frames.unwrap_or(USUAL_FRAMES) {
        runs.iter_mut().for_each(Run::step);
    }
    runs
}

pub fn summarise(options: Options) -> io::Result<FlushReport> {
    let [mut run] = run(options, [Side::Lifecycle]);
    let census = run.finish();
    run.print_counts(census)?;
    run.print_times("")?;
    Ok(flush_report(run.app.world()))
}

pub fn compare(options: Options) -> io::Result<FlushReport> {
    let [mut ours, mut bevys] = run(options, [Side::Lifecycle, Side::Bevy]);
    let (census, expected) = (ours.finish(), bevys.finish());
    if census != expected {
        return Err(io::Error::other(format!(
            "the counts differ: {census:?} with #[deferred], {expected:?} without"
        )));
    }
    ours.print_counts(census)?;
    ours.print_times(" with #[deferred]")?;
    bevys.print_times(" with Commands, for the same counts")?;
    Ok(flush_report(ours.app.world()))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn options(args: &str) -> Result<Options, clap::Error> {
        Options::try_parse_from(["chunks"].into_iter().chain(args.split_whitespace()))
    }

    fn census(args: &str, side: Side) -> Census {
        let [mut run] = run(options(args).unwrap(), [side]);
        run.finish()
    }

    #[test]
    fn the_counts_are_bevys_whatever_the_budget_and_whenever_the_sides_switch() {
        let bevys = census("--frames 60", Side::Bevy);
        assert!(
            bevys.despawned > 20_000 && bevys.alive > 20_000,
            "{bevys:?}"
        );
        assert_eq!(census("--frames 60", Side::Lifecycle), bevys);
        assert_ne!(census("--frames 60 --seed 2", Side::Bevy), bevys);

        let mut run = Run::new(
            options("--budget 7").unwrap(),
            &[Side::Lifecycle, Side::Bevy],
        );
        for _ in 0..6 {
            (0..10).for_each(|_| run.step());
            game::switch_sides(run.app.world_mut());
        }
        assert_eq!(run.finish(), bevys);
    }

    #[test]
    fn the_tiles_are_batched_and_most_sparks_are_reused() {
        let [run] = run(options("--frames 40").unwrap(), [Side::Lifecycle]);
        let report = flush_report(run.app.world());
        let busy = report.sites.iter().filter(|it| it.changes > 10_000);
        let mut shares: Vec<_> = busy
            .map(|it| (it.work, 10 * it.fast / it.changes))
            .collect();
        shares.sort();
        assert!(
            matches!(shares[..], [("recycle", 8..), ("spawn", 10)]),
            "{report}"
        );
    }

    #[test]
    fn clearing_spares_the_ship_and_the_level_comes_back() {
        let mut run = Run::new(options("--budget 100").unwrap(), &[Side::Lifecycle]);
        (0..5).for_each(|_| run.step());
        game::clear_level(run.app.world_mut());
        assert_eq!(game::alive(run.app.world_mut()), 1);
        (0..2).for_each(|_| run.step());
        assert!(game::alive(run.app.world_mut()) > 100);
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
