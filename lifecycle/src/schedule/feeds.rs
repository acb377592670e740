//! Works out which systems *feed* each sync point, by leaving work for it, and so whether a few
//! flags can tell that it has nothing to do.

use core::any::TypeId;

use bevy_ecs::{
    prelude::*,
    schedule::{
        FixedBitSet, InternedScheduleLabel, NodeId, ScheduleGraph, SystemKey, SystemWithAccess,
        graph::{DiGraph, Direction},
    },
    system::SystemAccess,
};
use bevy_platform::collections::HashMap;

use crate::{
    compat::{DirtyFlag, HAS_NAMES, probe},
    report::{self, GateCounts},
};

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
    /// The systems that are ordered before the node, and the node itself.
    before: FixedBitSet,
    /// The systems whose work a gated or certain sync point has dealt with.
    synced: FixedBitSet,
}

/// What to add to a schedule.
#[derive(Default)]
pub(super) struct Gates {
    /// Every sync point, with the flags of one that may be skipped.
    pub(super) sync_points: Vec<(SystemKey, Option<Vec<DirtyFlag>>, GateCounts)>,
    /// The systems whose feed is unknown.
    pub(super) unknown: Vec<SystemKey>,
    /// Each sync point before a gate that has an unknown feed, and the systems of those.
    pub(super) flushes: Vec<(SystemKey, Vec<SystemKey>)>,
}

/// The feed of each system of one schedule. It is kept from one build to the next.
#[derive(Debug, Default)]
pub(super) struct Feeds(HashMap<SystemKey, Feed>);

impl Feeds {
    /// Finds the gates for the systems in `order`, which is sorted by `edges`.
    pub(super) fn plan(
        &mut self,
        world: &mut World,
        schedule: InternedScheduleLabel,
        graph: &mut ScheduleGraph,
        order: &[SystemKey],
        edges: &DiGraph<SystemKey>,
    ) -> Gates {
        report::forget_sync_points(world, schedule);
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
                let feed = (self.0.entry(key)).or_insert_with(|| Feed::of(system, world));
                (plan.unknown).extend(matches!(feed, Feed::Unknown).then_some(key));
                history.before.grow_and_insert(place);
            } else {
                let places = || history.before.difference(&history.synced);
                let feed = |place: usize| &self.0[&order[place]];
                let is_automatic = !graph.hierarchy().contains_node(node);
                let flags: Option<Vec<_>> = places().map(|it| feed(it).flags()).collect();
                let flags = flags.filter(|_| is_automatic).map(|it| it.concat());
                if flags.is_some() {
                    before_gates.union_with(&history.before);
                }
                let systems = || places().map(|it| order[it]).collect::<Vec<_>>();
                let describe = || self.describe(graph, &systems(), is_automatic);
                let counts = report::note_sync_point(world, schedule, describe);
                plan.sync_points.push((key, flags, counts));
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

    /// For the report: one of our systems among those that feed a sync point, and why that always
    /// runs.
    fn describe(
        &self,
        graph: &ScheduleGraph,
        systems: &[SystemKey],
        is_automatic: bool,
    ) -> Option<(String, Option<String>)> {
        let name = |key: SystemKey| match HAS_NAMES {
            true => format!("`{}`", graph.systems[key].name().shortname()),
            false => "a system".to_owned(),
        };
        let is_ours = |key: &SystemKey| self.0[key].flags().is_some_and(|it| !it.is_empty());
        let after = name(systems.iter().copied().rfind(is_ours)?);
        let obstacle = systems.iter().find_map(|&key| match self.0[&key] {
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
}

fn is_conditional(graph: &ScheduleGraph, node: NodeId) -> bool {
    let own = match node {
        NodeId::System(key) => graph.systems.has_conditions(key),
        NodeId::Set(key) => graph.system_sets.has_conditions(key),
    };
    let mut sets = (graph.hierarchy()).neighbors_directed(node, Direction::Incoming);
    own || sets.any(|set| is_conditional(graph, set))
}
