//! What a world remembers from one flush to the next.

use core::any::TypeId;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_platform::collections::{HashMap, HashSet};

use crate::{
    apply::{Planner, Waiting, orphans::Orphans},
    buffer::{Abandoned, Anatomy, Site},
    compat::resident,
    report::{FlushCounters, Sites, SyncPoint},
};

/// The one resource that holds it all. Each field belongs to the module that its type is from.
#[derive(Resource, Default)]
pub(crate) struct Ledger {
    /// `None` while a batch has taken it out, so that a nested flush gets its own.
    pub(crate) planner: Option<Box<Planner>>,
    pub(crate) anatomies: HashMap<TypeId, Arc<Anatomy>>,
    pub(crate) abandoned: Option<Abandoned>,
    pub(crate) orphans: Orphans,
    /// Each call that has been warned of for a dead entity.
    pub(crate) warned: HashSet<Site>,
    pub(crate) waiting: Arc<Waiting>,
    /// The resource queues that are being flushed. The resource itself may be replaced meanwhile.
    pub(crate) flushing: Vec<TypeId>,
    /// Since the last reset, and since the last frame.
    pub(crate) counters: [FlushCounters; 2],
    pub(crate) sites: Sites,
    pub(crate) sync_points: Vec<SyncPoint>,
}

impl Ledger {
    pub(crate) fn get(world: &World) -> Option<&Self> {
        resident::get(world)
    }

    /// Lends the world's ledger, which is created on first use.
    pub(crate) fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        resident::with(world, action)
    }

    /// The world's list of ids whose spawns have been dropped.
    pub(crate) fn abandoned(world: &mut World) -> Abandoned {
        let new = Abandoned::new(world);
        Self::with(world, |it| it.abandoned.get_or_insert(new).clone())
    }
}
