//! Whole frames of a game that keeps going: bullets that fly, and expire at random.

use std::time::{Duration, Instant};

use bevy::{
    camera::primitives::Aabb, ecs::system::ScheduleSystem, extract::MainEntity, prelude::*,
    time::TimeUpdateStrategy,
};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Mode, RenderApp, SpriteExtras, Velocity};

use crate::common::{Options, median, ratio, rounds};

/// That of a fixed tick too, so that each frame has one.
const FRAME: Duration = Duration::from_micros(15_625);
/// Frames in one sample, which is one period of the bursts.
const SAMPLE: u32 = 10;

/// How bullets come and go.
#[derive(Resource, Clone, Copy)]
struct Fire {
    count: usize,
    /// In frames, as is `longest`.
    every: u32,
    /// A bullet lives from one frame to this many.
    longest: u32,
}

impl Fire {
    const fn steady(count: usize, alive: usize) -> Self {
        Self {
            count,
            every: 1,
            longest: (2 * alive / count - 1) as u32,
        }
    }
}

const FIRES: [(&str, Fire); 5] = [
    ("Recycle: 30; 900", Fire::steady(30, 900)),
    ("Recycle: 300; 9,000", Fire::steady(300, 9_000)),
    ("Recycle: 2,000; 60,000", Fire::steady(2_000, 60_000)),
    ("Recycle: 2,000; 20,000", Fire::steady(2_000, 20_000)),
    (
        "Recycle: bursts of 5,000, none paired",
        Fire {
            count: 5_000,
            every: SAMPLE,
            longest: SAMPLE - 1,
        },
    ),
];

/// A way to count a bullet's frames.
trait Life: Component {
    fn of(frames: u32) -> Self;
}

#[derive(Component)]
struct FramesLeft(u32);

impl Life for FramesLeft {
    fn of(frames: u32) -> Self {
        Self(frames)
    }
}

#[derive(Component)]
struct Countdown(Timer);

impl Life for Countdown {
    fn of(frames: u32) -> Self {
        Self(Timer::new(FRAME * frames, TimerMode::Once))
    }
}

impl Life for DespawnAfter {
    fn of(frames: u32) -> Self {
        Self::new(FRAME * frames)
    }
}

type Bullet<L> = (Sprite, Transform, Velocity, L);

#[derive(Resource)]
struct Gun {
    rng: Rng,
    frame: u32,
}

impl Gun {
    /// This frame's bullets. The iterator owns all that it needs, as `spawn_batch` demands.
    fn fire<L: Life>(&mut self, fire: Fire, art: &Art) -> impl Iterator<Item = Bullet<L>> + use<L> {
        self.frame += 1;
        let count = fire.count * usize::from(self.frame.is_multiple_of(fire.every));
        let (mut rng, sprite) = (self.rng.fork(), art.sprite());
        (0..count).map(move |_| {
            let mut spread = |reach: f32| Vec3::new(rng.f32() - 0.5, rng.f32() - 0.5, 0.0) * reach;
            let (place, velocity) = (spread(700.0), spread(10.0));
            (
                sprite.clone(),
                Transform::from_translation(place),
                Velocity(velocity),
                L::of(rng.u32(1..=fire.longest)),
            )
        })
    }
}

fn fly(mut bullets: Query<(&mut Transform, &Velocity)>) {
    for (mut transform, velocity) in &mut bullets {
        transform.translation += velocity.0;
    }
}

