//! Takes the merger's rows out of its memory: into the world, or to be dropped after a panic.

use core::{mem, ptr::NonNull};

use bevy_ecs::prelude::*;

use super::{
    Merger, Place,
    recipes::RecipeId,
    row::{Block, Row},
    slots,
};
use crate::{bundle::UNNAMED, faults};

/// Rows are written once they take this many bytes, while they are still in the cache.
const BATCH_BYTES: usize = 32 << 10;
/// Or once there are this many, which can be sorted without an allocation.
const BATCH_ROWS: usize = 256;

impl Merger {
    /// Writes every row. The current entity's later bundles are inserted one by one.
    ///
    /// The handle is taken first, so it is there even if a watcher of the row despawns the entity.
    pub(super) fn close<'w>(&mut self, world: &'w mut World) -> Option<EntityWorldMut<'w>> {
        self.open = false;
        self.write_waiting(world);
        if mem::take(&mut self.spawns) {
            self.current.entity = named(world, self.current.entity);
            if self.current.recipe != RecipeId::EMPTY
                && let Err(error) = world.spawn_empty_at(self.current.entity)
            {
                faults::spawn_failed(world, error);
            }
        }
        let mut entity = world.get_entity_mut(self.current.entity).ok();
        let place = self.take_current();
        match &mut entity {
            Some(entity) => entity.world_scope(|world| self.write_row(world, place, false)),
            // SAFETY: The place has just been taken out.
            None => drop(unsafe { self.row(place) }),
        }
        self.current.start = 0;
        entity
    }

    pub(super) fn take_current(&mut self) -> Place {
        let place = self.current;
        self.current.recipe = RecipeId::EMPTY;
        self.current.start += self.recipes[place.recipe].blocks() as u32;
        place
    }

    /// Ends the current row, and returns how many moves of a component it has saved. A spawn may
    /// wait for more of its kind, until [`write`](Self::write).
    #[inline]
    pub(crate) fn end(&mut self, world: &mut World) -> usize {
        if self.spawns {
            let place = self.take_current();
            self.waiting.push(place);
            if self.current.start as usize * size_of::<Block>() >= BATCH_BYTES
                || self.waiting.len() == BATCH_ROWS
            {
                self.write(world);
            }
        } else if self.current.recipe != RecipeId::EMPTY {
            self.close(world);
        }
        self.saved
    }

    /// Spawns the rows that wait. The last one must have ended.
    pub(crate) fn write(&mut self, world: &mut World) {
        self.write_waiting(world);
        assert!(self.current.recipe == RecipeId::EMPTY);
        self.current.start = 0;
    }

    fn write_waiting(&mut self, world: &mut World) {
        if !mem::take(&mut self.has_links) {
            self.waiting.sort_by_key(|it| it.recipe);
        }
        // Each row leaves the list before it is written, so that a panic cannot repeat it.
        self.waiting.reverse();
        while let Some(&next) = self.waiting.last() {
            let is_alike = |it: &&Place| it.recipe == next.recipe && it.entity == UNNAMED;
            let alike = self.waiting.iter().rev().take_while(is_alike).count();
            if alike > 1
                && self.is_for(world)
                && let Some(slot) = self.recipes.slot(world, next.recipe, alike)
            {
                faults::catch(world, |world| {
                    let mut rows = || {
                        // SAFETY: The place has just been taken out, and the row is used up before
                        // the next call.
                        self.waiting.pop().map(|place| unsafe { self.row(place) })
                    };
                    // SAFETY: The slot is that of the rows' recipe, in this world.
                    unsafe { (slot.spawn_batch)(world, alike, &mut rows) };
                });
            } else {
                for _ in 0..alike.max(1) {
                    if let Some(place) = self.waiting.pop() {
                        self.write_row(world, place, true);
                    }
                }
            }
        }
        // The commands of trusted watchers have run, and may have added others.
        self.doubt();
    }

    /// Spawns or inserts a row whose place has been taken out.
    fn write_row(&mut self, world: &mut World, place: Place, spawns: bool) {
        // SAFETY: The place has been taken out, so nothing else owns its components.
        let row = unsafe { self.row(place) };
        if !self.is_for(world) || (place.recipe == RecipeId::EMPTY && !spawns) {
            return;
        }
        let entity = named(world, place.entity);
        let slot = self.recipes.slot(world, place.recipe, 1);
        let ids = &self.recipes[place.recipe].ids;
        // SAFETY: The row and the slot are of one recipe, whose ids are from this world.
        faults::catch(world, |world| unsafe {
            slots::write(world, slot, ids, entity, spawns, row)
        });
    }

    /// # Safety
    /// The place must own its components, and be used no more. The row must be gone before the
    /// arena is written to again.
    pub(super) unsafe fn row(&mut self, place: Place) -> Row {
        let start = self.arena.as_mut_ptr().wrapping_add(place.start as usize);
        // SAFETY: A vector's pointer is not null. `take` has filled each cell of the recipe, and a
        // recipe's cells are boxed, and never changed.
        unsafe {
            Row::new(
                NonNull::new_unchecked(start),
                self.recipes[place.recipe].cells(),
            )
        }
    }

    /// Drops what is not written, which takes a panic, and forgets who was watching.
    pub(crate) fn reset(&mut self) {
        let current = self.take_current();
        self.waiting.push(current);
        while let Some(place) = self.waiting.pop() {
            // SAFETY: The place has just been taken out.
            drop(unsafe { self.row(place) });
        }
        self.open = false;
        self.current.start = 0;
        self.recipes.forget();
    }
}

pub(super) fn named(world: &World, entity: Entity) -> Entity {
    if entity == UNNAMED {
        world.entity_allocator().alloc()
    } else {
        entity
    }
}

impl Drop for Merger {
    fn drop(&mut self) {
        self.reset();
    }
}
