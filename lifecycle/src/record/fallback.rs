//! Bevy's own `Commands`, kept in order with the lanes.

use bevy_ecs::prelude::*;

use crate::journal::Lender;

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
