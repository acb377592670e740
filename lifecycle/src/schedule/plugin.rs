//! One line of set-up for an [`App`].

use bevy_app::{App, FixedMainScheduleOrder, Main, MainScheduleOrder, Plugin, PostUpdate};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleConfigs, ScheduleLabel, SingleThreadedExecutor},
    system::ScheduleSystem,
};

use super::{ScheduleExt, leaks};
use crate::{
    apply::trust_watchers,
    compat::{renderer, states},
    queues::{
        DespawnQueue, EntityQueue, Registry, SpawnQueue, Staged, flush_entity_queues, flush_queue,
        flush_unbudgeted,
    },
    recycle::{Drawing, LifeEnded, Roster, enable_recycling},
    stream::Stage,
};

type Systems = ScheduleConfigs<ScheduleSystem>;

/// Adds the queues, flushes them between stages, runs the [streaming jobs](crate::StreamExt), and
/// skips idle sync points.
///
/// A stage is one of the schedules that Bevy runs at start-up, in a frame or in a fixed tick, such
/// as `Update`. After each, the plugin runs [`flush_entity_queues`] in the [`LifecycleFlush`]
/// schedule. Stages and schedules that other plugins add are covered, whatever the order of the
/// plugins.
///
/// With the `time` feature, it counts down each `DespawnAfter`. With `perf-counters`, it reports
/// each frame's counts to `bevy_diagnostic`, under `lifecycle/executed`, `lifecycle/skipped` and so
/// on for each counter.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// struct Ui;
///
/// #[deferred(queue = Ui)]
/// fn open_menu(mut commands: Commands) {
///     commands.spawn(Name::new("menu"));
/// }
///
/// let mut app = App::new();
/// app.add_plugins(LifecyclePlugin::default().with_queue::<Ui>(PostUpdate))
///     .add_systems(Update, open_menu)
///     .update();
/// assert_eq!(app.world_mut().query::<&Name>().iter(app.world()).count(), 1);
/// ```
#[derive(Clone, Debug, Default)]
pub struct LifecyclePlugin {
    keep_idle_sync_points: bool,
    flush_once_a_frame: bool,
    trust_earlier_plugins: bool,
    warn_of_leaks: bool,
    #[cfg(feature = "perf-counters")]
    log_report_on_exit: bool,
    /// The schedule of each named queue, and a function that adds the queue and returns its flush.
    queues: Vec<(InternedScheduleLabel, fn(&mut App) -> Systems)>,
    /// A function that adds each recycling queue.
    recyclers: Vec<fn(&mut World)>,
}

impl LifecyclePlugin {
    /// Calls [`trust_watchers`] when this plugin is added, so that the hooks and observers of the
    /// plugins before it do not prevent batching. Add it after `DefaultPlugins`, and before the
    /// game's own plugins.
    #[must_use]
    pub fn trust_earlier_plugins(mut self) -> Self {
        self.trust_earlier_plugins = true;
        self
    }

    /// Adds [`EntityQueue<Q>`], and flushes it in `schedule`, in [`LifecycleSystems::Flush`]. The
    /// queues of one schedule are flushed in the order of these calls.
    #[must_use]
    pub fn with_queue<Q: 'static>(mut self, schedule: impl ScheduleLabel) -> Self {
        self.queues.push((schedule.intern(), |app| {
            add_queue::<Q>(app);
            flush_queue::<Q>.into_configs()
        }));
        self
    }

    /// Adds [`RecycleQueue<T>`](crate::RecycleQueue), which is flushed between the stages.
    ///
    /// `Keep` is a bundle of the components that the engine adds after a spawn, or `()`. They do
    /// not prevent reuse, and keep their values. An entity with a `Transform` is reused only with
    /// [`trust_earlier_plugins`](Self::trust_earlier_plugins).
    #[must_use]
    pub fn with_recycling<T: Bundle, Keep: Bundle>(mut self) -> Self {
        self.recyclers.push(enable_recycling::<T, Keep>);
        self
    }

    /// Takes an [`EntityCensus`](crate::EntityCensus) about once in sixty frames, and warns once for
    /// each group that has been larger than ever some thirty times, without a long rest.
    ///
    /// Entities with a `DespawnAfter`, and trees that are still streaming, are left out.
    #[must_use]
    pub fn warn_of_leaks(mut self) -> Self {
        self.warn_of_leaks = true;
        self
    }

    /// Logs [`flush_report`](crate::flush_report) at the `info` level, at the end of the frame in
    /// which an `AppExit` is written.
    #[cfg(feature = "perf-counters")]
    #[must_use]
    pub fn log_report_on_exit(mut self) -> Self {
        self.log_report_on_exit = true;
        self
    }

    /// Whether to call [`ScheduleExt::skip_idle_sync_points`] on the app's schedules. It is on by
    /// default.
    #[must_use]
    pub fn skip_idle_sync_points(mut self, skip: bool) -> Self {
        self.keep_idle_sync_points = !skip;
        self
    }

    /// Whether to run [`LifecycleFlush`] after each stage. It is on by default.
    ///
    /// Running a schedule costs a few thousand instructions even when it has nothing to do, so a
    /// game that uses no queue can turn this off. [`flush_entity_queues`] then runs at the end of
    /// the frame, and whenever a `DespawnAfter` runs out. What has no budget also lands before states
    /// change. The end of a frame is too late to reuse an entity that is drawn.
    #[must_use]
    pub fn flush_between_stages(mut self, flush: bool) -> Self {
        self.flush_once_a_frame = !flush;
        self
    }
}

