//! The entity handle's inserts, removes and despawns.

use core::panic::Location;

use bevy_ecs::prelude::*;

use super::DeferredEntityCommands;
use crate::{
    apply::fell,
    bundle::Shape,
    record::{route::Route, tracked::TRACKING},
};

impl DeferredEntityCommands<'_> {
    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.record_insert(bundle, Some(Location::caller()))
    }

    /// Like [`insert`](Self::insert), but reports nothing if the entity is dead.
    #[inline]
    #[track_caller]
    pub fn try_insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.record_insert(bundle, None)
    }

    /// Calls [`insert`](Self::insert) if `condition`, which is evaluated at once, holds.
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

    /// Calls [`try_insert`](Self::try_insert) if `condition`, which is evaluated at once, holds.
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
        self.record_remove::<B>(Some(Location::caller()))
    }

    /// Like [`remove`](Self::remove), but reports nothing if the entity is dead.
    #[inline]
    #[track_caller]
    pub fn try_remove<B: Bundle>(&mut self) -> &mut Self {
        self.record_remove::<B>(None)
    }

    /// Calls [`remove`](Self::remove) if `condition`, which is evaluated at once, holds.
    #[inline]
    #[track_caller]
    pub fn remove_if<B: Bundle>(&mut self, condition: impl FnOnce() -> bool) -> &mut Self {
        if condition() {
            self.remove::<B>()
        } else {
            self
        }
    }

    /// Calls [`try_remove`](Self::try_remove) if `condition`, which is evaluated at once, holds.
    #[inline]
    #[track_caller]
    pub fn try_remove_if<B: Bundle>(&mut self, condition: impl FnOnce() -> bool) -> &mut Self {
        if condition() {
            self.try_remove::<B>()
        } else {
            self
        }
    }

    /// Despawns the entity and its descendants, like [`EntityCommands::despawn`], but reports
    /// nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn despawn(&mut self) {
        if const { TRACKING } {
            let target = self.id();
            self.route().despawn_tracked(target);
        } else {
            // A journal has one lane of despawns, so none is attached.
            self.record_nothing(Shape::DESPAWN, None, false);
        }
    }

    /// The same as [`despawn`](Self::despawn).
    #[inline]
    #[track_caller]
    pub fn try_despawn(&mut self) {
        self.despawn();
    }

    /// Despawns the entity and its descendants in a way that a
    /// [budget](crate::EntityQueue::set_budget) can spread over flushes.
    ///
    /// The tree is despawned from its leaves to its root, along `ChildOf` and every other
    /// relationship with `linked_spawn`. Each entity counts as one change of the budget. Later
    /// changes in the same queue wait until the root is gone. Without a budget, the whole tree goes
    /// in one flush.
    #[track_caller]
    pub fn despawn_gradually(&mut self) {
        let root = self.id();
        let Route {
            journal, fallback, ..
        } = self.route();
        let location = Location::caller();
        let stretch = journal.map_or(1, |it| it.fell(root, location));
        fallback.commands(stretch).queue(fell(root));
    }
}
