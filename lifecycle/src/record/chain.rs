//! What `#[deferred]` turns a chain of inserts into, so that it is recorded as one change.
//!
//! `commands.spawn(a).insert(b)` becomes `commands.__spawn_chain(a, &mut None).insert(b).end()`.

use core::{mem, panic::Location};

use bevy_ecs::prelude::*;

use super::{DeferredEntityCommands, route::TRACKING};
use crate::apply::{Callers, Parts};

/// Any bundle. Later links of a chain know it only as `Checked`, which rustc leaves open after an
/// error, so a wrong argument is reported once and not at every link. `M` makes room for [`Decoy`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Bundle`",
    label = "invalid `Bundle`",
    note = "add `#[derive(Component)]` or `#[derive(SpawnBundle)]` to `{Self}`"
)]
pub trait Part<M> {
    /// `Self`.
    type Checked: Bundle;

    /// Returns `self`.
    fn checked(self) -> Self::Checked;
}

#[diagnostic::do_not_recommend]
impl<B: Bundle> Part<()> for B {
    type Checked = B;

    #[inline]
    fn checked(self) -> B {
        self
    }
}

/// Implemented for nothing. A lone impl of [`Part`] would be taken even where its bound fails.
pub trait Decoy {}

#[diagnostic::do_not_recommend]
impl<D: Decoy> Part<[(); 0]> for D {
    type Checked = ();

    fn checked(self) {}
}

/// The bundles of a chain so far. With `SPAWN`, the first of them spawns the entity.
pub struct Chain<'h, 'a, const SPAWN: bool, P: Parts, C: Callers> {
    /// Nothing once the chain has moved on.
    entity: Option<&'h mut DeferredEntityCommands<'a>>,
    /// Nothing under `track_location`, which takes each part at once unless the system is relaxed.
    pending: Option<(P, C)>,
}

impl<'h, 'a, B: Bundle> Chain<'h, 'a, true, (B,), ()> {
    #[inline]
    pub(super) fn of_spawn(entity: &'h mut DeferredEntityCommands<'a>, bundle: Option<B>) -> Self {
        Self {
            entity: Some(entity),
            pending: bundle.map(|bundle| ((bundle,), ())),
        }
    }
}

impl<'h, 'a, B: Bundle, L: Copy> Chain<'h, 'a, false, (B,), ((), L)>
where
    ((), L): Callers,
{
    #[inline]
    #[track_caller]
    pub(super) fn of_inserts(
        entity: &'h mut DeferredEntityCommands<'a>,
        bundle: B,
        location: L,
    ) -> Self {
        let pending = if TRACKING && !entity.is_relaxed() {
            entity.insert_parts::<true, _, _>((bundle,), ((), location));
            None
        } else {
            Some(((bundle,), ((), location)))
        };
        Self {
            entity: Some(entity),
            pending,
        }
    }
}

impl<'h, 'a, const SPAWN: bool, P: Parts, C: Callers> Chain<'h, 'a, SPAWN, P, C> {
    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[inline]
    #[track_caller]
    pub fn insert<B: Part<M>, M>(
        self,
        bundle: B,
    ) -> Chain<'h, 'a, SPAWN, P::Push<B::Checked>, (C, &'static Location<'static>)> {
        self.push(bundle.checked(), Location::caller())
    }

    /// [`insert`](Self::insert), and quiet if the entity is dead.
    #[inline]
    #[track_caller]
    pub fn try_insert<B: Part<M>, M>(
        self,
        bundle: B,
    ) -> Chain<'h, 'a, SPAWN, P::Push<B::Checked>, (C, ())> {
        self.push(bundle.checked(), ())
    }

    #[inline]
    #[track_caller]
    fn push<B: Bundle, L>(
        mut self,
        bundle: B,
        location: L,
    ) -> Chain<'h, 'a, SPAWN, P::Push<B>, (C, L)>
    where
        (C, L): Callers,
        ((), L): Callers,
    {
        let mut entity = self.entity.take();
        let pending = match (self.pending.take(), &mut entity) {
            (None, Some(entity)) if TRACKING => {
                entity.insert_parts::<true, _, _>((bundle,), ((), location));
                None
            }
            (pending, _) => {
                pending.map(|(parts, callers)| (parts.push(bundle), (callers, location)))
            }
        };
        Chain { entity, pending }
    }

    /// Records the chain, and returns what its last `insert` would have.
    #[inline(always)]
    pub fn end(mut self) -> &'h mut DeferredEntityCommands<'a> {
        let (entity, pending) = (self.entity.take(), self.pending.take());
        // A chain that is left for unwinding to drop would keep its bundles out of registers.
        mem::forget(self);
        let entity = entity.expect("a chain holds its handle until it moves on");
        Self::record::<true>(entity, pending);
        entity
    }

    #[inline(always)]
    fn record<const FUSE: bool>(entity: &mut DeferredEntityCommands, pending: Option<(P, C)>) {
        if let Some((parts, callers)) = pending {
            if SPAWN && !TRACKING {
                entity.spawn_parts::<FUSE, P, C>(parts, callers);
            } else {
                entity.insert_parts::<FUSE, P, C>(parts, callers);
            }
        }
    }
}

/// An argument that returns early or panics ends the chain. What came before it still counts.
impl<const SPAWN: bool, P: Parts, C: Callers> Drop for Chain<'_, '_, SPAWN, P, C> {
    #[inline]
    fn drop(&mut self) {
        if let Some(entity) = self.entity.take() {
            Self::record::<false>(entity, self.pending.take());
        }
    }
}
