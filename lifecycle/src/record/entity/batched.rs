//! The entity handle's inserts, removes and despawns.

use bevy_ecs::prelude::*;

use super::DeferredEntityCommands;
use crate::{
    buffer::{End, Link, Shape},
    compat::TRACKING,
};

impl DeferredEntityCommands<'_> {
    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.record_insert(bundle, true)
    }

    /// Like [`insert`](Self::insert), but reports nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn try_insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.record_insert(bundle, false)
    }

    /// Removes components, like [`EntityCommands::remove`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        self.record_remove::<B>(true)
    }

    /// Like [`remove`](Self::remove), but reports nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn try_remove<B: Bundle>(&mut self) -> &mut Self {
        self.record_remove::<B>(false)
    }

    /// Despawns the entity and its descendants, like [`EntityCommands::despawn`], but reports
    /// nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn despawn(&mut self) {
        if const { TRACKING } {
            self.despawn_tracked();
        } else {
            self.record_list(|| Shape::DESPAWN, End, false);
        }
    }

    /// The same as [`despawn`](Self::despawn).
    #[cfg_attr(not(debug_assertions), inline(always))]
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
    ///
    /// - The newest child goes first, and the root last. The queue's `len` counts the tree as one.
    /// - A child that is added meanwhile goes too. A branch that keeps growing faster than it is
    ///   taken apart goes all at once in the end.
    /// - An entity that is moved out between two flushes is spared, and so is what it still has,
    ///   down to 32 levels.
    #[track_caller]
    pub fn despawn_gradually(&mut self) {
        self.record_list(|| Shape::FELL, End, false);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn record_insert<B: Bundle>(&mut self, bundle: B, is_loud: bool) -> &mut Self {
        if const { TRACKING } {
            self.insert_tracked(bundle, is_loud);
        } else {
            self.record_list(Shape::of::<B, false>, Link(bundle, End), is_loud);
        }
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn record_remove<B: Bundle>(&mut self, is_loud: bool) -> &mut Self {
        if const { TRACKING } {
            self.remove_tracked::<B>(is_loud);
        } else {
            self.record_list(Shape::removing::<B>, End, is_loud);
        }
        self
    }
}
