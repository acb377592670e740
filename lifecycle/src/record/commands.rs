//! The recorder, and its batched methods.

use core::{
    mem::{self, MaybeUninit},
    ops::{Deref, DerefMut},
    panic::Location,
};

use bevy_ecs::{
    bundle::NoBundleEffect,
    entity::{Entities, EntityAllocator, EntityNotSpawnedError, InvalidEntityError},
    prelude::*,
};

use super::{
    DeferredEntityCommands,
    begin::Replaces,
    chain::{Chain, Part},
    fallback::Fallback,
    route,
    tracked::TRACKING,
};
use crate::{
    apply::{Caller, Origin, Site},
    bundle::{Link, List},
    journal::{Buffer, Journal, Lender},
    report,
};

/// What a [`Commands`] parameter becomes under [`#[deferred]`](crate::deferred).
///
/// It has the methods of `Commands`, and dereferences to them for extension traits and for
/// functions that take `&mut Commands`. What goes through Bevy's type keeps its place in the order,
/// but is not batched.
///
/// Write this type yourself where the attribute cannot reach: in a closure or a `SystemParam`
/// struct.
///
/// ```
/// # use bevy_ecs::{prelude::*, system::RunSystemOnce};
/// # use lifecycle::prelude::*;
/// fn plant_forest(commands: &mut DeferredCommands) {
///     for _ in 0..1_000 {
///         commands.spawn(Name::new("tree"));
///     }
/// }
///
/// let mut world = World::new();
/// world.run_system_once(|mut commands: DeferredCommands| plant_forest(&mut commands)).unwrap();
/// assert_eq!(world.query::<&Name>().iter(&world).count(), 1_000);
/// ```
pub struct DeferredCommands<'w, 's> {
    /// `None` if all passes through to Bevy's commands, and then there is no allocator either.
    journal: Option<&'s mut Journal>,
    fallback: Fallback<'s, Commands<'w, 's>>,
    allocator: Option<&'w EntityAllocator>,
    introduced: bool,
}

impl<'w, 's> DeferredCommands<'w, 's> {
    #[inline]
    pub(super) fn new(
        buffer: &'s mut Buffer,
        origin: &'static Origin,
        allocator: &'w EntityAllocator,
        entities: &'w Entities,
    ) -> Self {
        let (journal, first, lender) = buffer.open();
        journal.origin = origin;
        Self {
            journal: Some(journal),
            fallback: Fallback {
                bevy: Commands::new_from_entities(first, allocator, entities),
                lender,
            },
            allocator: Some(allocator),
            introduced: false,
        }
    }

    /// Spawns an entity, like [`Commands::spawn`]. It is fastest if its
    /// [`id`](DeferredEntityCommands::id) is never asked for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn spawn<T: Bundle>(&mut self, bundle: T) -> DeferredEntityCommands<'_> {
        let mut entity = self.handle(None, true);
        entity.record_spawn(bundle);
        entity
    }

    /// Spawns an entity with no components, like [`Commands::spawn_empty`].
    #[inline]
    #[track_caller]
    pub fn spawn_empty(&mut self) -> DeferredEntityCommands<'_> {
        self.spawn(())
    }

    /// Spawns an entity for each bundle, like [`Commands::spawn_batch`].
    ///
    /// In a staged system whose queue had a budget when the system began, this runs the iterator at
    /// once and calls [`spawn`](Self::spawn) for each bundle, so that the budget can divide the work.
    #[track_caller]
    pub fn spawn_batch<I>(&mut self, batch: I)
    where
        I: IntoIterator + Send + Sync + 'static,
        I::Item: Bundle<Effect: NoBundleEffect>,
    {
        if self.journal.as_ref().is_some_and(|it| it.budgeted) {
            for bundle in batch {
                self.spawn(bundle);
            }
            return;
        }
        let commands = self
            .fallback
            .move_to(route::stretch(&mut self.journal, false, false));
        report::spawn_batch(commands, batch);
    }

    /// Returns the commands for `entity`, like [`Commands::entity`].
    #[inline]
    pub fn entity(&mut self, entity: Entity) -> DeferredEntityCommands<'_> {
        self.handle(Some(entity), false)
    }

    /// Returns the commands for `entity` unless it has been despawned, like
    /// [`Commands::get_entity`].
    #[inline]
    pub fn get_entity(
        &mut self,
        entity: Entity,
    ) -> Result<DeferredEntityCommands<'_>, InvalidEntityError> {
        self.fallback.bevy.get_entity(entity)?;
        Ok(self.entity(entity))
    }

    /// Returns the commands for `entity` if it is alive now, like [`Commands::get_spawned_entity`].
    #[inline]
    pub fn get_spawned_entity(
        &mut self,
        entity: Entity,
    ) -> Result<DeferredEntityCommands<'_>, EntityNotSpawnedError> {
        self.fallback.bevy.get_spawned_entity(entity)?;
        Ok(self.entity(entity))
    }

    /// Returns Bevy's own `Commands`, like [`Commands::reborrow`]. What is queued there keeps its
    /// place in the order, but is not batched.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn reborrow(&mut self) -> Commands<'w, '_> {
        self.deref_mut().reborrow()
    }

    /// What `#[deferred]` writes for a `spawn` that has inserts chained to it. `handle` is a
    /// temporary, which lives as long as the one in the original chain would.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn __spawn_chain<'h, 'a, 'p, T: Part<M>, M, Rest: List>(
        &'a mut self,
        bundle: T,
        handle: &'h mut Option<DeferredEntityCommands<'a>>,
        list: &'p mut MaybeUninit<Link<T::Checked, Rest>>,
        callers: &'static [Caller],
    ) -> Chain<'h, 'a, 'p, Rest> {
        let entity = if const { !TRACKING } {
            self.handle(None, true)
        } else if route::origin(&self.journal).relaxed {
            // Bevy learns the caller from the empty spawn, and the chain still arrives as one
            // tuple.
            self.spawn_empty()
        } else {
            let entity = handle.insert(self.spawn(bundle.checked()));
            return Chain::new::<true>(entity, list, callers).skip();
        };
        Chain::new::<true>(handle.insert(entity), list, callers).push::<false>(bundle.checked())
    }

    /// The caller's line.
    #[track_caller]
    pub(super) fn site(&self, operation: &'static str) -> Site {
        route::origin(&self.journal).site(operation, Location::caller())
    }

    #[inline]
    pub(super) fn handle(
        &mut self,
        entity: Option<Entity>,
        attached: bool,
    ) -> DeferredEntityCommands<'_> {
        DeferredEntityCommands::new(
            self.journal.as_deref_mut(),
            self.allocator,
            &mut self.fallback,
            entity,
            attached,
        )
    }
}

