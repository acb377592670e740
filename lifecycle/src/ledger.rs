//! What a world remembers from one flush to the next.

use core::{
    any::TypeId,
    mem,
    panic::Location,
    sync::atomic::{AtomicUsize, Ordering},
};
use std::sync::Arc;

use bevy_ecs::{prelude::*, resource::IsResource};
use bevy_platform::{cell::SyncCell, collections::HashSet};

#[cfg(feature = "perf-counters")]
use crate::FlushCounters;
use crate::{bundle::Merger, flagged::Flagged, plan::Planner};

#[derive(Resource, Default)]
pub(crate) struct Ledger {
    /// A flush takes these two out while it uses them, so a nested one makes its own.
    pub(crate) planner: Option<Box<Planner>>,
    pub(crate) merger: Option<SyncCell<Box<Merger>>>,
    /// The tuples that hold a component twice, and so are no bundles.
    pub(crate) repeating: HashSet<TypeId>,
    pub(crate) orphans: Orphans,
    /// The system, line and operation of each dead-target warning so far.
    pub(crate) warned: HashSet<(&'static str, &'static Location<'static>, &'static str)>,
    /// How many queues hold work that came under a budget, or during their own flush.
    pub(crate) backlogs: Arc<AtomicUsize>,
    /// Despawn targets whose spawn may be in one of those backlogs.
    pub(crate) waiting: Vec<Entity>,
    /// Whether a flush may have spawned some of them: one is under way, or ended in a panic.
    pub(crate) landing: bool,
    /// The resource queues that are being flushed. The resource itself may be replaced meanwhile.
    pub(crate) flushing: Vec<TypeId>,
    #[cfg(feature = "perf-counters")]
    pub(crate) counters: FlushCounters,
    /// The sum of all that resets have taken out of `counters`.
    #[cfg(feature = "perf-counters")]
    pub(crate) before_reset: FlushCounters,
}

impl Ledger {
    /// Lends the world's ledger, which is created on first use.
    #[inline]
    pub(crate) fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        match world.get_resource_mut::<Self>() {
            Some(ledger) => action(ledger.into_inner()),
            None => Self::with_new(world, action),
        }
    }

    #[cold]
    fn with_new<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        if can_hold::<Self>(world) {
            action(world.get_resource_or_init::<Self>().into_inner())
        } else {
            action(&mut Self::default())
        }
    }

    pub(crate) fn is_flushing<R: Resource>(&self) -> bool {
        self.flushing.contains(&TypeId::of::<R>())
    }

    pub(crate) fn has_backlog(&self) -> bool {
        self.backlogs.load(Ordering::Acquire) > 0
    }
}

/// After `World::clear_entities`, Bevy still takes the old id for the entity of each resource that
/// the world had, and panics or changes a stranger if that resource is inserted again.
pub(crate) fn can_hold<R: Resource>(world: &World) -> bool {
    let Some(id) = world.component_id::<R>() else {
        return true;
    };
    world.resource_entities().get(id).is_none_or(|entity| {
        (world.get::<IsResource>(entity)).is_some_and(|it| it.resource_component_id() == id)
    })
}

/// Ids that were reserved for spawns that will never happen.
///
/// Freeing an id needs the world, which a dropped recorder does not have, so the next flush does it.
#[derive(Clone, Default)]
pub(crate) struct Orphans(Arc<Flagged<Vec<Entity>>>);

impl Orphans {
    pub(crate) fn adopt(&self, ids: impl IntoIterator<Item = Entity>) {
        self.0.update(|orphans| orphans.extend(ids));
    }

    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.0.is_raised()
    }

    /// Spawns and despawns each id. Freeing it alone would not raise its generation, and a copy
    /// that the user kept would come to name another entity.
    #[cold]
    pub(crate) fn free(&self, world: &mut World) {
        for id in self.0.update(mem::take) {
            if let Ok(entity) = world.spawn_empty_at(id) {
                entity.despawn();
            }
        }
    }
}
