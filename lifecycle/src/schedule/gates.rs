//! Puts a gate on each sync point that only `#[deferred]` systems feed, and adds the two small
//! systems that keep skipping it safe.

use core::{
    iter,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};
use std::sync::Arc;

use bevy_ecs::{
    prelude::*,
    schedule::{
        ConditionWithAccess, FlattenedDependencies, InternedScheduleLabel, NodeId,
        ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey, SystemSetKey,
        graph::DiGraph,
    },
    system::{ScheduleSystem, SystemBuffer, SystemMeta},
    world::DeferredWorld,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

use super::feeds::Feeds;
use crate::{compat::DirtyFlag, report::GateCounts};

/// The pass that adds the gates each time a schedule is built.
#[derive(Debug)]
struct GatePass {
    schedule: InternedScheduleLabel,
    feeds: Feeds,
    /// Our own systems. Like Bevy's sync points, they stay in the graph from one build to the next.
    flushers: Vec<SystemKey>,
    witness: Option<(SystemKey, FinalApply)>,
}

impl GatePass {
    fn new(schedule: InternedScheduleLabel) -> Self {
        Self {
            schedule,
            feeds: Feeds::default(),
            flushers: Vec::new(),
            witness: None,
        }
    }
}

impl ScheduleBuildPass for GatePass {
    type EdgeOptions = Self;

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&Self>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        mut dependencies: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        // Bevy reuses its sync points from one build to the next, conditions and all.
        let keys: Vec<_> = graph.systems.iter().map(|(key, ..)| key).collect();
        for key in keys {
            if let Some(conditions) = graph.systems.get_conditions_mut(key) {
                conditions.retain(|it| !is_gate(it));
            }
        }

        let (order, edges) = dependencies
            .toposort_and_graph()
            .map_err(ScheduleBuildError::FlatDependencySort)?;
        let plan = self.feeds.plan(world, self.schedule, graph, order, edges);
        // A schedule without a system of ours stays as it is, down to the order that it leaves open.
        let mut flags = plan.sync_points.iter().flat_map(|(_, flags, _)| flags);
        if flags.all(Vec::is_empty) {
            return Ok(());
        }

        let (witness, final_apply) = self.witness.get_or_insert_with(|| {
            let final_apply = FinalApply::default();
            (add_helper(graph, final_apply.witness()), final_apply)
        });
        for system in plan.unknown {
            dependencies.add_edge(system, *witness);
        }
        for (sync_point, flags, counts) in plan.sync_points {
            dependencies.add_edge(sync_point, *witness);
            if let Some(conditions) = graph.systems.get_conditions_mut(sync_point) {
                let mut gate = new_gate(flags, final_apply.clone(), counts);
                gate.access = gate.condition.initialize(world);
                conditions.push(gate);
            }
        }
        for (place, (sync_point, systems)) in plan.flushes.into_iter().enumerate() {
            if place == self.flushers.len() {
                self.flushers.push(add_helper(graph, flusher()));
            }
            for system in systems {
                dependencies.add_edge(system, self.flushers[place]);
            }
            dependencies.add_edge(self.flushers[place], sync_point);
        }
        Ok(())
    }
}

fn add_helper(graph: &mut ScheduleGraph, system: ScheduleSystem) -> SystemKey {
    let key = graph.systems.insert(system, Vec::new());
    graph.ambiguous_with_all.insert(NodeId::System(key));
    key
}

/// Adds [`skip_idle_sync_points`](Self::skip_idle_sync_points) to [`Schedule`].
pub trait ScheduleExt: sealed::Sealed {
    /// Skips each sync point that Bevy has inserted, whenever no system ordered before it has
    /// changes to apply.
    ///
    /// Every system still sees the changes of all those ordered before it. A sync point that you
    /// placed yourself always runs. So does one that follows an exclusive system, or a system with
    /// plain `Commands`, a `DeferredWorld` or another `Deferred` buffer.
    ///
    /// Systems that are added later are covered. `LifecyclePlugin` calls this on an app's
    /// schedules.
    ///
    /// ```
    /// # use bevy_ecs::prelude::*;
    /// # use lifecycle::prelude::*;
    /// #[deferred]
    /// fn reap(mut commands: Commands, named: Query<Entity, With<Name>>) {
    ///     for entity in &named {
    ///         commands.entity(entity).despawn();
    ///     }
    /// }
    ///
    /// fn check(named: Query<&Name>) {
    ///     assert!(named.is_empty());
    /// }
    ///
    /// let mut world = World::new();
    /// world.spawn(Name::new("ghost"));
    /// let mut schedule = Schedule::default();
    /// schedule.add_systems((reap, check).chain()).skip_idle_sync_points();
    /// schedule.run(&mut world); // The sync point runs.
    /// schedule.run(&mut world); // It has nothing to apply, and is skipped.
    /// ```
    ///
    /// A skipped sync point still waits for the systems that are running, and those after it still
    /// wait for it. What is saved is the hand-over between threads, so on one thread nothing is.
    ///
    /// What plain `Commands`, another `Deferred` buffer, a `DeferredWorld` or an exclusive system
    /// leave in `world.commands()` lands at the sync point that follows them, which can be one
    /// sooner than in Bevy. What code outside the schedule leaves there without a `world.flush()`
    /// can land later.
    ///
    /// In a schedule with `set_apply_final_deferred(false)` changes could wait for good, so nothing
    /// is skipped there once a run has ended with unapplied systems. To find that out, and to flush
    /// the world's commands, the schedule gains a few small systems, which stepping and tracing
    /// show.
    ///
    /// Call it before the schedule first runs. Later works too, but a pipe that has already run
    /// keeps its sync point.
    fn skip_idle_sync_points(&mut self);
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_ecs::schedule::Schedule {}
}

