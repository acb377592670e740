//! A row that goes to an entity which is chosen by its components.
//!
//! Which optional fields an archetype has set is known only once it has been taken apart.

use bevy_ecs::{archetype::ArchetypeId, component::ComponentId, prelude::*};

use super::{Merger, recipes::RecipeId, row::Row, slots, writing::named};
use crate::bundle::overwrite::Overwriter;

impl Merger {
    /// The components of the current row.
    pub(crate) fn components(&self) -> &[ComponentId] {
        &self.recipes[self.current.recipe].ids
    }

    /// The current entity, which gets its id now at the latest.
    pub(crate) fn entity(&mut self, world: &World) -> Entity {
        self.current.entity = named(world, self.current.entity);
        self.current.entity
    }

    /// Ends the current row by writing it straight over the components of `target`, which must all
    /// be mutable. `upcoming` is the target of a row that is soon to come.
    pub(crate) fn overwrite(
        &mut self,
        world: &mut World,
        archetype: ArchetypeId,
        target: Entity,
        upcoming: Option<Entity>,
    ) {
        // SAFETY: The row is used up within this call.
        let (recipe, row) = unsafe { self.take_row(world) };
        let mut overwriter = Overwriter::new(world, archetype, |_| &self.recipes[recipe].ids);
        upcoming.inspect(|&it| overwriter.look_ahead(it));
        // SAFETY: The row is of this recipe, whose ids are from this world.
        unsafe { overwriter.write(target, |receive| row.take_all(|_, value| receive(value))) };
    }

    /// Ends the current row by handing it to Bevy's `insert`, for the living `target`.
    pub(crate) fn insert(&mut self, world: &mut World, target: Entity) {
        // SAFETY: The row is used up within this call.
        let (recipe, row) = unsafe { self.take_row(world) };
        let slot = self.recipes.slot(world, recipe, 1);
        // SAFETY: The row and the slot are of one recipe, whose ids are from this world.
        unsafe { slots::write(world, slot, &self.recipes[recipe].ids, target, false, row) };
        self.doubt();
    }

    /// The current row, which must be the only one, and for this world.
    ///
    /// # Safety
    /// It must be gone before the arena is written to again.
    unsafe fn take_row(&mut self, world: &World) -> (RecipeId, Row) {
        assert!(self.waiting.is_empty() && self.is_for(world));
        let place = self.take_current();
        self.current.start = 0;
        self.open = false;
        // SAFETY: The place has just been taken out. The caller upholds the rest.
        (place.recipe, unsafe { self.row(place) })
    }
}
