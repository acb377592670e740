//! Bevy's own `Commands`, kept in order with the lanes.

use bevy_ecs::{change_detection::MaybeLocation, prelude::*};

use crate::queue::{Journal, Lender};

/// Whether Bevy's `track_location` is on. Only Bevy's own commands can carry a caller's location
/// into the world, so then every change goes through them.
pub(super) const TRACKING: bool = size_of::<MaybeLocation>() > 0;

/// Whether a change that has a lane must go to Bevy's commands all the same.
#[inline]
pub(super) fn passes_through(journal: &mut Journal, chained: bool) -> bool {
    if TRACKING {
        if journal.staged && !chained {
            journal.seal_stretch();
        }
        return true;
    }
    let passes = journal.pass_through > 0;
    if passes {
        journal.pass_through -= 1;
    }
    passes
}

/// A bundle on its way to Bevy's commands, through a function that is not inlined.
///
/// Passed bare, it would need an address, so the batched path too would build it on the stack and
/// copy it from there, which stalls the processor. The extra byte forces a copy on this path alone.
pub(super) struct Detour<T>(pub(super) T, #[expect(dead_code)] u8);

impl<T> Detour<T> {
    #[inline(always)]
    pub(super) fn new(value: T) -> Self {
        Self(value, 0)
    }
}

/// `Commands` or `EntityCommands`, bound to the stretch that `lender` lent last.
pub(super) struct Fallback<'s, C> {
    pub(super) bevy: C,
    pub(super) lender: Lender<'s>,
}

impl<'w, 's> Fallback<'s, Commands<'w, 's>> {
    #[inline]
    pub(super) fn move_to(&mut self, stretch: u32) -> &mut Commands<'w, 's> {
        rebind(&mut self.bevy, &mut self.lender, stretch);
        &mut self.bevy
    }
}

impl<'a> Fallback<'a, EntityCommands<'a>> {
    #[inline]
    pub(super) fn move_to(&mut self, stretch: u32) -> &mut EntityCommands<'a> {
        rebind(self.bevy.commands_mut(), &mut self.lender, stretch);
        &mut self.bevy
    }
}

#[inline]
fn rebind<'s>(commands: &mut Commands<'_, 's>, lender: &mut Lender<'s>, stretch: u32) {
    if let Some(queue) = lender.lend(stretch) {
        *commands = commands.rebound_to(queue);
    }
}

/// A [`Fallback`] with its lifetimes erased, so that an entity handle needs only one.
pub(super) trait AnyFallback: Send {
    fn commands(&mut self, stretch: u32) -> Commands<'_, '_>;

    fn for_entity(&mut self, entity: Entity) -> Fallback<'_, EntityCommands<'_>>;
}

impl<'s> AnyFallback for Fallback<'s, Commands<'_, 's>> {
    fn commands(&mut self, stretch: u32) -> Commands<'_, '_> {
        self.move_to(stretch).reborrow()
    }

    fn for_entity(&mut self, entity: Entity) -> Fallback<'_, EntityCommands<'_>> {
        Fallback {
            bevy: self.bevy.entity(entity),
            lender: self.lender.reborrow(),
        }
    }
}

impl<'a> AnyFallback for Fallback<'a, EntityCommands<'a>> {
    fn commands(&mut self, stretch: u32) -> Commands<'_, '_> {
        self.move_to(stretch).commands()
    }

    fn for_entity(&mut self, entity: Entity) -> Fallback<'_, EntityCommands<'_>> {
        Fallback {
            bevy: self.bevy.commands_mut().entity(entity),
            lender: self.lender.reborrow(),
        }
    }
}
