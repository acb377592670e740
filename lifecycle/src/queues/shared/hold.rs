//! What a queue knows of the changes that its budget has held back.
//!
//! A budget by itself changes only when things land. So the changes count as *exposed* only once
//! something else has happened between two flushes, as it does in any running game.

use bevy_ecs::{change_detection::Tick, prelude::*};

use crate::apply::orphans::{OnDeadParent, Wait};

/// After this many flushes that have each left more than any before, a backlog keeps growing.
const RISES: u32 = 64;

/// The state of a queue that is behind. It starts over whenever a flush has caught up.
#[derive(Default)]
pub(super) struct Hold {
    /// How many changes the last flush has left for its budget's sake.
    held: usize,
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
        let messages = world.removed_components().iter();
        let empty = world.archetypes().empty();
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
    /// Lends the wait so far to a flush that finds so many changes `due`.
    pub(super) fn begin(&mut self, world: &mut World, due: usize, limited: bool) -> Option<Wait> {
        let is_quiet = || !OnDeadParent::despawns(world) && self.census == Census::of(world);
        match self.wait.take() {
            Some(Wait::Sheltered(_, began)) if due > self.held || !is_quiet() => {
                Some(Wait::Exposed(Some(began)))
            }
            None if limited => Some(Wait::Sheltered([].into(), world.increment_change_tick())),
            wait => wait,
        }
    }

    /// Notes that the flush has left so many of those.
    pub(super) fn end(&mut self, world: &World, wait: Option<Wait>, held: usize) {
        (self.wait, self.held) = (wait.filter(|_| held > 0), held);
        match self.wait {
            None => *self = Self::default(),
            Some(Wait::Sheltered(..)) => self.census = Census::of(world),
            Some(Wait::Exposed(_)) => {}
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
            self.wait = Some(Wait::Exposed(match self.wait {
                Some(Wait::Sheltered(_, began)) => Some(began),
                Some(Wait::Exposed(began)) => began,
                None => None,
            }));
        }
    }
}
