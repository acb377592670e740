//! The entity handle: its id, its route, and how it lends Bevy's own handle.

mod batched;
mod forward;
mod related;
#[cfg(feature = "app")]
mod stream;

use core::{
    cell::{Cell, OnceCell},
    mem::MaybeUninit,
    ops::{Deref, DerefMut},
    panic::Location,
};

use bevy_ecs::{error::EntityCommandOutput, prelude::*};

use super::{Chain, Part, Passing, Route};
use crate::{
    apply::report_missed,
    buffer::{Caller, Link, List},
};

pub(super) use self::batched::Way;
pub use self::forward::DeferredEntryCommands;

/// What [`EntityCommands`] becomes under [`#[deferred]`](crate::deferred).
///
/// It has the same methods, and dereferences to Bevy's type for extension traits and for functions
/// that take `&mut EntityCommands`. If the entity is dead when a change lands,
/// [`OnDeadTarget`](crate::OnDeadTarget) applies. What goes through Bevy's type keeps Bevy's
/// errors.
pub struct DeferredEntityCommands<'a> {
    /// Empty for a spawn whose id nobody has needed yet.
    bevy: OnceCell<EntityCommands<'a>>,
    /// What such a spawn makes Bevy's handle from.
    unnamed: Cell<Option<&'a mut dyn Lend>>,
    pub(super) route: Route<'a, 'a>,
}

/// `Commands` with its lifetimes erased, so that a handle needs only one.
trait Lend: Send {
    fn commands(&mut self) -> Commands<'_, '_>;

    fn entity(&mut self, entity: Entity) -> EntityCommands<'_>;
}

impl Lend for Commands<'_, '_> {
    fn commands(&mut self) -> Commands<'_, '_> {
        self.reborrow()
    }

    fn entity(&mut self, entity: Entity) -> EntityCommands<'_> {
        self.entity(entity)
    }
}

/// A handle without its borrows.
pub struct Bookmark {
    pub(super) entity: Option<Entity>,
    pub(super) is_attached: bool,
}

impl<'a> DeferredEntityCommands<'a> {
    #[inline]
    pub(super) fn new(
        commands: &'a mut Commands,
        route: Route<'a, 'a>,
        entity: Option<Entity>,
    ) -> Self {
        let (bevy, unnamed) = match entity {
            Some(entity) => (commands.entity(entity).into(), Cell::new(None)),
            None => (OnceCell::new(), Cell::new(Some(commands as &mut dyn Lend))),
        };
        Self {
            bevy,
            unnamed,
            route,
        }
    }

    /// A handle that passes each change straight to Bevy's.
    #[inline]
    pub(super) fn passing_to(bevy: EntityCommands<'a>) -> Self {
        Self {
            bevy: bevy.into(),
            unnamed: Cell::new(None),
            route: Route::default(),
        }
    }

    pub(super) fn bookmark(self) -> Bookmark {
        Bookmark {
            entity: self.bevy.get().map(EntityCommands::id),
            is_attached: self.route.is_attached,
        }
    }

    /// The entity's id, like [`EntityCommands::id`]. In a long run of spawns, a new entity gets its
    /// id only at the first call, since spawns without one are faster.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[must_use = "a spawn whose id is not asked for is faster"]
    pub fn id(&self) -> Entity {
        self.deref().id()
    }

    /// Returns Bevy's own `EntityCommands`, like [`EntityCommands::reborrow`]. What is queued there
    /// keeps its place in the order, but is not batched.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn reborrow(&mut self) -> EntityCommands<'_> {
        self.deref_mut().reborrow()
    }

    /// Returns Bevy's own `Commands`, like [`EntityCommands::commands`]. What is queued there is
    /// not batched.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn commands(&mut self) -> Commands<'_, '_> {
        self.deref_mut().commands()
    }

    /// Returns Bevy's own `Commands`, like [`EntityCommands::commands_mut`]. What is queued there
    /// is not batched.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn commands_mut(&mut self) -> &mut Commands<'a, 'a> {
        self.deref_mut().commands_mut()
    }

    /// What `#[deferred]` writes for the first `insert` or `try_insert` of several.
    #[doc(hidden)]
    #[track_caller]
    pub fn __insert_chain<'p, B: Part<M>, M, Rest: List>(
        &mut self,
        bundle: B,
        list: &'p mut MaybeUninit<Link<B::Checked, Rest>>,
        callers: &'static [Caller],
    ) -> Chain<'_, 'a, 'p, Rest> {
        Chain::new::<false>(self, list, callers).push(bundle.checked())
    }

    /// Queues `command` with Bevy, under [`OnDeadTarget`](crate::OnDeadTarget). A quiet method has
    /// no `name`.
    #[track_caller]
    pub(super) fn guard(
        &mut self,
        name: impl Into<Option<&'static str>>,
        command: impl EntityCommand,
    ) -> &mut Self {
        let (target, origin, line) = (self.id(), self.route.origin, Location::caller());
        let site = name.into().map(|it| origin.site(it, Some(line)));
        let guarded = move |world: &mut World| {
            let Ok(entity) = world.get_entity_mut(target) else {
                report_missed(world, target, site);
                return Ok(());
            };
            command.apply(entity).into_result().map(drop)
        };
        self.pass(Passing::Call).commands_mut().queue(guarded);
        self
    }

    /// [`guard`](Self::guard), for a call on the entity.
    #[track_caller]
    fn change(
        &mut self,
        name: &'static str,
        change: impl FnOnce(&mut EntityWorldMut) + Send + 'static,
    ) {
        self.guard(name, move |mut it: EntityWorldMut| change(&mut it));
    }

    /// A handle for `entity` that records where this one does.
    #[inline]
    pub(super) fn sibling(&mut self, entity: Entity) -> DeferredEntityCommands<'_> {
        self.handle(Some(entity), self.route.is_attached && entity == self.id())
    }

    #[inline]
    pub(super) fn handle(
        &mut self,
        entity: Option<Entity>,
        is_attached: bool,
    ) -> DeferredEntityCommands<'_> {
        let (route, bevy) = self.parts();
        DeferredEntityCommands::new(bevy.commands_mut(), route.reborrow(is_attached), entity)
    }

    /// Bevy's own handle, at this point in the order.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn pass(&mut self, passing: Passing) -> &mut EntityCommands<'a> {
        let (route, bevy) = self.parts();
        route.pass(bevy.commands_mut(), passing);
        bevy
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn parts(&mut self) -> (&mut Route<'a, 'a>, &mut EntityCommands<'a>) {
        let _: &EntityCommands = self;
        (&mut self.route, self.bevy.get_mut().expect(NAMED))
    }
}

const NAMED: &str = "`unnamed` turns into `bevy`";

impl<'a> Deref for DeferredEntityCommands<'a> {
    type Target = EntityCommands<'a>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &Self::Target {
        // Whatever else this handle records needs the id, so the spawn is still the latest change.
        if let Some(commands) = self.unnamed.take() {
            _ = self.bevy.set(commands.entity(self.route.name_latest()));
        }
        self.bevy.get().expect(NAMED)
    }
}

impl DerefMut for DeferredEntityCommands<'_> {
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.pass(Passing::Anything)
    }
}

impl<'a> From<DeferredEntityCommands<'a>> for EntityCommands<'a> {
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn from(mut entity: DeferredEntityCommands<'a>) -> Self {
        entity.deref_mut();
        entity.bevy.into_inner().expect(NAMED)
    }
}
