//! The entity handle, and its batched methods.

mod entry;
mod forward;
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
    fallback::{AnyFallback, Fallback},
    route::{Route, Spawn},
};
use crate::{
    apply::{Callers, Parts, Site},
    journal::Journal,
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
    /// That spawn's place in its lane.
    place: usize,
    /// Whether this handle came from a spawn.
    attached: bool,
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
        attached: bool,
    ) -> Self {
        Self {
            journal,
            allocator,
            entity: Cell::new(entity),
            place: 0,
            attached,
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
            self.journal.name_spawn(self.place, id);
            self.entity.set(Some(id));
            id
        })
    }

    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[inline(always)]
    #[track_caller]
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.insert_parts::<true, _, _>((bundle,), ((), Location::caller()))
    }

    /// [`insert`](Self::insert), and quiet if the entity is dead.
    #[inline]
    #[track_caller]
    pub fn try_insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.insert_parts::<true, _, _>((bundle,), ((), ()))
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
        self.route().despawn(target);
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
        self.route().commands()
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

    /// Records the spawn that this handle was made for.
    #[inline(always)]
    #[track_caller]
    pub(super) fn spawn_parts<const FUSE: bool, P: Parts, C: Callers>(
        &mut self,
        parts: P,
        callers: C,
    ) {
        let allocator = self.allocator;
        match self.route().spawn::<FUSE, P, C>(parts, callers, allocator) {
            Spawn::InLane(place) => self.place = place,
            Spawn::WithBevy(id) => self.entity.set(Some(id)),
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn insert_parts<const FUSE: bool, P: Parts, C: Callers>(
        &mut self,
        parts: P,
        callers: C,
    ) -> &mut Self {
        let target = self.id();
        self.route().insert::<FUSE, P, C>(target, parts, callers);
        self
    }

    #[inline]
    #[track_caller]
    fn remove_at<B: Bundle>(&mut self, location: Option<&'static Location<'static>>) -> &mut Self {
        let target = self.id();
        self.route().remove::<B>(target, location);
        self
    }

    /// Queues `command` with Bevy, under [`OnDeadTarget`](crate::OnDeadTarget).
    #[inline]
    fn guard(&mut self, site: Option<Site>, command: impl EntityCommand) -> &mut Self {
        let target = self.id();
        self.route().guard(target, site, command, |_| {});
        self
    }

    /// The caller's line, for a method that is not quiet.
    #[inline]
    #[track_caller]
    fn site(&self, operation: &'static str) -> Option<Site> {
        Some(self.journal.origin.site(operation, Location::caller()))
    }

    pub(super) fn is_relaxed(&self) -> bool {
        self.journal.origin.relaxed
    }

    /// A handle for `entity` that records where this one does.
    fn sibling(&mut self, entity: Entity) -> DeferredEntityCommands<'_> {
        let (allocator, attached) = (self.allocator, self.attached && entity == self.id());
        let Route {
            journal, fallback, ..
        } = self.route();
        DeferredEntityCommands::new(journal, allocator, fallback, Some(entity), attached)
    }

    #[inline(always)]
    fn route(&mut self) -> Route<'_> {
        Route {
            journal: self.journal,
            fallback: match self.fallback.get_mut() {
                Some(fallback) => &mut **fallback,
                None => self.lent.get_mut().expect(ONE_OF_BOTH),
            },
            attached: self.attached,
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
        let stretch = self.journal.stretch(self.attached, true);
        self.lent.get_mut().expect(ONE_OF_BOTH).move_to(stretch)
    }
}

impl<'a> From<DeferredEntityCommands<'a>> for EntityCommands<'a> {
    fn from(mut entity: DeferredEntityCommands<'a>) -> Self {
        entity.deref_mut();
        entity.lent.into_inner().expect(ONE_OF_BOTH).bevy
    }
}
