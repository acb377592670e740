//! A game that keeps going: bullets that fly, and expire at random.

use std::{mem, time::Instant};

use bevy::{ecs::system::ScheduleSystem, prelude::*};
use fastrand::Rng;
use lifecycle::{LifeEnded, prelude::*};
use lifecycle_engine::{Art, Burning, Frame, Mode, Queued, Setup, Velocity, frame};

use crate::{
    common::{Options, median, rounds},
    scenes::{Cube, Look},
    speed_ups, times,
};

/// Frames in one sample, which is one period of the bursts.
const SAMPLE: u32 = 10;

/// How bullets come and go.
#[derive(Clone, Copy)]
struct Fire {
    count: usize,
    /// In frames, as is `longest`.
    every: u32,
    /// A bullet lives from one frame to this many.
    longest: u32,
}

impl Fire {
    const BURSTS: Self = Self {
        count: 5_000,
        every: SAMPLE,
        longest: SAMPLE - 1,
    };

    const fn steady(count: usize, alive: usize) -> Self {
        Self {
            count,
            every: 1,
            longest: (2 * alive / count - 1) as u32,
        }
    }
}

/// What else a bullet has, or gets.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Nothing,
    /// A sprite as its child.
    Glow,
    /// Every other one catches fire in its second frame.
    Flames,
}

/// The mean frame of a sample, and the milliseconds of its flushes: with `Commands`, with
/// `spawn_recycled`, and for plain bullets with a `RecycleQueue` and with the attribute alone.
type Round = Vec<(Frame, f64)>;

const SMALL: Fire = Fire::steady(30, 900);
const MIDDLING: Fire = Fire::steady(300, 9_000);
const LARGE: Fire = Fire::steady(2_000, 20_000);

#[rustfmt::skip]
const ROWS: [(&str, Fire, Extra, fn(Fire, Extra) -> Vec<Round>); 9] = [
    ("Sprites: 2,000; 20,000", LARGE, Extra::Nothing, race::<Sprite>),
    ("Sprites: 300; 9,000", MIDDLING, Extra::Nothing, race::<Sprite>),
    ("Sprites: 30; 900", SMALL, Extra::Nothing, race::<Sprite>),
    ("Sprites with a glow: 300; 9,000", MIDDLING, Extra::Glow, race::<Sprite>),
    ("Sprites of which half catch fire: 300; 9,000", MIDDLING, Extra::Flames, race::<Sprite>),
    ("Meshes: 2,000; 20,000", LARGE, Extra::Nothing, race::<Cube>),
    ("Meshes: 300; 9,000", MIDDLING, Extra::Nothing, race::<Cube>),
    ("Meshes: 30; 900", SMALL, Extra::Nothing, race::<Cube>),
    ("Sprites in volleys of 5,000, none reused", Fire::BURSTS, Extra::Nothing, race::<Sprite>),
];

#[derive(Component)]
struct FramesLeft(u32);

impl FramesLeft {
    /// Counts a frame, and returns whether it was the last.
    fn tick(&mut self) -> bool {
        self.0 -= 1;
        self.0 == 0
    }
}

type Bullet<L> = (L, Transform, Velocity, FramesLeft);

#[derive(Resource)]
struct Gun {
    fire: Fire,
    extra: Extra,
    rng: Rng,
    frame: u32,
}

impl Gun {
    /// This frame's bullets. The iterator owns all that it needs, as `spawn_batch` demands.
    fn fire<L: Look>(&mut self, art: &Art) -> impl Iterator<Item = Bullet<L>> + use<L> {
        self.frame += 1;
        let (fire, mut rng, look) = (self.fire, self.rng.fork(), L::of(art));
        let count = fire.count * usize::from(self.frame.is_multiple_of(fire.every));
        (0..count).map(move |_| {
            let mut spread = |reach: f32| Vec3::new(rng.f32() - 0.5, rng.f32() - 0.5, 0.0) * reach;
            let (place, velocity) = (spread(700.0), spread(10.0));
            (
                look.clone(),
                Transform::from_translation(place),
                Velocity(velocity),
                FramesLeft(rng.u32(1..=fire.longest)),
            )
        })
    }
}

fn fly(mut bullets: Query<(&mut Transform, &Velocity)>) {
    for (mut transform, velocity) in &mut bullets {
        transform.translation += velocity.0;
    }
}