/// The schedule that [`LifecyclePlugin`] runs between stages, several times in a frame.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct LifecycleFlush;

/// What has been queued under a state must be there when that is left, or it would outlive it.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct BeforeStates;

/// Holds the last flush of a frame.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct EndFrame;

/// The system sets of [`LifecyclePlugin`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LifecycleSystems {
    /// The flushes: [`flush_entity_queues`] in [`LifecycleFlush`], and each named queue's in the
    /// schedule given to [`LifecyclePlugin::with_queue`].
    Flush,
    /// A run condition on it stops all lifetimes: in `Update` those that count time, and in
    /// `FixedUpdate` those that count ticks. The countdown itself follows that schedule, so an order
    /// against this set means nothing.
    #[cfg(feature = "time")]
    Countdown,
}

impl Plugin for LifecyclePlugin {
    fn build(&self, app: &mut App) {
        if self.trust_earlier_plugins {
            // Its hook only starts a job, by a command.
            #[cfg(feature = "prefab")]
            app.world_mut().register_component::<crate::Prefab>();
            trust_watchers(app.world_mut());
        }
        app.init_resource::<SpawnQueue>()
            .init_resource::<DespawnQueue>()
            .add_message::<LifeEnded>();
        #[cfg(feature = "reflect")]
        register_types(app);
        add_queue::<Staged>(app);
        Roster::with(app.world_mut(), |it| it.is_introduced = true);
        self.recyclers.iter().for_each(|add| add(app.world_mut()));
        let mut flushes = vec![(LifecycleFlush.intern(), flush_entity_queues.into_configs())];
        for &(schedule, add) in &self.queues {
            let flush = match flushes.iter().position(|&(other, _)| other == schedule) {
                Some(place) => (flushes.remove(place).1, add(app)).chain(),
                None => add(app),
            };
            flushes.push((schedule, flush));
        }
        for (schedule, flush) in flushes {
            app.add_systems(schedule, flush.in_set(LifecycleSystems::Flush));
        }

        app.add_systems(BeforeStates, flush_unbudgeted);
        let on_one_thread = |it: &mut Schedule| _ = it.set_executor(SingleThreadedExecutor::new());
        app.edit_schedule(LifecycleFlush, on_one_thread)
            .edit_schedule(BeforeStates, on_one_thread);
        // Stages and schedules can be added at any time, so each frame begins with a look at them.
        let (between_stages, skip) = (!self.flush_once_a_frame, !self.keep_idle_sync_points);
        // Interning takes a global lock, so it is done once.
        let flush = LifecycleFlush.intern();
        #[cfg(feature = "time")]
        let (countdowns, mut prepare_countdown) = super::countdown::add(app, between_stages);
        #[cfg(not(feature = "time"))]
        let countdowns = [];
        let jobs = Stage::new(app);
        #[cfg(feature = "prefab")]
        crate::prefab::add(app, jobs);
        let mut known_stages = 0;
        let begin_frame = move |world: &mut World| {
            if between_stages {
                flush_after_each_stage(world, flush, &countdowns, jobs.label);
            } else {
                flush_before_states_change(world, &mut known_stages);
            }
            #[cfg(feature = "time")]
            prepare_countdown(world);
            if skip {
                let mut schedules = world.resource_mut::<Schedules>();
                (schedules.iter_mut()).for_each(|(_, it)| it.skip_idle_sync_points());
            }
            jobs.begin_frame(world);
        };
        let end_frame = move |world: &mut World| {
            if !between_stages {
                flush_once(world, flush);
            }
            Registry::all(world).for_each(|queue| queue.end_frame());
            jobs.end_frame(world);
        };
        // Bevy's stepping has a system here too, and so may the game.
        let frame = (
            begin_frame.before(Main::run_main),
            end_frame.after(Main::run_main).in_set(EndFrame),
        );
        app.add_systems(Main, frame.ambiguous_with_all());
        if self.warn_of_leaks {
            app.add_systems(Main, leaks::watch.after(EndFrame).ambiguous_with_all());
        }

        #[cfg(feature = "perf-counters")]
        crate::report::diagnostics::add(app, self.log_report_on_exit);
    }

