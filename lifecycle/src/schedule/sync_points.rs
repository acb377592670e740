//! Puts a gate on each sync point that only `#[deferred]` systems feed.

use core::{any::TypeId, iter};

use bevy_ecs::{
    prelude::*,
    schedule::{
        FixedBitSet, FlattenedDependencies, InternedScheduleLabel, NodeId, ScheduleBuildError,
        ScheduleBuildPass, ScheduleGraph, SystemKey, SystemSetKey, SystemWithAccess,
        graph::{DiGraph, Direction},
    },
    system::{ScheduleSystem, SystemAccess},
};
use bevy_platform::{collections::HashMap, hash::FixedHasher};
use indexmap::IndexSet;

use super::{
    gate::{self, FinalApply},
    probe,
};
use crate::{
    journal::DirtyFlag,
    report::{self, Turns, reasons},
};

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
            self.add_build_pass(GatePass::new(self.label()))
                .configure_sets(SkipsIdleSyncPoints);
        }
    }
}

/// What a system can leave for a sync point to do.
#[derive(Debug)]
enum Feed {
    /// Only what these flags tell of.
    Flagged(Vec<DirtyFlag>),
    /// It has other buffers, or a `DeferredWorld`. Either can leave commands in the world's own
    /// queue, which a sync point runs only by way of some system's `Commands`.
    Unknown,
    /// An exclusive system, which runs its own commands.
    Exclusive,
}

impl Feed {
    fn of(system: &mut SystemWithAccess, world: &mut World) -> Self {
        match system.access() {
            SystemAccess::Exclusive if probe::is_combined(system) => Self::Unknown,
            SystemAccess::Exclusive => Self::Exclusive,
            SystemAccess::Shared(set) if set.combined_access().has_write_all() => Self::Unknown,
            _ if system.has_deferred() => {
                probe::flags_of(system, world).map_or(Self::Unknown, Self::Flagged)
            }
            _ => Self::Flagged(Vec::new()),
        }
    }

    fn flags(&self) -> Option<&[DirtyFlag]> {
        match self {
            Self::Flagged(flags) => Some(flags),
            Self::Unknown | Self::Exclusive => None,
        }
    }
}

/// Sets of systems, by their place in the order, as of one node.
#[derive(Default)]
struct History {
    /// Those that are ordered before the node, and the node itself.
    before: FixedBitSet,
    /// Those whose work a gated or certain sync point has dealt with.
    synced: FixedBitSet,
}

/// What to add to a schedule.
#[derive(Default)]
struct Gates {
    /// Every sync point, with the flags of one that may be skipped.
    sync_points: Vec<(SystemKey, Option<Vec<DirtyFlag>>, Turns)>,
    /// The systems whose feed is unknown.
    unknown: Vec<SystemKey>,
    /// Each sync point before a gate that has an unknown feed, and the systems of those.
    flushes: Vec<(SystemKey, Vec<SystemKey>)>,
}

#[derive(Debug)]
struct GatePass {
    schedule: InternedScheduleLabel,
    feeds: HashMap<SystemKey, Feed>,
    /// Our own systems. Like Bevy's sync points, they stay in the graph from one build to the next.
    flushers: Vec<SystemKey>,
    witness: Option<(SystemKey, FinalApply)>,
}

impl GatePass {
    fn new(schedule: InternedScheduleLabel) -> Self {
        Self {
            schedule,
            feeds: HashMap::default(),
            flushers: Vec::new(),
            witness: None,
        }
    }

    /// For the report: one of our systems among those that feed a sync point, and why that always runs.
    fn describe(
        &self,
        graph: &ScheduleGraph,
        systems: &[SystemKey],
        is_automatic: bool,
    ) -> Option<(String, Option<String>)> {
        let name = |key: SystemKey| match reasons::has_names() {
            true => format!("`{}`", graph.systems[key].name().shortname()),
            false => "a system (Bevy's `debug` feature names it)".to_owned(),
        };
        let is_ours = |key: &SystemKey| self.feeds[key].flags().is_some_and(|it| !it.is_empty());
        let after = name(systems.iter().copied().rfind(is_ours)?);
        let obstacle = systems.iter().find_map(|&key| match self.feeds[&key] {
            Feed::Flagged(_) => None,
            Feed::Unknown => Some(format!(
                "{} has plain `Commands` or another buffer: put `#[deferred]` on it",
                name(key)
            )),
            Feed::Exclusive => Some(format!("{} is exclusive: order it elsewhere", name(key))),
        });
        let placed = || "it was placed by hand: let Bevy insert it".to_owned();
        Some((after, obstacle.or_else(|| (!is_automatic).then(placed))))
    }