type Lives<'w, 's> = Query<'w, 's, (Entity, &'static mut FramesLeft)>;

fn with_commands<L: Look>(
    mut commands: Commands,
    lives: Lives,
    mut gun: ResMut<Gun>,
    art: Res<Art>,
) {
    for (entity, mut left) in lives {
        if left.tick() {
            commands.entity(entity).despawn();
        }
    }
    let bullets = gun.fire::<L>(&art);
    match gun.extra {
        Extra::Glow => bullets.for_each(|it| _ = commands.spawn(it).with_child(art.sprite())),
        _ => commands.spawn_batch(bullets),
    }
}

fn with_spawn_recycled<L: Look>(
    mut commands: Commands,
    lives: Lives,
    mut gun: ResMut<Gun>,
    art: Res<Art>,
) {
    for (entity, mut left) in lives {
        if left.tick() {
            commands.entity(entity).retire();
        }
    }
    for bullet in gun.fire::<L>(&art) {
        let mut bullet = commands.spawn_recycled(bullet);
        if gun.extra == Extra::Glow {
            bullet.with_child(art.sprite());
        }
    }
}

fn ignite(mut commands: Commands, new: Query<(Entity, &Velocity), Added<Velocity>>) {
    for (bullet, _) in new.iter().filter(|it| it.1.0.x > 0.0) {
        commands.entity(bullet).insert(Burning);
    }
}

/// Milliseconds in the plugin's flushes.
#[derive(Resource, Default)]
struct Flushing(f64);

fn timed_flush(world: &mut World) {
    let start = Instant::now();
    flush_entity_queues(world);
    world.resource_mut::<Flushing>().0 += start.elapsed().as_secs_f64() * 1e3;
}

#[deferred]
fn with_the_attribute<L: Look>(
    mut commands: Commands,
    lives: Lives,
    mut gun: ResMut<Gun>,
    art: Res<Art>,
) {
    for (entity, mut left) in lives {
        if left.tick() {
            commands.entity(entity).despawn();
        }
    }
    for bullet in gun.fire::<L>(&art) {
        commands.spawn(bullet);
    }
}

fn with_the_queue<L: Look>(
    mut queue: ResMut<RecycleQueue<Bullet<L>>>,
    lives: Lives,
    mut gun: ResMut<Gun>,
    art: Res<Art>,
) {
    for (entity, mut left) in lives {
        if left.tick() {
            queue.retire(entity);
        }
    }
    queue.extend(gun.fire(&art));
}

/// A game that has reached its steady state.
fn start<L: Look, M>(
    mode: Mode,
    (fire, extra): (Fire, Extra),
    shoot: impl IntoScheduleConfigs<ScheduleSystem, M>,
) -> App {
    let plugin = LifecyclePlugin::default().with_recycling::<Bullet<L>, L::Extras>();
    let mut app = Setup {
        plugin,
        view: L::VIEW,
        ..Setup::new(mode)
    }
    .build();
    let (rng, frame) = (Rng::with_seed(7), 0);
    app.insert_resource(Gun {
        fire,
        extra,
        rng,
        frame,
    })
    .init_resource::<Flushing>()
    .add_systems(LifecycleFlush, timed_flush.before(LifecycleSystems::Flush));
    match extra {
        Extra::Flames => app.add_systems(Update, (fly, ignite, shoot).chain_ignore_deferred()),
        _ => app.add_systems(Update, (fly, shoot).chain()),
    };
    // A whole number of periods, so that each sample ends at the height of a burst.
    (0..(fire.longest * 3 / 2).next_multiple_of(SAMPLE)).for_each(|_| app.update());
    app
}

/// Where the bullets are, and whether they are seen.
fn survey(app: &mut App) -> Vec<([u32; 3], bool)> {
    let world = app.world_mut();
    let mut bullets = world.query_filtered::<(&GlobalTransform, &ViewVisibility), With<Velocity>>();
    let mut bullets: Vec<_> = (bullets.iter(world))
        .map(|(place, view)| (place.translation().to_array().map(f32::to_bits), view.get()))
        .collect();
    bullets.sort_unstable();
    bullets
}

/// Lets the apps take turns.
fn race<L: Look>(fire: Fire, extra: Extra) -> Vec<Round> {
    let game = (fire, extra);
    let mut apps = vec![
        start::<L, _>(Mode::Bevy, game, with_commands::<L>),
        start::<L, _>(Mode::Trust, game, with_spawn_recycled::<L>),
    ];
    if extra == Extra::Nothing {
        apps.push(start::<L, _>(Mode::Trust, game, with_the_queue::<L>));
        apps.push(start::<L, _>(Mode::Trust, game, with_the_attribute::<L>));
    }
    let sample = |app: &mut App| {
        let mut mean = Frame::default();
        for frame in (0..SAMPLE).map(|_| frame(app)) {
            mean.whole += frame.whole / f64::from(SAMPLE);
            mean.main += frame.main / f64::from(SAMPLE);
        }
        Queued::of(app).assert_any();
        (
            mean,
            mem::take(&mut app.world_mut().resource_mut::<Flushing>().0),
        )
    };
    let rounds = rounds(15)
        .map(|_| apps.iter_mut().map(sample).collect())
        .collect();

    let surveys: Vec<_> = apps.iter_mut().map(survey).collect();
    assert!(
        surveys.iter().all(|it| *it == surveys[0]),
        "the worlds differ"
    );
    let world = apps[1].world();
    let ended: Vec<_> = world
        .resource::<Messages<LifeEnded>>()
        .iter_current_update_messages()
        .collect();
    let reused = ended
        .iter()
        .filter(|it| world.get_entity(it.0.entity()).is_ok())
        .count();
    assert!(
        fire.every > 1 || 3 * reused > 2 * ended.len(),
        "{reused} of {}",
        ended.len()
    );
    rounds
}

pub fn print(options: &Options) {
    let is_selected = |name| options.selects(&format!("Recycle {name}"));
    let mut rows = ROWS.iter().filter(|it| is_selected(it.0)).peekable();
    if rows.peek().is_some() {
        println!("\nBullets that come and go:\n");
        println!(
            "| New in a frame; alive | `Commands`, ms | `spawn_recycled` | `RecycleQueue` | `#[deferred]` alone | Flush, of the queue's |"
        );
        println!("|---|--:|--:|--:|--:|--:|");
    }
    for &(name, fire, extra, race) in rows {
        let rounds: Vec<_> = (0..options.runs).flat_map(|_| race(fire, extra)).collect();
        let gains = [1, 2, 3].map(|app| match app < rounds[0].len() {
            true => speed_ups(&rounds, |it| [it[0].0, it[app].0]),
            false => String::new(),
        });
        let flush = median(&rounds, |it| Some(it[1].1 / it.get(2)?.1));
        println!(
            "| {name} | {} | {} | {} |",
            times(&rounds, |it| it[0].0),
            gains.join(" | "),
            flush.map_or_else(String::new, |it| format!("{:.0}%", 100.0 * it)),
        );
    }
}
