//! Puts bundles whose types meet only at run time into one archetype move: a spawn with the inserts
//! that follow it, and an archetype with its optional fields.
//!
//! The components of one entity are copied side by side into a *row*. The sequence of bundle types
//! that made the row is its *recipe*, and rows of one recipe are spawned as a batch.

mod inspect;
mod offers;
mod recipes;
mod row;
mod slots;
mod unpacked;
mod writing;

use core::mem;

use bevy_ecs::{prelude::*, world::WorldId};

pub(super) use self::{
    inspect::inspect_parent,
    offers::{offer_effect, offer_optional},
    row::{CopyOut, copy_out},
};
use self::{
    offers::Offers,
    recipes::{RecipeId, Recipes},
    row::Block,
};
use super::{BundleType, Effect, Owned, Parts, Shape, UNNAMED, shape::Pieces};

/// Collects the rows of a flush, and writes them to the world.
pub(crate) struct Merger {
    /// The world that the recipes' ids are from.
    world: WorldId,
    recipes: Recipes,
    arena: Vec<Block>,
    /// Rows that are complete, in call order. Each owns the components at its place.
    waiting: Vec<Place>,
    /// Whether one of them joins a hierarchy, so that their order matters.
    has_links: bool,
    /// The row that bundles are added to. It lies after the others, and owns its components too.
    current: Place,
    /// Whether the current entity is yet to be spawned.
    spawns: bool,
    /// Whether all of that entity's bundles so far are in its row.
    open: bool,
    /// How many moves of a component its row has saved.
    saved: usize,
    offers: Offers,
}

/// Where a row lies in the arena, what it holds, and whose it is.
#[derive(Clone, Copy)]
struct Place {
    recipe: RecipeId,
    /// In blocks.
    start: u32,
    entity: Entity,
}

impl Merger {
    pub(crate) fn new(world: &World) -> Self {
        Self {
            world: world.id(),
            recipes: Recipes::default(),
            arena: Vec::new(),
            waiting: Vec::new(),
            has_links: false,
            current: Place {
                recipe: RecipeId::EMPTY,
                start: 0,
                entity: UNNAMED,
            },
            spawns: false,
            open: false,
            saved: 0,
            offers: Offers::default(),
        }
    }

    /// A command can put another world in the place of the one that is being changed.
    #[inline]
    pub(crate) fn is_for(&self, world: &World) -> bool {
        self.world == world.id()
    }

    /// Whether nobody could tell that this change arrives on `target` together with others. It must
    /// be the next to land.
    pub(crate) fn accepts(
        &mut self,
        world: &mut World,
        shape: &'static Shape,
        target: Entity,
    ) -> bool {
        let is_ours = self.is_for(world);
        let extend = |recipe, part: &Shape| self.recipes.extend(world, recipe, &part.ty, target);
        is_ours && shape.parts().try_fold(RecipeId::EMPTY, extend).is_some()
    }

    /// Inserts `parts` on the living `target` as one tuple of them would be, whoever watches: the
    /// components, and then the effects. Returns `false`, and takes none, if they are no such
    /// tuple.
    pub(crate) fn insert_tuple(
        &mut self,
        world: &mut World,
        target: Entity,
        parts: &mut Parts,
    ) -> bool {
        assert!(self.current.recipe == RecipeId::EMPTY);
        if !self.is_for(world) || !self.recipes.is_enabled(world) {
            return false;
        }
        let step =
            |recipe, (_, part): (_, &Shape)| Some(self.recipes.step(world, recipe, &part.ty)?.1);
        if parts.cursor().try_fold(RecipeId::EMPTY, step).is_none() {
            return false;
        }
        let rests = parts.cursor();
        self.begin(target, false);
        for part in parts {
            let shape = part.shape();
            let step = self.recipes.step(world, self.current.recipe, &shape.ty);
            let ((_, recipe), pieces) = step.zip(shape.pieces).expect("the parts fit a row");
            // SAFETY: The recipe and the function are for the part's type, and it has no other
            // owner.
            unsafe { self.take(recipe, part.into_raw(), pieces.copy_out) };
        }
        if let Some(mut entity) = self.close(world) {
            for (rest, pieces) in rests.filter_map(|(rest, shape)| Some((rest, shape.pieces?))) {
                // SAFETY: The components have been taken, and this is the only call.
                unsafe { (pieces.finish)(rest, &mut entity) };
            }
        }
        world.flush();
        true
    }

    /// Makes each permission to merge be asked for anew. To be called when code may have run that
    /// is not trusted, since that can add an observer.
    #[inline]
    pub(crate) fn doubt(&mut self) {
        self.recipes.doubt();
    }

