//! Entities whose `DespawnAfter` has run out, on their way to the next flush.

use core::mem;

use bevy_ecs::prelude::*;

use super::{DespawnQueue, Registry, Roster};
use crate::{journal::Retention, lifetime::DespawnAfter, resident};

/// A world's list of them.
#[derive(Default)]
pub(crate) struct Expired {
    entities: Vec<Entity>,
    retention: Retention,
}

impl Expired {
    /// Lets `find` add to the world's list, and returns whether that holds any.
    pub(crate) fn collect(
        world: &mut World,
        find: impl FnOnce(&mut World, &mut Vec<Entity>),
    ) -> bool {
        Self::lend(world, |world, expired| {
            find(world, &mut expired.entities);
            let limit = expired.retention.note_flush(expired.entities.len());
            if limit.is_some_and(|it| expired.entities.capacity() * size_of::<Entity>() > it) {
                expired.entities.shrink_to_fit();
            }
            !expired.is_empty()
        })
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// Hands each entity to the recycling queue that made it, or else to the [`DespawnQueue`]. A
    /// staged change may have cancelled or restarted its lifetime by now.
    pub(super) fn end(world: &mut World) {
        Self::lend(world, |world, Self { entities, .. }| {
            entities.retain(|&it| world.get(it).is_some_and(DespawnAfter::has_run_out));
            Roster::retire_own(world, entities);
            let mut queue = world.get_resource_or_init::<DespawnQueue>();
            for entity in entities.drain(..) {
                let journal = queue.0.record();
                journal.despawn(entity);
                journal.note_source("DespawnAfter", None);
            }
        });
    }

    fn lend<R>(world: &mut World, action: impl FnOnce(&mut World, &mut Self) -> R) -> R {
        let mut expired = resident::with(world, |it: &mut Registry| mem::take(&mut it.expired));
        let result = action(world, &mut expired);
        resident::with(world, |it: &mut Registry| it.expired = expired);
        result
    }
}
