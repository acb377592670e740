//! A world's scratch space for one batch at a time.

use core::mem;

use bevy_ecs::{entity::EntityLocation, prelude::*};

use super::Plan;
use crate::{buffer::Retention, ledger::Ledger};

/// About how much its lists take for one entity.
const BYTES_EACH: usize = 24;

/// It keeps a bit for each entity, a few bytes for each archetype, and lists that grow with the
/// batch.
#[derive(Default)]
pub(crate) struct Planner {
    pub(super) order: RowOrder,
    pub(super) despawns: Plan,
    retention: Retention,
}

impl Planner {
    /// Lends the world's planner for a batch of up to so many `changes`.
    pub(super) fn lend<R>(
        world: &mut World,
        changes: usize,
        action: impl FnOnce(&mut World, &mut Self) -> R,
    ) -> R {
        let mut planner = Ledger::with(world, |it| it.planner.take()).unwrap_or_default();
        planner.despawns.descendants = 0;
        let result = action(world, &mut planner);
        if (planner.retention).releases((changes + planner.despawns.descendants) * BYTES_EACH) {
            (planner.order, planner.despawns) = Default::default();
        }
        Ledger::with(world, |ledger| ledger.planner = Some(planner));
        result
    }

    /// Counts the distinct `targets` that are alive.
    pub(crate) fn count_alive(world: &mut World, targets: impl Iterator<Item = Entity>) -> usize {
        Self::lend(world, 0, |world, planner| {
            let marks = &mut planner.despawns.marks;
            marks.clear();
            let is_new = |&it: &Entity| world.entities().contains_spawned(it) && marks.insert(it);
            targets.filter(is_new).count()
        })
    }
}

/// The most changes in a batch, whose places must fit 24 bits.
pub(super) const MAX_BATCH: usize = 1 << 24;

/// The order in which entities leave their tables most cheaply: last row first. Bevy fills a vacated
/// row with the table's last one. Going from the back, that move is often unnecessary, and memory is
/// walked in one direction.
///
/// It holds, for each change of a batch, its archetype and row, inverted, and then its place in the call order.
/// So changes to one entity keep their order, and those to dead entities come last.
#[derive(Default)]
pub(super) struct RowOrder(Vec<u64>);

impl RowOrder {
    /// Adds the next change, given where its entity is.
    pub(super) fn push(&mut self, location: Option<EntityLocation>) {
        let position = location.map_or(0, |it| {
            // What does not fit its bits only makes for a worse order.
            (it.archetype_id.index() as u64 % 0xffff + 1) << 24
                | it.archetype_row.index() as u64 & 0xff_ffff
        });
        self.0.push(!position << 24 | self.0.len() as u64);
    }

    /// Reorders the changes that were pushed, and starts over.
    pub(super) fn arrange(&mut self, mut swap: impl FnMut(usize, usize)) {
        self.0.sort_unstable();
        // Follows the cycles of the permutation.
        for start in 0..self.0.len() {
            let mut place = start;
            while let source = mem::replace(&mut self.0[place], place as u64) as usize % MAX_BATCH
                && source != start
            {
                swap(place, source);
                place = source;
            }
        }
        self.0.clear();
    }
}
