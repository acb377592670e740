//! A large map that is loaded and unloaded: at once, and under a time budget.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Mode};

use crate::{
    common::{Options, median, ratio},
    frame_chart,
    scenes::{expect, root},
};

const NAME: &str = "Stream a map";
const SIDE: usize = 316;
const TILES: usize = 100_000;
const BUDGET: Duration = Duration::from_millis(1);
/// Frames that are measured after the last change, in which the engine catches up.
const AFTERMATH: usize = 3;

struct Level;

/// What the next frame is to do with this root.
#[derive(Resource, Clone, Copy)]
enum Order {
    Load(Entity),
    Unload(Entity),
}

fn tile(sprite: &Sprite, root: Entity, i: usize) -> (Sprite, Transform, ChildOf) {
    let place = Vec2::new((i % SIDE) as f32, (i / SIDE) as f32) * 16.0;
    (
        sprite.clone(),
        Transform::from_translation(place.extend(0.0)),
        ChildOf(root),
    )
}

fn with_commands(mut commands: Commands, order: Res<Order>, art: Res<Art>) {
    let sprite = art.sprite();
    match *order {
        Order::Load(root) => commands.spawn_batch((0..TILES).map(move |i| tile(&sprite, root, i))),
        Order::Unload(root) => commands.entity(root).despawn(),
    }
}

#[deferred(queue = Level)]
fn with_queue<const GRADUALLY: bool>(mut commands: Commands, order: Res<Order>, art: Res<Art>) {
    let sprite = art.sprite();
    match *order {
        Order::Load(root) => {
            for i in 0..TILES {
                commands.spawn(tile(&sprite, root, i));
            }
        }
        Order::Unload(root) if GRADUALLY => commands.entity(root).despawn_gradually(),
        Order::Unload(root) => commands.entity(root).despawn(),
    }
}

/// A load or an unload. Times are in milliseconds.
#[derive(Resource, Default)]
struct Phase {
    frames: Vec<f64>,
    /// Each with whether a table has grown in it.
    flushes: Vec<(f64, bool)>,
}

impl Phase {
    fn longest_frame(&self) -> f64 {
        self.frames.iter().copied().fold(0.0, f64::max)
    }

    fn flush_time(&self) -> f64 {
        self.flushes.iter().map(|it| it.0).sum()
    }

    /// Shortest first.
    fn flushes_without_growth(&self) -> Vec<f64> {
        let flushes = self.flushes.iter().filter(|it| !it.1);
        let mut times: Vec<_> = flushes.map(|it| it.0).collect();
        times.sort_by(f64::total_cmp);
        times
    }
}

fn milliseconds(action: impl FnOnce()) -> f64 {
    let start = Instant::now();
    action();
    start.elapsed().as_secs_f64() * 1e3
}

fn timed_flush(world: &mut World) {
    let capacity = |world: &World| -> usize {
        (world
            .storages()
            .tables
            .iter()
            .map(|it| it.entity_capacity()))
        .sum()
    };
    let before = capacity(world);
    let time = milliseconds(|| flush_queue::<Level>(world));
    let has_grown = capacity(world) > before;
    world
        .resource_mut::<Phase>()
        .flushes
        .push((time, has_grown));
}

/// The load and the unload, in an app that has had no map before.
fn play(mut app: App) -> [Phase; 2] {
    let root = root(app.world_mut());
    (0..AFTERMATH).for_each(|_| app.update());
    [(Order::Load(root), TILES), (Order::Unload(root), 0)].map(|(order, tiles)| {
        app.insert_resource(order).init_resource::<Phase>();
        let mut frames = vec![milliseconds(|| app.update())];
        app.world_mut().remove_resource::<Order>();
        while has_pending_entities(app.world()) {
            frames.push(milliseconds(|| app.update()));
        }
        frames.extend((0..AFTERMATH).map(|_| milliseconds(|| app.update())));
        expect::<(With<Sprite>, With<ChildOf>)>(app.world_mut(), tiles);
        let phase: Phase = app.world_mut().remove_resource().unwrap();
        Phase { frames, ..phase }
    })
}

struct Run {
    commands: [Phase; 2],
    at_once: [Phase; 2],
    budgeted: [Phase; 2],
}

fn run() -> Run {
    let mut commands = lifecycle_engine::app(Mode::Bevy);
    commands.add_systems(Update, with_commands.run_if(resource_exists::<Order>));
    let queued = |budget: Option<Duration>| {
        let mut app = lifecycle_engine::app(Mode::Trust);
        let record = match budget {
            Some(_) => with_queue::<true>.run_if(resource_exists::<Order>),
            None => with_queue::<false>.run_if(resource_exists::<Order>),
        };
        app.add_systems(
            Update,
            (record, timed_flush.run_if(has_pending_entities)).chain(),
        );
        (app.world_mut().get_resource_or_init::<EntityQueue<Level>>()).set_time_budget(budget);
        play(app)
    };
    Run {
        commands: play(commands),
        at_once: queued(None),
        budgeted: queued(Some(BUDGET)),
    }
}

/// Returns a chart of the frames in the run with the median load.
pub fn print(options: &Options) -> Option<String> {
    if !options.selects(NAME) {
        return None;
    }
    let mut runs: Vec<_> = (0..3 * options.runs).map(|_| run()).collect();
    println!("\n{NAME} of {TILES} sprites, with a budget of {BUDGET:?}:\n");
    println!("| | Load | Unload |\n|---|--:|--:|");
    let row = |name: &str, show: fn(Option<f64>) -> String, figure: fn(&Run, usize) -> f64| {
        let cells = [0, 1].map(|phase| show(median(&runs, |run| Some(figure(run, phase)))));
        println!("| {name} | {} |", cells.join(" | "));
    };
    let whole = |it: Option<f64>| format!("{:.0}", it.unwrap_or_default());
    let fine = |it: Option<f64>| format!("{:.2}", it.unwrap_or_default());
    row("Longest frame with `Commands`, ms", whole, |run, i| {
        run.commands[i].longest_frame()
    });
    row("Longest frame with the budget, ms", whole, |run, i| {
        run.budgeted[i].longest_frame()
    });
    row("Times as short", ratio, |run, i| {
        run.commands[i].longest_frame() / run.budgeted[i].longest_frame()
    });
    row("Flushes", whole, |run, i| {
        run.budgeted[i].flushes.len() as f64
    });
    row(
        "Their time together, against one without a budget",
        ratio,
        |run, i| run.budgeted[i].flush_time() / run.at_once[i].flush_time(),
    );
    row("Median flush, ms", fine, |run, i| {
        let times = run.budgeted[i].flushes_without_growth();
        times[times.len() / 2]
    });
    row(
        "Longest flush in which no table grew, ms",
        fine,
        |run, i| {
            run.budgeted[i]
                .flushes_without_growth()
                .pop()
                .unwrap_or_default()
        },
    );
    row("Such flushes over 1.25 ms", whole, |run, i| {
        let times = run.budgeted[i].flushes_without_growth();
        times.iter().filter(|&&it| it > 1.25).count() as f64
    });

    runs.sort_by(|a, b| {
        f64::total_cmp(
            &a.budgeted[0].longest_frame(),
            &b.budgeted[0].longest_frame(),
        )
    });
    let Run {
        commands, budgeted, ..
    } = &runs[runs.len() / 2];
    let panel = |title, i: usize| (title, [&commands[i].frames[..], &budgeted[i].frames[..]]);
    Some(frame_chart::draw(
        ["Commands", "A budget of 1 ms"],
        [panel("Load", 0), panel("Unload", 1)],
    ))
}
