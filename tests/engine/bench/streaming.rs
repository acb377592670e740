//! A large map that is loaded and unloaded: at once, and by jobs under the default budget.

use bevy::{ecs::bundle::NoBundleEffect, prelude::*};
use lifecycle::{StreamBudget, Streaming, prelude::*};
use lifecycle_engine::{Art, Frame, Mode, Queued, SMALL_MODEL, Setup, View, frame, model};

use crate::{
    common::{Options, median},
    frame_chart,
    scenes::expect,
    speed_ups, times,
};

/// Frames that are measured after the last change, in which the engine catches up.
const AFTERMATH: usize = 4;
/// How often a load or an unload is stopped, to measure the world at rest.
const STOPS: usize = 10;
const CALM: usize = 5;

/// What each of its chunks holds.
#[derive(Resource, Clone, Copy)]
struct Map {
    name: &'static str,
    chunks: usize,
    sprites: usize,
    meshes: usize,
    models: usize,
}

const MAPS: [Map; 5] = [
    Map::new("sprites", 50, [1_000, 0, 0]),
    Map::new("meshes", 50, [0, 1_000, 0]),
    Map::new("models", 50, [0, 0, 20]),
    Map::new("a mix", 50, [333, 333, 7]),
    Map::new("sprites under one root", 1, [50_000, 0, 0]),
];

impl Map {
    const fn new(name: &'static str, chunks: usize, [sprites, meshes, models]: [usize; 3]) -> Self {
        Self {
            name,
            chunks,
            sprites,
            meshes,
            models,
        }
    }

    fn items(self) -> usize {
        self.chunks * (self.sprites + self.meshes + self.models)
    }

    fn children(self) -> usize {
        self.items() + self.chunks * self.models * SMALL_MODEL
    }

    fn app(self, mode: Mode) -> App {
        let view = match (self.sprites, self.meshes + self.models) {
            (_, 0) => View::Flat,
            (0, _) => View::Solid,
            _ => View::Both,
        };
        let mut app = Setup {
            view,
            ..Setup::new(mode)
        }
        .build();
        let house = House(model(&mut app, 4));
        app.insert_resource(self)
            .insert_resource(house)
            .add_systems(Update, obey.run_if(resource_exists::<Order>));
        (0..AFTERMATH).for_each(|_| app.update());
        app
    }
}

#[derive(Resource)]
struct House(Handle<WorldAsset>);

#[derive(Component)]
struct Chunk;

/// What the next frame is to do.
#[derive(Resource, Clone, Copy, PartialEq)]
enum Order {
    Load,
    Unload,
}

/// Fills a square with this side, in row after row.
fn grid(count: usize, side: f32) -> impl Iterator<Item = Transform> {
    let across = (count as f32).sqrt().ceil() as usize;
    (0..count).map(move |i| {
        let cell = Vec2::new((i % across) as f32, (i / across) as f32);
        Transform::from_translation((cell / across as f32 * side).extend(0.0))
    })
}

fn fill(
    chunk: &mut EntityCommands,
    look: impl Bundle<Effect: NoBundleEffect> + Clone,
    places: impl Iterator<Item = Transform> + Send + Sync + 'static,
    streams: bool,
) {
    let (items, parent) = (places.map(move |it| (look.clone(), it)), chunk.id());
    match streams {
        true => _ = chunk.stream_in(items),
        false => (chunk.commands()).spawn_batch(items.map(move |it| (it, ChildOf(parent)))),
    }
}

/// The camera is over the middle of the map.
fn obey(
    mut commands: Commands,
    (order, map, art, house): (Res<Order>, Res<Map>, Res<Art>, Res<House>),
    budget: Option<Res<StreamBudget>>,
    chunks: Query<Entity, With<Chunk>>,
) {
    const SIDE: f32 = 7_168.0;
    let streams = budget.is_some();
    commands.remove_resource::<Order>();
    if *order == Order::Unload {
        return chunks.iter().for_each(|chunk| match streams {
            true => commands.entity(chunk).stream_out(),
            false => commands.entity(chunk).despawn(),
        });
    }
    let side = SIDE / (map.chunks as f32).sqrt().ceil();
    for mut corner in grid(map.chunks, SIDE) {
        corner.translation -= Vec3::new(SIDE, SIDE, 0.0) / 2.0;
        let chunk = &mut commands.spawn((Chunk, corner, Visibility::default()));
        let house = WorldAssetRoot(house.0.clone());
        fill(chunk, art.sprite(), grid(map.sprites, side), streams);
        fill(chunk, art.cube(0), grid(map.meshes, side), streams);
        fill(chunk, house, grid(map.models, side), streams);
    }
}

fn has_jobs(app: &mut App) -> bool {
    let world = app.world_mut();
    world.query::<&Streaming>().iter(world).next().is_some()
}

/// A frame, and how many entities it has left in the world.
type Sample = (Frame, f64);

fn sample(app: &mut App) -> Sample {
    let frame = frame(app);
    let entities: u32 = app.world().archetypes().iter().map(|it| it.len()).sum();
    (frame, entities.into())
}

/// The frames of a load or an unload.
struct Phase(Vec<Sample>);

