//! The context that every change is applied in.

use core::{
    panic::AssertUnwindSafe,
    sync::atomic::{AtomicBool, Ordering},
};
use std::panic::{catch_unwind, resume_unwind};

use bevy_ecs::{entity::Entity, utils::DebugName, world::World};
use bevy_platform::cell::SyncCell;

use super::Operation;
use crate::{bundle::Merger, faults, ledger::Ledger, plan::Audience, report::Tally};

/// Whether the watchers of a change that panicked have left commands in the world's queue. As in
/// Bevy, those land after the next change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leftovers {
    None,
    /// Bevy does not tell whether one of its commands has panicked.
    Possible,
    /// The next change must be applied alone.
    Likely,
}

/// A world that is being changed, with a tally that is booked when the applier is dropped.
pub(crate) struct Applier<'w> {
    pub(crate) world: &'w mut World,
    pub(crate) tally: Tally,
    pub(super) leftovers: Leftovers,
    /// Whether all changes together are one command, which a panic ends and nothing counts.
    is_one_command: bool,
    /// The world's, from its first use until the applier is dropped.
    merger: Option<Box<Merger>>,
    /// Raised when the changes' queue is cleared.
    cancelled: Option<&'w AtomicBool>,
    has_stopped: bool,
}

impl<'w> Applier<'w> {
    #[inline]
    pub(crate) fn new(world: &'w mut World) -> Self {
        Self {
            world,
            tally: Tally::default(),
            leftovers: Leftovers::None,
            is_one_command: false,
            merger: None,
            cancelled: None,
            has_stopped: false,
        }
    }

    /// For the changes that one command consists of.
    pub(crate) fn for_one_command(world: &'w mut World) -> Self {
        let mut applier = Self::new(world);
        applier.is_one_command = true;
        applier
    }

    /// Makes it stop between two changes once the flag is raised.
    #[inline]
    pub(crate) fn until(mut self, cancelled: Option<&'w AtomicBool>) -> Self {
        self.cancelled = cancelled;
        self
    }

    /// Whether to stop here, which must be between two changes. The rest must then be dropped.
    #[inline]
    pub(crate) fn stops(&mut self) -> bool {
        self.stops_unless(|| false)
    }

    /// [`stops`](Self::stops), where the next step may belong to the change before.
    #[inline]
    pub(crate) fn stops_unless(&mut self, is_attached: impl FnOnce() -> bool) -> bool {
        self.cancelled.is_some_and(|it| it.load(Ordering::Relaxed)) && {
            self.has_stopped |= !is_attached();
            self.has_stopped
        }
    }

    #[inline]
    pub(crate) fn has_stopped(&self) -> bool {
        self.has_stopped
    }

    /// Runs `change` as Bevy runs a command: a panic goes to the error handler, which decides
    /// whether the flush goes on.
    #[inline(always)]
    pub(crate) fn catch<F: FnOnce(&mut Self)>(&mut self, change: F) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| change(self))) {
            if self.is_one_command {
                resume_unwind(payload);
            }
            self.leftovers = Leftovers::Likely;
            faults::panicked(self.world, payload, DebugName::type_name::<F>());
        }
    }

    #[inline]
    pub(crate) fn after_panic(&self) -> bool {
        self.leftovers == Leftovers::Likely
    }

    /// To be called when some of Bevy's own commands have run.
    #[inline]
    pub(crate) fn note_bevys_commands(&mut self) {
        self.leftovers = Leftovers::Possible;
        self.doubt();
    }

    #[inline]
    pub(crate) fn merger(&mut self) -> (&mut Merger, &mut World) {
        let merger = self.merger.get_or_insert_with(|| take_merger(self.world));
        (merger, self.world)
    }

    /// Whether a spawn or an insert may share its archetype move with other changes to `target`.
    pub(crate) fn can_merge(&mut self, operation: &Operation, target: Entity) -> bool {
        let mut accepted = false;
        // The commonest refusal is found without fetching the merger.
        let is_watched = self.merger.is_none()
            && (operation.judge(self, false)).is_some_and(|it| it.audience() == Audience::Anybody);
        if !is_watched && !operation.stays_whole() && !self.after_panic() {
            self.catch(|cx| {
                let (merger, world) = cx.merger();
                accepted = merger.accepts(world, operation.shape, target);
            });
        }
        accepted
    }

    /// Makes the merger ask anew who watches. To be called when code may have run that is not
    /// trusted, since that can add an observer.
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
        if !self.is_one_command {
            self.tally.book(self.world);
        }
    }
}
