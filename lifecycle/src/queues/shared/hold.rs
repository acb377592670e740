//! What a queue knows of the changes that its budget has held back.
//!
//! A budget by itself changes only when things land. So a change counts as *exposed* only once something
//! has been despawned outside the queue's flushes, while it was waiting.

use bevy_ecs::prelude::*;

use crate::{journal::Ration, orphans::Wait};

/// After this many flushes that have each left more than any before, a backlog keeps growing.
const RISES: u32 = 64;

/// It starts over whenever a flush has caught up.
#[derive(Default)]
pub(super) struct Hold {
    /// How many changes the last flush has left for its budget's sake. They are the oldest.
    held: usize,
    /// How many of the oldest are exposed.
    exposed: usize,
    wait: Option<Wait>,
    /// That at the end of the last flush.
    census: Census,
    peak: usize,
    rises: u32,
}

/// Differs after a despawn, which Bevy tells of only through the removal of each component.
#[derive(Default, PartialEq)]
struct Census {
    removals: usize,
    empty_entities: u32,
}

impl Census {
    fn of(world: &World) -> Self {
        let messages = world.removed_components().iter();
        Self {
            removals: messages.fold(0, |sum: usize, (_, it)| {
                sum.wrapping_add(it.oldest_message_count() + it.len())
            }),
            empty_entities: world.archetypes().empty().len(),
        }
    }
}

impl Hold {
    /// Tells a flush of the wait so far.
    #[inline]
    pub(super) fn begin(&mut self, world: &mut World, ration: &mut Ration) {
        if self.held > 0 && self.census != Census::of(world) {
            self.exposed = self.exposed.max(self.held);
        }
        if self.wait.is_none() && ration.pace.is_limited() {
            self.wait = Some(Wait {
                began: Some(world.increment_change_tick()),
            });
        }
        ration.exposed = self.exposed;
        ration.wait = self.wait;
    }

    /// Notes what a flush has left of the `len` changes that are queued now.
    pub(super) fn end(&mut self, world: &World, ration: &Ration, len: usize) {
        self.held = ration.due.min(len);
        if self.held == 0 {
            *self = Self::default();
        } else {
            self.exposed = ration.exposed;
            self.wait = ration.wait;
            self.census = Census::of(world);
        }
    }

    /// Notes that a flush has left `len` changes, and returns whether that keeps growing.
    pub(super) fn keeps_growing(&mut self, len: usize) -> bool {
        if self.held > 0 && len > self.peak {
            self.peak = len;
            self.rises += 1;
        }
        self.rises >= RISES
    }

    /// Notes the end of a pause. Of what no flush has seen, nothing is known but that it has waited.
    pub(super) fn resume(&mut self, len: usize) {
        if len > self.held {
            self.exposed = len;
            self.wait.get_or_insert_default();
        }
    }
}
