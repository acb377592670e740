//! What a world remembers from one flush to the next.

use core::{any::TypeId, panic::Location};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_platform::{
    cell::SyncCell,
    collections::{HashMap, HashSet},
};

#[cfg(feature = "perf-counters")]
use crate::report::{Sites, counters::FlushCounters};
use crate::{
    abandoned::Abandoned,
    bundle::{Merger, ParentPlace},
    orphans::Scope,
    plan::Planner,
    resident,
    waiting::Waiting,
};

/// The one resource that holds it all. Each field belongs to the module that its type is from.
#[derive(Resource)]
pub(crate) struct Ledger {
    /// Spare planners. A flush takes one out while it plans, so a nested flush gets its own.
    #[expect(clippy::vec_box, reason = "each batch moves one out and in")]
    pub(crate) planners: Vec<Box<Planner>>,
    /// `None` before its first use, and while a flush has taken it out.
    pub(crate) merger: Option<SyncCell<Box<Merger>>>,
    /// The tuples that hold a component twice, and so are no bundles.
    pub(crate) repeating: HashSet<TypeId>,
    pub(crate) abandoned: Abandoned,
    /// The scope of the innermost flush that has a rule for orphans.
    pub(crate) orphan_scope: Option<Scope>,
    /// The children that a scope has left to the next, because it ended in a panic.
    pub(crate) doomed: Vec<Entity>,
    /// Whether some of Bevy's commands have been dropped for a dead parent. Their ids never come.
    pub(crate) has_lost_ids: bool,
    pub(crate) parent_places: HashMap<TypeId, ParentPlace>,
    /// The system, line and operation of each dead-target warning so far.
    pub(crate) warned: HashSet<(&'static str, &'static Location<'static>, &'static str)>,
    pub(crate) waiting: Arc<Waiting>,
    /// The resource queues that are being flushed. The resource itself may be replaced meanwhile.
    pub(crate) flushing: Vec<TypeId>,
    #[cfg(feature = "perf-counters")]
    pub(crate) counters: FlushCounters,
    /// The sum of all that resets have taken out of `counters`.
    #[cfg(feature = "perf-counters")]
    pub(crate) before_reset: FlushCounters,
    #[cfg(feature = "perf-counters")]
    pub(crate) sites: Sites,
}

impl FromWorld for Ledger {
    fn from_world(world: &mut World) -> Self {
        Self {
            planners: Vec::new(),
            merger: None,
            repeating: HashSet::new(),
            abandoned: Abandoned::new(world),
            orphan_scope: None,
            doomed: Vec::new(),
            has_lost_ids: false,
            parent_places: HashMap::new(),
            warned: HashSet::new(),
            waiting: Arc::default(),
            flushing: Vec::new(),
            #[cfg(feature = "perf-counters")]
            counters: FlushCounters::default(),
            #[cfg(feature = "perf-counters")]
            before_reset: FlushCounters::default(),
            #[cfg(feature = "perf-counters")]
            sites: Sites::default(),
        }
    }
}

impl Ledger {
    #[inline]
    pub(crate) fn get(world: &World) -> Option<&Self> {
        resident::get(world)
    }

    /// Lends the world's ledger, which is created on first use.
    #[inline]
    pub(crate) fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        resident::with(world, action)
    }

    pub(crate) fn is_flushing(&self, resource: TypeId) -> bool {
        self.flushing.contains(&resource)
    }
}
