//! The context that every change is applied in.

use core::panic::{AssertUnwindSafe, Location};
use std::panic::catch_unwind;

use bevy_ecs::{bundle::BundleId, entity::Entity, utils::DebugName, world::World};
use bevy_platform::cell::SyncCell;

use super::{Operation, Site};
use crate::{
    bundle::{BundleType, Merger},
    faults,
    ledger::Ledger,
    report::Tally,
};

/// Who recorded a set of changes, and under which ordering rule.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    /// The system's path, or nothing where it is unknown.
    pub(crate) system: &'static str,
    pub(crate) relaxed: bool,
    /// Whether the changes are part of one that is counted as a whole.
    pub(crate) uncounted: bool,
}

impl Origin {
    #[inline]
    pub(crate) fn site(
        self,
        operation: &'static str,
        location: &'static Location<'static>,
    ) -> Site {
        Site {
            system: self.system,
            location,
            operation,
        }
    }
}

/// A world that is being changed, with a tally that is booked when the applier is dropped.
pub(crate) struct Applier<'w> {
    pub(crate) world: &'w mut World,
    pub(crate) origin: Origin,
    pub(crate) tally: Tally,
    /// The world's, from its first use until the applier is dropped.
    merger: Option<Box<Merger>>,
}

impl<'w> Applier<'w> {
    #[inline]
    pub(crate) fn new(world: &'w mut World, origin: Origin) -> Self {
        Self {
            world,
            origin,
            tally: Tally::default(),
            merger: None,
        }
    }

    /// Runs `change` as Bevy runs a command: a panic goes to the error handler, which decides
    /// whether the flush goes on.
    #[inline]
    pub(crate) fn catch<F: FnOnce(&mut Self)>(&mut self, change: F) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| change(self))) {
            faults::panicked(self.world, payload, DebugName::type_name::<F>());
        }
    }

    /// [`BundleType::register`], with a panic handled as that of a command.
    #[inline]
    pub(super) fn register(&mut self, bundle: &BundleType) -> Option<BundleId> {
        let mut id = bundle.id_in(self.world);
        if id.is_none() {
            self.catch(|cx| id = bundle.register(cx.world));
        }
        id
    }

    #[inline]
    pub(crate) fn merger(&mut self) -> (&mut Merger, &mut World) {
        let merger = self.merger.get_or_insert_with(|| take_merger(self.world));
        (merger, self.world)
    }

    /// Whether a spawn or an insert may share its archetype move with other changes to `target`.
    #[inline]
    pub(crate) fn can_merge(&mut self, operation: &Operation, target: Entity) -> bool {
        let mut accepted = false;
        if !self.keeps_whole(operation) {
            self.catch(|cx| {
                let (merger, world) = cx.merger();
                accepted = merger.accepts(world, operation.bundle, target);
            });
        }
        accepted
    }

    /// A relaxed chain is one tuple whoever watches, which merging part by part cannot promise.
    #[inline]
    pub(crate) fn keeps_whole(&self, operation: &Operation) -> bool {
        self.origin.relaxed && operation.is_chain
    }

    /// To be called when code may have run that is not trusted.
    #[inline]
    pub(crate) fn doubt(&mut self) {
        if let Some(merger) = &mut self.merger {
            merger.doubt();
        }
    }

    #[cold]
    fn return_merger(&mut self) {
        if let Some(mut merger) = self.merger.take().filter(|it| it.is_for(self.world)) {
            merger.reset();
            Ledger::with(self.world, |it| it.merger = Some(SyncCell::new(merger)));
        }
    }
}

#[cold]
fn take_merger(world: &mut World) -> Box<Merger> {
    let kept = Ledger::with(world, |it| it.merger.take());
    kept.map_or_else(|| Box::new(Merger::new(world)), SyncCell::to_inner)
}

impl Drop for Applier<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.merger.is_some() {
            self.return_merger();
        }
        if !self.origin.uncounted {
            self.tally.book(self.world);
        }
    }
}
