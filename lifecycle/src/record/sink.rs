//! Where a recorder's calls go: to a lane, or to a stretch of Bevy's own commands.

use bevy_ecs::{change_detection::MaybeLocation, entity::EntityAllocator, prelude::*};

use crate::{
    apply::Origin,
    queue::{Journal, Lender},
};

/// Whether Bevy's `track_location` is on. Only Bevy's own commands can carry a caller's location
/// into the world, so then every change goes through them.
pub(super) const TRACKING: bool = size_of::<MaybeLocation>() > 0;

pub(super) struct Sink<'w, 's> {
    pub(super) journal: &'s mut Journal,
    pub(super) lender: Lender<'s>,
    pub(super) allocator: &'w EntityAllocator,
}

impl<'w, 's> Sink<'w, 's> {
    #[inline]
    pub(super) fn reborrow(&mut self) -> Sink<'_, '_> {
        Sink {
            journal: self.journal,
            lender: self.lender.reborrow(),
            allocator: self.allocator,
        }
    }

    /// Whether a change that has a lane must go to Bevy's commands all the same.
    #[inline]
    pub(super) fn passes_through(&mut self, chained: bool) -> bool {
        if TRACKING {
            if self.journal.staged && !chained {
                self.journal.seal_stretch();
            }
            return true;
        }
        let passes = self.journal.pass_through > 0;
        if passes {
            self.journal.pass_through -= 1;
        }
        passes
    }

    /// Points `commands` at the queue that comes after everything recorded so far.
    #[inline]
    pub(super) fn resume(
        &mut self,
        commands: &mut Commands<'w, 's>,
        chained: bool,
        unbatched: bool,
    ) {
        let stretch = self.journal.stretch(chained, unbatched);
        if let Some(queue) = self.lender.lend(stretch) {
            *commands = commands.rebound_to(queue);
        }
    }
}

/// A recorder that `#[deferred]` puts in the place of the parameter type `T`.
#[diagnostic::on_unimplemented(
    message = "`#[deferred]` cannot stand in for `{T}`",
    label = "this is not Bevy's `Commands` or `ParallelCommands`"
)]
pub trait Replaces<T> {
    /// Tells the recorder whose it is, unless a calling system has done so.
    fn introduce(&mut self, system: &'static str, relaxed: bool);
}

/// The first statement of a `#[deferred]` system. Naming `T` keeps the user's import in use.
#[inline]
pub fn begin<T, R: Replaces<T>>(mut recorder: R, system: &'static str, relaxed: bool) -> R {
    recorder.introduce(system, relaxed);
    recorder
}

#[inline]
pub(super) fn introduce(
    origin: &mut Origin,
    introduced: &mut bool,
    system: &'static str,
    relaxed: bool,
) {
    if !core::mem::replace(introduced, true) {
        *origin = Origin { system, relaxed };
    }
}
