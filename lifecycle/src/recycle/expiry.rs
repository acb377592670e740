//! Entities whose `DespawnAfter` has run out, on their way to the next flush.

use core::mem;

use bevy_ecs::prelude::*;

use super::{Roster, lifetime::DespawnAfter};
use crate::{
    buffer::{Call, End, Origin, Retention, Shape},
    compat::resident,
    queues::{DespawnQueue, Registry},
};

/// What the report shows these despawns as.
const EXPIRY: Call = Call {
    origin: &Origin {
        system: "DespawnAfter",
        relaxed: false,
    },
    ..Call::new(Shape::DESPAWN, None)
};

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
            if expired.retention.releases(size_of_val(&*expired.entities)) {
                expired.entities.shrink_to_fit();
            }
            !expired.is_empty()
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// Hands each entity to the recycling queue that made it, or else to the [`DespawnQueue`]. A
    /// staged change may have cancelled or restarted its lifetime by now.
    pub(crate) fn end(world: &mut World) {
        Self::lend(world, |world, Self { entities, .. }| {
            entities.retain(|&it| world.get(it).is_some_and(DespawnAfter::has_run_out));
            Roster::retire_own(world, entities);
            let mut queue = world.get_resource_or_init::<DespawnQueue>();
            for entity in entities.drain(..) {
                queue.0.record(&EXPIRY).push_list(Some(entity), End);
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

/// A lifetime that is only required or kept would end the next value of a retired entity at once.
pub(super) fn restart(world: &mut World, retired: &[Entity]) {
    for &entity in retired {
        if let Some(mut lifetime) = world.get_mut::<DespawnAfter>(entity) {
            lifetime.restart();
        }
    }
}
