//! A row that goes to an entity which is chosen by its components.
//!
//! Which optional fields an archetype has set is known only once it has been taken apart.

use bevy_ecs::{component::ComponentId, prelude::*};

use super::{Merger, named, recipes::RecipeId, row::Row, slots};
use crate::bundle::overwrite::{Replacement, overwrite};

impl Merger {
    /// Those of the current row.
    pub(crate) fn components(&self) -> &[ComponentId] {
        &self.recipes[self.current.recipe].ids
    }

    /// The current entity, which gets its id now at the latest.
    pub(crate) fn entity(&mut self, world: &World) -> Entity {
        self.current.entity = named(world, self.current.entity);
        self.current.entity
    }

    /// Takes the current row out, in place of ending it. No other row may wait.
    pub(crate) fn replacement(&mut self) -> impl Replacement {
        assert!(self.waiting.is_empty());
        let place = self.take_current();
        self.current.start = 0;
        self.open = false;
        Unpacked {
            // SAFETY: The place has just been taken out, and the arena is borrowed for as long.
            row: unsafe { self.row(place) },
            recipe: place.recipe,
            merger: self,
        }
    }
}

struct Unpacked<'a> {
    row: Row,
    recipe: RecipeId,
    merger: &'a mut Merger,
}

impl Replacement for Unpacked<'_> {
    fn overwrite(self, world: &mut World, target: Entity) {
        assert!(self.merger.is_for(world));
        let ids = &self.merger.recipes[self.recipe].ids;
        // SAFETY: The world is borrowed mutably, and the row is of this recipe, whose ids are from it.
        unsafe {
            overwrite(world.as_unsafe_world_cell(), target, ids, |receive| {
                self.row.take_all(|_, component| receive(component));
            });
        }
    }

    fn insert(self, world: &mut World, target: Entity) {
        assert!(self.merger.is_for(world));
        let slot = self.merger.recipes.slot(world, self.recipe, 1);
        let ids = &self.merger.recipes[self.recipe].ids;
        // SAFETY: The row and the slot are of one recipe, whose ids are from this world.
        unsafe { slots::write(world, slot, ids, target, false, self.row) };
        self.merger.doubt();
    }
}
