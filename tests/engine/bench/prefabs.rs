//! `Prefab` against `WorldAssetRoot`.

use std::time::Instant;

use bevy::{app::SceneSpawnerSystems, ecs::schedule::SingleThreadedExecutor, prelude::*};
use lifecycle::{StreamBudget, Streaming, prelude::*};
use lifecycle_engine::{Frame, Mode, Queued, SMALL_MODEL, Setup, View, frame, model};

use crate::{
    common::{Options, median, ratio},
    scenes::expect,
    speed_ups, times,
};

/// Frames in which the engine catches up.
const AFTERMATH: usize = 4;

/// The model that the next frame is to spawn, and how often.
#[derive(Resource, Default)]
struct Order(Handle<WorldAsset>, usize);

/// From the game's system until Bevy's spawner is done.
#[derive(Resource)]
struct Stopwatch(Instant, f64);

#[derive(Component)]
struct Root;

/// In a town whose middle the camera sees, and the first in that.
fn place(i: usize) -> Transform {
    let street = |it: usize| ((it + 16) % 32) as f32 - 16.0;
    Transform::from_xyz(224.0 * street(i), 224.0 * street(i / 32), 0.0)
}

fn spawn<R: Component + From<Handle<WorldAsset>>>(
    mut commands: Commands,
    mut order: ResMut<Order>,
    mut watch: ResMut<Stopwatch>,
) {
    watch.0 = Instant::now();
    let Order(model, count) = std::mem::take(&mut *order);
    commands.spawn_batch((0..count).map(move |i| (Root, R::from(model.clone()), place(i))));
}

fn apps(budget: StreamBudget) -> [App; 2] {
    let stop = |mut watch: ResMut<Stopwatch>| watch.1 = watch.0.elapsed().as_secs_f64() * 1e3;
    let one_thread = |it: &mut Schedule| _ = it.set_executor(SingleThreadedExecutor::new());
    [Mode::Bevy, Mode::Trust].map(|mode| {
        let mut app = Setup {
            view: View::Solid,
            ..Setup::new(mode)
        }
        .build();
        match mode {
            Mode::Bevy => app.add_systems(Update, spawn::<WorldAssetRoot>),
            _ => app
                .add_systems(Update, spawn::<Prefab>)
                .insert_resource(budget),
        };
        app.init_resource::<Order>()
            .insert_resource(Stopwatch(Instant::now(), 0.0))
            .add_systems(
                SpawnScene,
                stop.after(SceneSpawnerSystems::WorldInstanceSpawn),
            )
            .edit_schedule(Update, one_thread)
            .edit_schedule(SpawnScene, one_thread);
        app
    })
}

/// What a spawn has added.
#[derive(Clone, Copy)]
struct Sample {
    spawn: f64,
    longest: Frame,
}

/// Spawns the model, compares with the frames at rest around that, and despawns it.
fn sample(app: &mut App, model: &Handle<WorldAsset>, count: usize, entities: usize) -> Sample {
    let timed = |app: &mut App| (frame(app), app.world().resource::<Stopwatch>().1);
    let rest = |app: &mut App| {
        (0..AFTERMATH).for_each(|_| app.update());
        let mut frames = [(); 3].map(|()| timed(app));
        frames.sort_by(|a, b| a.0.whole.total_cmp(&b.0.whole));
        frames[1]
    };
    let before = rest(app);
    let mut frames = vec![timed(app.insert_resource(Order(model.clone(), count)))];
    let mut jobs = app.world_mut().query::<&Streaming>();
    while jobs.iter(app.world()).len() > 0 {
        frames.push(timed(app));
    }
    let after = rest(app);
    expect::<With<ChildOf>>(app.world_mut(), count * entities);
    Queued::of(app).assert_any();
    let world = app.world_mut();
    let roots: Vec<_> = world
        .query_filtered::<Entity, With<Root>>()
        .iter(world)
        .collect();
    roots.into_iter().for_each(|it| _ = world.despawn(it));

    // The frame at rest grows with what has landed.
    let excess = |share: fn(Frame) -> f64| {
        let rest = |i| share(before.0).lerp(share(after.0), i as f64 / frames.len() as f64);
        let each = frames.iter().zip(1..).map(|(it, i)| share(it.0) - rest(i));
        each.fold(0.0, f64::max)
    };
    let [whole, main] = crate::SHARES.map(excess);
    Sample {
        spawn: frames[0].1 - before.1,
        longest: Frame { whole, main },
    }
}

/// In apps that stay warm. Each round has a new asset if `is_first`.
fn small_models(count: usize, is_first: bool, rounds: usize) -> Vec<[Sample; 2]> {
    let mut apps = apps(StreamBudget::Items(usize::MAX)).map(|mut app| (model(&mut app, 4), app));
    let mut round = || {
        apps.each_mut().map(|(house, app)| {
            if is_first {
                *house = model(app, 4);
            }
            sample(app, house, count, SMALL_MODEL)
        })
    };
    round();
    (0..rounds).map(|_| round()).collect()
}

/// In a new app each time.
fn large_model(rounds: usize) -> Vec<[Sample; 2]> {
    let once = |mut app| {
        let level = model(&mut app, 4_000);
        sample(&mut app, &level, 1, 20_001)
    };
    (0..rounds).map(|_| apps(default()).map(once)).collect()
}

pub fn print(options: &Options) {
    if !options.selects("Prefabs") {
        return;
    }
    println!("\nWhat models add to a frame:\n");
    println!("| Work | `WorldAssetRoot`, ms | `Prefab`, ms | Times as little |\n|---|--:|--:|--:|");
    let spawns = |name, rounds: &[[Sample; 2]]| {
        let time = |i: usize| median(rounds, |it| Some(it[i].spawn)).unwrap_or_default();
        let speed_up = ratio(median(rounds, |it| Some(it[0].spawn / it[1].spawn)));
        println!("| {name} | {:.3} | {:.3} | {speed_up} |", time(0), time(1));
    };
    let frames = |name, rounds: &[[Sample; 2]]| {
        let [bevy, ours] = [0, 1].map(|i| times(rounds, |it| it[i].longest));
        let speed_ups = speed_ups(rounds, |it| it.map(|it| it.longest));
        println!("| {name} | {bevy} | {ours} | {speed_ups} |");
    };
    let many = small_models(1_000, false, 7 * options.runs);
    frames("1,000 small models at once", &many);
    spawns("The same, the spawn alone", &many);
    spawns(
        "One small model, the spawn alone",
        &small_models(1, false, 30 * options.runs),
    );
    spawns(
        "The same, from a new asset",
        &small_models(1, true, 30 * options.runs),
    );
    frames(
        "One large model, the longest frame",
        &large_model(2 * options.runs + 3),
    );
}
