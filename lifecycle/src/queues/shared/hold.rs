//! What a queue knows of the changes that its budget has held back.
//!
//! A budget by itself changes only when things land. So the changes count as *exposed* only once
//! something else has happened between two flushes, as it does in any running game.

use bevy_ecs::{change_detection::Tick, prelude::*};

use crate::{
    journal::Ration,
    orphans::{OnDeadParent, Wait},
};

/// After this many flushes that have each left more than any before, a backlog keeps growing.
const RISES: u32 = 64;

/// The state of a queue that is behind. It starts over whenever a flush has caught up.
#[derive(Default)]
pub(super) struct Hold {
    /// How many changes the last flush has left for its budget's sake.
    held: usize,
    is_exposed: bool,
    wait: Option<Wait>,
    /// The census at the end of the last flush.
    census: Census,
    peak: usize,
    rises: u32,
}

/// A few numbers that differ once a system has run, or something has been despawned. Bevy tells of
/// the latter only through the removal of each component.
#[derive(Default, PartialEq)]
struct Census {
    tick: Tick,
    removals: usize,
    empty_entities: Option<(u32, Entity)>,
}

impl Census {
    fn of(world: &World) -> Self {
        let (messages, empty) = (
            world.removed_components().iter(),
            world.archetypes().empty(),
        );
        Self {
            tick: world.read_change_tick(),
            removals: messages.fold(0, |sum: usize, (_, it)| {
                sum.wrapping_add(it.oldest_message_count() + it.len())
            }),
            empty_entities: empty.entities().last().map(|it| (empty.len(), it.id())),
        }
    }
}

impl Hold {
    /// Tells a flush of the wait so far.
    #[inline]
    pub(super) fn begin(&mut self, world: &mut World, ration: &mut Ration) {
        if self.held > 0 && !self.is_exposed {
            self.is_exposed = ration.due > self.held
                || OnDeadParent::despawns(world)
                || self.census != Census::of(world);
        }
        if self.wait.is_none() && ration.pace.is_limited() {
            self.wait = Some(Wait {
                began: Some(world.increment_change_tick()),
            });
        }
        ration.is_exposed = self.is_exposed;
        ration.wait = self.wait;
    }

    /// Notes what a flush has left of the `len` changes that are queued now.
    pub(super) fn end(&mut self, world: &World, ration: &Ration, len: usize) {
        self.held = ration.due.min(len);
        self.is_exposed = ration.is_exposed;
        self.wait = ration.wait;
        if self.held == 0 {
            *self = Self::default();
        } else if !self.is_exposed {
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

    /// Notes the end of a pause. Of what no flush has seen, nothing is known but that it has
    /// waited.
    pub(super) fn resume(&mut self, len: usize) {
        if len > self.held {
            self.is_exposed = true;
            self.wait.get_or_insert_default();
        }
    }
}
