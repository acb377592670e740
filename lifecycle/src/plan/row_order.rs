//! The order in which entities leave their tables most cheaply: last row first.
//!
//! Bevy fills a vacated row with the table's last one. Going from the back, that move is often
//! unnecessary, and memory is walked in one direction.

use bevy_ecs::{
    entity::{Entity, EntityLocation},
    world::World,
};

/// The memory for sorting, which grows with the batch.
#[derive(Default)]
pub(super) struct SortKeys {
    /// The inverted position in the high half, the change's index in the low half.
    keys: Vec<u64>,
    /// For each position, one more than the index of its change.
    slots: Vec<u32>,
}

impl SortKeys {
    pub(super) fn heap_bytes(&self) -> usize {
        self.keys.capacity() * size_of::<u64>() + self.slots.capacity() * size_of::<u32>()
    }
}

/// Sorts the changes of a batch by archetype and row. Changes to one entity keep their order, and
/// those to dead entities come last.
#[derive(Default)]
pub(crate) struct RowOrder {
    /// For each archetype, the position of its first row, or zero before it is met.
    starts: Vec<u32>,
    met: Vec<u32>,
    rows: u32,
    dead: usize,
    pub(super) lists: SortKeys,
}

impl RowOrder {
    pub(super) fn reset(&mut self, world: &World) {
        self.lists.keys.clear();
        for archetype in self.met.drain(..) {
            self.starts[archetype as usize] = 0;
        }
        self.starts.resize(world.archetypes().len(), 0);
        self.rows = 0;
        self.dead = 0;
    }

    #[inline]
    pub(super) fn reserve(&mut self, additional: usize) {
        self.lists.keys.reserve(additional);
    }

    /// Adds the next change, given where its entity is.
    #[inline]
    pub(super) fn push(&mut self, world: &World, location: Option<EntityLocation>) {
        let position = match location {
            Some(location) => {
                let start = &mut self.starts[location.archetype_id.index()];
                if *start == 0 {
                    *start = self.rows + 1;
                    self.rows += world.archetypes()[location.archetype_id].len();
                    self.met.push(location.archetype_id.index() as u32);
                }
                *start + location.archetype_row.index_u32()
            }
            None => {
                self.dead += 1;
                0
            }
        };
        let index = self.lists.keys.len() as u64;
        self.lists.keys.push(u64::from(!position) << 32 | index);
    }

    /// Reorders the changes that were pushed, and returns how many have a living target.
    /// `swap_values` is for changes that have any.
    pub(super) fn arrange(
        &mut self,
        targets: &mut [Entity],
        swap_values: Option<impl FnMut(usize, usize)>,
    ) -> usize {
        debug_assert_eq!(self.lists.keys.len(), targets.len());
        if self.lists.keys.is_sorted_by(|a, b| a > b) {
            // Query order.
            targets.reverse();
            if let Some(mut swap) = swap_values {
                (0..targets.len() / 2).for_each(|place| swap(place, targets.len() - 1 - place));
            }
        } else if !self.lists.keys.is_sorted() {
            if !self.sort_by_scattering() {
                self.lists.keys.sort_unstable();
            }
            if let Some(mut swap) = swap_values {
                self.permute(|a, b| {
                    targets.swap(a, b);
                    swap(a, b);
                });
            } else {
                for key in &mut self.lists.keys {
                    *key = targets[*key as u32 as usize].to_bits();
                }
                for (target, &bits) in targets.iter_mut().zip(&self.lists.keys) {
                    *target = Entity::from_bits(bits);
                }
            }
        }
        targets.len() - self.dead
    }

    /// [`arrange`](Self::arrange), for changes that were not pushed one by one.
    pub(crate) fn sort(
        &mut self,
        world: &World,
        targets: &mut [Entity],
        swap_values: Option<impl FnMut(usize, usize)>,
    ) -> usize {
        self.reset(world);
        self.reserve(targets.len());
        for &target in &*targets {
            self.push(world, world.entities().get_spawned(target).ok());
        }
        self.arrange(targets, swap_values)
    }

    /// Sorts in linear time, if the changes cover half of their tables and no entity has two.
    fn sort_by_scattering(&mut self) -> bool {
        let (changes, positions) = (self.lists.keys.len(), self.rows as usize + 1);
        if self.dead > 0 || positions > 2 * changes + 1 {
            return false;
        }
        self.lists.slots.clear();
        self.lists.slots.resize(positions, 0);
        for &key in &self.lists.keys {
            let slot = &mut self.lists.slots[!(key >> 32) as u32 as usize];
            if *slot != 0 {
                return false;
            }
            *slot = key as u32 + 1;
        }
        // Written without a branch, which would be mispredicted for every other row.
        let mut sorted = 0;
        for &slot in self.lists.slots.iter().rev() {
            if let Some(key) = self.lists.keys.get_mut(sorted) {
                *key = u64::from(slot.wrapping_sub(1));
            }
            sorted += usize::from(slot != 0);
        }
        true
    }

    /// Brings each change to its sorted place by following the permutation's cycles.
    fn permute(&mut self, mut swap: impl FnMut(usize, usize)) {
        for start in 0..self.lists.keys.len() {
            let mut place = start;
            loop {
                let source = self.lists.keys[place] as u32 as usize;
                self.lists.keys[place] = place as u64;
                if source == start {
                    break;
                }
                swap(place, source);
                place = source;
            }
        }
    }
}