/// An empty set, which is added only to have a schedule built again.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct SkipsIdleSyncPoints;

impl ScheduleExt for Schedule {
    fn skip_idle_sync_points(&mut self) {
        // A null key marks a schedule that has the pass. A real set would move the systems whose
        // order is left open, and so change what a physics engine computes.
        let mark = NodeId::Set(SystemSetKey::default());
        if self.graph_mut().ambiguous_with_all.insert(mark) {
            self.add_build_pass(GatePass::new(self.label()));
            if !self.is_changed() && self.systems_len() > 0 {
                self.configure_sets(SkipsIdleSyncPoints);
            }
        }
    }
}

/// Without `flags`, the sync point always runs. It still has to notice a missing final apply.
fn new_gate(
    flags: Option<Vec<DirtyFlag>>,
    final_apply: FinalApply,
    counts: GateCounts,
) -> ConditionWithAccess {
    let gate = move || {
        let is_raised = |all: &Vec<_>| all.iter().any(DirtyFlag::is_raised);
        let opens = final_apply.is_missing() || flags.as_ref().is_none_or(is_raised);
        counts.count(opens);
        opens
    };
    let gate = IntoSystem::into_system(gate).with_name("lifecycle::has_unapplied_work");
    ConditionWithAccess::new(Box::new(gate))
}

fn is_gate(condition: &ConditionWithAccess) -> bool {
    let gate = new_gate(None, FinalApply::default(), GateCounts::default());
    condition.condition.system_type() == gate.condition.system_type()
}

/// Whether a schedule applies its systems' buffers at its end, which Bevy does not tell. If not,
/// its sync points also serve the run before, and none may be skipped.
#[derive(Clone, Debug, Default)]
struct FinalApply(Arc<AtomicU8>);

impl FinalApply {
    const DONE: u8 = 0;
    const DUE: u8 = 1;
    const MISSING: u8 = 2;

    /// A system to run after every sync point, and after all that may leave commands in the world's
    /// queue.
    fn witness(&self) -> ScheduleSystem {
        let state = self.clone();
        let witness = move |mut witness: Deferred<Flush>| {
            let state = witness.0.get_or_insert_with(|| state.clone());
            state.advance(Self::DONE, Self::DUE);
        };
        Box::new(IntoSystem::into_system(witness).with_name("lifecycle::witness_final_apply"))
    }

    /// The schedule orders all of these calls.
    fn advance(&self, from: u8, to: u8) {
        if self.0.load(Relaxed) == from {
            self.0.store(to, Relaxed);
        }
    }

    fn is_missing(&self) -> bool {
        self.advance(Self::DUE, Self::MISSING);
        self.0.load(Relaxed) == Self::MISSING
    }
}

/// A buffer that runs the commands which wait in the world's own queue. Without gates, the next
/// sync point that has any `Commands` to apply would. The witness's also notes the final apply.
#[derive(Default)]
struct Flush(Option<FinalApply>);

impl SystemBuffer for Flush {
    fn apply(&mut self, _: &SystemMeta, world: &mut World) {
        (self.0.iter()).for_each(|it| it.advance(FinalApply::DUE, FinalApply::DONE));
        world.flush();
    }

    fn queue(&mut self, _: &SystemMeta, _: DeferredWorld) {}
}

/// A system that only has that buffer.
fn flusher() -> ScheduleSystem {
    Box::new(IntoSystem::into_system(|_: Deferred<Flush>| {}).with_name("lifecycle::flush_world"))
}
