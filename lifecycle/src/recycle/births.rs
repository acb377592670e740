//! The entities that a queue has made.
//!
//! A marker component would show in the game's archetypes, clones and observers. But without one,
//! nothing tells of an entity that is despawned some other way, so the dead are swept out now and
//! then.

use bevy_ecs::{entity::EntityHashMap, prelude::*};

use super::Outfit;

/// A smaller table is not worth a sweep, and one with less room is not worth shrinking.
const FEW: usize = 64;
const SMALL: usize = 512;
/// How many entries tell whether a sweep would halve the table.
const SAMPLE: usize = 16;

/// Each of them, with what it was last made from.
#[derive(Default)]
pub(super) struct Births {
    all: EntityHashMap<Birth>,
    /// How many the last sweep has left.
    swept: usize,
    pub(super) losses: Losses,
}

/// The entities that have gone without being retired, and how many sweeps have found any.
#[derive(Clone, Copy, Default)]
pub(super) struct Losses {
    pub(super) entities: u64,
    pub(super) sweeps: u64,
}

#[derive(Clone, Copy, Default)]
struct Birth {
    outfit: Outfit,
    /// The last round of flushes in which it was retired, or zero.
    retired_in: u32,
}

/// What a retired entity is to the queue.
pub(super) enum Kinship {
    Own(Outfit),
    Foreign,
    /// It has been retired before in this round.
    Repeat,
}

impl Births {
    pub(super) fn add(&mut self, entity: Entity, outfit: Outfit) {
        self.all.entry(entity).or_default().outfit = outfit;
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.all.reserve(count);
    }

    pub(super) fn remove(&mut self, entity: Entity) {
        self.all.remove(&entity);
    }

    pub(super) fn contains(&self, entity: Entity) -> bool {
        self.all.contains_key(&entity)
    }

    /// A foreign entity is noted too, until it is removed, so that its repeats are known.
    #[inline]
    pub(super) fn retire(&mut self, entity: Entity, round: u32) -> Kinship {
        let Some(birth) = self.all.get_mut(&entity) else {
            let birth = self.all.entry(entity).or_default();
            (birth.outfit, birth.retired_in) = (Outfit::UNKNOWN, round);
            return Kinship::Foreign;
        };
        if core::mem::replace(&mut birth.retired_in, round) == round {
            return Kinship::Repeat;
        }
        Kinship::Own(birth.outfit)
    }

    pub(super) fn was_retired_in(&self, entity: Entity, round: u32) -> bool {
        (self.all.get(&entity)).is_some_and(|birth| birth.retired_in == round)
    }

    pub(super) fn is_large(&self) -> bool {
        self.all.capacity() > SMALL
    }

    /// Sweeps a table that has doubled, which bounds its growth at a constant cost for each entity.
    pub(super) fn bound(&mut self, world: &World) {
        if self.all.len() > FEW.max(2 * self.swept) {
            self.sweep(world);
        }
    }

    /// Releases the memory of a table that is mostly dead or empty.
    pub(super) fn tidy(&mut self, world: &World) {
        let is_dead = |entity: &&Entity| !world.entities().contains_spawned(**entity);
        if self.all.keys().take(SAMPLE).filter(is_dead).count() > SAMPLE / 2 {
            self.sweep(world);
        }
        if self.all.len() < self.all.capacity() / 8 {
            self.all.shrink_to_fit();
            self.swept = self.all.len();
        }
    }

    fn sweep(&mut self, world: &World) {
        let is_dead = |it: &Entity, _: &mut _| !world.entities().contains_spawned(*it);
        let dead = self.all.extract_if(is_dead).count();
        self.losses.entities += dead as u64;
        self.losses.sweeps += u64::from(dead > 0);
        self.swept = self.all.len();
    }
}
