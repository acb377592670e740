//! A large map that is loaded and unloaded: at once, and under a time budget.

use std::time::Duration;

use bevy::prelude::*;
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Frame, Mode, Queued, Setup, frame};

use crate::{
    common::{Options, median},
    frame_chart,
    scenes::{Cube, Look, expect, root},
    speed_ups, times,
};

const SIDE: usize = 224;
const TILES: usize = 50_000;
const BUDGET: Duration = Duration::from_millis(1);
/// Frames that are measured after the last change, in which the engine catches up.
const AFTERMATH: usize = 4;

struct Level;

/// What the next frame is to do with this root.
#[derive(Resource, Clone, Copy)]
enum Order {
    Load(Entity),
    Unload(Entity),
}

/// The camera is over the middle of the map.
fn tiles<L: Look>(look: L, root: Entity) -> impl Iterator<Item = (L, Transform, ChildOf)> {
    (0..TILES).map(move |i| {
        let cell = Vec2::new((i % SIDE) as f32, (i / SIDE) as f32) - SIDE as f32 / 2.0;
        let place = Transform::from_translation(cell.extend(0.0) * 32.0);
        (look.clone(), place, ChildOf(root))
    })
}

fn with_commands<L: Look>(mut commands: Commands, order: Res<Order>, art: Res<Art>) {
    match *order {
        Order::Load(root) => commands.spawn_batch(tiles(L::of(&art), root)),
        Order::Unload(root) => commands.entity(root).despawn(),
    }
}

#[deferred(queue = Level)]
fn with_queue<L: Look>(mut commands: Commands, order: Res<Order>, art: Res<Art>) {
    match *order {
        Order::Load(root) => commands.spawn_batch(tiles(L::of(&art), root)),
        Order::Unload(root) => commands.entity(root).despawn_gradually(),
    }
}

/// The frames of a load or an unload.
struct Phase(Vec<Frame>);

impl Phase {
    fn longest(&self) -> Frame {
        let longer = |a: Frame, b: &Frame| Frame {
            whole: a.whole.max(b.whole),
            main: a.main.max(b.main),
        };
        self.0.iter().fold(Frame::default(), longer)
    }
}

/// The load and the unload, in an app that has had no map before.
fn play(mut app: App) -> [Phase; 2] {
    let root = root(app.world_mut());
    (0..AFTERMATH).for_each(|_| app.update());
    [(Order::Load(root), TILES), (Order::Unload(root), 0)].map(|(order, tiles)| {
        app.insert_resource(order);
        let mut frames = vec![frame(&mut app)];
        app.world_mut().remove_resource::<Order>();
        while has_pending_entities(app.world()) {
            frames.push(frame(&mut app));
        }
        frames.extend((0..AFTERMATH).map(|_| frame(&mut app)));
        expect::<With<ChildOf>>(app.world_mut(), tiles);
        assert_eq!(Queued::of(&app).any(), tiles > 0);
        Phase(frames)
    })
}

struct Run {
    commands: [Phase; 2],
    budgeted: [Phase; 2],
}

fn run<L: Look>() -> Run {
    let plugin = LifecyclePlugin::default().with_queue::<Level>(Update);
    let start = |mode| {
        Setup {
            plugin: plugin.clone(),
            view: L::VIEW,
            ..Setup::new(mode)
        }
        .build()
    };
    let [mut commands, mut budgeted] = [Mode::Bevy, Mode::Trust].map(start);
    commands.add_systems(Update, with_commands::<L>.run_if(resource_exists::<Order>));
    let record = with_queue::<L>.run_if(resource_exists::<Order>);
    budgeted.add_systems(Update, record.before(LifecycleSystems::Flush));
    (budgeted.world().resource::<EntityQueue<Level>>()).set_time_budget(Some(BUDGET));
    Run {
        commands: play(commands),
        budgeted: play(budgeted),
    }
}

/// Returns a chart of the first map's frames, in the run with the median load.
pub fn print(options: &Options) -> Option<String> {
    let maps: [(_, fn() -> Run); 2] = [("sprites", run::<Sprite>), ("meshes", run::<Cube>)];
    let mut maps = maps.to_vec();
    maps.retain(|it| options.selects(&format!("Stream {}", it.0)));
    if !maps.is_empty() {
        println!("\nThe longest frame as {TILES} entities stream, with a budget of {BUDGET:?}:\n");
        println!(
            "| Work | `Commands`, ms | A budget, ms | Times as short | Frames | At rest, ms |"
        );
        println!("|---|--:|--:|--:|--:|--:|");
    }
    let mut chart = None;
    for (name, run) in maps {
        let mut runs: Vec<_> = (0..7 * options.runs).map(|_| run()).collect();
        for (i, verb) in ["Load", "Unload"].into_iter().enumerate() {
            let longest = |run: &Run| [&run.commands[i], &run.budgeted[i]].map(Phase::longest);
            let frames = median(&runs, |it| {
                Some((it.budgeted[i].0.len() - AFTERMATH) as f64)
            });
            println!(
                "| {verb} {name} | {} | {} | {} | {:.0} | {} |",
                times(&runs, |it| longest(it)[0]),
                times(&runs, |it| longest(it)[1]),
                speed_ups(&runs, longest),
                frames.unwrap_or_default(),
                times(&runs, |it| it.commands[i].0[AFTERMATH]),
            );
        }
        let load = |run: &Run| run.budgeted[0].longest().whole;
        runs.sort_by(|a, b| load(a).total_cmp(&load(b)));
        chart.get_or_insert_with(|| draw(&runs[runs.len() / 2]));
    }
    chart
}

fn draw(run: &Run) -> String {
    let whole = |phase: &Phase| phase.0.iter().map(|it| it.whole).collect::<Vec<_>>();
    let [load, unload] = [0, 1].map(|i| [&run.commands[i], &run.budgeted[i]].map(whole));
    frame_chart::draw(
        ["Commands", "A budget of 1 ms"],
        [
            ("Load", [&load[0], &load[1]]),
            ("Unload", [&unload[0], &unload[1]]),
        ],
    )
}