    /// Starts the row of an entity. One that is to be spawned may be [`UNNAMED`].
    #[inline]
    pub(crate) fn begin(&mut self, entity: Entity, spawns: bool) {
        self.current.entity = entity;
        self.spawns = spawns;
        self.open = true;
        self.saved = 0;
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.open
    }

    /// [`add`](Self::add), for a plain bundle that this row's recipe has just been allowed to take.
    /// It runs no code of the game's, and gives any other bundle back.
    #[inline(always)]
    pub(crate) fn add_known<'a>(&mut self, bundle: Owned<'a>) -> Result<(), Owned<'a>> {
        let shape = bundle.shape();
        let recipe = self.recipes.extend_known(self.current.recipe, &shape.ty);
        let Some((recipe, pieces)) = recipe.filter(|_| self.open).zip(shape.pieces.as_ref()) else {
            return Err(bundle);
        };
        // SAFETY: The recipe and the function are for the bundle's type, and it has no other owner.
        unsafe { self.take(recipe, bundle.into_raw(), pieces.copy_out) };
        Ok(())
    }

    /// Adds `bundle` to the current row, and returns whether that took all of it.
    ///
    /// If it must arrive alone, every row is written, and it comes back with its entity.
    pub(crate) fn add<'a>(
        &mut self,
        world: &mut World,
        bundle: Owned<'a>,
    ) -> Result<bool, (Owned<'a>, Entity)> {
        let shape = bundle.shape();
        let Some((recipe, pieces)) = self.extend(world, &shape.ty).zip(shape.pieces) else {
            self.close(world);
            return Err((bundle, self.current.entity));
        };
        let bundle = bundle.into_raw();
        // SAFETY: The recipe and the functions are for the bundle's type, and it has no other
        // owner.
        unsafe {
            if self.recipes[recipe].effect == Effect::None {
                self.take(recipe, bundle, pieces.copy_out);
                return Ok(true);
            }
            Ok(self.take_archetype(world, recipe, bundle, shape.layout.size(), pieces))
        }
    }

    /// The recipe of the current row with `bundle` added, if that may be done.
    fn extend(&mut self, world: &mut World, bundle: &BundleType) -> Option<RecipeId> {
        (self.open && self.is_for(world)).then(|| {
            (self.recipes).extend(world, self.current.recipe, bundle, self.current.entity)
        })?
    }

    /// Moves the components of `bundle` to the end of the current row.
    ///
    /// # Safety
    /// `id` must be the current recipe with the bundle's type added, and
    /// `copy` must be sound to call with `bundle`.
    #[inline(always)]
    unsafe fn take(&mut self, id: RecipeId, bundle: *mut u8, copy: CopyOut) {
        let (recipe, start) = (&self.recipes[id], self.current.start as usize);
        if self.arena.len() < start + recipe.blocks() {
            self.arena.resize(start + recipe.blocks(), Block::UNINIT);
        }
        // SAFETY: The cells were made from that type, and the arena has room for them.
        unsafe {
            copy(
                bundle,
                self.arena.as_mut_ptr().add(start),
                recipe.last_cells(),
            )
        };
        self.has_links |= recipe.links();
        self.current.recipe = id;
        self.saved = recipe.saved;
    }

    /// [`take`](Self::take), and then the optional fields. From the first that must arrive alone,
    /// `finish` applies the rest of the effect. Returns whether there was no such rest.
    ///
    /// # Safety
    /// As for `take`. `size` and `pieces` must be those of the bundle's type.
    unsafe fn take_archetype(
        &mut self,
        world: &mut World,
        recipe: RecipeId,
        bundle: *mut u8,
        size: usize,
        Pieces { copy_out, finish }: Pieces,
    ) -> bool {
        let mut offers = mem::take(&mut self.offers);
        // SAFETY: The caller upholds the same contract.
        offers.gather(|| unsafe { self.take(recipe, bundle, copy_out) });
        // A hand-written bundle may have taken the components from a copy, which is gone by now.
        let in_place = bundle..bundle.wrapping_add(size);
        let whole = offers.heard
            && offers.list.iter().all(|offer| {
                let Some(offer) = offer.as_ref().filter(|it| in_place.contains(&it.field)) else {
                    return false;
                };
                let recipe = self.extend(world, offer.bundle);
                let recipe = recipe.filter(|&it| self.recipes[it].effect == Effect::None);
                if let Some(recipe) = recipe {
                    // SAFETY: The offer's type and function are those of its field, which is in
                    // place.
                    unsafe { self.take(recipe, offer.field, offer.copy) };
                }
                recipe.is_some()
            });
        self.offers = offers;
        if !whole {
            if let Some(mut entity) = self.close(world) {
                // SAFETY: This is the only call, and the components have been taken.
                unsafe { finish(bundle, &mut entity) };
            }
            world.flush();
        }
        whole
    }
}
