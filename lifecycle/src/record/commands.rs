//! The recorder, and its batched methods.

use core::{
    mem::{self, MaybeUninit},
    ops::{Deref, DerefMut},
};

use bevy_ecs::{
    bundle::NoBundleEffect,
    entity::{EntityNotSpawnedError, InvalidEntityError},
    prelude::*,
};

use super::{Chain, DeferredEntityCommands, Part, Passing, Replaces, Route};
use crate::{
    buffer::{Caller, End, Link, List, Origin, Shape},
    compat::TRACKING,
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
    bevy: Commands<'w, 's>,
    pub(super) route: Route<'w, 's>,
}

impl<'w, 's> DeferredCommands<'w, 's> {
    pub(super) fn new(bevy: Commands<'w, 's>, route: Route<'w, 's>) -> Self {
        Self { bevy, route }
    }

    /// Spawns an entity, like [`Commands::spawn`]. It is fastest if its
    /// [`id`](DeferredEntityCommands::id) is never asked for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn spawn<T: Bundle>(&mut self, bundle: T) -> DeferredEntityCommands<'_> {
        if const { TRACKING } {
            let id = self.route.spawn_tracked(&mut self.bevy, bundle);
            return self.handle(Some(id), true);
        }
        let mut entity = self.handle(None, true);
        entity.record_list(Shape::of::<T, true>, Link(bundle, End), false);
        entity
    }

    /// Spawns an entity with no components, like [`Commands::spawn_empty`].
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
        if self.route.is_budgeted() {
            for bundle in batch {
                self.spawn(bundle);
            }
            return;
        }
        report::spawn_batch(self.pass(Passing::Batch), batch);
    }

    /// Returns the commands for `entity`, like [`Commands::entity`].
    #[inline]
    pub fn entity(&mut self, entity: Entity) -> DeferredEntityCommands<'_> {
        self.handle(Some(entity), false)
    }

    /// Returns the commands for `entity` unless it has been despawned, like
    /// [`Commands::get_entity`].
    pub fn get_entity(
        &mut self,
        entity: Entity,
    ) -> Result<DeferredEntityCommands<'_>, InvalidEntityError> {
        self.bevy.get_entity(entity)?;
        Ok(self.entity(entity))
    }

    /// Returns the commands for `entity` if it is alive now, like [`Commands::get_spawned_entity`].
    pub fn get_spawned_entity(
        &mut self,
        entity: Entity,
    ) -> Result<DeferredEntityCommands<'_>, EntityNotSpawnedError> {
        self.bevy.get_spawned_entity(entity)?;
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
        } else if self.route.origin.relaxed {
            // Bevy learns the caller from the empty spawn, and the chain still arrives as one
            // tuple.
            self.spawn_empty()
        } else {
            let entity = handle.insert(self.spawn(bundle.checked()));
            return Chain::new::<true>(entity, list, callers).skip();
        };
        Chain::new::<true>(handle.insert(entity), list, callers).push(bundle.checked())
    }

    /// Without an entity, it is for a spawn that is yet to be recorded, or has just taken a lane.
    #[inline]
    pub(super) fn handle(
        &mut self,
        entity: Option<Entity>,
        is_attached: bool,
    ) -> DeferredEntityCommands<'_> {
        DeferredEntityCommands::new(&mut self.bevy, self.route.reborrow(is_attached), entity)
    }

    /// Bevy's own commands, at this point in the order.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn pass(&mut self, passing: Passing) -> &mut Commands<'w, 's> {
        self.route.pass(&mut self.bevy, passing);
        &mut self.bevy
    }
}

impl<'w, 's> Deref for DeferredCommands<'w, 's> {
    type Target = Commands<'w, 's>;

    fn deref(&self) -> &Self::Target {
        &self.bevy
    }
}

impl DerefMut for DeferredCommands<'_, '_> {
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.pass(Passing::Anything)
    }
}

impl<'w, 's> From<DeferredCommands<'w, 's>> for Commands<'w, 's> {
    #[cfg_attr(feature = "perf-counters", track_caller)]
    fn from(mut commands: DeferredCommands<'w, 's>) -> Self {
        commands.deref_mut();
        commands.bevy
    }
}

/// Reborrows the commands, to pass them by value to another `#[deferred]` system that is called as
/// a function.
///
/// The caller's `staged`, `queue` and `relaxed` hold, whatever that system's attribute says.
impl<'w, 'a> From<&'a mut DeferredCommands<'w, '_>> for DeferredCommands<'w, 'a> {
    #[inline]
    fn from(commands: &'a mut DeferredCommands<'w, '_>) -> Self {
        Self::new(commands.bevy.reborrow(), commands.route.reborrow(false))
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
        Self::new(commands.reborrow(), Route::default())
    }
}

impl Replaces<Commands<'_, '_>> for DeferredCommands<'_, '_> {
    fn introduce(&mut self, origin: &'static Origin) {
        if mem::take(&mut self.route.is_anonymous) {
            self.route.origin = origin;
        }
    }
}

impl Replaces<DeferredCommands<'_, '_>> for DeferredCommands<'_, '_> {
    fn introduce(&mut self, origin: &'static Origin) {
        Replaces::<Commands>::introduce(self, origin);
    }
}
