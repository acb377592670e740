//! The order in which entities leave their tables most cheaply: last row first.
//!
//! Bevy fills a vacated row with the table's last one. Going from the back, that move is often
//! unnecessary, and memory is walked in one direction.

use core::mem;

use bevy_ecs::entity::EntityLocation;

/// The most changes in a batch, whose places must fit 24 bits.
pub(super) const MAX_BATCH: usize = 1 << 24;

/// For each change of a batch, its archetype and row, inverted, and then its place in the call order.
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