/// Compiles the two systems with and without the attribute.
macro_rules! with_commands {
    ($(#[$attr:meta])? $expire:ident, $shoot:ident) => {
        $(#[$attr])?
        fn $expire(mut commands: Commands, mut bullets: Query<(Entity, &mut FramesLeft)>) {
            for (entity, mut left) in &mut bullets {
                left.0 -= 1;
                if left.0 == 0 {
                    commands.entity(entity).despawn();
                }
            }
        }

        $(#[$attr])?
        fn $shoot<L: Life>(mut commands: Commands, mut gun: ResMut<Gun>, fire: Res<Fire>, art: Res<Art>) {
            for bullet in gun.fire::<L>(*fire, &art) {
                commands.spawn(bullet);
            }
        }
    };
}
with_commands!(expire, shoot);
with_commands!(
    #[deferred]
    expire_deferred,
    shoot_deferred
);

fn shoot_batch(mut commands: Commands, mut gun: ResMut<Gun>, fire: Res<Fire>, art: Res<Art>) {
    commands.spawn_batch(gun.fire::<FramesLeft>(*fire, &art));
}

fn tick_timers(mut commands: Commands, mut all: Query<(Entity, &mut Countdown)>, time: Res<Time>) {
    for (entity, mut countdown) in &mut all {
        if countdown.0.tick(time.delta()).is_finished() {
            commands.entity(entity).despawn();
        }
    }
}

fn retire(
    mut queue: ResMut<RecycleQueue<Bullet<FramesLeft>>>,
    mut bullets: Query<(Entity, &mut FramesLeft)>,
) {
    for (entity, mut left) in &mut bullets {
        left.0 -= 1;
        if left.0 == 0 {
            queue.retire(entity);
        }
    }
}

fn enqueue<L: Life>(
    mut queue: ResMut<RecycleQueue<Bullet<L>>>,
    mut gun: ResMut<Gun>,
    fire: Res<Fire>,
    art: Res<Art>,
) {
    queue.extend(gun.fire(*fire, &art));
}

/// The systems run in order, and their changes land together at the end of `Update`.
fn app<M>(mode: Mode, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> App {
    let mut app = lifecycle_engine::app(mode);
    app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .insert_resource(Gun {
            rng: Rng::with_seed(7),
            frame: 0,
        })
        .add_systems(Update, systems.chain_ignore_deferred());
    app
}

fn recycling<L: Life>(mut app: App) -> App {
    enable_recycling::<Bullet<L>, SpriteExtras>(app.world_mut());
    app
}

/// All that the game and the renderer can see of the bullets, ids aside.
fn picture(app: &mut App) -> (Vec<[u32; 9]>, usize) {
    let world = app.world_mut();
    let mut bullets = world.query::<(&Velocity, Option<&GlobalTransform>, Option<&Aabb>)>();
    let mut bullets: Vec<_> = (bullets.iter(world))
        .map(|(velocity, place, bounds)| {
            let bounds = bounds.map_or(Vec3::ZERO, |it| it.half_extents.into());
            let place = place.map_or(Vec3::ZERO, GlobalTransform::translation);
            let all = [velocity.0, place, bounds].map(|it| it.to_array());
            core::array::from_fn(|i| all[i / 3][i % 3].to_bits())
        })
        .collect();
    bullets.sort_unstable();
    let twins = app.sub_app_mut(RenderApp).world_mut();
    (bullets, twins.query::<&MainEntity>().iter(twins).count())
}

/// Lets the apps take turns, and returns the microseconds of a frame for each app in each round.
fn race<const N: usize>(mut apps: [App; N], fire: Fire) -> Vec<[f64; N]> {
    for app in &mut apps {
        app.insert_resource(fire);
        // A whole number of periods, so that the worlds are compared at the height of a burst.
        (0..(2 * fire.longest).next_multiple_of(SAMPLE)).for_each(|_| app.update());
    }
    let sample = |app: &mut App| {
        let start = Instant::now();
        (0..SAMPLE).for_each(|_| app.update());
        start.elapsed().as_secs_f64() * 1e6 / f64::from(SAMPLE)
    };
    let times = rounds(14).map(|_| apps.each_mut().map(sample)).collect();

    let pictures = apps.each_mut().map(picture);
    assert!(!pictures[0].0.is_empty());
    assert!(
        pictures.iter().all(|it| *it == pictures[0]),
        "the worlds differ"
    );
    times
}

pub fn print_recycling(options: &Options) {
    let mut fires = FIRES.iter().filter(|it| options.selects(it.0)).peekable();
    if fires.peek().is_some() {
        println!("\nSpeed-up of whole frames, by the bullets that are new in a frame and alive:\n");
        println!(
            "| Work | `Commands`, µs | Recycling | Against `spawn_batch` | With `DespawnAfter` | `#[deferred]` alone |"
        );
        println!("|---|--:|--:|--:|--:|--:|");
    }
    for &(name, fire) in fires {
        let run = |_| {
            let apps = [
                app(Mode::Bevy, (fly, expire, shoot::<FramesLeft>)),
                app(Mode::Bevy, (fly, expire, shoot_batch)),
                recycling::<FramesLeft>(app(Mode::Trust, (fly, retire, enqueue::<FramesLeft>))),
                app(Mode::Bevy, (fly, tick_timers, shoot::<Countdown>)),
                recycling::<DespawnAfter>(app(Mode::Trust, (fly, enqueue::<DespawnAfter>))),
                app(
                    Mode::Trust,
                    (fly, expire_deferred, shoot_deferred::<FramesLeft>),
                ),
            ];
            race(apps, fire)
        };
        let rounds: Vec<_> = (0..options.runs).flat_map(run).collect();
        let speed_up = |(peer, ours): (usize, usize)| {
            ratio(median(&rounds, |times| Some(times[peer] / times[ours])))
        };
        println!(
            "| {name} | {:.0} | {} |",
            median(&rounds, |times| Some(times[0])).unwrap_or_default(),
            [(0, 2), (1, 2), (3, 4), (0, 5)].map(speed_up).join(" | "),
        );
    }
}

/// Entities that the engine has no work for, so that the countdown is most of the frame.
pub fn print_lifetimes(options: &Options) {
    fn spawn<L: Life>(mut commands: Commands, mut gun: ResMut<Gun>, fire: Res<Fire>) {
        for _ in 0..fire.count {
            commands.spawn((L::of(gun.rng.u32(1..=fire.longest)), Velocity(Vec3::ZERO)));
        }
    }

    let name = "Lifetimes of 100,000 entities";
    if options.selects(name) {
        let run = |_| {
            let apps = [
                app(Mode::Bevy, (tick_timers, spawn::<Countdown>)),
                app(Mode::Trust, (spawn::<DespawnAfter>,)),
            ];
            race(apps, Fire::steady(500, 100_000))
        };
        let rounds: Vec<_> = (0..options.runs).flat_map(run).collect();
        println!(
            "\n{name}: a frame takes {:.0} µs with a `Timer` loop, and `DespawnAfter` is {} as fast.",
            median(&rounds, |times| Some(times[0])).unwrap_or_default(),
            ratio(median(&rounds, |times| Some(times[0] / times[1]))),
        );
    }
}
