//! What the tests share: components, a drop counter, and ways to watch logs and errors.

use std::{
    cell::RefCell,
    sync::{
        Arc, Once,
        atomic::{AtomicUsize, Ordering},
    },
};

use bevy_ecs::{
    error::{ErrorContext, FallbackErrorHandler},
    prelude::*,
    query::QueryFilter,
    resource::IsResource,
    schedule::{MultiThreadedExecutor, SingleThreadedExecutor},
    system::{RunSystemOnce, ScheduleSystem},
};

/// Sizes at which changes are applied singly, as a planned batch, and as one long run.
pub const SIZES: [u32; 3] = [1, 40, 600];

/// A table component.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct A(pub u32);

/// Another table component.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct B(pub u32);

/// A sparse-set component.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[component(storage = "SparseSet")]
pub struct C(pub u32);

/// A zero-sized component.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag;

/// Counts the values that it has made, and their drops.
#[derive(Resource, Clone, Default)]
pub struct Drops(Arc<(AtomicUsize, AtomicUsize)>);

impl Drops {
    /// A new value.
    pub fn value(&self) -> Counted {
        self.0.0.fetch_add(1, Ordering::Relaxed);
        Counted(self.clone())
    }

    /// How many drops there have been.
    pub fn dropped(&self) -> usize {
        self.0.1.load(Ordering::Relaxed)
    }

    /// How many values exist. Panics if one was dropped twice.
    pub fn alive(&self) -> usize {
        let made = self.0.0.load(Ordering::Relaxed);
        made.checked_sub(self.dropped())
            .expect("more drops than values")
    }
}

/// A component that reports its drop.
#[derive(Component)]
pub struct Counted(Drops);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.1.fetch_add(1, Ordering::Relaxed);
    }
}

/// Runs a system once, and applies its changes.
pub fn run<M>(world: &mut World, system: impl IntoSystem<(), (), M>) {
    world.run_system_once(system).unwrap();
}

/// [`run`], with an input.
pub fn run_with<T: 'static, M>(world: &mut World, system: impl IntoSystem<In<T>, (), M>, input: T) {
    world.run_system_once_with(system, input).unwrap();
}

/// A schedule on the single-threaded executor.
pub fn schedule<M>(systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Schedule {
    schedule_on(false, systems)
}

/// A schedule on either executor.
pub fn schedule_on<M>(
    multi_threaded: bool,
    systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
) -> Schedule {
    let mut schedule = Schedule::default();
    if multi_threaded {
        schedule.set_executor(MultiThreadedExecutor::new());
    } else {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    schedule.add_systems(systems);
    schedule
}

/// How many entities match, resources aside.
pub fn count<F: QueryFilter>(world: &mut World) -> usize {
    world
        .query_filtered::<(), (F, Without<IsResource>)>()
        .iter(world)
        .count()
}

/// Every value of a component, sorted.
pub fn values<T: Component + Copy + Ord>(world: &mut World) -> Vec<T> {
    let mut values: Vec<_> = world.query::<&T>().iter(world).copied().collect();
    values.sort();
    values
}

/// Spawns `A(0)` to `A(count - 1)`.
pub fn populate(world: &mut World, count: u32) -> Vec<Entity> {
    world.spawn_batch((0..count).map(A)).collect()
}

/// The id of an entity that has been despawned.
pub fn dead_entity(world: &mut World) -> Entity {
    let entity = world.spawn_empty().id();
    world.despawn(entity);
    entity
}

thread_local! {
    static LINES: RefCell<Vec<(log::Level, String)>> = const { RefCell::new(Vec::new()) };
}

/// The warnings and errors that this thread logs during `action`.
pub fn logged(action: impl FnOnce()) -> Vec<String> {
    lines(log::Level::Warn, action)
}

/// [`logged`], with the `info` level.
pub fn informed(action: impl FnOnce()) -> Vec<String> {
    lines(log::Level::Info, action)
}

fn lines(least: log::Level, action: impl FnOnce()) -> Vec<String> {
    struct Capture;
    impl log::Log for Capture {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            LINES.with_borrow_mut(|lines| lines.push((record.level(), record.args().to_string())));
        }

        fn flush(&self) {}
    }

    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Capture).unwrap();
        log::set_max_level(log::LevelFilter::Info);
    });
    LINES.take();
    action();
    let lines = LINES.take().into_iter();
    lines.filter(|it| it.0 <= least).map(|it| it.1).collect()
}

/// Asserts that `action` logs nothing.
#[track_caller]
pub fn quietly(action: impl FnOnce()) {
    assert_eq!(logged(action), [""; 0]);
}

/// A world whose error handler logs, and lets the flush go on.
pub fn forgiving_world() -> World {
    let mut world = World::new();
    world.insert_resource(FallbackErrorHandler(|error, _: ErrorContext| {
        log::error!("{error}")
    }));
    world
}

/// Asserts the values of some counters, if the `perf-counters` feature is on.
#[macro_export]
macro_rules! assert_counters {
    ($world:expr, $($counter:ident: $value:expr),+) => {
        #[cfg(feature = "perf-counters")]
        {
            let counters = lifecycle::flush_counters($world);
            $(assert_eq!(counters.$counter, u64::from($value as u32), stringify!($counter));)+
        }
    };
}

/// Makes each snippet of the reference pages a test. The others need the engine, and are in `tests/engine`.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../docs/moving-from-commands.md")]
    struct Deferred;

    #[doc = include_str!("../../docs/archetypes.md")]
    struct Archetypes;

    #[doc = include_str!("../../docs/queues.md")]
    struct Queues;

    #[doc = include_str!("../../docs/ordering.md")]
    struct Ordering;
}