    fn finish(&self, app: &mut App) {
        if renderer::is_in(app) {
            let stage = PostUpdate.intern();
            let end_frame = move |world: &mut World| Drawing::end_frame(world, stage);
            end_frame(app.world_mut());
            app.add_systems(Main, end_frame.after(EndFrame).ambiguous_with_all());
        }
    }
}

#[cfg(feature = "reflect")]
fn register_types(app: &mut App) {
    #[cfg(feature = "time")]
    app.register_type::<crate::DespawnAfter>();
    app.register_type::<(crate::Permanent, crate::StreamPriority, LifeEnded)>()
        .register_type::<(crate::ChangeOrder, crate::StreamBudget)>()
        .register_type::<(crate::OnDeadParent, crate::OnDeadTarget)>();
}

fn add_queue<Q: 'static>(app: &mut App) {
    app.init_resource::<EntityQueue<Q>>();
    Registry::queue::<Q>(app.world_mut()).mark_scheduled();
}

/// The `countdowns` and the `jobs` are no stages. Each finds its own place again.
fn flush_after_each_stage(
    world: &mut World,
    flush: InternedScheduleLabel,
    countdowns: &[InternedScheduleLabel],
    jobs: InternedScheduleLabel,
) {
    let is_woven = |mut labels: &[InternedScheduleLabel]| loop {
        labels = match *labels {
            [] => return true,
            [stage, ..] if stage == flush => return false,
            [stage, ..] if stage == jobs => &labels[1..],
            [_, next, ..] if next == flush => &labels[2..],
            [_, next, last, ..] if last == flush && countdowns.contains(&next) => &labels[3..],
            _ => return false,
        };
    };
    let weave = |labels: &mut Vec<InternedScheduleLabel>| {
        if !is_woven(labels) {
            let is_stage = |it: &&_| ![flush, jobs].contains(it) && !countdowns.contains(it);
            let stages = labels.iter().filter(is_stage);
            *labels = stages.flat_map(|&stage| [stage, flush]).collect();
        }
    };
    if let Some(mut order) = world.get_resource_mut::<MainScheduleOrder>() {
        weave(&mut order.startup_labels);
        weave(&mut order.labels);
    }
    if let Some(mut order) = world.get_resource_mut::<FixedMainScheduleOrder>() {
        weave(&mut order.labels);
    }
}

fn flush_before_states_change(world: &mut World, known: &mut usize) {
    let order = world.get_resource_mut::<MainScheduleOrder>();
    if let Some(mut order) = order.filter(|it| it.labels.len() != *known) {
        let labels = &mut order.labels;
        if let Some(place) = labels.iter().position(|&it| states::is_transition(it))
            && !labels.contains(&BeforeStates.intern())
        {
            labels.insert(place, BeforeStates.intern());
        }
        *known = labels.len();
    }
}

/// Runs the flush schedule, or its one system alone.
fn flush_once(world: &mut World, flush: InternedScheduleLabel) {
    let schedule = (world.get_resource::<Schedules>()).and_then(|it| it.get(flush));
    if schedule.is_some_and(|it| it.systems_len() > 1) {
        world.run_schedule(flush);
    } else {
        flush_entity_queues(world);
    }
}
