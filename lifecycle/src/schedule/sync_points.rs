//! Puts a gate on each sync point that only `#[deferred]` systems feed.

use core::{any::TypeId, iter};

use bevy_ecs::{
    prelude::*,
    schedule::{
        ConditionWithAccess, FixedBitSet, FlattenedDependencies, NodeId, ScheduleBuildError,
        ScheduleBuildPass, ScheduleGraph, SystemKey, SystemSetKey,
        graph::{DiGraph, Direction},
    },
    system::{Adapt, AdapterSystem, RunSystemError, SystemAccess},
    utils::DebugName,
};
use bevy_platform::{collections::HashMap, hash::FixedHasher};
use indexmap::IndexSet;

use super::probe;
use crate::journal::DirtyFlag;

/// Adds [`skip_idle_sync_points`](Self::skip_idle_sync_points) to [`Schedule`].
pub trait ScheduleExt: sealed::Sealed {
    /// Skips a sync point that Bevy inserted when no system ordered before it has unapplied work.
    ///
    /// Every system still sees the changes of all those ordered before it. A sync point that you
    /// placed always runs, and so does one that plain `Commands` or any other buffer feeds. Systems
    /// that are added later are covered. `LifecyclePlugin` calls this on an app's schedules.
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
    /// schedule.run(&mut world); // It costs one flag check.
    /// ```
    fn skip_idle_sync_points(&mut self);
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_ecs::schedule::Schedule {}
}

/// An empty set whose presence says that a schedule has the pass.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct SkipsIdleSyncPoints;

impl ScheduleExt for Schedule {
    fn skip_idle_sync_points(&mut self) {
        if !self.graph().system_sets.contains(SkipsIdleSyncPoints) {
            // Adding a set also triggers the rebuild that adding a pass does not.
            self.add_build_pass(GatePass::default())
                .configure_sets(SkipsIdleSyncPoints);
        }
    }
}

#[derive(Debug, Default)]
struct GatePass {
    /// For each system seen so far, its flags, or nothing if no flag speaks for its work.
    flags: HashMap<SystemKey, Option<Vec<DirtyFlag>>>,
}

impl GatePass {
    fn probe(&mut self, key: SystemKey, graph: &mut ScheduleGraph, world: &mut World) {
        self.flags.entry(key).or_insert_with(|| {
            let system = &mut graph.systems[key];
            // Whoever has the whole world asks for no sync point, but the next one runs its commands.
            let has_world = match system.access() {
                SystemAccess::None => false,
                SystemAccess::Shared(set) => set.combined_access().has_write_all(),
                SystemAccess::Exclusive => true,
            };
            if has_world {
                None
            } else if system.has_deferred() {
                probe::flags_of(system, world)
            } else {
                Some(Vec::new())
            }
        });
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
                conditions.retain(|it| it.condition.system_type() != gate_type());
            }
        }

        let (order, edges) = dependencies
            .toposort_and_graph()
            .map_err(ScheduleBuildError::FlatDependencySort)?;
        // For each node: the systems ordered before it or the node itself, and those of them whose
        // work a gated or certain sync point has dealt with by then.
        let mut histories: HashMap<SystemKey, (FixedBitSet, FixedBitSet)> = HashMap::default();
        for (place, &key) in order.iter().enumerate() {
            let mut before = FixedBitSet::with_capacity(order.len());
            let mut synced = before.clone();
            for earlier in edges.neighbors_directed(key, Direction::Incoming) {
                before.union_with(&histories[&earlier].0);
                synced.union_with(&histories[&earlier].1);
            }

            if graph.systems[key].system_type() != TypeId::of::<ApplyDeferred>() {
                self.probe(key, graph, world);
                before.insert(place);
            } else if !graph.hierarchy().contains_node(NodeId::System(key)) {
                let feeds = before
                    .difference(&synced)
                    .map(|place| self.flags[&order[place]].clone());
                if let Some(flags) = feeds.collect::<Option<Vec<_>>>()
                    && let Some(conditions) = graph.systems.get_conditions_mut(key)
                {
                    conditions.push(gate(flags.concat(), world));
                }
                synced.clone_from(&before);
            } else if !is_conditional(graph, NodeId::System(key)) {
                synced.clone_from(&before);
            }
            histories.insert(key, (before, synced));
        }
        Ok(())
    }
}

fn is_conditional(graph: &ScheduleGraph, node: NodeId) -> bool {
    let own = match node {
        NodeId::System(key) => graph.systems.has_conditions(key),
        NodeId::Set(key) => graph.system_sets.has_conditions(key),
    };
    own || (graph
        .hierarchy()
        .neighbors_directed(node, Direction::Incoming))
    .any(|set| is_conditional(graph, set))
}

/// A run condition that never runs the system it wraps. A function system would cost more than an
/// idle sync point does on one thread, and `System` has methods that depend on Bevy's features.
struct Gate(Box<[DirtyFlag]>);

impl Adapt<Noop> for Gate {
    type In = ();
    type Out = bool;

    #[inline]
    fn adapt(
        &mut self,
        (): (),
        _: impl FnOnce(()) -> Result<(), RunSystemError>,
    ) -> Result<bool, RunSystemError> {
        Ok(self.0.iter().any(DirtyFlag::is_raised))
    }
}

type Noop = bevy_ecs::system::FunctionSystem<fn(), (), (), fn()>;

fn gate_type() -> TypeId {
    TypeId::of::<AdapterSystem<Gate, Noop>>()
}

fn gate(flags: Vec<DirtyFlag>, world: &mut World) -> ConditionWithAccess {
    let nothing: Noop = IntoSystem::into_system((|| {}) as fn());
    let name = DebugName::borrowed("lifecycle::has_unapplied_work");
    let mut gate = ConditionWithAccess::new(Box::new(AdapterSystem::new(
        Gate(flags.into()),
        nothing,
        name,
    )));
    gate.access = gate.condition.initialize(world);
    gate
}
