//! A game that keeps going: bullets that fly, and expire at random.

use bevy::{ecs::system::ScheduleSystem, prelude::*};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Frame, Mode, Queued, Setup, Velocity, frame};

use crate::{
    common::{Options, rounds},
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

/// The mean frame of a sample: with `Commands`, with recycling, and with the attribute alone.
type Round = [Frame; 3];

const ROWS: [(&str, Fire, fn(Fire) -> Vec<Round>); 6] = [
    (
        "Sprites: 2,000; 20,000",
        Fire::steady(2_000, 20_000),
        race::<Sprite>,
    ),
    (
        "Sprites: 300; 9,000",
        Fire::steady(300, 9_000),
        race::<Sprite>,
    ),
    ("Sprites: 30; 900", Fire::steady(30, 900), race::<Sprite>),
    (
        "Meshes: 2,000; 20,000",
        Fire::steady(2_000, 20_000),
        race::<Cube>,
    ),
    ("Meshes: 300; 9,000", Fire::steady(300, 9_000), race::<Cube>),
    (
        "Sprites in bursts of 5,000, none reused",
        Fire::BURSTS,
        race::<Sprite>,
    ),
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
    commands.spawn_batch(gun.fire::<L>(&art));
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

fn with_recycling<L: Look>(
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
    fire: Fire,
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
    app.insert_resource(Gun { fire, rng, frame })
        .add_systems(Update, (fly, shoot).chain());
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
fn race<L: Look>(fire: Fire) -> Vec<Round> {
    let mut apps = [
        start::<L, _>(Mode::Bevy, fire, with_commands::<L>),
        start::<L, _>(Mode::Trust, fire, with_recycling::<L>),
        start::<L, _>(Mode::Trust, fire, with_the_attribute::<L>),
    ];
    let sample = |app: &mut App| {
        let mut mean = Frame::default();
        for frame in (0..SAMPLE).map(|_| frame(app)) {
            mean.whole += frame.whole / f64::from(SAMPLE);
            mean.main += frame.main / f64::from(SAMPLE);
        }
        Queued::of(app).assert_any();
        mean
    };
    let rounds = rounds(15).map(|_| apps.each_mut().map(sample)).collect();

    let surveys = apps.each_mut().map(survey);
    assert!(
        surveys.iter().all(|it| *it == surveys[0]),
        "the worlds differ"
    );
    let counters = apps[1]
        .world()
        .resource::<RecycleQueue<Bullet<L>>>()
        .counters();
    match fire.every {
        1 => assert!(counters.reused > 2 * counters.spawned, "{counters:?}"),
        _ => assert_eq!(counters.reused, 0),
    }
    rounds
}

pub fn print(options: &Options) {
    let is_selected = |name| options.selects(&format!("Recycle {name}"));
    let mut rows = ROWS.iter().filter(|it| is_selected(it.0)).peekable();
    if rows.peek().is_some() {
        println!("\nBullets that come and go:\n");
        println!("| New in a frame; alive | `Commands`, ms | Recycling | `#[deferred]` alone |");
        println!("|---|--:|--:|--:|");
    }
    for &(name, fire, race) in rows {
        let rounds: Vec<_> = (0..options.runs).flat_map(|_| race(fire)).collect();
        println!(
            "| {name} | {} | {} | {} |",
            times(&rounds, |it| it[0]),
            speed_ups(&rounds, |it| [it[0], it[1]]),
            speed_ups(&rounds, |it| [it[0], it[2]]),
        );
    }
}
