//! A set of entity indices that is cheap to fill and to clear.

use bevy_ecs::{entity::Entity, world::World};

/// Exact for the indices that the world has used. Any other, and any stale id, may share a mark
/// with another entity, so "already marked" must be a safe answer for those.
#[derive(Default)]
pub(crate) struct Marks {
    /// A power of two of words.
    words: Vec<u64>,
    /// The words that are not zero.
    touched: Vec<u32>,
}

impl Marks {
    /// Empties the set, and sizes it for `world` and `extra` ids beyond it.
    pub(crate) fn reset(&mut self, world: &World, extra: usize) {
        for word in self.touched.drain(..) {
            self.words[word as usize] = 0;
        }
        let words = (world.entities().len() as usize + extra) / 64 + 1;
        if self.words.len() < words {
            self.words.resize(words.next_power_of_two(), 0);
        }
    }

    #[inline]
    fn locate(&self, entity: Entity) -> (usize, u64) {
        let index = entity.index_u32() as usize;
        ((index / 64) & (self.words.len() - 1), 1 << (index % 64))
    }

    /// Marks `entity`, and returns whether it was unmarked.
    #[inline]
    pub(crate) fn insert(&mut self, entity: Entity) -> bool {
        let (word, bit) = self.locate(entity);
        let before = self.words[word];
        self.words[word] = before | bit;
        if before == 0 {
            self.touched.push(word as u32);
        }
        before & bit == 0
    }

    #[inline]
    pub(crate) fn contains(&self, entity: Entity) -> bool {
        let (word, bit) = self.locate(entity);
        self.words[word] & bit != 0
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.words.capacity() * size_of::<u64>() + self.touched.capacity() * size_of::<u32>()
    }
}
