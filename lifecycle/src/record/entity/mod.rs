//! The entity handle: its id, its way to the journal, and how it lends Bevy's own handle.

mod batched;
mod entry;
mod forward;
mod record;
mod related;

use core::{
    cell::{Cell, OnceCell},
    mem::MaybeUninit,
    ops::{Deref, DerefMut},
    panic::Location,
};

use bevy_ecs::{entity::EntityAllocator, prelude::*};

pub use self::entry::DeferredEntryCommands;
use super::{
    chain::{Chain, Part},
    fallback::{AnyFallback, Fallback},
    route::{self, Route},
};
use crate::{
    apply::{Caller, Site},
    bundle::{Link, List},
    journal::{Journal, Lender},
};

/// What [`EntityCommands`] becomes under [`#[deferred]`](crate::deferred).
///
/// It has the same methods, and dereferences to Bevy's type for extension traits and for functions
/// that take `&mut EntityCommands`. If the entity is dead when a change lands,
/// [`OnDeadTarget`](crate::OnDeadTarget) applies. What goes through Bevy's type keeps Bevy's
/// errors.
pub struct DeferredEntityCommands<'a> {
    /// `None` if all passes through to Bevy's commands, and then there is no allocator either.
    journal: Option<&'a mut Journal>,
    allocator: Option<&'a EntityAllocator>,
    /// `None` for a spawn whose id nobody has needed yet.
    entity: Cell<Option<Entity>>,
    /// That spawn's place in its lane.
    place: usize,
    /// Whether this handle came from a spawn.
    attached: bool,
    /// Turns into `lent` when Bevy's handle is first asked for.
    fallback: Cell<Option<&'a mut dyn AnyFallback>>,
    lent: OnceCell<Fallback<'a, EntityCommands<'a>>>,
}

/// A handle without its borrows.
pub struct Bookmark {
    pub(super) entity: Option<Entity>,
    place: usize,
    attached: bool,
}

impl<'a> DeferredEntityCommands<'a> {
    #[inline]
    pub(super) fn new(
        journal: Option<&'a mut Journal>,
        allocator: Option<&'a EntityAllocator>,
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

    /// A handle that passes each change straight to Bevy's.
    #[inline]
    pub(super) fn passing_to(bevy: EntityCommands<'a>) -> Self {
        Self {
            journal: None,
            allocator: None,
            entity: Cell::new(Some(bevy.id())),
            place: 0,
            attached: false,
            fallback: Cell::new(None),
            lent: OnceCell::from(Fallback {
                bevy,
                lender: Lender::none(),
            }),
        }
    }

    #[inline]
    pub(super) fn bookmark(self) -> Bookmark {
        Bookmark {
            entity: self.entity.get(),
            place: self.place,
            attached: self.attached,
        }
    }

    /// Makes a new handle go on where the bookmarked one has stopped.
    #[inline]
    pub(super) fn at(self, bookmark: Bookmark) -> Self {
        Self {
            entity: Cell::new(bookmark.entity),
            place: bookmark.place,
            attached: bookmark.attached,
            ..self
        }
    }

    /// The entity's id, like [`EntityCommands::id`]. A new entity gets its id only at the first
    /// call, since spawns without one are faster.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[must_use = "a spawn whose id is not asked for is faster"]
    pub fn id(&self) -> Entity {
        self.entity.get().unwrap_or_else(|| {
            // Whatever this handle puts in a lane needs the id, so the spawn is still the latest.
            let (journal, allocator) = (self.journal.as_ref().zip(self.allocator))
                .expect("only a spawn in a lane has no id");
            let id = allocator.alloc();
            journal.name_spawn(self.place, id);
            self.entity.set(Some(id));
            id
        })
    }

    /// Returns Bevy's own `EntityCommands`, like [`EntityCommands::reborrow`]. What is queued there
    /// keeps its place in the order, but is not batched.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn reborrow(&mut self) -> EntityCommands<'_> {
        self.deref_mut().reborrow()
    }

    /// Returns Bevy's own `Commands`, like [`EntityCommands::commands`]. What is queued there is
    /// not batched.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn commands(&mut self) -> Commands<'_, '_> {
        self.route().commands()
    }

    /// Returns Bevy's own `Commands`, like [`EntityCommands::commands_mut`]. What is queued there
    /// is not batched.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn commands_mut(&mut self) -> &mut Commands<'a, 'a> {
        self.deref_mut().commands_mut()
    }

    /// What `#[deferred]` writes for the first `insert` of several.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn __insert_chain<'p, B: Part<M>, M, Rest: List>(
        &mut self,
        bundle: B,
        list: &'p mut MaybeUninit<Link<B::Checked, Rest>>,
        callers: &'static [Caller],
    ) -> Chain<'_, 'a, 'p, Rest> {
        Chain::new::<false>(self, list, callers).push::<true>(bundle.checked())
    }

    /// What `#[deferred]` writes for the first `try_insert` of several.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn __try_insert_chain<'p, B: Part<M>, M, Rest: List>(
        &mut self,
        bundle: B,
        list: &'p mut MaybeUninit<Link<B::Checked, Rest>>,
        callers: &'static [Caller],
    ) -> Chain<'_, 'a, 'p, Rest> {
        Chain::new::<false>(self, list, callers).push::<false>(bundle.checked())
    }

    /// Queues `command` with Bevy, under [`OnDeadTarget`](crate::OnDeadTarget).
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn guard(&mut self, site: Option<Site>, command: impl EntityCommand) -> &mut Self {
        let target = self.id();
        self.route().guard(target, site, command, |_| {});
        self
    }

    /// The caller's line, for a method that is not quiet.
    #[inline]
    #[track_caller]
    fn site(&self, operation: &'static str) -> Option<Site> {
        Some(route::origin(&self.journal).site(operation, Location::caller()))
    }

    pub(super) fn is_relaxed(&self) -> bool {
        route::origin(&self.journal).relaxed
    }

    /// A handle for `entity` that records where this one does.
    #[inline]
    pub(super) fn sibling(&mut self, entity: Entity) -> DeferredEntityCommands<'_> {
        let (allocator, attached) = (self.allocator, self.attached && entity == self.id());
        let Route {
            journal, fallback, ..
        } = self.route();
        DeferredEntityCommands::new(journal, allocator, fallback, Some(entity), attached)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn route(&mut self) -> Route<'_> {
        Route {
            journal: self.journal.as_deref_mut(),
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
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        let _: &EntityCommands = self;
        let stretch = route::stretch(&mut self.journal, self.attached, true);
        self.lent.get_mut().expect(ONE_OF_BOTH).move_to(stretch)
    }
}

impl<'a> From<DeferredEntityCommands<'a>> for EntityCommands<'a> {
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn from(mut entity: DeferredEntityCommands<'a>) -> Self {
        entity.deref_mut();
        entity.lent.into_inner().expect(ONE_OF_BOTH).bevy
    }
}
