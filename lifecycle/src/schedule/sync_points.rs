//! Puts a gate on each sync point that only `#[deferred]` systems feed.

use core::iter;

use bevy_ecs::{
    prelude::*,
    schedule::{
        FlattenedDependencies, InternedScheduleLabel, NodeId, ScheduleBuildError,
        ScheduleBuildPass, ScheduleGraph, SystemKey, SystemSetKey, graph::DiGraph,
    },
    system::ScheduleSystem,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

use super::{
    feeds::Feeds,
    gate::{self, FinalApply},
};

/// The pass that adds the gates each time a schedule is built.
#[derive(Debug)]
pub(super) struct GatePass {
    schedule: InternedScheduleLabel,
    feeds: Feeds,
    /// Our own systems. Like Bevy's sync points, they stay in the graph from one build to the next.
    flushers: Vec<SystemKey>,
    witness: Option<(SystemKey, FinalApply)>,
}

impl GatePass {
    pub(super) fn new(schedule: InternedScheduleLabel) -> Self {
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
                conditions.retain(|it| !gate::is_gate(it));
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
                let mut gate = gate::new(flags, final_apply.clone(), counts);
                gate.access = gate.condition.initialize(world);
                conditions.push(gate);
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