impl<'w, 's> Deref for DeferredCommands<'w, 's> {
    type Target = Commands<'w, 's>;

    fn deref(&self) -> &Self::Target {
        &self.fallback.bevy
    }
}

impl DerefMut for DeferredCommands<'_, '_> {
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.fallback
            .move_to(route::stretch(&mut self.journal, false, true))
    }
}

impl<'w, 's> From<DeferredCommands<'w, 's>> for Commands<'w, 's> {
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn from(mut commands: DeferredCommands<'w, 's>) -> Self {
        commands.deref_mut();
        commands.fallback.bevy
    }
}

/// Reborrows the commands, to pass them by value to another `#[deferred]` system that is called as
/// a function.
///
/// The caller's `staged`, `queue` and `relaxed` hold, whatever that system's attribute says.
impl<'w, 'a> From<&'a mut DeferredCommands<'w, '_>> for DeferredCommands<'w, 'a> {
    #[inline]
    fn from(commands: &'a mut DeferredCommands<'w, '_>) -> Self {
        Self {
            journal: commands.journal.as_deref_mut(),
            fallback: Fallback {
                bevy: commands.fallback.bevy.reborrow(),
                lender: commands.fallback.lender.reborrow(),
            },
            allocator: commands.allocator,
            introduced: true,
        }
    }
}

/// Wraps Bevy's `Commands`, so that a hook, `delayed()` or a test can call a function that takes
/// `DeferredCommands`.
///
/// Each change goes straight to Bevy's commands. Nothing is batched, but
/// [`OnDeadTarget`](crate::OnDeadTarget) applies.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// fn plant(commands: &mut DeferredCommands) {
///     commands.spawn(Name::new("tree"));
/// }
///
/// let mut world = World::new();
/// plant(&mut DeferredCommands::from(&mut world.commands()));
/// world.flush();
/// assert_eq!(world.query::<&Name>().iter(&world).count(), 1);
/// ```
impl<'w, 'a> From<&'a mut Commands<'w, '_>> for DeferredCommands<'w, 'a> {
    #[inline]
    fn from(commands: &'a mut Commands<'w, '_>) -> Self {
        Self {
            journal: None,
            fallback: Fallback {
                bevy: commands.reborrow(),
                lender: Lender::none(),
            },
            allocator: None,
            introduced: true,
        }
    }
}

impl Replaces<Commands<'_, '_>> for DeferredCommands<'_, '_> {
    #[inline]
    fn introduce(&mut self, origin: &'static Origin) {
        if !mem::replace(&mut self.introduced, true)
            && let Some(journal) = &mut self.journal
        {
            journal.origin = origin;
            if origin.observes {
                journal.begin_with_bypass();
            }
        }
    }
}

impl Replaces<DeferredCommands<'_, '_>> for DeferredCommands<'_, '_> {
    #[inline]
    fn introduce(&mut self, origin: &'static Origin) {
        Replaces::<Commands>::introduce(self, origin);
    }
}
