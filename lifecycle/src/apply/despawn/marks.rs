//! A set of entity indices that is cheap to fill and to clear.

use bevy_ecs::entity::Entity;

/// A stale id shares its mark with the entity that has its index now, so "already marked" must be
/// a safe answer for those.
#[derive(Default)]
pub(crate) struct Marks {
    words: Vec<u64>,
    /// The words that are not zero.
    touched: Vec<u32>,
}

fn locate(entity: Entity) -> (usize, u64) {
    let index = entity.index_u32() as usize;
    (index / 64, 1 << (index % 64))
}

impl Marks {
    pub(crate) fn clear(&mut self) {
        for word in self.touched.drain(..) {
            self.words[word as usize] = 0;
        }
    }

    /// Marks `entity`, and returns whether it was unmarked. The set grows with the index, so that
    /// must be one that the world has given out.
    #[inline]
    pub(crate) fn insert(&mut self, entity: Entity) -> bool {
        let (word, bit) = locate(entity);
        if word >= self.words.len() {
            self.words.resize((word + 1).next_power_of_two(), 0);
        }
        let before = self.words[word];
        self.words[word] = before | bit;
        if before == 0 {
            self.touched.push(word as u32);
        }
        before & bit == 0
    }

    pub(crate) fn contains(&self, entity: Entity) -> bool {
        let (word, bit) = locate(entity);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }
}