impl Phase {
    fn play(app: &mut App, order: Order) -> Self {
        app.insert_resource(order);
        let mut frames = vec![sample(app)];
        while has_jobs(app) {
            frames.push(sample(app));
        }
        frames.extend((0..AFTERMATH).map(|_| sample(app)));
        let children = app.world().resource::<Map>().children();
        let is_loaded = order == Order::Load;
        expect::<With<ChildOf>>(app.world_mut(), usize::from(is_loaded) * children);
        assert_eq!(Queued::of(app).any(), is_loaded);
        Self(frames)
    }

    /// The same way again in a few steps, with [`CALM`] frames at rest after each.
    fn rests(app: &mut App, order: Order) -> Self {
        let map = *app.world().resource::<Map>();
        let step = match order {
            Order::Load => map.items() / STOPS,
            Order::Unload => map.children() / STOPS,
        };
        let rest = |app: &mut App| {
            app.insert_resource(StreamBudget::Items(0));
            (0..AFTERMATH).for_each(|_| app.update());
            [(); CALM].map(|()| sample(app))
        };
        let mut rests = rest(app.insert_resource(order)).to_vec();
        while has_jobs(app) {
            app.insert_resource(StreamBudget::Items(step)).update();
            rests.extend(rest(app));
        }
        rests.sort_by(|a, b| a.1.total_cmp(&b.1));
        Self(rests)
    }

    /// What each frame takes beyond one of the `rests` with as many entities.
    fn beyond(&self, rests: &Self) -> Self {
        let typical = |stop: &[Sample]| (Self(stop.to_vec()).percentile(50), stop[0].1);
        let rests = Self(rests.0.chunks(CALM).map(typical).collect());
        let excess = |&(frame, entities): &Sample| {
            let place = rests.0.partition_point(|it| it.1 < entities);
            let place = place.clamp(1, rests.0.len() - 1);
            let ((below, fewer), (above, more)) = (rests.0[place - 1], rests.0[place]);
            let share = (entities - fewer) / (more - fewer);
            let excess = Frame {
                whole: frame.whole - below.whole.lerp(above.whole, share),
                main: frame.main - below.main.lerp(above.main, share),
            };
            (excess, entities)
        };
        Self(self.0.iter().map(excess).collect())
    }

    fn percentile(&self, percent: usize) -> Frame {
        let [whole, main] = crate::SHARES.map(|share| {
            let mut times: Vec<_> = self.0.iter().map(|it| share(it.0)).collect();
            times.sort_by(f64::total_cmp);
            times[(times.len() * percent).div_ceil(100) - 1]
        });
        Frame { whole, main }
    }
}

/// The load and the unload, each in an app that has had no map before.
struct Run {
    commands: [Phase; 2],
    jobs: [Phase; 2],
    rests: [Phase; 2],
    /// Against the first, they show what the machine adds to a frame by itself.
    second_rests: [Phase; 2],
}

impl Run {
    fn new(map: Map) -> Self {
        const ORDERS: [Order; 2] = [Order::Load, Order::Unload];
        let [mut bevy, mut ours] = [Mode::Bevy, Mode::Trust].map(|it| map.app(it));
        Self {
            commands: ORDERS.map(|it| Phase::play(&mut bevy, it)),
            jobs: ORDERS.map(|it| Phase::play(&mut ours, it)),
            rests: ORDERS.map(|it| Phase::rests(&mut ours, it)),
            second_rests: ORDERS.map(|it| Phase::rests(&mut ours, it)),
        }
    }

    fn draw(&self) -> String {
        let whole = |phase: &Phase| phase.0.iter().map(|it| it.0.whole).collect::<Vec<_>>();
        let [load, unload] = [0, 1].map(|i| [&self.commands[i], &self.jobs[i]].map(whole));
        frame_chart::draw(
            ["Commands", "lifecycle"],
            [
                ("Load", [&load[0], &load[1]]),
                ("Unload", [&unload[0], &unload[1]]),
            ],
        )
    }
}

/// Returns a chart of the first map's frames, in the run with the median load.
pub fn print(options: &Options) -> Option<String> {
    let mut maps = MAPS.to_vec();
    maps.retain(|it| options.selects(&format!("Stream {}", it.name)));
    if !maps.is_empty() {
        println!("\nThe longest frame as a map streams, and what 95% of the frames add at most:\n");
        println!(
            "| Work | `Commands`, ms | Jobs, ms | Times as short | Added, ms | Noise, ms | Frames |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
    }
    let mut chart = None;
    for map in maps {
        let mut runs: Vec<_> = (0..=options.runs).map(|_| Run::new(map)).collect();
        for (i, verb) in ["Load", "Unload"].into_iter().enumerate() {
            let longest = |it: &Run| [&it.commands[i], &it.jobs[i]].map(|it| it.percentile(100));
            let frames = median(&runs, |it| Some((it.jobs[i].0.len() - AFTERMATH) as f64));
            println!(
                "| {verb} {} | {} | {} | {} | {} | {} | {:.0} |",
                map.name,
                times(&runs, |it| longest(it)[0]),
                times(&runs, |it| longest(it)[1]),
                speed_ups(&runs, longest),
                times(&runs, |it| it.jobs[i].beyond(&it.rests[i]).percentile(95)),
                times(&runs, |it| it.second_rests[i]
                    .beyond(&it.rests[i])
                    .percentile(95)),
                frames.unwrap_or_default(),
            );
        }
        let load = |run: &Run| run.jobs[0].percentile(100).whole;
        runs.sort_by(|a, b| load(a).total_cmp(&load(b)));
        chart.get_or_insert_with(|| runs[runs.len() / 2].draw());
    }
    chart
}
