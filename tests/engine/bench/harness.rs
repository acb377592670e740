//! Runs the entrants of a row in turn, each in an app of its own that stays warm.

use std::{
    cmp::Reverse,
    time::{Duration, Instant},
};

use bevy::{
    ecs::{
        entity::EntityGeneration,
        schedule::{ScheduleConfigs, SingleThreadedExecutor},
        system::ScheduleSystem,
    },
    prelude::*,
};
use lifecycle_engine::{Frame, Mode, Queued, Setup, View, frame};

use crate::common::rounds;

/// Frames that entities live before they are changed, so that they hold all that the engine adds.
const AGE: usize = 3;

/// Rounds that grow the tables and buffers, and do not count.
const WARM_UP: usize = 2;

pub type Systems = fn() -> ScheduleConfigs<ScheduleSystem>;

/// What the timed system is to do.
#[derive(Resource, Default)]
pub struct Work {
    pub size: usize,
    pub targets: Vec<Entity>,
}

/// A world before the work, and what it must be afterwards. Both take the number of changes.
#[derive(Clone, Copy)]
pub struct Scene {
    /// Returns the targets.
    pub set_up: fn(&mut World, usize) -> Vec<Entity>,
    pub check: fn(&mut World, usize),
}

#[derive(Clone, Copy)]
pub enum Entrant {
    Commands,
    Trust,
    NoTrust,
    Exact,
    /// `Commands`, with the batch call or tuple that Bevy has for the work.
    BevysBest,
}

#[derive(Clone)]
pub struct Row {
    pub name: &'static str,
    pub scene: Scene,
    pub view: View,
    pub bevy: Systems,
    pub ours: Systems,
    pub best: Option<Systems>,
}

#[derive(Clone, Copy)]
pub struct Sample {
    /// The milliseconds of the system and its sync point.
    pub flush: f64,
    pub frame: Frame,
}

/// One sample of each [`Entrant`], taken one after the other.
pub struct Round([Option<Sample>; 5]);

impl Round {
    pub fn of(&self, entrant: Entrant) -> Option<Sample> {
        self.0[entrant as usize]
    }
}

impl Row {
    pub fn with_best(self, systems: Systems) -> Self {
        let best = Some(systems);
        Self { best, ..self }
    }

    pub fn run(&self, size: usize) -> Vec<Round> {
        let app = |mode, systems| {
            app(
                Setup {
                    view: self.view,
                    ..Setup::new(mode)
                },
                systems,
            )
        };
        let mut apps = [
            Some(app(Mode::Bevy, self.bevy)),
            Some(app(Mode::Trust, self.ours)),
            Some(app(Mode::NoTrust, self.ours)),
            Some(app(Mode::Exact, self.ours)),
            self.best.map(|systems| app(Mode::Bevy, systems)),
        ];
        let mut round =
            |_| Round((apps.each_mut()).map(|app| Some(self.sample(app.as_mut()?, size))));
        let mut all: Vec<_> = rounds(if size <= 5_000 { 17 } else { 5 })
            .map(&mut round)
            .collect();
        all.split_off(WARM_UP)
    }

    fn sample(&self, app: &mut App, size: usize) -> Sample {
        let targets = (self.scene.set_up)(app.world_mut(), size);
        (0..AGE).for_each(|_| app.update());
        let has_drawn = Queued::of(app).any();

        app.insert_resource(Work { size, targets });
        let frame = frame(app);
        let flush = app.world().resource::<Flush>().0.as_secs_f64() * 1e3;

        if !has_drawn {
            Queued::of(app).assert_any();
        }
        (self.scene.check)(app.world_mut(), size);
        tear_down(app);
        Sample { flush, frame }
    }
}

#[derive(Resource, Default)]
struct Flush(Duration);

fn app(setup: Setup, systems: Systems) -> App {
    let mut schedule = Schedule::default();
    schedule
        .set_executor(SingleThreadedExecutor::new())
        .add_systems(systems());
    let mut app = setup.build();
    app.init_resource::<Flush>()
        .add_systems(Update, move |world: &mut World| {
            if world.contains_resource::<Work>() {
                world.resource_mut::<Flush>().0 = timed(&mut schedule, world);
            }
        });
    app
}

/// Not inlined, so that a profiler can be told to look only here.
#[inline(never)]
fn timed(schedule: &mut Schedule, world: &mut World) -> Duration {
    let start = Instant::now();
    schedule.run(world);
    start.elapsed()
}

/// Leaves the free ids sorted, so that no entrant's next sample depends on its last.
fn tear_down(app: &mut App) {
    let world = app.world_mut();
    world.remove_resource::<Work>();
    let mut roots = world.query_filtered::<Entity, (
        Or<(With<Transform>, With<Node>)>,
        Without<ChildOf>,
        Without<Camera>,
        Without<DirectionalLight>,
    )>();
    let roots: Vec<_> = roots.iter(world).collect();
    roots
        .into_iter()
        .rev()
        .for_each(|root| _ = world.despawn(root));

    let ids = std::iter::repeat_with(|| world.entity_allocator().alloc());
    let mut ids: Vec<_> = ids
        .take_while(|id| id.generation() != EntityGeneration::FIRST)
        .collect();
    ids.sort_unstable_by_key(|id| Reverse(id.index_u32()));
    world.entity_allocator_mut().free_many(&ids);
    app.update();
}

/// Writes a system that takes `Commands`, the [`Work`] and the shared assets.
macro_rules! system {
    ($(#[$attr:meta])? |$commands:ident, $work:pat_param, $art:pat_param| $body:block) => {
        || {
            $(#[$attr])?
            fn system(
                mut $commands: Commands,
                $work: Res<$crate::harness::Work>,
                $art: Res<lifecycle_engine::Art>,
            ) $body
            system.into_configs()
        }
    };
}
pub(crate) use system;

/// Compiles one system body with and without the attribute.
macro_rules! row {
    ($name:expr, $scene:expr, $($system:tt)*) => {
        $crate::harness::Row {
            name: $name,
            scene: $scene,
            view: lifecycle_engine::View::Flat,
            bevy: $crate::harness::system!($($system)*),
            ours: $crate::harness::system!(#[lifecycle::deferred] $($system)*),
            best: None,
        }
    };
}
pub(crate) use row;