    fn plan(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        order: &[SystemKey],
        edges: &DiGraph<SystemKey>,
    ) -> Gates {
        report::forget_sync_points(world, self.schedule);
        let mut plan = Gates::default();
        let mut unknown_feeds = Vec::new();
        let mut before_gates = FixedBitSet::new();
        let mut histories: HashMap<SystemKey, History> = HashMap::default();
        for (place, &key) in order.iter().enumerate() {
            let mut history = History::default();
            for earlier in edges.neighbors_directed(key, Direction::Incoming) {
                history.before.union_with(&histories[&earlier].before);
                history.synced.union_with(&histories[&earlier].synced);
            }

            let (node, system) = (NodeId::System(key), &mut graph.systems[key]);
            if system.system_type() != TypeId::of::<ApplyDeferred>() {
                let feed = (self.feeds.entry(key)).or_insert_with(|| Feed::of(system, world));
                plan.unknown
                    .extend(matches!(feed, Feed::Unknown).then_some(key));
                history.before.grow_and_insert(place);
            } else {
                let places = || history.before.difference(&history.synced);
                let feed = |place: usize| &self.feeds[&order[place]];
                let is_automatic = !graph.hierarchy().contains_node(node);
                let flags = places()
                    .map(|it| feed(it).flags())
                    .collect::<Option<Vec<_>>>();
                let flags = flags.filter(|_| is_automatic).map(|it| it.concat());
                if flags.is_some() {
                    before_gates.union_with(&history.before);
                }
                let describe = || {
                    self.describe(
                        graph,
                        &places().map(|it| order[it]).collect::<Vec<_>>(),
                        is_automatic,
                    )
                };
                let turns = report::note_sync_point(world, self.schedule, describe);
                plan.sync_points.push((key, flags, turns));
                if is_automatic || !is_conditional(graph, node) {
                    let unknown = places().filter(|&it| matches!(feed(it), Feed::Unknown));
                    unknown_feeds.push((key, unknown.collect::<Vec<_>>()));
                    history.synced.clone_from(&history.before);
                }
            }
            histories.insert(key, history);
        }
        for (sync_point, places) in unknown_feeds {
            if places.iter().any(|&it| before_gates.contains(it)) {
                let systems = places.into_iter().map(|it| order[it]).collect();
                plan.flushes.push((sync_point, systems));
            }
        }
        plan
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
                conditions.retain(|it| !gate::is_gate(it));
            }
        }

        let (order, edges) = dependencies
            .toposort_and_graph()
            .map_err(ScheduleBuildError::FlatDependencySort)?;
        let plan = self.plan(world, graph, order, edges);
        if plan.sync_points.iter().all(|(_, flags, _)| flags.is_none()) {
            return Ok(());
        }

        let (witness, final_apply) = self.witness.get_or_insert_with(|| {
            let final_apply = FinalApply::default();
            (add_helper(graph, final_apply.witness()), final_apply)
        });
        for system in plan.unknown {
            dependencies.add_edge(system, *witness);
        }
        for (sync_point, flags, turns) in plan.sync_points {
            dependencies.add_edge(sync_point, *witness);
            if let Some(conditions) = graph.systems.get_conditions_mut(sync_point) {
                conditions.push(gate::new(flags, final_apply.clone(), turns, world));
            }
        }
        for (place, (sync_point, systems)) in plan.flushes.into_iter().enumerate() {
            if place == self.flushers.len() {
                self.flushers.push(add_helper(graph, gate::flusher()));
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
