//! The entity handle, and its batched methods.

mod entry;
mod forward;
mod pass;
mod related;

use core::{
    cell::{Cell, OnceCell},
    ops::{Deref, DerefMut},
    panic::Location,
};

use bevy_ecs::{entity::EntityAllocator, prelude::*};

pub use self::entry::DeferredEntryCommands;
use super::{
    chain::{Chain, Part},
    fallback::{AnyFallback, Detour, Fallback, passes_through},
};
use crate::{
    apply::{Parts, Sites},
    queue::Journal,
};

/// What [`EntityCommands`] becomes under [`#[deferred]`](crate::deferred).
///
/// It has the same methods, and dereferences to Bevy's type for extension traits and for helpers
/// that take `&mut EntityCommands`. Where the entity turns out to be dead, its own methods follow
/// [`OnDeadTarget`](crate::OnDeadTarget); what goes through Bevy's type keeps Bevy's errors.
pub struct DeferredEntityCommands<'a> {
    journal: &'a mut Journal,
    allocator: &'a EntityAllocator,
    /// Nothing for a spawn whose id nobody has needed yet.
    entity: Cell<Option<Entity>>,
    /// That spawn's row in its lane.
    row: usize,
    /// Whether this handle came from a spawn.
    chained: bool,
    /// Turns into `lent` when Bevy's handle is first asked for.
    fallback: Cell<Option<&'a mut dyn AnyFallback>>,
    lent: OnceCell<Fallback<'a, EntityCommands<'a>>>,
}

impl<'a> DeferredEntityCommands<'a> {
    #[inline]
    pub(super) fn new(
        journal: &'a mut Journal,
        allocator: &'a EntityAllocator,
        fallback: &'a mut dyn AnyFallback,
        entity: Option<Entity>,
        chained: bool,
    ) -> Self {
        Self {
            journal,
            allocator,
            entity: Cell::new(entity),
            row: 0,
            chained,
            fallback: Cell::new(Some(fallback)),
            lent: OnceCell::new(),
        }
    }

    /// The entity's id, like [`EntityCommands::id`]. For a spawn, the first call reserves it.
    #[inline(always)]
    #[must_use = "a spawn whose id is not asked for is faster"]
    pub fn id(&self) -> Entity {
        self.entity.get().unwrap_or_else(|| {
            // Whatever this handle puts in a lane needs the id, so the spawn is still the latest.
            let id = self.allocator.alloc();
            self.journal.name_spawn(self.row, id);
            self.entity.set(Some(id));
            id
        })
    }

    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[inline(always)]
    #[track_caller]
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.insert_one(bundle, ((), Location::caller()))
    }

    /// [`insert`](Self::insert), and quiet if the entity is dead.
    #[inline]
    #[track_caller]
    pub fn try_insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.insert_one(bundle, ((), ()))
    }

    /// [`insert`](Self::insert), if `condition` holds now.
    #[inline]
    #[track_caller]
    pub fn insert_if<F: FnOnce() -> bool>(
        &mut self,
        bundle: impl Bundle,
        condition: F,
    ) -> &mut Self {
        if condition() {
            self.insert(bundle)
        } else {
            self
        }
    }

    /// [`try_insert`](Self::try_insert), if `condition` holds now.
    #[inline]
    #[track_caller]
    pub fn try_insert_if<F: FnOnce() -> bool>(
        &mut self,
        bundle: impl Bundle,
        condition: F,
    ) -> &mut Self {
        if condition() {
            self.try_insert(bundle)
        } else {
            self
        }
    }

    /// Removes components, like [`EntityCommands::remove`].
    #[inline]
    #[track_caller]
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        self.remove_at::<B>(Some(Location::caller()))
    }

    /// [`remove`](Self::remove), and quiet if the entity is dead.
    #[inline]
    #[track_caller]
    pub fn try_remove<B: Bundle>(&mut self) -> &mut Self {
        self.remove_at::<B>(None)
    }

    /// [`remove`](Self::remove), if `condition` holds now.
    #[inline]
    #[track_caller]
    pub fn remove_if<B: Bundle>(&mut self, condition: impl FnOnce() -> bool) -> &mut Self {
        if condition() {
            self.remove::<B>()
        } else {
            self
        }
    }

    /// [`try_remove`](Self::try_remove), if `condition` holds now.
    #[inline]
    #[track_caller]
    pub fn try_remove_if<B: Bundle>(&mut self, condition: impl FnOnce() -> bool) -> &mut Self {
        if condition() {
            self.try_remove::<B>()
        } else {
            self
        }
    }

    /// Despawns the entity and its descendants, like [`EntityCommands::despawn`], but is quiet if
    /// the entity is dead.
    #[inline(always)]
    #[track_caller]
    pub fn despawn(&mut self) {
        let target = self.id();
        if passes_through(self.journal, false) {
            self.pass_despawn(target);
        } else {
            self.journal.despawn(target);
        }
    }

    /// The same as [`despawn`](Self::despawn).
    #[inline]
    #[track_caller]
    pub fn try_despawn(&mut self) {
        self.despawn();
    }

    /// Bevy's own handle, in order with this one, like [`EntityCommands::reborrow`].
    pub fn reborrow(&mut self) -> EntityCommands<'_> {
        self.deref_mut().reborrow()
    }

    /// Bevy's own `Commands`, like [`EntityCommands::commands`].
    #[inline]
    pub fn commands(&mut self) -> Commands<'_, '_> {
        let stretch = self.journal.stretch(self.chained, true);
        self.parts().1.commands(stretch)
    }

    /// Bevy's own `Commands`, like [`EntityCommands::commands_mut`].
    #[inline]
    pub fn commands_mut(&mut self) -> &mut Commands<'a, 'a> {
        self.deref_mut().commands_mut()
    }

    /// What `#[deferred]` writes for the first `insert` of several.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn __insert_chain<B: Part<M>, M>(
        &mut self,
        bundle: B,
    ) -> Chain<'_, 'a, false, (B::Checked,), ((), &'static Location<'static>)> {
        Chain::of_inserts(self, bundle.checked(), Location::caller())
    }

    /// What `#[deferred]` writes for the first `try_insert` of several.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn __try_insert_chain<B: Part<M>, M>(
        &mut self,
        bundle: B,
    ) -> Chain<'_, 'a, false, (B::Checked,), ((), ())> {
        Chain::of_inserts(self, bundle.checked(), ())
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn insert_one(&mut self, bundle: impl Bundle, sites: impl Sites) -> &mut Self {
        if passes_through(self.journal, self.chained) {
            return self.pass_insert(Detour::new(bundle), sites);
        }
        self.journal
            .insert(self.id(), (bundle,), sites, self.chained);
        self
    }

    #[inline]
    #[track_caller]
    fn remove_at<B: Bundle>(&mut self, location: Option<&'static Location<'static>>) -> &mut Self {
        let target = self.id();
        if !passes_through(self.journal, self.chained) {
            self.journal.remove::<B>(target, location, self.chained);
            return self;
        }
        self.pass_remove::<B>(location)
    }

    /// Records the spawn that this handle was made for.
    #[inline(always)]
    pub(super) fn record_spawn(&mut self, parts: impl Parts, sites: impl Sites) {
        self.row = self.journal.spawn(parts, sites);
    }

    /// The same for a chain. Without `FUSE` it takes the slow path, which needs far less code.
    #[inline(always)]
    pub(super) fn spawn_parts<const FUSE: bool, P: Parts, S: Sites>(&mut self, parts: P, sites: S) {
        if FUSE && !passes_through(self.journal, false) {
            self.record_spawn(parts, sites);
        } else {
            self.pass_spawn_parts::<FUSE, P, S>(Detour::new(parts), sites);
        }
    }

    #[inline(always)]
    pub(super) fn insert_parts<const FUSE: bool, P: Parts, S: Sites>(
        &mut self,
        parts: P,
        sites: S,
    ) {
        let target = self.id();
        if FUSE && !passes_through(self.journal, self.chained) {
            self.journal.insert(target, parts, sites, self.chained);
        } else {
            self.deliver::<P>(sites, move |delivery| {
                parts.insert::<FUSE>(target, delivery)
            });
        }
    }

    pub(super) fn is_relaxed(&self) -> bool {
        self.journal.origin.relaxed
    }

    /// A handle for `entity` that records where this one does.
    fn sibling(&mut self, entity: Entity) -> DeferredEntityCommands<'_> {
        let (allocator, chained) = (self.allocator, self.chained && entity == self.id());
        let (journal, fallback) = self.parts();
        DeferredEntityCommands::new(journal, allocator, fallback, Some(entity), chained)
    }

    #[inline]
    fn parts(&mut self) -> (&mut Journal, &mut dyn AnyFallback) {
        match self.fallback.get_mut() {
            Some(fallback) => (self.journal, &mut **fallback),
            None => (self.journal, self.lent.get_mut().expect(ONE_OF_BOTH)),
        }
    }
}

const ONE_OF_BOTH: &str = "`fallback` turns into `lent`";

impl<'a> Deref for DeferredEntityCommands<'a> {
    type Target = EntityCommands<'a>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        if let Some(fallback) = self.fallback.take() {
            let _ = self.lent.set(fallback.for_entity(self.id()));
        }
        &self.lent.get().expect(ONE_OF_BOTH).bevy
    }
}

impl DerefMut for DeferredEntityCommands<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        let _: &EntityCommands = self;
        let stretch = self.journal.stretch(self.chained, true);
        self.lent.get_mut().expect(ONE_OF_BOTH).move_to(stretch)
    }
}

impl<'a> From<DeferredEntityCommands<'a>> for EntityCommands<'a> {
    fn from(mut entity: DeferredEntityCommands<'a>) -> Self {
        entity.deref_mut();
        entity.lent.into_inner().expect(ONE_OF_BOTH).bevy
    }
}
